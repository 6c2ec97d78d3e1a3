//! POSIX regular expressions over bytes: the leftmost match wins, and of those the longest.
//!
//! Most patterns here are used once, so building one has to cost as little as running it. A pattern is a list of
//! borrowed [`Part`]s, and one of three matchers runs it:
//!
//! - [`flat`] takes sequences of literals and repeated byte sets, which is nearly every real pattern, with nothing
//!   to compile. It gives up when it is no longer making linear progress.
//! - [`automaton`] takes anything without back-references, in linear time.
//! - [`backtrack`] takes the rest.

mod automaton;
mod backtrack;
mod bracket;
mod flat;
mod node;
mod parse;
mod prefilter;
mod program;
#[cfg(test)]
mod tests;

use std::cell::{Cell, OnceCell};
use std::fmt;
use std::ops::Range;

pub(crate) use node::{Look, Node, UNBOUNDED, is_word_byte};
pub(crate) use parse::{Dialect, SyntaxError, parse};
use prefilter::Prefilter;
pub(crate) use prefilter::find_literal;
use program::Program;

/// One top-level element of a pattern. When a match can be divided in several ways, earlier parts take the most.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Part<'a> {
    /// Literal text, such as the value of a variable.
    Text(&'a [u8]),
    /// Any number of spaces.
    Spaces,
    /// An assertion.
    Look(Look),
    /// A parsed expression.
    Node(&'a Node),
    /// A parsed expression that is also the numbered group.
    Group(u32, &'a Node),
    /// The text that the numbered group matched.
    BackReference(u32),
}

/// A pattern needed more steps than any sensible one does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct TooComplex;

impl fmt::Display for TooComplex {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "regular expression is too complex to match within the limit of {SPARE_STEPS} steps")
    }
}

/// The steps that a pattern may take, in all its searches together, beyond what a matcher allows for each position.
const SPARE_STEPS: usize = 50_000_000;

/// What is left of [`SPARE_STEPS`].
struct Budget(Cell<usize>);

impl Budget {
    fn spend(&self, steps: usize) -> Result<(), TooComplex> {
        self.0.set(self.0.get().checked_sub(steps).ok_or(TooComplex)?);
        Ok(())
    }
}

/// Where a match lies, and where each part of the pattern does. One value can serve many searches.
#[derive(Default, Debug)]
pub(crate) struct Spans {
    /// The start of the match, then the end of each part.
    bounds: Vec<usize>,
}

impl Spans {
    /// The text that the part with this index matched.
    pub(crate) fn part(&self, index: usize) -> Range<usize> {
        self.bounds[index]..self.bounds[index + 1]
    }

    fn whole(&self) -> Range<usize> {
        self.bounds[0]..self.bounds[self.bounds.len() - 1]
    }
}

/// A pattern that is ready to search with.
pub(crate) struct Regex<'a> {
    parts: Vec<Part<'a>>,
    ignore_case: bool,
    /// The pattern as flat steps, if it has that shape.
    steps: Option<Vec<flat::Step<'a>>>,
    prefilter: Prefilter<'a>,
    program: OnceCell<Program>,
    budget: Budget,
}

impl<'a> Regex<'a> {
    /// Joins parts into a pattern. Its nodes must have been parsed with the same `ignore_case`.
    pub(crate) fn new(parts: Vec<Part<'a>>, ignore_case: bool) -> Self {
        let steps = flat::steps(&parts);
        let prefilter = Prefilter::new(&parts, ignore_case);
        Regex { parts, ignore_case, steps, prefilter, program: OnceCell::new(), budget: Budget(SPARE_STEPS.into()) }
    }

    /// Texts that every match holds, none of them empty. There are none if a match might span lines.
    pub(crate) fn literals_on_one_line(&self) -> Vec<Vec<u8>> {
        let (mut literals, mut current) = (Vec::new(), Vec::new());
        let mut add = |text: Option<&[u8]>| match text {
            Some(text) => current.extend_from_slice(text),
            None if current.is_empty() => {}
            None => literals.push(std::mem::take(&mut current)),
        };
        for part in &self.parts {
            match *part {
                Part::Text(text) if !text.contains(&b'\n') => add(Some(text)),
                Part::Node(node) | Part::Group(_, node) if !node.crosses_lines() => {
                    for element in node.elements() {
                        add(if let Node::Literal(text) = element { Some(text) } else { None });
                    }
                }
                Part::Spaces | Part::Look(_) | Part::BackReference(_) => add(None),
                Part::Text(_) | Part::Node(_) | Part::Group(..) => return Vec::new(),
            }
        }
        add(None);
        literals
    }

    /// Finds the leftmost, longest match that starts at or after `from`. Assertions see all of `text`.
    pub(crate) fn find(&self, text: &[u8], from: usize, spans: &mut Spans) -> Result<Option<Range<usize>>, TooComplex> {
        let mut from = from;
        if let Some(steps) = &self.steps {
            match flat::find(steps, self.ignore_case, &self.prefilter, text, from, &mut spans.bounds) {
                flat::Outcome::Found => return Ok(Some(spans.whole())),
                flat::Outcome::NotFound => return Ok(None),
                flat::Outcome::GaveUpAt(start) => from = start,
            }
        }
        if self.prefilter.starts(text, from).is_none() {
            return Ok(None);
        }
        let program = self.program.get_or_init(|| Program::compile(&self.parts, self.ignore_case));
        let found = if program.referenced_groups.is_empty() {
            automaton::find(program, &self.prefilter, &self.budget, text, from)?
        } else {
            backtrack::find(program, self.ignore_case, &self.prefilter, &self.budget, text, from)?
        };
        Ok(found.map(|bounds| {
            spans.bounds = bounds;
            spans.whole()
        }))
    }
}

/// Whether `text` begins with `literal`.
fn has_prefix(text: &[u8], literal: &[u8], ignore_case: bool) -> bool {
    // Most attempts fail at once, and most literals are short.
    if !ignore_case && literal.len() <= 4 {
        return text.len() >= literal.len() && std::iter::zip(text, literal).all(|(a, b)| a == b);
    }
    text.get(..literal.len())
        .is_some_and(|head| if ignore_case { head.eq_ignore_ascii_case(literal) } else { head == literal })
}
