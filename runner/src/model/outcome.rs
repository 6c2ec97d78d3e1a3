//! What comes of running a test.

use std::ffi::OsString;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::failure::{Failure, FailureKind};
use super::job::PassProbe;
use super::refinement::Refinement;
use crate::sys::console::Severity;
use crate::sys::observe::Observation;

/// A result code, in the order of the summary.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Code {
    Excluded,
    Skipped,
    Unsupported,
    Pass,
    FlakyPass,
    Fixed,
    Xfail,
    #[default]
    Unresolved,
    Timeout,
    Fail,
    Xpass,
}

impl Code {
    const ALL: [Code; 11] = {
        use Code::*;
        [Excluded, Skipped, Unsupported, Pass, FlakyPass, Fixed, Xfail, Unresolved, Timeout, Fail, Xpass]
    };

    /// The code's name in result lines, and its label in the summary.
    fn words(self) -> (&'static str, &'static str) {
        match self {
            Code::Excluded => ("EXCLUDED", "Excluded"),
            Code::Skipped => ("SKIPPED", "Skipped"),
            Code::Unsupported => ("UNSUPPORTED", "Unsupported"),
            Code::Pass => ("PASS", "Passed"),
            Code::FlakyPass => ("FLAKYPASS", "Passed With Retry"),
            Code::Fixed => ("FIXED", "Passed After Update"),
            Code::Xfail => ("XFAIL", "Expectedly Failed"),
            Code::Unresolved => ("UNRESOLVED", "Unresolved"),
            Code::Timeout => ("TIMEOUT", "Timed Out"),
            Code::Fail => ("FAIL", "Failed"),
            Code::Xpass => ("XPASS", "Unexpectedly Passed"),
        }
    }

    /// The code with this name.
    pub fn from_name(name: &str) -> Option<Code> {
        Code::ALL.into_iter().find(|code| code.name() == name)
    }

    /// As in `FLAKYPASS`.
    pub fn name(self) -> &'static str {
        self.words().0
    }

    /// As in `Passed With Retry`.
    pub fn label(self) -> &'static str {
        self.words().1
    }

    /// The kind of failure that the code alone tells.
    pub fn failure_kind(self) -> FailureKind {
        match self {
            Code::Unresolved => FailureKind::Unresolved,
            Code::Timeout => FailureKind::Timeout,
            Code::Xpass => FailureKind::Xpass,
            _ => FailureKind::Wrong,
        }
    }

    /// Whether the code makes the run fail.
    pub fn is_failure(self) -> bool {
        self >= Code::Unresolved
    }
}

/// What a test's directives say about its verdict.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Expectation {
    /// Whether an `XFAIL:` holds.
    pub fails: bool,
    /// The value of `ALLOW_RETRIES:`.
    pub retries: Option<u32>,
    /// Whether the test has `NEVER_CACHE:`.
    pub is_never_cached: bool,
}

/// The result of a test, or of one attempt at it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Outcome {
    pub code: Code,
    /// What went wrong or was changed, in short. Empty for a plain pass.
    pub summary: String,
    /// Every command with its output, in the format of LLVM's lit.
    pub transcript: String,
    /// More about a failure than its code tells.
    pub failure: Option<Box<Failure>>,
    pub expectation: Expectation,
    /// Whether the run ended before the test had a verdict. A test that skips itself has one.
    pub was_stopped: bool,
    /// How long the test took, if it shared its job with others.
    pub elapsed: Option<Duration>,
    /// What a Python format measured.
    pub measurements: Option<Box<Measurements>>,
    /// What `--verify` made of the functions that `opt` wrote.
    pub refinement: Option<Refinement>,
    /// How many `opt` commands it could not check at all.
    pub unverified: u32,
    /// Remarks for the end of the run, where each is printed once.
    pub notes: Vec<(Severity, String)>,
    /// Every program, argument and redirected input of the test, as a path, if the job asked for them.
    pub mentioned: Vec<OsString>,
    /// What was seen of the job, if it asked. The tests of a batch share it, so it is sent apart.
    #[serde(skip)]
    pub observation: Option<Arc<Observation>>,
    /// What the cache had to do with the outcome.
    #[serde(skip)]
    pub reuse: Option<Reuse>,
    /// Where the test ran, if there was a choice.
    #[serde(skip)]
    pub venue: Option<Venue>,
    /// What became of the job's probe.
    pub pass_probe: Option<Box<PassProbe>>,
    /// How the test could be updated, if the job asked.
    pub proposal: Option<Box<Proposal>>,
}

/// Where a test ran.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Venue {
    Farm,
    Here,
    /// It had to run here, and was not allowed to.
    Nowhere,
}

/// What the cache had to do with an outcome.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Reuse {
    /// It is an earlier pass, and nothing that it depends on has changed.
    Reused,
    /// The test was left out, because it entered no function that has changed.
    Unaffected,
    /// The test ran. This says why, if that was asked for.
    Ran(String),
}

/// The metrics and micro-results of a test.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Measurements {
    /// A JSON object.
    pub metrics: String,
    /// The tests inside the test, each as the JSON object of its entry in a report.
    pub micro_results: Vec<String>,
}

/// What a worker has to say about updating a failing test.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Proposal {
    pub change: Change,
    /// The test's RUN lines after substitution, which a config's updaters are given.
    pub commands: Vec<String>,
}

/// How a failing test could be updated.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Change {
    /// Replace a file, if it still is as it was read.
    Edit {
        path: OsString,
        /// `None` if there was no such file.
        old: Option<Vec<u8>>,
        new: Vec<u8>,
        /// The name of the part that changes, in a file that `split-file` splits.
        part: Option<OsString>,
    },
    /// Leave it to the script that the test's header names.
    Generator(String),
    /// It cannot be updated, for this reason.
    Refusal(String),
    /// It must not be updated, not even by a config's updaters, for this reason.
    Veto(String),
}

impl Default for Change {
    fn default() -> Change {
        Change::Refusal("only the golden file of a 'diff' and generated checks are rewritten".into())
    }
}

impl Outcome {
    /// The outcome of a test that the end of the run cut off.
    pub fn stopped() -> Outcome {
        Outcome { code: Code::Skipped, was_stopped: true, ..Outcome::default() }
    }

    /// The outcome with more about its failure.
    pub fn because(self, failure: Failure) -> Outcome {
        Outcome { failure: Some(Box::new(failure)), ..self }
    }

    /// An outcome that one message explains.
    pub fn with_message(code: Code, message: String) -> Outcome {
        Outcome { code, summary: message.clone(), transcript: message, ..Outcome::default() }
    }

    /// The outcome with `text` before both of its accounts.
    pub fn prefaced(mut self, text: &str) -> Outcome {
        self.summary.insert_str(0, text);
        self.transcript.insert_str(0, text);
        self
    }
}
