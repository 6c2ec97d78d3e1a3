//! What each operation computes on scalars. The constant folder and the interpreter both use this.

use crate::{BinaryOp, CastOp, Flags, Float, FloatKind, Int, IntPredicate, Intrinsic, Rounding, TypeKind};

/// A number.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Scalar {
    /// An integer.
    Int(Int),
    /// A floating-point number.
    Float(Float),
}

/// Why an operation has no number for its result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// The result is poison.
    Poison,
    /// Undefined behaviour: the divisor is zero.
    DivisionByZero,
    /// Undefined behaviour: the least signed value is divided by minus one.
    DivisionOverflow,
}

/// An integer operator. It panics on a floating-point one.
pub fn int_binary(op: BinaryOp, flags: Flags, a: &Int, b: &Int) -> Result<Int, Fault> {
    use BinaryOp::*;
    let wraps = |overflows: &dyn Fn(bool) -> bool| {
        flags.contains(Flags::NUW) && overflows(false) || flags.contains(Flags::NSW) && overflows(true)
    };
    let exact = flags.contains(Flags::EXACT);
    let count = b.to_u64().map_or(u32::MAX, |count| count.min(u32::MAX.into()) as u32);
    let (result, poison) = match op {
        _ if op.is_division() && b.is_zero() => return Err(Fault::DivisionByZero),
        SDiv | SRem if a.is_signed_min() && b.is_all_ones() => return Err(Fault::DivisionOverflow),
        Shl | LShr | AShr if count >= a.width() => return Err(Fault::Poison),
        Add => (a.add(b), wraps(&|signed| a.add_overflows(b, signed))),
        Sub => (a.sub(b), wraps(&|signed| a.sub_overflows(b, signed))),
        Mul => (a.mul(b), wraps(&|signed| a.mul_overflows(b, signed))),
        Shl => (a.shl(count), wraps(&|signed| a.shl_overflows(count, signed))),
        LShr => (a.lshr(count), exact && a.trailing_zeros() < count),
        AShr => (a.ashr(count), exact && a.trailing_zeros() < count),
        UDiv => (a.udiv(b), exact && !a.urem(b).is_zero()),
        SDiv => (a.sdiv(b), exact && !a.srem(b).is_zero()),
        URem => (a.urem(b), false),
        SRem => (a.srem(b), false),
        And => (a.and(b), false),
        Or => (a.or(b), flags.contains(Flags::DISJOINT) && !a.and(b).is_zero()),
        Xor => (a.xor(b), false),
        FAdd | FSub | FMul | FDiv | FRem => panic!("{} is no integer operator", op.name()),
    };
    if poison { Err(Fault::Poison) } else { Ok(result) }
}

/// A floating-point operator. It panics on an integer one.
pub fn float_binary(op: BinaryOp, a: &Float, b: &Float) -> Float {
    match op {
        BinaryOp::FAdd => a.add(b),
        BinaryOp::FSub => a.sub(b),
        BinaryOp::FMul => a.mul(b),
        BinaryOp::FDiv => a.div(b),
        BinaryOp::FRem => a.rem(b),
        _ => panic!("{} is no floating-point operator", op.name()),
    }
}

/// `icmp`. For `fcmp`, see [`FloatPredicate::holds_for`](crate::FloatPredicate::holds_for).
pub fn int_compare(predicate: IntPredicate, a: &Int, b: &Int) -> bool {
    predicate.holds_for(if predicate.is_signed() { a.scmp(b) } else { a.ucmp(b) })
}

