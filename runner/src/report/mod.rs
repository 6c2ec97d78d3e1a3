//! One ordered stream of events, and the reporters that listen to it.

pub mod baseline;
mod github;
mod history;
mod html;
pub mod json;
mod junit;
mod style;
mod summary;
mod terminal;
mod trace;

use std::fmt;
use std::fs::File;
use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::{Context, Result};

use crate::model::config::{NAME_SEPARATOR, Test};
use crate::model::outcome::{Code, Outcome};
use crate::settings::{Diagnostics, Display, Reports};
use crate::suite::select::Shard;
use crate::sys::{self, files};
use baseline::Baseline;
pub use history::HistoryKeeper;

static SHOW_WARNINGS: AtomicBool = AtomicBool::new(true);

/// Applies `--diagnostic-level` to [`warn`].
pub fn set_diagnostics(level: Option<Diagnostics>) {
    SHOW_WARNINGS.store(level != Some(Diagnostics::Error), Ordering::Relaxed);
}

/// Prints a warning.
pub fn warn(message: fmt::Arguments<'_>) {
    if SHOW_WARNINGS.load(Ordering::Relaxed) {
        let _ = writeln!(io::stderr(), "lit: warning: {message}");
    }
}

/// Prints an error.
pub fn complain(error: &anyhow::Error) {
    let _ = writeln!(io::stderr(), "lit: error: {error:#}");
}

/// Prints to standard output. Unlike `print!`, this does not panic if that is closed or full.
pub fn print(text: &str) -> Result<()> {
    static STDOUT: LazyLock<Option<File>> = LazyLock::new(|| sys::stdout_file().ok());
    let mut stdout = STDOUT.as_ref().context("cannot open standard output")?;
    stdout.write_all(text.as_bytes()).context("cannot write to standard output")
}

/// One test's result.
#[derive(Clone, Debug, Default)]
pub struct Record {
    /// `suite :: path`
    pub name: String,
    /// The test's file.
    pub source: PathBuf,
    /// Whether the config is not above the file, so that the test is rerun by name and not by path.
    pub needs_name: bool,
    pub outcome: Outcome,
    /// When it started, from the start of the run.
    pub start: Duration,
    pub elapsed: Duration,
    /// The number of the worker that ran it, counted from 0.
    pub worker: usize,
    /// If it was retried, the number of attempts made and allowed.
    pub attempts: Option<(u32, u32)>,
}

impl Record {
    /// A record that took no time.
    pub fn new(test: &Test, outcome: Outcome) -> Record {
        let config_folder = test.suite.config_file.as_ref().and_then(|file| file.parent());
        let needs_name = config_folder.is_some_and(|folder| !test.source.starts_with(folder));
        Record { name: test.name.clone(), source: test.source.clone(), needs_name, outcome, ..Record::default() }
    }

    /// The record of a test whose commands never ran.
    pub fn not_run(test: &Test, code: Code) -> Record {
        Record::new(test, Outcome { code, ..Outcome::default() })
    }

    /// The result code.
    pub fn code(&self) -> Code {
        self.outcome.code
    }

    /// The result line and the short account under it, without colour.
    pub fn account(&self) -> String {
        let summary = style::Painter::new(clap::ColorChoice::Never).output(&self.outcome.summary, "  ");
        format!("{}: {}\n{summary}", self.code().name(), self.name)
    }

    /// The suite's name, and the path in it.
    pub fn split_name(&self) -> (&str, &str) {
        self.name.split_once(NAME_SEPARATOR).unwrap_or(("", &self.name))
    }
}

/// A whole run.
#[derive(Default)]
pub struct Results {
    /// One for each discovered test, sorted by name.
    pub records: Vec<Record>,
    pub elapsed: Duration,
    pub shard: Option<Shard>,
    /// Whether Ctrl-C or a signal cut the run short.
    pub interrupted: bool,
}

