//! `loop-simplify` and `lcssa`.
//!
//! A simple loop has a preheader, one latch, and exits that nothing else leads to. In loop-closed SSA form, its
//! values are used outside it only by phis in those exits.

use std::cell::RefCell;

use crate::analysis::loops::{Loops, MUST_PROGRESS};
use crate::ir::ssa::SsaVariable;
use crate::prelude::*;

const BLOCKS: Stat = Stat("loop-simplify", "Number of pre-header, latch and exit blocks inserted");
const CLOSED: Stat = Stat("lcssa", "Number of live out of a loop variables");
/// With up to this many exits, each gets a phi and the unused ones are erased, which numbers their names as LLVM does.
const FEW_EXITS: usize = 8;

pub(crate) fn loop_simplify(f: &mut Func) {
    simplify(f);
}

pub(crate) fn lcssa(f: &mut Func) {
    let (dominators, loops) = (f.dominators(), f.loops());
    close(f, &dominators, &loops);
}

/// Brings all loops into both forms.
pub(super) fn prepare(f: &mut Func) -> (Rc<DominatorTree>, Rc<Loops>) {
    let (dominators, loops) = simplify(f);
    close(f, &dominators, &loops);
    (dominators, loops)
}

fn simplify(f: &mut Func) -> (Rc<DominatorTree>, Rc<Loops>) {
    let (dominators, mut loops) = (f.dominators(), f.loops());
    if loops.all.is_empty() {
        return (dominators, loops);
    } else if f.remove_unreachable_blocks() {
        return simplify(f);
    }
    let before = f.block_count();
    for id in loops.ids() {
        let header = loops.all[id].header;
        let (entries, latches) = (loops.header_predecessors(f, id, false), loops.header_predecessors(f, id, true));
        if loops.preheader(f, id).is_none() && f.can_split_edges(&entries, header) {
            let preheader = f.split_edges(&entries, header, f.derived_name(header, ".preheader"));
            let around = loops.parent(id);
            Rc::make_mut(&mut loops).add_block(around, preheader);
        }
        let edges = loops.exit_edges(f, id);
        for exit in distinct(edges.iter().map(|edge| edge.1)) {
            // Many loops may share an exit.
            let inside = match f.predecessors(exit).nth(edges.len() + 32) {
                None => distinct(f.predecessors(exit).filter(|&from| loops.contains(id, from))),
                Some(_) => distinct(edges.iter().filter(|edge| edge.1 == exit).map(|edge| edge.0)),
            };
            if !loops.is_dedicated_exit(f, id, exit) && f.can_split_edges(&inside, exit) {
                let around = loops.around(exit).find(|&outer| loops.contains(outer, header));
                Rc::make_mut(&mut loops)
                    .add_block(around, f.split_edges(&inside, exit, f.derived_name(exit, ".loopexit")));
            }
        }
        let latches = if latches.len() > 1 { loops.header_predecessors(f, id, true) } else { latches };
        if latches.len() > 1 && f.can_split_edges(&latches, header) {
            let latch = f.split_edges(&latches, header, f.derived_name(header, ".backedge"));
            f.body.place_block(latch, f.next_block(latches[0]).filter(|&next| next != latch));
            // Each back edge may have been a loop of its own, and one that lacks `mustprogress` may go round for ever.
            let hints: List<_> = latches.iter().map(|&old| f.attachment(f.end(old), MdKind::LOOP)).collect();
            let is_shared = hints.iter().all(|&hint| hint == hints[0]);
            let hint = hints.iter().flatten().copied().find(|&hint| is_shared || !f.loop_says(hint, MUST_PROGRESS));
            for &old in &latches {
                f.body.set_attachment(f.end(old), MdKind::LOOP, None);
            }
            f.body.set_attachment(f.end(latch), MdKind::LOOP, hint);
            Rc::make_mut(&mut loops).add_block(Some(id), latch);
        }
    }
    (before..f.block_count()).for_each(|_| f.count(BLOCKS));
    (f.dominators(), f.loops())
}

fn close(f: &mut Func, dominators: &DominatorTree, loops: &Loops) {
    for id in loops.ids() {
        let border = Border::new(f, dominators, loops, id);
        loops.insts(f, id).into_iter().for_each(|inst| border.close(f, inst));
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
