//! Compiles LLVM IR to x86-64 and ARM assembly.
