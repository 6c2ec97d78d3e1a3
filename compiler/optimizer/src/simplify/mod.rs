//! Finds an existing value or a constant that an instruction can be replaced by. It never adds instructions.

mod binary;
mod calls;
mod compare;
mod constants;
mod float;
mod select;
mod vectors;

pub(crate) use binary::{LEAF_TABLES, combine_tables, truth_table};
pub(crate) use calls::evaluate_math;
pub(crate) use constants::{
    MAX_FOLDED_WIDTH, constant_string, element_at, fold_constants, load_constant, read_constant,
};

use crate::prelude::*;
use crate::rules;

/// How many times a rule may ask for the simplification of an expression that it made up.
const MAX_RECURSION: u32 = 3;

/// An operation with its operands, which need not be in the function.
#[derive(Clone, Copy)]
struct Query<'a> {
    flags: Flags,
    ty: Type,
    operands: &'a [Value],
    /// Where it stands, for the conditions that hold there.
    at: Option<Inst>,
}

/// A simpler value for an instruction.
pub(crate) fn simplify(f: &mut Func, inst: Inst) -> Option<Value> {
    let (op, ty) = (f[inst].op, f[inst].ty);
    let value = match op {
        _ if ty == Type::VOID || op.is_terminator() => None,
        Op::Phi => simplify_phi(f, inst, None),
        _ => dispatch(f, op, Query { flags: f[inst].flags, ty, operands: &f.operand_list(inst), at: Some(inst) })
            .or_else(|| rules::apply(f, inst, rules::Kind::Simplification)),
    };
    // Only unreachable code can be equal to itself.
    value.map(|value| if value == inst.into() { f.poison(ty) } else { value })
}

/// A value for an operation that is not in the function.
pub(crate) fn simplify_operation(f: &mut Func, op: Op, flags: Flags, ty: Type, operands: &[Value]) -> Option<Value> {
    dispatch(f, op, Query { flags, ty, operands, at: None })
}

pub(crate) fn simplify_binary(f: &mut Func, op: BinaryOp, a: Value, b: Value) -> Option<Value> {
    simplify_operation(f, Op::Binary(op), Flags::empty(), f.ty(a), &[a, b])
}

fn dispatch(f: &mut Func, op: Op, query: Query) -> Option<Value> {
    let Query { flags, ty, operands, at } = query;
    if let Some(folded) = fold_constants(f, op, flags, ty, operands) {
        return Some(if matches!(op, Op::Binary(_)) {
            float::checked(f, flags, operands).unwrap_or(folded)
        } else {
            folded
        });
    }
    match (op, operands) {
        (Op::Binary(op), &[a, b]) if op.is_float() => float::binary(f, op, flags, a, b),
        (Op::Binary(op), &[a, b]) => binary::simplify(f, op, flags, a, b, MAX_RECURSION),
        (Op::FNeg, &[a]) => f.fneg_of(a),
        (Op::ICmp(predicate), &[a, b]) => {
            compare::simplify(f, predicate, a, b, MAX_RECURSION).or_else(|| decided_by_context(f, at?))
        }
        (Op::FCmp(predicate), &[a, b]) => float::compare(f, predicate, flags, a, b),
        (Op::Select, &[condition, a, b]) => select::simplify(f, condition, a, b, at),
        (Op::Cast(op), &[source]) => simplify_cast(f, op, source, ty),
        (Op::Gep(source), _) => simplify_gep(f, source, ty, operands),
        (Op::Freeze, &[value]) => f.is_well_defined(value).then_some(value),
        (Op::Call(_), _) => calls::simplify(f, query),
        _ => vectors::simplify(f, op, ty, operands),
    }
}

/// The outcome of a comparison that follows from the branches and assumptions just above it.
fn decided_by_context(f: &mut Func, inst: Inst) -> Option<Value> {
    // An assumption must not simplify away the comparison that it is made of.
    let mut conditions = f.nearby_conditions(inst).filter(|&(condition, _)| condition != inst.into());
    let outcome = conditions.find_map(|(condition, truth)| f.implied(condition, truth, inst.into()));
    drop(conditions);
    Some(f.constant_like(inst, outcome?))
}

/// The one value that a phi has, `undef` aside. Without dominators, fewer values are known to be in reach.
pub(crate) fn simplify_phi(f: &mut Func, phi: Inst, dominators: Option<&DominatorTree>) -> Option<Value> {
    let (mut common, mut has_undef, mut has_poison) = (None, false, false);
    for (value, _) in f.incoming(phi).filter(|&(value, _)| value != phi.into()) {
        match value {
            _ if f.is_poison(value) => has_poison = true,
            _ if f.is_undef(value) => has_undef = true,
            _ if common.replace(value).is_some_and(|earlier| earlier != value) => return None,
            _ => {}
        }
    }
    let Some(value) = common else { return Some(if has_undef { f.undef(f[phi].ty) } else { f.poison(f[phi].ty) }) };
    let block = f.parent(phi);
    let in_reach = f.home(value).is_none_or(|home| {
        let dominates = dominators.map_or(home == f.entry(), |tree| tree.dominates(home, block));
        home != block
            && (!(has_undef || has_poison) || (dominates && !f.op(value).is_some_and(|op| op.is_terminator())))
    });
    (in_reach && (!has_undef || f.is_well_defined(value))).then_some(value)
}

fn simplify_cast(f: &Func, op: CastOp, value: Value, ty: Type) -> Option<Value> {
    if f.ty(value) == ty {
        return Some(value);
    }
    let Shape::Cast(first, source) = f.shape(value) else { return None };
    let pointer_bits = |pointer: Type| f.ctx().bits_of(f.ctx().scalar_type(pointer)) as u32;
    let undone = match (first, op) {
        (ZExt | SExt, Trunc) | (FpExt, FpTrunc) | (BitCast, BitCast) | (AddrSpaceCast, AddrSpaceCast) => true,
        (IntToPtr, PtrToInt) => f.width(source) <= pointer_bits(f.ty(value)),
        (PtrToInt, IntToPtr) => f.width(value) >= pointer_bits(ty),
        (Trunc, ZExt | SExt) => f.has(value, no_wrap(op == SExt)),
        _ => false,
    };
    (undone && f.ty(source) == ty).then_some(source)
}

fn simplify_gep(f: &mut Func, source: Type, ty: Type, operands: &[Value]) -> Option<Value> {
    let (&base, indices) = operands.split_first()?;
    if operands.iter().any(|&operand| f.is_poison(operand)) {
        return Some(f.poison(ty));
    } else if f.is_undef(base) {
        return Some(f.undef(ty));
    } else if f.ty(base) != ty {
        return None;
    }
    let is_empty = f.fixed_size(source) == Some(0) && indices.len() == 1;
    if is_empty || indices.iter().all(|&index| f.is_zero(index)) {
        return Some(base);
    }
    // p + (q - p) is q, if both point into one object.
    let (&[index], Some(1)) = (indices, f.fixed_size(source)) else { return None };
    let (end, start) = f.operands_of(index, Sub).filter(|_| f.width(index) == f.index_width(base))?;
    let end =
        f.source_of(end, PtrToInt).filter(|&end| f.ty(end) == ty && f.source_of(start, PtrToInt) == Some(base))?;
    (f.underlying_object(end) == f.underlying_object(base)).then_some(end)
}
