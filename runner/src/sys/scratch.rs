//! The folder that lasts for one run: the tests' temporary files, and links through which programs find the built-ins.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use tempfile::TempDir;

use crate::sys::{self, files, text};

/// Where in the folder the tests' temporary files go.
pub const TEMPORARY_FOLDER: &str = "tmp";
/// Where in the folder the link to this program is.
pub const LIT_LINK: &str = "self/lit";

/// How the names of the folders with links to the built-ins start.
pub const LINK_FOLDERS: &str = "bin-";

/// The folder. It is removed when this is dropped.
pub struct Scratch {
    root: TempDir,
    program: PathBuf,
}

impl Scratch {
    /// Makes the folder.
    pub fn new() -> Result<Scratch> {
        // The real path, because that is what the system reports when a test is observed.
        let make = || tempfile::Builder::new().prefix("lit-").tempdir_in(std::env::temp_dir().canonicalize()?);
        let root = make().context("cannot make a temporary folder")?;
        let scratch = Scratch { root, program: std::env::current_exe().context("cannot find our own program")? };
        scratch.folder(TEMPORARY_FOLDER)?;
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
        self.root.path().join(TEMPORARY_FOLDER)
    }

    /// A link to this program under the name `lit`, alone in its folder.
    pub fn lit(&self) -> PathBuf {
        self.root.path().join(LIT_LINK)
    }

    /// The folder itself.
    pub fn root(&self) -> &Path {
        self.root.path()
    }

    /// A folder with a link for each of `names`, to `server` or else to this program. `None` if there are no names.
    pub fn links(&self, names: &[&str], server: Option<&Path>) -> Result<Option<PathBuf>> {
        let server = server.unwrap_or(&self.program);
        // Our own path is left out, so that the name is the same wherever we are installed.
        let other = if server == self.program { &[] } else { sys::bytes(server.as_os_str()) };
        let identity = names.iter().flat_map(|name| name.bytes()).chain(other.iter().copied());
        let folder = self.root.path().join(format!("{LINK_FOLDERS}{:08x}", text::stable_hash(identity) as u32));
        if !names.is_empty() && !folder.exists() {
            files::create_folder(&folder)?;
            names.iter().try_for_each(|name| sys::symlink(server, folder.join(name)))?;
        }
        Ok((!names.is_empty()).then_some(folder))
    }
}
