//! Who depends on which files, and who is out of date.

use std::collections::{HashMap, HashSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::model::test::is_output_folder;
use crate::suite::discover::is_hidden;
use crate::sys::observe::{Aspect, Input, Observation};
use crate::sys::stamp::Stamp;

/// Something that has inputs.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Dependent {
    Test(Arc<str>),
    /// The command of `--build`.
    Build,
    /// The configs, and which tests there are.
    Discovery,
    /// This program.
    Lit,
    /// Whatever a test that cannot be observed may use.
    Unobserved,
}

/// One input, as some have seen it.
struct Watched {
    /// For a folder, the names that matter in it. A run leaves others, and an editor its drafts.
    names: Option<Vec<OsString>>,
    /// Each with the number of the record that named the input.
    dependents: HashSet<(Dependent, u64)>,
}

/// Each file is looked at once in a poll, however many depend on it.
#[derive(Default)]
pub struct Inputs {
    watched: HashMap<Input, Watched>,
    /// Those who are up to date, each with the number of its latest record.
    current: HashMap<Dependent, u64>,
    records: u64,
    /// Those who are out of date whenever the key is.
    followers: HashMap<Dependent, HashSet<Dependent>>,
}

fn names_in(folder: &Path) -> Vec<OsString> {
    let entries = folder.read_dir().into_iter().flatten().flatten();
    let mut names = Vec::from_iter(entries.map(|entry| entry.file_name()).filter(|name| !is_hidden(name)));
    names.sort();
    names
}

impl Inputs {
    /// Whether `dependent` has a record, and nothing in it has been seen to change.
    pub fn is_current(&self, dependent: &Dependent) -> bool {
        self.current.contains_key(dependent)
    }

    /// Makes `inputs` the whole record of `dependent`.
    pub fn set(&mut self, dependent: Dependent, inputs: impl IntoIterator<Item = Input>) {
        self.records += 1;
        self.current.insert(dependent.clone(), self.records);
        for followers in self.followers.values_mut() {
            followers.remove(&dependent);
        }
        self.extend(dependent, inputs);
    }

    /// The same for what was observed.
    pub fn set_observed(&mut self, dependent: Dependent, seen: &Observation) {
        let written: HashSet<_> = seen.written.iter().map(Path::new).collect();
        let folders: HashSet<_> = written.iter().filter_map(|path| path.parent()).collect();
        let is_input = |input: &&Input| {
            let path = Path::new(&input.path);
            let is_leftover = path.parent().and_then(Path::file_name).is_some_and(is_output_folder);
            let is_own_work = written.contains(path) || input.aspect == Aspect::Listing && folders.contains(path);
            !is_own_work && !is_leftover
        };
        self.set(dependent, seen.inputs.iter().filter(is_input).cloned());
    }

    /// Adds `inputs` to the record of `dependent`.
    pub fn extend(&mut self, dependent: Dependent, inputs: impl IntoIterator<Item = Input>) {
        let record = *self.current.entry(dependent.clone()).or_default();
        for input in inputs {
            let watched = self.watched.entry(Input { was_read: false, ..input }).or_insert_with_key(|input| {
                let names = if input.aspect == Aspect::Listing { Some(names_in(input.path.as_ref())) } else { None };
                // If the folder has changed since it was seen, its names then are not known.
                Watched { names: names.filter(|_| !input.has_changed()), dependents: HashSet::new() }
            });
            watched.dependents.insert((dependent.clone(), record));
        }
    }

    /// Makes `follower` out of date whenever `leader` is.
    pub fn follow(&mut self, follower: Dependent, leader: Dependent) {
        self.followers.entry(leader).or_default().insert(follower);
    }

    /// Looks at every input, and returns those that have changed and matter to someone.
    pub fn poll(&mut self) -> Vec<PathBuf> {
        let (mut changed, mut outdated) = (Vec::new(), Vec::new());
        let moved = Vec::from_iter(self.watched.extract_if(|input, _| input.has_changed()));
        for (input, mut watched) in moved {
            let path = PathBuf::from(&input.path);
            let now = Input { stamp: Stamp::of(&path), ..input };
            // Whoever is out of date has it still watched, so that a file which is being written is waited for.
            watched
                .dependents
                .retain(|(dependent, record)| self.current.get(dependent).is_none_or(|latest| latest == record));
            let names = if now.aspect == Aspect::Listing { Some(names_in(&path)) } else { None };
            if watched.dependents.is_empty() {
                continue;
            }
            if names.is_none() || names != watched.names {
                outdated.extend(watched.dependents.iter().map(|(dependent, _)| dependent.clone()));
                // While every test is observed, the rest of the tree is of no interest.
                let follows = self.followers.get(&Dependent::Unobserved).is_some_and(|tests| !tests.is_empty());
                if follows || watched.dependents.iter().any(|(dependent, _)| *dependent != Dependent::Unobserved) {
                    changed.push(path);
                }
            }
            self.watched
                .entry(now)
                .or_insert(Watched { names, dependents: HashSet::new() })
                .dependents
                .extend(watched.dependents);
        }
        while let Some(dependent) = outdated.pop() {
            self.current.remove(&dependent);
            outdated.extend(self.followers.remove(&dependent).into_iter().flatten());
        }
        changed.sort();
        changed.dedup();
        changed
    }

    /// Drops what no one needs any more, so that memory does not grow from round to round.
    pub fn tidy(&mut self) {
        self.watched.retain(|_, watched| {
            watched
                .dependents
                .retain(|(dependent, record)| self.current.get(dependent).is_none_or(|latest| latest == record));
            !watched.dependents.is_empty()
        });
    }

    /// Makes `dependent` out of date, and goes on watching its inputs.
    pub fn outdate(&mut self, dependent: &Dependent) {
        self.current.remove(dependent);
    }
}
