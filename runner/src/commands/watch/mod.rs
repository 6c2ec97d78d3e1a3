//! `--watch`: reruns the tests that a change affects.
//!
//! What a test depends on comes from the same observation as the cache uses, with each input as the test first saw it. So a
//! change during a run is noticed like any other. Files are compared at intervals: unlike change notifications, that also
//! works on network and container mounts, and for tools that are replaced and not rewritten.

mod inputs;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use walkdir::WalkDir;

use super::run::run_selected;
use crate::cli::Run;
use crate::model::event::Verdict;
use crate::model::test::{Test, suites};
use crate::report::history;
use crate::store::Digest;
use crate::suite::discover::{Discovered, discover, is_hidden};
use crate::suite::select::select;
use crate::sys::console::{complain, print};
use crate::sys::limits::TICK;
use crate::sys::observe::{self, Aspect, Input, Territory};
use crate::sys::scratch::Scratch;
use crate::sys::{self, child, files};
use inputs::{Dependent, Inputs};

const SHORTEST_INTERVAL: Duration = Duration::from_millis(100);

struct Watcher<'a> {
    options: &'a Run,
    scratch: &'a Scratch,
    inputs: Inputs,
    /// By test: the config that it last ran with.
    configs: HashMap<Dependent, Digest>,
    /// What has changed since tests last ran.
    changed: Vec<PathBuf>,
    has_run: bool,
}

fn dependent(test: &Test) -> Dependent {
    Dependent::Test(format!("{} in {}", test.name, test.suite.place).into())
}

/// Runs until it is interrupted.
pub fn main(options: &Run, scratch: &Scratch) -> Result<u8> {
    let own_program = std::env::current_exe()?;
    let mut watcher = Watcher {
        options,
        scratch,
        inputs: Inputs::default(),
        configs: HashMap::new(),
        changed: Vec::new(),
        has_run: false,
    };
    watcher.inputs.set(Dependent::Lit, [Input::now(&own_program, Aspect::Entry)]);
    loop {
        let built = watcher.build();
        // A build may have changed anything, this program included.
        watcher.changed.extend(watcher.inputs.poll());
        if !watcher.inputs.is_current(&Dependent::Lit) && sys::is_executable(&own_program) {
            // The built-in tools have changed, and we are they.
            scratch.remove();
            return Err(sys::replace_process(Command::new(own_program).args(std::env::args_os().skip(1))).into());
        }
        match built.map(|()| watcher.round()) {
            Ok(Ok(())) => {}
            // A config that is being edited may be broken for a while, and so may the build.
            Ok(Err(error)) if !watcher.has_run => return Err(error),
            Ok(Err(error)) | Err(error) => complain(&error),
        }
        if sys::interrupt().is_some() {
            return Ok(0);
        }
        print("\nWatching for changes. Press Ctrl-C to stop.\n")?;
        if !watcher.wait_for_change() {
            return Ok(0);
        }
    }
}

