//! Locks on ranges of a file. They are the host's, so other processes see them, and they end when the file is closed.

#![allow(unsafe_code, reason = "neither std nor rustix can lock a range of a file")]

use std::fs::File;
use std::os::fd::AsRawFd;

use flint_ir::Type;
use rustix::io::Errno;

use crate::Result;
use crate::library::Call;
use crate::machine::Machine;

/// The host's kinds of lock, in the order of Linux's numbers.
const KINDS: [i16; 3] = [::libc::F_RDLCK as i16, ::libc::F_WRLCK as i16, ::libc::F_UNLCK as i16];

/// A command of `fcntl` that is about locks.
#[derive(Clone, Copy)]
pub(super) struct Command {
    on_host: i32,
    /// Whether its offsets have 64 bits even on a 32-bit target.
    is_wide: bool,
}

impl Command {
    pub fn from_number(number: i32) -> Option<Command> {
        let on_host = match number {
            5 | 12 => ::libc::F_GETLK,
            6 | 13 => ::libc::F_SETLK,
            7 | 14 => ::libc::F_SETLKW,
            _ => return None,
        };
        Some(Command { on_host, is_wide: number >= 12 })
    }
}

impl Machine<'_, '_> {
    /// The call's third argument is a `struct flock`: two `short`s, two offsets and a process id.
    pub(super) fn lock(&mut self, call: &Call, file: &File, command: Command) -> Result<u64> {
        let (request, ty) = (call[2], if command.is_wide { Type::I64 } else { Type::PTR });
        let size = self.ctx.store_size_of(ty);
        let start = request.wrapping_add(self.ctx.align_of(ty).round_up(4));
        let offset =
            |address| self.memory.load_word(address, size).map(|word| crate::shape::signed(word, 8 * size as u32));

        // SAFETY: the structure has only integers, so zeros are a value of it.
        let mut lock: ::libc::flock = unsafe { std::mem::zeroed() };
        lock.l_type = *KINDS.get(self.memory.load_word(request, 2)? as usize).ok_or(Errno::INVAL)?;
        lock.l_whence = self.memory.load_word(request + 2, 2)? as i16;
        lock.l_start = offset(start)? as _;
        lock.l_len = offset(start + size)? as _;
        // SAFETY: the descriptor is open, and each of these commands takes a pointer to such a structure.
        if unsafe { ::libc::fcntl(file.as_raw_fd(), command.on_host, &raw mut lock) } < 0 {
            return Err(std::io::Error::last_os_error().into());
        }

        if command.on_host == ::libc::F_GETLK {
            let kind = KINDS.iter().position(|&kind| kind == lock.l_type).expect("a lock is of one of the kinds");
            self.memory.store(request, 2, &[kind as u64])?;
            self.memory.store(request + 2, 2, &[lock.l_whence as u64])?;
            self.memory.store(start, size, &[lock.l_start as u64])?;
            self.memory.store(start + size, size, &[lock.l_len as u64])?;
            self.set_int(start, 2 * size, lock.l_pid)?;
        }
        Ok(0)
    }
}
