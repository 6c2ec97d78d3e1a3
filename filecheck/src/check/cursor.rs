//! Small steps of parsing over a slice of the script, and errors that point into it.

use std::borrow::Cow;

/// A fault in the check file or in a flag. `at` is a slice of the script text.
pub(super) struct Fault<'a> {
    pub(super) at: &'a [u8],
    pub(super) message: String,
    /// LLVM prints a blank line after faults in variable names, numeric blocks and definitions.
    pub(super) blank_line_after: bool,
}

impl<'a> Fault<'a> {
    pub(super) fn new(at: &'a [u8], message: impl Into<String>) -> Self {
        Fault { at, message: message.into(), blank_line_after: false }
    }

    pub(super) fn with_blank_line(self) -> Self {
        Fault { blank_line_after: true, ..self }
    }
}

pub(super) type Parsed<'a, T> = Result<T, Fault<'a>>;

pub(super) fn fault<'a, T>(at: &'a [u8], message: impl Into<String>) -> Parsed<'a, T> {
    Err(Fault::new(at, message))
}

/// Bytes as they are quoted in a message.
pub(super) fn show(text: &[u8]) -> Cow<'_, str> {
    String::from_utf8_lossy(text)
}

pub(super) fn is_blank(byte: u8) -> bool {
    byte == b' ' || byte == b'\t'
}

pub(super) fn trim_end_blanks(text: &[u8]) -> &[u8] {
    &text[..text.iter().rposition(|&byte| !is_blank(byte)).map_or(0, |last| last + 1)]
}

/// A slice that is consumed from the front. Even an empty one keeps its place in the script.
pub(super) trait Cursor<'a> {
    /// Consumes `text` if it is next.
    fn eat(&mut self, text: &str) -> bool;
    fn advance(&mut self, length: usize) -> &'a [u8];
    fn eat_while(&mut self, test: impl Fn(u8) -> bool) -> &'a [u8];

    fn skip_blanks(&mut self) {
        self.eat_while(is_blank);
    }
}

impl<'a> Cursor<'a> for &'a [u8] {
    #[inline]
    fn eat(&mut self, text: &str) -> bool {
        // The texts are a few bytes long, for which a call to `memcmp` costs more than the comparison.
        let is_next = self.len() >= text.len() && std::iter::zip(*self, text.bytes()).all(|(&a, b)| a == b);
        *self = &self[if is_next { text.len() } else { 0 }..];
        is_next
    }

    #[inline]
    fn advance(&mut self, length: usize) -> &'a [u8] {
        let (head, rest) = self.split_at(length);
        *self = rest;
        head
    }

    #[inline]
    fn eat_while(&mut self, test: impl Fn(u8) -> bool) -> &'a [u8] {
        self.advance(self.iter().position(|&byte| !test(byte)).unwrap_or(self.len()))
    }
}

/// What a cursor that was at `start` has consumed, now that it is at `rest`.
pub(super) fn consumed<'a>(start: &'a [u8], rest: &[u8]) -> &'a [u8] {
    &start[..start.len() - rest.len()]
}
