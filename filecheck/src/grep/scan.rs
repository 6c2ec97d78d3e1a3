//! Reads a file a block at a time, selects its lines, and prints them with their context.

use std::collections::VecDeque;
use std::io::{self, Read, Write};
use std::ops::Range;

use memchr::{memchr, memrchr};

use super::flags::{Report, Settings};
use super::shortlist::Shortlist;
use crate::regex::{Regex, Spans, TooComplex};

const BLOCK_SIZE: u64 = 96 << 10;
/// A line is held whole, so a file without newlines needs a limit.
const MAX_LINE_LENGTH: usize = 256 << 20;

/// Why a scan ended early.
pub(super) enum Stop {
    Unreadable(io::Error),
    Unwritable(io::Error),
    Fatal(String),
}

impl From<TooComplex> for Stop {
    fn from(error: TooComplex) -> Self {
        Stop::Fatal(error.to_string())
    }
}

#[derive(Default)]
pub(super) struct Summary {
    pub(super) selected: u64,
    /// Whether a line was selected but not printed, because the file holds a NUL.
    pub(super) hid_binary_lines: bool,
}

/// What is known of the file that is being read.
#[derive(Default)]
struct Progress<'a> {
    name: &'a str,
    summary: Summary,
    line_number: u64,
    is_binary: bool,
    last_printed: Option<u64>,
    /// The latest lines that were not printed, in case they turn out to be context.
    held: VecDeque<Vec<u8>>,
    context_owed: u64,
}

pub(super) struct Scanner<'a> {
    settings: &'a Settings,
    regexes: Vec<Regex<'a>>,
    shortlist: Shortlist,
    spans: Spans,
    stdout: &'a mut dyn Write,
    output: Vec<u8>,
    printed_any: bool,
}

impl<'a> Scanner<'a> {
    pub(super) fn new(settings: &'a Settings, regexes: Vec<Regex<'a>>, stdout: &'a mut dyn Write) -> Self {
        let shortlist = Shortlist::new(&regexes, settings.ignore_case);
        Scanner {
            settings,
            regexes,
            shortlist,
            spans: Spans::default(),
            stdout,
            output: Vec::new(),
            printed_any: false,
        }
    }

    pub(super) fn scan(&mut self, name: &str, reader: &mut dyn Read) -> Result<Summary, Stop> {
        let mut file = Progress { name, ..Progress::default() };
        let (mut buffer, mut finished) = (Vec::with_capacity(1024), false);
        while !finished {
            let carried = buffer.len();
            finished =
                (reader.take(BLOCK_SIZE).read_to_end(&mut buffer).map_err(Stop::Unreadable)? as u64) < BLOCK_SIZE;
            if !self.settings.binary_as_text && memchr(0, &buffer[carried..]).is_some() {
                file.is_binary = true;
                // As in GNU grep, a NUL in a binary file ends a line.
                buffer[carried..].iter_mut().filter(|byte| **byte == 0).for_each(|byte| *byte = b'\n');
            }
            if finished && buffer.last().is_some_and(|&last| last != b'\n') {
                buffer.push(b'\n');
            }
            let mut rest = &buffer[..memrchr(b'\n', &buffer[carried..]).map_or(0, |last| carried + last + 1)];
            let complete = rest.len();
            while let Some(length) = memchr(b'\n', rest) {
                if !self.line(&mut file, &rest[..length])? {
                    finished = true;
                    break;
                }
                rest = &rest[length + 1..];
            }
            buffer.drain(..complete);
            if buffer.len() > MAX_LINE_LENGTH {
                return Err(Stop::Fatal(format!("a line exceeds the limit of {} MiB", MAX_LINE_LENGTH >> 20)));
            }
            self.flush()?;
        }
        self.summarize(&file);
        self.flush()?;
        Ok(file.summary)
    }

    fn flush(&mut self) -> Result<(), Stop> {
        if !self.output.is_empty() {
            self.stdout.write_all(&self.output).map_err(Stop::Unwritable)?;
            self.output.clear();
        }
        Ok(())
    }

