//! Floating-point operators and comparisons. Without fast-math flags, every rule here is exact.

use crate::prelude::*;

pub(super) fn binary(f: &mut Func, inst: Inst, op: BinaryOp) -> Option<Value> {
    let (flags, a, b) = (f[inst].flags, f.operand(inst, 0), f.operand(inst, 1));
    let (negated_a, negated_b, constant) = (f.fneg_of(a), f.fneg_of(b), f.float(b));
    Some(match op {
        FSub if let Some(x) = f.fneg_of(inst.into()) => f.fneg(flags, x),
        FSub if f.is_immediate(b) => {
            let negative = f.fneg(Flags::empty(), b);
            f.flagged(FAdd, flags, a, negative)
        }
        FSub | FAdd if let Some(y) = negated_b => f.flagged(if op == FSub { FAdd } else { FSub }, flags, a, y),
        FAdd if let Some(x) = negated_a => f.flagged(FSub, flags, b, x),
        FMul if constant.is_some_and(|factor| factor == Float::from_f64(factor.kind(), -1.0)) => f.fneg(flags, a),
        FMul | FDiv if let Some((x, y)) = negated_a.zip(negated_b) => f.flagged(op, flags, x, y),
        FMul | FDiv if let Some(x) = negated_a.filter(|_| f.is_immediate(b)) => {
            let negative = f.fneg(Flags::empty(), b);
            f.flagged(op, flags, x, negative)
        }
        _ if let Some(converted) = of_integers(f, op, a, b) => converted,
        _ if flags.contains(Flags::REASSOC)
            && let Some(value) = super::float_algebra::visit(f, inst, op, a, b) =>
        {
            value
        }
        FDiv => {
            let divisor = constant.filter(|divisor| divisor.kind() != flint_ir::FloatKind::PpcFp128)?;
            let inverse = Float::from_f64(divisor.kind(), 1.0).div(&divisor);
            let is_normal =
                [inverse, divisor].iter().all(|x| !(x.is_denormal() || x.is_zero() || x.is_infinite() || x.is_nan()));
            let is_exact = divisor.split_exponent().0.abs() == Float::from_f64(divisor.kind(), 0.5);
            (is_normal && (is_exact || flags.contains(Flags::ARCP))).then(|| f.flagged(FMul, flags, a, inverse))?
        }
        _ => return None,
    })
}

pub(super) fn negation(f: &mut Func, inst: Inst) -> Option<Value> {
    let value = Some(f.operand(inst, 0)).filter(|&value| f.has_one_use(value))?;
    // A NaN among the operands would be one in the result, which an infinity or a zero need not be.
    let kept = f.flags(value) | (f[inst].flags & Flags::NNAN);
    match f.shape(value) {
        // The negation goes to an operand, where it may meet a constant or another.
        Shape::Binary(FMul, x, y) => {
            let negative = f.fneg(kept, y);
            Some(f.flagged(FMul, kept, x, negative))
        }
        Shape::Binary(FDiv, x, y) if f.is_immediate(y) => {
            let negative = f.fneg(Flags::empty(), y);
            Some(f.flagged(FDiv, f.flags(value), x, negative))
        }
        Shape::Binary(FDiv, x, y) => {
            let negative = f.fneg(kept, x);
            Some(f.flagged(FDiv, kept, negative, y))
        }
        Shape::Binary(FAdd, x, y) if f.has(inst, Flags::NSZ) && f.is_immediate(y) => {
            let negative = f.fneg(Flags::empty(), y);
            Some(f.flagged(FSub, f[inst].flags - Flags::NINF, negative, x))
        }
        Shape::Binary(FSub, x, y) if f.has(inst, Flags::NSZ) => Some(f.flagged(FSub, kept | Flags::NSZ, y, x)),
        _ => None,
    }
}

