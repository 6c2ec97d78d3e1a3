//! Moves code that all arms of a branch share above the branch, or below their join.

use super::Options;
use crate::prelude::*;

fn is_tied_to_place(f: &Func, inst: Inst) -> bool {
    f.call_has(inst, AttrKind::NoMerge) || f.call_has(inst, AttrKind::Convergent)
}

fn is_movable(f: &Func, inst: Inst) -> bool {
    !is_tied_to_place(f, inst)
        && !f.is_must_tail(inst)
        && f.intrinsic(inst) != Some(Intrinsic::Deoptimize)
        && !f[inst].op.is_exception_pad()
        && !matches!(f[inst].op, Op::Phi | Op::Alloca { .. })
        && f[inst].ty != Type::TOKEN
}

/// Whether two instructions do the same, perhaps with swapped operands or with other promises.
fn are_alike(f: &Func, a: Inst, b: Inst) -> bool {
    if f[a].ty != f[b].ty {
        return false;
    }
    let (ours, theirs) = (f.operands(a), f.operands(b));
    let are_swapped = |first: usize| match (ours.get(first..), theirs.get(first..)) {
        (Some([w, x, rest @ ..]), Some([y, z, others @ ..])) => (w, x, rest) == (z, y, others),
        _ => false,
    };
    match (f[a].op, f[b].op) {
        (Op::Call(x), Op::Call(y)) if ours[0] == theirs[0] => {
            use Intrinsic::{Fma, SMax, SMin, UMax, UMin};
            let commutes = matches!(f.intrinsic(a), Some(SMax | SMin | UMax | UMin | Fma));
            (ours == theirs || (commutes && are_swapped(1)))
                && flint_ir::Call { attrs: y.attrs, ..x } == y
                && (x.attrs == y.attrs || f.interface(&x) == f.interface(&y))
        }
        (Op::ICmp(x), Op::ICmp(y)) if x == y.swapped() && are_swapped(0) => true,
        (Op::Binary(x), Op::Binary(y)) if x == y && x.is_commutative() && are_swapped(0) => true,
        _ => f.are_identical(a, b),
    }
}

/// What the instructions that stay behind in an arm may do.
#[derive(Clone, Copy, Default)]
struct Skipped {
    reads: bool,
    has_effects: bool,
    may_stop: bool,
}

impl Skipped {
    fn add(&mut self, f: &Func, inst: Inst) {
        self.reads |= f.touches_memory(inst);
        self.has_effects |= f.has_side_effects(inst) || f.is_alloca(inst.into());
        self.may_stop |= !f.always_continues(inst);
    }

    fn lets_pass(self, f: &Func, inst: Inst) -> bool {
        let conflicts = (self.reads && f.may_write(inst))
            || (self.has_effects && (f.touches_memory(inst) || f.has_side_effects(inst)))
            || (self.may_stop && !f.is_speculatable(inst));
        !conflicts && f.operands(inst).iter().all(|&operand| f.home(operand) != Some(f.parent(inst)))
    }
}

/// Whether two short blocks do the same from start to end, so that nothing is left of a branch between them.
fn are_twins(f: &Func, a: Block, b: Block) -> bool {
    const MAX_LENGTH: usize = 8;
    let mut pairs = f.insts(a).zip(f.insts(b)).take(MAX_LENGTH);
    let last = pairs.find(|&(x, y)| x == f.end(a) || !are_alike(f, x, y) || !is_movable(f, x));
    last.is_some_and(|(x, y)| x == f.end(a) && f.are_identical(x, y))
}

/// Hoists the instructions that all successors of a block have at the same position.
pub(super) fn hoist(f: &mut Func, block: Block, options: &Options) -> bool {
    let end = f.end(block);
    let is_taken = |&arm: &Block| f[end].op == Op::Br || !super::switches::is_dead_end(f, arm);
    let arms: List<Block> = f.successors(block).filter(is_taken).collect();
    let is_private = |&arm: &Block| arm != block && f.single_predecessor(arm).is_some() && !f.is_address_taken(arm);
    if arms.len() < 2
        || !arms.iter().all(is_private)
        || !(options.hoists_common || arms[1..].iter().all(|&arm| are_twins(f, arms[0], arm)))
    {
        return false;
    }
    let mut row: List<Inst> = arms.iter().map(|&arm| f.first_inst(arm).expect("a block ends")).collect();
    let (mut changed, mut skips, mut skipped) = (false, 0, Skipped::default());
    loop {
        let kept = row[0];
        let are_equal = row[1..].iter().all(|&inst| are_alike(f, kept, inst));
        let Some(next) = row.iter().map(|&inst| f.next_inst(inst)).collect::<Option<List<_>>>() else {
            return (are_equal && skips == 0 && hoist_terminator(f, block, &arms)) || changed;
        };
        // A `musttail` call may move if its `ret` is certain to follow.
        let leads_return = skips == 0
            && f.is_must_tail(kept)
            && next.iter().all(|&inst| f[inst].op == Op::Ret)
            && row.iter().zip(&next).all(|(&call, &ret)| f.operands(ret).iter().all(|&value| value == call.into()));
        if are_equal
            && row.iter().all(|&inst| {
                ((leads_return && !is_tied_to_place(f, inst)) || is_movable(f, inst)) && skipped.lets_pass(f, inst)
            })
        {
            if skips == 0 {
                hoist_records(f, end, &row);
            }
            f.body.place(kept, Position::Before(end));
            for &other in &row[1..] {
                f.join_promises(kept, other);
                f.replace(other, kept.into());
            }
            // A phi that chose between them has nothing left to choose.
            let is_trivial =
                |&user: &Inst| f[user].op.is_phi() && !f.is_long(user) && f.only_incoming(user) == Some(kept.into());
            for phi in distinct(f.users(kept).filter(is_trivial)) {
                f.replace(phi, kept.into());
            }
            changed = true;
        } else if skips < options.skip_limit {
            skips += 1;
            for &inst in &row {
                skipped.add(f, inst);
            }
        } else {
            return changed;
        }
        row = next;
    }
}

