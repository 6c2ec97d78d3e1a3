//! The flags that decide how a suite is configured.

use std::path::PathBuf;

use anyhow::Result;
use clap::builder::PossibleValue;
use clap::{Args, ValueEnum};

use super::seconds;
use crate::model::config::{self, Compiler, Config, Syntax};
use crate::model::tool::{Tool, ToolSet};
use crate::sys::files;

/// The launcher that started us, and the `llvm-lit` that it stands in for.
#[derive(Clone, Debug)]
pub struct Launcher {
    pub path: PathBuf,
    pub original: PathBuf,
    /// The interpreter that would have run the original.
    pub python: PathBuf,
}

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
    /// Fail tests in which opt writes a function that does what its input may not
    #[arg(long, overrides_with = "no_verify")]
    pub verify: bool,
    /// Do not, even if the config asks for it
    #[arg(long)]
    pub no_verify: bool,
    /// Let --update-tests record output that has a counterexample
    #[arg(long)]
    pub allow_wrong: bool,
    /// Take every short cut that cannot change a verdict [default: on under a launcher]
    #[arg(long, overrides_with = "no_fast")]
    pub fast: bool,
    /// Take none of those short cuts, and do not turn on the cache
    #[arg(long)]
    pub no_fast: bool,
    /// Start these programs once, and fork them for each command
    #[arg(long, value_name = "TOOL,...", value_delimiter = ',')]
    pub warm_start: Vec<String>,
    /// Use our version of these tools, whichever the config names
    #[arg(long, value_name = "NAME,...", value_delimiter = ',', value_parser = tool)]
    pub builtin: Vec<Tool>,
    /// Do not run a test again until something that it depends on changes [default: on under a launcher]
    #[arg(long, overrides_with = "no_cache")]
    pub cache: bool,
    /// Keep the cache in this folder; implies --cache
    #[arg(long, value_name = "DIR")]
    pub cache_dir: Option<PathBuf>,
    /// Evict from the cache what was used longest ago, once it is larger than this
    #[arg(long, value_name = "MIB", default_value = "2048")]
    pub cache_size: u64,
    /// Run every test, and record nothing
    #[arg(long)]
    pub no_cache: bool,
    /// Also leave out the tests that entered no function that a rebuild has changed; implies --cache
    #[arg(long, conflicts_with = "no_cache")]
    pub affected: bool,
    /// The Python that evaluates lit.cfg.py [default: python3]
    #[arg(long, value_name = "PROGRAM")]
    pub python: Option<PathBuf>,
    /// The folder of the Python package `lit` that the configs are written for
    #[arg(long, value_name = "DIR")]
    pub lit_package: Option<PathBuf>,
    /// Look for NAME.cfg.py in place of lit.cfg.py
    #[arg(long, value_name = "NAME", default_value = "lit")]
    pub config_prefix: String,
    /// Run each GoogleTest program whole
    #[arg(long, overrides_with = "gtest_sharding")]
    pub no_gtest_sharding: bool,
    /// Run the tests of a GoogleTest program in batches (default)
    #[arg(long)]
    pub gtest_sharding: bool,
    /// Run the tests' programs under valgrind
    #[arg(long)]
    pub vg: bool,
    /// With --vg, also check for memory leaks
    #[arg(long)]
    pub vg_leak: bool,
    /// With --vg, give valgrind this argument
    #[arg(long, value_name = "ARG", allow_hyphen_values = true)]
    pub vg_arg: Vec<String>,
    /// Give each RUN line an LLVM_PROFILE_FILE of its own
    #[arg(long)]
    pub per_test_coverage: bool,
    /// Set if a launcher started us.
    #[arg(skip)]
    pub launcher: Option<Launcher>,
    /// Whether Python configs are told that tests will be updated.
    #[arg(skip)]
    pub will_update: bool,
    /// Whether the inputs of Python configs are wanted, to be watched.
    #[arg(skip)]
    pub will_watch: bool,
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

    /// Whether to take the short cuts that need no list of tools.
    pub fn is_fast(&self) -> bool {
        (self.fast || self.launcher.is_some()) && !self.no_fast
    }

    /// Whether tests use the cache, given what their config says.
    pub fn uses_cache(&self, key: Option<bool>) -> bool {
        let is_asked_for = self.cache || self.cache_dir.is_some() || self.affected;
        if self.no_cache || self.no_fast && !is_asked_for {
            return false;
        }
        key.unwrap_or(is_asked_for || self.launcher.is_some())
    }

    /// Where the cache is.
    pub fn cache_folder(&self) -> PathBuf {
        let folder = self.cache_dir.clone().unwrap_or_else(|| files::cache_folder().join("results"));
        std::path::absolute(&folder).unwrap_or(folder)
    }

    /// The command that `--vg` puts before each program.
    fn valgrind(&self) -> Vec<String> {
        let checks = ["--tool=memcheck", if self.vg_leak { "--leak-check=full" } else { "--leak-check=no" }];
        let always = ["valgrind", "-q", "--run-libc-freeres=no", "--trace-children=yes", "--error-exitcode=123"];
        always.into_iter().chain(checks).map(String::from).chain(self.vg_arg.iter().cloned()).collect()
    }

    /// Applies the flags that mean the same for every kind of config.
    pub fn override_config(&self, config: &mut Config) {
        config.timeout = self.timeout.map_or(config.timeout, config::timeout);
        config.strict |= self.strict;
        config.verify = (config.verify || self.verify) && !self.no_verify;
        config.allows_wrong_updates = self.allow_wrong;
        config.forced_builtins = config.forced_builtins | self.forced_builtins();
        if !self.warm_start.is_empty() || self.no_fast {
            config.warm_start = self.warm_start.iter().filter(|name| !name.is_empty()).cloned().collect();
        }
        config.is_fast = self.is_fast() && !self.vg;
        config.per_test_coverage |= self.per_test_coverage;
        if self.vg {
            config.run_under = self.valgrind();
            config.features.insert("valgrind".into());
            if self.vg_leak {
                config.features.insert("vg_leak".into());
            }
        }
    }
}

impl Default for Setup {
    fn default() -> Setup {
        let command = Setup::augment_args(clap::Command::new("lit"));
        clap::FromArgMatches::from_arg_matches(&command.get_matches_from(["lit"])).expect("no setup flag is required")
    }
}

fn tool(name: &str) -> Result<Tool, &'static str> {
    Tool::from_name(name).ok_or("there is no such built-in")
}

impl ValueEnum for Syntax {
    fn value_variants<'a>() -> &'a [Syntax] {
        &[Syntax::Sh, Syntax::Tcl, Syntax::Bash]
    }

    fn to_possible_value(&self) -> Option<PossibleValue> {
        Some(match self {
            Syntax::Sh => PossibleValue::new("sh").help("lit's internal shell"),
            Syntax::Tcl => PossibleValue::new("tcl").help("Tcl's exec, as in LLVM up to 3.1"),
            Syntax::Bash => PossibleValue::new("bash").help("bash's"),
        })
    }
}

impl ValueEnum for Compiler {
    fn value_variants<'a>() -> &'a [Compiler] {
        &[Compiler::Path, Compiler::Builtin]
    }

    fn to_possible_value(&self) -> Option<PossibleValue> {
        Some(match self {
            Compiler::Path => PossibleValue::new("path").help("Those on PATH"),
            Compiler::Builtin => PossibleValue::new("builtin").help("Flint's own"),
        })
    }
}
