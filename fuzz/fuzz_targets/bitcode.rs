//! Bitcode, through the reader, the upgrade, the verifier, the printer and the writer.
#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Ok(module) = flint_bitcode::read(bytes, "fuzz") {
        flint_fuzz::use_module(flint_reader::upgrade(module).module);
    }
});
