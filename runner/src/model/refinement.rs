//! What checking the output of `opt` against its input has found.

use std::fmt;

use serde::{Deserialize, Serialize};

/// How many functions got each verdict.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Refinement {
    pub proved: u32,
    pub tested: u32,
    pub skipped: u32,
    pub wrong: u32,
}

impl Refinement {
    /// Whether any function got more than "skipped".
    pub fn has_judged(&self) -> bool {
        self.proved + self.tested + self.wrong > 0
    }

    /// Adds the counts of `other`.
    pub fn add(&mut self, other: &Refinement) {
        self.proved += other.proved;
        self.tested += other.tested;
        self.skipped += other.skipped;
        self.wrong += other.wrong;
    }
}

impl fmt::Display for Refinement {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Refinement { proved, tested, skipped, wrong } = self;
        write!(out, "{proved} proved, {tested} tested, {skipped} skipped, {wrong} wrong")
    }
}
