//! The folder that lasts for one run: the tests' temporary files, and links through which programs find the built-ins.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use tempfile::TempDir;

use crate::sys::{self, files, text};
use crate::worker::tools::ToolSet;

/// The folder. It is removed when this is dropped.
pub struct Scratch {
    root: TempDir,
    program: PathBuf,
}

impl Scratch {
    /// Makes the folder.
    pub fn new() -> Result<Scratch> {
        let root = tempfile::Builder::new().prefix("lit-").tempdir().context("cannot make a temporary folder")?;
        let scratch = Scratch { root, program: std::env::current_exe().context("cannot find our own program")? };
        scratch.folder("tmp")?;
        sys::symlink(&scratch.program, scratch.folder("self")?.join("lit"))?;
        Ok(scratch)
    }

    /// A subfolder, made if need be.
    pub fn folder(&self, name: &str) -> Result<PathBuf> {
        let folder = self.root.path().join(name);
        files::create_folder(&folder)?;
        Ok(folder)
    }

    /// Whether `path` is in the folder, and so will not outlast the run.
    pub fn contains(&self, path: &Path) -> bool {
        path.starts_with(self.root.path())
    }

    /// Removes the folder now, for a process that will not get to drop it.
    pub fn remove(&self) {
        let _ = std::fs::remove_dir_all(self.root.path());
    }

    /// The tests' `TMPDIR`.
    pub fn temporary_folder(&self) -> PathBuf {
        self.root.path().join("tmp")
    }

    /// A link to this program under the name `lit`, alone in its folder.
    pub fn lit(&self) -> PathBuf {
        self.root.path().join("self/lit")
    }

    /// A folder with a link for each of `tools` that has one, to `server` or else to this program. `None` if none has.
    pub fn links(&self, tools: ToolSet, server: Option<&Path>) -> Result<Option<PathBuf>> {
        let names: Vec<_> = tools.iter().filter(|tool| tool.has_link()).map(|tool| tool.name()).collect();
        let server = server.unwrap_or(&self.program);
        let identity = names.iter().flat_map(|name| name.bytes()).chain(sys::bytes(server.as_os_str()).iter().copied());
        let folder = self.root.path().join(format!("bin-{:08x}", text::stable_hash(identity) as u32));
        if !names.is_empty() && !folder.exists() {
            files::create_folder(&folder)?;
            names.iter().try_for_each(|name| sys::symlink(server, folder.join(name)))?;
        }
        Ok((!names.is_empty()).then_some(folder))
    }
}
