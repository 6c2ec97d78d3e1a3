//! The search for the places at which an edit keeps the input interesting.

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

/// Enough for IR that is nested as deeply as the reader allows.
const STACK_SIZE: usize = 64 << 20;

/// Why a search ended early. The last text that the judge was told to keep is the best so far.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Stopped {
    /// The user asked for it.
    Interrupted,
    /// The judge cannot go on, for this reason.
    Failed(String),
}

/// Decides which candidates are interesting.
pub trait Judge: Sync {
    /// How many candidates it can look at at once.
    fn seats(&self) -> usize;

    /// Looks at one candidate. No two calls at one time have the same `seat`.
    fn is_interesting(&self, seat: usize, text: &[u8]) -> Result<bool, Stopped>;

    /// Takes the new best, which the edit named `step` has made.
    fn keep(&self, step: &str, text: &[u8]) -> Result<(), Stopped>;
}

/// The text around the part of a file that is being shrunk.
#[derive(Clone, Copy, Default)]
pub struct Frame<'a> {
    /// What comes before the part.
    pub before: &'a [u8],
    /// What comes after it.
    pub after: &'a [u8],
}

impl Frame<'_> {
    /// The whole file.
    pub fn around(self, part: &[u8]) -> Vec<u8> {
        [self.before, part, self.after].concat()
    }
}

/// Tells an edit at which of its places to act. An edit must ask about the same places whatever the answers are.
pub struct Picker {
    chosen: Range<usize>,
    asked: usize,
}

impl Picker {
    /// Whether to act at the next place.
    pub fn takes(&mut self) -> bool {
        self.asked += 1;
        self.chosen.contains(&(self.asked - 1))
    }

    /// Those of `places` at which to act.
    pub fn among<T>(&mut self, places: impl IntoIterator<Item = T>) -> Vec<T> {
        places.into_iter().filter(|_| self.takes()).collect()
    }

    /// Clears a setting, if it is set and this place is taken.
    pub fn reset<T: Default + PartialEq>(&mut self, setting: &mut T) {
        self.reset_to(setting, T::default());
    }

    /// Gives a setting its plain value, if it has another and this place is taken.
    pub fn reset_to<T: PartialEq>(&mut self, setting: &mut T, plain: T) {
        if *setting != plain && self.takes() {
            *setting = plain;
        }
    }
}

/// A reduction in progress. Its result does not depend on the number of seats.
pub struct Search<'a> {
    judge: &'a dyn Judge,
    /// By hash: each text that was refused, or that has been the best. Neither is tried again, so edits cannot go in circles.
    verdicts: Mutex<HashMap<u64, bool>>,
    hasher: RandomState,
    trials: AtomicUsize,
}

