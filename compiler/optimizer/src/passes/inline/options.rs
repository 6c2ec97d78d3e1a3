//! The options of `inline`, and the threshold that they give a call.

use super::{INSTRUCTION_COST, profile};
use crate::prelude::*;

const SMALL_THRESHOLD: i64 = 45;

/// The options of `inline`.
#[derive(Clone, Copy)]
pub(crate) struct Options {
    /// The greatest cost of a call that is inlined, whatever the attributes of the two functions.
    threshold: Option<i64>,
    /// The same for a call of which no attribute says anything.
    default_threshold: i64,
    /// The same for a callee that is marked `inlinehint`.
    hint_threshold: Option<i64>,
    /// The same for a call that seldom runs.
    cold_threshold: Option<i64>,
    /// The same for a call that the module's profile summary counts as hot.
    hot_threshold: Option<i64>,
    /// The largest frame of a callee, in bytes.
    pub(super) max_frame: u64,
    /// What each instruction of inline assembly adds to the cost.
    pub(super) assembly_cost: u32,
    /// Whether only the calls that are marked `alwaysinline` are taken.
    pub(super) only_mandatory: bool,
    /// Whether `align` on a parameter becomes an assumption.
    pub(super) assumes_alignment: bool,
    /// Whether `noalias` parameters become alias scopes always or never. Otherwise they do where it costs nothing.
    pub(super) makes_scopes: Option<bool>,
    /// Whether the passes after this one leave a private function with one call until it is part of its caller.
    pub(crate) defers: bool,
}

impl Options {
    pub(super) const MANDATORY: Options = Options {
        threshold: None,
        default_threshold: 225,
        hint_threshold: None,
        cold_threshold: None,
        hot_threshold: None,
        max_frame: u64::MAX,
        assembly_cost: 0,
        only_mandatory: true,
        assumes_alignment: false,
        makes_scopes: None,
        defers: false,
    };

    pub(crate) fn new(settings: &Settings) -> Options {
        Options {
            threshold: settings.inline_threshold,
            only_mandatory: settings.only_mandatory_inlining,
            ..Options::MANDATORY
        }
    }

    /// The greatest cost at which a call is inlined, before any bonus.
    pub(super) fn threshold_for(&self, f: &Func, call: Inst) -> i64 {
        let is_hinted = f.call_has(call, AttrKind::InlineHint);
        let usual = match (self.threshold, self.hint_threshold) {
            (Some(threshold), Some(hinted)) if is_hinted && !f.is_marked(AttrKind::MinSize) => threshold.max(hinted),
            (Some(threshold), _) => threshold,
            _ if f.is_marked(AttrKind::MinSize) => INSTRUCTION_COST,
            _ if f.is_marked(AttrKind::OptSize) || f.call_has(call, AttrKind::Cold) => SMALL_THRESHOLD,
            (_, hinted) if is_hinted => hinted.unwrap_or(325).max(self.default_threshold),
            _ => self.default_threshold,
        };
        match (self.hot_threshold, self.cold_threshold) {
            (Some(hot), _) if !f.is_marked(AttrKind::OptSize) && profile::is_hot(f, call) => hot,
            (_, Some(cold)) if profile::is_cold(f, call) => usual.min(cold),
            _ => usual,
        }
    }
}

impl Tunable for Options {
    fn set(&mut self, parameter: Parameter) -> Option<()> {
        let threshold = || parameter.value::<u32>().map(i64::from);
        match parameter.name {
            "threshold" => self.threshold = Some(parameter.value()?),
            "default-threshold" => self.default_threshold = threshold()?,
            "hint-threshold" => self.hint_threshold = Some(threshold()?),
            "cold-callsite-threshold" => self.cold_threshold = Some(threshold()?),
            "hot-callsite-threshold" => self.hot_threshold = Some(threshold()?),
            "max-stacksize" => self.max_frame = parameter.value()?,
            "asm-instr-cost" => self.assembly_cost = parameter.value()?,
            "only-mandatory" => self.only_mandatory = parameter.switch()?,
            "alignment-assumptions" => self.assumes_alignment = parameter.switch()?,
            "alias-scopes" => self.makes_scopes = Some(parameter.switch()?),
            "defer" => self.defers = parameter.switch()?,
            _ => return None,
        }
        Some(())
    }
}