/// Arms that hold only the same terminator become that, with selects for the phis that it leads to.
fn hoist_terminator(f: &mut Func, block: Block, arms: &[Block]) -> bool {
    let (branch, kept, other) = (f.end(block), f.end(arms[0]), f.end(arms[1]));
    let phis: List<Inst> = distinct(f.targets(kept)).into_iter().flat_map(|join| f.phis(join)).collect();
    let agrees = |&phi: &Inst| arms.iter().all(|&arm| f.incoming_from(phi, arm) == f.incoming_from(phi, arms[0]));
    if !matches!(f[kept].op, Op::Br | Op::Switch | Op::Ret) || (f[branch].op != Op::Br && !phis.iter().all(agrees)) {
        return false;
    }
    let condition = f.operand(branch, 0);
    let ends: List<Inst> = arms.iter().map(|&arm| f.end(arm)).collect();
    hoist_records(f, branch, &ends);
    for &arm in &arms[1..] {
        f.merge_promises(kept, f.end(arm), Change::Merge);
    }
    for phi in phis {
        let [a, b] = [kept, other].map(|end| f.incoming_from(phi, f.parent(end)).unwrap_or(phi.into()));
        let value = if a == b { a } else { f.before(branch).select(condition, a, b) };
        if let Some(select) = value.as_inst().filter(|_| a != b) {
            f.body[select].flags = f[phi].flags;
            f.named(value, [f.name(a), b".", f.name(b)].concat());
            if f.attachment(kept, MdKind::DBG).is_some() {
                f.copy_metadata(select, kept, &[MdKind::DBG]);
            }
        }
        for _ in 0..f.targets(kept).filter(|&join| join == f.parent(phi)).count() {
            f.body.push_operands(phi, &[value, block.into()]);
        }
    }
    for dead_end in f.targets(branch).filter(|target| !arms.contains(target)).collect::<List<_>>() {
        f.forget_edge(block, dead_end);
    }
    let copy = f.clone_inst(kept);
    f.body.place(copy, Position::Before(branch));
    f.erase_with_operands(branch);
    f.erase_blocks(arms);
    true
}

/// Hoists the debug records before one instruction of each arm, if they all say the same.
fn hoist_records(f: &mut Func, branch: Inst, row: &[Inst]) {
    let content =
        |inst: Inst| f.debug_records(inst).iter().flat_map(|record| &record.operands).map(|&operand| f.meta(operand));
    if f.has_debug_records() && row.iter().all(|&inst| content(inst).eq(content(row[0]))) {
        for &inst in row {
            for record in f.body.take_debug_records(inst) {
                f.body.add_debug_record(branch, record);
            }
        }
    }
}

/// Whether two operands are the same value, or wrap the same metadata.
fn are_same(f: &Func, a: Value, b: Value) -> bool {
    a == b || f.as_metadata(a).is_some_and(|node| f.as_metadata(b) == Some(node))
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
            f.single_use(kept).map(|used| used.user).filter(|&phi| f[phi].op.is_phi() && f.parent(phi) == join);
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
            .filter(|&index| lasts.iter().any(|&inst| !are_same(f, f.operand(inst, index), f.operand(kept, index))))
            .collect();
        let can_vary = |index: usize| {
            lasts.iter().all(|&inst| {
                let operand = f.operand(inst, index);
                let must_be_constant = match f[inst].op {
                    Op::Call(_) => {
                        index == 0
                            || (f.intrinsic(inst).is_some()
                                && (f.touches_memory(inst) || !matches!(operand, Value::Inst(_) | Value::Arg(_))))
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
            f.join_promises(kept, other);
            f.body.erase(other);
        }
        changed = true;
    }
    changed
}
