//! The result cache's folder: plain files, each named by a key and sealed with a hash of its content.
//!
//! A file is written under another name and then renamed, so concurrent runs, a full disk and SIGKILL leave it whole or
//! absent. Whatever is absent, damaged or of another version is a miss. Nothing in a key depends on where the checkout is,
//! so the folder can be saved on one machine and restored on another.

pub mod builds;
mod digests;
mod eviction;
pub mod evidence;

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::{Duration, SystemTime};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::sys::stamp::Stamp;

/// The subfolder, which is the version of the format. Nothing outside it is ever removed.
const VERSION: &str = "v1";
/// A file's time tells when it was last used, but only this exactly, which saves a write for most reads.
const USE_PRECISION: Duration = Duration::from_secs(3600);
/// What a file takes on disk at the least.
const BLOCK: u64 = 4096;

/// A BLAKE3 hash.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Digest([u8; 32]);

impl Digest {
    /// The hash of a value as it is serialised.
    pub fn of(value: &impl Serialize) -> Digest {
        blake3::hash(&postcard::to_stdvec(value).expect("plain data can be serialised")).into()
    }
}

impl std::fmt::Display for Digest {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        blake3::Hash::from(self.0).fmt(f)
    }
}

impl From<blake3::Hash> for Digest {
    fn from(hash: blake3::Hash) -> Digest {
        Digest(hash.into())
    }
}

/// What a file of the store holds.
#[derive(Clone, Copy)]
pub enum Kind {
    /// The passes of one test.
    Passes,
    /// Inputs that many tests have in common.
    Facts,
    /// The hash of a large file, by its stamp.
    Hash,
    /// The functions of a program or library.
    Build,
    /// The functions that a test entered when it last passed.
    Trace,
    /// What a Python config evaluated to.
    Config,
    /// What has been learnt of a suite on a farm.
    Farm,
}

impl Kind {
    fn folder(self) -> &'static str {
        match self {
            Kind::Passes => "passes",
            Kind::Facts => "facts",
            Kind::Hash => "hashes",
            Kind::Build => "builds",
            Kind::Trace => "traces",
            Kind::Config => "configs",
            Kind::Farm => "farm",
        }
    }
}

/// The folder, with what this process has found out about the user's files.
pub struct Store {
    root: PathBuf,
    /// Bytes that this process has written and not yet counted.
    written: AtomicU64,
    /// The first write that failed.
    fault: OnceLock<io::Error>,
    hashes: Mutex<HashMap<Stamp, digests::Slot>>,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Store {
    /// The store in `folder`. Nothing is touched until it is needed.
    pub fn at(folder: &Path) -> Store {
        Store {
            root: folder.join(VERSION),
            written: AtomicU64::new(0),
            fault: OnceLock::new(),
            hashes: Mutex::default(),
        }
    }

    /// The folder that the store was opened with.
    pub fn folder(&self) -> &Path {
        self.root.parent().expect("the root is a subfolder")
    }

    fn path(&self, kind: Kind, key: Digest) -> PathBuf {
        let name = blake3::Hash::from(key.0).to_hex();
        self.root.join(format!("{}/{}/{}", kind.folder(), &name[..1], &name[1..40]))
    }

    /// Whether anything of this kind has ever been stored.
    pub fn has_any(&self, kind: Kind) -> bool {
        self.root.join(kind.folder()).exists()
    }

    /// The value under a key, if there is a whole one.
    pub fn get<T: DeserializeOwned>(&self, kind: Kind, key: Digest) -> Option<T> {
        let mut file = File::open(self.path(kind, key)).ok()?;
        let details = file.metadata().ok().filter(|details| details.is_file())?;
        let mut bytes = Vec::new();
        bytes.try_reserve_exact(details.len() as usize).ok()?;
        bytes.resize(details.len() as usize, 0);
        file.read_exact(&mut bytes).ok()?;
        let (seal, content) = bytes.split_first_chunk::<32>()?;
        if blake3::keyed_hash(&key.0, content) != *seal {
            return None;
        }
        if details.modified().is_ok_and(|time| time.elapsed().is_ok_and(|age| age > USE_PRECISION)) {
            let _ = file.set_modified(SystemTime::now());
        }
        postcard::from_bytes(content).ok()
    }

    /// Stores a value. A failure is only noted, since it costs no more than a later miss.
    pub fn put(&self, kind: Kind, key: Digest, value: &impl Serialize) {
        let content = postcard::to_stdvec(value).expect("plain data can be serialised");
        let (path, seal) = (self.path(kind, key), blake3::keyed_hash(&key.0, &content));
        let folder = path.parent().expect("a file is in a folder");
        let write = || {
            let create = || tempfile::Builder::new().make_in(folder, |name| File::create_new(name));
            let mut draft = create().or_else(|_| std::fs::create_dir_all(folder).and_then(|()| create()))?;
            draft.write_all(&[seal.as_bytes(), content.as_slice()].concat())?;
            draft.persist(&path)?;
            io::Result::Ok(())
        };
        match write() {
            Ok(()) => {
                self.written.fetch_add((content.len() as u64 + 32).next_multiple_of(BLOCK), Ordering::Relaxed);
            }
            Err(error) => drop(self.fault.set(error)),
        }
    }

    /// Forgets a value.
    pub fn remove(&self, kind: Kind, key: Digest) {
        let _ = std::fs::remove_file(self.path(kind, key));
    }

    /// Why something could not be stored, if that has happened.
    pub fn fault(&self) -> Option<&io::Error> {
        self.fault.get()
    }
}
