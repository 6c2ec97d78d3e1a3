//! Tells a flaky test from one that something has broken or mended.
//!
//! A verdict is a *flip* if it differs from the one before, though the test ran on the same things: the same setup, and no
//! file that it names has changed since that earlier run started. Files are looked at only when a verdict differs, so a
//! steady run pays nothing for this.

use std::collections::{HashMap, HashSet};
use std::ffi::OsString;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, SystemTime};

use walkdir::WalkDir;

use crate::cli::Run;
use crate::model::event::{Record, Verdict};
use crate::model::history::{History, PastVerdict, RanOn};
use crate::model::outcome::{Code, Reuse};
use crate::model::test::{OUTPUT_FOLDER, Test, suites};
use crate::report::history;
use crate::suite::discover::is_hidden;
use crate::suite::select::Selected;
use crate::sys::stamp::Stamp;
use crate::sys::{self, environment, text};
use crate::worker::execute::read_test;
use crate::worker::script::{Script, TestPaths};

/// A folder that a test names counts as changed if it holds more than this.
const MOST_ENTRIES: usize = 2000;

/// Compares the verdicts of one run with those before.
pub struct Flips<'a> {
    start: u64,
    /// By the address of a config.
    setups: HashMap<usize, u32>,
    failed_before: &'a HashSet<String>,
    /// By exec root. Each is read when one of its tests fails, or passes again.
    histories: HashMap<&'a Path, OnceLock<History>>,
    scratch: &'a Path,
}

impl<'a> Flips<'a> {
    /// For a run that starts now.
    pub fn new(selected: &'a Selected, options: &Run, scratch: &'a Path) -> Flips<'a> {
        let start = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_millis() as u64;
        // Those of a rerun, without the program: it may be spelled in many ways.
        let flags = options.rerun.split_once(" -").map_or("", |(_, flags)| flags);
        let expectations = (&options.execution.xfail, &options.execution.xfail_not);
        let mut setups = HashMap::new();
        for Test { suite, config, .. } in &selected.tests {
            setups.entry(Arc::as_ptr(config) as usize).or_insert_with(|| {
                let setup = (flags, expectations, &config.features, &config.environment);
                text::stable_hash(suite.roots.describe(&setup).bytes()) as u32
            });
        }
        let roots = suites(&selected.tests).into_iter().map(|(test, _)| test.suite.exec_root.as_path());
        let histories = roots.map(|root| (root, OnceLock::new())).collect();
        Flips { start, setups, failed_before: &selected.failed_before, histories, scratch }
    }

    /// The record of a verdict, with its place in the test's history.
    pub fn record(&self, verdict: Verdict<'_>) -> Record {
        let test = verdict.test;
        let mut record = Record::from(verdict);
        let ran_on = RanOn { start: self.start, setup: self.setups[&(Arc::as_ptr(&test.config) as usize)] };
        let failed = record.code.is_failure();
        record.past = PastVerdict { failed, is_flip: record.code == Code::FlakyPass, ran_on };
        let has_run = record.code > Code::Unsupported && record.reuse != Some(Reuse::Reused);
        if !has_run || !failed && !self.failed_before.contains(&test.name) {
            return record;
        }
        let history = &self.histories[test.suite.exec_root.as_path()];
        let history = history.get_or_init(|| history::load_quietly(&test.suite));
        let mut past = history.get(test.path_in_suite()).cloned().unwrap_or_default();
        if let Some(last) = past.verdicts.last().filter(|last| last.failed != failed) {
            let since = SystemTime::UNIX_EPOCH + Duration::from_millis(last.ran_on.start);
            record.past.is_flip |= last.ran_on.setup == ran_on.setup && self.is_unchanged(test, since);
        }
        past.push(record.past);
        if failed {
            record.flakiness = past.flakiness().map(Into::into);
        }
        record
    }

    /// Whether this program, the test, its configs, and the files and programs that it names are all as they were.
    fn is_unchanged(&self, test: &Test, since: SystemTime) -> bool {
        let is_settled = |path: &PathBuf| is_settled(path, since);
        std::env::current_exe().is_ok_and(|lit| is_settled(&lit))
            && is_settled(&test.source)
            && self.named_paths(test).is_some_and(|paths| paths.iter().all(is_settled))
            && config_files(test).iter().all(is_settled)
    }

    /// What the words of a test's commands lead to, as a path or as a program, besides what the test makes itself.
    fn named_paths(&self, test: &Test) -> Option<Vec<PathBuf>> {
        if !test.format.has_script() {
            return Some(Vec::new());
        }
        let (config, directory) = (&test.config, test.directory());
        let output_folder = directory.join(OUTPUT_FOLDER);
        let script = Script::parse(&read_test(&test.source).ok()?, config.syntax).ok()?;
        let lines = script.expand(config, &TestPaths::new(&test.source, &output_folder, self.scratch)).ok()?;
        let words = lines.iter().flat_map(|line| line.expanded.split(|c: char| " \t|&;<>(){}=,@'\"".contains(c)));
        let words: HashSet<OsString> = words.filter(|word| !word.is_empty()).map(text::to_os).collect();
        let search_path = config.environment.get(std::ffi::OsStr::new("PATH")).cloned().unwrap_or_default();
        let mut paths = Vec::new();
        for word in words.iter().filter(|word| !sys::bytes(word).starts_with(b"-")) {
            let path = directory.join(word);
            if Path::new(word).is_absolute() || path.is_file() {
                paths.push(path);
            }
            paths.extend(environment::programs(word, &search_path, &directory).next());
        }
        let is_own = |path: &Path| path.starts_with(&output_folder) || path.starts_with(self.scratch);
        paths.retain(|path| !is_own(path) && !sys::is_special(path));
        Some(paths)
    }
}

/// The config files that may bear on a test.
fn config_files(test: &Test) -> Vec<PathBuf> {
    let folders = test.source.ancestors().skip(1).take_while(|folder| folder.starts_with(&test.suite.source_root));
    let names = ["lit.toml", "lit.local.toml", "lit.cfg", "lit.cfg.py", "lit.local.cfg", "lit.local.cfg.py"];
    let beside = folders.flat_map(|folder| names.map(|name| folder.join(name))).filter(|file| file.exists());
    beside.chain(test.suite.config_file.clone()).collect()
}

/// Whether what `path` leads to, or its absence, is older than `since`.
fn is_settled(path: &Path, since: SystemTime) -> bool {
    let is_old = |file: &std::fs::Metadata| Stamp::from(file).was_settled_at(since);
    match (path.symlink_metadata(), path.metadata()) {
        // Runs write their own state into folders, so it is the files in one that count.
        (_, Ok(target)) if target.is_dir() => {
            let entries = WalkDir::new(path).min_depth(1).into_iter();
            let mut entries = entries.filter_entry(|entry| !is_hidden(entry.file_name())).flatten();
            let is_old = |entry: walkdir::DirEntry| entry.path().is_dir() || is_settled(entry.path(), since);
            entries.by_ref().take(MOST_ENTRIES).all(is_old) && entries.next().is_none()
        }
        (Ok(link), Ok(target)) => is_old(&link) && is_old(&target),
        // Removing a file changes its folder.
        (Err(error), _) if error.kind() == ErrorKind::NotFound => {
            path.ancestors().find_map(|folder| folder.metadata().ok()).is_some_and(|folder| is_old(&folder))
        }
        _ => false,
    }
}
