//! The ways out of a function or of the program, and what the program may ask about its process.

use rustix::io::Errno;

use super::Standard;
use crate::library::{Function, MINUS_ONE};
use crate::machine::Machine;
use crate::{Result, Stop, fault};

/// `atexit` fails past this many.
const MAX_EXIT_HANDLERS: usize = 1 << 20;
pub(super) const PAGE_SIZE: u64 = 4096;

#[derive(Clone, Copy)]
pub(crate) struct ExitHandler {
    pub function: u64,
    pub argument: u64,
}

#[derive(Default)]
pub(crate) struct Process {
    exit_handlers: Vec<ExitHandler>,
    /// The destructors of `thread_local` objects, which run before the others.
    thread_exit_handlers: Vec<ExitHandler>,
    pub(super) signal_handlers: rustc_hash::FxHashMap<i32, u64>,
    /// Whether the program called `_exit`, which runs no handlers and no destructors.
    pub ends_at_once: bool,
}

impl Process {
    pub fn next_exit_handler(&mut self) -> Option<ExitHandler> {
        if self.ends_at_once {
            return None;
        }
        self.thread_exit_handlers.pop().or_else(|| self.exit_handlers.pop())
    }
}

fn register(handlers: &mut Vec<ExitHandler>, function: u64, argument: u64) -> Result<u64> {
    if handlers.len() == MAX_EXIT_HANDLERS {
        return Ok(MINUS_ONE);
    }
    handlers.push(ExitHandler { function, argument });
    Ok(0)
}

pub(super) fn find(name: &str) -> Option<Function> {
    Some(match name {
        // No signal is ever delivered, so there is no mask of them to save.
        "setjmp" | "_setjmp" | "sigsetjmp" | "__sigsetjmp" => |m, c| m.set_jump(c),
        "longjmp" | "_longjmp" | "siglongjmp" => |m, c| m.long_jump(c[0], c.int(1)),

        "atexit" => |m, c| register(&mut m.library.process.exit_handlers, c[0], 0),
        "__cxa_atexit" => |m, c| register(&mut m.library.process.exit_handlers, c[0], c[1]),
        "__cxa_thread_atexit" => |m, c| register(&mut m.library.process.thread_exit_handlers, c[0], c[1]),
        "exit" => |m, c| m.exit(c.int(0)),
        "_exit" | "_Exit" => |m, c| {
            m.library.process.ends_at_once = true;
            m.exit(c.int(0))
        },
        "__assert_fail" => |m, c| {
            let [condition, file, function] = [c[0], c[1], c[3]].map(|text| m.text(text).unwrap_or_default());
            let line = format!(":{}: ", c[2]).into_bytes();
            m.abort_with(&[&file, &line, &function, &b": Assertion `"[..], &condition, b"' failed.\n"].concat())
        },

        "getpid" => |_, _| Ok(std::process::id().into()),
        "getuid" => |_, _| Ok(rustix::process::getuid().as_raw().into()),
        "geteuid" => |_, _| Ok(rustix::process::geteuid().as_raw().into()),
        "getgid" => |_, _| Ok(rustix::process::getgid().as_raw().into()),
        "getegid" => |_, _| Ok(rustix::process::getegid().as_raw().into()),
        "getpagesize" => |_, _| Ok(PAGE_SIZE),
        "sysconf" => |m, c| m.require_linux(c).and_then(|()| configuration(c.int(0))),
        _ => return None,
    })
}

fn configuration(name: i32) -> Result<u64> {
    const OPEN_MAX: i32 = 4;
    const PAGESIZE: i32 = 30;
    const NPROCESSORS_CONF: i32 = 83;
    const NPROCESSORS_ONLN: i32 = 84;
    match name {
        OPEN_MAX => Ok(super::descriptors::MAX_DESCRIPTORS as u64),
        PAGESIZE => Ok(PAGE_SIZE),
        NPROCESSORS_CONF | NPROCESSORS_ONLN => Ok(1),
        ..0 => Err(Errno::INVAL.into()),
        _ => fault(format!("the name {name} of sysconf is not supported")),
    }
}

impl Machine<'_, '_> {
    /// The stack slots stay alive, since an exit handler may use them.
    fn exit(&mut self, status: i32) -> Result<u64> {
        self.frames.clear();
        self.jumps.forget_from(0);
        Err(Stop::Exit(status))
    }

    /// Aborts with a message on standard error, or without it if the program has closed that.
    pub fn abort_with<T>(&mut self, message: &[u8]) -> Result<T> {
        let written = self.write_standard(Standard::Error, message);
        self.unless_failed(written, 0)?;
        self.abort()
    }
}
