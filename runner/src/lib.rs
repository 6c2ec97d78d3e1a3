//! A fast runner for LLVM-style lit test suites.
