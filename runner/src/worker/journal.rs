//! A worker's note of what it is doing, for the parent to read if the worker dies or hangs.
//!
//! The note is overwritten in a file that both share. That costs one system call, and does not wake the parent.

use std::ffi::OsString;
use std::fs::File;
use std::path::Path;
use std::sync::{Mutex, PoisonError};

use serde::{Deserialize, Serialize};

use crate::model::outcome::Expectation;
use crate::sys;
use crate::sys::limits::COMMAND_LENGTH;
use crate::worker::shell::bash;

/// The note.
#[derive(Default, Serialize, Deserialize)]
pub struct Progress {
    test: String,
    pub expectation: Expectation,
    /// The RUN line's number and text.
    pub line: u32,
    pub written: String,
    /// The program that is running, if known.
    pub stage: String,
    /// The end of what it has printed.
    pub output: Vec<u8>,
    /// Why the worker ended itself.
    pub abandoned: Option<String>,
    /// The file in which a bash script notes its own line.
    marker: Option<OsString>,
}

impl Progress {
    /// The last note in `file`, if it is about `test`.
    pub fn read(file: &File, test: &str) -> Progress {
        let note = sys::read_from_start(file, 2 * COMMAND_LENGTH)
            .ok()
            .and_then(|bytes| postcard::from_bytes::<Progress>(&bytes).ok());
        let mut progress = note.filter(|note| note.test == test).unwrap_or_default();
        if let Some(place) = progress.marker.as_ref().and_then(|marker| bash::read_marker(marker.as_ref())) {
            (progress.line, progress.written) = place;
        }
        progress
    }
}

/// The worker's side.
pub struct Journal {
    file: File,
    progress: Mutex<Progress>,
}

impl Journal {
    pub fn new(file: File) -> Journal {
        Journal { file, progress: Mutex::default() }
    }

    fn note(&self, change: impl FnOnce(&mut Progress)) {
        let mut progress = self.progress.lock().unwrap_or_else(PoisonError::into_inner);
        change(&mut progress);
        // A lost note makes the report of a crash poorer, but no verdict wrong.
        if let Ok(bytes) = postcard::to_stdvec(&*progress) {
            let _ = sys::write_at_start(&self.file, &bytes);
        }
    }

    /// Starts on a test. Nothing is written until it runs a line.
    pub fn enter_test(&self, test: &str, expectation: Expectation) {
        *self.progress.lock().unwrap_or_else(PoisonError::into_inner) =
            Progress { test: test.into(), expectation, ..Progress::default() };
    }

    /// Starts on a RUN line.
    pub fn enter_line(&self, line: u32, written: &str) {
        self.note(|progress| {
            progress.line = line;
            written.clone_into(&mut progress.written);
            progress.stage.clear();
            progress.output.clear();
        });
    }

    /// Starts a program.
    pub fn enter_stage(&self, name: &str) {
        self.note(|progress| name.clone_into(&mut progress.stage));
    }

    /// Notes which program is slow, and what its pipeline has printed.
    pub fn save_output(&self, stage: &str, output: Vec<u8>) {
        self.note(|progress| (progress.stage, progress.output) = (stage.into(), output));
    }

    /// Leaves it to a bash script to note its line in `marker`.
    pub fn follow_marker(&self, marker: &Path) {
        self.note(|progress| progress.marker = Some(marker.into()));
    }

    /// Fails the test by ending the worker and all that it started.
    pub fn abandon(&self, reason: String) -> ! {
        self.note(|progress| progress.abandoned = Some(reason));
        sys::end_own_tree()
    }
}
