//! The flags that say what a run prints.

use clap::{ArgAction, Args, ValueEnum};

use super::seconds;
use crate::model::outcome::Code;
use crate::sys::console::{self, Severity};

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

/// For whom standard output is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum MessageFormat {
    /// Text
    Human,
    /// One JSON object a line, for each event; all other text goes to standard error
    Json,
}

// The flag that a run shares with `lint`.
#[derive(Args, Clone, Debug)]
pub struct Messages {
    /// What standard output gets
    #[arg(long, value_name = "FORMAT", default_value = "human")]
    pub message_format: MessageFormat,
}

impl Messages {
    /// Keeps standard output for the events, if they are asked for. Returns whether they are.
    pub fn claim_output(&self) -> bool {
        let is_json = self.message_format == MessageFormat::Json;
        if is_json {
            console::keep_output_for_data();
        }
        is_json
    }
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
    /// Also say why a short cut was not taken, and which configs are read
    #[arg(long)]
    pub debug: bool,
    /// Say for each test that was not reused why it ran, and why its pass was not kept
    #[arg(long)]
    pub explain_cache: bool,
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
    /// End with this many of the most common causes of failure, or all [default: 10, and 0 with -q]
    #[arg(long, value_name = "N", value_parser = count_or_all)]
    causes: Option<usize>,
    #[command(flatten)]
    pub messages: Messages,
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
    /// The least severe remarks that are printed.
    pub fn remarks(&self) -> Severity {
        match self.diagnostic_level {
            _ if self.debug => Severity::Debug,
            Some(Diagnostics::Error) => Severity::Error,
            Some(Diagnostics::Warning) => Severity::Warning,
            None if self.quiet => Severity::Warning,
            Some(Diagnostics::Note) | None => Severity::Note,
        }
    }

    /// How many causes of failure the summary shows.
    pub fn causes(&self) -> usize {
        self.causes.unwrap_or(if self.quiet { 0 } else { 10 })
    }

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
