//! A test's directives and substitutions.
#![no_main]

libfuzzer_sys::fuzz_target!(|text: &[u8]| flint_runner::fuzz::directives(text));
