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
    /// That constant, or `undef`, which becomes the constant once every use is given it.
    ConstantOrUndef(Constant),
    Range {
        range: Range,
        /// The number of times that it has grown.
        widenings: u8,
        /// Whether it may also be `undef`. Each use may then take it to be in the range, but it is not.
        or_undef: bool,
    },
    Anything,
}

impl Fact {
    pub(super) fn from_range(ctx: &mut Context, range: Option<Range>) -> Fact {
        match range.filter(|range| !range.is_full() && !range.is_empty()) {
            Some(range) => range.as_single().map_or(Fact::within(range), |only| Fact::Constant(ctx.int(only))),
            None => Fact::Anything,
        }
    }

    pub(super) fn within(range: Range) -> Fact {
        Fact::Range { range, widenings: 0, or_undef: false }
    }

    /// What the users of a value will see once constants are put in.
    pub(super) fn as_used(self) -> Fact {
        if let Fact::ConstantOrUndef(constant) = self { Fact::Constant(constant) } else { self }
    }

    pub(super) fn may_be_undef(self) -> bool {
        matches!(self, Fact::ConstantOrUndef(_) | Fact::Range { or_undef: true, .. })
    }

    fn or_undef(self) -> Fact {
        match self {
            Fact::Constant(constant) => Fact::ConstantOrUndef(constant),
            Fact::Range { range, widenings, .. } => Fact::Range { range, widenings, or_undef: true },
            _ => self,
        }
    }

    pub(super) fn constant(self) -> Option<Constant> {
        if let Fact::Constant(constant) = self.as_used() { Some(constant) } else { None }
    }

    pub(super) fn range(self, ctx: &Context) -> Option<Range> {
        match self {
            Fact::Constant(constant) | Fact::ConstantOrUndef(constant) => Range::single(ctx.as_int(constant)?),
            Fact::Range { range, .. } => Some(range),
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
            _ if is_poison(self) => other,
            _ if is_undef(self) => other.or_undef(),
            _ if is_undef(other) => self.or_undef(),
            _ if self.as_used() == other.as_used() => self.or_undef(),
            _ => {
                let Some((a, b)) = self.range(ctx).zip(other.range(ctx)) else { return Fact::Anything };
                let (range, or_undef) = (a.union(b), self.may_be_undef() || other.may_be_undef());
                let widenings = if let Fact::Range { widenings, .. } = self { widenings } else { 0 };
                if range.is_full() { Fact::Anything } else { Fact::Range { range, widenings, or_undef } }
            }
        }
    }

    /// Weakens this by another, and says whether that changed it.
    pub(super) fn absorb(&mut self, other: Fact, ctx: &Context) -> bool {
        let joined = match self.join(other, ctx) {
            same if same == *self => return false,
            Fact::Range { widenings: MAX_WIDENINGS.., .. } => Fact::Anything,
            Fact::Range { range, widenings, or_undef } => Fact::Range { range, widenings: widenings + 1, or_undef },
            joined => joined,
        };
        *self = joined;
        true
    }
}
