//! `lcssa`, and the two forms that every loop pass starts from.
//!
//! A simple loop has a preheader, one latch, and exits that nothing else leads to. In loop-closed SSA form, its
//! values are used outside it only by phis in those exits.

use std::cell::RefCell;

use crate::analysis::loops::Loops;
use crate::ir::ssa::SsaVariable;
use crate::prelude::*;

const CLOSED: Stat = Stat("lcssa", "Number of live out of a loop variables");
/// With up to this many exits, each gets a phi and the unused ones are erased, which numbers their names as LLVM does.
const FEW_EXITS: usize = 8;

pub(crate) fn lcssa(f: &mut Func) {
    let (dominators, loops) = (f.dominators(), f.loops());
    close(f, &dominators, &loops);
}

/// Brings all loops into both forms.
pub(super) fn prepare(f: &mut Func) -> (Rc<DominatorTree>, Rc<Loops>) {
    let (dominators, loops) = super::simplify::simplify(f, false);
    close(f, &dominators, &loops);
    (dominators, loops)
}

/// The same after a change to loops that were in both, whose new exits get a phi for each value that leaves.
pub(super) fn restore(f: &mut Func) -> (Rc<DominatorTree>, Rc<Loops>) {
    let (dominators, loops) = super::simplify::simplify(f, true);
    close(f, &dominators, &loops);
    (dominators, loops)
}

fn close(f: &mut Func, dominators: &DominatorTree, loops: &Loops) {
    for id in loops.ids() {
        let (mut border, mut leaving) = (None, Vec::new());
        // What leaves an inner loop has been through a phi, which is in this loop or outside it.
        for &block in loops.all[id].blocks.iter().filter(|&&block| loops.innermost(block) == Some(id)) {
            let is_outside = |other: Block| other != block && !loops.contains(id, other);
            leaving
                .extend(f.insts_reversed(block).filter(|&inst| f.uses(inst).any(|used| is_outside(f.use_block(used)))));
        }
        for inst in leaving {
            border.get_or_insert_with(|| Border::new(f, dominators, loops, id)).close(f, inst);
        }
    }
}

/// Where the values of one loop leave it.
pub(super) struct Border<'a> {
    dominators: &'a DominatorTree,
    loops: &'a Loops,
    id: usize,
    pub(super) exits: Vec<Block>,
    /// The blocks outside whose immediate dominator is inside, in preorder, and whether each is an exit. One of them
    /// dominates each use outside, and a value is the same in all that it dominates.
    gates: Vec<(Block, bool)>,
    /// The predecessors of each exit that has had a phi, since finding them takes as long as it has phis after it.
    entries: RefCell<FxHashMap<Block, List<Block>>>,
}

impl<'a> Border<'a> {
    pub(super) fn new(f: &Func, dominators: &'a DominatorTree, loops: &'a Loops, id: usize) -> Self {
        let children = loops.all[id].blocks.iter().flat_map(|&block| dominators.children(block));
        let outside = children.copied().filter(|&child| !loops.contains(id, child));
        let mut gates: Vec<_> =
            outside.map(|gate| (gate, f.predecessors(gate).any(|from| loops.contains(id, from)))).collect();
        gates.sort_unstable_by_key(|gate| dominators.position(gate.0));
        Border { dominators, loops, id, exits: loops.exits(f, id), gates, entries: RefCell::default() }
    }

    fn gate_to(&self, block: Block) -> (Block, bool) {
        let position = |block| self.dominators.position(block);
        self.gates[self.gates.partition_point(|gate| position(gate.0) <= position(block)) - 1]
    }

    /// Leads the uses of an instruction outside the loop through phis in the exits.
    pub(super) fn close(&self, f: &mut Func, inst: Inst) {
        let dead: List<_> = f.uses(inst).filter(|&used| !self.dominators.contains(f.use_block(used))).collect();
        for used in dead.into_iter().filter(|_| f[inst].ty != Type::TOKEN).collect::<List<_>>() {
            let poison = f.poison(f[inst].ty);
            f.body.set_operand(used.user, used.index, poison);
        }
        let is_outside =
            |&(_, block): &(_, Block)| !self.loops.contains(self.id, block) && self.dominators.contains(block);
        let uses = f.uses(inst).map(|used| (used, f.use_block(used)));
        let outside: List<_> = uses.filter(is_outside).map(|(used, block)| (used, self.gate_to(block))).collect();
        if outside.is_empty() || f[inst].ty == Type::TOKEN {
            return;
        }
        let (ty, home) = (f[inst].ty, f.parent(inst));
        let mut exits = match outside.iter().all(|(_, gate)| gate.1) && self.exits.len() > FEW_EXITS {
            true => distinct(outside.iter().map(|(_, gate)| gate.0)),
            false => self.exits.clone(),
        };
        exits.retain(|&exit| {
            self.dominators.dominates(home, exit) && !(f[inst].op.is_terminator() && f.is_exception_pad(exit))
        });
        let mut phis = List::new();
        for exit in exits {
            let mut entries = self.entries.borrow_mut();
            let entries = entries.entry(exit).or_insert_with(|| f.predecessors(exit).collect());
            let phi = f.phi(exit, ty, entries.iter().map(|&from| (inst.into(), from)));
            phis.push((exit, f.named_after(phi, inst, ".lcssa")));
        }
        let mut variable = SsaVariable::new(ty, f.name(inst), phis.iter().copied());
        for (used, (gate, _)) in outside {
            let value = variable.at_end(f, gate);
            f.body.set_operand(used.user, used.index, value);
        }
        f.erase_if_dead(phis.into_iter().map(|phi| phi.1));
        f.count(CLOSED);
    }
}
