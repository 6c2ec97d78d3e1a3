//! `instcombine`: rewrites small groups of instructions into fewer, or into a canonical form that other rules expect.
//!
//! Plain identities are in the table that `crate::rules` applies. Those here need ranges, known bits or a search. Each
//! is a function from an instruction to its replacement, which it builds just before the instruction. It
//! returns the instruction itself if it changed that in place, and `None`, having changed nothing, if it does not
//! apply. No rule may undo another.

mod addresses;
mod aggregates;
mod arithmetic;
mod atomics;
mod bit_origins;
mod bitwise;
mod branches;
mod calls;
mod casts;
mod choices;
mod compare;
mod compare_constant;
mod conditions;
mod demanded;
mod driver;
mod equalities;
mod fields;
mod flag_tables;
mod float;
mod float_algebra;
mod float_classes;
mod float_selects;
mod freeze;
mod intrinsics;
mod inversion;
mod joins;
mod library;
mod memory;
mod negation;
mod objects;
mod overflow;
mod phis;
mod promises;
mod selects;
mod shift_amounts;
mod shifts;
mod tables;
mod vectors;

pub(crate) use driver::Options;
#[cfg(test)]
pub(crate) use driver::run;

use crate::prelude::*;
use crate::rules;
use crate::simplify::{MAX_FOLDED_WIDTH, fold_constants, simplify, simplify_operation};

fn visit(f: &mut Func, inst: Inst) -> Option<Value> {
    fold_constant_addresses(f, inst);
    if !f.is_unused(inst)
        && !f.is_must_tail(inst)
        && let Some(value) = simplify(f, inst)
    {
        return Some(value);
    }
    if f.width(inst).max(f.operands(inst).first().map_or(0, |&first| f.width(first))) > MAX_FOLDED_WIDTH {
        return None;
    }
    if let Some(value) = order_operands(f, inst).or_else(|| rules::apply(f, inst, rules::Kind::Rewrite)) {
        return Some(value);
    }
    let specific = match f[inst].op {
        Op::Binary(op) if op.is_float() => float::binary(f, inst, op),
        Op::Binary(op) => integer_binary(f, inst, op),
        Op::FNeg => float::negation(f, inst),
        Op::Cast(op) => casts::visit(f, inst, op),
        Op::ICmp(predicate) => compare::visit(f, inst, predicate),
        Op::FCmp(predicate) => float::compare(f, inst, predicate).or_else(|| tables::compare(f, inst)),
        Op::Select => selects::visit(f, inst),
        Op::Phi => return phis::visit(f, inst),
        Op::Br => return branches::branch(f, inst),
        Op::Switch => return branches::switch(f, inst),
        Op::Unreachable => return branches::unreachable(f, inst),
        Op::Alloca { ty, align, .. } => return objects::slot(f, inst, ty, align),
        Op::Load(access) if is_unordered(access) => return memory::load(f, inst, access),
        Op::Store(access) if is_unordered(access) => return memory::store(f, inst, access),
        Op::AtomicRmw(op, access) => return atomics::update(f, inst, op, access),
        Op::Fence(..) => return atomics::fence(f, inst),
        Op::Gep(source) => addresses::visit(f, inst, source),
        Op::Call(_) | Op::Invoke(_) => calls::visit(f, inst),
        Op::Freeze => freeze::visit(f, inst),
        Op::ExtractElement | Op::InsertElement | Op::ShuffleVector(_) => return vectors::visit(f, inst),
        Op::ExtractValue(path) => return aggregates::extraction(f, inst, path),
        Op::InsertValue(_) => return aggregates::insertion(f, inst),
        _ => return None,
    };
    specific
        .or_else(|| choices::push_into_choices(f, inst))
        .or_else(|| if f.is_vector(inst) { vectors::operation_of_shuffles(f, inst) } else { None })
        .or_else(|| with_twin_operands(f, inst))
}

/// Two operands that are computed alike are one, if that makes the instruction fold.
fn with_twin_operands(f: &mut Func, inst: Inst) -> Option<Value> {
    let (&[.., Value::Inst(a), Value::Inst(b)], op) = (f.operands(inst), f[inst].op) else { return None };
    let is_operator = matches!(op, Op::Binary(_) | Op::ICmp(_) | Op::Select);
    if !is_operator
        || !f.are_identical(a, b)
        || a == b
        || f[a].flags != f[b].flags
        || f[a].op == Op::Freeze
        || !f.is_pure(a)
    {
        return None;
    }
    let mut operands = f.operand_list(inst);
    *operands.last_mut()? = a.into();
    let is_alike = f.attachments(a).iter().all(|attached| attached.0 == MdKind::DBG);
    simplify_operation(f, op, f[inst].flags, f[inst].ty, &operands).filter(|_| is_alike)
}

