//! Runs a lit suite under `cargo test` and `cargo nextest`, with each file as a test of its own.

use std::ffi::OsString;
use std::path::Path;
use std::process::ExitCode;
use std::sync::{Mutex, PoisonError};

use anyhow::{Result, ensure};
use libtest_mimic::{Arguments, Completion, Failed, Trial};

use crate::model::config::Config;
use crate::model::event::Record;
use crate::model::outcome::Code;
use crate::model::test::{NAME_SEPARATOR, Test};
use crate::report::{self, summary};
use crate::run::schedule::{Plan, Seat};
use crate::run::update::{Ledger, Sharing, Updater};
use crate::settings::{Execution, Setup};
use crate::suite::discover::{Discovered, discover};
use crate::sys::console::{complain, print};
use crate::sys::files;
use crate::sys::mailbox::ForkServer;
use crate::sys::scratch::Scratch;
use crate::worker::execute::read_test;
use crate::worker::script::Script;

/// Set to anything but `0`, this does what `--update-tests` does. Cargo's own runner takes no flags of ours.
const UPDATE_VARIABLE: &str = "LIT_UPDATE_TESTS";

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
        if let Some(code) = super::serve_by_name(true) {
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
        self.try_run().inspect_err(complain).unwrap_or(ExitCode::from(2))
    }

    fn try_run(mut self) -> Result<ExitCode> {
        let scratch = Scratch::new()?;
        let arguments = Arguments::from_args();
        self.setup.will_update =
            std::env::var_os(UPDATE_VARIABLE).is_some_and(|value| !value.is_empty() && value != "0");
        let Discovered { tests, python, .. } = discover(&self.inputs, &self.setup, &scratch)?;
        ensure!(!tests.is_empty(), "did not discover any tests in {}", self.inputs[0].display());
        // nextest starts the program once for each test, and must not have every file read each time.
        let wanted = arguments.filter.as_ref().filter(|_| arguments.exact);
        let is_wanted = |test: &&Test| wanted.is_none_or(|wanted| trial_name(test) == *wanted);
        if self.setup.will_update && !arguments.list {
            update(&tests, &arguments, python.as_ref())?;
        }

        // Trials must be 'static, so what they use is leaked. Only the config's process has to be ended in order.
        let (tests, python): (&[Test], &Option<ForkServer>) = (tests.leak(), Box::leak(Box::new(python)));
        let plan = Plan::new(tests, Box::leak(Box::new(Execution::default())), python.as_ref())?;
        let shared: &Shared = Box::leak(Box::new(Shared { harness: self, plan, idle: Mutex::default() }));
        let trials = tests.iter().filter(is_wanted).map(|test| {
            Trial::ignorable_test(trial_name(test), move || shared.run(test)).with_ignored_flag(shared.is_ignored(test))
        });
        let conclusion = libtest_mimic::run(&arguments, trials.collect());
        shared.idle.lock().unwrap_or_else(PoisonError::into_inner).clear();
        if let Some(python) = python {
            python.finish();
        }
        Ok(conclusion.exit_code())
    }
}

/// Mends the failing tests among those that Cargo's arguments select, before they run as trials.
fn update(all: &[Test], arguments: &Arguments, python: Option<&ForkServer>) -> Result<()> {
    let is_selected = |test: &&Test| !arguments.is_filtered_out(&Trial::test(trial_name(test), || Ok(())));
    let selected = Vec::from_iter(all.iter().filter(is_selected).cloned());
    let (execution, ledger, find_all) =
        (Execution { update_tests: true, ..Execution::default() }, Ledger::new(), || all);
    let plan = Plan::new(all, &execution, python)?;
    let updater = Updater { plan: &plan, ledger: &ledger, sharing: Sharing::new(&find_all) };
    updater.run_all(&selected, &|| false, &|verdict| {
        if verdict.outcome.code == Code::Fixed || verdict.outcome.code.is_failure() {
            let _ = print(&report::account(&verdict.into()));
        }
    })?;
    print(&summary::list("Updated Files", ledger.changed().iter().map(|path| files::shorten(path).to_string_lossy())))
}

fn trial_name(test: &Test) -> String {
    test.name.replacen(NAME_SEPARATOR, "::", 1)
}

struct Shared {
    harness: Harness,
    plan: Plan<'static>,
    idle: Mutex<Vec<Seat<'static>>>,
}

impl Shared {
    /// Decided before the run, because nextest shows a test as skipped only if the listing says so.
    fn is_ignored(&self, test: &Test) -> bool {
        let is_unsupported = |config: &Config| {
            let script = read_test(&test.source).and_then(|source| Script::parse(&source, config.syntax));
            config.unsupported || script.is_ok_and(|script| matches!(script.why_unsupported(config), Ok(Some(_))))
        };
        test.format.has_script() && is_unsupported(&test.config) && {
            let mut equipped = (*test.config).clone();
            equipped.features.extend(self.harness.required_features.iter().cloned());
            is_unsupported(&equipped)
        }
    }

    fn run(&'static self, test: &Test) -> Result<Completion, Failed> {
        let idle = || self.idle.lock().unwrap_or_else(PoisonError::into_inner);
        let mut seat = idle().pop().unwrap_or_else(|| self.plan.seat(0, &|| false));
        let record = Record::from(self.plan.run_one(test, &mut seat));
        idle().push(seat);
        let reason = record.summary.load();
        match record.code {
            code if code.is_failure() => Err(report::account(&record).into()),
            Code::Unsupported if test.format.has_script() && !self.is_ignored(test) => {
                Err(format!("{reason}, and may not be skipped here").into())
            }
            Code::Unsupported | Code::Skipped => Ok(Completion::ignored_with(reason)),
            _ => Ok(Completion::Completed),
        }
    }
}
