//! `and`, `or` and `xor`, of bits and of conditions.

use super::substitution::Substitution;
use super::{Site, binary, compare};
use crate::analysis::bits::{MAX_DEPTH, Word, with_word};
use crate::prelude::*;

pub(super) fn is_low_mask(int: &Int) -> bool {
    !int.is_zero() && int.count_ones() == int.active_bits()
}

/// Whether `b` is `~a`, which it also is for `x + C` and `~C - x`, and for `x ^ C` and `x ^ ~C`.
fn are_complements(f: &Func, a: Value, b: Value) -> bool {
    match (f.shape(a), f.shape(b)) {
        (Shape::Binary(Add, x, first), Shape::Binary(Sub, second, y))
        | (Shape::Binary(Xor, x, first), Shape::Binary(Xor, y, second))
            if x == y =>
        {
            f.int(first).zip(f.int(second)).is_some_and(|(first, second)| first.not() == second)
        }
        _ => f.not_of(a) == Some(b) || f.not_of(b) == Some(a),
    }
}

/// The rules for `a ^ b`, with the operands in this order only.
pub(super) fn xor(f: &mut Func, a: Value, b: Value) -> Option<Value> {
    if f.is_undef(b) {
        return Some(b);
    } else if f.is_zero(b) {
        return Some(a);
    } else if a == b {
        return Some(f.constant_like(a, 0));
    } else if are_complements(f, a, b) {
        return Some(f.constant_like(a, -1));
    }
    match f.shape(a) {
        // (~x & y) ^ (x | y) is x, and (~x | y) ^ (x & y) is ~x.
        Shape::Binary(inner @ (And | Or), ..) => f.both_orders(a, inner).find_map(|(not_x, y)| {
            let x = f.not_of(not_x).filter(|&x| f.partner(b, dual(inner), x) == Some(y))?;
            Some(if inner == And { x } else { not_x })
        }),
        // Subtracting from a mask that covers a number flips its bits.
        Shape::Binary(Sub, mask, x) if mask == b && f.has(a, Flags::NUW) && f.is_int(b, is_low_mask) => Some(x),
        _ => None,
    }
}

fn dual(op: BinaryOp) -> BinaryOp {
    if op == And { Or } else { And }
}

/// The constant that decides `op` alone.
fn absorbing(f: &mut Func, op: BinaryOp, model: Value) -> Value {
    f.constant_like(model, if op == And { 0 } else { -1 })
}

/// The rules for `a & b` and their duals for `a | b`. A constant comes second.
pub(super) fn and_or(f: &mut Func, op: BinaryOp, a: Value, b: Value, site: Site) -> Option<Value> {
    if b.as_const().is_some() {
        let (clears, sets) = (f.is_zero(b), f.is_all_ones(b));
        if f.is_undef(b) || if op == And { clears } else { sets } {
            return Some(absorbing(f, op, a));
        } else if clears || sets {
            return Some(a);
        } else if site.is_top()
            && let Some(found) = with_word!(f.width(a), N => by_known_bits::<N>(f, op, a, b, site))
        {
            return Some(found);
        }
    }
    if let Some(found) = by_form(f, op, a, b).or_else(|| by_form(f, op, b, a)).or_else(|| by_truth_table(f, op, a, b)) {
        return Some(found);
    } else if b.as_const().is_some() {
        return if op == And { of_power_of_two(f, a, b, site) } else { None };
    }
    for (a, b) in [(a, b), (b, a)] {
        let found = match op {
            _ if f.width(a) == 1 => of_conditions(f, op, a, b, site),
            And => of_power_of_two(f, a, b, site),
            _ if masks_meet(f, a, b) => Some(f.constant_like(a, -1)),
            _ => of_split_sum(f, a, b),
        };
        if found.is_some() {
            return found;
        }
    }
    of_extended_conditions(f, op, a, b, site)
}

/// With the operands in this order only.
fn by_form(f: &mut Func, op: BinaryOp, a: Value, b: Value) -> Option<Value> {
    if a == b {
        return Some(a);
    }
    let Shape::Binary(inner, x, y) = f.shape(a) else { return None };
    if inner == op && (x == b || y == b) {
        return Some(a);
    } else if inner == dual(op) && (x == b || y == b) {
        return Some(b);
    }
    let is_opposed = are_complements(f, a, b)
        || (inner == op && (are_complements(f, x, b) || are_complements(f, y, b)))
        || f.not_of(a).is_some_and(|whole| f.partner(whole, dual(op), b).is_some());
    if is_opposed {
        return Some(absorbing(f, op, a));
    }
    // (x | ~y) & (x | y) is x.
    let mut orders = f.both_orders(a, dual(op));
    orders.find(|&(x, y)| f.partner(b, dual(op), x).is_some_and(|z| f.are_complements(y, z))).map(|(x, _)| x)
}

