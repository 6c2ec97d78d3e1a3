//! `lit PATH...`: config, discovery, selection, execution and reports, in that order.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::time::Instant;

use anyhow::{Result, ensure};

use super::flips::Flips;
use crate::cli::Run;
use crate::model::config::{self, Syntax};
use crate::model::event::{Event, Record, Results, Verdict};
use crate::model::outcome::{Code, Outcome};
use crate::model::test::{Test, suites};
use crate::report::baseline::Places;
use crate::report::history::{self, HistoryKeeper};
use crate::report::{Audience, summary};
use crate::run::cache::Cache;
use crate::run::remote::{Remote, Servers};
use crate::run::schedule::Plan;
use crate::run::update::{Ledger, Sharing, Updater};
use crate::settings::{Level, Order, Setup};
use crate::store::Store;
use crate::suite::discover::{Discovered, discover};
use crate::suite::registry;
use crate::suite::select::{Selected, select};
use crate::sys::console::{self, Severity, warn};
use crate::sys::mailbox::ForkServer;
use crate::sys::scratch::Scratch;
use crate::sys::{self, files};

/// Runs the command, and returns its exit code.
pub fn main(options: &Run) -> Result<u8> {
    console::show_down_to(options.display.remarks());
    let only_shows = options.show_suites || options.show_tests || options.show_used_features || options.show_commands;
    let is_json = options.display.messages.claim_output();
    ensure!(!is_json || !only_shows && options.wrap.is_none(), "--message-format=json needs tests to run and report");
    let scratch = Scratch::new()?;
    if let Some(wrapper) = &options.wrap {
        return super::wrap::main(wrapper, options, &scratch);
    }
    if options.watch {
        return super::watch::main(options, &scratch);
    }
    let Discovered { tests, python, .. } = discover(&options.inputs, &options.setup, &scratch)?;
    if options.show_suites || options.show_tests || options.show_used_features {
        return super::show::listings(&tests, options);
    }
    let selected = select(tests, &options.selection, history::load)?;
    if options.show_commands {
        return super::show::commands(&selected.tests, &scratch);
    }
    let (results, code) = run_selected(&selected, python.as_ref(), options, &scratch, &|_| {})?;
    drop(python);
    match &options.compare_with {
        Some(other) if !results.interrupted => {
            let comparison = super::compare::main(other, &results, options, &scratch)?;
            // Tests may fail on both sides, but a report that is missing is missing.
            Ok(if code == 2 { code } else { comparison })
        }
        _ => Ok(code),
    }
}

/// What is gathered as tests finish.
struct Tally<'a> {
    audience: Audience<'a>,
    records: Vec<Record>,
    new_failures: usize,
    /// Each remark, with how many tests made it and the name of the first.
    notes: BTreeMap<(Severity, String), (usize, String)>,
}

impl Tally<'_> {
    fn add(&mut self, record: Record, notes: Vec<(Severity, String)>) {
        for note in notes {
            self.notes.entry(note).or_insert_with(|| (0, record.name.clone())).0 += 1;
        }
        self.audience.tell(&Event::Finished(&record));
        self.new_failures += usize::from(self.audience.is_new_failure(&record));
        self.records.push(record);
    }
}

