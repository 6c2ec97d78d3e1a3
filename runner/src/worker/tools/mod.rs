//! The built-in tools. Each is a function of a [`Context`], so it runs the same in a worker and as a process.

pub mod alone;
mod diff;
mod files;
mod flags;
mod print;
mod split_file;
mod wrapper;

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{self, Read, Write};
use std::path::Path;

use anyhow::{Context as _, Result};
use flint_compiler::Tool as CompilerTool;
use flint_filecheck::GrepSyntax;
use serde::{Deserialize, Serialize};

pub use diff::{ignores_cr as diff_ignores_cr, operands as diff_operands, unified_diff};
pub use split_file::parts as split_file_parts;
pub use wrapper::Wrapper;

use crate::sys::Status;
use crate::sys::limits::PIPE_BUFFER;

/// A built-in command.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tool {
    Compiler(CompilerTool),
    State(StateCommand),
    Grep(GrepSyntax),
    FileCheck,
    Count,
    SplitFile,
    Not,
    Ignore,
    Env,
    Cat,
    Diff,
    Echo,
    Printf,
    Mkdir,
    Rm,
    True,
    False,
    Colon,
}

/// A command that changes the shell itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StateCommand {
    Cd,
    Pushd,
    Popd,
    Export,
    Unset,
    Umask,
    Ulimit,
}

/// Where a tool comes from, which decides in which suites it is built in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Family {
    /// Part of the internal shell of LLVM's lit.
    Shell,
    /// A stand-in for a system command.
    System,
    /// One of LLVM's test utilities.
    Utility,
    /// Part of the compiler.
    Compiler,
}

const TOOLS: [(&str, Tool, Family); 32] = [
    ("FileCheck", Tool::FileCheck, Family::Utility),
    ("not", Tool::Not, Family::Utility),
    ("count", Tool::Count, Family::Utility),
    ("split-file", Tool::SplitFile, Family::Utility),
    ("ignore", Tool::Ignore, Family::Utility),
    ("opt", Tool::Compiler(CompilerTool::Opt), Family::Compiler),
    ("llc", Tool::Compiler(CompilerTool::Llc), Family::Compiler),
    ("lli", Tool::Compiler(CompilerTool::Lli), Family::Compiler),
    ("llvm-as", Tool::Compiler(CompilerTool::LlvmAs), Family::Compiler),
    ("llvm-dis", Tool::Compiler(CompilerTool::LlvmDis), Family::Compiler),
    ("llvm-link", Tool::Compiler(CompilerTool::LlvmLink), Family::Compiler),
    ("verify-uselistorder", Tool::Compiler(CompilerTool::VerifyUseListOrder), Family::Compiler),
    ("grep", Tool::Grep(GrepSyntax::Basic), Family::System),
    ("egrep", Tool::Grep(GrepSyntax::Extended), Family::System),
    ("fgrep", Tool::Grep(GrepSyntax::Fixed), Family::System),
    ("printf", Tool::Printf, Family::System),
    ("true", Tool::True, Family::System),
    ("false", Tool::False, Family::System),
    ("cat", Tool::Cat, Family::Shell),
    ("diff", Tool::Diff, Family::Shell),
    ("echo", Tool::Echo, Family::Shell),
    ("env", Tool::Env, Family::Shell),
    ("mkdir", Tool::Mkdir, Family::Shell),
    ("rm", Tool::Rm, Family::Shell),
    (":", Tool::Colon, Family::Shell),
    ("cd", Tool::State(StateCommand::Cd), Family::Shell),
    ("pushd", Tool::State(StateCommand::Pushd), Family::Shell),
    ("popd", Tool::State(StateCommand::Popd), Family::Shell),
    ("export", Tool::State(StateCommand::Export), Family::Shell),
    ("unset", Tool::State(StateCommand::Unset), Family::Shell),
    ("umask", Tool::State(StateCommand::Umask), Family::Shell),
    ("ulimit", Tool::State(StateCommand::Ulimit), Family::Shell),
];

/// Everything that a tool may see of the world.
pub struct Context<'a> {
    /// The arguments, without the tool's name.
    pub arguments: &'a [OsString],
    /// The directory that relative paths start from.
    pub directory: &'a Path,
    /// Looks up an environment variable.
    pub variable: &'a dyn Fn(&str) -> Option<OsString>,
    pub stdin: &'a mut dyn Read,
    pub stdout: &'a mut dyn Write,
    pub stderr: &'a mut dyn Write,
    /// Whether to keep the compiler's harmless remarks off `stderr`, where Tcl syntax counts them as failure.
    pub drop_notes: bool,
    /// Whether the tool has the process to itself, and so may use every core and the terminal.
    pub is_alone: bool,
}

/// A flag that a stand-in lacks. It has touched no stream or file, so the system's command can take over.
#[derive(Debug)]
pub struct Lacks(pub String);

impl std::fmt::Display for Lacks {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "unsupported argument '{}'", self.0)
    }
}

impl std::error::Error for Lacks {}

impl Tool {
    /// The tool with this command name.
    pub fn from_name(name: &str) -> Option<Tool> {
        TOOLS.iter().find(|entry| entry.0 == name).map(|entry| entry.1)
    }

