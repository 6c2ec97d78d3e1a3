//! `loop-simplify`: gives each loop a preheader, one latch, and exits that nothing else leads to.

use flint_ir::MetadataKind;
use flint_ir::debug_info::NodeKind;

use crate::analysis::loops::{Loops, MUST_PROGRESS};
use crate::prelude::*;

const BLOCKS: Stat = Stat("loop-simplify", "Number of pre-header, latch and exit blocks inserted");
const NESTED: Stat = Stat("loop-simplify", "Number of nested loops split out");
/// A loop with this many back edges is not taken to be a nest.
const MAX_NESTED_LATCHES: usize = 8;

pub(crate) fn run(f: &mut Func) {
    simplify(f, false);
}

/// With `is_closed`, a new exit gets the phis that keep its loop in closed form.
pub(super) fn simplify(f: &mut Func, is_closed: bool) -> (Rc<DominatorTree>, Rc<Loops>) {
    if f.loops().all.is_empty() || f.loops().is_simplified.get() {
        return (f.dominators(), f.loops());
    }
    cut_dead_entries(f);
    let before = f.block_count();
    for round in 0..MAX_NESTED_LATCHES {
        let (mut loops, mut has_split) = (f.loops(), false);
        for id in loops.ids() {
            leave_on_undef(f, &loops, id);
            add_preheader(f, &mut loops, id);
            add_exits(f, &mut loops, id, is_closed);
            if loops.latch(f, id).is_none() {
                if round + 1 < MAX_NESTED_LATCHES && split_nest(f, &loops, id) {
                    has_split = true;
                } else {
                    add_latch(f, &mut loops, id);
                }
            }
            fold_header_phis(f, loops.all[id].header);
        }
        if !has_split {
            break;
        }
    }
    for _ in before..f.block_count() {
        f.count(BLOCKS);
    }
    f.loops().is_simplified.set(true);
    (f.dominators(), f.loops())
}

/// Only its header is entered from outside a loop, so any other edge into it comes from dead code.
fn cut_dead_entries(f: &mut Func) {
    let (cfg, loops) = (f.cfg(), f.loops());
    let enters_loop =
        |to: Block| loops.innermost(to).is_some_and(|id| !loops.is_header(to) || loops.parent(id).is_some());
    let dead: Vec<Block> =
        f.blocks().filter(|&block| !cfg.is_reachable(block) && f.successors(block).any(enters_loop)).collect();
    for block in dead {
        f.cut_off(f.end(block));
    }
}

/// A branch on `undef` may as well leave, which gives the loop a count.
fn leave_on_undef(f: &mut Func, loops: &Loops, id: usize) {
    for &block in &loops.all[id].blocks {
        if let Some((condition, then, otherwise)) = f.conditional_branch(block)
            && f.is_undef(condition)
            && !(loops.contains(id, then) && loops.contains(id, otherwise))
        {
            f.body.set_operand(f.end(block), 0, Constant::bool(!loops.contains(id, then)).into());
        }
    }
}

fn fold_header_phis(f: &mut Func, header: Block) {
    for phi in f.phi_list(header) {
        if let Some(value) = f.only_incoming(phi).filter(|&value| f.home(value) != Some(header)) {
            f.replace(phi, value);
        }
    }
}

/// Leads some edges through a new block, whose entry comes last in each phi.
pub(super) fn split(f: &mut Func, sources: &[Block], block: Block, suffix: &str) -> Block {
    let middle = f.split_edges(sources, block, f.derived_name(block, suffix));
    for phi in f.phi_list(block) {
        if let Some(index) =
            f.incoming_index(phi, middle).filter(|&index| !f.is_long(phi) && index + 2 < f.operands(phi).len())
        {
            let mut operands = f.operand_list(phi);
            operands[index..].rotate_left(2);
            f.body.set_operands(phi, &operands);
        }
    }
    middle
}

