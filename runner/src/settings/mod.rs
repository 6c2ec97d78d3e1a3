//! Settings.

mod options;
mod output;

pub use options::{Execution, Order, Selection, Setup};
pub use output::{Diagnostics, Display, Level, Reports};
