//! Which bits of an integer or pointer are known, for widths up to 128. For a vector, those common to all lanes.

use super::range::Range;
use crate::prelude::*;

/// How many instructions deep a query about a value looks.
pub(crate) const MAX_DEPTH: u32 = 6;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Known {
    pub(crate) width: u32,
    pub(crate) zeros: u128,
    pub(crate) ones: u128,
}

/// The lowest `count` bits.
pub(crate) fn low_mask(count: u32) -> u128 {
    if count >= 128 { !0 } else { (1 << count) - 1 }
}

impl Known {
    fn nothing(width: u32) -> Known {
        Known { width, zeros: 0, ones: 0 }
    }

    fn exactly(width: u32, value: u128) -> Known {
        Known::nothing(width).with(!value, value)
    }

    fn with(self, zeros: u128, ones: u128) -> Known {
        Known { width: self.width, zeros: zeros & self.mask(), ones: ones & self.mask() }
    }

    pub(crate) fn mask(self) -> u128 {
        low_mask(self.width)
    }

    /// The bits that may be set, which is also the greatest unsigned value.
    pub(crate) fn possible(self) -> u128 {
        !self.zeros & self.mask()
    }

    pub(crate) fn as_constant(self) -> Option<Int> {
        (self.possible() == self.ones).then(|| Int::from_u128(self.width, self.ones))
    }

    pub(crate) fn is_non_negative(self) -> bool {
        self.leading_zeros() > 0
    }

    pub(crate) fn is_negative(self) -> bool {
        self.leading_ones() > 0
    }

    pub(crate) fn leading_zeros(self) -> u32 {
        (self.zeros << (128 - self.width)).leading_ones()
    }

    pub(crate) fn leading_ones(self) -> u32 {
        (self.ones << (128 - self.width)).leading_ones()
    }

    pub(crate) fn trailing_zeros(self) -> u32 {
        self.zeros.trailing_ones()
    }

    fn common(self, other: Known) -> Known {
        self.with(self.zeros & other.zeros, self.ones & other.ones)
    }

    /// What is known of any value up to `max`.
    fn at_most(self, max: u128) -> Known {
        self.with(!low_mask(128 - max.leading_zeros()), 0)
    }

    fn and_also(self, other: Known) -> Known {
        let both = self.with(self.zeros | other.zeros, self.ones | other.ones);
        // Facts conflict only about poison.
        if both.zeros & both.ones == 0 { both } else { self }
    }

    fn from_range(width: u32, range: Range) -> Known {
        let (min, max) = range.hull(false);
        let fixed = !low_mask(128 - (min ^ max).leading_zeros());
        Known::nothing(width).with(!min as u128 & fixed, min as u128 & fixed)
    }

    /// The unsigned and the signed hull, intersected.
    pub(crate) fn to_range(self) -> Option<Range> {
        let full = Range::full(self.width)?;
        let (min, max, sign) = (self.ones as i128, self.possible() as i128, 1 << (self.width - 1));
        let sign_is_known = self.is_negative() || self.is_non_negative();
        let unsigned = full.span(min, max);
        Some(if sign_is_known { unsigned } else { unsigned.intersect(full.span(min - sign, max - sign)) })
    }

    fn add(self, other: Known, carry: bool) -> Known {
        let carry = u128::from(carry);
        let greatest = self.possible().wrapping_add(other.possible()).wrapping_add(carry);
        let least = self.ones.wrapping_add(other.ones).wrapping_add(carry);
        let carries = !(greatest ^ self.possible() ^ other.possible()) | (least ^ self.ones ^ other.ones);
        let known = (self.zeros | self.ones) & (other.zeros | other.ones) & carries;
        self.with(!greatest & known, least & known)
    }

    fn shift(self, op: BinaryOp, count: u32) -> Known {
        let vacated = !low_mask(self.width - count);
        let fill = |bits: u128, fills: bool| bits >> count | if fills { vacated } else { 0 };
        match op {
            Shl => self.with(self.zeros << count | low_mask(count), self.ones << count),
            LShr => self.with(fill(self.zeros, true), self.ones >> count),
            _ => self.with(fill(self.zeros, self.is_non_negative()), fill(self.ones, self.is_negative())),
        }
    }

    /// The sign, for a result that has the sign which both operands share.
    fn shared_sign(self, other: Known) -> Known {
        let sign = 1 << (self.width - 1);
        self.with(self.zeros & other.zeros & sign, self.ones & other.ones & sign)
    }

