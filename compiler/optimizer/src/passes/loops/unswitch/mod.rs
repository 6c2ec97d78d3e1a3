//! `simple-loop-unswitch`: tests before a loop a condition that does not change in it.
//!
//! If the branch would leave the loop before anything has been done, it simply moves. Otherwise, with `<nontrivial>`,
//! the loop is copied, and each copy runs for one outcome.

mod copies;
mod moves;

use super::canonical;
use crate::analysis::loops::Loops;
use crate::prelude::*;

const MOVED: Stat = Stat("simple-loop-unswitch", "Number of unswitches that are trivial");
const COPIED: Stat = Stat("simple-loop-unswitch", "Number of branches unswitched");
/// Each round copies a loop at most once, and changes none that lies around a changed one.
const MAX_ROUNDS: usize = 4;
/// The most instructions of a loop that is copied in the first round. It halves in each, as the copies double.
const MAX_COPIED: usize = 100;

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
        let mut loops = canonical::prepare(f).1;
        for round in 0..MAX_ROUNDS {
            let mut changed = vec![false; loops.all.len()];
            for id in loops.ids() {
                changed[id] = changed[id] || self.unswitch(f, &loops, id, MAX_COPIED >> round);
                if let Some(parent) = loops.parent(id) {
                    changed[parent] |= changed[id];
                }
            }
            if !changed.contains(&true) {
                return;
            }
            f.remove_unreachable_blocks();
            loops = canonical::restore(f).1;
        }
    }
}

impl Options {
    fn unswitch(&self, f: &mut Func, loops: &Loops, id: usize, max_size: usize) -> bool {
        let (site, blocks) = (Site { loops, id, header: loops.all[id].header }, &loops.all[id].blocks);
        if loops.preheader(f, id).is_none() {
            return false;
        }
        let moved = site.move_exits(f);
        for _ in 0..moved {
            f.count(MOVED);
        }
        if moved > 0 || !self.may_copy || f.is_marked(AttrKind::OptSize) || f.is_marked(AttrKind::MinSize) {
            return moved > 0;
        }
        let Some(branch) = blocks.iter().copied().find(|&block| site.invariant_condition(f, block).is_some()) else {
            return false;
        };
        let insts = loops.insts(f, id);
        let can_copy = insts.len() <= max_size
            && loops.all[id].is_innermost
            && insts.iter().all(|&inst| f.is_duplicable(inst) && f[inst].ty != Type::TOKEN)
            && !blocks.iter().any(|&block| f.is_address_taken(block))
            && loops.exits(f, id).into_iter().all(|exit| site.can_split_exit(f, exit))
            && !loops.has_hint(f, id, "llvm.loop.unswitch.nontrivial.disable");
        if can_copy {
            site.copy_loop(f, branch);
            f.count(COPIED);
        }
        can_copy
    }
}

/// One loop, which has a preheader.
struct Site<'a> {
    loops: &'a Loops,
    id: usize,
    header: Block,
}

impl Site<'_> {
    fn contains(&self, block: Block) -> bool {
        self.loops.contains(self.id, block)
    }

    fn is_invariant(&self, f: &Func, value: Value) -> bool {
        self.loops.is_invariant(f, self.id, value)
    }

    /// The condition of a branch, without any `select c, true, false` around it.
    fn condition(f: &Func, block: Block) -> Option<Value> {
        let (condition, ..) = f.conditional_branch(block).filter(|branch| branch.1 != branch.2)?;
        match f.shape(condition) {
            Shape::Select(inner, a, b) if f.is_one(a) && f.is_zero(b) => Some(inner),
            _ => Some(condition),
        }
    }

    fn invariant_condition(&self, f: &Func, block: Block) -> Option<Value> {
        Self::condition(f, block).filter(|&condition| condition.as_const().is_none() && self.is_invariant(f, condition))
    }

    fn can_split_exit(&self, f: &Func, exit: Block) -> bool {
        self.loops.is_dedicated_exit(f, self.id, exit)
            && f.first_non_phi(exit)
                .is_some_and(|first| !f[first].op.is_exception_pad() || matches!(f[first].op, Op::LandingPad { .. }))
    }

    /// Puts a new preheader after the old one, and returns both.
    fn split_preheader(&self, f: &mut Func) -> (Block, Block) {
        let old = self.loops.preheader(f, self.id).expect("the loop has one");
        (old, f.split_block(f.end(old), f.derived_name(old, ".split")))
    }
}

/// A condition that can be branched on where the program may not have, since a branch on poison is undefined.
fn frozen(f: &mut Func, condition: Value, place: Inst) -> Value {
    if f.is_well_defined(condition) {
        return condition;
    }
    let frozen = f.before(place).emit(Op::Freeze, Type::I1, &[condition]);
    f.named_after(frozen, condition, ".fr")
}

/// Puts the outcome of a condition in its place throughout some blocks.
fn assume_in(f: &mut Func, blocks: &[Block], condition: Value, truth: bool) {
    for &block in blocks {
        for inst in f.insts(block).filter(|&inst| !f[inst].op.is_phi()).collect::<Vec<_>>() {
            f.replace_operand(inst, condition, Constant::bool(truth));
        }
    }
}

/// Ends a block with a jump, and tells no phi.
fn jump_instead(f: &mut Func, block: Block, target: Block) {
    let end = f.end(block);
    let jump = f.before(end).jump(target);
    f.copy_metadata(jump, end, &[MdKind::LOOP]);
    f.body.erase(end);
}
