//! Passes that are shared with other machines.
//!
//! What comes from there is evidence like our own, and is checked against the files here in the same way.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, OnceLock};

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Cache, Context, MOST_PASSES, Pass, lock};
use crate::model::job::Job;
use crate::run::executor::ShouldStop;
use crate::store::Digest;
use crate::store::evidence::Evidence;

/// A place that many machines can reach, with bytes under keys. Whatever goes wrong there is a miss.
pub trait Shelf: Sync {
    /// Whether its passes may be reused.
    fn may_read(&self) -> bool;
    /// Whether ours may be added.
    fn may_write(&self) -> bool;
    fn get(&self, key: &str, should_stop: ShouldStop<'_>) -> Option<Vec<u8>>;
    fn put(&self, key: &str, bytes: Vec<u8>, should_stop: ShouldStop<'_>);
    /// Takes note that one of its passes has been reused.
    fn count_hit(&self);
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Direction {
    Fetch,
    Offer,
}

/// Set once a fact has been moved.
type Moved = Arc<OnceLock<()>>;

/// The shared facts that have gone either way in this run. One thread moves each, while the others wait.
#[derive(Default)]
pub struct Exchanged(Mutex<HashMap<(Digest, Direction), Moved>>);

impl Exchanged {
    fn once(&self, key: Digest, direction: Direction, work: impl FnOnce()) {
        let slot = Arc::clone(lock(&self.0).entry((key, direction)).or_default());
        slot.get_or_init(work);
    }
}

/// The number in these names is the version of the format.
fn passes_name(key: Digest, context: Context) -> String {
    format!("passes-1-{}", Digest::of(&(key, context)))
}

fn facts_name(key: Digest) -> String {
    format!("facts-1-{key}")
}

fn get<T: DeserializeOwned>(shelf: &dyn Shelf, name: &str, should_stop: ShouldStop<'_>) -> Option<T> {
    postcard::from_bytes(&shelf.get(name, should_stop)?).ok()
}

fn put(shelf: &dyn Shelf, name: &str, value: &impl Serialize, should_stop: ShouldStop<'_>) {
    shelf.put(name, postcard::to_stdvec(value).expect("plain data can be serialised"), should_stop);
}

impl Cache<'_> {
    /// A pass of another machine that holds here.
    pub(super) fn find_shared_pass(
        &self,
        key: Digest,
        context: Context,
        job: &Job,
        should_stop: ShouldStop<'_>,
    ) -> Option<Pass> {
        let shelf = self.shelf.filter(|shelf| shelf.may_read())?;
        let passes: Vec<Evidence> = get(shelf, &passes_name(key, context), should_stop)?;
        for evidence in passes.into_iter().take(MOST_PASSES) {
            if let Some(shared) = evidence.shared() {
                self.exchanged.once(shared, Direction::Fetch, || {
                    if let Some(facts) = get(shelf, &facts_name(shared), should_stop) {
                        self.examiner.borrow(facts);
                    }
                });
            }
            if self.examiner.check(&evidence, &job.roots).is_ok()
                && self.examiner.check_move(&job.source(), evidence.roots(), &job.roots).is_ok()
            {
                shelf.count_hit();
                return Some(Pass { context, evidence });
            }
        }
        None
    }

    /// Adds a pass of ours to those that are shared.
    pub(super) fn share(&self, key: Digest, pass: &Pass, should_stop: ShouldStop<'_>) {
        let Some(shelf) = self.shelf.filter(|shelf| shelf.may_write()) else { return };
        if let Some(shared) = pass.evidence.shared() {
            self.exchanged.once(shared, Direction::Offer, || {
                if let Some(facts) = self.examiner.facts(shared) {
                    put(shelf, &facts_name(shared), &facts, should_stop);
                }
            });
        }
        let name = passes_name(key, pass.context);
        let mut passes: Vec<Evidence> = get(shelf, &name, should_stop).unwrap_or_default();
        if !passes.contains(&pass.evidence) {
            passes.truncate(MOST_PASSES - 1);
            passes.insert(0, pass.evidence.clone());
            put(shelf, &name, &passes, should_stop);
        }
    }

    /// Takes back the shared passes of a test.
    pub(super) fn withdraw(&self, key: Digest, context: Context, should_stop: ShouldStop<'_>) {
        if let Some(shelf) = self.shelf.filter(|shelf| shelf.may_write()) {
            put(shelf, &passes_name(key, context), &Vec::<Evidence>::new(), should_stop);
        }
    }
}
