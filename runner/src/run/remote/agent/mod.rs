//! `lit` on a worker of a farm: makes the files of an action look as they do in the parent, and runs its jobs there.
//!
//! It starts twice. The first process runs from the input root, lays out the files and starts the second among them, in
//! the first of these ways that the worker allows:
//!
//! 1. If the input root is the root, the files go straight to their paths.
//! 2. They go in a folder, which becomes the root of a user namespace.
//! 3. They stay in that folder. The jobs' roots move there, and all else is the worker's own.

mod jobs;
mod layout;

use std::ffi::OsString;
use std::fs::File;
use std::io::{Read, Seek, Write};
use std::path::Path;
use std::process::{Child, Command};

use anyhow::{Context, Result, ensure};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::wire::{self, Order};
use crate::model::config::Config;
use crate::model::protocol::AGENT_NAME;
use crate::sys::{self, Status, enclosure, files};

/// The argument of the second process.
const INSIDE: &str = "inside";
/// The folder for the files, on a worker that has a root of its own.
const TREE: &str = "root";

/// What the second process reads from its standard input. It writes the report to its standard output.
#[derive(Serialize, Deserialize)]
struct Briefing {
    order: Order,
    configs: Vec<Config>,
    /// What comes before each path of the order, if the files could not be put at their own.
    prefix: Option<OsString>,
}

/// The `main` of an agent.
pub fn act(arguments: &[OsString]) -> Result<u8> {
    if arguments == [INSIDE] {
        let mut bytes = Vec::new();
        std::io::stdin().read_to_end(&mut bytes)?;
        let report = jobs::run(postcard::from_bytes(&bytes)?)?;
        sys::stdout_file()?.write_all(&postcard::to_stdvec(&report)?)?;
        return Ok(0);
    }
    let directory = std::env::current_dir()?;
    let inputs = directory.join(wire::FOLDER);
    let order: Order = read(&inputs.join(wire::ORDER))?;
    let configs = order.configs.iter().map(|name| read(&inputs.join(name))).collect::<Result<_>>()?;
    let mut briefing = Briefing { order, configs, prefix: None };
    let top = if directory == Path::new("/") { directory.clone() } else { directory.join(TREE) };

    let mut report = sys::anonymous_file()?;
    let started = start_inside(&mut briefing, &inputs, &top, &report);
    let status = started.and_then(|mut child| Ok(Status::from(child.wait()?)));
    layout::unlock(&briefing.order.tree, &top);
    let status = status?;
    ensure!(status.is_success(), "the agent ended with {status}");
    report.rewind()?;
    std::io::copy(&mut report, &mut File::create(wire::REPORT)?)?;
    Ok(0)
}

fn read<T: DeserializeOwned>(path: &Path) -> Result<T> {
    Ok(postcard::from_bytes(&files::read(path)?)?)
}

/// Lays out the files under `top`, and starts the second process.
fn start_inside(briefing: &mut Briefing, inputs: &Path, top: &Path, report: &File) -> Result<Child> {
    let (tree, wanted) = (&briefing.order.tree, &briefing.order.circumstances);
    layout::lay_out(tree, inputs, top)?;
    let is_in_place = top == Path::new("/");
    if !is_in_place || wanted.is_privileged != enclosure::is_privileged() {
        let mut command = command(briefing, wanted.lit.as_ref(), report)?;
        enclosure::enclose(&mut command, wanted.identity, Some(top).filter(|_| !is_in_place));
        if let Ok(child) = command.spawn() {
            return Ok(child);
        }
    }
    let lit = layout::under(top, &wanted.lit);
    if !is_in_place {
        layout::confine_links(tree, top)?;
        briefing.prefix = Some(top.into());
    }
    command(briefing, &lit, report)?.spawn().context("cannot start lit")
}

fn command(briefing: &Briefing, lit: &Path, report: &File) -> Result<Command> {
    let mut input = sys::anonymous_file()?;
    input.write_all(&postcard::to_stdvec(briefing)?)?;
    input.rewind()?;
    let mut command = Command::new(lit);
    sys::set_program_name(&mut command, AGENT_NAME.as_ref());
    command.arg(INSIDE).stdin(input).stdout(report.try_clone()?).env_clear();
    command.envs(briefing.order.circumstances.library_path.iter().map(|value| ("LD_LIBRARY_PATH", value)));
    Ok(command)
}
