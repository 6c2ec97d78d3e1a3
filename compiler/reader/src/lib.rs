//! Reads textual LLVM IR from release 2.6 to 22.
