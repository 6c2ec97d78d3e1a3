//! What the user asked for, as plain structs.
//!
//! Each field is also the one definition of its flag, from which `cli` gets the parser, the help, the man page, the
//! completions and the command that reruns a test.

mod display;
mod execution;
mod filter;
mod remote;
mod reports;
mod selection;
mod setup;

pub use display::{Display, Level, MessageFormat, Messages};
pub use execution::Execution;
pub use filter::Filter;
pub use remote::Remote;
pub use reports::Reports;
pub use selection::{Order, Selection};
pub use setup::{Launcher, Setup};

fn seconds(text: &str) -> Result<f64, &'static str> {
    match text.parse::<f64>() {
        Ok(seconds) if seconds.is_finite() && seconds >= 0.0 => Ok(seconds),
        _ => Err("expected a number of seconds"),
    }
}
