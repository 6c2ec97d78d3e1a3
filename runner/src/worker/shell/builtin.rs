//! Runs built-in stages. To the shell, a built-in is a function from input bytes to output bytes.

use std::cell::RefCell;
use std::ffi::OsString;
use std::io::{self, Write};
use std::sync::Arc;

use anyhow::{Context as _, Result};

use super::stage::{Input, Output, Program, Stage};
use super::{Shell, StageReport, concurrent, lookup};
use crate::model::config::Syntax;
use crate::model::tool::Tool;
use crate::sys::limits::{CAPTURED_OUTPUT, PIPE_BUFFER};
use crate::sys::{self, Status, environment, files};
use crate::worker::journal::Journal;
use crate::worker::tools::{Context, Dialect, Lacks};

/// What a built-in produced. If both streams lead to one place, `stdout` holds both, in the order written.
#[derive(Default)]
pub struct Captured {
    pub status: Status,
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
}

impl Captured {
    /// The result of a command that prints nothing unless it fails.
    pub fn from_outcome(stage: &Stage, outcome: Result<()>) -> Captured {
        let message = outcome.err().map(|error| format!("{}: {error:#}\n", stage.name().display()));
        Captured {
            status: Status::from_success(message.is_none()),
            stdout: Vec::new(),
            stderr: message.unwrap_or_default().into(),
        }
    }
}

/// Runs a pipeline of built-ins, each on the whole output of the one before.
pub fn run_in_turn(stages: &[Stage], shell: &Shell<'_>) -> Result<Vec<StageReport>> {
    let mut reports = Vec::with_capacity(stages.len());
    let mut piped = Vec::new();
    for (index, stage) in stages.iter().enumerate() {
        let input = std::mem::take(&mut piped);
        reports.push(run(stage, input, (index + 1 < stages.len()).then_some(&mut piped), shell)?);
    }
    Ok(reports)
}

/// Runs one built-in stage. Its output for the next stage goes to `piped`, if there is a next stage.
pub fn run(stage: &Stage, from_pipe: Vec<u8>, piped: Option<&mut Vec<u8>>, shell: &Shell<'_>) -> Result<StageReport> {
    let input = match &stage.stdin {
        Input::Pipe => from_pipe,
        Input::Bytes(bytes) => bytes.clone(),
        Input::File(path, file) => {
            read_all(file, shell.journal).with_context(|| format!("cannot read {}", path.display()))?
        }
    };
    let limit = if piped.is_none() && matches!(stage.stdout, Output::Pipe) { CAPTURED_OUTPUT } else { PIPE_BUFFER };
    let call = Call { stage, shell, input: &input, merge: stage.stdout.is_same(&stage.stderr), limit };
    super::declare::stage(stage);
    let captured = match &stage.hook {
        Some(hook) => hook.run(call)?,
        None => call.run()?,
    };
    let mut report = stage.deliver(captured, piped);
    if !report.status.is_success() {
        report.input = input;
    }
    Ok(report)
}

/// Reads a built-in's input.
pub fn read_all(file: &std::fs::File, journal: &Journal) -> io::Result<Vec<u8>> {
    Ok(files::read_under(PIPE_BUFFER, file)?.unwrap_or_else(|| {
        journal.abandon(format!("the input of a built-in exceeds the limit of {} MiB", PIPE_BUFFER >> 20))
    }))
}

/// A program's call in the place of a stage, on buffers.
#[derive(Clone, Copy)]
pub struct Call<'a> {
    pub stage: &'a Stage,
    pub shell: &'a Shell<'a>,
    pub input: &'a [u8],
    /// Whether errors go into the same buffer as output.
    pub merge: bool,
    pub limit: usize,
}

impl Call<'_> {
    /// Runs the stage's own program.
    pub fn run(self) -> Result<Captured> {
        self.run_with(self.stage.arguments())
    }

    /// Runs the stage's own program with other arguments.
    pub fn run_with(self, arguments: &[OsString]) -> Result<Captured> {
        let Call { stage, shell, .. } = self;
        match stage.program {
            Program::External(_) => self.run_external(stage.program.clone(), arguments),
            Program::Broken(code, ref message) => {
                Ok(Captured { status: Status::Code(code), stdout: Vec::new(), stderr: format!("{message}\n").into() })
            }
            Program::Builtin(Tool::State(command)) => {
                Ok(Captured::from_outcome(stage, shell.state.subshell().change(command, arguments)))
            }
            Program::Builtin(Tool::Env) => {
                let lines = stage.environment.all().into_iter();
                let lines = lines.flat_map(|(name, value)| [sys::bytes(name), b"=", sys::bytes(value), b"\n"].concat());
                Ok(Captured { status: Status::SUCCESS, stdout: lines.collect(), stderr: Vec::new() })
            }
            Program::Builtin(tool) => self.run_tool(tool, arguments).or_else(|Lacks(flag)| {
                let name = tool.name();
                let real = environment::system_program(name, lookup::search_path(stage, shell), &stage.directory)
                    .with_context(|| {
                        format!("the built-in {name} lacks '{flag}', and there is no other {name} on PATH")
                    })?;
                self.run_external(Program::External(real), arguments)
            }),
        }
    }

    /// Runs a built-in in the place of the stage's program.
    pub fn run_tool(self, tool: Tool, arguments: &[OsString]) -> Result<Captured, Lacks> {
        let Call { stage, shell, mut input, merge, limit } = self;
        if let Tool::Compiler(_) = tool {
            shell.journal.enter_stage(tool.name());
        }
        let (stdout, stderr) = (RefCell::default(), RefCell::default());
        let buffer = |bytes| Buffer { bytes, limit, journal: shell.journal };
        let status = tool.run(Context {
            arguments,
            directory: &stage.directory,
            variable: &|name| stage.environment.get(name).map(Into::into),
            stdin: &mut input,
            stdout: &mut buffer(&stdout),
            stderr: &mut buffer(if merge { &stdout } else { &stderr }),
            drop_notes: shell.config.syntax == Syntax::Tcl,
            is_alone: false,
            dialect: match shell.config.syntax {
                Syntax::Sh => Dialect::Lit { is_piped: stage.is_piped },
                Syntax::Tcl | Syntax::Bash => Dialect::System,
            },
        })?;
        Ok(Captured { status, stdout: stdout.into_inner(), stderr: stderr.into_inner() })
    }

    fn run_external(self, program: Program, arguments: &[OsString]) -> Result<Captured> {
        let words = std::iter::once(self.stage.name().into()).chain(arguments.iter().cloned()).collect();
        let mut stage = Stage::new(program, words, self.stage.environment.clone(), Arc::clone(&self.stage.directory));
        stage.stdin = Input::Bytes(self.input.into());
        if self.merge {
            stage.stderr = Output::Pipe;
        }
        let report = concurrent::run(&[stage], self.shell)?.remove(0);
        Ok(Captured { status: report.status, stdout: report.stdout, stderr: report.stderr })
    }
}

struct Buffer<'a> {
    bytes: &'a RefCell<Vec<u8>>,
    limit: usize,
    journal: &'a Journal,
}

impl Write for Buffer<'_> {
    fn write(&mut self, more: &[u8]) -> io::Result<usize> {
        let mut bytes = self.bytes.borrow_mut();
        // An error would not do: a tool in an endless loop may never look at it.
        if bytes.len() + more.len() > self.limit {
            self.journal.abandon(format!("the output of a built-in exceeds the limit of {} MiB", self.limit >> 20));
        }
        bytes.extend_from_slice(more);
        Ok(more.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
