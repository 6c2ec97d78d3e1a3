//! `not`, `!` and `ignore`.

use std::ffi::OsString;

use anyhow::{Result, ensure};

use crate::model::tool::Tool;
use crate::sys::Status;

/// A command that runs another and changes its status.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wrapper {
    /// Succeeds if the command exits with an error. A crash is not the error that was expected.
    Not,
    /// Succeeds if the command fails in any way.
    Invert,
    /// Succeeds if a signal kills the command.
    NotCrash,
    /// LLVM's program `not`. It takes the codes 126 and 127 for a command that did not start, and that for a crash.
    LlvmNot { expects_crash: bool },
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

    /// In lit's shell only a lone `not` rejects a crash. Several negations are counted, so that `not not` keeps a crash.
    pub fn count_negations(wrappers: &mut [Wrapper]) {
        if wrappers.len() > 1 && wrappers.iter().all(|wrapper| matches!(wrapper, Wrapper::Not | Wrapper::Invert)) {
            wrappers.fill(Wrapper::Invert);
        }
    }

    /// `not` as LLVM's program has it.
    pub fn as_llvms_program(self) -> Wrapper {
        Wrapper::LlvmNot { expects_crash: self.expects_crash() }
    }

    /// Whether the wrapper stands in for that program.
    pub fn is_llvms_program(self) -> bool {
        matches!(self, Wrapper::LlvmNot { .. })
    }

    /// Whether the command is meant to crash.
    pub fn expects_crash(self) -> bool {
        matches!(self, Wrapper::NotCrash | Wrapper::LlvmNot { expects_crash: true })
    }

    /// The wrapper's status, given the command's.
    pub fn apply(self, status: Status) -> Status {
        Status::from_success(match self {
            Wrapper::Not => matches!(status, Status::Code(1..)),
            Wrapper::Invert => !status.is_success(),
            Wrapper::NotCrash => matches!(status, Status::Signal(_)),
            Wrapper::LlvmNot { expects_crash } => match status {
                Status::SUCCESS => false,
                Status::Signal(_) | Status::Code(126 | 127) => expects_crash,
                Status::Code(_) => !expects_crash,
            },
            Wrapper::Ignore => true,
        })
    }
}
