//! Puts what a test did into words: a short account of a failure, and the full transcript in the format of LLVM's lit.

use std::ffi::OsString;
use std::fmt::Write;
use std::io::Read;
use std::path::Path;

use memchr::memmem;

use super::execute::Trace;
use super::script::RunLine;
use super::shell::{LineReport, StageReport};
use crate::model::account::{diff_excerpt, excerpt, place, run_line};
use crate::model::config::Syntax;
use crate::model::failure::{self, Failure, FailureKind};
use crate::model::outcome::{Code, Outcome};
use crate::model::tool::Tool;
use crate::sys::limits::{CAPTURED_OUTPUT, REPORTED_OUTPUT};
use crate::sys::{self, Status, files, text};

/// The outcome of the test in `source`. A pass has a transcript only if that is wanted.
pub fn outcome(source: &Path, trace: &Trace, syntax: Syntax, wants_transcript: bool) -> Outcome {
    let Some((line, report)) = trace.failure() else {
        let transcript = if wants_transcript { transcript(trace) } else { String::new() };
        return Outcome { code: Code::Pass, transcript, ..Outcome::default() };
    };
    let stages = report.pipelines.last().filter(|_| report.error.is_none()).map_or(&[][..], Vec::as_slice);
    let culprit = culprit(stages);
    let blamed = culprit.and_then(|index| failed_check_line(source, &stages[index])).unwrap_or(line.line);
    let code = if report.is_unresolved { Code::Unresolved } else { Code::Fail };
    let mut failure = Failure::at(code.failure_kind(), blamed);
    failure.run_line = Some(line.line);
    // A crash matters more than the failure of an earlier stage.
    let crashed = stages.iter().position(|stage| !stage.status.is_success() && stage.own_status.is_crash());
    if let Some(index) = crashed.or(culprit) {
        let stage = &stages[index];
        failure.stage = Some(index + 1);
        failure.program = Some(stage.name().to_string_lossy().into());
        failure.status = Some(stage.own_status);
        let errors = errors_of(stages, index);
        failure.site = failure::crash_site(errors);
        failure.message = failure::headline(errors);
        let earlier = report.pipelines.iter().flatten().take_while(|other| !std::ptr::eq(*other, stage));
        failure.repeats = earlier.filter(|other| other.name() == stage.name()).count();
    }
    if crashed.is_some() || failure.site.is_some() {
        failure.kind = FailureKind::Crash;
    }
    let summary = summary(source, line, report, stages, syntax);
    Outcome { code, summary, transcript: transcript(trace), ..Outcome::default() }.because(failure)
}

/// The stage to blame for a failed pipeline: the first that failed, since the later ones only lacked their input.
pub fn culprit(stages: &[StageReport]) -> Option<usize> {
    stages
        .iter()
        .position(|stage| !stage.status.is_success())
        .or_else(|| stages.iter().position(|stage| !stage.stderr.is_empty()))
}

/// What a stage has said of its failure. After `2>&1`, that is in its output.
fn errors_of(stages: &[StageReport], index: usize) -> &[u8] {
    let stage = &stages[index];
    let output = stages.get(index + 1).map_or(&stage.stdout, |next| &next.input);
    let speaker = [sys::bytes(stage.name()), b": "].concat();
    let complains = |line: &[u8]| line.starts_with(&speaker) || memmem::find(line, b"error: ").is_some();
    match stage.own_status {
        _ if !stage.stderr.is_empty() => &stage.stderr,
        status if status.is_crash() && failure::crash_site(output).is_some() => output,
        // What `grep` and `diff` print is their input.
        _ if matches!(stage.tool, Some(Tool::Grep(_) | Tool::Diff)) => &[],
        Status::SUCCESS => &[],
        _ => text::lines(output).find(|line| complains(line)).unwrap_or_default(),
    }
}

/// The line of `source` that a FileCheck error points to.
fn failed_check_line(source: &Path, stage: &StageReport) -> Option<u32> {
    let first = String::from_utf8_lossy(text::lines(&stage.stderr).next()?);
    first.strip_prefix(source.to_str()?)?.strip_prefix(':')?.split(':').next()?.parse().ok()
}

