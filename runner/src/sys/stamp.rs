//! What the system says of a file that changes whenever the file does.

use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use serde::{Deserialize, Serialize};

/// A file's inode, size and times. No program can set the time of last change, so not even `touch` hides an edit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Stamp {
    device: u64,
    inode: u64,
    size: u64,
    /// Seconds and nanoseconds.
    modified: (i64, i64),
    changed: (i64, i64),
}

impl From<&Metadata> for Stamp {
    fn from(file: &Metadata) -> Stamp {
        Stamp {
            device: file.dev(),
            inode: file.ino(),
            size: file.len(),
            modified: (file.mtime(), file.mtime_nsec()),
            changed: (file.ctime(), file.ctime_nsec()),
        }
    }
}

impl Stamp {
    /// The stamp of what `path` leads to, if it leads anywhere.
    pub fn of(path: &Path) -> Option<Stamp> {
        Some(Stamp::from(&path.metadata().ok()?))
    }

    /// What stays the same while the file is written.
    pub fn identity(self) -> (u64, u64) {
        (self.device, self.inode)
    }
}
