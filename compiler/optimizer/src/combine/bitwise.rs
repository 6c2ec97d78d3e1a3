//! `and`, `or` and `xor`, of numbers and of comparisons.

use super::casts::narrowed;
use crate::analysis::range::Range;
use crate::ir::order_bits;
use crate::prelude::*;
use crate::simplify::{LEAF_TABLES, truth_table};

pub(super) fn visit(f: &mut Func, inst: Inst, op: BinaryOp, a: Value, b: Value) -> Option<Value> {
    let inverse = (op == Xor && f.is_all_ones(b)).then(|| invert(f, a)).flatten();
    inverse
        .or_else(|| with_constant(f, op, a, b))
        .or_else(|| by_truth_table(f, inst))
        .or_else(|| merge_comparisons(f, op, a, b))
        .or_else(|| through_common_operation(f, op, a, b))
        .or_else(|| one_order(f, op, a, b))
        .or_else(|| one_order(f, op, b, a))
        .or_else(|| (op == Or).then(|| byte_swap(f, inst.into()))?)
}

/// `~value`, if that takes no more instructions than the value does.
fn invert(f: &mut Func, value: Value) -> Option<Value> {
    let free = |f: &Func, x| {
        f.not_of(x).is_some() || f.is_immediate(x) || (f.has_one_use(x) && matches!(f.shape(x), Shape::ICmp(..)))
    };
    Some(match f.shape(value) {
        _ if let Some(x) = f.not_of(value) => x,
        _ if f.is_immediate(value) => f.not(value),
        Shape::Binary(AShr, x, count) if let Some(x) = f.not_of(x) => f.binary(AShr, x, count),
        _ if !f.has_one_use(value) => return None,
        Shape::ICmp(predicate, x, y) => f.icmp(predicate.inverse(), x, y),
        Shape::FCmp(predicate, x, y) => f.fcmp(predicate.inverse(), f.flags(value), x, y),
        Shape::Binary(op @ (And | Or), x, y) if (free(f, x) && free(f, y)) || f.not_of(x).or(f.not_of(y)).is_some() => {
            let (x, y) = (f.not(x), f.not(y));
            f.binary(if op == And { Or } else { And }, x, y)
        }
        _ => return None,
    })
}

fn with_constant(f: &mut Func, op: BinaryOp, a: Value, b: Value) -> Option<Value> {
    let (mask, ty) = (f.int(b)?, f.ty(a));
    Some(match (op, f.shape(a)) {
        (Xor, Shape::Binary(Add, x, term))
            if mask.is_signed_min()
                && let Some(term) = f.int(term) =>
        {
            f.binary(Add, x, term.add(&mask))
        }
        _ if !f.has_one_use(a) => return None,
        // Masks go first, and bits are set or flipped last.
        (And, Shape::Binary(inner @ (Or | Xor), x, bits))
            if let Some(bits) = f.int(bits).filter(|bits| !bits.is_all_ones()) =>
        {
            let masked = f.binary(And, x, if inner == Or { mask.and(&bits.not()) } else { mask.clone() });
            f.binary(inner, masked, bits.and(&mask))
        }
        (Or, Shape::Binary(Xor, x, bits)) if let Some(bits) = f.int(bits).filter(|bits| !bits.is_all_ones()) => {
            let set = f.binary(Or, x, b);
            f.binary(Xor, set, bits.and(&mask.not()))
        }
        (And, Shape::Cast(SExt, bit)) if f.width(bit) == 1 => f.select(bit, b, 0),
        (_, Shape::Cast(extension @ (ZExt | SExt), x)) => {
            let bits = narrowed(f, extension, b, f.ty(x))?;
            let narrow = f.binary(op, x, bits);
            f.cast(extension, narrow, ty)
        }
        _ => return None,
    })
}

/// How many instructions of a bitwise expression would die with it.
fn own_size(f: &Func, value: Value, depth: u32) -> u32 {
    let Shape::Binary(And | Or | Xor, a, b) = f.shape(value) else { return 0 };
    1 + [a, b]
        .into_iter()
        .filter(|&operand| depth > 1 && f.has_one_use(operand))
        .map(|operand| own_size(f, operand, depth - 1))
        .sum::<u32>()
}

