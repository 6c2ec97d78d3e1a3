//! Finds the directives in a check file.

use memchr::memmem::Finder;
use memchr::{memchr_iter, memchr2};

use super::Options;
use super::cursor::{Cursor, Parsed, consumed, fault, show};

/// What a directive demands of its pattern.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    /// This many matches in a row, which is one for a plain directive.
    Count(u32),
    Next,
    Same,
    Empty,
    Not,
    Dag,
    Label,
    /// The end of the input, which bounds the NOT and DAG directives that close a file.
    EndOfInput,
}

const SUFFIXES: [(&str, Kind); 6] = [
    ("NEXT", Kind::Next),
    ("LABEL", Kind::Label),
    ("SAME", Kind::Same),
    ("DAG", Kind::Dag),
    ("NOT", Kind::Not),
    ("EMPTY", Kind::Empty),
];

impl Kind {
    /// What follows the prefix and a hyphen, if anything does.
    pub(super) fn suffix(self) -> Option<&'static str> {
        match self {
            Kind::Count(2..) => Some("COUNT"),
            _ => SUFFIXES.iter().find(|entry| entry.1 == self).map(|entry| entry.0),
        }
    }

    pub(super) fn count(self) -> u32 {
        if let Kind::Count(count) = self { count } else { 1 }
    }
}

/// A directive, apart from its pattern.
#[derive(Clone, Copy)]
pub(super) struct Directive<'a> {
    pub(super) prefix: &'a str,
    pub(super) kind: Kind,
    /// Whether it has the `{LITERAL}` modifier.
    pub(super) literal: bool,
    /// The text of the pattern, to the end of the line.
    pub(super) text: &'a [u8],
    /// Absent for a pattern from the command line.
    pub(super) line: Option<usize>,
}

impl Directive<'_> {
    /// The prefix with its suffix, as in `CHECK-NEXT`.
    pub(super) fn name(&self) -> String {
        self.kind.suffix().map_or(self.prefix.into(), |suffix| format!("{}-{suffix}", self.prefix))
    }

    /// How messages about a search name the directive.
    pub(super) fn description(&self) -> String {
        match self.kind {
            Kind::EndOfInput => "implicit EOF".into(),
            _ if self.literal => self.name() + "{LITERAL}",
            _ => self.name(),
        }
    }
}

pub(super) fn is_prefix_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'-' || byte == b'_'
}

struct Prefix<'a> {
    name: &'a str,
    is_comment: bool,
    is_used: bool,
    finder: Finder<'a>,
    /// Where it next occurs, as of the last search for it.
    next: Option<usize>,
}

pub(super) struct Scanner<'a> {
    text: &'a [u8],
    at: usize,
    /// Longest first, so that the longer of two prefixes that start together is taken.
    prefixes: Vec<Prefix<'a>>,
    keep_leading_blanks: bool,
    /// The line that `counted_to` is on.
    line: usize,
    counted_to: usize,
}

impl<'a> Scanner<'a> {
    pub(super) fn new(text: &'a [u8], options: &'a Options) -> Self {
        let checks = options.effective_check_prefixes().map(|name| (name, false));
        let names = checks.chain(options.effective_comment_prefixes().map(|name| (name, true)));
        let prefix = |(name, is_comment): (&'a str, bool)| {
            let finder = Finder::new(name);
            Prefix { name, is_comment, is_used: false, next: finder.find(text), finder }
        };
        let mut prefixes: Vec<_> = names.map(prefix).collect();
        prefixes.sort_by_key(|prefix| std::cmp::Reverse(prefix.name.len()));
        let keep_leading_blanks = options.strict_whitespace && options.match_full_lines;
        Scanner { text, at: 0, prefixes, keep_leading_blanks, line: 1, counted_to: 0 }
    }

