//! grep's command line, with GNU's conventions: clustered letters, long names, and flags after operands.

use std::ffi::{OsStr, OsString};

use super::{GrepSyntax, UnsupportedFlag};
use crate::invocation::argument_tail;

/// What is printed for a file. Of several flags, the greatest wins.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Report {
    #[default]
    Lines,
    Count,
    NameIfSelected,
    NameIfNotSelected,
    Nothing,
}

pub(super) enum PatternSource {
    Text(OsString),
    File(OsString),
}

#[derive(Default)]
pub(super) struct Settings {
    pub(super) syntax: Option<GrepSyntax>,
    pub(super) patterns: Vec<PatternSource>,
    pub(super) files: Vec<OsString>,
    pub(super) report: Report,
    pub(super) invert: bool,
    pub(super) ignore_case: bool,
    pub(super) whole_words: bool,
    pub(super) whole_lines: bool,
    pub(super) only_matching: bool,
    pub(super) line_numbers: bool,
    pub(super) file_names: Option<bool>,
    pub(super) binary_as_text: bool,
    pub(super) hide_file_errors: bool,
    pub(super) max_count: Option<u64>,
    after: Option<u64>,
    before: Option<u64>,
    around: Option<u64>,
}

pub(super) enum FlagError {
    Unsupported(UnsupportedFlag),
    /// The whole text for stderr.
    Usage(String),
}

const USAGE: &str = "Usage: grep [OPTION]... PATTERNS [FILE]...\nTry 'grep --help' for more information.\n";

const LONG_NAMES: &[(&str, u8)] = &[
    ("after-context", b'A'),
    ("basic-regexp", b'G'),
    ("before-context", b'B'),
    ("context", b'C'),
    ("count", b'c'),
    ("extended-regexp", b'E'),
    ("file", b'f'),
    ("files-with-matches", b'l'),
    ("files-without-match", b'L'),
    ("fixed-strings", b'F'),
    ("ignore-case", b'i'),
    ("invert-match", b'v'),
    ("line-number", b'n'),
    ("line-regexp", b'x'),
    ("max-count", b'm'),
    ("no-filename", b'h'),
    ("no-messages", b's'),
    ("only-matching", b'o'),
    ("quiet", b'q'),
    ("regexp", b'e'),
    ("silent", b'q'),
    ("text", b'a'),
    ("with-filename", b'H'),
    ("word-regexp", b'w'),
];

fn takes_value(letter: u8) -> bool {
    b"ABCefm".contains(&letter)
}

fn unsupported(arg: &OsStr) -> FlagError {
    FlagError::Unsupported(UnsupportedFlag(arg.to_string_lossy().into()))
}

impl Settings {
    pub(super) fn parse(syntax: GrepSyntax, args: &[OsString]) -> Result<Settings, FlagError> {
        let mut settings = Settings { syntax: Some(syntax).filter(|&s| s != GrepSyntax::Basic), ..Settings::default() };
        let mut args = args.iter();
        while let Some(arg) = args.next() {
            match arg.as_encoded_bytes() {
                b"--" => settings.files.extend(args.by_ref().cloned()),
                [b'-', b'-', ..] => settings.long_flag(arg, &mut args)?,
                [b'-', _, ..] => settings.short_flags(arg, &mut args)?,
                _ => settings.files.push(arg.clone()),
            }
        }
        if settings.patterns.is_empty() {
            if settings.files.is_empty() {
                return Err(FlagError::Usage(USAGE.into()));
            }
            settings.patterns.push(PatternSource::Text(settings.files.remove(0)));
        }
        if settings.files.is_empty() {
            settings.files.push("-".into());
        }
        Ok(settings)
    }

    /// The lines of context before and after, if any flag asked for context.
    pub(super) fn context(&self) -> Option<(u64, u64)> {
        let (before, after) = (self.before.or(self.around), self.after.or(self.around));
        before.or(after).map(|_| (before.unwrap_or(0), after.unwrap_or(0)))
    }

