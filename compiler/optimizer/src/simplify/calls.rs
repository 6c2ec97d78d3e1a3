//! Calls to intrinsics and to the C library.

use flint_ir::eval::{self, Scalar};
use flint_ir::{Call, fold};

use super::{Query, compare, constant_string};
use crate::analysis::values::{class, is_rounding};
use crate::prelude::*;

use Intrinsic as I;

/// The value of a call to the math library with constants, unless it would set `errno`.
pub(crate) fn evaluate_math(f: &Func, library: Library, ty: Type, args: &[Value]) -> Option<Float> {
    let (Library::Math(intrinsic) | Library::ExactMath(intrinsic)) = library else { return None };
    let floats: List<Float> = args.iter().map(|&arg| f.float(arg)).collect::<Option<_>>()?;
    let scalars: List<Scalar> = floats.iter().copied().map(Scalar::Float).collect();
    let Scalar::Float(result) = eval::intrinsic(intrinsic, &scalars, f.ctx().type_kind(ty))?.ok()? else { return None };
    let is_odd = |float: &Float| float.is_nan() || float.is_infinite() || float.is_denormal();
    let underflows =
        result.is_zero() && matches!(intrinsic, I::Exp | I::Exp2 | I::Pow | I::Atan2) && !floats[0].is_zero();
    let errs = is_odd(&result) || underflows || floats.iter().any(is_odd);
    (library == Library::ExactMath(intrinsic) || !errs).then_some(result)
}

/// The value of a call whose arguments are all constants.
pub(super) fn fold(f: &mut Func, call: &Call, callee: Value, ty: Type, args: &[Value]) -> Option<Value> {
    if f.is_undef(callee) || (f.is_zero(callee) && !f.null_is_valid(callee)) {
        return (ty != Type::VOID && ty != Type::TOKEN).then(|| f.poison(ty));
    } else if let Some(intrinsic) = f.module.as_intrinsic(callee) {
        // The rounding mode may be any, and the exceptions are wanted.
        let is_strict = f.ctx().has_attr(f.ctx().attr_list_data(call.attrs).function, AttrKind::StrictFp);
        let has_floats = args.iter().any(|&arg| f.ctx().is_float(f.ctx().scalar_type(f.ty(arg))));
        if is_strict && has_floats && !matches!(intrinsic, I::Fabs | I::CopySign | I::IsFpClass) {
            return None;
        }
        return fold_intrinsic(f, intrinsic, ty, &args.iter().filter_map(|arg| arg.as_const()).collect::<List<_>>())
            .map(Value::from);
    }
    let string = |pointer| {
        constant_string(f, pointer).and_then(|bytes| Some(&bytes[..bytes.iter().position(|&byte| byte == 0)?]))
    };
    let number = match (f.library_function(call, callee)?, args) {
        (Library::Strlen, &[text]) => string(text)?.len() as i64,
        (Library::Strcmp, &[a, b]) => string(a)?.cmp(string(b)?) as i64,
        (Library::Memcmp, &[a, b, length]) => {
            let length = usize::try_from(f.int(length)?.to_u64()?).ok()?;
            constant_string(f, a)?.get(..length)?.cmp(constant_string(f, b)?.get(..length)?) as i64
        }
        (library, _) => return evaluate_math(f, library, ty, args).map(|result| f.constant(ty, result)),
    };
    Some(f.constant(ty, number))
}

/// The operator or intrinsic that a reduction applies between lanes.
fn reduction_step(intrinsic: Intrinsic) -> Option<Result<BinaryOp, Intrinsic>> {
    Some(match intrinsic {
        I::ReduceAdd => Ok(Add),
        I::ReduceMul => Ok(Mul),
        I::ReduceAnd => Ok(And),
        I::ReduceOr => Ok(Or),
        I::ReduceXor => Ok(Xor),
        I::ReduceSMax => Err(I::SMax),
        I::ReduceSMin => Err(I::SMin),
        I::ReduceUMax => Err(I::UMax),
        I::ReduceUMin => Err(I::UMin),
        _ => return None,
    })
}

