//! The command line: which command is meant, and with which flags.
//!
//! One definition of a flag gives the parser, the help, the man page and the completions.

use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use clap::{Args, Parser, Subcommand};

use crate::report;
use crate::settings::{Display, Execution, Reports, Selection, Setup};
use crate::sys::{self, files, text};
use crate::worker::shell::sh;

/// Flags of LLVM's lit that we do not have, and what to do instead.
const REFUSED: [(&str, &str); 6] = [
    ("--vg", "put valgrind in a substitution"),
    ("--vg-leak", "put valgrind in a substitution"),
    ("--vg-arg", "put valgrind in a substitution"),
    ("--resultdb-output", "use -o or --xunit-xml-output"),
    ("--per-test-coverage", "set LLVM_PROFILE_FILE in a RUN line"),
    ("--debug", "see --show-suites and --show-commands"),
];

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
    /// Find checks and directives that never run
    Lint {
        /// Test files, folders, or names as in 'suite :: path'
        #[arg(required = true, value_name = "PATH", value_hint = clap::ValueHint::AnyPath)]
        inputs: Vec<OsString>,
        #[command(flatten)]
        setup: Setup,
    },
    /// Join the JSON results of shards, and report them as one run
    Merge(Box<Merge>),
    /// Write a starter config and test
    Init {
        /// Where to put them
        #[arg(default_value = ".")]
        folder: PathBuf,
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
    /// Run the tests with another lit too, and list the verdicts that differ
    #[arg(long, value_name = "LIT", conflicts_with = "watch")]
    pub compare_with: Option<PathBuf>,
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
    #[command(flatten)]
    pub setup: Setup,
    #[command(flatten)]
    pub selection: Selection,
    #[command(flatten)]
    pub execution: Execution,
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
    /// Search the passes that opt runs, not commits
    #[arg(long, conflicts_with_all = ["good", "bad", "build", "tools"])]
    pub passes: bool,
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
        for word in words.iter().take_while(|word| *word != "--").filter_map(|word| word.to_str()?.split('=').next()) {
            if let Some((flag, advice)) = REFUSED.iter().find(|(flag, _)| *flag == word) {
                bail!("the flag {flag} of LLVM's lit is not supported: {advice}");
            }
        }
        match Cli::try_parse_from(words) {
            Ok(cli) => Ok(Some(cli)),
            Err(fault) if fault.use_stderr() => fault.exit(),
            Err(answer) => report::print(&answer.to_string()).map(|()| None),
        }
    }
}
