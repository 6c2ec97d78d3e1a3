//! Bash syntax. A script that needs nothing of bash runs on our own shell, with bash's meaning, and any other in a real one.

mod plain;
mod real;

pub use plain::{Doubt, parse_plain};
pub(super) use real::find;
pub use real::spell;
