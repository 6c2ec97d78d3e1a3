//! `simple-loop-unswitch`: tests before a loop a condition that does not change in it.
//!
//! If the branch would leave the loop before anything has been done, it simply moves. Otherwise, with `<nontrivial>`,
//! the loop is copied, and each copy runs for one outcome.

use crate::analysis::loops::Loops;
use crate::ir::clone::ValueMap;
use crate::prelude::*;

const MOVED: Stat = Stat("simple-loop-unswitch", "Number of unswitches that are trivial");
const COPIED: Stat = Stat("simple-loop-unswitch", "Number of branches unswitched");
/// Each round changes a loop at most once, and none that lies around a changed one.
const MAX_ROUNDS: usize = 4;
/// The most instructions of a loop that is copied in the first round. It halves in each, as the copies double.
const MAX_COPIED: usize = 100;
const MAX_LEADING_BLOCKS: usize = 16;

/// The options of `simple-loop-unswitch`.
pub(crate) struct Options {
    /// Whether a loop may be copied.
    may_copy: bool,
}

impl Options {
    pub(crate) fn new(settings: &Settings) -> Options {
        Options { may_copy: settings.unswitch_by_copying }
    }
}

impl Tunable for Options {
    fn set(&mut self, parameter: Parameter) -> Option<()> {
        match parameter.name {
            "nontrivial" => self.may_copy = parameter.switch()?,
            "trivial" => parameter.only(true)?,
            _ => return None,
        }
        Some(())
    }
}

impl FunctionPass for Options {
    fn run(&self, f: &mut Func) {
        run(f, self);
    }
}

fn run(f: &mut Func, options: &Options) {
    for round in 0..MAX_ROUNDS {
        let (_, loops) = super::canonical::prepare(f);
        let mut changed = vec![false; loops.all.len()];
        for id in loops.ids() {
            changed[id] = changed[id] || unswitch(f, &loops, id, MAX_COPIED >> round, options).is_some();
            if let Some(parent) = loops.parent(id) {
                changed[parent] |= changed[id];
            }
        }
        if !changed.contains(&true) {
            return;
        }
        f.remove_unreachable_blocks();
    }
}

fn unswitch(f: &mut Func, loops: &Loops, id: usize, max_size: usize, options: &Options) -> Option<()> {
    let preheader = loops.preheader(f, id).filter(|&block| f.jump_target(block).is_some())?;
    let is_candidate = |&block: &Block| invariant_condition(f, loops, id, block).is_some();
    let branch = loops.all[id].blocks.iter().copied().find(is_candidate)?;
    let insts = loops.insts(f, id);
    // A token is the one value that may be used after the loop without a phi.
    if insts.iter().any(|&inst| f[inst].ty == Type::TOKEN) {
        return None;
    }
    if move_exit(f, loops, id, preheader).is_some() {
        f.count(MOVED);
        return Some(());
    }
    let is_wanted = options.may_copy && !f.is_marked(AttrKind::OptSize) && !f.is_marked(AttrKind::MinSize);
    let can_copy = insts.len() <= max_size
        && loops.all[id].is_innermost
        && insts.iter().all(|&inst| f.is_duplicable(inst))
        && !loops.all[id].blocks.iter().any(|&block| f.is_address_taken(block))
        && !loops.has_hint(f, id, "llvm.loop.unswitch.nontrivial.disable");
    if !is_wanted || !can_copy {
        return None;
    }
    copy_loop(f, loops, id, preheader, invariant_condition(f, loops, id, branch)?);
    f.count(COPIED);
    Some(())
}

fn invariant_condition(f: &Func, loops: &Loops, id: usize, block: Block) -> Option<Value> {
    let (condition, then, otherwise) = f.conditional_branch(block)?;
    (then != otherwise && condition.as_const().is_none() && loops.is_invariant(f, id, condition)).then_some(condition)
}

