//! How values and order pass between steps: feeds, state, skips, files and scheduling.

use serde_json::{Value, json};

use crate::project::{Project, step};

#[test]
fn an_input_takes_an_output_a_part_or_another_steps_input() {
    let project = Project::of(&[
        step(
            "2",
            "take",
            "
logic: return { got: inputs, short: colours[0] }
**Entrada:**
- brand.colours: string[] (Step 1)
- name: string (Step 1)
**Saída:**
- got: object
- short: string",
        ),
        step(
            "1",
            "make",
            "
logic: return { brand: { colours: ['red'], font: 'x' }, undeclared: 1 }
**Entrada:**
- name: string (User Input, padrão: Ada)
**Saída:**
- brand: object { colours, font }",
        ),
    ]);
    let got = json!({"got": {"name": "Ada", "brand": {"colours": ["red"]}}, "short": "red"});
    assert_eq!(project.run(&[]).exits(0).outputs(), got);
}

#[test]
fn state_waits_for_its_writers_and_is_written_to_its_file() {
    let project = Project::of(&[
        step(
            "1",
            "early",
            "logic: return { twice: n * 2 }\n**Entrada:**\n- n: number (state)\n**Saída:**\n- twice: number (persistido: true)",
        ),
        step(
            "2",
            "write",
            "logic: return { n: 4, passing: 0 }\n**Saída:**\n- n: number (destino: state (spec.json), persistido: true)\n- passing: number",
        ),
        step(
            "3",
            "whole",
            "logic: return { seen: all }\n**Entrada:**\n- all: object (state)\n**Saída:**\n- seen: object",
        ),
    ]);
    let report = project.run(&[]).exits(0).json();
    assert_eq!(report["outputs"], json!({"seen": {"n": 4, "twice": 8}}));
    let state =
        std::fs::read_to_string(project.run_folder(&report).join("state/spec.json")).unwrap();
    assert_eq!(state.parse::<Value>().unwrap(), json!({"n": 4, "twice": 8}));
}

#[test]
fn values_that_are_not_persisted_are_gone_once_the_run_succeeds() {
    let project = Project::of(&[
        step(
            "1",
            "make",
            "logic: return { small: 'TOP' + 'SECRET', large: ('TOP' + 'SECRET').repeat(9999) }\n**Saída:**\n- small: string\n- large: string",
        ),
        step("2", "take", "**Entrada:**\n- small: string (Step 1)\n**Scripts:**\n- gate.sh"),
    ]);
    project.write("gate.sh", "test -e open");
    project.run(&[]).exits(1);
    assert!(project.has_stored("TOPSECRET"), "a resume needs it");
    project.write("open", "");
    project.resume(&[]).exits(0);
    assert!(!project.has_stored("TOPSECRET"));
    project.resume(&["--from", "2"]).exits(2).says("Step 2 needs `small` from Step 1, which was not persisted and is not kept; resume with `--from 1`");
}

#[test]
fn large_values_survive_a_resume_and_are_erased_like_small_ones() {
    let make = "logic: return { kept: 'k'.repeat(1e6), passing: ('TOP' + 'SECRET').repeat(1e5) }\n\
        **Saída:**\n- kept: string (destino: output, persistido: true)\n- passing: string";
    let take = "logic: require('fs').statSync('open'); return { n: passing.length }\n\
        **Entrada:**\n- passing: string (Step 1)\n**Saída:**\n- n: number";
    let project = Project::of(&[step("1", "make", make), step("2", "take", take)]);
    project.run(&[]).exits(1);
    project.write("open", "");
    assert_eq!(project.resume(&[]).exits(0).outputs()["n"], 900_000);
    assert!(!project.has_stored("TOPSECRET"));
    assert!(project.aios(&["show", "--json"]).outputs()["kept"] == "k".repeat(1_000_000));
}

#[test]
fn results_with_one_name_are_all_reported() {
    let make = |id, task, n| {
        step(id, task, &format!("logic: return {{ n: {n} }}\n**Saída:**\n- n: number"))
    };
    let project = Project::of(&[make("1", "one", 1), make("2", "two", 2)]);
    assert_eq!(project.run(&[]).exits(0).outputs(), json!({"1.n": 1, "n": 2}));
    assert_eq!(project.aios(&["show", "--json"]).json()["not_kept"], json!(["1.n", "n"]));
}

