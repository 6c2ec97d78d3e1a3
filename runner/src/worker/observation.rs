//! The worker's side of recording what a job depends on.

use std::collections::HashMap;
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};

use super::execute;
use crate::model::job::Job;
use crate::model::outcome::Outcome;
use crate::store::Store;
use crate::sys::console::Severity;
use crate::sys::observe::{Entries, Observation, Observer, Territory, functions};
use crate::sys::stamp::Stamp;

/// A program in one of these is the system's, and is not rebuilt with the project.
const SYSTEM_FOLDERS: [&str; 5] = ["/usr/bin", "/usr/lib", "/usr/lib64", "/lib", "/lib64"];

/// What a worker keeps for recording. It must stay on the thread that runs the jobs.
pub struct Recorder {
    observer: Observer,
    /// Why programs cannot be observed, if they cannot.
    refusal: Option<String>,
    /// By file: where its functions start.
    entries: Arc<Mutex<HashMap<Stamp, Option<Entries>>>>,
}

impl Recorder {
    /// Puts the calling thread under watch for good.
    pub fn new() -> Recorder {
        let (observer, refusal) = match Observer::attach() {
            Ok(observer) => (observer, None),
            Err(reason) => (Observer::of_built_ins(), Some(reason)),
        };
        Recorder { observer, refusal, entries: Arc::default() }
    }

    /// Does `work`, which is that of `job`, and tells what it looked at.
    pub fn record(&self, job: &Job, work: impl FnOnce() -> Vec<Outcome>) -> (Vec<Outcome>, Observation) {
        let own = vec![job.own_files(), execute::temporary_folder(job).join("")];
        let territory = Territory { own, scratch: job.scratch() };
        let store_folder = job.options.trace_functions.as_ref().filter(|_| self.refusal.is_none());
        if let Some(folder) = store_folder {
            self.trace_functions(Store::at(folder.as_ref()), territory.clone());
        }
        self.observer.begin(territory);
        let mut outcomes = work();
        let mut observation = self.observer.end();
        if store_folder.is_some() {
            observation.entered = functions::end();
            // A program that reads its own code, or blocks the signal of a breakpoint, can tell.
            observation.is_disturbed |= observation.entered.as_ref().is_none_or(|entered| !entered.is_empty());
        }
        if let Some(reason) = self.refusal.as_ref().filter(|_| observation.is_blind) {
            let note = format!("programs cannot be observed, so only tests of built-in tools are cached: {reason}");
            outcomes[0].notes.push((Severity::Note, note));
        }
        (outcomes, observation)
    }

    fn trace_functions(&self, store: Store, territory: Territory) {
        let known = Arc::clone(&self.entries);
        let lit = std::env::current_exe().ok();
        functions::begin(Box::new(move |path: &Path| {
            if SYSTEM_FOLDERS.iter().any(|folder| path.starts_with(folder))
                || territory.holds(path)
                || lit.as_deref() == Some(path)
            {
                return None;
            }
            let mut known = known.lock().unwrap_or_else(PoisonError::into_inner);
            let entries = known.entry(Stamp::of(path)?).or_insert_with(|| {
                let build = store.build_at(path)?.1.ok()?;
                store.settle(u64::MAX);
                let entries: Entries = build.functions().iter().map(|function| function.file_offset).collect();
                Some(entries).filter(|entries| entries.is_sorted())
            });
            entries.clone()
        }));
    }
}