/// The value of type `ty` that `value` is an exact extension of.
pub(super) fn narrowed(f: &mut Func, value: Value, ty: Type) -> Option<Value> {
    let Some(constant) = f.float(value) else {
        let source = f.source_of(value, FpExt)?;
        let is_narrower = f.ctx().bits_of(f.ty(source)) < f.ctx().bits_of(ty);
        return (f.ty(source) == ty || is_narrower).then(|| f.cast(FpExt, source, ty));
    };
    let (narrow, is_exact) = constant.convert_checked(f.ctx().float_kind(f.ctx().scalar_type(ty))?);
    let is_flushed = narrow.is_denormal() && f.may_flush_denormals();
    (is_exact && !is_flushed).then(|| f.constant(ty, narrow))
}

/// `fptrunc` of an operation on extended values. Rounding twice is harmless with over twice the precision.
pub(super) fn narrow(f: &mut Func, value: Value, ty: Type) -> Option<Value> {
    use Intrinsic as I;
    let precision = |ty| {
        let kind = f.ctx().float_kind(f.ctx().scalar_type(ty));
        kind.filter(|&kind| kind != flint_ir::FloatKind::PpcFp128).map(|kind| kind.precision())
    };
    let is_ample = precision(f.ty(value))? >= 2 * precision(ty)? + 2;
    let flags = f.flags(value) - Flags::NINF;
    let (intrinsic, args): (_, List<Value>) = match f.shape(value) {
        _ if !f.has_one_use(value) => return None,
        Shape::Binary(op, a, b) if is_ample || op == FRem => {
            let (a, b) = (narrowed(f, a, ty)?, narrowed(f, b, ty)?);
            return Some(f.flagged(op, flags, a, b));
        }
        Shape::FNeg(a) => {
            let narrow = f.cast(FpTrunc, a, ty);
            return Some(f.fneg(flags - Flags::NSZ, narrow));
        }
        Shape::Intrinsic(I::Fabs, a, _) if f.has_one_use(a) => (I::Fabs, smallvec![f.cast(FpTrunc, a, ty)]),
        Shape::Intrinsic(intrinsic, a, _) if crate::analysis::values::is_rounding(intrinsic) => {
            (intrinsic, smallvec![narrowed(f, a, ty)?])
        }
        Shape::Intrinsic(intrinsic @ (I::MinNum | I::MaxNum | I::Minimum | I::Maximum), a, b) => {
            (intrinsic, smallvec![narrowed(f, a, ty)?, narrowed(f, b, ty)?])
        }
        _ => return None,
    };
    let call = f.call_intrinsic(intrinsic, ty, &args);
    f.body[call.as_inst()?].flags = if intrinsic == I::Fabs { flags - Flags::NSZ } else { flags };
    Some(call)
}

/// Integers that were converted exactly are added, subtracted or multiplied as integers, if that is exact too.
fn of_integers(f: &mut Func, op: BinaryOp, a: Value, b: Value) -> Option<Value> {
    let Shape::Cast(conversion @ (SiToFp | UiToFp), x) = f.shape(a) else { return None };
    let (signed, kind) = (conversion == SiToFp, f.ctx().float_kind(f.ctx().scalar_type(f.ty(a)))?);
    let y = match f.float(b) {
        Some(constant) => {
            let int =
                constant.to_int(f.width(x), signed).filter(|int| Float::from_int(kind, int, signed) == constant)?;
            f.constant_like(x, int)
        }
        None => f.source_of(b, conversion).filter(|&y| f.ty(y) == f.ty(x))?,
    };
    let op = [(FAdd, Add), (FSub, Sub), (FMul, Mul)].into_iter().find(|pair| pair.0 == op)?.1;
    let is_exact = [x, y].iter().all(|&int| super::casts::significant_bits(f, int, signed) <= kind.precision());
    // A product of zero and a negative number is -0.
    let keeps_sign = op != Mul || !signed || (f.is_non_zero(x) && f.is_non_zero(y));
    if !is_exact || !keeps_sign || !f.provable_wrap_flags(op, x, y).contains(no_wrap(signed)) {
        return None;
    }
    let result = f.flagged(op, no_wrap(signed), x, y);
    Some(f.cast(conversion, result, f.ty(a)))
}