/// What ended a sweep: a candidate with its text, or the judge.
type Found<S> = Result<(S, Vec<u8>), Stopped>;

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl<'a> Search<'a> {
    /// A search that has tried nothing.
    pub fn new(judge: &'a dyn Judge) -> Search<'a> {
        Search { judge, verdicts: Mutex::default(), hasher: RandomState::new(), trials: AtomicUsize::new(0) }
    }

    /// How many candidates the judge has looked at.
    pub fn trials(&self) -> usize {
        self.trials.load(Ordering::Relaxed)
    }

    /// Tries one candidate, and makes it the best if it is interesting.
    pub fn adopt(&mut self, step: &str, text: &[u8]) -> Result<bool, Stopped> {
        let is_interesting = match self.verdict(text) {
            Some(known) => known,
            None => self.ask(0, text)?,
        };
        if is_interesting {
            self.keep(step, text)?;
        }
        Ok(is_interesting)
    }

    /// Applies `edit` to `best` at as many places as the judge allows, and tells whether there was one.
    ///
    /// `render` gives an edited state its text, and may tidy the state. It returns `None` for one that is not valid.
    pub fn shrink<S: Clone + Send + Sync>(
        &mut self,
        step: &str,
        best: &mut S,
        edit: impl Fn(&mut S, &mut Picker) + Sync,
        render: impl Fn(&mut S) -> Option<Vec<u8>> + Sync,
    ) -> Result<bool, Stopped> {
        let edited = |state: &S, chosen| {
            let (mut state, mut picker) = (state.clone(), Picker { chosen, asked: 0 });
            edit(&mut state, &mut picker);
            (state, picker.asked)
        };
        let mut places = edited(best, 0..0).1;
        let (mut width, mut has_changed) = (places, false);
        while width > 0 {
            // From the end, so that users go before what they use, and a success leaves the earlier numbers as they are.
            let mut end = places;
            let window = |end: usize, index: usize| end.saturating_sub((index + 1) * width)..end - index * width;
            while let Some((index, found)) = self.sweep(end.div_ceil(width), &|index| {
                let mut state = edited(best, window(end, index)).0;
                render(&mut state).map(|text| (state, text))
            }) {
                let (state, text) = found?;
                self.keep(step, &text)?;
                (*best, has_changed) = (state, true);
                places = edited(best, 0..0).1;
                end = window(end, index).start.min(places);
            }
            width = if width == 1 { 0 } else { width.min(places).div_ceil(2) };
        }
        Ok(has_changed)
    }

    /// Removes as many of `items` as the judge allows, among those that `may_go`.
    pub fn remove_from<T: Clone + Send + Sync>(
        &mut self,
        step: &str,
        items: &mut Vec<T>,
        may_go: impl Fn(&T) -> bool + Sync,
        render: impl Fn(&[T]) -> Vec<u8> + Sync,
    ) -> Result<bool, Stopped> {
        let edit = |items: &mut Vec<T>, picker: &mut Picker| items.retain(|item| !(may_go(item) && picker.takes()));
        self.shrink(step, items, edit, |items| Some(render(items)))
    }

    /// The first of `count` candidates that is new and interesting. All seats work ahead, and what lies past it is dropped.
    fn sweep<S: Send>(
        &self,
        count: usize,
        make: &(dyn Fn(usize) -> Option<(S, Vec<u8>)> + Sync),
    ) -> Option<(usize, Found<S>)> {
        let (next, found) = (AtomicUsize::new(0), Mutex::new(Vec::new()));
        let work = |seat: usize| {
            while locked(&found).is_empty() {
                let index = next.fetch_add(1, Ordering::Relaxed);
                if index >= count {
                    break;
                }
                let Some((state, text)) = make(index).filter(|(_, text)| self.verdict(text).is_none()) else {
                    continue;
                };
                match self.ask(seat, &text) {
                    Ok(false) => {}
                    Ok(true) => locked(&found).push((index, Ok((state, text)))),
                    Err(stopped) => locked(&found).push((index, Err(stopped))),
                }
            }
        };
        std::thread::scope(|scope| {
            for seat in 1..self.judge.seats().min(count) {
                // Without the thread, the other seats do its share.
                let _ = std::thread::Builder::new().stack_size(STACK_SIZE).spawn_scoped(scope, move || work(seat));
            }
            work(0);
        });
        found.into_inner().unwrap_or_else(PoisonError::into_inner).into_iter().min_by_key(|(index, _)| *index)
    }

    fn verdict(&self, text: &[u8]) -> Option<bool> {
        let hash = self.hasher.hash_one(text);
        locked(&self.verdicts).get(&hash).copied()
    }

    fn ask(&self, seat: usize, text: &[u8]) -> Result<bool, Stopped> {
        self.trials.fetch_add(1, Ordering::Relaxed);
        let is_interesting = self.judge.is_interesting(seat, text)?;
        if !is_interesting {
            locked(&self.verdicts).insert(self.hasher.hash_one(text), false);
        }
        Ok(is_interesting)
    }

    fn keep(&self, step: &str, text: &[u8]) -> Result<(), Stopped> {
        locked(&self.verdicts).insert(self.hasher.hash_one(text), true);
        self.judge.keep(step, text)
    }
}
