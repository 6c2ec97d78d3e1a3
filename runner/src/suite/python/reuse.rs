//! Reuses what Python configs evaluated to, for as long as nothing that they looked at changes.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use crate::model::roots::Roots;
use crate::settings::Setup;
use crate::store::evidence::{Evidence, Examiner};
use crate::store::{Digest, Kind, Store};
use crate::sys::console::{self, Severity};
use crate::sys::observe::{Aspect, Input, Observation};
use crate::sys::resources;
use crate::sys::scratch::Scratch;

/// A shell changes these from command to command, and no config has a use for them.
const OF_THE_SHELL: [&str; 3] = ["_", "OLDPWD", "SHLVL"];
/// Stands for the run's own folder in what is stored. JSON cannot hold the character itself.
const SCRATCH: &str = "\0";

/// The place in the store of one request to Python.
pub struct Memory {
    store: Store,
    key: Digest,
    size: u64,
    /// The run's own folder, as JSON spells it.
    scratch: String,
}

fn spelt_as_json(path: &Path) -> String {
    serde_json::Value::from(super::path_text(path)).to_string().trim_matches('"').into()
}

impl Memory {
    /// `None` if the cache is off.
    pub fn new(request: &serde_json::Value, setup: &Setup, scratch: &Scratch) -> Option<Memory> {
        if !setup.uses_cache(None) {
            return None;
        }
        let (store, scratch) = (Store::at(&setup.cache_folder()), spelt_as_json(scratch.root()));
        // Unlike a test, a config sees every variable.
        let variables =
            BTreeMap::from_iter(std::env::vars_os().filter(|(name, _)| !OF_THE_SHELL.iter().any(|own| name == own)));
        let surroundings = (variables, std::env::current_dir().ok()?.into_os_string(), resources::umask());
        let request = (request.to_string().replace(&scratch, SCRATCH), super::interpreter(setup).as_os_str());
        let key = Digest::of(&(store.own_hash()?, request, surroundings));
        Some(Memory { store, key, size: setup.cache_size.saturating_mul(1 << 20), scratch })
    }

    /// Python's earlier reply with its inputs, if none of them has changed.
    pub fn recall(&self) -> Option<(Vec<u8>, Vec<Input>)> {
        let (reply, evidence): (String, Evidence) = self.store.get(Kind::Config, self.key)?;
        let (examiner, roots) = (Examiner::new(&self.store), Roots::default());
        let inputs = examiner.inputs(&evidence, &roots);
        if let Err(difference) = examiner.check(&evidence, &roots) {
            console::remark(
                Severity::Debug,
                "",
                format_args!("evaluating the configs again: {}", difference.describe()),
            );
            return None;
        }
        console::remark(Severity::Debug, "", format_args!("reusing what the configs evaluated to"));
        Some((reply.replace(SCRATCH, &self.scratch).into(), inputs))
    }

    /// Keeps the reply of an evaluation that began at `start`, if its inputs tell all about it.
    pub fn keep(&self, reply: &[u8], observation: &Observation, start: SystemTime) {
        let reply = String::from_utf8_lossy(reply);
        let evidence = match &observation.obstacle {
            Some(obstacle) => Err(obstacle.clone()),
            // Such a file is gone after the run.
            None if reply.contains(&format!("{}/tmp/", self.scratch)) => Err("keeps a temporary file".into()),
            None => Examiner::new(&self.store).take_down(&observation.inputs, &Roots::default(), start),
        };
        match evidence {
            Ok(evidence) => self.store.put(Kind::Config, self.key, &(reply.replace(&self.scratch, SCRATCH), evidence)),
            Err(reason) => console::remark(Severity::Debug, "", format_args!("the configs cannot be reused: {reason}")),
        }
        self.store.settle(self.size);
    }
}

/// Discovery only asks whether a test is there, so an edit to one is no reason to evaluate the configs again.
pub fn overlook_content_of(tests: impl Iterator<Item = PathBuf>, observation: &mut Observation) {
    let tests: HashSet<_> = tests.collect();
    for input in &mut observation.inputs {
        if input.aspect == Aspect::Entry && !input.was_read && tests.contains(Path::new(&input.path)) {
            input.aspect = Aspect::Presence;
        }
    }
}
