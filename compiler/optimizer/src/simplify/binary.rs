//! Integer operators.

use super::compare;
use crate::analysis::range::Range;
use crate::prelude::*;

pub(super) fn simplify(f: &mut Func, op: BinaryOp, flags: Flags, a: Value, b: Value, depth: u32) -> Option<Value> {
    let ty = f.ty(a);
    if let Some(folded) = super::fold_constants(f, Op::Binary(op), flags, ty, &[a, b]) {
        return Some(folded);
    } else if f.is_poison(a) || f.is_poison(b) {
        return Some(f.poison(ty));
    }
    let (a, b) = if op.is_commutative() && a.as_const().is_some() { (b, a) } else { (a, b) };
    let found = match op {
        Add => add(f, flags, a, b),
        Sub => subtract(f, flags, a, b, depth),
        Mul => multiply(f, flags, a, b),
        And | Or => and_or(f, op, a, b)
            .or_else(|| and_or(f, op, b, a))
            .or_else(|| by_known_bits(f, op, a, b, depth))
            .or_else(|| [(a, b), (b, a)].into_iter().find_map(|(test, other)| by_equality(f, op, test, other, depth))),
        Xor => xor(f, a, b).or_else(|| xor(f, b, a)),
        Shl | LShr | AShr => shift(f, op, flags, a, b),
        _ => divide(f, op, flags, a, b, depth),
    };
    let depth = depth.checked_sub(1);
    found.or_else(|| reassociated(f, op, a, b, depth?)).or_else(|| through_select(f, op, a, b, depth?))
}

/// `and` or `or` of an equality and another test, whose outcome is known where the equality holds.
fn by_equality(f: &mut Func, op: BinaryOp, test: Value, other: Value, depth: u32) -> Option<Value> {
    let Shape::ICmp(predicate @ (Eq | Ne), x, constant) = f.shape(test) else { return None };
    // Only the first level tries, which keeps the cost down.
    if depth < super::MAX_RECURSION || !(f.int(constant).is_some() || (f.is_pointer(x) && constant == f.zero(f.ty(x))))
    {
        return None;
    }
    // An address that equals null need not point where null does, so nothing may be computed from it.
    let levels = if f.is_pointer(x) { 1 } else { 2 };
    // A comparison of booleans could lead back here without end.
    if !matches!(f.shape(other), Shape::ICmp(_, compared, _) if f.width(compared) != 1) {
        return None;
    }
    let outcome = super::select::substitute(f, other, x, constant, false, levels)?;
    let is_neutral = f.int(outcome)?.is_one() == (op == And);
    match ((predicate == Eq) == (op == And), is_neutral) {
        // Only where `x` is the constant does the other test matter.
        (true, true) => Some(test),
        (true, false) => Some(outcome),
        // Where the equality decides, the other test would have decided the same.
        (false, false) => Some(other),
        (false, true) => None,
    }
}

fn again(f: &mut Func, op: BinaryOp, a: Value, b: Value, depth: u32) -> Option<Value> {
    simplify(f, op, Flags::empty(), a, b, depth)
}

/// `(x op y) op z` where `y op z` is simple, and so is `x` with that.
fn reassociated(f: &mut Func, op: BinaryOp, a: Value, b: Value, depth: u32) -> Option<Value> {
    for (inner, z) in [(a, b), (b, a)].into_iter().filter(|_| op.is_commutative()) {
        for (x, y) in f.both_orders(inner, op) {
            // Constants always fold, and that alone gets nowhere.
            let depth = if y.as_const().is_some() && z.as_const().is_some() { 0 } else { depth.min(1) };
            match again(f, op, y, z, depth) {
                Some(merged) if merged == y => return Some(inner),
                Some(merged) if let Some(whole) = again(f, op, x, merged, depth) => return Some(whole),
                _ => {}
            }
        }
    }
    None
}

