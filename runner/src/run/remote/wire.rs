//! What passes between the parent and its agent on a farm. Both are the same program, so the format has no version.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use crate::model::job::Job;
use crate::model::outcome::Outcome;
use crate::store::Digest;
use crate::sys::observe::Aspect;

/// The one folder of an input root.
pub const FOLDER: &str = "flint";
/// The file in it that holds the [`Order`].
pub const ORDER: &str = "order";
/// The output that holds the [`Report`].
pub const REPORT: &str = "report";
/// Where the run's folder is on a worker. Ours has a new name in each run, which would make each action new.
pub const SCRATCH: &str = "/.lit-run";

/// What an agent is to do.
#[derive(Serialize, Deserialize)]
pub struct Order {
    /// By real path, so a folder comes before what is in it.
    pub tree: BTreeMap<OsString, Node>,
    pub circumstances: Circumstances,
    /// The files that hold the configs.
    pub configs: Vec<String>,
    /// Each with the place of its config among those.
    pub jobs: Vec<(usize, Job)>,
}

/// What the parent's own workers would inherit from it.
#[derive(Clone, Serialize, Deserialize)]
pub struct Circumstances {
    pub lit: OsString,
    pub library_path: Option<OsString>,
    pub directory: OsString,
    pub identity: (u32, u32),
    pub is_privileged: bool,
    pub umask: u32,
    pub limits: [Option<u64>; 5],
}

/// What is at a path.
#[derive(Clone, Serialize, Deserialize)]
pub enum Node {
    Folder {
        mode: u32,
    },
    File {
        /// Its name in the input root.
        name: String,
        hash: Digest,
        mode: u32,
        modified: SystemTime,
    },
    Link(OsString),
    /// A file of which only the name is needed, as in a folder that is listed.
    Placeholder,
}

/// What an agent has done.
#[derive(Default, Serialize, Deserialize)]
pub struct Report {
    /// One for each job.
    pub records: Vec<Record>,
    /// What the jobs looked at. Most of it is common to many.
    pub sightings: Vec<Sighting>,
    pub is_privileged: bool,
    /// Whether the worker's own files stood for all that is outside the roots.
    pub has_own_system: bool,
}

impl Report {
    /// The report in `bytes`, without what no agent sends. Above all, a proposal would have us write a file.
    pub fn decode(bytes: &[u8]) -> Option<Report> {
        let mut report: Report = postcard::from_bytes(bytes).ok()?;
        for outcome in report.records.iter_mut().flat_map(|record| &mut record.outcomes) {
            (outcome.proposal, outcome.pass_probe, outcome.measurements) = (None, None, None);
            outcome.was_stopped = false;
        }
        Some(report)
    }
}

/// What came of one job.
#[derive(Default, Serialize, Deserialize)]
pub struct Record {
    pub outcomes: Vec<Outcome>,
    /// Places among the report's sightings.
    pub sightings: Vec<usize>,
    pub obstacle: Option<String>,
    pub written: Vec<OsString>,
    pub would_write: Vec<OsString>,
    pub is_disturbed: bool,
    pub takes_rights: bool,
}

/// A path that a job looked at.
#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Sighting {
    pub path: OsString,
    pub aspect: Aspect,
    pub was_read: bool,
    /// `None` if it changed while the job ran.
    pub state: Option<Digest>,
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::outcome::{Change, Proposal};

    #[test]
    fn a_server_cannot_propose_an_edit() {
        let change = Change::Edit { path: "file".into(), old: None, new: b"text".into(), part: None };
        let outcome = Outcome { proposal: Some(Box::new(Proposal { change, commands: vec![] })), ..Outcome::default() };
        let report =
            Report { records: vec![Record { outcomes: vec![outcome], ..Record::default() }], ..Report::default() };
        let report = Report::decode(&postcard::to_stdvec(&report).unwrap()).unwrap();
        assert!(report.records[0].outcomes[0].proposal.is_none());
    }
}
