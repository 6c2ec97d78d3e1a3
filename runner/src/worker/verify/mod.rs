//! Checks that what `opt` wrote does only what its input was allowed to do.

mod watch;

use std::fmt::Write;
use std::path::Path;
use std::sync::LazyLock;

use flint_refines::{Judgement, Options, Verdict};
use regex::bytes::Regex;

pub use self::watch::Watcher;
use super::execute::Trace;
use super::explain;
use super::passes::is_opt;
use crate::model::account::run_line;
use crate::model::failure::{Failure, FailureKind};
use crate::model::outcome::{Code, Outcome};
use crate::model::refinement::Refinement;
use crate::sys::console::Severity;
use crate::sys::{files, text};

/// The most counterexamples in the report of one test.
const MOST_SHOWN: usize = 3;
/// Without `--verify`, the most functions that are judged because a check has failed in them.
const MOST_UNASKED: usize = 8;

fn count(judgements: &[Judgement]) -> Refinement {
    let mut counts = Refinement::default();
    for judgement in judgements {
        match judgement.verdict {
            Verdict::Proved => counts.proved += 1,
            Verdict::Tested => counts.tested += 1,
            Verdict::Skipped(_) => counts.skipped += 1,
            Verdict::Wrong(_) => counts.wrong += 1,
        }
    }
    counts
}

fn counterexamples(judgements: &[Judgement]) -> String {
    let wrong: Vec<&Judgement> = judgements.iter().filter(|it| matches!(it.verdict, Verdict::Wrong(_))).collect();
    let mut out = String::new();
    for judgement in wrong.iter().take(MOST_SHOWN) {
        let _ = writeln!(out, "{judgement}");
    }
    if wrong.len() > MOST_SHOWN {
        let _ = writeln!(out, "and {} more functions", wrong.len() - MOST_SHOWN);
    }
    out
}

/// What counterexamples of one fault tend to share, so that they are grouped, and a reduction stays with that fault.
fn headline(judgement: &Judgement) -> Option<String> {
    let Verdict::Wrong(counterexample) = &judgement.verdict else { return None };
    let instruction = &counterexample.instruction;
    let operation = instruction.split_once(" = ").map_or(instruction.as_str(), |(_, operation)| operation);
    let opcode = operation.split(' ').find(|word| !matches!(*word, "tail" | "musttail" | "notail"))?;
    Some(format!("wrong code, first at '{opcode}'"))
}

/// Judges what the watcher has seen, and makes a counterexample the test's failure.
pub fn conclude(watcher: &Watcher, source: &Path, trace: &Trace, outcome: &mut Outcome) {
    let mut total = Refinement::default();
    let mut judged: Vec<[Vec<u8>; 2]> = Vec::new();
    let mut first_fault = None;
    for transformation in watcher.take() {
        let command = text::quote_all(transformation.words.iter().map(|word| files::shorten(word.as_ref())));
        let judgements = transformation.modules.map_err(String::from).and_then(|modules| {
            if judged.contains(&modules) {
                return Ok(Vec::new());
            }
            let judgements = flint_compiler::judge(&modules[0], &modules[1], &Options::default());
            judged.push(modules);
            judgements
        });
        match judgements {
            Ok(judgements) => {
                let counts = count(&judgements);
                total.add(&counts);
                if counts.wrong > 0 && first_fault.is_none() {
                    first_fault = Some((transformation.words, command, judgements));
                }
            }
            Err(reason) => {
                outcome.unverified += 1;
                outcome.notes.push((Severity::Debug, format!("not verified: {command}: {reason}")));
            }
        }
    }
    outcome.refinement = Some(total).filter(|total| *total != Refinement::default());
    let Some((words, command, judgements)) = first_fault else {
        if total.has_judged() && failed_check(trace).is_some() {
            let _ = writeln!(outcome.summary, "opt's output has changed, but is still right: {total}");
        }
        return;
    };
    let mut failure = Failure::at(FailureKind::Miscompile, 0);
    let mut account = String::new();
    for (line, report) in &trace.0 {
        let stage = report.pipelines.iter().find_map(|stages| stages.iter().position(|stage| stage.words == words));
        if let (Some(index), true) = (stage, account.is_empty()) {
            failure = Failure { stage: Some(index + 1), ..Failure::at(FailureKind::Miscompile, line.line) };
            account = run_line(source, line.line, &line.written);
        }
    }
    failure.program = Some("opt".into());
    failure.message = judgements.iter().find_map(headline);
    let _ =
        write!(account, "the output is wrong, whatever the checks say: {command}\n{}", counterexamples(&judgements));
    outcome.summary.insert_str(0, &account);
    outcome.transcript.insert_str(0, &account);
    outcome.code = Code::Fail;
    outcome.failure = Some(Box::new(failure));
}

