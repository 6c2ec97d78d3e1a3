//! RUN lines in the internal shell's syntax.
#![no_main]

libfuzzer_sys::fuzz_target!(|text: &[u8]| flint_runner::fuzz::sh(text));
