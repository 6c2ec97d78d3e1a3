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
    /// Whether `!` comes first, in bash syntax. In sh syntax it is a word of one command.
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

impl Command {
    /// The places of the words that negate the command, if one of them is `!`, which no program can run.
    fn negations(&self) -> Vec<usize> {
        let (mut places, mut in_env) = (Vec::new(), false);
        for (place, word) in self.words[..self.words.len() - 1].iter().enumerate() {
            match word.as_str() {
                _ if in_env && self.words[place - 1] == "-u" => {}
                "!" | "not" if self.words[place + 1] != "--crash" => {
                    places.push(place);
                    in_env = false;
                }
                "env" => in_env = true,
                _ if in_env && (word.starts_with('-') || word.contains('=')) => {}
                _ => break,
            }
        }
        if places.iter().any(|&place| self.words[place] == "!") { places } else { Vec::new() }
    }

    /// A POSIX `!` covers a whole pipeline, so one that covers only this command goes in braces.
    fn spell(&self, is_alone: bool, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let negations = self.negations();
        let braces = negations.len().saturating_sub(usize::from(is_alone));
        if braces < negations.len() {
            f.write_str("! ")?;
        }
        f.write_str(&"{ ! ".repeat(braces))?;
        self.spell_without(&negations, f)?;
        f.write_str(&"; }".repeat(braces))
    }

    fn spell_without(&self, skipped: &[usize], f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let number = |stream: &Stream| if *stream == Stream::Stderr { "2" } else { "" };
        let words = self.words.iter().enumerate().filter(|(place, _)| skipped.binary_search(place).is_err());
        for (index, (_, word)) in words.enumerate() {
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
                f.write_str(if index > 0 { " | " } else { "" })?;
                command.spell(pipeline.commands.len() == 1, f)?;
            }
        }
        Ok(())
    }
}
