#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| aios_fuzz::read(text));
