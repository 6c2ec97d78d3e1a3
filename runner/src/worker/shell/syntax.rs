//! The parsed form of a RUN line, which the sh and Tcl parsers share, and its spelling for a POSIX shell.
//!
//! In a word, an unquoted `*` or `?` is a glob. The parsers turn quoted ones into literals (see [`crate::sys::text`]).

use std::fmt;

use crate::sys::text;

/// Pipelines joined by `;`, `&&` and `||`, which run from left to right.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Sequence(pub Vec<(When, Pipeline)>);

/// When a pipeline runs, given the status before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum When {
    /// First in the line, or after `;`.
    Always,
    /// After `&&`.
    OnSuccess,
    /// After `||`.
    OnFailure,
}

/// Commands joined by `|`.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Pipeline {
    /// Whether `!` comes first.
    pub negated: bool,
    /// The stages. There is at least one.
    pub commands: Vec<Command>,
}

/// One stage of a pipeline.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Command {
    /// The program and its arguments. There is at least one word.
    pub words: Vec<String>,
    /// Applied in order.
    pub redirects: Vec<Redirect>,
}

/// An output stream.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stream {
    /// Descriptor 1.
    Stdout,
    /// Descriptor 2.
    Stderr,
}

/// A change to where a stream leads.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Redirect {
    /// Standard input comes from this file.
    Read(String),
    /// Standard input is this text.
    Text(String),
    /// The stream replaces this file.
    Write(Stream, String),
    /// The stream adds to this file.
    Append(Stream, String),
    /// The stream goes where the other one goes now.
    Join(Stream),
}

/// Adds a quoted character to a word.
pub fn push_quoted(word: &mut String, character: char) {
    word.push(if matches!(character, '*' | '?' | '[' | ']') { text::literal(character as u8) } else { character });
}

/// Splits `%{readfile:PATH}` out of `text`, giving what comes before, the path and what comes after.
pub fn split_readfile(text: &str) -> Option<(&str, &str, &str)> {
    let (before, rest) = text.split_once("%{readfile:")?;
    rest.split_once('}').map(|(path, after)| (before, path, after))
}

struct Quoted<'a>(&'a str);

impl fmt::Display for Quoted<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.0.is_empty() {
            return f.write_str("''");
        }
        let mut rest = self.0;
        loop {
            let (before, file) =
                split_readfile(rest).map_or((rest, None), |(before, path, after)| (before, Some((path, after))));
            for piece in before.split_inclusive(['*', '?']) {
                let plain = piece.trim_end_matches(['*', '?']);
                if !plain.is_empty() {
                    f.write_str(&text::quote(text::to_os(plain)))?;
                }
                f.write_str(&piece[plain.len()..])?;
            }
            let Some((path, after)) = file else { return Ok(()) };
            write!(f, "\"$(cat {})\"", text::quote(text::to_os(path)))?;
            rest = after;
        }
    }
}

impl fmt::Display for Command {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let number = |stream: &Stream| if *stream == Stream::Stderr { "2" } else { "" };
        for (index, word) in self.words.iter().enumerate() {
            write!(f, "{}{}", if index > 0 { " " } else { "" }, Quoted(word))?;
        }
        self.redirects.iter().try_for_each(|redirect| match redirect {
            Redirect::Read(path) => write!(f, " < {}", Quoted(path)),
            Redirect::Text(text) => write!(f, " < <(printf %s {})", Quoted(text)),
            Redirect::Write(stream, path) => write!(f, " {}> {}", number(stream), Quoted(path)),
            Redirect::Append(stream, path) => write!(f, " {}>> {}", number(stream), Quoted(path)),
            Redirect::Join(Stream::Stdout) => f.write_str(" >&2"),
            Redirect::Join(Stream::Stderr) => f.write_str(" 2>&1"),
        })
    }
}

impl fmt::Display for Sequence {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, (when, pipeline)) in self.0.iter().enumerate() {
            f.write_str(match when {
                When::Always if index == 0 => "",
                When::Always => "; ",
                When::OnSuccess => " && ",
                When::OnFailure => " || ",
            })?;
            f.write_str(if pipeline.negated { "! " } else { "" })?;
            for (index, command) in pipeline.commands.iter().enumerate() {
                write!(f, "{}{command}", if index > 0 { " | " } else { "" })?;
            }
        }
        Ok(())
    }
}
