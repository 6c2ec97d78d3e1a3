//! `icmp` of two values that are computed alike, or one from the other.

use super::casts::narrowed;
use super::compare_constant;
use crate::prelude::*;

pub(super) fn visit(f: &mut Func, inst: Inst, predicate: IntPredicate) -> Option<Value> {
    let (a, b) = (f.operand(inst, 0), f.operand(inst, 1));
    if f.width(a) == 1 {
        return Some(booleans(f, predicate, a, b));
    }
    extended(f, predicate, a, b)
        .or_else(|| compare_constant::visit(f, inst, predicate, a, f.int(b)?))
        .or_else(|| alike(f, predicate, a, b))
        .or_else(|| derived(f, predicate, a, b))
        .or_else(|| derived(f, predicate.swapped(), b, a))
        .or_else(|| {
            let same_sign = !predicate.is_equality()
                && !f.has(inst, Flags::SAMESIGN)
                && f.width(a) > 0
                && f.is_non_negative(a)
                && f.is_non_negative(b);
            same_sign.then(|| {
                f.body[inst].op = Op::ICmp(unsigned(predicate));
                super::add_flags(f, inst, Flags::SAMESIGN)
            })?
        })
}

fn unsigned(predicate: IntPredicate) -> IntPredicate {
    if predicate.is_signed() { predicate.flip_signedness() } else { predicate }
}

fn booleans(f: &mut Func, predicate: IntPredicate, a: Value, b: Value) -> Value {
    // As a signed number, true is the lesser.
    let (op, inverted, other) = match if predicate.is_signed() { unsigned(predicate).swapped() } else { predicate } {
        Ne => return f.binary(Xor, a, b),
        Eq => (Xor, b, a),
        Ult => (And, a, b),
        Ugt => (And, b, a),
        Ule => (Or, a, b),
        _ => (Or, b, a),
    };
    let inverted = f.not(inverted);
    f.binary(op, other, inverted)
}

/// Both sides are extended from one type, or are made from pointers.
fn extended(f: &mut Func, predicate: IntPredicate, a: Value, b: Value) -> Option<Value> {
    match f.shape(a) {
        Shape::Cast(op @ (ZExt | SExt), x) => {
            let y = narrowed(f, op, b, f.ty(x))?;
            Some(f.icmp(if op == ZExt { unsigned(predicate) } else { predicate }, x, y))
        }
        Shape::Cast(op @ (PtrToInt | IntToPtr), x) if f.ctx().bits_of(f.ty(x)) == f.ctx().bits_of(f.ty(a)) => {
            let y = if f.is_zero(b) { f.zero(f.ty(x)) } else { f.source_of(b, op).filter(|&y| f.ty(y) == f.ty(x))? };
            Some(f.icmp(predicate, x, y))
        }
        _ => None,
    }
}

/// The offset of an `inbounds` address from `base`, as one index and the type that it counts in.
fn index_from(f: &Func, pointer: Value, base: Value) -> Option<(Type, Value)> {
    let (source, flags, operands) = f.as_gep(pointer)?;
    let sized = f.fixed_size(source).is_some_and(|size| size > 0);
    (operands.len() == 2
        && operands[0] == base
        && flags.contains(Flags::INBOUNDS)
        && sized
        && f.width(operands[1]) == f.index_width(base))
    .then(|| (source, operands[1]))
}

fn alike(f: &mut Func, predicate: IntPredicate, a: Value, b: Value) -> Option<Value> {
    let keeps_order = predicate.is_equality() || (f.flags(a) & f.flags(b)).contains(no_wrap(predicate.is_signed()));
    let common = |op| f.both_orders(a, op).find_map(|(shared, x)| Some((x, f.partner(b, op, shared)?)));
    let (predicate, (x, y)) = match (f.shape(a), f.shape(b)) {
        _ if let Some(operands) = f.not_of(a).zip(f.not_of(b)) => (predicate.swapped(), operands),
        (Shape::Binary(Add, ..), _) if keeps_order => (predicate, common(Add)?),
        (Shape::Binary(Xor, _, sign), _) if f.is_int(sign, Int::is_signed_min) && f.partner(b, Xor, sign).is_some() => {
            (predicate.flip_signedness(), common(Xor)?)
        }
        (Shape::Binary(Xor, ..), _) if predicate.is_equality() => (predicate, common(Xor)?),
        (Shape::Binary(Sub, x, y), Shape::Binary(Sub, z, w)) if keeps_order && y == w => (predicate, (x, z)),
        (Shape::Binary(Sub, x, y), Shape::Binary(Sub, z, w)) if keeps_order && x == z => (predicate, (w, y)),
        (Shape::Binary(Mul, x, factor), Shape::Binary(Mul, y, same))
            if predicate.is_equality() && factor == same && f.is_int(factor, |int| int.bit(0)) =>
        {
            (predicate, (x, y))
        }
        (Shape::Binary(And, ..), _) if predicate.is_equality() && f.has_one_use(a) && f.has_one_use(b) => {
            let (mask, x) = f.both_orders(a, And).find(|&(mask, _)| f.partner(b, And, mask).is_some())?;
            let different = f.binary(Xor, x, f.partner(b, And, mask)?);
            let masked = f.binary(And, different, mask);
            return Some(f.icmp(predicate, masked, 0));
        }
        _ if f.is_pointer(a) && !predicate.is_signed() => {
            let base = f.as_gep(a)?.2[0];
            let ((first, x), (second, y)) = index_from(f, a, base).zip(index_from(f, b, base))?;
            (predicate.flip_signedness(), Some((x, y)).filter(|_| first == second)?)
        }
        _ => return None,
    };
    Some(f.icmp(predicate, x, y))
}

/// `a` is `b` moved by something, which is then compared with zero.
fn derived(f: &mut Func, predicate: IntPredicate, a: Value, b: Value) -> Option<Value> {
    let keeps_order = predicate.is_equality() || f.has(a, no_wrap(predicate.is_signed()));
    Some(match f.shape(a) {
        _ if b.as_const().is_some() && !f.is_pointer(b) => return None,
        _ if let Some(step) = f.partner(a, Add, b).filter(|_| keeps_order) => f.icmp(predicate, step, 0),
        _ if let Some(bits) = f.partner(a, Xor, b).filter(|_| predicate.is_equality()) => f.icmp(predicate, bits, 0),
        Shape::Binary(Sub, x, step) if x == b && keeps_order => f.icmp(predicate.swapped(), step, 0),
        // x + C <u x exactly if the sum wraps.
        Shape::Binary(Add, x, step)
            if x == b
                && predicate == Ult
                && let Some(step) = f.int(step) =>
        {
            f.icmp(Ugt, x, step.not())
        }
        _ if f.is_pointer(a)
            && !predicate.is_signed()
            && let Some((_, index)) = index_from(f, a, b) =>
        {
            f.icmp(predicate.flip_signedness(), index, 0)
        }
        _ if f.is_pointer(a) && f.is_zero(b) && predicate.is_equality() && !f.null_is_valid(a) => {
            let (_, _, operands) = f.as_gep(a).filter(|gep| gep.1.contains(Flags::INBOUNDS))?;
            f.icmp(predicate, operands[0], b)
        }
        _ => return None,
    })
}
