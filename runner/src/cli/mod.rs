//! The command line: which command is meant, and with which flags.
//!
//! One definition of a flag gives the parser, the help, the man page and the completions.

mod rerun;

use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::{Args, CommandFactory, FromArgMatches, Parser, Subcommand};

use crate::settings::{Display, Execution, Launcher, Messages, Remote, Reports, Selection, Setup};
use crate::sys::console::print;
use crate::sys::{self, files, text};
use crate::worker::shell::sh;

/// The first argument from a launcher, which its path, its original and its interpreter follow. The number is the version.
pub const LAUNCHED: &str = "--launched-1";

/// Runs LLVM-style lit tests, with FileCheck and an LLVM IR compiler built in
#[derive(Parser, Debug)]
#[command(name = "lit", version, args_override_self = true, infer_long_args = true)]
#[command(args_conflicts_with_subcommands = true, subcommand_negates_reqs = true, disable_help_subcommand = true)]
#[command(after_help = "Exit status: 0 on success, 1 if tests failed, 2 on a usage or configuration error.")]
pub struct Cli {
    #[command(subcommand)]
    pub command: Option<Command>,
    #[command(flatten)]
    pub run: Run,
}

/// The subcommands.
#[derive(Subcommand, Debug)]
pub enum Command {
    /// Run a built-in tool, such as opt, llc or FileCheck
    Tool {
        /// The tool
        name: String,
        /// Its arguments
        #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
        arguments: Vec<OsString>,
    },
    /// Find the commit, or the pass, that broke a test
    Bisect(Bisect),
    /// Write the smallest test that fails in the same way
    Reduce(Reduce),
    /// Find checks and directives that never run
    Lint {
        /// Test files, folders, or names as in 'suite :: path'
        #[arg(required = true, value_name = "PATH", value_hint = clap::ValueHint::AnyPath)]
        inputs: Vec<OsString>,
        /// Correct the misspellings that are certain
        #[arg(long)]
        fix: bool,
        #[command(flatten)]
        messages: Messages,
        #[command(flatten)]
        setup: Setup,
    },
    /// Join the JSON results of shards, and report them as one run
    Merge(Box<Merge>),
    /// Write a starter config and test, or a launcher that stands in for llvm-lit
    Init {
        /// Where to put the config and the test
        #[arg(default_value = ".", conflicts_with = "launcher")]
        folder: PathBuf,
        /// Write a launcher to this file
        #[arg(long, value_name = "OUT", requires = "from")]
        launcher: Option<PathBuf>,
        /// The script that the launcher stands in for
        #[arg(long, value_name = "LLVM_LIT", requires = "launcher")]
        from: Option<PathBuf>,
    },
}

// The arguments of a test run.
#[derive(Args, Debug)]
pub struct Run {
    /// Test files, folders, or names as in 'suite :: path'
    #[arg(value_name = "PATH", value_hint = clap::ValueHint::AnyPath)]
    #[arg(required_unless_present_any = ["completions", "man_page"])]
    pub inputs: Vec<OsString>,
    /// Rerun the affected tests whenever a test, an input, a config or a tool changes
    #[arg(long)]
    pub watch: bool,
    /// With --watch: run this shell command before the tests, and again whenever something that it reads changes
    #[arg(long, value_name = "COMMAND", requires = "watch")]
    pub build: Option<String>,
    /// Run the tests with another lit too, and list the verdicts that differ
    #[arg(long, value_name = "LIT", conflicts_with = "watch")]
    pub compare_with: Option<PathBuf>,
    /// Run one test up to its failing command, and start that on the terminal under this, such as 'gdb --args'
    #[arg(long, value_name = "WRAPPER", conflicts_with_all = ["watch", "compare_with", "update_tests", "no_execute"])]
    pub wrap: Option<String>,
    /// With --wrap: take the first command of this name in the failing RUN line, or in a test that passes
    #[arg(long, value_name = "NAME", requires = "wrap")]
    pub wrap_command: Option<String>,
    /// Print the tests' commands, ready to paste into a shell, and exit
    #[arg(long)]
    pub show_commands: bool,
    /// List the discovered tests, and exit
    #[arg(long)]
    pub show_tests: bool,
    /// List the discovered suites, and exit
    #[arg(long)]
    pub show_suites: bool,
    /// List the features that the tests name, and exit
    #[arg(long)]
    pub show_used_features: bool,
    /// Print a completion script for lit, or for FileCheck if that is the PATH, and exit
    #[arg(long, value_name = "SHELL")]
    pub completions: Option<clap_complete::Shell>,
    /// Print the man page of lit, or of FileCheck if that is the PATH, and exit
    #[arg(long)]
    pub man_page: bool,
    /// This program with the flags that decide how a test runs.
    #[arg(skip)]
    pub rerun: String,
    #[command(flatten)]
    pub setup: Setup,
    #[command(flatten)]
    pub selection: Selection,
    #[command(flatten)]
    pub execution: Execution,
    #[command(flatten)]
    pub remote: Remote,
    #[command(flatten)]
    pub display: Display,
    #[command(flatten)]
    pub reports: Reports,
}

