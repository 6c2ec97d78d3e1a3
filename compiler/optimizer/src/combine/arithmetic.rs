//! `add`, `sub`, `mul`, divisions and remainders.

use crate::prelude::*;
use crate::simplify::simplify_binary;

/// Brings the constants of a chain of one associative operator together, at its end.
pub(super) fn associate(f: &mut Func, inst: Inst, op: BinaryOp, a: Value, b: Value) -> Option<Value> {
    let (x, first) = f.operands_of(a, op).filter(|inner| op.is_commutative() && f.is_immediate(inner.1))?;
    if f.is_immediate(b) {
        let overflows = |signed| {
            f.int(first)
                .zip(f.int(b))
                .is_none_or(|(p, q)| if op == Add { p.add_overflows(&q, signed) } else { p.mul_overflows(&q, signed) })
        };
        let kept: Flags = [false, true].into_iter().filter(|&signed| !overflows(signed)).map(no_wrap).collect();
        let merged = f.binary(op, first, b);
        return Some(f.flagged(op, f.flags(inst) & f.flags(a) & (kept | Flags::DISJOINT), x, merged));
    }
    let (y, second) =
        f.operands_of(b, op).filter(|inner| f.is_immediate(inner.1) && f.has_one_use(a) && f.has_one_use(b))?;
    let (variables, constants) = (f.binary(op, x, y), f.binary(op, first, second));
    Some(f.binary(op, variables, constants))
}

/// `(x * y) + (x * z)` is `x * (y + z)`, and likewise for other operators that distribute.
pub(super) fn factor(f: &mut Func, op: BinaryOp, a: Value, b: Value) -> Option<Value> {
    let inner = match op {
        Add | Sub => Mul,
        Or | Xor => And,
        And => Or,
        _ => return None,
    };
    // `x` and `x << C` are products too.
    let mut factors = |value: Value| match f.shifted(value, Shl).filter(|_| inner == Mul) {
        Some((x, count)) => vec![(x, f.constant_like(x, Int::one(f.width(x)).shl(count)))],
        None => f.both_orders(value, inner).chain((inner == Mul).then(|| (value, f.constant_like(value, 1)))).collect(),
    };
    let (left, right) = (factors(a), factors(b));
    let (common, y, z) =
        left.iter().find_map(|&(x, y)| right.iter().find(|other| other.0 == x).map(|other| (x, y, other.1)))?;
    let both_die = common != a && common != b && f.has_one_use(a) && f.has_one_use(b);
    let rest = simplify_binary(f, op, y, z).or_else(|| both_die.then(|| f.binary(op, y, z)))?;
    Some(f.binary(inner, common, rest))
}

pub(super) fn visit(f: &mut Func, inst: Inst, op: BinaryOp, a: Value, b: Value) -> Option<Value> {
    match op {
        Add => extend_sign(f, a, b).or_else(|| add(f, a, b)).or_else(|| add(f, b, a)),
        Sub => subtract(f, a, b),
        Mul => round_down(f, a, b).or_else(|| round_down(f, b, a)),
        _ => divide(f, op, f[inst].flags, a, b),
    }
}

fn boolean_of(f: &Func, value: Value, extension: CastOp) -> Option<Value> {
    f.source_of(value, extension).filter(|&bit| f.width(bit) == 1)
}

/// Flipping the top bit of a narrower number and subtracting it extends the sign.
fn extend_sign(f: &mut Func, a: Value, b: Value) -> Option<Value> {
    let ((x, flip), constant) = (f.with_constant(a, Xor)?, f.int(b)?);
    let top = if flip.is_power_of_two() { &flip } else { &constant };
    let spare = top.leading_zeros();
    let is_narrow = top.is_power_of_two() && f.has_zeros(x, &Int::high_bits(top.width(), spare));
    if flip.neg() != constant || !is_narrow || !f.has_one_use(a) {
        return None;
    }
    let raised = f.binary(Shl, x, i64::from(spare));
    Some(f.binary(AShr, raised, i64::from(spare)))
}

fn add(f: &mut Func, a: Value, b: Value) -> Option<Value> {
    Some(match f.shape(a) {
        Shape::Binary(Add, x, constant) if f.is_immediate(constant) && f.has_one_use(a) && b.as_const().is_none() => {
            let sum = f.binary(Add, x, b);
            f.binary(Add, sum, constant)
        }
        _ if f.are_disjoint(a, b) => f.flagged(Or, Flags::DISJOINT, a, b),
        _ => return None,
    })
}

/// The negative of a value, if that takes no more instructions than the value does.
fn negated(f: &mut Func, value: Value) -> Option<Value> {
    let (ty, top) = (f.ty(value), f.width(value) - 1);
    Some(match f.shape(value) {
        _ if f.is_immediate(value) => f.neg(value),
        _ if let Some(x) = f.neg_of(value) => x,
        _ if let Some(x) = f.not_of(value) => f.binary(Add, x, 1),
        _ if let Some(bit) = boolean_of(f, value, ZExt) => f.cast(SExt, bit, ty),
        _ if let Some(bit) = boolean_of(f, value, SExt) => f.cast(ZExt, bit, ty),
        Shape::Binary(op @ (LShr | AShr), x, count) if f.shift_amount(count) == Some(top) => {
            f.binary(if op == LShr { AShr } else { LShr }, x, count)
        }
        _ if !f.has_one_use(value) => return None,
        Shape::Binary(Sub, x, y) => f.binary(Sub, y, x),
        Shape::Binary(Mul, x, factor) if let Some(factor) = f.int(factor) => f.binary(Mul, x, factor.neg()),
        Shape::Binary(SDiv, x, divisor)
            if let Some(divisor) = f.int(divisor).filter(|d| !d.is_signed_min() && !d.is_one()) =>
        {
            f.flagged(SDiv, f.flags(value), x, divisor.neg())
        }
        _ => return None,
    })
}