/// Something that happened in a run. Events come in this order.
pub enum Event<'a> {
    Started { selected: usize, discovered: usize, workers: usize },
    Finished(&'a Record),
    Ended(&'a Results),
}

/// A listener to events.
pub trait Reporter: Send {
    /// Takes one event. After an error the reporter gets no more.
    fn report(&mut self, event: &Event<'_>) -> Result<()>;
}

/// Writes a report file from the results and the records that belong in it.
type Format = fn(&Results, &[&Record], &mut dyn Write) -> io::Result<()>;

struct FileReporter {
    path: PathBuf,
    format: Format,
    failures_only: bool,
}

impl Reporter for FileReporter {
    fn report(&mut self, event: &Event<'_>) -> Result<()> {
        let Event::Ended(results) = event else { return Ok(()) };
        // Another shard reports the tests that this one left out.
        let belongs = |record: &&Record| match record.code() {
            Code::Excluded if results.shard.is_some() => false,
            code => code.is_failure() || !self.failures_only,
        };
        let records: Vec<_> = results.records.iter().filter(belongs).collect();
        files::write_with(&self.path, |out| (self.format)(results, &records, out))
    }
}

/// All the reporters of a run.
pub struct Audience<'a> {
    reporters: Vec<Box<dyn Reporter + 'a>>,
    baseline: Baseline,
    options: &'a Reports,
    has_failed: bool,
}

impl<'a> Audience<'a> {
    /// The reporters that the flags ask for. `rerun` is the start of a command that reruns a test.
    pub fn new(display: &'a Display, options: &'a Reports, rerun: String) -> Result<Audience<'a>> {
        let baseline = options.baseline.as_deref().map(Baseline::read).transpose()?.unwrap_or_default();
        let mut reporters: Vec<Box<dyn Reporter + 'a>> = Vec::new();
        let formats: [(_, Format); 4] = [
            (&options.output, json::write),
            (&options.xunit_xml_output, junit::write),
            (&options.time_trace_output, trace::write),
            (&options.html_report, html::write),
        ];
        for (path, format) in formats {
            if let Some(path) = path.clone() {
                reporters.push(Box::new(FileReporter { path, format, failures_only: options.report_failures_only }));
            }
        }
        reporters.push(Box::new(terminal::Terminal::new(display, rerun)));
        if options.baseline.is_some() {
            reporters.push(Box::new(baseline::Comparison(baseline.clone())));
        }
        if let Some(path) = &options.write_baseline {
            reporters.push(Box::new(baseline::Recorder::new(path, &baseline)?));
        }
        if options.github
            || !options.no_github && std::env::var_os("GITHUB_ACTIONS").is_some_and(|value| value == "true")
        {
            reporters.push(Box::new(github::Github::new(baseline.clone())));
        }
        Ok(Audience { reporters, baseline, options, has_failed: false })
    }

    /// Adds a reporter.
    pub fn add(&mut self, reporter: impl Reporter + 'a) {
        self.reporters.push(Box::new(reporter));
    }

    /// Tells every reporter. One that fails is reported and dropped, so that the others still finish.
    pub fn tell(&mut self, event: &Event<'_>) {
        let before = self.reporters.len();
        self.reporters.retain_mut(|reporter| reporter.report(event).inspect_err(complain).is_ok());
        self.has_failed |= self.reporters.len() < before;
    }

    /// Whether a reporter has failed, as when standard output is closed.
    pub fn has_failed(&self) -> bool {
        self.has_failed
    }

    /// Whether `record` is a failure that the baseline does not excuse.
    pub fn is_new_failure(&self, record: &Record) -> bool {
        self.baseline.is_new_failure(record)
    }

    /// Ends the run, and returns its exit code.
    pub fn conclude(mut self, results: &Results) -> u8 {
        self.tell(&Event::Ended(results));
        let is_gated =
            !self.options.ignore_fail && (self.options.write_baseline.is_none() || self.options.baseline.is_some());
        if self.has_failed {
            2
        } else {
            u8::from(is_gated && results.records.iter().any(|record| self.is_new_failure(record)))
        }
    }
}

/// `text` with the characters that mean something in XML or HTML escaped, and those that XML forbids made visible.
fn escape_markup(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for character in text.chars() {
        match character {
            '&' => escaped += "&amp;",
            '<' => escaped += "&lt;",
            '>' => escaped += "&gt;",
            '"' => escaped += "&quot;",
            '\n' | '\t' => escaped.push(character),
            '\0'..' ' | '\u{FFFE}' | '\u{FFFF}' => escaped.extend(character.escape_default()),
            _ => escaped.push(character),
        }
    }
    escaped
}
