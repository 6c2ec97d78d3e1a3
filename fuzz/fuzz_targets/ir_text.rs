//! IR text, through the reader, the verifier, the printer and the bitcode writer.
#![no_main]

libfuzzer_sys::fuzz_target!(|text: &[u8]| {
    if let Ok(loaded) = flint_reader::read(text, "fuzz", &Default::default()) {
        flint_fuzz::use_module(loaded.module);
    }
});
