//! `loop-unroll` and `loop-unroll-full`: copy the body of a loop, so that it goes round less often or not at all.
//!
//! Each round of the pass plans for all loops whose inner ones are settled, changes those, and then tidies up once.

mod copies;
mod cost;
mod options;
mod peel;
mod peel_count;
mod policy;
mod remainder;
mod tidy;

pub(crate) use options::Options;

use super::{canonical, hints};
use crate::analysis::evolution::{Evolution, Expander};
use crate::analysis::loops::Loops;
use crate::prelude::*;
use copies::Cycle;
use policy::Plan;

const UNROLLED: Stat = Stat("loop-unroll", "Number of loops unrolled (completely or otherwise)");
const COMPLETE: Stat = Stat("loop-unroll", "Number of loops completely unrolled");
const RUNTIME: Stat = Stat("loop-unroll", "Number of loops unrolled with run-time trip counts");
const PEELED: Stat = Stat("loop-peel", "Number of loops peeled");
/// How many levels of a nest may change, one after the other.
const MAX_LEVELS: usize = 5;

impl FunctionPass for Options {
    fn run(&self, f: &mut Func) {
        let loops = f.loops();
        if self.is_selective() && !loops.ids().any(|id| policy::has_chance(f, &loops, id, self)) {
            return;
        }
        let mut unseen: Option<FxHashSet<Block>> = None;
        for _ in 0..MAX_LEVELS {
            let (dominators, loops) = canonical::prepare(f);
            let unseen = unseen.get_or_insert_with(|| loops.all.iter().map(|found| found.header).collect());
            let plans = self.plan(&mut Evolution::new(f, &dominators, &loops), unseen);
            if plans.is_empty() {
                return;
            } else if plans.iter().any(|plan| plan.2.is_some()) {
                canonical::lcssa(f);
            }
            let mut changes = tidy::Changes::default();
            for (id, plan, holder) in plans {
                self.apply(f, &loops, id, plan, holder, &mut changes);
            }
            changes.tidy(f);
            if unseen.is_empty() {
                return;
            }
        }
    }
}

impl Options {
    /// Each plan comes with an instruction whose operand is the count of its loop, if it needs that at run time.
    fn plan(&self, e: &mut Evolution, unseen: &mut FxHashSet<Block>) -> Vec<(usize, Plan, Option<Inst>)> {
        let (loops, mut plans) = (Rc::clone(&e.loops), Vec::new());
        let mut waits = vec![false; loops.all.len()];
        for id in loops.inside_out(&e.f.cfg()) {
            e.refuel();
            if !waits[id]
                && unseen.remove(&loops.all[id].header)
                && let Some(plan) = policy::plan(e, id, self)
            {
                let holder = plan.count_at_run_time().map(|count| {
                    let end = e.f.end(loops.preheader(e.f, id).expect("the loop is simple"));
                    let mut expander = Expander::default();
                    let trips =
                        expander.expand(e, if let Plan::PeelLast(_) = plan { count } else { e.plus(count, 1) }, end);
                    let ty = e.f.ty(trips);
                    e.f.before(end).emit(Op::Freeze, ty, &[trips])
                });
                plans.push((id, plan, holder));
                waits[id] = true;
            }
            if let Some(parent) = loops.parent(id) {
                waits[parent] |= waits[id];
            }
        }
        plans
    }

    fn apply(
        &self,
        f: &mut Func,
        loops: &Loops,
        id: usize,
        plan: Plan,
        holder: Option<Inst>,
        changes: &mut tidy::Changes,
    ) {
        let cycle = Cycle::of(f, loops, id);
        match plan {
            Plan::Peel(count) => {
                peel::first_rounds(f, &cycle, count);
                if self.peel_count.is_some() {
                    mark_as_done(f, cycle.latch);
                }
                changes.keep(&cycle);
                f.count(PEELED);
            }
            Plan::PeelLast(_) => {
                peel::last_round(f, &cycle, holder.expect("it has a count"));
                changes.keep(&cycle);
                f.count(PEELED);
            }
            Plan::Unroll(unrolling) => {
                let names = ["llvm.loop.unroll.followup_all", "llvm.loop.unroll.followup_unrolled"];
                let follow_ups = hints::follow_ups(f, cycle.latch, names);
                if let Some(trips) = holder {
                    remainder::split_off(f, &cycle, &unrolling, trips, self, changes);
                    f.count(RUNTIME);
                }
                let latch = copies::unroll(f, &cycle, &unrolling, changes);
                f.count(UNROLLED);
                match follow_ups {
                    _ if unrolling.is_complete => f.count(COMPLETE),
                    Some(hints) => hints::set(f, latch, &hints),
                    None if unrolling.is_final => mark_as_done(f, latch),
                    None => {}
                }
            }
        }
    }
}

fn mark_as_done(f: &mut Func, latch: Block) {
    hints::replace(f, latch, "llvm.loop.unroll.", "llvm.loop.unroll.disable", None);
}
