//! A worker's note of what it is doing, for the parent to read if the worker dies or hangs.
//!
//! The note is overwritten in a file that both share. That costs one system call, and does not wake the parent.

use std::fs::File;
use std::path::Path;
use std::sync::{Mutex, PoisonError};

use crate::model::outcome::Expectation;
use crate::model::protocol::{Abandoned, Progress};
use crate::sys;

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
            progress.started.clear();
            progress.repeats = 0;
            progress.output.clear();
        });
    }

    /// Starts a program.
    pub fn enter_stage(&self, name: &str) {
        self.note(|progress| {
            name.clone_into(&mut progress.stage);
            progress.repeats = progress.started.iter().filter(|earlier| *earlier == name).count();
            progress.started.push(name.into());
        });
    }

    /// The RUN line that is running.
    pub fn line(&self) -> u32 {
        self.progress.lock().unwrap_or_else(PoisonError::into_inner).line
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
        self.end(Abandoned::Because(reason))
    }

    /// Ends the worker and all that it started.
    pub fn end(&self, cause: Abandoned) -> ! {
        self.note(|progress| progress.abandoned = Some(cause));
        sys::end_own_tree()
    }
}
