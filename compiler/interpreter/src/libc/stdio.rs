//! The functions on a `FILE`, but for those that take a format.

use std::rc::Rc;

use rustix::fs::{Mode, OFlags};
use rustix::io::Errno;

use super::descriptors::Channel;
use super::streams::{Buffering, Flag, Standard, Stream};
use crate::library::{Call, Function, MINUS_ONE};
use crate::machine::Machine;
use crate::{Result, fault};

/// A new file may be read and written by all whom the mask lets.
const NEW_FILE: Mode = Mode::from_bits_truncate(0o666);
/// `getline` fails on a line that no block could hold.
const LONGEST_LINE: usize = 1 << 30;
const FROM_START: i32 = 0;
const FROM_END: i32 = 2;

/// The flags that a mode such as "rb+" stands for. As in glibc, letters that mean nothing are skipped.
fn flags_of(mode: &[u8]) -> Result<OFlags> {
    let (access, mut flags) = match mode.first() {
        Some(b'r') => (OFlags::RDONLY, OFlags::empty()),
        Some(b'w') => (OFlags::WRONLY, OFlags::CREATE | OFlags::TRUNC),
        Some(b'a') => (OFlags::WRONLY, OFlags::CREATE | OFlags::APPEND),
        _ => return Err(Errno::INVAL.into()),
    };
    flags.set(OFlags::EXCL, mode.contains(&b'x'));
    Ok(flags | if mode.contains(&b'+') { OFlags::RDWR } else { access })
}

fn stream_on(descriptor: i32, flags: OFlags) -> Stream {
    Stream::new(descriptor, !flags.contains(OFlags::WRONLY), flags.intersects(OFlags::WRONLY | OFlags::RDWR))
}

pub(super) fn find(name: &str) -> Option<Function> {
    Some(match name {
        "fopen" => |m, c| {
            let flags = flags_of(&m.text(c[1])?)?;
            let descriptor = m.open(&m.text(c[0])?, flags, NEW_FILE)?;
            let stream = m.start_stream(descriptor, flags);
            m.add_stream(stream)
        },
        "fdopen" => |m, c| m.open_descriptor(c.int(0), flags_of(&m.text(c[1])?)?),
        "freopen" => |m, c| m.reopen(c[0], flags_of(&m.text(c[1])?)?, c[2]),
        "tmpfile" => |m, _| {
            let directory = m.variable("TMPDIR")?.filter(|directory| !directory.is_empty());
            let file = tempfile::tempfile_in(m.resolve(directory.as_deref().unwrap_or(b"/tmp"))?)?;
            let descriptor = m.library.descriptors.add(Channel::File(Rc::new(file)), 0)?;
            m.add_stream(stream_on(descriptor, OFlags::RDWR))
        },
        "fclose" => |m, c| {
            let descriptor = m.stream(c[0])?.descriptor;
            let flushed = m.flush_stream(c[0]);
            m.remove_stream(c[0]);
            flushed.and(m.library.descriptors.close(descriptor)).map(|()| 0)
        },
        "fflush" => |m, c| if c[0] == 0 { m.flush_streams() } else { m.flush_stream(c[0]) }.map(|()| 0),
        "setvbuf" => |m, c| match c.int(2) {
            0 => m.set_buffering(c[0], Buffering::Full),
            1 => m.set_buffering(c[0], Buffering::Lines),
            2 => m.set_buffering(c[0], Buffering::None),
            _ => Err(Errno::INVAL.into()),
        },
        "setbuf" => |m, c| m.set_buffering(c[0], if c[1] == 0 { Buffering::None } else { Buffering::Full }),
        "setlinebuf" => |m, c| m.set_buffering(c[0], Buffering::Lines),
        "fileno" => |m, c| Ok(m.stream(c[0])?.descriptor as u64),
        // The only thread always has the lock.
        "flockfile" | "ftrylockfile" | "funlockfile" => |m, c| m.stream(c[0]).map(|_| 0),

        "puts" => |m, c| m.write_standard(Standard::Output, &[&m.text(c[0])?[..], b"\n"].concat()),
        "fputs" => |m, c| m.write_stream(c[1], &m.text(c[0])?).map(|_| 1),
        "putchar" => |m, c| m.write_standard(Standard::Output, &[c[0] as u8]).map(|_| c[0] & 0xff),
        "putc" | "fputc" | "_IO_putc" => |m, c| m.write_stream(c[1], &[c[0] as u8]).map(|_| c[0] & 0xff),
        "__overflow" => |m, c| m.write_stream(c[0], &[c[1] as u8]).map(|_| c[1] & 0xff),
        "fwrite" => |m, c| {
            let bytes = m.memory.bytes(c[0], c[1].saturating_mul(c[2]))?.to_vec();
            let written = m.write_stream(c[3], &bytes);
            Ok(m.unless_failed(written, 0)?.checked_div(c[1]).unwrap_or(0))
        },

        "getchar" => |m, _| {
            let file = m.standard_stream(Standard::Input)?;
            Ok(m.read_byte(file)?.map_or(MINUS_ONE, u64::from))
        },
        "getc" | "fgetc" | "_IO_getc" | "__uflow" => |m, c| Ok(m.read_byte(c[0])?.map_or(MINUS_ONE, u64::from)),
        "ungetc" => |m, c| {
            if c.int(0) == -1 {
                return Ok(MINUS_ONE);
            }
            m.stream(c[1])?.unread.push_front(c[0] as u8);
            m.set_flag(c[1], Flag::Ended, false).map(|()| c[0] & 0xff)
        },
        "fgets" => |m, c| m.get_line(c[0], c.int(1), c[2]),
        "getline" => |m, c| m.get_growing_line(c, b'\n', c[2]),
        "getdelim" | "__getdelim" => |m, c| m.get_growing_line(c, c[2] as u8, c[3]),
        "fread" => |m, c| m.get_items(c[0], c[1], c[2], c[3]),
        "__fread_chk" => |m, c| m.get_items(c[0], c[2], c[3], c[4]),
        "__fgets_chk" => |m, c| m.get_line(c[0], c.int(2), c[3]),

        "fseek" | "fseeko" => |m, c| m.seek_stream(c[0], c.signed(1), c.int(2)).map(|()| 0),
        "ftell" | "ftello" => |m, c| m.stream_position(c[0]),
        "rewind" => {
            |m, c| m.set_flag(c[0], Flag::Failed, false).and_then(|()| m.seek_stream(c[0], 0, FROM_START)).map(|()| 0)
        }
        "fgetpos" => |m, c| {
            let position = m.stream_position(c[0])?;
            Ok(m.memory.store(c[1], 8, &[position]).map(|()| 0)?)
        },
        "fsetpos" => |m, c| m.seek_stream(c[0], m.memory.load_word(c[1], 8)? as i64, FROM_START).map(|()| 0),
        "feof" => |m, c| Ok(m.has_flag(c[0], Flag::Ended)?.into()),
        "ferror" => |m, c| Ok(m.has_flag(c[0], Flag::Failed)?.into()),
        "clearerr" => |m, c| m.clear_flags(c[0]).map(|()| 0),
        _ => return None,
    })
}