/// Puts a new block after one of those that lead to it, so that it does not stand in the middle of the loop.
fn place_after_source(f: &mut Func, loops: &Loops, id: usize, block: Block, sources: &[Block]) {
    if !sources.iter().any(|&source| f.next_block(source) == Some(block)) {
        let borders_loop = |source: &&Block| f.next_block(**source).is_some_and(|next| loops.contains(id, next));
        let source = *sources.iter().find(borders_loop).unwrap_or(&sources[0]);
        f.body.place_block(block, f.next_block(source));
    }
}

fn add_preheader(f: &mut Func, loops: &mut Rc<Loops>, id: usize) {
    if loops.preheader(f, id).is_some() {
        return;
    }
    let (header, entries, around) = (loops.all[id].header, loops.header_predecessors(f, id, false), loops.parent(id));
    if f.can_split_edges(&entries, header) {
        let preheader = split(f, &entries, header, ".preheader");
        place_after_source(f, loops, id, preheader, &entries);
        f.body.set_attachment(f.end(preheader), MdKind::DBG, start_location(f, loops, id));
        Rc::make_mut(loops).add_block(around, preheader);
    } else if let Some(pads) = split_landing_pad(f, &entries, header, ".preheader") {
        Rc::make_mut(loops).add_block(around, pads[0]);
        Rc::make_mut(loops).add_block(Some(id), pads[1]);
    }
}

/// Where a loop begins in the source, which its hints say if they have a location.
fn start_location(f: &Func, loops: &Loops, id: usize) -> Option<Metadata> {
    let is_location = |&hint: &Metadata| matches!(f.ctx().metadata(hint), MetadataKind::Node(node) if node.kind == NodeKind::Location);
    let hinted = loops.latch(f, id).and_then(|latch| super::hints::all(f, latch).into_iter().find(is_location));
    hinted.or_else(|| f.attachment(f.first_non_phi(loops.all[id].header)?, MdKind::DBG))
}

/// Gives some of the invokes that unwind to a block a landing pad of their own, and the others another.
fn split_landing_pad(f: &mut Func, sources: &[Block], block: Block, suffix: &str) -> Option<[Block; 2]> {
    let pad =
        f.first_non_phi(block).filter(|&pad| matches!(f[pad].op, Op::LandingPad { .. }) && f[pad].ty != Type::TOKEN)?;
    let mut others = f.distinct_predecessors(block);
    others.retain(|from| !sources.contains(from));
    let mut incoming = List::new();
    for (group, suffix) in [(sources, suffix.to_string()), (&others, format!("{suffix}.split-lp"))] {
        let (middle, copy) = (split(f, group, block, &suffix), f.clone_inst(pad));
        f.body.place(copy, Position::Before(f.end(middle)));
        f.named(copy, format!("lpad{suffix}"));
        incoming.push((Value::from(copy), middle));
    }
    let joined = f.phi(block, f[pad].ty, incoming.iter().copied());
    f.body.place(joined, Position::Before(pad));
    f.named(joined, "lpad.phi");
    f.replace(pad, joined.into());
    f.erase_if_dead([joined.into()]);
    Some([incoming[0].1, incoming[1].1])
}

fn add_exits(f: &mut Func, loops: &mut Rc<Loops>, id: usize, is_closed: bool) {
    let (header, edges) = (loops.all[id].header, loops.exit_edges(f, id));
    for exit in distinct(edges.iter().map(|edge| edge.1)) {
        if loops.is_dedicated_exit(f, id, exit) {
            continue;
        }
        // Many loops may share an exit.
        let inside = match f.predecessors(exit).nth(edges.len() + 32) {
            None => distinct(f.predecessors(exit).filter(|&from| loops.contains(id, from))),
            Some(_) => distinct(edges.iter().filter(|edge| edge.1 == exit).map(|edge| edge.0)),
        };
        if !f.can_split_edges(&inside, exit) {
            continue;
        }
        let around = loops.around(exit).find(|&outer| loops.contains(outer, header));
        let middle = split(f, &inside, exit, ".loopexit");
        Rc::make_mut(loops).add_block(around, middle);
        // The exit may be the header of a loop around, whose hints are on the edge that goes round.
        if around.is_some_and(|outer| loops.all[outer].header == exit)
            && let [from] = inside[..]
            && loops.latch(f, id) != Some(from)
        {
            f.copy_metadata(f.end(middle), f.end(from), &[MdKind::LOOP]);
            f.body.set_attachment(f.end(from), MdKind::LOOP, None);
        }
        if is_closed {
            close_new_exit(f, middle, exit, ".ph");
        }
    }
}

