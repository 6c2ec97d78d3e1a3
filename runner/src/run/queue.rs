//! The work that waits for a worker, and the limits of its parallelism groups.

use std::collections::{HashMap, VecDeque};
use std::sync::{Condvar, Mutex, PoisonError};

use super::executor::ShouldStop;
use crate::model::test::ParallelismGroup;
use crate::sys::limits::TICK;

/// The group that limits an item, if one does.
pub type Limit<'a> = Option<&'a ParallelismGroup>;

/// The items of one parallelism group, or those in none.
struct Lane<T> {
    /// Each with its place in the order of the run.
    waiting: VecDeque<(usize, T)>,
    running: usize,
}

/// A queue that many threads take from.
pub struct Queue<'a, T> {
    lanes: Mutex<HashMap<Limit<'a>, Lane<T>>>,
    released: Condvar,
}

impl<'a, T> Queue<'a, T> {
    /// A queue of `items`, in their order.
    pub fn new(items: impl IntoIterator<Item = (Limit<'a>, T)>) -> Queue<'a, T> {
        let mut lanes = HashMap::new();
        for (place, (limit, item)) in items.into_iter().enumerate() {
            let lane = lanes.entry(limit).or_insert_with(|| Lane { waiting: VecDeque::new(), running: 0 });
            lane.waiting.push_back((place, item));
        }
        Queue { lanes: Mutex::new(lanes), released: Condvar::new() }
    }

    /// The first item whose group has room. Waits if there is none yet.
    pub fn take(&self, should_stop: ShouldStop<'_>) -> Option<(Limit<'a>, T)> {
        let mut lanes = self.lanes.lock().unwrap_or_else(PoisonError::into_inner);
        while lanes.values().any(|lane| !lane.waiting.is_empty()) && !should_stop() {
            let open = lanes.iter_mut().filter(|(group, lane)| group.is_none_or(|group| lane.running < group.size));
            let firsts = open.filter_map(|(group, lane)| Some((lane.waiting.front()?.0, *group, lane)));
            if let Some((_, group, lane)) = firsts.min_by_key(|(place, ..)| *place) {
                lane.running += 1;
                return lane.waiting.pop_front().map(|(_, item)| (group, item));
            }
            lanes = self.released.wait_timeout(lanes, TICK).unwrap_or_else(PoisonError::into_inner).0;
        }
        None
    }

    /// Gives back the room that an item had in its group.
    pub fn release(&self, limit: Limit<'a>) {
        if limit.is_some() {
            let mut lanes = self.lanes.lock().unwrap_or_else(PoisonError::into_inner);
            lanes.entry(limit).and_modify(|lane| lane.running -= 1);
            self.released.notify_all();
        }
    }

    /// The items that were never taken.
    pub fn into_rest(self) -> Vec<T> {
        let lanes = self.lanes.into_inner().unwrap_or_else(PoisonError::into_inner);
        lanes.into_values().flat_map(|lane| lane.waiting).map(|(_, item)| item).collect()
    }
}
