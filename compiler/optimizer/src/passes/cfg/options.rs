//! What `simplifycfg` may do.

use crate::prelude::*;

/// The options of `simplifycfg`.
pub(crate) struct Options {
    /// Whether what both arms of a branch begin with is hoisted.
    pub(super) hoists_common: bool,
    /// Whether what all predecessors of a block end with is sunk.
    pub(super) sinks_common: bool,
    /// Whether a switch over one range becomes a comparison.
    pub(super) compares_ranges: bool,
    /// Whether a switch that picks constants becomes a table.
    pub(super) makes_tables: bool,
    /// Whether empty loop headers and latches stay.
    pub(super) keeps_loops: bool,
    /// How many instructions may be speculated to merge two branches.
    pub(super) bonus_instructions: u32,
    /// How many may be speculated to make a branch a `select`.
    pub(super) select_budget: u32,
    /// The same for one arm that rejoins the other.
    pub(super) arm_budget: u32,
    /// How many differing instructions are passed over in search of one to hoist.
    pub(super) skip_limit: u32,
    /// The most instructions that are copied to thread an edge.
    pub(super) thread_budget: u32,
}

impl Options {
    pub(crate) fn new(settings: &Settings) -> Options {
        Options {
            hoists_common: settings.hoist_common,
            sinks_common: settings.sink_common,
            compares_ranges: settings.switch_range_to_compare,
            makes_tables: settings.switch_to_lookup,
            keeps_loops: settings.keep_loops,
            bonus_instructions: settings.bonus_instructions,
            select_budget: settings.select_budget,
            arm_budget: 2,
            skip_limit: 20,
            thread_budget: 10,
        }
    }
}

impl Tunable for Options {
    fn set(&mut self, parameter: Parameter) -> Option<()> {
        match parameter.name {
            "hoist-common-insts" => self.hoists_common = parameter.switch()?,
            "sink-common-insts" => self.sinks_common = parameter.switch()?,
            "switch-range-to-icmp" => self.compares_ranges = parameter.switch()?,
            "switch-to-lookup" => self.makes_tables = parameter.switch()?,
            "keep-loops" => self.keeps_loops = parameter.switch()?,
            "bonus-inst-threshold" => self.bonus_instructions = parameter.value()?,
            "phi-node-folding-threshold" => self.arm_budget = parameter.value()?,
            "hoist-common-skip-limit" => self.skip_limit = parameter.value()?,
            "max-small-block-size" => self.thread_budget = parameter.value()?,
            "forward-switch-cond" => parameter.only(false)?,
            _ => return None,
        }
        Some(())
    }
}

impl FunctionPass for Options {
    fn run(&self, f: &mut Func) {
        super::run(f, self);
    }
}
