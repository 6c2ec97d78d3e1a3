//! Which bits of an integer or pointer are known. For a vector, those common to all lanes.

use super::known::Bits;
use super::number::{Number, Wide};
use super::place::Place;
use super::range::Range;
use crate::prelude::*;

/// How many instructions deep a query about a value looks.
pub(crate) const MAX_DEPTH: u32 = 6;
/// A phi with more operands than this, two for each edge, is not looked into.
pub(super) const MAX_PHI_OPERANDS: usize = 16;

/// The known bits of a value of up to 128 bits.
pub(crate) type Known = Bits<u128>;

/// The lowest `count` bits.
pub(crate) fn low_mask(count: u32) -> u128 {
    u128::low_mask(count)
}

impl Known {
    /// The unsigned and the signed hull, intersected.
    pub(crate) fn to_range(self) -> Option<Range> {
        self.hull(|bound| bound as i128)
    }
}

/// A number that known bits are kept in.
pub(crate) trait Word: Number {
    /// What `find` answers, which the memo may have.
    fn remembered(_: &Func, _: (Inst, u32), find: impl FnOnce() -> Option<Bits<Self>>) -> Option<Bits<Self>> {
        find()
    }
}

impl Word for Wide {}

impl Word for u128 {
    fn remembered(f: &Func, key: (Inst, u32), find: impl FnOnce() -> Option<Known>) -> Option<Known> {
        f.memo.bits.get(key, find)
    }
}

/// Evaluates an expression with `$word` naming the number that suits a width.
macro_rules! with_word {
    ($width:expr, $word:ident => $body:expr) => {
        if $width <= 128 {
            type $word = u128;
            $body
        } else {
            type $word = crate::analysis::number::Wide;
            $body
        }
    };
}
pub(crate) use with_word;

