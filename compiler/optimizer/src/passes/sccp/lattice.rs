//! What is known so far of a value. Knowledge only ever weakens.

use crate::analysis::range::Range;
use crate::prelude::*;

/// How many times a range may grow before it is given up, which bounds the rounds of a loop.
const MAX_WIDENINGS: u8 = 8;

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Fact {
    /// Nothing that computes it has run yet.
    #[default]
    Unreached,
    Constant(Constant),
    /// With the number of times that it has grown.
    Range(Range, u8),
    Anything,
}

impl Fact {
    pub(super) fn from_range(ctx: &mut Context, range: Option<Range>) -> Fact {
        match range.filter(|range| !range.is_full() && !range.is_empty()) {
            Some(range) => range.as_single().map_or(Fact::Range(range, 0), |only| Fact::Constant(ctx.int(only))),
            None => Fact::Anything,
        }
    }

    pub(super) fn constant(self) -> Option<Constant> {
        if let Fact::Constant(constant) = self { Some(constant) } else { None }
    }

    pub(super) fn range(self, ctx: &Context) -> Option<Range> {
        match self {
            Fact::Constant(constant) => Range::single(ctx.as_int(constant)?),
            Fact::Range(range, _) => Some(range),
            _ => None,
        }
    }

    /// What holds of a value that is one or the other. `undef` can be taken to be any constant.
    pub(super) fn join(self, other: Fact, ctx: &Context) -> Fact {
        let is_poison = |fact: Fact| fact.constant().is_some_and(|constant| ctx.is_poison(constant));
        let is_undef = |fact: Fact| fact.constant().is_some_and(|constant| ctx.is_undef_or_poison(constant));
        match (self, other) {
            _ if self == other || other == Fact::Unreached => self,
            (Fact::Unreached, _) => other,
            _ if is_poison(other) => self,
            _ if is_undef(self) => other,
            _ if is_undef(other) => self,
            _ => {
                match self.range(ctx).zip(other.range(ctx)).map(|(a, b)| a.union(b)).filter(|range| !range.is_full()) {
                    Some(range) => Fact::Range(range, if let Fact::Range(_, widenings) = self { widenings } else { 0 }),
                    None => Fact::Anything,
                }
            }
        }
    }

    /// Weakens this by another, and says whether that changed it.
    pub(super) fn absorb(&mut self, other: Fact, ctx: &Context) -> bool {
        let joined = match self.join(other, ctx) {
            same if same == *self => return false,
            Fact::Range(_, MAX_WIDENINGS..) => Fact::Anything,
            Fact::Range(range, widenings) => Fact::Range(range, widenings + 1),
            joined => joined,
        };
        *self = joined;
        true
    }
}
