//! The executor that runs jobs on a farm, through the Remote Execution API.
//!
//! No one declares a test's inputs, so the first attempt is a guess. What keeps a wrong guess from becoming a wrong verdict
//! is that the worker is not believed: its [`agent`] observes each test as the cache does, and reports the state of each
//! path that the test looked at, found or not. An outcome counts only if every one of those paths has that state here too.
//! If one has not, it is sent and the test runs again. Any other doubt makes the test run here.
//!
//! An action's input root is one flat folder of files that are named by their hashes, with an [order](wire::Order) that
//! says where each belongs. The agent lays them out itself, because the protocol has no modes or times, servers differ on
//! links, and only a bare worker puts the input root at `/`.

mod agent;
mod batches;
mod farm;
mod freight;
mod guess;
mod judge;
mod notes;
mod packing;
mod permission;
mod pool;
mod relocation;
mod servers;
mod wire;

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use anyhow::{Result, ensure};

pub use agent::act;
pub use servers::Servers;

use super::executor::{Batch, Dispatcher, Executor, ShouldStop, Work};
use crate::model::config::Config;
use crate::model::history::History;
use crate::model::job::{Job, Mode};
use crate::model::outcome::{Code, Outcome, Venue};
use crate::model::test::{Suite, Test};
use crate::settings::Execution;
use crate::sys::console::{self, Severity};
use crate::sys::mailbox::ForkServer;
use crate::sys::scratch::Scratch;
use farm::{Farm, Refusal};
use pool::Pool;

/// How many tests of an action may run here to show what the others lack, before those give up too.
const SCOUTS: usize = 2;

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// What the seats of a run with a server share. They are many, since they mostly wait, and take turns at this machine.
pub struct Remote<'a> {
    servers: &'a Servers<'a>,
    farm: Option<Farm<'a>>,
    pool: Pool<'a>,
    ran_on_farm: AtomicUsize,
    ran_here: AtomicUsize,
    ran_nowhere: AtomicUsize,
}

impl<'a> Remote<'a> {
    /// `None` if there is no server.
    pub fn new(
        servers: &'a Servers<'a>,
        tests: &[Test],
        execution: &Execution,
        python: Option<&'a ForkServer>,
        scratch: &Scratch,
        load_history: fn(&Suite) -> History,
    ) -> Result<Option<Remote<'a>>> {
        let farm = match servers.executor() {
            Some(server) if !tests.is_empty() => Some(Farm::open(servers, server, tests, scratch, load_history)?),
            _ if servers.shelf().is_some() => None,
            _ => return Ok(None),
        };
        let pool = Pool::new(execution.worker_count(), python);
        let [ran_on_farm, ran_here, ran_nowhere] = [0; 3].map(AtomicUsize::new);
        Ok(Some(Remote { servers, farm, pool, ran_on_farm, ran_here, ran_nowhere }))
    }

    pub fn dispatcher(&self) -> &dyn Dispatcher {
        self
    }

    /// Takes note of where a test got its verdict.
    pub fn count(&self, outcome: &Outcome) {
        let counter = match outcome.venue.filter(|_| !outcome.was_stopped) {
            Some(Venue::Farm) => &self.ran_on_farm,
            Some(Venue::Here) => &self.ran_here,
            Some(Venue::Nowhere) => &self.ran_nowhere,
            None => return,
        };
        counter.fetch_add(1, Ordering::Relaxed);
    }

    /// Saves what has been learnt, and says what ran where. Fails if a test could run nowhere.
    pub fn conclude(&self, is_quiet: bool) -> Result<()> {
        let mut summary = String::new();
        if let hits @ 1.. = self.servers.cache_hits() {
            summary += &format!("Reused from the remote cache: {hits}\n");
        }
        if let Some(farm) = &self.farm {
            farm.save_notes();
            let (there, here) = (self.ran_on_farm.load(Ordering::Relaxed), self.ran_here.load(Ordering::Relaxed));
            summary += &format!("\nRan on the farm: {there} ({})\nRan here: {here}\n", farm.traffic());
        }
        if !is_quiet {
            console::print(&summary)?;
        }
        let count = self.ran_nowhere.load(Ordering::Relaxed);
        ensure!(count == 0, "{count} of the tests cannot run on the farm, and --no-remote-fallback is given");
        Ok(())
    }

    /// Runs here the jobs that the farm has refused.
    fn fall_back(&self, farm: &Farm<'_>, refused: &[(Work<'_>, Refusal)], stop: ShouldStop<'_>) -> Vec<Vec<Outcome>> {
        if self.servers.settings.no_remote_fallback {
            let unresolved = |((job, _), refusal): &(Work<'_>, Refusal)| {
                let message = format!("the test cannot run on the farm, because {refusal}");
                let outcome = Outcome::with_message(Code::Unresolved, message);
                vec![Outcome { venue: Some(Venue::Nowhere), ..outcome }; job.names.len()]
            };
            return refused.iter().map(unresolved).collect();
        }
        let mut jobs = Vec::new();
        for ((job, config), refusal) in refused {
            let mut job = (*job).clone();
            // One run here shows all its inputs, so that the next on the farm has them from the start.
            job.options.observe |= matches!(refusal, Refusal::KeepsMissing);
            jobs.push((job, *config));
        }
        let work = Vec::from_iter(jobs.iter().map(|(job, config)| (job, *config)));
        let mut all = self.pool.execute_all(&work, stop);
        for (outcomes, (work, refusal)) in all.iter_mut().zip(refused) {
            if let (Refusal::KeepsMissing, Some(seen)) = (refusal, &outcomes[0].observation) {
                farm.learn_from(*work, &seen.inputs);
            }
            for outcome in outcomes {
                outcome.venue = Some(Venue::Here);
                // The user has asked for the one, and has been warned of the other.
                if !matches!(refusal, Refusal::OptedOut(_) | Refusal::ServerIsDown) && !outcome.was_stopped {
                    outcome.notes.push((Severity::Note, format!("a test ran here, because {refusal}")));
                }
            }
        }
        all
    }
}

