//! Each suite's saved history: `.lit_history` in its exec root.

use std::collections::HashMap;
use std::io::{self, ErrorKind};
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use super::Reporter;
use crate::model::event::{Event, Record};
use crate::model::history::{History, LastRun};
use crate::model::outcome::Reuse;
use crate::model::test::Suite;
use crate::sys::console::warn;
use crate::sys::files;

const FILE_NAME: &str = ".lit_history";
const HEADER: &str = "flint history 1";

/// The saved history. If it is damaged, warns and starts afresh.
pub fn load(suite: &Suite) -> History {
    let path = suite.exec_root.join(FILE_NAME);
    read(&path).unwrap_or_else(|error| {
        warn(format_args!("ignoring the damaged saved state in {}: {error:#}", path.display()));
        History::default()
    })
}

fn read(path: &Path) -> Result<History> {
    let mut history = History::default();
    if !path.exists() {
        return Ok(history);
    }
    let content = std::fs::read_to_string(path)?;
    let mut lines = content.lines();
    ensure!(lines.next() == Some(HEADER), "it does not start with '{HEADER}'");
    ensure!(content.ends_with('\n'), "it is cut short");
    for (line, number) in lines.zip(2..) {
        let (test, run) = parse_line(line).with_context(|| format!("line {number} is malformed"))?;
        history.insert(test.into(), run);
    }
    Ok(history)
}

fn parse_line(line: &str) -> Option<(&str, LastRun)> {
    let (verdict, rest) = line.split_once(' ')?;
    let (microseconds, test) = rest.split_once(' ')?;
    let failed = match verdict {
        "pass" => false,
        "fail" => true,
        _ => return None,
    };
    Some((test, LastRun { failed, elapsed: Duration::from_micros(microseconds.parse().ok()?) }))
}

/// Adds `records` to the saved history. What other runs have saved meanwhile is kept.
fn save(exec_root: &Path, records: &[&Record]) -> Result<()> {
    let path = exec_root.join(FILE_NAME);
    let _lock = files::lock_for_change(&path);
    let saved = read(&path).unwrap_or_default();
    let mut all: HashMap<&str, LastRun> = saved.iter().map(|(test, run)| (test.as_str(), *run)).collect();
    for record in records {
        let run = all.entry(record.split_name().1).or_default();
        run.failed = record.code.is_failure();
        // The time is wanted for when the test has to run again.
        if record.reuse != Some(Reuse::Reused) {
            run.elapsed = record.timing.elapsed;
        }
    }
    files::write_with(&path, |out| {
        writeln!(out, "{HEADER}")?;
        for (test, run) in all {
            writeln!(out, "{} {} {test}", if run.failed { "fail" } else { "pass" }, run.elapsed.as_micros())?;
        }
        Ok(())
    })
}

/// Saves the histories at the end of a run.
pub struct HistoryKeeper;

impl Reporter for HistoryKeeper {
    fn report(&mut self, event: &Event<'_>) -> Result<()> {
        let Event::Ended(results) = event else { return Ok(()) };
        let mut by_root: HashMap<_, Vec<&Record>> = HashMap::new();
        for record in results.records.iter().filter(|record| record.has_verdict()) {
            if let Some(suite) = &record.suite {
                by_root.entry(suite.exec_root.as_os_str()).or_default().push(record);
            }
        }
        for (exec_root, records) in by_root {
            match save(exec_root.as_ref(), &records) {
                Err(error) if is_out_of_space(&error) => return Err(error),
                // A file that belongs to another user says nothing against the verdicts.
                Err(error) => warn(format_args!("{error:#}")),
                Ok(()) => {}
            }
        }
        Ok(())
    }
}

fn is_out_of_space(error: &anyhow::Error) -> bool {
    let kind = error.downcast_ref().map(io::Error::kind);
    matches!(kind, Some(ErrorKind::StorageFull | ErrorKind::QuotaExceeded | ErrorKind::FileTooLarge))
}
