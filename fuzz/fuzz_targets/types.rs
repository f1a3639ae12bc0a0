#![no_main]

// One line is what a step gives, and the next what another takes, so that they are compared too.
libfuzzer_sys::fuzz_target!(|types: &str| {
    let (given, wanted) = types.split_once('\n').unwrap_or((types, types));
    aios_fuzz::read(&format!(
        "task: a()\nresponsavel_type: Humano\nSaida:\n- campo: x\n  tipo: {given}\n\n\
         ## Step 2: B\ntask: b()\nresponsavel_type: Humano\nEntrada:\n- campo: x\n  origem: a()\n  tipo: {wanted}\n"
    ));
});
