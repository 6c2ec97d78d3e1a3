//! The one parser of the tools' command lines.
//!
//! Each tool has a [`CommandLine`]: a table of [`Flag`]s that fill in its settings. The parser, `-help` and
//! `docs/compiler-flags.md` all come from that table. To add a flag, add a row, and bring the manual up to date with
//! `FLINT_UPDATE_DOCS=1 cargo test -p flint-compiler --lib`.
//!
//! As in LLVM's tools, a flag takes one dash or two, and its value follows `=` or a space.

mod common;
mod help;

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

pub(crate) use common::Common;

use crate::Exit;
use crate::session::{Failure, Result, Session};

/// A tool's command line, which fills in its settings `S`.
pub(crate) struct CommandLine<S: 'static> {
    /// What follows the flags in the usage line.
    pub operands: &'static str,
    pub inputs: Inputs,
    pub flags: &'static [Flag<S>],
    /// Offered each valueless flag that the table lacks, for names that another table has. True if it took it.
    pub other_flag: Option<fn(&mut S, &str) -> bool>,
}

/// The words of a command line that are not flags.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Inputs {
    AtMostOne,
    Many,
    /// A file, after which every word belongs to the program in it.
    Program,
}

/// One row of a table of flags.
pub(crate) struct Flag<S: 'static> {
    /// Its names, without dashes.
    names: &'static [&'static str],
    /// What it does, or for an ignored flag why that is safe.
    help: &'static str,
    action: Action<S>,
}

/// One value that a flag may have, with its effect.
pub(crate) type Choice<S> = (&'static str, fn(&mut S));

/// What a flag takes, and what it does with that. A `&str` is the value's name in the help.
pub(crate) enum Action<S: 'static> {
    /// Takes no value.
    Bare(fn(&mut S)),
    /// Is on, unless it says `=false` or `=0`.
    Switch(fn(&mut S, bool)),
    File(&'static str, fn(&mut S, PathBuf)),
    Text(&'static str, fn(&mut S, &str)),
    /// Text that may be refused.
    Parsed(&'static str, fn(&mut S, &str) -> std::result::Result<(), BadValue>),
    OneOf(&'static [Choice<S>]),
    /// A switch that cannot change a result here.
    IgnoredSwitch,
    /// The same for a choice among these values.
    IgnoredOneOf(&'static [&'static str]),
}

/// Why a flag's value is refused.
pub(crate) enum BadValue {
    /// It is not of the right form.
    Malformed,
    /// A whole message.
    Because(String),
}

/// Reads a flag's value as a number, into a setting that may be optional.
pub(crate) fn set_number<N: std::str::FromStr, T: From<N>>(
    setting: &mut T,
    text: &str,
) -> std::result::Result<(), BadValue> {
    *setting = text.parse::<N>().map_err(|_| BadValue::Malformed)?.into();
    Ok(())
}

impl From<String> for BadValue {
    fn from(message: String) -> BadValue {
        BadValue::Because(message)
    }
}

/// A row of a table of flags.
pub(crate) const fn flag<S>(names: &'static [&'static str], help: &'static str, action: Action<S>) -> Flag<S> {
    Flag { names, help, action }
}

/// A command line that has been read.
pub(crate) struct Parsed<'a, S> {
    pub settings: S,
    pub inputs: Vec<&'a Path>,
    /// The words after the file, for [`Inputs::Program`].
    pub program_args: &'a [OsString],
}

impl<'a, S> Parsed<'a, S> {
    /// The first input, or `-` for standard input.
    pub fn input(&self) -> &'a Path {
        self.inputs.first().copied().unwrap_or(Path::new("-"))
    }
}

/// One flag as it was typed.
#[derive(Clone, Copy)]
struct Typed<'a> {
    name: &'a str,
    /// What follows `=`.
    attached: Option<&'a str>,
}

