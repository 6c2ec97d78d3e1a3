//! `not` and `ignore`.

use std::ffi::OsString;

use anyhow::{Result, ensure};

use super::Tool;
use crate::sys::Status;

/// A command that runs another and changes its status.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wrapper {
    /// Succeeds if the command exits with an error. A crash is not the error that was expected.
    Not,
    /// Succeeds if a signal kills the command.
    NotCrash,
    /// Always succeeds.
    Ignore,
}

impl Wrapper {
    /// The wrapper that `not` or `ignore` with these arguments is, and how many of them are its own.
    pub fn parse(tool: Tool, arguments: &[OsString]) -> Result<(Wrapper, usize)> {
        let parsed = match arguments.first() {
            _ if tool == Tool::Ignore => (Wrapper::Ignore, 0),
            Some(flag) if flag == "--crash" => (Wrapper::NotCrash, 1),
            _ => (Wrapper::Not, 0),
        };
        ensure!(arguments.len() > parsed.1, "'{}' requires a subcommand", tool.name());
        Ok(parsed)
    }

    /// The wrapper's status, given the command's.
    pub fn apply(self, status: Status) -> Status {
        Status::from_success(match self {
            Wrapper::Not => matches!(status, Status::Code(1..)),
            Wrapper::NotCrash => matches!(status, Status::Signal(_)),
            Wrapper::Ignore => true,
        })
    }
}
