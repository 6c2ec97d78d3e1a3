//! How each test went when it last ran, and the few times before.

use std::time::Duration;

use rustc_hash::FxHashMap;

/// How many verdicts of a test are kept.
pub const KEPT_VERDICTS: usize = 8;

/// What a verdict was reached on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct RanOn {
    /// When the run started, in milliseconds since 1970. It saw the files as they were then. 0 if that is unknown.
    pub start: u64,
    /// A hash of the flags, features and variables that the test ran with.
    pub setup: u32,
}

/// One verdict of a test.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct PastVerdict {
    pub failed: bool,
    /// Whether the test had gone the other way just before, though nothing had changed.
    pub is_flip: bool,
    pub ran_on: RanOn,
}

/// What is known of a test's earlier runs.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Past {
    /// How long it took when it last ran.
    pub elapsed: Duration,
    /// The oldest first.
    pub verdicts: Vec<PastVerdict>,
}

impl Past {
    /// Whether the test failed when it last ran.
    pub fn failed(&self) -> bool {
        self.verdicts.last().is_some_and(|verdict| verdict.failed)
    }

    /// Adds the newest verdict, and forgets the oldest if there are too many.
    pub fn push(&mut self, verdict: PastVerdict) {
        self.verdicts.drain(..self.verdicts.len().saturating_sub(KEPT_VERDICTS - 1));
        self.verdicts.push(verdict);
    }

    /// If one of the verdicts is a flip, all of them in words.
    pub fn flakiness(&self) -> Option<String> {
        if !self.verdicts.iter().any(|verdict| verdict.is_flip) {
            return None;
        }
        let word = |verdict: &PastVerdict| match (verdict.failed, verdict.is_flip) {
            (false, false) => "pass",
            (false, true) => "pass*",
            (true, false) => "fail",
            (true, true) => "fail*",
        };
        Some(Vec::from_iter(self.verdicts.iter().map(word)).join(" "))
    }
}

/// The past of each test of a suite, by its path in the suite.
pub type History = FxHashMap<String, Past>;
