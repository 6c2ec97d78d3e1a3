//! What a process hands down to its children besides variables: resource limits and the file mode mask.

use std::io;
use std::sync::atomic::{AtomicU32, Ordering};

use rustix::fs::Mode;
use rustix::process::{Rlimit, getrlimit, setrlimit};
use serde::{Deserialize, Serialize};

/// Something whose use can be limited. The names are those of `setrlimit`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum Resource {
    As,
    Core,
    Cpu,
    Data,
    Fsize,
    Memlock,
    Nofile,
    Nproc,
    Rss,
    Stack,
}

/// A limit on a resource. `None` is no limit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Limit {
    pub resource: Resource,
    pub soft: Option<u64>,
    pub hard: Option<u64>,
}

impl Resource {
    fn for_system(self) -> rustix::process::Resource {
        use rustix::process::Resource as System;
        match self {
            Resource::As => System::As,
            Resource::Core => System::Core,
            Resource::Cpu => System::Cpu,
            Resource::Data => System::Data,
            Resource::Fsize => System::Fsize,
            Resource::Memlock => System::Memlock,
            Resource::Nofile => System::Nofile,
            Resource::Nproc => System::Nproc,
            Resource::Rss => System::Rss,
            Resource::Stack => System::Stack,
        }
    }

    /// The limit that this process has.
    pub fn limit(self) -> Limit {
        let Rlimit { current, maximum } = getrlimit(self.for_system());
        Limit { resource: self, soft: current, hard: maximum }
    }
}

impl Limit {
    /// Sets the limit for this process and those that it starts from now on.
    pub fn apply(self) -> io::Result<()> {
        Ok(setrlimit(self.resource.for_system(), Rlimit { current: self.soft, maximum: self.hard })?)
    }

    /// Fails if a child of this process could not set the limit.
    pub fn check(self) -> io::Result<()> {
        let (own, size) = (self.resource.limit(), |bound: Option<u64>| bound.unwrap_or(u64::MAX));
        if size(self.soft) > size(self.hard) {
            return Err(rustix::io::Errno::INVAL.into());
        }
        if size(self.hard) <= size(own.hard) {
            return Ok(());
        }
        // Only the system knows who may raise a hard limit, and how far. Lowering it again is always allowed.
        Limit { hard: self.hard, ..own }.apply()?;
        own.apply()
    }
}

/// Raises the limit on open files as far as the system allows, if `count` more might pass it.
pub fn allow_open_files(count: usize) {
    const ALWAYS_OPEN: usize = 64;
    let (limit, wanted) = (Resource::Nofile.limit(), (count + ALWAYS_OPEN) as u64);
    if limit.soft.is_some_and(|soft| soft < wanted) {
        let _ = Limit { soft: Some(wanted.min(limit.hard.unwrap_or(wanted))), ..limit }.apply();
    }
}

const NOTICED: [Resource; 5] = [Resource::As, Resource::Cpu, Resource::Data, Resource::Fsize, Resource::Stack];

/// Our limits, but for those that differ with the size of the machine or of the run.
pub fn limits_that_tests_notice() -> [Option<u64>; 5] {
    NOTICED.map(|resource| resource.limit().soft)
}

/// Takes on the [`limits_that_tests_notice`] of another process.
pub fn adopt_limits(limits: [Option<u64>; 5]) -> io::Result<()> {
    for (resource, soft) in NOTICED.into_iter().zip(limits) {
        Limit { soft, ..resource.limit() }.apply()?;
    }
    Ok(())
}

const UNKNOWN_MASK: u32 = u32::MAX;
static MASK: AtomicU32 = AtomicU32::new(UNKNOWN_MASK);

/// Sets the file mode mask of this process, and returns the one before.
pub fn set_umask(mask: u32) -> u32 {
    MASK.store(mask, Ordering::Relaxed);
    rustix::process::umask(Mode::from_bits_truncate(mask as _)).bits() as _
}

/// The file mode mask. The system tells it only in exchange for another, so the first call must come before any thread
/// that makes files.
pub fn umask() -> u32 {
    if MASK.load(Ordering::Relaxed) == UNKNOWN_MASK {
        set_umask(set_umask(0o077));
    }
    MASK.load(Ordering::Relaxed)
}
