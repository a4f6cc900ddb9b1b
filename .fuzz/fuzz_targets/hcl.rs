#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| git_config_blame::fuzzing::format("a.tf", bytes));
