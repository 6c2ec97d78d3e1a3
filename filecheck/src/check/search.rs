//! Looks for one pattern in a stretch of the input, with the variables' current values.

use std::ops::Range;

use super::Options;
use super::cursor::Fault;
use super::directive::Kind;
use super::expression::Failure;
use super::index::Index;
use super::pattern::{Body, Content, Pattern, Patterns, Piece};
use super::variables::{StringId, StringValue, Variable, Variables};
use crate::regex::{Look, Part, Regex, Spans, TooComplex, find_literal};

/// Why a pattern was not found.
pub(super) enum Miss<'a> {
    Absent,
    /// It could not be searched for, as when it uses an undefined variable.
    Invalid(Vec<Fault<'a>>),
}

pub(super) struct Searcher<'a, 's> {
    patterns: &'s Patterns<'a>,
    pub(super) variables: &'s mut Variables<'a>,
    input: &'s [u8],
    options: &'s Options,
    /// The variables that the last match defined, and where in the input.
    pub(super) captures: Vec<(Variable, Range<usize>)>,
    scan: Scan<'s>,
}

/// Runs regexes over the input.
struct Scan<'s> {
    input: &'s [u8],
    index: Index<'s>,
    /// The parts of the last match, counted from `origin`.
    spans: Spans,
    origin: usize,
}

impl Scan<'_> {
    fn find(&mut self, regex: &Regex, region: Range<usize>, indexed: bool) -> Result<Option<Range<usize>>, TooComplex> {
        let mut find_in = |stretch: Range<usize>| {
            self.origin = stretch.start;
            let found = regex.find(&self.input[stretch], 0, &mut self.spans)?;
            Ok(found.map(|span| self.origin + span.start..self.origin + span.end))
        };
        if indexed && let Some(mut lines) = self.index.lines(&regex.literals_on_one_line(), region.clone()) {
            return lines.find_map(|line| find_in(line).transpose()).transpose();
        }
        find_in(region)
    }

    /// What the part with this index matched in the last match.
    fn part(&self, index: usize) -> Range<usize> {
        let span = self.spans.part(index);
        self.origin + span.start..self.origin + span.end
    }
}

/// One piece of what a pattern asks for, once its variables are replaced by their values.
#[derive(PartialEq, Eq, Hash)]
pub(super) enum Demand {
    Text(Vec<u8>),
    Regex(u32),
    Group(u32),
    BackReference(u32),
    FullLine,
}

impl<'a, 's> Searcher<'a, 's> {
    pub(super) fn new(
        patterns: &'s Patterns<'a>,
        variables: &'s mut Variables<'a>,
        input: &'s [u8],
        options: &'s Options,
    ) -> Self {
        let scan = Scan { input, index: Index::new(input, options.ignore_case), spans: Spans::default(), origin: 0 };
        Searcher { patterns, variables, input, options, captures: Vec::new(), scan }
    }

