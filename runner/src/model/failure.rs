//! Why a test failed, as data for reports, baselines and tools.

use std::sync::LazyLock;

use regex::bytes::Regex;
use serde::{Deserialize, Serialize};

use crate::sys::{Status, text};

/// A message is cut to this many characters.
const MESSAGE_LENGTH: usize = 300;

/// In what way a test failed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum FailureKind {
    /// A command ended with the wrong status, as when a check does not match.
    #[default]
    Wrong,
    /// A signal or a panic ended a program.
    Crash,
    Timeout,
    /// The test could not be read or run.
    Unresolved,
    /// It passed, but was expected to fail.
    Xpass,
    /// `opt` wrote a function that does what its input may not.
    Miscompile,
}

/// Where and how a test failed.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Failure {
    pub kind: FailureKind,
    /// The line of the test that is to blame.
    pub line: Option<u32>,
    /// Which command of its pipeline failed, counted from 1.
    pub stage: Option<usize>,
    /// The name of that command.
    pub program: Option<String>,
    pub status: Option<Status>,
    /// `file:line` of the panic or assertion.
    pub site: Option<String>,
    /// The line of the command's errors that says most.
    #[serde(default)]
    pub message: Option<String>,
    /// The RUN line that failed, where `line` may be that of a check.
    #[serde(default)]
    pub run_line: Option<u32>,
    /// How many commands of the same name that line had run before.
    #[serde(default)]
    pub repeats: usize,
}

impl Failure {
    /// A failure of which only the line is known. Line 0 is the file as a whole.
    pub fn at(kind: FailureKind, line: u32) -> Failure {
        Failure { kind, line: Some(line).filter(|line| *line > 0), ..Failure::default() }
    }
}

/// The place that a program names as it dies: that of a Rust panic, a C assertion or `llvm_unreachable`.
pub fn crash_site(errors: &[u8]) -> Option<String> {
    static SITE: LazyLock<Regex> = LazyLock::new(|| {
        let pattern = r"(?-u)(?:panicked at|UNREACHABLE executed at) ([^\s:]+:\d+)|([^\s:]+:\d+): [^\n]*Assertion ";
        Regex::new(pattern).expect("a fixed, valid pattern")
    });
    let found = SITE.captures(errors)?;
    Some(String::from_utf8_lossy(found.get(1).or(found.get(2))?.as_bytes()).into_owned())
}

/// The line of `errors` that says most about a failure.
pub fn headline(errors: &[u8]) -> Option<String> {
    /// In the order of their worth. The message is in the first group.
    const PATTERNS: [&str; 7] = [
        r"panicked at \S+\n(.*)",
        r"(Assertion .*failed.*)",
        r"(?m)^(.*)\nUNREACHABLE executed",
        r"(?m)^(.*(?:error|ERROR|Error): .*)",
        // A crash in LLVM ends in the passes that were running, the innermost last.
        r#"^(?s:.*)(Running pass (?:'[^'\n]*'|"[^"<(\n]*))"#,
        r"(?m)^PLEASE submit a bug report()",
        r"(\S.*)",
    ];
    static COMPILED: LazyLock<[Regex; PATTERNS.len()]> = LazyLock::new(|| {
        PATTERNS.map(|pattern| Regex::new(&format!("(?-u){pattern}")).expect("a fixed, valid pattern"))
    });
    let errors = text::abridge(errors, 1 << 14);
    let found = COMPILED.iter().find_map(|regex| regex.captures(&errors))?;
    let mut message: String = String::from_utf8_lossy(&found[1]).trim().chars().take(MESSAGE_LENGTH).collect();
    if message.starts_with("Running pass \"") {
        message.push('"');
    }
    Some(message).filter(|message| !message.is_empty())
}

#[cfg(test)]
mod tests {
    use super::{crash_site, headline};

    #[test]
    fn the_headline_is_the_line_that_says_most() {
        let dump = "PLEASE submit a bug report\nStack dump:\n1.\tRunning pass \"function(gvn)\" on module \"a\"\n";
        for (errors, expected) in [
            ("thread 'main' panicked at src/a.rs:12:5:\nboom\nnote: run with", Some("boom")),
            ("opt: /s/b.cpp:7: void f(): Assertion `x' failed.\n", Some("Assertion `x' failed.")),
            ("a.c:1:1: warning: w\na.c:2:1: error: e\n1 error generated.", Some("a.c:2:1: error: e")),
            (&format!("{dump}2.\tRunning pass \"gvn<pre>\" on function \"f\"\n"), Some("Running pass \"gvn\"")),
            ("PLEASE submit a bug report\nStack dump:\n", None),
            ("\n  no such thing\nmore", Some("no such thing")),
            ("", None),
        ] {
            assert_eq!(headline(errors.as_bytes()).as_deref(), expected);
        }
    }

    #[test]
    fn the_site_of_a_crash_is_found_in_each_languages_words() {
        let site = |text: &str| crash_site(text.as_bytes());
        assert_eq!(site("thread 'main' panicked at src/a.rs:12:5:\nboom").unwrap(), "src/a.rs:12");
        assert_eq!(site("opt: /s/b.cpp:7: void f(): Assertion `x' failed.").unwrap(), "/s/b.cpp:7");
        assert_eq!(site("bad\nUNREACHABLE executed at lib/c.cpp:99!").unwrap(), "lib/c.cpp:99");
        assert_eq!(site("a.ll:3:1: error: expected a type"), None);
    }
}
