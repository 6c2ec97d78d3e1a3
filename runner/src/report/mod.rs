//! In the parent: the listeners to a run's one ordered stream of events, and the state that they save.

pub mod baseline;
mod causes;
mod github;
pub mod history;
mod html;
pub mod json;
mod junit;
pub mod messages;
mod resultdb;
mod style;
pub mod summary;
mod terminal;
mod trace;

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::model::event::{Event, Record, Results};
use crate::model::outcome::Code;
use crate::settings::{Display, MessageFormat, Reports};
use crate::sys::console::complain;
use crate::sys::files;
use baseline::{Baseline, Places};

/// The result line of a test and the short account under it, without colour.
pub fn account(record: &Record) -> String {
    let summary = style::Painter::new(clap::ColorChoice::Never).output(&record.summary.load(), "  ");
    format!("{}: {}\n{summary}", record.code.name(), record.name)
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
    /// Whether to write a new file beside `path`.
    is_unique: bool,
}

/// Makes an empty file with a random word between the stem of `path` and its extension.
fn new_file_beside(path: &Path) -> Result<PathBuf> {
    let create = || {
        let path = std::path::absolute(path)?;
        let folder = path.parent().unwrap_or(&path);
        std::fs::create_dir_all(folder)?;
        let prefix = format!("{}.", path.file_stem().unwrap_or_default().display());
        let suffix = path.extension().map(|extension| format!(".{}", extension.display())).unwrap_or_default();
        let mut builder = tempfile::Builder::new();
        let file = builder.prefix(&prefix).suffix(&suffix).make_in(folder, |name| std::fs::File::create_new(name))?;
        io::Result::Ok(file.keep()?.1)
    };
    create().with_context(|| format!("cannot write beside {}", path.display()))
}

impl Reporter for FileReporter {
    fn report(&mut self, event: &Event<'_>) -> Result<()> {
        let Event::Ended(results) = event else { return Ok(()) };
        // Another shard reports the tests that this one left out.
        let belongs = |record: &&Record| match record.code {
            Code::Excluded if results.shard.is_some() => false,
            code => code.is_failure() || !self.failures_only,
        };
        let records: Vec<_> = results.records.iter().filter(belongs).collect();
        let path = if self.is_unique { new_file_beside(&self.path)? } else { self.path.clone() };
        files::write_with(&path, |out| (self.format)(results, &records, out))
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
    ///
    /// `suites` are the names and places of the run's suites.
    pub fn new(display: &'a Display, options: &'a Reports, rerun: String, suites: &Places) -> Result<Audience<'a>> {
        let baseline =
            options.baseline.as_deref().map(|path| Baseline::read(path, suites)).transpose()?.unwrap_or_default();
        let mut reporters: Vec<Box<dyn Reporter + 'a>> = Vec::new();
        let formats: [(_, Format); 5] = [
            (&options.output, json::write),
            (&options.xunit_xml_output, junit::write),
            (&options.time_trace_output, trace::write),
            (&options.resultdb_output, resultdb::write),
            (&options.html_report, html::write),
        ];
        for (path, format) in formats {
            if let Some(path) = path.clone() {
                let (failures_only, is_unique) = (options.report_failures_only, options.use_unique_output_file_name);
                reporters.push(Box::new(FileReporter { path, format, failures_only, is_unique }));
            }
        }
        match display.messages.message_format {
            MessageFormat::Human => reporters.push(Box::new(terminal::Terminal::new(display, rerun))),
            MessageFormat::Json => reporters.push(Box::new(messages::Messages { rerun })),
        }
        if options.baseline.is_some() {
            reporters.push(Box::new(baseline::Comparison(baseline.clone())));
        }
        if let Some(path) = &options.write_baseline {
            reporters.push(Box::new(baseline::Recorder::new(path, &baseline, suites)?));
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
    for character in style::without_colours(text).chars() {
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