/// Moves to the preheader a branch out of the loop that the first round is certain to reach, having done nothing.
fn move_exit(f: &mut Func, loops: &Loops, id: usize, preheader: Block) -> Option<()> {
    let header = loops.all[id].header;
    let leading =
        std::iter::successors(Some(header), |&block| f.jump_target(block).filter(|&next| loops.contains(id, next)));
    let mut idle =
        leading.take(MAX_LEADING_BLOCKS).take_while(|&block| f.insts(block).all(|inst| !f.has_side_effects(inst)));
    let block = idle.find(|&block| f.conditional_branch(block).is_some())?;
    let condition = invariant_condition(f, loops, id, block)?;
    let (_, then, otherwise) = f.conditional_branch(block)?;
    let (exit, inside) = if loops.contains(id, then) { (otherwise, then) } else { (then, otherwise) };
    let takes_invariant = |phi| f.incoming_from(phi, block).is_some_and(|value| loops.is_invariant(f, id, value));
    if loops.contains(id, exit) || !loops.contains(id, inside) || !f.phis(exit).all(takes_invariant) {
        return None;
    }
    let (jump, old) = (f.end(preheader), f.end(block));
    let targets = if exit == then { [exit, header] } else { [header, exit] };
    let branch = f.before(jump).emit(Op::Br, Type::VOID, &[condition, targets[0].into(), targets[1].into()]);
    f.copy_metadata(branch, old, &[MdKind::DBG, MdKind::PROF]);
    f.body.erase(jump);
    f.copy_edge(block, preheader, exit);
    assume_in(f, &loops.all[id].blocks, condition, exit != then);
    Some(())
}

fn copy_loop(f: &mut Func, loops: &Loops, id: usize, preheader: Block, condition: Value) {
    let (blocks, jump, mut map) = (&loops.all[id].blocks, f.end(preheader), ValueMap::default());
    let (header, exits) = (loops.all[id].header, loops.exit_edges(f, id));
    f.copy_blocks(blocks, Some(header), &mut map, ".us");
    let mut seen = FxHashSet::default();
    for (from, _) in exits.into_iter().filter(|edge| seen.insert(edge.0)) {
        for exit in f.successors(from).filter(|&to| !loops.contains(id, to)).collect::<List<_>>() {
            for phi in f.phi_list(exit) {
                let value = f.incoming_from(phi, from).expect("a phi has a value for each edge");
                f.body.push_operands(phi, &[map.get(value), map.get(from)]);
            }
        }
    }
    // The loop might never have reached the branch, and a branch on poison is undefined.
    let mut tested = condition;
    if !f.is_well_defined(condition) {
        let frozen = f.before(jump).emit(Op::Freeze, Type::I1, &[condition]);
        tested = f.named_after(frozen, condition, ".fr");
    }
    f.before(jump).emit(Op::Br, Type::VOID, &[tested, map.get(header), header.into()]);
    f.body.erase(jump);
    let copies: Vec<Block> = blocks.iter().map(|&block| map.block(block)).collect();
    assume_in(f, &copies, condition, true);
    assume_in(f, blocks, condition, false);
}

/// Puts the outcome of a condition in its place throughout some blocks, and drops the edges that it rules out.
fn assume_in(f: &mut Func, blocks: &[Block], condition: Value, truth: bool) {
    for &block in blocks {
        for inst in f.insts(block).filter(|&inst| f[inst].op != Op::Phi).collect::<Vec<_>>() {
            f.replace_operand(inst, condition, Constant::bool(truth));
        }
    }
    for &block in blocks {
        let Some((outcome, then, otherwise)) = f.conditional_branch(block) else { continue };
        if outcome == Constant::bool(truth).into() {
            // No phi is folded, so that the loops nearby stay in closed form.
            let (end, (taken, dropped)) = (f.end(block), if truth { (then, otherwise) } else { (otherwise, then) });
            f.body.set_operands(end, &[taken.into()]);
            f.body.set_attachments(
                end,
                &f.attachments(end)
                    .iter()
                    .copied()
                    .filter(|entry| matches!(entry.0, MdKind::DBG | MdKind::LOOP))
                    .collect::<List<_>>(),
            );
            f.forget_edge(block, dropped);
        }
    }
}
