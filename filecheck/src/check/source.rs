//! The texts that diagnostics point into, and the `file:line:col: error:` form that they take.

use std::cell::OnceCell;
use std::ops::Range;

use memchr::{memchr, memchr_iter, memchr2, memmem, memrchr2};

use super::Options;
use super::cursor::Fault;

/// Line numbers are kept for one position in this many, so that they take less room than the text.
const BLOCK: usize = 256;

/// Turns CRLF into LF and, unless whitespace is strict, each run of spaces and tabs into one space.
pub(super) fn canonicalize(mut text: Vec<u8>, strict_whitespace: bool) -> Vec<u8> {
    if memchr(b'\r', &text).is_some() {
        let mut kept = Vec::with_capacity(text.len());
        let mut start = 0;
        for at in memmem::find_iter(&text, b"\r\n") {
            kept.extend_from_slice(&text[start..at]);
            start = at + 1;
        }
        kept.extend_from_slice(&text[start..]);
        text = kept;
    }
    if !strict_whitespace {
        if memchr(b'\t', &text).is_some() {
            text.iter_mut().for_each(|byte| *byte = if *byte == b'\t' { b' ' } else { *byte });
        }
        squeeze_spaces(&mut text);
    }
    text
}

/// Drops each space that follows a space. This touches every byte of both files, so it moves a word at a time.
fn squeeze_spaces(text: &mut Vec<u8>) {
    const ONES: u64 = u64::MAX / 255;
    const LOW: u64 = ONES * 0x7f;
    let (mut read, mut write, mut after_space) = (0, 0, false);
    while read < text.len() {
        if let Some(&chunk) = text[read..].first_chunk::<8>() {
            let word = u64::from_le_bytes(chunk) ^ (ONES * u64::from(b' '));
            let spaces = !(((word & LOW) + LOW) | word | LOW);
            if spaces & (spaces << 8 | u64::from(after_space) << 7) == 0 {
                text[write..write + 8].copy_from_slice(&chunk);
                (read, write, after_space) = (read + 8, write + 8, chunk[7] == b' ');
                continue;
            }
        }
        for _ in 0..8.min(text.len() - read) {
            let byte = text[read];
            text[write] = byte;
            write += usize::from(!(after_space && byte == b' '));
            (read, after_space) = (read + 1, byte == b' ');
        }
    }
    text.truncate(write);
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Style {
    Plain,
    Bold,
    Grey,
    Red,
    Green,
    Blue,
    Magenta,
    Cyan,
    OnCyan,
}

/// The text that goes to the user.
pub(super) struct Console {
    pub(super) text: Vec<u8>,
    pub(super) color: bool,
}

impl Console {
    pub(super) fn new(color: bool) -> Self {
        Console { text: Vec::new(), color }
    }

    pub(super) fn write(&mut self, text: impl AsRef<[u8]>) {
        self.text.extend_from_slice(text.as_ref());
    }

    pub(super) fn set(&mut self, style: Style) {
        if self.color {
            self.write(match style {
                Style::Plain => "\x1b[0m",
                Style::Bold => "\x1b[1m",
                Style::Grey => "\x1b[0;1;30m",
                Style::Red => "\x1b[0;1;31m",
                Style::Green => "\x1b[0;1;32m",
                Style::Blue => "\x1b[0;1;34m",
                Style::Magenta => "\x1b[0;1;35m",
                Style::Cyan => "\x1b[0;1;36m",
                Style::OnCyan => "\x1b[0;1;46m",
            });
        }
    }

    pub(super) fn styled(&mut self, style: Style, text: impl AsRef<[u8]>) {
        self.set(style);
        self.write(text);
        self.set(Style::Plain);
    }
}

#[derive(Clone, Copy)]
pub(super) enum Severity {
    Error,
    Note,
    Remark,
}

/// A named stretch of a buffer. Offsets given to its methods are into the buffer.
pub(super) struct Source<'a> {
    pub(super) name: &'a str,
    pub(super) range: Range<usize>,
    /// How many newlines come before each block.
    newlines: OnceCell<Vec<usize>>,
}

impl<'a> Source<'a> {
    pub(super) fn new(name: &'a str, range: Range<usize>) -> Self {
        Source { name, range, newlines: OnceCell::new() }
    }

    /// The line and column, both from 1.
    pub(super) fn position(&self, buffer: &[u8], offset: usize) -> (usize, usize) {
        let (text, offset) = (&buffer[self.range.clone()], offset - self.range.start);
        let count = |bytes: &[u8]| memchr_iter(b'\n', bytes).count();
        let newlines = self.newlines.get_or_init(|| {
            let totals = text.chunks(BLOCK).scan(0, |total, block| {
                *total += count(block);
                Some(*total)
            });
            std::iter::once(0).chain(totals).collect()
        });
        let line_start = memrchr2(b'\n', b'\r', &text[..offset]).map_or(0, |at| at + 1);
        (newlines[offset / BLOCK] + count(&text[offset - offset % BLOCK..offset]) + 1, offset - line_start + 1)
    }

