//! Runs one attempt at one test, inside a worker.

use std::collections::HashSet;
use std::ffi::OsString;
use std::path::Path;
use std::sync::Mutex;

use anyhow::Result;

use crate::model::config::{Config, Syntax};
use crate::model::outcome::{Code, Expectation, Outcome};
use crate::run::pool::{Job, Mode};
use crate::sys::files;
use crate::worker::journal::Journal;
use crate::worker::script::{RunLine, Script, ScriptError, Step, TestPaths};
use crate::worker::shell::{self, LineReport, Shell, StageReport};
use crate::worker::{explain, lint, update};

/// The lines of a test that ran, in order. Only the last can have failed.
#[derive(Default)]
pub struct Trace(pub Vec<(RunLine, LineReport)>);

impl Trace {
    /// The line that failed, if one did.
    pub fn failure(&self) -> Option<&(RunLine, LineReport)> {
        self.0.last().filter(|(_, report)| !report.status.is_success())
    }

    /// Every stage that ran.
    pub fn stages(&self) -> impl Iterator<Item = &StageReport> {
        self.0.iter().flat_map(|(_, report)| report.pipelines.iter().flatten())
    }
}

/// What a worker keeps between tests.
pub struct Executor<'a> {
    journal: &'a Journal,
    /// The working directories that are known to exist.
    directories: HashSet<OsString>,
}