    pub(crate) fn binary(self, op: BinaryOp, flags: Flags, b: Known) -> Known {
        let (a, nothing) = (self, Known::nothing(self.width));
        let when = |condition: bool, known: Known| if condition { known } else { nothing };
        let (inverted, nsw) = (b.with(b.ones, b.zeros), flags.contains(Flags::NSW));
        match op {
            And => a.with(a.zeros | b.zeros, a.ones & b.ones),
            Or => a.with(a.zeros & b.zeros, a.ones | b.ones),
            Xor => a.with(a.zeros & b.zeros | a.ones & b.ones, a.zeros & b.ones | a.ones & b.zeros),
            Add => a.add(b, false).and_also(when(nsw, a.shared_sign(b))),
            Sub => {
                let bounded = when(flags.contains(Flags::NUW), a.at_most(a.possible()));
                a.add(inverted, true).and_also(when(nsw, a.shared_sign(inverted))).and_also(bounded)
            }
            Mul => {
                let settled = |known: Known| (known.zeros | known.ones).trailing_ones();
                let low = low_mask((settled(a) + b.trailing_zeros()).min(settled(b) + a.trailing_zeros()));
                let product = a.ones.wrapping_mul(b.ones);
                let bound = a.possible().checked_mul(b.possible()).map_or(nothing, |max| a.at_most(max));
                let sign = when(nsw && a.is_non_negative(), a.shared_sign(b));
                a.with(!product & low, product & low).and_also(bound).and_also(sign)
            }
            Shl | LShr | AShr => {
                let counts = b.ones.min(128) as u32..=b.possible().min(u128::from(a.width - 1)) as u32;
                let feasible = counts.filter(|&count| u128::from(count) & (b.zeros | b.ones) == b.ones);
                let shifted = feasible.map(|count| a.shift(op, count)).reduce(Known::common).unwrap_or(nothing);
                shifted.and_also(when(nsw, a.shared_sign(a)))
            }
            UDiv => a.at_most(a.possible() / b.ones.max(1)),
            SDiv => when(a.is_non_negative() && b.is_non_negative(), a.at_most(a.possible() / b.ones.max(1))),
            URem | SRem => {
                let power_of_two = b.as_constant().filter(Int::is_power_of_two).map(|_| b.ones - 1);
                let low = power_of_two.map_or(nothing, |low| a.with(a.zeros & low, a.ones & low));
                let limit = if op == URem || b.is_non_negative() { b.possible().saturating_sub(1) } else { !0 };
                low.and_also(when(op == URem || a.is_non_negative(), a.at_most(a.possible().min(limit))))
            }
            _ => nothing,
        }
    }

    fn resize(self, width: u32, signed: bool) -> Known {
        let fill = |fills: bool| if fills { !self.mask() } else { 0 };
        let (zeros, ones) = (fill(!signed || self.is_non_negative()), fill(signed && self.is_negative()));
        Known::nothing(width).with(self.zeros | zeros, self.ones | ones)
    }
}

