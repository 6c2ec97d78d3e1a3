//! `lit PATH...`: config, discovery, selection, execution and reports, in that order.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, PoisonError};
use std::time::Instant;

use anyhow::Result;
use clap::ValueEnum;

use super::run_foreign;
use crate::cli::Run;
use crate::model::config;
use crate::model::outcome::Code;
use crate::report::{self, Audience, Event, HistoryKeeper, Record, Results, warn};
use crate::run::schedule::Plan;
use crate::settings::{Level, Setup};
use crate::suite::discover::{Discovered, discover};
use crate::suite::python::Bridge;
use crate::suite::select::{Selected, select};
use crate::sys::scratch::Scratch;
use crate::sys::{self, text};

/// Runs the command, and returns its exit code.
pub fn main(options: &Run) -> Result<u8> {
    report::set_diagnostics(options.display.diagnostic_level);
    let scratch = Scratch::new()?;
    if options.watch {
        return super::watch::main(options, &scratch);
    }
    let Discovered { tests, bridge } = discover(&options.inputs, &options.setup, &scratch)?;
    if options.show_suites || options.show_tests || options.show_used_features {
        return super::show::listings(&tests, options);
    }
    let selected = select(tests, &options.selection)?;
    if options.show_commands {
        return super::show::commands(&selected.tests, &scratch);
    }
    let (results, code) = run_selected(selected, bridge, options, &scratch)?;
    match &options.compare_with {
        Some(other) if !results.interrupted => super::compare::main(other, &results, options, &scratch),
        _ => Ok(code),
    }
}

/// Runs tests and reports them. Returns the results and the exit code.
pub fn run_selected(
    selected: Selected,
    bridge: Option<Bridge>,
    options: &Run,
    scratch: &Scratch,
) -> Result<(Results, u8)> {
    let Selected { mut tests, excluded, shard } = selected;
    let (start, execution) = (Instant::now(), &options.execution);
    let mut audience = Audience::new(&options.display, &options.reports, rerun_command(&options.setup))?;
    if !execution.skip_test_time_recording && !execution.no_execute {
        audience.add(HistoryKeeper::new(&tests));
    }
    let mut plan = Plan::new(&tests, execution, scratch)?;
    plan.template.wants_inputs = options.watch;
    plan.template.wants_transcript = options.display.transcripts() == Level::All
        || options.reports.output.is_some()
        || options.reports.html_report.is_some();

    let foreign: Vec<_> = tests.extract_if(.., |test| test.foreign.is_some()).collect();
    let foreign = run_foreign(&foreign, bridge, execution)?;
    let total = tests.len() + foreign.len();
    let workers = execution.worker_count().min(total);
    audience.tell(&Event::Started { selected: total, discovered: total + excluded.len(), workers });

    let is_stopped = AtomicBool::new(audience.has_failed());
    let shared = Mutex::new((audience, Vec::with_capacity(total + excluded.len()), 0));
    let finished = |record: Record| {
        let (audience, records, failures) = &mut *shared.lock().unwrap_or_else(PoisonError::into_inner);
        audience.tell(&Event::Finished(&record));
        *failures += usize::from(audience.is_new_failure(&record));
        if audience.has_failed() || execution.max_failures.is_some_and(|most| *failures >= most.get()) {
            is_stopped.store(true, Ordering::Relaxed);
        }
        records.push(record);
    };
    let time_limit = execution.max_time.and_then(config::timeout);
    let should_stop = || {
        is_stopped.load(Ordering::Relaxed)
            || sys::interrupt().is_some()
            || time_limit.is_some_and(|limit| start.elapsed() > limit)
    };
    foreign.into_iter().for_each(finished);
    let unstarted = plan.run_all(&tests, workers.min(tests.len()), &should_stop, &finished)?;

    let (audience, mut records, _) = shared.into_inner().unwrap_or_else(PoisonError::into_inner);
    records.extend(unstarted.into_iter().map(|test| Record::not_run(test, Code::Skipped)));
    records.extend(excluded.iter().map(|test| Record::not_run(test, Code::Excluded)));
    records.sort_unstable_by(|one, other| one.name.cmp(&other.name));
    let results = Results { records, elapsed: start.elapsed(), shard, interrupted: sys::interrupt().is_some() };
    if let skipped @ 1.. = results.records.iter().filter(|record| record.code() == Code::Skipped).count() {
        let cause = match () {
            () if results.interrupted => "interrupted",
            () if audience.has_failed() => "cannot report",
            () if is_stopped.into_inner() => "reached the maximum number of test failures",
            () => "reached the time limit",
        };
        warn(format_args!("{cause}, skipping the {skipped} remaining tests"));
    }
    let code = audience.conclude(&results);
    Ok((results, code))
}

/// This program with the flags that decide how a test runs.
fn rerun_command(setup: &Setup) -> String {
    let mut words = vec![text::quote(std::env::args_os().next().unwrap_or_else(|| "lit".into()))];
    let mut add = |flag: &str, value: &std::ffi::OsStr| words.push(format!("{flag}{}", text::quote(value)));
    let paths = [("--config=", &setup.config), ("--python=", &setup.python), ("--lit-package=", &setup.lit_package)];
    paths.into_iter().for_each(|(flag, path)| path.iter().for_each(|path| add(flag, path.as_ref())));
    setup.path.iter().for_each(|folder| add("--path=", folder.as_ref()));
    setup.parameters.iter().for_each(|parameter| add("-D", parameter.as_ref()));
    setup.builtin.iter().for_each(|tool| add("--builtin=", tool.name().as_ref()));
    setup.warm_start.iter().for_each(|tool| add("--warm-start=", tool.as_ref()));
    setup.timeout.iter().for_each(|seconds| add("--timeout=", seconds.to_string().as_ref()));
    let choices = [
        ("--compiler=", setup.compiler.and_then(|value| value.to_possible_value())),
        ("--syntax=", setup.syntax.and_then(|value| value.to_possible_value())),
    ];
    choices.into_iter().for_each(|(flag, value)| value.iter().for_each(|value| add(flag, value.get_name().as_ref())));
    if setup.config_prefix != "lit" {
        add("--config-prefix=", setup.config_prefix.as_ref());
    }
    words.extend(setup.strict.then(|| "--strict".into()));
    words.join(" ")
}