/// An operation on a select that gives the same for both of its choices, or leaves both as they are.
fn through_select(f: &mut Func, op: BinaryOp, a: Value, b: Value, depth: u32) -> Option<Value> {
    let chosen = [a, b].into_iter().find(|&operand| matches!(f.shape(operand), Shape::Select(..)))?;
    let Shape::Select(_, x, y) = f.shape(chosen) else { return None };
    let mut with =
        |arm| if chosen == a { again(f, op, arm, b, depth.min(1)) } else { again(f, op, a, arm, depth.min(1)) };
    let (first, second) = (with(x)?, with(y)?);
    match () {
        () if first == second || f.is_poison(second) => Some(first),
        () if f.is_poison(first) => Some(second),
        () => ((first, second) == (x, y)).then_some(chosen),
    }
}

fn add(f: &mut Func, flags: Flags, a: Value, b: Value) -> Option<Value> {
    let cancelled =
        |sum, other| f.operands_of(sum, Sub).filter(|operands| operands.1 == other).map(|operands| operands.0);
    let opposite = || f.operands_of(a, Sub).is_some_and(|(x, y)| f.operands_of(b, Sub) == Some((y, x)));
    match () {
        () if f.is_undef(b) || (flags.contains(Flags::NUW) && f.is_all_ones(b)) => Some(b),
        () if f.is_zero(b) => Some(a),
        () if f.neg_of(a) == Some(b) || f.neg_of(b) == Some(a) || opposite() => Some(f.constant_like(a, 0)),
        () if let Some(rest) = cancelled(a, b).or(cancelled(b, a)) => Some(rest),
        () if f.are_complements(a, b) => Some(f.constant_like(a, -1)),
        () if f.width(a) == 1 && a == b => Some(f.constant_like(a, 0)),
        () => f.partner(a, Xor, b).filter(|_| f.is_int(b, Int::is_signed_min)),
    }
}

/// The difference of two addresses that are constant offsets from one base.
pub(super) fn pointer_difference(f: &mut Func, a: Value, b: Value) -> Option<Value> {
    let (first, second) = (f.source_of(a, PtrToInt)?, f.source_of(b, PtrToInt)?);
    let ((x, high, _), (y, low, _)) = (f.strip_offsets(first), f.strip_offsets(second));
    (x == y && f.width(a) <= f.index_width(x)).then(|| f.constant_like(a, high.wrapping_sub(low)))
}

fn subtract(f: &mut Func, flags: Flags, a: Value, b: Value, depth: u32) -> Option<Value> {
    match () {
        () if f.is_undef(a) || f.is_undef(b) => return Some(f.undef(f.ty(a))),
        () if f.is_zero(b) => return Some(a),
        () if a == b || (f.is_zero(a) && flags.contains(Flags::NUW)) => return Some(f.constant_like(a, 0)),
        () if f.is_zero(a) && f.has_zeros(b, &Int::signed_max(f.width(b))) => {
            return Some(if flags.contains(Flags::NSW) { f.constant_like(a, 0) } else { b });
        }
        () if let Some(rest) = f.partner(a, Add, b) => return Some(rest),
        () if let Some(difference) = pointer_difference(f, a, b) => return Some(difference),
        () => {}
    }
    let depth = depth.checked_sub(1)?.min(1);
    for (x, y) in f.both_orders(a, Add) {
        if let Some(sum) = again(f, Sub, y, b, depth).and_then(|difference| again(f, Add, x, difference, depth)) {
            return Some(sum);
        }
    }
    for (x, y) in f.both_orders(b, Add) {
        if let Some(rest) = again(f, Sub, a, x, depth).and_then(|difference| again(f, Sub, difference, y, depth)) {
            return Some(rest);
        }
    }
    let (x, y) = f.operands_of(b, Sub)?;
    let difference = again(f, Sub, a, x, depth)?;
    again(f, Add, difference, y, depth)
}

