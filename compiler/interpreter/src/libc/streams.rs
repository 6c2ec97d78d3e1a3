//! What is behind a `FILE`: a descriptor and its buffers.
//!
//! The `FILE` itself is an object of zeros but for its flags. To the code that glibc's headers inline, that is a
//! stream whose buffers are empty and full, so it calls `__uflow` and `__overflow` for each byte.

use std::collections::{BTreeMap, VecDeque};

use rustix::io::Errno;

use super::descriptors::Channel;
use crate::machine::Machine;
use crate::memory::Origin;
use crate::{Result, Stop, fault};

const FILE_SIZE: u64 = 216;
const BUFFER_SIZE: usize = 4096;

/// A bit of the first field of a `FILE`.
#[derive(Clone, Copy)]
pub(super) enum Flag {
    Ended = 0x10,
    Failed = 0x20,
}

/// A stream that is open from the start, as the number of its descriptor.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Standard {
    Input = 0,
    Output = 1,
    Error = 2,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Buffering {
    Full,
    Lines,
    None,
}

pub(super) struct Stream {
    pub descriptor: i32,
    pub reads: bool,
    pub writes: bool,
    pub buffering: Buffering,
    /// What was read ahead or pushed back.
    pub unread: VecDeque<u8>,
    unwritten: Vec<u8>,
}

impl Stream {
    pub fn new(descriptor: i32, reads: bool, writes: bool) -> Stream {
        Stream { descriptor, reads, writes, buffering: Buffering::Full, unread: VecDeque::new(), unwritten: Vec::new() }
    }
}

#[derive(Default)]
pub(crate) struct OpenStreams {
    /// By the address of the `FILE`.
    open: BTreeMap<u64, Stream>,
    /// The addresses of `stdin`, `stdout` and `stderr`, which a program may assign to.
    variables: rustc_hash::FxHashMap<Standard, u64>,
}

impl OpenStreams {
    pub fn set_variable(&mut self, which: Standard, address: u64) {
        self.variables.insert(which, address);
    }
}

impl Machine<'_, '_> {
    pub(super) fn stream(&mut self, file: u64) -> Result<&mut Stream> {
        self.library.streams.open.get_mut(&file).map_or_else(|| fault("use of a stream that is not open"), Ok)
    }

    /// Makes a `FILE`.
    pub(super) fn add_stream(&mut self, stream: Stream) -> Result<u64> {
        let file = self.new_object(FILE_SIZE)?;
        self.library.streams.open.insert(file, stream);
        Ok(file)
    }

    /// Ends a `FILE`, and leaves its descriptor open.
    pub(super) fn remove_stream(&mut self, file: u64) {
        self.library.streams.open.remove(&file).expect("the stream is open");
        self.memory.release(file, Origin::Freed);
    }

    /// The `FILE` that a standard stream is now.
    pub fn standard_stream(&mut self, which: Standard) -> Result<u64> {
        if let Some(&variable) = self.library.streams.variables.get(&which) {
            return self.word(variable, 0);
        }
        let (name, buffering) = match which {
            Standard::Input => ("the standard input", Buffering::Full),
            Standard::Output => ("the standard output", Buffering::Full),
            Standard::Error => ("the standard error", Buffering::None),
        };
        let stream = Stream::new(which as i32, which == Standard::Input, which != Standard::Input);
        self.symbol(name, |machine| machine.add_stream(Stream { buffering, ..stream }))
    }

    pub(super) fn has_flag(&mut self, file: u64, flag: Flag) -> Result<bool> {
        self.stream(file)?;
        Ok(self.int(file, 0)? & flag as i32 != 0)
    }

    pub(super) fn set_flag(&mut self, file: u64, flag: Flag, is_set: bool) -> Result<()> {
        self.stream(file)?;
        let others = self.int(file, 0)? & !(flag as i32);
        self.set_int(file, 0, if is_set { others | flag as i32 } else { others })
    }

    /// Passes a result on. If it is a failure, `ferror` will say so.
    fn note_failure<T>(&mut self, file: u64, result: Result<T>) -> Result<T> {
        if let Err(Stop::Failed(_)) = result {
            self.set_flag(file, Flag::Failed, true)?;
        }
        result
    }

    /// Gives how many bytes it wrote.
    pub fn write_standard(&mut self, which: Standard, bytes: &[u8]) -> Result<u64> {
        let file = self.standard_stream(which)?;
        self.write_stream(file, bytes)
    }

    pub(super) fn write_stream(&mut self, file: u64, bytes: &[u8]) -> Result<u64> {
        if !self.stream(file)?.writes {
            return self.note_failure(file, Err(Errno::BADF.into()));
        }
        self.give_back_unread(file)?;
        let stream = self.stream(file)?;
        stream.unwritten.extend_from_slice(bytes);
        let may_wait = match stream.buffering {
            _ if stream.unwritten.len() >= BUFFER_SIZE => false,
            Buffering::Full => true,
            Buffering::Lines => !bytes.contains(&b'\n'),
            Buffering::None => false,
        };
        // Standard output has a buffer of its own, which keeps it in order with standard error.
        let descriptor = stream.descriptor;
        if !may_wait || !matches!(self.library.descriptors.channel(descriptor), Ok(Channel::File(_))) {
            self.write_unwritten(file)?;
        }
        Ok(bytes.len() as u64)
    }

