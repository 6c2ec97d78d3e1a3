//! `loop-simplify` and `lcssa`.
//!
//! A simple loop has a preheader, one latch, and exits that nothing else leads to. In loop-closed SSA form, its
//! values are used outside it only by phis in those exits.

use crate::analysis::loops::Loops;
use crate::ir::ssa::SsaVariable;
use crate::prelude::*;

const BLOCKS: Stat = Stat("loop-simplify", "Number of pre-header, latch and exit blocks inserted");
const CLOSED: Stat = Stat("lcssa", "Number of live out of a loop variables");

pub(crate) fn loop_simplify(f: &mut Func) {
    simplify(f);
}

pub(crate) fn lcssa(f: &mut Func) {
    let (dominators, loops) = Loops::analyze(f);
    close(f, &dominators, &loops);
}

/// Brings all loops into both forms.
pub(super) fn prepare(f: &mut Func) -> (DominatorTree, Loops) {
    let (dominators, loops) = simplify(f);
    close(f, &dominators, &loops);
    (dominators, loops)
}

fn simplify(f: &mut Func) -> (DominatorTree, Loops) {
    let (dominators, mut loops) = Loops::analyze(f);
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
            loops.add_block(loops.parent(id), preheader);
        }
        for exit in loops.exits(f, id) {
            let inside = distinct(f.predecessors(exit).filter(|&from| loops.contains(id, from)));
            if !loops.is_dedicated_exit(f, id, exit) && f.can_split_edges(&inside, exit) {
                let around = loops.around(exit).find(|&outer| loops.contains(outer, header));
                loops.add_block(around, f.split_edges(&inside, exit, f.derived_name(exit, ".loopexit")));
            }
        }
        let latches = if latches.len() > 1 { loops.header_predecessors(f, id, true) } else { latches };
        if latches.len() > 1 && f.can_split_edges(&latches, header) {
            let latch = f.split_edges(&latches, header, f.derived_name(header, ".backedge"));
            f.body.place_block(latch, f.next_block(latches[0]).filter(|&next| next != latch));
            let hint = latches.iter().find_map(|&old| f.attachment(f.end(old), MdKind::LOOP));
            latches.iter().for_each(|&old| f.body.set_attachment(f.end(old), MdKind::LOOP, None));
            f.body.set_attachment(f.end(latch), MdKind::LOOP, hint);
            loops.add_block(Some(id), latch);
        }
    }
    (before..f.block_count()).for_each(|_| f.count(BLOCKS));
    if f.block_count() == before { (dominators, loops) } else { Loops::analyze(f) }
}

fn close(f: &mut Func, dominators: &DominatorTree, loops: &Loops) {
    for id in loops.ids() {
        let exits = loops.exits(f, id);
        for inst in loops.insts(f, id) {
            close_value(f, dominators, loops, id, &exits, inst);
        }
    }
}

/// Leads the uses of an instruction outside its loop through phis in the exits.
pub(super) fn close_value(
    f: &mut Func,
    dominators: &DominatorTree,
    loops: &Loops,
    id: usize,
    exits: &[Block],
    inst: Inst,
) {
    let is_outside = |block| !loops.contains(id, block) && dominators.contains(block);
    let outside: List<_> = f.uses(inst).filter(|&used| is_outside(f.use_block(used))).collect();
    if outside.is_empty() || f[inst].ty == Type::TOKEN {
        return;
    }
    let (ty, home) = (f[inst].ty, f.parent(inst));
    let defined_in =
        |exit| dominators.dominates(home, exit) && !(f[inst].op.is_terminator() && f.is_exception_pad(exit));
    let exits: List<Block> = exits.iter().copied().filter(|&exit| defined_in(exit)).collect();
    let mut phis = List::new();
    for exit in exits {
        let incoming: List<_> = f.predecessors(exit).map(|from| (inst.into(), from)).collect();
        let phi = f.phi(exit, ty, incoming);
        phis.push((exit, f.named_after(phi, inst, ".lcssa")));
    }
    let mut variable = SsaVariable::new(ty, f.name(inst), phis.iter().copied());
    for used in outside {
        let value = variable.at_end(f, f.use_block(used));
        f.body.set_operand(used.user, used.index, value);
    }
    f.erase_if_dead(phis.into_iter().map(|phi| phi.1));
    f.count(CLOSED);
}
