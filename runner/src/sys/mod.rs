//! The lowest layer: processes, files, signals, limits, and bytes as text.
//!
//! It exports intentions, such as a process tree or a channel, and the layers above it are portable. The modules that allow
//! `unsafe` code are the crate's only ones, and each says why it needs it.

#[cfg(not(unix))]
compile_error!("the runner needs a Unix system: port src/sys to support another");

mod allocator;
pub mod child;
pub mod difference;
#[cfg_attr(not(warm_start), path = "no_enclosure.rs")]
pub mod enclosure;
pub mod environment;
pub mod files;
pub mod limited;
pub mod limits;
pub mod loader;
pub mod mailbox;
pub mod scratch;
pub mod secret;
pub mod text;

pub mod console;
#[cfg(warm_start)]
mod maps;
pub mod observe;
mod process;
#[cfg(warm_start)]
mod ptrace;
pub mod resources;
mod signals;
pub mod spill;
pub mod stamp;
mod streams;
#[cfg(warm_start)]
mod syscalls;
mod tree;
#[cfg_attr(not(warm_start), path = "cold.rs")]
pub mod warm;

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

pub use std::os::unix::fs::symlink;

pub use allocator::{Allocator, expect_small_heap};
pub use process::*;
pub use signals::*;
pub use streams::*;
pub use tree::*;

/// The system's POSIX shell.
pub const SHELL: &str = "/bin/sh";
/// Where programs are looked for if there is no PATH.
pub const DEFAULT_PATH: &str = "/usr/bin:/bin";

/// Whether `path` is in the system's tree of devices or processes, and so is no file to watch or rewrite.
pub fn is_special(path: &Path) -> bool {
    path.starts_with("/dev") || path.starts_with("/proc")
}

/// The bytes of an argument or path.
pub fn bytes(string: &OsStr) -> &[u8] {
    string.as_bytes()
}

/// An argument or path from its bytes.
pub fn string(bytes: Vec<u8>) -> OsString {
    OsString::from_vec(bytes)
}

/// Whether `path` is a file that can be run.
pub fn is_executable(path: &Path) -> bool {
    path.metadata().is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0)
}

/// Whether we may make a file in `folder`.
pub fn may_add_to(folder: &Path) -> bool {
    rustix::fs::access(folder, rustix::fs::Access::WRITE_OK | rustix::fs::Access::EXEC_OK).is_ok()
}

/// Lets everyone who may read `path` run it.
pub fn make_executable(path: &Path) -> std::io::Result<()> {
    let mode = path.metadata()?.permissions().mode();
    std::fs::set_permissions(path, std::fs::Permissions::from_mode(mode | (mode & 0o444) >> 2))
}

/// Gives `path` the permissions of `mode`.
pub fn set_mode(path: &Path, mode: u32) -> std::io::Result<()> {
    std::fs::set_permissions(path, std::fs::Permissions::from_mode(mode & 0o7777))
}

/// Whether a file has no other name.
pub fn has_one_name(file: &std::fs::Metadata) -> bool {
    std::os::unix::fs::MetadataExt::nlink(file) == 1
}

/// A number that tells this user's files from those of others in a shared folder.
pub fn user_id() -> u32 {
    rustix::process::getuid().as_raw()
}
