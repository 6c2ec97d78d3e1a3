//! The range of a value, and the short forms of the questions that hold wherever a value is used.

use super::bits::{Known, MAX_DEPTH, with_word};
pub(crate) use super::classes::{class, excluded_by, is_rounding};
use super::number::{Number, Wide};
use super::place::Place;
use super::range::{Range, Run};
use crate::prelude::*;

/// How many instructions deep a range is followed. Known bits go further.
const RANGE_DEPTH: u32 = 3;

/// A number that the bounds of a range are kept in.
pub(crate) trait Bound: Number {
    /// The range that the known bits of a value allow.
    fn by_bits(place: Place, value: Value) -> Option<Run<Self>>;

    /// What `find` answers, which the memo may have.
    fn remembered(_: &Func, _: (Inst, u32), find: impl FnOnce() -> Option<Run<Self>>) -> Option<Run<Self>> {
        find()
    }
}

impl Bound for i128 {
    fn by_bits(place: Place, value: Value) -> Option<Range> {
        place.known(value)?.to_range()
    }

    fn remembered(f: &Func, key: (Inst, u32), find: impl FnOnce() -> Option<Range>) -> Option<Range> {
        f.memo.ranges.get(key, find)
    }
}

impl Bound for Wide {
    fn by_bits(place: Place, value: Value) -> Option<Run<Wide>> {
        place.bits::<Wide>(value, MAX_DEPTH)?.hull(|bound| bound)
    }
}

/// Evaluates an expression with `$bound` naming the number that suits ranges of a width.
macro_rules! with_bound {
    ($width:expr, $bound:ident => $body:expr) => {
        if $width <= 64 {
            type $bound = i128;
            $body
        } else {
            type $bound = crate::analysis::number::Wide;
            $body
        }
    };
}
pub(crate) use with_bound;

