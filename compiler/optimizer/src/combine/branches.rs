//! Branches and switches. None of these changes an edge.

use super::{inversion, with_operand};
use crate::prelude::*;

/// How many instructions before `unreachable`, and how many uses of a condition, are looked at in one visit.
const MAX_STEPS: usize = 32;

pub(super) fn branch(f: &mut Func, inst: Inst) -> Option<Value> {
    let (condition, then, otherwise) = f.conditional_branch(f.parent(inst))?;
    if let Some(truth) = f.int(condition).filter(|_| then != otherwise) {
        return abandon_edge(f, inst, if truth.is_one() { otherwise } else { then });
    } else if condition.as_const().is_some() {
        return None;
    } else if then == otherwise {
        return with_operand(f, inst, 0, Constant::FALSE.into());
    }
    if let Some(inverse) = f.not_of(condition).or_else(|| opposite_for_branch(f, condition)) {
        f.swap_choices(inst);
        return with_operand(f, inst, 0, inverse);
    }
    // In a block that only one side leads to, the condition is known.
    let block = f.parent(inst);
    let is_decided = |used: &flint_ir::Use| {
        let home = f.parent(used.user);
        [then, otherwise].contains(&home)
            && !f[used.user].op.is_phi()
            && f.evident_single_predecessor(home) == Some(block)
    };
    let decided: List<_> = f.uses(condition).take(MAX_STEPS).filter(is_decided).collect();
    for used in &decided {
        f.substitute_operand(used.user, used.index, Constant::bool(f.parent(used.user) == then).into());
    }
    (!decided.is_empty()).then_some(inst.into())
}

/// The opposite of a condition that has one use, if that is the form that branches have.
fn opposite_for_branch(f: &mut Func, condition: Value) -> Option<Value> {
    use FloatPredicate::{Oge, Ole, One};
    match f.shape(condition) {
        _ if !f.has_one_use(condition) => None,
        Shape::FCmp(One | Ole | Oge, ..) => {
            let inverse = inversion::inverted(f, condition);
            f.body.take_name(inverse, condition);
            Some(inverse)
        }
        // a && !b is !(!a || b).
        Shape::Select(a, b, zero) if f.is_zero(zero) && f.has_one_use(b) && f.not_of(a).is_none() => {
            let second = f.not_of(b)?;
            let (first, truth) = (f.not(a), f.constant_like(a, true));
            Some(f.select(first, truth, second))
        }
        _ => None,
    }
}

/// Nothing flows along an edge that is never taken, and nothing happens in a block that only it leads to.
fn abandon_edge(f: &mut Func, branch: Inst, target: Block) -> Option<Value> {
    let (mut from, mut target, mut changed) = (f.parent(branch), target, None);
    for _ in 0..MAX_STEPS {
        if f.evident_single_predecessor(target) != Some(from) {
            break;
        }
        for inst in f.insts_reversed(target).skip(1).collect::<Vec<_>>() {
            if !f[inst].op.is_exception_pad() && f[inst].ty != Type::TOKEN {
                f.discard(inst);
                changed = Some(branch.into());
            }
        }
        let Some(next) = f.jump_target(target) else { return changed };
        (from, target) = (target, next);
    }
    for phi in f.phis(target).take(MAX_STEPS).collect::<List<_>>() {
        let position = if f.is_long(phi) { None } else { f.incoming(phi).position(|edge| edge.1 == from) };
        if let Some(position) = position.filter(|&position| !f.is_poison(f.operand(phi, 2 * position))) {
            let (old, poison) = (f.operand(phi, 2 * position), f.poison(f[phi].ty));
            f.body.set_operand(phi, 2 * position, poison);
            f.erase_if_dead([old]);
            changed = Some(branch.into());
            if let Some(only) = f.is_live(phi).then(|| crate::simplify::simplify_phi(f, phi, None)).flatten() {
                f.replace(phi, only);
            }
        }
    }
    changed
}

/// A switch on an operation that can be undone is one on its operand.
pub(super) fn switch(f: &mut Func, inst: Inst) -> Option<Value> {
    let condition = f.operand(inst, 0);
    let shape = f.shape(condition);
    let x = match shape {
        Shape::Binary(Sub, constant, x) if f.int(constant).is_some() => x,
        Shape::Binary(Add | Xor, x, constant) if f.int(constant).is_some() => x,
        Shape::Binary(Shl, x, count) if f.shift_amount(count).is_some() && !f.flags(condition).is_empty() => x,
        Shape::Cast(ZExt | SExt, x) if super::casts::is_good_change(f, f.ty(condition), f.ty(x)) => x,
        _ => return None,
    };
    let mut cases = Vec::new();
    for (case, _) in f.cases(inst) {
        let case = f.int(case.into())?;
        cases.push(match shape {
            Shape::Binary(Sub, constant, _) => f.int(constant)?.sub(&case),
            Shape::Binary(Add, _, constant) => case.sub(&f.int(constant)?),
            Shape::Binary(Xor, _, constant) => case.xor(&f.int(constant)?),
            Shape::Binary(_, _, count) => {
                let count = f.shift_amount(count).filter(|&count| count <= case.trailing_zeros())?;
                if f.has(condition, Flags::NUW) { case.lshr(count) } else { case.ashr(count) }
            }
            _ => {
                let is_signed = matches!(shape, Shape::Cast(SExt, _));
                let needed = if is_signed { case.width() + 1 - case.sign_bits() } else { case.active_bits() };
                (needed <= f.width(x)).then(|| case.zext_or_trunc(f.width(x)))?
            }
        });
    }
    for (position, case) in cases.into_iter().enumerate() {
        let case = f.constant_like(x, case);
        f.body.set_operand(inst, 2 + 2 * position, case);
    }
    with_operand(f, inst, 0, x)
}

/// What is certain to run into `unreachable` never runs.
pub(super) fn unreachable(f: &mut Func, inst: Inst) -> Option<Value> {
    let mut changed = None;
    while let Some(last) = f.previous_inst(inst) {
        let is_kept = f[last].op.is_exception_pad() || f[last].ty == Type::TOKEN;
        if is_kept || !f.always_continues(last) || f[last].op.access().is_some_and(|access| access.volatile) {
            break;
        }
        let inputs = f.operand_list(last);
        f.discard(last);
        f.erase_if_dead(inputs);
        changed = Some(inst.into());
    }
    changed
}
