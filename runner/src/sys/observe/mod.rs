//! Records what a test's processes really open, probe, list and start, misses included.
//!
//! On Linux, a seccomp filter on the thread that runs tests hands each call that names a path to a supervisor thread, which
//! notes it and lets it go on. Every thread and process that the test starts inherits the filter, so built-in tools, warm
//! tools and static programs are all seen in the same way. Where there is no such filter, the built-in tools [`declare`]
//! what they touch, and any other program makes the record incomplete.

mod entries;
#[cfg_attr(not(all(warm_start, target_arch = "x86_64")), path = "no_functions.rs")]
pub mod functions;
mod log;
#[cfg_attr(not(warm_start), path = "no_seccomp.rs")]
mod seccomp;
#[cfg(warm_start)]
mod supervisor;

use std::ffi::OsString;
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use serde::{Deserialize, Serialize};

use super::stamp::Stamp;
pub use entries::{Entries, FindEntries};
use log::Log;
#[cfg(feature = "remote")]
pub use log::MOST_LINKS;
pub use log::Territory;
pub use seccomp::{CARETAKER_NAME, take_care};

/// What a call does with a path.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(not(warm_start), allow(dead_code, reason = "only a filter sees some of these"))]
pub enum Use {
    /// Asks whether it is there, and what it is.
    Probe,
    Read,
    /// Reads the names in a folder.
    List,
    /// Starts it as a program.
    Run,
    /// Changes it, or may, in a way that keeps what it held.
    Amend,
    /// Makes it, or empties it first.
    Create,
    /// Makes it, and fails if it is there.
    Make,
    /// Puts another file in its place.
    Replace,
    Remove,
    /// Takes it to another path.
    Move,
}

/// What of a path a test depends on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Aspect {
    /// Whether it is there, what it is, its mode, where it leads if it is a link, and its content if it is a file.
    Entry,
    /// The names in a folder.
    Listing,
    /// Only whether it is there, and what it is.
    Presence,
}

/// Something that a test has looked at, as it was at the first look.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Input {
    pub path: OsString,
    pub aspect: Aspect,
    pub stamp: Option<Stamp>,
    /// Whether it was opened for reading, and not only probed or started.
    pub was_read: bool,
}

impl Input {
    /// The input as it is now.
    pub fn now(path: &Path, aspect: Aspect) -> Input {
        Input { path: path.into(), aspect, stamp: Stamp::of(path), was_read: false }
    }

    /// Whether the times of the file count. Those of a folder change with each name in it.
    pub fn depends_on_times(&self) -> bool {
        match self.aspect {
            Aspect::Entry => self.stamp.is_some_and(Stamp::is_file),
            Aspect::Listing => true,
            Aspect::Presence => false,
        }
    }

    /// Whether it has changed since it was looked at.
    pub fn has_changed(&self) -> bool {
        match (self.stamp, Stamp::of(self.path.as_ref())) {
            (Some(then), Some(now)) if !self.depends_on_times() => !then.is_same_entry(now),
            (then, now) => then != now,
        }
    }
}

/// All that was seen of one job.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Observation {
    pub inputs: Vec<Input>,
    /// What it wrote outside its own folders.
    pub written: Vec<OsString>,
    /// What it asked leave to write, outside its own folders. The answer hangs on more than an input's state.
    pub would_write: Vec<OsString>,
    /// Why its inputs do not tell all about it, as in "uses a socket".
    pub obstacle: Option<String>,
    /// Whether it ran a program that could not be seen at all.
    pub is_blind: bool,
    /// Whether being watched may have changed what it did.
    pub is_disturbed: bool,
    /// Whether it took away rights to a file, which binds everyone but root.
    pub takes_rights: bool,
    /// If functions were traced: each program or library that was, with the indices of those that it entered.
    pub entered: Option<Vec<(OsString, Vec<u32>)>>,
}

/// The log of a thread that has no filter.
static DECLARED: OnceLock<Observer> = OnceLock::new();

/// Watches one thread, and all that it starts.
#[derive(Clone, Default)]
pub struct Observer(Arc<Mutex<Option<Log>>>);

impl Observer {
    /// Puts the calling thread under watch for good, or says why the system does not allow it.
    pub fn attach() -> Result<Observer, String> {
        let observer = Observer::default();
        seccomp::attach(observer.clone()).map(|()| observer)
    }

    /// The observer of what is [declared](declare).
    pub fn of_built_ins() -> Observer {
        DECLARED.get_or_init(Observer::default).clone()
    }

    fn log(&self) -> MutexGuard<'_, Option<Log>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Starts a record.
    pub fn begin(&self, territory: Territory) {
        // The lock is never held across a call that the supervisor must answer.
        let log = Log::new(territory);
        *self.log() = Some(log);
    }

    /// Ends the record.
    pub fn end(&self) -> Observation {
        let log = self.log().take();
        log.expect("a record was begun").finish()
    }
}

/// Does `work` on a thread of its own under watch, and tells what it and its processes did meanwhile, if that can be seen.
pub fn watch<T: Send>(territory: Territory, work: impl FnOnce() -> T + Send) -> (T, Option<Observation>) {
    let watched = || {
        let Ok(observer) = Observer::attach() else { return (work(), None) };
        observer.begin(territory);
        (work(), Some(observer.end()))
    };
    std::thread::scope(|scope| scope.spawn(watched).join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
}

/// Whether there is any use in a declaration.
pub fn needs_declarations() -> bool {
    DECLARED.get().is_some()
}

/// Says that a built-in is about to do this, for a system on which that cannot be seen.
pub fn declare(path: &Path, usage: Use) {
    if let Some(observer) = DECLARED.get()
        && let Some(log) = &mut *observer.log()
    {
        // `mkdir -p` and `split-file` start with the first folder that is missing.
        let first_missing = path.ancestors().take_while(|folder| !folder.exists()).last();
        log.note(first_missing.filter(|_| usage == Use::Make).unwrap_or(path), usage);
    }
}

/// Says that something is about to run whose inputs no one can declare.
pub fn declare_unknown() {
    if let Some(observer) = DECLARED.get()
        && let Some(log) = &mut *observer.log()
    {
        log.go_blind();
    }
}