#[test]
fn file_outputs_go_into_the_output_folder_and_never_outside() {
    let project = Project::of(&[step(
        "1",
        "make",
        "
logic: return { page: '<p>', data: { a: 1 }, logo: 'logo.svg' }
**Saída:**
- page: string (destino: File (site/index.html))
- data: object (destino: File (data.json))
- logo: file (destino: File (copy.svg))",
    )]);
    project.write("logo.svg", "<svg/>");
    project.run(&["--out", "out"]).exits(0);
    assert_eq!(
        ["site/index.html", "data.json", "copy.svg"]
            .map(|name| project.read(&format!("out/{name}"))),
        ["<p>", "{\n  \"a\": 1\n}\n", "<svg/>"]
    );

    project.write("elsewhere/keep", "");
    project.write("trap/keep", "");
    std::os::unix::fs::symlink(project.path("elsewhere"), project.path("trap/site")).unwrap();
    project.run(&["--out", "trap"]).exits(1).says("is a link that leads out of it");
    assert!(!project.path("elsewhere/index.html").exists());
}

fn skipping(conditions: &str) -> Project {
    let inputs = "- copy: object | null (User Input, obrigatório: false)\n- ad.level: string (User Input, padrão: high)";
    Project::of(&[step(
        "1",
        "maybe",
        &format!(
            "logic: return\n**Entrada:**\n{inputs}\n**Performance:**\n- skippable_when: [{conditions}]"
        ),
    )])
}

#[test]
fn any_true_condition_skips() {
    for (conditions, input, status) in [
        ("copy=true", "copy={}", "skipped"),
        ("copy=true", "copy=null", "succeeded"),
        ("copy=null", "ad.level=high", "skipped"),
        ("copy.count < 5", "ad.level=high", "succeeded"),
        ("level != \"high\"", "ad.level=low", "skipped"),
        ("ad.level != \"high\"", "ad.level=high", "succeeded"),
        ("copy=true, level=low", "ad.level=low", "skipped"),
        ("ad.level.startsWith('l')", "ad.level=low", "skipped"),
        ("skip_qa=true", "skip_qa=true", "skipped"),
        ("skip_qa=true", "skip_qa=false", "succeeded"),
        ("mode != \"full\"", "ad.level=high", "succeeded"),
        ("when nobody is looking", "ad.level=high", "succeeded"),
    ] {
        assert_eq!(
            skipping(conditions).run(&["-i", input]).exits(0).statuses(),
            [status],
            "{conditions} with {input}"
        );
    }
}

#[test]
fn a_skip_gives_null_or_absence_and_absence_spreads() {
    let project = Project::of(&[
        step(
            "1",
            "source",
            "logic: return { a: 1, b: 1 }\n**Saída:**\n- a: number\n- b: number | null\n**Performance:**\n- skippable_when: [quick=true]",
        ),
        step(
            "2",
            "needsIt",
            "logic: return { c: a }\n**Entrada:**\n- a: number (Step 1)\n**Saída:**\n- c: number (destino: output)",
        ),
        step(
            "3",
            "doesWithout",
            "logic: return { got: inputs }\n**Entrada:**\n- a: number (Step 1, padrão: 7)\n- b: number | null (Step 1)\n**Saída:**\n- got: object",
        ),
    ]);
    let ran = project.run(&["-i", "quick=true"]).exits(1);
    assert_eq!(ran.statuses(), ["skipped", "skipped", "succeeded"]);
    assert_eq!(ran.outputs(), json!({"got": {"a": 7, "b": null}}));
    assert_eq!(ran.json()["error"], "the result `c` has no value, because Step 1 was skipped");

    project.edit(
        "workflow.md",
        "**Performance:**",
        "**Error Handling:**\n- fallback: { a: 5, b: 6 }\n**Performance:**",
    );
    assert_eq!(
        project.run(&["-i", "quick=true"]).exits(0).outputs(),
        json!({"c": 5, "got": {"a": 5, "b": 6}})
    );
}

fn script(id: &str, file: &str, rest: &str) -> String {
    step(id, &format!("step{id}"), &format!("**Scripts:**\n- {file}\n{rest}"))
}

