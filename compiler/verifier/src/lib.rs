//! Checks that a module of LLVM IR is well formed.
