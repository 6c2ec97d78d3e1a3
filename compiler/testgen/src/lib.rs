//! Generates LLVM IR programs for testing Flint's compiler, and runs its tools on them.

pub mod large;
pub mod random;
pub mod switches;
pub mod tool;
