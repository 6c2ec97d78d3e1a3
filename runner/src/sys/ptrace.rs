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
        tracee.wait()?;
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

    fn wait(self) -> io::Result<libc::c_int> {
        let mut status = 0;
        // SAFETY: the pointer is to a live number.
        while unsafe { libc::waitpid(self.0, &mut status, libc::__WALL) } < 0 {
            let error = io::Error::last_os_error();
            if error.kind() != io::ErrorKind::Interrupted {
                return Err(error);
            }
        }
        Ok(status)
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
        let status = self.wait()?;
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
            let _ = self.wait();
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
