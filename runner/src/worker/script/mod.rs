//! From the text of a test to the commands that it runs.
//!
//! [`Script::parse`] reads the directives, and [`Script::expand`] applies the substitutions. Neither touches a file.

mod condition;
mod conditional;
mod directives;
mod paths;
mod substitute;
mod type_names;

use std::fmt;

pub use condition::Condition;
pub use directives::KEYWORDS;
pub use paths::TestPaths;

use crate::model::config::{Config, Syntax};

/// What is wrong with a test, and where.
#[derive(Debug, PartialEq, Eq)]
pub struct ScriptError {
    /// The line, counted from 1, or 0 for the file as a whole.
    pub line: u32,
    /// The fault.
    pub message: String,
}

impl ScriptError {
    /// An error at `line`.
    pub fn new(line: u32, message: impl fmt::Display) -> ScriptError {
        ScriptError { line, message: message.to_string() }
    }

    /// The message, after the file and line.
    pub fn in_file(&self, path: &std::path::Path) -> String {
        format!("{}: {}", crate::model::account::place(path, self.line), crate::sys::text::display(&self.message))
    }
}

/// A directive's text, with its continuation lines joined.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Located {
    /// The line where it starts.
    pub line: u32,
    /// What follows the keyword.
    pub text: String,
}

/// A directive whose place among the others matters.
#[derive(Debug, PartialEq, Eq)]
pub enum Step {
    /// `RUN:`
    Run(Located),
    /// `DEFINE:`
    Define(Located),
    /// `REDEFINE:`
    Redefine(Located),
}

impl Step {
    /// The same step with other text.
    pub fn map_text(&self, change: impl Fn(&str) -> String) -> Step {
        let changed = |old: &Located| Located { line: old.line, text: change(&old.text) };
        match self {
            Step::Run(old) => Step::Run(changed(old)),
            Step::Define(old) => Step::Define(changed(old)),
            Step::Redefine(old) => Step::Redefine(changed(old)),
        }
    }
}

/// The directives of one test.
#[derive(Debug, Default)]
pub struct Script {
    /// Commands and definitions, in order.
    pub steps: Vec<Step>,
    /// The items of `XFAIL:` lines.
    pub xfail: Vec<Located>,
    /// The items of `XTARGET:` lines.
    pub xtarget: Vec<Located>,
    /// The items of `REQUIRES:` lines.
    pub requires: Vec<Located>,
    /// The items of `UNSUPPORTED:` lines.
    pub unsupported: Vec<Located>,
    /// The value of `ALLOW_RETRIES:`.
    pub retries: Option<u32>,
    /// Whether there is a `NEVER_CACHE:`.
    pub is_never_cached: bool,
    /// In Tcl syntax, the test's IR types whose names must not be taken for `%S` or `%T`.
    pub type_names: Vec<String>,
}

/// A RUN line, ready for a shell.
#[derive(Debug)]
pub struct RunLine {
    /// The line where it starts, or 0 for a command from the config's preamble.
    pub line: u32,
    /// As the test has it.
    pub written: String,
    /// After substitution.
    pub expanded: String,
}

impl Script {
    /// Why the test cannot run under `config`, if it cannot.
    pub fn why_unsupported(&self, config: &Config) -> Result<Option<String>, ScriptError> {
        let missing = select(&self.requires, false, config)?;
        if !missing.is_empty() {
            return Ok(Some(format!("Test requires the following unavailable features: {}", missing.join(", "))));
        }
        let present = select(&self.unsupported, true, config)?;
        if !present.is_empty() {
            return Ok(Some(format!(
                "Test does not support the following features and/or targets: {}",
                present.join(", ")
            )));
        }
        if !config.limit_to_features.is_empty() {
            let mut without = config.clone();
            without.features.retain(|feature| !config.limit_to_features.contains(feature));
            if select(&self.requires, false, &without)?.is_empty() {
                let wanted = config.limit_to_features.join(", ");
                return Ok(Some(format!("Test does not require any of the features in limit_to_features: {wanted}")));
            }
        }
        Ok(None)
    }

    /// Whether the test is expected to fail under `config`.
    pub fn expects_failure(&self, config: &Config) -> Result<bool, ScriptError> {
        let any = |items: &[Located]| {
            items.iter().try_fold(false, |found, item| {
                let holds = match config.syntax {
                    _ if item.text == "*" => true,
                    Syntax::Tcl => regex::Regex::new(&item.text)
                        .map_err(|error| ScriptError::new(item.line, error))?
                        .is_match(config.target_triple.as_deref().unwrap_or_default()),
                    Syntax::Sh | Syntax::Bash => holds(item, config)?,
                };
                Ok(found || holds)
            })
        };
        Ok(any(&self.xfail)? && !any(&self.xtarget)?)
    }

    /// The features that the test's conditions name.
    pub fn used_features(&self) -> impl Iterator<Item = &str> {
        let items = self.xfail.iter().chain(&self.requires).chain(&self.unsupported);
        items.filter_map(|item| Condition::parse(&item.text).ok()).flat_map(|condition| condition.features())
    }
}

fn holds(item: &Located, config: &Config) -> Result<bool, ScriptError> {
    Condition::holds(&item.text, &config.features).map_err(|error| ScriptError::new(item.line, error))
}

/// The conditions whose value is `wanted`.
fn select<'a>(items: &'a [Located], wanted: bool, config: &Config) -> Result<Vec<&'a str>, ScriptError> {
    let mut selected = Vec::new();
    for item in items {
        if holds(item, config)? == wanted {
            selected.push(item.text.as_str());
        }
    }
    Ok(selected)
}
