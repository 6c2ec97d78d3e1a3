//! Intrinsics whose arguments are constants, or of which one is `undef` or poison.

use flint_ir::eval::{self, Scalar};
use flint_ir::{FloatKind, Rounding, fold};

use crate::prelude::*;

use Intrinsic as I;

/// Longer vectors are not folded lane by lane.
const MAX_LANES: u32 = 1 << 12;

/// Whether the host's library computes an intrinsic.
fn is_transcendental(intrinsic: Intrinsic) -> bool {
    matches!(intrinsic, I::Sqrt | I::Sin | I::Cos | I::Tan | I::Asin | I::Acos | I::Atan | I::Sinh | I::Cosh | I::Tanh)
        || matches!(intrinsic, I::Exp | I::Exp2 | I::Exp10 | I::Log | I::Log2 | I::Log10 | I::Sincos)
}

/// Whether each lane of the result depends on that lane of the arguments alone, and is poison if one of those is.
pub(super) fn is_lane_wise(intrinsic: Intrinsic) -> bool {
    intrinsic.has_attr(AttrKind::NoCreateUndefOrPoison)
        || is_transcendental(intrinsic)
        || matches!(intrinsic, I::Abs | I::Ctlz | I::Cttz | I::SShlSat | I::UShlSat | I::Atan2 | I::Modf)
        || matches!(intrinsic, I::SMulFix | I::UMulFix | I::SMulFixSat | I::UMulFixSat)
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

pub(super) fn fold(f: &mut Func, intrinsic: Intrinsic, ty: Type, args: &[Constant]) -> Option<Constant> {
    let values: List<Value> = args.iter().map(|&arg| arg.into()).collect();
    if let Some(found) = with_undefined(f, intrinsic, ty, &values) {
        return found.as_const();
    } else if let Some(step) = reduction_step(intrinsic) {
        return reduce(f, step, ty, args[0]);
    } else if is_lane_wise(intrinsic) && f.is_vector(values[0]) {
        return lane_by_lane(f, intrinsic, ty, args);
    }
    match (intrinsic, &values[..]) {
        (I::IsConstant, &[value]) => {
            let mut is_plain = true;
            f.ctx().walk_constant(value.as_const()?, |part| {
                is_plain &= f.ctx().constant(part).global().is_none();
                is_plain
            });
            is_plain.then_some(Constant::TRUE)
        }
        (I::VScale, _) => {
            let (least, most) = f.vscale_bounds();
            let fits = least.ilog2() < f.type_width(ty);
            (most == Some(least) && fits).then(|| f.module.ctx.int_of(ty, least.into()))
        }
        (I::LaunderInvariantGroup | I::StripInvariantGroup, &[pointer]) => {
            (f.is_undef(pointer) || (f.is_zero(pointer) && !f.null_is_valid(pointer))).then_some(args[0])
        }
        (I::MaskedLoad, &[pointer, mask, otherwise]) => {
            let loaded = super::load_constant(f, pointer, 0, ty)?;
            super::fold_constants(f, Op::Select, Flags::empty(), ty, &[mask, loaded, otherwise])?.as_const()
        }
        (I::GetActiveLaneMask, &[start, end]) => {
            let (start, end) = (f.int(start)?, f.int(end)?);
            let count = if start.ucmp(&end).is_lt() { end.sub(&start).to_u64().unwrap_or(u64::MAX) } else { 0 };
            leading_lanes(&mut f.module.ctx, ty, count)
        }
        (I::VectorExtract | I::VectorInsert | I::VectorInterleave2 | I::VectorDeinterleave2 | I::VectorReverse, _) => {
            rearrange(&mut f.module.ctx, intrinsic, ty, args)
        }
        _ => of_scalars(&mut f.module.ctx, intrinsic, ty, args),
    }
}

/// A mask whose first `count` lanes are set.
pub(super) fn leading_lanes(ctx: &mut Context, ty: Type, count: u64) -> Option<Constant> {
    match ctx.vector_shape(ty)? {
        _ if count == 0 => Some(ctx.zero(ty)),
        (length, false) if length <= MAX_LANES => {
            let lanes: Vec<Constant> = (0..length).map(|lane| Constant::bool(u64::from(lane) < count)).collect();
            Some(ctx.aggregate(ty, &lanes))
        }
        _ => None,
    }
}

fn reduce(f: &mut Func, step: Result<BinaryOp, Intrinsic>, ty: Type, vector: Constant) -> Option<Constant> {
    if f.ctx().is_scalable(f.ty(vector)) {
        // However many equal lanes there are, most reductions give the one value.
        let lane = f.module.ctx.element(vector, 0).filter(|&lane| f.ctx().as_int(lane).is_some())?;
        let is_fixed = f.ctx().is_zero(lane) || (step == Ok(Mul) && f.is_one(lane.into()));
        return (is_fixed || !matches!(step, Ok(Add | Mul | Xor))).then_some(lane);
    }
    let lanes = f.module.ctx.elements(vector)?;
    if lanes.iter().any(|&lane| f.ctx().is_poison(lane)) {
        return Some(f.module.ctx.poison(ty));
    } else if lanes.iter().any(|&lane| f.ctx().as_int(lane).is_none()) {
        return None;
    }
    lanes[1..].iter().try_fold(lanes[0], |all, &lane| match step {
        Ok(op) => fold::operation(&mut f.module.ctx, Op::Binary(op), Flags::empty(), ty, &[all, lane]),
        Err(intrinsic) => fold(f, intrinsic, ty, &[all, lane]),
    })
}

/// An intrinsic on vectors, which gives a vector or a pair of them.
fn lane_by_lane(f: &mut Func, intrinsic: Intrinsic, ty: Type, args: &[Constant]) -> Option<Constant> {
    let ctx = &mut f.module.ctx;
    let (length, is_scalable) = ctx.vector_shape(ctx.constant_type(args[0])).filter(|shape| shape.0 <= MAX_LANES)?;
    let fields: Option<List<Type>> = ctx.fields(ty).map(List::from);
    let lane_type = match &fields {
        Some(fields) => {
            let scalars: List<Type> = fields.iter().map(|&field| ctx.scalar_type(field)).collect();
            ctx.struct_type(&scalars, false)
        }
        None => ctx.scalar_type(ty),
    };
    let mut lanes = Vec::new();
    for lane in 0..if is_scalable { 1 } else { length } {
        let ctx = &mut f.module.ctx;
        let of_lane = |&arg: &Constant| {
            if ctx.is_vector(ctx.constant_type(arg)) { ctx.element(arg, lane.into()) } else { Some(arg) }
        };
        let args: List<Constant> = args.iter().map(of_lane).collect::<Option<_>>()?;
        lanes.push(fold(f, intrinsic, lane_type, &args)?);
    }
    let ctx = &mut f.module.ctx;
    let gather = |ctx: &mut Context, ty, lanes: &[Constant]| {
        if is_scalable { ctx.splat(ty, lanes[0]) } else { ctx.aggregate(ty, lanes) }
    };
    let Some(fields) = fields else { return Some(gather(ctx, ty, &lanes)) };
    let mut parts = List::new();
    for (index, field) in (0..).zip(fields) {
        let lanes: Vec<Constant> = lanes.iter().map(|&pair| ctx.element(pair, index)).collect::<Option<_>>()?;
        parts.push(gather(ctx, field, &lanes));
    }
    Some(ctx.aggregate(ty, &parts))
}

/// The intrinsics that move the lanes of fixed vectors.
fn rearrange(ctx: &mut Context, intrinsic: Intrinsic, ty: Type, args: &[Constant]) -> Option<Constant> {
    let mut lanes = ctx.elements(args[0])?;
    let start = ctx.as_int(*args.last()?).and_then(Int::to_u64).map(|start| start as usize);
    match intrinsic {
        I::VectorReverse => lanes.reverse(),
        I::VectorExtract => lanes = lanes.get(start?..)?.get(..ctx.element_count(ty)? as usize)?.to_vec(),
        I::VectorInsert => {
            let part = ctx.elements(args[1])?;
            lanes.get_mut(start?..)?.get_mut(..part.len())?.copy_from_slice(&part);
        }
        I::VectorInterleave2 => {
            lanes = lanes.into_iter().zip(ctx.elements(args[1])?).flat_map(<[_; 2]>::from).collect()
        }
        _ => {
            let half = ctx.element_type(ty, 0)?;
            let every_other = |first| lanes.iter().copied().skip(first).step_by(2).collect::<Vec<_>>();
            lanes = vec![ctx.aggregate(half, &every_other(0)), ctx.aggregate(half, &every_other(1))];
        }
    }
    Some(ctx.aggregate(ty, &lanes))
}

fn of_scalars(ctx: &mut Context, intrinsic: Intrinsic, ty: Type, args: &[Constant]) -> Option<Constant> {
    // A funnel shift may take zeros from an undefined half.
    let is_funnel = matches!(intrinsic, I::Fshl | I::Fshr);
    let scalar = |&arg: &Constant| match fold::as_scalar(ctx, arg) {
        None if is_funnel && ctx.is_undef_or_poison(arg) => Some(Scalar::Int(Int::zero(ctx.int_width(ty)?))),
        scalar => scalar,
    };
    let scalars: List<Scalar> = args.iter().map(scalar).collect::<Option<_>>()?;
    let parts = match (intrinsic, &scalars[..]) {
        (_, []) => return None,
        (_, [Scalar::Int(a), Scalar::Int(b)])
            if let Some((result, overflow)) = eval::with_overflow(intrinsic, a, b) =>
        {
            [ctx.int(result), Constant::bool(overflow)]
        }
        (I::Fshl | I::Fshr, [_, _, Scalar::Int(by)])
            if by.width() > 1 && by.urem(&Int::new(by.width(), by.width().into())).is_zero() =>
        {
            return Some(args[usize::from(intrinsic == I::Fshr)]);
        }
        (I::ConvertFromFp16, [Scalar::Int(bits)]) => {
            return Some(ctx.float(Float::from_bits(FloatKind::Half, bits.low_u128()).convert(ctx.float_kind(ty)?)));
        }
        (I::ConvertToFp16, [Scalar::Float(x)]) => {
            return Some(ctx.int(Int::from_u128(16, x.convert(FloatKind::Half).bits())));
        }
        (I::Canonicalize, [Scalar::Float(x)]) if x.is_zero() => {
            return Some(ctx.float(Float::from_f64(x.kind(), if x.is_negative() { -0.0 } else { 0.0 })));
        }
        // The target chooses the canonical NaN, and some formats have several encodings of a number.
        (I::Canonicalize, [Scalar::Float(x)])
            if x.is_nan() || matches!(x.kind(), FloatKind::X86Fp80 | FloatKind::PpcFp128) =>
        {
            return None;
        }
        // Releases of LLVM, and targets, differ on what a signalling NaN does.
        (I::MinNum | I::MaxNum, [Scalar::Float(a), Scalar::Float(b)]) if a.is_signaling() || b.is_signaling() => {
            return None;
        }
        (I::Log | I::Log2 | I::Log10, [Scalar::Float(x)]) if x.to_f64() < 0.0 && !x.is_infinite() => {
            return Some(ctx.float(Float::nan(x.kind())));
        }
        (I::Frexp, [Scalar::Float(x)]) => {
            let ((fraction, exponent), exponent_type) = (x.split_exponent(), ctx.element_type(ty, 1)?);
            [ctx.float(fraction), ctx.int_of(exponent_type, exponent.into())]
        }
        (I::Modf, [Scalar::Float(x)]) if !x.is_nan() && !x.is_infinite() => {
            let whole = x.round(Rounding::TowardZero);
            let fraction = x.sub(&whole).abs();
            [ctx.float(if x.is_negative() { fraction.neg() } else { fraction }), ctx.float(whole)]
        }
        (I::Sincos, _) => {
            let lane = ctx.element_type(ty, 0)?;
            [of_scalars(ctx, I::Sin, lane, args)?, of_scalars(ctx, I::Cos, lane, args)?]
        }
        _ => {
            return match eval::intrinsic(intrinsic, &scalars, ctx.type_kind(ty))? {
                Ok(result) if depends_on_host(intrinsic, &scalars[0], &result) => None,
                Ok(result) => Some(fold::from_scalar(ctx, result)),
                Err(_) => Some(ctx.poison(ty)),
            };
        }
    };
    Some(ctx.aggregate(ty, &parts))
}

/// Whether a result lies outside a function's domain, where libraries differ.
fn depends_on_host(intrinsic: Intrinsic, argument: &Scalar, result: &Scalar) -> bool {
    let (Scalar::Float(x), Scalar::Float(result)) = (argument, result) else { return false };
    let overflows_double = result.is_infinite() && x.to_f64().abs() > f64::from(f64::MAX_EXP);
    is_transcendental(intrinsic) && (x.is_infinite() || result.is_nan() || overflows_double)
}

/// The value of an intrinsic with a poison or `undef` argument.
pub(super) fn with_undefined(f: &mut Func, intrinsic: Intrinsic, ty: Type, args: &[Value]) -> Option<Value> {
    let position = args.iter().position(|&arg| f.is_undef(arg))?;
    let (other, width) = (args[(position ^ 1).min(args.len() - 1)], f.type_width(ty));
    let spreads_poison = is_lane_wise(intrinsic) || reduction_step(intrinsic).is_some();
    let number = match intrinsic {
        I::MinNum | I::MaxNum | I::Minimum | I::Maximum | I::MinimumNum | I::MaximumNum => return Some(other),

        _ if args.iter().any(|&arg| f.is_poison(arg)) && spreads_poison => return Some(f.poison(ty)),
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
        I::SMulFix | I::UMulFix | I::SMulFixSat | I::UMulFixSat => return Some(f.zero(ty)),
        I::FpToSiSat | I::FpToUiSat | I::Canonicalize => return Some(f.zero(ty)),
        I::PtrMask if position == 0 => return Some(f.zero(ty)),
        _ if intrinsic.overflow_op().is_some() => return Some(f.zero(ty)),
        I::UMax | I::UAddSat | I::SAddSat => Int::all_ones(width),
        I::SMax => Int::signed_max(width),
        I::SMin => Int::signed_min(width),
        _ => return None,
    };
    Some(f.constant(ty, number))
}
