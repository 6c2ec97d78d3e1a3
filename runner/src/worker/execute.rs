//! Runs one attempt at one script, inside a worker.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;

use super::halt::Halt;
use super::journal::Journal;
use super::passes::PassLimiter;
use super::script::{RunLine, Script, ScriptError, Step, TestPaths};
use super::shell::hook::StageHook;
use super::shell::syntax::Sequence;
use super::shell::{self, LineReport, Shell, StageReport, bash};
#[cfg(feature = "compiler")]
use super::verify;
use super::{explain, lint, update};
use crate::model::config::{Config, Syntax};
use crate::model::failure::{Failure, FailureKind};
use crate::model::job::{Job, Mode};
use crate::model::outcome::{Code, Expectation, Outcome};
use crate::sys::console::Severity;
use crate::sys::environment::{self, Environment};
use crate::sys::observe::{self, Use};
use crate::sys::{files, scratch, text};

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

/// Does a job. Retries and `XFAIL:` are left to the parent, which must apply them to a crash as well.
pub fn run(job: &Job, config: &Config, journal: &Journal) -> Outcome {
    let attempt = Attempt { job, config, journal };
    match &job.options.mode {
        Mode::Run | Mode::NoExecute => attempt.make(None).0,
        Mode::Propose => update::run_and_propose(&attempt),
        Mode::Halt(breakpoint) => attempt.make(Some(Arc::new(Halt::new(breakpoint.clone())))).0,
        Mode::Probe(probe) => {
            let limiter = Arc::new(PassLimiter::new(probe.clone()));
            let (outcome, _) = attempt.make(Some(limiter.clone()));
            Outcome { pass_probe: Some(Box::new(limiter.result())), ..outcome }
        }
    }
}

/// The variables that a job's programs start with.
pub fn environment_of(job: &Job, config: &Config) -> Environment {
    let mut variables = Environment::new(Arc::clone(&config.environment));
    let (shared, own) = (job.scratch().join(scratch::TEMPORARY_FOLDER), temporary_folder(job));
    for name in environment::TEMPORARY_FOLDER {
        if variables.get(name) == Some(shared.as_os_str()) {
            variables.set(name.into(), Some(own.clone().into()));
        }
    }
    variables
}

/// This worker's `TMPDIR`.
pub fn temporary_folder(job: &Job) -> PathBuf {
    job.temporary_folder(std::process::id())
}

/// The means to run a job's script.
pub struct Attempt<'a> {
    pub job: &'a Job,
    pub config: &'a Config,
    journal: &'a Journal,
}

#[cfg(not(feature = "compiler"))]
impl Attempt<'_> {
    /// Runs the script once, with `hook` watching its commands. A test that is to be verified has no verdict.
    pub fn make(&self, hook: Option<Arc<dyn StageHook>>) -> (Outcome, Trace) {
        if self.config.verify {
            let reason = format!("cannot verify: {}\n", crate::model::tool::NO_COMPILER);
            return (Outcome::with_message(Code::Unresolved, reason), Trace::default());
        }
        self.make_unverified(hook)
    }

    /// The same. Without `refines`, nothing finds a counterexample.
    pub fn make_verified(&self, hook: Option<Arc<dyn StageHook>>) -> (Outcome, Trace) {
        self.make(hook)
    }
}

#[cfg(feature = "compiler")]
impl Attempt<'_> {
    /// Runs the script once, with `hook` watching its commands.
    pub fn make(&self, hook: Option<Arc<dyn StageHook>>) -> (Outcome, Trace) {
        if self.config.verify {
            return self.make_verified(hook);
        }
        let (mut outcome, trace) = self.make_unverified(hook);
        if outcome.code == Code::Fail && !outcome.expectation.fails && matches!(self.job.options.mode, Mode::Run) {
            outcome.summary.extend(verify::remark_on_failed_check(&trace));
        }
        (outcome, trace)
    }

    /// The same, and a counterexample to any `opt` command fails the test.
    pub fn make_verified(&self, hook: Option<Arc<dyn StageHook>>) -> (Outcome, Trace) {
        let watcher = Arc::new(verify::Watcher::new(hook, &temporary_folder(self.job)));
        let (mut outcome, trace) = self.make_unverified(Some(watcher.clone()));
        self.journal.enter_stage("refines");
        verify::conclude(&watcher, &self.job.source(), &trace, &mut outcome);
        (outcome, trace)
    }
}

