//! The list of known failures.
//!
//! A line has a test's name, then in brackets how it fails unless that is a wrong result, then after ` # ` a reason. A line
//! `[suite in place]` says which suite of that name the entries below it are for. Version 1 has names and reasons only.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, ensure};

use super::Reporter;
use super::summary::list;
use crate::model::event::{Event, Record};
use crate::model::failure::FailureKind;
use crate::model::outcome::Code;
use crate::model::test::NAME_SEPARATOR;
use crate::sys::console::print;
use crate::sys::{files, text};

const VERSION_PREFIX: &str = "# flint baseline ";
const VERSION: u32 = 2;
const GUIDE: &str = "# Known failures, one a line. Add a reason like this:  suite :: path  # why";

/// The mark of each way to fail. `None` stands for all of them.
const MARKS: [(&str, Option<FailureKind>); 6] = [
    (" [miscompile]", Some(FailureKind::Miscompile)),
    (" [crash]", Some(FailureKind::Crash)),
    (" [timeout]", Some(FailureKind::Timeout)),
    (" [unresolved]", Some(FailureKind::Unresolved)),
    (" [xpass]", Some(FailureKind::Xpass)),
    (" [any]", None),
];

/// By the name of a suite of the run: each place that such a suite is in, with its whole path if that is known.
pub type Places = BTreeMap<String, BTreeMap<Arc<str>, PathBuf>>;

/// Known failures.
#[derive(Clone, Default)]
pub struct Baseline {
    entries: BTreeMap<Key, Entry>,
    /// The comment lines after the last entry.
    closing_comments: String,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Key {
    suite: String,
    /// Without one, the entry is for any suite of the name.
    place: Option<Arc<str>>,
    path: String,
}

#[derive(Clone, Default)]
struct Entry {
    /// The comment lines above it.
    comments: String,
    kind: Option<FailureKind>,
    reason: String,
}

/// The place that this run has for the suite which a baseline has at `written`.
fn place_in_this_run(suite: &str, written: &str, suites: &Places) -> Arc<str> {
    // Outside a repository, places depend on the current folder. The one suite of the name is recognised by its path.
    if let Some(places) = suites.get(suite)
        && places.len() == 1
        && let Some((place, path)) = places.first_key_value()
        && (written == "." || path.ends_with(written))
    {
        return Arc::clone(place);
    }
    written.into()
}

impl Baseline {
    /// Reads a baseline file, for a run of `suites`.
    pub fn read(path: &Path, suites: &Places) -> Result<Baseline> {
        let (mut baseline, mut comments) = (Baseline::default(), String::new());
        let (mut version, mut places) = (1, BTreeMap::new());
        let content = text::display(&files::read_text(path)?).into_owned();
        for (line, number) in content.lines().map(str::trim).zip(1..) {
            let here = || format!("{}:{number}", path.display());
            let heading = line.strip_prefix('[').and_then(|line| line.strip_suffix(']')?.split_once(" in "));
            if let Some(written) = line.strip_prefix(VERSION_PREFIX) {
                version = written.parse().unwrap_or(0);
                ensure!(
                    (1..=VERSION).contains(&version),
                    "{}: this lit reads baselines up to version {VERSION}",
                    here()
                );
            } else if line.starts_with('#') {
                if line != GUIDE {
                    comments.extend([line, "\n"]);
                }
            } else if let Some((suite, place)) = heading.filter(|_| !line.contains(NAME_SEPARATOR)) {
                places.insert(suite, place);
            } else if !line.is_empty() {
                let (name, kind, reason) = parse_entry(line, version);
                let Some((suite, test)) = name.split_once(NAME_SEPARATOR) else {
                    anyhow::bail!("{}: expected 'suite :: path', found '{name}'", here());
                };
                let place = places.get(suite).map(|written| place_in_this_run(suite, written, suites));
                let entry = Entry { comments: std::mem::take(&mut comments), kind, reason: reason.into() };
                baseline.entries.insert(Key { suite: suite.into(), place, path: test.into() }, entry);
            }
        }
        Ok(Baseline { closing_comments: comments, ..baseline })
    }

    /// The key of the entry that is about `record`, if there is one.
    fn key_of(&self, record: &Record) -> Option<Key> {
        if self.entries.is_empty() {
            return None;
        }
        let own = own_key(record);
        let anywhere = Key { place: None, ..own.clone() };
        if record.place.is_none() && !self.entries.contains_key(&anywhere) {
            // A report of version 1 does not say where its suites are.
            return self.entries.keys().find(|key| key.suite == own.suite && key.path == own.path).cloned();
        }
        [own, anywhere].into_iter().find(|key| self.entries.contains_key(key))
    }

