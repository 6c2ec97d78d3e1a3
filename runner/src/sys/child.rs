//! Helper programs that must not outlive a Ctrl-C: probes, builds, Python and other runners.

use std::fs::File;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};

use crate::sys::limits::{CAPTURED_OUTPUT, TICK};
use crate::sys::{self, Group, Status};

/// Fails if we were told to stop.
pub fn check_interrupt() -> Result<()> {
    if sys::interrupt().is_some() {
        bail!("interrupted");
    }
    Ok(())
}

/// A command that runs `line` in the system's shell.
pub fn shell(line: impl AsRef<std::ffi::OsStr>) -> Command {
    let mut command = Command::new(sys::SHELL);
    command.arg("-c").arg(line);
    command
}

fn printed(log: &File) -> Result<String> {
    Ok(String::from_utf8_lossy(&sys::read_from_start(log, CAPTURED_OUTPUT)?).into_owned())
}

/// Runs `command` to its end, and returns its status and all that it printed.
pub fn run(command: &mut Command, limit: Option<Duration>) -> Result<(Status, String)> {
    let log = sys::anonymous_file()?;
    let status = run_on_own_streams(command.stdout(log.try_clone()?).stderr(log.try_clone()?), limit)?;
    Ok((status, printed(&log)?))
}

/// Runs `command` to its end, and returns its status, its output and its errors.
pub fn run_apart(command: &mut Command, limit: Option<Duration>) -> Result<(Status, String, String)> {
    let (output, errors) = (sys::anonymous_file()?, sys::anonymous_file()?);
    let status = run_on_own_streams(command.stdout(output.try_clone()?).stderr(errors.try_clone()?), limit)?;
    Ok((status, printed(&output)?, printed(&errors)?))
}

/// Runs `command` to its end, with its output going where the command says.
pub fn run_on_own_streams(command: &mut Command, limit: Option<Duration>) -> Result<Status> {
    command.stdin(Stdio::null());
    let mut group =
        Group::spawn(command).with_context(|| format!("cannot start {}", command.get_program().display()))?;
    let start = Instant::now();
    loop {
        if let Some(status) = group.try_wait()? {
            return Ok(status);
        }
        if sys::interrupt().is_some() || limit.is_some_and(|limit| start.elapsed() > limit) {
            group.kill_tree()?;
            check_interrupt()?;
            bail!("no answer after {} s", start.elapsed().as_secs());
        }
        // Short commands are noticed soon, and long ones cost few wake-ups.
        std::thread::sleep((start.elapsed() / 8).clamp(Duration::from_micros(200), TICK));
    }
}
