//! Facts about a value that hold wherever it is used: its range, that it is not zero, that it is not poison.

use super::bits::MAX_DEPTH;
use super::range::Range;
use crate::prelude::*;

/// The classes of `llvm.is.fpclass`.
pub(crate) mod class {
    pub(crate) const NAN: u32 = 3;
    pub(crate) const INFINITE: u32 = 4 | 512;
    pub(crate) const NEGATIVE_ZERO: u32 = 32;
    pub(crate) const BELOW_ZERO: u32 = 4 | 8 | 16;
    pub(crate) const NEGATIVE: u32 = BELOW_ZERO | NEGATIVE_ZERO;
    pub(crate) const NEGATIVE_DENORMAL: u32 = 16;
    pub(crate) const POSITIVE_ZERO: u32 = 64;
    pub(crate) const POSITIVE_DENORMAL: u32 = 128;
    pub(crate) const ALL: u32 = 1023;
}

impl Func<'_> {
    /// The range that an attribute or metadata promises.
    pub(crate) fn declared_range(&self, value: Value) -> Option<Range> {
        if let Some(Attribute::Ranges(_, ranges)) = self.value_attribute(value, AttrKind::Range) {
            return ranges.first().and_then(|(low, high)| Range::half_open(low, high));
        }
        Range::from_metadata(self.ctx(), self.attachment(value.as_inst()?, MdKind::RANGE)?)
    }

    /// The range of an integer of up to 64 bits, or of all lanes of a vector of them.
    pub(crate) fn range(&self, value: Value) -> Option<Range> {
        let range = self.range_within(value, 3)?;
        Some(if range.size() == 1 { range } else { range.intersect(self.known(value)?.to_range()?) })
    }

    fn range_within(&self, value: Value, depth: u32) -> Option<Range> {
        match value {
            Value::Inst(inst) if depth > 0 => self.memo.ranges.get((inst, depth), || self.find_range(value, depth)),
            _ => self.find_range(value, depth),
        }
    }

    fn find_range(&self, value: Value, depth: u32) -> Option<Range> {
        self.range_from_operands(value, |operand| match depth {
            0 => self.int(operand).map_or(Range::full(self.width(operand)), |int| Range::single(&int)),
            _ => self.range_within(operand, depth - 1),
        })
    }

    /// The range of a value, given a way to find those of its operands.
    pub(crate) fn range_from_operands(&self, value: Value, of: impl Fn(Value) -> Option<Range>) -> Option<Range> {
        let full = Range::full(self.width(value))?;
        if let Some(int) = self.int(value) {
            return Range::single(&int);
        }
        let derived = || match self.shape(value) {
            Shape::Binary(op, a, b) => Some(of(a)?.binary(op, self.flags(value), of(b)?)),
            Shape::Cast(op, source) => of(source)?.cast(op, self.width(value)),
            Shape::Select(_, a, b) => Some(of(a)?.union(of(b)?)),
            Shape::Intrinsic(Intrinsic::SCmp | Intrinsic::UCmp, ..) => Some(full.span(-1, 1)),
            Shape::Intrinsic(intrinsic, a, b) if self.ty(a) == self.ty(value) => {
                Some(of(a)?.intrinsic(intrinsic, of(b)?))
            }
            _ => None,
        };
        let derived = derived().unwrap_or(full);
        Some(self.declared_range(value).map_or(derived, |declared| derived.intersect(declared)))
    }

    /// Those of `nuw` and `nsw` that can be proven for `add`, `sub`, `mul` or `shl` of these operands.
    pub(crate) fn provable_wrap_flags(&self, op: BinaryOp, a: Value, b: Value) -> Flags {
        let by_range = self.range(a).zip(self.range(b)).map_or(Flags::empty(), |(a, b)| a.wrap_flags(op, b));
        let has_room = || match op {
            Add | Sub => self.sign_bits(a) > 1 && self.sign_bits(b) > 1,
            Mul => self.sign_bits(a) + self.sign_bits(b) > self.width(a) + 1,
            _ => self.shift_amount(b).is_some_and(|count| self.sign_bits(a) > count),
        };
        if !by_range.contains(Flags::NSW) && has_room() { by_range | Flags::NSW } else { by_range }
    }

    /// Whether no bit can be set in both.
    pub(crate) fn are_disjoint(&self, a: Value, b: Value) -> bool {
        let masked_by_not = |a, b| {
            self.both_orders(a, And).any(|(_, mask)| {
                self.not_of(mask).is_some_and(|kept| kept == b || self.partner(b, And, kept).is_some())
                    && self.is_well_defined(mask)
            })
        };
        let by_bits = || self.known(a).zip(self.known(b)).is_some_and(|(a, b)| a.possible() & b.possible() == 0);
        masked_by_not(a, b) || masked_by_not(b, a) || by_bits()
    }

    pub(crate) fn is_non_zero(&self, value: Value) -> bool {
        self.is_non_zero_within(value, MAX_DEPTH - 2)
    }

    fn is_non_zero_within(&self, value: Value, depth: u32) -> bool {
        if self.is_int(value, |int| !int.is_zero()) || (self.is_pointer(value) && self.is_non_null(value)) {
            return true;
        }
        let of = |operand| depth > 0 && self.is_non_zero_within(operand, depth - 1);
        let no_wrap = self.flags(value).intersects(Flags::NUW | Flags::NSW);
        let structural = match self.shape(value) {
            Shape::Cast(ZExt | SExt, source) => of(source),
            Shape::Cast(Trunc, source) => no_wrap && of(source),
            Shape::Cast(PtrToInt, source) => self.width(value) >= self.index_width(source) && of(source),
            Shape::Binary(Or, a, b) | Shape::Intrinsic(Intrinsic::UMax | Intrinsic::UAddSat, a, b) => of(a) || of(b),
            Shape::Binary(Add, a, b) => self.has(value, Flags::NUW) && (of(a) || of(b)),
            Shape::Binary(Sub, zero, a) if self.is_zero(zero) => of(a),
            Shape::Binary(Mul, a, b) => no_wrap && of(a) && of(b),
            Shape::Binary(Shl, a, _) => (no_wrap && of(a)) || self.is_int(a, |int| int.bit(0)),
            Shape::Binary(LShr | AShr | UDiv | SDiv, a, _) => self.has(value, Flags::EXACT) && of(a),
            Shape::Select(_, a, b) => of(a) && of(b),
            Shape::Intrinsic(Intrinsic::UMin | Intrinsic::SMin | Intrinsic::SMax, a, b) => of(a) && of(b),
            Shape::Intrinsic(Intrinsic::Abs | Intrinsic::Bswap | Intrinsic::BitReverse | Intrinsic::Ctpop, a, _) => {
                of(a)
            }
            Shape::Intrinsic(Intrinsic::VScale, ..) => true,
            _ => self.as_phi(value).filter(|&phi| depth > 0 && self.operands(phi).len() <= 16).is_some_and(|phi| {
                self.incoming(phi).all(|(incoming, _)| incoming == value || self.is_non_zero_within(incoming, 0))
            }),
        };
        let by_range =
            || self.range_within(value, 1).is_some_and(|range| !range.contains(&Int::zero(self.width(value))));
        structural || self.known_within(value, depth + 1).is_some_and(|known| known.ones != 0) || by_range()
    }

    /// Whether two values are known to differ.
    pub(crate) fn are_unequal(&self, a: Value, b: Value) -> bool {
        let moved = |a, b| {
            let subtracted = self.operands_of(a, Sub).filter(|operands| operands.0 == b).map(|operands| operands.1);
            let amount = self.partner(a, Add, b).or(self.partner(a, Xor, b)).or(subtracted);
            amount.is_some_and(|amount| self.is_non_zero(amount))
        };
        let by_bits =
            || self.known(a).zip(self.known(b)).is_some_and(|(a, b)| a.ones & b.zeros | a.zeros & b.ones != 0);
        moved(a, b) || moved(b, a) || by_bits()
    }

    /// Whether exactly one bit is set, or perhaps none if `or_zero`.
    pub(crate) fn is_power_of_two(&self, value: Value, or_zero: bool) -> bool {
        let simple = |value| match self.shape(value) {
            Shape::Binary(Shl, one, _) => self.is_one(one) || (or_zero && self.is_int(one, Int::is_power_of_two)),
            Shape::Binary(LShr, top, _) => {
                self.is_int(top, |top| top.is_signed_min() || (or_zero && top.is_power_of_two()))
            }
            Shape::Binary(And, a, b) => {
                or_zero
                    && (self.neg_of(a) == Some(b) || self.neg_of(b) == Some(a) || self.is_int(b, Int::is_power_of_two))
            }
            _ => self.is_int(value, Int::is_power_of_two),
        };
        match self.shape(value) {
            Shape::Cast(ZExt, source) => simple(source),
            Shape::Select(_, a, b) => simple(a) && simple(b),
            _ => simple(value),
        }
    }

    /// Whether an instruction can give poison for operands that are not, leaving aside its flags and metadata.
    pub(crate) fn can_make_poison(&self, inst: Inst) -> bool {
        match (self[inst].op, self.operands(inst)) {
            (Op::Binary(op), &[_, count]) if op.is_shift() => self.shift_amount(count).is_none(),
            (Op::Cast(op), _) => matches!(op, FpToSi | FpToUi),
            (Op::Binary(_) | Op::ICmp(_) | Op::FCmp(_) | Op::FNeg | Op::Select | Op::Phi | Op::Freeze, _) => false,
            (Op::Gep(_) | Op::ExtractValue(_) | Op::InsertValue(_), _) => false,
            (Op::Call(_), _) => !self.call_has(inst, AttrKind::NoCreateUndefOrPoison),
            _ => true,
        }
    }

    /// Whether a value is known to be neither undef nor poison.
    pub(crate) fn is_well_defined(&self, value: Value) -> bool {
        self.is_well_defined_within(value, 3)
    }

    fn is_well_defined_within(&self, value: Value, depth: u32) -> bool {
        let promised = [AttrKind::NoUndef, AttrKind::Dereferenceable].iter().any(|&kind| self.value_has(value, kind));
        match value {
            _ if promised => true,
            Value::Const(constant) => {
                let mut defined = true;
                self.ctx().walk_constant(constant, |part| {
                    defined &= !matches!(
                        self.ctx().constant(part),
                        ConstantKind::Undef | ConstantKind::Poison | ConstantKind::Expr(_)
                    );
                    defined
                });
                defined
            }
            Value::Inst(inst) if matches!(self[inst].op, Op::Freeze | Op::Alloca { .. }) => true,
            Value::Inst(inst) if self.attachment(inst, MdKind::NOUNDEF).is_some() => true,
            Value::Inst(inst) => {
                let operands = self.operands(inst);
                depth > 0
                    && operands.len() <= 8
                    && !self.can_make_poison(inst)
                    && !self.has_poison_sources(inst)
                    && operands
                        .iter()
                        .all(|&operand| operand == value || self.is_well_defined_within(operand, depth - 1))
            }
            Value::Block(_) => true,
            Value::Arg(_) | Value::Meta(_) => false,
        }
    }

    /// Whether `other` is poison whenever `value` is.
    pub(crate) fn poison_implies_poison(&self, value: Value, other: Value) -> bool {
        self.poison_implies_within(value, other, 2)
    }

    fn poison_implies_within(&self, value: Value, other: Value, depth: u32) -> bool {
        let inherits = value.as_inst().filter(|&inst| {
            depth > 0 && self[inst].op != Op::Phi && !self.can_make_poison(inst) && !self.has_poison_sources(inst)
        });
        self.is_well_defined(value)
            || self.spreads_poison(value, other, 2)
            || inherits.is_some_and(|inst| {
                self.operands(inst).iter().all(|&x| self.poison_implies_within(x, other, depth - 1))
            })
    }

    fn spreads_poison(&self, from: Value, to: Value, depth: u32) -> bool {
        let through = |operand| depth > 0 && self.spreads_poison(from, operand, depth - 1);
        from == to
            || match self.shape(to) {
                Shape::Binary(_, a, b) | Shape::ICmp(_, a, b) | Shape::FCmp(_, a, b) => through(a) || through(b),
                Shape::Cast(_, a) | Shape::FNeg(a) | Shape::Select(a, ..) => through(a),
                _ => false,
            }
    }

    /// The classes that a floating-point value may be in.
    pub(crate) fn float_classes(&self, value: Value) -> u32 {
        self.float_classes_within(value, MAX_DEPTH - 1)
    }

    /// Where denormals may be flushed, a value that may be one may also count as a zero.
    fn float_classes_within(&self, value: Value, depth: u32) -> u32 {
        use class::*;
        let mut classes = self.unflushed_classes(value, depth);
        if self.may_flush_denormals() {
            if classes & NEGATIVE_DENORMAL != 0 {
                classes |= NEGATIVE_ZERO | POSITIVE_ZERO;
            }
            if classes & POSITIVE_DENORMAL != 0 {
                classes |= POSITIVE_ZERO;
            }
        }
        classes
    }

    fn unflushed_classes(&self, value: Value, depth: u32) -> u32 {
        use class::*;
        if let Some(float) = self.float(value) {
            return float.class();
        }
        let of = |operand| if depth > 0 { self.float_classes_within(operand, depth - 1) } else { ALL };
        let mirrored = |classes: u32| classes & NAN | (classes >> 2).reverse_bits() >> 22;
        // The classes that both operands are free of are kept out of the result, for those that an operation keeps.
        let keeping = |kept: u32, classes: u32| if classes & kept == 0 { ALL & !kept } else { ALL };
        let derived = match self.shape(value) {
            Shape::FNeg(x) => mirrored(of(x)),
            Shape::Select(_, a, b) => of(a) | of(b),
            Shape::Cast(op @ (SiToFp | UiToFp), source) => {
                let range = self
                    .ctx()
                    .float_kind(self.ctx().scalar_type(self.ty(value)))
                    .map_or(0, |kind| if kind.precision() == 11 { 15 } else { 127 });
                let infinite = if self.width(source) <= range { 0 } else { INFINITE };
                (8 | 64 | 256 | infinite) & if op == UiToFp { !NEGATIVE } else { ALL }
            }
            Shape::Cast(FpExt, x) => {
                [NAN, INFINITE, NEGATIVE_ZERO, BELOW_ZERO].iter().fold(ALL, |all, &kept| all & keeping(kept, of(x)))
            }
            Shape::Cast(FpTrunc, x) => keeping(NAN, of(x)) & keeping(NEGATIVE, of(x)),
            Shape::Binary(FMul, a, b) if a == b => !NEGATIVE & keeping(NAN, of(a)),
            Shape::Binary(FAdd, a, b) => {
                let (a, b) = (of(a), of(b));
                let nan = if (a | b) & NAN == 0 && (a & INFINITE == 0 || b & INFINITE == 0) { !NAN } else { ALL };
                keeping(BELOW_ZERO, a | b) & keeping(NEGATIVE_ZERO, a & b) & nan
            }
            Shape::Binary(FMul | FDiv, a, b) => keeping(NEGATIVE, of(a) | of(b)),
            Shape::Intrinsic(intrinsic, a, b) => match intrinsic {
                Intrinsic::Fabs => (of(a) | mirrored(of(a))) & !NEGATIVE,
                Intrinsic::Sqrt => {
                    let nan = if of(a) & (NAN | BELOW_ZERO) == 0 { !NAN } else { ALL };
                    !BELOW_ZERO & keeping(NEGATIVE_ZERO, of(a)) & keeping(INFINITE, of(a)) & nan
                }
                Intrinsic::Exp | Intrinsic::Exp2 | Intrinsic::Exp10 => !NEGATIVE & keeping(NAN, of(a)),
                Intrinsic::Sin | Intrinsic::Cos => !INFINITE & keeping(NAN | INFINITE, of(a)),
                Intrinsic::CopySign => {
                    (of(a) | mirrored(of(a))) & keeping(NEGATIVE, of(b) | if of(b) & NAN != 0 { NEGATIVE } else { 0 })
                }
                Intrinsic::MinNum | Intrinsic::MaxNum | Intrinsic::Minimum | Intrinsic::Maximum => {
                    let either = of(a) | of(b);
                    if either & NAN != 0 { either | NAN } else { either }
                }
                _ if is_rounding(intrinsic) || intrinsic == Intrinsic::Canonicalize => {
                    keeping(NAN, of(a)) & keeping(INFINITE, of(a)) & keeping(NEGATIVE, of(a))
                }
                _ => ALL,
            },
            _ => ALL,
        };
        let declared = match self.value_attribute(value, AttrKind::NoFpClass) {
            Some(&Attribute::Int(_, mask)) => mask as u32,
            _ => 0,
        };
        derived & ALL & !declared & !excluded_by(self.flags(value))
    }
}

/// The classes that fast-math flags rule out.
pub(crate) fn excluded_by(flags: Flags) -> u32 {
    let when = |flag, classes| if flags.contains(flag) { classes } else { 0 };
    when(Flags::NNAN, class::NAN) | when(Flags::NINF, class::INFINITE)
}

/// Whether an intrinsic rounds a float to a whole number of the same type.
pub(crate) fn is_rounding(intrinsic: Intrinsic) -> bool {
    use Intrinsic::{Ceil, Floor, NearbyInt, Rint, Round, RoundEven, Trunc};
    matches!(intrinsic, Floor | Ceil | Trunc | Rint | NearbyInt | Round | RoundEven)
}
