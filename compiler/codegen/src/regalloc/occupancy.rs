//! Which positions of each physical register are taken, and by what.

use super::Span;
use crate::mir::Reg;

/// A bit for each register and position answers "is it free?" a word at a time. Owners matter only for eviction.
pub struct Occupancy {
    words: usize,
    taken: Vec<u64>,
    /// By register and position: one more than the interval, or 0 where the code itself claims the register.
    owners: Vec<Vec<u32>>,
}

/// The words that a span touches, each with the bits that it covers.
fn masks(span: Span) -> impl Iterator<Item = (usize, u64)> {
    let (first, last) = (span.start as usize / 64, (span.end as usize - 1) / 64);
    (first..last + 1).map(move |word| {
        let low = if word == first { u64::MAX << (span.start % 64) } else { u64::MAX };
        let high = if word == last { u64::MAX >> (63 - (span.end - 1) % 64) } else { u64::MAX };
        (word, low & high)
    })
}

impl Occupancy {
    pub fn new(positions: usize) -> Occupancy {
        let words = positions / 64 + 1;
        let registers = Reg::PHYSICAL as usize;
        Occupancy { words, taken: vec![0; words * registers], owners: vec![Vec::new(); registers] }
    }

    /// Takes a span for good.
    pub fn reserve(&mut self, reg: Reg, span: Span) {
        masks(span).for_each(|(word, mask)| self.taken[reg.index() * self.words + word] |= mask);
    }

    pub fn is_free(&self, reg: Reg, spans: &[Span]) -> bool {
        let taken = &self.taken[reg.index() * self.words..];
        spans.iter().all(|&span| masks(span).all(|(word, mask)| taken[word] & mask == 0))
    }

    pub fn take(&mut self, reg: Reg, spans: &[Span], interval: u32) {
        if self.owners[reg.index()].is_empty() {
            self.owners[reg.index()] = vec![0; self.words * 64];
        }
        for &span in spans {
            self.reserve(reg, span);
            self.owners[reg.index()][span.start as usize..span.end as usize].fill(interval + 1);
        }
    }

    pub fn release(&mut self, reg: Reg, spans: &[Span]) {
        for &span in spans {
            masks(span).for_each(|(word, mask)| self.taken[reg.index() * self.words + word] &= !mask);
        }
    }

    /// Offers each interval in the way to `accept`, perhaps more than once. False if one is refused or cannot move.
    pub fn each_conflict(&self, reg: Reg, spans: &[Span], mut accept: impl FnMut(u32) -> bool) -> bool {
        let (taken, owners) = (&self.taken[reg.index() * self.words..], &self.owners[reg.index()]);
        let mut previous = 0;
        for (word, mask) in spans.iter().flat_map(|&span| masks(span)) {
            let mut bits = taken[word] & mask;
            while bits != 0 {
                let owner = owners.get(word * 64 + bits.trailing_zeros() as usize).copied().unwrap_or(0);
                if owner == 0 || owner != previous && !accept(owner - 1) {
                    return false;
                }
                previous = owner;
                bits &= bits - 1;
            }
        }
        true
    }
}
