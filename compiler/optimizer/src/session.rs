//! What passes are told, and what they have to tell.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use crate::analysis::changes::Settled;
use crate::prelude::{Block, Body, FxHashMap, FxHashSet, GlobalId, Intrinsic, Module};

/// The alias analyses that are asked.
#[derive(Clone, Copy, Debug)]
pub struct AliasAnalyses {
    /// Reasoning about objects and offsets.
    pub basic: bool,
    /// `!tbaa` tags.
    pub types: bool,
    /// `!alias.scope` and `!noalias` lists.
    pub scopes: bool,
}

/// What the options of the passes start from. [`Pipeline::preset`](crate::Pipeline::preset) reaches all options, and
/// a pass's own `<parameters>` override both.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Settings {
    /// Which alias analyses are asked.
    pub aliases: AliasAnalyses,
    /// Whether calls to C library functions are known by name.
    pub builtins: bool,
    /// The greatest cost of a call that is inlined, if not the usual one.
    pub inline_threshold: Option<i64>,
    /// Whether `inline` takes only the calls that are marked `alwaysinline`.
    pub only_mandatory_inlining: bool,
    /// The greatest size of a fully unrolled loop.
    pub unroll_threshold: u64,
    /// Whether `adce` may delete a loop that it cannot prove to end.
    pub adce_removes_loops: bool,
    /// Whether `gvn` moves a computation to the one predecessor that lacks it.
    pub scalar_pre: bool,
    /// The same for loads.
    pub load_pre: bool,
    /// Whether `early-cse` asks alias analysis if a store changes what a load reads.
    pub cse_asks_aliases: bool,
    /// Whether `licm` hoists what might not have run.
    pub speculate: bool,
    /// Whether `simplifycfg` hoists what both arms of a branch begin with.
    pub hoist_common: bool,
    /// Whether `simplifycfg` sinks what all predecessors of a block end with.
    pub sink_common: bool,
    /// Whether `simplifycfg` turns a switch over one range into a comparison.
    pub switch_range_to_compare: bool,
    /// Whether `simplifycfg` turns a switch that picks constants into a table.
    pub switch_to_lookup: bool,
    /// Whether `simple-loop-unswitch` may copy a loop.
    pub unswitch_by_copying: bool,
    /// Whether `simplifycfg` keeps empty loop headers and latches.
    pub keep_loops: bool,
    /// How many instructions `simplifycfg` may speculate to merge two branches.
    pub bonus_instructions: u32,
    /// How many it may speculate to make a branch a `select`.
    pub select_budget: u32,
    /// Which answers `aa-eval` lists, as bits in the order no, may, partial and must alias, then no, ref, mod, both.
    pub listed_answers: u8,
    /// Whether `aa-eval` also compares loads and stores with their metadata.
    pub evaluate_metadata: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Settings {
            aliases: AliasAnalyses { basic: true, types: true, scopes: true },
            builtins: true,
            inline_threshold: None,
            only_mandatory_inlining: false,
            unroll_threshold: 300,
            adce_removes_loops: false,
            scalar_pre: true,
            load_pre: true,
            cse_asks_aliases: false,
            speculate: true,
            hoist_common: false,
            sink_common: false,
            switch_range_to_compare: false,
            switch_to_lookup: false,
            unswitch_by_copying: false,
            keep_loops: true,
            bonus_instructions: 1,
            select_budget: 4,
            listed_answers: 0,
            evaluate_metadata: false,
        }
    }
}

/// What the analyses that all passes share may draw on.
#[derive(Clone, Copy)]
pub(crate) struct Knowledge {
    pub(crate) aliases: AliasAnalyses,
    pub(crate) builtins: bool,
}

impl Knowledge {
    pub(crate) fn of(settings: &Settings) -> Knowledge {
        Knowledge { aliases: settings.aliases, builtins: settings.builtins }
    }
}

impl Default for Knowledge {
    fn default() -> Knowledge {
        Knowledge::of(&Settings::default())
    }
}

/// A counter of `-stats`: the pass, and what is counted.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Stat(pub(crate) &'static str, pub(crate) &'static str);

/// The state that all passes of one run share.
#[derive(Default)]
pub(crate) struct Session {
    pub(crate) knowledge: Knowledge,
    /// Absent unless statistics were asked for.
    pub(crate) stats: Option<BTreeMap<Stat, u64>>,
    /// Text for the user, which the pass manager passes on after each pass.
    pub(crate) log: Vec<u8>,
    /// The names that `internalize` leaves alone.
    pub(crate) public_names: FxHashSet<Vec<u8>>,
    /// Why the latest pass gave up. The module is then left half done, and the run stops.
    pub(crate) refusal: Option<String>,
    /// Whether there may be calls of `llvm.assume`: in the function, while function passes run, and else in the module.
    pub(crate) has_assumptions: bool,
    /// What `instcombine<incremental>` has settled in each function that no function pass is at work on.
    pub(crate) settled: FxHashMap<GlobalId, Settled>,
    /// The blocks that a `blockaddress` names. Constants have no use lists, so this is found once.
    pub(crate) addressed_blocks: Arc<FxHashSet<(GlobalId, Block)>>,
    /// How long each pass has taken, by its title. Absent unless that was asked for.
    pub(crate) times: Option<BTreeMap<&'static str, Duration>>,
}

impl Session {
    /// A session for the passes on one function, with nothing to tell yet.
    pub(crate) fn fork(&self) -> Session {
        Session {
            stats: self.stats.as_ref().map(|_| BTreeMap::new()),
            times: self.times.as_ref().map(|_| BTreeMap::new()),
            has_assumptions: self.has_assumptions,
            addressed_blocks: Arc::clone(&self.addressed_blocks),
            ..Session::default()
        }
    }

    /// Takes over what a fork has to tell.
    pub(crate) fn join(&mut self, fork: Session) {
        for (stat, count) in fork.stats.into_iter().flatten() {
            *self.stats.get_or_insert_default().entry(stat).or_default() += count;
        }
        for (title, time) in fork.times.into_iter().flatten() {
            *self.times.get_or_insert_default().entry(title).or_default() += time;
        }
        self.log.extend(fork.log);
        self.refusal = self.refusal.take().or(fork.refusal);
        self.has_assumptions |= fork.has_assumptions;
    }

    /// Stops the search for assumptions, which is costly, if a function has none.
    pub(crate) fn narrow_to(&mut self, module: &Module, body: &Body) {
        let mut callees = body.all_insts().filter_map(|inst| body.callee(inst));
        self.has_assumptions =
            self.has_assumptions && callees.any(|callee| module.as_intrinsic(callee) == Some(Intrinsic::Assume));
    }

    /// Keeps what is settled in a function for the next passes that come to it.
    pub(crate) fn keep_settled(&mut self, module: &Module, id: GlobalId, marks: Option<Vec<bool>>) {
        if let (Some(marks), Some(body)) = (marks, module.globals[id].body()) {
            self.settled.insert(id, Settled::from_marks(body, &marks));
        }
    }

    pub(crate) fn count(&mut self, stat: Stat) {
        if let Some(stats) = &mut self.stats {
            *stats.entry(stat).or_default() += 1;
        }
    }
}
