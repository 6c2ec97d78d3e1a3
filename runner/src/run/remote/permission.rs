//! Which files a worker may ask for. It says what a test has missed, and that must not get it the user's private files.

use std::path::{Path, PathBuf};

use super::notes::Need;
use crate::model::config::Config;
use crate::model::job::Job;
use crate::sys::files;
use crate::sys::observe::Aspect;
use crate::sys::stamp::Stamp;

const OTHERS_MAY_READ: u32 = 0o004;
const OTHERS_MAY_ENTER: u32 = 0o001;

/// Whether `path` may be sent because a worker says that `job` needs it.
pub fn may_send((path, aspect): &Need, job: &Job, config: &Config) -> bool {
    let Ok(real) = path.canonicalize() else { return true };
    // A folder's mode is no secret.
    if *aspect != Aspect::Listing && real.is_dir() {
        return true;
    }
    let home = std::env::var_os("HOME").map(|home| files::real_path(home.as_ref()));
    let home = home.filter(|home| home.parent().is_some());
    if is_public(&real) && !home.as_ref().is_some_and(|home| real.starts_with(home)) {
        return true;
    }
    let mut folders = Vec::from_iter(job.roots.iter().map(|(_, folder)| PathBuf::from(folder)));
    folders.extend(config.environment.get(std::ffi::OsStr::new("PATH")).into_iter().flat_map(std::env::split_paths));
    folders.retain(|folder| folder.is_absolute());
    for folder in &mut folders {
        *folder = files::real_path(folder);
    }
    // The folder above a suite counts as its checkout, and that may be the home folder.
    folders.retain(|folder| !home.as_ref().is_some_and(|home| home.starts_with(folder)));
    folders.extend(config.farm.inputs.iter().map(|input| files::real_path(input.as_ref())));
    folders.iter().any(|folder| real.starts_with(folder))
}

/// Whether every user of this machine may read it.
fn is_public(real: &Path) -> bool {
    let allows = |path: &Path, right: u32| Stamp::of(path).is_some_and(|stamp| stamp.mode() & right != 0);
    allows(real, OTHERS_MAY_READ) && real.ancestors().skip(1).all(|folder| allows(folder, OTHERS_MAY_ENTER))
}
