//! Integer operators: what all have in common, and sums, products and shifts.

use super::{MAX_PHI_OPERANDS, Site, addresses, divide, logic};
use crate::analysis::bits::{MAX_DEPTH, with_word};
use crate::analysis::number::Number;
use crate::prelude::*;

pub(super) fn simplify(f: &mut Func, op: BinaryOp, flags: Flags, a: Value, b: Value, site: Site) -> Option<Value> {
    let ty = f.ty(a);
    if let Some(folded) = super::fold_constants(f, Op::Binary(op), flags, ty, &[a, b]) {
        return Some(folded);
    } else if f.is_poison(a) || f.is_poison(b) {
        return Some(f.poison(ty));
    }
    let (a, b) = if op.is_commutative() && a.as_const().is_some() && !f.is_immediate(b) { (b, a) } else { (a, b) };
    let found = match op {
        Add => add(f, flags, a, b, site),
        Sub => subtract(f, flags, a, b, site),
        Mul => multiply(f, flags, a, b, site),
        And | Or => logic::and_or(f, op, a, b, site),
        Xor => logic::xor(f, a, b).or_else(|| logic::xor(f, b, a)),
        Shl | LShr | AShr => shift(f, op, flags, a, b, site),
        _ => divide::simplify(f, op, flags, a, b, site),
    };
    if found.is_some() {
        return found;
    } else if site.is_top() && are_equal_here(f, a, b, site) {
        return simplify(f, op, flags, b, b, site.innermost());
    }
    let inner = site.inner()?;
    reassociated(f, op, a, b, inner)
        .or_else(|| through_select(f, op, a, b, inner))
        .or_else(|| if site.is_top() { through_phi(f, op, a, b) } else { None })
}

fn are_equal_here(f: &Func, a: Value, b: Value, site: Site) -> bool {
    if site.at.is_none() || a == b || b.as_const().is_some() {
        return false;
    }
    let conditions = site.place(f).conditions(b);
    conditions.into_iter().any(|(condition, truth)| f.implied_comparison(condition, truth, (Eq, a, b)) == Some(true))
}

pub(super) fn again(f: &mut Func, op: BinaryOp, a: Value, b: Value, site: Site) -> Option<Value> {
    simplify(f, op, Flags::empty(), a, b, site)
}

/// `(x op y) op z` where `y op z` is simple, and so is `x` with that.
fn reassociated(f: &mut Func, op: BinaryOp, a: Value, b: Value, site: Site) -> Option<Value> {
    if !op.is_commutative() {
        return None;
    }
    for (inner, z) in [(a, b), (b, a)] {
        for (x, y) in f.both_orders(inner, op) {
            // Constants always fold, and that alone gets nowhere.
            let site = if y.as_const().is_some() && z.as_const().is_some() { site.innermost() } else { site };
            match again(f, op, y, z, site) {
                Some(merged) if merged == y => return Some(inner),
                Some(merged) if let Some(whole) = again(f, op, x, merged, site) => return Some(whole),
                _ => {}
            }
        }
    }
    None
}

/// An operation on a select that gives the same for both of its choices, or leaves both as they are.
fn through_select(f: &mut Func, op: BinaryOp, a: Value, b: Value, site: Site) -> Option<Value> {
    let chosen = [a, b].into_iter().find(|&operand| f.op(operand) == Some(Op::Select))?;
    let Shape::Select(_, x, y) = f.shape(chosen) else { return None };
    let other = if chosen == a { b } else { a };
    let mut with = |arm| if chosen == a { again(f, op, arm, b, site) } else { again(f, op, a, arm, site) };
    let (first, second) = (with(x), with(y));
    // One choice gives what is the very operation on the other.
    let is_operation_on = |value, arm| {
        let is_plain = f.flags(value).is_empty();
        let operands = if chosen == a { (arm, other) } else { (other, arm) };
        is_plain
            && (f.operands_of(value, op) == Some(operands)
                || (op.is_commutative() && f.partner(value, op, arm) == Some(other)))
    };
    match (first, second) {
        (Some(first), Some(second)) if first == second || f.is_poison(second) => Some(first),
        (Some(first), Some(second)) if f.is_poison(first) => Some(second),
        (Some(first), Some(second)) => ((first, second) == (x, y)).then_some(chosen),
        (Some(first), None) => is_operation_on(first, y).then_some(first),
        (None, Some(second)) => is_operation_on(second, x).then_some(second),
        (None, None) => None,
    }
}

