//! `--watch`: reruns the tests that a change affects.
//!
//! It compares file times at intervals. Unlike change notifications, that also works on network and container mounts,
//! and for tools that are replaced and not rewritten.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant, SystemTime};

use anyhow::Result;
use walkdir::WalkDir;

use super::run::run_selected;
use crate::cli::Run;
use crate::model::test::Test;
use crate::suite::discover::{Discovered, config_file_for, discover, is_hidden};
use crate::suite::select::select;
use crate::sys::console::{complain, print};
use crate::sys::limits::TICK;
use crate::sys::scratch::Scratch;
use crate::sys::{self, files};

const SHORTEST_INTERVAL: Duration = Duration::from_millis(100);
const SHELLS: [&str; 3] = ["sh", "bash", "xargs"];

/// The time and size of each watched file.
type Snapshot = BTreeMap<PathBuf, (Option<SystemTime>, u64)>;

#[derive(Default)]
struct Watcher {
    /// The files and folders that are always watched.
    roots: BTreeSet<PathBuf>,
    /// Where tests write.
    exec_roots: BTreeSet<PathBuf>,
    /// By test name: the programs and paths that its last run mentioned.
    inputs: HashMap<String, Vec<PathBuf>>,
}

/// Runs until it is interrupted.
pub fn main(options: &Run, scratch: &Scratch) -> Result<u8> {
    let own_program = std::env::current_exe()?;
    let mut watcher = Watcher::default();
    watcher.roots.insert(own_program.clone());
    let mut snapshot = Snapshot::new();
    let mut changed = None;
    loop {
        match watcher.round(options, scratch, changed.as_ref(), &mut snapshot) {
            // A config that is being edited may be broken for a while.
            Err(error) if changed.is_some() => complain(&error),
            other => other?,
        }
        if sys::interrupt().is_some() {
            return Ok(0);
        }
        print("\nWatching for changes. Press Ctrl-C to stop.\n")?;
        let Some(paths) = watcher.wait_for_change(&mut snapshot) else { return Ok(0) };
        if paths.contains(&own_program) && sys::is_executable(&own_program) {
            // The built-in tools have changed, and we are they.
            scratch.remove();
            return Err(sys::replace_process(Command::new(own_program).args(std::env::args_os().skip(1))).into());
        }
        changed = Some(paths);
    }
}

impl Watcher {
    /// Runs the tests that `changed` affects, or at first all.
    fn round(
        &mut self,
        options: &Run,
        scratch: &Scratch,
        changed: Option<&BTreeSet<PathBuf>>,
        snapshot: &mut Snapshot,
    ) -> Result<()> {
        let Discovered { tests, python } = discover(&options.inputs, &options.setup, scratch)?;
        for (test, _) in crate::model::test::suites(&tests) {
            self.roots.insert(test.suite.source_root.clone());
            self.roots.extend(test.suite.config_file.clone().or_else(|| config_file_for(&test.source, &options.setup)));
            self.exec_roots
                .extend(Some(test.suite.exec_root.clone()).filter(|root| !test.suite.source_root.starts_with(root)));
        }
        // Times are taken before the run, so that an edit during it is not missed.
        for (path, stamp) in self.scan() {
            snapshot.entry(path).or_insert(stamp);
        }
        let sources: BTreeSet<_> = tests.iter().map(|test| test.source.clone()).collect();
        let mut selected = select(tests, &options.selection, crate::report::history::load)?;
        if let Some(changed) = changed {
            let unexplained: Vec<_> =
                changed.iter().filter(|path| !sources.contains(*path) && !self.is_known_input(path)).collect();
            selected.tests.retain(|test| self.is_affected(test, changed, &unexplained));
            selected.excluded.clear();
            if selected.tests.is_empty() {
                return Ok(());
            }
            let names: Vec<_> = changed.iter().take(3).map(|path| files::shorten(path).display().to_string()).collect();
            print(&format!("\nChanged: {}{}\n", names.join(", "), if changed.len() > 3 { ", ..." } else { "" }))?;
        }
        let tools: HashMap<_, _> =
            selected.tests.iter().map(|test| (test.name.clone(), tool_folders(test, scratch))).collect();
        let ran = std::sync::Mutex::new(Vec::new());
        run_selected(&selected, python.as_ref(), options, scratch, &|verdict| {
            if !verdict.outcome.was_stopped {
                ran.lock().unwrap().push((
                    verdict.test.name.clone(),
                    verdict.outcome.code,
                    verdict.outcome.mentioned.clone(),
                ));
            }
        })?;
        for (name, code, mentioned) in ran.into_inner()? {
            let mentioned = mentioned.into_iter().map(PathBuf::from);
            let mut inputs: Vec<_> =
                mentioned.filter(|path| !self.is_output(path) && !scratch.contains(path)).collect();
            // A failed test stopped early, and may not have found its tool at all. What a shell starts, we do not see.
            if code.is_failure() || inputs.iter().any(|path| SHELLS.iter().any(|shell| path.ends_with(shell))) {
                inputs.extend(self.inputs.remove(&name).into_iter().flatten());
                inputs.extend(tools.get(&name).into_iter().flatten().cloned());
            }
            inputs.sort();
            inputs.dedup();
            self.inputs.insert(name, inputs);
        }
        // A file that set off this round and changed again during it is one that a test writes. It must not set off more.
        let is_self_written = |path: &PathBuf| {
            changed.is_some_and(|changed| changed.contains(path))
                && !sources.contains(path)
                && self.is_known_input(path)
        };
        for (path, stamp) in self.scan() {
            if is_self_written(&path) || !snapshot.contains_key(&path) {
                snapshot.insert(path, stamp);
            }
        }
        Ok(())
    }

