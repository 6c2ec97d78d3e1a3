//! A copy of a large library's code in huge pages, which all the servers of a run share.
//!
//! A fork starts with none of its code mapped, and LLVM's tools spend a quarter of a short command in the page faults that
//! map it again. With 2 MiB pages, a few dozen faults do the work of many hundreds.
//!
//! The one `unsafe` block maps the copy, because only a mapping can ask for huge pages.
#![allow(unsafe_code)]

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::os::fd::AsRawFd;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock, Mutex};

use rustix::mm::{MapFlags, ProtFlags};

use crate::sys::maps::Mapping;
use crate::sys::stamp::Stamp;
use crate::sys::{self, text};

const HUGE_PAGE: u64 = 2 << 20;
/// Less code than this has too few faults to matter, and more would take too much memory.
const SIZES: std::ops::Range<u64> = 16 << 20..512 << 20;
/// A worker holds on to no more copies than this, as when a library is rebuilt again and again.
const MOST_COPIES: usize = 4;
const MADV_COLLAPSE: libc::c_int = 25;

/// By name. `None` if the system gives no huge pages.
static COPIES: LazyLock<Mutex<HashMap<String, Option<Arc<File>>>>> = LazyLock::new(Mutex::default);

/// The whole huge pages within one mapping of code.
pub struct Stretch {
    pub address: u64,
    pub size: u64,
    file: PathBuf,
    stamp: Stamp,
    offset: u64,
}

impl Stretch {
    /// The stretch of `mapping`, if it is worth copying and lies alike in every process.
    pub fn of(mapping: &Mapping<'_>) -> Option<Stretch> {
        let address = mapping.range.start.next_multiple_of(HUGE_PAGE);
        let size = (mapping.range.end / HUGE_PAGE * HUGE_PAGE).checked_sub(address)?;
        let offset = mapping.offset + (address - mapping.range.start);
        if mapping.permissions != b"r-xp"
            || mapping.is_patched
            || !SIZES.contains(&size)
            || !offset.is_multiple_of(HUGE_PAGE)
        {
            return None;
        }
        let file = mapping.file()?;
        let stamp = Stamp::of(&file).filter(|stamp| stamp.identity().1 == mapping.inode)?;
        Some(Stretch { address, size, file, stamp, offset })
    }

    /// The copy, if a worker that shares `folder` has one. If none has, makes it if that is wanted.
    pub fn copy(&self, folder: &Path, may_make: bool) -> Option<Arc<File>> {
        let name =
            format!("code-{:016x}", text::stable_hash(format!("{:?}", (self.stamp, self.offset, self.size)).bytes()));
        // Another stage of the pipeline may be making it, and need not be waited for.
        let mut copies = COPIES.try_lock().ok()?;
        if let Some(known) = copies.get(&name) {
            return known.clone();
        }
        // The link leads to a descriptor of the worker that made the copy. The name shows that it still is that copy.
        let link = folder.join(&name);
        let is_the_copy = |file: &File| {
            let path = std::fs::read_link(format!("/proc/self/fd/{}", file.as_raw_fd()));
            path.is_ok_and(|path| path.to_string_lossy().contains(&name))
        };
        let copy = match File::open(&link).ok().filter(is_the_copy) {
            Some(file) => Some(file),
            None if may_make && copies.len() < MOST_COPIES => {
                // Only one worker goes on from here, and the others find its link later.
                File::create_new(link.with_extension("claim")).ok()?;
                self.make(&name, &link).ok()
            }
            None => return None,
        };
        copies.entry(name).or_insert(copy.map(Arc::new)).clone()
    }

    fn make(&self, name: &str, link: &Path) -> io::Result<File> {
        let mut copy = File::from(rustix::fs::memfd_create(name, rustix::fs::MemfdFlags::CLOEXEC)?);
        copy.set_len(self.size)?;
        // The system collapses only a range that has a page.
        for offset in (0..self.size).step_by(HUGE_PAGE as usize) {
            copy.write_all_at(&[0], offset)?;
        }
        collapse(&copy, self.size as usize)?;
        let mut library = File::open(&self.file)?;
        library.seek(SeekFrom::Start(self.offset))?;
        let copied = io::copy(&mut (&library).take(self.size), &mut copy)?;
        if copied != self.size || Stamp::from(&library.metadata()?) != self.stamp {
            return Err(io::Error::other("the library has changed"));
        }
        sys::symlink(format!("/proc/{}/fd/{}", std::process::id(), copy.as_raw_fd()), link)?;
        Ok(copy)
    }
}

/// Gives a file in memory huge pages. Linux 6.1 and later do so whatever the administrator's default is.
fn collapse(file: &File, size: usize) -> io::Result<()> {
    let room = size + HUGE_PAGE as usize;
    // SAFETY: the file is mapped within a new reservation of our own, which nothing reads and which is then given back.
    unsafe {
        let start = rustix::mm::mmap_anonymous(std::ptr::null_mut(), room, ProtFlags::empty(), MapFlags::PRIVATE)?;
        let aligned = start.map_addr(|address| address.next_multiple_of(HUGE_PAGE as usize));
        let mapped = rustix::mm::mmap(aligned, size, ProtFlags::READ, MapFlags::SHARED | MapFlags::FIXED, file, 0);
        let is_collapsed = mapped.is_ok() && libc::madvise(aligned, size, MADV_COLLAPSE) == 0;
        rustix::mm::munmap(start, room)?;
        if is_collapsed { Ok(()) } else { Err(io::ErrorKind::Unsupported.into()) }
    }
}
