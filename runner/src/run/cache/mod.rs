//! The executor that does not run what cannot have changed. It wraps another.
//!
//! A stale pass is the worst fault that it could have, so each doubt means that the test runs.

mod affected;

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use super::executor::{Executor, ShouldStop};
use crate::model::config::Config;
use crate::model::job::{Job, Mode, Task};
use crate::model::outcome::{Code, Outcome, Reuse};
use crate::model::roots::Roots;
use crate::store::evidence::{Evidence, Examiner};
use crate::store::{Digest, Kind, Store};
use crate::sys::console::Severity;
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
    fn settle(&self, name: &str, source: &Source, context: Context, job: &Job) -> Result<Outcome, String> {
        if job.options.is_fresh {
            return Err("it is repeated, retried or expected to fail".into());
        }
        let wants_trace = self.selects_affected && matches!(job.task, Task::Script);
        let trace = if wants_trace { self.trace(name, source, context) } else { None };
        let (code, reuse, evidence, why) = match (self.find_pass(pass_key(name, source), context, job), trace) {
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

/// The executor.
pub struct Cached<'a> {
    pub cache: &'a Cache<'a>,
    pub inner: Box<dyn Executor + 'a>,
}

impl Executor for Cached<'_> {
    fn execute(&mut self, job: &Job, config: &Arc<Config>, should_stop: ShouldStop<'_>) -> Vec<Outcome> {
        let cache = self.cache;
        let known = match (&job.task, &job.options.mode) {
            _ if !config.uses_cache => Err("its config turns the cache off"),
            (Task::Script | Task::GoogleTest { .. }, Mode::Run | Mode::Propose) => {
                cache.source(job).zip(cache.context(job, config)).ok_or("it cannot be read")
            }
            (Task::Python(_) | Task::PythonUpdate { .. }, _) => Err("a Python format runs it"),
            (_, Mode::NoExecute | Mode::Probe(_) | Mode::Halt(_)) => Err("its commands do not run as they are written"),
        };
        let (source, context) = match known {
            Ok(known) => known,
            Err(reason) => {
                let mut outcomes = self.inner.execute(job, config, should_stop);
                cache.examiner.forget();
                for outcome in &mut outcomes {
                    outcome.reuse = Some(Reuse::Ran(if cache.explains { reason.into() } else { String::new() }));
                }
                return outcomes;
            }
        };
        let mut settled = Vec::from_iter(job.names.iter().map(|name| cache.settle(name, &source, context, job)));
        let left = Vec::from_iter((0..settled.len()).filter(|index| settled[*index].is_err()));
        if !left.is_empty() {
            let outcomes = self.run_and_record(job.only(&left), config, (&source, context), should_stop);
            for (index, (mut outcome, refusal)) in left.into_iter().zip(outcomes) {
                let mut why = String::new();
                if cache.explains {
                    why = settled[index].as_ref().expect_err("it was left").clone();
                    why.extend(refusal.map(|refusal| format!("; its pass is not kept, because {refusal}")));
                }
                outcome.reuse = Some(Reuse::Ran(why));
                settled[index] = Ok(outcome);
            }
        }
        settled.into_iter().map(|outcome| outcome.expect("each test has been settled or run")).collect()
    }
}

impl Cached<'_> {
    /// Each outcome, and if it is a pass that could not be kept, why not.
    fn run_and_record(
        &mut self,
        mut job: Job,
        config: &Arc<Config>,
        (source, context): (&Source, Context),
        should_stop: ShouldStop<'_>,
    ) -> Vec<(Outcome, Option<String>)> {
        let (cache, start) = (self.cache, SystemTime::now());
        let records = !job.options.is_fresh;
        job.options.observe |= records;
        if records && cache.selects_affected && matches!(job.task, Task::Script) {
            job.options.trace_functions = Some(cache.store.folder().into());
        }
        let outcomes = self.inner.execute(&job, config, should_stop);
        let seen = outcomes
            .iter()
            .filter_map(|outcome| outcome.observation.clone())
            .max_by_key(|seen| seen.obstacle.is_some());
        if seen.as_ref().is_none_or(|seen| seen.obstacle.is_some()) {
            cache.examiner.forget();
        }

        let (mut evidence, mut results) = (None, Vec::new());
        for (name, mut outcome) in job.names.iter().zip(outcomes) {
            let mut refusal = None;
            if outcome.code.is_failure() {
                // A repeat has shown that an earlier pass was luck.
                if !records {
                    cache.store.remove(Kind::Passes, pass_key(name, source));
                }
                cache.store.remove(Kind::Trace, affected::trace_key(name, source));
            } else if outcome.code == Code::Pass && records && !outcome.expectation.fails {
                match evidence.get_or_insert_with(|| cache.evidence(seen.as_deref(), source, &job.roots, start)) {
                    _ if outcome.expectation.is_never_cached => refusal = Some("it has NEVER_CACHE:".into()),
                    Ok(evidence) => {
                        let pass = Pass { context, evidence: evidence.clone() };
                        cache.keep_trace(name, source, &pass, seen.as_deref().expect("there is evidence"), &job.roots);
                        cache.keep_pass(pass_key(name, source), pass);
                    }
                    Err(reason) => refusal = Some(reason.clone()),
                }
            }
            if refusal.as_ref().is_some_and(|refusal| refusal.ends_with("uses ptrace")) {
                outcome.notes.push((Severity::Note, "a test that uses ptrace is not cached".into()));
            }
            results.push((outcome, refusal));
        }
        results
    }
}
