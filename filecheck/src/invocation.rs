//! What a tool gets in place of a process.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{self, Read, Write};
use std::path::Path;

/// A file is held whole, so an endless one needs a limit. One byte more would fill the buffer and make it double.
const MAX_FILE_SIZE: u64 = (1 << 30) - 1;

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
        let mut file = (name != "-").then(|| File::open(self.directory.join(name))).transpose()?;
        let size = file.as_ref().and_then(|file| file.metadata().ok()).map_or(64 << 10, |file| file.len());
        let source: &mut dyn Read = if let Some(file) = &mut file { file } else { self.stdin };
        let mut bytes = Vec::with_capacity(size.min(MAX_FILE_SIZE) as usize);
        if size >= MAX_FILE_SIZE || source.take(MAX_FILE_SIZE).read_to_end(&mut bytes)? as u64 == MAX_FILE_SIZE {
            return Err(io::Error::other(format!("it exceeds the limit of {} GiB", MAX_FILE_SIZE.div_ceil(1 << 30))));
        }
        Ok(bytes)
    }
}

/// An I/O error in the C library's words, which is how the tools that we stand in for report it.
pub(crate) fn describe(error: &io::Error) -> String {
    let mut text = error.to_string();
    text.truncate(text.find(" (os error").unwrap_or(text.len()));
    text
}

/// The value in an argument whose first `start` bytes are a flag. It is empty if they are not even text.
pub(crate) fn argument_tail(argument: &OsStr, start: usize) -> OsString {
    let flag = str::from_utf8(&argument.as_encoded_bytes()[..start]).ok();
    flag.and_then(|flag| clap_lex::OsStrExt::strip_prefix(argument, flag)).unwrap_or_default().to_owned()
}
