//! Hands tests to executors in order, and turns their attempts into verdicts.

use std::collections::HashMap;
use std::ffi::OsString;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::cache::{Cache, Cached};
use super::executor::{Batch, Dispatcher, Executor, Local, ShouldStop};
use super::output_slot::OutputSlot;
use super::queue::{Limit, Queue};
use super::worker::FILES_PER_WORKER;
use crate::model::event::{Timing, Verdict};
use crate::model::format;
use crate::model::job::{Job, JobOptions, Mode};
use crate::model::outcome::{Code, Outcome};
use crate::model::test::{NAME_SEPARATOR, Test};
use crate::settings::Execution;
use crate::sys::mailbox::ForkServer;
use crate::sys::{files, resources};

/// How the tests of one run are run.
pub struct Plan<'a> {
    execution: &'a Execution,
    python: Option<&'a ForkServer>,
    /// The cache, if any test uses one.
    pub cache: Option<&'a Cache<'a>>,
    /// The farm and the remote cache, if either is in use.
    pub remote: Option<&'a dyn Dispatcher>,
    /// Whether the cache may move the tests that are likely to fail to the front.
    pub may_reorder: bool,
    /// What all jobs have in common.
    pub options: JobOptions,
    /// By exec root.
    slots: HashMap<OsString, OutputSlot>,
    start: Instant,
}

/// One of the places where jobs run, with the means to stop them.
pub struct Seat<'a> {
    pub executor: Box<dyn Executor + 'a>,
    /// Counted from 0.
    pub number: usize,
    pub should_stop: ShouldStop<'a>,
}

