//! The parent's handle on a long-lived worker process, which does one job at a time.
//!
//! The compiler under test runs inside the worker, and it will crash and hang. A thread cannot be killed, but a worker
//! can: it leads its own process group, and its loss costs one test. A job costs one message each way.

use std::collections::HashMap;
use std::fs::File;
use std::process::Command;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};

use super::executor::ShouldStop;
use crate::model::account;
use crate::model::config::{Config, Inheritance};
use crate::model::failure::{self, Failure, FailureKind};
use crate::model::job::{Job, Task};
use crate::model::outcome::{Code, Outcome};
use crate::model::protocol::{self, Abandoned, Progress, Reply, Request, WORKER_NAME};
use crate::sys::limits::COMMAND_LENGTH;
use crate::sys::mailbox::{Mailbox, Silence};
use crate::sys::{self, Group};

/// How many files the parent has open for a worker, at most: that is while it starts one.
pub const FILES_PER_WORKER: usize = 10;

/// The process is started on first use, and again after it is lost.
#[derive(Default)]
pub struct Worker(Option<Process>);

struct Process {
    // Dropped first, so that the worker is killed before it can see the hang-up and sweep up after a lost parent.
    group: Group,
    mailbox: Mailbox,
    journal: File,
    errors: File,
    /// What the worker took on with its first job, and cannot give back.
    inheritance: Inheritance,
    /// By address. Holding each config keeps its address from being reused.
    known_configs: HashMap<usize, Arc<Config>>,
}

impl Worker {
    /// The id of the process that would do a job of `config`, if that is running already.
    pub fn id_for(&self, config: &Config) -> Option<u32> {
        let process = self.0.as_ref().filter(|process| process.inheritance == config.inheritance)?;
        Some(process.group.id())
    }

    /// Runs a job. If `should_stop` turns true meanwhile, the job is killed and its tests count as skipped.
    pub fn run(&mut self, job: &Job, config: &Arc<Config>, should_stop: ShouldStop<'_>) -> Result<Vec<Outcome>> {
        let mut process = match self.0.take() {
            Some(process) if process.inheritance == config.inheritance => process,
            _ => Process::start(config).context("cannot start a worker")?,
        };
        let number = Arc::as_ptr(config) as usize;
        let is_new = process.known_configs.insert(number, Arc::clone(config)).is_none();
        let request: Request<&Config, &Job> = (number, if is_new { Some(config) } else { None }, job);
        // The limit is for one test, so the worker times those of a batch itself.
        let timeout = config.timeout.filter(|_| matches!(job.task, Task::Script));
        let start = Instant::now();
        let is_late = || timeout.is_some_and(|timeout| start.elapsed() >= timeout);
        let sent = process.mailbox.send(&postcard::to_stdvec(&request)?);
        let outcome = match sent.and_then(|()| process.mailbox.receive(|| should_stop() || is_late())) {
            Ok(reply) => {
                let reply: Reply = postcard::from_bytes(reply)?;
                self.0 = Some(process);
                let observation = reply.observation.map(Arc::new);
                return Ok(reply
                    .outcomes
                    .into_iter()
                    .map(|outcome| Outcome { observation: observation.clone(), ..outcome })
                    .collect());
            }
            Err(Silence::GaveUp) if should_stop() => {
                process.group.kill_tree()?;
                Outcome::stopped()
            }
            Err(silence) => process.autopsy(job, timeout.filter(|_| silence == Silence::GaveUp))?,
        };
        Ok(vec![outcome; job.names.len()])
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        // Finding what has left the group takes a scan of all processes, which only a user who wants it all gone waits for.
        if let Some(process) = &mut self.0
            && sys::interrupt().is_some()
        {
            let _ = process.group.kill_tree();
        }
    }
}

impl Process {
    fn start(config: &Config) -> Result<Process> {
        let (mailbox, stdin) = Mailbox::for_child()?;
        let (journal, errors) = (sys::anonymous_file()?, sys::anonymous_file()?);
        let mut command = Command::new(sys::own_program()?);
        sys::set_program_name(&mut command, WORKER_NAME.as_ref());
        let group = Group::spawn(command.stdin(stdin).stdout(journal.try_clone()?).stderr(errors.try_clone()?))?;
        let inheritance = config.inheritance.clone();
        Ok(Process { group, mailbox, journal, errors, inheritance, known_configs: HashMap::new() })
    }

    /// The last note in the journal, if it is about `test`.
    fn progress(&self, test: &str) -> Progress {
        let note = sys::read_from_start(&self.journal, 2 * COMMAND_LENGTH).unwrap_or_default();
        let mut progress =
            postcard::from_bytes::<Progress>(&note).ok().filter(|note| note.test == test).unwrap_or_default();
        if let Some(place) = progress.marker.as_ref().and_then(|marker| protocol::read_marker(marker.as_ref())) {
            (progress.line, progress.written) = place;
        }
        progress
    }

    /// Kills a worker that died or ran past `timeout`, and tells from its journal what it was doing.
    fn autopsy(mut self, job: &Job, timeout: Option<Duration>) -> Result<Outcome> {
        let status = self.group.kill_tree()?;
        let progress = self.progress(&job.names[0]);
        let subject = if progress.stage.is_empty() { "the test".into() } else { format!("'{}'", progress.stage) };
        let errors = sys::read_from_start(&self.errors, 1 << 16)?;
        let mut failure = Failure::at(FailureKind::Crash, progress.line);
        failure.program = Some(progress.stage).filter(|name| !name.is_empty());
        failure.site = failure::crash_site(&errors);
        (failure.run_line, failure.repeats) = (Some(progress.line), progress.repeats);
        failure.message = failure::headline(&errors);
        let (code, cause) = match (timeout, progress.abandoned) {
            (Some(timeout), _) => {
                failure.kind = FailureKind::Timeout;
                (Code::Timeout, format!("Reached timeout of {} seconds in {subject}", timeout.as_secs_f64()))
            }
            (None, Some(Abandoned::Because(reason))) => {
                failure.kind = FailureKind::Wrong;
                (Code::Fail, reason)
            }
            (None, Some(Abandoned::Panic)) => (Code::Fail, "a built-in tool panicked".into()),
            (None, None) => {
                failure.status = Some(status);
                (Code::Fail, format!("{subject} crashed with {status}"))
            }
        };
        let mut message = account::run_line(&job.source(), progress.line, &progress.written) + &cause + "\n";
        message += &account::excerpt(&[progress.output, errors].concat());
        Ok(Outcome { expectation: progress.expectation, ..Outcome::with_message(code, message).because(failure) })
    }
}
