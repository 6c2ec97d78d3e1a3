//! What comes of running a test.

use std::ffi::OsString;

use serde::{Deserialize, Serialize};

use crate::worker::shell::passes::PassProbe;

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

/// Each code, its name in result lines, and its label in the summary.
const CODES: [(Code, &str, &str); 11] = [
    (Code::Excluded, "EXCLUDED", "Excluded"),
    (Code::Skipped, "SKIPPED", "Skipped"),
    (Code::Unsupported, "UNSUPPORTED", "Unsupported"),
    (Code::Pass, "PASS", "Passed"),
    (Code::FlakyPass, "FLAKYPASS", "Passed With Retry"),
    (Code::Fixed, "FIXED", "Passed After Update"),
    (Code::Xfail, "XFAIL", "Expectedly Failed"),
    (Code::Unresolved, "UNRESOLVED", "Unresolved"),
    (Code::Timeout, "TIMEOUT", "Timed Out"),
    (Code::Fail, "FAIL", "Failed"),
    (Code::Xpass, "XPASS", "Unexpectedly Passed"),
];

impl Code {
    /// The code with this name.
    pub fn from_name(name: &str) -> Option<Code> {
        CODES.iter().find(|entry| entry.1 == name).map(|entry| entry.0)
    }

    /// As in `FLAKYPASS`.
    pub fn name(self) -> &'static str {
        CODES[self as usize].1
    }

    /// As in `Passed With Retry`.
    pub fn label(self) -> &'static str {
        CODES[self as usize].2
    }

    /// Whether the code makes the run fail.
    pub fn is_failure(self) -> bool {
        self >= Code::Unresolved
    }

    /// Whether the test was looked at.
    pub fn was_run(self) -> bool {
        self > Code::Skipped
    }
}

/// What a test's directives say about its verdict.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Expectation {
    /// Whether an `XFAIL:` holds.
    pub fails: bool,
    /// The value of `ALLOW_RETRIES:`.
    pub retries: Option<u32>,
}

/// The result of a test, or of one attempt at it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Outcome {
    pub code: Code,
    /// What went wrong or was changed, in short. Empty for a plain pass.
    pub summary: String,
    /// Every command with its output, in the format of LLVM's lit.
    pub transcript: String,
    /// The line of the test that is to blame.
    pub line: Option<u32>,
    pub expectation: Expectation,
    /// Every program, argument and redirected input of the test, as a path, if the job asked for them.
    pub inputs: Vec<OsString>,
    /// What became of the job's probe.
    pub pass_probe: Option<PassProbe>,
}

impl Outcome {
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