    /// The first match within `region`, whose ends count as the ends of lines. A match sets its variables.
    pub(super) fn find(&mut self, pattern: &Pattern<'a>, region: Range<usize>) -> Result<Range<usize>, Miss<'a>> {
        self.captures.clear();
        // Other directives start where the one before ended, so together they pass over the input once.
        let searches_again = matches!(pattern.directive.kind, Kind::Dag | Kind::Not);
        let indexed = searches_again && self.scan.index.is_worthwhile();
        let (text, start) = (&self.input[region.clone()], region.start);
        let found = match pattern.body {
            Body::EndOfInput => Some(region.end..region.end),
            Body::EmptyLine => {
                let ends_line = |&at: &usize| text.get(at).is_none_or(|&byte| byte == b'\n');
                memchr::memchr_iter(b'\n', text).map(|at| at + 1).find(ends_line).map(|at| start + at..start + at)
            }
            Body::Fixed(literal) if indexed || self.options.ignore_case => {
                let regex = Regex::new(vec![Part::Text(literal)], self.options.ignore_case);
                self.scan.find(&regex, region.clone(), indexed).unwrap_or(None)
            }
            Body::Fixed(literal) => find_literal(text, literal).map(|at| start + at..start + at + literal.len()),
            Body::Pieces { full_line, .. } => {
                self.find_pieces(pattern, self.patterns.pieces(pattern), full_line, region.clone(), indexed)?
            }
        };
        if searches_again {
            self.scan.index.count_search(found.as_ref().map_or(region.end, |found| found.end) - start);
        }
        found.ok_or(Miss::Absent)
    }

    /// Like [`Searcher::find`], but a use of a variable for which `regex_of` gives a fragment defines it, as one word.
    pub(super) fn find_loosely(
        &mut self,
        pattern: &Pattern<'a>,
        region: Range<usize>,
        regex_of: &dyn Fn(StringId) -> Option<u32>,
    ) -> Option<Range<usize>> {
        let Body::Pieces { full_line, .. } = pattern.body else { return self.find(pattern, region).ok() };
        let mut pieces = self.patterns.pieces(pattern).to_vec();
        let inner_groups = |regex: u32| self.patterns.fragments[regex as usize].group_count;
        let mut groups = 0;
        for piece in &pieces {
            groups += u32::from(piece.group.is_some());
            if let Content::Regex(regex) = piece.content {
                groups += inner_groups(regex);
            }
        }
        let mut loosened: Vec<(Variable, u32)> = Vec::new();
        for piece in &mut pieces {
            let Content::String(id, _) = piece.content else { continue };
            // The groups inside a fragment are numbered for the pattern that it came from.
            let Some(regex) = regex_of(id).filter(|&regex| inner_groups(regex) == 0) else { continue };
            let variable = Variable::String(id);
            if let Some(&(_, group)) = loosened.iter().find(|(known, _)| *known == variable) {
                piece.content = Content::BackReference(group);
            } else {
                groups += 1;
                loosened.push((variable, groups));
                *piece = Piece { content: Content::Regex(regex), group: Some(groups), defines: Some(variable) };
            }
        }
        self.captures.clear();
        let found = self.find_pieces(pattern, &pieces, full_line, region, false).ok()??;
        // `%.*` would swallow an operand that was added.
        let is_wide = |(variable, range): &(Variable, Range<usize>)| {
            loosened.iter().any(|(known, _)| known == variable) && self.input[range.clone()].contains(&b' ')
        };
        if self.captures.iter().any(is_wide) { None } else { Some(found) }
    }

    /// Patterns with equal demands find the same matches. `None` if a match may change what the pattern asks for.
    pub(super) fn demands(&self, pattern: &Pattern<'a>) -> Option<Vec<Demand>> {
        let mut demands = match pattern.body {
            Body::Fixed(text) => return Some(vec![Demand::Text(text.into())]),
            Body::EmptyLine | Body::EndOfInput => return None,
            Body::Pieces { full_line, .. } => Vec::from_iter(full_line.then_some(Demand::FullLine)),
        };
        let pieces = self.patterns.pieces(pattern);
        let mut defined = pieces.iter().filter_map(|piece| piece.defines);
        let defines_number = defined.any(|variable| matches!(variable, Variable::Number(_)));
        for piece in pieces {
            demands.extend(piece.group.map(Demand::Group));
            demands.push(match piece.content {
                Content::Text(text) => Demand::Text(text.into()),
                Content::Regex(id) => Demand::Regex(id),
                Content::BackReference(group) => Demand::BackReference(group),
                Content::String(id, _) if pieces.iter().all(|other| other.defines != Some(Variable::String(id))) => {
                    Demand::Text(self.variables.string_value(id, self.input)?.into())
                }
                Content::Number(id) if !defines_number => Demand::Text(self.number_text(id).ok()?.into()),
                Content::String(..) | Content::Number(_) => return None,
            });
        }
        Some(demands)
    }

    fn find_pieces(
        &mut self,
        pattern: &Pattern<'a>,
        pieces: &[Piece<'a>],
        full_line: bool,
        region: Range<usize>,
        indexed: bool,
    ) -> Result<Option<Range<usize>>, Miss<'a>> {
        let numbers = self.resolve(pieces)?;
        let mut numbers = numbers.iter();
        let padding = (full_line && !self.options.strict_whitespace).then_some(Part::Spaces);
        let mut parts = Vec::with_capacity(pieces.len() + 4);
        parts.extend(full_line.then_some(Part::Look(Look::LineStart)).into_iter().chain(padding));
        for piece in pieces {
            // Until there is a match, a capture holds the indices of its parts.
            let first = parts.len();
            match (piece.content, piece.group) {
                (Content::Text(text), None) => parts.push(Part::Text(text)),
                (Content::Text(_), Some(group)) => parts.push(Part::Group(group, &EMPTY)),
                (Content::Regex(id), None) => {
                    parts.extend(self.patterns.fragments[id as usize].node.elements().iter().map(Part::Node));
                }
                (Content::Regex(id), Some(group)) => {
                    parts.push(Part::Group(group, &self.patterns.fragments[id as usize].node));
                }
                (Content::String(id, _), _) => {
                    parts.extend(self.variables.string_value(id, self.input).map(Part::Text))
                }
                (Content::Number(_), _) => parts.extend(numbers.next().map(|text| Part::Text(text.as_bytes()))),
                (Content::BackReference(group), _) => parts.push(Part::BackReference(group)),
            }
            self.captures.extend(piece.defines.map(|variable| (variable, first..parts.len())));
        }
        parts.extend(padding.into_iter().chain(full_line.then_some(Part::Look(Look::LineEnd))));

        let found = self.scan.find(&Regex::new(parts, self.options.ignore_case), region, indexed);
        match found {
            Ok(Some(_)) => self.bind_captures(),
            _ => self.captures.clear(),
        }
        found.map_err(|error| Miss::Invalid(vec![Fault::new(pattern.directive.text, error.to_string())]))
    }

    /// The text of each numeric substitution, once every variable is known to have a value.
    fn resolve(&self, pieces: &[Piece<'a>]) -> Result<Vec<String>, Miss<'a>> {
        let (mut numbers, mut faults) = (Vec::new(), Vec::new());
        for piece in pieces {
            match piece.content {
                Content::String(id, name) if self.variables.string(id).value.is_none() => {
                    faults.push(Failure::Undefined(name).into_fault(name));
                }
                Content::Number(id) => match self.number_text(id) {
                    Ok(text) => numbers.push(text),
                    Err(failures) => {
                        let block = self.patterns.substitutions[id as usize].text;
                        faults.extend(failures.into_iter().map(|failure| failure.into_fault(block)));
                    }
                },
                _ => {}
            }
        }
        if faults.is_empty() { Ok(numbers) } else { Err(Miss::Invalid(faults)) }
    }

    pub(super) fn number_text(&self, id: u32) -> Result<String, Vec<Failure<'a>>> {
        let substitution = &self.patterns.substitutions[id as usize];
        let value = substitution.expression.evaluate(self.variables)?;
        substitution.format.print(&value).ok_or_else(|| vec![Failure::Overflow])
    }

    fn bind_captures(&mut self) {
        for (variable, range) in &mut self.captures {
            *range = self.scan.part(range.start);
            match *variable {
                Variable::String(id) => self.variables.set_string(id, StringValue::Captured(range.clone())),
                Variable::Number(id) => {
                    if let Some(value) = self.variables.number(id).format.read(&self.input[range.clone()]) {
                        self.variables.set_number(id, value);
                    }
                }
            }
        }
    }

    /// A `with "NAME" equal to "VALUE"` note for each substitution that has a value.
    pub(super) fn substitution_notes(&self, pattern: &Pattern<'a>) -> Vec<String> {
        let note = |piece: &Piece<'a>| {
            let (name, value) = match piece.content {
                Content::String(id, name) => (name, quote(self.variables.string_value(id, self.input)?)),
                Content::Number(id) => {
                    (self.patterns.substitutions[id as usize].text, quote(self.number_text(id).ok()?.as_bytes()))
                }
                _ => return None,
            };
            Some(format!("with \"{}\" equal to {value}", escape(name)))
        };
        self.patterns.pieces(pattern).iter().filter_map(note).collect()
    }

    /// The pattern as one regex with its substitutions left out, which is what a near miss is compared with.
    pub(super) fn example(&self, pattern: &Pattern<'a>) -> Vec<u8> {
        let full_line = match pattern.body {
            Body::Fixed(text) => return text.to_vec(),
            Body::EmptyLine | Body::EndOfInput => return b"(\n$)".to_vec(),
            Body::Pieces { full_line, .. } => full_line,
        };
        let mut text = Vec::new();
        for piece in self.patterns.pieces(pattern) {
            text.extend(piece.group.map(|_| b'('));
            match piece.content {
                Content::Text(literal) => literal.iter().for_each(|&byte| {
                    text.extend(br"()^$|*+?.[]\{}".contains(&byte).then_some(b'\\'));
                    text.push(byte);
                }),
                Content::Regex(id) => text.extend_from_slice(&self.patterns.fragments[id as usize].text),
                Content::BackReference(group @ ..=9) => text.extend(format!("\\{group}").bytes()),
                Content::BackReference(group) => text.extend(format!("\\g{{{group}}}").bytes()),
                Content::String(..) | Content::Number(_) => {}
            }
            text.extend(piece.group.map(|_| b')'));
        }
        let padding: &[u8] = if self.options.strict_whitespace { b"" } else { b" *" };
        if full_line { [b"^", padding, &text, padding, b"$"].concat() } else { text }
    }
}

static EMPTY: crate::regex::Node = crate::regex::Node::EMPTY;

fn quote(value: &[u8]) -> String {
    if value.iter().all(|&byte| matches!(byte, b' '..=b'~') && byte != b'"') {
        format!("\"{}\"", String::from_utf8_lossy(value))
    } else {
        format!("\"{}\" (escaped value)", escape(value))
    }
}

fn escape(text: &[u8]) -> String {
    let escaped = text.iter().map(|&byte| match byte {
        b'\\' | b'"' | b'\t' | b'\n' => byte.escape_ascii().to_string(),
        b' '..=b'~' => char::from(byte).to_string(),
        _ => format!("\\{byte:03o}"),
    });
    escaped.collect()
}
