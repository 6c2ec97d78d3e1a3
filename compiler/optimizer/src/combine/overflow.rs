//! Arithmetic that reports whether it overflowed.

use super::conditions::range_test;
use crate::analysis::range::Range;
use crate::prelude::*;

/// The operation with its constant merged with an earlier one, or done plainly if it cannot overflow.
pub(super) fn visit(f: &mut Func, inst: Inst, intrinsic: Intrinsic, a: Value, b: Value) -> Option<Value> {
    let (ty, (op, signed)) = (f[inst].ty, intrinsic.overflow_op()?);
    if f.here(&[a, b]).provable_wrap_flags(op, a, b).contains(no_wrap(signed)) {
        let result = f.flagged(op, no_wrap(signed), a, b);
        let condition = f.condition_type(a);
        let members = [f.module.ctx.poison(f.ty(a)), f.module.ctx.zero(condition)];
        let (pair, first) = (f.module.ctx.aggregate(ty, &members), f.module.ctx.index_list(&[0]));
        return Some(f.compute(Op::InsertValue(first), Flags::empty(), ty, &[pair.into(), result]));
    }
    let (x, first) = f
        .with_constant(a, Add)
        .filter(|_| f.has(a, no_wrap(signed)))
        .or(f.with_constant(a, Or).filter(|_| f.has(a, Flags::DISJOINT)))
        .filter(|_| op == Add)?;
    let second = f.int(b).filter(|second| !first.add_overflows(second, signed))?;
    let sum = f.constant_like(b, first.add(&second));
    Some(f.call_intrinsic(intrinsic, ty, &[x, sum]))
}

/// Whether a sum or difference overflows, as a comparison, for when its result is not wanted.
pub(super) fn as_comparison(f: &mut Func, op: BinaryOp, signed: bool, a: Value, b: Value) -> Option<Value> {
    if op == Sub && !signed {
        return Some(f.icmp(Ult, a, b));
    }
    let all = Range::full(f.width(a))?;
    if op == Mul && a == b && !signed && f.width(a).is_multiple_of(2) {
        return Some(f.icmp(Ugt, a, Int::low_bits(f.width(a), f.width(a) / 2)));
    }
    let (amount, (min, max)) = (f.range(b).filter(|_| f.int(b).is_some())?.hull(signed).0, all.limits(signed));
    if op == Mul {
        let (low, high) = (min.checked_div(amount)?, max / amount);
        return Some(range_test(f, a, all.span(low.min(high).max(min), low.max(high).min(max)).complement()));
    }
    let step = if op == Add { amount } else { -amount };
    Some(range_test(f, a, all.span(min.max(min - step), max.min(max - step)).complement()))
}

/// The ways in which C asks whether a product overflows.
pub(super) fn of_product(f: &mut Func, predicate: IntPredicate, a: Value, b: Value) -> Option<Value> {
    let (x, y, signed, overflows) = match f.shape(a) {
        _ if !f.has_one_use(a) => return None,
        // -1 / x < y
        Shape::Binary(UDiv, ones, x)
            if matches!(predicate, Ult | Uge) && f.is_all_ones(ones) && b.as_const().is_none() =>
        {
            (x, b, false, predicate == Ult)
        }
        // x * y / x != y
        Shape::Binary(op @ (UDiv | SDiv), product, x)
            if predicate.is_equality() && f.partner(product, Mul, x) == Some(b) =>
        {
            (x, b, op == SDiv, predicate == Ne)
        }
        // The product in a wider type is too large.
        Shape::Binary(Mul, wide, other) if matches!(predicate, Ugt | Ult) && !f.is_vector(a) => {
            let (x, y) = (f.source_of(wide, ZExt)?, f.source_of(other, ZExt)?);
            let limit = f.int(b)?.sub(&Int::new(f.width(a), (predicate == Ult).into()));
            let narrow = if f.width(x) > f.width(y) { f.ty(x) } else { f.ty(y) };
            if f.width(x) + f.width(y) > f.width(a) || limit != Int::low_bits(f.width(a), f.type_width(narrow)) {
                return None;
            }
            (f.cast(ZExt, x, narrow), f.cast(ZExt, y, narrow), false, predicate == Ugt)
        }
        _ => return None,
    };
    let members = [f.ty(x), f.condition_type(x)];
    let (pair, second) = (f.module.ctx.struct_type(&members, false), f.module.ctx.index_list(&[1]));
    let intrinsic = if signed { Intrinsic::SMulWithOverflow } else { Intrinsic::UMulWithOverflow };
    let product = f.call_intrinsic(intrinsic, pair, &[x, y]);
    let flag = f.compute(Op::ExtractValue(second), Flags::empty(), members[1], &[product]);
    Some(if overflows { flag } else { f.not(flag) })
}

/// The pair of which a value is this member: the result, or whether it overflowed.
fn member_of(f: &Func, value: Value, member: u32) -> Option<Value> {
    let inst = value.as_inst()?;
    matches!(f[inst].op, Op::ExtractValue(path) if f.ctx().indices(path) == [member]).then(|| f.operand(inst, 0))
}

/// A choice of the limit on overflow, and otherwise of the result, is saturating arithmetic.
pub(super) fn saturation(f: &mut Func, condition: Value, limit: Value, result: Value) -> Option<Value> {
    let call = member_of(f, condition, 1).filter(|&call| member_of(f, result, 0) == Some(call))?;
    let Shape::Intrinsic(intrinsic, a, b) = f.shape(call) else { return None };
    let saturating = match intrinsic.overflow_op()? {
        (Add, false) if f.is_all_ones(limit) => Intrinsic::UAddSat,
        (Sub, false) if f.is_zero(limit) => Intrinsic::USubSat,
        (op @ (Add | Sub), true) => {
            let Shape::Select(test, first, second) = f.shape(limit) else { return None };
            let Shape::ICmp(predicate @ (Slt | Sgt), tested, bound) = f.shape(test) else { return None };
            let is_sign_test = if predicate == Slt { f.is_zero(bound) } else { f.is_all_ones(bound) };
            // On overflow the true result has the sign of the first operand, and the wrapped one the other sign.
            let agrees = tested == a || (tested == b && op == Add);
            let (least, greatest) = if agrees == (predicate == Slt) { (first, second) } else { (second, first) };
            let has_limits = f.is_int(least, Int::is_signed_min) && f.is_int(greatest, Int::is_signed_max);
            if !is_sign_test || !has_limits || !([a, b].contains(&tested) || member_of(f, tested, 0) == Some(call)) {
                return None;
            }
            if op == Add { Intrinsic::SAddSat } else { Intrinsic::SSubSat }
        }
        _ => return None,
    };
    Some(f.call_intrinsic(saturating, f.ty(a), &[a, b]))
}