fn fold_intrinsic(f: &mut Func, intrinsic: Intrinsic, ty: Type, args: &[Constant]) -> Option<Constant> {
    let values: List<Value> = args.iter().map(|&arg| arg.into()).collect();
    if let Some(found) = with_undefined(f, intrinsic, ty, &values) {
        return found.as_const();
    } else if let Some(step) = reduction_step(intrinsic) {
        let mut lanes = f.module.ctx.elements(args[0])?.into_iter();
        let first = lanes.next().filter(|_| !f.is_undef(values[0]))?;
        return lanes.try_fold(first, |all, lane| match step {
            Ok(op) => fold::operation(&mut f.module.ctx, Op::Binary(op), Flags::empty(), ty, &[all, lane]),
            Err(intrinsic) => fold_intrinsic(f, intrinsic, ty, &[all, lane]),
        });
    } else if intrinsic == I::IsConstant {
        return f.is_immediate(values[0]).then_some(Constant::TRUE);
    } else if let Some((length, scalable)) =
        f.ctx().vector_shape(ty).filter(|_| intrinsic.has_attr(AttrKind::Speculatable))
    {
        let lane_type = f.ctx().scalar_type(ty);
        let lanes = (0..if scalable { 1 } else { length.min(1 << 12) }).map(|lane| {
            let ctx = &mut f.module.ctx;
            let of_lane = |&arg: &Constant| {
                if ctx.is_vector(ctx.constant_type(arg)) { ctx.element(arg, lane.into()) } else { Some(arg) }
            };
            let args: List<Constant> = args.iter().map(of_lane).collect::<Option<_>>()?;
            fold_intrinsic(f, intrinsic, lane_type, &args)
        });
        let lanes: Vec<Constant> = lanes.collect::<Option<_>>().filter(|_| length <= 1 << 12)?;
        return Some(if scalable { f.module.ctx.splat(ty, lanes[0]) } else { f.module.ctx.aggregate(ty, &lanes) });
    }
    let ctx = &mut f.module.ctx;
    let scalars: List<Scalar> = args.iter().map(|&arg| fold::as_scalar(ctx, arg)).collect::<Option<_>>()?;
    let parts = match &scalars[..] {
        [] => return None,
        [Scalar::Int(a), Scalar::Int(b)] if let Some((result, overflow)) = eval::with_overflow(intrinsic, a, b) => {
            [ctx.int(result), Constant::bool(overflow)]
        }
        [Scalar::Float(x)] if intrinsic == I::Frexp => {
            let ((fraction, exponent), exponent_type) = (x.split_exponent(), ctx.element_type(ty, 1)?);
            [
                ctx.float(fraction),
                ctx.int_of(exponent_type, if x.is_nan() || x.is_infinite() { 0 } else { exponent.into() }),
            ]
        }
        _ => {
            let result = eval::intrinsic(intrinsic, &scalars, ctx.type_kind(ty))?;
            return Some(match result {
                Ok(scalar) => fold::from_scalar(ctx, scalar),
                Err(_) => ctx.poison(ty),
            });
        }
    };
    Some(ctx.aggregate(ty, &parts))
}

/// Whether an intrinsic gives poison if any argument is poison.
fn spreads_poison(intrinsic: Intrinsic) -> bool {
    let exact =
        intrinsic.has_attr(AttrKind::NoCreateUndefOrPoison) && !matches!(intrinsic, I::IsConstant | I::ObjectSize);
    exact
        || matches!(
            intrinsic,
            I::Abs | I::Ctlz | I::Cttz | I::SShlSat | I::UShlSat | I::Ldexp | I::Frexp | I::PtrMask | I::Powi
        )
        || reduction_step(intrinsic).is_some()
}

/// The value of an intrinsic with a poison or `undef` argument.
fn with_undefined(f: &mut Func, intrinsic: Intrinsic, ty: Type, args: &[Value]) -> Option<Value> {
    let position = args.iter().position(|&arg| f.is_undef(arg))?;
    let (other, width) = (args[(position ^ 1).min(args.len() - 1)], f.type_width(ty));
    let number = match intrinsic {
        I::MinNum | I::MaxNum | I::Minimum | I::Maximum | I::MinimumNum | I::MaximumNum => return Some(other),
        _ if args.iter().any(|&arg| f.is_poison(arg)) && spreads_poison(intrinsic) => return Some(f.poison(ty)),
        I::Bswap | I::BitReverse => return Some(args[0]),
        I::Fshl | I::Fshr if f.is_undef(args[2]) => return Some(args[usize::from(intrinsic == I::Fshr)]),
        I::Fshl | I::Fshr if f.is_undef(args[0]) && f.is_undef(args[1]) => return Some(f.undef(ty)),
        I::Ctlz | I::Cttz if f.is_one(args[1]) => return Some(f.poison(ty)),
        I::SMax | I::SMin | I::UMax | I::UMin | I::UAddSat | I::SAddSat | I::USubSat | I::SSubSat
            if f.is_undef(other) =>
        {
            return Some(other);
        }
        I::SAddWithOverflow | I::UAddWithOverflow => {
            let parts = [f.constant_like(other, -1), f.zero(f.ctx().element_type(ty, 1)?)];
            return Some(f.module.ctx.aggregate(ty, &[parts[0].as_const()?, parts[1].as_const()?]).into());
        }
        I::Ctpop | I::Ctlz | I::Cttz | I::Abs | I::UMin | I::USubSat | I::SSubSat | I::SCmp | I::UCmp => {
            return Some(f.zero(ty));
        }
        I::FpToSiSat | I::FpToUiSat | I::Canonicalize => return Some(f.zero(ty)),
        _ if intrinsic.overflow_op().is_some() => return Some(f.zero(ty)),
        I::UMax | I::UAddSat | I::SAddSat => Int::all_ones(width),
        I::SMax => Int::signed_max(width),
        I::SMin => Int::signed_min(width),
        _ => return None,
    };
    Some(f.constant(ty, number))
}

