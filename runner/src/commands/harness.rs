//! Runs a lit suite under `cargo test` and `cargo nextest`, with each file as a test of its own.

use std::ffi::OsString;
use std::path::Path;
use std::process::ExitCode;
use std::sync::{Mutex, PoisonError};

use anyhow::{Result, ensure};
use libtest_mimic::{Arguments, Completion, Failed, Trial};

use crate::model::config::{Config, NAME_SEPARATOR, Test};
use crate::model::outcome::Code;
use crate::run::pool::Worker;
use crate::run::schedule::Plan;
use crate::settings::{Execution, Setup};
use crate::suite::discover::discover;
use crate::sys::scratch::Scratch;
use crate::worker::execute::read_test;
use crate::worker::script::Script;
use crate::{commands, report};

/// The `main` of a Cargo test target with `harness = false`.
///
/// ```no_run
/// fn main() -> std::process::ExitCode {
///     flint_runner::Harness::new("tests/lit").tools("target/debug").run()
/// }
/// ```
#[derive(Debug)]
#[must_use]
pub struct Harness {
    inputs: Vec<OsString>,
    setup: Setup,
    required_features: Vec<String>,
}

impl Harness {
    /// The tests at `path`, which Cargo resolves from the package's folder.
    pub fn new(path: impl AsRef<Path>) -> Harness {
        // The test program is also its own worker and built-in tools. Those must not get as far as the caller's set-up.
        if let Some(code) = crate::serve_by_name(true) {
            std::process::exit(code.into());
        }
        Harness { inputs: vec![path.as_ref().into()], setup: Setup::default(), required_features: Vec::new() }
    }

    /// Puts a folder first on the tests' PATH. For a file, such as `env!("CARGO_BIN_EXE_name")`, puts its folder there.
    pub fn tools(mut self, path: impl AsRef<Path>) -> Harness {
        let path = path.as_ref();
        self.setup.path.push(path.parent().filter(|_| path.is_file()).unwrap_or(path).into());
        self
    }

    /// Sets a parameter, as `-D NAME=VALUE` does.
    pub fn param(mut self, name: &str, value: &str) -> Harness {
        self.setup.parameters.push(format!("{name}={value}"));
        self
    }

    /// Fails the tests that would be skipped for lack of one of these features, so that CI cannot pass without them.
    pub fn require_features<F: Into<String>>(mut self, features: impl IntoIterator<Item = F>) -> Harness {
        self.required_features.extend(features.into_iter().map(Into::into));
        self
    }

    /// Runs the tests that Cargo's arguments select. An unsupported test counts as ignored.
    pub fn run(self) -> ExitCode {
        self.try_run().inspect_err(report::complain).unwrap_or(ExitCode::from(2))
    }

    fn try_run(self) -> Result<ExitCode> {
        let scratch = Scratch::new()?;
        let arguments = Arguments::from_args();
        let mut tests = discover(&self.inputs, &self.setup, &scratch)?.tests;
        ensure!(!tests.is_empty(), "did not discover any tests in {}", self.inputs[0].display());
        // nextest starts the program once for each test, and must not have every file read each time.
        if let Some(wanted) = arguments.filter.as_ref().filter(|_| arguments.exact) {
            tests.retain(|test| trial_name(test) == *wanted);
        }
        // Trials must be 'static, and all of this lives until the program ends.
        let plan = Plan::new(&tests, Box::leak(Box::new(Execution::default())), &scratch)?;
        let shared: &Shared = Box::leak(Box::new(Shared { harness: self, plan, scratch, idle: Mutex::default() }));
        let trials = tests.into_iter().map(|test| {
            let is_ignored = shared.is_ignored(&test);
            Trial::ignorable_test(trial_name(&test), move || shared.run(&test)).with_ignored_flag(is_ignored)
        });
        let conclusion = libtest_mimic::run(&arguments, trials.collect());
        shared.idle.lock().unwrap_or_else(PoisonError::into_inner).clear();
        shared.scratch.remove();
        Ok(conclusion.exit_code())
    }
}

fn trial_name(test: &Test) -> String {
    test.name.replacen(NAME_SEPARATOR, "::", 1)
}

struct Shared {
    harness: Harness,
    plan: Plan<'static>,
    scratch: Scratch,
    idle: Mutex<Vec<Worker>>,
}

impl Shared {
    /// Decided before the run, because nextest shows a test as skipped only if the listing says so.
    fn is_ignored(&self, test: &Test) -> bool {
        let is_unsupported = |config: &Config| {
            let script = read_test(&test.source).and_then(|source| Script::parse(&source, config.syntax));
            config.unsupported || script.is_ok_and(|script| matches!(script.why_unsupported(config), Ok(Some(_))))
        };
        test.foreign.is_none() && is_unsupported(&test.config) && {
            let mut equipped = (*test.config).clone();
            equipped.features.extend(self.harness.required_features.iter().cloned());
            is_unsupported(&equipped)
        }
    }

    fn run(&self, test: &Test) -> Result<Completion, Failed> {
        let records = if test.foreign.is_some() {
            self.run_foreign(test).map_err(|error| format!("{error:#}"))?
        } else {
            vec![self.run_native(test)]
        };
        let failures: String =
            records.iter().filter(|record| record.code().is_failure()).map(report::Record::account).collect();
        match records.first().filter(|record| record.code() == Code::Unsupported) {
            _ if !failures.is_empty() => Err(failures.into()),
            Some(record) if test.foreign.is_some() || self.is_ignored(test) => {
                Ok(Completion::ignored_with(&record.outcome.summary))
            }
            Some(record) => Err(format!("{}, and may not be skipped here", record.outcome.summary).into()),
            None => Ok(Completion::Completed),
        }
    }

    fn run_native(&self, test: &Test) -> report::Record {
        let idle = || self.idle.lock().unwrap_or_else(PoisonError::into_inner);
        let mut worker = idle().pop().unwrap_or_default();
        let record = self.plan.run(test, &mut worker, &|| false);
        idle().push(worker);
        record
    }

    /// A Python process runs tests only once, so each test gets its own.
    fn run_foreign(&self, test: &Test) -> Result<Vec<report::Record>> {
        let scratch = Scratch::new()?;
        let mut found = discover(&self.harness.inputs, &self.harness.setup, &scratch)?;
        found.tests.retain(|other| other.name == test.name);
        commands::run_foreign(&found.tests, found.bridge, &Execution::default())
    }
}
