//! `instcombine`: rewrites small groups of instructions into fewer, or into a canonical form that other rules expect.
//!
//! Plain identities are in the table that `crate::rules` applies. Those here need ranges, known bits or a search. Each
//! is a function from an instruction to its replacement, which it builds just before the instruction. It
//! returns the instruction itself if it changed that in place, and `None`, having changed nothing, if it does not
//! apply. No rule may undo another.

mod arithmetic;
mod bitwise;
mod calls;
mod casts;
mod choices;
mod compare;
mod compare_constant;
mod demanded;
mod driver;
mod equalities;
mod float;
mod freeze;
mod library;
mod memory;
mod overflow;
mod shifts;
mod shuffles;
mod vectors;

pub(crate) use driver::Options;
#[cfg(test)]
pub(crate) use driver::run;

use crate::prelude::*;
use crate::rules;
use crate::simplify::{MAX_FOLDED_WIDTH, fold_constants, simplify};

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
        Op::FCmp(predicate) => float::compare(f, inst, predicate),
        Op::Select => choices::select(f, inst),
        Op::Phi => choices::phi(f, inst),
        Op::Br | Op::Switch => choices::branch(f, inst),
        Op::Alloca { .. } | Op::Load(_) | Op::Store(_) | Op::Gep(_) => memory::visit(f, inst),
        Op::Call(_) | Op::Invoke(_) => calls::visit(f, inst),
        Op::Freeze => freeze::visit(f, inst),
        _ => vectors::visit(f, inst),
    };
    specific.or_else(|| choices::push_into_choices(f, inst)).or_else(|| shuffles::operation_of_shuffles(f, inst))
}

fn integer_binary(f: &mut Func, inst: Inst, op: BinaryOp) -> Option<Value> {
    let (a, b) = (f.operand(inst, 0), f.operand(inst, 1));
    let specific = arithmetic::associate(f, inst, op, a, b).or_else(|| demanded::visit(f, inst)).or_else(|| match op {
        And | Or | Xor => bitwise::visit(f, inst, op, a, b),
        Shl | LShr | AShr => shifts::visit(f, inst, op, a, b),
        _ => arithmetic::visit(f, inst, op, a, b),
    });
    specific.or_else(|| arithmetic::factor(f, op, a, b)).or_else(|| infer_flags(f, inst, op, a, b))
}

fn infer_flags(f: &mut Func, inst: Inst, op: BinaryOp, a: Value, b: Value) -> Option<Value> {
    let proven = match op {
        _ if f.has(inst, op.allowed_flags()) => return None,
        Add | Sub | Mul | Shl => f.provable_wrap_flags(op, a, b),
        Or if f.are_disjoint(a, b) => Flags::DISJOINT,
        LShr | AShr if f.has_zeros(a, &Int::low_bits(f.width(a), f.shift_amount(b)?)) => Flags::EXACT,
        _ => return None,
    };
    add_flags(f, inst, proven)
}

/// Gives an instruction flags, if it lacks any of them.
fn add_flags(f: &mut Func, inst: Inst, flags: Flags) -> Option<Value> {
    (!f.has(inst, flags)).then(|| {
        f.body[inst].flags |= flags;
        inst.into()
    })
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
