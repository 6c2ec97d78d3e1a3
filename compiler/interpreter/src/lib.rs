//! Runs LLVM IR in checked memory.
//!
//! Each function is decoded once, on its first call, into steps over a frame of 64-bit registers. A vector or
//! aggregate takes a register for each scalar in it, so most steps handle one number of at most 64 bits. Rarer
//! operations go through `flint_ir::eval`, which the constant folder uses too.
//!
//! A function that the module only declares is looked up in `library`, which stands in for glibc and libstdc++.

mod code;
mod constants;
mod cxx;
mod decode;
mod execute;
mod general;
mod libc;
mod library;
mod machine;
mod memory;
mod program;
mod shape;
mod unwind;
mod varargs;

use std::ffi::OsString;
use std::io::{Read, Write};
use std::path::Path;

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

/// What the program may see of the world, besides its streams.
#[derive(Clone, Copy)]
pub struct Surroundings<'a> {
    directory: &'a Path,
    variable: &'a dyn Fn(&str) -> Option<OsString>,
}

impl<'a> Surroundings<'a> {
    /// Relative paths start from `directory`, and `variable` looks up an environment variable.
    pub fn new(directory: &'a Path, variable: &'a dyn Fn(&str) -> Option<OsString>) -> Surroundings<'a> {
        Surroundings { directory, variable }
    }
}

/// Why control does not go on to the next step.
enum Stop {
    Exit(i32),
    Abort,
    Fault(String),
    /// A fault that is only put into words once it has ended the program.
    BadAccess(memory::BadAccess),
    /// A library function failed as C lets it. Its caller sees `errno`, and -1 or a null pointer.
    Failed(rustix::io::Errno),
    /// A `longjmp` or an exception has dropped frames, and the newest that is left is ready to go on.
    Transferred,
}

impl From<memory::BadAccess> for Stop {
    fn from(bad: memory::BadAccess) -> Stop {
        Stop::BadAccess(bad)
    }
}

type Result<T> = std::result::Result<T, Stop>;

#[cold]
fn fault<T>(text: impl Into<String>) -> Result<T> {
    Err(Stop::Fault(text.into()))
}

/// Runs a verified module's constructors, its function `entry` with `args` as C's `argv`, and its destructors.
///
/// The program starts in this process's directory, and has no environment variables.
pub fn run(module: &Module, entry: &str, args: &[Vec<u8>], streams: Streams<'_>) -> Ending {
    run_in(Surroundings::new(Path::new(""), &|_| None), module, entry, args, streams)
}

/// Like [`run`], with a directory and an environment. It changes neither in this process, and leaves no file open.
pub fn run_in(
    surroundings: Surroundings<'_>,
    module: &Module,
    entry: &str,
    args: &[Vec<u8>],
    streams: Streams<'_>,
) -> Ending {
    let streams = Streams { stdin: streams.stdin, stdout: streams.stdout, stderr: streams.stderr };
    machine::Machine::new(module, streams, surroundings).run_to_ending(entry, args)
}