// The arguments of `lit bisect`.
#[derive(Args, Debug)]
pub struct Bisect {
    /// The tests, as they are today
    #[arg(required = true, value_name = "TEST", value_hint = clap::ValueHint::AnyPath)]
    pub inputs: Vec<OsString>,
    /// A commit whose tools pass the tests
    #[arg(long, value_name = "REV", required_unless_present = "passes")]
    pub good: Option<String>,
    /// A commit whose tools fail them
    #[arg(long, value_name = "REV", default_value = "HEAD")]
    pub bad: String,
    /// The shell command that builds a commit, run in the worktree
    #[arg(long, value_name = "CMD")]
    pub build: Option<String>,
    /// The folder of the built tools, relative to the worktree
    #[arg(long, value_name = "DIR")]
    pub tools: Option<PathBuf>,
    /// In a CMake build tree, build only these targets
    #[arg(long, value_name = "NAME,...", value_delimiter = ',', conflicts_with_all = ["build", "tools", "passes"])]
    pub target: Vec<String>,
    /// Search the passes that opt runs, not commits
    #[arg(long, conflicts_with_all = ["good", "bad", "build", "tools"])]
    pub passes: bool,
    #[command(flatten)]
    pub setup: Setup,
}

// The arguments of `lit reduce`.
#[derive(Args, Debug)]
pub struct Reduce {
    /// The test that fails
    #[arg(required = true, value_name = "TEST", value_hint = clap::ValueHint::AnyPath)]
    pub inputs: Vec<OsString>,
    /// Write the result here [default: NAME.reduced.EXT, beside the test]
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,
    /// Try this many candidates at once [default: one per core]
    #[arg(short = 'j', long, value_name = "N", env = "LIT_MAX_WORKERS")]
    pub workers: Option<std::num::NonZeroUsize>,
    #[command(flatten)]
    pub setup: Setup,
}

// The arguments of `lit merge`.
#[derive(Args, Debug)]
pub struct Merge {
    /// The files that the shards wrote with -o
    #[arg(required = true, value_name = "SHARD.json")]
    pub shards: Vec<PathBuf>,
    #[command(flatten)]
    pub display: Display,
    #[command(flatten)]
    pub reports: Reports,
}

impl Cli {
    /// Parses the arguments after the program's name. `None` once `--help` or `--version` is answered.
    ///
    /// Prints and exits for a usage error.
    pub fn from_arguments(arguments: &[OsString]) -> Result<Option<Cli>> {
        let (launcher, arguments) = match arguments {
            [first, path, original, python, rest @ ..] if first == LAUNCHED => {
                (Some(Launcher { path: path.into(), original: original.into(), python: python.into() }), rest)
            }
            _ => (None, arguments),
        };
        let mut words = vec![OsString::from("lit")];
        for argument in arguments {
            match sys::bytes(argument).strip_prefix(b"@") {
                Some(file) => {
                    words.extend(files::read_text(sys::string(file.into()).as_ref())?.lines().map(text::to_os))
                }
                None => words.push(argument.clone()),
            }
        }
        let is_run = !arguments.first().and_then(|word| word.to_str()).is_some_and(Command::has_subcommand);
        if let Some(extra) = std::env::var_os("LIT_OPTS").filter(|_| is_run) {
            let extra = sh::split_words(&text::decode(sys::bytes(&extra))).context("in LIT_OPTS")?;
            let end = words.iter().position(|word| word == "--").unwrap_or(words.len());
            words.splice(end..end, extra.iter().map(|word| text::to_os(word)));
        }
        let matches = match Cli::command().try_get_matches_from(words) {
            Ok(matches) => matches,
            Err(fault) if fault.use_stderr() => fault.exit(),
            Err(answer) => return print(&answer.to_string()).map(|()| None),
        };
        let mut cli = Cli::from_arg_matches(&matches)?;
        let program = match &launcher {
            Some(launcher) => launcher.path.clone().into(),
            None => std::env::args_os().next().unwrap_or_else(|| "lit".into()),
        };
        cli.run.rerun = rerun::command(&program, &matches);
        cli.run.setup.will_update = cli.run.execution.update_tests;
        cli.run.setup.cache |= cli.run.remote.remote_cache.is_some();
        cli.run.setup.will_watch = cli.run.watch;
        match &mut cli.command {
            None => cli.run.setup.launcher = launcher,
            Some(Command::Bisect(Bisect { setup, .. }) | Command::Lint { setup, .. }) => setup.launcher = launcher,
            Some(Command::Reduce(Reduce { setup, .. })) => setup.launcher = launcher,
            Some(Command::Tool { .. } | Command::Merge(_) | Command::Init { .. }) => {}
        }
        Ok(Some(cli))
    }
}
