//! Two shifts by variables whose sum or difference is constant.

use crate::prelude::*;

/// An amount as `constant + variable` or `constant - variable`, in the type that it is computed in.
struct Amount {
    variable: Value,
    is_subtracted: bool,
    constant: Value,
}

impl Amount {
    fn of(f: &mut Func, amount: Value) -> Option<Amount> {
        let amount = f.source_of(amount, ZExt).unwrap_or(amount);
        let (variable, is_subtracted, constant) = match f.shape(amount) {
            _ if amount.as_const().is_some() => return None,
            Shape::Binary(Add, variable, constant) if f.is_immediate(constant) => (variable, false, constant),
            Shape::Binary(Sub, constant, variable) if f.is_immediate(constant) => (variable, true, constant),
            _ => (amount, false, f.constant_like(amount, 0)),
        };
        Some(Amount { variable, is_subtracted, constant })
    }
}

/// `a + b` or `a - b` for two amounts that are each less than `limit`, if it is constant. A difference is signed.
fn combined(f: &mut Func, op: BinaryOp, a: Value, b: Value, limit: u32) -> Option<Value> {
    let (first, second) = (Amount::of(f, a)?, Amount::of(f, b)?);
    let cancels = first.variable == second.variable && (first.is_subtracted == second.is_subtracted) == (op == Sub);
    let has_room = f.width(first.variable) > u32::BITS - limit.leading_zeros();
    (cancels && has_room).then(|| f.binary(op, first.constant, second.constant))
}

/// Whether every lane that is not `undef` or poison passes a test. There the shift may be by too much anyway.
fn each(f: &Func, amounts: Value, test: impl Fn(i64) -> bool) -> bool {
    let passes = |lane| f.ctx().as_splat_int(lane).and_then(|int| int.to_i64()).is_some_and(&test);
    f.all_lanes(amounts, |lane| passes(lane) || f.ctx().is_undef_or_poison(lane))
}

fn is_below(f: &Func, amounts: Value, limit: u32) -> bool {
    each(f, amounts, |amount| (0..limit.into()).contains(&amount))
}

pub(super) fn visit(f: &mut Func, inst: Inst, op: BinaryOp, a: Value, b: Value) -> Option<Value> {
    let (wide, ty) = (f.source_of(a, Trunc).unwrap_or(a), f.ty(a));
    let Shape::Binary(inner, x, first) = f.shape(wide) else { return None };
    let width = f.width(wide);
    if inner == op
        && let Some(sum) = combined(f, Add, first, b, width)
    {
        // Bits that a `trunc` cut off would come back by a shift to the right, unless only the sign is left.
        let is_safe = wide == a || op == Shl || each(f, sum, |sum| sum + 1 == width.into());
        if !is_below(f, sum, width) || !is_safe || (wide != a && !f.has_one_use(a) && !f.has_one_use(b)) {
            return None;
        }
        let flags = if wide == a { f.flags(a) & f[inst].flags } else { Flags::empty() };
        let sum = f.resize(ZExt, sum, f.ty(wide));
        let shifted = f.flagged(op, flags, x, sum);
        return Some(f.cast(Trunc, shifted, ty));
    } else if op != Shl || (wide != a && !f.has_one_use(a)) {
        return None;
    }
    let (x, kept) = unmasked(f, wide, b)?;
    let needs_mask = !each(f, kept, |kept| kept >= f.width(a).into());
    if needs_mask && (!f.has_one_use(wide) || inner == AShr || !is_below(f, kept, width) || !f.is_int(kept, |_| true)) {
        return None;
    }
    let x = f.cast(Trunc, x, ty);
    let shifted = f.binary(Shl, x, b);
    if !needs_mask {
        return Some(shifted);
    }
    let kept = f.resize(ZExt, kept, f.ty(wide));
    let cleared = f.reversed(Shl, -1, kept);
    let mask = f.not(cleared);
    let mask = f.cast(Trunc, mask, ty);
    Some(f.binary(And, shifted, mask))
}

/// `x` of a value that is the low bits of `x`, and below which bit those lie once they are shifted left by `count`.
fn unmasked(f: &mut Func, value: Value, count: Value) -> Option<(Value, Value)> {
    let width = f.width(value);
    let all_but = |f: &mut Func, x: Value, cleared: Value| {
        let difference = combined(f, Sub, count, cleared, 2 * width)?;
        Some((x, f.binary(Add, difference, i64::from(width))))
    };
    if let Shape::Binary(LShr | AShr, raised, cleared) = f.shape(value) {
        let (x, _) = f.operands_of(raised, Shl).filter(|shift| shift.1 == cleared)?;
        return all_but(f, x, cleared);
    }
    for (mask, x) in f.both_orders(value, And) {
        if let Some((_, cleared)) = f.operands_of(mask, LShr).filter(|shift| f.is_all_ones(shift.0)) {
            return all_but(f, x, cleared);
        }
        let below_power =
            f.operands_of(mask, Add).filter(|sum| f.is_all_ones(sum.1)).and_then(|sum| f.operands_of(sum.0, Shl));
        let not_high = f.not_of(mask).and_then(|high| f.operands_of(high, Shl));
        let low = below_power.filter(|shift| f.is_one(shift.0)).or(not_high.filter(|shift| f.is_all_ones(shift.0)));
        if let Some((_, kept)) = low {
            return Some((x, combined(f, Add, kept, count, 2 * width)?));
        }
    }
    None
}

/// `(x << a) & (y >> b)` is zero when `x & (y >> (a + b))` is, and a sign that was shifted down twice when it is clear.
pub(super) fn zero_test(f: &mut Func, predicate: IntPredicate, value: Value) -> Option<Value> {
    if let Shape::Binary(LShr | AShr, a, second) = f.shape(value) {
        let Shape::Binary(LShr | AShr, x, first) = f.shape(f.source_of(a, Trunc).unwrap_or(a)) else { return None };
        let width = f.width(x);
        combined(f, Add, first, second, width).filter(|&sum| each(f, sum, |sum| sum + 1 == width.into()))?;
        return Some(f.icmp(if predicate == Eq { Sge } else { Slt }, x, 0));
    }
    let (raised, lowered) = f
        .both_orders(value, And)
        .find(|&(raised, _)| f.operands_of(f.source_of(raised, Trunc).unwrap_or(raised), Shl).is_some())?;
    let wide = f.source_of(raised, Trunc).unwrap_or(raised);
    let ((x, up), (y, down)) = (f.operands_of(wide, Shl)?, f.operands_of(lowered, LShr)?);
    let has_constant = x.as_const().is_some() || y.as_const().is_some();
    if !f.has_one_use(value) || !(has_constant || f.has_one_use(raised) || f.has_one_use(lowered)) {
        return None;
    }
    let sum = match (f.shift_amount(up), f.shift_amount(down)) {
        (Some(first), Some(second)) if first + second < f.width(x) => f.constant_like(x, i64::from(first + second)),
        _ => combined(f, Add, up, down, f.width(x)).filter(|&sum| is_below(f, sum, f.width(x)))?,
    };
    let (sum, y) = (f.resize(ZExt, sum, f.ty(x)), f.cast(ZExt, y, f.ty(x)));
    let moved = f.binary(LShr, y, sum);
    let common = f.binary(And, moved, x);
    Some(f.icmp(predicate, common, 0))
}
