//! The pieces of the short account of a failure, which both a worker and the parent write.

use std::fmt::Write;
use std::path::Path;

use crate::sys::{files, text};

/// How much of one stream the short account shows.
const EXCERPT_LINES: usize = 60;
/// A diff has no line that could be left out without loss.
const DIFF_LINES: usize = 300;
const EXCERPT_LINE_BYTES: usize = 500;

/// `file:line`, or the file alone for line 0.
pub fn place(file: &Path, line: u32) -> String {
    let file = files::shorten(file).display();
    if line == 0 { file.to_string() } else { format!("{file}:{line}") }
}

/// The first line of the account of a failure.
pub fn run_line(source: &Path, line: u32, written: &str) -> String {
    if written.is_empty() {
        format!("{}: ", place(source, line))
    } else {
        format!("{}: RUN: {}\n", place(source, line), text::display(written))
    }
}

/// The start and end of some output, each line behind a bar.
pub fn excerpt(bytes: &[u8]) -> String {
    excerpt_within(bytes, EXCERPT_LINES)
}

/// The same for a diff of checks against their input.
pub fn diff_excerpt(bytes: &[u8]) -> String {
    excerpt_within(bytes, DIFF_LINES)
}

fn excerpt_within(bytes: &[u8], most: usize) -> String {
    let count = text::lines(bytes).count();
    let left_out = if count > most { most * 2 / 3..count - most / 3 } else { 0..0 };
    let mut out = String::new();
    for (index, line) in text::lines(bytes).map(text::chomp).enumerate() {
        if !left_out.contains(&index) {
            let (shown, cut) = line.split_at(line.len().min(EXCERPT_LINE_BYTES));
            out.extend(["| ", &String::from_utf8_lossy(shown), if cut.is_empty() { "\n" } else { "...\n" }]);
        } else if index == left_out.start {
            let _ = writeln!(out, "| ... {} more lines", left_out.len());
        }
    }
    out
}
