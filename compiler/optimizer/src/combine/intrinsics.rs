//! Calls to intrinsics, where the rule table cannot say what becomes of them.

use super::{atomics, bit_origins, erased, float_classes, library, memory, overflow, vectors, with_operand};
use crate::prelude::*;

use Intrinsic as I;

/// How many instructions away the partner of a marker may be.
const MAX_DISTANCE: usize = 16;

pub(super) fn visit(f: &mut Func, inst: Inst, intrinsic: Intrinsic) -> Option<Value> {
    let Shape::Intrinsic(_, a, b) = f.shape(inst) else { return None };
    match intrinsic {
        I::Memcpy | I::MemcpyInline | I::Memmove | I::Memset | I::MemsetInline => memory::block_write(f, inst),
        I::MemcpyElementUnorderedAtomic | I::MemmoveElementUnorderedAtomic => atomics::block_write(f, inst, true),
        I::MemsetElementUnorderedAtomic => atomics::block_write(f, inst, false),
        I::Expect | I::ExpectWithProbability => a.as_const().map(Value::from),
        I::Ctlz | I::Cttz | I::Ctpop => count(f, inst, intrinsic, a, b),
        I::SMax | I::SMin | I::UMax | I::UMin => extreme(f, inst, intrinsic, a, b),
        I::Fshl | I::Fshr => funnel_count(f, inst).or_else(|| bit_origins::reversal(f, inst.into())),
        I::Bswap => one_byte(f, a).or_else(|| reversed_bits(f, inst)),
        I::UAddSat | I::USubSat => saturated(f, intrinsic, a, b),
        I::Ldexp => scaled(f, inst, a, b),
        I::StackRestore => stack_restore(f, inst, a),
        I::LifetimeEnd => empty_lifetime(f, inst, a),
        I::Assume => assumption(f, inst, a),
        I::PtrMask => pointer_mask(f, inst, a, b),
        I::LaunderInvariantGroup | I::StripInvariantGroup => match f.shape(a) {
            _ if f.is_undef(a) || (f.is_zero(a) && !f.null_is_valid(a)) => Some(a),
            Shape::Intrinsic(I::LaunderInvariantGroup | I::StripInvariantGroup, inner, _) => {
                with_operand(f, inst, 1, inner)
            }
            _ => None,
        },
        I::IsFpClass => float_classes::visit(f, inst),
        I::MatrixMultiply => matrix_product(f, inst, a, b),
        I::MaskedLoad | I::MaskedStore | I::MaskedGather | I::MaskedScatter => {
            vectors::masked_access(f, inst, intrinsic)
        }
        I::ReduceAdd
        | I::ReduceMul
        | I::ReduceAnd
        | I::ReduceOr
        | I::ReduceXor
        | I::ReduceSMax
        | I::ReduceSMin
        | I::ReduceUMax
        | I::ReduceUMin
        | I::ReduceFAdd
        | I::ReduceFMul
        | I::ReduceFMax
        | I::ReduceFMin
        | I::ReduceFMaximum
        | I::ReduceFMinimum => vectors::reduction(f, inst, intrinsic),
        I::Powi => integer_power(f, inst, a, b),
        I::SMulFixSat | I::UMulFixSat if a.as_const().is_some() && b.as_const().is_none() => {
            f.substitute_operand(inst, 1, b);
            with_operand(f, inst, 2, a)
        }
        _ if intrinsic.overflow_op().is_some() => overflow::visit(f, inst, intrinsic, a, b),
        _ => library::math::visit(f, inst),
    }
}

fn count(f: &mut Func, inst: Inst, intrinsic: Intrinsic, a: Value, zero_is_poison: Value) -> Option<Value> {
    if intrinsic != I::Ctpop && f.is_zero(zero_is_poison) && f.here(&[a]).is_non_zero(a) {
        return with_operand(f, inst, 2, Constant::TRUE.into());
    }
    let known = f.here(&[a]).known(a)?;
    let count = |bits: u128| match (Int::from_u128(known.width, bits), intrinsic) {
        (bits, I::Ctlz) => bits.leading_zeros(),
        (bits, I::Cttz) => bits.trailing_zeros(),
        (bits, _) => bits.count_ones(),
    };
    let counts = [count(known.ones), count(known.possible())];
    if counts[0] == counts[1] {
        return Some(f.constant_like(inst, i64::from(counts[0])));
    } else if let Some(choice) = super::choices::push_into_choices(f, inst) {
        return Some(choice);
    } else if known.width == 1 || f.value_attribute(inst.into(), AttrKind::Range).is_some() {
        return None;
    }
    let least = counts[0].min(counts[1]).max((intrinsic == I::Ctpop && f.here(&[a]).is_non_zero(a)).into());
    let range = (Int::new(known.width, least.into()), Int::new(known.width, (counts[0].max(counts[1]) + 1).into()));
    f.edit_call_attributes(inst, |ctx, data| {
        data.ret = ctx.with_attr(data.ret, Attribute::Ranges(AttrKind::Range, Box::new([range])));
    });
    Some(inst.into())
}

