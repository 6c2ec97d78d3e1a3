//! What is known so far of a value. Knowledge only ever weakens.

use crate::analysis::range::Range;
use crate::prelude::*;

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Fact {
    /// Nothing that computes it has run yet.
    #[default]
    Unreached,
    Constant(Constant),
    /// That constant, or `undef`, which becomes the constant once every use is given it.
    ConstantOrUndef(Constant),
    /// A pointer that is not null.
    NonNull,
    /// An integer, or each lane of a vector of them.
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
    pub(super) fn from_range(f: &mut Func, ty: Type, range: Option<Range>) -> Fact {
        match range.filter(|range| !range.is_full() && !range.is_empty()) {
            Some(range) if let Some(only) = range.as_single() => Fact::of(f.constant(ty, only)),
            Some(range) => Fact::within(range),
            None => Fact::Anything,
        }
    }

    /// A value if it is a constant.
    pub(super) fn of(value: Value) -> Fact {
        value.as_const().map_or(Fact::Anything, Fact::Constant)
    }

    pub(super) fn within(range: Range) -> Fact {
        if range.is_full() { Fact::Anything } else { Fact::Range { range, widenings: 0, or_undef: false } }
    }

    /// What the users of a value will see once constants are put in.
    pub(super) fn as_used(self) -> Fact {
        if let Fact::ConstantOrUndef(constant) = self { Fact::Constant(constant) } else { self }
    }

    pub(super) fn may_be_undef(self) -> bool {
        matches!(self, Fact::ConstantOrUndef(_) | Fact::Range { or_undef: true, .. })
    }

    /// Whether there is no value to compute with yet. An `undef` may still become some constant.
    pub(super) fn is_pending(self, ctx: &Context) -> bool {
        self == Fact::Unreached || self.constant().is_some_and(|constant| ctx.is_undef_or_poison(constant))
    }

    fn or_undef(self) -> Fact {
        match self {
            Fact::Constant(constant) => Fact::ConstantOrUndef(constant),
            Fact::Range { range, widenings, .. } => Fact::Range { range, widenings, or_undef: true },
            Fact::NonNull => Fact::Anything,
            _ => self,
        }
    }

    pub(super) fn constant(self) -> Option<Constant> {
        if let Fact::Constant(constant) = self.as_used() { Some(constant) } else { None }
    }

    pub(super) fn range(self, f: &Func) -> Option<Range> {
        match self {
            Fact::Constant(constant) | Fact::ConstantOrUndef(constant) => f.constant_range(constant),
            Fact::Range { range, .. } => Some(range),
            _ => None,
        }
    }

    /// What holds of a value that is one or the other. `undef` can be taken to be any constant.
    pub(super) fn join(self, other: Fact, f: &Func) -> Fact {
        let is_poison = |fact: Fact| fact.constant().is_some_and(|constant| f.ctx().is_poison(constant));
        match (self, other) {
            _ if self == other || other == Fact::Unreached => self,
            (Fact::Unreached, _) | (_, Fact::Anything) => other,
            _ if is_poison(other) => self,
            _ if is_poison(self) => other,
            _ if self.is_pending(f.ctx()) => other.or_undef(),
            _ if other.is_pending(f.ctx()) => self.or_undef(),
            _ if self.as_used() == other.as_used() => self.or_undef(),
            _ => {
                let Some((a, b)) = self.range(f).zip(other.range(f)) else { return Fact::Anything };
                let (range, or_undef) = (a.union(b), self.may_be_undef() || other.may_be_undef());
                let widenings = if let Fact::Range { widenings, .. } = self { widenings } else { 0 };
                if range.is_full() { Fact::Anything } else { Fact::Range { range, widenings, or_undef } }
            }
        }
    }

    /// Weakens this by another, and says whether that changed it. A range that has grown `patience` times is given
    /// up when it grows again, which bounds the rounds of a loop.
    pub(super) fn absorb(&mut self, other: Fact, patience: u8, f: &Func) -> bool {
        let joined = match (*self, self.join(other, f)) {
            (before, after) if before == after => return false,
            (Fact::Range { widenings, .. }, _) if widenings >= patience => Fact::Anything,
            (before, Fact::Range { range, or_undef, .. }) => {
                let widenings = if let Fact::Range { widenings, .. } = before { widenings + 1 } else { 0 };
                Fact::Range { range, widenings, or_undef }
            }
            (_, joined) => joined,
        };
        *self = joined;
        true
    }
}
