//! The flags that say which reports a run writes.

use std::path::PathBuf;

use clap::Args;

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
    /// Write the results as JSON for LUCI's ResultDB
    #[arg(long, value_name = "FILE")]
    pub resultdb_output: Option<PathBuf>,
    /// Write the results as one self-contained web page
    #[arg(long, value_name = "FILE")]
    pub html_report: Option<PathBuf>,
    /// Print annotations for GitHub, and add to the step summary [default: on in GitHub Actions]
    #[arg(long, overrides_with = "no_github")]
    pub github: bool,
    /// Print no annotations, even in GitHub Actions
    #[arg(long)]
    pub no_github: bool,
    /// Write each report to a new file, such as NAME.x1y2z3.xml for NAME.xml
    #[arg(long)]
    pub use_unique_output_file_name: bool,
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