fn multiply(f: &mut Func, flags: Flags, a: Value, b: Value) -> Option<Value> {
    let undivided = |quotient, factor| match f.shape(quotient) {
        Shape::Binary(SDiv | UDiv, x, divisor) if divisor == factor && f.has(quotient, Flags::EXACT) => Some(x),
        _ => None,
    };
    match () {
        () if f.is_undef(b) || f.is_zero(b) => Some(f.constant_like(a, 0)),
        () if f.is_one(b) => Some(a),
        () if f.width(a) == 1 && flags.contains(Flags::NSW) => Some(f.constant_like(a, 0)),
        () if f.width(a) == 1 => and_or(f, And, a, b),
        () => undivided(a, b).or(undivided(b, a)),
    }
}

/// Whether some lane of a constant passes `test` or is undefined.
fn any_lane(f: &Func, value: Value, test: impl Fn(&Int) -> bool) -> bool {
    let passes = |lane: Constant| f.ctx().is_undef_or_poison(lane) || f.int(lane.into()).is_some_and(|int| test(&int));
    value.as_const().is_some_and(|constant| match f.ctx().constant(constant) {
        ConstantKind::Aggregate(lanes) => lanes.iter().any(|&lane| passes(lane)),
        _ => passes(constant),
    })
}

fn divide(f: &mut Func, op: BinaryOp, flags: Flags, a: Value, b: Value, depth: u32) -> Option<Value> {
    let (signed, is_quotient) = (matches!(op, SDiv | SRem), matches!(op, SDiv | UDiv));
    let (zero, one) = (f.constant_like(a, 0), f.constant_like(a, 1));
    let answer = |quotient, remainder| Some(if is_quotient { quotient } else { remainder });
    let divisor = f.known(b);
    let inexact = || f.int(b).zip(f.known(a)).is_some_and(|(b, a)| a.ones.trailing_zeros() < b.trailing_zeros());
    let negated = |a, b| f.neg_of(a) == Some(b) && (!is_quotient || f.has(a, Flags::NSW));
    match () {
        () if any_lane(f, b, Int::is_zero) || divisor.is_some_and(|known| known.possible() == 0) => {
            Some(f.poison(f.ty(a)))
        }
        () if f.is_undef(a) || f.is_zero(a) => Some(zero),
        () if a == b => answer(one, zero),
        () if divisor.is_some_and(|known| known.possible() == 1) || f.is_one(b) => answer(a, zero),
        () if flags.contains(Flags::EXACT) && inexact() => Some(f.poison(f.ty(a))),
        () if let Some(x) = f.partner(a, Mul, b).filter(|_| f.has(a, no_wrap(signed))) => answer(x, zero),
        () if signed && (negated(a, b) || negated(b, a)) => answer(f.constant_like(a, -1), zero),
        () if op == SRem && f.sign_bits(b) == f.width(b) => Some(zero),
        () if !is_quotient && f.has(a, no_wrap(signed)) && f.operands_of(a, Shl).is_some_and(|shift| shift.0 == b) => {
            Some(zero)
        }
        () if f.operands_of(a, if signed { SRem } else { URem }).is_some_and(|rem| rem.1 == b) => answer(zero, a),
        () if signed => {
            let magnitude = |range: Range| range.hull(true).0.abs().max(range.hull(true).1.abs());
            let (low, high) = f.range(b)?.hull(true);
            (magnitude(f.range(a)?) < low.max(-high)).then(|| answer(zero, a))?
        }
        () => (compare::decide(f, Ult, a, b, depth.min(1)) == Some(true)).then(|| answer(zero, a))?,
    }
}