impl<'a> Executor<'a> {
    /// An executor that notes its progress in `journal`.
    pub fn new(journal: &'a Journal) -> Executor<'a> {
        Executor { journal, directories: HashSet::new() }
    }

    /// Does a job. Retries and `XFAIL:` are left to the parent, which must apply them to a crash as well.
    pub fn run(&mut self, job: &Job, config: &Config) -> Outcome {
        let (outcome, trace) = self.attempt(job, config, false);
        if matches!(job.mode, Mode::Update) && outcome.code == Code::Fail && !outcome.expectation.fails {
            if config.syntax == Syntax::Bash {
                return outcome.prefaced("not updated: in bash syntax, the commands of a line cannot be told apart\n");
            }
            return update::repair(job, outcome, trace, |record_checks| self.attempt(job, config, record_checks));
        }
        outcome
    }

    fn attempt(&mut self, job: &Job, config: &Config, record_checks: bool) -> (Outcome, Trace) {
        let mut trace = Trace::default();
        let outcome = self.try_attempt(job, config, record_checks, &mut trace).unwrap_or_else(|error| {
            let line = Some(error.line).filter(|line| *line > 0);
            Outcome { line, ..Outcome::with_message(Code::Unresolved, error.in_file(job.source.as_ref())) }
        });
        (outcome, trace)
    }

    fn try_attempt(
        &mut self,
        job: &Job,
        config: &Config,
        record_checks: bool,
        trace: &mut Trace,
    ) -> Result<Outcome, ScriptError> {
        if config.unsupported && !job.assume_supported {
            return Ok(Outcome::with_message(Code::Unsupported, "Test is unsupported".into()));
        }
        let path = Path::new(&job.source);
        let source = read_test(path)?;
        let script = Script::parse(&source, config.syntax)?;
        if !script.steps.iter().any(|step| matches!(step, Step::Run(_))) {
            return Err(ScriptError::new(0, "Test has no 'RUN:' line"));
        }
        let expectation = Expectation { fails: script.expects_failure(config)?, retries: script.retries };
        if let Some(reason) = script.why_unsupported(config)?.filter(|_| !job.assume_supported) {
            return Ok(Outcome::with_message(Code::Unsupported, reason));
        }

        if expectation.fails && job.exclude_xfail {
            return Ok(Outcome::with_message(Code::Excluded, "excluding XFAIL tests".into()));
        }
        if config.strict
            && let findings @ [first, ..] = lint::check(&source, &script, config).as_slice()
        {
            let message = findings.iter().map(|finding| finding.in_file(path) + "\n").collect();
            return Ok(Outcome { line: Some(first.line), ..Outcome::with_message(Code::Fail, message) });
        }
        if matches!(job.mode, Mode::NoExecute) {
            return Ok(Outcome { code: Code::Pass, ..Outcome::default() });
        }

        let paths = TestPaths::new(path, job.output_folder.as_ref(), job.lit.as_ref());
        let lines = script.expand(config, &paths)?;
        let bash_script = (config.syntax == Syntax::Bash).then(|| paths.temporary());
        self.create_folders(job, paths.uses_output())
            .map_err(|error| ScriptError::new(0, format_args!("{error:#}")))?;
        self.journal.enter_test(&job.name, expectation);
        let mut shell = Shell::new(config, self.journal, job);
        shell.record_checks = record_checks;
        if let Mode::Probe(probe) = &job.mode {
            shell.pass_probe = Some(Mutex::new(probe.clone()));
        }
        *trace = match bash_script {
            Some(temporary) => run_in_bash(&shell, lines, &temporary)?,
            None => self.run_lines(&mut shell, lines, config.syntax)?,
        };

        let mut outcome = explain::outcome(path, trace, job.wants_transcript || expectation.fails);
        outcome.expectation = expectation;
        outcome.pass_probe = shell.pass_probe.and_then(|probe| probe.into_inner().ok());
        if job.wants_inputs {
            outcome.inputs = trace.stages().flat_map(StageReport::mentioned_paths).map(Into::into).collect();
        }
        Ok(outcome)
    }

    fn create_folders(&mut self, job: &Job, uses_output: bool) -> Result<()> {
        if uses_output {
            files::create_folder(job.output_folder.as_ref())?;
        } else if !self.directories.contains(&job.directory) {
            files::create_folder(job.directory.as_ref())?;
            self.directories.insert(job.directory.clone());
        }
        Ok(())
    }

    fn run_lines(&self, shell: &mut Shell<'_>, lines: Vec<RunLine>, syntax: Syntax) -> Result<Trace, ScriptError> {
        let sequences = lines.iter().map(|line| line.parse(syntax)).collect::<Result<Vec<_>, _>>()?;
        let mut trace = Trace::default();
        for (line, sequence) in lines.into_iter().zip(sequences) {
            self.journal.enter_line(line.line, &line.written);
            trace.0.push((line, shell.run(&sequence)));
            if trace.failure().is_some() {
                break;
            }
        }
        Ok(trace)
    }
}

impl RunLine {
    /// The commands of the line.
    pub fn parse(&self, syntax: Syntax) -> Result<shell::syntax::Sequence, ScriptError> {
        shell::parse(&self.expanded, syntax)
            .map_err(|error| ScriptError::new(self.line, format_args!("shell parser error: {error}")))
    }
}

/// The bytes of a test file.
pub fn read_test(path: &Path) -> Result<Vec<u8>, ScriptError> {
    // A named pipe or a device might never end.
    let read = |file: std::fs::Metadata| {
        if file.is_file() { std::fs::read(path) } else { Err(std::io::Error::other("it is not a regular file")) }
    };
    path.metadata().and_then(read).map_err(|error| ScriptError::new(0, format_args!("cannot read the test: {error}")))
}

/// Bash runs the lines as one script, so all its output goes with the last line that started.
fn run_in_bash(shell: &Shell<'_>, lines: Vec<RunLine>, temporary: &Path) -> Result<Trace, ScriptError> {
    let (last, report) =
        shell.run_in_bash(&lines, temporary).map_err(|error| ScriptError::new(0, format_args!("{error:#}")))?;
    let started = lines.iter().rposition(|line| line.line == last).map_or(1, |index| index + 1);
    let mut trace = Trace(lines.into_iter().take(started).map(|line| (line, LineReport::default())).collect());
    if let Some((_, last_report)) = trace.0.last_mut() {
        *last_report = report;
    }
    Ok(trace)
}