pub(super) fn simplify(f: &mut Func, query: Query) -> Option<Value> {
    let (&callee, args) = query.operands.split_first()?;
    let intrinsic = f.module.as_intrinsic(callee)?;
    if let Some(found) = with_undefined(f, intrinsic, query.ty, args) {
        return Some(found);
    }
    match *args {
        [a] => unary(f, intrinsic, query.flags, a),
        [a, b] => binary(f, intrinsic, query, a, b),
        [a, b, count] if matches!(intrinsic, I::Fshl | I::Fshr) => {
            let whole_turns =
                f.is_int(count, |count| count.urem(&Int::new(count.width(), count.width().into())).is_zero());
            let uniform = (f.is_zero(a) && f.is_zero(b)) || (f.is_all_ones(a) && f.is_all_ones(b));
            (f.width(a) > 1 && whole_turns || uniform).then_some(if intrinsic == I::Fshl { a } else { b })
        }
        [pointer, ..] if intrinsic == I::ObjectSize => remaining_bytes(f, pointer, query.ty),
        _ => None,
    }
}

/// The bytes from a pointer to the end of an object that is in sight. Otherwise the back end gives the answer.
fn remaining_bytes(f: &mut Func, pointer: Value, ty: Type) -> Option<Value> {
    let (base, offset, _) = f.strip_offsets(pointer);
    let size = f.object_size(base)?;
    let remaining = u64::try_from(offset).map_or(0, |offset| size.saturating_sub(offset));
    let fits = Int::new(64, remaining).active_bits() <= f.type_width(ty);
    fits.then(|| f.constant(ty, Int::new(f.type_width(ty), remaining)))
}

fn unary(f: &mut Func, intrinsic: Intrinsic, flags: Flags, a: Value) -> Option<Value> {
    let loose = flags.contains(Flags::REASSOC);
    match (intrinsic, f.shape(a)) {
        (I::Bswap | I::BitReverse | I::VectorReverse, Shape::Intrinsic(inner, x, _)) if inner == intrinsic => Some(x),
        (I::Fabs | I::Canonicalize | I::ArithmeticFence, Shape::Intrinsic(inner, ..)) if inner == intrinsic => Some(a),
        (_, Shape::Intrinsic(inner, ..)) if is_rounding(intrinsic) && is_rounding(inner) => Some(a),
        (_, Shape::Cast(SiToFp | UiToFp, _)) if is_rounding(intrinsic) => Some(a),
        (I::Exp, Shape::Intrinsic(I::Log, x, _)) | (I::Exp2, Shape::Intrinsic(I::Log2, x, _)) if loose => Some(x),
        (I::Log, Shape::Intrinsic(I::Exp, x, _)) | (I::Log2, Shape::Intrinsic(I::Exp2, x, _)) if loose => Some(x),
        (I::Exp10, Shape::Intrinsic(I::Log10, x, _)) | (I::Log10, Shape::Intrinsic(I::Exp10, x, _)) if loose => Some(x),
        (I::Fabs, _) => (f.float_classes(a) & (class::NEGATIVE | class::NAN) == 0).then_some(a),
        (I::BitReverse, _) => (f.width(a) == 1).then_some(a),
        (I::Ctpop, _) if f.is_power_of_two(a, false) => Some(f.constant_like(a, 1)),
        (I::Ctpop, _) => (f.known(a)?.possible() <= 1).then_some(a),
        _ => None,
    }
}

