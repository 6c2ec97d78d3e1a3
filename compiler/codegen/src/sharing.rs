//! Lets things that are never live at once have one stack slot.

use std::collections::BTreeMap;
use std::ops::Range;

/// Only so many slots are tried for each thing, which keeps the time linear.
const MAX_TRIES: usize = 256;

/// For each slot, the positions at which it is taken: where each run of them ends, by its start.
#[derive(Default)]
pub struct Sharing {
    taken: Vec<BTreeMap<u32, u32>>,
}

impl Sharing {
    /// Takes the first slot that `suits` and is free in all of `spans`, which are disjoint. Returns its number, which is
    /// the next unused one if there was none.
    pub fn take(&mut self, spans: &[Range<u32>], suits: impl Fn(usize) -> bool) -> usize {
        let is_free = |taken: &BTreeMap<u32, u32>, span: &Range<u32>| {
            taken.range(..span.end).next_back().is_none_or(|(_, &end)| end <= span.start)
        };
        let mut tried = 0..self.taken.len().min(MAX_TRIES);
        let found = tried.find(|&slot| suits(slot) && spans.iter().all(|span| is_free(&self.taken[slot], span)));
        let slot = found.unwrap_or_else(|| {
            self.taken.push(BTreeMap::new());
            self.taken.len() - 1
        });
        self.taken[slot].extend(spans.iter().map(|span| (span.start, span.end)));
        slot
    }
}