/// An operation on a phi of constants and a constant or parameter, that gives the same on every edge.
fn through_phi(f: &mut Func, op: BinaryOp, a: Value, b: Value) -> Option<Value> {
    let (phi, other) = match (f.as_phi(a), f.as_phi(b)) {
        _ if matches!(op, Add | Sub | Xor) => return None,
        (Some(phi), None) => (phi, b),
        (None, Some(phi)) => (phi, a),
        _ => return None,
    };
    let is_suitable = other.as_inst().is_none() && f.operands(phi).len() <= MAX_PHI_OPERANDS;
    if !is_suitable || !f.incoming(phi).all(|(input, _)| input.as_const().is_some()) {
        return None;
    }
    let inputs: List<Value> = f.incoming(phi).map(|(input, _)| input).collect();
    let (site, mut common) = (Site { at: None, depth: 0 }, None);
    for input in inputs {
        let result = if other == b { again(f, op, input, b, site) } else { again(f, op, a, input, site) }?;
        if common.replace(result).is_some_and(|earlier| earlier != result) {
            return None;
        }
    }
    common
}

/// Whether one value is `0 - other`, or the two are `x - y` and `y - x`. With `nsw`, neither may wrap.
pub(super) fn are_opposites(f: &Func, a: Value, b: Value, flags: Flags) -> bool {
    let negates = |a, b| f.neg_of(a) == Some(b) && f.has(a, flags);
    let is_swapped = f.operands_of(a, Sub).is_some_and(|(x, y)| f.operands_of(b, Sub) == Some((y, x)));
    negates(a, b) || negates(b, a) || (is_swapped && f.has(a, flags) && f.has(b, flags))
}

fn add(f: &mut Func, flags: Flags, a: Value, b: Value, site: Site) -> Option<Value> {
    if f.is_undef(b) || (flags.contains(Flags::NUW) && f.is_all_ones(b)) {
        return Some(b);
    } else if f.is_zero(b) {
        return Some(a);
    }
    // (x - y) + y is x.
    for (difference, other) in [(a, b), (b, a)] {
        if let Some((x, _)) = f.operands_of(difference, Sub).filter(|operands| operands.1 == other) {
            return Some(x);
        }
    }
    if are_opposites(f, a, b, Flags::empty()) {
        return Some(f.constant_like(a, 0));
    } else if f.are_complements(a, b) {
        return Some(f.constant_like(a, -1));
    } else if f.width(a) == 1 {
        return again(f, Xor, a, b, site.inner()?);
    }
    // Adding the sign bit flips it back.
    let (x, flipped) = f.operands_of(a, Xor)?;
    (f.is_int(b, Int::is_signed_min) && f.is_int(flipped, Int::is_signed_min)).then_some(x)
}

fn subtract(f: &mut Func, flags: Flags, a: Value, b: Value, site: Site) -> Option<Value> {
    if f.is_undef(a) || f.is_undef(b) {
        return Some(f.undef(f.ty(a)));
    } else if f.is_zero(b) {
        return Some(a);
    } else if a == b || (f.is_zero(a) && flags.contains(Flags::NUW)) {
        return Some(f.constant_like(a, 0));
    } else if f.is_zero(a) && f.has_zeros(b, &Int::signed_max(f.width(b))) {
        // Zero and the least number are their own negations.
        return Some(if flags.contains(Flags::NSW) { f.constant_like(a, 0) } else { b });
    } else if let Some(rest) = f.partner(a, Add, b).or_else(|| addresses::difference(f, a, b)) {
        return Some(rest);
    } else if flags.contains(Flags::NUW)
        && f.is_int(a, logic::is_low_mask)
        && let Some(x) = f.partner(b, Xor, a)
    {
        // Subtracting from a mask that covers a number flips its bits.
        return Some(x);
    }
    let site = site.inner()?;
    if f.width(a) == 1 {
        return again(f, Xor, a, b, site);
    }
    // (x + y) - b is x + (y - b), and a - (x + y) is (a - x) - y.
    for (x, y) in f.both_orders(a, Add) {
        if let Some(sum) = again(f, Sub, y, b, site).and_then(|difference| again(f, Add, x, difference, site)) {
            return Some(sum);
        }
    }
    for (x, y) in f.both_orders(b, Add) {
        if let Some(rest) = again(f, Sub, a, x, site).and_then(|difference| again(f, Sub, difference, y, site)) {
            return Some(rest);
        }
    }
    match (f.shape(a), f.shape(b)) {
        // a - (x - y) is (a - x) + y.
        (_, Shape::Binary(Sub, x, y)) => {
            let difference = again(f, Sub, a, x, site)?;
            again(f, Add, difference, y, site)
        }
        (Shape::Cast(Trunc, x), Shape::Cast(Trunc, y)) if f.ty(x) == f.ty(y) => {
            let difference = again(f, Sub, x, y, site)?;
            super::simplify_operation(f, Op::Cast(Trunc), Flags::empty(), f.ty(a), &[difference])
        }
        _ => None,
    }
}

