//! Matches a sequence of literals, assertions and repeated byte sets by greedy backtracking.
//!
//! For this shape the greedy match is the POSIX one. If another match ended any step later, the two would cross
//! inside some run, and the greedy one could have stretched that run and gone on as the other does.

use memchr::memchr;

use super::node::ByteSet;
use super::{Look, Node, Part, Prefilter, UNBOUNDED, has_prefix};

/// The steps allowed for each byte reached, and to begin with, before the automaton takes over.
const WORK_PER_BYTE: usize = 48;
const FREE_WORK: usize = 2048;

#[derive(Clone, Copy)]
enum Test<'a> {
    Literal(&'a [u8]),
    Run { set: &'a ByteSet, min: u32, max: u32 },
    Look(Look),
}

#[derive(Clone, Copy)]
pub(super) struct Step<'a> {
    test: Test<'a>,
    ends_part: bool,
}

pub(super) enum Outcome {
    Found,
    NotFound,
    /// No match starts before this position, and the rest is for another matcher.
    GaveUpAt(usize),
}

/// The pattern as steps, if it is flat.
pub(super) fn steps<'a>(parts: &[Part<'a>]) -> Option<Vec<Step<'a>>> {
    let mut steps = Vec::with_capacity(2 * parts.len());
    for part in parts {
        let before = steps.len();
        match *part {
            Part::Text(text) => push(&mut steps, Test::Literal(text)),
            Part::Spaces => push(&mut steps, Test::Run { set: &ByteSet::SPACE, min: 0, max: UNBOUNDED }),
            Part::Look(look) => push(&mut steps, Test::Look(look)),
            Part::Node(node) | Part::Group(_, node) => flatten(node, &mut steps)?,
            Part::BackReference(_) => return None,
        }
        if steps.len() == before {
            push(&mut steps, Test::Literal(b""));
        }
        steps.last_mut()?.ends_part = true;
    }
    Some(steps)
}

fn push<'a>(steps: &mut Vec<Step<'a>>, test: Test<'a>) {
    steps.push(Step { test, ends_part: false });
}

fn flatten<'a>(node: &'a Node, steps: &mut Vec<Step<'a>>) -> Option<()> {
    match node {
        Node::Literal(text) => push(steps, Test::Literal(text)),
        Node::Run { set, min, max } => push(steps, Test::Run { set, min: *min, max: *max }),
        Node::Look(look) => push(steps, Test::Look(*look)),
        Node::Sequence(nodes) => nodes.iter().try_for_each(|node| flatten(node, steps))?,
        Node::Group(_, body) => flatten(body, steps)?,
        Node::Alternatives(_) | Node::Repeat { .. } | Node::BackReference(_) => return None,
    }
    Some(())
}

/// On success, `bounds` holds the start of the match and the end of each part.
pub(super) fn find(
    steps: &[Step],
    ignore_case: bool,
    prefilter: &Prefilter,
    text: &[u8],
    from: usize,
    bounds: &mut Vec<usize>,
) -> Outcome {
    bounds.clear();
    bounds.resize(steps.len() + 1, 0);
    let mut search = Search { steps, ignore_case, text, bounds, origin: from, furthest: from, work: 0 };
    let mut next = from;
    while let Some(starts) = prefilter.starts(text, next) {
        next = starts.end() + 1;
        for start in starts {
            match search.match_at(start) {
                Some(true) => {
                    let mut kept = std::iter::once(true).chain(steps.iter().map(|step| step.ends_part));
                    bounds.retain(|_| kept.next() == Some(true));
                    return Outcome::Found;
                }
                Some(false) => {}
                None => return Outcome::GaveUpAt(start),
            }
        }
    }
    Outcome::NotFound
}

struct Search<'s, 'a> {
    steps: &'s [Step<'a>],
    ignore_case: bool,
    text: &'s [u8],
    /// Where each step begins, which is also the backtracking stack.
    bounds: &'s mut [usize],
    origin: usize,
    furthest: usize,
    work: usize,
}

impl Search<'_, '_> {
    /// Whether a match starts here, or `None` if finding out is taking too long.
    fn match_at(&mut self, start: usize) -> Option<bool> {
        self.bounds[0] = start;
        let mut index = 0;
        while index < self.steps.len() {
            if let Some(end) = self.advance(self.steps[index].test, self.bounds[index]) {
                index += 1;
                self.bounds[index] = end;
                continue;
            }
            self.furthest = self.furthest.max(self.bounds[index]);
            if self.work > FREE_WORK + WORK_PER_BYTE * (self.furthest - self.origin) {
                return None;
            }
            match (0..index).rev().find(|&earlier| self.shorten(earlier)) {
                Some(run) => index = run + 1,
                None => return Some(false),
            }
        }
        Some(true)
    }

    /// Where the longest match of one step ends.
    fn advance(&mut self, test: Test, at: usize) -> Option<usize> {
        let rest = &self.text[at..];
        self.work += 1;
        match test {
            Test::Literal(literal) => has_prefix(rest, literal, self.ignore_case).then_some(at + literal.len()),
            Test::Look(look) => look.holds(self.text, at).then_some(at),
            Test::Run { set, min, max } => {
                let rest = if max == UNBOUNDED { rest } else { &rest[..rest.len().min(max as usize)] };
                let stop = match *set {
                    ByteSet::DOT => memchr(b'\n', rest),
                    _ => rest.iter().position(|&byte| !set.contains(byte)),
                };
                let length = stop.unwrap_or(rest.len());
                self.work += length;
                (length >= min as usize).then_some(at + length)
            }
        }
    }

    /// Makes a run give back bytes, as far as the next place where the following step could match.
    fn shorten(&mut self, index: usize) -> bool {
        let Test::Run { min, .. } = self.steps[index].test else { return false };
        let (shortest, end) = (self.bounds[index] + min as usize, self.bounds[index + 1]);
        let spare = &self.text[shortest..end];
        let kept = match self.steps[index + 1].test {
            Test::Literal([first, ..]) if !self.ignore_case => spare.iter().rposition(|byte| byte == first),
            _ => spare.len().checked_sub(1),
        };
        kept.map(|kept| self.bounds[index + 1] = shortest + kept).is_some()
    }
}
