//! Skips to the places where a match can start, by searching for a literal that every match holds.

use std::ops::RangeInclusive;

use memchr::{memchr, memmem, memrchr};

use super::{Node, Part};

/// How far from the start of a search it is cheaper to try the pattern than to look for its literal.
const NEARBY: usize = 4;

/// How the literal lies in a match.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Placement {
    AtStart,
    OnFirstLine,
    Anywhere,
}

pub(super) struct Prefilter<'a> {
    /// Empty if there is none.
    literal: &'a [u8],
    placement: Placement,
}

impl<'a> Prefilter<'a> {
    pub(super) fn new(parts: &[Part<'a>], ignore_case: bool) -> Self {
        let mut best = Prefilter { literal: b"", placement: Placement::Anywhere };
        if ignore_case {
            return best;
        }
        let mut placement = Placement::AtStart;
        let mut visit = |literal: &'a [u8], crosses_lines: bool| {
            // A literal at the start pins the match exactly, so a short one beats a longer one elsewhere.
            let settled = best.placement == Placement::AtStart && best.literal.len() >= NEARBY;
            if !settled && literal.len() > best.literal.len() {
                best = Prefilter { literal, placement };
            }
            if crosses_lines {
                placement = Placement::Anywhere;
            } else if placement == Placement::AtStart {
                placement = Placement::OnFirstLine;
            }
        };
        for part in parts {
            match *part {
                Part::Text(text) => visit(text, memchr(b'\n', text).is_some()),
                Part::Node(node) | Part::Group(_, node) => node.elements().iter().for_each(|node| match node {
                    Node::Literal(text) => visit(text, node.crosses_lines()),
                    _ => visit(b"", node.crosses_lines()),
                }),
                Part::Spaces | Part::Look(_) | Part::BackReference(_) => visit(b"", false),
            }
        }
        best
    }

    /// The next stretch of positions, from `from` on, where a match may start.
    pub(super) fn starts(&self, text: &[u8], from: usize) -> Option<RangeInclusive<usize>> {
        let rest = text.get(from..)?;
        if self.literal.is_empty() {
            return Some(from..=text.len());
        }
        let offset = find_literal(rest, self.literal)?;
        let first = match self.placement {
            Placement::AtStart => offset,
            Placement::OnFirstLine => memrchr(b'\n', &rest[..offset]).map_or(0, |newline| newline + 1),
            Placement::Anywhere => 0,
        };
        Some(from + first..=from + offset)
    }
}

/// `memmem` for a needle that is used once and is usually close by, where building a searcher is most of the cost.
pub(crate) fn find_literal(text: &[u8], literal: &[u8]) -> Option<usize> {
    const TRIES: usize = 8;
    // The second byte, because patterns so often begin with a space.
    let probe = usize::from(literal.len() > 1);
    let Some(&byte) = literal.get(probe) else { return Some(0) };
    let mut start = 0;
    for _ in 0..TRIES {
        start += memchr(byte, text.get(start + probe..)?)?;
        if text[start..].starts_with(literal) {
            return Some(start);
        }
        start += 1;
    }
    memmem::find(&text[start..], literal).map(|offset| start + offset)
}
