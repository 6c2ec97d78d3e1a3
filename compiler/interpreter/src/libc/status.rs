//! `stat`, whose structure each architecture lays out in its own way.

use std::fs::{self, Metadata};
use std::os::unix::fs::MetadataExt;

use flint_ir::Architecture;

use super::descriptors::Channel;
use crate::Result;
use crate::library::{Call, Function};
use crate::machine::Machine;

/// The size of a `struct stat`, and the offset and size of each field that is not the same in all.
struct Layout {
    size: u64,
    links: (u64, u64),
    mode: (u64, u64),
    user: (u64, u64),
    group: (u64, u64),
    special_device: (u64, u64),
    block_size: (u64, u64),
}

const X86_64: Layout = Layout {
    size: 144,
    links: (16, 8),
    mode: (24, 4),
    user: (28, 4),
    group: (32, 4),
    special_device: (40, 8),
    block_size: (56, 8),
};

/// That of the 64-bit architectures that came to Linux later.
const GENERIC: Layout = Layout {
    size: 128,
    links: (20, 4),
    mode: (16, 4),
    user: (24, 4),
    group: (28, 4),
    special_device: (32, 8),
    block_size: (56, 4),
};

/// The mode of a pipe, which is what a standard stream looks like.
const PIPE: u64 = 0o010600;

pub(super) fn find(name: &str) -> Option<Function> {
    Some(match name {
        "stat" => |m, c| m.put_status(c, Some(fs::metadata(m.path(c[0])?)?)),
        "lstat" => |m, c| m.put_status(c, Some(fs::symlink_metadata(m.path(c[0])?)?)),
        "fstat" => |m, c| match m.library.descriptors.channel(c.int(0))? {
            Channel::File(file) => m.put_status(c, Some(file.metadata()?)),
            Channel::Input | Channel::Output | Channel::Error => m.put_status(c, None),
        },
        _ => return None,
    })
}

impl Machine<'_, '_> {
    fn put_status(&mut self, call: &Call, file: Option<Metadata>) -> Result<u64> {
        self.require_linux(call)?;
        let layout = match self.module.triple.architecture() {
            _ if self.pointer_size() != 8 => return self.not_for_target(call),
            _ if self.module.triple.is_empty() => X86_64,
            Architecture::X86_64 => X86_64,
            Architecture::AArch64 | Architecture::RiscV64 | Architecture::LoongArch64 => GENERIC,
            _ => return self.not_for_target(call),
        };
        let fields: &[((u64, u64), u64)] = match file {
            None => &[(layout.mode, PIPE), (layout.links, 1), (layout.block_size, 4096)],
            Some(file) => &[
                ((0, 8), file.dev()),
                ((8, 8), file.ino()),
                (layout.links, file.nlink()),
                (layout.mode, file.mode().into()),
                (layout.user, file.uid().into()),
                (layout.group, file.gid().into()),
                (layout.special_device, file.rdev()),
                ((48, 8), file.size()),
                (layout.block_size, file.blksize()),
                ((64, 8), file.blocks()),
                ((72, 8), file.atime() as u64),
                ((80, 8), file.atime_nsec() as u64),
                ((88, 8), file.mtime() as u64),
                ((96, 8), file.mtime_nsec() as u64),
                ((104, 8), file.ctime() as u64),
                ((112, 8), file.ctime_nsec() as u64),
            ],
        };
        self.memory.bytes_mut(call[1], layout.size)?.fill(0);
        for &((offset, size), value) in fields {
            self.memory.store(call[1] + offset, size, &[value])?;
        }
        Ok(0)
    }
}
