//! Generates LLVM IR programs for testing Flint's compiler.

pub mod large;
pub mod random;
