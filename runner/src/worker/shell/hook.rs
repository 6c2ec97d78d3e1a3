//! The one way to watch or replace the commands of a test.

use std::ffi::OsString;

use anyhow::Result;

pub use super::builtin::{Call, Captured};
pub use super::stage::Stage;

/// Takes the place of some stages. Updates, verification, the bisection of passes and stand-ins are all such hooks.
///
/// A stage that is claimed runs on buffers, as a built-in does: the hook gets all its input, and gives all its output.
pub trait StageHook: Send + Sync {
    /// Whether to take the place of `stage`, which is ready to run.
    fn claims(&self, stage: &Stage) -> bool;

    /// Runs a stage that was claimed. [`Call::run`] runs the stage's own program.
    fn run(&self, call: Call<'_>) -> Result<Captured>;

    /// The arguments that it put before those of the last stage that it ran.
    fn added_arguments(&self) -> Vec<OsString> {
        Vec::new()
    }
}