/// The truth table of a bitwise expression over at most three leaves, which are added to `leaves` as they are met.
pub(crate) fn truth_table(f: &Func, value: Value, leaves: &mut List<Value>, depth: u32) -> Option<u8> {
    match f.shape(value) {
        _ if f.is_all_ones(value) => Some(0xff),
        Shape::Binary(op @ (And | Or | Xor), a, b) if depth > 0 => {
            Some(combine_tables(op, truth_table(f, a, leaves, depth - 1)?, truth_table(f, b, leaves, depth - 1)?))
        }
        _ => {
            if !leaves.contains(&value) {
                leaves.push(value);
            }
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

/// A bitwise expression that equals a constant, an operand, one of its leaves or the `not` of one.
fn by_truth_table(f: &mut Func, op: BinaryOp, a: Value, b: Value) -> Option<Value> {
    let is_bitwise = |value| matches!(f.op(value), Some(Op::Binary(And | Or | Xor)));
    if !is_bitwise(a) && !is_bitwise(b) {
        return None;
    }
    let mut leaves = List::new();
    let (left, right) = (truth_table(f, a, &mut leaves, 3)?, truth_table(f, b, &mut leaves, 3)?);
    let table = combine_tables(op, left, right);
    let leaf_with = |table| LEAF_TABLES.iter().position(|&leaf| leaf == table).map(|at| leaves[at]);
    match table {
        0 => Some(f.constant_like(a, 0)),
        0xff => Some(f.constant_like(a, -1)),
        _ if table == left => Some(a),
        _ if table == right => Some(b),
        _ if let Some(inverted) = leaf_with(!table) => {
            let mut parts = [a, b].into_iter().filter_map(Value::as_inst).flat_map(|inst| f.operands(inst));
            parts.find(|&&part| f.not_of(part) == Some(inverted)).copied()
        }
        _ => leaf_with(table),
    }
}

/// Whether a `not` has no poison lane.
fn is_whole_not(f: &Func, not: Value) -> bool {
    f.both_orders(not, Xor).any(|(_, ones)| f.int(ones).is_some())
}

fn by_known_bits<N: Word>(f: &Func, op: BinaryOp, a: Value, b: Value, site: Site) -> Option<Value> {
    let (mask, of) = (N::from_int(&f.int(b)?), |value| site.place(f).bits::<N>(value, MAX_DEPTH));
    let known = of(a)?;
    let (is_within, covers) = (known.possible() & !mask == N::ZERO, mask & !known.ones == N::ZERO);
    match op {
        And if is_within => Some(a),
        And if covers => Some(b),
        And => f.both_orders(a, Or).find_map(|(kept, masked)| {
            (of(masked)?.possible() & mask == N::ZERO && of(kept)?.possible() & !mask == N::ZERO).then_some(kept)
        }),
        _ if covers => Some(a),
        _ => is_within.then_some(b),
    }
}

/// `a & b`, where `b` is a power of two or zero.
fn of_power_of_two(f: &mut Func, a: Value, b: Value, site: Site) -> Option<Value> {
    let is_power = |value, or_zero| site.place(f).is_power_of_two(value, or_zero);
    if f.neg_of(a) == Some(b) {
        return is_power(b, true).then_some(b);
    }
    // p - 1 has no bit in common with p, nor with a greater power of two.
    let power = f.operands_of(a, Add).filter(|sum| f.is_all_ones(sum.1))?.0;
    let is_clear = match (f.shifted(power, Shl), f.shifted(b, Shl)) {
        _ if power == b => is_power(b, true),
        (Some((x, less)), Some((y, more))) => x == y && less <= more && is_power(x, true),
        (None, Some((y, _))) => y == power && is_power(y, true),
        _ => f.int(b).is_some_and(|mask| {
            is_power(power, false) && site.place(f).bit_bounds(power).1.active_bits() <= mask.trailing_zeros() + 1
        }),
    };
    is_clear.then(|| f.constant_like(a, 0))
}

/// `-1 << n` and `-1 >> (C - n)` cover all bits, if `C` is at most the width.
fn masks_meet(f: &Func, a: Value, b: Value) -> bool {
    let (Shape::Binary(first @ (Shl | LShr), x, count), Shape::Binary(second @ (Shl | LShr), y, rest)) =
        (f.shape(a), f.shape(b))
    else {
        return false;
    };
    let fits = |total: &Int| total.to_u64().is_some_and(|bits| bits <= total.width().into());
    let is_rest = f.operands_of(rest, Sub).is_some_and(|(total, part)| part == count && f.is_int(total, fits));
    first != second && f.is_all_ones(x) && f.is_all_ones(y) && is_rest
}

/// `((x + n) & ~low) | (x & low)` is `x + n`, if `n` has none of the low bits.
fn of_split_sum(f: &Func, a: Value, b: Value) -> Option<Value> {
    let ((sum, high), (x, low)) = (f.with_constant(a, And)?, f.with_constant(b, And)?);
    let step = f.partner(sum, Add, x)?;
    (high == low.not() && is_low_mask(&low) && f.has_zeros(step, &low)).then_some(sum)
}

/// Two conditions, extended alike, that together are constant.
fn of_extended_conditions(f: &mut Func, op: BinaryOp, a: Value, b: Value, site: Site) -> Option<Value> {
    let (Shape::Cast(cast @ (ZExt | SExt | BitCast), x), Shape::Cast(other, y)) = (f.shape(a), f.shape(b)) else {
        return None;
    };
    if cast != other || f.ty(x) != f.ty(y) || f.width(x) != 1 {
        return None;
    }
    let joined = binary::again(f, op, x, y, site.inner()?)?;
    super::fold_constants(f, Op::Cast(cast), Flags::empty(), f.ty(a), &[joined])
}

/// Two conditions of which the first decides the second, or matters only where the second has one outcome.
fn of_conditions(f: &mut Func, op: BinaryOp, a: Value, b: Value, site: Site) -> Option<Value> {
    let needed = op == And;
    if let Some(outcome) = f.implied(a, needed, b).or_else(|| differs_after_borrow(f, a, needed, b, site)) {
        return Some(if outcome == needed { a } else { f.constant_like(a, !needed) });
    }
    match f.logical(b) {
        // a & (a && y) is a && y, and a & (a || y) is a.
        Some((inner, x, y)) if x == a || y == a => return Some(if inner == op { b } else { a }),
        // (~x && y) | ~(x || y) is ~x.
        Some((And, first, second)) if op == Or => {
            let (Or, x, y) = f.logical(f.not_of(a)?)? else { return None };
            let fits = |not: Value, other| [(Some(x), y), (Some(y), x)].contains(&(f.not_of(not), other));
            let mut orders = [(first, second), (second, first)].into_iter();
            return orders.find(|&(not, other)| fits(not, other) && is_whole_not(f, not)).map(|(not, _)| not);
        }
        _ => {}
    }
    if site.is_top() { by_equality(f, op, a, b, site) } else { None }
}

/// If `x - y >=u x` for a `y` that is not zero, the difference has wrapped and so is not zero.
fn differs_after_borrow(f: &Func, condition: Value, truth: bool, other: Value, site: Site) -> Option<bool> {
    let Shape::ICmp(test @ (Eq | Ne), difference, zero) = f.shape(other) else { return None };
    let (x, y) = f.operands_of(difference, Sub).filter(|_| f.is_zero(zero))?;
    let has_wrapped = [(Uge, difference, x), (Ule, x, difference)].contains(&f.as_comparison(condition, truth)?);
    (has_wrapped && compare::decide(f, Ne, y, zero, site.innermost())?).then_some(test == Ne)
}

/// `and` or `or` of an equality and another test, whose outcome is known where the equality holds.
fn by_equality(f: &mut Func, op: BinaryOp, test: Value, other: Value, site: Site) -> Option<Value> {
    let Shape::ICmp(predicate @ (Eq | Ne), x, y) = f.shape(test) else { return None };
    let mut outcome = None;
    for (old, new) in [(x, y), (y, x)] {
        if outcome.is_none() && old.as_const().is_none() && Substitution::is_allowed(f, old, new) {
            let found = Substitution::refining(&[(old, new)], site).apply(f, other);
            // Poison may be any outcome.
            let found = found.map(|found| if f.is_poison(found) { f.constant_like(test, op == And) } else { found });
            outcome = found.and_then(|found| Some((found, f.int(found)?.is_one())));
        }
    }
    let (outcome, truth) = outcome?;
    match ((predicate == Eq) == (op == And), truth == (op == And)) {
        // Only where the two are equal does the other test matter.
        (true, true) => Some(test),
        (true, false) => Some(outcome),
        // Where the equality decides, the other test would have decided the same.
        (false, false) => Some(other),
        (false, true) => None,
    }
}
