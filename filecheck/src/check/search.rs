//! Looks for one pattern in a stretch of the input, with the variables' current values.

use std::ops::Range;

use super::Options;
use super::cursor::Fault;
use super::expression::Failure;
use super::pattern::{Body, Content, Pattern, Patterns, Piece};
use super::variables::{StringValue, Variable, Variables};
use crate::regex::{Look, Part, Regex, Spans, find_literal};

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
    spans: Spans,
}

impl<'a, 's> Searcher<'a, 's> {
    pub(super) fn new(
        patterns: &'s Patterns<'a>,
        variables: &'s mut Variables<'a>,
        input: &'s [u8],
        options: &'s Options,
    ) -> Self {
        Searcher { patterns, variables, input, options, captures: Vec::new(), spans: Spans::default() }
    }

    /// The first match within `region`, whose ends count as the ends of lines. A match sets its variables.
    pub(super) fn find(&mut self, pattern: &Pattern<'a>, region: Range<usize>) -> Result<Range<usize>, Miss<'a>> {
        self.captures.clear();
        let text = &self.input[region.clone()];
        let found = match pattern.body {
            Body::EndOfInput => Some(text.len()..text.len()),
            Body::EmptyLine => {
                let ends_line = |&at: &usize| text.get(at).is_none_or(|&byte| byte == b'\n');
                memchr::memchr_iter(b'\n', text).map(|at| at + 1).find(ends_line).map(|at| at..at)
            }
            Body::Fixed(literal) if self.options.ignore_case => {
                Regex::new(vec![Part::Text(literal)], true).find(text, 0, &mut self.spans).unwrap_or(None)
            }
            Body::Fixed(literal) => find_literal(text, literal).map(|at| at..at + literal.len()),
            Body::Pieces { full_line, .. } => self.find_pieces(pattern, full_line, region.clone())?,
        };
        found.map(|span| region.start + span.start..region.start + span.end).ok_or(Miss::Absent)
    }

    fn find_pieces(
        &mut self,
        pattern: &Pattern<'a>,
        full_line: bool,
        region: Range<usize>,
    ) -> Result<Option<Range<usize>>, Miss<'a>> {
        let pieces = self.patterns.pieces(pattern);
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

        let found = Regex::new(parts, self.options.ignore_case).find(&self.input[region.clone()], 0, &mut self.spans);
        match found {
            Ok(Some(_)) => self.bind_captures(region.start),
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

    fn number_text(&self, id: u32) -> Result<String, Vec<Failure<'a>>> {
        let substitution = &self.patterns.substitutions[id as usize];
        let value = substitution.expression.evaluate(self.variables)?;
        substitution.format.print(&value).ok_or_else(|| vec![Failure::Overflow])
    }

    fn bind_captures(&mut self, offset: usize) {
        for (variable, range) in &mut self.captures {
            let span = self.spans.part(range.start);
            *range = offset + span.start..offset + span.end;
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
                Content::BackReference(group) => text.extend([b'\\', b'0' + group as u8]),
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
