//! Recognises the form of a value. An integer or float constant here is a scalar, or a vector with equal lanes.

use crate::prelude::*;

/// The top operation of a value, with its operands.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Shape {
    Binary(BinaryOp, Value, Value),
    Cast(CastOp, Value),
    ICmp(IntPredicate, Value, Value),
    FCmp(FloatPredicate, Value, Value),
    Select(Value, Value, Value),
    FNeg(Value),
    /// An intrinsic with its first argument, and its second or else the first again.
    Intrinsic(Intrinsic, Value, Value),
    Other,
}

impl Func<'_> {
    /// Most values have no shape, which the caller learns without a call.
    #[inline]
    pub(crate) fn shape(&self, value: impl Into<Value>) -> Shape {
        match value.into() {
            Value::Inst(inst)
                if !matches!(self[inst].op, Op::Load(_) | Op::Gep(_) | Op::Phi | Op::Store(_) | Op::Br) =>
            {
                self.instruction_shape(inst)
            }
            Value::Const(constant) if let ConstantKind::Expr(expr) = self.ctx().constant(constant) => {
                match (expr.op, &*expr.operands) {
                    (Op::Cast(op), &[source]) => Shape::Cast(op, source.into()),
                    _ => Shape::Other,
                }
            }
            _ => Shape::Other,
        }
    }

    fn instruction_shape(&self, inst: Inst) -> Shape {
        match (self[inst].op, self.operands(inst)) {
            (Op::Binary(op), &[a, b]) => Shape::Binary(op, a, b),
            (Op::Cast(op), &[source]) => Shape::Cast(op, source),
            (Op::ICmp(predicate), &[a, b]) => Shape::ICmp(predicate, a, b),
            (Op::FCmp(predicate), &[a, b]) => Shape::FCmp(predicate, a, b),
            (Op::Select, &[condition, a, b]) => Shape::Select(condition, a, b),
            (Op::FNeg, &[a]) => Shape::FNeg(a),
            (Op::Call(_), &[callee, a, ref rest @ ..]) => match self.module.as_intrinsic(callee) {
                Some(intrinsic) => Shape::Intrinsic(intrinsic, a, rest.first().copied().unwrap_or(a)),
                None => Shape::Other,
            },
            _ => Shape::Other,
        }
    }

    /// The operation of a value that is an instruction.
    #[inline]
    pub(crate) fn op(&self, value: Value) -> Option<Op> {
        value.as_inst().map(|inst| self[inst].op)
    }

    #[inline]
    pub(crate) fn as_phi(&self, value: Value) -> Option<Inst> {
        value.as_inst().filter(|&inst| self[inst].op.is_phi())
    }

    #[inline]
    pub(crate) fn flags(&self, value: impl Into<Value>) -> Flags {
        value.into().as_inst().map_or(Flags::empty(), |inst| self[inst].flags)
    }

    #[inline]
    pub(crate) fn has(&self, value: impl Into<Value>, flags: Flags) -> bool {
        self.flags(value).contains(flags)
    }

    #[inline]
    pub(crate) fn has_one_use(&self, value: impl Into<Value>) -> bool {
        match value.into() {
            Value::Inst(inst) => self.uses_up_to_two(inst) == 1,
            other => self.single_use(other).is_some(),
        }
    }

    pub(crate) fn int(&self, value: Value) -> Option<Int> {
        self.ctx().as_splat_int(value.as_const()?)
    }

    /// An integer constant that is less than the width of its type, as a shift amount must be.
    pub(crate) fn shift_amount(&self, value: Value) -> Option<u32> {
        let amount = self.int(value)?;
        amount.to_u64().filter(|&count| count < amount.width().into()).map(|count| count as u32)
    }

    pub(crate) fn float(&self, value: Value) -> Option<Float> {
        self.ctx().as_splat_float(value.as_const()?)
    }

    /// Whether a value is a constant whose every lane passes `test` or is poison, and not all are poison.
    #[inline]
    pub(crate) fn all_lanes(&self, value: Value, test: impl Fn(Constant) -> bool) -> bool {
        let Value::Const(constant) = value else { return false };
        match self.ctx().constant(constant) {
            ConstantKind::Aggregate(lanes) if self.is_vector(value) => {
                lanes.iter().all(|&lane| test(lane) || self.ctx().is_poison(lane))
            }
            _ => test(constant),
        }
    }

    /// Whether a value is an integer constant whose every lane passes `test` or is poison.
    pub(crate) fn is_int(&self, value: Value, test: impl Fn(&Int) -> bool) -> bool {
        self.all_lanes(value, |lane| self.ctx().as_splat_int(lane).is_some_and(|int| test(&int)))
    }

    pub(crate) fn is_float(&self, value: Value, test: impl Fn(&Float) -> bool) -> bool {
        self.all_lanes(value, |lane| self.ctx().as_splat_float(lane).is_some_and(|float| test(&float)))
    }

    pub(crate) fn is_zero(&self, value: Value) -> bool {
        self.all_lanes(value, |lane| self.ctx().is_zero(lane))
    }

    pub(crate) fn is_one(&self, value: Value) -> bool {
        self.is_int(value, Int::is_one)
    }

    pub(crate) fn is_all_ones(&self, value: Value) -> bool {
        self.is_int(value, Int::is_all_ones)
    }

    /// Whether a value is `undef` or `poison`.
    pub(crate) fn is_undef(&self, value: Value) -> bool {
        self.all_lanes(value, |lane| self.ctx().is_undef_or_poison(lane))
    }

    #[inline]
    pub(crate) fn is_poison(&self, value: Value) -> bool {
        value.as_const().is_some_and(|constant| self.ctx().is_poison(constant))
    }

    /// Whether a value is a constant made only of numbers, so that operations on it always fold.
    pub(crate) fn is_immediate(&self, value: Value) -> bool {
        let is_number = |constant| {
            use ConstantKind::{Float, Int, Poison, Undef, Zero};
            matches!(self.ctx().constant(constant), Int(_) | Float(_) | Zero | Undef | Poison)
        };
        value.as_const().is_some_and(|constant| match self.ctx().constant(constant) {
            kind @ (ConstantKind::Aggregate(_) | ConstantKind::Splat(_)) => {
                kind.operands().iter().all(|&c| is_number(c))
            }
            _ => is_number(constant),
        })
    }

    #[inline]
    pub(crate) fn operands_of(&self, value: Value, wanted: BinaryOp) -> Option<(Value, Value)> {
        let inst = value.as_inst().filter(|&inst| matches!(self[inst].op, Op::Binary(op) if op == wanted))?;
        if let &[a, b] = self.operands(inst) { Some((a, b)) } else { None }
    }

    /// `x` and `C` of `x op C`.
    pub(crate) fn with_constant(&self, value: Value, op: BinaryOp) -> Option<(Value, Int)> {
        self.operands_of(value, op).and_then(|(a, b)| Some((a, self.int(b)?)))
    }

    /// `x` and the amount of a shift by a valid constant.
    pub(crate) fn shifted(&self, value: Value, op: BinaryOp) -> Option<(Value, u32)> {
        self.operands_of(value, op).and_then(|(a, b)| Some((a, self.shift_amount(b)?)))
    }

    /// `y` of `known op y` or `y op known`.
    pub(crate) fn partner(&self, value: Value, op: BinaryOp, known: Value) -> Option<Value> {
        let (a, b) = self.operands_of(value, op)?;
        (a == known).then_some(b).or((b == known).then_some(a))
    }

    /// The operands of a commutative operation in both orders, or nothing.
    pub(crate) fn both_orders(&self, value: Value, op: BinaryOp) -> impl Iterator<Item = (Value, Value)> + use<> {
        self.operands_of(value, op).into_iter().flat_map(|(a, b)| [(a, b), (b, a)])
    }

    pub(crate) fn source_of(&self, value: Value, wanted: CastOp) -> Option<Value> {
        match self.shape(value) {
            Shape::Cast(op, source) if op == wanted => Some(source),
            _ => None,
        }
    }

    /// `x` of `~x`.
    #[inline]
    pub(crate) fn not_of(&self, value: Value) -> Option<Value> {
        match self.operands_of(value, Xor)? {
            (x, ones) if self.is_all_ones(ones) => Some(x),
            (ones, x) if self.is_all_ones(ones) => Some(x),
            _ => None,
        }
    }

    /// `x` of `0 - x`.
    pub(crate) fn neg_of(&self, value: Value) -> Option<Value> {
        self.operands_of(value, Sub).filter(|&(zero, _)| self.is_zero(zero)).map(|(_, x)| x)
    }

    /// `x` of `fneg x` or `-0.0 - x`.
    pub(crate) fn fneg_of(&self, value: Value) -> Option<Value> {
        let any_zero = self.has(value, Flags::NSZ);
        match self.shape(value) {
            Shape::FNeg(x) => Some(x),
            Shape::Binary(FSub, zero, x) if self.is_float(zero, |z| z.is_zero() && (any_zero || z.is_negative())) => {
                Some(x)
            }
            _ => None,
        }
    }

    /// Whether one value is the bitwise or logical opposite of the other.
    pub(crate) fn are_complements(&self, a: Value, b: Value) -> bool {
        self.not_of(a) == Some(b) || self.not_of(b) == Some(a)
    }

    /// `And` or `Or` with its operands, for booleans in either the bitwise or the short-circuit `select` form.
    pub(crate) fn logical(&self, value: Value) -> Option<(BinaryOp, Value, Value)> {
        if !matches!(self.op(value)?, Op::Binary(And | Or) | Op::Select) || self.width(value) != 1 {
            return None;
        }
        match self.shape(value) {
            Shape::Binary(op @ (And | Or), a, b) => Some((op, a, b)),
            Shape::Select(a, ..) if self.ty(a) != self.ty(value) => None,
            Shape::Select(a, b, zero) if self.is_zero(zero) => Some((And, a, b)),
            Shape::Select(a, one, b) if self.is_one(one) => Some((Or, a, b)),
            _ => None,
        }
    }

    /// The source type, flags and operands of a `getelementptr` instruction or expression.
    pub(crate) fn as_gep(&self, value: Value) -> Option<(Type, Flags, List<Value>)> {
        match value {
            Value::Inst(inst) => match self[inst].op {
                Op::Gep(ty) => Some((ty, self[inst].flags, self.operand_list(inst))),
                _ => None,
            },
            Value::Const(constant) => match self.ctx().constant(constant) {
                ConstantKind::Expr(expr) => {
                    let Op::Gep(ty) = expr.op else { return None };
                    Some((ty, expr.flags, expr.operands.iter().map(|&operand| operand.into()).collect()))
                }
                _ => None,
            },
            _ => None,
        }
    }

    /// The address and the type of a load, store or atomic update.
    #[inline]
    pub(crate) fn accessed(&self, inst: Inst) -> Option<(Value, Type)> {
        match (self[inst].op, self.operands(inst)) {
            (Op::Load(_), &[pointer]) => Some((pointer, self[inst].ty)),
            (Op::Store(_), &[value, pointer]) | (Op::AtomicRmw(..) | Op::CmpXchg { .. }, &[pointer, value, ..]) => {
                Some((pointer, self.ty(value)))
            }
            _ => None,
        }
    }

    /// Whether two instructions do the same to the same operands, flags aside.
    pub(crate) fn are_identical(&self, a: Inst, b: Inst) -> bool {
        self[a].op == self[b].op && self[a].ty == self[b].ty && self.operands(a) == self.operands(b)
    }
}

