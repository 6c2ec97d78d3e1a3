//! Runs LLVM IR in checked memory.
