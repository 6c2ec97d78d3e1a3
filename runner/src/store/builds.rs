//! The functions of the programs and libraries that tests have run, kept so that a later build can be compared with them.

use std::path::Path;

use flint_binary::Build;

use super::{Digest, Kind, Store};
use crate::sys::files;
use crate::sys::stamp::Stamp;

/// A build, or why the file has none.
pub type Reading = Result<Build, String>;

impl Store {
    /// The build whose file had this hash.
    pub fn build_with_hash(&self, hash: Digest) -> Option<Reading> {
        self.get(Kind::Build, self.build_key(hash)?)
    }

    /// Another release of Flint may take fingerprints in another way.
    fn build_key(&self, hash: Digest) -> Option<Digest> {
        Some(Digest::of(&(hash, self.own_hash()?)))
    }

    /// The hash of the file at `path`, and its build.
    pub fn build_at(&self, path: &Path) -> Option<(Digest, Reading)> {
        let stamp = Stamp::of(path)?;
        let hash = self.hash_of(path, stamp)?;
        if let Some(reading) = self.build_with_hash(hash) {
            return Some((hash, reading));
        }
        // Reading a large program takes seconds and much memory, and every worker wants the same one at once.
        let key = self.build_key(hash)?;
        let _lock = files::lock_for_change(&self.path(Kind::Build, key));
        if let Some(reading) = self.build_with_hash(hash) {
            return Some((hash, reading));
        }
        let content = std::fs::read(path).ok().filter(|_| Stamp::of(path) == Some(stamp))?;
        let reading = Build::read(&content).map_err(|unreadable| unreadable.to_string());
        self.put(Kind::Build, key, &reading);
        Some((hash, reading))
    }
}