    /// Whether `record` is a failure that is not listed, or is listed as failing in a milder way.
    pub fn is_new_failure(&self, record: &Record) -> bool {
        let Some(kind) = record.failure_kind() else { return false };
        match self.key_of(record).map(|key| self.entries[&key].kind) {
            None => true,
            Some(None) => false,
            Some(Some(FailureKind::Crash | FailureKind::Timeout | FailureKind::Miscompile))
                if kind == FailureKind::Wrong =>
            {
                false
            }
            Some(Some(listed)) => listed != kind,
        }
    }

    fn write(&self, out: &mut dyn std::io::Write) -> std::io::Result<()> {
        writeln!(out, "{VERSION_PREFIX}{VERSION}\n{GUIDE}")?;
        let mut headings = BTreeSet::new();
        for (Key { suite, place, path }, Entry { comments, kind, reason }) in &self.entries {
            if let Some(place) = place
                && headings.insert((suite, place))
            {
                writeln!(out, "[{suite} in {place}]")?;
            }
            let name = format!("{suite}{NAME_SEPARATOR}{path}").replace('#', r"\#").replace(" [", r" \[");
            let mark = MARKS.iter().find(|(_, marked)| marked == kind).map_or("", |(mark, _)| mark);
            writeln!(out, "{comments}{name}{mark}{}{reason}", if reason.is_empty() { "" } else { "  # " })?;
        }
        write!(out, "{}", self.closing_comments)
    }
}

fn own_key(record: &Record) -> Key {
    let (suite, path) = record.split_name();
    Key { suite: suite.into(), place: record.place.clone(), path: path.into() }
}

/// The name, the way of failing and the reason on a line.
fn parse_entry(line: &str, version: u32) -> (String, Option<FailureKind>, &str) {
    let comment = line.match_indices('#').find(|(at, _)| line[..*at].ends_with([' ', '\t']));
    let (name, reason) = comment.map_or((line, ""), |(at, _)| (line[..at].trim_end(), line[at + 1..].trim()));
    if version == 1 {
        return (name.replace(r"\#", "#"), None, reason);
    }
    let marked = MARKS.iter().find_map(|(mark, kind)| Some((name.strip_suffix(mark)?.trim_end(), *kind)));
    let (name, kind) = marked.unwrap_or((name, Some(FailureKind::Wrong)));
    (name.replace(r"\#", "#").replace(r" \[", " ["), kind, reason)
}

fn has_passed(record: &Record) -> bool {
    record.code > Code::Unsupported && !record.code.is_failure()
}

/// Tells how the run differs from a baseline.
pub(super) struct Comparison(pub Baseline);

impl Reporter for Comparison {
    fn report(&mut self, event: &Event<'_>) -> Result<()> {
        let Event::Ended(results) = event else { return Ok(()) };
        let (mut new, mut known, mut fixed) = (Vec::new(), 0, Vec::new());
        for record in &results.records {
            let is_listed = self.0.key_of(record).is_some();
            if self.0.is_new_failure(record) {
                new.push(format!(
                    "{}{}",
                    record.name,
                    if is_listed { " (listed, but fails in another way now)" } else { "" }
                ));
            } else if record.code.is_failure() {
                known += 1;
            } else if is_listed && has_passed(record) && !results.is_dry_run {
                fixed.push(&record.name);
            }
        }
        let counts = format!("Baseline: {} new, {known} known, {} now passing\n", new.len(), fixed.len());
        print(&format!("\n{}{}{counts}", list("Baseline Tests That Now Pass", fixed), list("New Failures", new)))
    }
}

/// Writes the baseline after a run. Reasons, and the entries of tests that did not run, are kept.
pub(super) struct Recorder {
    path: PathBuf,
    /// What to start from if there is no file yet.
    compared: Baseline,
    suites: Places,
}

impl Recorder {
    pub fn new(path: &Path, compared: &Baseline, suites: &Places) -> Result<Recorder> {
        let recorder = Recorder { path: path.into(), compared: compared.clone(), suites: suites.clone() };
        // A fault in the file is better heard of before the run.
        recorder.read()?;
        Ok(recorder)
    }

    fn read(&self) -> Result<Baseline> {
        if self.path.is_file() { Baseline::read(&self.path, &self.suites) } else { Ok(self.compared.clone()) }
    }
}

impl Reporter for Recorder {
    fn report(&mut self, event: &Event<'_>) -> Result<()> {
        let Event::Ended(results) = event else { return Ok(()) };
        // Another run, or the user, may have written to the file since this run started.
        let _lock = files::lock_for_change(&self.path);
        let mut baseline = self.read()?;
        for record in &results.records {
            let kind = record.failure_kind();
            if kind.is_none() && (!has_passed(record) || results.is_dry_run) {
                continue;
            }
            let old = baseline.key_of(record).and_then(|key| baseline.entries.remove(&key));
            if kind.is_some() {
                baseline.entries.insert(own_key(record), Entry { kind, ..old.unwrap_or_default() });
            }
        }
        files::write_with(&self.path, |out| baseline.write(out))?;
        print(&format!("Wrote {} known failures to {}\n", baseline.entries.len(), self.path.display()))
    }
}
