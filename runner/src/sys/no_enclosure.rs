//! `enclosure` for a system without namespaces.

use std::path::Path;
use std::process::Command;

pub fn identity() -> (u32, u32) {
    (rustix::process::geteuid().as_raw(), rustix::process::getegid().as_raw())
}

pub fn is_privileged() -> bool {
    identity().0 == 0
}

/// Makes `command` fail to start.
pub fn enclose(command: &mut Command, _: (u32, u32), _: Option<&Path>) {
    command.current_dir("/dev/null");
}
