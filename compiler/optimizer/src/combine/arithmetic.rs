//! `add`, `sub`, `mul`, divisions and remainders.

use super::{inversion, negation};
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
    let kept = f.flags(inst) & f.flags(a) & f.flags(b) & if op == Add { Flags::NUW } else { Flags::DISJOINT };
    let (variables, constants) = (f.flagged(op, kept, x, y), f.binary(op, first, second));
    Some(f.flagged(op, kept, variables, constants))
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
        Sub => subtract(f, inst, a, b),
        Mul => round_down(f, a, b)
            .or_else(|| round_down(f, b, a))
            .or_else(|| times_negative_power(f, a, b))
            .or_else(|| times_chosen_power(f, inst)),
        _ => divide(f, op, f[inst].flags, a, b),
    }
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

fn subtract(f: &mut Func, inst: Inst, a: Value, b: Value) -> Option<Value> {
    let (is_negation, is_nsw) = (f.is_zero(a), f.has(inst, Flags::NSW));
    let address = |value: Value| f.source_of(f.source_of(value, Trunc).unwrap_or(value), PtrToInt);
    if let Some((p, q)) = address(a).zip(address(b)) {
        return super::addresses::distance(f, p, q, f.ty(a));
    } else if a.as_const().is_none()
        && let Some((x, y)) = inversion::both(f, a, b)
    {
        return Some(f.binary(Sub, y, x));
    } else if let Some(negative) = negation::negated(f, b, is_negation, is_negation && is_nsw) {
        return Some(if is_negation { negative } else { f.binary(Add, negative, a) });
    }
    // Nothing is borrowed from a mask that covers the other operand.
    f.int(a).filter(|mask| mask.count_ones() == mask.active_bits() && f.has_zeros(b, &mask.not()))?;
    Some(f.binary(Xor, b, a))
}

/// `x * -2^n` is `-x << n`, if `x` can absorb the negation.
fn times_negative_power(f: &mut Func, a: Value, b: Value) -> Option<Value> {
    if !f.is_int(b, |factor| factor.neg().is_power_of_two()) || !f.has_one_use(a) {
        return None;
    }
    let (negative, power) = (negation::negated(f, a, true, false)?, f.neg(b));
    Some(f.binary(Mul, negative, power))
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

/// Whether a value that is not zero is a power of two whose exponent is at hand.
fn has_exponent(f: &Func, value: Value, depth: u32) -> bool {
    let of = |operand| has_exponent(f, operand, depth - 1);
    match f.shape(value) {
        _ if let Some(int) = f.int(value) => int.is_power_of_two(),
        _ if depth == 0 => false,
        Shape::Binary(Shl, base, _) | Shape::Cast(ZExt, base) => of(base),
        Shape::Select(_, a, b) => of(a) && of(b),
        _ => false,
    }
}

fn exponent_of(f: &mut Func, value: Value) -> Value {
    match f.shape(value) {
        _ if let Some(power) = f.int(value) => f.constant_like(value, i64::from(power.trailing_zeros())),
        Shape::Binary(_, base, count) => {
            let base = exponent_of(f, base);
            f.simplified(Add, count, base)
        }
        Shape::Cast(_, narrow) => {
            let narrow = exponent_of(f, narrow);
            f.cast(ZExt, narrow, f.ty(value))
        }
        Shape::Select(condition, a, b) => {
            let (a, b) = (exponent_of(f, a), exponent_of(f, b));
            f.select(condition, a, b)
        }
        _ => unreachable!("it has no exponent"),
    }
}

/// Whether a constant vector has a lane that is zero or may be.
fn has_zero_lane(f: &Func, value: Value) -> bool {
    let (Value::Const(constant), ctx) = (value, f.ctx()) else { return false };
    let ConstantKind::Aggregate(lanes) = ctx.constant(constant) else { return false };
    lanes.iter().any(|&lane| ctx.is_zero(lane) || ctx.is_undef_or_poison(lane))
}

fn divide(f: &mut Func, op: BinaryOp, flags: Flags, a: Value, b: Value) -> Option<Value> {
    let (signed, ty, divisor) = (matches!(op, SDiv | SRem), f.ty(a), f.int(b));
    Some(match (op, f.shape(b)) {
        _ if has_zero_lane(f, b) => f.poison(ty),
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
        (UDiv, _) if has_exponent(f, b, 4) => {
            let exponent = exponent_of(f, b);
            f.flagged(LShr, flags, a, exponent)
        }
        (UDiv, _) if f.here(&[b]).is_power_of_two(b, true) => {
            let exponent = f.call_intrinsic(Intrinsic::Cttz, ty, &[b, Constant::TRUE.into()]);
            f.flagged(LShr, flags, a, exponent)
        }
        (SRem, _)
            if divisor.as_ref().is_some_and(|d| {
                d.is_power_of_two() && f.has_zeros(a, &Int::low_bits(d.width(), d.trailing_zeros()))
            }) =>
        {
            f.zero(ty)
        }
        (URem, _) if f.here(&[b]).is_power_of_two(b, true) => {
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
        // The least number, as a divisor, gives the same either way.
        _ if signed
            && f.here(&[a]).is_non_negative(a)
            && (f.here(&[b]).is_non_negative(b) || f.is_power_of_two(b, true)) =>
        {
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

/// A product with a choice of powers of two is a shift.
fn times_chosen_power(f: &mut Func, inst: Inst) -> Option<Value> {
    let is_choice = |&(power, _): &(Value, Value)| {
        f.op(power) == Some(Op::Select) && f.has_one_use(power) && has_exponent(f, power, 1)
    };
    let (power, x) = f.both_orders(inst.into(), Mul).find(is_choice)?;
    let exponent = exponent_of(f, power);
    Some(f.flagged(Shl, f[inst].flags & Flags::NUW, x, exponent))
}
