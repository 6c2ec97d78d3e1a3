//! The tests that wait for a worker, and the limits of their parallelism groups.

use std::collections::{HashMap, VecDeque};
use std::sync::{Condvar, Mutex, PoisonError};

use crate::model::config::{ParallelismGroup, Test};
use crate::sys::limits::TICK;

/// The tests of one parallelism group, or those in none.
#[derive(Default)]
struct Lane<'a> {
    /// Each with its place in the order of the run.
    waiting: VecDeque<(usize, &'a Test)>,
    running: usize,
}

/// A queue that many threads take from.
pub struct Queue<'a> {
    lanes: Mutex<HashMap<Option<&'a ParallelismGroup>, Lane<'a>>>,
    released: Condvar,
}

impl<'a> Queue<'a> {
    /// A queue of `tests`, in their order.
    pub fn new(tests: &'a [Test]) -> Queue<'a> {
        let mut lanes: HashMap<_, Lane<'_>> = HashMap::new();
        for (place, test) in tests.iter().enumerate() {
            lanes.entry(test.group.as_deref()).or_default().waiting.push_back((place, test));
        }
        Queue { lanes: Mutex::new(lanes), released: Condvar::new() }
    }

    /// The first test whose group has room. Waits if there is none yet.
    pub fn take(&self, should_stop: &dyn Fn() -> bool) -> Option<&'a Test> {
        let mut lanes = self.lanes.lock().unwrap_or_else(PoisonError::into_inner);
        while lanes.values().any(|lane| !lane.waiting.is_empty()) && !should_stop() {
            let open = lanes.iter_mut().filter(|(group, lane)| group.is_none_or(|group| lane.running < group.size));
            let firsts = open.filter_map(|(_, lane)| Some((lane.waiting.front()?.0, lane)));
            if let Some((_, lane)) = firsts.min_by_key(|(place, _)| *place) {
                lane.running += 1;
                return lane.waiting.pop_front().map(|(_, test)| test);
            }
            lanes = self.released.wait_timeout(lanes, TICK).unwrap_or_else(PoisonError::into_inner).0;
        }
        None
    }

    /// Gives back the room that a test had in its group.
    pub fn release(&self, test: &'a Test) {
        if let Some(group) = &test.group {
            let mut lanes = self.lanes.lock().unwrap_or_else(PoisonError::into_inner);
            lanes.entry(Some(group)).and_modify(|lane| lane.running -= 1);
            self.released.notify_all();
        }
    }

    /// The tests that were never taken.
    pub fn into_rest(self) -> Vec<&'a Test> {
        let lanes = self.lanes.into_inner().unwrap_or_else(PoisonError::into_inner);
        lanes.into_values().flat_map(|lane| lane.waiting).map(|(_, test)| test).collect()
    }
}
