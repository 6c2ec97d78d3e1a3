//! Runs a built-in tool as a process of its own: `lit tool NAME`, or a link named after it.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::Path;
use std::process::Command;

use anyhow::{Context as _, Result, anyhow};

use super::{Context, Dialect, Lacks, Wrapper};
use crate::model::tool::{COMPILER_STACK, Tool};
use crate::sys::environment::{self, NOTES_VARIABLE};
use crate::sys::{self, Status};

/// Runs `tool` on the streams of this process.
pub fn run(tool: Tool, arguments: &[OsString]) -> u8 {
    let call =
        || on_own_streams(arguments, |context| tool.run(context).map_err(|lacks| hand_over(tool, arguments, lacks)));
    let outcome = match tool {
        Tool::Not | Tool::Ignore => run_wrapper(tool, arguments),
        Tool::Env => Err(hand_over(tool, arguments, Lacks("commands outside a RUN line".into()))),
        Tool::Compiler(_) => on_deep_stack(|| sys::exit_at_once(exit_code(tool.name(), call()))),
        _ => call(),
    };
    exit_code(tool.name(), outcome)
}

/// Runs FileCheck. Unlike [`run`], this links no other tool into the program.
pub fn run_filecheck(arguments: &[OsString]) -> u8 {
    exit_code("FileCheck", on_own_streams(arguments, |context| Ok(super::run_filecheck(context))))
}

fn exit_code(name: &str, outcome: Result<Status>) -> u8 {
    match outcome {
        Ok(Status::Code(code)) => code,
        Ok(Status::Signal(_)) => std::process::abort(),
        Err(error) => {
            let _ = writeln!(io::stderr(), "{name}: error: {error:#}");
            if name == "not" { 1 } else { 2 }
        }
    }
}

/// Standard output, which remembers whether a write to it has failed.
struct Stdout {
    file: File,
    has_failed: bool,
}

impl Write for Stdout {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        sys::make_room(&self.file, bytes.len());
        self.file.write(bytes).inspect_err(|_| self.has_failed = true)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn on_own_streams(arguments: &[OsString], tool: impl FnOnce(Context<'_>) -> Result<Status>) -> Result<Status> {
    let mut stdout = BufWriter::with_capacity(1 << 16, Stdout { file: sys::stdout_file()?, has_failed: false });
    let status = tool(Context {
        arguments,
        directory: Path::new(""),
        variable: &|name| std::env::var_os(name),
        stdin: &mut sys::stdin_file()?,
        stdout: &mut stdout,
        stderr: &mut io::stderr(),
        drop_notes: std::env::var_os(NOTES_VARIABLE).is_some_and(|value| value == "off"),
        is_alone: true,
        dialect: Dialect::System,
    })?;
    // A tool that met the error and failed has reported it.
    if status.is_success() || !stdout.get_ref().has_failed {
        stdout.flush().context("cannot write to standard output")?;
    }
    Ok(status)
}

/// A panic counts as a crash, so that `not` does not take it for an expected error.
fn on_deep_stack(call: impl FnOnce() -> Result<Status> + Send) -> Result<Status> {
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(COMPILER_STACK).spawn_scoped(scope, call)?;
        thread.join().unwrap_or(Ok(Status::ABORTED))
    })
}

/// Becomes the system's command of the same name. Returns only on failure.
fn hand_over(tool: Tool, arguments: &[OsString], Lacks(flag): Lacks) -> anyhow::Error {
    let (name, search_path) = (tool.name(), std::env::var_os("PATH").unwrap_or_default());
    match environment::system_program(name, &search_path, Path::new("")) {
        Some(real) => sys::replace_process(Command::new(real).args(arguments)).into(),
        None => anyhow!("the built-in {name} lacks '{flag}', and there is no other {name} on PATH"),
    }
}

fn run_wrapper(tool: Tool, arguments: &[OsString]) -> Result<Status> {
    let (wrapper, flags) = Wrapper::parse(tool, arguments)?;
    let program = &arguments[flags];
    let status = Command::new(program).args(&arguments[flags + 1..]).status();
    let status = Status::from(status.with_context(|| format!("cannot start '{}'", program.display()))?);
    if let (Wrapper::Not, Status::Signal(_)) = (wrapper, status) {
        anyhow::bail!("'{}' was killed by {status}", program.display());
    }
    Ok(wrapper.apply(status))
}
