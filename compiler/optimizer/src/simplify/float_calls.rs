//! Intrinsics on floats.

use super::Query;
use super::float::{Environment, propagated_nan, with_special_operand};
use crate::analysis::values::is_rounding;
use crate::prelude::*;

use Intrinsic as I;

pub(super) fn simplify(f: &mut Func, intrinsic: Intrinsic, query: Query, args: &[Value]) -> Option<Value> {
    match (intrinsic, args) {
        (I::Fma | I::FMulAdd, &[_, _, _]) => with_special_operand(f, query.flags, args, Environment::DEFAULT),
        (I::MinNum | I::MaxNum | I::Minimum | I::Maximum | I::MinimumNum | I::MaximumNum, &[a, b]) => {
            min_max(f, intrinsic, query.flags, a, b).or_else(|| min_max(f, intrinsic, query.flags, b, a))
        }
        (I::CopySign, &[a, b]) => (a == b || f.fneg_of(a) == Some(b) || f.fneg_of(b) == Some(a)).then_some(b),
        (I::Powi, &[a, power]) if f.is_one(power) => Some(a),
        (I::Powi, &[_, power]) if f.is_zero(power) => {
            let kind = f.ctx().float_kind(f.ctx().scalar_type(query.ty))?;
            Some(f.constant(query.ty, Float::from_f64(kind, 1.0)))
        }
        (I::Ldexp, &[a, power]) => scaled(f, a, power, false),
        (I::Fabs, &[a]) => (query.site.place(f).float_sign(a) == Some(false)).then_some(a),
        (_, &[a]) => of_call(f, intrinsic, query.flags, a),
        _ => None,
    }
}

/// A function of one argument that repeats or undoes what made the argument.
fn of_call(f: &Func, intrinsic: Intrinsic, flags: Flags, a: Value) -> Option<Value> {
    let (inner, x, y) = match f.shape(a) {
        Shape::Cast(SiToFp | UiToFp, _) => return is_rounding(intrinsic).then_some(a),
        Shape::Intrinsic(inner, x, y) => (inner, x, y),
        _ => return None,
    };
    let is_power_of = |base| f.is_float(x, |float| *float == Float::from_f64(float.kind(), base));
    match (intrinsic, inner) {
        (I::Canonicalize | I::ArithmeticFence, _) if inner == intrinsic => Some(a),
        _ if is_rounding(intrinsic) && is_rounding(inner) => Some(a),
        _ if !flags.contains(Flags::REASSOC) => None,
        (I::Exp, I::Log) | (I::Exp2, I::Log2) | (I::Exp10, I::Log10) => Some(x),
        (I::Log, I::Exp) | (I::Log2, I::Exp2) | (I::Log10, I::Exp10) => Some(x),
        (I::Log2, I::Pow) if is_power_of(2.0) => Some(y),
        (I::Log10, I::Pow) if is_power_of(10.0) => Some(y),
        _ => None,
    }
}

/// `ldexp`. A strict one keeps its quieting of NaNs and its flushing of denormals.
pub(super) fn scaled(f: &mut Func, a: Value, power: Value, is_strict: bool) -> Option<Value> {
    if f.is_poison(a) || f.is_poison(power) {
        Some(if is_strict { a } else { f.poison(f.ty(a)) })
    } else if f.is_undef(a) {
        propagated_nan(f, a)
    } else if f.is_float(a, |float| float.is_zero() || float.is_infinite()) {
        Some(a)
    } else if is_strict {
        None
    } else if f.is_undef(power) {
        Some(a)
    } else {
        propagated_nan(f, a).or(f.is_zero(power).then_some(a))
    }
}

fn min_max(f: &mut Func, intrinsic: Intrinsic, flags: Flags, a: Value, b: Value) -> Option<Value> {
    let keeps_nan = matches!(intrinsic, I::Minimum | I::Maximum);
    let is_min = matches!(intrinsic, I::MinNum | I::Minimum | I::MinimumNum);
    if a == b {
        return Some(a);
    } else if let Shape::Intrinsic(inner, x, y) = f.shape(a)
        && inner == intrinsic
    {
        // max(max(x, y), x) and max(max(x, y), min(x, y)) are max(x, y).
        let is_of_both = matches!(f.shape(b), Shape::Intrinsic(other, p, q)
            if (other == intrinsic || other == opposite(intrinsic)) && [(x, y), (y, x)].contains(&(p, q)));
        if b == x || b == y || is_of_both {
            return Some(a);
        }
    }
    if f.is_float(b, Float::is_nan) {
        return if keeps_nan { propagated_nan(f, b) } else { Some(a) };
    }
    // Without infinities, the largest finite number is as good as one.
    let is_extreme =
        |float: &Float| float.is_infinite() || (flags.contains(Flags::NINF) && float.abs().next_up().is_infinite());
    for wins in [true, false] {
        let is_decided = wins != keeps_nan || flags.contains(Flags::NNAN);
        if is_decided && f.is_float(b, |float| is_extreme(float) && (float.is_negative() == is_min) == wins) {
            return Some(if wins { b } else { a });
        }
    }
    None
}

fn opposite(intrinsic: Intrinsic) -> Intrinsic {
    match intrinsic {
        I::MinNum => I::MaxNum,
        I::MaxNum => I::MinNum,
        I::Minimum => I::Maximum,
        I::Maximum => I::Minimum,
        I::MinimumNum => I::MaximumNum,
        _ => I::MinimumNum,
    }
}
