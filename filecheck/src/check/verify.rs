//! Runs the directives over the input: labels cut it into regions, and the checks of each region go in order.

use std::collections::BTreeSet;
use std::ops::Range;

use rustc_hash::FxHashMap;

use super::diff::{Aligner, Stop};
use super::directive::Kind;
use super::pattern::Pattern;
use super::report::{Expect, Reporter};
use super::script::{Check, Script};
use super::search::{Miss, Searcher};
use super::variables::Variables;
use super::{Options, Verbosity};

/// In a shorter DAG group, looking for equal patterns costs more than it saves.
const LONG_GROUP: usize = 16;

/// Whether the input satisfies the script. A region that fails does not stop the next from being checked.
pub(super) fn verify<'a>(
    script: &Script<'a>,
    variables: &mut Variables<'a>,
    input: &[u8],
    options: &Options,
    reporter: &mut Reporter,
) -> bool {
    let searcher = Searcher::new(&script.patterns, variables, input, options);
    let mut verifier = Verifier { script, searcher, input, options, reporter };
    let (mut passed, mut label) = (true, 0..0);
    let is_label = |check: &Check| check.pattern.directive.kind == Kind::Label;
    for (index, checks) in script.checks.split_inclusive(is_label).enumerate() {
        let mut next_label = input.len()..input.len();
        if let Some(check) = checks.last().filter(|check| is_label(check)) {
            let Some(found) = verifier.expect(&check.pattern, label.end..input.len(), 1) else { return false };
            next_label = found;
        }
        // The first region keeps the variables of the command line.
        if index > 0 && options.enable_var_scope {
            verifier.searcher.variables.clear_locals();
        }
        passed &= verifier.check_region(checks, label, next_label.clone());
        label = next_label;
    }
    passed
}

struct Verifier<'a, 's, 'r> {
    script: &'s Script<'a>,
    searcher: Searcher<'a, 's>,
    input: &'s [u8],
    options: &'s Options,
    reporter: &'s mut Reporter<'r>,
}

