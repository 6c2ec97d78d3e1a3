//! Decides how a loop is unrolled. In order of preference: as a flag or a hint says, completely, by peeling, in part.

use super::copies::{ExitFacts, Unrolling};
use super::{Options, cost, peel_count};
use crate::analysis::evolution::{Evolution, Expr};
use crate::analysis::loops::Loops;
use crate::passes::loops::hints;
use crate::prelude::*;

/// The test and the branch of the latch, of which an unrolled loop has only one.
const LATCH_SIZE: u64 = 2;
/// How many copies a loop gets whose count is known only at run time.
const RUNTIME_COPIES: u64 = 8;
/// How many phis [`has_chance`] looks at.
const MAX_STARTS: usize = 64;
const PARTIAL_THRESHOLD: u64 = 150;
/// No flag or hint makes a loop larger than this.
const MAX_SIZE: u64 = 1 << 18;
/// The most instructions that computing a count at run time may take, unless unrolling was asked for.
const MAX_COUNT_COST: usize = 4;

pub(super) enum Plan {
    Unroll(Unrolling),
    /// So many first rounds go before the loop.
    Peel(u64),
    /// The last round of a loop with this count goes after it.
    PeelLast(Expr),
}

impl Plan {
    pub(super) fn count_at_run_time(&self) -> Option<Expr> {
        match self {
            Plan::Unroll(unrolling) => unrolling.runtime_count,
            Plan::Peel(_) => None,
            Plan::PeelLast(count) => Some(*count),
        }
    }
}

/// What is known and wanted of one loop.
struct Policy<'a> {
    options: &'a Options,
    id: usize,
    latch: Block,
    size: u64,
    threshold: u64,
    partial_threshold: u64,
    /// The fewest rounds after which an exit is known to be taken.
    trips: Option<u64>,
    max_trips: Option<u64>,
    /// What the number of rounds is a multiple of.
    multiple: u64,
    allows_remainder: bool,
    /// The number of copies that a flag or a hint asks for.
    asked: Option<u64>,
    /// Whether any flag or hint asks for unrolling.
    is_wanted: bool,
}

enum Choice {
    Copies(u64),
    /// The same, with a second loop for the rounds that are left over.
    AtRunTime(u64),
    Peel(Plan),
}

/// Whether the hints of a loop ask for unrolling.
fn is_forced(f: &Func, latch: Block) -> bool {
    ["llvm.loop.unroll.count", "llvm.loop.unroll.enable", "llvm.loop.unroll.full"]
        .iter()
        .any(|name| hints::has(f, latch, name))
}

/// Whether [selective](Options::is_selective) options may unroll a loop: a hint asks for it, or an exit compares with a
/// bound that is a constant away from the start of a phi.
pub(super) fn has_chance(f: &Func, loops: &Loops, id: usize, options: &Options) -> bool {
    if loops.header_predecessors(f, id, true).into_iter().any(|latch| is_forced(f, latch)) {
        return true;
    } else if options.is_only_forced || !(options.allows_nests || loops.all[id].is_innermost) {
        return false;
    }
    let origin = |value: Value| match value {
        _ if f.is_pointer(value) => Some(f.strip_offsets(value).0),
        Value::Const(_) => None,
        _ => Some(f.with_constant(value, Add).map_or(value, |sum| sum.0)),
    };
    let edges = f.phis(loops.all[id].header).flat_map(|phi| f.incoming(phi));
    let starts: List<_> =
        edges.filter(|edge| !loops.contains(id, edge.1)).map(|edge| origin(edge.0)).take(MAX_STARTS).collect();
    loops.exiting_blocks(f, id).into_iter().filter_map(|block| f.conditional_branch(block)).any(|branch| {
        match f.shape(branch.0) {
            Shape::ICmp(_, a, b) => {
                [a, b].into_iter().any(|side| loops.is_invariant(f, id, side) && starts.contains(&origin(side)))
            }
            _ => f.logical(branch.0).is_some() && starts.contains(&None),
        }
    })
}

fn trips_of(count: Option<Int>) -> Option<u64> {
    count?.to_u64().filter(|&count| count < u32::MAX.into()).map(|count| count + 1)
}

