//! Conversions: pairs of them, and whole expressions that can be computed in the other type.

use super::{add_flags, addresses, bit_origins, demanded, vectors};
use crate::prelude::*;

pub(super) fn visit(f: &mut Func, inst: Inst, op: CastOp) -> Option<Value> {
    let (value, ty) = (f.operand(inst, 0), f[inst].ty);
    pair(f, op, value, ty).or_else(|| match op {
        Trunc => truncate(f, inst, value, ty),
        ZExt => zero_extend(f, inst, value, ty),
        SExt => sign_extend(f, value, ty),
        SiToFp if f.here(&[value]).is_non_negative(value) => {
            Some(f.compute(Op::Cast(UiToFp), Flags::NNEG, ty, &[value]))
        }
        UiToFp if !f.has(inst, Flags::NNEG) && f.here(&[value]).is_non_negative(value) => {
            add_flags(f, inst, Flags::NNEG)
        }
        BitCast => vectors::bitcast(f, value, ty),
        PtrToInt if let Some(number) = addresses::as_number(f, value, ty) => Some(number),
        FpTrunc => super::float::narrow(f, value, ty),
        PtrToInt | IntToPtr => {
            // The conversion itself is done at the width of a pointer.
            let (pointer, integer) = if op == PtrToInt { (f.ty(value), ty) } else { (ty, f.ty(value)) };
            let bits = f.ctx().bits_of(f.ctx().scalar_type(pointer)) as u32;
            let exact = Some(f.module.ctx.int_type(bits)).filter(|_| f.type_width(integer) != bits)?;
            let exact = f.module.ctx.shaped_like(ty, exact);
            let middle = if op == PtrToInt { f.cast(op, value, exact) } else { f.resize(ZExt, value, exact) };
            Some(if op == PtrToInt { f.resize(ZExt, middle, ty) } else { f.cast(op, middle, ty) })
        }
        _ => None,
    })
}

fn pair(f: &mut Func, second: CastOp, value: Value, ty: Type) -> Option<Value> {
    let Shape::Cast(first, x) = f.shape(value) else { return None };
    let is_exact = |f: &Func| {
        f.ctx()
            .float_kind(f.ctx().scalar_type(f.ty(value)))
            .is_some_and(|kind| significant_bits(f, x, first == SiToFp) <= kind.precision())
    };
    Some(match (first, second) {
        (ZExt, ZExt | SExt) | (SExt, SExt) | (Trunc, Trunc) | (FpExt, FpExt) | (BitCast, BitCast) => {
            f.cast(first, x, ty)
        }
        (ZExt | SExt, Trunc) => f.resize(first, x, ty),
        (ZExt, UiToFp | SiToFp) => f.cast(UiToFp, x, ty),
        (SExt, SiToFp) => f.cast(SiToFp, x, ty),
        (FpExt, FpTrunc)
            if f.ctx().bits_of(f.ty(x)) != f.ctx().bits_of(ty)
                && f.ctx().bits_of(f.ctx().scalar_type(f.ty(x))) != 16 =>
        {
            f.cast(if f.ctx().bits_of(f.ty(x)) < f.ctx().bits_of(ty) { FpExt } else { FpTrunc }, x, ty)
        }
        (AddrSpaceCast, AddrSpaceCast) => f.cast(first, x, ty),
        (FpExt, FpToSi | FpToUi) => f.cast(second, x, ty),
        (SiToFp | UiToFp, FpExt | FpTrunc) if is_exact(f) => f.cast(first, x, ty),
        (SiToFp | UiToFp, FpToSi | FpToUi) if is_exact(f) => {
            f.resize(if (first, second) == (SiToFp, FpToSi) { SExt } else { ZExt }, x, ty)
        }
        _ => return None,
    })
}

/// How many bits a float needs to hold every value of an integer. Its range is then enough too.
pub(super) fn significant_bits(f: &Func, value: Value, signed: bool) -> u32 {
    f.width(value) - if signed { f.sign_bits(value) } else { f.known(value).map_or(0, |known| known.leading_zeros()) }
}

/// Whether machines commonly compute at a width.
pub(super) fn is_usual_width(f: &Func, width: u32) -> bool {
    matches!(width, 8 | 16 | 32) || f.ctx().layout().native_widths.contains(&width)
}

/// The value of type `ty` that `value` is this extension of, if it is one or is a constant that fits.
pub(super) fn narrowed(f: &mut Func, extension: CastOp, value: Value, ty: Type) -> Option<Value> {
    if !f.is_immediate(value) {
        return f.source_of(value, extension).filter(|&source| f.ty(source) == ty);
    }
    let narrow = f.cast(Trunc, value, ty);
    (f.cast(extension, narrow, f.ty(value)) == value).then_some(narrow)
}