    fn summarize(&mut self, file: &Progress) {
        let (name, count) = (file.name, file.summary.selected);
        let line = match self.settings.report {
            Report::Count if self.shows_names() => format!("{name}:{count}\n"),
            Report::Count => format!("{count}\n"),
            Report::NameIfSelected if count > 0 => format!("{name}\n"),
            Report::NameIfNotSelected if count == 0 => format!("{name}\n"),
            _ => return,
        };
        self.output.extend(line.bytes());
    }

    fn shows_names(&self) -> bool {
        self.settings.file_names.unwrap_or(self.settings.files.len() > 1)
    }

    fn matches(&mut self, line: &[u8]) -> Result<bool, TooComplex> {
        self.shortlist.choose_for(line);
        for &index in self.shortlist.chosen() {
            if self.regexes[index].find(line, 0, &mut self.spans)?.is_some() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// The leftmost, longest match of any pattern on the shortlist.
    fn find(&mut self, line: &[u8], from: usize) -> Result<Option<Range<usize>>, TooComplex> {
        let mut best: Option<Range<usize>> = None;
        for &index in self.shortlist.chosen() {
            if let Some(found) = self.regexes[index].find(line, from, &mut self.spans)?
                && best.as_ref().is_none_or(|best| (found.start, best.end) < (best.start, found.end))
            {
                best = Some(found);
            }
        }
        Ok(best)
    }

    /// Handles one line, and says whether the next one matters.
    fn line(&mut self, file: &mut Progress, line: &[u8]) -> Result<bool, TooComplex> {
        file.line_number += 1;
        let settings = self.settings;
        let has_room = |file: &Progress| settings.max_count.is_none_or(|max| file.summary.selected < max);
        let (before, after) = settings.context().filter(|_| settings.report == Report::Lines).unwrap_or_default();
        if has_room(file) && self.matches(line)? != settings.invert {
            file.summary.selected += 1;
            if settings.report != Report::Lines {
                return Ok(settings.report == Report::Count && has_room(file));
            }
            if file.is_binary {
                file.summary.hid_binary_lines = true;
                return Ok(false);
            }
            while let Some(held) = file.held.pop_front() {
                self.print(file, file.line_number - 1 - file.held.len() as u64, &held, false)?;
            }
            self.print(file, file.line_number, line, true)?;
            file.context_owed = after;
        } else if file.context_owed > 0 {
            file.context_owed -= 1;
            self.print(file, file.line_number, line, false)?;
        } else if before > 0 {
            if file.held.len() as u64 == before {
                file.held.pop_front();
            }
            file.held.push_back(line.to_vec());
        }
        Ok(has_room(file) || file.context_owed > 0)
    }

    fn print(&mut self, file: &mut Progress, number: u64, line: &[u8], selected: bool) -> Result<(), TooComplex> {
        let follows = file.last_printed.replace(number) == Some(number - 1);
        if std::mem::replace(&mut self.printed_any, true) && !follows && self.settings.context().is_some() {
            self.output.extend(b"--\n");
        }
        let separator = if selected { ':' } else { '-' };
        if !self.settings.only_matching {
            self.print_row(file.name, number, separator, line);
        } else if selected != self.settings.invert {
            self.shortlist.choose_for(line);
            let mut from = 0;
            while let Some(found) = self.find(line, from)? {
                from = found.end.max(found.start + 1);
                if !found.is_empty() {
                    self.print_row(file.name, number, separator, &line[found]);
                }
            }
        }
        Ok(())
    }

    fn print_row(&mut self, name: &str, number: u64, separator: char, text: &[u8]) {
        if self.shows_names() {
            self.output.extend(format!("{name}{separator}").bytes());
        }
        if self.settings.line_numbers {
            self.output.extend(format!("{number}{separator}").bytes());
        }
        self.output.extend_from_slice(text);
        self.output.push(b'\n');
    }
}