pub(super) fn plan(e: &mut Evolution, id: usize, options: &Options) -> Option<Plan> {
    if options.is_selective() && !has_chance(e.f, &e.loops, id, options) {
        return None;
    }
    let mut policy = Policy::new(e, id, options)?;
    let (copies, at_run_time) = match policy.choose(e)? {
        Choice::Peel(plan) => return Some(plan),
        Choice::Copies(copies) => (copies, false),
        Choice::AtRunTime(copies) => (copies, policy.trips.is_none() && !policy.multiple.is_multiple_of(copies.max(1))),
    };
    let most = trips_of(e.constant_max_count(id));
    let copies = copies.min(most.unwrap_or(u64::MAX));
    let is_complete = most == Some(copies);
    let is_full_pass_allowed = is_complete || !options.is_only_full;
    if (copies < 2 && !is_complete) || !is_full_pass_allowed || policy.size_of(copies) > MAX_SIZE {
        return None;
    }
    let mut runtime_count = None;
    if at_run_time && !is_complete {
        runtime_count = policy.runtime_count(e, copies);
        // Without it, each copy keeps its tests.
        if runtime_count.is_none() && policy.asked.is_none() {
            return None;
        }
    }
    let facts = |&block: &Block| {
        let trips = trips_of(e.exit_limit(id, block).exact.and_then(|count| e.int(count)));
        ExitFacts { block, trips, multiple: if is_complete { 1 } else { e.trip_multiple(id, block).into() } }
    };
    let exits = e
        .loops
        .exiting_blocks(e.f, id)
        .iter()
        .filter(|&&block| e.f.conditional_branch(block).is_some())
        .map(facts)
        .collect();
    let is_final = policy.is_wanted || runtime_count.is_some();
    Some(Plan::Unroll(Unrolling {
        copies,
        is_complete,
        is_max_or_zero: e.is_max_or_zero(id),
        is_final,
        runtime_count,
        exits,
    }))
}

