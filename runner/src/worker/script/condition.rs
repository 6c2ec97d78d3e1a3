//! Boolean expressions over features, as in `REQUIRES: x86 && !target={{.*}}-darwin`.

use std::collections::BTreeSet;

use anyhow::{Context, Result, bail, ensure};

use crate::sys::limits::NESTING;

/// A parsed expression.
#[derive(Debug)]
pub enum Condition<'a> {
    /// A feature's name, in which `{{...}}` is a regex.
    Feature(&'a str),
    /// `!`
    Not(Box<Condition<'a>>),
    /// `&&`
    All(Vec<Condition<'a>>),
    /// `||`
    Any(Vec<Condition<'a>>),
}

impl<'a> Condition<'a> {
    /// Parses an expression.
    pub fn parse(text: &'a str) -> Result<Condition<'a>> {
        let mut parser = Parser { rest: text };
        let parsed = parser.any(0).and_then(|condition| {
            ensure!(parser.rest.trim().is_empty(), "expected '&&', '||' or the end before '{}'", parser.rest.trim());
            Ok(condition)
        });
        parsed.map_err(|error| anyhow::anyhow!("{error}, in the condition '{:.200}'", text.trim()))
    }

    /// Parses and evaluates an expression.
    pub fn holds(text: &str, features: &BTreeSet<String>) -> Result<bool> {
        Condition::parse(text)?.evaluate(features)
    }

    fn evaluate(&self, features: &BTreeSet<String>) -> Result<bool> {
        Ok(match self {
            Condition::Feature(name) if name.contains("{{") => {
                let pattern = name_pattern(name)?;
                features.iter().any(|feature| pattern.is_match(feature).unwrap_or(false))
            }
            Condition::Feature(name) => *name == "true" || features.contains(*name),
            Condition::Not(inner) => !inner.evaluate(features)?,
            Condition::All(parts) => {
                parts.iter().try_fold(true, |all, part| anyhow::Ok(part.evaluate(features)? && all))?
            }
            Condition::Any(parts) => {
                parts.iter().try_fold(false, |any, part| anyhow::Ok(part.evaluate(features)? || any))?
            }
        })
    }

    /// The names in the expression.
    pub fn features(&self) -> Vec<&'a str> {
        match self {
            Condition::Feature(name) => vec![name],
            Condition::Not(inner) => inner.features(),
            Condition::All(parts) | Condition::Any(parts) => parts.iter().flat_map(Condition::features).collect(),
        }
    }
}

fn name_pattern(name: &str) -> Result<fancy_regex::Regex> {
    let mut pattern = String::from("^");
    let mut rest = name;
    while let Some((plain, (regex, after))) =
        rest.split_once("{{").and_then(|(plain, tail)| Some((plain, tail.split_once("}}")?)))
    {
        pattern += &format!("{}(?:{regex})", regex::escape(plain));
        rest = after;
    }
    fancy_regex::Regex::new(&format!("{pattern}{}$", regex::escape(rest)))
        .map_err(|error| anyhow::anyhow!("bad regex in '{name}': {error}"))
}

struct Parser<'a> {
    rest: &'a str,
}

impl<'a> Parser<'a> {
    fn eat(&mut self, token: &str) -> bool {
        self.rest = self.rest.trim_start();
        self.rest.strip_prefix(token).map(|rest| self.rest = rest).is_some()
    }

    fn any(&mut self, depth: usize) -> Result<Condition<'a>> {
        let mut alternatives = Vec::new();
        loop {
            let mut factors = vec![self.factor(depth)?];
            while self.eat("&&") {
                factors.push(self.factor(depth)?);
            }
            alternatives.push(Condition::All(factors));
            if !self.eat("||") {
                return Ok(Condition::Any(alternatives));
            }
        }
    }

    fn factor(&mut self, depth: usize) -> Result<Condition<'a>> {
        ensure!(depth < NESTING, "nesting is deeper than the limit of {NESTING}");
        if self.eat("!") {
            return Ok(Condition::Not(Box::new(self.factor(depth + 1)?)));
        }
        if self.eat("(") {
            let inner = self.any(depth + 1)?;
            ensure!(self.eat(")"), "expected ')'");
            return Ok(inner);
        }
        let start = self.rest;
        loop {
            self.rest = self.rest.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || "-+=._".contains(c));
            let Some(regex) = self.rest.strip_prefix("{{") else { break };
            self.rest = regex.split_once("}}").context("'{{' has no '}}'")?.1;
        }
        match &start[..start.len() - self.rest.len()] {
            "" => bail!("expected '!', '(' or a feature"),
            name => Ok(Condition::Feature(name)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn operators_bind_as_in_c_and_regexes_match_whole_names() {
        let features = ["a", "target=x86_64-linux"].map(String::from).into();
        let holds = |text| Condition::holds(text, &features).ok();
        assert_eq!(holds("a || b && c"), Some(true));
        assert_eq!(holds("(a || b) && !true"), Some(false));
        assert_eq!(holds("target={{arm|x86}}_64{{.*}}"), Some(true));
        assert_eq!(holds("target={{x86}}"), Some(false));
        for bad in ["", "a b", "a &&", "(a", "*", "a || {{(}}", &"(".repeat(100_000)] {
            assert_eq!(holds(bad), None);
        }
    }
}
