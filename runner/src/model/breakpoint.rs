//! Where `--wrap` stops a test, and the command that it finds there.

use std::ffi::OsString;

use serde::{Deserialize, Serialize};

/// A command of a test.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Breakpoint {
    /// The program's name, without its folder.
    pub program: String,
    /// Its RUN line, or `None` for any.
    pub line: Option<u32>,
    /// How many such commands to run first.
    pub repeats: usize,
    /// Where to save the [`Halted`] command.
    pub command_file: OsString,
    /// Where to save its standard input.
    pub input_file: OsString,
}

/// A command that was about to start.
#[derive(Debug, Serialize, Deserialize)]
pub struct Halted {
    pub line: u32,
    /// The external program, or `None` for the built-in of the breakpoint's name.
    pub program: Option<OsString>,
    pub arguments: Vec<OsString>,
    pub directory: OsString,
    pub environment: Vec<(OsString, OsString)>,
}
