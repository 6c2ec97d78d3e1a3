//! Runs a batch of the tests of a GoogleTest program, so that a crash, a hang or a cut report costs only the test at fault.
//!
//! The program's JSON report decides. Without one, its output tells which tests had ended and which was running. If that does
//! not name the test at fault either, the batch is halved until one test is left.

use std::collections::HashMap;
use std::ffi::OsString;
use std::fs::File;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::Result;
use memchr::memmem;
use serde::Deserialize;

use super::execute;
use crate::model::account;
use crate::model::config::Config;
use crate::model::failure::{self, Failure, FailureKind};
use crate::model::job::Job;
use crate::model::outcome::{Code, Outcome};
use crate::sys::limits::{CAPTURED_OUTPUT, REPORTED_OUTPUT, TICK};
use crate::sys::observe;
use crate::sys::{self, Group, Status, files, text};

const STARTED: &str = "[ RUN      ] ";
const ENDINGS: [(&str, Code); 3] =
    [("[       OK ] ", Code::Pass), ("[  FAILED  ] ", Code::Fail), ("[  SKIPPED ] ", Code::Skipped)];

#[derive(Deserialize)]
struct Report {
    testsuites: Vec<SuiteReport>,
}

#[derive(Deserialize)]
struct SuiteReport {
    name: String,
    testsuite: Vec<CaseReport>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct CaseReport {
    name: String,
    result: String,
    time: String,
    failures: Vec<Complaint>,
}

#[derive(Deserialize)]
struct Complaint {
    failure: String,
}

/// Why a process did not end by itself.
#[derive(Clone, Copy)]
enum Cutoff {
    Timeout(Duration),
    Flood,
}

/// What one process left.
struct Run {
    status: Status,
    cutoff: Option<Cutoff>,
    log: Vec<u8>,
    /// By case.
    report: Option<HashMap<String, CaseReport>>,
}

/// The part of the log that one test printed.
struct Section<'a> {
    output: &'a [u8],
    /// `None` if it did not end.
    code: Option<Code>,
}

struct Program<'a> {
    job: &'a Job,
    config: &'a Config,
    /// The command that starts it.
    words: Vec<OsString>,
    report: PathBuf,
}

/// The outcome of each of `cases`. An empty case stands for a program that could not list its tests.
pub fn run(job: &Job, prefix: &[String], cases: &[String], config: &Config) -> Vec<Outcome> {
    if config.unsupported && !job.options.assume_supported {
        return vec![Outcome::with_message(Code::Unsupported, "Test is unsupported".into()); cases.len()];
    }
    let folder = execute::temporary_folder(job);
    observe::declare_unknown();
    let mut words = Vec::from_iter(config.run_under.iter().chain(prefix).map(|word| text::to_os(word)));
    words.push(job.source().into());
    let program = Program { job, config, words, report: folder.join("googletest.json") };
    let cases = Vec::from_iter(cases.iter().map(String::as_str));
    let mut outcomes = HashMap::new();
    let done =
        if cases == [""] { program.explain_listing(&mut outcomes) } else { program.run_all(&cases, &mut outcomes) };
    // An error is one of starting the program, which lit also counts as a failure.
    let otherwise =
        Outcome::with_message(Code::Fail, done.err().map(|error| format!("{error:#}\n")).unwrap_or_default());
    cases.iter().map(|case| outcomes.remove(case).unwrap_or_else(|| otherwise.clone())).collect()
}