/// Whether computing in one integer type and not another is no worse for the target.
pub(super) fn is_good_change(f: &Func, from: Type, to: Type) -> bool {
    let (from_width, to_width) = (f.type_width(from), f.type_width(to));
    let is_native = |width| width == 1 || f.ctx().layout().native_widths.contains(&width);
    let is_usual = |width| matches!(width, 8 | 16 | 32);
    let shrinks = to_width < from_width;
    f.ctx().is_vector(to)
        || is_native(to_width)
        || (shrinks && (is_usual(to_width) || !(is_native(from_width) || is_usual(from_width))))
}

/// Whether the low bits of an expression, as many as both types have, can be computed in `ty` with no new casts.
fn can_recompute(f: &Func, value: Value, ty: Type, depth: u32) -> bool {
    let (both, bits) =
        (|a, b| can_recompute(f, a, ty, depth - 1) && can_recompute(f, b, ty, depth - 1), f.type_width(ty));
    let high = || Int::high_bits(f.width(value), f.width(value) - bits);
    match f.shape(value) {
        _ if f.is_immediate(value) => true,
        Shape::Cast(ZExt | SExt | Trunc, source) if value.as_inst().is_some() => {
            f.ty(source) == ty || f.has_one_use(value)
        }
        _ if depth == 0 || !f.has_one_use(value) => false,
        Shape::Binary(Add | Sub | Mul | And | Or | Xor, a, b) | Shape::Select(_, a, b) => both(a, b),
        Shape::Binary(UDiv | URem, a, b) if bits < f.width(value) => {
            f.has_zeros(a, &high()) && f.has_zeros(b, &high()) && both(a, b)
        }
        Shape::Binary(op @ (Shl | LShr | AShr), a, b) if is_small_count(f, b, bits, f.width(value)) => {
            let keeps = || {
                bits < f.width(value)
                    && if op == LShr { f.has_zeros(a, &high()) } else { f.sign_bits(a) > f.width(a) - bits }
            };
            (op == Shl || keeps()) && both(a, b)
        }
        _ => false,
    }
}

/// Whether the count of a shift is valid at the new width, and is the same number there.
fn is_small_count(f: &Func, count: Value, bits: u32, width: u32) -> bool {
    match f.shift_amount(count) {
        Some(count) => count < bits,
        None => bits < width && f.known(count).is_some_and(|known| known.possible() < bits.into()),
    }
}

fn recompute(f: &mut Func, value: Value, ty: Type) -> Value {
    let new = match f.shape(value) {
        Shape::Cast(op, source) => return f.resize(if op == SExt { SExt } else { ZExt }, source, ty),
        Shape::Binary(op, a, b) => {
            let (a, b) = (recompute(f, a, ty), recompute(f, b, ty));
            f.binary(op, a, b)
        }
        Shape::Select(condition, a, b) => {
            let (a, b) = (recompute(f, a, ty), recompute(f, b, ty));
            f.select(condition, a, b)
        }
        _ => return f.resize(ZExt, value, ty),
    };
    f.body.take_name(new, value);
    new
}

/// The expression in another type, if it can be and that is wise.
fn recomputed(f: &mut Func, value: Value, ty: Type) -> Option<Value> {
    let is_expression = !matches!(f.shape(value), Shape::Cast(..));
    (is_expression && is_good_change(f, f.ty(value), ty) && can_recompute(f, value, ty, 5))
        .then(|| recompute(f, value, ty))
}

fn truncate(f: &mut Func, inst: Inst, value: Value, ty: Type) -> Option<Value> {
    let spare = f.width(value) - f.type_width(ty);
    let (whole, start) = f.shifted(value, LShr).unwrap_or((value, 0));
    if let Some(field) =
        f.operands_of(whole, Or).and_then(|_| bit_origins::packed_field(f, whole, start, f.type_width(ty)))
    {
        return Some(field);
    }
    let simpler =
        recomputed(f, value, ty).or_else(|| demanded::visit(f, inst)).or_else(|| vectors::lane_from_bits(f, value, ty));
    simpler.or_else(|| match f.shape(value) {
        Shape::Binary(op @ (Add | Sub | Mul | And | Or | Xor), x, constant)
            if f.is_immediate(constant) && f.has_one_use(value) && is_good_change(f, f.ty(value), ty) =>
        {
            let (x, constant) = (f.cast(Trunc, x, ty), f.cast(Trunc, constant, ty));
            Some(f.binary(op, x, constant))
        }
        _ => {
            let here = f.here(&[value]);
            let fits = [here.has_zeros(value, &Int::high_bits(f.width(value), spare)), here.sign_bits(value) > spare];
            add_flags(
                f,
                inst,
                [false, true].into_iter().filter(|&signed| fits[usize::from(signed)]).map(no_wrap).collect(),
            )
        }
    })
}