/// A conversion between integers and floats, or `None` if it involves another kind of type.
pub fn cast(op: CastOp, flags: Flags, value: &Scalar, to: &TypeKind) -> Option<Result<Scalar, Fault>> {
    let (result, poison) = match (value, to) {
        (Scalar::Int(value), _) if flags.contains(Flags::NNEG) && value.is_negative() => (None, true),
        (Scalar::Int(value), &TypeKind::Int(width)) => {
            let result = if op == CastOp::SExt { value.sext_or_trunc(width) } else { value.zext_or_trunc(width) };
            let lost = flags.contains(Flags::NUW) && result.zext_or_trunc(value.width()) != *value
                || flags.contains(Flags::NSW) && result.sext_or_trunc(value.width()) != *value;
            (Some(Scalar::Int(result)), lost)
        }
        (Scalar::Int(value), &TypeKind::Float(kind)) if op == CastOp::BitCast => {
            (Some(Scalar::Float(Float::from_bits(kind, value.low_u128()))), false)
        }
        (Scalar::Int(value), &TypeKind::Float(kind)) => {
            (Some(Scalar::Float(Float::from_int(kind, value, op == CastOp::SiToFp))), false)
        }
        (Scalar::Float(value), &TypeKind::Int(width)) if op == CastOp::BitCast => {
            (Some(Scalar::Int(Int::from_u128(width, value.bits()))), false)
        }
        (Scalar::Float(value), &TypeKind::Int(width)) => {
            (value.to_int(width, op == CastOp::FpToSi).map(Scalar::Int), false)
        }
        (Scalar::Float(value), &TypeKind::Float(kind)) if op == CastOp::BitCast => {
            (Some(Scalar::Float(Float::from_bits(kind, value.bits()))), false)
        }
        (Scalar::Float(value), &TypeKind::Float(kind)) => (Some(Scalar::Float(value.convert(kind))), false),
        _ => return None,
    };
    Some(result.filter(|_| !poison).ok_or(Fault::Poison))
}

/// The wrapped result and the overflow bit of an `llvm.*.with.overflow` intrinsic, or `None` for another.
pub fn with_overflow(intrinsic: Intrinsic, a: &Int, b: &Int) -> Option<(Int, bool)> {
    let (op, signed) = intrinsic.overflow_op()?;
    Some(match op {
        BinaryOp::Add => (a.add(b), a.add_overflows(b, signed)),
        BinaryOp::Sub => (a.sub(b), a.sub_overflows(b, signed)),
        _ => (a.mul(b), a.mul_overflows(b, signed)),
    })
}

/// One lane of an intrinsic that works lane by lane and gives a number of type `result`, or `None` for another.
///
/// Transcendental functions use the host's, in `double`, and so are `None` for wider formats.
pub fn intrinsic(intrinsic: Intrinsic, args: &[Scalar], result: &TypeKind) -> Option<Result<Scalar, Fault>> {
    let ints: Vec<&Int> =
        args.iter().filter_map(|arg| if let Scalar::Int(int) = arg { Some(int) } else { None }).collect();
    let floats: Vec<Float> =
        args.iter().filter_map(|arg| if let Scalar::Float(f) = arg { Some(*f) } else { None }).collect();
    match *result {
        TypeKind::Int(width) if floats.is_empty() => Some(int_intrinsic(intrinsic, &ints, width)?.map(Scalar::Int)),
        TypeKind::Int(width) => Some(float_to_int_intrinsic(intrinsic, floats[0], &ints, width)?.map(Scalar::Int)),
        TypeKind::Float(kind) => float_intrinsic(intrinsic, &floats, &ints, kind).map(|value| Ok(Scalar::Float(value))),
        _ => None,
    }
}

fn clamp(value: &num_bigint::BigInt, width: u32, signed: bool) -> Int {
    let (low, high) = match signed {
        true => (Int::signed_min(width).signed(), Int::signed_max(width).signed()),
        false => (0.into(), Int::all_ones(width).unsigned()),
    };
    Int::from_big(width, value.clamp(&low, &high))
}