/// A comparison of an extended value with a constant that its own type does not have.
fn compare_extended(f: &mut Func, predicate: FloatPredicate, flags: Flags, x: Value, bound: Value) -> Option<Value> {
    if let Some(narrow) = narrowed(f, bound, f.ty(x)) {
        return Some(f.fcmp(predicate, flags, x, narrow));
    }
    f.float(bound).filter(|bound| !bound.is_nan() && !f.may_flush_denormals())?;
    // It is never equal, so only NaN is left to ask for.
    let bits = predicate as usize;
    let rest = match bits & 7 {
        1 => bits & 8,
        6 => bits | 7,
        _ => return None,
    };
    let zero = f.zero(f.ty(x));
    Some(f.fcmp(FloatPredicate::ALL[rest], flags, x, zero))
}

pub(super) fn compare(f: &mut Func, inst: Inst, predicate: FloatPredicate) -> Option<Value> {
    use FloatPredicate::{Oeq, Oge, Ole, Ord, Ugt, Ult, Une, Uno};
    let (flags, a, b) = (f[inst].flags, f.operand(inst, 0), f.operand(inst, 1));
    let zero = f.zero(f.ty(a));
    Some(match (predicate, f.shape(a)) {
        (Oeq | Oge | Ole | Ord, _) if a == b => f.fcmp(Ord, flags, a, zero),
        (Une | Ugt | Ult | Uno, _) if a == b => f.fcmp(Uno, flags, a, zero),
        _ if b != zero
            && f.is_float(b, |constant| {
                constant.is_zero() || (matches!(predicate, Ord | Uno) && !constant.is_nan())
            }) =>
        {
            f.fcmp(predicate, flags, a, zero)
        }
        (_, Shape::FNeg(x)) => {
            let y = f.fneg_of(b).or_else(|| f.is_immediate(b).then(|| f.fneg(flags, b)))?;
            f.fcmp(predicate.swapped(), flags, x, y)
        }
        (_, Shape::Cast(FpExt, x)) => compare_extended(f, predicate, flags, x, b)?,
        (_, Shape::Cast(op @ (SiToFp | UiToFp), x)) => {
            let bound = f.float(b)?;
            let bound = f.denormals().modes(bound.kind()).input.apply(bound)?;
            return compare_converted(f, predicate, x, op == SiToFp, bound);
        }
        _ => return None,
    })
}

/// An integer that was converted exactly is compared as an integer.
fn compare_converted(f: &mut Func, predicate: FloatPredicate, x: Value, signed: bool, bound: Float) -> Option<Value> {
    // A conversion that rounds keeps a number on its side of a bound below which all are exact.
    let precision = bound.kind().precision().min(52);
    let is_small = bound
        .abs()
        .compare(&Float::from_f64(bound.kind(), f64::from(precision).exp2()))
        .is_some_and(|order| order.is_lt());
    let full = crate::analysis::range::Range::full(f.width(x)).filter(|_| f.width(x) <= precision || is_small)?;
    let ((min, max), (number, is_exact)) = (full.limits(signed), bound.convert_checked(flint_ir::FloatKind::Double));
    let number =
        Some(number.to_f64()).filter(|number| is_exact && !number.is_nan())?.clamp(min as f64 - 1.0, max as f64 + 1.0);
    let (floor, ceiling) = (number.floor() as i128, number.ceil() as i128);
    let between = |low: i128, high: i128| full.span(low.max(min), high.min(max));
    let range = match predicate as u8 & 7 {
        1 => between(ceiling, floor),
        2 => between(floor + 1, max),
        3 => between(ceiling, max),
        4 => between(min, ceiling - 1),
        5 => between(min, floor),
        6 => between(ceiling, floor).complement(),
        _ => return None,
    };
    Some(super::conditions::range_test(f, x, range))
}
