//! Suites that a `lit.cfg.py` configures. One Python process evaluates the configs, and most tests then run natively.
//!
//! `bridge.py` is the other side. Messages are JSON over a socket, since configs print to stdout.

mod description;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, anyhow, bail};
use serde::Deserialize;
use serde_json::json;

use super::registry;
use crate::model::test::Test;
use crate::settings::Setup;
use crate::sys::console::{self, Severity};
use crate::sys::mailbox::ForkServer;
use crate::sys::scratch::Scratch;
use crate::sys::{self, child, environment, files, text};
use description::Description;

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

/// Finds the tests at `inputs`, each of which is a config file and a path in its suite.
///
/// The process must be kept while the tests run: they may need what the configs started, and its exit hooks tidy up.
pub fn discover(inputs: &[(PathBuf, PathBuf)], setup: &Setup, scratch: &Scratch) -> Result<(Vec<Test>, ForkServer)> {
    let mut python = start(setup, scratch).with_context(|| format!("cannot evaluate {}", inputs[0].0.display()))?;
    let reply = python.ask(request(inputs, setup, scratch)?.to_string().as_bytes())?;
    child::check_interrupt()?;
    let reply = match reply {
        Ok(reply) => reply,
        Err(status) => bail!("Python ended without an answer ({status})"),
    };
    let reply: Reply = serde_json::from_slice(&reply).context("cannot understand the config that Python described")?;
    for (severity, place, message) in reply.remarks {
        console::remark(severity, &text::display(&place), format_args!("{}", text::display(&message)));
    }
    let description = reply.result.map_err(|message| anyhow!("{}", text::display(&message)))?;
    Ok((description.into_tests(setup, scratch)?, python))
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

fn start(setup: &Setup, scratch: &Scratch) -> Result<ForkServer> {
    let folder = scratch.folder("python")?;
    for (name, source) in SCRIPTS {
        files::write(&folder.join(name), source.as_bytes())?;
    }
    let python = setup.python.as_deref().or(setup.launcher.as_ref().map(|launcher| launcher.python.as_path()));
    let python = python.unwrap_or(Path::new("python3"));
    ForkServer::start(Command::new(python).arg(folder.join(SCRIPTS[0].0)))
        .with_context(|| format!("cannot start {}; name a Python 3 with --python", python.display()))
}