fn subtract(f: &mut Func, a: Value, b: Value) -> Option<Value> {
    Some(match (f.shape(a), f.shape(b)) {
        (Shape::Cast(PtrToInt, p), Shape::Cast(PtrToInt, q)) => {
            return super::memory::pointer_distance(f, p, q, f.ty(a));
        }
        _ if let Some(negative) = negated(f, b) => f.binary(Add, negative, a),
        // Nothing is borrowed from a mask that covers the other operand.
        _ if f.int(a).is_some_and(|mask| mask.count_ones() == mask.active_bits() && f.has_zeros(b, &mask.not())) => {
            f.binary(Xor, b, a)
        }
        _ => return None,
    })
}

/// A quotient times its divisor is the dividend less the remainder.
fn round_down(f: &mut Func, a: Value, b: Value) -> Option<Value> {
    let Shape::Binary(op @ (UDiv | SDiv), x, divisor) = f.shape(a) else { return None };
    if divisor != b || !f.has_one_use(a) {
        return None;
    }
    let x = if f.is_well_defined(x) { x } else { f.compute(Op::Freeze, Flags::empty(), f.ty(x), &[x]) };
    let remainder = f.binary(if op == UDiv { URem } else { SRem }, x, b);
    Some(f.binary(Sub, x, remainder))
}

/// The exponent of a power of two, if it is at hand.
fn exponent_of(f: &mut Func, value: Value) -> Option<Value> {
    let log =
        |f: &Func, value| f.int(value).filter(Int::is_power_of_two).map(|power| i64::from(power.trailing_zeros()));
    match f.shape(value) {
        Shape::Binary(Shl, base, count) => log(f, base).map(|base| f.binary(Add, count, base)),
        Shape::Select(condition, a, b) => {
            let (a, b) = log(f, a).zip(log(f, b))?;
            let a = f.constant_like(value, a);
            Some(f.select(condition, a, b))
        }
        _ => log(f, value).map(|exponent| f.constant_like(value, exponent)),
    }
}

fn divide(f: &mut Func, op: BinaryOp, flags: Flags, a: Value, b: Value) -> Option<Value> {
    let (signed, ty, divisor) = (matches!(op, SDiv | SRem), f.ty(a), f.int(b));
    Some(match (op, f.shape(b)) {
        // The divisor cannot be zero, so the select picks its other choice.
        (_, Shape::Select(_, x, y)) if f.is_zero(x) || f.is_zero(y) => {
            f.flagged(op, flags, a, if f.is_zero(x) { y } else { x })
        }
        (UDiv | SDiv, _) if let Some(((x, first), second)) = f.with_constant(a, op).zip(divisor.clone()) => {
            match first.mul_overflows(&second, signed) {
                true if signed => return None,
                true => f.zero(ty),
                false => f.binary(op, x, first.mul(&second)),
            }
        }
        (UDiv, _) if let Some(exponent) = exponent_of(f, b) => f.flagged(LShr, flags, a, exponent),
        (URem, _) if f.is_power_of_two(b, true) => {
            let mask = f.binary(Add, b, -1);
            f.binary(And, a, mask)
        }
        (UDiv | SDiv, _)
            if divisor.as_ref().is_some_and(|d| if signed { d.is_signed_min() } else { d.is_negative() }) =>
        {
            let reaches = f.icmp(if signed { Eq } else { Uge }, a, b);
            f.cast(ZExt, reaches, ty)
        }
        (SDiv, _) if f.is_all_ones(b) => {
            let zero = f.zero(ty);
            f.flagged(Sub, Flags::NSW, zero, a)
        }
        (SDiv, _)
            if flags.contains(Flags::EXACT)
                && let Some(power) = divisor.clone().filter(Int::is_power_of_two) =>
        {
            f.flagged(AShr, flags, a, i64::from(power.trailing_zeros()))
        }
        (SRem, _) if let Some(negative) = divisor.clone().filter(|d| d.is_negative() && !d.is_signed_min()) => {
            f.binary(SRem, a, negative.neg())
        }
        _ if signed && f.is_non_negative(a) && f.is_non_negative(b) => {
            f.flagged(if op == SDiv { UDiv } else { URem }, flags, a, b)
        }
        (UDiv | URem, _) if let Some(x) = f.source_of(a, ZExt).filter(|_| f.has_one_use(a)) => {
            let y = super::casts::narrowed(f, ZExt, b, f.ty(x))?;
            let narrow = f.binary(op, x, y);
            f.cast(ZExt, narrow, ty)
        }
        _ => return None,
    })
}