/// Runs tests and reports them, and shows each verdict to `witness`. Returns the results and the exit code.
pub fn run_selected(
    selected: &Selected,
    python: Option<&ForkServer>,
    options: &Run,
    scratch: &Scratch,
    witness: &(dyn Fn(&Verdict<'_>) + Sync),
) -> Result<(Results, u8)> {
    let Selected { tests, excluded, shard, failed_before } = selected;
    let (start, execution, reports) = (Instant::now(), &options.execution, &options.reports);
    let mut places = Places::new();
    for (Test { suite, .. }, _) in suites(tests).into_iter().chain(suites(excluded)) {
        places.entry(suite.name.clone()).or_default().insert(Arc::clone(&suite.place), suite.source_root.clone());
        registry::remember(suite);
    }
    warn_of_idle_flags(tests, &options.setup);
    let servers = Servers::connect(&options.remote)?;
    let mut audience = Audience::new(&options.display, reports, options.rerun.clone(), &places)?;
    if !execution.skip_test_time_recording && !execution.no_execute {
        audience.add(HistoryKeeper);
    }
    let uses_cache = tests.iter().any(|test| test.config.uses_cache);
    let store = if uses_cache { Some(Store::at(&options.setup.cache_folder())) } else { None };
    let mut cache = store.as_ref().map(|store| Cache::new(store, failed_before));
    if let Some(cache) = &mut cache {
        (cache.selects_affected, cache.explains) = (options.setup.affected, options.display.explain_cache);
        cache.shelf = servers.shelf();
    }
    let mut plan = Plan::new(tests, execution, python)?;
    (plan.cache, plan.may_reorder) = (cache.as_ref(), options.selection.order() == Order::Smart);
    let remote = Remote::new(&servers, tests, execution, python, scratch, history::load)?;
    plan.remote = remote.as_ref().map(Remote::dispatcher);
    plan.options.wants_mentions |= options.watch;
    plan.options.observe = options.watch;
    plan.options.wants_transcript = options.display.transcripts() == Level::All
        || [&reports.output, &reports.html_report, &reports.resultdb_output].iter().any(|file| file.is_some());
    let (total, workers) = (tests.len() + excluded.len(), plan.worker_count().min(tests.len()));
    audience.tell(&Event::Started { selected: tests.len(), discovered: total, workers });

    let is_stopped = AtomicBool::new(audience.has_failed());
    let tally =
        Mutex::new(Tally { audience, records: Vec::with_capacity(total), new_failures: 0, notes: BTreeMap::new() });
    let flips = Flips::new(selected, options, scratch.root());
    let finished = |mut verdict: Verdict<'_>| {
        witness(&verdict);
        if let Some(remote) = &remote {
            remote.count(&verdict.outcome);
        }
        let notes = std::mem::take(&mut verdict.outcome.notes);
        let record = flips.record(verdict);
        let mut tally = tally.lock().unwrap_or_else(PoisonError::into_inner);
        tally.add(record, notes);
        if tally.audience.has_failed() || execution.max_failures.is_some_and(|most| tally.new_failures >= most.get()) {
            is_stopped.store(true, Ordering::Relaxed);
        }
    };
    let time_limit = execution.max_time.and_then(config::timeout);
    let should_stop = || {
        is_stopped.load(Ordering::Relaxed)
            || sys::interrupt().is_some()
            || time_limit.is_some_and(|limit| start.elapsed() > limit)
    };
    let ledger = Ledger::new();
    if execution.update_tests && !execution.no_execute {
        let whole_suites = OnceLock::new();
        let find_all = || whole_suites.get_or_init(|| discover_whole_suites(tests, options, scratch)).tests.as_slice();
        let updater = Updater { plan: &plan, ledger: &ledger, sharing: Sharing::new(&find_all) };
        updater.run_all(tests, &should_stop, &finished)?;
    } else {
        plan.run_all(tests, &should_stop, &finished)?;
    }

    if let Some(store) = &store {
        store.settle(options.setup.cache_size.saturating_mul(1 << 20));
        if let Some(error) = store.fault() {
            warn(format_args!("cannot write to the cache in {}: {error}", store.folder().display()));
        }
    }

    let Tally { audience, mut records, notes, .. } = tally.into_inner().unwrap_or_else(PoisonError::into_inner);
    assert_eq!(records.len(), tests.len(), "each selected test has one record");
    records.extend(
        excluded.iter().map(|test| Record::not_run(test, Outcome { code: Code::Excluded, ..Outcome::default() })),
    );
    records.sort_unstable_by(|one, other| one.identity().cmp(&other.identity()));
    let interrupted = sys::interrupt().is_some();
    let judged = records.iter().filter(|record| record.has_verdict() || record.reuse.is_some()).count();
    let results = Results {
        records,
        judged,
        elapsed: start.elapsed(),
        shard: shard.clone(),
        interrupted,
        is_dry_run: execution.no_execute,
        rerun: options.rerun.clone(),
    };
    for ((severity, message), (count, first)) in notes {
        let others = if count > 1 { format!(" and {} more", count - 1) } else { String::new() };
        console::remark(severity, "", format_args!("{message} ({first}{others})"));
    }
    if let skipped @ 1.. = results.records.iter().filter(|record| record.was_stopped).count() {
        let cause = if interrupted {
            "interrupted"
        } else if audience.has_failed() {
            "cannot report"
        } else if is_stopped.into_inner() {
            "reached the maximum number of test failures"
        } else {
            "reached the time limit"
        };
        warn(format_args!("{cause}, skipping the {skipped} remaining tests"));
    }
    let updated = ledger.changed();
    let listed = console::print(&summary::list(
        "Updated Files",
        updated.iter().map(|path| files::shorten(path).to_string_lossy()),
    ));
    let mut code = audience.conclude(&results);
    if let Some(remote) = &remote
        && let Err(error) = remote.conclude(options.display.quiet)
    {
        console::complain(&error);
        code = 2;
    }
    listed?;
    Ok((results, code))
}

/// Says so if a speed flag can have no effect on any test.
fn warn_of_idle_flags(tests: &[Test], setup: &Setup) {
    if setup.fast && setup.vg {
        warn(format_args!("--fast cannot apply under --vg"));
    }
    let mut scripts = tests.iter().filter(|test| test.format.has_script());
    if (!setup.warm_start.is_empty() || !setup.builtin.is_empty()) && scripts.next().is_none() {
        return warn(format_args!("--warm-start and --builtin apply only to tests with RUN lines"));
    }
    for name in &setup.warm_start {
        if tests.iter().all(|test| test.config.syntax != Syntax::Bash && test.config.builtin(name.as_ref()).is_some()) {
            warn(format_args!("--warm-start does not apply to '{name}', which is built in"));
        }
    }
}

/// Every test in the suites of `tests`. Any of them may share a file with one that is updated.
fn discover_whole_suites(tests: &[Test], options: &Run, scratch: &Scratch) -> Discovered {
    let mut tops: Vec<OsString> = Vec::new();
    for (Test { suite, .. }, _) in suites(tests) {
        let config_folder =
            suite.config_file.as_deref().and_then(Path::parent).filter(|_| options.setup.config.is_none());
        tops.push(config_folder.unwrap_or(&suite.source_root).into());
    }
    match console::quietly(|| discover(&tops, &options.setup, scratch)) {
        Ok(mut found) => {
            let known = suites(tests);
            found.tests.retain(|test| known.iter().any(|(first, _)| first.suite.exec_root == test.suite.exec_root));
            found
        }
        Err(error) => {
            warn(format_args!("cannot look for tests that share a file and were not selected: {error:#}"));
            Discovered { tests: tests.to_vec(), ..Discovered::default() }
        }
    }
}
