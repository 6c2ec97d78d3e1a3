//! `--affected`: leaves out the tests that entered no function that a rebuild has changed.
//!
//! This is a judgement and not a proof, so such a test is excluded and never passed, and its record stays that of the build
//! on which it really ran.

use std::collections::HashMap;
use std::path::Path;
use std::sync::{Arc, Mutex, OnceLock};

use flint_binary::Changes;
use serde::{Deserialize, Serialize};

use super::{Cache, Context, Pass, Source, lock};
use crate::model::config::Config;
use crate::model::job::Job;
use crate::model::roots::{RootedPath, Roots};
use crate::store::evidence::{Difference, Evidence};
use crate::store::{Digest, Kind};
use crate::sys::files;
use crate::sys::observe::{Aspect, Observation};
use crate::sys::stamp::Stamp;

/// The last pass of a test, with the functions that it entered.
#[derive(Serialize, Deserialize)]
pub(super) struct Trace {
    context: Context,
    pub evidence: Evidence,
    modules: Vec<Module>,
}

/// A program or library that a test ran.
#[derive(Serialize, Deserialize)]
struct Module {
    /// Each input of the test that led to it.
    paths: Vec<RootedPath>,
    hash: Digest,
    /// The indices of the functions that were entered, each as its distance from the one before, which takes less room.
    steps: Vec<u32>,
}

/// Why a test has to run.
pub(super) enum Effect {
    /// It entered a function that has changed, and so is likely to fail.
    Function(String),
    Other(String),
}

impl Effect {
    pub fn describe(self) -> String {
        let (Effect::Function(text) | Effect::Other(text)) = self;
        text
    }
}

/// By index in the old build: the name of each function that has changed. An error is a change that affects every test.
type Comparison = Result<HashMap<u32, String>, String>;

/// By the hash of an old build and the stamp of the new one.
#[derive(Default)]
pub(super) struct Comparisons(Mutex<HashMap<(Digest, Stamp), Slot>>);

/// One thread compares while the others wait.
type Slot = Arc<OnceLock<Comparison>>;

pub(super) fn trace_key(name: &str, source: &Source) -> Digest {
    Digest::of(&("trace", name, source.state))
}

impl Cache<'_> {
    pub(super) fn trace(&self, name: &str, source: &Source, context: Context) -> Option<Trace> {
        self.store.get::<Trace>(Kind::Trace, trace_key(name, source)).filter(|trace| trace.context == context)
    }

    /// Keeps what a test entered, if that was recorded.
    pub(super) fn keep_trace(&self, name: &str, source: &Source, pass: &Pass, seen: &Observation, roots: &Roots) {
        if !self.selects_affected {
            return;
        }
        let mut modules = Vec::new();
        // Without the functions, every program counts as a whole.
        for (path, entered) in seen.entered.iter().flatten() {
            let Some(stamp) = Stamp::of(path.as_ref()) else { continue };
            let inputs = Vec::from_iter(seen.inputs.iter().filter(|input| input.stamp == Some(stamp)));
            // A test that also reads a program, as with `nm`, depends on all of it. The loader reads every library.
            let is_library = Path::new(path).file_name().is_some_and(|name| name.to_string_lossy().contains(".so"));
            if !is_library && inputs.iter().any(|input| input.was_read) {
                continue;
            }
            let Some(hash) = self.store.hash_of(path.as_ref(), stamp) else { continue };
            let steps = entered.iter().zip([0].iter().chain(entered)).map(|(index, before)| index - before).collect();
            modules.push(Module {
                paths: inputs.iter().map(|input| roots.rooted(input.path.as_ref())).collect(),
                hash,
                steps,
            });
        }
        let trace = Trace { context: pass.context, evidence: pass.evidence.clone(), modules };
        self.store.put(Kind::Trace, trace_key(name, source), &trace);
    }

    /// Fails unless all that has changed since the trace is in functions that the test did not enter.
    pub(super) fn check_trace(&self, trace: &Trace, roots: &Roots) -> Result<(), Effect> {
        let changed = match self.examiner.check(&trace.evidence, roots) {
            Ok(()) => return Err(Effect::Other("its pass is no longer in the cache".into())),
            Err(Difference::Changed(changed)) => changed,
            Err(Difference::Unusable(reason)) => return Err(Effect::Other(reason)),
        };
        for (path, aspect) in changed {
            let (rooted, name) = (roots.rooted(&path), files::shorten(&path).display().to_string());
            let module = trace.modules.iter().find(|module| aspect == Aspect::Entry && module.paths.contains(&rooted));
            let (Some(module), Some(stamp)) = (module, Stamp::of(&path)) else {
                return Err(Effect::Other(Difference::Changed(vec![(path, aspect)]).describe()));
            };
            let slot = Arc::clone(lock(&self.comparisons.0).entry((module.hash, stamp)).or_default());
            let comparison = slot.get_or_init(|| self.compare(module.hash, &path));
            let functions =
                comparison.as_ref().map_err(|reason| Effect::Other(format!("{name} has changed, and {reason}")))?;
            let mut index = 0;
            for step in &module.steps {
                index += step;
                if let Some(function) = functions.get(&index) {
                    return Err(Effect::Function(format!("it entered {function} in {name}, which has changed")));
                }
            }
        }
        Ok(())
    }

    fn compare(&self, old_hash: Digest, path: &Path) -> Comparison {
        let old = self.store.build_with_hash(old_hash).ok_or("its earlier build is no longer in the cache")??;
        let (new_hash, new) = self.store.build_at(path).ok_or("it cannot be read")?;
        if new_hash == old_hash {
            return Err("the change is in its mode, or in a link to it".into());
        }
        match old.changes(&new?) {
            Changes::Everything(reason) => Err(reason),
            Changes::Functions(indices) => {
                Ok(indices.into_iter().map(|index| (index, old.functions()[index as usize].name.clone())).collect())
            }
        }
    }

    /// Whether any test has had its functions recorded.
    pub fn has_traces(&self) -> bool {
        self.store.has_any(Kind::Trace)
    }

    /// Whether the test of `job` failed last time, or is known to enter a function that has changed.
    pub fn is_likely_to_fail(&self, job: &Job, config: &Arc<Config>) -> bool {
        let trace = || self.trace(&job.names[0], &self.source(job)?, self.context(job, config)?);
        self.failed_before.contains(&job.names[0])
            || trace().is_some_and(|trace| matches!(self.check_trace(&trace, &job.roots), Err(Effect::Function(_))))
    }
}