fn shift(f: &mut Func, op: BinaryOp, flags: Flags, a: Value, b: Value) -> Option<Value> {
    let (width, zero) = (f.width(a), f.constant_like(a, 0));
    let too_far = |lane: Constant| {
        f.ctx().is_undef_or_poison(lane) || f.int(lane.into()).is_some_and(|_| f.shift_amount(lane.into()).is_none())
    };
    let count = f.known(b);
    let valid_bits = u128::from(width.next_power_of_two() - 1);
    let shifted_by_b = |inner| f.operands_of(a, inner).filter(|operands| operands.1 == b).map(|operands| operands.0);
    match op {
        _ if f.is_zero(a) => Some(zero),
        _ if f.is_zero(b) || f.source_of(b, SExt).is_some_and(|bit| f.width(bit) == 1) => Some(a),
        _ if f.all_lanes(b, too_far) || count.is_some_and(|count| count.ones >= width.into()) => {
            Some(f.poison(f.ty(a)))
        }
        _ if count.is_some_and(|count| count.possible() & valid_bits == 0) => Some(a),
        _ if f.is_undef(a) => Some(if flags.is_empty() { zero } else { a }),
        Shl if flags.contains(Flags::NUW) && f.is_int(a, Int::is_negative) => Some(a),
        Shl if flags.contains(Flags::NUW | Flags::NSW) && f.shift_amount(b) == Some(width - 1) => Some(zero),
        Shl => shifted_by_b(LShr).or(shifted_by_b(AShr)).filter(|_| f.has(a, Flags::EXACT)),
        _ if a == b => Some(zero),
        _ if flags.contains(Flags::EXACT) && f.known(a).is_some_and(|known| known.ones & 1 != 0) => Some(a),
        AShr if f.is_all_ones(a) || shifted_by_b(Shl).is_some_and(|ones| f.is_all_ones(ones)) => {
            Some(f.constant_like(a, -1))
        }
        _ if let Some(x) = shifted_by_b(Shl).filter(|_| f.has(a, no_wrap(op == AShr))) => Some(x),
        AShr => (f.sign_bits(a) == width).then_some(a),
        _ => f.both_orders(a, Or).find_map(|(high, low)| {
            let (x, count) =
                f.shifted(high, Shl).filter(|shift| f.has(high, Flags::NUW) && Some(shift.1) == f.shift_amount(b))?;
            f.has_zeros(low, &Int::high_bits(width, width - count)).then_some(x)
        }),
    }
}

fn xor(f: &mut Func, a: Value, b: Value) -> Option<Value> {
    // (~x & y) ^ (x | y) is x, and (~x | y) ^ (x & y) is ~x.
    let mixed = |inner, outer| {
        f.both_orders(a, inner).find_map(|(not_x, y)| {
            let x = f.not_of(not_x).filter(|&x| f.partner(b, outer, x) == Some(y))?;
            Some(if inner == And { x } else { not_x })
        })
    };
    match () {
        () if f.is_undef(b) => Some(b),
        () if f.is_zero(b) => Some(a),
        () if a == b => Some(f.constant_like(a, 0)),
        () if f.are_complements(a, b) => Some(f.constant_like(a, -1)),
        () => mixed(And, Or).or_else(|| mixed(Or, And)),
    }
}

/// The rules for `a & b` and their duals for `a | b`, with the operands in this order only.
fn and_or(f: &mut Func, op: BinaryOp, a: Value, b: Value) -> Option<Value> {
    let (dual, absorbing) = if op == And { (Or, f.constant_like(a, 0)) } else { (And, f.constant_like(a, -1)) };
    let (is_identity, is_absorbing) =
        if op == And { (f.is_all_ones(b), f.is_zero(b)) } else { (f.is_zero(b), f.is_all_ones(b)) };
    let opposes = |whole: Value| f.not_of(whole).is_some_and(|inner| f.partner(inner, dual, b).is_some());
    // (x | ~y) & (x | y) is x.
    let shared = f.both_orders(a, dual).find(|&(x, y)| f.partner(b, dual, x).is_some_and(|z| f.are_complements(y, z)));
    match () {
        () if f.is_undef(b) || is_absorbing || f.are_complements(a, b) || opposes(a) => Some(absorbing),
        () if a == b || is_identity || f.partner(a, op, b).is_some() => Some(a),
        () if f.partner(a, dual, b).is_some() => Some(b),
        () if let Some((x, _)) = shared => Some(x),
        () if f.both_orders(a, op).any(|(x, _)| f.are_complements(x, b)) => Some(absorbing),
        () if let Some(found) = by_truth_table(f, op, a, b) => Some(found),
        () if f.width(a) == 1 => conditions(f, op, a, b),
        () if op == And && f.is_power_of_two(b, true) && f.neg_of(a) == Some(b) => Some(b),
        () if op == And && f.is_power_of_two(b, true) => {
            f.partner(a, Add, b).filter(|&ones| f.is_all_ones(ones)).map(|_| absorbing)
        }
        () => None,
    }
}

