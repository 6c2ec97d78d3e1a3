//! Follows another process with `ptrace`, and reads its memory.
//!
//! `rustix` has neither, so the `unsafe` blocks here make the calls.
#![allow(unsafe_code)]

use std::io;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::LazyLock;

const PAGE: u64 = 4096;

/// A process that the thread which started it is tracing. No other thread may use it.
#[derive(Clone, Copy)]
pub struct Tracee(libc::pid_t);

/// Why a tracee is no longer running.
pub enum Stop {
    /// It is about to make this call with these arguments.
    SyscallEntry(libc::c_long, [u64; 6]),
    SyscallExit,
    /// It has ended, or has a signal.
    Other,
}

/// What has happened to one of the threads that are followed.
#[cfg(target_arch = "x86_64")]
pub enum Change {
    /// With this wait status.
    Ended(i32),
    /// It has become another program.
    Exec,
    /// It is about to get this signal.
    Signal(i32),
    /// It has started a thread or a process.
    Other,
}

/// A register of x86-64.
#[cfg(target_arch = "x86_64")]
#[derive(Clone, Copy)]
pub enum Register {
    Instruction = libc::RIP as isize,
    Stack = libc::RSP as isize,
}

/// Waits for a change to any tracee of the calling thread. `None` once it has none.
#[cfg(target_arch = "x86_64")]
pub fn next_change() -> Option<(Tracee, Change)> {
    let (tracee, status) = wait(-1).ok()?;
    let change = match status >> 16 {
        _ if !libc::WIFSTOPPED(status) => Change::Ended(status),
        0 => Change::Signal(libc::WSTOPSIG(status)),
        libc::PTRACE_EVENT_EXEC => Change::Exec,
        _ => Change::Other,
    };
    Some((tracee, change))
}

#[cfg(target_arch = "x86_64")]
impl Tracee {
    /// Makes each thread and process that it starts a tracee too.
    pub fn follow_descendants(self) -> io::Result<()> {
        let births = libc::PTRACE_O_TRACEFORK | libc::PTRACE_O_TRACEVFORK | libc::PTRACE_O_TRACECLONE;
        self.request(libc::PTRACE_SETOPTIONS, 0, (births | libc::PTRACE_O_TRACEEXEC | libc::PTRACE_O_EXITKILL) as u64)
    }

    /// Lets it run on, with `signal` unless that is 0.
    pub fn resume(self, signal: i32) -> io::Result<()> {
        self.request(libc::PTRACE_CONT, 0, signal as u64)
    }

    pub fn register(self, register: Register) -> io::Result<u64> {
        let mut value = 0u64;
        // SAFETY: unlike glibc's wrapper, the system call stores the word, at a pointer to a live one.
        let result = unsafe {
            libc::syscall(libc::SYS_ptrace, libc::PTRACE_PEEKUSER, self.0, register as u64 * 8, &raw mut value)
        };
        if result < 0 { Err(io::Error::last_os_error()) } else { Ok(value) }
    }

    pub fn set_register(self, register: Register, value: u64) -> io::Result<()> {
        self.request(libc::PTRACE_POKEUSER, register as u64 * 8, value)
    }
}

/// Waits for a child or tracee of the calling thread alone, and returns it with its status.
fn wait(which: libc::pid_t) -> io::Result<(Tracee, libc::c_int)> {
    let mut status = 0;
    loop {
        // SAFETY: the pointer is to a live number.
        match unsafe { libc::waitpid(which, &mut status, libc::__WALL | libc::__WNOTHREAD) } {
            id @ 1.. => return Ok((Tracee(id), status)),
            _ if io::Error::last_os_error().kind() == io::ErrorKind::Interrupted => {}
            _ => return Err(io::Error::last_os_error()),
        }
    }
}

/// Whether this system lets a process trace its children. A container or an outer tracer may not.
pub fn is_allowed() -> bool {
    static IS_ALLOWED: LazyLock<bool> = LazyLock::new(|| {
        let Ok(tracee) = Tracee::spawn(Command::new(super::SHELL).stdin(Stdio::null())) else { return false };
        let has_details = tracee.stack_pointer().is_ok();
        tracee.kill();
        has_details
    });
    *IS_ALLOWED
}

