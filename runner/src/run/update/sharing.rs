//! Which other tests use a file that is about to be updated, whether or not they were selected.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

use memchr::memmem;
use rayon::prelude::*;

use crate::model::outcome::{Code, Outcome, Reuse};
use crate::model::test::Test;
use crate::run::schedule::{Plan, Seat};
use crate::sys::{self, files, text};

/// What is known of the tests that have run, and the means to find the others.
pub struct Sharing<'a> {
    /// Finds all the tests of the suites that are being run.
    find_all: &'a (dyn Fn() -> &'a [Test] + Sync),
    /// Each of them with its command lines.
    all: OnceLock<Vec<(&'a Test, Vec<u8>)>>,
    known: Mutex<Known>,
}

/// Tests are known by their files here, because a second search makes new values of them.
#[derive(Default)]
struct Known {
    is_good: HashMap<PathBuf, bool>,
    /// By the real path of a file: the tests whose commands named it.
    users: HashMap<PathBuf, HashSet<PathBuf>>,
}

/// Whether an update must keep a test at such a result.
pub fn is_good(code: Code) -> bool {
    code > Code::Unsupported && !code.is_failure()
}

impl<'a> Sharing<'a> {
    /// `find_all` is called only if a file other than a test is to be updated.
    pub fn new(find_all: &'a (dyn Fn() -> &'a [Test] + Sync)) -> Sharing<'a> {
        Sharing { find_all, all: OnceLock::new(), known: Mutex::default() }
    }

    fn known(&self) -> MutexGuard<'_, Known> {
        self.known.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Takes in how a test went, and which files it named.
    pub fn note(&self, test: &Test, outcome: &Outcome) {
        // A test that did not run has named nothing, so it is left to be found like one that was not selected.
        if matches!(outcome.reuse, Some(Reuse::Reused | Reuse::Unaffected)) {
            return;
        }
        let named = outcome.mentioned.iter().map(Path::new).filter(|path| *path != test.source);
        let named = Vec::from_iter(named.map(files::real_path));
        let mut known = self.known();
        known.is_good.insert(test.source.clone(), is_good(outcome.code));
        for path in named {
            known.users.entry(path).or_default().insert(test.source.clone());
        }
    }

    /// The tests other than `test` that named `path` when they ran, or have not run and have its name in a command.
    fn candidates(&self, test: &Test, path: &Path) -> Vec<&'a Test> {
        let mut users = self.known().users.get(&files::real_path(path)).cloned().unwrap_or_default();
        users.remove(&test.source);
        if path == test.source && users.is_empty() {
            return Vec::new();
        }
        let all = self.all.get_or_init(|| {
            let scripts = Vec::from_iter((self.find_all)().iter().filter(|test| test.format.has_script()));
            // Not in the pool of the caller, whose other threads may be waiting for this very value.
            std::thread::scope(|scope| {
                let read = || scripts.par_iter().map(|test| (*test, command_lines(&test.source))).collect();
                scope.spawn(read).join().expect("reading does not panic")
            })
        });
        let (known, name) = (self.known(), memmem::Finder::new(sys::bytes(path.file_name().unwrap_or_default())));
        let mut found = Vec::new();
        for (other, commands) in all {
            // A test that failed may not have got as far as the file, but has no good result to lose.
            let may_use = name.find(commands).is_some() && !known.is_good.contains_key(&other.source);
            if other.source != test.source && (may_use || users.contains(&other.source)) {
                found.push(*other);
            }
        }
        found
    }

    /// Whether a test other than `test` may use `path`.
    pub(super) fn may_be_shared(&self, test: &Test, path: &Path) -> bool {
        !self.candidates(test, path).is_empty()
    }

    /// The other tests that may use `path` and pass as it is now. Those that have not run yet are run to find out.
    pub(super) fn passing_sharers(
        &self,
        test: &Test,
        path: &Path,
        plan: &Plan<'_>,
        seat: &mut Seat<'_>,
    ) -> Vec<(&'a Test, PathBuf)> {
        let mut passing = Vec::new();
        for other in self.candidates(test, path) {
            if !self.known().is_good.contains_key(&other.source) {
                self.note(other, &plan.run_afresh(other, seat));
            }
            if self.known().is_good[&other.source] {
                passing.push((other, path.to_owned()));
            }
        }
        passing
    }
}

fn command_lines(source: &Path) -> Vec<u8> {
    let content = if source.is_file() { std::fs::read(source).unwrap_or_default() } else { Vec::new() };
    let is_command = |line: &&[u8]| memmem::find(line, b"RUN:").is_some() || memmem::find(line, b"DEFINE:").is_some();
    text::lines(&content).filter(is_command).flatten().copied().collect()
}
