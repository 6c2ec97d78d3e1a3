//! The small sweeps: `dce`, `instsimplify` and `constprop`.

use crate::prelude::*;
use crate::simplify::{fold_constants, load_constant, simplify, simplify_phi};

const DELETED: Stat = Stat("dce", "Number of insts removed");
const SIMPLIFIED: Stat = Stat("instsimplify", "Number of redundant instructions removed");
const FOLDED: Stat = Stat("constprop", "Number of instructions killed");

pub(crate) fn dce(f: &mut Func) {
    let all: Vec<Value> = f.all_insts().map(Value::from).collect();
    for _ in 0..f.erase_if_dead(all) {
        f.count(DELETED);
    }
}

pub(crate) fn instsimplify(f: &mut Func) {
    let (dominators, mut changes) = (f.dominators(), f.changes());
    sweep(f, &dominators, SIMPLIFIED, |f, inst| match f[inst].op {
        Op::Phi => simplify_phi(f, inst, Some(&dominators)),
        _ if !changes.is_near(f, inst) || f.is_must_tail(inst) => None,
        Op::Load(access) if !access.volatile => load_constant(f, f.operand(inst, 0), 0, f[inst].ty),
        _ => simplify(f, inst),
    });
}

pub(crate) fn constprop(f: &mut Func) {
    sweep(f, &f.dominators(), FOLDED, |f, inst| match f[inst].op {
        Op::Phi => simplify_phi(f, inst, None).filter(|value| value.as_const().is_some()),
        _ if f[inst].ty == Type::VOID => None,
        op => fold_constants(f, op, f[inst].flags, f[inst].ty, &f.operand_list(inst)),
    });
}

/// Replaces reachable instructions by what `better` finds, and looks at their users again.
fn sweep(
    f: &mut Func,
    reachable: &DominatorTree,
    stat: Stat,
    mut better: impl FnMut(&mut Func, Inst) -> Option<Value>,
) {
    let mut pending: std::collections::VecDeque<Inst> = f.all_insts().collect();
    while let Some(inst) = pending.pop_front() {
        if !f.block_of(inst).is_some_and(|block| reachable.contains(block)) {
            continue;
        }
        if !f.is_unused(inst)
            && let Some(value) = better(f, inst)
        {
            pending.extend(f.users(inst));
            f.body.replace_all_uses(inst, value);
            f.count(stat);
        }
        if f.is_unused(inst) {
            f.erase_if_dead([inst.into()]);
        }
    }
}