/// Two constant bounds are one.
fn extreme(f: &mut Func, inst: Inst, intrinsic: Intrinsic, a: Value, b: Value) -> Option<Value> {
    let Shape::Intrinsic(inner, x, bound) = f.shape(a) else { return None };
    if inner != intrinsic || !f.is_immediate(bound) || !f.is_immediate(b) {
        return None;
    }
    let bound = f.call_intrinsic(intrinsic, f[inst].ty, &[bound, b]);
    Some(f.call_intrinsic(intrinsic, f[inst].ty, &[x, bound]))
}

/// Nothing was allocated since the save, or nothing can be used before the next restore or the return.
fn stack_restore(f: &mut Func, inst: Inst, saved: Value) -> Option<Value> {
    let mut later = std::iter::successors(f.next_inst(inst), |&inst| f.next_inst(inst));
    let next =
        later.find(|&next| f[next].op.is_terminator() || f.is_alloca(next.into()) || f[next].op.call().is_some())?;
    let is_idle =
        f.previous_inst(inst).map(Value::from) == Some(saved) && f.intrinsic(saved.as_inst()?) == Some(I::StackSave);
    if is_idle || f[next].op == Op::Ret || f.intrinsic(next) == Some(I::StackRestore) { erased(f, inst) } else { None }
}

/// A lifetime in which nothing happens. The slot must have another, since one without any lives throughout.
fn empty_lifetime(f: &mut Func, inst: Inst, slot: Value) -> Option<Value> {
    let sanitizers = [AttrKind::SanitizeAddress, AttrKind::SanitizeMemory, AttrKind::SanitizeHwAddress];
    let earlier = std::iter::successors(f.previous_inst(inst), |&inst| f.previous_inst(inst));
    let mut markers = earlier.take(MAX_DISTANCE).take_while(|&earlier| f.is_lifetime_marker(earlier));
    let start = markers.find(|&marker| f.call_args(marker) == [slot])?;
    if f.intrinsic(start) != Some(I::LifetimeStart) || sanitizers.iter().any(|&kind| f.is_marked(kind)) {
        return None;
    }
    f.body.erase(start);
    erased(f, inst)
}

/// Each assumption is of one test, and is made once.
fn assumption(f: &mut Func, inst: Inst, condition: Value) -> Option<Value> {
    if !f.bundle_inputs(inst).is_empty() {
        return None;
    } else if f.next_inst(inst).is_some_and(|next| f.are_identical(inst, next)) {
        return erased(f, inst);
    }
    let parts = match (f.logical(condition), f.not_of(condition).and_then(|opposite| f.logical(opposite))) {
        (Some((And, a, b)), _) => [a, b],
        (_, Some((Or, a, b))) => [f.not(a), f.not(b)],
        _ => return None,
    };
    for part in parts {
        f.emit(f[inst].op, Type::VOID, &[f.operand(inst, 0), part]);
    }
    erased(f, inst)
}

/// Two masks are one, and the low bits that a mask clears are an alignment.
fn pointer_mask(f: &mut Func, inst: Inst, pointer: Value, mask: Value) -> Option<Value> {
    if let Shape::Intrinsic(I::PtrMask, inner, first) = f.shape(pointer)
        && f.has_one_use(pointer)
    {
        let both = f.binary(And, mask, first);
        f.substitute_operand(inst, 1, inner);
        return with_operand(f, inst, 2, both);
    }
    let own = if f.is_pointer(pointer) { u32::from(f.known_align(pointer).log2()) } else { return None };
    if f.int(mask).is_some_and(|mask| mask.not().active_bits() <= own) {
        return Some(pointer);
    }
    let align = Align::from_log2(f.known(mask)?.trailing_zeros().max(own).min(32) as u8);
    if align <= f.known_align(inst.into()) {
        return None;
    }
    f.edit_call_attributes(inst, |ctx, data| {
        data.ret = ctx.with_attr(data.ret, Attribute::Int(AttrKind::Align, align.bytes()));
    });
    Some(inst.into())
}