impl Func<'_> {
    /// Calls `visit` with the first value and the one past the last of each range that an attribute or metadata
    /// allows.
    pub(super) fn visit_declared_ranges(&self, value: Value, mut visit: impl FnMut(&Int, &Int)) {
        if !matches!(self.op(value), None | Some(Op::Load(_) | Op::Call(_) | Op::Invoke(_))) {
            return;
        }
        let ctx = self.ctx();
        if let Some(Attribute::Ranges(_, ranges)) = self.value_attribute(value, AttrKind::Range) {
            for (low, high) in ranges.iter() {
                visit(low, high);
            }
        } else if let Some(node) = value.as_inst().and_then(|inst| self.attachment(inst, MdKind::RANGE)) {
            for pair in ctx.md_fields(node).chunks_exact(2) {
                let bound = |at: usize| ctx.md_as_int(pair[at].md()?);
                if let (Some(low), Some(high)) = (bound(0), bound(1)) {
                    visit(low, high);
                }
            }
        }
    }

    /// Whether an integer is a parameter or is loaded, with no promise of its range. Most that are compared are.
    pub(crate) fn is_opaque(&self, value: Value) -> bool {
        match value {
            Value::Arg(_) => !self.value_has(value, AttrKind::Range),
            Value::Inst(inst) => matches!(self[inst].op, Op::Load(_)) && self.attachment(inst, MdKind::RANGE).is_none(),
            _ => false,
        }
    }

    /// The range that an attribute or metadata promises.
    pub(crate) fn declared_range(&self, value: Value) -> Option<Range> {
        self.declared_run(value)
    }

    fn declared_run<N: Number>(&self, value: Value) -> Option<Run<N>> {
        let mut all: Option<Run<N>> = None;
        self.visit_declared_ranges(value, |low, high| {
            all = Run::half_open(low, high).map(|part| all.map_or(part, |all| all.union(part)));
        });
        all
    }

    /// The range of a value, given a way to find those of its operands.
    pub(crate) fn range_from_operands<N: Number>(
        &self,
        value: Value,
        of: impl Fn(Value) -> Option<Run<N>>,
    ) -> Option<Run<N>> {
        let full = Run::full(self.width(value))?;
        if let Value::Const(constant) = value {
            return Some(self.constant_range(constant).unwrap_or(full));
        }
        let derived = self.derive_range(value, full, &of).unwrap_or(full);
        Some(self.declared_run(value).map_or(derived, |declared| derived.intersect(declared)))
    }

    /// The range of the lanes of a constant, if they are numbers or poison.
    pub(crate) fn constant_range<N: Number>(&self, constant: Constant) -> Option<Run<N>> {
        let single = |lane| Run::single(&self.ctx().as_splat_int(lane)?);
        let ConstantKind::Aggregate(lanes) = self.ctx().constant(constant) else { return single(constant) };
        let lanes = lanes.iter().filter(|&&lane| !self.ctx().is_poison(lane));
        lanes.map(|&lane| single(lane)).reduce(|a, b| Some(a?.union(b?)))?
    }

    fn derive_range<N: Number>(
        &self,
        value: Value,
        full: Run<N>,
        of: &impl Fn(Value) -> Option<Run<N>>,
    ) -> Option<Run<N>> {
        let between = |min: u32, max: u32| full.span(N::ZERO - N::from(min), N::from(max));
        match self.shape(value) {
            // x & -x is zero or a power of two.
            Shape::Binary(And, a, b) if self.neg_of(a) == Some(b) || self.neg_of(b) == Some(a) => Some(
                full.span(N::ZERO, full.limits(true).1 + N::ONE).narrowed(of(a)?.binary(And, Flags::empty(), of(b)?)),
            ),
            Shape::Binary(op, a, b) => Some(of(a)?.binary(op, self.flags(value), of(b)?)),
            Shape::Cast(op @ (FpToSi | FpToUi), source) => {
                const LARGEST_HALF: u32 = 65504;
                let is_half = self.ctx().scalar_type(self.ty(source)) == Type::float(flint_ir::FloatKind::Half);
                is_half.then(|| between(if op == FpToSi { LARGEST_HALF } else { 0 }, LARGEST_HALF))
            }
            Shape::Cast(op @ (Trunc | ZExt | SExt), source) => {
                let mut range = of(source)?;
                // Values that break a flag give poison, so they need not be counted.
                for (flag, signed) in [(Flags::NUW, false), (Flags::NSW, true)] {
                    if self.has(value, flag) {
                        let (min, max) = full.limits(signed);
                        range = range.narrowed(range.span(min, max));
                    }
                }
                if self.has(value, Flags::NNEG) {
                    range = range.narrowed(range.span(N::ZERO, range.limits(true).1));
                }
                range.cast(op, self.width(value))
            }
            Shape::Select(condition, a, b) => {
                let arm = |arm: Value, truth| {
                    let range = of(arm)?;
                    let bound = |bound: Value| self.constant_range(bound.as_const()?);
                    match self.range_given(arm, condition, truth, &bound) {
                        // The condition may have seen another value of an `undef`.
                        Some(allowed) if self.is_never_undef(arm) => Some(range.narrowed(allowed)),
                        _ => Some(range),
                    }
                };
                Some(arm(a, true)?.union(arm(b, false)?))
            }
            Shape::Intrinsic(Intrinsic::SCmp | Intrinsic::UCmp, ..) => Some(between(1, 1)),
            Shape::Intrinsic(intrinsic, a, b) if self.ty(a) == self.ty(value) => {
                Some(of(a)?.intrinsic(intrinsic, of(b)?))
            }
            _ if let Some((op, _, a, b)) = self.as_checked_part(value, 0) => {
                Some(of(a)?.binary(op, Flags::empty(), of(b)?))
            }
            _ if self.intrinsic(value.as_inst()?) == Some(Intrinsic::VScale) => {
                let ((min, max), largest) = (self.vscale_bounds(), full.limits(false).1);
                Some(full.narrowed(full.span(N::from(min), max.map_or(largest, N::from).min(largest))))
            }
            _ => None,
        }
    }
}

