//! The tests in formats that only Python lit can run.

use std::collections::HashMap;
use std::time::Duration;

use anyhow::{Context, Result};

use crate::model::config::Test;
use crate::model::outcome::{Code, Outcome};
use crate::report::{Record, warn};
use crate::settings::Execution;
use crate::suite::python::Bridge;
use crate::sys::{self, text};
use crate::worker::explain;

/// Has Python lit run the tests that only it can. They come first, because only then is their number known.
pub fn run_foreign(tests: &[Test], bridge: Option<Bridge>, execution: &Execution) -> Result<Vec<Record>> {
    if tests.is_empty() || execution.no_execute {
        return Ok(tests.iter().map(|test| Record::not_run(test, Code::Pass)).collect());
    }
    let has_native_flags = execution.repeat.is_some()
        || execution.max_retries_per_test.is_some()
        || execution.update_tests
        || execution.exclude_xfail
        || !execution.unsupported.is_empty()
        || !execution.unsupported_not.is_empty();
    if has_native_flags {
        warn(format_args!("repeats, retries, updates and exclusions do not apply to the tests that Python lit runs"));
    }
    let numbers: Vec<_> = tests.iter().filter_map(|test| test.foreign).collect();
    let results = match bridge.context("Python is no longer running")?.run(&numbers, &execution.for_python_lit()) {
        Err(_) if sys::interrupt().is_some() => {
            return Ok(tests.iter().map(|test| Record::not_run(test, Code::Skipped)).collect());
        }
        results => results?,
    };
    let sources: HashMap<_, _> = tests.iter().map(|test| (&test.name, &test.source)).collect();
    let mut start = Duration::ZERO;
    let records = results.into_iter().map(|result| {
        let code = Code::from_name(&result.code).unwrap_or(if result.is_failure { Code::Fail } else { Code::Pass });
        let output = text::display(&result.output).into_owned();
        let summary = if code.is_failure() { explain::excerpt(output.as_bytes()) } else { String::new() };
        let elapsed = Duration::try_from_secs_f64(result.elapsed).unwrap_or_default();
        start += elapsed;
        let source = sources.get(&result.name).map(|source| source.to_path_buf()).unwrap_or_default();
        let outcome = Outcome { code, summary, transcript: output, ..Outcome::default() };
        Record {
            name: result.name,
            source,
            outcome,
            start: start - elapsed,
            elapsed,
            worker: execution.worker_count(),
            ..Record::default()
        }
    });
    Ok(records.collect())
}
