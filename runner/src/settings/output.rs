//! The flags that say what a run prints, and which reports it writes.

use std::path::PathBuf;

use clap::{ArgAction, Args, ValueEnum};

use super::options::seconds;
use crate::model::outcome::Code;

/// For which tests something is printed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, ValueEnum)]
pub enum Level {
    Off,
    Failed,
    FailedOrFlaky,
    All,
}

impl Level {
    /// Whether a test with this result is among them.
    pub fn covers(self, code: Code) -> bool {
        self >= match code {
            _ if code.is_failure() => Level::Failed,
            Code::Fixed => Level::Failed,
            Code::FlakyPass => Level::FailedOrFlaky,
            _ => Level::All,
        }
    }
}

/// Which of our own remarks are printed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, ValueEnum)]
pub enum Diagnostics {
    Error,
    Warning,
    Note,
}

// What the terminal shows.
#[derive(Args, Clone, Debug)]
#[command(next_help_heading = "Output")]
pub struct Display {
    /// Print only the names of failed tests and their count
    #[arg(short, long)]
    pub quiet: bool,
    /// Print no line for a test that passes
    #[arg(short, long)]
    pub succinct: bool,
    /// Print every command of a failed test, with its output
    #[arg(short, long, alias = "echo-all-commands", action = ArgAction::Count)]
    pub verbose: u8,
    /// Print every command of every test, with its output
    #[arg(short = 'a', long)]
    pub show_all: bool,
    /// For which tests to print commands and output
    #[arg(long, value_name = "TESTS")]
    pub test_output: Option<Level>,
    /// For which tests to print a result line
    #[arg(long, value_name = "TESTS")]
    pub print_result_after: Option<Level>,
    /// Which of the runner's own remarks to print
    #[arg(long, value_name = "LEVEL")]
    pub diagnostic_level: Option<Diagnostics>,
    /// Count only failures in the summary
    #[arg(long, overrides_with = "no_terse_summary")]
    pub terse_summary: bool,
    /// Count all results in the summary, even with -q
    #[arg(long)]
    pub no_terse_summary: bool,
    /// Name tests by their path from the current folder
    #[arg(short, long)]
    pub relative_paths: bool,
    /// Show a progress bar on a terminal (default)
    #[arg(long, overrides_with = "no_progress_bar")]
    pub progress_bar: bool,
    /// Show no progress bar
    #[arg(long)]
    pub no_progress_bar: bool,
    /// Redraw the progress bar at most this often
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    pub min_output_interval: Option<f64>,
    /// When to use colour
    #[arg(long, value_name = "WHEN", default_value = "auto")]
    pub color: clap::ColorChoice,
    /// List the slowest tests (20, N or all), and a histogram of times
    #[arg(long, value_name = "N", num_args = 0..=1, require_equals = true)]
    #[arg(default_missing_value = "20", value_parser = count_or_all)]
    pub time_tests: Option<usize>,
    /// List the excluded tests in the summary
    #[arg(long)]
    show_excluded: bool,
    /// List the skipped tests in the summary
    #[arg(long)]
    show_skipped: bool,
    /// List the unsupported tests in the summary
    #[arg(long)]
    show_unsupported: bool,
    /// List the passed tests in the summary
    #[arg(long)]
    show_pass: bool,
    /// List the tests that passed on a retry in the summary
    #[arg(long)]
    show_flakypass: bool,
    /// List the tests that passed after an update in the summary
    #[arg(long)]
    show_fixed: bool,
    /// List the expected failures in the summary
    #[arg(long)]
    show_xfail: bool,
}

fn count_or_all(text: &str) -> Result<usize, std::num::ParseIntError> {
    if text == "all" { Ok(usize::MAX) } else { text.parse() }
}

impl Display {
    /// For which tests the transcript is printed.
    pub fn transcripts(&self) -> Level {
        let implied = if self.show_all {
            Level::All
        } else if self.verbose > 0 {
            Level::Failed
        } else {
            Level::Off
        };
        self.test_output.unwrap_or(implied)
    }

    /// For which tests a result line is printed.
    pub fn result_lines(&self) -> Level {
        let implied = if self.quiet || self.succinct { Level::Failed } else { Level::All };
        self.print_result_after.unwrap_or(implied.max(self.transcripts()))
    }

    /// Whether the summary lists the tests with this result.
    pub fn lists(&self, code: Code) -> bool {
        match code {
            Code::Excluded => self.show_excluded,
            Code::Skipped => self.show_skipped,
            Code::Unsupported => self.show_unsupported,
            Code::Pass => self.show_pass,
            Code::FlakyPass => self.show_flakypass,
            Code::Fixed => self.show_fixed,
            Code::Xfail => self.show_xfail,
            Code::Unresolved | Code::Timeout | Code::Fail | Code::Xpass => true,
        }
    }
}

// The files that a run writes, and what decides its exit code.
#[derive(Args, Clone, Debug)]
#[command(next_help_heading = "Reports")]
pub struct Reports {
    /// Write the results as JSON
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,
    /// Write the results as JUnit XML
    #[arg(long, value_name = "FILE", env = "XML_OUTPUT_FILE")]
    pub xunit_xml_output: Option<PathBuf>,
    /// Write a timeline for Perfetto or chrome://tracing
    #[arg(long, value_name = "FILE")]
    pub time_trace_output: Option<PathBuf>,
    /// Write the results as one self-contained web page
    #[arg(long, value_name = "FILE")]
    pub html_report: Option<PathBuf>,
    /// Print annotations for GitHub, and add to the step summary [default: on in GitHub Actions]
    #[arg(long, overrides_with = "no_github")]
    pub github: bool,
    /// Print no annotations, even in GitHub Actions
    #[arg(long)]
    pub no_github: bool,
    /// Put only failures in the report files
    #[arg(long)]
    pub report_failures_only: bool,
    /// Fail only for failures that this file does not list
    #[arg(long, value_name = "FILE")]
    pub baseline: Option<PathBuf>,
    /// Record the failures in this file as known
    #[arg(long, value_name = "FILE")]
    pub write_baseline: Option<PathBuf>,
    /// Exit with 0 even if tests fail
    #[arg(long)]
    pub ignore_fail: bool,
}
