//! The options of the two unrolling passes.

use crate::prelude::*;

#[derive(Clone)]
pub(crate) struct Options {
    /// Whether a loop may only be unrolled completely, or peeled.
    pub(super) is_only_full: bool,
    /// Whether a loop is unrolled only if a hint asks for it.
    pub(super) is_only_forced: bool,
    /// The size below which a completely unrolled loop must stay, if it is not that of the level.
    pub(super) threshold: Option<u64>,
    pub(super) is_aggressive: bool,
    /// That size up to `O2`, and at `O3`.
    pub(super) level_thresholds: [u64; 2],
    pub(super) partial_threshold: Option<u64>,
    /// Both of those in a function that is to be small.
    pub(super) optsize_threshold: u64,
    /// Both of those for a loop whose hints ask for unrolling.
    pub(super) pragma_threshold: u64,
    /// By how many percent the threshold may grow for a loop whose copies would fold.
    pub(super) max_boost: u64,
    /// The most rounds that are followed to find that out.
    pub(super) max_analysed: u64,
    /// The number of copies for every loop.
    pub(super) count: Option<u64>,
    pub(super) max_count: u64,
    pub(super) max_full_count: u64,
    pub(super) allows_partial: bool,
    pub(super) allows_runtime: bool,
    /// Whether the number of copies need not divide the number of rounds.
    pub(super) allows_remainder: bool,
    /// Whether a loop with only a bound on its rounds is unrolled completely, if that bound is small.
    pub(super) allows_upper_bound: bool,
    pub(super) max_upper_bound: u64,
    /// Whether a loop that holds others may be unrolled.
    pub(super) allows_nests: bool,
    /// Whether the odd rounds run after the unrolled loop, and not before. By default they do if a phi starts constant.
    pub(super) uses_epilogue: Option<bool>,
    pub(super) unrolls_remainder: bool,
    /// Whether a loop with several exits is unrolled at run time. By default it is if there is one other, and that is rare.
    pub(super) allows_other_exits: Option<bool>,
    pub(super) is_other_exit_rare: bool,
    pub(super) allows_peeling: bool,
    pub(super) allows_peeling_nests: bool,
    /// The number of rounds to peel off every loop.
    pub(super) peel_count: Option<u64>,
    pub(super) max_peel_count: u64,
}

impl Options {
    /// Those of `loop-unroll`.
    pub(crate) fn new() -> Options {
        Options {
            is_only_full: false,
            is_only_forced: false,
            threshold: None,
            is_aggressive: false,
            level_thresholds: [150, 300],
            partial_threshold: None,
            optsize_threshold: 0,
            pragma_threshold: 16 * 1024,
            max_boost: 400,
            max_analysed: 10,
            count: None,
            max_count: u64::MAX,
            max_full_count: u64::MAX,
            allows_partial: false,
            allows_runtime: false,
            allows_remainder: true,
            allows_upper_bound: false,
            max_upper_bound: 8,
            allows_nests: true,
            uses_epilogue: None,
            unrolls_remainder: false,
            allows_other_exits: None,
            is_other_exit_rare: false,
            allows_peeling: true,
            allows_peeling_nests: false,
            peel_count: None,
            max_peel_count: 7,
        }
    }

    /// Whether most loops can be passed over at a glance, as in the standard pipelines.
    pub(super) fn is_selective(&self) -> bool {
        self.is_only_forced
            || (self.is_only_full && !self.allows_peeling && !self.allows_upper_bound && self.count.is_none())
    }

    /// Those of `loop-unroll-full`.
    pub(crate) fn only_full(settings: &Settings) -> Options {
        Options { is_only_full: true, level_thresholds: [settings.unroll_threshold; 2], ..Options::new() }
    }
}

impl Tunable for Options {
    fn set(&mut self, parameter: Parameter) -> Option<()> {
        let number = || parameter.value::<u32>().map(u64::from);
        match parameter.name {
            "O0" | "O1" | "O2" | "O3" => self.is_aggressive = parameter.only(true).map(|()| parameter.name == "O3")?,
            "only-when-forced" => self.is_only_forced = parameter.switch()?,
            "threshold" => self.threshold = Some(parameter.value()?),
            "threshold-default" => self.level_thresholds[0] = number()?,
            "threshold-aggressive" => self.level_thresholds[1] = number()?,
            "partial-threshold" => self.partial_threshold = Some(number()?),
            "optsize-threshold" => self.optsize_threshold = number()?,
            "pragma-threshold" => self.pragma_threshold = number()?,
            "max-boost" => self.max_boost = number()?,
            "max-analyzed" => self.max_analysed = number()?,
            "count" => self.count = Some(number()?),
            "max-count" => self.max_count = number()?,
            "full-unroll-max" => self.max_full_count = number()?,
            "partial" => self.allows_partial = parameter.switch()?,
            "runtime" => self.allows_runtime = parameter.switch()?,
            "remainder" => self.allows_remainder = parameter.switch()?,
            "upperbound" => self.allows_upper_bound = parameter.switch()?,
            "max-upperbound" => self.max_upper_bound = number()?,
            "nests" => self.allows_nests = parameter.switch()?,
            "epilog" => self.uses_epilogue = Some(parameter.switch()?),
            "unroll-remainder" => self.unrolls_remainder = parameter.switch()?,
            "multi-exit" => self.allows_other_exits = Some(parameter.switch()?),
            "other-exit-predictable" => self.is_other_exit_rare = parameter.switch()?,
            "peeling" => self.allows_peeling = parameter.switch()?,
            "nest-peeling" => self.allows_peeling_nests = parameter.switch()?,
            "profile-peeling" => parameter.only(false)?,
            "peel-count" => self.peel_count = Some(number()?),
            "peel-max-count" => self.max_peel_count = number()?,
            _ => return None,
        }
        Some(())
    }
}
