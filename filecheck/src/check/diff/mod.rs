//! `--diff`: shows a region whose checks go line by line as a diff of what they expect against the input.
//!
//! The alignment starts at the check that failed, with the variables as they were then. Checks and lines are paired for as
//! long as they match. After a mismatch it goes on at the nearest pair that matches again, and all in between is a change.
//!
//! A check that matched no line has defined none of its variables. These are *loose*: the next use of one matches what its
//! definition would have, and gives it that value. So one changed instruction is one changed line, and not also every line
//! that uses its result.

mod print;

use std::ops::Range;

use memchr::{memchr, memrchr};
use rustc_hash::FxHashMap;

use super::directive::Kind;
use super::pattern::{Body, Content, Patterns};
use super::script::{Check, Script};
use super::search::Searcher;
use super::variables::{StringId, Variable};

/// Unchanged lines around a change.
const CONTEXT: usize = 2;
/// The search for the next pair that matches is quadratic, so a region gets this many tries for each check and line.
const TRIES_PER_LINE: usize = 200;
/// After a mismatch, this many of the rows that start a run are looked for.
const FREE_ROWS_TRIED: usize = 3;
/// Where no check says how far a change reaches, it has at most this many more lines than were expected.
const OVERHANG: usize = 20;

/// Where the checks of a region stopped.
pub(super) struct Stop<'a, 'c> {
    /// The check that failed, and those after it in its region.
    pub(super) checks: &'c [Check<'a>],
    /// Where the match before it ended.
    pub(super) at: usize,
    /// From the end of the region's label to the start of the next one.
    pub(super) region: Range<usize>,
}

/// One line of a diff. Lines of the input are given by their index in the region.
enum Entry {
    Same(usize),
    /// The row with this index, and the line whose indentation it gets.
    Missing(usize, usize),
    /// The line, and the row that comes next.
    Extra(usize, usize),
    /// Lines that no check is about.
    Gap,
}

/// What a region's checks expect, and what the input has.
pub(super) struct Aligner<'a, 's, 'd> {
    patterns: &'s Patterns<'a>,
    searcher: &'d mut Searcher<'a, 's>,
    input: &'s [u8],
    lines: Vec<Range<usize>>,
    /// The checks of one line each: a directive and the `CHECK-SAME`s after it.
    rows: Vec<&'d [Check<'a>]>,
    /// Where in its line the first row starts, if it is only `CHECK-SAME`s.
    at: usize,
    /// Each loose variable, with the regex of its definition.
    loose: FxHashMap<StringId, u32>,
    /// By row: the value of each of its pieces, as far as that is known.
    values: Vec<Vec<Option<Vec<u8>>>>,
    /// The pieces of missing rows that wait for a loose variable's value, by row and place.
    waiting: FxHashMap<StringId, Vec<(usize, usize)>>,
    entries: Vec<Entry>,
    tries_left: usize,
}

fn kind(check: &Check) -> Kind {
    check.pattern.directive.kind
}

/// Whether a row may match any later line, and not only the next.
fn is_free(row: &[Check]) -> bool {
    kind(&row[0]) == Kind::Count(1)
}

fn first_word(line: &[u8]) -> Option<&[u8]> {
    line.split(u8::is_ascii_whitespace).find(|word| !word.is_empty())
}

fn line_start(input: &[u8], at: usize) -> usize {
    memrchr(b'\n', &input[..at]).map_or(0, |end| end + 1)
}

impl<'a, 's, 'd> Aligner<'a, 's, 'd> {
    /// Aligns the rest of a region. `None` if its checks do not go line by line, or if no line differs.
    pub(super) fn run(
        script: &'s Script<'a>,
        searcher: &'d mut Searcher<'a, 's>,
        input: &'s [u8],
        stop: Stop<'a, 'd>,
    ) -> Option<Self> {
        let is_in_order = |check: &&Check<'a>| {
            matches!(kind(check), Kind::Count(1) | Kind::Next | Kind::Same | Kind::Empty)
                && script.unordered(check).iter().all(|pattern| pattern.directive.kind == Kind::Not)
        };
        let checks = &stop.checks[..stop.checks.iter().take_while(is_in_order).count()];
        let rows: Vec<_> = checks.chunk_by(|_, next| kind(next) == Kind::Same).collect();
        let has_next = rows.iter().take(2).any(|row| matches!(kind(&row[0]), Kind::Next | Kind::Empty));
        if !has_next || stop.at > stop.region.end {
            return None;
        }