/// Rebuilds an expression over two values as one operator with at most one `not`, if that is shorter.
fn by_truth_table(f: &mut Func, inst: Inst) -> Option<Value> {
    let mut leaves = List::new();
    let table = truth_table(f, inst.into(), &mut leaves, 3)?;
    let (size, pairs) = (own_size(f, inst.into(), 3), [(0, 1), (1, 0), (0, 2), (2, 0), (1, 2), (2, 1)]);
    let forms =
        [(false, false), (true, false), (false, true)].into_iter().flat_map(|nots| [And, Or, Xor].map(|op| (op, nots)));
    let mut candidates =
        forms.flat_map(|form| pairs.map(|pair| (form, pair))).filter(|(_, (x, y))| *x.max(y) < leaves.len());
    let ((op, (not_result, not_first)), (x, y)) = candidates.find(|&((op, (not_result, not_first)), (x, y))| {
        let flip = |table: u8, flips: bool| if flips { !table } else { table };
        flip(crate::simplify::combine_tables(op, flip(LEAF_TABLES[x], not_first), LEAF_TABLES[y]), not_result) == table
    })?;
    let is_flat = f.operands(inst).iter().all(|operand| leaves.contains(operand));
    let needed = 1 + u32::from(not_result || not_first);
    (needed < size || (needed == 1 && !is_flat)).then_some(())?;
    leaves.iter().all(|leaf| leaf.as_const().is_none()).then_some(())?;
    let first = if not_first { f.not(leaves[x]) } else { leaves[x] };
    let value = f.binary(op, first, leaves[y]);
    Some(if not_result { f.not(value) } else { value })
}

/// Both operands are the same cast or shift, which can be done once, afterwards.
fn through_common_operation(f: &mut Func, op: BinaryOp, a: Value, b: Value) -> Option<Value> {
    (f.has_one_use(a) || f.has_one_use(b)).then_some(())?;
    match (f.shape(a), f.shape(b)) {
        (Shape::Cast(cast @ (ZExt | SExt), x), Shape::Cast(other, y)) if cast == other && f.ty(x) == f.ty(y) => {
            let inner = f.binary(op, x, y);
            Some(f.cast(cast, inner, f.ty(a)))
        }
        (Shape::Binary(shift, x, count), Shape::Binary(other, y, same))
            if shift.is_shift() && (shift, count) == (other, same) =>
        {
            let inner = f.binary(op, x, y);
            Some(f.binary(shift, inner, count))
        }
        _ => None,
    }
}

fn one_order(f: &mut Func, op: BinaryOp, a: Value, b: Value) -> Option<Value> {
    Some(match (op, f.shape(a)) {
        (Xor, _) if b.as_const().is_none() && f.are_disjoint(a, b) => f.flagged(Or, Flags::DISJOINT, a, b),
        _ if !f.has_one_use(a) || b.as_const().is_some() => return None,
        (_, Shape::Binary(inner, x, bits)) if inner == op && f.is_immediate(bits) => {
            let variables = f.binary(op, x, b);
            f.binary(op, variables, bits)
        }
        (And, Shape::Cast(SExt, bit)) if f.width(bit) == 1 => f.select(bit, b, 0),
        // (c ? x : 0) | (c ? 0 : y), which is what masks made of conditions become.
        (Or, Shape::Select(condition, x, zero)) if f.is_zero(zero) => match f.shape(b) {
            Shape::Select(same, zero, y) if same == condition && f.is_zero(zero) => f.select(condition, x, y),
            _ => return None,
        },
        _ => return None,
    })
}

/// For each byte of a value, the byte of `source` that it is, or `None` if it is zero.
fn byte_origins(f: &Func, value: Value, source: &mut Option<Value>, depth: u32) -> Option<List<Option<usize>>> {
    let count = f.width(value) as usize / 8;
    let mut of = |operand| byte_origins(f, operand, source, depth.checked_sub(1)?);
    match f.shape(value) {
        Shape::Binary(Or, a, b) => {
            of(a)?.into_iter().zip(of(b)?).map(|(a, b)| a.zip(b).is_none().then_some(a.or(b))).collect()
        }
        Shape::Binary(op @ (Shl | LShr), a, amount) => {
            let (bytes, by) = (of(a)?, f.shift_amount(amount).filter(|bits| bits % 8 == 0)? as usize / 8);
            Some(
                (0..count)
                    .map(|at| bytes.get(if op == Shl { at.wrapping_sub(by) } else { at + by }).copied().flatten())
                    .collect(),
            )
        }
        Shape::Binary(And, a, mask) => of(a)?
            .into_iter()
            .zip(f.int(mask)?.to_le_bytes())
            .map(|(byte, mask)| matches!(mask, 0 | 255).then_some(byte.filter(|_| mask != 0)))
            .collect(),
        Shape::Intrinsic(Intrinsic::Fshl, a, b) if a == b => {
            let (bytes, by) =
                (of(a)?, f.shift_amount(f.call_args(value.as_inst()?)[2]).filter(|bits| bits % 8 == 0)? as usize / 8);
            Some((0..count).map(|at| bytes[(at + count - by) % count]).collect())
        }
        _ => (*source.get_or_insert(value) == value).then(|| (0..count).map(Some).collect()),
    }
}

