//! What is remembered of a suite from one run on a farm to the next. It only saves time: nothing in it is trusted.

use std::collections::{BTreeSet, HashMap};
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::lock;
use crate::model::history::History;
use crate::model::job::{Job, Task};
use crate::model::roots::{Root, RootedPath};
use crate::model::test::{OUTPUT_FOLDER, Suite, Test};
use crate::store::{Digest, Kind, Store};
use crate::sys::observe::Aspect;

/// The store's folder, in the exec root's folder of outputs.
const FOLDER: &str = ".farm";
const STORE_SIZE: u64 = 256 << 20;
/// The key of the notes, with the version of their format.
const KEY: &str = "notes 1";
/// What a test is taken to need until it has run.
const USUAL_TIME: Duration = Duration::from_millis(100);
/// Times that differ by less than this are noise.
const NOISE: Duration = Duration::from_millis(50);
/// How many of the inputs that one test missed are sent with others on suspicion.
const MOST_SUSPECTS: usize = 2000;

/// A path, and what of it is needed.
pub type Need = (PathBuf, Aspect);
type RootedNeed = (RootedPath, Aspect);

/// The notes as they are stored, with each input once.
#[derive(Default, Serialize, Deserialize)]
struct Saved {
    inputs: Vec<RootedNeed>,
    /// By source: places among the inputs.
    sources: HashMap<RootedPath, Vec<usize>>,
    /// By the test's name.
    times: HashMap<String, Duration>,
}

#[derive(Default)]
struct Known {
    sources: HashMap<RootedPath, Vec<Arc<RootedNeed>>>,
    /// Keeps one copy of each input.
    inputs: BTreeSet<Arc<RootedNeed>>,
    times: HashMap<String, Duration>,
    /// What tests of this run have missed outside the suite, such as a tool's settings. Others may well miss it too.
    suspects: BTreeSet<Need>,
}

pub struct Notes {
    pub store: Store,
    history: History,
    known: Mutex<Known>,
}

impl Notes {
    pub fn load(suite: &Suite, history: History) -> Notes {
        let store = Store::at(&suite.exec_root.join(OUTPUT_FOLDER).join(FOLDER));
        let Saved { inputs, sources, times } = store.get(Kind::Farm, Digest::of(&KEY)).unwrap_or_default();
        let inputs = Vec::from_iter(inputs.into_iter().map(Arc::new));
        let mut known = Known { inputs: inputs.iter().cloned().collect(), times, ..Known::default() };
        for (source, places) in sources {
            known.sources.insert(source, places.into_iter().filter_map(|place| inputs.get(place).cloned()).collect());
        }
        Notes { store, history, known: Mutex::new(known) }
    }

    pub fn save(&self) {
        let known = std::mem::take(&mut *lock(&self.known));
        let (mut saved, mut places) = (Saved { times: known.times, ..Saved::default() }, HashMap::new());
        for (source, inputs) in known.sources {
            let mut place_of = |input: Arc<RootedNeed>| {
                *places.entry(input).or_insert_with_key(|input| {
                    saved.inputs.push(RootedNeed::clone(input));
                    saved.inputs.len() - 1
                })
            };
            let inputs = inputs.into_iter().map(&mut place_of).collect();
            saved.sources.insert(source, inputs);
        }
        self.store.put(Kind::Farm, Digest::of(&KEY), &saved);
        self.store.settle(STORE_SIZE);
    }

    /// The time that `test` is planned with. It follows the recorded one only in large steps, so that actions stay alike.
    pub fn time_of(&self, test: &Test) -> Duration {
        let Some(recorded) = self.history.get(test.path_in_suite()).map(|run| run.elapsed) else { return USUAL_TIME };
        let mut known = lock(&self.known);
        let planned = known.times.entry(test.name.clone()).or_insert(recorded);
        if planned.abs_diff(recorded) > NOISE.max(recorded.min(*planned)) {
            *planned = recorded;
        }
        *planned
    }

    /// What the job's tests looked at and found when they last ran.
    pub fn inputs(&self, job: &Job) -> Option<Vec<Need>> {
        let inputs = lock(&self.known).sources.get(&job.roots.rooted(&job.source()))?.clone();
        Some(inputs.iter().filter_map(|input| Some((job.roots.resolve(&input.0)?, input.1))).collect())
    }

    pub fn note_inputs(&self, job: &Job, inputs: impl Iterator<Item = Need>) {
        let found = Vec::from_iter(inputs.map(|(path, aspect)| Arc::new((job.roots.rooted(&path), aspect))));
        let (source, mut known) = (job.roots.rooted(&job.source()), lock(&self.known));
        // The tests of one program run in several jobs, and each sees only a part.
        let is_partial = matches!(job.task, Task::GoogleTest { .. });
        let mut all = if is_partial { known.sources.remove(&source).unwrap_or_default() } else { Vec::new() };
        for input in found {
            known.inputs.insert(Arc::clone(&input));
            all.extend(known.inputs.get(&input).cloned());
        }
        all.sort();
        all.dedup();
        known.sources.insert(source, all);
    }

    pub fn suspects(&self) -> Vec<Need> {
        lock(&self.known).suspects.iter().cloned().collect()
    }

    pub fn note_missing(&self, job: &Job, missing: &[Need]) {
        let mut known = lock(&self.known);
        for need in missing {
            let is_of_the_suite = matches!(job.roots.rooted(&need.0).root, Some(Root::Source | Root::Exec));
            if !is_of_the_suite && known.suspects.len() < MOST_SUSPECTS {
                known.suspects.insert(need.clone());
            }
        }
    }
}
