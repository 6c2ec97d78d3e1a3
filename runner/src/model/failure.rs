//! Why a test failed, as data for reports, baselines and tools.

use std::sync::LazyLock;

use regex::bytes::Regex;
use serde::{Deserialize, Serialize};

use crate::sys::Status;

/// In what way a test failed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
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

#[cfg(test)]
mod tests {
    use super::crash_site;

    #[test]
    fn the_site_of_a_crash_is_found_in_each_languages_words() {
        let site = |text: &str| crash_site(text.as_bytes());
        assert_eq!(site("thread 'main' panicked at src/a.rs:12:5:\nboom").unwrap(), "src/a.rs:12");
        assert_eq!(site("opt: /s/b.cpp:7: void f(): Assertion `x' failed.").unwrap(), "/s/b.cpp:7");
        assert_eq!(site("bad\nUNREACHABLE executed at lib/c.cpp:99!").unwrap(), "lib/c.cpp:99");
        assert_eq!(site("a.ll:3:1: error: expected a type"), None);
    }
}
