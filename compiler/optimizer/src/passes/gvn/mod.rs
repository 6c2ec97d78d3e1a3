//! `gvn`: removes computations and loads whose value is already at hand, on every path or on all but one.
//!
//! Blocks are visited in reverse postorder and each redundant instruction is replaced at once, so equal values are
//! the same SSA name by the time that their users are reached, and a value is its own number.

mod equalities;
mod loads;
mod searches;

pub(crate) use loads::take_over;

use self::searches::{Accesses, Searches};
use super::early_cse::reuse;
use super::numbering::Expression;
use crate::analysis::alias::Aliases;
use crate::analysis::changes::Changes;
use crate::prelude::*;

const DELETED: Stat = Stat("gvn", "Number of instructions deleted");
const SIMPLIFIED: Stat = Stat("gvn", "Number of instructions simplified");
const MOVED: Stat = Stat("gvn", "Number of instructions PRE'd");
const MAX_ROUNDS: usize = 4;
/// The instructions of a large function.
const LARGE: usize = 300;
/// How many of the latest equal computations are tried for one that dominates.
const MAX_CANDIDATES: usize = 32;

/// The options of `gvn`.
#[derive(Clone, Copy)]
pub(crate) struct Options {
    /// Whether a computation is added to the one predecessor that lacks it.
    scalar_pre: bool,
    /// The same for a load.
    load_pre: bool,
}

impl Options {
    pub(crate) fn new(settings: &Settings) -> Options {
        Options { scalar_pre: settings.scalar_pre, load_pre: settings.load_pre }
    }
}

