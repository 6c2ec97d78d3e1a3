//! The executor that does not run what cannot have changed. It wraps another.

use std::sync::Arc;
use std::time::SystemTime;

use super::{Cache, Context, Pass, Source, affected, pass_key};
use crate::model::config::Config;
use crate::model::job::{Job, Mode, Task};
use crate::model::outcome::{Code, Outcome, Reuse};
use crate::run::executor::{Executor, ShouldStop, Work};
use crate::store::Kind;
use crate::sys::console::Severity;

/// The executor.
pub struct Cached<'a> {
    pub cache: &'a Cache<'a>,
    pub inner: Box<dyn Executor + 'a>,
}

/// What the cache has to say about a job before it runs.
struct Advice {
    /// For each test: its outcome, or why it must run.
    settled: Vec<Result<Outcome, String>>,
    /// The job of those that must run.
    rest: Option<Job>,
    /// What their passes are filed under, if they can be kept.
    subject: Option<(Source, Context)>,
}

impl Executor for Cached<'_> {
    fn execute(&mut self, job: &Job, config: &Arc<Config>, should_stop: ShouldStop<'_>) -> Vec<Outcome> {
        self.execute_all(&[(job, config)], should_stop).remove(0)
    }

    fn execute_all(&mut self, jobs: &[Work<'_>], should_stop: ShouldStop<'_>) -> Vec<Vec<Outcome>> {
        let (cache, start) = (self.cache, SystemTime::now());
        let advice = Vec::from_iter(jobs.iter().map(|(job, config)| cache.advise(job, config, should_stop)));
        let mut left = Vec::new();
        for (advice, (_, config)) in advice.iter().zip(jobs) {
            left.extend(advice.rest.as_ref().map(|job| (job, *config)));
        }
        let mut ran = self.inner.execute_all(&left, should_stop).into_iter();
        let mut all = Vec::with_capacity(jobs.len());
        for advice in advice {
            let outcomes = if advice.rest.is_some() { ran.next().expect("each job has outcomes") } else { Vec::new() };
            all.push(cache.conclude(advice, outcomes, start, should_stop));
        }
        all
    }
}

impl Cache<'_> {
    fn advise(&self, job: &Job, config: &Arc<Config>, should_stop: ShouldStop<'_>) -> Advice {
        let subject = match (&job.task, &job.options.mode) {
            _ if !config.uses_cache => Err("its config turns the cache off"),
            (Task::Script | Task::GoogleTest { .. }, Mode::Run | Mode::Propose) => {
                self.source(job).zip(self.context(job, config)).ok_or("it cannot be read")
            }
            (Task::Python(_) | Task::PythonUpdate { .. }, _) => Err("a Python format runs it"),
            (_, Mode::NoExecute | Mode::Probe(_) | Mode::Halt(_)) => Err("its commands do not run as they are written"),
        };
        let (source, context) = match subject {
            Ok(subject) => subject,
            Err(reason) => {
                let settled = vec![Err(reason.into()); job.names.len()];
                return Advice { settled, rest: Some(job.clone()), subject: None };
            }
        };
        let settled =
            Vec::from_iter(job.names.iter().map(|name| self.settle(name, &source, context, job, should_stop)));
        let left = Vec::from_iter((0..settled.len()).filter(|index| settled[*index].is_err()));
        if left.is_empty() {
            return Advice { settled, rest: None, subject: None };
        }
        let mut rest = job.only(&left);
        if !job.options.is_fresh {
            rest.options.observe = true;
            if self.selects_affected && matches!(job.task, Task::Script) {
                rest.options.trace_functions = Some(self.store.folder().into());
            }
        }
        Advice { settled, rest: Some(rest), subject: Some((source, context)) }
    }

    /// The outcomes of a whole job, given those of the tests that ran from `start` on.
    fn conclude(
        &self,
        Advice { settled, rest, subject }: Advice,
        mut outcomes: Vec<Outcome>,
        start: SystemTime,
        should_stop: ShouldStop<'_>,
    ) -> Vec<Outcome> {
        let mut refusals = vec![None; outcomes.len()];
        match (&rest, &subject) {
            (Some(job), Some(subject)) => refusals = self.record(job, &mut outcomes, subject, start, should_stop),
            (Some(_), None) => self.examiner.forget(),
            (None, _) => {}
        }
        let mut ran = outcomes.into_iter().zip(refusals);
        let mut all = Vec::with_capacity(settled.len());
        for settled in settled {
            all.push(settled.unwrap_or_else(|mut why| {
                let (outcome, refusal) = ran.next().expect("each test has been settled or run");
                why.extend(refusal.map(|refusal| format!("; its pass is not kept, because {refusal}")));
                Outcome { reuse: Some(Reuse::Ran(if self.explains { why } else { String::new() })), ..outcome }
            }));
        }
        all
    }

    /// Keeps the passes among `outcomes`. For each that cannot be kept, says why not.
    fn record(
        &self,
        job: &Job,
        outcomes: &mut [Outcome],
        (source, context): &(Source, Context),
        start: SystemTime,
        should_stop: ShouldStop<'_>,
    ) -> Vec<Option<String>> {
        let records = !job.options.is_fresh;
        let seen = outcomes
            .iter()
            .filter_map(|outcome| outcome.observation.clone())
            .max_by_key(|seen| seen.obstacle.is_some());
        if seen.as_ref().is_none_or(|seen| seen.obstacle.is_some()) {
            self.examiner.forget();
        }

        let (mut evidence, mut refusals) = (None, Vec::new());
        for (name, outcome) in job.names.iter().zip(outcomes) {
            let (key, mut refusal) = (pass_key(name, source), None);
            if outcome.code.is_failure() {
                // A repeat has shown that an earlier pass was luck.
                if !records {
                    self.store.remove(Kind::Passes, key);
                    self.withdraw(key, *context, should_stop);
                }
                self.store.remove(Kind::Trace, affected::trace_key(name, source));
            } else if outcome.code == Code::Pass && records && !outcome.expectation.fails {
                match evidence.get_or_insert_with(|| self.evidence(seen.as_deref(), source, &job.roots, start)) {
                    _ if outcome.expectation.is_never_cached => refusal = Some("it has NEVER_CACHE:".into()),
                    Ok(evidence) => {
                        let pass = Pass { context: *context, evidence: evidence.clone() };
                        self.keep_trace(name, source, &pass, seen.as_deref().expect("there is evidence"), &job.roots);
                        self.share(key, &pass, should_stop);
                        self.keep_pass(key, pass);
                    }
                    Err(reason) => refusal = Some(reason.clone()),
                }
            }
            if refusal.as_ref().is_some_and(|refusal| refusal.ends_with("uses ptrace")) {
                outcome.notes.push((Severity::Note, "a test that uses ptrace is not cached".into()));
            }
            refusals.push(refusal);
        }
        refusals
    }
}
