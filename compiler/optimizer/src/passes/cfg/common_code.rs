//! Moves code that all arms of a branch share above the branch, or below their join.

use super::Options;
use crate::prelude::*;

fn is_movable(f: &Func, inst: Inst) -> bool {
    let pinned = f.call_has(inst, AttrKind::NoMerge) || f.call_has(inst, AttrKind::Convergent) || f.is_must_tail(inst);
    !pinned
        && f.intrinsic(inst) != Some(Intrinsic::Deoptimize)
        && !f[inst].op.is_exception_pad()
        && !matches!(f[inst].op, Op::Phi | Op::Alloca { .. })
        && f[inst].ty != Type::TOKEN
}

/// Hoists the instructions that all successors of a block begin with.
pub(super) fn hoist(f: &mut Func, block: Block, options: &Options) -> bool {
    let (end, arms) = (f.end(block), f.successors(block).collect::<List<_>>());
    if arms.len() < 2 || arms.iter().any(|&arm| f.single_predecessor(arm).is_none() || f.is_address_taken(arm)) {
        return false;
    }
    let mut changed = false;
    while let Some(firsts) = arms.iter().map(|&arm| f.first_inst(arm)).collect::<Option<List<_>>>() {
        let kept = firsts[0];
        if !firsts.iter().all(|&inst| f.are_identical(kept, inst) && is_movable(f, inst)) {
            break;
        } else if f[kept].op.is_terminator() {
            return hoist_jump(f, block, &arms) || changed;
        } else if !options.hoists_common {
            break;
        }
        f.body.place(kept, Position::Before(end));
        for &other in &firsts[1..] {
            f.merge_promises(kept, other, Change::Merge);
            f.replace(other, kept.into());
        }
        changed = true;
    }
    changed
}

/// Two arms that only jump to one block become selects for its phis.
fn hoist_jump(f: &mut Func, block: Block, arms: &[Block]) -> bool {
    let (&[then, otherwise], Some(join), Some((condition, ..))) =
        (arms, f.jump_target(arms[0]), f.conditional_branch(block))
    else {
        return false;
    };
    let branch = f.end(block);
    for phi in f.phi_list(join) {
        let [a, b] = [then, otherwise].map(|arm| f.incoming_from(phi, arm).unwrap_or(phi.into()));
        let value = if a == b { a } else { f.before(branch).select(condition, a, b) };
        if let Some(select) = value.as_inst().filter(|_| a != b) {
            f.body[select].flags = f[phi].flags;
            f.named(value, [f.name(a), b".", f.name(b)].concat());
        }
        f.body.push_operands(phi, &[value, block.into()]);
    }
    f.before(branch).jump(join);
    f.erase_with_operands(branch);
    f.erase_blocks(arms);
    true
}

/// Sinks the instructions that all predecessors of a block end with, if they differ in at most one operand.
pub(super) fn sink(f: &mut Func, join: Block) -> bool {
    let arms: List<Block> = f.predecessors(join).take(9).collect();
    if !(2..=8).contains(&arms.len()) || arms.iter().any(|&arm| arm == join || f.jump_target(arm).is_none()) {
        return false;
    }
    let mut changed = false;
    while let Some(lasts) = arms.iter().map(|&arm| f.previous_inst(f.end(arm))).collect::<Option<List<_>>>() {
        let (kept, count) = (lasts[0], f.operands(lasts[0]).len());
        let result =
            f.single_use(kept).map(|used| used.user).filter(|&phi| f[phi].op == Op::Phi && f.parent(phi) == join);
        let is_alike = |&inst: &Inst| {
            let same_use =
                if result.is_some() { f.single_use(inst).map(|used| used.user) == result } else { f.is_unused(inst) };
            same_use
                && is_movable(f, inst)
                && (f[inst].op, f[inst].ty, f.operands(inst).len()) == (f[kept].op, f[kept].ty, count)
        };
        if !lasts.iter().all(is_alike) {
            break;
        }
        let differing: List<usize> = (0..count)
            .filter(|&index| lasts.iter().any(|&inst| f.operand(inst, index) != f.operand(kept, index)))
            .collect();
        let can_vary = |index: usize| {
            lasts.iter().all(|&inst| {
                let operand = f.operand(inst, index);
                let must_be_constant = match f[inst].op {
                    Op::Call(_) => {
                        index == 0
                            || f.intrinsic(inst).is_some()
                            || index > f.call_args(inst).len()
                            || f.operand(inst, 0).as_const().is_some_and(|c| f.ctx().as_global(c).is_none())
                    }
                    Op::Gep(_) => index > 0 && operand.as_const().is_some(),
                    Op::Binary(op) => index == 1 && op.is_division() && operand.as_const().is_some(),
                    _ => false,
                };
                !must_be_constant
                    && f.ty(operand) == f.ty(f.operand(kept, index))
                    && !f.is_alloca(operand)
                    && f.ty(operand) != Type::TOKEN
                    && !f.value_has(operand, AttrKind::SwiftError)
            })
        };
        // A value of the join that reaches the arms around a loop would mean something else below its phis.
        let from_join = lasts.iter().any(|&inst| f.operands(inst).iter().any(|&operand| f.home(operand) == Some(join)));
        let (Some(first), true) = (
            f.insertion_point(join),
            differing.len() <= 1 && !from_join && differing.iter().all(|&index| can_vary(index)),
        ) else {
            break;
        };
        for index in differing {
            let (model, incoming) = (
                f.operand(kept, index),
                lasts.iter().map(|&inst| (f.operand(inst, index), f.parent(inst))).collect::<List<_>>(),
            );
            let phi = f.phi(join, f.ty(model), incoming);
            let phi = f.named_after(phi, model, ".sink");
            f.body.set_operand(kept, index, phi);
        }
        f.body.place(kept, Position::Before(first));
        result.into_iter().for_each(|phi| f.replace(phi, kept.into()));
        for &other in &lasts[1..] {
            f.merge_promises(kept, other, Change::Merge);
            f.body.erase(other);
        }
        changed = true;
    }
    changed
}