/// The comparison by which a min or max intrinsic picks its first operand.
pub(crate) fn min_max_predicate(intrinsic: Intrinsic) -> Option<IntPredicate> {
    MIN_MAX.iter().find(|entry| entry.0 == intrinsic).map(|entry| entry.1)
}

/// The min or max intrinsic that picks its first operand when the comparison holds.
pub(crate) fn min_max_intrinsic(predicate: IntPredicate) -> Option<Intrinsic> {
    MIN_MAX.iter().find(|entry| entry.1 == strict(predicate)).map(|entry| entry.0)
}

const MIN_MAX: [(Intrinsic, IntPredicate); 4] =
    [(Intrinsic::SMax, Sgt), (Intrinsic::SMin, Slt), (Intrinsic::UMax, Ugt), (Intrinsic::UMin, Ult)];

/// The same order without "or equal".
pub(crate) fn strict(predicate: IntPredicate) -> IntPredicate {
    if !predicate.is_equality() && holds_if_equal(predicate) { predicate.inverse().swapped() } else { predicate }
}

pub(crate) fn holds_if_equal(predicate: IntPredicate) -> bool {
    predicate.holds_for(std::cmp::Ordering::Equal)
}

/// The orders for which a comparison holds, as bits: 1 greater, 2 equal, 4 less.
pub(crate) fn order_bits(predicate: IntPredicate) -> u8 {
    use std::cmp::Ordering::{Equal, Greater, Less};
    [Greater, Equal, Less].iter().enumerate().map(|(bit, &order)| u8::from(predicate.holds_for(order)) << bit).sum()
}

/// `nsw` or `nuw`.
pub(crate) fn no_wrap(signed: bool) -> Flags {
    if signed { Flags::NSW } else { Flags::NUW }
}