impl Watcher<'_> {
    /// Runs `--build`, unless it has succeeded and nothing that it read has changed.
    fn build(&mut self) -> Result<()> {
        let Some(command) = self.options.build.as_ref().filter(|_| !self.inputs.is_current(&Dependent::Build)) else {
            return Ok(());
        };
        let territory = Territory { own: Vec::new(), scratch: self.scratch.root().into() };
        let (status, seen) = observe::watch(territory, || child::run_on_own_streams(&mut child::shell(command), None));
        match seen.filter(|seen| !seen.is_blind) {
            Some(seen) => self.inputs.set_observed(Dependent::Build, &seen),
            None => self.inputs.set(Dependent::Build, tree(Path::new("."), &[], true)),
        }
        let status = status?;
        if !status.is_success() {
            self.inputs.outdate(&Dependent::Build);
        }
        ensure!(status.is_success(), "the build failed with {status}");
        Ok(())
    }

    /// Runs the tests that have not run since one of their inputs changed.
    fn round(&mut self) -> Result<()> {
        let Watcher { options, scratch, .. } = *self;
        // The earlier record stays, with its stamps, so an edit during discovery is not missed, nor the mending of a config.
        let Discovered { tests, python, config_inputs } = discover(&options.inputs, &options.setup, scratch)?;
        let mut watched = config_inputs;
        for (Test { suite, .. }, _) in suites(&tests) {
            watched.extend(suite.config_file.iter().map(|file| Input::now(file, Aspect::Entry)));
            watched.extend(tree(&suite.source_root, &[&suite.exec_root], false));
        }
        self.inputs.extend(Dependent::Discovery, watched);

        let mut selected = select(tests, &options.selection, history::load)?;
        let mut digests = HashMap::new();
        selected.tests.retain(|test| {
            let config = *digests.entry(Arc::as_ptr(&test.config)).or_insert_with(|| Digest::of(&*test.config));
            let dependent = dependent(test);
            let is_due = !self.inputs.is_current(&dependent) || self.configs.get(&dependent) != Some(&config);
            self.configs.insert(dependent, config);
            is_due
        });
        let changed = std::mem::take(&mut self.changed);
        if self.has_run {
            if selected.tests.is_empty() {
                return Ok(());
            }
            selected.excluded.clear();
            let names = Vec::from_iter(changed.iter().take(3).map(|path| files::shorten(path).to_string_lossy()));
            print(&format!("\nChanged: {}{}\n", names.join(", "), if changed.len() > 3 { ", ..." } else { "" }))?;
        }
        self.has_run = true;

        // These are what a test that cannot be observed may depend on, as they are before it runs.
        let mut surroundings = Vec::new();
        for (test, _) in suites(&selected.tests) {
            surroundings.extend(tree(&test.suite.source_root, &[&test.suite.exec_root], true));
            surroundings.extend(tool_folders(test, scratch).iter().flat_map(|folder| tree(folder, &[], true)));
        }
        self.inputs.extend(Dependent::Unobserved, surroundings);
        let inputs = Mutex::new(&mut self.inputs);
        run_selected(&selected, python.as_ref(), options, scratch, &|verdict| {
            note(verdict, &mut inputs.lock().unwrap_or_else(PoisonError::into_inner), scratch);
        })?;
        self.inputs.tidy();
        Ok(())
    }

    /// Waits until files have changed and come to rest. False if interrupted.
    fn wait_for_change(&mut self) -> bool {
        let mut has_changed = false;
        loop {
            let start = Instant::now();
            let changed = self.inputs.poll();
            if changed.is_empty() && has_changed {
                return true;
            }
            has_changed |= !changed.is_empty();
            self.changed.extend(changed);
            // A large tree is looked at less often, so that watching takes a small part of one core.
            let until = Instant::now() + SHORTEST_INTERVAL.max(start.elapsed() * 5);
            while Instant::now() < until {
                std::thread::sleep(TICK);
                if sys::interrupt().is_some() {
                    return false;
                }
            }
        }
    }
}

fn note(Verdict { test, outcome, .. }: &Verdict<'_>, inputs: &mut Inputs, scratch: &Scratch) {
    match &outcome.observation {
        _ if outcome.was_stopped => inputs.outdate(&dependent(test)),
        Some(seen) if !seen.is_blind => inputs.set_observed(dependent(test), seen),
        _ => {
            let is_lasting =
                |path: &&Path| !scratch.contains(path) && !sys::is_special(path) && !path.starts_with(test.directory());
            let mentioned = outcome.mentioned.iter().map(Path::new).filter(is_lasting);
            inputs.set(dependent(test), mentioned.map(|path| Input::now(path, Aspect::Entry)));
            inputs.follow(dependent(test), Dependent::Unobserved);
        }
    }
}

/// The folders below `top` and the config files in them, or with `wants_all` every file.
fn tree(top: &Path, skipped: &[&Path], wants_all: bool) -> Vec<Input> {
    let entries = WalkDir::new(top).follow_links(true).into_iter();
    let entries = entries
        .filter_entry(|entry| entry.depth() == 0 || !is_hidden(entry.file_name()) && !skipped.contains(&entry.path()));
    let mut inputs = Vec::new();
    for entry in entries.flatten() {
        let name = entry.file_name().to_string_lossy();
        if entry.file_type().is_dir() {
            inputs.push(Input::now(entry.path(), Aspect::Listing));
        } else if wants_all || name.ends_with(".toml") || name.contains(".cfg") {
            inputs.push(Input::now(entry.path(), Aspect::Entry));
        }
    }
    inputs
}

/// The folders that the config or `--path` put on the test's PATH.
fn tool_folders(test: &Test, scratch: &Scratch) -> Vec<PathBuf> {
    let inherited = Vec::from_iter(std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default()));
    let folders = test.config.environment.get(std::ffi::OsStr::new("PATH")).into_iter().flat_map(std::env::split_paths);
    folders.filter(|folder| !inherited.contains(folder) && !scratch.contains(folder)).collect()
}