impl Tunable for Options {
    fn set(&mut self, parameter: Parameter) -> Option<()> {
        match parameter.name {
            "pre" => self.scalar_pre = parameter.switch()?,
            "load-pre" => self.load_pre = parameter.switch()?,
            // These choose between ways to the same end.
            "memdep" | "memoryssa" => _ = parameter.switch()?,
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

struct Gvn {
    options: Options,
    dominators: Rc<DominatorTree>,
    aliases: Aliases,
    /// The values of each computation, each with the block from which on it is at hand.
    leaders: FxHashMap<Expression, SmallVec<[(Block, Value); 1]>>,
    /// Critical edges that stood in the way of moving a computation.
    edges_to_split: Vec<(Block, Block)>,
    /// The instructions that those stood in the way of.
    waiting: Vec<Inst>,
    searches: Searches,
    /// The accesses of the blocks that have had their turn.
    accesses: Accesses,
    changes: Changes,
    changed: bool,
}

fn run(f: &mut Func, options: &Options) {
    f.merge_chains();
    // Only a small function can afford to try all of itself again.
    let is_large = f.all_insts().nth(LARGE).is_some();
    let (mut changes, mut insts) = (f.changes(), Vec::new());
    for _ in 0..MAX_ROUNDS {
        let cfg = f.cfg();
        let mut gvn = Gvn {
            options: *options,
            dominators: f.dominators(),
            aliases: Aliases::remembering(),
            leaders: FxHashMap::with_capacity_and_hasher(2 * cfg.reverse_postorder().len(), Default::default()),
            edges_to_split: Vec::new(),
            waiting: Vec::new(),
            searches: Searches::default(),
            accesses: Accesses::default(),
            changes,
            changed: false,
        };
        for &block in cfg.reverse_postorder() {
            gvn.changed |= super::cfg::merge_equal_phis(f, block);
            insts.clear();
            insts.extend(f.insts(block));
            for &inst in &insts {
                gvn.visit(f, inst);
            }
        }
        if options.scalar_pre {
            let joins =
                cfg.reverse_postorder().iter().filter(|&&block| (2..=8).contains(&cfg.predecessors(block).len()));
            joins.for_each(|&block| gvn.complete_partial_redundancies(f, &cfg, block));
        }
        let edges = distinct(gvn.edges_to_split.drain(..));
        for &(from, to) in &edges {
            f.split_edge(from, to);
        }
        if is_large {
            return gvn.retry(f);
        } else if !gvn.changed && edges.is_empty() {
            return;
        }
        changes = Changes::since(None);
    }
}

impl Gvn {
    /// Comes back to what waited for an edge to be split. Each asks only what is at hand at the ends of other blocks,
    /// which the tables still say.
    fn retry(&mut self, f: &mut Func) {
        if self.waiting.is_empty() {
            return;
        }
        self.dominators = f.dominators();
        for inst in std::mem::take(&mut self.waiting) {
            match f[inst].op {
                _ if !f.is_live(inst) => {}
                Op::Load(_) => self.visit_load(f, inst),
                _ => self.complete(f, inst, &f.predecessors(f.parent(inst)).collect::<List<_>>()),
            }
        }
    }

    fn leader(&self, f: &Func, key: &Expression, block: Block) -> Option<Value> {
        let candidates = self.leaders.get(key)?.iter().rev().take(MAX_CANDIDATES);
        let mut at_hand = candidates.filter(|&&(home, value)| {
            self.dominators.dominates(home, block) && value.as_inst().is_none_or(|inst| f.is_live(inst))
        });
        at_hand.next().map(|found| found.1)
    }

    fn add_leader(&mut self, key: Expression, block: Block, value: Value) {
        self.leaders.entry(key).or_default().push((block, value));
    }

    fn visit(&mut self, f: &mut Func, inst: Inst) {
        let simpler = match f[inst].op {
            _ if !f.is_live(inst) => return,
            Op::Phi => crate::simplify::simplify_phi(f, inst, Some(&self.dominators)),
            _ if !self.changes.is_near(f, inst) || f.is_must_tail(inst) => None,
            _ => crate::simplify::simplify(f, inst),
        };
        if let Some(value) = simpler {
            self.changed |= !f.is_unused(inst);
            f.body.replace_all_uses(inst, value);
            if f.is_removable(inst) {
                f.body.erase(inst);
                return f.count(SIMPLIFIED);
            }
        }
        let block = f.parent(inst);
        match (f[inst].op, f.shape(inst)) {
            (Op::Load(_), _) => self.visit_load(f, inst),
            (Op::Br | Op::Switch, _) => self.learn_from_edges(f, block),
            (_, Shape::Intrinsic(Intrinsic::Assume, condition, _)) => self.learn_from_assumption(f, inst, condition),
            _ if f.is_pure(inst) => {
                let key = Expression::of(f, inst);
                match self.leader(f, &key, block) {
                    Some(leader) => self.replace(f, inst, leader, DELETED),
                    None => self.add_leader(key, block, inst.into()),
                }
            }
            (Op::Call(_), _) if !f.may_write(inst) && f.is_mergeable_call(inst) => self.visit_reading_call(f, inst),
            _ => {}
        }
        if f.is_live(inst) {
            self.accesses.add(f, &self.aliases, inst);
        }
    }

    /// Keeps what is remembered of addresses true, before `kept` comes to stand for `dropped` too.
    fn before_merging(&mut self, f: &Func, kept: Value, dropped: Inst) {
        if !f[dropped].flags.contains(f.flags(kept)) {
            self.aliases.forget();
        }
    }

    fn replace(&mut self, f: &mut Func, inst: Inst, value: Value, stat: Stat) {
        self.before_merging(f, value, inst);
        reuse(f, inst, value, stat);
        self.changed = true;
    }

    /// Whether a computation can be put at the end of `from` for the sake of `to`. If not, it may be later.
    fn has_room_on_edge(&mut self, f: &Func, inst: Inst, from: Block, to: Block) -> bool {
        let has_room = f.jump_target(from).is_some();
        if !has_room && f.can_split_edges(&[from], to) && !self.dominators.dominates(to, from) {
            self.edges_to_split.push((from, to));
            self.waiting.push(inst);
        }
        has_room
    }

    /// Replaces by a phi each computation of a block that at most one predecessor lacks.
    fn complete_partial_redundancies(&mut self, f: &mut Func, cfg: &Cfg, block: Block) {
        let predecessors: List<Block> = f.predecessors(block).collect();
        if f.is_exception_pad(block)
            || predecessors.iter().any(|&from| !cfg.is_reachable(from) || self.dominators.dominates(block, from))
        {
            return;
        }
        let mut always_reached = true;
        let mut next = f.first_non_phi(block);
        while let Some(inst) = next {
            next = f.next_inst(inst);
            // A phi of comparisons or of addresses costs the back end more than it saves.
            let worthwhile = !matches!(f[inst].op, Op::ICmp(_) | Op::FCmp(_) | Op::Gep(_) | Op::Call(_));
            let movable = f.is_pure(inst) && (always_reached || f.is_speculatable(inst));
            always_reached &= f.always_continues(inst);
            if worthwhile
                && movable
                && f.operands(inst).iter().all(|&x| f.home(x) != Some(block) || f.as_phi(x).is_some())
            {
                self.complete(f, inst, &predecessors);
            }
        }
    }

    fn complete(&mut self, f: &mut Func, inst: Inst, predecessors: &[Block]) {
        let (block, op, ty) = (f.parent(inst), f[inst].op, f[inst].ty);
        let operands_on =
            |f: &Func, from| f.operands(inst).iter().map(|&x| f.value_on_edge(x, from, block)).collect::<List<_>>();
        let key_on = |f: &Func, from| Expression::new(f, op, ty, operands_on(f, from));
        let found: List<_> = predecessors.iter().map(|&from| (self.leader(f, &key_on(f, from), from), from)).collect();
        let lacking: List<Block> = found.iter().filter(|found| found.0.is_none()).map(|found| found.1).collect();
        let mut added = f.poison(ty);
        match lacking[..] {
            [] => {}
            [from] if self.has_room_on_edge(f, inst, from, block) => {
                let copy = f.clone_inst(inst);
                f.body.set_operands(copy, &operands_on(f, from));
                f.body.place(copy, Position::Before(f.end(from)));
                added = f.named(copy, ".pre");
                self.add_leader(key_on(f, from), from, added);
            }
            _ => return,
        }
        for leader in found.iter().filter_map(|found| found.0?.as_inst()) {
            f.merge_promises(leader, inst, Change::Absorb);
        }
        let phi = f.phi(block, ty, found.into_iter().map(|(value, from)| (value.unwrap_or(added), from)));
        f.named_after(phi, inst, ".pre-phi");
        self.add_leader(Expression::of(f, inst), block, phi.into());
        self.replace(f, inst, phi.into(), MOVED);
    }
}
