//! Reads and writes LLVM bitcode.
//!
//! The writer produces what LLVM 22 reads. The reader takes what LLVM 14 and later write, and leaves outdated
//! intrinsics and constant expressions for the text reader's upgrade.

mod codes;
mod debug_layout;
mod read;
mod write;

pub use crate::read::{Error, is_bitcode, read};
pub use crate::write::write;
