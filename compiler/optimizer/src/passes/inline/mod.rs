//! `inline` and `always-inline`: which calls are replaced by the body of their callee.

mod copy;
mod debug;
mod deopt;
mod frames;
mod noalias;
mod options;
mod profile;
mod splice;

pub(crate) use self::options::Options;
use super::module::references::References;
use crate::facts::inlining;
use crate::ir::calls::{function_has, is_interposable};
use crate::prelude::*;

const INLINED: Stat = Stat("inline", "Number of functions inlined");

/// Costs are in fifths of an instruction, as LLVM's thresholds are.
pub(super) const INSTRUCTION_COST: i64 = 5;
pub(super) const CALL_COST: i64 = 25;
/// Inlining the last call to a private function removes the function.
const LAST_CALL_BONUS: i64 = 15_000;
/// The bonus ends at this depth of inlining, or each function of a long chain would hold all that follow it.
const MAX_DEPTH: u32 = 16;
/// After this many calls of one kind were too costly, others like them are not tried.
const MAX_FAILURES: u8 = 2;
/// A caller that has grown to this many instructions takes only calls that cost nothing or must be inlined.
const MAX_CALLER_SIZE: usize = 400_000;

/// What inlining knows of the module across functions.
pub(crate) struct Inliner {
    /// How many calls are left to each function whose address is used for nothing else.
    calls: FxHashMap<GlobalId, u32>,
    /// The functions that were inlined somewhere, and so may now be dead.
    inlined: FxHashSet<GlobalId>,
    /// The longest chain of calls that has been inlined into each function.
    depths: FxHashMap<GlobalId, u32>,
    /// For each function that has had its turn, the first of the group that may call each other.
    groups: FxHashMap<GlobalId, GlobalId>,
    /// The functions whose address is taken, so that an indirect call may lead to them.
    addressed: FxHashSet<GlobalId>,
    /// How often a copy was abandoned, for each kind of call to a function as it was then.
    failures: FxHashMap<Attempt, u8>,
}

/// What mostly decides whether a call is inlined.
#[derive(PartialEq, Eq, Hash)]
struct Attempt {
    callee: GlobalId,
    /// Stands for the state of its body.
    version: (usize, u32),
    budget: i64,
    /// Each argument if it is a constant, and whether it points into the frame.
    args: List<(Option<Constant>, bool)>,
}

impl Attempt {
    fn of(f: &Func, call: Inst, callee: GlobalId, budget: i64) -> Attempt {
        let body = f.module.globals[callee].body().expect("only a definition has a budget");
        let describe = |&arg: &Value| (arg.as_const(), f.is_pointer(arg) && f.is_alloca(f.underlying_object(arg)));
        let args = f.call_args(call).iter().map(describe).collect();
        Attempt { callee, version: (body.inst_count(), body.cfg_epoch()), budget, args }
    }
}

/// `always-inline`
pub(crate) fn run_mandatory(module: &mut Module, session: &mut Session) {
    let references = References::new(module);
    let mut inliner = Inliner::new(module, &references);
    for group in references.bottom_up(module) {
        inliner.run(module, session, &group, Options::MANDATORY);
    }
    inliner.inlined.extend(module.globals.ids().filter(|&id| function_has(module, id, AttrKind::AlwaysInline)));
    inliner.remove_dead_functions(module, session);
}

impl Inliner {
    pub(crate) fn new(module: &Module, references: &References) -> Inliner {
        let private = module
            .globals
            .bodies()
            .filter(|&(id, _)| module.globals[id].linkage.is_local() && references.usage(id).is_only_called());
        Inliner {
            calls: private.map(|(id, _)| (id, references.usage(id).calls)).collect(),
            inlined: FxHashSet::default(),
            depths: FxHashMap::default(),
            groups: FxHashMap::default(),
            failures: FxHashMap::default(),
            addressed: module.globals.ids().filter(|&id| !references.usage(id).is_only_called()).collect(),
        }
    }

    /// Inlines into each function of a group, whose callees outside it have had their turn.
    pub(crate) fn run(&mut self, module: &mut Module, session: &mut Session, group: &[GlobalId], options: Options) {
        self.groups.extend(group.iter().map(|&id| (id, group[0])));
        for &id in group {
            Func::open(module, session, id, |f| {
                let is_recursive = group.len() > 1 || frames::may_call_itself(f, self.addressed.contains(&id));
                self.inline_into(f, options, frames::Room::new(is_recursive));
            });
        }
    }

    /// Whether every call to a private function has been inlined, so that it is about to be removed.
    pub(crate) fn has_absorbed(&self, function: GlobalId) -> bool {
        self.inlined.contains(&function) && self.calls.get(&function) == Some(&0)
    }

