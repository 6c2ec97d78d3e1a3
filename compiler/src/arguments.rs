//! Splits a command line as LLVM's tools do: a flag takes one dash or two, and its value follows `=` or a space.

use std::ffi::{OsStr, OsString};
use std::path::Path;

use crate::session::{Failure, Result};

pub(crate) enum Argument<'a> {
    Flag(Flag<'a>),
    /// A file, or `-` for a standard stream.
    Path(&'a Path),
}

#[derive(Clone, Copy)]
pub(crate) struct Flag<'a> {
    /// The name, without dashes.
    pub name: &'a str,
    /// What follows `=`.
    pub attached: Option<&'a str>,
    whole: &'a str,
}

impl Flag<'_> {
    /// The error for a flag that the tool does not have.
    pub fn unknown(self) -> Failure {
        Failure::Plain(format!("Unknown command line argument '{}'.", self.whole))
    }

    /// The error for a value that the flag does not take.
    pub fn invalid(self, value: &str) -> Failure {
        Failure::Plain(format!("for the --{} option: '{value}' is an invalid value", self.name))
    }

    /// The setting of a switch, which is on unless it says `=false` or `=0`.
    pub fn enabled(self) -> Result<bool> {
        match self.attached {
            None | Some("" | "1" | "true" | "TRUE" | "True") => Ok(true),
            Some("0" | "false" | "FALSE" | "False") => Ok(false),
            Some(other) => Err(self.invalid(other)),
        }
    }
}

pub(crate) struct Arguments<'a> {
    rest: &'a [OsString],
    flags_ended: bool,
}

impl<'a> Arguments<'a> {
    pub fn new(args: &'a [OsString]) -> Arguments<'a> {
        Arguments { rest: args, flags_ended: false }
    }

    /// The words that are not yet read.
    pub fn rest(&self) -> &'a [OsString] {
        self.rest
    }

    /// The path that a flag names, after `=` or as the next word.
    pub fn path(&mut self, flag: Flag<'a>) -> Result<&'a Path> {
        let value = flag.attached.map(OsStr::new).or_else(|| self.rest.split_off_first().map(OsString::as_os_str));
        value.map(Path::new).ok_or_else(|| Failure::Plain(format!("for the -{} option: requires a value!", flag.name)))
    }

    /// The value of a flag, after `=` or as the next word.
    pub fn value(&mut self, flag: Flag<'a>) -> Result<&'a str> {
        let value = self.path(flag)?;
        value.to_str().ok_or_else(|| flag.invalid(&value.to_string_lossy()))
    }

    /// The value of a flag, as a number.
    pub fn number<T: std::str::FromStr>(&mut self, flag: Flag<'a>) -> Result<T> {
        let value = self.value(flag)?;
        value.parse().map_err(|_| flag.invalid(value))
    }
}

impl<'a> Iterator for Arguments<'a> {
    type Item = Argument<'a>;

    fn next(&mut self) -> Option<Argument<'a>> {
        let word = self.rest.split_off_first()?;
        match word.to_str().filter(|word| !self.flags_ended && word.len() > 1 && word.starts_with('-')) {
            Some("--") => {
                self.flags_ended = true;
                self.next()
            }
            Some(whole) => {
                let text = whole.strip_prefix("--").unwrap_or(&whole[1..]);
                let (name, attached) = text.split_once('=').map_or((text, None), |(name, value)| (name, Some(value)));
                Some(Argument::Flag(Flag { name, attached, whole }))
            }
            None => Some(Argument::Path(Path::new(word))),
        }
    }
}

/// Records the one input file of a tool.
pub(crate) fn set_input<'a>(input: &mut Option<&'a Path>, path: &'a Path) -> Result<()> {
    match input.replace(path) {
        None => Ok(()),
        Some(_) => Err(Failure::Plain("Too many positional arguments specified!".into())),
    }
}
