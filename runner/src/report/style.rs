//! What a piece of a report means, which the terminal and the web page each show in colour.

use std::io::IsTerminal;

use clap::ColorChoice;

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
        ["plain", "good", "bad", "doubtful", "heading"][self as usize]
    }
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
        let code = ["", "32", "31", "33", "36"][style as usize];
        if self.0 && style != Style::Plain { format!("\x1B[{code}m{text}\x1B[0m") } else { text.to_owned() }
    }

    /// A test's output, each line after `indent`. Its control characters are made visible, so it cannot drive the terminal.
    pub fn output(self, text: &str, indent: &str) -> String {
        let mut out = String::new();
        for (style, line) in Style::of_lines(text) {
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