    /// Prints a message, the line where `span` starts, and a caret under the span.
    pub(super) fn print(&self, buffer: &[u8], span: Range<usize>, level: Severity, message: &[u8], out: &mut Console) {
        let (line_number, column) = self.position(buffer, span.start);
        out.styled(Style::Bold, format!("{}:{line_number}:{column}: ", self.name));
        match level {
            Severity::Error => out.styled(Style::Red, "error: "),
            Severity::Note => out.styled(Style::Grey, "note: "),
            Severity::Remark => out.styled(Style::Blue, "remark: "),
        }
        out.styled(Style::Bold, [message, b"\n"].concat());

        let caret = column - 1;
        let line = &buffer[span.start - caret..self.range.end];
        let line = &line[..memchr2(b'\n', b'\r', line).unwrap_or(line.len())];
        out.write(expand_tabs(line, line.iter().map(|&byte| if byte == b'\t' { b' ' } else { byte })));
        out.write("\n");
        // Columns are bytes, so under other characters the caret would mislead.
        if line.is_ascii() {
            let tildes = (caret + span.len()).min(line.len()).saturating_sub(caret + 1);
            let marks = [&b" ".repeat(caret)[..], b"^", &b"~".repeat(tildes)].concat();
            out.styled(Style::Green, [&expand_tabs(line, marks.into_iter())[..], b"\n"].concat());
        }
    }
}

/// Repeats each mark that lies under a tab of `line` up to the next tab stop.
fn expand_tabs(line: &[u8], marks: impl Iterator<Item = u8>) -> Vec<u8> {
    let mut expanded = Vec::with_capacity(line.len() + 1);
    for (index, mark) in marks.enumerate() {
        let end = if line.get(index) == Some(&b'\t') { (expanded.len() / 8 + 1) * 8 } else { expanded.len() + 1 };
        expanded.resize(end, mark);
    }
    expanded
}

/// The check file, followed by the patterns and definitions that came from flags, each as a file of its own.
pub(super) struct ScriptText<'a> {
    buffer: Vec<u8>,
    /// The check file, then one for each implicit pattern, then one for all definitions.
    sources: Vec<Source<'a>>,
    implicit_patterns: Vec<Range<usize>>,
    definitions: Vec<Range<usize>>,
}

impl<'a> ScriptText<'a> {
    pub(super) fn new(name: &'a str, buffer: Vec<u8>, options: &Options) -> Self {
        let sources = vec![Source::new(name, 0..buffer.len())];
        let mut text = ScriptText { buffer, sources, implicit_patterns: Vec::new(), definitions: Vec::new() };
        for pattern in &options.implicit_check_not {
            let start = text.append(b"\n").end;
            text.append(b"-implicit-check-not='");
            let pattern = text.append(pattern);
            text.implicit_patterns.push(pattern);
            let end = text.append(b"'").end;
            text.sources.push(Source::new("command line", start..end));
        }
        if !options.defines.is_empty() {
            let start = text.append(b"\n").end;
            options.defines.iter().enumerate().for_each(|(index, define)| text.append_definition(index + 1, define));
            text.sources.push(Source::new("Global defines", start..text.buffer.len()));
        }
        text
    }

    fn append(&mut self, text: &[u8]) -> Range<usize> {
        self.buffer.extend_from_slice(text);
        self.buffer.len() - text.len()..self.buffer.len()
    }

    /// A numeric definition is also spelled as the block that it means, and that is what is parsed.
    fn append_definition(&mut self, number: usize, define: &[u8]) {
        self.append(format!("Global define #{number}: ").as_bytes());
        let mut range = self.append(define);
        if let (Some(b'#'), Some(equals)) = (define.first(), memchr(b'=', define)) {
            self.append(b" (parsed as: [[");
            range = self.append(define);
            self.buffer[range.start + equals] = b':';
            self.append(b"]])");
        }
        self.append(b"\n");
        self.definitions.push(range);
    }

    pub(super) fn check_file_name(&self) -> &str {
        self.sources[0].name
    }

    pub(super) fn check_file(&self) -> &[u8] {
        &self.buffer[self.sources[0].range.clone()]
    }

    pub(super) fn implicit_patterns(&self) -> impl Iterator<Item = &[u8]> {
        self.implicit_patterns.iter().map(|range| &self.buffer[range.clone()])
    }

    pub(super) fn definitions(&self) -> impl Iterator<Item = &[u8]> {
        self.definitions.iter().map(|range| &self.buffer[range.clone()])
    }

    /// Where a slice of this text starts.
    pub(super) fn offset(&self, at: &[u8]) -> usize {
        at.as_ptr().addr() - self.buffer.as_ptr().addr()
    }

    fn source_index(&self, offset: usize) -> usize {
        self.sources.partition_point(|source| source.range.end < offset)
    }

    /// How the input dump names a directive: by its line, or as the nth implicit pattern.
    pub(super) fn label(&self, offset: usize) -> String {
        match self.source_index(offset) {
            0 => self.sources[0].position(&self.buffer, offset).0.to_string(),
            index => format!("imp{index}"),
        }
    }

    pub(super) fn print(&self, at: &[u8], severity: Severity, message: &str, console: &mut Console) {
        let offset = self.offset(at);
        let source = &self.sources[self.source_index(offset)];
        source.print(&self.buffer, offset..offset, severity, message.as_bytes(), console);
    }

    pub(super) fn print_fault(&self, fault: &Fault, console: &mut Console) {
        self.print(fault.at, Severity::Error, &fault.message, console);
        if fault.blank_line_after {
            console.write("\n");
        }
    }
}
