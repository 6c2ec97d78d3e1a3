//! Floating-point operators and comparisons. Without fast-math flags, every rule here is exact.

use crate::prelude::*;

pub(super) fn binary(f: &mut Func, inst: Inst, op: BinaryOp) -> Option<Value> {
    let (flags, a, b) = (f[inst].flags, f.operand(inst, 0), f.operand(inst, 1));
    let (negated_a, negated_b, constant) = (f.fneg_of(a), f.fneg_of(b), f.float(b));
    let reassociates = |value: Value| f.has(value, Flags::REASSOC | Flags::NSZ);
    Some(match op {
        FSub if let Some(x) = f.fneg_of(inst.into()) => f.fneg(flags, x),
        FSub if let Some(constant) = constant => f.flagged(FAdd, flags, a, constant.neg()),
        FSub | FAdd if let Some(y) = negated_b => f.flagged(if op == FSub { FAdd } else { FSub }, flags, a, y),
        FAdd if let Some(x) = negated_a => f.flagged(FSub, flags, b, x),
        FMul if constant.is_some_and(|factor| factor == Float::from_f64(factor.kind(), -1.0)) => f.fneg(flags, a),
        FMul | FDiv if let Some((x, y)) = negated_a.zip(negated_b) => f.flagged(op, flags, x, y),
        FMul | FDiv if let Some((x, constant)) = negated_a.zip(constant) => f.flagged(op, flags, x, constant.neg()),
        FDiv => {
            let divisor = constant.filter(|divisor| divisor.kind() != flint_ir::FloatKind::PpcFp128)?;
            let inverse = Float::from_f64(divisor.kind(), 1.0).div(&divisor);
            let is_normal =
                [inverse, divisor].iter().all(|x| !(x.is_denormal() || x.is_zero() || x.is_infinite() || x.is_nan()));
            let is_exact = divisor.split_exponent().0.abs() == Float::from_f64(divisor.kind(), 0.5);
            (is_normal && (is_exact || flags.contains(Flags::ARCP))).then(|| f.flagged(FMul, flags, a, inverse))?
        }
        FAdd | FMul if reassociates(inst.into()) && reassociates(a) && constant.is_some() => {
            let (x, first) = f.operands_of(a, op).filter(|inner| f.float(inner.1).is_some())?;
            let merged = f.binary(op, first, b);
            f.flagged(op, flags & f.flags(a), x, merged)
        }
        _ => return None,
    })
}

pub(super) fn negation(f: &mut Func, inst: Inst) -> Option<Value> {
    let value = Some(f.operand(inst, 0)).filter(|&value| f.has_one_use(value))?;
    match f.shape(value) {
        Shape::Binary(op @ (FMul | FDiv), x, constant) => {
            f.float(constant).map(|constant| f.flagged(op, f.flags(value), x, constant.neg()))
        }
        Shape::Binary(FSub, x, y) if f.has(inst, Flags::NSZ) => Some(f.flagged(FSub, f.flags(value), y, x)),
        _ => None,
    }
}

/// The value of type `ty` that `value` is an exact extension of.
fn narrowed(f: &mut Func, value: Value, ty: Type) -> Option<Value> {
    let Some(constant) = f.float(value) else { return f.source_of(value, FpExt).filter(|&source| f.ty(source) == ty) };
    let (narrow, is_exact) = constant.convert_checked(f.ctx().float_kind(f.ctx().scalar_type(ty))?);
    let is_flushed = narrow.is_denormal() && f.may_flush_denormals();
    (is_exact && !is_flushed).then(|| f.constant(ty, narrow))
}

/// `fptrunc` of an operation on extended values. Rounding twice is harmless with over twice the precision.
pub(super) fn narrow(f: &mut Func, value: Value, ty: Type) -> Option<Value> {
    let precision = |ty| {
        f.ctx()
            .float_kind(f.ctx().scalar_type(ty))
            .filter(|&kind| kind != flint_ir::FloatKind::PpcFp128)
            .map(|kind| kind.precision())
    };
    (f.has_one_use(value) && precision(f.ty(value))? >= 2 * precision(ty)? + 2).then_some(())?;
    match f.shape(value) {
        Shape::Binary(op @ (FAdd | FSub | FMul | FDiv), a, b) => {
            let (a, b) = (narrowed(f, a, ty)?, narrowed(f, b, ty)?);
            Some(f.flagged(op, f.flags(value) - Flags::NINF, a, b))
        }
        Shape::FNeg(a) => narrowed(f, a, ty).map(|a| f.fneg(f.flags(value), a)),
        _ => None,
    }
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
        (_, Shape::Cast(FpExt, x)) => narrowed(f, b, f.ty(x)).map(|y| f.fcmp(predicate, flags, x, y))?,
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
    let full =
        crate::analysis::range::Range::full(f.width(x)).filter(|_| f.width(x) <= bound.kind().precision().min(52))?;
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
    Some(super::bitwise::range_test(f, x, range))
}
