//! `mmap`. A mapping is an object in checked memory, so one of a file is a copy.
//!
//! The copy agrees with what the program itself reads and writes through descriptors. It does not see what another
//! process writes, and reaches the file only at such a read, at `msync`, `fsync` or `munmap`, and at the end.

use std::fs::File;
use std::io::Seek;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::rc::Rc;

use flint_ir::Align;
use rustix::fs::OFlags;
use rustix::io::Errno;

use super::descriptors::position;
use super::process::PAGE_SIZE;
use crate::library::{Call, Function, MINUS_ONE};
use crate::machine::Machine;
use crate::memory::Origin;
use crate::{Result, fault};

const READABLE: i32 = 1;
const WRITABLE: i32 = 2;
const SHARED: i32 = 1;
const PRIVATE: i32 = 2;
const ANONYMOUS: i32 = 0x20;
/// `MAP_NORESERVE`, `MAP_POPULATE` and `MAP_STACK`, which only advise.
const ADVICE: i32 = 0x4000 | 0x8000 | 0x20000;

#[derive(Clone)]
pub(crate) struct Mapping {
    address: u64,
    size: u64,
    is_writable: bool,
    source: Option<Source>,
}

#[derive(Clone)]
struct Source {
    file: Rc<File>,
    /// The device and the inode.
    identity: (u64, u64),
    offset: u64,
    is_shared: bool,
}

fn identity_of(file: &File) -> Result<(u64, u64)> {
    let metadata = file.metadata()?;
    Ok((metadata.dev(), metadata.ino()))
}

fn whole_pages(size: u64) -> u64 {
    size.div_ceil(PAGE_SIZE).saturating_mul(PAGE_SIZE)
}

pub(super) fn find(name: &str) -> Option<Function> {
    Some(match name {
        "mmap" => |m, c| {
            let mapped = m.map(c);
            m.unless_failed(mapped, MINUS_ONE)
        },
        "mremap" => |m, c| {
            let moved = m.remap(c[0], c[1], c[2], c.int(3));
            m.unless_failed(moved, MINUS_ONE)
        },
        "munmap" => |m, c| m.unmap(c[0], c[1]).map(|()| 0),
        "msync" => |m, c| {
            let holds = |mapping: &&Mapping| c[0].wrapping_sub(mapping.address) < mapping.size;
            m.store_mapping(m.library.mappings.iter().find(holds).ok_or(Errno::NOMEM)?).map(|()| 0)
        },
        _ => return None,
    })
}

impl Machine<'_, '_> {
    fn map(&mut self, call: &Call) -> Result<u64> {
        self.require_linux(call)?;
        let (protection, flags) = (call.int(2), call.int(3));
        if protection & !WRITABLE != READABLE && protection != WRITABLE {
            return fault(format!("the protection {protection:#x} of mmap is not supported"));
        } else if flags & !(SHARED | PRIVATE | ANONYMOUS | ADVICE) != 0 {
            return fault(format!("the flags {flags:#x} of mmap are not supported"));
        }
        let (is_writable, offset) = (protection & WRITABLE != 0, position(call.signed(5))?);
        if flags & (SHARED | PRIVATE) == 0 || !offset.is_multiple_of(PAGE_SIZE) {
            return Err(Errno::INVAL.into());
        } else if flags & ANONYMOUS != 0 {
            return self.add_mapping(call[1], is_writable, None);
        }
        let (file, is_shared) = (self.library.descriptors.file(call.int(4), Errno::NODEV)?, flags & SHARED != 0);
        let access = self.status_flags(call.int(4))?;
        if access.contains(OFlags::WRONLY) || is_shared && is_writable && !access.contains(OFlags::RDWR) {
            return Err(Errno::ACCESS.into());
        }
        self.add_mapping(call[1], is_writable, Some(Source { identity: identity_of(&file)?, file, offset, is_shared }))
    }