        let mut start = line_start(input, stop.region.start);
        let end = if stop.region.end < input.len() { line_start(input, stop.region.end) } else { input.len() };
        let mut lines = Vec::new();
        while start < end {
            let length = memchr(b'\n', &input[start..]).unwrap_or(input.len() - start);
            lines.push(start..start + length);
            start += length + 1;
        }
        let current = lines.iter().position(|line| stop.at <= line.end)?;
        let first = if stop.at == 0 || kind(&rows[0][0]) == Kind::Same { current } else { current + 1 };
        let mut aligner = Aligner {
            patterns: &script.patterns,
            searcher,
            input,
            tries_left: TRIES_PER_LINE * (lines.len() + rows.len()),
            values: vec![Vec::new(); rows.len()],
            lines,
            rows,
            at: stop.at,
            loose: FxHashMap::default(),
            waiting: FxHashMap::default(),
            entries: (first.saturating_sub(CONTEXT)..first).map(Entry::Same).collect(),
        };
        aligner.align(first);
        Some(aligner).filter(|aligner| aligner.entries.iter().any(Entry::is_change))
    }

    fn align(&mut self, mut line: usize) {
        let mut row = 0;
        while row < self.rows.len() {
            let (next_row, next_line) = self.next_pair(row, line);
            self.add_change(row..next_row, line..next_line);
            if next_row < self.rows.len() {
                self.entries.push(Entry::Same(next_line));
            }
            (row, line) = (next_row + 1, next_line + 1);
        }
    }

    /// The nearest row and line from these on that match, or the ends of both. The rows before it are given up.
    fn next_pair(&mut self, row: usize, line: usize) -> (usize, usize) {
        let reach = if is_free(self.rows[row]) { self.lines.len() } else { self.lines.len().min(line + 1) };
        if let Some(found) = (line..reach).find(|&line| self.pair_up(row, line, &[])) {
            return (row, found);
        }
        // The definitions of the rows that are passed over, and how many of them come before each row.
        let (mut passed, mut counts) = (Vec::new(), vec![0]);
        // A row that starts a run, such as a block's label, is better evidence than a line that happens to match.
        let mut end = (self.rows.len(), self.lines.len());
        let mut free_rows = 0;
        for later in row + 1..self.rows.len() {
            if self.tries_left == 0 {
                return end;
            }
            self.tries_left -= 1;
            passed.extend(self.definitions(later - 1));
            counts.push(passed.len());
            if is_free(self.rows[later]) && free_rows < FREE_ROWS_TRIED {
                free_rows += 1;
                if let Some(found) =
                    (line..self.lines.len()).find(|&line| self.bindings(later, line, &passed).is_some())
                {
                    end = (later, found);
                    break;
                }
            }
        }
        let (rows_left, lines_left) = (end.0 - row, end.1 - line);
        for distance in 1..rows_left + lines_left {
            for skipped in (distance + 1).saturating_sub(lines_left)..=distance.min(rows_left - 1) {
                let pair = (row + skipped, line + distance - skipped);
                if self.tries_left == 0 {
                    return (self.rows.len(), self.lines.len());
                }
                if self.pair_up(pair.0, pair.1, &passed[..counts[skipped]]) {
                    return pair;
                }
            }
        }
        if end.0 < self.rows.len() && self.pair_up(end.0, end.1, &passed) {
            end
        } else {
            (self.rows.len(), self.lines.len())
        }
    }

    /// The string variables that a row defines, each with its regex.
    fn definitions(&self, row: usize) -> Vec<(StringId, u32)> {
        let mut definitions = Vec::new();
        for piece in self.rows[row].iter().flat_map(|check| self.patterns.pieces(&check.pattern)) {
            if let (Some(Variable::String(id)), Content::Regex(regex)) = (piece.defines, piece.content) {
                definitions.push((id, regex));
            }
        }
        definitions
    }

    /// If a row matches a line with the variables in `passed` loose too, the variables that it gives a value.
    fn bindings(&mut self, row: usize, line: usize, passed: &[(StringId, u32)]) -> Option<Vec<StringId>> {
        self.tries_left = self.tries_left.checked_sub(1)?;
        let mut rest = self.lines[line].clone();
        if kind(&self.rows[row][0]) == Kind::Same {
            rest.start = Some(self.at).filter(|at| rest.contains(at))?;
        }
        let mut bound = Vec::new();
        for check in self.rows[row] {
            if matches!(check.pattern.body, Body::EmptyLine) {
                return Some(bound).filter(|_| rest.is_empty());
            }
            let regex_of = |id| match passed.iter().rfind(|(known, _)| *known == id) {
                _ if bound.contains(&id) => None,
                Some(&(_, regex)) => Some(regex),
                None => self.loose.get(&id).copied(),
            };
            rest.start = self.searcher.find_loosely(&check.pattern, rest.clone(), &regex_of)?.end;
            for (variable, _) in &self.searcher.captures {
                if let Variable::String(id) = variable {
                    bound.push(*id);
                }
            }
        }
        Some(bound)
    }

    /// Pairs a row with a line if they match, and gives up the definitions in `passed`.
    fn pair_up(&mut self, row: usize, line: usize, passed: &[(StringId, u32)]) -> bool {
        let Some(bound) = self.bindings(row, line, passed) else { return false };
        for &(id, regex) in passed {
            self.loose.insert(id, regex);
            self.waiting.remove(&id);
        }
        for id in bound {
            self.loose.remove(&id);
            for (row, place) in self.waiting.remove(&id).unwrap_or_default() {
                self.values[row][place] = self.value(id);
            }
        }
        true
    }

    /// Records that `rows` matched nothing, where the input has `lines`.
    fn add_change(&mut self, rows: Range<usize>, lines: Range<usize>) {
        let starts_firmly = !is_free(self.rows[rows.start]);
        let ends_firmly = self.rows.get(rows.end).is_some_and(|row| !is_free(row));
        if rows.is_empty() && !starts_firmly {
            return self.add_unchecked(lines);
        }
        // A pair that matched would have made these loose already.
        if rows.end == self.rows.len() {
            for row in rows.clone() {
                self.loose.extend(self.definitions(row));
            }
        }
        let shown = match (starts_firmly, ends_firmly) {
            (true, true) => lines.clone(),
            (true, false) => lines.start..self.likely_end(rows.clone(), lines.clone()),
            (false, true) => {
                let in_reach = lines.clone().rev().take(rows.len() + OVERHANG);
                lines.end - in_reach.take_while(|&line| !self.lines[line].is_empty()).count()..lines.end
            }
            (false, false) => {
                let blank = lines.clone().take_while(|&line| self.lines[line].is_empty()).count();
                lines.start + blank..self.likely_end(rows.clone(), lines.start + blank..lines.end)
            }
        };
        self.add_unchecked(lines.start..shown.start);
        for (index, row) in rows.clone().enumerate() {
            let beside = (shown.start + index).min(shown.end.saturating_sub(1).max(shown.start));
            let beside = beside.min(self.lines.len() - 1);
            self.note_values(row, beside);
            self.entries.push(Entry::Missing(row, beside));
        }
        self.entries.extend(shown.clone().map(|line| Entry::Extra(line, rows.start)));
        self.add_unchecked(shown.end..lines.end);
    }

    /// Lines that no check is about serve as context.
    fn add_unchecked(&mut self, lines: Range<usize>) {
        if lines.len() <= 2 * CONTEXT {
            return self.entries.extend(lines.map(Entry::Same));
        }
        self.entries.extend((lines.start..lines.start + CONTEXT).map(Entry::Same));
        self.entries.push(Entry::Gap);
        self.entries.extend((lines.end - CONTEXT..lines.end).map(Entry::Same));
    }

    /// Where the lines end that stand for the last rows of a run: within their paragraph, at one that starts like the last row.
    fn likely_end(&self, rows: Range<usize>, lines: Range<usize>) -> usize {
        let text = |line: usize| &self.input[self.lines[line].clone()];
        let in_reach = lines.clone().take(rows.len() + OVERHANG);
        let length = in_reach.take_while(|&line| !matches!(text(line).trim_ascii(), b"" | b"}")).count();
        let last = self.rows[rows.end - 1][0].pattern.directive.text;
        let alike = (lines.start..lines.start + length).rfind(|&line| first_word(text(line)) == first_word(last));
        alike.map_or(lines.start + length.min(rows.len()), |line| line + 1)
    }

    /// Notes what the pieces of a missing row stand for.
    fn note_values(&mut self, row: usize, beside: usize) {
        let pieces = self.rows[row].iter().flat_map(|check| self.patterns.pieces(&check.pattern));
        for (place, piece) in pieces.enumerate() {
            let mut value = None;
            match (piece.defines, piece.content) {
                (Some(Variable::String(id)), _) | (None, Content::String(id, _)) if self.loose.contains_key(&id) => {
                    self.waiting.entry(id).or_default().push((row, place));
                    value = self.namesake(id, beside);
                }
                (Some(Variable::String(id)), _) | (None, Content::String(id, _)) => value = self.value(id),
                (_, Content::Number(id)) => value = self.searcher.number_text(id).ok().map(String::into_bytes),
                _ => {}
            }
            self.values[row].push(value);
        }
    }

    /// The value in a line that a loose variable is named after, as generated checks name `%a.b` `A_B`.
    fn namesake(&self, id: StringId, line: usize) -> Option<Vec<u8>> {
        let (name, regex) =
            (self.searcher.variables.string(id).name, &self.patterns.fragments[self.loose[&id] as usize]);
        let spelled = |byte: &u8| if byte.is_ascii_alphanumeric() { byte.to_ascii_uppercase() } else { b'_' };
        let mut words = self.input[self.lines[line].clone()].split(|byte| b" ,()[]".contains(byte));
        let word =
            words.find(|word| word.starts_with(b"%") && word[1..].iter().map(spelled).eq(name.iter().copied()))?;
        Some(if regex.text.starts_with(b"%") { word } else { &word[1..] }.to_vec())
    }

    fn value(&self, id: StringId) -> Option<Vec<u8>> {
        self.searcher.variables.string_value(id, self.input).map(Vec::from)
    }
}

impl Entry {
    fn is_change(&self) -> bool {
        matches!(self, Entry::Missing(..) | Entry::Extra(..))
    }
}