impl Place<'_> {
    /// The range of an integer of up to 64 bits, or of all lanes of a vector of them.
    pub(crate) fn range(self, value: Value) -> Option<Range> {
        self.run(value)
    }

    /// The same with bounds of the caller's choice.
    pub(crate) fn run<N: Bound>(self, value: Value) -> Option<Run<N>> {
        if !self.is_somewhere() && self.is_opaque(value) {
            return Run::full(self.width(value));
        }
        let range = self.run_within(value, RANGE_DEPTH)?;
        Some(if range.is_single() { range } else { range.narrowed(N::by_bits(self, value)?) })
    }

    fn run_within<N: Bound>(self, value: Value, depth: u32) -> Option<Run<N>> {
        if !self.is_somewhere() && self.is_opaque(value) {
            return Run::full(self.width(value));
        }
        let find = || {
            self.range_from_operands(value, |operand| match depth {
                0 if operand.as_const().is_none() => Run::full(self.width(operand)),
                _ => self.deeper().run_within(operand, depth.saturating_sub(1)),
            })
        };
        match value {
            Value::Inst(inst) if depth > 0 && !self.is_somewhere() => N::remembered(self.func(), (inst, depth), find),
            _ => {
                let mut range = find()?;
                for (condition, truth) in self.conditions(value) {
                    let allowed = self.range_given(value, condition, truth, &|x| self.anywhere().run_within(x, 1));
                    range = allowed.map_or(range, |allowed| range.narrowed(allowed));
                }
                Some(range)
            }
        }
    }

    /// The outcome of a comparison of integers of any width, if their ranges decide it.
    pub(crate) fn compare_ranges(self, predicate: IntPredicate, a: Value, b: Value) -> Option<bool> {
        with_bound!(self.width(a), N => self.run::<N>(a)?.compare(predicate, self.run(b)?))
    }

    /// Those of `nuw` and `nsw` that can be proven for `add`, `sub`, `mul` or `shl` of these operands.
    pub(crate) fn provable_wrap_flags(self, op: BinaryOp, a: Value, b: Value) -> Flags {
        let by_range = with_bound!(self.width(a), N => {
            self.run::<N>(a).zip(self.run(b)).map_or(Flags::empty(), |(a, b)| a.wrap_flags(op, b))
        });
        let has_room = || match op {
            Add | Sub => self.sign_bits(a) > 1 && self.sign_bits(b) > 1,
            Mul => self.sign_bits(a) + self.sign_bits(b) > self.width(a) + 1,
            _ => self.shift_amount(b).is_some_and(|count| self.sign_bits(a) > count),
        };
        if !by_range.contains(Flags::NSW) && has_room() { by_range | Flags::NSW } else { by_range }
    }

    /// Whether no bit can be set in both.
    pub(crate) fn are_disjoint(self, a: Value, b: Value) -> bool {
        // x & ~m has nothing in common with m, nor with y & m.
        let masked_by_not = |a, b| {
            self.both_orders(a, And).any(|(_, mask)| {
                self.not_of(mask).is_some_and(|kept| kept == b || self.partner(b, And, kept).is_some())
                    && self.is_never_undef(mask)
            })
        };
        let by_bits = || {
            with_word!(self.width(a), N => {
                let Some(second) = self.bits::<N>(b, MAX_DEPTH) else { return false };
                self.bits::<N>(a, MAX_DEPTH).is_some_and(|first| first.possible() & second.possible() == N::ZERO)
            })
        };
        masked_by_not(a, b) || masked_by_not(b, a) || by_bits()
    }
}

/// Defines methods of [`Func`] that ask the same of no place in particular.
macro_rules! anywhere {
    ($($name:ident($($parameter:ident: $ty:ty),*) -> $result:ty;)*) => {
        impl Func<'_> {$(
            pub(crate) fn $name(&self, $($parameter: $ty),*) -> $result {
                self.anywhere().$name($($parameter),*)
            }
        )*}
    };
}

anywhere! {
    known(value: Value) -> Option<Known>;
    range(value: Value) -> Option<Range>;
    has_zeros(value: Value, bits: &Int) -> bool;
    sign_bits(value: Value) -> u32;
    is_non_negative(value: Value) -> bool;
    is_non_zero(value: Value) -> bool;
    is_power_of_two(value: Value, or_zero: bool) -> bool;
    are_unequal(a: Value, b: Value) -> bool;
    is_at_most(a: Value, b: Value, signed: bool) -> bool;
    are_disjoint(a: Value, b: Value) -> bool;
    provable_wrap_flags(op: BinaryOp, a: Value, b: Value) -> Flags;
    float_classes(value: Value) -> u32;
}
