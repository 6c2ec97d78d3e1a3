//! The passes that are kept, and whether one of them still holds.
//!
//! A stale pass is the worst fault that it could have, so each doubt means that the test runs.

mod affected;
mod executor;
mod sharing;

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

pub use executor::Cached;
pub use sharing::Shelf;

use super::executor::ShouldStop;
use crate::model::config::Config;
use crate::model::job::{Job, Task};
use crate::model::outcome::{Code, Outcome, Reuse};
use crate::model::roots::Roots;
use crate::store::evidence::{Evidence, Examiner};
use crate::store::{Digest, Kind, Store};
use crate::sys::observe::{Aspect, Input, Observation};
use crate::sys::{self, files, resources};

/// The passes that are kept of one text of a test, such as one for each branch or build.
const MOST_PASSES: usize = 8;

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// What a verdict depends on besides files.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
struct Context {
    flint: Digest,
    /// The config with its environment, and the job's own setting.
    config: Digest,
}

/// One pass of a test.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Pass {
    context: Context,
    evidence: Evidence,
}

/// The file of a job's tests, as it was before they ran.
struct Source {
    input: Input,
    state: Digest,
}

/// What the seats of a run share.
pub struct Cache<'a> {
    store: &'a Store,
    examiner: Examiner<'a>,
    flint: Option<Digest>,
    /// Whether `--affected` is given.
    pub selects_affected: bool,
    /// Whether to say why each test runs.
    pub explains: bool,
    /// Where passes are shared with other machines.
    pub shelf: Option<&'a dyn Shelf>,
    exchanged: sharing::Exchanged,
    /// The names of the tests that failed when they last ran.
    failed_before: &'a HashSet<String>,
    /// By the addresses of a config and its roots.
    configs: Mutex<HashMap<(usize, usize), Digest>>,
    comparisons: affected::Comparisons,
}

impl<'a> Cache<'a> {
    /// The tests that it is used for must outlive it.
    pub fn new(store: &'a Store, failed_before: &'a HashSet<String>) -> Cache<'a> {
        Cache {
            store,
            examiner: Examiner::new(store),
            flint: store.own_hash(),
            selects_affected: false,
            explains: false,
            shelf: None,
            exchanged: sharing::Exchanged::default(),
            failed_before,
            configs: Mutex::default(),
            comparisons: affected::Comparisons::default(),
        }
    }

    fn context(&self, job: &Job, config: &Arc<Config>) -> Option<Context> {
        let addresses = (Arc::as_ptr(config) as usize, Arc::as_ptr(&job.roots) as usize);
        let described = *lock(&self.configs).entry(addresses).or_insert_with(|| {
            let inherited = (resources::umask(), sys::user_id() == 0, resources::limits_that_tests_notice());
            Digest::of(&(job.roots.describe(config), inherited))
        });
        Some(Context { flint: self.flint?, config: Digest::of(&(described, job.setting())) })
    }

    fn source(&self, job: &Job) -> Option<Source> {
        let path = job.source();
        let input = Input::now(&path, Aspect::Entry);
        Some(Source { state: self.store.state_of(&path, Aspect::Entry, &job.roots)?, input })
    }

    /// The earlier pass of a test that still holds, or why there is none.
    fn find_pass(&self, key: Digest, context: Context, job: &Job) -> Result<Pass, String> {
        let passes: Vec<Pass> = self.store.get(Kind::Passes, key).unwrap_or_default();
        let mut reason = match passes.first() {
            None => "it is new or edited, or has not passed before",
            Some(newest) if newest.context.flint != context.flint => "lit itself has changed",
            Some(_) => "its config or environment has changed",
        }
        .to_owned();
        for (place, pass) in passes.into_iter().filter(|pass| pass.context == context).enumerate() {
            match self.examiner.check(&pass.evidence, &job.roots) {
                Ok(()) => {
                    return self.examiner.check_move(&job.source(), pass.evidence.roots(), &job.roots).map(|()| pass);
                }
                Err(difference) if place == 0 && self.explains => reason = difference.describe(),
                Err(_) => {}
            }
        }
        Err(reason)
    }

    fn keep_pass(&self, key: Digest, pass: Pass) {
        let mut passes: Vec<Pass> = self.store.get(Kind::Passes, key).unwrap_or_default();
        passes.retain(|other| *other != pass && other.context.flint == pass.context.flint);
        passes.truncate(MOST_PASSES - 1);
        passes.insert(0, pass);
        self.store.put(Kind::Passes, key, &passes);
    }

    /// The outcome of a test that need not run, or why it must.
    fn settle(
        &self,
        name: &str,
        source: &Source,
        context: Context,
        job: &Job,
        should_stop: ShouldStop<'_>,
    ) -> Result<Outcome, String> {
        if job.options.is_fresh {
            return Err("it is repeated, retried or expected to fail".into());
        }
        let wants_trace = self.selects_affected && matches!(job.task, Task::Script);
        let trace = if wants_trace { self.trace(name, source, context) } else { None };
        let key = pass_key(name, source);
        let mut found = self.find_pass(key, context, job);
        if let Ok(pass) = &found {
            self.share(key, pass, should_stop);
        } else if !self.failed_before.contains(name)
            && (trace.is_some() || !wants_trace)
            && let Some(pass) = self.find_shared_pass(key, context, job, should_stop)
        {
            found = Ok(pass);
        }
        let (code, reuse, evidence, why) = match (found, trace) {
            (Ok(_), None) if wants_trace => return Err("its functions have not been recorded".into()),
            (Ok(pass), _) => {
                (Code::Pass, Reuse::Reused, pass.evidence, "An earlier pass is reused: no input has changed.\n")
            }
            (Err(_), Some(_)) if self.failed_before.contains(name) => return Err("it failed when it last ran".into()),
            (Err(_), Some(trace)) => {
                self.check_trace(&trace, &job.roots).map_err(|effect| effect.describe())?;
                (Code::Excluded, Reuse::Unaffected, trace.evidence, "It entered no function that has changed.\n")
            }
            (Err(reason), None) => return Err(reason),
        };
        let mut outcome = Outcome { code, reuse: Some(reuse), ..Outcome::default() };
        if job.options.wants_transcript {
            outcome.transcript = why.into();
        }
        if job.options.observe {
            let mut inputs = self.examiner.inputs(&evidence, &job.roots);
            inputs.push(source.input.clone());
            // The stamps come after the check, so they hold only if it still does.
            self.examiner.forget();
            let is_sound = code == Code::Excluded || self.examiner.check(&evidence, &job.roots).is_ok();
            outcome.observation = Some(Arc::new(Observation { inputs, is_blind: !is_sound, ..Observation::default() }));
        }
        Ok(outcome)
    }

    /// The evidence of a job that started at `start`, or why its passes cannot be kept.
    fn evidence(
        &self,
        seen: Option<&Observation>,
        source: &Source,
        roots: &Roots,
        start: SystemTime,
    ) -> Result<Evidence, String> {
        let seen = seen.ok_or("it was not observed")?;
        if let Some(obstacle) = &seen.obstacle {
            return Err(format!("it {obstacle}"));
        }
        if source.input.has_changed() || source.input.stamp.is_some_and(|stamp| !stamp.was_settled_at(start)) {
            let path = files::shorten(source.input.path.as_ref()).display();
            return Err(format!("{path} changed while it ran, or a moment before"));
        }
        // The source is part of the key.
        self.examiner.take_down(seen.inputs.iter().filter(|input| input.path != source.input.path), roots, start)
    }
}

fn pass_key(name: &str, source: &Source) -> Digest {
    Digest::of(&(name, source.state))
}
