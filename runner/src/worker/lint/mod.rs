//! Finds checks and directives that never run.
//!
//! FileCheck sees one invocation, so it cannot know that a prefix is enabled nowhere. The runner sees all RUN lines.
//! A finding must nearly always be real, so each rule leaves doubtful cases alone.

mod checks;
mod features;
mod fix;
mod prefixes;

use std::path::Path;

pub use fix::{Fix, apply};
pub use prefixes::prefixes_in;

use crate::model::config::{Config, Syntax};
use crate::sys::{files, text};
use crate::worker::script::{KEYWORDS, Script, Step};
use prefixes::Enabled;

/// Something in a test that does not do what it seems to.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Finding {
    /// Counted from 1.
    pub line: u32,
    /// In bytes, counted from 1.
    pub column: usize,
    pub message: String,
    /// The correction, if only one can have been meant.
    pub fix: Option<Fix>,
}

impl Finding {
    /// `file:line:col: warning: message`
    pub fn in_file(&self, path: &Path) -> String {
        format!(
            "{}:{}:{}: warning: {}",
            files::shorten(path).display(),
            self.line,
            self.column,
            text::display(&self.message)
        )
    }
}

/// A line that starts, after any comment marker, with a word that could be a directive.
struct Candidate<'a> {
    line: u32,
    column: usize,
    /// What comes before the word, with its spaces.
    marker: &'a str,
    /// Whether a comment marker comes before the word.
    is_comment: bool,
    word: &'a str,
    /// What follows the word.
    rest: &'a str,
}

