//! What the system says of a file that changes whenever the file does.

use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::{Duration, SystemTime};

use rustix::fs::FileType;
use serde::{Deserialize, Serialize};

/// A file's inode, size and times. No program can set the time of last change, so not even `touch` hides an edit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Stamp {
    device: u64,
    inode: u64,
    mode: u32,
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
            mode: file.mode(),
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

    pub fn is_file(self) -> bool {
        FileType::from_raw_mode(self.mode as _) == FileType::RegularFile
    }

    pub fn is_folder(self) -> bool {
        FileType::from_raw_mode(self.mode as _) == FileType::Directory
    }

    /// The kind of file, and its permissions.
    pub fn mode(self) -> u32 {
        self.mode
    }

    pub fn size(self) -> u64 {
        self.size
    }

    /// When the content was last written, or the start of 1970 if that is later.
    pub fn modified(self) -> SystemTime {
        SystemTime::UNIX_EPOCH + Duration::new(self.modified.0.max(0) as u64, self.modified.1 as u32)
    }

    /// Whether both are of one file with one mode, whatever has been written to it.
    pub fn is_same_entry(self, other: Stamp) -> bool {
        (self.identity(), self.mode) == (other.identity(), other.mode)
    }

    /// Whether the last change was so long before `moment` that any later one gives another stamp.
    pub fn was_settled_at(self, moment: SystemTime) -> bool {
        let (seconds, nanoseconds) = self.changed;
        // File times come from a clock that ticks with the scheduler, and some file systems keep only even seconds.
        let tick = if nanoseconds == 0 { Duration::from_secs(2) } else { Duration::from_millis(12) };
        SystemTime::UNIX_EPOCH + Duration::new(seconds.max(0) as u64, nanoseconds as u32) + tick < moment
    }

    /// What stays the same while the file is written.
    pub fn identity(self) -> (u64, u64) {
        (self.device, self.inode)
    }
}
