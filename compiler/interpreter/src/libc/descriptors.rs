//! File descriptors.
//!
//! The numbers are the program's own. It cannot name a descriptor of the host, and what it leaves open is closed
//! when the table is dropped.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom, Write};
use std::os::unix::fs::FileExt;
use std::rc::Rc;

use rustix::fs::{Mode, OFlags};
use rustix::io::Errno;

use crate::library::{Call, Function};
use crate::machine::Machine;
use crate::{Result, Streams, fault};

/// It is below the usual limit of a process, so that the host keeps some for itself.
pub(super) const MAX_DESCRIPTORS: usize = 512;
/// Standard output is written when this much is waiting.
const BUFFER_SIZE: usize = 1 << 16;

/// What a descriptor stands for.
#[derive(Clone)]
pub(super) enum Channel {
    Input,
    Output,
    Error,
    File(Rc<File>),
}

struct Descriptor {
    channel: Channel,
    /// The program can only set and read this, since it starts no other.
    closes_on_exec: bool,
}

pub(crate) struct Descriptors<'s> {
    standard: Streams<'s>,
    /// Standard output that has not been written yet.
    waiting: Vec<u8>,
    table: Vec<Option<Descriptor>>,
}

impl<'s> Descriptors<'s> {
    pub fn new(standard: Streams<'s>) -> Descriptors<'s> {
        let table = [Channel::Input, Channel::Output, Channel::Error]
            .map(|channel| Some(Descriptor { channel, closes_on_exec: false }));
        Descriptors { standard, waiting: Vec::new(), table: table.into() }
    }

    pub(super) fn flush_output(&mut self) -> Result<()> {
        let stdout = &mut self.standard.stdout;
        let written = stdout.write_all(&self.waiting).and_then(|()| stdout.flush());
        self.waiting.clear();
        written.or_else(|error| fault(format!("cannot write standard output: {error}")))
    }

    fn entry(&mut self, number: i32) -> Result<&mut Descriptor> {
        Ok(self.table.get_mut(number as usize).and_then(Option::as_mut).ok_or(Errno::BADF)?)
    }

    pub(super) fn channel(&mut self, number: i32) -> Result<Channel> {
        Ok(self.entry(number)?.channel.clone())
    }

    /// The standard streams act as pipes, for which an operation on files fails with `otherwise`.
    pub(super) fn file(&mut self, number: i32, otherwise: Errno) -> Result<Rc<File>> {
        match self.channel(number)? {
            Channel::File(file) => Ok(file),
            _ => Err(otherwise.into()),
        }
    }

    /// Takes the first free number from `least` on.
    pub(super) fn add(&mut self, channel: Channel, least: usize) -> Result<i32> {
        let is_free = |&number: &usize| self.table.get(number).is_none_or(Option::is_none);
        let number = (least..MAX_DESCRIPTORS).find(is_free).ok_or(Errno::MFILE)?;
        self.replace(number as i32, channel)
    }

    pub(super) fn replace(&mut self, number: i32, channel: Channel) -> Result<i32> {
        let index = number as usize;
        if index >= MAX_DESCRIPTORS {
            return Err(Errno::BADF.into());
        }
        self.table.resize_with(self.table.len().max(index + 1), || None);
        self.table[index] = Some(Descriptor { channel, closes_on_exec: false });
        Ok(number)
    }

    pub(super) fn close(&mut self, number: i32) -> Result<()> {
        self.entry(number)?;
        self.table[number as usize] = None;
        Ok(())
    }

    pub(super) fn seek(&mut self, number: i32, offset: i64, whence: i32) -> Result<u64> {
        let file = self.file(number, Errno::SPIPE)?;
        let place = match whence {
            0 if offset >= 0 => SeekFrom::Start(offset as u64),
            1 => SeekFrom::Current(offset),
            2 => SeekFrom::End(offset),
            _ => return Err(Errno::INVAL.into()),
        };
        Ok((&*file).seek(place)?)
    }
}

const CLOSE_ON_EXEC: i32 = 0o2000000;
/// `O_TMPFILE`, which even on Linux a file system may refuse.
const NAMELESS: i32 = 0o20000000;
#[cfg(target_os = "linux")]
const NAMELESS_ON_HOST: Option<OFlags> = Some(OFlags::TMPFILE);
#[cfg(not(target_os = "linux"))]
const NAMELESS_ON_HOST: Option<OFlags> = None;

pub(super) fn find(name: &str) -> Option<Function> {
    Some(match name {
        "open" | "__open_2" | "__open64_2" => |m, c| {
            let number = m.open(&m.text(c[0])?, m.open_flags(c, c.int(1))?, Mode::from_bits_truncate(c[2] as _))?;
            m.library.descriptors.entry(number)?.closes_on_exec = c.int(1) & CLOSE_ON_EXEC != 0;
            Ok(number as u64)
        },
        "creat" => |m, c| {
            let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::TRUNC;
            Ok(m.open(&m.text(c[0])?, flags, Mode::from_bits_truncate(c[1] as _))? as u64)
        },
        "close" => |m, c| m.library.descriptors.close(c.int(0)).map(|()| 0),
        "dup" => |m, c| m.duplicate(c.int(0), 0, false),
        "dup2" => |m, c| {
            let channel = m.library.descriptors.channel(c.int(0))?;
            Ok(m.library.descriptors.replace(c.int(1), channel)? as u64)
        },
        "read" => |m, c| m.read_into_memory(c, None),
        "pread" => |m, c| m.read_into_memory(c, Some(position(c.signed(3))?)),
        "write" => |m, c| m.write_from_memory(c, None),
        "pwrite" => |m, c| m.write_from_memory(c, Some(position(c.signed(3))?)),
        "lseek" => |m, c| m.library.descriptors.seek(c.int(0), c.signed(1), c.int(2)),
        "ftruncate" => |m, c| {
            m.library.descriptors.file(c.int(0), Errno::INVAL)?.set_len(position(c.signed(1))?)?;
            Ok(0)
        },
        "fsync" | "fdatasync" => |m, c| {
            let file = m.library.descriptors.file(c.int(0), Errno::INVAL)?;
            m.store_mappings_of(&file)?;
            file.sync_all()?;
            Ok(0)
        },
        "isatty" => |m, c| {
            let is_terminal = m.library.descriptors.file(c.int(0), Errno::NOTTY).and_then(|file| {
                if std::io::IsTerminal::is_terminal(&*file) { Ok(1) } else { Err(Errno::NOTTY.into()) }
            });
            m.unless_failed(is_terminal, 0)
        },
        "fcntl" => |m, c| m.control(c),
        _ => return None,
    })
}

/// A place in a file.
pub(super) fn position(offset: i64) -> Result<u64> {
    Ok(u64::try_from(offset).or(Err(Errno::INVAL))?)
}

impl Machine<'_, '_> {
    /// The flags of `open`, as the module's target numbers them, and as the host does.
    fn known_open_flags(&self) -> [(i32, OFlags); 14] {
        use flint_ir::Architecture::{AArch64, Arm, PowerPc64, UnusualAArch64};
        let (directory, no_follow, large_file) = match self.module.triple.architecture() {
            Arm(_) | AArch64 | UnusualAArch64 => (0o40000, 0o100000, 0o400000),
            PowerPc64 => (0o40000, 0o100000, 0o200000),
            _ => (0o200000, 0o400000, 0o100000),
        };
        [
            (0o1, OFlags::WRONLY),
            (0o2, OFlags::RDWR),
            (0o100, OFlags::CREATE),
            (0o200, OFlags::EXCL),
            (0o400, OFlags::NOCTTY),
            (0o1000, OFlags::TRUNC),
            (0o2000, OFlags::APPEND),
            (0o4000, OFlags::NONBLOCK),
            (0o10000, OFlags::SYNC),
            (0o4000000, OFlags::SYNC),
            (directory, OFlags::DIRECTORY),
            (no_follow, OFlags::NOFOLLOW),
            (large_file, OFlags::empty()),
            (CLOSE_ON_EXEC, OFlags::empty()),
        ]
    }