fn int_intrinsic(intrinsic: Intrinsic, args: &[&Int], width: u32) -> Option<Result<Int, Fault>> {
    use Intrinsic::*;
    let pick = |first: bool| args[usize::from(!first)].clone();
    let count = |count: u32| Int::new(width, count.into());
    Some(Ok(match (intrinsic, args) {
        (Abs, [a, strict]) if strict.is_one() && a.is_signed_min() => return Some(Err(Fault::Poison)),
        (Ctlz | Cttz, [a, strict]) if strict.is_one() && a.is_zero() => return Some(Err(Fault::Poison)),
        (UShlSat | SShlSat, [_, b]) if b.to_u64().is_none_or(|b| b >= width.into()) => return Some(Err(Fault::Poison)),
        (Abs, [a, _]) => a.abs(),
        (Ctlz, [a, _]) => count(a.leading_zeros()),
        (Cttz, [a, _]) => count(a.trailing_zeros()),
        (Ctpop, [a]) => count(a.count_ones()),
        (Bswap, [a]) => a.swap_bytes(),
        (BitReverse, [a]) => a.reverse_bits(),
        (SMax, [a, b]) => pick(a.scmp(b).is_ge()),
        (SMin, [a, b]) => pick(a.scmp(b).is_le()),
        (UMax, [a, b]) => pick(a.ucmp(b).is_ge()),
        (UMin, [a, b]) => pick(a.ucmp(b).is_le()),
        (SCmp, [a, b]) => Int::from_i64(width, a.scmp(b) as i64),
        (UCmp, [a, b]) => Int::from_i64(width, a.ucmp(b) as i64),
        (SAddSat, [a, b]) => clamp(&(a.signed() + b.signed()), width, true),
        (SSubSat, [a, b]) => clamp(&(a.signed() - b.signed()), width, true),
        (UAddSat, [a, b]) => clamp(&(a.unsigned() + b.unsigned()), width, false),
        (USubSat, [a, b]) => clamp(&(a.unsigned() - b.unsigned()), width, false),
        (SShlSat, [a, b]) => clamp(&(a.signed() << b.low_u64()), width, true),
        (UShlSat, [a, b]) => clamp(&(a.unsigned() << b.low_u64()), width, false),
        (Fshl | Fshr, [high, low, by]) => {
            let by = u32::try_from(by.unsigned() % width).ok()?;
            let left = if intrinsic == Fshl { by } else { width - by };
            high.shl(left).or(&low.lshr(width - left))
        }
        (SMulFix, [a, b, scale]) => Int::from_big(width, &((a.signed() * b.signed()) >> scale.low_u64())),
        (UMulFix, [a, b, scale]) => Int::from_big(width, &((a.unsigned() * b.unsigned()) >> scale.low_u64())),
        (SMulFixSat, [a, b, scale]) => clamp(&((a.signed() * b.signed()) >> scale.low_u64()), width, true),
        (UMulFixSat, [a, b, scale]) => clamp(&((a.unsigned() * b.unsigned()) >> scale.low_u64()), width, false),
        (SDivFix | UDivFix | SDivFixSat | UDivFixSat, [_, b, _]) if b.is_zero() => {
            return Some(Err(Fault::DivisionByZero));
        }
        (SDivFix | UDivFix | SDivFixSat | UDivFixSat, [a, b, scale]) => {
            let signed = matches!(intrinsic, SDivFix | SDivFixSat);
            let [top, bottom] = [a, b].map(|value| if signed { value.signed() } else { value.unsigned() });
            let top = top << scale.low_u64().min(width.into());
            let rounds_down = signed && a.is_negative() != b.is_negative() && &top % &bottom != 0.into();
            let quotient = top / bottom - u8::from(rounds_down);
            if matches!(intrinsic, SDivFix | UDivFix) {
                Int::from_big(width, &quotient)
            } else {
                clamp(&quotient, width, signed)
            }
        }
        (Clmul, [a, b]) => (0..width).filter(|&bit| b.bit(bit)).fold(Int::zero(width), |sum, bit| sum.xor(&a.shl(bit))),
        (Expect, [a, _]) => (*a).clone(),
        _ => return None,
    }))
}

