//! Each suite's saved history: `.lit_history` in its exec root.
//!
//! ```text
//! flint history 2
//! on 1766834896123 9f3a01c2
//! on 1766834911870 9f3a01c2
//! p0,F1 1520 sub/a.ll
//! ```
//!
//! An `on` line says what verdicts were reached on: the start of a run, and the hash of a setup. A test's line has its last
//! verdicts, its time in microseconds and its path. A verdict is `p` or `f`, in capitals for a flip, and the number of an
//! `on` line. Version 1 has no `on` lines, and one verdict, `pass` or `fail`.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, HashMap};
use std::io::{self, ErrorKind, Write};
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use super::Reporter;
use crate::model::event::{Event, Record};
use crate::model::history::{History, Past, PastVerdict, RanOn};
use crate::model::outcome::{Code, Reuse};
use crate::model::test::Suite;
use crate::sys::console::warn;
use crate::sys::files;

const FILE_NAME: &str = ".lit_history";
const HEADER: &str = "flint history 2";
const FIRST_HEADER: &str = "flint history 1";

/// The saved history. If it is damaged, warns and starts afresh.
pub fn load(suite: &Suite) -> History {
    let path = suite.exec_root.join(FILE_NAME);
    read(&path).unwrap_or_else(|error| {
        warn(format_args!("ignoring the damaged saved state in {}: {error:#}", path.display()));
        History::default()
    })
}

/// The same, for a run that has been warned.
pub fn load_quietly(suite: &Suite) -> History {
    read(&suite.exec_root.join(FILE_NAME)).unwrap_or_default()
}

fn read(path: &Path) -> Result<History> {
    let mut history = History::default();
    if !path.exists() {
        return Ok(history);
    }
    let content = std::fs::read_to_string(path)?;
    let mut lines = content.lines();
    ensure!(matches!(lines.next(), Some(HEADER | FIRST_HEADER)), "it does not start with '{HEADER}'");
    ensure!(content.ends_with('\n'), "it is cut short");
    let mut runs = Vec::new();
    for (line, number) in lines.zip(2..) {
        let malformed = || format!("line {number} is malformed");
        if let Some(run) = line.strip_prefix("on ") {
            runs.push(parse_run(run).with_context(malformed)?);
        } else {
            let (test, past) = parse_test(line, &runs).with_context(malformed)?;
            history.insert(test.into(), past);
        }
    }
    Ok(history)
}

fn parse_run(text: &str) -> Option<RanOn> {
    let (start, setup) = text.split_once(' ')?;
    Some(RanOn { start: start.parse().ok()?, setup: u32::from_str_radix(setup, 16).ok()? })
}

fn parse_test<'a>(line: &'a str, runs: &[RanOn]) -> Option<(&'a str, Past)> {
    // A search for one character is slow to start, and a search for one of a list is not.
    let (verdicts, rest) = line.split_once([' '])?;
    let (microseconds, test) = rest.split_once([' '])?;
    let verdicts = verdicts.split([',']).map(|word| parse_verdict(word, runs)).collect::<Option<_>>()?;
    Some((test, Past { verdicts, elapsed: Duration::from_micros(microseconds.parse().ok()?) }))
}

fn parse_verdict(word: &str, runs: &[RanOn]) -> Option<PastVerdict> {
    if word == "pass" || word == "fail" {
        return Some(PastVerdict { failed: word == "fail", ..PastVerdict::default() });
    }
    let (letter, number) = word.split_at_checked(1)?;
    let (failed, is_flip) = match letter {
        "p" => (false, false),
        "P" => (false, true),
        "f" => (true, false),
        "F" => (true, true),
        _ => return None,
    };
    Some(PastVerdict { failed, is_flip, ran_on: *runs.get(number.parse::<usize>().ok()?)? })
}

/// Adds `records` to the saved history. What other runs have saved meanwhile is kept.
fn save(exec_root: &Path, records: &[&Record]) -> Result<()> {
    let path = exec_root.join(FILE_NAME);
    let _lock = files::lock_for_change(&path);
    let mut history = read(&path).unwrap_or_default();
    history.reserve(records.len().saturating_sub(history.len()));
    for record in records {
        let past = history.entry(record.split_name().1.into()).or_default();
        let is_reused = record.reuse == Some(Reuse::Reused);
        // The time is wanted for when the test has to run again.
        if !is_reused {
            past.elapsed = record.timing.elapsed;
        }
        if record.code > Code::Unsupported && !is_reused {
            past.push(record.past);
        } else if past.failed() || past.verdicts.is_empty() {
            // It no longer counts as failed, but it ran on nothing.
            past.push(PastVerdict::default());
        }
    }
    files::write_with(&path, |out| write(&history, out))
}

fn write(history: &History, out: &mut dyn Write) -> io::Result<()> {
    writeln!(out, "{HEADER}")?;
    let mut numbers: BTreeMap<RanOn, String> = BTreeMap::new();
    let mut line = String::new();
    for (test, past) in history {
        line.clear();
        for verdict in &past.verdicts {
            let count = numbers.len();
            if let Entry::Vacant(new) = numbers.entry(verdict.ran_on) {
                writeln!(out, "on {} {:08x}", verdict.ran_on.start, verdict.ran_on.setup)?;
                new.insert(count.to_string());
            }
            let letter = match (verdict.failed, verdict.is_flip) {
                (false, false) => ",p",
                (false, true) => ",P",
                (true, false) => ",f",
                (true, true) => ",F",
            };
            line.extend([letter, &numbers[&verdict.ran_on]]);
        }
        writeln!(out, "{} {} {test}", &line[1..], past.elapsed.as_micros())?;
    }
    Ok(())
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