impl Func<'_> {
    /// The known bits of a value, or `None` if its type is too wide or has no bits.
    pub(crate) fn known(&self, value: Value) -> Option<Known> {
        self.known_within(value, MAX_DEPTH)
    }

    pub(super) fn known_within(&self, value: Value, depth: u32) -> Option<Known> {
        match value {
            Value::Inst(inst) if depth > 1 => self.memo.bits.get((inst, depth), || self.find_known(value, depth)),
            _ => self.find_known(value, depth),
        }
    }

    fn find_known(&self, value: Value, depth: u32) -> Option<Known> {
        let ctx = self.ctx();
        let scalar = ctx.scalar_type(self.ty(value));
        let width = ctx.int_width(scalar).or(ctx.address_space(scalar).map(|space| ctx.layout().pointer_bits(space)));
        let nothing = Known::nothing(width.filter(|&width| width <= 128)?);
        if let Value::Const(constant) = value {
            if let Some(int) = ctx.as_splat_int(constant) {
                return Some(Known::exactly(nothing.width, int.low_u128()));
            } else if ctx.is_zero(constant) {
                return Some(Known::exactly(nothing.width, 0));
            } else if let ConstantKind::Aggregate(lanes) = ctx.constant(constant) {
                let lanes = lanes.iter().filter(|&&lane| !ctx.is_poison(lane));
                return lanes.filter_map(|&lane| self.known_within(lane.into(), 0)).reduce(Known::common);
            }
        }
        if self.is_pointer(value) {
            return Some(nothing.with(low_mask(self.known_align(value).log2().into()), 0));
        }
        let declared = self.declared_range(value).map_or(nothing, |range| Known::from_range(nothing.width, range));
        let derived = depth.checked_sub(1).and_then(|depth| self.derive_known(value, nothing, depth));
        Some(declared.and_also(derived.unwrap_or(nothing)))
    }

    fn derive_known(&self, value: Value, nothing: Known, depth: u32) -> Option<Known> {
        let (of, width) = (|operand| self.known_within(operand, depth), nothing.width);
        Some(match self.shape(value) {
            Shape::Binary(Mul, a, b) if a == b => {
                let sign = if self.has(value, Flags::NSW) { 1 << (width - 1) } else { 0 };
                of(a).map(|a| a.binary(Mul, Flags::empty(), a))?.and_also(nothing.with(sign, 0))
            }
            Shape::Binary(op @ (Add | Xor), a, b) => {
                let b = of(b).filter(|&b| b != nothing)?;
                of(a)?.binary(op, self.flags(value), b)
            }
            Shape::Binary(op, a, b) => of(a)?.binary(op, self.flags(value), of(b)?),
            Shape::Cast(ZExt, source) if self.has(value, Flags::NNEG) => {
                of(source)?.resize(width, false).and_also(nothing.with(!low_mask(self.width(source) - 1), 0))
            }
            Shape::Cast(op @ (Trunc | ZExt | SExt | PtrToInt), source) => of(source)?.resize(width, op == SExt),
            Shape::Select(_, a, b) => of(a)?.common(of(b)?),
            Shape::Intrinsic(intrinsic, a, b) => match intrinsic {
                Intrinsic::Ctpop => nothing.at_most(of(a)?.possible().count_ones().into()),
                Intrinsic::Ctlz | Intrinsic::Cttz => nothing.at_most((width - u32::from(self.is_one(b))).into()),
                Intrinsic::UMin => {
                    of(a)?.common(of(b)?).and_also(nothing.at_most(of(a)?.possible().min(of(b)?.possible())))
                }
                Intrinsic::SMax if of(b)?.is_non_negative() => {
                    nothing.at_most(of(a)?.possible() & nothing.mask() >> 1 | of(b)?.possible())
                }
                Intrinsic::UMax | Intrinsic::SMin | Intrinsic::SMax => of(a)?.common(of(b)?),
                Intrinsic::Abs => {
                    let sign = if self.is_one(b) { 1 << (width - 1) } else { 0 };
                    nothing.with(low_mask(of(a)?.trailing_zeros()) | sign, 0)
                }
                Intrinsic::Bswap | Intrinsic::BitReverse => {
                    let permute = if intrinsic == Intrinsic::Bswap { u128::swap_bytes } else { u128::reverse_bits };
                    nothing.with(permute(of(a)?.zeros) >> (128 - width), permute(of(a)?.ones) >> (128 - width))
                }
                _ => return None,
            },
            _ => match (self.op(value)?, self.operands(value.as_inst()?)) {
                (Op::Phi, operands) if operands.len() <= 16 => self.known_of_phi(value.as_inst()?, depth)?,
                (Op::ExtractElement, &[vector, _]) => of(vector)?,
                _ => return None,
            },
        })
    }

    fn known_of_phi(&self, phi: Inst, depth: u32) -> Option<Known> {
        let of = |value| self.known_within(value, depth.min(2));
        if let &[a, _, b, _] = self.operands(phi) {
            for (start, next) in [(a, b), (b, a)] {
                // A recurrence keeps the low zeros that its start and step share, and without wrapping its sign.
                if let Some(step) = self.partner(next, Add, phi.into()) {
                    let (start, step) = (of(start)?, of(step)?);
                    let low = start.with(low_mask(start.trailing_zeros().min(step.trailing_zeros())), 0);
                    return Some(if self.has(next, Flags::NSW) { low.and_also(start.shared_sign(step)) } else { low });
                }
            }
        }
        let others = self.incoming(phi).filter(|&(value, _)| value != phi.into());
        others.map(|(value, _)| self.known_within(value, depth.min(1))).reduce(|a, b| Some(a?.common(b?)))?
    }

    /// Whether all of these bits are known to be clear.
    pub(crate) fn has_zeros(&self, value: Value, bits: &Int) -> bool {
        self.known(value).is_some_and(|known| known.possible() & bits.low_u128() == 0)
    }

    pub(crate) fn is_non_negative(&self, value: Value) -> bool {
        self.known(value).is_some_and(Known::is_non_negative)
    }

    /// How many of the top bits are known to equal the sign bit, itself included.
    pub(crate) fn sign_bits(&self, value: Value) -> u32 {
        let known = self.known(value).map_or(1, |known| known.leading_zeros().max(known.leading_ones()));
        known.max(self.sign_bits_within(value, MAX_DEPTH - 1))
    }

    fn sign_bits_within(&self, value: Value, depth: u32) -> u32 {
        let (of, width) = (|operand| self.sign_bits_within(operand, depth - 1), self.width(value));
        if let Some(int) = self.int(value) {
            return int.sign_bits();
        }
        let bits = match self.shape(value) {
            _ if depth == 0 => 1,
            Shape::Cast(SExt, source) => of(source) + width - self.width(source),
            Shape::Cast(ZExt, source) => width - self.width(source),
            Shape::Cast(Trunc, source) => of(source).saturating_sub(self.width(source) - width),
            Shape::Binary(AShr, a, count) => of(a) + self.shift_amount(count).unwrap_or(0),
            Shape::Binary(LShr, _, count) => self.shift_amount(count).unwrap_or(0),
            Shape::Binary(Shl, a, count) => self.shift_amount(count).map_or(1, |count| of(a).saturating_sub(count)),
            Shape::Binary(And | Or | Xor, a, b) | Shape::Select(_, a, b) => of(a).min(of(b)),
            Shape::Binary(Add | Sub, a, b) => of(a).min(of(b)) - 1,
            Shape::Binary(Mul, a, b) => (of(a) + of(b)).saturating_sub(width + 1),
            Shape::Binary(SRem, a, b) => of(a).max(of(b)),
            Shape::Intrinsic(Intrinsic::SMin | Intrinsic::SMax, a, b) => of(a).min(of(b)),
            _ => 1,
        };
        bits.clamp(1, width.max(1))
    }
}
