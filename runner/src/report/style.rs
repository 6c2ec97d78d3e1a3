//! What a piece of a report means, which the terminal and the web page each show in colour.

use std::borrow::Cow;
use std::io::IsTerminal;
use std::sync::LazyLock;

use clap::ColorChoice;
use regex::Regex;

use crate::model::outcome::Code;

/// A meaning.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Style {
    Plain,
    Good,
    Bad,
    Doubtful,
    Heading,
}

impl Style {
    pub fn of_code(code: Code) -> Style {
        match code {
            _ if code.is_failure() => Style::Bad,
            Code::Pass | Code::Fixed | Code::Xfail => Style::Good,
            _ => Style::Doubtful,
        }
    }

    /// Each line of a test's output with its style: diffs and errors stand out.
    pub fn of_lines(text: &str) -> impl Iterator<Item = (Style, &str)> {
        let mut in_diff = false;
        text.lines().map(move |line| {
            let quoted = line.strip_prefix("# | ").or_else(|| line.strip_prefix("| "));
            let content = quoted.unwrap_or(line);
            in_diff = content.starts_with("--- ") || in_diff && content.starts_with(['+', '-', ' ', '@', '\\', '.']);
            let style = match content.bytes().next() {
                Some(b'+') if in_diff => Style::Good,
                Some(b'-') if in_diff => Style::Bad,
                Some(b'@') if in_diff => Style::Heading,
                _ if in_diff => Style::Plain,
                _ if content.contains("error: ") => Style::Bad,
                _ if quoted.is_none() && content.contains(" RUN: ") => Style::Heading,
                _ => Style::Plain,
            };
            (style, line)
        })
    }

    /// The name of the style's CSS class.
    pub fn class(self) -> &'static str {
        match self {
            Style::Plain => "plain",
            Style::Good => "good",
            Style::Bad => "bad",
            Style::Doubtful => "doubtful",
            Style::Heading => "heading",
        }
    }
}

/// `text` without the escape sequences that set colours.
pub fn without_colours(text: &str) -> Cow<'_, str> {
    static COLOUR: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\x1B\[[0-9;:]*[mK]").expect("a fixed, valid pattern"));
    if text.contains('\x1B') { COLOUR.replace_all(text, "") } else { text.into() }
}

/// Colours text for standard output, or leaves it alone.
#[derive(Clone, Copy)]
pub struct Painter(bool);

impl Painter {
    pub fn new(choice: ColorChoice) -> Painter {
        let is_unwanted = || {
            std::env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty())
                || std::env::var_os("TERM").is_some_and(|name| name == "dumb")
        };
        Painter(
            choice == ColorChoice::Always
                || choice == ColorChoice::Auto && std::io::stdout().is_terminal() && !is_unwanted(),
        )
    }

    pub fn paint(self, style: Style, text: &str) -> String {
        let code = match style {
            Style::Good => 32,
            Style::Bad => 31,
            Style::Doubtful => 33,
            Style::Heading => 36,
            Style::Plain => return text.into(),
        };
        if self.0 { format!("\x1B[{code}m{text}\x1B[0m") } else { text.into() }
    }

    /// A test's output, each line after `indent`.
    ///
    /// Its own colours are dropped, and its other control characters are made visible, so it cannot drive the terminal.
    pub fn output(self, text: &str, indent: &str) -> String {
        let mut out = String::new();
        for (style, line) in Style::of_lines(&without_colours(text)) {
            let mut visible = String::new();
            for character in line.chars() {
                if character.is_control() && character != '\t' {
                    visible.extend(character.escape_default())
                } else {
                    visible.push(character)
                }
            }
            out.extend([indent, &self.paint(style, &visible), "\n"]);
        }
        out
    }
}