fn summary(source: &Path, line: &RunLine, report: &LineReport, stages: &[StageReport], syntax: Syntax) -> String {
    let mut out = run_line(source, line.line, &line.written);
    let Some((index, stage)) = culprit(stages).map(|index| (index, &stages[index])) else {
        return out + report.error.as_deref().unwrap_or("the pipeline succeeded, but '!' expected it to fail") + "\n";
    };
    let what = match (stage.status.is_success(), stage.own_status) {
        (true, _) => "wrote to stderr, which fails a line in Tcl syntax".into(),
        (false, Status::SUCCESS) => "succeeded, but was expected to fail".into(),
        (false, Status::BROKEN_PIPE) if index + 1 < stages.len() && syntax != Syntax::Bash => {
            format!("was cut off at the limit of {} MiB that the next stage may leave unread", CAPTURED_OUTPUT >> 20)
        }
        (false, status @ Status::Signal(_)) => format!("crashed with {status}"),
        (false, status) if stage.words.iter().take(stage.name_at).any(|word| word == "--crash") => {
            format!("ended with {status}, but was expected to crash")
        }
        (false, status) => format!("failed with {status}"),
    };
    let which =
        if stages.len() > 1 { format!("stage {} of {}", index + 1, stages.len()) } else { "the command".into() };
    let words = stage.words.iter().map(|word| files::shorten(word.as_ref()));
    let _ = writeln!(out, "{which} {what}: {}", text::quote_all(words));
    out += &excerpt(&stage.stdout);
    out += &checks_as_diff(stage).map_or_else(|| excerpt(&stage.stderr), |diff| diff_excerpt(&diff));
    // These tools fail without showing what they were given.
    match stage.tool {
        Some(Tool::Grep(_)) if stage.own_status == Status::Code(1) => {
            let file = stage.arguments().last().map(|name| stage.directory.join(name)).filter(|path| path.is_file());
            let content = file.filter(|_| stage.input.is_empty()).and_then(|path| std::fs::read(path).ok());
            out += "expected a matching line; ";
            out += &actual_input(content.as_deref().unwrap_or(&stage.input));
        }
        Some(Tool::Count) if stage.own_status == Status::Code(1) => out += &actual_input(&stage.input),
        Some(Tool::FileCheck) => out.extend(misread_files(stage)),
        _ => {}
    }
    out
}

/// What a FileCheck that failed would have said with `--diff`, if that has a diff.
///
/// The stage itself runs without the flag, because a test may look at its output, and it may be LLVM's program.
fn checks_as_diff(stage: &StageReport) -> Option<Vec<u8>> {
    if stage.own_status != Status::Code(1) || !stage.name().to_str()?.starts_with(Tool::FileCheck.name()) {
        return None;
    }
    let redirected = stage.input_file.as_ref().filter(|file| stage.input.is_empty() && file.is_file());
    let redirected = redirected.and_then(|file| std::fs::read(file).ok());
    let arguments = Vec::from_iter(std::iter::once(OsString::from("--diff")).chain(stage.arguments().iter().cloned()));
    // Only a regular file can be read again.
    if arguments.iter().any(|word| sys::names_own_stream(word)) || stage.mentioned_paths().any(|path| !path.is_file()) {
        return None;
    }
    let mut errors = Vec::new();
    flint_filecheck::run_filecheck(flint_filecheck::Invocation {
        args: &arguments,
        directory: &stage.directory,
        environment: &|_| None,
        stdin: &mut redirected.as_deref().unwrap_or(&stage.input),
        stdout: &mut std::io::sink(),
        stderr: &mut errors,
        stderr_is_terminal: false,
    });
    let mut lines = text::lines(&errors);
    let (first_error, has_diff) = (lines.next()?, lines.next()?.starts_with(b"--- "));
    let is_same_failure = text::lines(&stage.stderr).any(|line| line == first_error);
    drop(lines);
    if has_diff && is_same_failure { Some(errors) } else { None }
}

/// A note for each file of the stage that is saved in a form which FileCheck, like LLVM's, takes for mere bytes.
fn misread_files(stage: &StageReport) -> impl Iterator<Item = String> {
    stage.mentioned_paths().filter(|path| path.is_file()).filter_map(|path| {
        let mut start = [0; 4];
        std::fs::File::open(&path).and_then(|mut file| file.read_exact(&mut start)).ok()?;
        text::is_wide(&start).then(|| format!("{} is UTF-16 or UTF-32; save it as UTF-8\n", place(&path, 0)))
    })
}

fn actual_input(input: &[u8]) -> String {
    if input.is_empty() {
        "the actual input was empty\n".into()
    } else {
        format!("the actual input was:\n{}", excerpt(input))
    }
}

fn transcript(trace: &Trace) -> String {
    let status = trace.failure().map_or(Status::SUCCESS, |(_, report)| report.status);
    let mut out = format!("Exit Code: {}\n\nCommand Output (stdout):\n--\n", status.number());
    for (line, report) in &trace.0 {
        let _ = match line.line {
            0 => writeln!(out, "# preamble command line"),
            number => writeln!(out, "# RUN: at line {number}"),
        };
        let _ = writeln!(out, "{}", text::display(&line.expanded));
        for stage in report.pipelines.iter().flatten() {
            let _ = writeln!(out, "# executed command: {}", text::quote_all(&stage.words));
            stream(&mut out, "stdout", &stage.stdout);
            stream(&mut out, "stderr", &stage.stderr);
            if !stage.status.is_success() {
                if stage.stdout.is_empty() && stage.stderr.is_empty() {
                    out += "# note: command had no output on stdout or stderr\n";
                }
                let _ = writeln!(out, "# error: command failed with exit status: {}", stage.status.number());
            }
        }
        out.extend(report.error.iter().map(|error| format!("# error: {error}\n")));
    }
    out + "\n--\n"
}

fn stream(out: &mut String, name: &str, bytes: &[u8]) {
    if bytes.is_empty() {
        return;
    }
    let _ = writeln!(out, "# .---command {name}------------");
    for line in text::lines(&text::abridge(bytes, REPORTED_OUTPUT)) {
        out.extend(["# | ", &String::from_utf8_lossy(text::chomp(line)), "\n"]);
    }
    *out += "# `-----------------------------\n";
}
