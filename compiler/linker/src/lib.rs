//! Links modules of LLVM IR.
