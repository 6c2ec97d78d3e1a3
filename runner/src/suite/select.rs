//! Chooses which of the discovered tests run, and in what order.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use std::num::NonZeroUsize;

use anyhow::{Context, Result, bail, ensure};

use crate::model::event::Shard;
use crate::model::history::History;
use crate::model::test::{Suite, Test};
use crate::settings::{Filter, Order, Selection};
use crate::sys::{files, text};

/// The discovered tests, sorted out.
pub struct Selected {
    /// The tests to run, in order.
    pub tests: Vec<Test>,
    pub excluded: Vec<Test>,
    pub shard: Option<Shard>,
    /// The names of the tests that failed when they last ran.
    pub failed_before: HashSet<String>,
}

impl Selected {
    fn keep(&mut self, mut wanted: impl FnMut(usize, &Test) -> bool) {
        let mut indices = 0..;
        self.excluded.extend(self.tests.extract_if(.., |test| !wanted(indices.next().unwrap_or_default(), test)));
    }
}

/// Selects from `tests`, which are sorted by name. Selecting none is an error unless that is allowed.
pub fn select(tests: Vec<Test>, options: &Selection, load_history: impl Fn(&Suite) -> History) -> Result<Selected> {
    let discovered = tests.len();
    let mut selected = Selected { tests, excluded: Vec::new(), shard: None, failed_before: HashSet::new() };
    let require_some = |selected: &Selected, fault: &str| {
        ensure!(
            !selected.tests.is_empty() || options.allow_empty_runs,
            "{fault}. Use '--allow-empty-runs' to suppress this error."
        );
        Ok(())
    };
    require_some(&selected, "did not discover any tests for the given paths")?;
    // Bazel passes its --test_filter in this variable.
    let from_bazel = std::env::var("TESTBRIDGE_TEST_ONLY").ok().map(|pattern| Filter::new(&pattern));
    let from_bazel = from_bazel.transpose().context("in TESTBRIDGE_TEST_ONLY")?;
    for (filter, wants_match) in [(&options.filter, true), (&from_bazel, true), (&options.filter_out, false)] {
        if let Some(filter) = filter {
            let matches: Result<Vec<_>> = selected.tests.iter().map(|test| filter.matches(&test.name)).collect();
            let matches = matches.with_context(|| format!("in the filter '{}'", filter.written))?;
            selected.keep(|index, _| matches[index] == wants_match);
        }
    }
    require_some(&selected, &format!("filter did not match any tests (of {discovered} discovered)"))?;

    // Shards come before all that depends on local history, so that every machine splits alike.
    if let Some((number, count)) = shard_numbers(options)? {
        let names = selected.tests.iter().flat_map(|test| test.name.bytes().chain([0]));
        selected.shard = Some(Shard { number, count, tests: format!("{:016x}", text::stable_hash(names)) });
        selected.keep(|index, _| index % count == number - 1);
        // Bazel chooses the number of shards without knowing how many tests there are.
        if options.num_shards.is_some() {
            require_some(&selected, &format!("shard {number} of {count} has no tests"))?;
        }
    }

    let mut histories = HashMap::new();
    for suite in selected.tests.iter().map(|test| &test.suite) {
        if !histories.contains_key(suite.exec_root.as_os_str()) {
            histories.insert(suite.exec_root.as_os_str().to_owned(), load_history(suite));
        }
    }
    let last_run = |test: &Test| {
        histories[test.suite.exec_root.as_os_str()].get(test.path_in_suite()).map(|past| (past.failed(), past.elapsed))
    };
    let failed = selected.tests.iter().filter(|test| last_run(test).is_some_and(|(failed, _)| failed));
    selected.failed_before = failed.map(|test| test.name.clone()).collect();
    if options.filter_failed {
        selected.keep(|_, test| last_run(test).is_some_and(|(failed, _)| failed));
        require_some(&selected, "none of these tests failed when it last ran")?;
    }
    match options.order() {
        Order::Lexical => {}
        Order::Random => fastrand::shuffle(&mut selected.tests),
        Order::Smart => selected.tests.sort_by_cached_key(|test| Reverse(last_run(test).unwrap_or_default())),
    }
    selected.keep(|index, _| options.max_tests.is_none_or(|most| index < most.get()));
    Ok(selected)
}

/// This shard's number and the number of shards, from the flags or from Bazel's variables.
fn shard_numbers(options: &Selection) -> Result<Option<(usize, usize)>> {
    let variable = |name: &str| {
        let value = std::env::var(name).ok().map(|value| value.parse::<usize>());
        value.transpose().with_context(|| format!("{name} must be a whole number"))
    };
    let (number, count) = match (options.run_shard.map(NonZeroUsize::get), options.num_shards.map(NonZeroUsize::get)) {
        (Some(number), Some(count)) => (number, count),
        (None, None) => match (variable("TEST_SHARD_INDEX")?, variable("TEST_TOTAL_SHARDS")?) {
            (Some(index), Some(count)) => (index.saturating_add(1), count),
            (None, None) => return Ok(None),
            _ => bail!("TEST_TOTAL_SHARDS and TEST_SHARD_INDEX must be set together"),
        },
        _ => bail!("--num-shards and --run-shard must be used together"),
    };
    ensure!(number <= count, "there is no shard {number} among {count}");
    if let Some(file) = std::env::var_os("TEST_SHARD_STATUS_FILE") {
        files::write(file.as_ref(), b"")?;
    }
    Ok(Some((number, count)))
}
