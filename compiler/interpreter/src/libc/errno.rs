//! `errno`, whose numbers are Linux's on any host, and its messages.

use rustix::io::Errno;

use super::Standard;
use crate::library::Function;
use crate::machine::Machine;
use crate::{Result, Stop};

/// The errors of files whose numbers differ between Unix systems, with Linux's.
const RENUMBERED: [(Errno, i32); 8] = [
    (Errno::AGAIN, 11),
    (Errno::DEADLK, 35),
    (Errno::NAMETOOLONG, 36),
    (Errno::NOLCK, 37),
    (Errno::NOSYS, 38),
    (Errno::NOTEMPTY, 39),
    (Errno::LOOP, 40),
    (Errno::OVERFLOW, 75),
];

impl From<Errno> for Stop {
    fn from(error: Errno) -> Stop {
        Stop::Failed(error)
    }
}

impl From<std::io::Error> for Stop {
    fn from(error: std::io::Error) -> Stop {
        Stop::Failed(Errno::from_io_error(&error).unwrap_or(Errno::IO))
    }
}

/// The number that the program knows an error by.
pub(super) fn number_of(error: Errno) -> i32 {
    RENUMBERED.iter().find(|known| known.0 == error).map_or(error.raw_os_error(), |known| known.1)
}

pub(super) fn message_of(number: i32) -> String {
    let on_host = RENUMBERED.iter().find(|known| known.1 == number).map_or(number, |known| known.0.raw_os_error());
    let text = std::io::Error::from_raw_os_error(on_host).to_string();
    text.split(" (os error").next().unwrap_or(&text).to_owned()
}

pub(super) fn find(name: &str) -> Option<Function> {
    Some(match name {
        // The others are Darwin's and Android's.
        "__errno_location" | "__error" | "__errno" => |m, _| m.errno_address(),
        "strerror" | "strerror_r" => |m, c| m.constant_text(&message_of(c.int(0))),
        "__xpg_strerror_r" => |m, c| {
            let message = message_of(c.int(0));
            m.put_truncated(c[1], c[2], message.as_bytes())?;
            Ok(if (message.len() as u64) < c[2] { 0 } else { number_of(Errno::RANGE) as u64 })
        },
        "perror" => |m, c| {
            let mut line = if c[0] == 0 { Vec::new() } else { m.text(c[0])? };
            if !line.is_empty() {
                line.extend(b": ");
            }
            line.extend(message_of(m.errno()?).bytes());
            line.push(b'\n');
            m.write_standard(Standard::Error, &line)
        },
        _ => return None,
    })
}

impl Machine<'_, '_> {
    fn errno_address(&mut self) -> Result<u64> {
        self.static_object("the errno", 4)
    }

    pub(super) fn errno(&mut self) -> Result<i32> {
        let address = self.errno_address()?;
        self.int(address, 0)
    }

    pub fn set_errno(&mut self, error: Errno) -> Result<()> {
        let address = self.errno_address()?;
        self.set_int(address, 0, number_of(error))
    }

    /// For a function whose failure is neither -1 nor null: sets `errno` and gives `instead`.
    pub fn unless_failed<T>(&mut self, result: Result<T>, instead: T) -> Result<T> {
        match result {
            Err(Stop::Failed(error)) => self.set_errno(error).map(|()| instead),
            other => other,
        }
    }
}
