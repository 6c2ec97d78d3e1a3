//! Bitcode, through the reader, the upgrade, the verifier and the printer.
#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Ok(module) = flint_bitcode::read(bytes, "fuzz") {
        let loaded = flint_reader::upgrade(module);
        flint_verifier::verify(&loaded.module);
        flint_ir::print::module(&loaded.module);
    }
});