fn multiply(f: &mut Func, flags: Flags, a: Value, b: Value, site: Site) -> Option<Value> {
    if f.is_undef(b) || f.is_zero(b) || (f.width(a) == 1 && flags.contains(Flags::NSW)) {
        return Some(f.constant_like(a, 0));
    } else if f.is_one(b) {
        return Some(a);
    } else if f.width(a) == 1 {
        return again(f, And, a, b, site.inner()?);
    }
    // (x / y) * y is x, if the division is exact.
    [(a, b), (b, a)].into_iter().find_map(|(quotient, factor)| match f.shape(quotient) {
        Shape::Binary(SDiv | UDiv, x, divisor) if divisor == factor && f.has(quotient, Flags::EXACT) => Some(x),
        _ => None,
    })
}

/// What the known bits of a shift amount leave possible.
enum Amount {
    TooLarge,
    /// Zero, or else too large.
    Zero,
    /// At least this.
    From(u32),
}

fn amount(f: &Func, count: Value, site: Site) -> Amount {
    let width = f.width(count);
    let too_far = |lane: Constant| {
        f.ctx().is_undef_or_poison(lane) || f.int(lane.into()).is_some_and(|_| f.shift_amount(lane.into()).is_none())
    };
    if f.all_lanes(count, too_far) {
        return Amount::TooLarge;
    } else if f.source_of(count, SExt).is_some_and(|bit| f.width(bit) == 1) {
        return Amount::Zero;
    }
    with_word!(width, N => match site.place(f).bits::<N>(count, MAX_DEPTH) {
        Some(known) if known.ones.capped(width) == width => Amount::TooLarge,
        Some(known) if known.trailing_zeros() >= width.next_power_of_two().ilog2() => Amount::Zero,
        known => Amount::From(known.map_or(0, |known| known.ones.capped(width))),
    })
}

fn shift(f: &mut Func, op: BinaryOp, flags: Flags, a: Value, b: Value, site: Site) -> Option<Value> {
    let width = f.width(a);
    if f.is_zero(a) {
        return Some(f.constant_like(a, 0));
    } else if f.is_zero(b) {
        return Some(a);
    }
    let least = match amount(f, b, site) {
        Amount::TooLarge => return Some(f.poison(f.ty(a))),
        Amount::Zero => return Some(a),
        Amount::From(least) => least,
    };
    let shifted_by_b = |inner| f.operands_of(a, inner).filter(|operands| operands.1 == b).map(|operands| operands.0);
    match op {
        _ if f.is_undef(a) => Some(if flags.is_empty() { f.constant_like(a, 0) } else { a }),
        Shl if flags.contains(Flags::NUW) && f.is_int(a, Int::is_negative) => Some(a),
        Shl if flags.contains(Flags::NUW | Flags::NSW) && f.shift_amount(b) == Some(width - 1) => {
            Some(f.constant_like(a, 0))
        }
        Shl if flags.contains(Flags::NSW) && changes_sign(f, a, least) => Some(f.poison(f.ty(a))),
        Shl => shifted_by_b(LShr).or(shifted_by_b(AShr)).filter(|_| f.has(a, Flags::EXACT)),
        _ if a == b => Some(f.constant_like(a, 0)),
        // An odd number can be shifted exactly only by nothing.
        _ if flags.contains(Flags::EXACT) && site.place(f).bit_bounds(a).0.bit(0) => Some(a),
        AShr if f.is_all_ones(a) || shifted_by_b(Shl).is_some_and(|ones| f.is_all_ones(ones)) => {
            Some(f.constant_like(a, -1))
        }
        _ if let Some(x) = shifted_by_b(Shl).filter(|_| f.has(a, no_wrap(op == AShr))) => Some(x),
        AShr => (f.sign_bits(a) == width).then_some(a),
        // ((x << n) | low) >> n is x.
        _ => f.both_orders(a, Or).find_map(|(high, low)| {
            let (x, count) =
                f.shifted(high, Shl).filter(|shift| f.has(high, Flags::NUW) && Some(shift.1) == f.shift_amount(b))?;
            f.has_zeros(low, &Int::high_bits(width, width - count)).then_some(x)
        }),
    }
}

/// Whether the sign and the `count` bits below it are known not to be all alike.
fn changes_sign(f: &Func, value: Value, count: u32) -> bool {
    f.known(value).is_some_and(|known| {
        let lowest = known.width - 1 - count;
        known.zeros >> lowest != 0 && known.ones >> lowest != 0
    })
}