fn zero_extend(f: &mut Func, inst: Inst, value: Value, ty: Type) -> Option<Value> {
    let mask = Int::low_bits(f.type_width(ty), f.width(value));
    let wide = match f.shape(value) {
        Shape::Cast(Trunc, x) => Some(f.resize(ZExt, x, ty)),
        // A test of the sign, or of the only bit that can be set, is that bit.
        Shape::ICmp(predicate @ (Slt | Ne), x, zero) if f.is_zero(zero) && f.width(x) > 1 => {
            let position = if predicate == Slt { f.width(x) - 1 } else { only_bit(f, x)? };
            let bit = f.binary(LShr, x, i64::from(position));
            return Some(f.resize(ZExt, bit, ty));
        }
        Shape::ICmp(Eq, x, zero)
            if f.is_zero(zero)
                && f.width(x) > 1
                && let Some(position) = only_bit(f, x).filter(|&at| f.ty(x) == ty || at == 0) =>
        {
            let bit = f.simplified(LShr, x, i64::from(position));
            let flipped = f.binary(Xor, bit, 1);
            return Some(f.resize(ZExt, flipped, ty));
        }
        _ if f.width(value) > 1 && has_truncation(f, value, 4) => recomputed(f, value, ty),
        _ => None,
    };
    match wide {
        Some(wide) => Some(f.binary(And, wide, mask)),
        None if f.has(inst, Flags::NNEG) => (f.width(value) == 1).then(|| f.zero(ty)),
        None if is_only_shift_count(f, inst) || f.here(&[value]).is_non_negative(value) => {
            add_flags(f, inst, Flags::NNEG)
        }
        None => None,
    }
}

/// Whether an extension is only the count of a shift, which would be too large if its top bit were set.
fn is_only_shift_count(f: &Func, inst: Inst) -> bool {
    let is_count = |used: flint_ir::Use| used.index == 1 && matches!(f[used.user].op, Op::Binary(op) if op.is_shift());
    f.single_use(inst).is_some_and(is_count) && f.width(f.operand(inst, 0)) > f.width(inst).next_power_of_two().ilog2()
}

/// The position of the one bit of a value that may be set, unless that is the sign.
fn only_bit(f: &Func, value: Value) -> Option<u32> {
    let possible = f.known(value)?.possible();
    Some(possible.trailing_zeros()).filter(|&position| possible.is_power_of_two() && position + 1 < f.width(value))
}

/// Whether an expression has a `trunc` in it, which computing it in a wider type would remove.
fn has_truncation(f: &Func, value: Value, depth: u32) -> bool {
    match f.shape(value) {
        Shape::Binary(_, a, b) | Shape::Select(_, a, b) => {
            depth > 0 && (has_truncation(f, a, depth - 1) || has_truncation(f, b, depth - 1))
        }
        shape => matches!(shape, Shape::Cast(Trunc, _)),
    }
}

fn sign_extend(f: &mut Func, value: Value, ty: Type) -> Option<Value> {
    Some(match f.shape(value) {
        _ if f.here(&[value]).is_non_negative(value) => f.compute(Op::Cast(ZExt), Flags::NNEG, ty, &[value]),
        Shape::Cast(Trunc, x) if f.has(value, Flags::NSW) || f.sign_bits(x) > f.width(x) - f.width(value) => {
            f.resize(SExt, x, ty)
        }
        Shape::ICmp(Slt, x, zero) if f.is_zero(zero) && f.width(x) > 1 => {
            let sign = f.binary(AShr, x, i64::from(f.width(x) - 1));
            f.resize(SExt, sign, ty)
        }
        // One bit is spread over all.
        Shape::ICmp(predicate @ (Eq | Ne), x, zero) if f.is_zero(zero) && f.has_one_use(value) && f.width(x) > 1 => {
            let (position, top) = (i64::from(only_bit(f, x)?), i64::from(f.width(x) - 1));
            let spread = if predicate == Eq {
                let bit = f.simplified(LShr, x, position);
                f.binary(Add, bit, -1)
            } else {
                let raised = f.binary(Shl, x, top - position);
                f.binary(AShr, raised, top)
            };
            f.resize(SExt, spread, ty)
        }
        _ if f.width(value) > 1
            && has_truncation(f, value, 4)
            && let Some(wide) = recomputed(f, value, ty) =>
        {
            let spare = f.type_width(ty) - f.width(value);
            let raised = f.binary(Shl, wide, i64::from(spare));
            f.binary(AShr, raised, i64::from(spare))
        }
        _ => return None,
    })
}
