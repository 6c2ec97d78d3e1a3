//! Suites that a `lit.cfg.py` configures. One Python process evaluates the configs, and the tests then run natively.
//!
//! `python/bridge.py` is the other side. Messages are JSON over a socket, since configs print to stdout.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, bail};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::json;

use crate::model::config::{Compiler, Config, ParallelismGroup, Suite, Syntax, Test};
use crate::settings::Setup;
use crate::sys::child::{self, Mailbox};
use crate::sys::environment::{self, Variables};
use crate::sys::scratch::Scratch;
use crate::sys::{self, Group, files, text};
use crate::worker::script::Substitution;
use crate::worker::tools::{Family, ToolSet};

const SCRIPTS: [(&str, &str); 3] = [
    ("flint_bridge.py", include_str!("python/bridge.py")),
    ("flint_patterns.py", include_str!("python/patterns.py")),
    ("flint_stand_in.py", include_str!("python/stand_in.py")),
];

/// The bridge's number for a test that only Python lit can run.
#[derive(Clone, Copy, Debug, serde::Serialize, Deserialize)]
pub struct ForeignTest(usize);

/// The Python process. It stays alive only if some tests are its to run.
pub struct Bridge {
    mailbox: Mailbox,
    process: Group,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Reply<T> {
    Value(T),
    Error(String),
}

#[derive(Deserialize)]
struct Description {
    suites: Vec<SuiteDescription>,
    configs: Vec<ConfigDescription>,
    tests: Vec<TestDescription>,
    groups: BTreeMap<String, usize>,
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
}

#[derive(Deserialize)]
struct TestDescription {
    suite: usize,
    config: usize,
    path: String,
    source: String,
    group: Option<String>,
    foreign: Option<ForeignTest>,
}

/// The result of a test that Python lit ran. One GoogleTest program gives many.
#[derive(Deserialize)]
pub struct ForeignResult {
    pub name: String,
    pub code: String,
    /// Tells the meaning of a code that the config made up.
    pub is_failure: bool,
    pub elapsed: f64,
    pub output: String,
}

fn path_text(path: &Path) -> String {
    text::decode(sys::bytes(path.as_os_str()))
}

/// Finds the tests at `inputs`, each of which is a config file and a path in its suite.
pub fn discover(
    inputs: &[(PathBuf, PathBuf)],
    setup: &Setup,
    scratch: &Scratch,
) -> Result<(Vec<Test>, Option<Bridge>)> {
    let mut bridge =
        Bridge::start(setup, scratch).with_context(|| format!("cannot evaluate {}", inputs[0].0.display()))?;
    let request = json!({
        "inputs": inputs.iter().map(|(config, path)| [path_text(config), path_text(path)]).collect::<Vec<_>>(),
        "package": setup.lit_package.as_deref().map(path_text),
        "parameters": setup.parameters,
        "path": setup.search_folders()?.iter().map(|folder| path_text(folder)).collect::<Vec<_>>(),
        "prefix": setup.config_prefix,
        "timeout": setup.timeout,
        "gtest_sharding": !setup.no_gtest_sharding,
        "environment": environment::scrubbed(&scratch.temporary_folder()).iter()
            .map(|(name, value)| (path_text(name.as_ref()), path_text(value.as_ref()))).collect::<BTreeMap<_, _>>(),
    });
    let Description { suites, configs, tests, groups } = bridge.ask(&request)?;
    let path = |text: &str| PathBuf::from(text::to_os(text));
    let suites = Vec::from_iter(suites.into_iter().map(|suite| {
        let (source_root, exec_root) = (path(&suite.source_root), path(&suite.exec_root));
        Arc::new(Suite {
            name: suite.name,
            config_file: suite.config_file.as_deref().map(path),
            source_root,
            exec_root,
        })
    }));
    let configs =
        configs.into_iter().map(|config| config.build(setup, scratch).map(Arc::new)).collect::<Result<Vec<_>>>()?;
    let group = |name: String| {
        let size = groups.get(&name)?;
        Some(Arc::new(ParallelismGroup { name, size: (*size).max(1) }))
    };
    let tests = Vec::from_iter(tests.into_iter().map(|test| Test {
        group: test.group.and_then(group),
        foreign: test.foreign,
        ..Test::new(&suites[test.suite], &configs[test.config], &path(&test.path), path(&test.source))
    }));
    let is_needed = tests.iter().any(|test| test.foreign.is_some());
    Ok((tests, is_needed.then_some(bridge)))
}

impl ConfigDescription {
    fn build(self, setup: &Setup, scratch: &Scratch) -> Result<Config> {
        let mut environment: Variables =
            self.environment.iter().map(|(name, value)| (text::to_os(name), text::to_os(value))).collect();
        let search_path = environment.entry("PATH".into()).or_default();
        let is_missing = |name: &str| environment::programs(name.as_ref(), search_path, Path::new("")).next().is_none();
        let missing: ToolSet = ToolSet::of(&[Family::Utility]).iter().filter(|tool| is_missing(tool.name())).collect();
        let has_compiler = setup.compiler == Some(Compiler::Builtin);
        let compiler = if has_compiler { ToolSet::of(&[Family::Compiler]) } else { ToolSet::default() };
        let mut folders = Vec::from_iter(scratch.links(setup.forced_builtins() | compiler, None)?);
        folders.extend(std::env::split_paths(search_path));
        folders.extend(scratch.links(missing, None)?);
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
            builtins: ToolSet::of(&[Family::Shell]) | missing,
            forced_builtins: compiler,
            pipefail: self.pipefail,
            retries: self.retries,
            timeout: crate::model::config::timeout(self.timeout),
            unsupported: self.unsupported,
            ..Config::default()
        };
        setup.override_config(&mut config);
        Ok(config)
    }
}

impl Bridge {
    fn start(setup: &Setup, scratch: &Scratch) -> Result<Bridge> {
        let folder = scratch.folder("python")?;
        for (name, source) in SCRIPTS {
            files::write(&folder.join(name), source.as_bytes())?;
        }
        let (mailbox, stdin) = Mailbox::for_child()?;
        let python = setup.python.as_deref().unwrap_or(Path::new("python3"));
        let process = Group::spawn(Command::new(python).arg(folder.join(SCRIPTS[0].0)).stdin(stdin))
            .with_context(|| format!("cannot start {}; name a Python 3 with --python", python.display()))?;
        Ok(Bridge { mailbox, process })
    }

    fn ask<T: DeserializeOwned>(&mut self, request: &serde_json::Value) -> Result<T> {
        let reply = self
            .mailbox
            .send(request.to_string().as_bytes())
            .and_then(|()| self.mailbox.receive(|| sys::interrupt().is_some()));
        let Ok(reply) = reply else {
            let status = self.process.kill_tree()?;
            child::check_interrupt()?;
            bail!("Python ended without an answer ({status})");
        };
        match serde_json::from_slice(reply).context("cannot understand the config that Python described")? {
            Reply::Value(value) => Ok(value),
            Reply::Error(message) => Err(anyhow!("{}", text::display(&message))),
        }
    }

    /// Has the project's lit run `tests`, with these further flags.
    pub fn run(mut self, tests: &[ForeignTest], flags: &[String]) -> Result<Vec<ForeignResult>> {
        self.ask(&json!({ "tests": tests, "flags": flags }))
    }
}
