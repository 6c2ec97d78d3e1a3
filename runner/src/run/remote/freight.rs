//! The part of this machine's files that goes with an action.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::ffi::OsString;
use std::fs::{File, Metadata};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::SystemTime;

use flint_remote::{Blob, InputFile};

use super::lock;
use super::notes::Need;
use super::wire::Node;
use crate::store::{Digest, Kind, Store};
use crate::sys;
use crate::sys::observe::{Aspect, MOST_LINKS};
use crate::sys::stamp::Stamp;

/// A file up to this size is hashed sooner than its hash is looked up.
const SMALL: u64 = 1 << 20;

/// Finds the names that a server knows files by.
pub struct Scales {
    store: Store,
    /// The files that are never sent, whoever asks.
    secrets: Vec<(u64, u64)>,
    /// Of large files, by the store's hash.
    known: Mutex<HashMap<Digest, Arc<OnceLock<Option<flint_remote::Digest>>>>>,
}

impl Scales {
    pub fn new<'p>(store: Store, secrets: impl Iterator<Item = &'p PathBuf>) -> Scales {
        let secrets = secrets.filter_map(|path| Stamp::of(path)).map(Stamp::identity).collect();
        Scales { store, secrets, known: Mutex::default() }
    }

    pub fn store(&self) -> &Store {
        &self.store
    }

    /// The store's hash of a file, and its content. `None` if it cannot be read, is changing or is secret.
    pub fn weigh(&self, path: &Path, stamp: Stamp) -> Option<(Digest, Blob)> {
        if !stamp.is_file() || self.secrets.contains(&stamp.identity()) {
            return None;
        }
        let may_remember = stamp.size() > SMALL && stamp.was_settled_at(SystemTime::now());
        let hash = self.store.hash_of(path, stamp)?;
        let read = || {
            let digest = flint_remote::Digest::of_stream(File::open(path).ok()?).ok()?;
            Some(digest).filter(|_| Stamp::of(path) == Some(stamp))
        };
        let digest = if may_remember {
            let (slot, key) = (Arc::clone(lock(&self.known).entry(hash).or_default()), Digest::of(&("SHA-256", hash)));
            *slot.get_or_init(|| {
                let saved = self.store.get(Kind::Hash, key);
                saved.or_else(|| read().inspect(|digest| self.store.put(Kind::Hash, key, digest)))
            })
        } else {
            read()
        };
        Some((hash, Blob::in_file(path.into(), digest?)))
    }
}

/// A tree that has nothing which this machine lacks, and the files of an input root that make it.
#[derive(Clone, Default)]
pub struct Freight {
    pub tree: BTreeMap<OsString, Node>,
    pub files: BTreeMap<String, InputFile>,
    added: HashSet<Need>,
}

impl Freight {
    /// Whether it has been tried to add this.
    pub fn has(&self, need: &Need) -> bool {
        self.added.contains(need)
    }

    /// Adds what it takes for a path to look the same on a worker, as far as that can be done.
    pub fn add(&mut self, need: &Need, scales: &Scales) {
        if self.has(need) {
            return;
        }
        self.added.insert(need.clone());
        let Some((real, entry)) = self.follow(&need.0) else { return };
        if entry.is_dir() && need.1 == Aspect::Listing {
            for child in real.read_dir().into_iter().flatten().flatten() {
                if let Ok(entry) = child.metadata() {
                    self.add_name(&child.path(), &entry);
                }
            }
        }
        let (stamp, has_content) = (Stamp::from(&entry), matches!(self.tree[real.as_os_str()], Node::File { .. }));
        if !has_content && let Some((hash, content)) = scales.weigh(&real, stamp) {
            let name = self.add_content(content);
            self.tree.insert(real.into(), Node::File { name, hash, mode: stamp.mode(), modified: stamp.modified() });
        }
    }

    /// Puts `content` in the input root, and returns its name there.
    pub fn add_content(&mut self, content: Blob) -> String {
        let name = content.digest().to_string()[..32].to_owned();
        self.files.insert(name.clone(), InputFile { content, is_executable: false });
        name
    }

    /// Adds a folder without its entries, a link, or a file without its content.
    fn add_name(&mut self, real: &Path, entry: &Metadata) {
        self.tree.entry(real.into()).or_insert_with(|| {
            if entry.is_dir() {
                return Node::Folder { mode: Stamp::from(entry).mode() };
            }
            real.read_link().map_or(Node::Placeholder, |target| Node::Link(target.into()))
        });
    }

    /// Adds each name on the way to `path`, as the kernel finds it. Returns where it leads, if it leads anywhere.
    fn follow(&mut self, path: &Path) -> Option<(PathBuf, Metadata)> {
        let (mut real, mut links, mut last) = (PathBuf::new(), 0, None);
        let mut ahead = Vec::from_iter(path.iter().rev().map(OsString::from));
        while let Some(part) = ahead.pop() {
            if part == ".." {
                real.pop();
            } else if part != "." {
                real.push(part);
            }
            if !real.is_absolute() || is_of_the_machine(&real) {
                return None;
            }
            let entry = real.symlink_metadata().ok()?;
            self.add_name(&real, &entry);
            if entry.is_symlink() && links < MOST_LINKS {
                ahead.extend(real.read_link().ok()?.iter().rev().map(OsString::from));
                real.pop();
                links += 1;
            } else if !entry.is_dir() && !ahead.is_empty() {
                return None;
            }
            last = Some(entry).filter(|entry| !entry.is_symlink());
        }
        Some((real, last?))
    }
}

/// Whether `path` is in a tree that each machine has of its own.
pub fn is_of_the_machine(path: &Path) -> bool {
    sys::is_special(path) || path.starts_with("/sys")
}