impl<'a, 's> Verifier<'a, 's, '_> {
    /// Runs the checks between the matches of two labels, up to the first that fails.
    fn check_region(&mut self, checks: &[Check<'a>], label: Range<usize>, next_label: Range<usize>) -> bool {
        let mut at = label.end;
        for (index, check) in checks.iter().enumerate() {
            let mark = self.reporter.mark();
            if let Some(end) = self.check(check, at..next_label.end) {
                at = end;
                continue;
            }
            let stop = Stop { checks: &checks[index..], at, region: label.end..next_label.start };
            if self.options.diff
                && self.reporter.is_mismatch_since(mark)
                && let Some(aligner) = Aligner::run(self.script, &mut self.searcher, self.input, stop)
            {
                self.reporter.replace_by_diff(mark, label, &aligner);
            }
            return false;
        }
        true
    }

    /// Runs one check and returns where its match ends.
    fn check(&mut self, check: &Check<'a>, region: Range<usize>) -> Option<usize> {
        let mut excluded: Vec<&Pattern> = self.script.implicit.iter().collect();
        let mut start = region.start;
        let same_kind = |a: &Pattern, b: &Pattern| a.directive.kind == b.directive.kind;
        for group in self.script.unordered(check).chunk_by(same_kind) {
            if group[0].directive.kind == Kind::Not {
                excluded.extend(group);
            } else {
                let span = self.match_dag_group(group, start..region.end)?;
                self.exclude(&std::mem::take(&mut excluded), start..span.start)?;
                start = span.end;
            }
        }
        let pattern = &check.pattern;
        let mut found = self.expect(pattern, start..region.end, 1)?;
        for nth in 2..=pattern.directive.kind.count() {
            found.end = self.expect(pattern, found.end..region.end, nth)?.end;
        }
        self.check_line(pattern, start, &found)?;
        self.exclude(&excluded, start..found.start)?;
        Some(found.end)
    }

    /// Searches for a pattern that has to be there, and reports the outcome.
    fn expect(&mut self, pattern: &Pattern<'a>, region: Range<usize>, nth: u32) -> Option<Range<usize>> {
        let found = self.search(pattern, region, nth)?;
        self.reporter.found(&self.searcher, pattern, Expect::Present(nth), found.clone());
        Some(found)
    }

    /// The same, but reports only a miss.
    fn search(&mut self, pattern: &Pattern<'a>, region: Range<usize>, nth: u32) -> Option<Range<usize>> {
        let outcome = self.searcher.find(pattern, region.clone());
        outcome.map_err(|miss| self.reporter.missed(&self.searcher, pattern, Expect::Present(nth), region, miss)).ok()
    }

    /// Succeeds if none of the patterns occurs, and reports all that do.
    fn exclude(&mut self, patterns: &[&Pattern<'a>], region: Range<usize>) -> Option<()> {
        let mut clean = true;
        for pattern in patterns {
            let outcome = self.searcher.find(pattern, region.clone());
            clean &= matches!(outcome, Err(Miss::Absent));
            match outcome {
                Ok(found) => self.reporter.found(&self.searcher, pattern, Expect::Absent, found),
                Err(miss) => self.reporter.missed(&self.searcher, pattern, Expect::Absent, region.clone(), miss),
            }
        }
        clean.then_some(())
    }

    /// Succeeds if a match is on the line that its directive demands.
    fn check_line(&mut self, pattern: &Pattern, previous_end: usize, found: &Range<usize>) -> Option<()> {
        let wanted = match pattern.directive.kind {
            Kind::Next | Kind::Empty => 1,
            Kind::Same => 0,
            _ => return Some(()),
        };
        let gap = &self.input[..found.start];
        let second_line = after_line_break(gap, previous_end);
        let breaks = second_line.map_or(0, |at| 1 + u8::from(after_line_break(gap, at).is_some()));
        if breaks != wanted {
            self.reporter.wrong_line(pattern, previous_end, second_line, found.clone());
        }
        (breaks == wanted).then_some(())
    }

    /// Matches DAG directives in any order, and returns the stretch that their matches cover.
    fn match_dag_group(&mut self, group: &[Pattern<'a>], region: Range<usize>) -> Option<Range<usize>> {
        let trace = self.options.verbosity == Verbosity::Everything;
        // The end and the start of each match that a later one must not overlap.
        let mut taken = BTreeSet::new();
        // Where the search for a pattern goes on, so that its nth copy need not step over the matches of all before it.
        let mut resume_at = FxHashMap::default();
        let mut covered: Option<Range<usize>> = None;
        for pattern in group {
            let demands = (group.len() >= LONG_GROUP && !trace).then(|| self.searcher.demands(pattern)).flatten();
            let mut resume = demands.map(|demands| resume_at.entry(demands).or_insert(region.start));
            let mut from = resume.as_deref().copied().unwrap_or(region.start);
            let found = loop {
                let found = self.search(pattern, from..region.end, 1)?;
                let next_taken = taken.range((found.start + 1, 0)..).next().map(|&(end, start)| start..end);
                let Some(earlier) = next_taken.filter(|earlier| earlier.start < found.end) else { break found };
                from = earlier.end;
                // A later match could come to lie between the two starts, and the search would then go on from there.
                resume = resume.filter(|_| earlier.start <= found.start);
                resume.iter_mut().for_each(|resume| **resume = from);
                if trace {
                    self.reporter.found(&self.searcher, pattern, Expect::Present(1), found);
                    self.reporter.discarded(earlier);
                }
            };
            self.reporter.found(&self.searcher, pattern, Expect::Present(1), found.clone());
            if !self.options.allow_deprecated_dag_overlap {
                taken.insert((found.end, found.start));
            }
            covered = Some(covered.map_or(found.clone(), |all| all.start.min(found.start)..all.end.max(found.end)));
        }
        covered
    }
}

/// Where the line after the next break starts. A CR and an LF together, in either order, are one break.
fn after_line_break(text: &[u8], from: usize) -> Option<usize> {
    let at = from + text[from..].iter().position(|byte| matches!(byte, b'\n' | b'\r'))?;
    Some(at + if matches!(text[at..], [b'\n', b'\r', ..] | [b'\r', b'\n', ..]) { 2 } else { 1 })
}
