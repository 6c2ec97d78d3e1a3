//! Starts a program as another user, or with a folder as its root, through namespaces that need no privilege.
//!
//! They must be entered between `fork` and `exec`, and code that runs there is `unsafe`.
#![allow(unsafe_code)]

use std::ffi::{CStr, CString};
use std::io;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use rustix::process::{getegid, geteuid};
use rustix::thread::{CapabilitySet, capabilities};

/// The folders that describe the machine, and so are the same inside.
const SYSTEM_FOLDERS: [&str; 3] = ["dev", "proc", "sys"];

/// Our user and group.
pub fn identity() -> (u32, u32) {
    (geteuid().as_raw(), getegid().as_raw())
}

/// Whether we may use a file whatever its mode says.
pub fn is_privileged() -> bool {
    capabilities(None).is_ok_and(|sets| sets.effective.contains(CapabilitySet::DAC_OVERRIDE))
}

/// Makes `command` start with `identity`, and with `root` as its root if there is one, or fail to start.
///
/// This process must have only one thread when it starts the command.
pub fn enclose(command: &mut Command, identity: (u32, u32), root: Option<&Path>) {
    let root = root.map(PathBuf::from);
    // SAFETY: with one thread, no lock is held at the fork, so the child may do anything.
    unsafe { command.pre_exec(move || enter(identity, root.as_deref())) };
}

fn check(result: i32) -> io::Result<()> {
    if result == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
}

fn bind(from: &Path, to: &Path) -> io::Result<()> {
    let (from, to) = (c_string(from)?, c_string(to)?);
    let (no_kind, no_data) = (std::ptr::null(), std::ptr::null());
    // SAFETY: both strings outlive the call, and a bind mount reads nothing else.
    check(unsafe { libc::mount(from.as_ptr(), to.as_ptr(), no_kind, libc::MS_BIND | libc::MS_REC, no_data) })
}

fn c_string(path: &Path) -> io::Result<CString> {
    Ok(CString::new(super::bytes(path.as_os_str()))?)
}

fn enter((user, group): (u32, u32), root: Option<&Path>) -> io::Result<()> {
    let (own_user, own_group) = identity();
    // SAFETY: takes a plain number.
    check(unsafe { libc::unshare(libc::CLONE_NEWUSER | libc::CLONE_NEWNS) })?;
    std::fs::write("/proc/self/setgroups", "deny")?;
    std::fs::write("/proc/self/uid_map", format!("{user} {own_user} 1"))?;
    std::fs::write("/proc/self/gid_map", format!("{group} {own_group} 1"))?;
    let Some(root) = root else { return Ok(()) };
    for name in SYSTEM_FOLDERS {
        let outside = Path::new("/").join(name);
        if outside.is_dir() {
            std::fs::create_dir_all(root.join(name))?;
            bind(&outside, &root.join(name))?;
        }
    }
    let root: &CStr = &c_string(root)?;
    rustix::process::chroot(root)?;
    std::env::set_current_dir("/")
}
