//! What a program with one thread uses of POSIX threads: mutexes and `pthread_once`.

use rustix::io::Errno;

use super::errno::number_of;
use crate::library::{Call, Function};
use crate::machine::Machine;
use crate::{Result, fault};

/// Where a mutex counts how often it is held.
const DEPTH_OFFSET: u64 = 4;
/// The kinds of mutex. The rest behave as the normal one.
const RECURSIVE: i32 = 1;
const ERROR_CHECKING: i32 = 2;

/// These functions return an error, and leave `errno` alone.
fn refusal(error: Errno) -> Result<u64> {
    Ok(number_of(error) as u64)
}

pub(super) fn find(name: &str) -> Option<Function> {
    Some(match name {
        "pthread_mutexattr_init" | "pthread_mutexattr_destroy" => |m, c| m.set_int(c[0], 0, 0).map(|()| 0),
        "pthread_mutexattr_settype" => |m, c| m.set_int(c[0], 0, c.int(1)).map(|()| 0),
        "pthread_mutex_init" => |m, c| {
            let kind = if c[1] == 0 { 0 } else { m.int(c[1], 0)? };
            m.set_int(c[0], DEPTH_OFFSET, 0)?;
            m.set_int(c[0], m.mutex_kind_offset(), kind).map(|()| 0)
        },
        "pthread_mutex_destroy" => |m, c| if m.mutex_state(c)?.1 == 0 { Ok(0) } else { refusal(Errno::BUSY) },
        "pthread_mutex_lock" => |m, c| match m.mutex_state(c)? {
            (RECURSIVE, depth) | (_, depth @ 0) => m.set_int(c[0], DEPTH_OFFSET, depth.wrapping_add(1)).map(|()| 0),
            (ERROR_CHECKING, _) => refusal(Errno::DEADLK),
            _ => fault("deadlock: the only thread locks a mutex that it holds"),
        },
        "pthread_mutex_trylock" => |m, c| match m.mutex_state(c)? {
            (RECURSIVE, depth) | (_, depth @ 0) => m.set_int(c[0], DEPTH_OFFSET, depth.wrapping_add(1)).map(|()| 0),
            _ => refusal(Errno::BUSY),
        },
        "pthread_mutex_unlock" => |m, c| match m.mutex_state(c)? {
            (RECURSIVE | ERROR_CHECKING, 0) => refusal(Errno::PERM),
            (_, 0) => fault("unlock of a mutex that is not locked"),
            (_, depth) => m.set_int(c[0], DEPTH_OFFSET, depth.wrapping_sub(1)).map(|()| 0),
        },
        // It counts as done only once the function has returned, since that may throw.
        "pthread_once" => |m, c| {
            if m.int(c[0], 0)? == 0 {
                m.call_from_host(c[1], &[])?;
                m.set_int(c[0], 0, 1)?;
            }
            Ok(0)
        },
        "pthread_self" => |m, _| m.static_object("the thread", 0),
        "pthread_equal" => |_, c| Ok((c[0] == c[1]).into()),
        _ => return None,
    })
}

impl Machine<'_, '_> {
    /// Where glibc's static initializers put the kind.
    fn mutex_kind_offset(&self) -> u64 {
        if self.pointer_size() == 8 { 16 } else { 12 }
    }

    /// The kind of the mutex that a call is about, and how often it is held.
    fn mutex_state(&self, call: &Call) -> Result<(i32, i32)> {
        self.require_linux(call)?;
        Ok((self.int(call[0], self.mutex_kind_offset())?, self.int(call[0], DEPTH_OFFSET)?))
    }
}
