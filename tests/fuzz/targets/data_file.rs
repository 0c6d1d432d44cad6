#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| tfguard::fuzzing::data_file(bytes));
