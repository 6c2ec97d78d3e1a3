//! Stands in for the tracer of functions on systems without one: a change to a program affects every test that ran it.

use std::ffi::OsString;
use std::io;
use std::process::{Child, Command};

use super::FindEntries;

/// A program that has been started.
pub type Process = Child;

/// Does nothing.
pub fn begin(_: FindEntries) {}

/// Tells of no program.
pub fn end() -> Option<Vec<(OsString, Vec<u32>)>> {
    Some(Vec::new())
}

/// Never holds.
pub fn is_tracing() -> bool {
    false
}

/// Starts `command`.
pub fn spawn(mut command: Command) -> io::Result<Process> {
    command.spawn()
}

/// No command is traced here.
pub use spawn as spawn_untraced;