    fn index(self) -> usize {
        TOOLS.iter().position(|entry| entry.1 == self).expect("every tool is in the table")
    }

    /// The command name.
    pub fn name(self) -> &'static str {
        TOOLS[self.index()].0
    }

    /// Whether programs that a test starts should find this tool on PATH in place of the system's.
    pub fn has_link(self) -> bool {
        matches!(TOOLS[self.index()].2, Family::Utility | Family::Compiler) || matches!(self, Tool::Grep(_))
    }

    /// Whether the tool's arguments may be files that it reads or writes.
    pub fn opens_arguments(self) -> bool {
        self.has_link() || matches!(self, Tool::Cat | Tool::Diff)
    }

    /// Runs the tool to its end.
    pub fn run(self, mut context: Context<'_>) -> Result<Status, Lacks> {
        let outcome = match self {
            Tool::Compiler(tool) => return Ok(run_compiler(tool, context)),
            Tool::FileCheck => return Ok(run_filecheck(context)),
            Tool::Grep(syntax) => {
                return flint_filecheck::run_grep(syntax, context.for_matching())
                    .map(Status::Code)
                    .map_err(|flag| Lacks(flag.0));
            }
            Tool::True | Tool::Colon => Ok(true),
            Tool::False => Ok(false),
            Tool::Count => files::count(&mut context),
            Tool::Cat => files::cat(&mut context),
            Tool::Mkdir => files::mkdir(&mut context),
            Tool::Rm => files::rm(&mut context),
            Tool::Diff => diff::run(&mut context),
            Tool::Echo => print::echo(&mut context),
            Tool::Printf => print::printf(&mut context),
            Tool::SplitFile => split_file::run(&mut context),
            Tool::State(_) | Tool::Not | Tool::Ignore | Tool::Env => Err(anyhow::anyhow!("works only in a RUN line")),
        };
        match outcome.map_err(anyhow::Error::downcast::<Lacks>) {
            Ok(success) => Ok(Status::from_success(success)),
            Err(Ok(lacks)) => Err(lacks),
            Err(Err(error)) => {
                let _ = writeln!(context.stderr, "{}: error: {error:#}", self.name());
                Ok(Status::Code(if matches!(self, Tool::Diff | Tool::Count) { 2 } else { 1 }))
            }
        }
    }
}

fn run_filecheck(context: Context<'_>) -> Status {
    Status::Code(flint_filecheck::run_filecheck(context.for_matching()))
}

fn run_compiler(tool: CompilerTool, context: Context<'_>) -> Status {
    let mut sink = io::sink();
    let exit = tool.run(flint_compiler::Invocation {
        args: context.arguments,
        directory: context.directory,
        stdin: context.stdin,
        stdout: context.stdout,
        stderr: context.stderr,
        notes: context.drop_notes.then_some(&mut sink),
        threads: if context.is_alone { std::thread::available_parallelism().map_or(1, usize::from) } else { 1 },
    });
    match exit {
        flint_compiler::Exit::Code(code) => Status::Code(code),
        flint_compiler::Exit::Abort => Status::ABORTED,
    }
}

impl<'a> Context<'a> {
    fn for_matching(self) -> flint_filecheck::Invocation<'a> {
        flint_filecheck::Invocation {
            args: self.arguments,
            directory: self.directory,
            environment: self.variable,
            stdin: self.stdin,
            stdout: self.stdout,
            stderr: self.stderr,
            stderr_is_terminal: self.is_alone && io::IsTerminal::is_terminal(&io::stderr()),
        }
    }

    /// The content of a file, or of standard input for `-`.
    fn read(&mut self, name: &OsStr) -> Result<Vec<u8>> {
        let read = |source: &mut dyn Read| crate::sys::files::read_under(PIPE_BUFFER, source);
        let bytes = if name == "-" {
            read(self.stdin)
        } else {
            File::open(self.directory.join(name)).and_then(|mut file| read(&mut file))
        };
        let bytes = bytes.with_context(|| name.display().to_string())?;
        bytes.with_context(|| format!("{} exceeds the limit of {} MiB", name.display(), PIPE_BUFFER >> 20))
    }
}

/// A set of tools.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ToolSet(u64);

impl ToolSet {
    /// The tools of these families.
    pub fn of(families: &[Family]) -> ToolSet {
        TOOLS.iter().filter(|entry| families.contains(&entry.2)).map(|entry| entry.1).collect()
    }

    /// Whether `tool` is in the set.
    pub fn contains(self, tool: Tool) -> bool {
        self.0 & 1 << tool.index() != 0
    }

    /// The tools in the set.
    pub fn iter(self) -> impl Iterator<Item = Tool> {
        TOOLS.iter().map(|entry| entry.1).filter(move |tool| self.contains(*tool))
    }
}

impl FromIterator<Tool> for ToolSet {
    fn from_iter<I: IntoIterator<Item = Tool>>(tools: I) -> ToolSet {
        ToolSet(tools.into_iter().fold(0, |bits, tool| bits | 1 << tool.index()))
    }
}

impl std::ops::BitOr for ToolSet {
    type Output = ToolSet;

    fn bitor(self, other: ToolSet) -> ToolSet {
        ToolSet(self.0 | other.0)
    }
}
