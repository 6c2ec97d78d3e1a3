//! Hashes of what is in the user's files.

use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::sync::{Arc, OnceLock};
use std::time::SystemTime;

use super::{Digest, Kind, Store, lock};
use crate::model::roots::Roots;
use crate::sys::observe::Aspect;
use crate::sys::stamp::Stamp;

/// A file up to this size is hashed sooner than its hash is looked up.
const SMALL: u64 = 32 << 10;

/// The hash of one file, which one thread works out while the others wait.
pub(super) type Slot = Arc<OnceLock<Option<Digest>>>;

impl Store {
    /// The hash of the content of the file at `path`, if it still has `stamp` once it has been read.
    pub fn hash_of(&self, path: &Path, stamp: Stamp) -> Option<Digest> {
        // A file that was written a moment ago may be written again and keep its stamp.
        if stamp.size() <= SMALL || !stamp.was_settled_at(SystemTime::now()) {
            return read_and_hash(path, stamp);
        }
        let slot = Arc::clone(lock(&self.hashes).entry(stamp).or_default());
        *slot.get_or_init(|| {
            let key = Digest::of(&stamp);
            self.get(Kind::Hash, key)
                .or_else(|| read_and_hash(path, stamp).inspect(|hash| self.put(Kind::Hash, key, hash)))
        })
    }

    /// Takes `hash` for that of the file with `stamp`, which then need not be read.
    pub fn learn_hash(&self, stamp: Stamp, hash: Digest) {
        lock(&self.hashes).insert(stamp, Arc::new(OnceLock::from(Some(hash))));
    }

    /// One hash of all that counts of `path` as it is now. `None` if that cannot be had.
    pub fn state_of(&self, path: &Path, aspect: Aspect, roots: &Roots) -> Option<Digest> {
        if aspect == Aspect::Listing {
            let Ok(entries) = path.read_dir() else { return Some(Digest::of(&"no folder")) };
            let mut names = Vec::new();
            for entry in entries {
                let (entry, kind) = entry.and_then(|entry| entry.file_type().map(|kind| (entry, kind))).ok()?;
                names.push((entry.file_name(), kind.is_dir(), kind.is_symlink()));
            }
            names.sort();
            return Some(Digest::of(&names));
        }
        let (mut file, mut target) = (path.symlink_metadata(), None);
        if file.as_ref().is_ok_and(|entry| entry.is_symlink()) {
            (file, target) = (path.metadata(), Some(roots.rooted(&path.read_link().ok()?)));
        }
        let stamp = match file {
            Ok(file) => Stamp::from(&file),
            Err(error) => return Some(Digest::of(&(target, error.raw_os_error()))),
        };
        let content = if aspect == Aspect::Entry && stamp.is_file() {
            match self.hash_of(path, stamp) {
                Some(hash) => hash,
                // Of a file that we may not read, its stamp is all that can be known.
                None if File::open(path).is_err() => Digest::of(&stamp),
                None => return None,
            }
        } else {
            Digest::default()
        };
        Some(Digest::of(&(target, stamp.mode(), content)))
    }

    /// The hash of this very program.
    pub fn own_hash(&self) -> Option<Digest> {
        let program = Path::new("/proc/self/exe");
        let program = if program.exists() { program.into() } else { std::env::current_exe().ok()? };
        self.hash_of(&program, Stamp::of(&program)?)
    }
}

fn read_and_hash(path: &Path, stamp: Stamp) -> Option<Digest> {
    let (mut file, mut hasher) = (File::open(path).ok()?, blake3::Hasher::new());
    let (mut buffer, mut left) = (vec![0; stamp.size().min(1 << 20) as usize], stamp.size());
    while left > 0 {
        let part = &mut buffer[..left.min(1 << 20) as usize];
        file.read_exact(part).ok()?;
        hasher.update(part);
        left -= part.len() as u64;
    }
    if Stamp::from(&file.metadata().ok()?) == stamp { Some(hasher.finalize().into()) } else { None }
}
