//! `%if CONDITION %{ ... %} %else %{ ... %}` in RUN lines.

use std::collections::BTreeSet;

use anyhow::{Context, Result, bail, ensure};

use super::Condition;
use crate::sys::limits::NESTING;

/// Replaces each `%if` in `line` with the branch that `features` choose.
pub fn expand(line: &str, features: &BTreeSet<String>) -> Result<String> {
    let mut expander = Expander { rest: line, features };
    expander.text(0)
}

struct Expander<'a> {
    rest: &'a str,
    features: &'a BTreeSet<String>,
}

impl Expander<'_> {
    /// Expands up to the end of the line, or inside a branch up to its `%}`.
    fn text(&mut self, depth: usize) -> Result<String> {
        ensure!(depth <= NESTING, "'%if' is nested deeper than the limit of {NESTING}");
        let mut text = String::new();
        while let Some((before, after)) = self.rest.split_once('%') {
            text += before;
            if let Some(rest) = after.strip_prefix("if ") {
                self.rest = rest;
                text += &self.choice(depth)?;
            } else if let Some(rest) = after.strip_prefix('}').filter(|_| depth > 0) {
                self.rest = rest;
                return Ok(text);
            } else {
                text.push('%');
                self.rest = after;
            }
        }
        if depth > 0 {
            bail!("'%}}' is missing for %if substitution");
        }
        Ok(text + self.rest)
    }

    fn choice(&mut self, depth: usize) -> Result<String> {
        let (condition, rest) = self.rest.split_once("%{").context("'%{' is missing for %if substitution")?;
        self.rest = rest;
        let when_true = self.text(depth + 1)?;
        let mut when_false = String::new();
        if let Some(rest) = self.rest.trim_start().strip_prefix("%else") {
            self.rest = rest.trim_start().strip_prefix("%{").context("'%{' is missing for %else substitution")?;
            when_false = self.text(depth + 1)?;
        }
        Ok(if Condition::holds(condition, self.features)? { when_true } else { when_false })
    }
}