    fn open_flags(&self, call: &Call, mut bits: i32) -> Result<OFlags> {
        self.require_linux(call)?;
        let mut flags = OFlags::empty();
        if bits & NAMELESS != 0 {
            flags = NAMELESS_ON_HOST.ok_or(Errno::OPNOTSUPP)?;
            bits &= !NAMELESS;
        }
        for (bit, flag) in self.known_open_flags() {
            if bits & bit != 0 {
                flags |= flag;
                bits &= !bit;
            }
        }
        if bits == 0 { Ok(flags) } else { fault(format!("the flags {bits:#o} of '@{}' are not supported", call.name)) }
    }

    /// What a path stands for. The names of descriptors stand for the program's.
    pub(super) fn open_channel(&mut self, path: &[u8], flags: OFlags, mode: Mode) -> Result<Channel> {
        let own = match path {
            b"/dev/stdin" => Some(0),
            b"/dev/stdout" => Some(1),
            b"/dev/stderr" => Some(2),
            _ => {
                let digits = path.strip_prefix(b"/dev/fd/").or(path.strip_prefix(b"/proc/self/fd/"));
                digits.and_then(|digits| str::from_utf8(digits).ok()?.parse().ok())
            }
        };
        if let Some(number) = own {
            return self.library.descriptors.channel(number).or(Err(Errno::NOENT.into()));
        }
        // Another thread of the host may start a process at any time.
        let file = rustix::fs::open(self.resolve(path)?, flags | OFlags::CLOEXEC, mode)?;
        Ok(Channel::File(Rc::new(file.into())))
    }

    pub(super) fn open(&mut self, path: &[u8], flags: OFlags, mode: Mode) -> Result<i32> {
        let channel = self.open_channel(path, flags, mode)?;
        self.library.descriptors.add(channel, 0)
    }