    fn is_output(&self, path: &Path) -> bool {
        sys::is_special(path)
            || self.exec_roots.iter().any(|root| path.starts_with(root))
            || path.iter().any(crate::model::test::is_output_folder)
    }

    fn is_known_input(&self, path: &Path) -> bool {
        self.inputs.values().flatten().any(|input| input == path)
    }

    /// A changed file that no test is known to read may be a config or an included file. It affects the tests near it.
    fn is_affected(&self, test: &Test, changed: &BTreeSet<PathBuf>, unexplained: &[&PathBuf]) -> bool {
        let Some(inputs) = self.inputs.get(&test.name) else { return true };
        let is_near = |path: &&PathBuf| {
            let above_inputs = path.ancestors().find(|folder| folder.ends_with("Inputs")).unwrap_or(path).parent();
            let is_config = path.file_name().is_some_and(|name| name.to_string_lossy().starts_with("lit."));
            let is_input = path.iter().any(|part| part == "Inputs");
            test.suite.config_file.as_ref() == Some(*path)
                || (is_config || is_input) && above_inputs.is_some_and(|folder| test.source.starts_with(folder))
        };
        changed.contains(&test.source)
            || changed.iter().any(|path| inputs.iter().any(|input| path.starts_with(input)))
            || unexplained.iter().any(is_near)
    }

    fn scan(&self) -> Snapshot {
        let inputs: BTreeSet<_> = self
            .inputs
            .values()
            .flatten()
            .filter(|input| !self.roots.iter().any(|root| input.starts_with(root)))
            .collect();
        // A folder that a command merely mentions, such as `/usr`, is not searched to its depths.
        let walks =
            self.roots.iter().map(WalkDir::new).chain(inputs.into_iter().map(|input| WalkDir::new(input).max_depth(1)));
        let entries = walks.flat_map(|walk| {
            walk.follow_links(true).into_iter().filter_entry(|entry| {
                entry.depth() == 0 || !is_hidden(entry.file_name()) && !self.exec_roots.contains(entry.path())
            })
        });
        let files = entries.flatten().filter(|entry| entry.file_type().is_file());
        files
            .filter_map(|entry| {
                entry.metadata().ok().map(|file| (entry.into_path(), (file.modified().ok(), file.len())))
            })
            .collect()
    }

    /// Waits until files have changed and come to rest, and returns them. `None` if interrupted.
    fn wait_for_change(&self, snapshot: &mut Snapshot) -> Option<BTreeSet<PathBuf>> {
        let mut changed = BTreeSet::new();
        loop {
            let start = Instant::now();
            let now = self.scan();
            let differing: Vec<_> = now
                .keys()
                .chain(snapshot.keys())
                .filter(|path| now.get(*path) != snapshot.get(*path))
                .cloned()
                .collect();
            *snapshot = now;
            if differing.is_empty() && !changed.is_empty() {
                return Some(changed);
            }
            changed.extend(differing);
            // A large tree is scanned less often, so that watching takes a small part of one core.
            let until = Instant::now() + SHORTEST_INTERVAL.max(start.elapsed() * 5);
            while Instant::now() < until {
                std::thread::sleep(TICK);
                if sys::interrupt().is_some() {
                    return None;
                }
            }
        }
    }
}

/// The folders that the config or `--path` put on the test's PATH.
fn tool_folders(test: &Test, scratch: &Scratch) -> Vec<PathBuf> {
    let inherited = Vec::from_iter(std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default()));
    let folders = test.config.environment.get(std::ffi::OsStr::new("PATH")).into_iter().flat_map(std::env::split_paths);
    folders.filter(|folder| !inherited.contains(folder) && !scratch.contains(folder)).collect()
}
