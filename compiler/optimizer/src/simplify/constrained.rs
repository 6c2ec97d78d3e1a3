//! The constrained floating-point intrinsics, which name their rounding and what becomes of their exceptions.

use flint_ir::{Rounded, Rounding};

use super::float::{self, Environment, Exceptions};
use crate::prelude::*;

use Intrinsic as I;

fn operator(intrinsic: Intrinsic) -> Option<BinaryOp> {
    Some(match intrinsic {
        I::ConstrainedFAdd => FAdd,
        I::ConstrainedFSub => FSub,
        I::ConstrainedFMul => FMul,
        I::ConstrainedFDiv => FDiv,
        I::ConstrainedFRem => FRem,
        _ => return None,
    })
}

fn text<'a>(f: &'a Func, value: Value) -> Option<&'a [u8]> {
    f.ctx().md_as_string(f.as_metadata(value)?)
}

/// What the trailing arguments say. An intrinsic that takes no rounding mode does not depend on one.
fn environment(f: &Func, args: &[Value]) -> Option<Environment> {
    let [.., rounding, exceptions] = *args else { return None };
    let exceptions = match text(f, exceptions)? {
        b"fpexcept.ignore" => Exceptions::Ignored,
        b"fpexcept.maytrap" => Exceptions::MayTrap,
        _ => Exceptions::Strict,
    };
    let rounding = match text(f, rounding).and_then(|text| text.strip_prefix(b"round.")) {
        None | Some(b"tonearest") => Some(Rounding::NearestEven),
        Some(b"tonearestaway") => Some(Rounding::NearestAway),
        Some(b"downward") => Some(Rounding::Down),
        Some(b"upward") => Some(Rounding::Up),
        Some(b"towardzero") => Some(Rounding::TowardZero),
        Some(_) => None,
    };
    Some(Environment { rounding, exceptions })
}

pub(super) fn simplify(f: &mut Func, intrinsic: Intrinsic, flags: Flags, ty: Type, args: &[Value]) -> Option<Value> {
    let env = environment(f, args)?;
    let operands: List<Value> = args.iter().copied().take_while(|arg| !matches!(arg, Value::Meta(_))).collect();
    if operands.iter().all(|operand| operand.as_const().is_some()) && !f.may_flush_denormals() {
        let predicate = args
            .get(2)
            .and_then(|&name| text(f, name))
            .and_then(|name| FloatPredicate::ALL.iter().copied().find(|predicate| predicate.name().as_bytes() == name));
        if let Some(folded) = fold(f, intrinsic, predicate, env, ty, &operands) {
            return Some(folded.into());
        }
    }
    match (intrinsic, &operands[..]) {
        (_, &[a, b]) if let Some(op) = operator(intrinsic) => {
            let plain = if env == Environment::DEFAULT {
                super::fold_constants(f, Op::Binary(op), flags, ty, &[a, b])
            } else {
                None
            };
            plain.or_else(|| float::binary(f, op, flags, a, b, env))
        }
        (I::ConstrainedFma, _) => float::with_special_operand(f, flags, &operands, env),
        (I::ConstrainedLdexp, &[a, power]) => super::float_calls::scaled(f, a, power, true),
        _ => None,
    }
}

/// The result for constants, unless it depends on the rounding mode or an exception is wanted.
fn fold(
    f: &mut Func,
    intrinsic: Intrinsic,
    predicate: Option<FloatPredicate>,
    env: Environment,
    ty: Type,
    operands: &[Value],
) -> Option<Constant> {
    if let Some((length, false)) = f.ctx().vector_shape(ty) {
        let mut lanes = Vec::new();
        for lane in 0..length.into() {
            let of_lane = |operand: &Value| Some(f.module.ctx.element(operand.as_const()?, lane)?.into());
            let operands: List<Value> = operands.iter().map(of_lane).collect::<Option<_>>()?;
            lanes.push(fold(f, intrinsic, predicate, env, f.ctx().scalar_type(ty), &operands)?);
        }
        return Some(f.module.ctx.aggregate(ty, &lanes));
    }
    let floats: List<Float> =
        operands.iter().map(|&operand| f.ctx().as_float(operand.as_const()?)).collect::<Option<_>>()?;
    let is_strict = env.exceptions == Exceptions::Strict;
    if let (I::ConstrainedFcmp | I::ConstrainedFcmps, &[a, b]) = (intrinsic, &floats[..]) {
        let is_invalid = |x: Float| if intrinsic == I::ConstrainedFcmp { x.is_signaling() } else { x.is_nan() };
        let raises = is_invalid(a) || is_invalid(b);
        return if raises && is_strict { None } else { Some(Constant::bool(predicate?.holds_for(a.compare(&b)))) };
    }
    let result = evaluate(intrinsic, &floats, env.rounding.unwrap_or(Rounding::NearestEven))?;
    if env.rounding.is_none() {
        for rounding in [Rounding::Down, Rounding::Up] {
            if result.raises || evaluate(intrinsic, &floats, rounding)?.value != result.value {
                return None;
            }
        }
    }
    if result.raises && is_strict { None } else { Some(f.module.ctx.float(result.value)) }
}

fn evaluate(intrinsic: Intrinsic, args: &[Float], rounding: Rounding) -> Option<Rounded> {
    let whole = |x: Float, rounding| match x.is_signaling() {
        true => Rounded { value: Float::nan(x.kind()), raises: true },
        false => {
            let value = x.round(rounding);
            Rounded { value, raises: intrinsic == I::ConstrainedRint && value != x }
        }
    };
    Some(match (intrinsic, args) {
        (_, &[a, b]) => a.rounded_binary(operator(intrinsic)?, &b, rounding)?,
        (I::ConstrainedFma | I::ConstrainedFMulAdd, &[a, b, c]) => a.rounded_mul_add(&b, &c, rounding),
        (I::ConstrainedFloor, &[x]) => whole(x, Rounding::Down),
        (I::ConstrainedCeil, &[x]) => whole(x, Rounding::Up),
        (I::ConstrainedTrunc, &[x]) => whole(x, Rounding::TowardZero),
        (I::ConstrainedRound, &[x]) => whole(x, Rounding::NearestAway),
        (I::ConstrainedRoundEven, &[x]) => whole(x, Rounding::NearestEven),
        (I::ConstrainedRint | I::ConstrainedNearbyInt, &[x]) => whole(x, rounding),
        _ => return None,
    })
}
