//! Runs RUN lines.
//!
//! A line is parsed ([`sh`], [`tcl`]), each command is prepared ([`stage`]), and the pipeline runs. If all its stages are
//! built in, they run one after another on buffers ([`builtin`]). Otherwise they run at once on real pipes ([`concurrent`]).

pub mod bash;
mod builtin;
mod concurrent;
mod declare;
mod external;
pub mod hook;
mod lookup;
pub mod sh;
mod stage;
mod stand_in;
mod state;
pub mod syntax;
pub mod tcl;
mod words;

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::Result;

use super::journal::Journal;
use super::script::RunLine;
use crate::model::config::{Config, Syntax};
use crate::model::job::Job;
use crate::model::tool::Tool;
use crate::sys::console::Severity;
use crate::sys::environment::Environment;
use crate::sys::limits::{BRIEF_OUTPUT, KEPT_OUTPUT, REPORTED_OUTPUT};
use crate::sys::{Status, files, text};
use hook::StageHook;
use stage::{Program, Stage};
use stand_in::StandIns;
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
    /// What a built-in read. Kept only if it failed.
    pub input: Vec<u8>,
    /// Output that went to no pipe or file.
    pub stdout: Vec<u8>,
    /// Errors that went to no pipe or file.
    pub stderr: Vec<u8>,
}

impl StageReport {
    /// The program's name, without its folder.
    pub fn name(&self) -> &OsStr {
        Path::new(&self.words[self.name_at]).file_name().unwrap_or_default()
    }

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
    job: &'a Job,
    state: State,
    /// What watches or replaces commands, besides the stand-ins.
    pub hook: Option<Arc<dyn StageHook>>,
    stand_ins: Option<Arc<StandIns>>,
    /// Bytes of output that the reports of the pipelines so far hold.
    kept_output: usize,
    notes: Mutex<Vec<(Severity, String)>>,
}

impl<'a> Shell<'a> {
    /// A shell for the test of `job`, whose commands are `lines`.
    pub fn new(
        config: &'a Config,
        journal: &'a Journal,
        job: &'a Job,
        mut environment: Environment,
        lines: &[RunLine],
    ) -> Shell<'a> {
        environment.set("LIT_CURRENT_TESTCASE".into(), Some(job.names[0].as_str().into()));
        let state = State::new(&job.directory(), environment, config.syntax);
        let stand_ins = if config.is_fast { Some(Arc::new(StandIns::new(job, lines))) } else { None };
        Shell { config, journal, job, state, hook: None, stand_ins, kept_output: 0, notes: Mutex::default() }
    }

    /// The RUN line that is running.
    pub fn line(&self) -> u32 {
        self.journal.line()
    }

    /// Leaves a remark for the end of the run.
    pub fn note(&self, severity: Severity, message: String) {
        let (mut notes, note) = (self.notes.lock().unwrap_or_else(PoisonError::into_inner), (severity, message));
        if !notes.contains(&note) {
            notes.push(note);
        }
    }

    /// The remarks that were left.
    pub fn into_notes(self) -> Vec<(Severity, String)> {
        self.notes.into_inner().unwrap_or_else(PoisonError::into_inner)
    }

    /// Runs `lines`, which parse to `sequences`, up to the first that fails.
    pub fn run_lines(&mut self, lines: Vec<RunLine>, sequences: &[Sequence]) -> Vec<(RunLine, LineReport)> {
        if self.config.syntax == Syntax::Bash {
            self.state.start_as_bash();
        }
        let mut reports = Vec::new();
        for (line, sequence) in lines.into_iter().zip(sequences) {
            self.journal.enter_line(line.line, &line.written);
            let report = self.run(sequence);
            let has_failed = !report.status.is_success();
            reports.push((line, report));
            if has_failed {
                break;
            }
        }
        reports
    }

    /// Drops what no report would show of a pipeline that the test has gone on from.
    fn forget_excess(&mut self, stages: &mut [StageReport]) {
        for stage in stages {
            stage.input = Vec::new();
            for stream in [&mut stage.stdout, &mut stage.stderr] {
                let limit = if self.kept_output < KEPT_OUTPUT { REPORTED_OUTPUT } else { BRIEF_OUTPUT };
                if stream.capacity() > limit {
                    *stream = text::abridge(stream, limit).into_owned();
                }
                self.kept_output += stream.len();
            }
        }
    }

    fn run(&mut self, sequence: &Sequence) -> LineReport {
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
            if let Some(before) = report.pipelines.last_mut() {
                self.forget_excess(before);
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
        if report.status.is_success()
            && let Some(last) = report.pipelines.last_mut()
        {
            self.forget_excess(last);
        }
        report
    }

    fn run_pipeline(&mut self, pipeline: &Pipeline) -> Result<Vec<StageReport>> {
        let mut stages = Vec::with_capacity(pipeline.commands.len());
        for (index, command) in pipeline.commands.iter().enumerate() {
            let is_last = index + 1 == pipeline.commands.len();
            let mut stage = Stage::prepare(command, self, is_last)?;
            stage.is_piped = pipeline.commands.len() > 1;
            stages.push(stage);
        }
        if let [stage] = stages.as_slice()
            && let Program::Builtin(Tool::State(command)) = stage.program
        {
            declare::stage(stage);
            let outcome = self.state.change(command, stage.arguments());
            return Ok(vec![stage.deliver(builtin::Captured::from_outcome(stage, outcome), None)]);
        }
        if stages.iter().all(|stage| stage.process().is_none()) {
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
