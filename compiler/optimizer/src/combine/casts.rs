//! Conversions: pairs of them, and whole expressions that can be computed in the other type.

use super::{add_flags, demanded};
use crate::prelude::*;

pub(super) fn visit(f: &mut Func, inst: Inst, op: CastOp) -> Option<Value> {
    let (value, ty) = (f.operand(inst, 0), f[inst].ty);
    pair(f, op, value, ty).or_else(|| match op {
        Trunc => truncate(f, inst, value, ty),
        ZExt => zero_extend(f, inst, value, ty),
        SExt => sign_extend(f, value, ty),
        SiToFp if f.is_non_negative(value) => Some(f.compute(Op::Cast(UiToFp), Flags::NNEG, ty, &[value])),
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
            .is_some_and(|kind| f.width(x) - u32::from(first == SiToFp) <= kind.precision())
    };
    Some(match (first, second) {
        (ZExt, ZExt | SExt) | (SExt, SExt) | (Trunc, Trunc) | (FpExt, FpExt) | (BitCast, BitCast) => {
            f.cast(first, x, ty)
        }
        (ZExt | SExt, Trunc) => f.resize(first, x, ty),
        (ZExt, UiToFp | SiToFp) => f.cast(UiToFp, x, ty),
        (SExt, SiToFp) => f.cast(SiToFp, x, ty),
        (FpExt, FpToSi | FpToUi) => f.cast(second, x, ty),
        (SiToFp | UiToFp, FpExt) if is_exact(f) => f.cast(first, x, ty),
        (SiToFp | UiToFp, FpToSi | FpToUi) if is_exact(f) => {
            f.resize(if (first, second) == (SiToFp, FpToSi) { SExt } else { ZExt }, x, ty)
        }
        _ => return None,
    })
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
        Shape::Binary(op @ (Shl | LShr | AShr), a, b) if f.shift_amount(b).is_some_and(|count| count < bits) => {
            let keeps = || {
                bits < f.width(value)
                    && if op == LShr { f.has_zeros(a, &high()) } else { f.sign_bits(a) > f.width(a) - bits }
            };
            (op == Shl || keeps()) && both(a, b)
        }
        _ => false,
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
    recomputed(f, value, ty).or_else(|| demanded::visit(f, inst)).or_else(|| match f.shape(value) {
        Shape::Binary(op @ (Add | Sub | Mul | And | Or | Xor), x, constant)
            if f.is_immediate(constant) && f.has_one_use(value) && is_good_change(f, f.ty(value), ty) =>
        {
            let (x, constant) = (f.cast(Trunc, x, ty), f.cast(Trunc, constant, ty));
            Some(f.binary(op, x, constant))
        }
        _ => {
            let fits = [f.has_zeros(value, &Int::high_bits(f.width(value), spare)), f.sign_bits(value) > spare];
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
            let possible = f.known(x)?.possible();
            let position = if predicate == Slt {
                f.width(x) - 1
            } else {
                Some(possible.trailing_zeros()).filter(|_| possible.is_power_of_two())?
            };
            let bit = f.binary(LShr, x, i64::from(position));
            return Some(f.resize(ZExt, bit, ty));
        }
        _ if f.width(value) > 1 && has_truncation(f, value, 4) => recomputed(f, value, ty),
        _ => None,
    };
    match wide {
        Some(wide) => Some(f.binary(And, wide, mask)),
        None => f.is_non_negative(value).then(|| add_flags(f, inst, Flags::NNEG))?,
    }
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
        _ if f.is_non_negative(value) => f.compute(Op::Cast(ZExt), Flags::NNEG, ty, &[value]),
        Shape::Cast(Trunc, x) if f.has(value, Flags::NSW) || f.sign_bits(x) > f.width(x) - f.width(value) => {
            f.resize(SExt, x, ty)
        }
        Shape::ICmp(Slt, x, zero) if f.is_zero(zero) && f.width(x) > 1 => {
            let sign = f.binary(AShr, x, i64::from(f.width(x) - 1));
            f.resize(SExt, sign, ty)
        }
        _ => return None,
    })
}
