//! One piece of work for an executor.

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::breakpoint::Breakpoint;
use super::roots::{Root, RootedPath, Roots};
use super::test::Test;
use crate::sys::scratch;

/// One attempt at one test, or at a batch of them. It gives an outcome for each.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Job {
    /// The names of the tests.
    pub names: Vec<String>,
    pub task: Task,
    /// The only part that differs from one checkout to the next.
    pub roots: Arc<Roots>,
    source: RootedPath,
    directory: RootedPath,
    /// The name of the folder of `%t`.
    output_name: String,
    pub options: JobOptions,
}

/// What runs.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Task {
    /// The RUN lines of the source.
    Script,
    /// These tests of the program that is the source.
    GoogleTest { prefix: Vec<String>, cases: Vec<String> },
    /// The test with this number, by its Python format.
    Python(usize),
    /// The updaters of a Python config, on the test with this number, which has printed this.
    PythonUpdate { number: usize, transcript: String, commands: Vec<String> },
}

/// How it runs.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct JobOptions {
    pub mode: Mode,
    /// Whether to run the test whatever its `REQUIRES:` and `UNSUPPORTED:` say.
    pub assume_supported: bool,
    /// Whether to leave the test out if an `XFAIL:` holds.
    pub exclude_xfail: bool,
    /// Whether a passing test's transcript is wanted too.
    pub wants_transcript: bool,
    /// Whether to fill in the outcome's `mentioned` paths.
    pub wants_mentions: bool,
    /// Whether to record what the job's processes look at.
    pub observe: bool,
    /// If set, also record the functions that they enter. This is the folder of the store that knows them.
    pub trace_functions: Option<OsString>,
    /// Whether the test must really run, and its pass is not to be kept, as in a retry.
    pub is_fresh: bool,
}

/// What to do with a test.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub enum Mode {
    #[default]
    Run,
    /// Read the directives, and assume that the commands pass.
    NoExecute,
    /// If it fails, say how it could be updated. Nothing is written.
    Propose,
    /// Run with a limit on `opt`'s passes.
    Probe(PassProbe),
    /// Stop before this command, if one is given, and save it.
    Halt(Option<Breakpoint>),
}

/// What to do with a test's passes, and what came of it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct PassProbe {
    /// How many passes may run.
    pub limit: usize,
    /// Whether to record the IR before and after the last pass that may run.
    pub wants_ir: bool,
    /// Each pass that ran, as in "InstCombinePass on main".
    pub passes: Vec<String>,
    /// The first pass that the limit kept from running.
    pub first_skipped: Option<String>,
    /// The IR before and after.
    pub ir: Option<[String; 2]>,
}

impl Job {
    /// The job of a batch, whose `%t` files go in folders called `output_name`.
    pub fn new(batch: &[&Test], output_name: &str, options: JobOptions) -> Job {
        let (first, roots) = (batch[0], &batch[0].suite.roots);
        // As under LLVM's lit, only scripts leave the folder that the run was started in.
        let directory =
            if first.format.has_script() { first.directory() } else { std::env::current_dir().unwrap_or_default() };
        Job {
            names: batch.iter().map(|test| test.name.clone()).collect(),
            task: super::format::task(batch),
            roots: Arc::clone(roots),
            source: roots.rooted(&first.source),
            directory: roots.rooted(&directory),
            output_name: output_name.into(),
            options,
        }
    }

    /// The same job for only those of its tests whose places in the batch are `kept`.
    pub fn only(&self, kept: &[usize]) -> Job {
        let mut job = self.clone();
        job.names = kept.iter().map(|index| self.names[*index].clone()).collect();
        if let Task::GoogleTest { cases, .. } = &mut job.task {
            *cases = kept.iter().map(|index| cases[*index].clone()).collect();
        }
        job
    }

    /// All of the job that may bear on a verdict, besides its config and which tests it has.
    pub fn setting(&self) -> impl Serialize {
        let prefix = match &self.task {
            Task::GoogleTest { prefix, .. } => self.roots.describe(prefix),
            Task::Script | Task::Python(_) | Task::PythonUpdate { .. } => String::new(),
        };
        (prefix, &self.source, &self.directory, self.options.assume_supported)
    }

    fn resolve(&self, path: &RootedPath) -> PathBuf {
        self.roots.resolve(path).expect("a job has the roots of its paths")
    }

    /// The test's file.
    pub fn source(&self) -> PathBuf {
        self.resolve(&self.source)
    }

    /// Where commands start.
    pub fn directory(&self) -> PathBuf {
        self.resolve(&self.directory)
    }

    /// The folder of `%t`.
    pub fn output_folder(&self) -> PathBuf {
        self.directory().join(&self.output_name)
    }

    /// How the paths of `%t`, and of all that is named like it, start.
    pub fn own_files(&self) -> PathBuf {
        let mut start = self.output_folder().join(self.source().file_name().unwrap_or_default()).into_os_string();
        start.push(".");
        start.into()
    }

    /// The folder that lasts for the run.
    pub fn scratch(&self) -> PathBuf {
        self.resolve(&RootedPath { root: Some(Root::Scratch), ..RootedPath::default() })
    }

    /// The `TMPDIR` of the worker with this process id. Each has its own, so that a test which removes it harms no other.
    pub fn temporary_folder(&self, worker: u32) -> PathBuf {
        self.scratch().join(scratch::TEMPORARY_FOLDER).join(worker.to_string())
    }

    /// The value of `%{lit}`.
    pub fn lit(&self) -> PathBuf {
        self.scratch().join(scratch::LIT_LINK)
    }
}
