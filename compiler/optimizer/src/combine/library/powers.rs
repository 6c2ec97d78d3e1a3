//! Powers, roots and logarithms. Where a rule is not exact it needs `afn` or `reassoc`, and then `errno` may differ too.

use super::math::{Function, Math};
use crate::analysis::values::class;
use crate::prelude::*;

use Intrinsic as I;

/// A constant that a double holds exactly.
fn real(f: &Func, value: Value) -> Option<f64> {
    let (number, is_exact) = f.float(value)?.convert_checked(flint_ir::FloatKind::Double);
    is_exact.then(|| number.to_f64())
}

/// The `int` that a float was converted from.
fn converted_int(f: &mut Func, value: Value) -> Option<Value> {
    let Shape::Cast(op @ (SiToFp | UiToFp), x) = f.shape(value) else { return None };
    let (is_signed, width) = (op == SiToFp || f.has(value, Flags::NNEG), super::routines::int_width(f));
    if f.width(x) + u32::from(!is_signed) > width {
        return None;
    }
    let int = f.module.ctx.int_type(width);
    let int = f.module.ctx.shaped_like(f.ty(x), int);
    Some(f.cast(if op == SiToFp { SExt } else { ZExt }, x, int))
}

/// 2 to the power of an integer is `ldexp(1, n)`. An integer that the conversion rounds is too large to matter.
pub(super) fn power_of_two(f: &mut Func, math: &Math, exponent: Value) -> Option<Value> {
    let (count, one) = (converted_int(f, exponent)?, math.real(f, 1.0));
    math.alike(f, I::Ldexp, &[one, count])
}

pub(super) fn power(f: &mut Func, math: &Math) -> Option<Value> {
    let (base, exponent, flags) = (math.args[0], math.args[1], math.flags);
    if let Some(value) = of_constant(f, math) {
        return Some(value);
    } else if let Some(inner) = Math::of(f, base).filter(|inner| (inner.flags & flags).contains(Flags::FAST))
        && let Function::Known(exp @ (I::Exp | I::Exp2)) = inner.function
        && f.has_one_use(base)
    {
        // (e ^ x) ^ y is e ^ (x * y).
        let product = f.flagged(FMul, flags, inner.args[0], exponent);
        let value = inner.alike(f, exp, &[product])?;
        f.discard(inner.inst);
        return Some(value);
    }
    let (is_loose, one) = (flags.contains(Flags::AFN), math.real(f, 1.0));
    let Some(number) = real(f, exponent) else {
        let count = converted_int(f, exponent).filter(|&count| is_loose && !f.is_vector(count))?;
        return Some(math.intrinsic(f, I::Powi, &[base, count]));
    };
    let cannot_fail = !math.may_set_errno || is_loose || flags.contains(Flags::NINF);
    if number == 0.0 || number == 1.0 {
        Some(if number == 0.0 { one } else { base })
    } else if number == 2.0 && cannot_fail {
        Some(f.flagged(FMul, flags, base, base))
    } else if number == -1.0 && cannot_fail {
        Some(f.flagged(FDiv, flags, one, base))
    } else if number == 0.5 {
        half_power(f, math)
    } else if number == -0.5 && flags.intersects(Flags::AFN | Flags::REASSOC) {
        let root = half_power(f, math)?;
        Some(f.flagged(FDiv, flags, one, root))
    } else if is_loose && (2.0 * number).fract() == 0.0 && number.abs() < f64::from(i16::MAX) {
        let root = if number.fract() == 0.0 { None } else { Some(math.alike(f, I::Sqrt, &[base])?) };
        let int = f.module.ctx.int_type(super::routines::int_width(f));
        let count = f.constant(int, number.floor() as i64);
        let whole = math.intrinsic(f, I::Powi, &[base, count]);
        Some(root.map_or(whole, |root| f.flagged(FMul, flags, whole, root)))
    } else {
        None
    }
}

