#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| walbuf_model::fuzz::pool(bytes));