fn float_to_int_intrinsic(intrinsic: Intrinsic, value: Float, ints: &[&Int], width: u32) -> Option<Result<Int, Fault>> {
    use Intrinsic::*;
    let result = match intrinsic {
        IsFpClass => Some(Int::from_bool(ints.first()?.low_u64() & u64::from(value.class()) != 0)),
        Lround | Llround => value.round(Rounding::NearestAway).to_int(width, true),
        Lrint | Llrint => value.round(Rounding::NearestEven).to_int(width, true),
        FpToSiSat | FpToUiSat if value.is_nan() => Some(Int::zero(width)),
        FpToSiSat | FpToUiSat => value.to_int(width, intrinsic == FpToSiSat).or_else(|| {
            let beyond = num_bigint::BigInt::from(if value.is_negative() { -1 } else { 1 }) << width;
            Some(clamp(&beyond, width, intrinsic == FpToSiSat))
        }),
        _ => return None,
    };
    Some(result.ok_or(Fault::Poison))
}

fn float_intrinsic(intrinsic: Intrinsic, args: &[Float], ints: &[&Int], kind: FloatKind) -> Option<Float> {
    use Intrinsic::*;
    let host =
        |function: &dyn Fn(f64) -> f64| (kind.bits() <= 64).then(|| Float::from_f64(kind, function(args[0].to_f64())));
    let exponent = || Some(ints.first()?.to_i64()?.clamp(i32::MIN.into(), i32::MAX.into()) as i32);
    Some(match (intrinsic, args) {
        (Fabs, [a]) => a.abs(),
        (Canonicalize | ArithmeticFence, [a]) => *a,
        (CopySign, [a, b]) if a.is_negative() == b.is_negative() => *a,
        (CopySign, [a, _]) => a.neg(),
        (Floor, [a]) => a.round(Rounding::Down),
        (Ceil, [a]) => a.round(Rounding::Up),
        (Trunc, [a]) => a.round(Rounding::TowardZero),
        (Round, [a]) => a.round(Rounding::NearestAway),
        (RoundEven | Rint | NearbyInt, [a]) => a.round(Rounding::NearestEven),
        (Fma | FMulAdd, [a, b, c]) => a.mul_add(b, c),
        (Ldexp, [a]) => a.scale(exponent()?),
        (Minimum | Maximum, [a, b]) if a.is_nan() || b.is_nan() => a.add(b),
        (MinNum | MaxNum | Minimum | Maximum | MinimumNum | MaximumNum, [a, b]) => match a.compare(b) {
            None if a.is_nan() => *b,
            None => *a,
            Some(order) => {
                let a_is_less = order.then(b.is_negative().cmp(&a.is_negative())).is_lt();
                if a_is_less == matches!(intrinsic, MinNum | Minimum | MinimumNum) { *a } else { *b }
            }
        },
        (Pow, [_, b]) => host(&|a| a.powf(b.to_f64()))?,
        (Atan2, [_, b]) => host(&|a| a.atan2(b.to_f64()))?,
        (Powi, [_]) => exponent().and_then(|exponent| host(&|a| a.powf(exponent.into())))?,
        (_, [_]) => host(&match intrinsic {
            Sqrt => f64::sqrt,
            Sin => f64::sin,
            Cos => f64::cos,
            Tan => f64::tan,
            Asin => f64::asin,
            Acos => f64::acos,
            Atan => f64::atan,
            Sinh => f64::sinh,
            Cosh => f64::cosh,
            Tanh => f64::tanh,
            Exp => f64::exp,
            Exp2 => f64::exp2,
            Exp10 => |a| 10f64.powf(a),
            Log => f64::ln,
            Log2 => f64::log2,
            Log10 => f64::log10,
            _ => return None,
        })?,
        _ => return None,
    })
}