/// A power of a constant is a power of 2.
fn of_constant(f: &mut Func, math: &Math) -> Option<Value> {
    let (base, exponent) = (real(f, math.args[0]).filter(|base| base.is_normal() && *base > 0.0)?, math.args[1]);
    let scale = base.log2();
    if base == 1.0 {
        return Some(math.args[0]);
    } else if base == 2.0 {
        return power_of_two(f, math, exponent).or_else(|| math.alike(f, I::Exp2, &[exponent]));
    }
    let is_power_of_two = scale.fract() == 0.0 && scale.exp2() == base;
    // A product with a power of two is not rounded, but it may overflow without a word.
    let is_exact = is_power_of_two && (scale.abs() as u32).is_power_of_two() && (!math.may_set_errno || base == 0.5);
    let is_close = math.flags.contains(Flags::AFN) && (is_power_of_two || math.flags.contains(Flags::NNAN));
    if !is_exact && !is_close {
        return None;
    }
    let scale = math.real(f, scale);
    let scaled = f.flagged(FMul, if is_close { math.flags } else { math.flags - Flags::NINF }, exponent, scale);
    math.alike(f, I::Exp2, &[scaled])
}

/// The square root, but for -0 and -inf, whose powers are positive.
fn half_power(f: &mut Func, math: &Math) -> Option<Value> {
    let base = math.args[0];
    let is_finite = math.flags.contains(Flags::NINF) || f.at(math.inst).float_classes(base) & class::INFINITE == 0;
    if math.may_set_errno && !is_finite {
        return None;
    }
    let mut root = math.alike(f, I::Sqrt, &[base])?;
    if !math.flags.contains(Flags::NSZ) {
        root = math.intrinsic(f, I::Fabs, &[root]);
    }
    if math.flags.contains(Flags::NINF) || (is_finite && math.may_set_errno) {
        return Some(root);
    }
    let (lowest, highest) = (math.real(f, f64::NEG_INFINITY), math.real(f, f64::INFINITY));
    let is_lowest = f.fcmp(FloatPredicate::Oeq, math.flags, base, lowest);
    Some(f.compute(Op::Select, math.flags, math.ty, &[is_lowest, highest, root]))
}

pub(super) fn root(f: &mut Func, math: &Math) -> Option<Value> {
    let value = math.args[0];
    if let Some(inner) = Math::of(f, value).filter(|inner| (inner.flags & math.flags).contains(Flags::REASSOC))
        && let Function::Known(I::Exp | I::Exp2 | I::Exp10) = inner.function
        && f.has_one_use(value)
    {
        // sqrt(e ^ x) is e ^ (x / 2).
        let half = math.real(f, 0.5);
        let halved = f.before(inner.inst).flagged(FMul, math.flags, inner.args[0], half);
        f.substitute_operand(inner.inst, 1, halved);
        return Some(value);
    }
    // sqrt(x * x * y) is |x| * sqrt(y).
    let is_fast = |value: Value| f.has(value, Flags::FAST);
    let (a, b) = f.operands_of(value, FMul).filter(|_| is_fast(value) && is_fast(math.inst.into()))?;
    if a == b {
        return Some(math.intrinsic(f, I::Fabs, &[a]));
    }
    let squared = |value| f.operands_of(value, FMul).filter(|(x, y)| x == y && is_fast(value));
    let (x, rest) = squared(a).map(|(x, _)| (x, b)).or(squared(b).map(|(x, _)| (x, a)))?;
    let (size, root) = (math.intrinsic(f, I::Fabs, &[x]), math.intrinsic(f, I::Sqrt, &[rest]));
    Some(f.flagged(FMul, math.flags, size, root))
}

/// log(x ^ y) is y * log(x).
pub(super) fn logarithm(f: &mut Func, math: &Math, log: Intrinsic) -> Option<Value> {
    let inner = Math::of(f, math.args[0]).filter(|inner| (inner.flags & math.flags).contains(Flags::FAST))?;
    let Function::Known(function) = inner.function else { return None };
    let (base, exponent) = match function {
        _ if !f.has_one_use(inner.inst) => return None,
        I::Pow => (inner.args[0], inner.args[1]),
        I::Powi if !f.is_vector(inner.inst) => (inner.args[0], inner.args[1]),
        I::Exp => (math.real(f, std::f64::consts::E), inner.args[0]),
        I::Exp2 => (math.real(f, 2.0), inner.args[0]),
        I::Exp10 => (math.real(f, 10.0), inner.args[0]),
        _ => return None,
    };
    let factor = math.intrinsic(f, log, &[base]);
    let exponent = f.cast(SiToFp, exponent, math.ty);
    f.discard(inner.inst);
    Some(f.flagged(FMul, math.flags, exponent, factor))
}