fn byte_swap(f: &mut Func, value: Value) -> Option<Value> {
    let mut source = None;
    let bytes = byte_origins(f, Some(value).filter(|_| matches!(f.width(value), 16 | 32 | 64))?, &mut source, 8)?;
    let reversed = bytes.iter().rev().enumerate().all(|(at, &byte)| byte == Some(at));
    source.filter(|_| reversed).map(|source| f.call_intrinsic(Intrinsic::Bswap, f.ty(value), &[source]))
}

/// The value that a comparison with a constant tests, and the range in which it holds.
fn tested_range(f: &Func, condition: Value) -> Option<(Value, Range)> {
    let Shape::ICmp(predicate, x, bound) = f.shape(condition) else { return None };
    let range = Range::satisfying(predicate, &f.int(bound)?)?;
    Some(f.with_constant(x, Add).map_or((x, range), |(x, offset)| (x, range.shifted_by(&offset.neg()))))
}

/// The shortest test of whether a value is in a range.
pub(super) fn range_test(f: &mut Func, value: Value, range: Range) -> Value {
    let Some((offset, predicate, bound)) = range.as_comparison() else {
        let ty = f.condition_type(value);
        return f.constant(ty, range.is_full());
    };
    let value = if offset.is_zero() { value } else { f.binary(Add, value, offset) };
    f.icmp(predicate, value, bound)
}

/// Two comparisons of the same values as one. That is also right for the short-circuit forms of `and` and `or`.
pub(super) fn merge_same_operands(f: &mut Func, op: BinaryOp, a: Value, b: Value) -> Option<Value> {
    match (f.shape(a), f.shape(b)) {
        (Shape::FCmp(p, x, y), Shape::FCmp(q, z, w)) if [(x, y), (y, x)].contains(&(z, w)) => {
            let bits = crate::simplify::combine_tables(op, p as u8, if z == x { q } else { q.swapped() } as u8);
            Some(f.fcmp(FloatPredicate::ALL[usize::from(bits)], f.flags(a) & f.flags(b), x, y))
        }
        (Shape::ICmp(p, x, y), Shape::ICmp(q, z, w))
            if [(x, y), (y, x)].contains(&(z, w))
                && (p.is_signed() == q.is_signed() || p.is_equality() || q.is_equality()) =>
        {
            let (bits, signed) = (
                crate::simplify::combine_tables(op, order_bits(p), order_bits(if z == x { q } else { q.swapped() })),
                p.is_signed() || q.is_signed(),
            );
            let found = IntPredicate::ALL
                .iter()
                .find(|&&r| order_bits(r) == bits && (r.is_equality() || r.is_signed() == signed));
            Some(match found {
                Some(&predicate) => f.icmp(predicate, x, y),
                None => f.constant_like(a, bits != 0),
            })
        }
        _ => {
            let ((x, first), (y, second)) = tested_range(f, a).zip(tested_range(f, b)).filter(|_| op != Xor)?;
            let range = if op == And {
                first.exact_intersection(second)?
            } else {
                first.complement().exact_intersection(second.complement())?.complement()
            };
            (x == y).then(|| range_test(f, x, range))
        }
    }
}

fn merge_comparisons(f: &mut Func, op: BinaryOp, a: Value, b: Value) -> Option<Value> {
    merge_same_operands(f, op, a, b).or_else(|| match (f.shape(a), f.shape(b)) {
        (Shape::FCmp(p, x, c), Shape::FCmp(q, y, d)) if p == q && f.ty(x) == f.ty(y) => {
            let only_nans = [c, d].iter().all(|&other| f.is_float(other, |float| !float.is_nan()));
            (only_nans && [(And, FloatPredicate::Ord), (Or, FloatPredicate::Uno)].contains(&(op, p)))
                .then(|| f.fcmp(p, Flags::empty(), x, y))
        }
        // Two tests for zero, or of a sign, are one test of the bits of both.
        (Shape::ICmp(p, x, c), Shape::ICmp(q, y, d))
            if (p, c) == (q, d) && f.width(x) > 0 && f.has_one_use(a) && f.has_one_use(b) =>
        {
            let inner = match (op, p) {
                (And, Eq) | (Or, Ne | Slt) if f.is_zero(c) => Or,
                (And | Xor, Slt) if f.is_zero(c) => op,
                (And, Sgt) if f.is_all_ones(c) => Or,
                (And, Ult) if f.is_int(c, Int::is_power_of_two) => Or,
                _ => return None,
            };
            let both = f.binary(inner, x, y);
            Some(f.icmp(p, both, c))
        }
        _ => None,
    })
}
