//! Starts the external program of a stage.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, ErrorKind, Write};
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result};

use super::Shell;
use super::stage::Stage;
use crate::model::config::Syntax;
use crate::sys::console::Severity;
use crate::sys::observe;
use crate::sys::observe::functions::{self, Process};
use crate::sys::resources::Limit;
use crate::sys::warm::{self, Cold, Vouched};
use crate::sys::{self, Launch, Status, environment, text};

/// A program that has been started.
pub enum Running {
    Cold(Process),
    Warm(Box<warm::WarmCommand>),
    /// It could not start, which in bash syntax is a status like any other.
    Failed(Status),
}

impl Running {
    /// Whether the program ends within about `time`.
    pub fn ends_within(&mut self, time: Duration) -> io::Result<bool> {
        match self {
            Running::Cold(process) => {
                std::thread::sleep(time);
                Ok(process.try_wait()?.is_some())
            }
            Running::Warm(command) => command.ends_within(time),
            Running::Failed(_) => Ok(true),
        }
    }

    pub fn kill(&mut self) -> io::Result<()> {
        match self {
            Running::Cold(process) => process.kill(),
            Running::Warm(command) => command.kill(),
            Running::Failed(_) => Ok(()),
        }
    }

    pub fn wait(self) -> io::Result<Status> {
        match self {
            Running::Cold(mut process) => Ok(process.wait()?.into()),
            Running::Warm(command) => command.wait(),
            Running::Failed(status) => Ok(status),
        }
    }
}

/// Starts `program` on `streams`, and closes our copies of them.
pub fn start(program: &Path, stage: &Stage, streams: [File; 3], shell: &Shell<'_>) -> Result<Running> {
    observe::declare_unknown();
    let words = &stage.words[stage.name_at..];
    let launch = Launch { program, words, directory: &stage.directory, environment: stage.environment.all(), streams };
    let mut prefix: Vec<OsString> = Vec::new();
    let limits = &shell.state.limits;
    if let [tool, flags @ ..] = shell.config.run_under.as_slice() {
        let found = environment::programs(tool.as_ref(), stage.search_path(), &stage.directory).next();
        prefix.push(found.with_context(|| format!("'{tool}': command not found"))?.into());
        prefix.extend(flags.iter().map(|flag| text::to_os(flag)));
    }
    if let Some(command) = try_warm(&launch, !prefix.is_empty() || !limits.is_empty(), shell) {
        return Ok(Running::Warm(Box::new(command)));
    }
    let started = if prefix.is_empty() {
        spawn(program, words, &launch, limits)
    } else {
        start_behind(prefix, &launch, stage, shell)
    };
    let process = match started {
        Ok(process) => process,
        Err(error) if shell.config.syntax != Syntax::Bash => {
            return Err(error).with_context(|| format!("cannot start {}", program.display()));
        }
        // Bash takes a file that the system cannot run for a script of its own.
        Err(error) if sys::is_not_a_program(&error) => {
            start_behind(vec![super::bash::find(shell)?.into()], &launch, stage, shell)?
        }
        Err(error) => {
            let _ = writeln!(&launch.streams[2], "{}: {error}", program.display());
            return Ok(Running::Failed(Status::Code(if error.kind() == ErrorKind::NotFound { 127 } else { 126 })));
        }
    };
    Ok(Running::Cold(process))
}

fn try_warm(launch: &Launch<'_>, has_prefix: bool, shell: &Shell<'_>) -> Option<warm::WarmCommand> {
    let is_listed = shell.config.warm_start.iter().any(|name| launch.program.ends_with(name));
    if !is_listed && !shell.config.is_fast {
        return None;
    }
    let started = if has_prefix {
        Err(Cold::Unfit("it runs under a limit or another program".into()))
    } else if functions::is_tracing() {
        Err(Cold::Unfit("a fork would not show which functions run before 'main'".into()))
    } else {
        warm::start(launch, if is_listed { Vouched::ByUser } else { Vouched::ByNoOne }, &shell.job.scratch())
    };
    if let Err(Cold::Unfit(reason)) = &started {
        let name = launch.program.file_name().unwrap_or_default().display();
        let severity = if is_listed { Severity::Warning } else { Severity::Debug };
        shell.note(severity, format!("'{name}' cannot be started warm: {reason}"));
    }
    started.ok()
}

/// Starts the stage's program as an argument of another.
fn start_behind(
    mut words: Vec<OsString>,
    launch: &Launch<'_>,
    stage: &Stage,
    shell: &Shell<'_>,
) -> io::Result<Process> {
    words.push(launch.program.into());
    // A built-in tool runs as a process here, and is chosen by its name.
    if launch.program == shell.job.lit() {
        words.extend(["tool".into(), Path::new(stage.name()).file_name().unwrap_or_default().into()]);
    }
    words.extend_from_slice(stage.arguments());
    spawn(words[0].as_ref(), &words, launch, &shell.state.limits)
}

/// An absolute path and no `pre_exec` hook, which only limits need, keep this on the fast `posix_spawn` path.
fn spawn(program: &Path, words: &[OsString], launch: &Launch<'_>, limits: &[Limit]) -> io::Result<Process> {
    let mut command = Command::new(program);
    sys::set_program_name(&mut command, &words[0]);
    command.args(&words[1..]).current_dir(launch.directory).env_clear().envs(&launch.environment);
    let [stdin, stdout, stderr] = launch.streams.each_ref().map(File::try_clone);
    command.stdin(stdin?).stdout(stdout?).stderr(stderr?);
    if limits.is_empty() {
        return functions::spawn(command);
    }
    sys::limited::impose(&mut command, &words[0], limits)?;
    functions::spawn_untraced(command)
}
