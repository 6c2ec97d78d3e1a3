//! Floating-point operators and comparisons.

use crate::analysis::denormals::{Mode, Modes};
use crate::analysis::values::{class, excluded_by};
use crate::prelude::*;

/// Poison, if a constant operand is one that the fast-math flags rule out.
pub(super) fn checked(f: &mut Func, flags: Flags, operands: &[Value]) -> Option<Value> {
    let excluded = excluded_by(flags);
    let broken = |&operand: &Value| f.is_undef(operand) || f.is_float(operand, |float| float.class() & excluded != 0);
    let arithmetic = excluded != 0 && operands.len() == 2;
    let ty = f.ty(*operands.first().filter(|_| arithmetic && operands.iter().any(broken))?);
    Some(f.poison(ty))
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

pub(super) fn binary(f: &mut Func, op: BinaryOp, flags: Flags, a: Value, b: Value) -> Option<Value> {
    let (ty, kind) = (f.ty(a), f.ctx().float_kind(f.ctx().scalar_type(f.ty(a)))?);
    if f.is_poison(a) || f.is_poison(b) {
        return Some(f.poison(ty));
    } else if let Some(poison) = checked(f, flags, &[a, b]) {
        return Some(poison);
    }
    for operand in [a, b] {
        if let Some(nan) = f.float(operand).filter(Float::is_nan).or(f.is_undef(operand).then(|| Float::nan(kind))) {
            return Some(f.constant(ty, quieted(nan)));
        }
    }
    let (a, b) = if op.is_commutative() && a.as_const().is_some() { (b, a) } else { (a, b) };
    let (nnan, nsz, loose) =
        (flags.contains(Flags::NNAN), flags.contains(Flags::NSZ), flags.contains(Flags::REASSOC | Flags::NSZ));
    let is_zero = |value, negative| f.is_float(value, |float| float.is_zero() && float.is_negative() == negative);
    let any_zero = |value| f.is_float(value, Float::is_zero);
    let is_one = |value| f.is_float(value, |float| *float == Float::from_f64(kind, 1.0));
    let negated = |value| {
        f.fneg_of(value)
            .or(f.operands_of(value, FSub).filter(|operands| any_zero(operands.0)).map(|operands| operands.1))
    };
    let opposite = negated(a) == Some(b) || negated(b) == Some(a);
    let undone = |whole, inner, part| {
        f.operands_of(whole, inner).filter(|operands| operands.1 == part).map(|operands| operands.0)
    };
    let number = match op {
        FAdd | FSub if is_zero(b, op == FAdd) => return Some(a),
        FAdd | FSub if any_zero(b) && (nsz || f.float_classes(a) & class::NEGATIVE_ZERO == 0) => return Some(a),
        FAdd if nnan && f.is_float(b, Float::is_infinite) => return Some(b),
        FAdd if nnan && opposite => 0.0,
        FAdd => return undone(a, FSub, b).or(undone(b, FSub, a)).filter(|_| loose),
        FSub if is_zero(a, true)
            && let Some(x) = f.fneg_of(b) =>
        {
            return Some(x);
        }
        FSub if nsz
            && any_zero(a)
            && let Some(x) = negated(b) =>
        {
            return Some(x);
        }
        FSub if nnan && a == b => 0.0,
        FSub if nnan && f.is_float(a, Float::is_infinite) => return Some(a),
        FSub if nnan && let Some(infinity) = f.float(b).filter(Float::is_infinite) => -infinity.to_f64(),
        FSub => {
            let twice = f.operands_of(b, FSub).filter(|operands| operands.0 == a).map(|operands| operands.1);
            return twice.or(f.partner(a, FAdd, b)).filter(|_| loose);
        }
        FMul | FDiv if is_one(b) => return Some(a),
        FMul if any_zero(b) && nnan && nsz => 0.0,
        FMul if any_zero(b)
            && f.float_classes(a) & !excluded_by(flags) & (class::NAN | class::INFINITE | class::NEGATIVE) == 0 =>
        {
            return Some(b);
        }
        FMul => match f.shape(a) {
            Shape::Intrinsic(Intrinsic::Sqrt, x, _) if a == b && loose && nnan => return Some(x),
            _ => return None,
        },
        _ if !nnan => return None,
        FDiv if nsz && any_zero(a) => 0.0,
        FDiv if a == b => 1.0,
        FDiv if opposite => -1.0,
        FDiv if any_zero(b) && flags.contains(Flags::NINF) => return Some(f.poison(ty)),
        FDiv => return f.partner(a, FMul, b).filter(|_| flags.contains(Flags::REASSOC)),
        _ if is_zero(a, false) => 0.0,
        _ if is_zero(a, true) => -0.0,
        _ => return None,
    };
    Some(f.constant(ty, Float::from_f64(kind, number)))
}

const EQUAL: u8 = 1;
const GREATER: u8 = 2;
const LESS: u8 = 4;
const UNORDERED: u8 = 8;

/// Ranks a class on the number line. Both zeros rank alike, and a rank that holds one number only is even.
fn rank(class: u32) -> u32 {
    [0, 0, 0, 1, 3, 4, 4, 5, 7, 8][class.trailing_zeros() as usize]
}

/// The orders that numbers of these classes can be in.
fn possible_orders(a: u32, b: u32) -> u8 {
    let ranks = |classes: u32| (2..10).map(|bit| 1 << bit).filter(move |class| classes & class != 0).map(rank);
    let pairs = ranks(a).flat_map(|x| ranks(b).map(move |y| (x, y)));
    pairs.fold(if (a | b) & class::NAN != 0 { UNORDERED } else { 0 }, |orders, (x, y)| {
        orders
            | match x.cmp(&y) {
                std::cmp::Ordering::Less => LESS,
                std::cmp::Ordering::Greater => GREATER,
                std::cmp::Ordering::Equal if x % 2 == 0 => EQUAL,
                std::cmp::Ordering::Equal => LESS | EQUAL | GREATER,
            }
    })
}

pub(super) fn compare(f: &mut Func, predicate: FloatPredicate, flags: Flags, a: Value, b: Value) -> Option<Value> {
    let ty = f.condition_type(a);
    if f.is_poison(a) || f.is_poison(b) {
        return Some(f.poison(ty));
    }
    let [first, second] =
        [a, b].map(|x| if f.is_undef(x) { class::NAN } else { f.float_classes(x) & !excluded_by(flags) });
    let mut orders = possible_orders(first, second) & if a == b { EQUAL | UNORDERED } else { !0 };
    // The lesser of anything and a constant is less than a greater constant.
    if let (Shape::Intrinsic(intrinsic @ (Intrinsic::MinNum | Intrinsic::MaxNum), _, limit), Some(bound)) =
        (f.shape(a), f.float(b).filter(|_| !f.may_flush_denormals()))
    {
        match (intrinsic, f.float(limit).and_then(|limit| limit.compare(&bound))) {
            (Intrinsic::MinNum, Some(std::cmp::Ordering::Less)) => orders = LESS,
            (Intrinsic::MaxNum, Some(std::cmp::Ordering::Greater)) => orders = GREATER,
            _ => {}
        }
    }
    let holding = orders & predicate as u8;
    (holding == 0 || holding == orders).then(|| f.constant(ty, holding != 0))
}
