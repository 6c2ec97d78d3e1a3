//! The built-in tools. Each is a function of a [`Context`], so it runs the same in a worker and as a process.

pub mod alone;
#[cfg(feature = "compiler")]
mod compiler;
mod diff;
mod echo;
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

pub use diff::{ignores_cr as diff_ignores_cr, operands as diff_operands};
pub use split_file::parts as split_file_parts;
pub use wrapper::Wrapper;

use crate::model::tool::Tool;
use crate::sys::Status;
use crate::sys::limits::PIPE_BUFFER;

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
    pub dialect: Dialect,
}

/// Whose `cat`, `diff` and `echo` to follow, where they differ.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Dialect {
    /// The system's.
    System,
    /// Those of lit's internal shell, which has an `echo` of its own only outside a pipeline.
    Lit { is_piped: bool },
}

/// The name of standard input that a built-in can read without being a process.
pub const STANDARD_INPUT: &str = "/dev/stdin";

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
    /// Runs the tool to its end.
    pub fn run(self, mut context: Context<'_>) -> Result<Status, Lacks> {
        let outcome = match self {
            #[cfg(feature = "compiler")]
            Tool::Compiler(tool) => return Ok(compiler::run(tool, context)),
            #[cfg(not(feature = "compiler"))]
            Tool::Compiler(_) => Err(anyhow::anyhow!(crate::model::tool::NO_COMPILER)),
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
            Tool::Echo => echo::run(&mut context),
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
        let bytes = if name == "-" || name == STANDARD_INPUT {
            read(self.stdin)
        } else {
            File::open(self.directory.join(name)).and_then(|mut file| read(&mut file))
        };
        let bytes = bytes.with_context(|| name.display().to_string())?;
        bytes.with_context(|| format!("{} exceeds the limit of {} MiB", name.display(), PIPE_BUFFER >> 20))
    }
}
