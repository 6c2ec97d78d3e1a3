//! What a tool gets in place of a process.

use std::ffi::OsString;
use std::io::{Read, Write};
use std::path::Path;

/// The arguments, streams, directory and environment of one run of a tool.
///
/// The tools keep no global state, so any number of them can run at once in one process.
pub struct Invocation<'a> {
    /// The arguments, without the name of the tool.
    pub args: &'a [OsString],
    /// The directory that relative paths start from.
    pub directory: &'a Path,
    /// Looks up an environment variable.
    pub environment: &'a dyn Fn(&str) -> Option<OsString>,
    /// Standard input.
    pub stdin: &'a mut dyn Read,
    /// Standard output.
    pub stdout: &'a mut dyn Write,
    /// Standard error.
    pub stderr: &'a mut dyn Write,
    /// Whether diagnostics are coloured by default.
    pub stderr_is_terminal: bool,
}
