//! Stands in for warm start on systems without it: every tool gets a normal start.

use std::io;

use super::{Launch, Status};

#[path = "warm/terms.rs"]
mod terms;
pub use terms::{Cold, Vouched};

/// Never exists on this system.
pub enum WarmCommand {}

impl WarmCommand {
    /// Whether the command ends within `time`.
    pub fn ends_within(&mut self, _: std::time::Duration) -> io::Result<bool> {
        match *self {}
    }

    /// Kills the command.
    pub fn kill(&mut self) -> io::Result<()> {
        match *self {}
    }

    /// Waits for the command to end.
    pub fn wait(self) -> io::Result<Status> {
        match self {}
    }
}

/// Declines to start the command.
pub fn start(_: &Launch<'_>, _: Vouched, _: &std::path::Path) -> Result<WarmCommand, Cold> {
    Err(Cold::Unfit("that needs Linux with glibc".into()))
}
