//! Analyses and optimisation passes for LLVM IR.