impl Attempt<'_> {
    /// Runs the script once, whatever the config says of verification.
    pub fn make_unverified(&self, hook: Option<Arc<dyn StageHook>>) -> (Outcome, Trace) {
        let mut trace = Trace::default();
        let outcome = self.try_make(hook, &mut trace).unwrap_or_else(|error| {
            let outcome = Outcome::with_message(Code::Unresolved, error.in_file(&self.job.source()));
            outcome.because(Failure::at(FailureKind::Unresolved, error.line))
        });
        (outcome, trace)
    }

    fn try_make(&self, hook: Option<Arc<dyn StageHook>>, trace: &mut Trace) -> Result<Outcome, ScriptError> {
        let Attempt { job, config, journal } = *self;
        let options = &job.options;
        if config.unsupported && !options.assume_supported {
            return Ok(Outcome::with_message(Code::Unsupported, "Test is unsupported".into()));
        }
        let path = job.source();
        let source = read_test(&path)?;
        let script = Script::parse(&source, config.syntax)?;
        if config.preamble.is_empty() && !script.steps.iter().any(|step| matches!(step, Step::Run(_))) {
            return Err(ScriptError::new(0, "Test has no 'RUN:' line"));
        }
        let expectation = Expectation {
            fails: script.expects_failure(config)?,
            retries: script.retries,
            is_never_cached: script.is_never_cached,
        };
        if let Some(reason) = script.why_unsupported(config)?.filter(|_| !options.assume_supported) {
            return Ok(Outcome::with_message(Code::Unsupported, reason));
        }
        if expectation.fails && options.exclude_xfail {
            return Ok(Outcome::with_message(Code::Excluded, "excluding XFAIL tests".into()));
        }
        if config.strict
            && let findings @ [first, ..] = lint::check(&source, &script, config).as_slice()
        {
            let message = findings.iter().map(|finding| finding.in_file(&path) + "\n").collect();
            return Ok(Outcome::with_message(Code::Fail, message).because(Failure::at(FailureKind::Wrong, first.line)));
        }
        if matches!(options.mode, Mode::NoExecute) {
            return Ok(Outcome { code: Code::Pass, ..Outcome::default() });
        }

        let (output_folder, lit) = (job.output_folder(), job.lit());
        let paths = TestPaths::new(&path, &output_folder, &lit);
        let mut lines = script.expand(config, &paths)?;
        if config.per_test_coverage {
            add_profile_files(&mut lines, &path);
        }
        let sequences = self.parse(&lines, hook.is_some())?;
        let bash_script = if sequences.is_err() { paths.temporary() } else { PathBuf::new() };
        // An earlier test may have removed either.
        for folder in [if paths.uses_output() { output_folder.clone() } else { job.directory() }, temporary_folder(job)]
        {
            if !folder.is_dir() {
                files::create_folder(&folder).map_err(|error| ScriptError::new(0, format_args!("{error:#}")))?;
            }
        }

        journal.enter_test(&job.names[0], expectation);
        let mut shell = Shell::new(config, journal, job, environment_of(job, config), &lines);
        shell.hook = hook;
        *trace = Trace(match sequences {
            Ok(sequences) => shell.run_lines(lines, &sequences),
            Err(doubt) => {
                self.note_real_bash(&shell, &lines, doubt);
                shell
                    .run_in_bash(lines, &bash_script)
                    .map_err(|error| ScriptError::new(0, format_args!("{error:#}")))?
            }
        });

        let mut outcome = explain::outcome(&path, trace, config.syntax, options.wants_transcript || expectation.fails);
        outcome.expectation = expectation;
        outcome.notes = shell.into_notes();
        if options.wants_mentions {
            outcome.mentioned = trace.stages().flat_map(StageReport::mentioned_paths).map(Into::into).collect();
        }
        Ok(outcome)
    }

    /// The commands of each line, or why the script needs a real bash.
    fn parse(&self, lines: &[RunLine], has_hook: bool) -> Result<Result<Vec<Sequence>, bash::Doubt>, ScriptError> {
        let config = self.config;
        if config.syntax != Syntax::Bash {
            return Ok(Ok(lines.iter().map(|line| line.parse(config.syntax)).collect::<Result<_, _>>()?));
        }
        if !config.run_under.is_empty() || !(config.is_fast || config.names_speed_ups() || has_hook) {
            return Ok(Err(bash::Doubt::NotAsked));
        }
        Ok(bash::parse_plain(lines, &config.environment))
    }

    fn note_real_bash(&self, shell: &Shell<'_>, lines: &[RunLine], doubt: bash::Doubt) {
        if self.config.names_speed_ups() {
            shell.note(
                Severity::Warning,
                "--warm-start and --builtin cannot apply in a test that needs a real bash".into(),
            );
        }
        if self.config.verify && lines.iter().any(|line| line.expanded.contains("opt")) {
            shell.note(Severity::Warning, "--verify cannot apply in a test that needs a real bash".into());
        }
        if let bash::Doubt::Uses(what) = doubt {
            shell.note(Severity::Debug, format!("ran in a real bash, because of {what}"));
        }
    }
}

/// Gives each line a profile of its own, named as LLVM's lit names it.
fn add_profile_files(lines: &mut [RunLine], source: &Path) {
    let stem = text::protect(source.file_stem().unwrap_or_default());
    for (index, line) in lines.iter_mut().enumerate() {
        line.expanded = format!("export LLVM_PROFILE_FILE={stem}{index}.profraw; {}", line.expanded);
    }
}

impl RunLine {
    /// The commands of the line.
    pub fn parse(&self, syntax: Syntax) -> Result<Sequence, ScriptError> {
        shell::parse(&self.expanded, syntax)
            .map_err(|error| ScriptError::new(self.line, format_args!("shell parser error: {error}")))
    }
}

/// The bytes of a test file.
pub fn read_test(path: &Path) -> Result<Vec<u8>, ScriptError> {
    observe::declare(path, Use::Read);
    // A named pipe or a device might never end.
    let read = |file: std::fs::Metadata| {
        if file.is_file() { std::fs::read(path) } else { Err(std::io::Error::other("it is not a regular file")) }
    };
    path.metadata().and_then(read).map_err(|error| ScriptError::new(0, format_args!("cannot read the test: {error}")))
}
