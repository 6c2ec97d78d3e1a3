//! Result lines, failures and the progress bar.

use std::io::IsTerminal;

use anyhow::Result;
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

use super::style::{Painter, Style};
use super::{Reporter, causes, summary};
use crate::model::event::{Event, Record};
use crate::model::outcome::Reuse;
use crate::settings::{Display, Level};
use crate::sys::console::print;
use crate::sys::{files, text};

pub const RULE: &str = "********************";

pub struct Terminal<'a> {
    options: &'a Display,
    painter: Painter,
    rerun: String,
    bar: Option<ProgressBar>,
    total: usize,
    finished: usize,
    failed: usize,
}

impl<'a> Terminal<'a> {
    pub fn new(options: &'a Display, rerun: String) -> Terminal<'a> {
        Terminal { options, painter: Painter::new(options.color), rerun, bar: None, total: 0, finished: 0, failed: 0 }
    }

    fn start_bar(&mut self) -> Result<()> {
        if std::io::stdout().is_terminal() && !self.options.no_progress_bar && !self.options.quiet {
            let rate = self.options.min_output_interval.map_or(20.0, |interval| interval.recip().clamp(1.0, 60.0));
            let bar =
                ProgressBar::with_draw_target(Some(self.total as u64), ProgressDrawTarget::stdout_with_hz(rate as u8));
            self.bar = Some(bar.with_style(ProgressStyle::with_template("{wide_bar} {pos}/{len} {msg} {elapsed}")?));
        }
        Ok(())
    }

    fn describe(&self, record: &Record) -> String {
        let (options, painter, code) = (self.options, self.painter, record.code);
        let name = summary::name(record, options);
        let attempts =
            record.attempts.map(|(made, allowed)| format!(", {made} of {allowed} attempts")).unwrap_or_default();
        let cached = if record.reuse == Some(Reuse::Reused) { ", cached" } else { "" };
        let label = painter.paint(Style::of_code(code), code.name());
        let mut out = format!("{label}: {name} ({} of {}{attempts}{cached})\n", self.finished, self.total);
        let shows_transcript = options.transcripts().covers(code);
        let shows_summary =
            !options.quiet && options.test_output != Some(Level::Off) && Level::FailedOrFlaky.covers(code);
        if shows_transcript {
            if code.is_failure() {
                out += &format!("{RULE} TEST '{name}' FAILED {RULE}\n");
            }
            out += &painter.output(&record.transcript.load(), "");
            out += &format!("{RULE}\n");
        } else if shows_summary {
            out += &painter.output(&record.summary.load(), "  ");
        }
        if code.is_failure() && (shows_transcript || shows_summary) {
            out += &format!("  rerun: {}\n", rerun_command(&self.rerun, record));
        }
        out
    }
}

/// The command that runs a test again, given its start.
pub fn rerun_command(start: &str, record: &Record) -> String {
    format!("{start} {}", test_argument(record))
}

/// How to name the test on a command line.
fn test_argument(record: &Record) -> String {
    // A test of a build tree or of GoogleTest has no path that leads to its config.
    let config_folder = record.suite.as_ref().and_then(|suite| suite.config_file.as_ref()?.parent());
    let is_path_enough = record.source.is_file()
        && record.source.ends_with(text::unescape_name(record.split_name().1))
        && config_folder.is_none_or(|folder| record.source.starts_with(folder));
    if is_path_enough { as_argument(files::shorten(&record.source)) } else { text::quote(&record.name) }
}

/// A path that cannot be taken for a flag or a subcommand.
fn as_argument(path: &std::path::Path) -> String {
    let is_safe = path.is_absolute() || path.extension().is_some() && !path.to_string_lossy().starts_with(['-', '@']);
    if is_safe { text::quote(path) } else { text::quote(std::path::Path::new(".").join(path)) }
}

impl Reporter for Terminal<'_> {
    fn report(&mut self, event: &Event<'_>) -> Result<()> {
        match *event {
            Event::Started { selected, discovered, workers } => {
                self.total = selected;
                let of = if selected == discovered { String::new() } else { format!(" of {discovered}") };
                print(&format!("-- Testing: {selected}{of} tests, {workers} workers --\n"))?;
                self.start_bar()
            }
            Event::Finished(record) if record.was_stopped => Ok(()),
            Event::Finished(record) => {
                self.finished += 1;
                self.failed += usize::from(record.code.is_failure());
                let is_shown =
                    self.options.result_lines().covers(record.code) && record.reuse != Some(Reuse::Unaffected);
                let text = if is_shown { Some(self.describe(record)) } else { None };
                let Some(bar) = &self.bar else { return text.map_or(Ok(()), |text| print(&text)) };
                if record.code.is_failure() {
                    bar.set_message(self.painter.paint(Style::Bad, &format!("{} failed", self.failed)));
                }
                bar.inc(1);
                text.map_or(Ok(()), |text| bar.suspend(|| print(&text)))
            }
            Event::Ended(results) => {
                self.bar.take().inspect(|bar| bar.finish_and_clear());
                print(&summary::summarize(results, self.options, self.painter))?;
                print(&causes::summarize(&results.records, self.options.causes(), &self.rerun, self.painter))
            }
        }
    }
}
