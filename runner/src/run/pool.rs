//! Long-lived worker processes, one test at a time each.
//!
//! The compiler under test runs inside the worker, and it will crash and hang. A thread cannot be killed, but a worker
//! can: it leads its own process group, and its loss costs one test. A test costs one message each way.

use std::collections::HashMap;
use std::ffi::OsString;
use std::fs::File;
use std::process::Command;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use crate::model::config::Config;
use crate::model::outcome::{Code, Outcome};
use crate::sys::child::{Mailbox, Silence};
use crate::sys::{self, Group};
use crate::worker::explain;
use crate::worker::journal::Progress;
use crate::worker::shell::passes::PassProbe;

/// The program name under which this program is a worker.
pub const WORKER_NAME: &str = "lit-worker";

/// How many files the parent has open for a worker, at most: that is while it starts one.
pub const FILES_PER_WORKER: usize = 8;

/// One attempt at one test.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Job {
    pub name: String,
    pub source: OsString,
    /// Where commands start.
    pub directory: OsString,
    /// The folder of `%t`.
    pub output_folder: OsString,
    /// The value of `%{lit}`.
    pub lit: OsString,
    pub mode: Mode,
    /// Whether to run the test whatever its `REQUIRES:` and `UNSUPPORTED:` say.
    pub assume_supported: bool,
    /// Whether to leave the test out if an `XFAIL:` holds.
    pub exclude_xfail: bool,
    /// Whether a passing test's transcript is wanted too.
    pub wants_transcript: bool,
    /// Whether to fill in [`Outcome::inputs`].
    pub wants_inputs: bool,
}

/// What to do with a test.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub enum Mode {
    #[default]
    Run,
    /// Read the directives, and assume that the commands pass.
    NoExecute,
    /// If it fails, rewrite what it expects and run it again.
    Update,
    /// Run with a limit on `opt`'s passes.
    Probe(PassProbe),
}

/// A job as it is sent: its config's number, the config itself if this worker has not had it yet, and the job.
pub type Request<C, J> = (usize, Option<C>, J);

/// The parent's handle on a worker. The process is started on first use, and again after it is lost.
#[derive(Default)]
pub struct Worker(Option<Process>);

struct Process {
    // Dropped first, so that the worker is killed before it can see the hang-up and sweep up after a lost parent.
    group: Group,
    mailbox: Mailbox,
    journal: File,
    errors: File,
    /// By address. Holding each config keeps its address from being reused.
    known_configs: HashMap<usize, Arc<Config>>,
}

impl Worker {
    /// Runs a job. If `should_stop` turns true meanwhile, the test is killed and counts as skipped.
    pub fn run(&mut self, config: &Arc<Config>, job: &Job, should_stop: &dyn Fn() -> bool) -> Outcome {
        self.try_run(config, job, should_stop).unwrap_or_else(|error| {
            self.0 = None;
            Outcome::with_message(Code::Unresolved, format!("{error:#}"))
        })
    }

    fn try_run(&mut self, config: &Arc<Config>, job: &Job, should_stop: &dyn Fn() -> bool) -> Result<Outcome> {
        let mut process = self.0.take().map_or_else(Process::start, Ok).context("cannot start a worker")?;
        let number = Arc::as_ptr(config) as usize;
        let is_new = process.known_configs.insert(number, Arc::clone(config)).is_none();
        let request: Request<&Config, &Job> = (number, is_new.then_some(config), job);
        let start = Instant::now();
        let is_late = || config.timeout.is_some_and(|timeout| start.elapsed() >= timeout);
        let sent = process.mailbox.send(&postcard::to_stdvec(&request)?);
        match sent.and_then(|()| process.mailbox.receive(|| should_stop() || is_late())) {
            Ok(reply) => {
                let outcome = postcard::from_bytes(reply)?;
                self.0 = Some(process);
                Ok(outcome)
            }
            Err(Silence::GaveUp) if should_stop() => {
                process.group.kill_tree()?;
                Ok(Outcome { code: Code::Skipped, ..Outcome::default() })
            }
            Err(silence) => process.autopsy(job, config.timeout.filter(|_| silence == Silence::GaveUp)),
        }
    }

    /// Kills the worker, with everything that its tests left running.
    pub fn kill(&mut self) {
        if let Some(mut process) = self.0.take() {
            let _ = process.group.kill_tree();
        }
    }
}

impl Process {
    fn start() -> Result<Process> {
        let (mailbox, stdin) = Mailbox::for_child()?;
        let (journal, errors) = (sys::anonymous_file()?, sys::anonymous_file()?);
        let mut command = Command::new(sys::own_program()?);
        sys::set_program_name(&mut command, WORKER_NAME.as_ref());
        let group = Group::spawn(command.stdin(stdin).stdout(journal.try_clone()?).stderr(errors.try_clone()?))?;
        Ok(Process { group, mailbox, journal, errors, known_configs: HashMap::new() })
    }

    /// Kills a worker that died or ran past `timeout`, and tells from its journal what it was doing.
    fn autopsy(mut self, job: &Job, timeout: Option<Duration>) -> Result<Outcome> {
        let status = self.group.kill_tree()?;
        let progress = Progress::read(&self.journal, &job.name);
        let subject = if progress.stage.is_empty() { "the test".into() } else { format!("'{}'", progress.stage) };
        let errors = sys::read_from_start(&self.errors, 1 << 16)?;
        let (code, cause) = match (timeout, progress.abandoned) {
            (Some(timeout), _) => {
                (Code::Timeout, format!("Reached timeout of {} seconds in {subject}", timeout.as_secs_f64()))
            }
            (None, Some(reason)) => (Code::Fail, reason),
            (None, None) => (Code::Fail, format!("{subject} crashed with {status}")),
        };
        let mut message = explain::run_line(job.source.as_ref(), progress.line, &progress.written) + &cause + "\n";
        message += &explain::excerpt(&[progress.output, errors].concat());
        let line = Some(progress.line).filter(|line| *line > 0);
        Ok(Outcome { line, expectation: progress.expectation, ..Outcome::with_message(code, message) })
    }
}
