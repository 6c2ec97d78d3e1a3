//! What passes between the parent and a worker.

use std::ffi::OsString;

use serde::{Deserialize, Serialize};

use super::outcome::{Expectation, Outcome};
use crate::sys::observe::Observation;

/// The program name under which this program is a worker.
pub const WORKER_NAME: &str = "lit-worker";
/// The program name under which this program does an action on a farm.
pub const AGENT_NAME: &str = "lit-agent";

/// A job as it is sent: its config's number, the config itself if this worker has not had it yet, and the job.
pub type Request<C, J> = (usize, Option<C>, J);

/// A worker's answer.
#[derive(Serialize, Deserialize)]
pub struct Reply {
    /// One for each test of the job.
    pub outcomes: Vec<Outcome>,
    pub observation: Option<Observation>,
}

/// A worker's note of what it is doing, for the parent to read if the worker dies or hangs.
#[derive(Default, Serialize, Deserialize)]
pub struct Progress {
    pub test: String,
    pub expectation: Expectation,
    /// The RUN line's number and text.
    pub line: u32,
    pub written: String,
    /// The program that is running, if known.
    pub stage: String,
    /// How many commands of that name the line has started before.
    pub repeats: usize,
    /// The programs that the line has started.
    #[serde(skip)]
    pub started: Vec<String>,
    /// The end of what it has printed.
    pub output: Vec<u8>,
    /// Why the worker ended itself.
    pub abandoned: Option<Abandoned>,
    /// The file in which a bash script notes its own line.
    pub marker: Option<OsString>,
}

/// Why a worker ended itself.
#[derive(Serialize, Deserialize)]
pub enum Abandoned {
    /// A built-in tool panicked.
    Panic,
    /// The test went past a limit, or the like.
    Because(String),
}

/// The line number and text that the script last wrote to its `marker` file.
pub fn read_marker(marker: &std::path::Path) -> Option<(u32, String)> {
    let content = crate::sys::files::read_text(marker).ok()?;
    let (line, written) = content.split_once(' ')?;
    Some((line.parse().ok()?, written.to_owned()))
}
