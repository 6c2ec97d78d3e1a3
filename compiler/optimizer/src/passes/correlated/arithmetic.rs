//! Gives instructions flags, makes them unsigned or removes them, by the ranges of their operands.

use super::{RangeOf, division};
use crate::analysis::range::Range;
use crate::prelude::*;

use Intrinsic as I;

/// Whether an `and` keeps all the bits that its operand can have.
pub(crate) fn is_idle_mask(f: &Func, inst: Inst, range_of: RangeOf) -> bool {
    let Some((x, mask)) = f.with_constant(inst.into(), And).filter(|(_, mask)| mask.count_ones() == mask.active_bits())
    else {
        return false;
    };
    range_of(f, x).is_some_and(|range| range.hull(false).1 <= mask.low_u64().into())
}

/// Makes an instruction unsigned or gives it flags, in place.
pub(crate) fn refine(f: &mut Func, inst: Inst, range_of: RangeOf) {
    let non_negative = |value| range_of(f, value).is_some_and(Range::is_non_negative);
    let (op, flags) = match f.shape(inst) {
        Shape::Binary(op @ (SDiv | SRem), a, b) if non_negative(b) && non_negative(a) => {
            (Op::Binary(if op == SDiv { UDiv } else { URem }), Flags::empty())
        }
        Shape::Binary(AShr, a, _) if non_negative(a) => (Op::Binary(LShr), Flags::empty()),
        Shape::Cast(ZExt | UiToFp, _) if f.has(inst, Flags::NNEG) => return,
        Shape::Cast(SExt | ZExt, a) if non_negative(a) => (Op::Cast(ZExt), Flags::NNEG),
        Shape::Cast(SiToFp | UiToFp, a) if non_negative(a) => (Op::Cast(UiToFp), Flags::NNEG),
        _ if f.has(inst, Flags::NUW | Flags::NSW) => return,
        Shape::Binary(op @ (Add | Sub | Mul | Shl), a, b) if let Some((a, b)) = range_of(f, a).zip(range_of(f, b)) => {
            (Op::Binary(op), a.wrap_flags(op, b))
        }
        Shape::Cast(Trunc, a) if let Some((range, narrow)) = range_of(f, a).zip(Range::full(f.width(inst))) => {
            let fits = |&signed: &bool| {
                narrow.limits(signed).0 <= range.hull(signed).0 && range.hull(signed).1 <= narrow.limits(signed).1
            };
            (Op::Cast(Trunc), [false, true].into_iter().filter(fits).map(no_wrap).collect())
        }
        // Offsets that are not negative and do not wrap as signed numbers do not wrap at all.
        _ if matches!(f[inst].op, Op::Gep(_))
            && f[inst].flags & (Flags::NUSW | Flags::NUW) == Flags::NUSW
            && f.operands(inst)[1..].iter().all(|&index| non_negative(index)) =>
        {
            (f[inst].op, Flags::NUW)
        }
        _ => return,
    };
    f.body[inst].op = op;
    f.body[inst].flags |= flags;
}

/// The same, and all that replaces the instruction.
pub(super) fn improve(f: &mut Func, inst: Inst, range_of: RangeOf) {
    let better = match f.shape(inst) {
        Shape::Binary(And, a, _) => is_idle_mask(f, inst, range_of).then_some(a),
        Shape::Binary(op, a, b) if op.is_division() => match range_of(f, a).zip(range_of(f, b)) {
            Some(ranges) if !f.is_vector(inst) => division::improve(f.before(inst), inst, op, (a, b), ranges),
            _ => None,
        },
        // Zero and minus one stay as they are.
        Shape::Binary(AShr, a, _) if range_of(f, a).is_some_and(|range| range.span(-1, 0).covers(range)) => Some(a),
        Shape::ICmp(predicate, a, b) => return ignore_signs(f, inst, predicate, a, b, range_of),
        Shape::Intrinsic(intrinsic, a, b) if f.width(a) > 0 => of_intrinsic(f, inst, intrinsic, (a, b), range_of),
        _ => None,
    };
    let Some(better) = better else { return refine(f, inst, range_of) };
    if better.as_inst().is_some_and(|new| f.name(new).is_empty() && f.is_unused(new)) {
        f.body.take_name(better, inst);
    }
    f.replace(inst, better);
}

