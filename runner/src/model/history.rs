//! How each test went when it last ran.

use std::collections::HashMap;
use std::time::Duration;

/// How a test went when it last ran.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct LastRun {
    pub failed: bool,
    pub elapsed: Duration,
}

/// The last run of each test of a suite, by its path in the suite.
pub type History = HashMap<String, LastRun>;
