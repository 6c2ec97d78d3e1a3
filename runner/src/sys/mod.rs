//! Everything that depends on the operating system. The rest of the crate is portable.
//!
//! This is also the crate's only `unsafe` code: system calls that the standard library does not wrap.
#![allow(unsafe_code)]

#[cfg(not(unix))]
compile_error!("the runner needs a Unix system: port src/os to support another");

mod allocator;
pub mod child;
pub mod environment;
pub mod files;
pub mod limits;
pub mod scratch;
pub mod text;

mod process;
mod streams;
#[cfg_attr(not(warm_start), path = "cold.rs")]
pub mod warm;

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

pub use std::os::unix::fs::symlink;

pub use allocator::Allocator;
pub use process::*;
pub use streams::*;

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

/// A number that tells this user's files from those of others in a shared folder.
pub fn user_id() -> u32 {
    // SAFETY: takes no arguments and cannot fail.
    unsafe { libc::getuid() }
}

/// Sets the file mode mask of this process, and returns the one before.
pub fn set_umask(mask: u32) -> u32 {
    // SAFETY: takes a plain number and cannot fail.
    unsafe { libc::umask(mask as libc::mode_t) as _ }
}

/// Raises the limit on open files as far as the system allows, if `count` more might pass it.
pub fn allow_open_files(count: usize) {
    const ALWAYS_OPEN: usize = 64;
    let (mut limit, wanted) = (libc::rlimit { rlim_cur: 0, rlim_max: 0 }, (count + ALWAYS_OPEN) as libc::rlim_t);
    // SAFETY: both calls get a pointer to a live value.
    unsafe {
        if libc::getrlimit(libc::RLIMIT_NOFILE, &mut limit) == 0 && limit.rlim_cur < wanted {
            libc::setrlimit(libc::RLIMIT_NOFILE, &libc::rlimit { rlim_cur: wanted.min(limit.rlim_max), ..limit });
        }
    }
}
