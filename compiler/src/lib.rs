//! Flint's LLVM IR tools: `llvm-as`, `llvm-dis`, `llvm-link`, `llvm-reduce`, `opt`, `llc`, `lli`,
//! `verify-uselistorder` and `refines`.
//!
//! Each tool is a function of an [`Invocation`], with no global state, so a test runner can call it in process.

mod command_line;
mod session;
mod tools;

use std::ffi::OsString;
use std::io::{Read, Write};
use std::path::Path;

/// The stack that a thread needs to run a tool on input nested as deeply as the documented limits allow.
pub const STACK_SIZE: usize = 64 << 20;

/// One of the compiler's command-line tools.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Tool {
    /// Text to bitcode.
    LlvmAs,
    /// Bitcode to text.
    LlvmDis,
    /// Several modules to one.
    LlvmLink,
    /// The optimiser.
    Opt,
    /// IR to assembly.
    Llc,
    /// The interpreter.
    Lli,
    /// A check that text and bitcode keep the order of use lists.
    VerifyUseListOrder,
    /// The reducer. It starts its test as a process, in the environment of this one.
    LlvmReduce,
    /// A check that one module does only what another may.
    Refines,
}

/// Everything that a tool may see of the world.
pub struct Invocation<'a> {
    /// The arguments, without the tool's own name.
    pub args: &'a [OsString],
    /// The directory that relative paths start from.
    pub directory: &'a Path,
    /// Standard input.
    pub stdin: &'a mut dyn Read,
    /// Standard output.
    pub stdout: &'a mut dyn Write,
    /// Standard error.
    pub stderr: &'a mut dyn Write,
    /// Takes harmless remarks in place of `stderr`, for callers that count any write there as a failure.
    pub notes: Option<&'a mut dyn Write>,
    /// How many threads the tool may use. A runner that keeps every core busy passes 1.
    pub threads: usize,
}

/// How a tool ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    /// With this exit code.
    Code(u8),
    /// As if by `abort()`, which `not --crash` expects and plain `not` rejects.
    Abort,
}

impl Tool {
    /// Every tool.
    pub const ALL: &[Tool] = &[
        Tool::LlvmAs,
        Tool::LlvmDis,
        Tool::LlvmLink,
        Tool::Opt,
        Tool::Llc,
        Tool::Lli,
        Tool::VerifyUseListOrder,
        Tool::LlvmReduce,
        Tool::Refines,
    ];

    /// The tool's command name.
    pub fn name(self) -> &'static str {
        match self {
            Tool::LlvmAs => "llvm-as",
            Tool::LlvmDis => "llvm-dis",
            Tool::LlvmLink => "llvm-link",
            Tool::Opt => "opt",
            Tool::Llc => "llc",
            Tool::Lli => "lli",
            Tool::VerifyUseListOrder => "verify-uselistorder",
            Tool::LlvmReduce => "llvm-reduce",
            Tool::Refines => "refines",
        }
    }

    /// The tool with this command name.
    pub fn from_name(name: &str) -> Option<Tool> {
        Tool::ALL.iter().copied().find(|tool| tool.name() == name)
    }

    /// Runs the tool to its end.
    pub fn run(self, invocation: Invocation<'_>) -> Exit {
        self.run_until(invocation, &|| false)
    }

    /// Like [`Tool::run`]. Once `should_stop` holds, `llvm-reduce` ends with the best that it has found.
    pub fn run_until<'a>(self, invocation: Invocation<'a>, should_stop: &'a (dyn Fn() -> bool + Sync)) -> Exit {
        self.run_in_environment(invocation, should_stop, &|_| None)
    }

    /// Like [`Tool::run_until`]. A program that `lli` runs gets its environment variables from `variable`.
    pub fn run_in_environment<'a>(
        self,
        invocation: Invocation<'a>,
        should_stop: &'a (dyn Fn() -> bool + Sync),
        variable: &'a dyn Fn(&str) -> Option<OsString>,
    ) -> Exit {
        let mut session = session::Session::new(self, invocation);
        session.should_stop = should_stop;
        session.variable = variable;
        let result = tools::run(self, &mut session);
        session.finish(result)
    }
}

/// For Flint's runner: whether the bytes are a module, as text or bitcode.
#[doc(hidden)]
pub fn is_module(bytes: &[u8]) -> bool {
    !bytes.is_empty() && session::parse(bytes, "", &Default::default()).is_ok()
}

/// For Flint's runner: what `refines` says of two modules, or why it cannot read them.
#[doc(hidden)]
pub fn judge(
    before: &[u8],
    after: &[u8],
    options: &flint_refines::Options,
) -> Result<Vec<flint_refines::Judgement>, String> {
    tools::refines::judge(("input", before), ("output", after), options).map_err(|failure| match failure {
        session::Failure::Error(message) | session::Failure::Plain(message) | session::Failure::Fatal(message) => {
            message
        }
        session::Failure::Exit(_) => unreachable!("only a command line asks to exit"),
    })
}
