//! Hands tests to workers in order, and turns their attempts into verdicts.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::Result;

use crate::model::config::{NAME_SEPARATOR, Test};
use crate::model::outcome::{Code, Outcome};
use crate::report::Record;
use crate::run::pool::{FILES_PER_WORKER, Job, Mode, Worker};
use crate::run::queue::Queue;
use crate::run::state::OutputSlot;
use crate::settings::Execution;
use crate::sys::scratch::Scratch;
use crate::sys::{self, files};

/// How the tests of one run are run.
pub struct Plan<'a> {
    execution: &'a Execution,
    /// What all jobs have in common.
    pub template: Job,
    /// By exec root.
    slots: HashMap<PathBuf, OutputSlot>,
    start: Instant,
}

impl<'a> Plan<'a> {
    /// Claims the folders that `tests` will write in.
    pub fn new(tests: &[Test], execution: &'a Execution, scratch: &Scratch) -> Result<Plan<'a>> {
        let mut slots = HashMap::new();
        for test in tests {
            if !slots.contains_key(&test.suite.exec_root) {
                slots.insert(test.suite.exec_root.clone(), OutputSlot::claim(&test.suite.exec_root)?);
            }
        }
        let mode = match execution {
            Execution { no_execute: true, .. } => Mode::NoExecute,
            Execution { update_tests: true, .. } => Mode::Update,
            _ => Mode::Run,
        };
        Ok(Plan {
            execution,
            template: Job { mode, lit: scratch.lit().into(), ..Job::default() },
            slots,
            start: Instant::now(),
        })
    }

    /// Runs `tests` on `workers` processes, and calls `finished` for each. Once `should_stop` holds, returns the rest.
    pub fn run_all<'t>(
        &self,
        tests: &'t [Test],
        workers: usize,
        should_stop: &(dyn Fn() -> bool + Sync),
        finished: &(dyn Fn(Record) + Sync),
    ) -> Result<Vec<&'t Test>> {
        let queue = Queue::new(tests);
        sys::allow_open_files(workers * FILES_PER_WORKER);
        let threads = rayon::ThreadPoolBuilder::new().num_threads(workers.max(1)).build()?;
        threads.broadcast(|thread| {
            let mut worker = Worker::default();
            while let Some(test) = queue.take(should_stop) {
                let record = self.run(test, &mut worker, should_stop);
                queue.release(test);
                finished(Record { worker: thread.index(), ..record });
            }
            if sys::interrupt().is_some() {
                worker.kill();
            }
        });
        Ok(queue.into_rest())
    }

    /// Runs one test to its verdict, with its retries and repeats.
    pub fn run(&self, test: &Test, worker: &mut Worker, should_stop: &dyn Fn() -> bool) -> Record {
        let start = self.start.elapsed();
        let job = self.job(test);
        let mut run_once = || self.run_with_retries(test, &job, worker, should_stop);
        let (mut outcome, mut attempts) = run_once();
        let repeat = self.execution.repeat.map_or(1, usize::from);
        if repeat > 1 && outcome.code > Code::Unsupported {
            let mut failures = usize::from(outcome.code.is_failure());
            let mut runs = 1;
            for (next, next_attempts) in
                std::iter::repeat_with(run_once).take(repeat - 1).take_while(|(next, _)| next.code.was_run())
            {
                runs += 1;
                failures += usize::from(next.code.is_failure());
                if !outcome.code.is_failure() && next.code > outcome.code {
                    (outcome, attempts) = (next, next_attempts);
                }
            }
            if failures > 0 {
                outcome = outcome.prefaced(&format!("failed {failures} of {runs} runs; the first failure:\n"));
            }
        }
        Record { start, elapsed: self.start.elapsed() - start, attempts, ..Record::new(test, outcome) }
    }

    fn job(&self, test: &Test) -> Job {
        let directory = test.directory();
        Job {
            name: test.name.clone(),
            source: test.source.clone().into(),
            output_folder: directory.join(&self.slots[&test.suite.exec_root].name).into(),
            directory: directory.into(),
            assume_supported: is_listed(test, &self.execution.unsupported_not),
            exclude_xfail: self.execution.exclude_xfail && !is_listed(test, &self.execution.xfail_not),
            ..self.template.clone()
        }
    }

    /// The verdict, and if there were retries, the number of attempts made and allowed.
    fn run_with_retries(
        &self,
        test: &Test,
        job: &Job,
        worker: &mut Worker,
        should_stop: &dyn Fn() -> bool,
    ) -> (Outcome, Option<(u32, u32)>) {
        let options = self.execution;
        if is_listed(test, &options.unsupported) && !job.assume_supported {
            return (
                Outcome::with_message(Code::Unsupported, "Test is marked unsupported on the command line".into()),
                None,
            );
        }
        let marked = is_listed(test, &options.xfail) && !is_listed(test, &options.xfail_not);
        if marked && job.exclude_xfail {
            return (Outcome::with_message(Code::Excluded, "excluding XFAIL tests".into()), None);
        }
        let (mut summaries, mut transcripts) = (String::new(), String::new());
        let mut attempt = 1;
        loop {
            let mut outcome = worker.run(&test.config, job, should_stop);
            let retries = outcome.expectation.retries.or(test.config.retries).or(options.max_retries_per_test);
            let allowed = retries.unwrap_or(0).saturating_add(1);
            if outcome.code == Code::Fail && attempt < allowed && !should_stop() {
                summaries += &format!("attempt {attempt} of {allowed} failed:\n{}", outcome.summary);
                transcripts += &format!("Attempt {attempt} of {allowed} failed:\n{}\n", outcome.transcript);
                attempt += 1;
                continue;
            }
            let expects_failure = marked || outcome.expectation.fails && !is_listed(test, &options.xfail_not);
            match outcome.code {
                Code::Pass if expects_failure => {
                    outcome.code = Code::Xpass;
                    outcome.summary =
                        format!("{}: the test passed, but is expected to fail", files::shorten(&test.source).display());
                }
                Code::Pass if attempt > 1 => (outcome.code, outcome.summary) = (Code::FlakyPass, summaries),
                Code::Fail if expects_failure => outcome.code = Code::Xfail,
                _ => {}
            }
            outcome.transcript.insert_str(0, &transcripts);
            return (outcome, (attempt > 1).then_some((attempt, allowed)));
        }
    }
}

/// Whether a list from the command line has the test's full name, its path in the suite, or its file.
fn is_listed(test: &Test, list: &[String]) -> bool {
    list.iter().any(|entry| {
        let is_file = !entry.contains(NAME_SEPARATOR) && Path::new(entry) == files::shorten(&test.source);
        *entry == test.name || entry == test.path_in_suite() || is_file
    })
}
