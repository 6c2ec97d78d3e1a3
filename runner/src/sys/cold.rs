//! Stands in for warm start on systems without it: every tool gets a normal start.

use std::io;

use super::{Launch, Status};

/// Never exists on this system.
pub enum WarmCommand {}

impl WarmCommand {
    /// Waits for the command to end.
    pub fn wait(self) -> io::Result<Status> {
        match self {}
    }
}

/// Declines to start the command.
pub fn start(_: &Launch<'_>) -> Option<WarmCommand> {
    None
}
