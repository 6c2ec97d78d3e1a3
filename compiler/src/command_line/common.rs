//! The flags that every tool has.

use super::Action::{Bare, IgnoredSwitch, Switch};
use super::{Flag, flag};

/// What those flags set.
#[derive(Default)]
pub(crate) struct Common {
    /// Whether written text states the order of use lists.
    pub use_orders_in_text: bool,
    /// Whether written bitcode does. By default it does for the functions whose input did.
    pub use_orders_in_bitcode: Option<bool>,
    pub allows_incomplete: bool,
    pub checks_scope_dominance: bool,
    pub(super) question: Option<Question>,
}

/// A flag that is answered in place of running the tool.
#[derive(Clone, Copy)]
pub(super) enum Question {
    Help,
    Version,
}

#[rustfmt::skip]
pub(super) const FLAGS: &[Flag<Common>] = &[
    flag(&["help", "h"], "Lists the tool's flags", Bare(|s| s.question = Some(Question::Help))),
    flag(&["version"], "Prints the version", Bare(|s| s.question = Some(Question::Version))),
    flag(&["preserve-ll-uselistorder"], "Writes the order of use lists into text",
        Switch(|s, on| s.use_orders_in_text = on)),
    flag(&["preserve-bc-uselistorder"], "Writes it into bitcode for all functions, or with `=false` for none",
        Switch(|s, on| s.use_orders_in_bitcode = Some(on))),
    flag(&["allow-incomplete-ir"], "Drops attachments and markers whose metadata the text does not define",
        Switch(|s, on| s.allows_incomplete = on)),
    flag(&["verify-noalias-scope-decl-dom"], "Refuses a declaration of an alias scope that dominates another of it",
        Switch(|s, on| s.checks_scope_dominance = on)),
    flag(&["f"], "Bitcode is always written, even to a terminal", IgnoredSwitch),
    flag(&["opaque-pointers"], "Pointers are always opaque", IgnoredSwitch),
    flag(&["experimental-debuginfo-iterators", "try-experimental-debuginfo-iterators", "write-experimental-debuginfo"],
        "Debug information is always in records", IgnoredSwitch),
];
