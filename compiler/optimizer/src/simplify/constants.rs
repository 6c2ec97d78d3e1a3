//! Constant folding that needs the data layout or the module's globals, on top of `flint_ir::fold`.

use flint_ir::fold;

use super::{addresses, load_constant, pointers};
use crate::prelude::*;

/// Wider arithmetic is left as it is, since a result could take seconds to print and to read again.
pub(crate) const MAX_FOLDED_WIDTH: u32 = 1 << 16;

/// The value of an operation whose operands are all constants.
pub(crate) fn fold_constants(f: &mut Func, op: Op, flags: Flags, ty: Type, operands: &[Value]) -> Option<Value> {
    if !operands.iter().all(|operand| operand.as_const().is_some()) {
        return None;
    } else if !f.may_flush_denormals() || !super::float::is_arithmetic(f, op, operands) {
        return fold_exactly(f, op, flags, ty, operands);
    }
    let mut inputs = List::new();
    for &operand in operands {
        inputs.push(super::float::flushed(f, operand, |modes| modes.input)?);
    }
    let result = fold_exactly(f, op, flags, ty, &inputs)?;
    super::float::flushed(f, result, |modes| modes.output)
}

/// The same with denormals kept.
fn fold_exactly(f: &mut Func, op: Op, flags: Flags, ty: Type, operands: &[Value]) -> Option<Value> {
    let constants: List<Constant> = operands.iter().map(|operand| operand.as_const()).collect::<Option<_>>()?;
    let special = match (op, operands) {
        (Op::Binary(_) | Op::Cast(_), _) if f.type_width(ty) > MAX_FOLDED_WIDTH => return None,
        (Op::Load(access), &[pointer]) => return load_constant(f, pointer, 0, ty).filter(|_| !access.volatile),
        (Op::Call(call), [callee, args @ ..]) => return super::calls::fold(f, &call, *callee, ty, args),
        (Op::Freeze, &[value]) => return f.is_well_defined(value).then_some(value),
        (Op::Select, &[_, a, b]) if f.is_undef(a) != f.is_undef(b) && !f.is_immediate(operands[0]) => {
            Some(if f.is_undef(a) { b } else { a }).filter(|&other| f.is_never_poison(other))
        }
        (Op::Gep(source), _) => addresses::fold(f, source, flags, ty, operands),
        (Op::Cast(op), &[value]) => fold_cast(f, op, value, ty),
        (Op::ICmp(predicate), &[a, b]) => {
            pointers::compare_constants(f, predicate, a, b).map(|outcome| f.constant(ty, outcome))
        }
        (Op::Binary(Sub), &[a, b]) => addresses::difference(f, a, b),
        _ => None,
    };
    special.or_else(|| Some(fold::constant(&mut f.module.ctx, op, flags, ty, &constants)?.into()))
}

fn fold_cast(f: &mut Func, op: CastOp, value: Value, ty: Type) -> Option<Value> {
    match op {
        BitCast if f.is_vector(value) || f.ctx().is_vector(ty) => {
            let whole = f.is_undef(value) || f.ctx().vector_shape(f.ty(value)) == f.ctx().vector_shape(ty);
            if whole { None } else { bit_cast_lanes(f, value.as_const()?, ty) }
        }
        PtrToInt if !f.is_vector(value) => {
            let (base, offset, _) = f.strip_offsets(value);
            let start = if f.is_zero(base) { Int::zero(1) } else { f.int(f.source_of(base, IntToPtr)?)? };
            let width = f.ctx().bits_of(f.ty(value)) as u32;
            let address = start.zext_or_trunc(width).add(&Int::from_i64(width, offset));
            Some(f.constant(ty, address.zext_or_trunc(f.type_width(ty))))
        }
        PtrToInt if f.is_immediate(value) => None,
        PtrToInt => {
            let (lane_type, mut lanes) = (f.ctx().scalar_type(ty), f.module.ctx.elements(value.as_const()?)?);
            for lane in &mut lanes {
                *lane = fold_constants(f, Op::Cast(op), Flags::empty(), lane_type, &[(*lane).into()])?.as_const()?;
            }
            Some(f.module.ctx.aggregate(ty, &lanes).into())
        }
        IntToPtr => super::simplify_cast(f, op, value, ty),
        _ => None,
    }
}

/// A `bitcast` between numbers with different lane counts.
pub(super) fn bit_cast_lanes(f: &mut Func, constant: Constant, ty: Type) -> Option<Value> {
    let (ctx, from) = (&mut f.module.ctx, constant);
    let total = u32::try_from(ctx.bits_of(ty)).ok().filter(|&bits| bits <= 1 << 14 && !ctx.is_scalable(ty))?;
    let mut lanes = if ctx.is_vector(ctx.constant_type(from)) { ctx.elements(from)? } else { vec![from] };
    if !ctx.layout().big_endian {
        lanes.reverse();
    }
    let lane_bits = total / lanes.len() as u32;
    let (mut bits, mut undefined, mut poisoned) = (Int::zero(total), Int::zero(total), Int::zero(total));
    for lane in lanes {
        let known = number_bits(ctx, lane).or(ctx.is_undef_or_poison(lane).then(|| Int::zero(1)))?;
        let mask = |set: bool| Int::low_bits(total, if set { lane_bits } else { 0 });
        bits = bits.shl(lane_bits).or(&known.zext_or_trunc(total));
        undefined = undefined.shl(lane_bits).or(&mask(ctx.is_undef_or_poison(lane)));
        poisoned = poisoned.shl(lane_bits).or(&mask(ctx.is_poison(lane)));
    }
    let (scalar, count) = (ctx.scalar_type(ty), ctx.vector_shape(ty).map_or(1, |shape| shape.0));
    let lanes = (0..count).map(|index| {
        let position = if ctx.layout().big_endian { count - 1 - index } else { index };
        let part = |all: &Int| all.lshr(position * (total / count)).zext_or_trunc(total / count);
        if part(&poisoned).is_all_ones() {
            Some(ctx.poison(scalar))
        } else if part(&undefined).is_all_ones() {
            Some(ctx.undef(scalar))
        } else {
            number_from_bits(ctx, part(&bits), scalar)
        }
    });
    let lanes: Vec<Constant> = lanes.collect::<Option<_>>()?;
    Some(if ctx.is_vector(ty) { ctx.aggregate(ty, &lanes) } else { lanes[0] }.into())
}

pub(super) fn number_bits(ctx: &Context, constant: Constant) -> Option<Int> {
    let float = ctx.as_float(constant).filter(|float| float.kind() != flint_ir::FloatKind::PpcFp128);
    ctx.as_int(constant).cloned().or_else(|| float.map(|float| Int::from_u128(float.kind().bits(), float.bits())))
}

pub(super) fn number_from_bits(ctx: &mut Context, bits: Int, ty: Type) -> Option<Constant> {
    match *ctx.type_kind(ty) {
        TypeKind::Int(width) => Some(ctx.int(bits.zext_or_trunc(width))),
        TypeKind::Float(flint_ir::FloatKind::PpcFp128) => None,
        TypeKind::Float(kind) => Some(ctx.float(Float::from_bits(kind, bits.low_u128()))),
        TypeKind::Ptr(space) if bits.is_zero() || !ctx.layout().non_integral_spaces.contains(&space) => {
            let bits = ctx.int(bits);
            fold::constant(ctx, Op::Cast(IntToPtr), Flags::empty(), ty, &[bits])
        }
        _ => None,
    }
}
