//! Arithmetic that reports whether it overflowed.

use super::bitwise::range_test;
use crate::analysis::range::Range;
use crate::prelude::*;

/// The operation with its constant merged with an earlier one, or done plainly if it cannot overflow.
pub(super) fn visit(f: &mut Func, inst: Inst, intrinsic: Intrinsic, a: Value, b: Value) -> Option<Value> {
    let (ty, (op, signed)) = (f[inst].ty, intrinsic.overflow_op()?);
    if f.provable_wrap_flags(op, a, b).contains(no_wrap(signed)) {
        let result = f.flagged(op, no_wrap(signed), a, b);
        let condition = f.condition_type(a);
        let members = [f.module.ctx.poison(f.ty(a)), f.module.ctx.zero(condition)];
        let (pair, first) = (f.module.ctx.aggregate(ty, &members), f.module.ctx.index_list(&[0]));
        return Some(f.compute(Op::InsertValue(first), Flags::empty(), ty, &[pair.into(), result]));
    }
    let (x, first) = f.with_constant(a, Add).filter(|_| op == Add && f.has(a, no_wrap(signed)))?;
    let second = f.int(b).filter(|second| !first.add_overflows(second, signed))?;
    let sum = f.constant_like(b, first.add(&second));
    Some(f.call_intrinsic(intrinsic, ty, &[x, sum]))
}

/// Whether a sum or difference overflows, as a comparison, for when its result is not wanted.
pub(super) fn as_comparison(f: &mut Func, op: BinaryOp, signed: bool, a: Value, b: Value) -> Option<Value> {
    if op == Sub && !signed {
        return Some(f.icmp(Ult, a, b));
    }
    let all = Range::full(f.width(a)).filter(|_| op != Mul)?;
    let (amount, (min, max)) = (f.range(b).filter(|_| f.int(b).is_some())?.hull(signed).0, all.limits(signed));
    let step = if op == Add { amount } else { -amount };
    Some(range_test(f, a, all.span(min.max(min - step), max.min(max - step)).complement()))
}
