//! What a run keeps in a suite's exec root, and how two runs share it.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::fs::{File, TryLockError};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use crate::model::config::Suite;
use crate::report::warn;
use crate::sys::{self, files, text};

const OUTPUT_FOLDER: &str = "Output";
const HISTORY_FILE: &str = ".lit_history";
const HISTORY_HEADER: &str = "flint history 1";

/// Whether `name` is that of a folder for `%t` files: `Output`, `Output-2` and so on.
pub fn is_output_folder(name: &OsStr) -> bool {
    let rest = name.to_str().and_then(|name| name.strip_prefix(OUTPUT_FOLDER));
    rest.is_some_and(|rest| {
        rest.is_empty() || rest.strip_prefix('-').is_some_and(|number| number.parse::<u32>().is_ok())
    })
}

/// This run's claim on a name for the `%t` folders of an exec root. A run that finds `Output` taken gets `Output-2`.
pub struct OutputSlot {
    /// The name of the folders.
    pub name: String,
    _lock: Option<File>,
}

impl OutputSlot {
    /// The name that a run on its own gets, without a claim on it.
    pub fn unclaimed() -> OutputSlot {
        OutputSlot { name: OUTPUT_FOLDER.into(), _lock: None }
    }

    /// Claims the first free name.
    pub fn claim(exec_root: &Path) -> Result<OutputSlot> {
        for number in 1.. {
            let name = if number == 1 { OUTPUT_FOLDER.into() } else { format!("{OUTPUT_FOLDER}-{number}") };
            let lock = open_lock(&exec_root.join(OUTPUT_FOLDER), &format!(".lock-{number}"))?;
            // On a file system without locks, running unprotected is better than not running.
            if !matches!(lock.try_lock(), Err(TryLockError::WouldBlock)) {
                return Ok(OutputSlot { name, _lock: Some(lock) });
            }
        }
        Ok(OutputSlot::unclaimed())
    }
}

fn open_lock(folder: &Path, name: &str) -> Result<File> {
    files::create_folder(folder)?;
    let path = folder.join(name);
    File::options().create(true).append(true).open(&path).with_context(|| format!("cannot write {}", path.display()))
}

/// How a test went when it last ran.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct LastRun {
    pub failed: bool,
    pub elapsed: Duration,
}

/// The last run of each test of a suite, by its path in the suite.
#[derive(Default)]
pub struct History(HashMap<String, LastRun>);

impl History {
    /// The saved history. If it is damaged, warns and starts afresh.
    pub fn load(exec_root: &Path) -> History {
        History::read(exec_root).unwrap_or_else(|error| {
            warn(format_args!(
                "ignoring the damaged saved state in {}: {error:#}",
                exec_root.join(HISTORY_FILE).display()
            ));
            History::default()
        })
    }

    fn read(exec_root: &Path) -> Result<History> {
        let path = exec_root.join(HISTORY_FILE);
        if !path.exists() {
            return Ok(History::default());
        }
        let content = std::fs::read_to_string(path)?;
        let mut lines = content.lines();
        ensure!(lines.next() == Some(HISTORY_HEADER), "it does not start with '{HISTORY_HEADER}'");
        ensure!(content.ends_with('\n'), "it is cut short");
        let entry = |line: &str| {
            let (verdict, (microseconds, path)) =
                line.split_once(' ').and_then(|(verdict, rest)| Some((verdict, rest.split_once(' ')?)))?;
            let failed = ["pass", "fail"].iter().position(|word| *word == verdict)? == 1;
            Some((path.to_owned(), LastRun { failed, elapsed: Duration::from_micros(microseconds.parse().ok()?) }))
        };
        lines
            .zip(2..)
            .map(|(line, number)| entry(line).with_context(|| format!("line {number} is malformed")))
            .collect::<Result<_>>()
            .map(History)
    }

    /// How a test last went.
    pub fn get(&self, path_in_suite: &str) -> Option<LastRun> {
        self.0.get(path_in_suite).copied()
    }

    /// Whether a test failed in the GoogleTest program of which `program/INDEX/COUNT` is a shard.
    pub fn has_failure_in_shard(&self, shard: &str) -> bool {
        let Some(program) = shard.rsplitn(3, '/').nth(2) else { return false };
        self.0
            .iter()
            .any(|(path, run)| run.failed && path.strip_prefix(program).is_some_and(|rest| rest.starts_with('/')))
    }

    /// Adds `runs` to the saved history. What other runs have saved meanwhile is kept.
    pub fn save<'a>(exec_root: &Path, runs: impl IntoIterator<Item = (&'a str, LastRun)>) -> Result<()> {
        let lock = open_lock(&exec_root.join(OUTPUT_FOLDER), ".lock-history")?;
        let _ = lock.lock();
        let saved = History::read(exec_root).unwrap_or_default();
        let mut all: HashMap<&str, LastRun> = saved.0.iter().map(|(path, run)| (path.as_str(), *run)).collect();
        for (path, run) in runs.into_iter().filter(|(path, _)| !path.contains('\n')) {
            all.insert(path, run);
        }
        files::write_with(&exec_root.join(HISTORY_FILE), |out| {
            writeln!(out, "{HISTORY_HEADER}")?;
            all.iter().try_for_each(|(path, run)| {
                writeln!(out, "{} {} {path}", if run.failed { "fail" } else { "pass" }, run.elapsed.as_micros())
            })
        })
    }
}

fn suite_link(name: &str) -> PathBuf {
    files::cache_folder().join(format!("suites-1/{:016x}", text::stable_hash(name.bytes())))
}

/// Notes where a suite's config is, so that `suite :: path` can be rerun from any folder. This is only a hint.
pub fn remember_suite(suite: &Suite) {
    let link = suite_link(&suite.name);
    if let Some(file) = suite.config_file.as_ref().filter(|file| link.read_link().ok().as_ref() != Some(file)) {
        let _ = link.parent().map(std::fs::create_dir_all);
        let _ = std::fs::remove_file(&link);
        let _ = sys::symlink(file, link);
    }
}

/// The config file of the suite with this name that ran last.
pub fn recall_suite(name: &str) -> Option<PathBuf> {
    suite_link(name).read_link().ok().filter(|file| file.exists())
}
