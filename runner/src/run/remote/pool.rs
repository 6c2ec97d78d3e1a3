//! This machine's workers, for more seats than there are of them.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Condvar, Mutex, OnceLock, PoisonError};
use std::time::Instant;

use super::lock;
use crate::model::outcome::Outcome;
use crate::run::executor::{Executor, Local, ShouldStop, Work};
use crate::sys::limits::TICK;
use crate::sys::mailbox::ForkServer;

pub struct Pool<'a> {
    size: usize,
    idle: Mutex<Vec<Local<'a>>>,
    returned: Condvar,
}

impl<'a> Pool<'a> {
    pub fn new(size: usize, python: Option<&'a ForkServer>) -> Pool<'a> {
        Pool { size, idle: Mutex::new((0..size).map(|_| Local::new(python)).collect()), returned: Condvar::new() }
    }

    pub fn size(&self) -> usize {
        self.size
    }

    /// Does `jobs` on as many workers as are free.
    pub fn execute_all(&self, jobs: &[Work<'_>], should_stop: ShouldStop<'_>) -> Vec<Vec<Outcome>> {
        let (next, results) = (AtomicUsize::new(0), vec![OnceLock::new(); jobs.len()]);
        let take_jobs = || {
            loop {
                let index = next.fetch_add(1, Ordering::Relaxed);
                let Some(&work) = jobs.get(index) else { return };
                results[index].get_or_init(|| self.execute(work, should_stop));
            }
        };
        std::thread::scope(|scope| {
            for _ in 1..self.size.min(jobs.len()) {
                // If there are no more threads to be had, fewer do the work.
                let _ = std::thread::Builder::new().spawn_scoped(scope, take_jobs);
            }
            take_jobs();
        });
        results.into_iter().map(|result| result.into_inner().expect("each job was taken")).collect()
    }

    fn execute(&self, (job, config): Work<'_>, should_stop: ShouldStop<'_>) -> Vec<Outcome> {
        let Some(mut local) = self.take(should_stop) else { return vec![Outcome::stopped(); job.names.len()] };
        let start = Instant::now();
        let mut outcomes = local.execute(job, config, should_stop);
        // The wait for a worker is not the test's time.
        for outcome in &mut outcomes {
            outcome.elapsed.get_or_insert(start.elapsed());
        }
        lock(&self.idle).push(local);
        self.returned.notify_one();
        outcomes
    }

    fn take(&self, should_stop: ShouldStop<'_>) -> Option<Local<'a>> {
        let mut idle = lock(&self.idle);
        while !should_stop() {
            if let Some(local) = idle.pop() {
                return Some(local);
            }
            idle = self.returned.wait_timeout(idle, TICK).unwrap_or_else(PoisonError::into_inner).0;
        }
        None
    }
}