impl Place<'_> {
    /// The known bits of a value, or `None` if its type is wider than 128 bits or has no bits.
    pub(crate) fn known(self, value: Value) -> Option<Known> {
        self.bits(value, MAX_DEPTH)
    }

    /// The bits that are known to be set and those that may be, for an integer of any width.
    pub(crate) fn bit_bounds(self, value: Value) -> (Int, Int) {
        let width = self.width(value);
        let bounds = with_word!(width, N => {
            self.bits::<N>(value, MAX_DEPTH).map(|known| (known.ones.to_int(width), known.possible().to_int(width)))
        });
        bounds.unwrap_or_else(|| (Int::zero(width), Int::all_ones(width)))
    }

    /// Whether all of these bits are known to be clear.
    pub(crate) fn has_zeros(self, value: Value, bits: &Int) -> bool {
        with_word!(bits.width(), N => {
            self.bits::<N>(value, MAX_DEPTH).is_some_and(|known| known.possible() & N::from_int(bits) == N::ZERO)
        })
    }

    pub(crate) fn is_non_negative(self, value: Value) -> bool {
        self.is_negative_within(value, MAX_DEPTH) == Some(false)
    }

    pub(crate) fn is_negative(self, value: Value) -> bool {
        self.is_negative_within(value, MAX_DEPTH) == Some(true)
    }

    /// The sign bit, if it is known.
    pub(super) fn is_negative_within(self, value: Value, depth: u32) -> Option<bool> {
        with_word!(self.width(value), N => {
            let known = self.bits::<N>(value, depth)?;
            if known.is_non_negative() || known.is_negative() { Some(known.is_negative()) } else { None }
        })
    }

    /// The known bits of a value in a number of the caller's choice, looking so many instructions deep.
    pub(crate) fn bits<N: Word>(self, value: Value, depth: u32) -> Option<Bits<N>> {
        match value {
            Value::Const(_) => self.find_bits(value, depth),
            _ if self.is_somewhere() => Some(self.bits_by_conditions(value, self.find_bits(value, depth)?)),
            _ if self.is_opaque(value)
                && let width @ 1..=128 = self.width(value) =>
            {
                Some(Bits::nothing(width))
            }
            Value::Inst(inst) if depth > 1 && self.is_general() => {
                N::remembered(self.func(), (inst, depth), || self.find_bits(value, depth))
            }
            _ => self.find_bits(value, depth),
        }
    }

    fn find_bits<N: Word>(self, value: Value, depth: u32) -> Option<Bits<N>> {
        let (ctx, ty) = (self.ctx(), self.ty(value));
        let (width, is_address) = match *ctx.type_kind(ctx.scalar_type(ty)) {
            TypeKind::Int(width) => (width, false),
            TypeKind::Ptr(space) => (ctx.layout().pointer_bits(space), true),
            _ => return None,
        };
        if width > N::MAX_WIDTH {
            return None;
        }
        let mut known = Bits::nothing(width);
        if let Value::Const(constant) = value {
            match ctx.constant(constant) {
                ConstantKind::Int(int) => return Some(Bits::exactly(width, N::from_int(int))),
                ConstantKind::Zero => return Some(Bits::exactly(width, N::ZERO)),
                ConstantKind::Aggregate(lanes) if let Some(lane) = self.lane() => {
                    return self.find_bits((*lanes.get(lane as usize)?).into(), 0);
                }
                kind @ (ConstantKind::Aggregate(_) | ConstantKind::Splat(_)) => {
                    let lanes = kind.operands().iter().filter(|&&lane| !ctx.is_poison(lane));
                    return lanes.filter_map(|&lane| self.find_bits(lane.into(), 0)).reduce(Bits::common);
                }
                _ => {}
            }
        }
        if is_address {
            if ctx.is_ptr(ty) {
                known = known.multiple_of(self.known_align(value).log2().into());
            }
        } else {
            let mut declared: Option<Bits<N>> = None;
            self.visit_declared_ranges(value, |low, high| {
                let (min, max) = (N::from_int(low), N::from_int(&high.sub(&Int::one(width))));
                let bits = if min <= max { known.between(min, max) } else { known };
                declared = Some(declared.map_or(bits, |earlier| earlier.common(bits)));
            });
            known = declared.unwrap_or(known);
        }
        if depth > 0
            && let Some(derived) = self.deeper().derive_bits(value, Bits::nothing(width), depth - 1)
        {
            known = known.and_also(derived);
        }
        Some(known)
    }

    fn derive_bits<N: Word>(self, value: Value, nothing: Bits<N>, depth: u32) -> Option<Bits<N>> {
        let (of, width) = (|operand| self.bits::<N>(operand, depth), nothing.width);
        Some(match self.shape(value) {
            // A square is 0 or 1 modulo 4, and without overflow is not negative.
            Shape::Binary(Mul, a, b) if a == b => {
                let (known, mut zeros) = (of(a)?, N::ZERO);
                if self.has(value, Flags::NSW) {
                    zeros = nothing.sign();
                }
                if self.is_steady(a) {
                    zeros = zeros | N::from(2);
                }
                known.binary(Mul, Flags::empty(), known).and_also(nothing.with(zeros, N::ZERO))
            }
            Shape::Binary(op @ (And | Or | Xor), a, b) if b.as_const().is_none() => {
                let plain = of(a)?.binary(op, Flags::empty(), of(b)?);
                let related =
                    self.bits_with_neighbour(op, a, b, depth).or_else(|| self.bits_with_neighbour(op, b, a, depth));
                related.map_or(plain, |related| plain.and_also(related))
            }
            Shape::Binary(op, a, b) => {
                let (second, flags) = (of(b)?, self.flags(value));
                if second.is_unknown() && matches!(op, Add | Sub) && !flags.contains(Flags::NUW) {
                    return None;
                }
                of(a)?.binary(op, flags, second)
            }
            Shape::Cast(ZExt, source) if self.has(value, Flags::NNEG) => {
                of(source)?.resize(width, false).and_also(nothing.at_most(N::low_mask(self.width(source) - 1)))
            }
            Shape::Cast(op @ (Trunc | ZExt | SExt | PtrToInt | IntToPtr), source) => {
                of(source)?.resize(width, op == SExt)
            }
            Shape::Cast(BitCast, source) => self.in_lane(None).bits_of_bit_cast(source, nothing, depth)?,
            Shape::Select(condition, a, b) => {
                let arm = |arm: Value, truth| {
                    let known = of(arm)?;
                    let narrower = self.bits_given(arm, known, condition, truth);
                    // The condition may have seen another value of an `undef`.
                    Some(if narrower != known && self.is_steady(arm) { narrower } else { known })
                };
                arm(b, false).filter(|known| !known.is_unknown())?.common(arm(a, true)?)
            }
            Shape::Intrinsic(intrinsic, a, b) => self.bits_of_intrinsic(value, intrinsic, [a, b], nothing, depth)?,
            Shape::Other => {
                let inst = value.as_inst()?;
                match (self[inst].op, self.operands(inst)) {
                    (Op::Phi, operands) if operands.len() <= MAX_PHI_OPERANDS => self.bits_of_phi(inst, depth)?,
                    (Op::Freeze, &[source]) if self.is_well_defined(source) => of(source)?,
                    (Op::ExtractValue(_), _) => {
                        let (op, _, a, b) = self.as_checked_part(value, 0)?;
                        of(a)?.binary(op, Flags::empty(), of(b)?)
                    }
                    (Op::ExtractElement | Op::InsertElement | Op::ShuffleVector(_), _) => {
                        let sources = self.lane_inputs(inst).into_iter();
                        sources
                            .map(|(place, source)| place.bits(source, depth))
                            .reduce(|a, b| Some(a?.common(b?)))??
                    }
                    (Op::Call(_), _) if self.intrinsic(inst) == Some(Intrinsic::VScale) => {
                        let (min, max) = self.vscale_bounds();
                        let max = max.filter(|max| max.ilog2() < width)?;
                        nothing.between(N::from(min), N::from(max))
                    }
                    _ => return None,
                }
            }
            _ => return None,
        })
    }

    /// `x op -x` and `x op (x + odd)`, which have a pattern up to the lowest set bit of `x`.
    fn bits_with_neighbour<N: Word>(self, op: BinaryOp, x: Value, other: Value, depth: u32) -> Option<Bits<N>> {
        let Shape::Binary(step @ (Add | Sub), first, second) = self.shape(other) else { return None };
        if first != x && second != x {
            return None;
        }
        let (known, amount) = (self.bits::<N>(x, depth)?, if first == x { second } else { first });
        if !self.is_steady(x) {
            return None;
        }
        let up_to_lowest = N::low_mask(known.ones.trailing_zeros() + 1);
        let is_decrement = step == Add && self.is_all_ones(amount);
        match op {
            And if step == Sub && second == x && self.is_zero(first) => Some(known.with(!up_to_lowest, N::ZERO)),
            Xor if is_decrement => Some(known.with(!up_to_lowest, N::low_mask(known.trailing_zeros() + 1))),
            _ if self.bits::<N>(amount, depth)?.ones & N::ONE == N::ZERO => None,
            And => Some(known.with(N::ONE, N::ZERO)),
            _ => Some(known.with(N::ZERO, N::ONE)),
        }
    }

    fn bits_of_bit_cast<N: Word>(self, source: Value, nothing: Bits<N>, depth: u32) -> Option<Bits<N>> {
        let lane = self.ctx().scalar_type(self.ty(source));
        if let Some(kind) = self.ctx().float_kind(lane) {
            if kind.bits() != nothing.width || kind == flint_ir::FloatKind::PpcFp128 {
                return None;
            }
            let positive = nothing.with(nothing.sign(), N::ZERO);
            return Some(if self.float_sign_within(source, depth)? { positive.inverted() } else { positive });
        }
        let known = self.bits::<N>(source, depth)?;
        if nothing.width.is_multiple_of(known.width) {
            // Each part of a wider lane is known by the narrow lanes that go there.
            let parts = nothing.width / known.width;
            let lanes = self
                .ctx()
                .vector_shape(self.ty(source))
                .filter(|&(lanes, scalable)| lanes <= 16 && !scalable && parts > 1);
            let mut whole = nothing;
            for part in 0..parts {
                let sources = (part..lanes.map_or(0, |shape| shape.0)).step_by(parts as usize);
                let bits = sources.map(|lane| self.in_lane(Some(lane)).bits(source, depth.min(2)).unwrap_or(known));
                let bits = bits.reduce(Bits::common).unwrap_or(known);
                let position = known.width * if self.ctx().layout().big_endian { parts - 1 - part } else { part };
                whole = whole.with(whole.zeros | bits.zeros << position, whole.ones | bits.ones << position);
            }
            return Some(whole);
        } else if !known.width.is_multiple_of(nothing.width) {
            return None;
        }
        let positions = (0..known.width).step_by(nothing.width as usize);
        positions.map(|position| nothing.with(known.zeros >> position, known.ones >> position)).reduce(Bits::common)
    }

    fn bits_of_intrinsic<N: Word>(
        self,
        call: Value,
        intrinsic: Intrinsic,
        [a, b]: [Value; 2],
        nothing: Bits<N>,
        depth: u32,
    ) -> Option<Bits<N>> {
        use Intrinsic as I;
        let of = |operand| self.bits::<N>(operand, depth);
        Some(match intrinsic {
            I::Ctpop | I::Bswap | I::BitReverse => of(a)?.intrinsic(intrinsic, nothing),
            I::Ctlz | I::Cttz | I::Abs | I::UMin | I::UMax | I::SMin | I::SMax => of(a)?.intrinsic(intrinsic, of(b)?),
            I::UAddSat | I::USubSat | I::SAddSat | I::SSubSat => of(a)?.intrinsic(intrinsic, of(b)?),
            I::Fshl | I::Fshr => {
                let amount = of(self.call_args(call.as_inst()?)[2])?.as_constant()?.to_u64()?;
                let amount = (amount % u64::from(nothing.width)) as u32;
                if amount == 0 {
                    return of(if intrinsic == I::Fshl { a } else { b });
                }
                let left = if intrinsic == I::Fshl { amount } else { nothing.width - amount };
                of(a)?.shift(Shl, left).binary(Or, Flags::empty(), of(b)?.shift(LShr, nothing.width - left))
            }
            // The bits of an address beyond the mask stay.
            I::PtrMask => {
                let mask = of(b)?.inverted().resize(nothing.width, false).inverted();
                of(a)?.binary(And, Flags::empty(), mask)
            }
            I::VectorReverse
            | I::ReduceAnd
            | I::ReduceOr
            | I::ReduceUMax
            | I::ReduceUMin
            | I::ReduceSMax
            | I::ReduceSMin => self.in_lane(None).bits(a, depth)?,
            I::ReduceXor => {
                let (known, (lanes, scalable)) =
                    (self.in_lane(None).bits::<N>(a, depth)?, self.ctx().vector_shape(self.ty(a))?);
                match lanes % 2 {
                    0 => known.with(known.zeros | known.ones, N::ZERO),
                    _ if scalable => known.with(known.zeros, N::ZERO),
                    _ => known,
                }
            }
            _ => return None,
        })
    }

    /// How many of the top bits are known to equal the sign bit, itself included.
    pub(crate) fn sign_bits(self, value: Value) -> u32 {
        let known = with_word!(self.width(value), N => self.bits::<N>(value, MAX_DEPTH).map_or(1, Bits::sign_bits));
        known.max(self.sign_bits_within(value, MAX_DEPTH - 1))
    }
}