/// The truth table of a bitwise expression over at most three leaves, which are added to `leaves` as they are met.
pub(crate) fn truth_table(f: &Func, value: Value, leaves: &mut List<Value>, depth: u32) -> Option<u8> {
    match f.shape(value) {
        _ if f.int(value).is_some_and(|int| int.is_all_ones()) => Some(0xff),
        Shape::Binary(op @ (And | Or | Xor), a, b) if depth > 0 => {
            Some(combine_tables(op, truth_table(f, a, leaves, depth - 1)?, truth_table(f, b, leaves, depth - 1)?))
        }
        _ => {
            leaves.extend((!leaves.contains(&value)).then_some(value));
            LEAF_TABLES.get(leaves.iter().position(|&leaf| leaf == value)?).copied()
        }
    }
}

pub(crate) const LEAF_TABLES: [u8; 3] = [0xaa, 0xcc, 0xf0];

pub(crate) fn combine_tables(op: BinaryOp, a: u8, b: u8) -> u8 {
    match op {
        And => a & b,
        Or => a | b,
        _ => a ^ b,
    }
}

/// A bitwise expression that equals its first operand, one of its leaves, or a constant.
fn by_truth_table(f: &mut Func, op: BinaryOp, a: Value, b: Value) -> Option<Value> {
    let mut leaves = List::new();
    let (left, right) = (truth_table(f, a, &mut leaves, 3)?, truth_table(f, b, &mut leaves, 3)?);
    match combine_tables(op, left, right) {
        0 => Some(f.constant_like(a, 0)),
        0xff => Some(f.constant_like(a, -1)),
        table if table == left => Some(a),
        table => leaves.into_iter().zip(LEAF_TABLES).find(|leaf| leaf.1 == table).map(|leaf| leaf.0),
    }
}

/// Two conditions of which one decides the other.
fn conditions(f: &mut Func, op: BinaryOp, a: Value, b: Value) -> Option<Value> {
    let needed = op == And;
    let outcome = f.implied(a, needed, b).or_else(|| {
        // x <u y is true only if y is not zero.
        let (Shape::ICmp(order, x, y), Shape::ICmp(test @ (Eq | Ne), tested, zero)) = (f.shape(a), f.shape(b)) else {
            return None;
        };
        let order = if needed { order } else { order.inverse() };
        (f.is_zero(zero) && [(Ult, y), (Ugt, x)].contains(&(order, tested))).then_some(test == Ne)
    });
    Some(if outcome? == needed { a } else { f.constant_like(a, !needed) })
}

fn by_known_bits(f: &Func, op: BinaryOp, a: Value, b: Value, depth: u32) -> Option<Value> {
    let mask = f.int(b).filter(|_| depth == super::MAX_RECURSION)?.low_u128();
    let known = f.known(a)?;
    match op {
        And if known.possible() & !mask == 0 => Some(a),
        Or if mask & !known.ones == 0 => Some(a),
        And if mask & !known.ones == 0 => Some(b),
        And => f.both_orders(a, Or).find_map(|(kept, masked)| {
            (f.known(kept)?.possible() & !mask == 0 && f.known(masked)?.possible() & mask == 0).then_some(kept)
        }),
        _ => (known.possible() & !mask == 0).then_some(b),
    }
}