    /// Whether a function has one call, which is all but certain to be inlined however little is done to it first.
    pub(crate) fn will_absorb(&self, module: &Module, function: GlobalId) -> bool {
        let is_barred =
            [AttrKind::NoInline, AttrKind::OptNone].iter().any(|&kind| function_has(module, function, kind));
        // Calls cost more than other instructions, so half of the bonus is left for them.
        let most = (LAST_CALL_BONUS / INSTRUCTION_COST / 2) as usize;
        self.calls.get(&function) == Some(&1)
            && self.depth(function) < MAX_DEPTH
            && !is_barred
            && module.globals[function].body().is_some_and(|body| body.all_insts().nth(most).is_none())
    }

    pub(crate) fn remove_dead_functions(&self, module: &mut Module, session: &mut Session) {
        if !self.inlined.is_empty() {
            let is_candidate = |module: &Module, id| self.inlined.contains(&id) && !module.globals[id].is_declaration();
            super::module::globals::remove_unreferenced(module, session, is_candidate);
        }
    }

    fn inline_into(&mut self, f: &mut Func, options: Options, mut room: frames::Room) {
        // Each call comes with the chain of callees that it was copied out of, which stops recursion.
        let mut history: Vec<(GlobalId, Option<usize>)> = Vec::new();
        let mut pending: Vec<(Inst, Option<usize>)> =
            f.all_insts().filter(|&inst| f[inst].op.call().is_some()).map(|call| (call, None)).collect();
        let (mut index, mut continuations, mut copied) = (0, Vec::new(), FxHashSet::default());
        let mut single_calls = None;
        let max_frame =
            inlining::number(f.module, f.id, "inline-max-stacksize").unwrap_or(u64::MAX).min(options.max_frame);
        // Splitting a block costs what follows the call, so a long run of calls is taken from its end.
        if pending.len() > 64 {
            pending.reverse();
        }
        while let Some(&(call, origin)) = pending.get(index) {
            index += 1;
            let Some(callee) = f.is_live(call).then(|| f.direct_callee(call)).flatten() else { continue };
            let mut chain = std::iter::successors(origin, |&step| history[step].1);
            if chain.any(|step| history[step].0 == callee) {
                continue;
            }
            // Each step round a ring of calls is cheap, but to follow it would copy the whole ring into each member.
            let goes_round = origin.is_some_and(|step| self.are_in_one_group(history[step].0, callee));
            let is_deep = self.depth(callee) >= MAX_DEPTH && self.are_in_one_group(f.id, callee);
            if goes_round || is_deep {
                continue;
            }
            let Some(budget) = self.budget(f, call, callee, options) else { continue };
            let attempt = Attempt::of(f, call, callee, budget);
            if self.failures.get(&attempt) == Some(&MAX_FAILURES) {
                continue;
            }
            let count = f.module.globals[callee].attachment(MdKind::PROF).and_then(|_| profile::call_count(f, call));
            let limits = copy::Limits {
                budget,
                room: room.for_one_call().min(max_frame),
                assembly_cost: options.assembly_cost,
                is_last_call: self.calls.get(&callee) == Some(&1),
            };
            let Some(copy) = copy::Copy::make(f, call, callee, limits) else {
                // A lack of room in this caller says nothing of others.
                if room.is_ample() && max_frame == u64::MAX && budget != i64::MAX {
                    *self.failures.entry(attempt).or_default() += 1;
                }
                continue;
            };
            room.take(copy.frame_size);
            copy.pass_on_settled(f, callee);
            if let Some(count) = count {
                profile::transfer(f, callee, count, &copy.calls);
            }
            if !copy.undeclared_scopes.is_empty()
                && !single_calls.get_or_insert_with(|| calls_outside_cycles(f)).contains(&call)
            {
                for &scope in &copy.undeclared_scopes {
                    f.before(call).declare_scope(scope);
                }
            }
            let plan = noalias::Plan::of(f, callee, options.makes_scopes);
            if let Some(plan) = plan {
                let is_forced = options.makes_scopes == Some(true);
                // A declaration hinders passes, and is needed only for a call that can run again.
                if is_forced || single_calls.get_or_insert_with(|| calls_outside_cycles(f)).contains(&call) {
                    plan.apply(f, call, callee, &copy.pairs, is_forced);
                }
            }
            if options.assumes_alignment {
                splice::assume_alignments(f, call, callee);
            }
            history.push((callee, origin));
            for &inner in &copy.calls {
                pending.push((inner, Some(history.len() - 1)));
                f.direct_callee(inner).and_then(|id| self.calls.get_mut(&id)).into_iter().for_each(|calls| *calls += 1);
            }
            self.calls.entry(callee).and_modify(|calls| *calls = calls.saturating_sub(1));
            self.inlined.insert(callee);
            self.depths.insert(f.id, self.depth(f.id).max(self.depth(callee) + 1));
            inlining::merge(f, callee);
            inherit_runtime(f, callee);
            copied.extend(copy.blocks.iter().copied());
            continuations.extend(splice::run(f, call, callee, copy));
            if pending.len() <= 64 {
                continuations.drain(..).for_each(|block| merge_up(f, block, &copied));
            }
            f.count(INLINED);
        }
        if !history.is_empty() {
            let continuations: FxHashSet<Block> = continuations.into_iter().collect();
            f.blocks()
                .filter(|block| continuations.contains(block))
                .collect::<Vec<_>>()
                .into_iter()
                .for_each(|block| merge_up(f, block, &copied));
        }
    }

