//! `adce`: takes everything to be dead until something with an effect needs it, branches included.

use crate::analysis::frontiers::frontiers;
use crate::prelude::*;

const REMOVED: Stat = Stat("adce", "Number of instructions removed");
const BRANCHES_REMOVED: Stat = Stat("adce", "Number of branch instructions removed");

/// The options of `adce`.
pub(crate) struct Options {
    /// Whether a loop that may not end can go.
    removes_loops: bool,
}

impl Options {
    pub(crate) fn new(settings: &Settings) -> Options {
        Options { removes_loops: settings.adce_removes_loops }
    }
}

impl Tunable for Options {}

impl FunctionPass for Options {
    fn run(&self, f: &mut Func) {
        run(f, self);
    }
}

/// The terminators that are needed for their own sake.
fn essential_terminators(f: &Func, cfg: &Cfg, post: &DominatorTree, options: &Options) -> Vec<Inst> {
    let mut order = SideTable::filled(f.block_count(), 0);
    cfg.reverse_postorder().iter().enumerate().for_each(|(index, &block)| order[block] = index);
    let mut endless = SideTable::filled(f.block_count(), false);
    for &block in post.preorder() {
        endless[block] = post.parent(block).map_or(f[f.end(block)].op != Op::Ret, |parent| endless[parent]);
    }
    let is_essential = |&block: &Block| {
        let loops_back =
            || cfg.is_reachable(block) && f.successors(block).any(|successor| order[successor] <= order[block]);
        let branches = matches!(f[f.end(block)].op, Op::Br | Op::Switch);
        !branches || endless[block] || post.parent(block).is_none() || (!options.removes_loops && loops_back())
    };
    f.blocks().filter(is_essential).map(|block| f.end(block)).collect()
}

fn run(f: &mut Func, options: &Options) {
    let cfg = f.cfg();
    let post = DominatorTree::post(&cfg);
    let controllers = frontiers(&post, |block| cfg.successors(block));
    let mut pending = essential_terminators(f, &cfg, &post, options);
    pending.extend(f.all_insts().filter(|&inst| f[inst].op.is_exception_pad() || f.has_side_effects(inst)));
    let mut live = SideTable::filled(f.inst_count(), false);
    let mut needed = SideTable::filled(f.block_count(), false);
    while let Some(inst) = pending.pop() {
        if std::mem::replace(&mut live[inst], true) {
            continue;
        }
        pending.extend(f.operands(inst).iter().filter_map(|operand| operand.as_inst()));
        let sources = f.operands(inst).iter().filter_map(|operand| operand.as_block()).filter(|_| f[inst].op.is_phi());
        for block in sources.chain([f.parent(inst)]) {
            if !std::mem::replace(&mut needed[block], true) {
                pending.extend(controllers[block].iter().map(|&controller| f.end(controller)));
            }
        }
    }
    let dead: Vec<Inst> = f.all_insts().filter(|&inst| !live[inst]).collect();
    let (branches, others): (Vec<Inst>, Vec<Inst>) = dead.into_iter().partition(|&inst| f[inst].op.is_terminator());
    for inst in others {
        f.discard(inst);
        f.count(REMOVED);
    }
    // A dead branch may go either way, as long as that leads towards an exit.
    let distances = distances_to_exit(f, &cfg);
    for block in branches.into_iter().map(|branch| f.parent(branch)).collect::<Vec<_>>() {
        if f.jump_target(block).is_none() {
            let target = f.successors(block).min_by_key(|&successor| distances[successor]);
            f.replace_terminator(block, target);
            f.count(BRANCHES_REMOVED);
        }
    }
}

fn distances_to_exit(f: &Func, cfg: &Cfg) -> SideTable<Block, u32> {
    let mut distances = SideTable::filled(f.block_count(), u32::MAX);
    let exits = f.blocks().filter(|&block| cfg.successors(block).is_empty());
    let mut queue: std::collections::VecDeque<_> = exits.map(|block| (block, 0)).collect();
    while let Some((block, distance)) = queue.pop_front() {
        if distances[block] == u32::MAX {
            distances[block] = distance;
            queue.extend(cfg.predecessors(block).iter().map(|&predecessor| (predecessor, distance + 1)));
        }
    }
    distances
}
