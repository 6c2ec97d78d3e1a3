//! IR text, through the reader, the verifier, the printer and the bitcode writer.
#![no_main]

libfuzzer_sys::fuzz_target!(|text: &[u8]| {
    if let Ok(mut loaded) = flint_reader::read(text, "fuzz", &Default::default()) {
        flint_ir::print::module(&loaded.module);
        if !flint_verifier::verify(&loaded.module).broken {
            flint_bitcode::write(&mut loaded.module);
        }
    }
});
