//! RUN lines in Tcl syntax.
#![no_main]

libfuzzer_sys::fuzz_target!(|text: &[u8]| flint_runner::fuzz::tcl(text));