impl<'a> Plan<'a> {
    /// Claims the folders that `tests` will write in.
    pub fn new(tests: &[Test], execution: &'a Execution, python: Option<&'a ForkServer>) -> Result<Plan<'a>> {
        let mut slots = HashMap::new();
        for root in tests.iter().map(|test| &test.suite.exec_root) {
            if !slots.contains_key(root.as_os_str()) {
                slots.insert(root.into(), OutputSlot::claim(root)?);
            }
        }
        let mut options = JobOptions::default();
        if execution.no_execute {
            options.mode = Mode::NoExecute;
        } else if execution.update_tests {
            (options.mode, options.wants_mentions) = (Mode::Propose, true);
        }
        Ok(Plan {
            execution,
            python,
            cache: None,
            remote: None,
            may_reorder: false,
            options,
            slots,
            start: Instant::now(),
        })
    }

    /// How many jobs may run at once.
    pub fn worker_count(&self) -> usize {
        self.remote.map_or_else(|| self.execution.worker_count(), Dispatcher::worker_count)
    }

    /// A seat with an executor of its own.
    pub fn seat<'s>(&'s self, number: usize, should_stop: ShouldStop<'s>) -> Seat<'s> {
        let mut executor: Box<dyn Executor> = match self.remote {
            Some(remote) => remote.executor(),
            None => Box::new(Local::new(self.python)),
        };
        if let Some(cache) = self.cache {
            executor = Box::new(Cached { cache, inner: executor });
        }
        Seat { executor, number, should_stop }
    }

    /// Runs `tests`, and calls `finished` for each. Once `should_stop` holds, the rest finish as stopped.
    pub fn run_all<'t>(
        &self,
        tests: &'t [Test],
        should_stop: ShouldStop<'_>,
        finished: &(dyn Fn(Verdict<'t>) + Sync),
    ) -> Result<()> {
        let mut batches = format::batches(tests, self.worker_count());
        if let Some(cache) =
            self.cache.filter(|cache| self.may_reorder && !cache.selects_affected && cache.has_traces())
        {
            batches.sort_by_cached_key(|batch| !cache.is_likely_to_fail(&self.job(batch), &batch[0].config));
        }
        let trips = match self.remote {
            Some(remote) => remote.group(batches),
            None => batches.into_iter().map(|batch| vec![batch]).collect(),
        };
        let trips = Vec::from_iter(trips.into_iter().map(|trip| (trip[0][0].group.as_deref(), trip)));
        let unstarted =
            self.share_out(trips, should_stop, &|trip, seat| self.run(&trip, seat, &mut |verdict| finished(verdict)))?;
        for test in unstarted.into_iter().flatten().flatten() {
            finished(Verdict { test, outcome: Outcome::stopped(), timing: Timing::default(), attempts: None });
        }
        Ok(())
    }

    /// Does `work` for each of `items`, on as many seats as there may be. Returns those that were not started.
    pub fn share_out<T: Send>(
        &self,
        items: Vec<(Limit<'_>, T)>,
        should_stop: ShouldStop<'_>,
        work: &(dyn Fn(T, &mut Seat<'_>) + Sync),
    ) -> Result<Vec<T>> {
        let workers = self.execution.worker_count().min(items.len());
        let seats = self.remote.map_or(workers, Dispatcher::seat_count).min(items.len());
        // A seat that waits for a server has a file open at times, to hash or send it.
        resources::allow_open_files(seats.saturating_sub(workers) + workers * FILES_PER_WORKER);
        let queue = Queue::new(items);
        let threads = rayon::ThreadPoolBuilder::new().num_threads(seats.max(1)).build()?;
        threads.broadcast(|thread| {
            let mut seat = self.seat(thread.index(), should_stop);
            while let Some((limit, item)) = queue.take(should_stop) {
                work(item, &mut seat);
                queue.release(limit);
            }
        });
        Ok(queue.into_rest())
    }

    /// Runs one test to its verdict.
    pub fn run_one<'t>(&self, test: &'t Test, seat: &mut Seat<'_>) -> Verdict<'t> {
        let mut last = None;
        self.run(&[vec![test]], seat, &mut |verdict| last = Some(verdict));
        last.expect("each test has a verdict")
    }

    /// Runs one test to its outcome, whatever the cache has.
    pub fn run_afresh(&self, test: &Test, seat: &mut Seat<'_>) -> Outcome {
        self.settled_by_flags(test).unwrap_or_else(|| {
            let first = self.attempt(test, seat);
            self.retry(test, first, seat).0
        })
    }

    /// Runs some batches once together, and then each of their tests alone for its retries and repeats.
    fn run<'t>(&self, batches: &[Batch<'t>], seat: &mut Seat<'_>, finished: &mut dyn FnMut(Verdict<'t>)) {
        let mut timing = Timing { start: self.start.elapsed(), worker: seat.number, ..Timing::default() };
        let (mut tests, mut jobs) = (Vec::new(), Vec::new());
        for batch in batches {
            let first = tests.len();
            for &test in batch {
                match self.settled_by_flags(test) {
                    Some(outcome) => finished(Verdict { test, outcome, timing, attempts: None }),
                    None => tests.push(test),
                }
            }
            if let Some(&test) = tests.get(first) {
                jobs.push((self.job(&tests[first..]), &test.config));
            }
        }
        let work = Vec::from_iter(jobs.iter().map(|(job, config)| (job, *config)));
        let outcomes = seat.executor.execute_all(&work, seat.should_stop);
        // Of several jobs, each that took any time tells its own.
        let whole = if jobs.len() == 1 { self.start.elapsed() - timing.start } else { Duration::ZERO };
        for (test, outcome) in tests.into_iter().zip(outcomes.into_iter().flatten()) {
            let (first_attempt, start) = (outcome.elapsed.unwrap_or(whole), Instant::now());
            let (outcome, attempts) = self.repeat(test, outcome, seat);
            timing.elapsed = first_attempt + start.elapsed();
            finished(Verdict { test, outcome, timing, attempts });
            timing.start += timing.elapsed;
        }
    }

    /// The job that makes one attempt at a batch.
    pub fn job(&self, batch: &[&Test]) -> Job {
        let (test, execution) = (batch[0], self.execution);
        let mut options = self.options.clone();
        options.assume_supported = is_listed(test, &execution.unsupported_not);
        options.exclude_xfail = execution.exclude_xfail && !is_listed(test, &execution.xfail_not);
        options.is_fresh |= execution.repeat.is_some() || batch.iter().any(|test| self.is_marked_xfail(test));
        Job::new(batch, &self.slots[test.suite.exec_root.as_os_str()].name, options)
    }

    fn attempt(&self, test: &Test, seat: &mut Seat<'_>) -> Outcome {
        let mut job = self.job(&[test]);
        job.options.is_fresh = true;
        seat.executor.execute(&job, &test.config, seat.should_stop).remove(0)
    }

    fn is_marked_xfail(&self, test: &Test) -> bool {
        is_listed(test, &self.execution.xfail) && !is_listed(test, &self.execution.xfail_not)
    }

    fn settled_by_flags(&self, test: &Test) -> Option<Outcome> {
        let execution = self.execution;
        if is_listed(test, &execution.unsupported) && !is_listed(test, &execution.unsupported_not) {
            return Some(Outcome::with_message(
                Code::Unsupported,
                "Test is marked unsupported on the command line".into(),
            ));
        }
        if execution.exclude_xfail && self.is_marked_xfail(test) {
            return Some(Outcome::with_message(Code::Excluded, "excluding XFAIL tests".into()));
        }
        None
    }

    /// The worst verdict of all the runs that `--repeat` asks for, given the first attempt of the first.
    fn repeat(&self, test: &Test, first: Outcome, seat: &mut Seat<'_>) -> (Outcome, Option<(u32, u32)>) {
        let (mut outcome, mut attempts) = self.retry(test, first, seat);
        let repeat = self.execution.repeat.map_or(1, usize::from);
        if repeat == 1 || outcome.code <= Code::Unsupported {
            return (outcome, attempts);
        }
        let (mut runs, mut failures) = (1, usize::from(outcome.code.is_failure()));
        while runs < repeat {
            let next = self.attempt(test, seat);
            let (next, next_attempts) = self.retry(test, next, seat);
            if next.was_stopped {
                break;
            }
            runs += 1;
            failures += usize::from(next.code.is_failure());
            if !outcome.code.is_failure() && next.code > outcome.code {
                (outcome, attempts) = (next, next_attempts);
            }
        }
        if failures > 0 {
            outcome = outcome.prefaced(&format!("failed {failures} of {runs} runs; the first failure:\n"));
        }
        (outcome, attempts)
    }

    /// The verdict of one run, given its first attempt. If there were retries, also the attempts made and allowed.
    fn retry(&self, test: &Test, mut outcome: Outcome, seat: &mut Seat<'_>) -> (Outcome, Option<(u32, u32)>) {
        let retries = outcome.expectation.retries.or(test.config.retries).or(self.execution.max_retries_per_test);
        let allowed = retries.unwrap_or(0).saturating_add(1);
        let (mut summaries, mut transcripts, mut attempt) = (String::new(), String::new(), 1);
        while outcome.code == Code::Fail && attempt < allowed && !(seat.should_stop)() {
            let next = self.attempt(test, seat);
            if next.was_stopped {
                break;
            }
            summaries += &format!("attempt {attempt} of {allowed} failed:\n{}", outcome.summary);
            transcripts += &format!("Attempt {attempt} of {allowed} failed:\n{}\n", outcome.transcript);
            (outcome, attempt) = (next, attempt + 1);
        }
        let expects_failure =
            self.is_marked_xfail(test) || outcome.expectation.fails && !is_listed(test, &self.execution.xfail_not);
        match outcome.code {
            Code::Pass if expects_failure => {
                outcome.code = Code::Xpass;
                let file = files::shorten(&test.source).display();
                outcome.summary = format!("{file}: the test passed, but is expected to fail");
            }
            Code::Pass if attempt > 1 => (outcome.code, outcome.summary) = (Code::FlakyPass, summaries),
            Code::Fail if expects_failure => outcome.code = Code::Xfail,
            _ => {}
        }
        outcome.transcript.insert_str(0, &transcripts);
        (outcome, if attempt > 1 { Some((attempt, allowed)) } else { None })
    }
}

/// Whether a list from the command line has the test's full name, its path in the suite, or its file.
fn is_listed(test: &Test, list: &[String]) -> bool {
    list.iter().any(|entry| {
        let is_file = !entry.contains(NAME_SEPARATOR) && Path::new(entry) == files::shorten(&test.source);
        *entry == test.name || entry == test.path_in_suite() || is_file
    })
}