impl Machine<'_, '_> {
    fn clear_flags(&mut self, file: u64) -> Result<()> {
        self.set_flag(file, Flag::Ended, false)?;
        self.set_flag(file, Flag::Failed, false)
    }

    /// A stream that only appends starts at the end, if the file has one.
    fn start_stream(&mut self, descriptor: i32, flags: OFlags) -> Stream {
        if flags.contains(OFlags::APPEND | OFlags::WRONLY) {
            _ = self.library.descriptors.seek(descriptor, 0, FROM_END);
        }
        stream_on(descriptor, flags)
    }

    fn open_descriptor(&mut self, descriptor: i32, flags: OFlags) -> Result<u64> {
        let status = self.status_flags(descriptor)?;
        let (wanted, allowed) = (stream_on(descriptor, flags), stream_on(descriptor, status));
        if wanted.reads && !allowed.reads || wanted.writes && !allowed.writes {
            return Err(Errno::INVAL.into());
        }
        if let Channel::File(file) = self.library.descriptors.channel(descriptor)?
            && flags.contains(OFlags::APPEND)
        {
            rustix::fs::fcntl_setfl(&*file, status | OFlags::APPEND)?;
        }
        let stream = self.start_stream(descriptor, flags);
        self.add_stream(stream)
    }

    /// The stream keeps the number of its descriptor.
    fn reopen(&mut self, path: u64, flags: OFlags, file: u64) -> Result<u64> {
        if path == 0 {
            return fault("freopen without a path is not supported");
        }
        let flushed = self.flush_stream(file);
        self.unless_failed(flushed, ())?;
        let descriptor = self.stream(file)?.descriptor;
        let channel = self.open_channel(&self.text(path)?, flags, NEW_FILE);
        _ = self.library.descriptors.close(descriptor);
        // If the file cannot be opened, the stream must not use a number that the next one will get.
        *self.stream(file)? = Stream::new(-1, false, false);
        let descriptor = match descriptor {
            -1 => self.library.descriptors.add(channel?, 0)?,
            _ => self.library.descriptors.replace(descriptor, channel?)?,
        };
        *self.stream(file)? = self.start_stream(descriptor, flags);
        self.clear_flags(file).map(|()| file)
    }

    /// A buffer that the program offers is not used.
    fn set_buffering(&mut self, file: u64, buffering: Buffering) -> Result<u64> {
        self.write_unwritten(file)?;
        self.stream(file)?.buffering = buffering;
        Ok(0)
    }

    fn get_items(&mut self, buffer: u64, size: u64, count: u64, file: u64) -> Result<u64> {
        let bytes = self.read_stream(file, self.readable_size(buffer, size.saturating_mul(count)), None)?;
        self.memory.write(buffer, &bytes)?;
        Ok((bytes.len() as u64).checked_div(size).unwrap_or(0))
    }

    fn get_line(&mut self, buffer: u64, room: i32, file: u64) -> Result<u64> {
        if room <= 0 {
            return Ok(0);
        }
        let line = self.read_stream(file, self.readable_size(buffer, room as u64 - 1), Some(b'\n'))?;
        if line.is_empty() && room > 1 { Ok(0) } else { self.put_text(buffer, &line).map(|()| buffer) }
    }

    /// The call's first arguments point to a block and to its size.
    fn get_growing_line(&mut self, call: &Call, last: u8, file: u64) -> Result<u64> {
        let line = self.read_stream(file, LONGEST_LINE, Some(last))?;
        if line.is_empty() {
            return Ok(MINUS_ONE);
        }
        let (mut block, needed) = (self.word(call[0], 0)?, line.len() as u64 + 1);
        if block == 0 || self.word(call[1], 0)? < needed {
            block = self.realloc(block, needed)?;
            if block == 0 {
                return Ok(MINUS_ONE);
            }
            self.set_word(call[0], 0, block)?;
            self.set_word(call[1], 0, needed)?;
        }
        self.put_text(block, &line).map(|()| line.len() as u64)
    }
}