impl<'a> Typed<'a> {
    fn new(word: &'a str) -> Typed<'a> {
        let text = word.strip_prefix("--").unwrap_or(&word[1..]);
        match text.split_once('=') {
            Some((name, value)) => Typed { name, attached: Some(value) },
            None => Typed { name: text, attached: None },
        }
    }

    fn invalid(self, value: &str) -> Failure {
        Failure::Plain(format!("for the --{} option: '{value}' is an invalid value", self.name))
    }

    fn is_on(self) -> Result<bool> {
        match self.attached {
            None | Some("" | "1" | "true" | "TRUE" | "True") => Ok(true),
            Some("0" | "false" | "FALSE" | "False") => Ok(false),
            Some(other) => Err(self.invalid(other)),
        }
    }

    /// The value after `=`, or else the next word.
    fn value(self, rest: &mut &'a [OsString]) -> Result<&'a OsStr> {
        if let Some(value) = self.attached {
            return Ok(value.as_ref());
        }
        match rest.split_off_first() {
            Some(word) => Ok(word),
            None => Err(Failure::Plain(format!("for the -{} option: requires a value!", self.name))),
        }
    }

    fn text(self, rest: &mut &'a [OsString]) -> Result<&'a str> {
        let value = self.value(rest)?;
        value.to_str().ok_or_else(|| self.invalid(&value.to_string_lossy()))
    }

    /// The position of the value among `choices`.
    fn choice(self, rest: &mut &'a [OsString], choices: &[&str]) -> Result<usize> {
        let value = self.text(rest)?;
        choices.iter().position(|&choice| choice == value).ok_or_else(|| {
            Failure::Error(format!("-{}={value} is not supported: it takes {}", self.name, choices.join(", ")))
        })
    }
}

impl<S> Flag<S> {
    fn apply<'a>(&self, settings: &mut S, typed: Typed<'a>, rest: &mut &'a [OsString]) -> Result<()> {
        match self.action {
            Action::Bare(set) => match typed.attached {
                None => set(settings),
                Some(value) => {
                    let name = typed.name;
                    let message = format!("for the --{name} option: does not allow a value! '{value}' specified.");
                    return Err(Failure::Plain(message));
                }
            },
            Action::Switch(set) => set(settings, typed.is_on()?),
            Action::File(_, set) => set(settings, typed.value(rest)?.into()),
            Action::Text(_, set) => set(settings, typed.text(rest)?),
            Action::Parsed(_, set) => {
                let value = typed.text(rest)?;
                match set(settings, value) {
                    Ok(()) => {}
                    Err(BadValue::Malformed) => return Err(typed.invalid(value)),
                    Err(BadValue::Because(message)) => return Err(Failure::Error(message)),
                }
            }
            Action::OneOf(choices) => {
                let (_, set) = choices[typed.choice(rest, &self.choices())?];
                set(settings);
            }
            Action::IgnoredSwitch => _ = typed.is_on()?,
            Action::IgnoredOneOf(choices) => _ = typed.choice(rest, choices)?,
        }
        Ok(())
    }

    /// The values that it takes, if they are a fixed set.
    fn choices(&self) -> Vec<&'static str> {
        match self.action {
            Action::OneOf(choices) => choices.iter().map(|choice| choice.0).collect(),
            Action::IgnoredOneOf(choices) => choices.to_vec(),
            _ => Vec::new(),
        }
    }
}

fn find<'t, S>(flags: &'t [Flag<S>], name: &str) -> Option<&'t Flag<S>> {
    flags.iter().find(|flag| flag.names.contains(&name))
}

impl<S: Default> CommandLine<S> {
    /// Reads the session's arguments. `-help` and `-version` are answered here, and end the tool.
    pub fn parse<'a>(&self, session: &mut Session<'a>) -> Result<Parsed<'a, S>> {
        let (mut settings, mut inputs) = (S::default(), Vec::new());
        let (mut rest, mut flags_ended) = (session.io.args, false);
        while let Some(word) = rest.split_off_first() {
            match word.to_str() {
                Some("--") if !flags_ended => flags_ended = true,
                Some(text) if !flags_ended && text.len() > 1 && text.starts_with('-') => {
                    self.apply(&mut settings, &mut session.common, text, &mut rest)?;
                    self.answer_question(session)?;
                }
                _ => {
                    inputs.push(Path::new(word));
                    if self.inputs == Inputs::Program {
                        break;
                    }
                }
            }
        }
        if self.inputs == Inputs::AtMostOne && inputs.len() > 1 {
            return Err(Failure::Plain("Too many positional arguments specified!".into()));
        }
        Ok(Parsed { settings, inputs, program_args: rest })
    }

    fn apply<'a>(&self, settings: &mut S, common: &mut Common, word: &'a str, rest: &mut &'a [OsString]) -> Result<()> {
        let typed = Typed::new(word);
        if let Some(flag) = find(self.flags, typed.name) {
            return flag.apply(settings, typed, rest);
        }
        if let Some(flag) = find(common::FLAGS, typed.name) {
            return flag.apply(common, typed, rest);
        }
        if typed.attached.is_none() && self.other_flag.is_some_and(|take| take(settings, typed.name)) {
            return Ok(());
        }
        Err(Failure::Plain(format!("Unknown command line argument '{word}'.")))
    }

    fn answer_question(&self, session: &mut Session<'_>) -> Result<()> {
        let name = session.tool.name();
        let text = match session.common.question {
            None => return Ok(()),
            Some(common::Question::Help) => self.help(name),
            Some(common::Question::Version) => {
                format!("Flint {name} {}, for the IR of LLVM 22\n", env!("CARGO_PKG_VERSION"))
            }
        };
        session.write(Path::new("-"), text.as_bytes())?;
        Err(Failure::Exit(Exit::Code(0)))
    }
}