impl Program<'_> {
    fn explain_listing(&self, outcomes: &mut HashMap<&str, Outcome>) -> Result<()> {
        let run = self.start("--gtest_list_tests".into())?;
        outcomes.insert("", self.blame("", &run, "the program could not list its tests", &run.log));
        Ok(())
    }

    fn run_all<'c>(&self, cases: &[&'c str], outcomes: &mut HashMap<&'c str, Outcome>) -> Result<()> {
        let mut left = cases.to_vec();
        while !left.is_empty() {
            let run = self.start(format!("--gtest_filter={}", left.join(":")))?;
            let (sections, before) = (sections(&run.log), left.len());
            let unfinished = left.iter().find(|case| sections.get(*case).is_some_and(|section| section.code.is_none()));
            match (&run.report, unfinished) {
                (Some(report), _) => {
                    for case in left.iter().filter(|case| report.contains_key(**case)) {
                        let output = sections.get(case).map_or(&[][..], |section| section.output);
                        outcomes.insert(case, self.reported(case, &report[*case], output));
                    }
                }
                (None, Some(&culprit)) => {
                    for case in &left {
                        if let Some(Section { output, code: Some(code) }) = sections.get(case) {
                            outcomes.insert(case, self.outcome(case, *code, output));
                        }
                    }
                    outcomes
                        .insert(culprit, self.blame(culprit, &run, "the test did not end", sections[culprit].output));
                }
                // A second run, in a smaller batch, must not hide a failure of this one.
                (None, None) => {
                    for case in &left {
                        if let Some(Section { output, code: Some(Code::Fail) }) = sections.get(case) {
                            outcomes.insert(case, self.outcome(case, Code::Fail, output));
                        }
                    }
                }
            }
            let mut waiting = left.clone();
            waiting.retain(|case| !outcomes.contains_key(case));
            if waiting.len() == before {
                return self.halve(&left, &run, outcomes);
            }
            left = waiting;
        }
        Ok(())
    }

    /// Finds the cases at fault in a run that went wrong and named none.
    fn halve<'c>(&self, cases: &[&'c str], run: &Run, outcomes: &mut HashMap<&'c str, Outcome>) -> Result<()> {
        let fault = "the program gave no report that accounts for how it ended";
        let never_started = memmem::find(&run.log, STARTED.as_bytes()).is_none() && run.cutoff.is_some();
        // A program that hangs before its first test would do so for each half.
        if cases.len() == 1 || never_started {
            for case in cases {
                outcomes.insert(case, self.blame(case, run, fault, &run.log));
            }
            return Ok(());
        }
        let (first, second) = cases.split_at(cases.len() / 2);
        self.run_all(first, outcomes)?;
        self.run_all(second, outcomes)?;
        if !cases.iter().any(|case| outcomes[case].code.is_failure()) {
            let (last, together) = (cases[cases.len() - 1], format!("run with {} others, {fault}", cases.len() - 1));
            outcomes.insert(last, self.blame(last, run, &together, &run.log));
        }
        Ok(())
    }

    fn start(&self, flag: String) -> Result<Run> {
        files::create_folder(&execute::temporary_folder(self.job))?;
        let (log, _) = (sys::anonymous_file()?, std::fs::remove_file(&self.report));
        let mut command = Command::new(&self.words[0]);
        command.args(&self.words[1..]).arg(flag).current_dir(self.job.directory());
        command.env_clear().envs(execute::environment_of(self.job, self.config).all());
        command.env("GTEST_OUTPUT", OsString::from_iter(["json:".as_ref(), self.report.as_os_str()]));
        command.envs([("GTEST_TOTAL_SHARDS", "1"), ("GTEST_SHARD_INDEX", "0"), ("GTEST_COLOR", "no")]);
        command.stdin(Stdio::null()).stdout(log.try_clone()?).stderr(log.try_clone()?);
        let mut process = Group::spawn(&mut command)
            .map_err(|error| anyhow::anyhow!("cannot start {}: {error}", self.words[0].display()))?;
        let cutoff = self.watch(&process, &log)?;
        let status = if cutoff.is_some() { process.kill_tree()? } else { process.finish()? };
        let log = sys::read_from_start(&log, CAPTURED_OUTPUT)?;
        let report = self.read_report().filter(|report| {
            let has_failure = report.values().any(|case| !case.failures.is_empty());
            // A leak check or an exit hook may fail after the report is written.
            cutoff.is_none() && (status.is_success() || has_failure && status == Status::Code(1))
        });
        Ok(Run { status, cutoff, log, report })
    }

    /// Waits for the process to end. The timeout starts anew with each test.
    fn watch(&self, process: &Group, log: &File) -> Result<Option<Cutoff>> {
        let (start, mut test_start, mut seen) = (Instant::now(), Instant::now(), 0u64);
        while !process.has_ended() {
            std::thread::sleep((start.elapsed() / 16).clamp(Duration::from_micros(200), TICK));
            let size = log.metadata()?.len();
            if size > CAPTURED_OUTPUT as u64 {
                return Ok(Some(Cutoff::Flood));
            }
            let Some(timeout) = self.config.timeout else { continue };
            // The mark may have been cut in two at the last look.
            let from = seen.saturating_sub(STARTED.len() as u64 - 1).min(size);
            let mut news = vec![0; (size - from) as usize];
            sys::read_at(log, from, &mut news)?;
            seen = size;
            if memmem::find(&news, STARTED.as_bytes()).is_some() {
                test_start = Instant::now();
            } else if test_start.elapsed() > timeout {
                return Ok(Some(Cutoff::Timeout(timeout)));
            }
        }
        Ok(None)
    }

    fn read_report(&self) -> Option<HashMap<String, CaseReport>> {
        let report: Report = serde_json::from_str(&String::from_utf8_lossy(&std::fs::read(&self.report).ok()?)).ok()?;
        let mut cases = HashMap::new();
        for suite in report.testsuites {
            // A failure outside any test, as in a suite's set-up, has an entry without a name. It fails the suite's tests.
            let outside = suite.testsuite.iter().filter(|case| case.name.is_empty()).flat_map(|case| &case.failures);
            let outside = Vec::from_iter(outside.map(|complaint| complaint.failure.clone()));
            for mut case in
                suite.testsuite.into_iter().filter(|case| !case.name.is_empty() && case.result != "SUPPRESSED")
            {
                case.failures.extend(outside.iter().map(|failure| Complaint { failure: failure.clone() }));
                cases.insert(format!("{}.{}", suite.name, case.name), case);
            }
        }
        Some(cases)
    }

    fn reported(&self, case: &str, report: &CaseReport, output: &[u8]) -> Outcome {
        let mut output = output.to_vec();
        for Complaint { failure } in &report.failures {
            if memmem::find(&output, failure.lines().last().unwrap_or_default().as_bytes()).is_none() {
                output.extend(failure.bytes().chain([b'\n']));
            }
        }
        let code = match report.result.as_str() {
            _ if !report.failures.is_empty() => Code::Fail,
            "SKIPPED" => Code::Skipped,
            _ => Code::Pass,
        };
        let seconds = report.time.trim_end_matches('s').parse().unwrap_or(0.0);
        Outcome { elapsed: Duration::try_from_secs_f64(seconds).ok(), ..self.outcome(case, code, &output) }
    }

    fn outcome(&self, case: &str, code: Code, output: &[u8]) -> Outcome {
        let mut outcome = Outcome { code, elapsed: Some(Duration::ZERO), ..Outcome::default() };
        if code.is_failure() || self.job.options.wants_transcript {
            let flag = if case.is_empty() { "--gtest_list_tests".into() } else { format!("--gtest_filter={case}") };
            let words = self.words.iter().map(|word| files::shorten(word.as_ref()).as_os_str());
            let command = text::quote_all(words.chain([flag.as_ref()]));
            outcome.transcript =
                format!("{command}\n{}", String::from_utf8_lossy(&text::abridge(output, REPORTED_OUTPUT)));
            if code.is_failure() {
                outcome.summary = format!("{command}\n{}", account::excerpt(output));
                if let Some(site) = text::lines(output).find_map(|line| text::chomp(line).strip_suffix(b": Failure")) {
                    let site = Some(String::from_utf8_lossy(site).into());
                    return outcome.because(Failure { site, ..Failure::default() });
                }
            }
        }
        outcome
    }

    /// The outcome of the case that is at fault for how `run` ended.
    fn blame(&self, case: &str, run: &Run, fault: &str, output: &[u8]) -> Outcome {
        let (code, kind, cause) = match run.cutoff {
            Some(Cutoff::Timeout(timeout)) => {
                (Code::Timeout, FailureKind::Timeout, format!("Reached timeout of {} seconds", timeout.as_secs_f64()))
            }
            Some(Cutoff::Flood) => (
                Code::Fail,
                FailureKind::Wrong,
                format!("the output exceeds the limit of {} MiB", CAPTURED_OUTPUT >> 20),
            ),
            None => {
                let kind = if run.status.is_crash() { FailureKind::Crash } else { FailureKind::Wrong };
                (Code::Fail, kind, format!("{fault} ({})", run.status))
            }
        };
        let program = self.job.source().file_name().map(|name| name.to_string_lossy().into());
        let failure = Failure {
            kind,
            program,
            status: Some(run.status),
            site: failure::crash_site(output),
            ..Failure::default()
        };
        self.outcome(case, code, output).prefaced(&format!("{cause}\n")).because(failure)
    }
}

/// What each test that started has printed, by case.
fn sections(log: &[u8]) -> HashMap<&str, Section<'_>> {
    let mut sections = HashMap::new();
    let starts = Vec::from_iter(memmem::find_iter(log, STARTED.as_bytes()).chain([log.len()]));
    for pair in starts.windows(2) {
        let part = &log[pair[0] + STARTED.len()..pair[1]];
        let (name, body) = part.split_at(memchr::memchr(b'\n', part).map_or(part.len(), |end| end + 1));
        let Ok(case) = str::from_utf8(text::chomp(name)) else { continue };
        let mut section = Section { output: body, code: None };
        for (mark, code) in ENDINGS {
            if let Some(end) = memmem::find(section.output, format!("{mark}{case}").as_bytes()) {
                section = Section { output: &body[..end], code: Some(code) };
            }
        }
        sections.insert(case, section);
    }
    sections
}