fn binary(f: &mut Func, intrinsic: Intrinsic, query: Query, a: Value, b: Value) -> Option<Value> {
    let ty = query.ty;
    match intrinsic {
        I::SMax | I::SMin | I::UMax | I::UMin => min_max(f, intrinsic, a, b).or_else(|| min_max(f, intrinsic, b, a)),
        I::MinNum | I::MaxNum | I::Minimum | I::Maximum => {
            float_min_max(f, intrinsic, query.flags, a, b).or_else(|| float_min_max(f, intrinsic, query.flags, b, a))
        }
        I::Abs => (matches!(f.shape(a), Shape::Intrinsic(I::Abs, ..)) || f.is_non_negative(a)).then_some(a),
        I::Cttz => f.operands_of(a, Shl).filter(|shift| f.is_one(shift.0)).map(|shift| shift.1),
        I::Ctlz => f.operands_of(a, LShr).filter(|shift| f.is_int(shift.0, Int::is_negative)).map(|shift| shift.1),
        I::UAddSat if f.is_all_ones(a) || f.is_all_ones(b) => Some(f.constant(ty, -1)),
        I::UAddSat | I::SAddSat if f.is_zero(a) => Some(b),
        I::USubSat if f.is_zero(a) || f.is_all_ones(b) => Some(f.zero(ty)),
        I::USubSat | I::SSubSat | I::SSubWithOverflow | I::USubWithOverflow if a == b => Some(f.zero(ty)),
        I::UAddSat | I::SAddSat | I::USubSat | I::SSubSat | I::Ldexp => f.is_zero(b).then_some(a),
        I::SMulWithOverflow | I::UMulWithOverflow => (f.is_zero(a) || f.is_zero(b)).then(|| f.zero(ty)),
        I::SCmp | I::UCmp => {
            let less = if intrinsic == I::SCmp { Slt } else { Ult };
            let holds = |&(predicate, _): &(IntPredicate, i64)| compare::decide(f, predicate, a, b, 1) == Some(true);
            [(Eq, 0), (less, -1), (less.swapped(), 1)].into_iter().find(holds).map(|(_, order)| f.constant(ty, order))
        }
        I::CopySign if a == b || f.fneg_of(a) == Some(b) || f.fneg_of(b) == Some(a) => Some(b),
        I::Powi if f.is_one(b) => Some(a),
        I::Powi if f.is_zero(b) => {
            Some(f.constant(ty, Float::from_f64(f.ctx().float_kind(f.ctx().scalar_type(ty))?, 1.0)))
        }
        I::PtrMask => (f.is_all_ones(b)
            || f.is_zero(a)
            || matches!(f.shape(a), Shape::Intrinsic(I::PtrMask, _, mask) if mask == b))
        .then_some(a),
        _ => None,
    }
}

/// Whether a value is `intrinsic` applied to `operand` and something else.
fn has_operand(f: &Func, value: Value, intrinsic: Intrinsic, operand: Value) -> bool {
    matches!(f.shape(value), Shape::Intrinsic(inner, x, y) if inner == intrinsic && (x == operand || y == operand))
}

/// `a`, if it is always the one that is picked.
fn min_max(f: &Func, intrinsic: Intrinsic, a: Value, b: Value) -> Option<Value> {
    let picks_first = min_max_predicate(intrinsic)?;
    let within = match f.shape(b) {
        Shape::Intrinsic(inner, x, y) if min_max_predicate(inner).is_some() => {
            has_operand(f, a, intrinsic, x) && has_operand(f, a, intrinsic, y)
        }
        _ => false,
    };
    (within || compare::decide(f, picks_first.swapped(), a, b, 1) == Some(false)).then_some(a)
}

fn float_min_max(f: &mut Func, intrinsic: Intrinsic, flags: Flags, a: Value, b: Value) -> Option<Value> {
    let (keeps_nan, is_min) =
        (matches!(intrinsic, I::Minimum | I::Maximum), matches!(intrinsic, I::MinNum | I::Minimum));
    if a == b || has_operand(f, a, intrinsic, b) {
        return Some(a);
    }
    let constant = f.float(b)?;
    if constant.is_nan() {
        return Some(if keeps_nan { f.constant_like(a, super::float::quieted(constant)) } else { a });
    }
    let wins = constant.is_negative() == is_min;
    (constant.is_infinite() && (wins != keeps_nan || flags.contains(Flags::NNAN))).then_some(if wins { b } else { a })
}