    fn add_mapping(&mut self, size: u64, is_writable: bool, source: Option<Source>) -> Result<u64> {
        let size = whole_pages(size);
        if size == 0 {
            return Err(Errno::INVAL.into());
        }
        let address = self.memory.allocate(size, Align::covering(PAGE_SIZE), Origin::Variable).ok_or(Errno::NOMEM)?;
        if let Some(source) = &source {
            self.store_mappings_of(&source.file)?;
            let present = source.file.metadata()?.len().saturating_sub(source.offset).min(size);
            source.file.read_exact_at(self.memory.bytes_mut(address, present)?, source.offset)?;
        }
        if !is_writable {
            self.memory.protect(address);
        }
        self.library.mappings.push(Mapping { address, size, is_writable, source });
        Ok(address)
    }

    fn index_of_mapping(&self, address: u64, size: u64) -> Result<usize> {
        let is_it = |mapping: &Mapping| mapping.address == address && mapping.size == whole_pages(size);
        match self.library.mappings.iter().rposition(is_it) {
            Some(index) => Ok(index),
            None => fault("a range is not the whole of a live result of mmap"),
        }
    }

    fn unmap(&mut self, address: u64, size: u64) -> Result<()> {
        let index = self.index_of_mapping(address, size)?;
        let mapping = self.library.mappings.swap_remove(index);
        self.store_mapping(&mapping)?;
        self.memory.release(address, Origin::Freed);
        Ok(())
    }

    /// An object cannot change its size, so this succeeds only if the mapping may move.
    fn remap(&mut self, old: u64, old_size: u64, size: u64, flags: i32) -> Result<u64> {
        const MAY_MOVE: i32 = 1;
        let mapping = self.library.mappings[self.index_of_mapping(old, old_size)?].clone();
        match flags {
            0 => return Err(Errno::NOMEM.into()),
            MAY_MOVE => {}
            _ => return fault(format!("the flags {flags:#x} of mremap are not supported")),
        }
        let new = self.add_mapping(size, mapping.is_writable, mapping.source)?;
        if mapping.is_writable {
            self.memory.copy(new, old, mapping.size.min(whole_pages(size)))?;
        }
        self.unmap(old, old_size).map(|()| new)
    }

    /// Writes a mapping to its file, if it is one whose changes go there. The file does not grow.
    fn store_mapping(&self, mapping: &Mapping) -> Result<()> {
        if let Some(source) = &mapping.source
            && source.is_shared
            && mapping.is_writable
        {
            let present = source.file.metadata()?.len().saturating_sub(source.offset).min(mapping.size);
            source.file.write_all_at(self.memory.bytes(mapping.address, present)?, source.offset)?;
        }
        Ok(())
    }

    pub(super) fn store_all_mappings(&self) -> Result<()> {
        self.library.mappings.iter().try_for_each(|mapping| self.store_mapping(mapping))
    }

    /// The shared mappings of a file, each with its offset.
    fn mappings_of(&self, file: &File) -> Result<Vec<(Mapping, u64)>> {
        let mut found = Vec::new();
        if self.library.mappings.is_empty() {
            return Ok(found);
        }
        let identity = identity_of(file)?;
        for mapping in &self.library.mappings {
            if let Some(source) =
                mapping.source.as_ref().filter(|source| source.is_shared && source.identity == identity)
            {
                found.push((mapping.clone(), source.offset));
            }
        }
        Ok(found)
    }

    /// Before a file is read.
    pub(super) fn store_mappings_of(&self, file: &File) -> Result<()> {
        self.mappings_of(file)?.iter().try_for_each(|(mapping, _)| self.store_mapping(mapping))
    }

    /// After these bytes were written to a file: at a position, or else just before where it stands.
    pub(super) fn update_mappings_of(&mut self, mut file: &File, bytes: &[u8], at: Option<u64>) -> Result<()> {
        for (mapping, offset) in self.mappings_of(file)? {
            let at = match at {
                Some(at) => at,
                None => file.stream_position()?.saturating_sub(bytes.len() as u64),
            };
            let (start, end) = (at.max(offset), (at + bytes.len() as u64).min(offset + mapping.size));
            if start < end {
                let changed = &bytes[(start - at) as usize..(end - at) as usize];
                self.memory.overwrite(mapping.address + (start - offset), changed)?;
            }
        }
        Ok(())
    }
}