    fn duplicate(&mut self, number: i32, least: usize, closes_on_exec: bool) -> Result<u64> {
        let descriptors = &mut self.library.descriptors;
        let channel = descriptors.channel(number)?;
        let copy = descriptors.add(channel, least)?;
        descriptors.entry(copy)?.closes_on_exec = closes_on_exec;
        Ok(copy as u64)
    }

    /// Reads once: at a position, or else where the descriptor stands.
    pub(super) fn read_descriptor(&mut self, number: i32, buffer: &mut [u8], at: Option<u64>) -> Result<usize> {
        match (self.library.descriptors.channel(number)?, at) {
            (Channel::File(file), _) => {
                self.store_mappings_of(&file)?;
                Ok(match at {
                    Some(at) => file.read_at(buffer, at)?,
                    None => (&*file).read(buffer)?,
                })
            }
            (_, Some(_)) => Err(Errno::SPIPE.into()),
            (Channel::Input, None) => {
                // Whoever is to answer has to see the question.
                self.library.descriptors.flush_output()?;
                Ok(self.library.descriptors.standard.stdin.read(buffer)?)
            }
            (Channel::Output | Channel::Error, None) => Err(Errno::BADF.into()),
        }
    }

    /// Writes all the bytes: at a position, or else where the descriptor stands.
    pub(super) fn write_descriptor(&mut self, number: i32, bytes: &[u8], at: Option<u64>) -> Result<()> {
        let descriptors = &mut self.library.descriptors;
        match (descriptors.channel(number)?, at) {
            (Channel::File(file), _) => {
                match at {
                    Some(at) => file.write_all_at(bytes, at)?,
                    None => (&*file).write_all(bytes)?,
                }
                self.update_mappings_of(&file, bytes, at)
            }
            (_, Some(_)) => Err(Errno::SPIPE.into()),
            (Channel::Input, None) => Err(Errno::BADF.into()),
            (Channel::Output, None) => {
                descriptors.waiting.extend_from_slice(bytes);
                if descriptors.waiting.len() >= BUFFER_SIZE { descriptors.flush_output() } else { Ok(()) }
            }
            (Channel::Error, None) => {
                descriptors.flush_output()?;
                Ok(descriptors.standard.stderr.write_all(bytes)?)
            }
        }
    }

    /// How much of a request to read. One byte more than fits is enough to show an overrun.
    pub(super) fn readable_size(&self, buffer: u64, size: u64) -> usize {
        size.min(self.memory.rest(buffer).len() as u64 + 1) as usize
    }

    fn read_into_memory(&mut self, call: &Call, at: Option<u64>) -> Result<u64> {
        let mut bytes = vec![0; self.readable_size(call[1], call[2])];
        let count = self.read_descriptor(call.int(0), &mut bytes, at)?;
        self.memory.write(call[1], &bytes[..count])?;
        Ok(count as u64)
    }

    fn write_from_memory(&mut self, call: &Call, at: Option<u64>) -> Result<u64> {
        let bytes = self.memory.bytes(call[1], call[2])?.to_vec();
        self.write_descriptor(call.int(0), &bytes, at).map(|()| call[2])
    }

    /// `fcntl`
    fn control(&mut self, call: &Call) -> Result<u64> {
        const DUPLICATE: i32 = 0;
        const GET_DESCRIPTOR_FLAGS: i32 = 1;
        const SET_DESCRIPTOR_FLAGS: i32 = 2;
        const GET_STATUS_FLAGS: i32 = 3;
        const DUPLICATE_CLOSING_ON_EXEC: i32 = 1030;
        self.require_linux(call)?;
        let number = call.int(0);
        match call.int(1) {
            DUPLICATE => self.duplicate(number, call.int(2) as usize, false),
            DUPLICATE_CLOSING_ON_EXEC => self.duplicate(number, call.int(2) as usize, true),
            GET_DESCRIPTOR_FLAGS => Ok(self.library.descriptors.entry(number)?.closes_on_exec.into()),
            SET_DESCRIPTOR_FLAGS => {
                self.library.descriptors.entry(number)?.closes_on_exec = call[2] & 1 != 0;
                Ok(0)
            }
            GET_STATUS_FLAGS => {
                let flags = self.status_flags(number)?;
                let known = self.known_open_flags().into_iter().filter(|known| flags.intersects(known.1));
                Ok(known.map(|known| known.0 as u64).sum())
            }
            command if let Some(command) = super::locks::Command::from_number(command) => {
                let file = self.library.descriptors.file(number, Errno::INVAL)?;
                self.lock(call, &file, command)
            }
            command => fault(format!("the command {command} of fcntl is not supported")),
        }
    }

    /// How a descriptor was opened.
    pub(super) fn status_flags(&mut self, number: i32) -> Result<OFlags> {
        Ok(match self.library.descriptors.channel(number)? {
            Channel::Input => OFlags::RDONLY,
            Channel::Output | Channel::Error => OFlags::WRONLY,
            Channel::File(file) => rustix::fs::fcntl_getfl(&*file)?,
        })
    }
}