impl Tracee {
    /// Starts `command`, and stops it before its first instruction.
    pub fn spawn(command: &mut Command) -> io::Result<Tracee> {
        // SAFETY: the closure makes one system call, and takes no lock.
        unsafe { command.pre_exec(|| Tracee(0).request(libc::PTRACE_TRACEME, 0, 0)) };
        let tracee = Tracee(command.spawn()?.id() as libc::pid_t);
        wait(tracee.0)?;
        tracee.request(libc::PTRACE_SETOPTIONS, 0, (libc::PTRACE_O_TRACESYSGOOD | libc::PTRACE_O_EXITKILL) as u64)?;
        Ok(tracee)
    }

    pub fn id(self) -> u32 {
        self.0 as u32
    }

    /// For the requests that touch no memory of ours.
    fn request(self, request: libc::c_uint, address: u64, data: u64) -> io::Result<()> {
        // SAFETY: each caller passes a request that takes its two arguments as numbers, or as addresses in the tracee.
        if unsafe { libc::ptrace(request, self.0, address, data) } < 0 {
            Err(io::Error::last_os_error())
        } else {
            Ok(())
        }
    }

    fn details(self) -> io::Result<libc::ptrace_syscall_info> {
        // SAFETY: all zeros are a valid value, and the call writes no more than the size that it is given.
        unsafe {
            let mut details: libc::ptrace_syscall_info = std::mem::zeroed();
            let result = libc::ptrace(libc::PTRACE_GET_SYSCALL_INFO, self.0, size_of_val(&details), &raw mut details);
            if result < 0 { Err(io::Error::last_os_error()) } else { Ok(details) }
        }
    }

    pub fn stack_pointer(self) -> io::Result<u64> {
        Ok(self.details()?.stack_pointer)
    }

    pub fn write_word(self, address: u64, word: u64) -> io::Result<()> {
        self.request(libc::PTRACE_POKEDATA, address, word)
    }

    /// Lets it run until it enters or leaves a system call.
    pub fn run_to_syscall(self) -> io::Result<Stop> {
        self.request(libc::PTRACE_SYSCALL, 0, 0)?;
        let (_, status) = wait(self.0)?;
        if !libc::WIFSTOPPED(status) || libc::WSTOPSIG(status) != libc::SIGTRAP | 0x80 {
            return Ok(Stop::Other);
        }
        let details = self.details()?;
        if details.op != libc::PTRACE_SYSCALL_INFO_ENTRY {
            return Ok(Stop::SyscallExit);
        }
        // SAFETY: `op` says that this is the member in use.
        let entry = unsafe { details.u.entry };
        Ok(Stop::SyscallEntry(entry.nr as libc::c_long, entry.args))
    }

    /// Lets it run on, untraced.
    pub fn detach(self) -> io::Result<()> {
        self.request(libc::PTRACE_DETACH, 0, 0)
    }

    /// Ends it, if it is still stopped. A call that it was about to make is not made.
    pub fn kill(self) {
        // A request succeeds only while it is ours, so its id has not been given to another process.
        if self.request(libc::PTRACE_SETOPTIONS, 0, 0).is_ok() {
            // SAFETY: takes plain numbers.
            unsafe { libc::kill(self.0, libc::SIGKILL) };
            let _ = wait(self.0);
        }
    }
}

/// Reads from the memory of a process that we could trace, and returns how many bytes there were.
pub fn read_memory(process: u32, address: u64, bytes: &mut [u8]) -> io::Result<usize> {
    let ours = libc::iovec { iov_base: bytes.as_mut_ptr().cast(), iov_len: bytes.len() };
    let theirs = libc::iovec { iov_base: address as *mut _, iov_len: bytes.len() };
    // SAFETY: the call writes only to our slice, and the kernel checks the other address.
    let count = unsafe { libc::process_vm_readv(process as libc::pid_t, &ours, 1, &theirs, 1, 0) };
    usize::try_from(count).map_err(|_| io::Error::last_os_error())
}

/// The C string at `address` in a process.
pub fn read_path(process: u32, mut address: u64) -> io::Result<PathBuf> {
    let (mut path, mut chunk) = (Vec::new(), [0; 256]);
    while path.len() <= libc::PATH_MAX as usize {
        // The next page may not be there.
        let room = chunk.len().min((PAGE - address % PAGE) as usize);
        let count = read_memory(process, address, &mut chunk[..room])?;
        if let Some(end) = memchr::memchr(0, &chunk[..count]) {
            path.extend(&chunk[..end]);
            break;
        }
        path.extend(&chunk[..count]);
        address += count as u64;
    }
    Ok(super::string(path).into())
}
