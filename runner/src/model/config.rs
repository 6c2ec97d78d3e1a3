//! What a suite's config files say, whichever language they are in.

use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::tool::{Tool, ToolSet};
use crate::sys::environment::Variables;
use crate::sys::resources::Limit;

/// The language of RUN lines.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Syntax {
    /// lit's internal shell
    #[default]
    Sh,
    /// Tcl's exec, as in LLVM up to 3.1
    Tcl,
    /// A real bash
    Bash,
}

/// Which `opt`, `llc` and other compiler tools the tests get.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Compiler {
    /// Those on PATH
    #[default]
    Path,
    /// Flint's own
    Builtin,
}

/// One rule for rewriting RUN lines.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Substitution {
    /// The key as the config wrote it.
    pub key: String,
    /// Text that every match contains. Without a `regex`, this is all of the match.
    pub literal: String,
    /// The key in the syntax of `fancy-regex`, if it is more than plain text.
    pub regex: Option<String>,
    /// What a match becomes.
    pub replacement: String,
    /// Whether `${N}` in the replacement stands for a group, and `$$` for a dollar.
    pub uses_groups: bool,
    /// Whether the config gave something other than text, which `replacement` then shows.
    #[serde(default)]
    pub is_broken: bool,
}

impl Substitution {
    /// A rule that replaces plain text with plain text.
    pub fn plain(key: &str, replacement: &str) -> Substitution {
        Substitution {
            key: key.into(),
            literal: key.into(),
            regex: None,
            replacement: replacement.into(),
            uses_groups: false,
            is_broken: false,
        }
    }
}

/// What a config set on its own process, for its tests to inherit.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Inheritance {
    pub limits: Vec<Limit>,
    pub umask: Option<u32>,
}

/// What a config says about running on a farm.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct FarmTerms {
    /// Files and folders that go with each test.
    pub inputs: Vec<OsString>,
    /// Whether the tests must run on this machine.
    pub stays_here: bool,
}

/// How the tests of one folder run. This is all that a worker knows of a config.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Config {
    pub syntax: Syntax,
    pub features: BTreeSet<String>,
    /// If not empty, only tests that require one of these features run.
    pub limit_to_features: Vec<String>,
    pub target_triple: Option<String>,
    pub substitutions: Vec<Substitution>,
    /// How often substitutions may apply to their own results. Without it they apply once.
    pub recursion_limit: Option<u32>,
    /// Commands that run before each test's own.
    pub preamble: Vec<String>,
    pub environment: Arc<Variables>,
    /// The tools that are built in when a command names them without a folder.
    pub builtins: ToolSet,
    /// The tools that are built in even when a command gives a path to them.
    pub forced_builtins: ToolSet,
    /// The file names of the programs to start warm.
    pub warm_start: Vec<String>,
    /// Whether to take every short cut that cannot change a verdict, without being told which.
    pub is_fast: bool,
    /// The command, such as valgrind, that each program is run under.
    pub run_under: Vec<String>,
    /// Whether each RUN line gets an `LLVM_PROFILE_FILE` of its own.
    pub per_test_coverage: bool,
    /// Whether passes are recorded and reused.
    pub uses_cache: bool,
    pub farm: FarmTerms,
    pub inheritance: Inheritance,
    /// Whether a Python config has functions that update failing tests.
    pub has_updaters: bool,
    pub pipefail: bool,
    pub retries: Option<u32>,
    pub timeout: Option<Duration>,
    pub unsupported: bool,
    /// Whether lint findings fail a test.
    pub strict: bool,
    /// Whether the output of each `opt` command is checked against its input.
    pub verify: bool,
    /// Whether an update may record output that has a counterexample.
    pub allows_wrong_updates: bool,
}

impl Config {
    /// Whether the user named tools to start warm or to build in, and so expects to hear if that cannot be done.
    pub fn names_speed_ups(&self) -> bool {
        !self.warm_start.is_empty() || self.forced_builtins != ToolSet::default()
    }

    /// The built-in that a command's first word calls, if it calls one.
    pub fn builtin(&self, command: &OsStr) -> Option<Tool> {
        let name = Path::new(command).file_name()?;
        let tools = if name == command { self.builtins | self.forced_builtins } else { self.forced_builtins };
        Tool::from_name(name.to_str()?).filter(|tool| tools.contains(*tool))
    }
}

/// A timeout in seconds, of which 0 means none.
pub fn timeout(seconds: f64) -> Option<Duration> {
    Duration::try_from_secs_f64(seconds).ok().filter(|timeout| !timeout.is_zero())
}
