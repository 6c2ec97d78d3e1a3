//! Applies a config's substitutions, and a test's `DEFINE:` and `REDEFINE:`, to its RUN lines.

use std::borrow::Cow;
use std::cell::RefCell;
use std::collections::HashMap;

use anyhow::{Context, Result, bail, ensure};
use fancy_regex::Regex;

use super::{Located, RunLine, Script, ScriptError, Step, TestPaths, conditional, type_names};
use crate::model::config::{Config, Substitution, Syntax};
use crate::sys::limits::{COMMAND_LENGTH, SUBSTITUTION_ROUNDS};
use crate::sys::text;
use crate::worker::shell;

thread_local! {
    /// A suite has about 100 regexes and a test uses two or three, so each is compiled on first use.
    static COMPILED: RefCell<HashMap<String, Regex>> = RefCell::default();
}

impl Substitution {
    /// The rewritten line, or `None` if the rule does not apply.
    fn apply(&self, line: &str) -> Result<Option<String>> {
        if !line.contains(&self.literal) {
            return Ok(None);
        }
        ensure!(
            !self.is_broken,
            "the substitution '{}' has the replacement {}, which is not text",
            self.key,
            self.replacement
        );
        let growth = line.matches(&self.literal).count().saturating_mul(self.replacement.len());
        ensure!(
            line.len() + growth <= COMMAND_LENGTH,
            "substitution makes the line longer than the limit of {COMMAND_LENGTH} bytes"
        );
        let Some(pattern) = &self.regex else { return Ok(Some(line.replace(&self.literal, &self.replacement))) };
        let replaced = COMPILED.with_borrow_mut(|compiled| {
            if !compiled.contains_key(pattern) {
                compiled.insert(pattern.clone(), Regex::new(pattern)?);
            }
            anyhow::Ok(if self.uses_groups {
                compiled[pattern].try_replacen(line, 0, self.replacement.as_str())?
            } else {
                compiled[pattern].try_replacen(line, 0, fancy_regex::NoExpand(&self.replacement))?
            })
        });
        Ok(Some(replaced.with_context(|| format!("in the substitution '{}'", self.key))?.into_owned()))
    }
}

impl Script {
    /// The commands of the test, after the config's preamble.
    pub fn expand(&self, config: &Config, paths: &TestPaths<'_>) -> Result<Vec<RunLine>, ScriptError> {
        let mut rules = Cow::Borrowed(config.substitutions.as_slice());
        let preamble: Vec<_> =
            config.preamble.iter().map(|text| Step::Run(Located { line: 0, text: text.clone() })).collect();
        let mut lines = Vec::new();
        for step in preamble.iter().chain(&self.steps) {
            let (Step::Run(Located { line, text })
            | Step::Define(Located { line, text })
            | Step::Redefine(Located { line, text })) = step;
            let done = match step {
                Step::Run(_) => expand_line(text, &self.type_names, &rules, config, paths)
                    .map(|expanded| lines.push(RunLine { line: *line, written: text.clone(), expanded })),
                Step::Define(_) => define(text, rules.to_mut()),
                Step::Redefine(_) => redefine(text, rules.to_mut()),
            };
            done.map_err(|error| ScriptError::new(*line, format_args!("{error:#}")))?;
        }
        Ok(lines)
    }
}

fn expand_line(
    written: &str,
    types: &[String],
    rules: &[Substitution],
    config: &Config,
    paths: &TestPaths<'_>,
) -> Result<String> {
    let round = |line: &str| {
        let mut line = escape_percents(line.to_owned());
        if line.contains("%if ") {
            line = conditional::expand(&line, &config.features)?;
        }
        for rule in rules {
            if let Some(rewritten) = rule.apply(&line)? {
                line = escape_percents(rewritten);
            }
        }
        if !types.is_empty() {
            line = type_names::protect(&line, types);
        }
        anyhow::Ok(paths.expand(&line))
    };
    let mut line = match config.syntax {
        Syntax::Tcl => round(&shell::tcl::substitute_backslashes(written))?,
        Syntax::Sh | Syntax::Bash => round(written)?,
    };
    let Some(limit) = config.recursion_limit.map(|limit| limit.min(SUBSTITUTION_ROUNDS)) else { return Ok(line) };
    for _ in 0..limit.max(1) {
        let next = round(&line)?;
        if next == line {
            return Ok(line);
        }
        line = next;
    }
    bail!(
        "Recursive substitution of '{}' did not complete in the provided recursion limit ({limit})",
        text::display(written)
    )
}

fn escape_percents(line: String) -> String {
    if line.contains("%%") { line.replace("%%", text::literal(b'%').encode_utf8(&mut [0; 4])) } else { line }
}

fn parse_definition(text: &str) -> Result<Substitution> {
    let (name, value) = text.split_once('=').context("a definition has the form '%{name} = value'")?;
    let name = name.trim();
    let inner = name.strip_prefix("%{").and_then(|rest| rest.strip_suffix('}')).unwrap_or_default();
    ensure!(
        inner.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
            && inner.chars().all(|c| c.is_ascii_alphanumeric() || "-_:".contains(c)),
        "'{name}' is not a valid name: write '%{{', a letter or '_', any letters, digits, '-', '_' or ':', and '}}'"
    );
    Ok(Substitution::plain(name, value.trim()))
}

fn define(text: &str, rules: &mut Vec<Substitution>) -> Result<()> {
    let new = parse_definition(text)?;
    ensure!(!rules.iter().any(|rule| rule.key.contains(&new.key)), "'{}' is already defined: use 'REDEFINE:'", new.key);
    rules.insert(0, new);
    Ok(())
}

fn redefine(text: &str, rules: &mut [Substitution]) -> Result<()> {
    let new = parse_definition(text)?;
    let mut existing = rules.iter_mut().filter(|rule| rule.key.contains(&new.key));
    match (existing.next(), existing.next()) {
        (Some(rule), None) if rule.key == new.key => *rule = new,
        (None, _) => bail!("'{}' is not defined: use 'DEFINE:'", new.key),
        _ => bail!("cannot redefine '{}', because the key of another substitution contains it", new.key),
    }
    Ok(())
}
