//! Runs RUN lines.
//!
//! A line is parsed ([`sh`], [`tcl`]), each command is prepared ([`stage`]), and the pipeline runs. If all its stages are
//! built in, they run one after another on buffers ([`builtin`]). Otherwise they run at once on real pipes ([`concurrent`]).

pub mod bash;
mod builtin;
mod concurrent;
mod external;
pub mod passes;
pub mod sh;
mod stage;
mod state;
pub mod syntax;
pub mod tcl;
mod words;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use anyhow::Result;

use crate::model::config::{Config, Syntax};
use crate::run::pool::Job;
use crate::sys::environment::Environment;
use crate::sys::{Status, files};
use crate::worker::journal::Journal;
use crate::worker::tools::Tool;
use passes::PassProbe;
use stage::{Program, Stage};
use state::State;
use syntax::{Pipeline, Sequence, When};

/// Parses a line in Tcl syntax if that is `syntax`, and in sh syntax otherwise.
pub fn parse(line: &str, syntax: Syntax) -> Result<Sequence> {
    if syntax == Syntax::Tcl { tcl::parse(line) } else { sh::parse(line) }
}

/// What one stage of a pipeline did.
#[derive(Debug)]
pub struct StageReport {
    /// The command, with any `not` or `env` before it.
    pub words: Vec<OsString>,
    /// Where the program's own name is in `words`.
    pub name_at: usize,
    /// The built-in that ran, if one did.
    pub tool: Option<Tool>,
    /// The external program that ran, if one did.
    pub program: Option<PathBuf>,
    /// The working directory.
    pub directory: Arc<Path>,
    /// The file that standard input came from.
    pub input_file: Option<PathBuf>,
    /// The last file that an output stream was sent to.
    pub output_file: Option<PathBuf>,
    /// How the program itself ended.
    pub own_status: Status,
    /// The status after `not` and `ignore`.
    pub status: Status,
    /// What a built-in read. Kept only if it failed, or if it is a FileCheck that only records.
    pub input: Vec<u8>,
    /// Output that went to no pipe or file.
    pub stdout: Vec<u8>,
    /// Errors that went to no pipe or file.
    pub stderr: Vec<u8>,
}

impl StageReport {
    /// The program's arguments.
    pub fn arguments(&self) -> &[OsString] {
        &self.words[self.name_at + 1..]
    }

    /// The files that the stage may have read.
    pub fn mentioned_paths(&self) -> impl Iterator<Item = PathBuf> {
        let after_equals = self.arguments().iter().filter_map(|word| Some(word.to_str()?.split_once('=')?.1.as_ref()));
        let arguments =
            self.arguments().iter().map(Path::new).chain(after_equals).map(|word| self.directory.join(word));
        let paths = arguments.chain(self.program.clone()).chain(self.input_file.clone());
        paths.map(|path| files::normalize(&path)).filter(|path| path.exists())
    }
}

/// What one line did.
#[derive(Debug, Default)]
pub struct LineReport {
    /// The stages of each pipeline that ran.
    pub pipelines: Vec<Vec<StageReport>>,
    /// The status of the last of them.
    pub status: Status,
    /// Why the line could not go on, as when a command does not exist. Neither `not` nor `||` forgives this.
    pub error: Option<String>,
    /// Whether the error leaves the test unresolved and not failed. In LLVM's lit, a redirection that cannot be opened does.
    pub is_unresolved: bool,
}

/// The shell of one test.
pub struct Shell<'a> {
    config: &'a Config,
    journal: &'a Journal,
    /// A link to this program, for a built-in that has to run as a process.
    lit: &'a Path,
    state: State,
    /// Makes FileCheck keep its input and succeed, so that checks can be generated from it.
    pub record_checks: bool,
    /// Limits the passes that `opt` runs.
    pub pass_probe: Option<Mutex<PassProbe>>,
}

impl<'a> Shell<'a> {
    /// A shell for the test of `job`.
    pub fn new(config: &'a Config, journal: &'a Journal, job: &'a Job) -> Shell<'a> {
        let mut environment = Environment::new(Arc::clone(&config.environment));
        environment.set("LIT_CURRENT_TESTCASE".into(), Some(job.name.as_str().into()));
        Shell {
            config,
            journal,
            lit: job.lit.as_ref(),
            state: State::new(job.directory.as_ref(), environment),
            record_checks: false,
            pass_probe: None,
        }
    }

    /// Runs one line.
    pub fn run(&mut self, sequence: &Sequence) -> LineReport {
        let mut report = LineReport::default();
        for (when, pipeline) in &sequence.0 {
            let skipped = match when {
                When::Always => false,
                When::OnSuccess => !report.status.is_success(),
                When::OnFailure => report.status.is_success(),
            };
            if skipped {
                continue;
            }
            match self.run_pipeline(pipeline) {
                Ok(stages) => {
                    report.status = self.pipeline_status(pipeline, &stages);
                    report.pipelines.push(stages);
                }
                Err(error) => {
                    return LineReport {
                        status: Status::Code(127),
                        is_unresolved: error.is::<stage::CannotRedirect>() && self.config.syntax == Syntax::Sh,
                        error: Some(format!("{error:#}")),
                        ..report
                    };
                }
            }
        }
        report
    }

    fn run_pipeline(&mut self, pipeline: &Pipeline) -> Result<Vec<StageReport>> {
        let stages =
            pipeline.commands.iter().map(|command| Stage::prepare(command, self)).collect::<Result<Vec<_>>>()?;
        if let [stage] = stages.as_slice()
            && let Program::Builtin(Tool::State(command)) = stage.program
        {
            let outcome = self.state.change(command, stage.arguments());
            return Ok(vec![stage.deliver(builtin::Captured::from_outcome(stage, outcome), None)]);
        }
        if stages.iter().all(|stage| !matches!(stage.program, Program::External(_))) {
            builtin::run_in_turn(&stages, self)
        } else {
            concurrent::run(&stages, self)
        }
    }

    fn pipeline_status(&self, pipeline: &Pipeline, stages: &[StageReport]) -> Status {
        let is_tcl = self.config.syntax == Syntax::Tcl;
        let counted = if self.config.pipefail || is_tcl { stages } else { &stages[stages.len() - 1..] };
        let failure = counted.iter().rev().map(|stage| stage.status).find(|status| !status.is_success());
        let complained = is_tcl && stages.iter().any(|stage| !stage.stderr.is_empty());
        let status = failure.unwrap_or(Status::from_success(!complained));
        if pipeline.negated { Status::from_success(!status.is_success()) } else { status }
    }
}