/// The sign bit of all values of a range, if they share it.
fn sign(range: Range) -> Option<bool> {
    let (low, high) = range.hull(true);
    if low >= 0 || high < 0 { Some(high < 0) } else { None }
}

/// Numbers of one sign compare alike as signed and as unsigned.
fn ignore_signs(f: &mut Func, inst: Inst, predicate: IntPredicate, a: Value, b: Value, range_of: RangeOf) {
    if predicate.is_equality() || (!predicate.is_signed() && f.has(inst, Flags::SAMESIGN)) {
        return;
    }
    let Some(second) = range_of(f, b).and_then(sign) else { return };
    if range_of(f, a).and_then(sign) == Some(second) {
        f.body[inst].op = Op::ICmp(if predicate.is_signed() { predicate.flip_signedness() } else { predicate });
        f.body[inst].flags |= Flags::SAMESIGN;
    }
}

fn of_intrinsic(
    f: &mut Func,
    call: Inst,
    intrinsic: Intrinsic,
    (a, b): (Value, Value),
    range_of: RangeOf,
) -> Option<Value> {
    let saturating = match intrinsic {
        I::UAddSat | I::SAddSat => Some((Add, intrinsic == I::SAddSat)),
        I::USubSat | I::SSubSat => Some((Sub, intrinsic == I::SSubSat)),
        _ => None,
    };
    let checked = saturating.or(intrinsic.overflow_op());
    if checked.is_none() && min_max_predicate(intrinsic).is_none() && !matches!(intrinsic, I::Abs | I::SCmp | I::UCmp) {
        return None;
    }
    let (first, second, ty) = (range_of(f, a)?, range_of(f, b)?, f[call].ty);
    f.before(call);
    if let Some((op, signed)) = checked {
        let flags = Some(first.wrap_flags(op, second)).filter(|flags| flags.contains(no_wrap(signed)))?;
        let result = f.flagged(op, flags, a, b);
        if saturating.is_some() {
            return Some(result);
        } else if result.as_inst().is_some() {
            f.body.take_name(result, call);
        }
        let parts = [f.poison(f.ty(a)).as_const()?, f.zero(f.ctx().element_type(ty, 1)?).as_const()?];
        let (empty, path) = (f.module.ctx.aggregate(ty, &parts), f.module.ctx.index_list(&[0]));
        return Some(f.compute(Op::InsertValue(path), Flags::empty(), ty, &[empty.into(), result]));
    }
    match intrinsic {
        I::Abs => absolute(f, call, a, first),
        I::SCmp | I::UCmp => {
            let less = if intrinsic == I::SCmp { Slt } else { Ult };
            let mut outcomes = [(less, -1), (less.swapped(), 1), (Eq, 0)].into_iter();
            outcomes
                .find(|outcome| first.compare(outcome.0, second) == Some(true))
                .map(|(_, order)| f.constant(ty, order))
        }
        _ => {
            let picks_first = min_max_predicate(intrinsic)?.swapped().inverse();
            if first.compare(picks_first, second) == Some(true) {
                return Some(a);
            } else if second.compare(picks_first, first) == Some(true) {
                return Some(b);
            }
            let is_unsigned = picks_first.is_signed() && sign(first).is_some() && sign(first) == sign(second);
            is_unsigned.then(|| f.call_intrinsic(if intrinsic == I::SMin { I::UMin } else { I::UMax }, ty, &[a, b]))
        }
    }
}

fn absolute(f: &mut Func, call: Inst, x: Value, range: Range) -> Option<Value> {
    let least = Int::signed_min(f.width(x));
    let has_least = range.contains(&least) && f.is_zero(f.operand(call, 2));
    if range.hull(false).1 <= least.low_u64().into() {
        return Some(x);
    } else if range.hull(true).1 <= 0 {
        let zero = f.constant_like(x, 0);
        return Some(f.flagged(Sub, if has_least { Flags::empty() } else { Flags::NSW }, zero, x));
    } else if !has_least {
        f.body.set_operand(call, 2, Constant::TRUE.into());
    }
    None
}
