//! The flags that say how tests run.

use std::num::NonZeroUsize;

use clap::Args;

use super::seconds;

// How tests run.
#[derive(Args, Clone, Debug, Default)]
#[command(next_help_heading = "Execution")]
pub struct Execution {
    /// Run this many tests at once [default: one per core]
    #[arg(short = 'j', long, visible_alias = "threads", value_name = "N", env = "LIT_MAX_WORKERS")]
    pub workers: Option<NonZeroUsize>,
    /// Stop after this long, and skip the remaining tests
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    pub max_time: Option<f64>,
    /// Stop after this many failures
    #[arg(long, value_name = "N")]
    pub max_failures: Option<NonZeroUsize>,
    /// Retry a failing test, unless it or its config gives a number
    #[arg(long, value_name = "N")]
    pub max_retries_per_test: Option<u32>,
    /// Run each test this many times, and fail it if any run fails
    #[arg(long, value_name = "N")]
    pub repeat: Option<NonZeroUsize>,
    /// Expect these tests to fail (separated by ';')
    #[arg(long, value_name = "LIST", env = "LIT_XFAIL", value_delimiter = ';')]
    pub xfail: Vec<String>,
    /// Expect these tests to pass, whatever their XFAIL lines say
    #[arg(long, value_name = "LIST", env = "LIT_XFAIL_NOT", value_delimiter = ';')]
    pub xfail_not: Vec<String>,
    /// Leave out tests that are expected to fail
    #[arg(long)]
    pub exclude_xfail: bool,
    /// Treat these tests as unsupported
    #[arg(long, value_name = "LIST", env = "LIT_UNSUPPORTED", value_delimiter = ';')]
    pub unsupported: Vec<String>,
    /// Run these tests, whatever their REQUIRES and UNSUPPORTED lines say
    #[arg(long, value_name = "LIST", env = "LIT_UNSUPPORTED_NOT", value_delimiter = ';')]
    pub unsupported_not: Vec<String>,
    /// Run no commands, and assume that they pass
    #[arg(long)]
    pub no_execute: bool,
    /// Rewrite the golden files and generated checks of failing tests
    #[arg(long)]
    pub update_tests: bool,
    /// Do not save which tests failed and how long they took
    #[arg(long)]
    pub skip_test_time_recording: bool,
}

impl Execution {
    /// How many tests run at once.
    pub fn worker_count(&self) -> usize {
        self.workers.or_else(|| std::thread::available_parallelism().ok()).map_or(1, usize::from)
    }

    /// The flags that every release of Python lit knows, as it spells them.
    pub fn for_python_lit(&self) -> Vec<String> {
        let lists = [("--xfail", &self.xfail), ("--xfail-not", &self.xfail_not)].into_iter();
        let lists = lists.filter(|(_, list)| !list.is_empty()).map(|(flag, list)| format!("{flag}={}", list.join(";")));
        lists.chain([format!("-j{}", self.worker_count())]).collect()
    }
}
