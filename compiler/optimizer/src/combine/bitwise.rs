//! `and`, `or` and `xor`.

use super::casts::narrowed;
use super::{bit_origins, conditions, inversion};
use crate::prelude::*;
use crate::simplify::{LEAF_TABLES, truth_table};

pub(super) fn visit(f: &mut Func, inst: Inst, op: BinaryOp, a: Value, b: Value) -> Option<Value> {
    let inverse = if op == Xor && f.is_all_ones(b) { inversion::not(f, a) } else { None };
    inverse
        .or_else(|| with_constant(f, op, a, b))
        .or_else(|| by_truth_table(f, inst))
        .or_else(|| if f.width(a) == 1 { conditions::merge(f, op, a, b, false) } else { None })
        .or_else(|| inversion::turn_logic_round(f, inst))
        .or_else(|| through_common_operation(f, op, a, b))
        .or_else(|| one_order(f, op, a, b))
        .or_else(|| one_order(f, op, b, a))
        .or_else(|| if op == Or { bit_origins::reversal(f, inst.into()) } else { None })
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
    if (needed >= size && (needed > 1 || is_flat)) || leaves.iter().any(|leaf| leaf.as_const().is_some()) {
        return None;
    }
    let first = if not_first { f.not(leaves[x]) } else { leaves[x] };
    let value = f.binary(op, first, leaves[y]);
    Some(if not_result { f.not(value) } else { value })
}

/// Both operands are the same cast or shift, which can be done once, afterwards.
fn through_common_operation(f: &mut Func, op: BinaryOp, a: Value, b: Value) -> Option<Value> {
    if !f.has_one_use(a) && !f.has_one_use(b) {
        return None;
    }
    match (f.shape(a), f.shape(b)) {
        (Shape::Cast(cast @ (ZExt | SExt), x), Shape::Cast(other, y)) if cast == other && f.ty(x) == f.ty(y) => {
            let inner = f.binary(op, x, y);
            Some(f.cast(cast, inner, f.ty(a)))
        }
        (Shape::Cast(BitCast, x), Shape::Cast(BitCast, y))
            if f.ty(x) == f.ty(y) && f.width(x) > 0 && f.width(a).is_multiple_of(f.width(x)) =>
        {
            let inner = f.binary(op, x, y);
            Some(f.cast(BitCast, inner, f.ty(a)))
        }
        (Shape::Cast(cast @ (ZExt | SExt), x), Shape::Cast(other, y))
            if cast == other && f.has_one_use(a) && f.has_one_use(b) =>
        {
            let wider = if f.width(x) > f.width(y) { f.ty(x) } else { f.ty(y) };
            let (x, y) = (f.cast(cast, x, wider), f.cast(cast, y, wider));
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
