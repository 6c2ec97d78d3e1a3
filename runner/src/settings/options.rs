//! The flags that say which tests run, and how.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::Result;
use clap::{Args, ValueEnum};
use regex::Regex;

use crate::model::config::{self, Compiler, Config, Syntax};
use crate::worker::tools::{Tool, ToolSet};

// What decides how a suite is configured.
#[derive(Args, Clone, Debug)]
#[command(next_help_heading = "Configuration")]
pub struct Setup {
    /// Use this lit.toml or Python config for all tests
    #[arg(long, value_name = "FILE")]
    pub config: Option<PathBuf>,
    /// Set a parameter: lit_config.params in Python, %{NAME} in a lit.toml suite
    #[arg(short = 'D', long = "param", value_name = "NAME=VALUE")]
    pub parameters: Vec<String>,
    /// Put a folder first on the tests' PATH
    #[arg(long, value_name = "DIR")]
    pub path: Vec<PathBuf>,
    /// Whose opt, llc and other compiler tools to run
    #[arg(long)]
    pub compiler: Option<Compiler>,
    /// The language of RUN lines
    #[arg(long)]
    pub syntax: Option<Syntax>,
    /// Kill a test after this long; 0 means never
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    pub timeout: Option<f64>,
    /// Fail tests that `lit lint` has findings for
    #[arg(long)]
    pub strict: bool,
    /// Start these programs once, and fork them for each command
    #[arg(long, value_name = "TOOL,...", value_delimiter = ',')]
    pub warm_start: Vec<String>,
    /// Use our version of these tools, whichever the config names
    #[arg(long, value_name = "NAME,...", value_delimiter = ',', value_parser = tool)]
    pub builtin: Vec<Tool>,
    /// The Python that evaluates lit.cfg.py [default: python3]
    #[arg(long, value_name = "PROGRAM")]
    pub python: Option<PathBuf>,
    /// The folder of the Python package `lit` that the configs are written for
    #[arg(long, value_name = "DIR")]
    pub lit_package: Option<PathBuf>,
    /// Look for NAME.cfg.py in place of lit.cfg.py
    #[arg(long, value_name = "NAME", default_value = "lit")]
    pub config_prefix: String,
    /// Have Python lit run each GoogleTest program whole
    #[arg(long, overrides_with = "gtest_sharding")]
    pub no_gtest_sharding: bool,
    /// Have Python lit run GoogleTest programs in shards (default)
    #[arg(long)]
    pub gtest_sharding: bool,
    /// Another `lit` that serves the built-in compiler, when bisecting.
    #[arg(skip)]
    pub compiler_server: Option<PathBuf>,
}

impl Setup {
    /// The folders of `--path`, as absolute paths.
    pub fn search_folders(&self) -> Result<Vec<PathBuf>> {
        Ok(self.path.iter().map(std::path::absolute).collect::<Result<_, _>>()?)
    }

    /// The tools of `--builtin`.
    pub fn forced_builtins(&self) -> ToolSet {
        self.builtin.iter().copied().collect()
    }

    /// Applies the flags that mean the same for every kind of config.
    pub fn override_config(&self, config: &mut Config) {
        config.timeout = self.timeout.map_or(config.timeout, config::timeout);
        config.strict |= self.strict;
        config.forced_builtins = config.forced_builtins | self.forced_builtins();
        if !self.warm_start.is_empty() {
            config.warm_start = self.warm_start.iter().filter(|name| !name.is_empty()).cloned().collect();
        }
    }
}

impl Default for Setup {
    fn default() -> Setup {
        let command = Setup::augment_args(clap::Command::new("lit"));
        clap::FromArgMatches::from_arg_matches(&command.get_matches_from(["lit"])).expect("no setup flag is required")
    }
}

pub(super) fn seconds(text: &str) -> Result<f64, &'static str> {
    text.parse()
        .ok()
        .filter(|seconds: &f64| seconds.is_finite() && *seconds >= 0.0)
        .ok_or("expected a number of seconds")
}

fn tool(name: &str) -> Result<Tool, &'static str> {
    Tool::from_name(name).ok_or("there is no such built-in")
}

fn filter(pattern: &str) -> Result<Regex, regex::Error> {
    regex::RegexBuilder::new(pattern).case_insensitive(true).build()
}

/// The order in which tests start.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Order {
    /// By name
    Lexical,
    /// Shuffled
    Random,
    /// Those that failed last time, then the slowest
    Smart,
}

// Which tests run.
#[derive(Args, Clone, Debug)]
#[command(next_help_heading = "Selection")]
pub struct Selection {
    /// Run only tests whose name matches
    #[arg(long, value_name = "REGEX", env = "LIT_FILTER", value_parser = filter)]
    pub filter: Option<Regex>,
    /// Leave out tests whose name matches
    #[arg(long, value_name = "REGEX", env = "LIT_FILTER_OUT", value_parser = filter)]
    pub filter_out: Option<Regex>,
    /// Run only tests that failed when they last ran
    #[arg(long)]
    pub filter_failed: bool,
    /// The order in which tests start
    #[arg(long, default_value = "smart")]
    order: Order,
    /// The same as --order=random
    #[arg(long)]
    shuffle: bool,
    /// The same as --order=smart
    #[arg(short, long)]
    incremental: bool,
    /// Run at most this many tests
    #[arg(long, value_name = "N")]
    pub max_tests: Option<NonZeroUsize>,
    /// Split the tests, by name alone, into this many shards
    #[arg(long, value_name = "M", env = "LIT_NUM_SHARDS")]
    pub num_shards: Option<NonZeroUsize>,
    /// Run this shard, counted from 1
    #[arg(long, value_name = "N", env = "LIT_RUN_SHARD")]
    pub run_shard: Option<NonZeroUsize>,
    /// Succeed even if no test is selected
    #[arg(long)]
    pub allow_empty_runs: bool,
}

impl Selection {
    /// The order that the flags ask for.
    pub fn order(&self) -> Order {
        match self {
            Selection { shuffle: true, .. } => Order::Random,
            Selection { incremental: true, .. } => Order::Smart,
            _ => self.order,
        }
    }
}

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