/// Two negations cancel, and one moves to the smallest of the three matrices.
fn matrix_product(f: &mut Func, inst: Inst, a: Value, b: Value) -> Option<Value> {
    if let Some((x, y)) = f.fneg_of(a).zip(f.fneg_of(b)) {
        f.substitute_operand(inst, 1, x);
        return with_operand(f, inst, 2, y);
    }
    let (index, negative, other) = if f.fneg_of(a).is_some() { (1, a, b) } else { (2, b, a) };
    let positive = f.fneg_of(negative).filter(|_| f.has_one_use(negative))?;
    let [own_size, other_size, result_size] =
        [negative, other, inst.into()].map(|matrix| f.ctx().bits_of(f.ty(matrix)));
    if other_size < own_size && other_size < result_size {
        let other = f.fneg(Flags::empty(), other);
        f.substitute_operand(inst, index, positive);
        return with_operand(f, inst, 3 - index, other);
    } else if result_size >= own_size || !f.has(inst, Flags::NSZ) {
        // A sum that is zero would change its sign.
        return None;
    }
    let mut operands = f.operand_list(inst);
    operands[index] = positive;
    let product = f.compute(f[inst].op, f[inst].flags, f[inst].ty, &operands);
    Some(f.fneg(f[inst].flags, product))
}

fn integer_power(f: &mut Func, inst: Inst, base: Value, exponent: Value) -> Option<Value> {
    let (exponent, flags) = (f.int(exponent)?.to_i64()?, f[inst].flags);
    match (exponent, f.shape(base)) {
        (2, _) => Some(f.flagged(FMul, flags, base, base)),
        (-1, _) => {
            let one = Float::from_f64(f.ctx().float_kind(f.ctx().scalar_type(f[inst].ty))?, 1.0);
            let one = f.constant_like(base, one);
            Some(f.flagged(FDiv, flags, one, base))
        }
        (_, Shape::FNeg(x) | Shape::Intrinsic(I::Fabs | I::CopySign, x, _)) if exponent % 2 == 0 => {
            with_operand(f, inst, 1, x)
        }
        _ => None,
    }
}

/// Only the low bits of the count of a funnel shift matter.
fn funnel_count(f: &mut Func, inst: Inst) -> Option<Value> {
    let width = Some(f.width(inst)).filter(|width| width.is_power_of_two() && *width > 1)?;
    super::demanded::operand(f, inst, 3, u128::from(width - 1), 4)
}

/// To swap the bytes of a value that has only one is to shift it.
fn one_byte(f: &mut Func, value: Value) -> Option<Value> {
    let possible = f.known(value)?.possible();
    let from = Some(possible.trailing_zeros() & !7).filter(|&from| possible != 0 && possible >> from <= 0xff)?;
    let to = f.width(value) - 8 - from;
    Some(f.binary(if from > to { LShr } else { Shl }, value, i64::from(from.abs_diff(to))))
}

/// A swap of bytes that ends a reversal of bits.
fn reversed_bits(f: &mut Func, inst: Inst) -> Option<Value> {
    f.operands_of(f.call_args(inst)[0], Or)?;
    bit_origins::reversal(f, inst.into()).filter(|&value| matches!(f.shape(value), Shape::Intrinsic(I::BitReverse, ..)))
}

/// An unsigned sum or difference that always reaches its limit.
fn saturated(f: &mut Func, intrinsic: Intrinsic, a: Value, b: Value) -> Option<Value> {
    let (first, second) = (f.range(a)?, f.range(b)?);
    let ((low, high), least) = (first.hull(false), second.hull(false).0);
    let is_stopped = if intrinsic == I::UAddSat { low + least >= first.limits(false).1 } else { high <= least };
    is_stopped.then(|| f.constant_like(a, -i64::from(intrinsic == I::UAddSat)))
}

/// `ldexp` by a constant or a flag is a product.
fn scaled(f: &mut Func, inst: Inst, x: Value, exponent: Value) -> Option<Value> {
    let kind = f.ctx().float_kind(f.ctx().scalar_type(f[inst].ty)).filter(|kind| kind.bits() <= 64)?;
    let power = |exponent: i32| Some(Float::from_f64(kind, 1.0).scale(exponent)).filter(|power| power.class() == 256);
    let factor = match f.shape(exponent) {
        Shape::Cast(op @ (ZExt | SExt), flag) if f.width(flag) == 1 => {
            let scaled = f.constant_like(x, power(if op == ZExt { 1 } else { -1 })?);
            f.select(flag, scaled, power(0)?)
        }
        _ => f.constant_like(x, power(f.int(exponent)?.to_i64()?.try_into().ok()?)?),
    };
    Some(f.flagged(FMul, f[inst].flags, x, factor))
}