impl Dispatcher for Remote<'_> {
    fn seat_count(&self) -> usize {
        self.servers.settings.remote_jobs.get().max(self.pool.size())
    }

    fn worker_count(&self) -> usize {
        if self.farm.is_some() { self.seat_count() } else { self.pool.size() }
    }

    fn executor(&self) -> Box<dyn Executor + '_> {
        Box::new(self)
    }

    fn group<'t>(&self, batches: Vec<Batch<'t>>) -> Vec<Vec<Batch<'t>>> {
        match &self.farm {
            Some(farm) => farm.group(batches),
            None => batches.into_iter().map(|batch| vec![batch]).collect(),
        }
    }
}

impl Executor for &Remote<'_> {
    fn execute(&mut self, job: &Job, config: &Arc<Config>, should_stop: ShouldStop<'_>) -> Vec<Outcome> {
        self.execute_all(&[(job, config)], should_stop).remove(0)
    }

    fn execute_all(&mut self, jobs: &[Work<'_>], should_stop: ShouldStop<'_>) -> Vec<Vec<Outcome>> {
        let runs_nothing = jobs.iter().all(|(job, _)| matches!(job.options.mode, Mode::NoExecute));
        let Some(farm) = self.farm.as_ref().filter(|_| !runs_nothing) else {
            return self.pool.execute_all(jobs, should_stop);
        };
        let mut results = farm.run(jobs, should_stop);
        for _ in 0..SCOUTS {
            let lacking =
                Vec::from_iter((0..jobs.len()).filter(|at| matches!(results[*at], Err(Refusal::KeepsMissing))));
            let [scout, others @ ..] = lacking.as_slice() else { break };
            results[*scout] = Ok(self.fall_back(farm, &[(jobs[*scout], Refusal::KeepsMissing)], should_stop).remove(0));
            let again = farm.run(&Vec::from_iter(others.iter().map(|at| jobs[*at])), should_stop);
            for (at, result) in others.iter().zip(again) {
                results[*at] = result;
            }
        }
        let (mut all, mut refused) = (Vec::new(), Vec::new());
        for (work, result) in jobs.iter().zip(results) {
            all.push(result.map_err(|refusal| refused.push((*work, refusal))));
        }
        let mut rest = self.fall_back(farm, &refused, should_stop).into_iter();
        all.into_iter().map(|result| result.unwrap_or_else(|()| rest.next().expect("each job has outcomes"))).collect()
    }
}
