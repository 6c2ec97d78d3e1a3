//! Parses a pattern into pieces: text, `{{regexes}}` and `[[variables]]`.

use std::borrow::Cow;
use std::ops::Range;

use memchr::memchr2_iter;
use rustc_hash::FxHashMap;

use super::Options;
use super::cursor::{Cursor, Fault, Parsed, fault, is_blank, trim_end_blanks};
use super::directive::{Directive, Kind};
use super::expression::{BlockParser, Expression};
use super::format::Format;
use super::variables::{StringId, Variable, Variables, is_pseudo, parse_name};
use crate::regex::{self, Dialect, Node, SyntaxError};

/// The message of the one fault in a check file for which LLVM's FileCheck exits with 1.
pub(super) const STRAY_BRACKET: &str = "missing closing \"]\" for regex variable";

/// A parsed regex. One check file repeats the same few, so each is parsed once.
pub(super) struct Fragment<'a> {
    pub(super) text: Cow<'a, [u8]>,
    pub(super) node: Node,
    pub(super) group_count: u32,
}

/// A numeric expression that stands for its value.
pub(super) struct Substitution<'a> {
    pub(super) text: &'a [u8],
    pub(super) format: Format,
    pub(super) expression: Expression<'a>,
}

/// What a piece matches. Numbers index the tables of [`Patterns`].
#[derive(Clone, Copy)]
pub(super) enum Content<'a> {
    Text(&'a [u8]),
    Regex(u32),
    /// The value of a variable, with its name as it stands here.
    String(StringId, &'a [u8]),
    Number(u32),
    /// A variable that was defined earlier in the same pattern.
    BackReference(u32),
}

#[derive(Clone, Copy)]
pub(super) struct Piece<'a> {
    pub(super) content: Content<'a>,
    /// Its number as a group, if it is one. A regex can refer back to it by that number.
    pub(super) group: Option<u32>,
    pub(super) defines: Option<Variable>,
}

#[derive(Clone)]
pub(super) enum Body<'a> {
    /// Text to find as it is.
    Fixed(&'a [u8]),
    /// A range of [`Patterns::pieces`], and whether it has to cover a line.
    Pieces {
        range: Range<u32>,
        full_line: bool,
    },
    EmptyLine,
    EndOfInput,
}

#[derive(Clone)]
pub(super) struct Pattern<'a> {
    pub(super) directive: Directive<'a>,
    pub(super) body: Body<'a>,
}

/// The storage that the patterns of one script share.
#[derive(Default)]
pub(super) struct Patterns<'a> {
    pieces: Vec<Piece<'a>>,
    pub(super) fragments: Vec<Fragment<'a>>,
    pub(super) substitutions: Vec<Substitution<'a>>,
    /// By text and by the number of groups before it, which its own are numbered after.
    fragment_ids: FxHashMap<(Cow<'a, [u8]>, u32), u32>,
}

impl<'a> Patterns<'a> {
    pub(super) fn with_capacity(pieces: usize) -> Self {
        Patterns { pieces: Vec::with_capacity(pieces), ..Patterns::default() }
    }

    pub(super) fn pieces(&self, pattern: &Pattern) -> &[Piece<'a>] {
        match &pattern.body {
            Body::Pieces { range, .. } => &self.pieces[range.start as usize..range.end as usize],
            _ => &[],
        }
    }

    /// Whether a pattern uses any variable or defines a string one.
    pub(super) fn has_variables(&self, pattern: &Pattern) -> bool {
        self.pieces(pattern).iter().any(|piece| {
            matches!(piece.content, Content::String(..) | Content::Number(_))
                || matches!(piece.defines, Some(Variable::String(_)))
        })
    }

    pub(super) fn parse(
        &mut self,
        directive: Directive<'a>,
        variables: &mut Variables<'a>,
        options: &Options,
    ) -> Parsed<'a, Pattern<'a>> {
        let exact = options.strict_whitespace && options.match_full_lines;
        let text = if exact { directive.text } else { trim_end_blanks(directive.text) };
        let full_line = options.match_full_lines && directive.kind != Kind::Not;
        let prefix = directive.prefix;
        let body = match directive.kind {
            Kind::Empty if text.is_empty() => Body::EmptyLine,
            Kind::Empty => {
                return fault(text, format!("found non-empty check string for empty check with prefix '{prefix}:'"));
            }
            _ if text.is_empty() => return fault(text, format!("found empty check string with prefix '{prefix}:'")),
            _ if directive.literal || (!full_line && next_opener(text, 0) == text.len()) => Body::Fixed(text),
            _ => {
                let first = self.pieces.len();
                let (line, ignore_case) = (directive.line, options.ignore_case);
                PieceParser { patterns: self, variables, line, ignore_case, first, groups: 0 }.parse(text)?;
                Body::Pieces { range: first as u32..self.pieces.len() as u32, full_line }
            }
        };
        Ok(Pattern { directive, body })
    }
}

/// The position of the next `{{` or `[[` from `from` on, or the end.
fn next_opener(text: &[u8], from: usize) -> usize {
    let mut brackets = memchr2_iter(b'{', b'[', &text[from..]).map(|offset| from + offset);
    brackets.find(|&at| text.get(at + 1) == Some(&text[at])).unwrap_or(text.len())
}

