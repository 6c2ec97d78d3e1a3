//! The signals that a program sends itself. The host's handlers are left alone, so no other signal reaches it.

use rustix::io::Errno;

use crate::library::{Function, MINUS_ONE};
use crate::machine::Machine;
use crate::{Result, Stop};

/// The handlers that are no functions.
const DEFAULT: u64 = 0;
const IGNORE: u64 = 1;

const LAST_SIGNAL: i32 = 64;
const ABORT: i32 = 6;
/// `SIGKILL` and `SIGSTOP`.
const UNCATCHABLE: [i32; 2] = [9, 19];
/// `SIGCHLD`, `SIGCONT`, `SIGURG` and `SIGWINCH`, and 0, which is no signal.
const HARMLESS: [i32; 5] = [17, 18, 23, 28, 0];

pub(super) fn find(name: &str) -> Option<Function> {
    Some(match name {
        "signal" => |m, c| {
            m.require_linux(c)?;
            if !(1..=LAST_SIGNAL).contains(&c.int(0)) || UNCATCHABLE.contains(&c.int(0)) {
                return m.set_errno(Errno::INVAL).map(|()| MINUS_ONE);
            }
            Ok(m.library.process.signal_handlers.insert(c.int(0), c[1]).unwrap_or(DEFAULT))
        },
        "raise" => |m, c| m.require_linux(c).and_then(|()| m.raise_signal(c.int(0))),
        "abort" => |m, _| m.abort(),
        _ => return None,
    })
}

impl Machine<'_, '_> {
    fn raise_signal(&mut self, signal: i32) -> Result<u64> {
        match self.library.process.signal_handlers.get(&signal).copied().unwrap_or(DEFAULT) {
            _ if !(0..=LAST_SIGNAL).contains(&signal) => Err(Errno::INVAL.into()),
            DEFAULT if !HARMLESS.contains(&signal) => Err(Stop::Abort),
            DEFAULT | IGNORE => Ok(0),
            handler => self.call_from_host(handler, &[signal as u64]).map(|_| 0),
        }
    }

    /// Only a handler that does not return can save the program.
    pub fn abort<T>(&mut self) -> Result<T> {
        self.raise_signal(ABORT)?;
        Err(Stop::Abort)
    }
}