impl<'a> Candidate<'a> {
    fn parse(text: &'a str, line: u32) -> Option<Candidate<'a>> {
        let body = text.trim_start_matches([' ', '\t', ';', '#', '/', '*', '!', '-', '%']);
        let marker = &text[..text.len() - body.len()];
        let (word, rest) = body
            .split_at(body.find(|c: char| !c.is_ascii_alphanumeric() && c != '-' && c != '_').unwrap_or(body.len()));
        // `%x`, `!x` and `-x` are code, where `% x`, `! x` and `-- x` are comments.
        let is_word = word.starts_with(|c: char| c.is_ascii_alphanumeric()) && !marker.ends_with(['%', '!', '-', '*']);
        is_word.then_some(Candidate {
            line,
            column: marker.len() + 1,
            marker,
            is_comment: !marker.trim().is_empty(),
            word,
            rest,
        })
    }

    fn finding(&self, message: String) -> Finding {
        Finding { line: self.line, column: self.column, message, fix: None }
    }

    /// Replaces the word, and so many bytes after it.
    fn fix(&self, more: usize, new: String) -> Fix {
        Fix { old: format!("{}{}", self.word, &self.rest[..more]), new }
    }
}

/// The findings for one test, in order.
pub fn check(source: &[u8], script: &Script, config: &Config) -> Vec<Finding> {
    let source = text::decode(text::content(source).unwrap_or_default());
    let candidates: Vec<_> = source.lines().zip(1..).filter_map(|(text, line)| Candidate::parse(text, line)).collect();
    let is_end = |candidate: &&Candidate<'_>| candidate.word == "END" && candidate.rest.trim() == ".";
    let mut findings: Vec<_> =
        candidates.iter().take_while(|candidate| !is_end(candidate)).filter_map(misspelt_directive).collect();
    findings.extend(checks::check(&candidates, &Enabled::find(script, config)));
    findings.extend(features::check(script, &source, config));
    if config.syntax != Syntax::Tcl {
        findings.extend(tcl_quoting(script, &source, config.syntax));
    }
    findings.sort();
    findings.dedup_by_key(|finding| (finding.line, finding.column));
    findings
}

/// A near miss of `RUN:`, `XFAIL:` or another of lit's own directives.
fn misspelt_directive(candidate: &Candidate<'_>) -> Option<Finding> {
    let Candidate { word, rest, .. } = *candidate;
    if word.len() > 16 || !word.starts_with(char::is_alphabetic) {
        return None;
    }
    let keywords = || {
        KEYWORDS.iter().filter_map(|(spelling, _)| spelling.strip_suffix(':')).filter(|keyword| *keyword != "XTARGET")
    };
    let (upper, has_colon) = (word.to_ascii_uppercase(), rest.trim_start().starts_with(':'));
    let is_shouted = word.bytes().filter(u8::is_ascii_lowercase).count() <= 1;
    // What follows a real directive is a command or a list of features, and prose is neither.
    let value = rest.trim_start_matches([' ', '\t', ':', ';']).trim_end();
    let fits = |keyword: &str| match keyword {
        "RUN" => value.contains("%s") || value.contains("%t"),
        "DEFINE" | "REDEFINE" => value.starts_with("%{"),
        _ => value.split(',').all(|item| item.trim() == "*" || crate::worker::script::Condition::parse(item).is_ok()),
    };
    if rest.starts_with(':') && keywords().any(|keyword| word.ends_with(keyword)) {
        return None;
    }
    let keyword = keywords().find(|keyword| match strsim::osa_distance(&upper, keyword) {
        0 => {
            fits(keyword)
                && (is_shouted && rest.starts_with([' ', '\t', ';', ':']) || has_colon && candidate.is_comment)
        }
        1 => has_colon && is_shouted && fits(keyword) && (*keyword != "RUN" || upper.len() <= 3) && upper != "FAIL",
        2 => has_colon && is_shouted && fits(keyword) && keyword.len() >= 8,
        _ => false,
    })?;
    let fault = if has_colon {
        format!("'{word}{}:' is not a directive", &rest[..rest.find(':')?])
    } else {
        format!("'{word}' has no colon")
    };
    let mut finding = candidate.finding(format!("{fault}, so it is ignored; did you mean '{keyword}:'?"));
    // People switch a directive off on purpose by spoiling its start, or the word RUN.
    let is_slip = upper == keyword || keyword != "RUN" && upper.get(..2) == keyword.get(..2);
    if has_colon && is_shouted && is_slip && strsim::osa_distance(&upper, keyword) <= 1 {
        finding.fix = Some(candidate.fix(rest.find(':')?, keyword.into()));
    }
    Some(finding)
}

/// `grep {a b}` in sh syntax, where braces do not quote. Under `not`, such a line always passes.
fn tcl_quoting<'a>(script: &'a Script, source: &'a str, syntax: Syntax) -> impl Iterator<Item = Finding> {
    script.steps.iter().filter_map(move |step| {
        let Step::Run(run) = step else { return None };
        let mut quote = None;
        let mut previous = ' ';
        let mut words = run.text.char_indices().filter_map(|(at, character)| {
            let starts_word = quote.is_none() && previous.is_whitespace() && character == '{';
            if previous != '\\' && matches!(character, '\'' | '"') {
                quote = if quote == Some(character) { None } else { quote.or(Some(character)) };
            }
            previous = character;
            starts_word.then(|| (&run.text[..at], &run.text[at..]))
        });
        let (_, braced) = words.find(|(before, braced)| {
            let command = before.rsplit(['|', ';', '&']).next().unwrap_or_default();
            let takes_text =
                command.split_whitespace().any(|word| word.ends_with("grep") || word == "echo" || word == "sed");
            // In bash, `{a,b}` is a brace expansion.
            let is_expansion = syntax == Syntax::Bash
                && braced.split_whitespace().next().is_some_and(|word| word.contains([',', '.']) && word.contains('}'));
            takes_text
                && braced.contains('}')
                && !braced.starts_with("{}")
                && !braced.starts_with("{{")
                && !is_expansion
        })?;
        let start = braced.split_whitespace().next()?;
        let (line, column) = source
            .lines()
            .zip(1..)
            .skip(run.line as usize - 1)
            .find_map(|(text, line)| Some((line, text.find(start)? + 1)))?;
        let message = "braces quote only in Tcl syntax; use single quotes, or set syntax = \"tcl\"".into();
        Some(Finding { line, column, message, fix: None })
    })
}
