//! What a suite's config files say, whichever language they are in.

use std::collections::{BTreeSet, HashMap};
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::sys::environment::Variables;
use crate::worker::script::Substitution;
use crate::worker::tools::{Tool, ToolSet};

/// The language of RUN lines.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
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
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Compiler {
    /// Those on PATH
    #[default]
    Path,
    /// Flint's own
    Builtin,
}

/// A tree of tests under one config file.
#[derive(Debug)]
pub struct Suite {
    /// What comes before ` :: ` in a test's name.
    pub name: String,
    /// The config file, unless the suite runs on the defaults.
    pub config_file: Option<PathBuf>,
    /// Where the tests are.
    pub source_root: PathBuf,
    /// Where tests run, and where `%t` and saved state live.
    pub exec_root: PathBuf,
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
    pub pipefail: bool,
    pub retries: Option<u32>,
    pub timeout: Option<Duration>,
    pub unsupported: bool,
    /// Whether lint findings fail a test.
    pub strict: bool,
}

impl Config {
    /// The built-in that a command's first word calls, if it calls one.
    pub fn builtin(&self, command: &OsStr) -> Option<Tool> {
        let name = Path::new(command).file_name()?;
        let tools = if name == command { self.builtins | self.forced_builtins } else { self.forced_builtins };
        Tool::from_name(name.to_str()?).filter(|tool| tools.contains(*tool))
    }
}

/// A limit on how many tests of one kind run at once.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct ParallelismGroup {
    pub name: String,
    pub size: usize,
}

/// One test.
#[derive(Clone, Debug)]
pub struct Test {
    pub suite: Arc<Suite>,
    pub config: Arc<Config>,
    /// `suite :: path`
    pub name: String,
    /// The file.
    pub source: PathBuf,
    pub group: Option<Arc<ParallelismGroup>>,
    /// Set if the test is in a format that only Python lit can run.
    pub foreign: Option<crate::suite::python::ForeignTest>,
}

/// What separates the suite from the path in a test's name.
pub const NAME_SEPARATOR: &str = " :: ";

impl Test {
    /// The test in the file `source`, which the suite knows as `path_in_suite`.
    pub fn new(suite: &Arc<Suite>, config: &Arc<Config>, path_in_suite: &Path, source: PathBuf) -> Test {
        let name = format!("{}{NAME_SEPARATOR}{}", suite.name, path_in_suite.display());
        Test { suite: Arc::clone(suite), config: Arc::clone(config), name, source, group: None, foreign: None }
    }

    /// The part of the name after the suite.
    pub fn path_in_suite(&self) -> &str {
        &self.name[self.suite.name.len() + NAME_SEPARATOR.len()..]
    }

    /// The folder that the test's commands start in.
    pub fn directory(&self) -> PathBuf {
        let mut directory = self.suite.exec_root.join(self.path_in_suite());
        directory.pop();
        directory
    }
}

/// The first test of each suite, and how many tests the suite has, sorted by the name of the suite.
pub fn suites(tests: &[Test]) -> Vec<(&Test, usize)> {
    let mut suites: HashMap<_, (&Test, usize)> = HashMap::new();
    for test in tests {
        suites.entry(Arc::as_ptr(&test.suite)).or_insert((test, 0)).1 += 1;
    }
    let mut suites = Vec::from_iter(suites.into_values());
    suites.sort_by_key(|(test, _)| &test.suite.name);
    suites
}

/// A timeout in seconds, of which 0 means none.
pub fn timeout(seconds: f64) -> Option<Duration> {
    Duration::try_from_secs_f64(seconds).ok().filter(|timeout| !timeout.is_zero())
}
