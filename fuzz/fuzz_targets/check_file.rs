//! A check file, against itself as the input.
#![no_main]

libfuzzer_sys::fuzz_target!(|text: &[u8]| {
    let _ = flint_filecheck::check(text, text);
});
