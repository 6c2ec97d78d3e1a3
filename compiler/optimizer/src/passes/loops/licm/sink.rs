//! Moves what only the exits of a loop use into them.

use super::Motion;
use crate::analysis::loops::Loops;
use crate::ir::locations;
use crate::passes::loops::simplify;
use crate::prelude::*;

const SUNK: Stat = Stat("licm", "Number of instructions sunk out of loop");
/// An exit with more edges into it is not split.
const MAX_EDGES: usize = 8;

/// Gives each edge into an exit a block of its own, if one of them brings a value that could be computed there.
pub(super) fn split_shared_exits(f: &mut Func, loops: &Loops) -> bool {
    let mut shared = Vec::new();
    for id in loops.ids() {
        for exit in loops.exits(f, id) {
            let could_sink = |(value, _): (Value, Block)| {
                let Some(inst) = value.as_inst().filter(|&inst| loops.innermost(f.parent(inst)) == Some(id)) else {
                    return false;
                };
                f.is_pure(inst) && !f[inst].op.is_phi() && f.users(inst).all(|user| !loops.contains(id, f.parent(user)))
            };
            let is_mixed = |&phi: &Inst| f.operands(phi).len() <= 2 * MAX_EDGES && f.only_incoming(phi).is_none();
            if f.phis(exit).filter(is_mixed).any(|phi| f.incoming(phi).any(could_sink))
                && loops.is_dedicated_exit(f, id, exit)
            {
                shared.push(exit);
            }
        }
    }
    shared.retain(|&exit| f.can_split_edges(&f.distinct_predecessors(exit), exit));
    for exit in distinct(shared.iter().copied()) {
        for from in f.distinct_predecessors(exit) {
            let middle = simplify::split(f, &[from], exit, ".split.loop.exit");
            simplify::close_new_exit(f, middle, exit, ".ph");
        }
    }
    !shared.is_empty()
}

impl Motion<'_> {
    pub(super) fn sink(&self, f: &mut Func) {
        for &block in self.loops.all[self.id].blocks.iter().rev().filter(|&&block| self.owns(block)) {
            for inst in f.insts_reversed(block).collect::<Vec<_>>() {
                if f.is_live(inst) && (f.is_dead(inst) || self.can_sink(f, inst)) {
                    self.sink_one(f, inst);
                }
            }
        }
    }

    fn can_sink(&self, f: &Func, inst: Inst) -> bool {
        let closes =
            |phi: Inst| f[phi].op.is_phi() && self.is_invariant(f, phi.into()) && f.only_incoming(phi).is_some();
        if f.is_unused(inst) || !f.users(inst).all(closes) || f.has_side_effects(inst) {
            return false;
        }
        // A call in a funclet would need a bundle that names it.
        let is_in_funclet =
            |phi| matches!(f.first_non_phi(f.parent(phi)).map(|pad| f[pad].op), Some(Op::CleanupPad | Op::CatchPad));
        if f[inst].op.call().is_some() && f.users(inst).any(is_in_funclet) {
            return false;
        }
        // No round gets to a write without going on to this load.
        let is_earlier =
            |other| !f.may_write(other) || (f.parent(other) == f.parent(inst) && self.comes_before(f, other, inst));
        self.is_stable(f, inst)
            || (matches!(f[inst].op, Op::Load(access) if access.is_plain()) && self.all_accesses(f, is_earlier))
    }

    fn copy_into(&self, f: &mut Func, inst: Inst, exit: Block) -> Inst {
        let (copy, first) = (f.clone_inst(inst), f.insertion_point(exit).expect("the exits have room"));
        f.body.place(copy, Position::Before(first));
        self.brief_scopes.leave(f, copy);
        f.name_copy(copy, inst, ".le");
        // Its line would make a debugger step back into the loop. A call needs a scope, in case it is inlined.
        let location = f.attachment(copy, MdKind::DBG).filter(|_| f[copy].op.call().is_some());
        let location = location.and_then(|location| locations::without_line(&mut f.module.ctx, location));
        f.body.set_attachment(copy, MdKind::DBG, location);
        f.count(SUNK);
        copy
    }

    fn sink_one(&self, f: &mut Func, inst: Inst) {
        let operands = f.operand_list(inst);
        let mut copies = FxHashMap::default();
        for phi in distinct(f.users(inst)) {
            let exit = f.parent(phi);
            let copy = *copies.entry(exit).or_insert_with(|| self.copy_into(f, inst, exit));
            f.replace(phi, copy.into());
        }
        f.body.erase(inst);
        for operand in operands.into_iter().filter_map(Value::as_inst) {
            if !self.is_invariant(f, operand.into()) {
                self.border.close(f, operand);
            }
        }
    }
}