fn integer_binary(f: &mut Func, inst: Inst, op: BinaryOp) -> Option<Value> {
    let (a, b) = (f.operand(inst, 0), f.operand(inst, 1));
    let specific = arithmetic::associate(f, inst, op, a, b).or_else(|| demanded::visit(f, inst)).or_else(|| match op {
        And | Or | Xor => bitwise::visit(f, inst, op, a, b),
        Shl | LShr | AShr => shifts::visit(f, inst, op, a, b).or_else(|| shift_amounts::visit(f, inst, op, a, b)),
        _ => arithmetic::visit(f, inst, op, a, b),
    });
    specific.or_else(|| arithmetic::factor(f, op, a, b)).or_else(|| infer_flags(f, inst, op, a, b))
}

fn infer_flags(f: &mut Func, inst: Inst, op: BinaryOp, a: Value, b: Value) -> Option<Value> {
    let proven = match op {
        _ if f.has(inst, op.allowed_flags()) => return None,
        Add | Sub | Mul | Shl => f.here(&[a, b]).provable_wrap_flags(op, a, b),
        Or if f.are_disjoint(a, b) => Flags::DISJOINT,
        LShr | AShr if loses_no_bits(f, a, b) => Flags::EXACT,
        UDiv | SDiv
            if f.int(b).is_some_and(|by| {
                by.abs().is_power_of_two() && f.has_zeros(a, &Int::low_bits(by.width(), by.trailing_zeros()))
            }) =>
        {
            Flags::EXACT
        }
        _ => return None,
    };
    add_flags(f, inst, proven)
}

/// Whether a shift to the right drops only zeros.
fn loses_no_bits(f: &Func, value: Value, count: Value) -> bool {
    let is_own_count = matches!(f.shape(count), Shape::Intrinsic(Intrinsic::Cttz, counted, _) if counted == value);
    if is_own_count || f.operands_of(value, Shl).is_some_and(|shift| shift.1 == count) {
        return true;
    }
    let most =
        f.shift_amount(count).or_else(|| Some(f.known(count)?.possible().min(u128::from(f.width(value) - 1)) as u32));
    most.is_some_and(|most| f.has_zeros(value, &Int::low_bits(f.width(value), most)))
}

/// Gives an instruction flags, if it lacks any of them.
fn add_flags(f: &mut Func, inst: Inst, flags: Flags) -> Option<Value> {
    if f.has(inst, flags) {
        return None;
    }
    f.body[inst].flags |= flags;
    Some(inst.into())
}

/// Changes one operand in place.
fn with_operand(f: &mut Func, inst: Inst, index: usize, value: Value) -> Option<Value> {
    f.substitute_operand(inst, index, value);
    Some(inst.into())
}

/// Erases an instruction that has no value.
fn erased(f: &mut Func, inst: Inst) -> Option<Value> {
    f.discard(inst);
    Some(inst.into())
}

/// Of two operands that commute, the one of lower rank goes to the right.
fn rank(f: &Func, value: Value) -> u8 {
    match f.shape(value) {
        _ if value.as_const().is_some() => 0,
        Shape::Cast(..) | Shape::FNeg(_) => 1,
        _ if f.not_of(value).or(f.neg_of(value)).is_some() => 1,
        _ => 2,
    }
}

fn order_operands(f: &mut Func, inst: Inst) -> Option<Value> {
    let first = usize::from(f[inst].op.call().is_some());
    let &[a, b] = f.operands(inst).get(first..first + 2)? else { return None };
    f.body[inst].op = match f[inst].op {
        Op::Call(_) if a.as_const().is_none() || b.as_const().is_some() => return None,
        _ if rank(f, a) >= rank(f, b) => return None,
        Op::ICmp(predicate) => Op::ICmp(predicate.swapped()),
        Op::FCmp(predicate) => Op::FCmp(predicate.swapped()),
        op @ Op::Binary(binary) if binary.is_commutative() => op,
        op if f.intrinsic(inst).is_some_and(crate::passes::numbering::is_commutative) => op,
        _ => return None,
    };
    f.substitute_operand(inst, first, b);
    with_operand(f, inst, first + 1, a)
}

fn fold_constant_addresses(f: &mut Func, inst: Inst) {
    for index in 0..f.operands(inst).len() {
        let operand = f.operand(inst, index);
        if let Some(ConstantKind::Expr(expr)) = operand.as_const().map(|constant| f.ctx().constant(constant))
            && expr.inrange.is_none()
        {
            let (op, flags, operands) =
                (expr.op, expr.flags, expr.operands.iter().map(|&part| part.into()).collect::<List<_>>());
            let folded = fold_constants(f, op, flags, f.ty(operand), &operands);
            if let Some(folded) = folded.filter(|&folded| folded != operand) {
                f.body.set_operand(inst, index, folded);
                f.refresh_memo();
            }
        }
    }
}