struct PieceParser<'a, 'p> {
    patterns: &'p mut Patterns<'a>,
    variables: &'p mut Variables<'a>,
    line: Option<usize>,
    ignore_case: bool,
    /// The index of this pattern's first piece.
    first: usize,
    /// How many groups the pattern has so far.
    groups: u32,
}

impl<'a> PieceParser<'a, '_> {
    fn parse(mut self, mut rest: &'a [u8]) -> Parsed<'a, ()> {
        while !rest.is_empty() {
            let start = rest;
            let piece = if rest.eat("{{") {
                let Some(length) = rest.windows(2).position(|pair| pair == b"}}") else {
                    return fault(start, "found start of regex string with no end '}}'");
                };
                let text = &rest.advance(length + 2)[..length];
                // LLVM numbers a regex as a group if a `|` stands anywhere in the rest of the pattern.
                let group = start.contains(&b'|').then(|| self.open_group());
                Piece { content: self.regex(text.into(), text)?, group, defines: None }
            } else if !rest.starts_with(b"[[[") && rest.eat("[[") {
                let Some(length) = block_length(rest)? else {
                    return fault(start, "Invalid substitution block, no ]] found");
                };
                self.block(&rest.advance(length + 2)[..length])?
            } else {
                Piece { content: Content::Text(rest.advance(next_opener(rest, 1))), group: None, defines: None }
            };
            self.patterns.pieces.push(piece);
        }
        Ok(())
    }

    fn open_group(&mut self) -> u32 {
        self.groups += 1;
        self.groups
    }

    fn regex(&mut self, text: Cow<'a, [u8]>, at: &'a [u8]) -> Parsed<'a, Content<'a>> {
        let groups_before = if text.contains(&b'(') { self.groups } else { 0 };
        let key = (text, groups_before);
        let id = match self.patterns.fragment_ids.get(&key) {
            Some(&id) => id,
            None => {
                let invalid = |error: SyntaxError| format!("invalid regex: {}", error.message(Dialect::FileCheck));
                let (node, group_count) = regex::parse(&key.0, Dialect::FileCheck, self.ignore_case, groups_before)
                    .map_err(|error| Fault::new(at, invalid(error)))?;
                let id = self.patterns.fragments.len() as u32;
                self.patterns.fragments.push(Fragment { text: key.0.clone(), node, group_count });
                self.patterns.fragment_ids.insert(key, id);
                id
            }
        };
        self.groups += self.patterns.fragments[id as usize].group_count;
        Ok(Content::Regex(id))
    }

    /// Parses the inside of `[[...]]`.
    fn block(&mut self, text: &'a [u8]) -> Parsed<'a, Piece<'a>> {
        let mut rest = text;
        if rest.eat("#") {
            return self.numeric_block(rest, false);
        }
        let colon = text.iter().position(|&byte| byte == b':');
        if let Some(blank) = text[..colon.unwrap_or(text.len())].iter().position(|&byte| is_blank(byte)) {
            return fault(&text[blank..], "unexpected whitespace");
        }
        let name = parse_name(&mut rest).map_err(Fault::with_blank_line)?;
        if colon.is_some() {
            if is_pseudo(name) || !rest.eat(":") {
                return fault(name, "invalid name in string variable definition");
            }
            let defines = Some(Variable::String(self.variables.define_string(name)?));
            let group = Some(self.open_group());
            let content = if rest.is_empty() { Content::Text(rest) } else { self.regex(rest.into(), rest)? };
            return Ok(Piece { content, group, defines });
        }
        if is_pseudo(name) {
            return self.numeric_block(text, true);
        }
        if !rest.is_empty() {
            return fault(name, "invalid name in string variable use");
        }
        let id = self.variables.string_id(name);
        let earlier = &self.patterns.pieces[self.first..];
        let definition = earlier.iter().rfind(|piece| piece.defines == Some(Variable::String(id)));
        let content = match definition.and_then(|piece| piece.group) {
            None => Content::String(id, name),
            Some(group) => Content::BackReference(group),
        };
        Ok(Piece { content, group: None, defines: None })
    }

    fn numeric_block(&mut self, text: &'a [u8], legacy: bool) -> Parsed<'a, Piece<'a>> {
        let block = BlockParser::new(self.variables, self.line, legacy).parse(text).map_err(Fault::with_blank_line)?;
        let group = block.defines.map(|_| self.open_group());
        let content = match block.expression {
            None => self.regex(block.format.wildcard().into_bytes().into(), text)?,
            Some(expression) => {
                self.patterns.substitutions.push(Substitution { text, format: block.format, expression });
                Content::Number(self.patterns.substitutions.len() as u32 - 1)
            }
        };
        Ok(Piece { content, group, defines: block.defines.map(Variable::Number) })
    }
}

/// The distance to the `]]` that closes a block, past any bracket expressions in it.
fn block_length(text: &[u8]) -> Parsed<'_, Option<usize>> {
    let (mut at, mut depth) = (0, 0_usize);
    while let Some(&byte) = text.get(at) {
        match byte {
            b'\\' => at += 1,
            b'[' => depth += 1,
            b']' if depth > 0 => depth -= 1,
            b']' if text.get(at + 1) == Some(&b']') => return Ok(Some(at)),
            b']' => return fault(&text[at..], STRAY_BRACKET),
            _ => {}
        }
        at += 1;
    }
    Ok(None)
}
