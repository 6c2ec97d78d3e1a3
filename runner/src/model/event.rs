//! What the listeners of a run are told.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::cause::Cause;
use super::failure::{Failure, FailureKind};
use super::history::PastVerdict;
use super::outcome::{Code, Measurements, Outcome, Reuse};
use super::refinement::Refinement;
use super::test::{NAME_SEPARATOR, Suite, Test};
use crate::sys::spill::Spilled;

/// Something that happened in a run. Events come in this order.
pub enum Event<'a> {
    Started { selected: usize, discovered: usize, workers: usize },
    Finished(&'a Record),
    Ended(&'a Results),
}

/// The final outcome of a test, after its retries and expectations.
#[derive(Clone, Debug)]
pub struct Verdict<'t> {
    pub test: &'t Test,
    pub outcome: Outcome,
    pub timing: Timing,
    /// If it was retried, the number of attempts made and allowed.
    pub attempts: Option<(u32, u32)>,
}

/// When and where a test ran.
#[derive(Clone, Copy, Debug, Default)]
pub struct Timing {
    /// From the start of the run.
    pub start: Duration,
    pub elapsed: Duration,
    /// The number of the worker, counted from 0.
    pub worker: usize,
}

/// What reports keep of a verdict. It is small, however much the test printed.
#[derive(Clone, Debug, Default)]
pub struct Record {
    /// `suite :: path`
    pub name: String,
    /// The suite, unless the record was read from a report.
    pub suite: Option<Arc<Suite>>,
    /// Where the suite is in its checkout, if that is known.
    pub place: Option<Arc<str>>,
    /// The test's file.
    pub source: PathBuf,
    pub code: Code,
    pub was_stopped: bool,
    pub summary: Spilled,
    pub transcript: Spilled,
    pub failure: Option<Box<Failure>>,
    pub measurements: Option<Box<Measurements>>,
    pub refinement: Option<Refinement>,
    /// How many `opt` commands `--verify` could not check.
    pub unverified: u32,
    pub reuse: Option<Reuse>,
    /// What the test's history will keep of the verdict.
    pub past: PastVerdict,
    /// For the failure of a test that has flipped with no change, its last verdicts.
    pub flakiness: Option<Box<str>>,
    pub timing: Timing,
    pub attempts: Option<(u32, u32)>,
}

impl From<Verdict<'_>> for Record {
    fn from(Verdict { test, outcome, timing, attempts }: Verdict<'_>) -> Record {
        Record {
            name: test.name.clone(),
            suite: Some(Arc::clone(&test.suite)),
            place: Some(Arc::clone(&test.suite.place)),
            source: test.source.clone(),
            code: outcome.code,
            was_stopped: outcome.was_stopped,
            summary: outcome.summary.into(),
            transcript: outcome.transcript.into(),
            failure: outcome.failure,
            measurements: outcome.measurements,
            refinement: outcome.refinement,
            unverified: outcome.unverified,
            reuse: outcome.reuse,
            past: PastVerdict::default(),
            flakiness: None,
            timing,
            attempts,
        }
    }
}

impl Record {
    /// The record of a test that took no time.
    pub fn not_run(test: &Test, outcome: Outcome) -> Record {
        Verdict { test, outcome, timing: Timing::default(), attempts: None }.into()
    }

    /// Whether the test was looked at, if only to skip itself.
    pub fn has_verdict(&self) -> bool {
        self.code != Code::Excluded && !self.was_stopped
    }

    /// The line of the test that is to blame.
    pub fn line(&self) -> Option<u32> {
        self.failure.as_ref()?.line
    }

    /// In what way the test failed, if it did.
    pub fn failure_kind(&self) -> Option<FailureKind> {
        match (self.code, &self.failure) {
            (Code::Fail, Some(failure)) => Some(failure.kind),
            (code, _) if code.is_failure() => Some(code.failure_kind()),
            _ => None,
        }
    }

    /// What the failure has in common with others, if the test failed.
    pub fn cause(&self) -> Option<Cause> {
        let failure = Failure { kind: self.failure_kind()?, ..self.failure.as_deref().cloned().unwrap_or_default() };
        Some(Cause::of(&failure, || self.summary.load()))
    }

    /// The suite's name, and the path in it.
    pub fn split_name(&self) -> (&str, &str) {
        self.name.split_once(NAME_SEPARATOR).unwrap_or(("", &self.name))
    }

    /// What records are sorted by.
    pub fn identity(&self) -> (&str, Option<&str>) {
        (&self.name, self.place.as_deref())
    }
}

/// One of the parts into which a run is split.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shard {
    /// Counted from 1.
    pub number: usize,
    pub count: usize,
    /// A hash of the names of the tests that were split. It tells shards of different runs apart.
    pub tests: String,
}

/// A whole run.
#[derive(Default)]
pub struct Results {
    /// One for each discovered test, sorted by identity.
    pub records: Vec<Record>,
    pub elapsed: Duration,
    pub shard: Option<Shard>,
    /// Whether Ctrl-C or a signal cut the run short.
    pub interrupted: bool,
    /// Whether the commands were only assumed to pass.
    pub is_dry_run: bool,
    /// How many tests have a verdict. A report of failures alone has fewer records.
    pub judged: usize,
    /// The start of a command that reruns one of the tests.
    pub rerun: String,
}
