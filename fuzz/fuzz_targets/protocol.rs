#![no_main]

#[path = "../../harness/src/parser_fuzz/targets.rs"]
#[allow(dead_code)]
mod targets;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| targets::protocol(bytes));
