//! Chains copies of the body of a loop, and drops the tests whose outcome is then known.

use super::tidy::Changes;
use crate::analysis::evolution::Expr;
use crate::analysis::loops::Loops;
use crate::ir::clone::ValueMap;
use crate::prelude::*;

/// A loop in simple and closed form, apart from any analysis.
pub(super) struct Cycle {
    pub(super) header: Block,
    pub(super) latch: Block,
    /// In reverse postorder.
    pub(super) blocks: Vec<Block>,
    members: FxHashSet<Block>,
}

pub(super) struct Unrolling {
    pub(super) copies: u64,
    /// Whether the last copy never goes round.
    pub(super) is_complete: bool,
    /// Whether the loop is left in its first round or in its last.
    pub(super) is_max_or_zero: bool,
    /// Whether what is left is not to be unrolled again.
    pub(super) is_final: bool,
    /// The count of the latch, if a second loop is to take the rounds that are left over.
    pub(super) runtime_count: Option<Expr>,
    pub(super) exits: List<ExitFacts>,
}

/// After how many rounds a branch leaves the loop.
#[derive(Clone, Copy)]
pub(super) struct ExitFacts {
    pub(super) block: Block,
    pub(super) trips: Option<u64>,
    pub(super) multiple: u64,
}

impl Cycle {
    pub(super) fn of(f: &Func, loops: &Loops, id: usize) -> Cycle {
        Cycle::new(loops.all[id].blocks.clone(), loops.latch(f, id).expect("the loop is simple"))
    }

    pub(super) fn new(blocks: Vec<Block>, latch: Block) -> Cycle {
        Cycle { header: blocks[0], latch, members: blocks.iter().copied().collect(), blocks }
    }

    pub(super) fn contains(&self, block: Block) -> bool {
        self.members.contains(&block)
    }

    pub(super) fn preheader(&self, f: &Func) -> Block {
        f.predecessors(self.header).find(|&from| !self.contains(from)).expect("the loop is entered")
    }

    /// The edges that leave it, with repeats.
    pub(super) fn exit_edges(&self, f: &Func) -> Vec<(Block, Block)> {
        let edges = self.blocks.iter().flat_map(|&from| f.successors(from).map(move |to| (from, to)));
        edges.filter(|edge| !self.contains(edge.1)).collect()
    }

    /// Copies the blocks, with the phis of the header standing for what `start` gives.
    pub(super) fn copy_round(
        &self,
        f: &mut Func,
        before: Option<Block>,
        suffix: &str,
        start: impl Fn(&Func, Inst) -> Value,
    ) -> ValueMap {
        let mut map = ValueMap::default();
        for phi in f.phis(self.header) {
            map.insert(phi, start(f, phi));
        }
        f.copy_blocks(&self.blocks, before, &mut map, suffix);
        map
    }
}

/// Tells the phis of the exits of the copies of some edges.
pub(super) fn copy_exits(f: &mut Func, edges: &[(Block, Block)], map: &ValueMap) {
    for &(from, to) in edges {
        for phi in f.phi_list(to) {
            let value = f.incoming_from(phi, from).expect("a phi has a value for each edge");
            f.body.push_operands(phi, &[map.get(value), map.get(from)]);
        }
    }
}

impl Unrolling {
    /// Whether an exit is taken in a copy, if that is known.
    fn leaves(&self, exit: ExitFacts, is_latch: bool, copy: u64) -> Option<bool> {
        let passed = (copy + 1) % self.copies;
        let stays = if self.is_complete {
            if passed == 0 && is_latch {
                return Some(true);
            }
            (self.is_max_or_zero && copy > 0 && passed > 0) || exit.trips.is_some_and(|trips| trips != copy + 1)
        } else if self.runtime_count.is_some() {
            is_latch && passed > 0
        } else if let Some(trips) = exit.trips {
            passed != trips % self.copies
        } else {
            // The rounds that end in this copy are `passed` more than a multiple of the copies.
            let common =
                (1..=self.copies).rev().find(|&d| self.copies.is_multiple_of(d) && exit.multiple.is_multiple_of(d));
            !passed.is_multiple_of(common.unwrap_or(1))
        };
        stays.then_some(false)
    }
}

/// Returns the last copy of the latch.
pub(super) fn unroll(f: &mut Func, cycle: &Cycle, unrolling: &Unrolling, changes: &mut Changes) -> Block {
    let (header, latch, preheader) = (cycle.header, cycle.latch, cycle.preheader(f));
    let (edges, before) = (cycle.exit_edges(f), f.next_block(latch));
    let mut maps = vec![ValueMap::default()];
    for copy in 1..unrolling.copies {
        let previous = &maps[maps.len() - 1];
        let map = cycle.copy_round(f, before, &format!(".{copy}"), |f, phi| {
            previous.get(f.value_on_edge(phi.into(), latch, header))
        });
        copy_exits(f, &edges, &map);
        maps.push(map);
    }
    let last = &maps[maps.len() - 1];
    for phi in f.phi_list(header) {
        let next = last.get(f.value_on_edge(phi.into(), latch, header));
        let first = f.value_on_edge(phi.into(), preheader, header);
        f.body.set_operands(phi, &[first, preheader.into(), next, last.get(latch)]);
    }
    for (copy, map) in maps.iter().enumerate() {
        let end = f.end(map.block(latch));
        f.replace_operand(end, map.block(header), maps[(copy + 1) % maps.len()].block(header));
        if unrolling.is_complete {
            f.body.set_attachment(end, MdKind::LOOP, None);
        }
        changes.blocks.extend(cycle.blocks.iter().map(|&block| map.block(block)));
        changes.latches.push(map.block(latch));
    }
    if unrolling.is_complete {
        for phi in f.phi_list(header) {
            f.replace(phi, f.operand(phi, 0));
        }
    } else {
        changes.headers.push(header);
    }
    for &exit in &unrolling.exits {
        let (_, then, _) = f.conditional_branch(exit.block).expect("it is a branch");
        let leaves_if = edges.contains(&(exit.block, then));
        let is_latch = exit.block == latch;
        for (copy, map) in (0..).zip(&maps) {
            if let Some(leaves) = unrolling.leaves(exit, is_latch, copy) {
                keep_one_edge(f, map.block(exit.block), leaves == leaves_if, changes);
            }
        }
    }
    let last_latch = last.block(latch);
    if unrolling.is_complete && f.successors(last_latch).any(|to| to == header) {
        let end = f.end(last_latch);
        f.before(end).emit(Op::Unreachable, Type::VOID, &[]);
        f.body.erase(end);
    }
    last_latch
}

/// Makes a branch a jump. No phi is folded, so that all loops stay in closed form.
pub(super) fn keep_one_edge(f: &mut Func, block: Block, truth: bool, changes: &mut Changes) {
    let (condition, then, otherwise) = f.conditional_branch(block).expect("it is a branch");
    let (end, (kept, dropped)) = (f.end(block), if truth { (then, otherwise) } else { (otherwise, then) });
    f.forget_edge(block, dropped);
    let jump = f.before(end).jump(kept);
    f.copy_metadata(jump, end, &[MdKind::LOOP]);
    f.body.erase(end);
    changes.conditions.push(condition);
}
