//! Starting a program, and how it ended.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::Path;
use std::process::{Command, ExitStatus};
use std::{fmt, io};

use serde::{Deserialize, Serialize};
use signal_hook::consts::{SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGPIPE, SIGSEGV, SIGTRAP};

/// How a command ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Status {
    /// It exited with this code.
    Code(u8),
    /// This signal killed it.
    Signal(i32),
}

impl Status {
    /// Exit code 0.
    pub const SUCCESS: Status = Status::Code(0);
    /// Death by `abort()`.
    pub const ABORTED: Status = Status::Signal(SIGABRT);
    /// Death by writing to a pipe that no one reads.
    pub const BROKEN_PIPE: Status = Status::Signal(SIGPIPE);

    /// Success or plain failure.
    pub fn from_success(success: bool) -> Status {
        Status::Code(u8::from(!success))
    }

    /// Whether the exit code is 0.
    pub fn is_success(self) -> bool {
        self == Status::SUCCESS
    }

    /// Whether the program crashed. A shell between it and us reports that as 128 plus the signal.
    pub fn is_crash(self) -> bool {
        match self {
            Status::Signal(signal) => signal != SIGPIPE,
            Status::Code(code) => {
                [SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGTRAP].contains(&(i32::from(code) - 128))
            }
        }
    }

    /// The status as lit prints it: negative for a signal.
    pub fn number(self) -> i32 {
        match self {
            Status::Code(code) => code.into(),
            Status::Signal(signal) => -signal,
        }
    }
}

impl Default for Status {
    fn default() -> Status {
        Status::SUCCESS
    }
}

impl From<ExitStatus> for Status {
    fn from(status: ExitStatus) -> Status {
        status.signal().map_or_else(|| Status::Code(status.code().unwrap_or(1) as u8), Status::Signal)
    }
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Status::Code(code) => write!(f, "exit status {code}"),
            Status::Signal(signal) => match signal_hook::low_level::signal_name(signal) {
                Some(name) => write!(f, "signal {name}"),
                None => write!(f, "signal {signal}"),
            },
        }
    }
}

/// All that a new process is given.
pub struct Launch<'a> {
    /// The absolute path of the program.
    pub program: &'a Path,
    /// The arguments, with the program's name first.
    pub words: &'a [OsString],
    /// The working directory.
    pub directory: &'a Path,
    /// The whole environment.
    pub environment: BTreeMap<&'a OsStr, &'a OsStr>,
    /// Standard input, output and error.
    pub streams: [File; 3],
}

/// Sets the name that a program sees as its first argument.
pub fn set_program_name(command: &mut Command, name: &OsStr) {
    command.arg0(name);
}

/// Whether a program could not be started because its file is in no format that the system runs.
pub fn is_not_a_program(error: &io::Error) -> bool {
    error.raw_os_error() == Some(rustix::io::Errno::NOEXEC.raw_os_error())
}

/// Replaces this process with `command`. Returns only on failure.
pub fn replace_process(command: &mut Command) -> io::Error {
    command.exec()
}

/// A path that starts this very program, even if its file has been rebuilt since.
pub fn own_program() -> io::Result<std::path::PathBuf> {
    let live = Path::new("/proc/self/exe");
    let file = std::env::current_exe()?;
    Ok(if !file.exists() && live.exists() { live.into() } else { file })
}

/// Ends the process without exit handlers, of which the allocator's would give each of its pages back by itself. All
/// output must have been flushed.
pub fn exit_at_once(code: u8) -> ! {
    signal_hook::low_level::exit(code.into())
}
