//! What Python says of the configs that it has evaluated, and the tests that come of it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use serde::Deserialize;

use crate::model::config::{self, Compiler, Config, FarmTerms, Inheritance, Substitution, Syntax};
use crate::model::format::{Format, UnitProgram};
use crate::model::test::{ParallelismGroup, Suite, Test};
use crate::model::tool::{Family, Tool, ToolSet};
use crate::settings::Setup;
use crate::suite::googletest::{self, Unlisted};
use crate::sys::environment::{self, Variables};
use crate::sys::scratch::Scratch;
use crate::sys::text;

/// The answer of `describe.py`.
#[derive(Deserialize)]
pub struct Description {
    suites: Vec<SuiteDescription>,
    configs: Vec<ConfigDescription>,
    tests: Vec<TestDescription>,
    groups: BTreeMap<String, usize>,
    per_test_coverage: bool,
    has_updaters: bool,
    inheritance: Inheritance,
    /// Whether the configs have left nothing in their process that the tests may need.
    pub is_self_contained: bool,
}

#[derive(Deserialize)]
struct SuiteDescription {
    name: String,
    config_file: Option<String>,
    source_root: String,
    exec_root: String,
}

#[derive(Deserialize)]
struct ConfigDescription {
    external_shell: bool,
    features: Vec<String>,
    limit_to_features: Vec<String>,
    target_triple: Option<String>,
    substitutions: Vec<Substitution>,
    recursion_limit: Option<u32>,
    preamble: Vec<String>,
    environment: BTreeMap<String, String>,
    pipefail: bool,
    retries: Option<u32>,
    timeout: f64,
    unsupported: bool,
    cache: Option<bool>,
    remote: bool,
    remote_inputs: Vec<String>,
}

#[derive(Deserialize)]
struct TestDescription {
    suite: usize,
    config: usize,
    path: String,
    source: String,
    group: Option<String>,
    format: FormatDescription,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum FormatDescription {
    Script,
    Python,
    GoogleTest { prefix: Vec<String>, may_split: bool, wanted: String },
}

fn path(text: &str) -> PathBuf {
    text::to_os(text).into()
}

impl Description {
    /// The files of the tests.
    pub fn sources(&self) -> impl Iterator<Item = PathBuf> {
        self.tests.iter().map(|test| path(&test.source))
    }

    /// The tests. GoogleTest programs are asked for theirs.
    pub fn into_tests(self, setup: &Setup, scratch: &Scratch) -> Result<Vec<Test>> {
        let mut suites = Vec::new();
        for SuiteDescription { name, config_file, source_root, exec_root } in self.suites {
            let config_file = config_file.as_deref().map(path);
            suites.push(Arc::new(Suite::new(name, config_file, path(&source_root), path(&exec_root), scratch.root())));
        }
        let common = Config {
            per_test_coverage: self.per_test_coverage,
            has_updaters: self.has_updaters,
            inheritance: self.inheritance,
            ..Config::default()
        };
        let mut configs = Vec::new();
        for config in self.configs {
            configs.push(Arc::new(config.build(common.clone(), setup, scratch)?));
        }
        let mut groups = BTreeMap::new();
        for (name, size) in self.groups {
            groups.insert(name.clone(), Arc::new(ParallelismGroup { name, size: size.max(1) }));
        }

        let (mut tests, mut programs) = (Vec::new(), Vec::new());
        for (number, described) in self.tests.into_iter().enumerate() {
            let (suite, config) = (&suites[described.suite], &configs[described.config]);
            let mut test = Test::new(suite, config, &path(&described.path), path(&described.source));
            test.group = described.group.and_then(|name| groups.get(&name).cloned());
            test.python_number = Some(number);
            match described.format {
                FormatDescription::Script => tests.push(test),
                FormatDescription::Python => tests.push(Test { format: Format::Python, ..test }),
                FormatDescription::GoogleTest { prefix, may_split, wanted } => {
                    let program = Arc::new(UnitProgram { prefix, may_split: may_split && !setup.no_gtest_sharding });
                    programs.push(Unlisted { whole: test, program, wanted });
                }
            }
        }
        tests.extend(googletest::list(programs)?);
        Ok(tests)
    }
}

impl ConfigDescription {
    fn build(self, common: Config, setup: &Setup, scratch: &Scratch) -> Result<Config> {
        let mut environment: Variables =
            self.environment.iter().map(|(name, value)| (text::to_os(name), text::to_os(value))).collect();
        let search_path = environment.entry("PATH".into()).or_default();
        let is_missing = |name: &str| environment::programs(name.as_ref(), search_path, Path::new("")).next().is_none();
        let missing: ToolSet = ToolSet::of(&[Family::Utility]).iter().filter(|tool| is_missing(tool.name())).collect();
        let has_compiler = setup.compiler == Some(Compiler::Builtin);
        let compiler = if has_compiler { ToolSet::of(&[Family::Compiler]) } else { ToolSet::default() };
        let mut folders = Vec::from_iter(scratch.links(&(setup.forced_builtins() | compiler).link_names(), None)?);
        folders.extend(std::env::split_paths(search_path));
        folders.extend(scratch.links(&missing.link_names(), None)?);
        *search_path = std::env::join_paths(folders)?;
        let mut config = Config {
            syntax: setup.syntax.unwrap_or(if self.external_shell { Syntax::Bash } else { Syntax::Sh }),
            features: self.features.into_iter().collect(),
            limit_to_features: self.limit_to_features,
            target_triple: self.target_triple,
            substitutions: self.substitutions,
            recursion_limit: self.recursion_limit,
            preamble: self.preamble,
            environment: Arc::new(environment),
            builtins: ToolSet::of(&[Family::Shell]) | missing | ToolSet::from_iter([Tool::Not]),
            forced_builtins: compiler,
            uses_cache: setup.uses_cache(self.cache),
            farm: FarmTerms {
                inputs: self.remote_inputs.iter().map(|input| text::to_os(input)).collect(),
                stays_here: !self.remote,
            },
            pipefail: self.pipefail,
            retries: self.retries,
            timeout: config::timeout(self.timeout),
            unsupported: self.unsupported,
            ..common
        };
        setup.override_config(&mut config);
        Ok(config)
    }
}