/// The stages of the pipeline that failed, up to a `FileCheck` that is to blame.
fn failed_check(trace: &Trace) -> Option<&[super::shell::StageReport]> {
    let stages = trace.failure()?.1.pipelines.last()?;
    let culprit = explain::culprit(stages)?;
    let is_mismatch = stages[culprit].name() == "FileCheck" && !stages[culprit].own_status.is_success();
    is_mismatch.then(|| &stages[..=culprit])
}

/// Without `--verify`: says whether the functions in which `opt | FileCheck` failed are still right. Nothing runs again.
pub fn remark_on_failed_check(trace: &Trace) -> Option<String> {
    static DEFINITION: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?-u)define [^\n@]*(@[-\w$.]+)\(").expect("a fixed, valid pattern"));
    let [opt, check] = failed_check(trace)? else { return None };
    if !is_opt(opt.name()) || check.input.is_empty() {
        return None;
    }
    let stdin = opt.input_file.as_deref().filter(|path| path.is_file()).and_then(|path| files::read(path).ok());
    let before = watch::input_module(opt.arguments(), &opt.directory, &stdin.unwrap_or_default())?;
    // FileCheck's own messages show the place in its input at which each mismatch was looked for.
    let defined: Vec<(usize, String)> = DEFINITION
        .captures_iter(&check.input)
        .map(|found| (found.get_match().start(), String::from_utf8_lossy(&found[1]).into_owned()))
        .collect();
    let mut options = Options::default();
    for start in mismatch_offsets(&check.stderr, &check.input) {
        let within = defined.partition_point(|(at, _)| *at <= start).checked_sub(1).map(|index| &defined[index].1);
        if let Some(name) = within.filter(|name| !options.only.contains(name) && options.only.len() < MOST_UNASKED) {
            options.only.push(name.clone());
        }
    }
    if options.only.is_empty() && defined.len() > MOST_UNASKED {
        return None;
    }
    let judgements = flint_compiler::judge(&before, &check.input, &options).ok()?;
    if count(&judgements).wrong > 0 {
        return Some(format!("opt's new output is wrong:\n{}", counterexamples(&judgements)));
    }
    let right = judgements.iter().filter(|it| matches!(it.verdict, Verdict::Proved | Verdict::Tested));
    let right: Vec<String> = right.map(Judgement::to_string).collect();
    (!right.is_empty())
        .then(|| format!("opt's new output is still right ({}); --verify checks all of it\n", right.join(", ")))
}

/// Where each line of the input ends that FileCheck's errors point to.
fn mismatch_offsets(errors: &[u8], input: &[u8]) -> Vec<usize> {
    let ends: Vec<usize> = memchr::memchr_iter(b'\n', input).collect();
    let mut offsets = Vec::new();
    for line in text::lines(errors) {
        let number = line.strip_prefix(b"<stdin>:").and_then(|rest| rest.split(|&byte| byte == b':').next());
        let number = number.and_then(|digits| std::str::from_utf8(digits).ok()?.parse::<usize>().ok());
        offsets.extend(number.and_then(|number| ends.get(number.checked_sub(1)?)));
    }
    offsets
}