    /// The text after the last prefix that was looked at.
    pub(super) fn rest(&self) -> &'a [u8] {
        &self.text[self.at..]
    }

    /// The check prefixes that no directive has used so far, in alphabetical order.
    pub(super) fn unused_prefixes(&self) -> Vec<&'a str> {
        let unused = self.prefixes.iter().filter(|prefix| !prefix.is_comment && !prefix.is_used);
        let mut names: Vec<_> = unused.map(|prefix| prefix.name).collect();
        names.sort_unstable();
        names
    }

    /// The position and index of the next prefix.
    fn next_prefix(&mut self) -> Option<(usize, usize)> {
        let (text, at) = (self.text, self.at);
        let upcoming = self.prefixes.iter_mut().enumerate().filter_map(|(index, prefix)| {
            if prefix.next? < at {
                prefix.next = prefix.finder.find(&text[at..]).map(|offset| at + offset);
            }
            Some((prefix.next?, index))
        });
        upcoming.min()
    }

    /// The next directive, with the text from its prefix on.
    pub(super) fn next_directive(&mut self) -> Parsed<'a, Option<(Directive<'a>, &'a [u8])>> {
        while let Some((start, index)) = self.next_prefix() {
            let (prefix, whole) = (&mut self.prefixes[index], &self.text[start..]);
            let mut rest = &whole[prefix.name.len()..];
            let in_word = start > self.at && is_prefix_byte(self.text[start - 1]);
            let suffix = if in_word || prefix.is_comment { None } else { parse_suffix(whole, prefix.name, &mut rest)? };
            if suffix.is_none() && (in_word || !prefix.is_comment || !rest.starts_with(b":")) {
                rest = &whole[prefix.name.len()..];
                rest.eat_while(is_prefix_byte);
                self.at = self.text.len() - rest.len();
                continue;
            }
            if !self.keep_leading_blanks {
                rest.skip_blanks();
            }
            let text = rest.advance(memchr2(b'\n', b'\r', rest).unwrap_or(rest.len()));
            self.at = self.text.len() - rest.len();
            if let Some((kind, literal)) = suffix {
                prefix.is_used = true;
                let skipped = &self.text[self.counted_to..start];
                self.line += match skipped.len() {
                    0..16 => skipped.iter().filter(|&&byte| byte == b'\n').count(),
                    _ => memchr_iter(b'\n', skipped).count(),
                };
                self.counted_to = self.at;
                return Ok(Some((
                    Directive { prefix: prefix.name, kind, literal, text, line: Some(self.line) },
                    whole,
                )));
            }
        }
        Ok(None)
    }
}

/// Parses from the end of a prefix through the colon, giving the kind and whether it is literal.
fn parse_suffix<'a>(whole: &'a [u8], prefix: &str, rest: &mut &'a [u8]) -> Parsed<'a, Option<(Kind, bool)>> {
    if matches!(rest.first(), Some(b':' | b'{')) {
        return Ok(parse_modifiers(rest).map(|literal| (Kind::Count(1), literal)));
    }
    let misspelled = rest.eat("_");
    if !misspelled && !rest.eat("-") {
        return Ok(None);
    }
    let outcome = parse_kind(prefix, rest).map(|kind| kind.and_then(|kind| Some((kind, parse_modifiers(rest)?))));
    if misspelled && !matches!(outcome, Ok(None)) {
        return fault(whole, format!("misspelled directive '{}'", show(consumed(whole, rest))));
    }
    outcome
}

fn parse_kind<'a>(prefix: &str, rest: &mut &'a [u8]) -> Parsed<'a, Option<Kind>> {
    if rest.eat("COUNT-") {
        let mut after = *rest;
        let negative = after.eat("-");
        let count = show(after.eat_while(|byte| byte.is_ascii_digit())).parse::<i64>();
        if count.is_ok() {
            *rest = after;
        }
        return match count.map(i32::try_from) {
            Ok(Ok(count @ 1..)) if !negative && matches!(rest.first(), Some(b':' | b'{')) => {
                Ok(Some(Kind::Count(count as u32)))
            }
            _ => fault(rest, format!("invalid count in -COUNT specification on prefix '{prefix}'")),
        };
    }
    let mut after = *rest;
    let word = |after: &mut &[u8]| SUFFIXES.iter().find(|entry| after.eat(entry.0)).map(|entry| entry.1);
    let Some(kind) = word(&mut after) else { return Ok(None) };
    if after.eat("-") {
        let pair = [Some(kind), word(&mut after)];
        let one_not = pair.iter().filter(|&&kind| kind == Some(Kind::Not)).count() == 1;
        if one_not && !pair.contains(&None) && !pair.contains(&Some(Kind::Label)) && after.eat(":") {
            return fault(rest, format!("unsupported -NOT combo on prefix '{prefix}'"));
        }
        return Ok(None);
    }
    *rest = after;
    Ok(Some(kind))
}

/// Parses `:` or `{LITERAL}:`, and says which.
fn parse_modifiers(rest: &mut &[u8]) -> Option<bool> {
    if rest.eat(":") {
        return Some(false);
    }
    let mut separator = "{";
    while rest.eat(separator) {
        rest.eat_while(|byte| byte.is_ascii_whitespace());
        rest.eat("LITERAL").then_some(())?;
        rest.eat_while(|byte| byte.is_ascii_whitespace());
        separator = ",";
    }
    (separator == "," && rest.eat("}:")).then_some(true)
}
