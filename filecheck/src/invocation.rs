//! What a tool gets in place of a process.

use std::ffi::{OsStr, OsString};
use std::io::{self, Read, Write};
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

impl Invocation<'_> {
    /// Reads a whole file, or standard input if it is named `-`.
    pub(crate) fn read(&mut self, name: &OsStr) -> io::Result<Vec<u8>> {
        if name != "-" {
            return std::fs::read(self.directory.join(name));
        }
        let mut bytes = Vec::with_capacity(64 << 10);
        self.stdin.read_to_end(&mut bytes)?;
        Ok(bytes)
    }
}

/// An I/O error in the C library's words, which is how the tools that we stand in for report it.
pub(crate) fn describe(error: &io::Error) -> String {
    let mut text = error.to_string();
    text.truncate(text.find(" (os error").unwrap_or(text.len()));
    text
}

/// The part of an argument from byte `start` on.
pub(crate) fn argument_tail(argument: &OsStr, start: usize) -> OsString {
    let tail = &argument.as_encoded_bytes()[start..];
    #[cfg(unix)]
    return <OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(tail).to_owned();
    #[cfg(not(unix))]
    return String::from_utf8_lossy(tail).into_owned().into();
}
