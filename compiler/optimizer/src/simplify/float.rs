//! Floating-point operators.

use flint_ir::Rounding;

use crate::analysis::denormals::{Mode, Modes};
use crate::analysis::values::{class, excluded_by};
use crate::prelude::*;

/// What becomes of floating-point exceptions.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Exceptions {
    Ignored,
    /// None may be added, but they may be lost.
    MayTrap,
    Strict,
}

/// What a constrained intrinsic says of the state in which it runs.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Environment {
    /// `None` if the program may set any.
    pub(super) rounding: Option<Rounding>,
    pub(super) exceptions: Exceptions,
}

impl Environment {
    /// That of the plain instructions.
    pub(super) const DEFAULT: Environment =
        Environment { rounding: Some(Rounding::NearestEven), exceptions: Exceptions::Ignored };
}

/// Whether an operation does arithmetic on floats, as opposed to moving them or changing their sign.
pub(super) fn is_arithmetic(f: &Func, op: Op, operands: &[Value]) -> bool {
    match op {
        Op::Binary(op) => op.is_float(),
        Op::FCmp(_) | Op::Cast(FpExt | FpTrunc) => true,
        Op::Call(_) => !matches!(
            f.module.as_intrinsic(operands[0]),
            Some(Intrinsic::Fabs | Intrinsic::CopySign | Intrinsic::IsFpClass)
        ),
        _ => false,
    }
}

/// A constant as arithmetic reads it or as it writes it, by `mode`. `None` if the function leaves that open.
pub(super) fn flushed(f: &mut Func, value: Value, mode: fn(Modes) -> Mode) -> Option<Value> {
    let ty = f.ty(value);
    if let Some(number) = f.float(value) {
        let number = mode(f.denormals().modes(number.kind())).apply(number)?;
        return Some(f.constant(ty, number));
    }
    let has_floats = f.ctx().is_float(f.ctx().scalar_type(ty)) || f.ctx().is_struct(ty);
    if !has_floats || f.is_undef(value) || f.is_zero(value) {
        return Some(value);
    }
    let mut parts = f.module.ctx.elements(value.as_const()?)?;
    for part in &mut parts {
        *part = flushed(f, (*part).into(), mode)?.as_const()?;
    }
    Some(f.module.ctx.aggregate(ty, &parts).into())
}

/// A NaN with its quiet bit set.
pub(super) fn quieted(nan: Float) -> Float {
    Float::from_bits(nan.kind(), nan.bits() | Float::nan(nan.kind()).bits())
}

/// What arithmetic makes of a constant whose every lane is a NaN or poison, or of `undef`.
pub(super) fn propagated_nan(f: &mut Func, value: Value) -> Option<Value> {
    let (ty, constant) = (f.ty(value), value.as_const()?);
    if let Some(nan) = f.float(value) {
        return nan.is_nan().then(|| f.constant(ty, quieted(nan)));
    } else if f.is_poison(value) {
        return Some(value);
    } else if f.ctx().is_undef_or_poison(constant) {
        return Some(f.constant(ty, Float::nan(f.ctx().float_kind(f.ctx().scalar_type(ty))?)));
    }
    let ConstantKind::Aggregate(lanes) = f.ctx().constant(constant) else { return None };
    if !f.is_float(value, Float::is_nan) {
        return None;
    }
    let mut lanes = lanes.to_vec();
    for lane in &mut lanes {
        *lane = propagated_nan(f, (*lane).into())?.as_const()?;
    }
    Some(f.module.ctx.aggregate(ty, &lanes).into())
}

/// The result of arithmetic with an operand that is poison, a NaN, `undef` or ruled out by the flags.
pub(super) fn with_special_operand(f: &mut Func, flags: Flags, operands: &[Value], env: Environment) -> Option<Value> {
    let (ty, excluded) = (f.ty(operands[0]), excluded_by(flags));
    let is_ruled_out = |&operand: &Value| {
        f.is_poison(operand)
            || (excluded != 0 && (f.is_undef(operand) || f.is_float(operand, |float| float.class() & excluded != 0)))
    };
    if operands.iter().any(is_ruled_out) {
        return Some(f.poison(ty));
    } else if env.exceptions == Exceptions::Strict {
        return None;
    }
    for &operand in operands {
        if (env == Environment::DEFAULT || !f.is_undef(operand))
            && let Some(nan) = propagated_nan(f, operand)
        {
            return Some(nan);
        }
    }
    None
}

pub(super) fn binary(f: &mut Func, op: BinaryOp, flags: Flags, a: Value, b: Value, env: Environment) -> Option<Value> {
    if let Some(found) = with_special_operand(f, flags, &[a, b], env) {
        return Some(found);
    }
    let (a, b) =
        if op.is_commutative() && a.as_const().is_some() && env == Environment::DEFAULT { (b, a) } else { (a, b) };
    if let Some(found) = with_zero(f, op, flags, a, b, env) {
        return Some(found);
    } else if env != Environment::DEFAULT {
        return None;
    }
    match op {
        FAdd | FSub => sum(f, op, flags, a, b),
        FMul => product(f, flags, a, b),
        _ => quotient(f, op, flags, a, b),
    }
}

fn is_zero(f: &Func, value: Value, is_negative: bool) -> bool {
    f.is_float(value, |float| float.is_zero() && float.is_negative() == is_negative)
}

