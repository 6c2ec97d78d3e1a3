//! Black-box tests of the two commands, alone and against LLVM's FileCheck and GNU grep.

mod diff;
mod filecheck;
mod grep;
mod harness;