    fn long_flag(&mut self, arg: &OsStr, rest: &mut std::slice::Iter<OsString>) -> Result<(), FlagError> {
        let bytes = arg.as_encoded_bytes();
        let equals = memchr::memchr(b'=', bytes);
        let name = &bytes[2..equals.unwrap_or(bytes.len())];
        let &(_, letter) =
            LONG_NAMES.iter().find(|entry| entry.0.as_bytes() == name).ok_or_else(|| unsupported(arg))?;
        match equals {
            Some(equals) if takes_value(letter) => self.set_value(letter, Some(argument_tail(arg, equals + 1))),
            None if takes_value(letter) => self.set_value(letter, rest.next().cloned()),
            None => self.set_switch(letter, arg),
            Some(_) => Err(unsupported(arg)),
        }
    }

    fn short_flags(&mut self, arg: &OsStr, rest: &mut std::slice::Iter<OsString>) -> Result<(), FlagError> {
        let bytes = arg.as_encoded_bytes();
        for (index, &letter) in bytes.iter().enumerate().skip(1) {
            if takes_value(letter) {
                let attached = (index + 1 < bytes.len()).then(|| argument_tail(arg, index + 1));
                return self.set_value(letter, attached.or_else(|| rest.next().cloned()));
            }
            if letter.is_ascii_digit() {
                let so_far = self.around.filter(|_| bytes[index - 1].is_ascii_digit()).unwrap_or(0);
                self.around = Some(so_far.saturating_mul(10).saturating_add(u64::from(letter - b'0')));
            } else {
                self.set_switch(letter, arg)?;
            }
        }
        Ok(())
    }

    fn set_switch(&mut self, letter: u8, arg: &OsStr) -> Result<(), FlagError> {
        match letter {
            b'E' => self.set_syntax(GrepSyntax::Extended)?,
            b'F' => self.set_syntax(GrepSyntax::Fixed)?,
            b'G' => self.set_syntax(GrepSyntax::Basic)?,
            b'c' => self.report = self.report.max(Report::Count),
            b'l' | b'L' if self.report == Report::Nothing => {}
            b'l' => self.report = Report::NameIfSelected,
            b'L' => self.report = Report::NameIfNotSelected,
            b'q' => self.report = Report::Nothing,
            b'v' => self.invert = true,
            b'i' | b'y' => self.ignore_case = true,
            b'w' => self.whole_words = true,
            b'x' => self.whole_lines = true,
            b'o' => self.only_matching = true,
            b'n' => self.line_numbers = true,
            b'h' | b'H' => self.file_names = Some(letter == b'H'),
            b'a' => self.binary_as_text = true,
            b's' => self.hide_file_errors = true,
            _ => return Err(unsupported(arg)),
        }
        Ok(())
    }

    fn set_syntax(&mut self, syntax: GrepSyntax) -> Result<(), FlagError> {
        match self.syntax.replace(syntax) {
            Some(other) if other != syntax => Err(FlagError::Usage("grep: conflicting matchers specified\n".into())),
            _ => Ok(()),
        }
    }

    fn set_value(&mut self, letter: u8, value: Option<OsString>) -> Result<(), FlagError> {
        let missing = || format!("grep: option requires an argument -- '{}'\n{USAGE}", char::from(letter));
        let value = value.ok_or_else(|| FlagError::Usage(missing()))?;
        let number = value.to_str().and_then(|text| text.parse::<i64>().ok());
        let lines = || {
            let invalid = || FlagError::Usage(format!("grep: {}: invalid context length argument\n", value.display()));
            number.and_then(|number| u64::try_from(number).ok()).map(Some).ok_or_else(invalid)
        };
        match letter {
            b'A' => self.after = lines()?,
            b'B' => self.before = lines()?,
            b'C' => self.around = lines()?,
            b'e' => self.patterns.push(PatternSource::Text(value)),
            b'f' => self.patterns.push(PatternSource::File(value)),
            _ => {
                let count = number.ok_or_else(|| FlagError::Usage("grep: invalid max count\n".into()))?;
                self.max_count = u64::try_from(count).ok();
            }
        }
        Ok(())
    }
}
