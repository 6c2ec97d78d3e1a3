//! Where jobs run.

use std::sync::Arc;

use anyhow::Result;

use super::python::PythonWorker;
use super::worker::Worker;
use crate::model::config::Config;
use crate::model::job::{Job, Mode, Task};
use crate::model::outcome::{Code, Outcome};
use crate::model::test::Test;
use crate::sys::mailbox::ForkServer;

/// Tells whether the run is over, and a job should be cut off.
pub type ShouldStop<'a> = &'a (dyn Fn() -> bool + Sync);

/// A job with its config.
pub type Work<'a> = (&'a Job, &'a Arc<Config>);

/// Takes one job at a time, and gives an outcome for each of its tests.
pub trait Executor: Send {
    /// Does a job. Whatever goes wrong is told in the outcomes.
    fn execute(&mut self, job: &Job, config: &Arc<Config>, should_stop: ShouldStop<'_>) -> Vec<Outcome>;

    /// Does several jobs, which an executor that is far away can do in one trip.
    fn execute_all(&mut self, jobs: &[Work<'_>], should_stop: ShouldStop<'_>) -> Vec<Vec<Outcome>> {
        jobs.iter().map(|(job, config)| self.execute(job, config, should_stop)).collect()
    }
}

/// The tests that one job runs.
pub type Batch<'t> = Vec<&'t Test>;

/// Decides for all seats where their jobs run, if that is not simply on a worker of the seat's own.
pub trait Dispatcher: Sync {
    /// How many seats there may be.
    fn seat_count(&self) -> usize;
    /// How many jobs may really run at once.
    fn worker_count(&self) -> usize;
    /// The executor of one seat.
    fn executor(&self) -> Box<dyn Executor + '_>;
    /// Puts together the batches that a seat takes at once.
    fn group<'t>(&self, batches: Vec<Batch<'t>>) -> Vec<Vec<Batch<'t>>>;
}

/// Runs jobs on this machine, in processes that are started on first use.
pub struct Local<'a> {
    worker: Worker,
    /// A worker that has been observed stays so.
    observed_worker: Worker,
    python: PythonWorker<'a>,
}

impl<'a> Local<'a> {
    /// `python` is the process that evaluated the Python configs, if there are any.
    pub fn new(python: Option<&'a ForkServer>) -> Local<'a> {
        Local { worker: Worker::default(), observed_worker: Worker::default(), python: PythonWorker::new(python) }
    }

    /// Being watched must never cost a test its pass, so a failure that it may have caused is checked without it.
    fn run_observed(&mut self, job: &Job, config: &Arc<Config>, should_stop: ShouldStop<'_>) -> Result<Vec<Outcome>> {
        let mut outcomes = self.observed_worker.run(job, config, should_stop)?;
        for (index, outcome) in outcomes.iter_mut().enumerate() {
            let is_disturbed = match &outcome.observation {
                Some(observation) => observation.is_disturbed,
                None => job.options.trace_functions.is_some(),
            };
            if is_disturbed && outcome.code.is_failure() {
                let mut plain = job.only(&[index]);
                (plain.options.observe, plain.options.trace_functions) = (false, None);
                let mut observation = outcome.observation.as_deref().cloned().unwrap_or_default();
                observation.obstacle.get_or_insert_with(|| "fails while it is observed".into());
                *outcome = self.worker.run(&plain, config, should_stop)?.remove(0);
                outcome.observation = Some(Arc::new(observation));
            }
        }
        Ok(outcomes)
    }
}

impl Executor for Local<'_> {
    fn execute(&mut self, job: &Job, config: &Arc<Config>, should_stop: ShouldStop<'_>) -> Vec<Outcome> {
        let outcomes = match (&job.task, &job.options.mode) {
            (Task::GoogleTest { .. } | Task::Python(_), Mode::NoExecute) => {
                Ok(vec![Outcome { code: Code::Pass, ..Outcome::default() }; job.names.len()])
            }
            (Task::Script | Task::GoogleTest { .. }, _) if job.options.observe => {
                self.run_observed(job, config, should_stop)
            }
            (Task::Script | Task::GoogleTest { .. }, _) => self.worker.run(job, config, should_stop),
            (Task::Python(_) | Task::PythonUpdate { .. }, _) => {
                self.python.run(job, config, should_stop).map(|outcome| vec![outcome])
            }
        };
        let outcomes = outcomes.unwrap_or_else(|error| {
            vec![Outcome::with_message(Code::Unresolved, format!("{error:#}")); job.names.len()]
        });
        assert_eq!(outcomes.len(), job.names.len(), "each test of a job has one outcome");
        outcomes
    }
}