impl<'a> Policy<'a> {
    fn new(e: &Evolution, id: usize, options: &'a Options) -> Option<Policy<'a>> {
        let (f, loops) = (&*e.f, &e.loops);
        let latch = loops.latch(f, id).filter(|_| options.allows_nests || loops.all[id].is_innermost)?;
        let hinted = hints::number(f, latch, "llvm.loop.unroll.count");
        let is_forced = is_forced(f, latch);
        let is_refused = hints::has(f, latch, "llvm.loop.unroll.disable")
            || hinted == Some(1)
            || (!is_forced && (options.is_only_forced || hints::has(f, latch, hints::ONLY_FORCED)));
        if is_refused || !loops.is_simple(f, id) || f[f.end(latch)].op != Op::Br {
            return None;
        }
        let exiting = loops.exiting_blocks(f, id);
        if f.jump_target(latch).is_none() && !exiting.contains(&latch) {
            return None;
        }
        let trips = exiting.iter().filter_map(|&block| trips_of(e.int(e.exit_limit(id, block).exact?))).min();
        let is_wanted = is_forced || options.count.is_some();
        let (size, is_convergent) = cost::size(f, loops, id)?;
        let is_small = f.is_marked(AttrKind::OptSize) || f.is_marked(AttrKind::MinSize);
        let usual = |threshold| if is_small && !is_forced { options.optsize_threshold } else { threshold };
        let mut threshold =
            options.threshold.unwrap_or(usual(options.level_thresholds[usize::from(options.is_aggressive)]));
        if is_small {
            threshold = threshold.max(size + 1);
        }
        let counted = if exiting.contains(&latch) {
            Some(latch)
        } else {
            exiting.first().copied().filter(|_| exiting.len() == 1)
        };
        Some(Policy {
            options,
            id,
            latch,
            size,
            threshold,
            partial_threshold: options.partial_threshold.unwrap_or(usual(PARTIAL_THRESHOLD)),
            trips,
            max_trips: trips_of(e.constant_max_count(id)).filter(|_| trips.is_none()),
            multiple: trips.or_else(|| Some(e.trip_multiple(id, counted?).into())).unwrap_or(1),
            allows_remainder: options.allows_remainder && !is_convergent,
            asked: options.count.or(hinted),
            is_wanted,
        })
    }

    fn size_of(&self, copies: u64) -> u64 {
        (self.size - LATCH_SIZE).saturating_mul(copies).saturating_add(LATCH_SIZE)
    }

    fn choose(&mut self, e: &mut Evolution) -> Option<Choice> {
        let (options, has) = (self.options, |name| hints::has(e.f, self.latch, name));
        let (wants_full, is_enabled) = (has("llvm.loop.unroll.full"), has("llvm.loop.unroll.enable"));
        let forbids_runtime = has("llvm.loop.unroll.runtime.disable");
        let hinted = hints::number(e.f, self.latch, "llvm.loop.unroll.count").filter(|&count| count > 0);
        let copies = |count| {
            if options.allows_runtime || hinted.is_some() { Choice::AtRunTime(count) } else { Choice::Copies(count) }
        };
        if let Some(count) =
            options.count.filter(|&count| self.allows_remainder && self.size_of(count) < self.threshold)
        {
            return Some(copies(count));
        } else if let Some(count) = hinted.filter(|&count| self.allows_remainder || self.multiple.is_multiple_of(count))
        {
            return Some(copies(count));
        } else if let Some(trips) = self.trips.filter(|_| wants_full) {
            return Some(Choice::Copies(trips));
        }
        let few_trips = self.max_trips.filter(|&most| most <= options.max_upper_bound);
        if let Some(most) = few_trips.filter(|_| is_enabled) {
            return Some(Choice::Copies(most));
        } else if self.is_wanted && self.trips.is_some() {
            self.threshold = self.threshold.max(options.pragma_threshold);
            self.partial_threshold = self.partial_threshold.max(options.pragma_threshold);
        }
        let bound = few_trips.filter(|_| options.allows_upper_bound || e.is_max_or_zero(self.id));
        if let Some(trips) = self.trips.or(bound).filter(|&trips| self.fits_completely(e, trips)) {
            return Some(Choice::Copies(trips));
        } else if let Some(plan) = peel_count::plan(e, self.id, options, self.size, self.threshold) {
            return Some(Choice::Peel(plan));
        } else if let Some(trips) = self.trips {
            return (options.allows_partial || self.is_wanted).then(|| Choice::Copies(self.partial_copies(trips)));
        }
        let is_allowed = options.allows_runtime || is_enabled || self.asked.is_some();
        let is_short = self.asked.is_none() && self.max_trips.is_some_and(|most| most < options.max_upper_bound);
        if forbids_runtime || !is_allowed || is_short {
            return None;
        }
        let mut count = RUNTIME_COPIES;
        while count > 0
            && (self.size_of(count) > self.partial_threshold
                || !(self.allows_remainder || self.multiple.is_multiple_of(count)))
        {
            count /= 2;
        }
        Some(Choice::AtRunTime(count.min(options.max_count)))
    }

    fn fits_completely(&self, e: &mut Evolution, trips: u64) -> bool {
        let options = self.options;
        if trips > options.max_full_count || self.size_of(trips) < self.threshold {
            return trips <= options.max_full_count;
        } else if trips > options.max_analysed || !e.loops.all[self.id].is_innermost {
            return false;
        }
        // The more of its work folds away, the larger it may be.
        let (unrolled, rolled) = cost::after_folding(e.f, &e.loops, self.id, trips);
        let boost = (100 * rolled).checked_div(unrolled).unwrap_or(u64::MAX).min(options.max_boost);
        unrolled < self.threshold.saturating_mul(boost) / 100
    }

    /// The most copies that fit and divide the number of rounds, or else a power of two.
    fn partial_copies(&self, trips: u64) -> u64 {
        let fitting = self.partial_threshold.min(MAX_SIZE).saturating_sub(LATCH_SIZE) / (self.size - LATCH_SIZE);
        let most = fitting.min(trips).min(self.options.max_count);
        match (2..=most).rev().find(|&count| trips.is_multiple_of(count)) {
            Some(count) => count,
            None if self.allows_remainder && fitting > 0 => {
                (1 << fitting.min(RUNTIME_COPIES).ilog2()).min(self.options.max_count)
            }
            None => 0,
        }
    }

    /// The count of the latch, if the rounds that are left over can be split off by it.
    fn runtime_count(&self, e: &Evolution, copies: u64) -> Option<Expr> {
        let (f, loops) = (&*e.f, &e.loops);
        let count = e.exit_limit(self.id, self.latch).exact.filter(|_| f.conditional_branch(self.latch).is_some())?;
        let (end, trips) = (f.end(loops.preheader(f, self.id)?), e.plus(count, 1));
        let others: Vec<_> = loops.exit_edges(f, self.id).into_iter().filter(|edge| edge.0 != self.latch).collect();
        let is_rare = |exit: Block| {
            self.options.is_other_exit_rare
                || f.insts(exit).any(|inst| f.intrinsic(inst) == Some(Intrinsic::Deoptimize))
        };
        let allows_exits =
            others.is_empty() || self.options.allows_other_exits.unwrap_or(others.len() == 1 && is_rare(others[0].1));
        let is_possible = allows_exits && u64::from(copies.ilog2()) < e.width(count).into() && e.can_expand(trips, end);
        (is_possible && (self.asked.is_some() || e.expansion_cost(&[trips], self.id, end) <= MAX_COUNT_COST))
            .then_some(count)
    }
}