fn is_one(f: &Func, value: Value) -> bool {
    f.is_float(value, |float| *float == Float::from_f64(float.kind(), 1.0))
}

/// `x` of `-x` or `0.0 - x`, which differ only for a zero.
fn negated(f: &Func, value: Value) -> Option<Value> {
    f.fneg_of(value).or_else(|| {
        f.operands_of(value, FSub).filter(|operands| f.is_float(operands.0, Float::is_zero)).map(|operands| operands.1)
    })
}

fn number(f: &mut Func, model: Value, number: f64) -> Option<Value> {
    let kind = f.ctx().float_kind(f.ctx().scalar_type(f.ty(model)))?;
    Some(f.constant_like(model, Float::from_f64(kind, number)))
}

/// Sums and differences with a zero, which are exact whatever the rounding, but for the sign of a zero result.
fn with_zero(f: &Func, op: BinaryOp, flags: Flags, a: Value, b: Value, env: Environment) -> Option<Value> {
    // A signalling NaN would raise an exception.
    if !matches!(op, FAdd | FSub) || !(env.exceptions == Exceptions::Ignored || flags.contains(Flags::NNAN)) {
        return None;
    }
    let nsz = flags.contains(Flags::NSZ);
    // Opposite zeros add up to -0.0 when rounding down, and to 0.0 otherwise.
    let keeps_zeros = nsz || env.rounding.is_some_and(|rounding| rounding != Rounding::Down);
    if is_zero(f, b, op == FAdd) {
        return keeps_zeros.then_some(a);
    } else if f.is_float(b, Float::is_zero) {
        return (nsz || f.float_classes(a) & class::NEGATIVE_ZERO == 0).then_some(a);
    } else if op == FAdd || !f.is_float(a, Float::is_zero) {
        return None;
    }
    if nsz { negated(f, b) } else { f.fneg_of(b).filter(|_| keeps_zeros && is_zero(f, a, true)) }
}

fn sum(f: &mut Func, op: BinaryOp, flags: Flags, a: Value, b: Value) -> Option<Value> {
    if flags.contains(Flags::NNAN) {
        let cancels = if op == FAdd { negated(f, a) == Some(b) || negated(f, b) == Some(a) } else { a == b };
        if cancels {
            return number(f, a, 0.0);
        } else if f.is_float(a, Float::is_infinite) {
            return Some(a);
        } else if f.is_float(b, Float::is_infinite) {
            return if op == FAdd { Some(b) } else { super::fold_constants(f, Op::FNeg, flags, f.ty(b), &[b]) };
        }
    }
    if !flags.contains(Flags::REASSOC | Flags::NSZ) {
        return None;
    }
    // (x - y) + y, y - (y - x) and (x + y) - y are x.
    let minuend =
        |whole, part| f.operands_of(whole, FSub).filter(|operands| operands.1 == part).map(|operands| operands.0);
    if op == FAdd {
        return minuend(a, b).or(minuend(b, a));
    }
    f.operands_of(b, FSub).filter(|operands| operands.0 == a).map(|operands| operands.1).or(f.partner(a, FAdd, b))
}

fn product(f: &mut Func, flags: Flags, a: Value, b: Value) -> Option<Value> {
    if is_one(f, b) {
        return Some(a);
    } else if f.is_float(b, Float::is_zero) {
        if flags.contains(Flags::NNAN | Flags::NSZ) {
            return number(f, a, 0.0);
        }
        // An infinity would make a NaN.
        let harmless = if flags.contains(Flags::NNAN) { class::NAN | class::INFINITE } else { 0 };
        let classes = f.float_classes(a) & !excluded_by(flags) & !harmless;
        return match classes {
            _ if classes & (class::NAN | class::INFINITE) != 0 => None,
            _ if flags.contains(Flags::NSZ) => number(f, a, 0.0),
            _ if classes & class::NEGATIVE == 0 => Some(b),
            _ if classes & class::POSITIVE == 0 => super::fold_constants(f, Op::FNeg, flags, f.ty(b), &[b]),
            _ => None,
        };
    }
    match f.shape(a) {
        Shape::Intrinsic(Intrinsic::Sqrt, x, _)
            if a == b && flags.contains(Flags::REASSOC | Flags::NSZ | Flags::NNAN) =>
        {
            Some(x)
        }
        _ => None,
    }
}

fn quotient(f: &mut Func, op: BinaryOp, flags: Flags, a: Value, b: Value) -> Option<Value> {
    match op {
        FDiv if is_one(f, b) => Some(a),
        _ if !flags.contains(Flags::NNAN) => None,
        FDiv if flags.contains(Flags::NSZ) && f.is_float(a, Float::is_zero) => number(f, a, 0.0),
        FDiv if a == b => number(f, a, 1.0),
        FDiv if negated(f, a) == Some(b) || negated(f, b) == Some(a) => number(f, a, -1.0),
        FDiv if f.is_float(b, Float::is_zero) && flags.contains(Flags::NINF) => Some(f.poison(f.ty(a))),
        FDiv => f.partner(a, FMul, b).filter(|_| flags.contains(Flags::REASSOC)),
        _ if is_zero(f, a, false) => number(f, a, 0.0),
        _ if is_zero(f, a, true) => number(f, a, -0.0),
        _ => None,
    }
}