    pub(super) fn write_unwritten(&mut self, file: u64) -> Result<()> {
        let stream = self.stream(file)?;
        if stream.unwritten.is_empty() {
            return Ok(());
        }
        let (descriptor, bytes) = (stream.descriptor, std::mem::take(&mut stream.unwritten));
        let written = self.write_descriptor(descriptor, &bytes, None);
        self.note_failure(file, written)
    }

    /// Moves the descriptor back to where the program has read, if it can be moved.
    fn give_back_unread(&mut self, file: u64) -> Result<()> {
        let stream = self.stream(file)?;
        let (descriptor, count) = (stream.descriptor, stream.unread.len() as i64);
        if count > 0 && self.library.descriptors.seek(descriptor, -count, 1).is_ok() {
            self.stream(file)?.unread.clear();
        }
        Ok(())
    }

    pub fn flush_stream(&mut self, file: u64) -> Result<()> {
        self.write_unwritten(file)?;
        self.give_back_unread(file)?;
        let descriptor = self.stream(file)?.descriptor;
        match self.library.descriptors.channel(descriptor) {
            Ok(Channel::Output) => self.library.descriptors.flush_output(),
            _ => Ok(()),
        }
    }

    /// One that fails does not keep the others from being written.
    pub(super) fn flush_streams(&mut self) -> Result<()> {
        let files: Vec<u64> = self.library.streams.open.keys().copied().collect();
        let mut outcome = Ok(());
        for file in files {
            outcome = outcome.and(self.write_unwritten(file));
        }
        self.library.descriptors.flush_output().and(outcome)
    }

    /// At the end of the program, when nobody is left to be told that a file could not be written.
    pub fn flush_everything(&mut self) -> Result<()> {
        let stored = self.store_all_mappings();
        match self.flush_streams().and(stored) {
            Err(Stop::Failed(_)) => Ok(()),
            other => other,
        }
    }

    /// The bytes that are ready to be read. There are none only at the end or after a failure, and a flag says which.
    fn ready_bytes(&mut self, file: u64) -> Result<&mut VecDeque<u8>> {
        if self.stream(file)?.unread.is_empty() && !self.has_flag(file, Flag::Ended)? {
            let filled = self.read_ahead(file);
            let filled = self.note_failure(file, filled);
            self.unless_failed(filled, ())?;
        }
        Ok(&mut self.stream(file)?.unread)
    }

    fn read_ahead(&mut self, file: u64) -> Result<()> {
        self.write_unwritten(file)?;
        let &mut Stream { descriptor, reads, buffering, .. } = self.stream(file)?;
        if !reads {
            return Err(Errno::BADF.into());
        }
        let mut buffer = [0; BUFFER_SIZE];
        let size = if buffering == Buffering::None { 1 } else { BUFFER_SIZE };
        let count = self.read_descriptor(descriptor, &mut buffer[..size], None)?;
        self.stream(file)?.unread.extend(&buffer[..count]);
        self.set_flag(file, Flag::Ended, count == 0)
    }

    pub(super) fn read_byte(&mut self, file: u64) -> Result<Option<u8>> {
        Ok(self.ready_bytes(file)?.pop_front())
    }

    /// Up to `limit` bytes, or up to and with the first that is `last`.
    pub(super) fn read_stream(&mut self, file: u64, limit: usize, last: Option<u8>) -> Result<Vec<u8>> {
        self.stream(file)?;
        let mut bytes = Vec::new();
        while bytes.len() < limit {
            let ready = self.ready_bytes(file)?;
            let most = ready.len().min(limit - bytes.len());
            let end = last.and_then(|last| ready.iter().take(most).position(|&byte| byte == last));
            bytes.extend(ready.drain(..end.map_or(most, |end| end + 1)));
            if most == 0 || end.is_some() {
                break;
            }
        }
        Ok(bytes)
    }

    pub(super) fn seek_stream(&mut self, file: u64, offset: i64, whence: i32) -> Result<()> {
        self.write_unwritten(file)?;
        let stream = self.stream(file)?;
        let ahead = if whence == 1 { stream.unread.len() as i64 } else { 0 };
        let descriptor = stream.descriptor;
        self.library.descriptors.seek(descriptor, offset.saturating_sub(ahead), whence)?;
        self.stream(file)?.unread.clear();
        self.set_flag(file, Flag::Ended, false)
    }

    pub(super) fn stream_position(&mut self, file: u64) -> Result<u64> {
        self.write_unwritten(file)?;
        let stream = self.stream(file)?;
        let (descriptor, ahead) = (stream.descriptor, stream.unread.len() as u64);
        Ok(self.library.descriptors.seek(descriptor, 0, 1)?.saturating_sub(ahead))
    }
}
