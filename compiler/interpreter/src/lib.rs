//! Runs LLVM IR in checked memory.
//!
//! Each function is decoded once, on its first call, into steps over a frame of 64-bit registers. A vector or
//! aggregate takes a register for each scalar in it, so most steps handle one number of at most 64 bits. Rarer
//! operations go through `flint_ir::eval`, which the constant folder uses too.

mod code;
mod constants;
mod decode;
mod execute;
mod general;
mod libc;
mod machine;
mod memory;
mod shape;
mod varargs;

use std::io::{Read, Write};

use flint_ir::Module;

/// The standard streams of the program.
pub struct Streams<'a> {
    /// Standard input.
    pub stdin: &'a mut dyn Read,
    /// Standard output.
    pub stdout: &'a mut dyn Write,
    /// Standard error.
    pub stderr: &'a mut dyn Write,
}

/// How a program ended.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Ending {
    /// It returned or called `exit`, with this status.
    Status(i32),
    /// It called `abort` or trapped.
    Abort,
    /// It did something undefined or unsupported. The text says what, and at which instruction.
    Fault(String),
}

impl From<String> for Ending {
    fn from(fault: String) -> Ending {
        Ending::Fault(fault)
    }
}

type Result<T> = std::result::Result<T, Ending>;

#[cold]
fn fault<T>(text: impl Into<String>) -> Result<T> {
    Err(Ending::Fault(text.into()))
}

/// Runs a verified module's constructors, its function `entry` with `args` as C's `argv`, and its destructors.
pub fn run(module: &Module, entry: &str, args: &[Vec<u8>], streams: Streams<'_>) -> Ending {
    let mut machine = machine::Machine::new(module, streams);
    let ending = machine.run_program(entry, args).map_or_else(|ending| ending, Ending::Status);
    machine.library.flush().map_or_else(|failure| failure, |()| ending)
}
