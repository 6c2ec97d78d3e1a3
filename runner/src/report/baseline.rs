//! The list of known failures: a test's name on each line, and after ` # ` its reason.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use super::summary::list;
use super::{Event, Record, Reporter, print};
use crate::model::config::NAME_SEPARATOR;
use crate::model::outcome::Code;
use crate::sys::{files, text};

const VERSION_PREFIX: &str = "# flint baseline ";
const VERSION: &str = "1";
const GUIDE: &str = "# Known failures, one a line. Add a reason like this:  suite :: path  # why";

/// Known failures.
#[derive(Clone, Default)]
pub struct Baseline {
    entries: BTreeMap<String, Entry>,
    /// The comment lines after the last entry.
    closing_comments: String,
}

#[derive(Clone, Default)]
struct Entry {
    /// The comment lines above it.
    comments: String,
    reason: String,
}

impl Baseline {
    /// Reads a baseline file.
    pub fn read(path: &Path) -> Result<Baseline> {
        let mut entries = BTreeMap::new();
        let mut comments = String::new();
        for (line, number) in text::display(&files::read_text(path)?).lines().map(str::trim).zip(1..) {
            if let Some(version) = line.strip_prefix(VERSION_PREFIX) {
                ensure!(
                    version == VERSION,
                    "{}:{number}: this lit reads baselines of version {VERSION}",
                    path.display()
                );
            } else if line.starts_with('#') {
                comments.extend([line, "\n"].into_iter().filter(|_| line != GUIDE));
            } else if !line.is_empty() {
                let comment = line.match_indices('#').find(|(at, _)| line[..*at].ends_with([' ', '\t']));
                let (name, reason) =
                    comment.map_or((line, ""), |(at, _)| (line[..at].trim_end(), line[at + 1..].trim()));
                ensure!(
                    name.contains(NAME_SEPARATOR),
                    "{}:{number}: expected 'suite :: path', found '{name}'",
                    path.display()
                );
                entries.insert(
                    name.replace(r"\#", "#"),
                    Entry { comments: std::mem::take(&mut comments), reason: reason.into() },
                );
            }
        }
        Ok(Baseline { entries, closing_comments: comments })
    }

    /// Whether `record` is a failure that is not listed.
    pub fn is_new_failure(&self, record: &Record) -> bool {
        record.code().is_failure() && !self.entries.contains_key(&record.name)
    }
}

fn has_passed(record: &Record) -> bool {
    record.code() > Code::Unsupported && !record.code().is_failure()
}

/// Tells how the run differs from a baseline.
pub(super) struct Comparison(pub Baseline);

impl Reporter for Comparison {
    fn report(&mut self, event: &Event<'_>) -> Result<()> {
        let Event::Ended(results) = event else { return Ok(()) };
        let (listed, unlisted): (Vec<_>, Vec<_>) =
            results.records.iter().partition(|record| self.0.entries.contains_key(&record.name));
        let names = |records: &[&'_ Record], wanted: fn(&Record) -> bool| -> Vec<String> {
            records.iter().filter(|record| wanted(record)).map(|record| record.name.clone()).collect()
        };
        let has_failed = |record: &Record| record.code().is_failure();
        let (new, known, fixed) =
            (names(&unlisted, has_failed), names(&listed, has_failed), names(&listed, has_passed));
        let counts = format!("Baseline: {} new, {} known, {} now passing\n", new.len(), known.len(), fixed.len());
        print(&format!("\n{}{}{counts}", list("Baseline Tests That Now Pass", fixed), list("New Failures", new)))
    }
}

/// Writes the baseline after a run. Reasons, and the entries of tests that did not run, are kept.
pub(super) struct Recorder {
    path: PathBuf,
    baseline: Baseline,
}

impl Recorder {
    pub fn new(path: &Path, compared: &Baseline) -> Result<Recorder> {
        Ok(Recorder {
            path: path.into(),
            baseline: if path.is_file() { Baseline::read(path)? } else { compared.clone() },
        })
    }
}

impl Reporter for Recorder {
    fn report(&mut self, event: &Event<'_>) -> Result<()> {
        let Event::Ended(results) = event else { return Ok(()) };
        let Baseline { entries, closing_comments } = &mut self.baseline;
        for record in &results.records {
            if record.code().is_failure() {
                entries.entry(record.name.clone()).or_default();
            } else if has_passed(record) {
                entries.remove(&record.name);
            }
        }
        files::write_with(&self.path, |out| {
            writeln!(out, "{VERSION_PREFIX}{VERSION}\n{GUIDE}")?;
            for (name, Entry { comments, reason }) in entries.iter() {
                writeln!(
                    out,
                    "{comments}{}{}{reason}",
                    name.replace('#', r"\#"),
                    if reason.is_empty() { "" } else { "  # " }
                )?;
            }
            write!(out, "{closing_comments}")
        })?;
        print(&format!("Wrote {} known failures to {}\n", entries.len(), self.path.display()))
    }
}
