//! Flint's in-memory form of LLVM IR, and its printer.
