//! Merges and simplifies the copies that unrolling has made.

use super::copies::Cycle;
use crate::analysis::alias::Aliases;
use crate::analysis::evolution::Evolution;
use crate::analysis::memory::{Dependence, LoadQuery, Source};
use crate::passes::loops::{canonical, indvars};
use crate::prelude::*;

/// How many instructions back a load looks for its value.
const LOAD_BUDGET: u32 = 64;

/// What a round of the pass has touched.
#[derive(Default)]
pub(super) struct Changes {
    pub(super) blocks: Vec<Block>,
    /// The copies of latches, which may now lead only to the next copy.
    pub(super) latches: Vec<Block>,
    /// Those of the loops that are still loops.
    pub(super) headers: Vec<Block>,
    /// Those of the branches that have gone.
    pub(super) conditions: Vec<Value>,
}

impl Changes {
    pub(super) fn keep(&mut self, cycle: &Cycle) {
        self.blocks.extend(&cycle.blocks);
        self.headers.push(cycle.header);
    }

    pub(super) fn tidy(self, f: &mut Func) {
        f.erase_if_dead(self.conditions);
        let mut merged = FxHashMap::<Block, Block>::default();
        let cfg = f.cfg();
        // From the top, so that no instruction moves twice.
        let latches: FxHashSet<Block> = self.latches.iter().copied().collect();
        let nexts: FxHashSet<Block> = latches.iter().filter_map(|&latch| f.jump_target(latch)).collect();
        for &next in cfg.reverse_postorder().iter().filter(|next| nexts.contains(next)) {
            if let Some(from) = f.single_predecessor(next)
                && f.try_merge_up(next)
            {
                merged.insert(next, from);
            }
        }
        let (dominators, loops) = canonical::restore(f);
        let mut e = Evolution::new(f, &dominators, &loops);
        for id in
            self.headers.iter().filter(|&&header| loops.is_header(header)).filter_map(|&header| loops.innermost(header))
        {
            indvars::simplify_users(&mut e, id);
        }
        let blocks: FxHashSet<Block> =
            self.blocks.iter().map(|block| merged.get(block).unwrap_or(block)).copied().collect();
        let aliases = Aliases::default();
        for &block in f.cfg().reverse_postorder().iter().filter(|block| blocks.contains(block)) {
            let insts: Vec<Inst> = f.insts(block).collect();
            for &inst in &insts {
                let earlier = loops
                    .innermost(block)
                    .filter(|_| !self.headers.is_empty())
                    .and_then(|_| earlier_load(f, &aliases, inst));
                let keeps_closed = |f: &Func, value| {
                    f.home(value).and_then(|home| loops.innermost(home)).is_none_or(|id| loops.contains(id, block))
                };
                match earlier.or_else(|| crate::simplify::simplify(f, inst)) {
                    Some(value) if value != inst.into() && keeps_closed(f, value) => {
                        f.body.replace_all_uses(inst, value)
                    }
                    _ => join_additions(f, inst),
                }
            }
            f.erase_if_dead(insts.into_iter().map(Value::from));
        }
        if !self.headers.is_empty() {
            canonical::lcssa(f);
        }
    }
}

/// The load of an earlier copy that has the same value.
fn earlier_load(f: &mut Func, aliases: &Aliases, inst: Inst) -> Option<Value> {
    if !matches!(f[inst].op, Op::Load(access) if access.is_plain()) {
        return None;
    }
    let previous = f.previous_inst(inst);
    let Dependence::Found(source) = LoadQuery::new(f, aliases, inst, LOAD_BUDGET)?.scan(f, previous) else {
        return None;
    };
    let Source::Value(Value::Inst(load), 0) = source else { return None };
    if !matches!(f[load].op, Op::Load(_)) || f[load].ty != f[inst].ty {
        return None;
    }
    f.merge_promises(load, inst, Change::Absorb);
    Some(load.into())
}

/// `(x + C) + D = x + (C + D)`, so that the counters of the copies do not form a chain.
fn join_additions(f: &mut Func, inst: Inst) {
    let Some((inner, outer_step)) = f.with_constant(inst.into(), Add) else { return };
    let Some((base, inner_step)) = f.with_constant(inner, Add) else { return };
    let mut flags = f.flags(inst) & f.flags(inner);
    if inner_step.add_overflows(&outer_step, true) {
        flags -= Flags::NSW;
    }
    let step = f.constant_like(inst, inner_step.add(&outer_step));
    f.body.set_operands(inst, &[base, step]);
    f.body[inst].flags = flags;
}
