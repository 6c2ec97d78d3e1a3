//! Errors, in LLVM's `file:line:col: error:` form with a caret.

use std::fmt;

/// An error at a byte offset. It is boxed so that results stay small on the paths that succeed.
pub(crate) type Result<T> = std::result::Result<T, Box<Failure>>;

#[derive(Debug)]
pub(crate) struct Failure {
    pub at: usize,
    pub message: String,
}

#[cold]
pub(crate) fn fail<T>(at: usize, message: impl Into<String>) -> Result<T> {
    Err(Box::new(Failure { at, message: message.into() }))
}

/// Fails at `at` unless `condition` holds.
#[inline]
pub(crate) fn ensure(condition: bool, at: usize, message: &str) -> Result<()> {
    if condition { Ok(()) } else { fail(at, message) }
}

/// Why a text is not a module. It displays as three lines: the message, the source line and a caret.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ReadError {
    file: String,
    line: usize,
    column: usize,
    message: String,
    before: String,
    after: String,
}

impl ReadError {
    pub(crate) fn new(file: &str, text: &[u8], at: usize, message: String) -> ReadError {
        /// How much of a long line is shown on each side of the caret.
        const CONTEXT: usize = 2000;
        let (before, after) = text.split_at(at.min(text.len()));
        let start = memchr::memrchr2(b'\n', b'\r', before).map_or(0, |newline| newline + 1);
        let end = memchr::memchr2(b'\n', b'\r', after).unwrap_or(after.len());
        ReadError {
            file: file.to_owned(),
            line: memchr::memchr_iter(b'\n', before).count() + 1,
            column: before.len() - start + 1,
            message,
            before: String::from_utf8_lossy(&before[start.max(before.len().saturating_sub(CONTEXT))..]).into_owned(),
            after: String::from_utf8_lossy(&after[..end.min(CONTEXT)]).into_owned(),
        }
    }
}

fn expand_tabs(line: &mut String, text: &str) {
    for character in text.chars() {
        match character {
            '\t' => line.extend(std::iter::repeat_n(' ', 8 - line.len() % 8)),
            _ => line.push(character),
        }
    }
}

impl fmt::Display for ReadError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut source = String::new();
        expand_tabs(&mut source, &self.before);
        let indent = source.chars().count();
        expand_tabs(&mut source, &self.after);
        write!(f, "{}:{}:{}: error: {}\n{source}\n{:indent$}^", self.file, self.line, self.column, self.message, "")
    }
}

impl std::error::Error for ReadError {}