    fn are_in_one_group(&self, a: GlobalId, b: GlobalId) -> bool {
        self.groups.get(&a).is_some_and(|group| self.groups.get(&b) == Some(group))
    }

    fn depth(&self, function: GlobalId) -> u32 {
        self.depths.get(&function).copied().unwrap_or(0)
    }

    /// What inlining a call may cost, unless it is ruled out.
    fn budget(&self, f: &Func, call: Inst, callee: GlobalId, options: Options) -> Option<i64> {
        let (global, site) = (&f.module.globals[callee], f[call].op.call()?);
        let (function, ours) = (global.function()?, f.module.globals[f.id].function()?);
        let same_or_absent = |a: Option<u64>, b: Option<u64>| a.is_none() || b.is_none() || a == b;
        let compatible =
            same_or_absent(function.personality.map(|c| c.index() as u64), ours.personality.map(|c| c.index() as u64))
                && same_or_absent(function.gc.map(|gc| gc.index() as u64), ours.gc.map(|gc| gc.index() as u64));
        let special = [AttrKind::InAlloca, AttrKind::Preallocated]
            .iter()
            .any(|&kind| (0..f.call_args(call).len()).any(|index| f.param_has(call, index, kind)));
        let site_has = |kind| f.ctx().has_attr(f.ctx().attr_list_data(site.attrs).function, kind);
        let possible =
            global.body().is_some() && callee != f.id && compatible && !special && !matches!(f[call].op, Op::CallBr(_));
        if !possible
            || !inlining::keeps_meaning(f, callee)
            || f.bundles(f.ctx(), call).any(|(tag, _)| tag != b"deopt")
            || site_has(AttrKind::NoInline)
            || f.call_has(call, AttrKind::PresplitCoroutine)
        {
            return None;
        } else if f.call_has(call, AttrKind::AlwaysInline) {
            // Calls that fan out over many levels would otherwise grow without bound.
            let explodes = self.depth(callee) >= MAX_DEPTH && global.body()?.inst_count() > MAX_CALLER_SIZE;
            return (!explodes).then_some(i64::MAX);
        }
        let barred =
            [AttrKind::NoInline, AttrKind::OptNone, AttrKind::Naked].iter().any(|&kind| f.call_has(call, kind));
        if options.only_mandatory
            || barred
            || f.is_marked(AttrKind::OptNone)
            || is_interposable(f.module, callee)
            || !inlining::agree(f, callee)
        {
            return None;
        }
        let leads_nowhere = f[f.end(f.parent(call))].op == Op::Unreachable;
        let threshold =
            if leads_nowhere || f.inst_count() > MAX_CALLER_SIZE { 0 } else { options.threshold_for(f, call) };
        let is_last = self.calls.get(&callee) == Some(&1) && self.depth(callee) < MAX_DEPTH;
        let bonus = if is_last && !leads_nowhere { LAST_CALL_BONUS } else { 0 };
        if let Some(cost) = inlining::number(f.module, callee, "function-inline-cost") {
            return if cost < (threshold + bonus).max(1) as u64 { Some(i64::from(i32::MAX)) } else { None };
        }
        let saved = CALL_COST + INSTRUCTION_COST * (1 + f.call_args(call).len() as i64);
        let is_straight = global.body()?.blocks().nth(1).is_none();
        Some((threshold + if is_straight { threshold / 2 } else { 0 } + bonus).max(1) + saved)
    }
}

/// Merges a block into its predecessor if it can be. Of the two names, one of the caller's wins.
fn merge_up(f: &mut Func, block: Block, copied: &FxHashSet<Block>) {
    let Some(above) = f.contains_block(block).then(|| f.single_predecessor(block)).flatten() else { return };
    let name = f.name(if copied.contains(&above) && !copied.contains(&block) { block } else { above }).to_vec();
    if f.try_merge_up(block) {
        f.body.set_name(above, name);
    }
}

/// The calls that run at most once in a call of the function, so that a scope of theirs needs no declaration.
fn calls_outside_cycles(f: &Func) -> FxHashSet<Inst> {
    let cyclic = f.blocks_in_cycles();
    f.all_insts().filter(|&inst| f[inst].op.call().is_some() && !cyclic[f.parent(inst)]).collect()
}

/// Gives the caller the personality and the collector that the callee's code needs.
fn inherit_runtime(f: &mut Func, callee: GlobalId) {
    let inherited = f.module.globals[callee].function().map(|function| (function.personality, function.gc));
    if let Some((function, (personality, gc))) = f.module.globals[f.id].function_mut().zip(inherited) {
        (function.personality, function.gc) = (function.personality.or(personality), function.gc.or(gc));
    }
}
