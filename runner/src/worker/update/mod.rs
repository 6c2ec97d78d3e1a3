//! The worker's half of `--update-tests`: works out what a failing test should expect. It writes nothing.

mod checks;
mod functions;
mod golden;
mod layout;
mod patterns;

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::{Result, ensure};

use super::execute::{Attempt, Trace};
use super::script::{Script, Step};
use super::shell::hook::{Call, Captured, Stage, StageHook};
use super::{explain, lint, passes, tools};
use crate::model::config::Syntax;
use crate::model::failure::FailureKind;
use crate::model::outcome::{Change, Code, Outcome, Proposal};
use crate::sys::{self, files, text};

/// Runs the test, and if it fails, adds a proposal to its outcome.
pub fn run_and_propose(attempt: &Attempt<'_>) -> Outcome {
    let hook: Option<Arc<dyn StageHook>> = Some(Arc::new(BufferDiffs));
    let (mut outcome, trace) =
        if attempt.config.allows_wrong_updates { attempt.make_unverified(hook) } else { attempt.make(hook) };
    if outcome.code == Code::Fail {
        let mut change = propose(attempt, &trace).unwrap_or_else(|error| Change::Refusal(format!("{error:#}")));
        let is_miscompile = outcome.failure.as_ref().is_some_and(|failure| failure.kind == FailureKind::Miscompile);
        if is_miscompile {
            change = Change::Veto("the output has a counterexample; --allow-wrong records it anyway".into());
        } else if !matches!(change, Change::Refusal(_)) || attempt.config.has_updaters {
            change = veto(attempt, &trace).unwrap_or(change);
        }
        let commands = trace.0.iter().map(|(line, _)| text::display(&line.expanded).into_owned()).collect();
        outcome.proposal = Some(Box::new(Proposal { change, commands }));
    }
    outcome
}

/// Refuses the update if it would record output of `opt` that has a counterexample.
fn veto(attempt: &Attempt<'_>, trace: &Trace) -> Option<Change> {
    if attempt.config.allows_wrong_updates || !trace.stages().any(|stage| passes::is_opt(stage.name())) {
        return None;
    }
    // Generated checks are rewritten for the lines after the failing one too, so those have to run.
    let (outcome, _) = attempt.make_verified(Some(Arc::new(SkipChecks)));
    let is_wrong = outcome.refinement.is_some_and(|counts| counts.wrong > 0);
    is_wrong.then(|| {
        Change::Veto(format!(
            "the new output has a counterexample; --allow-wrong records it anyway\n{}",
            outcome.summary
        ))
    })
}

fn propose(attempt: &Attempt<'_>, trace: &Trace) -> Result<Change> {
    let failed_line = trace.failure().filter(|(_, report)| report.error.is_none());
    let Some(stages) = failed_line.and_then(|(_, report)| report.pipelines.last()) else {
        return Ok(Change::default());
    };
    // If the compiler failed, its output is nothing to record. If a `not diff` failed, there is nothing to mend.
    let culprit = explain::culprit(stages).map(|index| &stages[index]).filter(|stage| !stage.own_status.is_success());
    let Some(stage) = culprit else { return Ok(Change::default()) };
    let path = attempt.job.source();
    let source = files::read(&path)?;
    let is_real_bash = attempt.config.syntax == Syntax::Bash && stage.name() == "bash";
    let change = match checks::generator(&source) {
        _ if stage.name() == "diff" => golden::propose(attempt.job, stage, trace)?,
        Some(checks::Generator::Other(script)) if stage.name() == "FileCheck" || is_real_bash => {
            Change::Generator(script)
        }
        Some(checks::Generator::Ours) if stage.name() == "FileCheck" => regenerate(attempt, path, source)?,
        _ if is_real_bash => {
            Change::Refusal("the test needs a real bash, in which its commands cannot be told apart".into())
        }
        _ => Change::default(),
    };
    if let Change::Edit { path, old: Some(old), new, .. } = &change {
        let name = files::shorten(path.as_ref()).display();
        ensure!(
            structure(old) == structure(new) || !is_test(old),
            "the new text would add directives or parts to {name}"
        );
    }
    Ok(change)
}