/// Gives a block that has been put before an exit a phi for each of the exit's, with a suffix that begins with a dot or
/// else with a name.
pub(super) fn close_new_exit(f: &mut Func, middle: Block, exit: Block, suffix: &str) {
    let sources: List<Block> = f.predecessors(middle).collect();
    for phi in f.phi_list(exit) {
        let index = f.incoming_index(phi, middle).expect("a phi has a value for each edge");
        let value = f.operand(phi, index);
        if f.home(value) != Some(middle) {
            let closing = f.phi(middle, f[phi].ty, sources.iter().map(|&from| (value, from)));
            f.body.place(closing, Position::Before(f.end(middle)));
            f.named(closing, if suffix.starts_with('.') { f.derived_name(phi, suffix) } else { suffix.into() });
            f.body.set_operand(phi, index, closing.into());
        }
    }
}

/// If some back edges leave a phi as it is and others do not, the first make an inner loop and the others an outer.
fn split_nest(f: &mut Func, loops: &Loops, id: usize) -> bool {
    let header = loops.all[id].header;
    let is_convergent = |inst: Inst| f[inst].op.call().is_some() && f.call_has(inst, AttrKind::Convergent);
    if loops.preheader(f, id).is_none() || f.predecessors(header).nth(MAX_NESTED_LATCHES).is_some() {
        return false;
    }
    let is_kept = |&phi: &Inst| f.only_incoming(phi).is_none() && f.incoming(phi).any(|(value, _)| value == phi.into());
    let Some(phi) = f.phis(header).find(is_kept) else { return false };
    let outer = distinct(f.incoming(phi).filter(|edge| edge.0 != phi.into()).map(|edge| edge.1));
    // The hints of the back edges are about one loop, and would be about two.
    let has_hints = f
        .predecessors(header)
        .any(|from| loops.contains(id, from) && f.attachment(f.end(from), MdKind::LOOP).is_some());
    if has_hints || !f.can_split_edges(&outer, header) || loops.insts(f, id).into_iter().any(is_convergent) {
        return false;
    }
    let outer_header = split(f, &outer, header, ".outer");
    place_after_source(f, loops, id, outer_header, &outer);
    f.count(NESTED);
    true
}

fn add_latch(f: &mut Func, loops: &mut Rc<Loops>, id: usize) {
    let (header, latches) = (loops.all[id].header, loops.header_predecessors(f, id, true));
    if !f.can_split_edges(&latches, header) {
        return;
    }
    let last = latches[latches.len() - 1];
    let latch = split(f, &latches, header, ".backedge");
    if f.next_block(last) != Some(latch) {
        f.body.place_block(latch, f.next_block(last));
    }
    for phi in f.phi_list(header) {
        if let Some(merged) = f.incoming_from(phi, latch).filter(|&value| f.home(value) == Some(latch)) {
            f.body.set_name(merged, f.derived_name(phi, ".be"));
        }
    }
    // Each back edge may have been a loop of its own, and one that lacks `mustprogress` may go round for ever.
    let hints: List<_> = latches.iter().map(|&old| f.attachment(f.end(old), MdKind::LOOP)).collect();
    let is_shared = hints.iter().all(|&hint| hint == hints[0]);
    let hint = hints.iter().flatten().copied().find(|&hint| is_shared || !f.loop_says(hint, MUST_PROGRESS));
    for &old in &latches {
        f.body.set_attachment(f.end(old), MdKind::LOOP, None);
    }
    f.body.set_attachment(f.end(latch), MdKind::LOOP, hint);
    Rc::make_mut(loops).add_block(Some(id), latch);
}