#[test]
fn no_barrier_holds_a_step_back() {
    // Step 1 ends only once Step 3, which is a level deeper, has run.
    let steps = [
        script("1", "wait.sh", "**Error Handling:**\n- timeout: 60s"),
        script("2", "pass.sh", ""),
        script("3", "open.sh", "**Metadata:**\n- dependencies: [2]"),
    ];
    let project = Project::of(&steps)
        .with("wait.sh", "until [ -e open ]; do sleep 0.01; done")
        .with("pass.sh", "")
        .with("open.sh", "touch open");
    project.run(&["-j2"]).exits(0);
}

#[test]
fn the_longest_path_goes_first_and_an_unparallel_step_runs_alone() {
    let timed = |id, rest: &str| script(id, "note.sh", &format!("**Performance:**\n{rest}"));
    let steps = [
        timed("1", "- duration_expected: 1s"),
        timed("2", "- duration_expected: 2s\n- parallelizable: false"),
        timed("3", "- duration_expected: 3s"),
    ];
    let project = Project::of(&steps)
        .with("note.sh", "echo -n \"($AIOS_STEP\" >> order; sleep 0.05; echo -n ')' >> order");
    project.run(&["-j4"]).exits(0);
    assert_eq!(project.read("order"), "(3)(2)(1)");
}

#[test]
fn a_state_value_stands_until_a_step_that_is_not_skipped_replaces_it() {
    let writes = "**Saída:**\n- n: number (persistido: true)";
    let reads = "logic: return { seen: n }\n**Entrada:**\n- n: number (state)\n**Saída:**\n- seen: number (destino: output)";
    let project = Project::of(&[
        step("1", "first", &format!("logic: return {{ n: 1 }}\n{writes}")),
        step("2", "between", reads),
        step(
            "3",
            "second",
            &format!(
                "logic: return {{ n: 2 }}\n{writes}\n**Performance:**\n- skippable_when: [quick=true]\n**Metadata:**\n- dependencies: [2]"
            ),
        ),
        step("4", "last", reads),
    ]);
    assert_eq!(project.run(&[]).exits(0).outputs(), json!({"2.seen": 1, "seen": 2}));
    assert_eq!(
        project.run(&["-i", "quick=true"]).exits(0).outputs(),
        json!({"2.seen": 1, "seen": 1})
    );
}

#[test]
fn each_of_many_values_finds_its_own_producer() {
    let lines = |line: fn(usize) -> String| (0..100).map(line).collect::<String>();
    let make =
        "logic: return Object.fromEntries([...Array(100).keys()].map((n) => ['v' + n, { n }]))";
    let outputs = lines(|n| format!("- v{n}: object (destino: Step 2)\n"));
    let inputs = lines(|n| format!("- v{}.n: integer (Step 1)\n", 99 - n));
    let take = "logic: return { taken: [v0.n, v10.n, v99.n] }";
    let project = Project::of(&[
        step("1", "make", &format!("{make}\n**Saída:**\n{outputs}")),
        step("2", "take", &format!("{take}\n**Entrada:**\n{inputs}**Saída:**\n- taken: integer[]")),
    ]);
    assert_eq!(project.run(&[]).exits(0).outputs()["taken"], json!([0, 10, 99]));
    let report = project.aios(&["validate", "workflow.md", "--format", "json"]).json();
    assert!(!report.to_string().contains("unused-destination"));
}

#[test]
fn a_long_file_keeps_its_order_and_its_line_numbers() {
    let rest = "logic: return {}\n**Metadata:**\n- dependencies: [Step 9999]";
    let steps: Vec<_> = (0..700).map(|n| step(&n.to_string(), &format!("work{n}"), rest)).collect();
    let project = Project::of(&steps);
    let text = project.read("workflow.md");
    assert!(text.len() > 64 << 10);
    let report = project.aios(&["validate", "workflow.md", "--format", "json"]).exits(1).json();

    let ids = report["tasks"].as_array().unwrap().iter().map(|it| it["id"].as_str().unwrap());
    assert!(ids.eq((0..700).map(|n| n.to_string())));
    let errors = report["diagnostics"].as_array().unwrap().iter();
    let lines =
        errors.filter(|it| it["severity"] == "error").map(|it| it["line"].as_u64().unwrap());
    let dangling = (1..).zip(text.lines()).filter(|(_, line)| line.contains("9999"));
    assert_eq!(Vec::from_iter(lines), Vec::from_iter(dangling.map(|(number, _)| number)));
}