fn is_test(content: &[u8]) -> bool {
    Script::parse(content, Syntax::Sh).is_ok_and(|script| !script.steps.is_empty())
        || !tools::split_file_parts(content).is_empty()
}

/// What lit and `split-file` make of a file, without line numbers.
fn structure(content: &[u8]) -> Option<(Vec<String>, Vec<&[u8]>)> {
    let script = Script::parse(content, Syntax::Tcl).ok()?;
    let mut directives = vec![format!("{:?}", script.retries)];
    for step in &script.steps {
        let (Step::Run(located) | Step::Define(located) | Step::Redefine(located)) = step;
        // `%(line)` has been replaced, and may move.
        directives.push(located.text.replace(|c: char| c.is_ascii_digit(), ""));
    }
    for conditions in [script.xfail, script.xtarget, script.requires, script.unsupported] {
        directives.extend(conditions.into_iter().map(|condition| condition.text));
    }
    Some((directives, tools::split_file_parts(content).iter().map(|part| part.name).collect()))
}

fn regenerate(attempt: &Attempt<'_>, path: PathBuf, source: Vec<u8>) -> Result<Change> {
    let recorder = Arc::new(RecordChecks { test: path.clone(), runs: Mutex::default() });
    let (recorded, _) = attempt.make_unverified(Some(recorder.clone()));
    ensure!(recorded.code == Code::Pass, "a command other than FileCheck fails:\n{}", recorded.summary);
    let runs = recorder.runs.lock().unwrap_or_else(PoisonError::into_inner);
    let new = text::encode(&checks::regenerate(&text::decode(&source), &runs)?);
    Ok(Change::Edit { path: path.into(), old: Some(source), new, part: None })
}

/// Runs even an external `diff` on buffers, so that its report has what it was given.
struct BufferDiffs;

impl StageHook for BufferDiffs {
    fn claims(&self, stage: &Stage) -> bool {
        stage.is_named("diff")
    }

    fn run(&self, call: Call<'_>) -> Result<Captured> {
        call.run()
    }
}

/// Makes each FileCheck succeed that is expected to.
struct SkipChecks;

impl StageHook for SkipChecks {
    fn claims(&self, stage: &Stage) -> bool {
        stage.is_named("FileCheck") && stage.wrappers.is_empty()
    }

    fn run(&self, _: Call<'_>) -> Result<Captured> {
        Ok(Captured::default())
    }
}

/// Makes each FileCheck that checks against the test file keep its input and succeed.
struct RecordChecks {
    test: PathBuf,
    runs: Mutex<Vec<checks::Run>>,
}

impl StageHook for RecordChecks {
    fn claims(&self, stage: &Stage) -> bool {
        let names_test = stage.arguments().iter().any(|argument| stage.directory.join(argument) == self.test);
        stage.is_named("FileCheck") && stage.wrappers.is_empty() && names_test
    }

    fn run(&self, call: Call<'_>) -> Result<Captured> {
        let options = text::decode(sys::bytes(call.stage.environment.get("FILECHECK_OPTS").unwrap_or_default()));
        let mut arguments = Vec::from_iter(options.split_whitespace().map(String::from));
        arguments.extend(call.stage.arguments().iter().map(|word| text::decode(sys::bytes(word))));
        let output = match input_file(&arguments) {
            Some(file) => text::decode(&files::read(&call.stage.directory.join(Path::new(&text::to_os(file))))?),
            None => text::decode(call.input),
        };
        let has =
            |flag: &str| arguments.iter().any(|word| word.starts_with('-') && word.trim_start_matches('-') == flag);
        let (is_full_lines, is_strict) = (has("match-full-lines"), has("strict-whitespace"));
        let run = checks::Run { prefixes: lint::prefixes_in(&arguments), output, is_full_lines, is_strict };
        self.runs.lock().unwrap_or_else(PoisonError::into_inner).push(run);
        Ok(Captured::default())
    }
}

/// The value of FileCheck's `--input-file`.
fn input_file(arguments: &[String]) -> Option<&str> {
    arguments.iter().enumerate().find_map(|(index, word)| {
        match word.trim_start_matches('-').strip_prefix("input-file")? {
            "" => arguments.get(index + 1).map(String::as_str),
            attached => attached.strip_prefix('='),
        }
    })
}
