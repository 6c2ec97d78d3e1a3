//! Starts the external program of a stage.

use std::ffi::OsString;
use std::fs::File;
use std::io;
use std::path::Path;

use anyhow::{Context, Result};

use super::Shell;
use super::stage::Stage;
use crate::sys::{self, Launch, Status, warm};

/// A program that is running.
pub enum Running {
    Cold(Box<duct::Handle>),
    Warm(warm::WarmCommand),
}

impl Running {
    pub fn wait(self) -> io::Result<Status> {
        match self {
            Running::Cold(handle) => Ok(handle.wait()?.status.into()),
            Running::Warm(command) => command.wait(),
        }
    }
}

/// Starts `program` on `streams`, and closes our copies of them.
pub fn start(program: &Path, stage: &Stage, streams: [File; 3], shell: &Shell<'_>) -> Result<Running> {
    let words = &stage.words[stage.name_at..];
    let launch = Launch { program, words, directory: &stage.directory, environment: stage.environment.all(), streams };
    let started = if shell.state.limits.is_empty() {
        let is_warm = shell.config.warm_start.iter().any(|name| program.ends_with(name));
        match is_warm.then(|| warm::start(&launch)).flatten() {
            Some(command) => return Ok(Running::Warm(command)),
            None => start_cold(launch),
        }
    } else {
        // A built-in tool runs as a process here, and is chosen by its name.
        let tool = Path::new(stage.name()).file_name().filter(|_| program == shell.lit);
        let mut words: Vec<OsString> = vec![
            "sh".into(),
            "-c".into(),
            format!("{}exec \"$@\"", shell.state.limits).into(),
            "sh".into(),
            program.into(),
        ];
        words.extend(tool.map(|name| ["tool".into(), name.into()]).into_iter().flatten());
        words.extend_from_slice(stage.arguments());
        start_cold(Launch { program: Path::new(sys::SHELL), words: &words, ..launch })
    };
    started.with_context(|| format!("cannot start {}", program.display()))
}

/// An absolute path and no `pre_exec` hook keep this on the fast `posix_spawn` path.
fn start_cold(Launch { program, words, directory, environment, streams }: Launch<'_>) -> io::Result<Running> {
    let [stdin, stdout, stderr] = streams;
    let name = words[0].clone();
    let expression = duct::cmd(program, &words[1..]).before_spawn(move |command| {
        sys::set_program_name(command, &name);
        Ok(())
    });
    let expression = expression.dir(directory).full_env(environment).unchecked();
    Ok(Running::Cold(Box::new(expression.stdin_file(stdin).stdout_file(stdout).stderr_file(stderr).start()?)))
}
