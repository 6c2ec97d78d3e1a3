//! How two runs share a suite's exec root.

use std::fs::{File, TryLockError};
use std::path::Path;

use anyhow::{Context, Result};

use crate::model::test::OUTPUT_FOLDER;
use crate::sys::files;

/// This run's claim on a name for the `%t` folders of an exec root. A run that finds `Output` taken gets `Output-2`.
pub struct OutputSlot {
    /// The name of the folders.
    pub name: String,
    _lock: Option<File>,
}

impl OutputSlot {
    /// The name that a run on its own gets, without a claim on it.
    pub fn unclaimed() -> OutputSlot {
        OutputSlot { name: OUTPUT_FOLDER.into(), _lock: None }
    }

    /// Claims the first free name.
    pub fn claim(exec_root: &Path) -> Result<OutputSlot> {
        for number in 1.. {
            let name = if number == 1 { OUTPUT_FOLDER.into() } else { format!("{OUTPUT_FOLDER}-{number}") };
            let lock = open_lock(&exec_root.join(OUTPUT_FOLDER), &format!(".lock-{number}"))?;
            // On a file system without locks, running unprotected is better than not running.
            if !matches!(lock.try_lock(), Err(TryLockError::WouldBlock)) {
                return Ok(OutputSlot { name, _lock: Some(lock) });
            }
        }
        Ok(OutputSlot::unclaimed())
    }
}

fn open_lock(folder: &Path, name: &str) -> Result<File> {
    files::create_folder(folder)?;
    let path = folder.join(name);
    File::options().create(true).append(true).open(&path).with_context(|| format!("cannot write {}", path.display()))
}
