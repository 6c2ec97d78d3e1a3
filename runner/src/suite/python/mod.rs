//! Suites that a `lit.cfg.py` configures. One Python process evaluates the configs, and most tests then run natively.
//!
//! `bridge.py` is the other side. Messages are JSON over a socket, since configs print to stdout.

mod description;
mod reuse;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::SystemTime;

use anyhow::{Context, Result, anyhow, bail};
use serde::Deserialize;
use serde_json::json;

use super::registry;
use crate::model::test::Test;
use crate::settings::Setup;
use crate::sys::console::{self, Severity};
use crate::sys::mailbox::ForkServer;
use crate::sys::observe::{self, Input, Territory};
use crate::sys::scratch::Scratch;
use crate::sys::{self, child, environment, files, text};
use description::Description;
use reuse::Memory;

const SCRIPTS: [(&str, &str); 6] = [
    ("flint_bridge.py", include_str!("bridge.py")),
    ("flint_channel.py", include_str!("channel.py")),
    ("flint_describe.py", include_str!("describe.py")),
    ("flint_patterns.py", include_str!("patterns.py")),
    ("flint_serve.py", include_str!("serve.py")),
    ("flint_stand_in.py", include_str!("stand_in.py")),
];

#[derive(Deserialize)]
struct Reply {
    /// What the configs said, each with its place.
    remarks: Vec<(Severity, String, String)>,
    result: Result<Description, String>,
}

fn path_text(path: &Path) -> String {
    text::decode(sys::bytes(path.as_os_str()))
}

/// What the configs have given.
pub struct Evaluated {
    pub tests: Vec<Test>,
    /// It must be kept while the tests run: they may need what the configs started, and its exit hooks tidy up.
    /// There is none if an earlier evaluation was reused.
    pub process: Option<ForkServer>,
    /// What the configs have looked at, if that was recorded.
    pub inputs: Vec<Input>,
}

/// Finds the tests at `inputs`, each of which is a config file and a path in its suite.
pub fn discover(inputs: &[(PathBuf, PathBuf)], setup: &Setup, scratch: &Scratch) -> Result<Evaluated> {
    let request = request(inputs, setup, scratch)?;
    let memory = Memory::new(&request, setup, scratch);
    if let Some((reply, inputs)) = memory.as_ref().and_then(Memory::recall) {
        return Ok(Evaluated { tests: understand(&reply)?.into_tests(setup, scratch)?, process: None, inputs });
    }
    let evaluate = || {
        let mut python = start(setup, scratch).with_context(|| format!("cannot evaluate {}", inputs[0].0.display()))?;
        let reply = python.ask(request.to_string().as_bytes())?;
        child::check_interrupt()?;
        match reply {
            Ok(reply) => Ok((python, reply)),
            Err(status) => bail!("Python ended without an answer ({status})"),
        }
    };
    let start = SystemTime::now();
    let (mut evaluated, mut observation) = (None, None);
    if memory.is_some() || setup.will_watch {
        let territory = Territory { own: vec![scratch.temporary_folder().join("")], scratch: scratch.root().into() };
        let (result, seen) = observe::watch(territory, evaluate);
        // A config that needs what a filter takes away gets a second try without it.
        if !seen.as_ref().is_some_and(|seen| seen.is_disturbed && seen.obstacle.is_some()) {
            (evaluated, observation) = (Some(result), seen);
        }
    }
    let (python, reply) = evaluated.unwrap_or_else(evaluate)?;
    let description = understand(&reply)?;
    let mut seen = Vec::new();
    if let Some(mut observation) = observation {
        reuse::overlook_content_of(description.sources(), &mut observation);
        if let Some(memory) = memory.filter(|_| description.is_self_contained && python.is_alone()) {
            memory.keep(&reply, &observation, start);
        }
        seen = observation.inputs;
    }
    Ok(Evaluated { tests: description.into_tests(setup, scratch)?, process: Some(python), inputs: seen })
}

/// Prints what the configs have said, and returns their description.
fn understand(reply: &[u8]) -> Result<Description> {
    let reply: Reply = serde_json::from_slice(reply).context("cannot understand the config that Python described")?;
    for (severity, place, message) in reply.remarks {
        console::remark(severity, &text::display(&place), format_args!("{}", text::display(&message)));
    }
    reply.result.map_err(|message| anyhow!("{}", text::display(&message)))
}

fn request(inputs: &[(PathBuf, PathBuf)], setup: &Setup, scratch: &Scratch) -> Result<serde_json::Value> {
    let mut site_configs = BTreeMap::new();
    let mut named = Vec::new();
    for (config, path) in inputs {
        let site_config = site_configs.entry(config).or_insert_with(|| registry::site_config_of(config));
        named.push((path_text(config), path_text(path), site_config.as_deref().map(path_text)));
    }
    let search_path = Vec::from_iter(setup.search_folders()?.iter().map(|folder| path_text(folder)));
    let mut flags = vec![format!("--config-prefix={}", setup.config_prefix)];
    flags.extend(setup.parameters.iter().map(|parameter| format!("--param={parameter}")));
    flags.extend(search_path.iter().map(|folder| format!("--path={folder}")));
    flags.extend(setup.vg_arg.iter().map(|argument| format!("--vg-arg={argument}")));
    let switches = [
        ("--vg", setup.vg),
        ("--vg-leak", setup.vg_leak),
        ("--per-test-coverage", setup.per_test_coverage),
        ("--no-gtest-sharding", setup.no_gtest_sharding),
    ];
    for (flag, is_set) in switches {
        if is_set {
            flags.push(flag.into());
        }
    }
    let temporary = scratch.temporary_folder();
    let mut variables = BTreeMap::new();
    for (name, value) in environment::scrubbed(&temporary) {
        variables.insert(path_text(name.as_ref()), path_text(value.as_ref()));
    }
    let llvm_lit = setup.launcher.as_ref().map(|launcher| path_text(&launcher.original));
    Ok(json!({
        "inputs": named,
        "llvm_lit": llvm_lit,
        "package": setup.lit_package.as_deref().map(path_text),
        "flags": flags,
        "will_update": setup.will_update,
        "temporary": BTreeMap::from_iter(environment::TEMPORARY_FOLDER.map(|name| (name, path_text(&temporary)))),
        // The stand-in has no parser of flags, and no list of the variables that tests inherit.
        "parameters": setup.parameters,
        "path": search_path,
        "prefix": setup.config_prefix,
        "environment": variables,
    }))
}

fn interpreter(setup: &Setup) -> &Path {
    let of_launcher = setup.launcher.as_ref().map(|launcher| launcher.python.as_path());
    setup.python.as_deref().or(of_launcher).unwrap_or(Path::new("python3"))
}

fn start(setup: &Setup, scratch: &Scratch) -> Result<ForkServer> {
    let folder = scratch.folder("python")?;
    for (name, source) in SCRIPTS {
        files::write(&folder.join(name), source.as_bytes())?;
    }
    let python = interpreter(setup);
    ForkServer::start(Command::new(python).arg(folder.join(SCRIPTS[0].0)))
        .with_context(|| format!("cannot start {}; name a Python 3 with --python", python.display()))
}
