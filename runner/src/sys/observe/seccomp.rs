//! The seccomp filter, and the descriptor on which it tells of calls.
//!
//! `rustix` has no seccomp, and the crates that do need a C library, so the `unsafe` blocks here make the calls.
#![allow(unsafe_code)]

use std::collections::HashSet;
use std::fs::File;
use std::io::{self, Read};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, FromRawFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError, mpsc};

use libc::{seccomp_notif, sock_filter};
use rustix::event::{PollFd, PollFlags};

use super::Observer;
use super::supervisor::Supervisor;
use crate::sys;
use crate::sys::syscalls::{self, Call};

/// The program name under which this program answers for a supervisor that has gone.
pub const CARETAKER_NAME: &str = "lit-caretaker";

/// What the kernel calls this machine's calling convention: 64-bit, little-endian, and the ELF machine.
pub const ARCHITECTURE: u32 = 0xC000_0000
    | if cfg!(target_arch = "x86_64") {
        62
    } else if cfg!(target_arch = "aarch64") {
        183
    } else {
        243
    };

const RECEIVE: libc::c_ulong = 0xC050_2100;
const SEND: libc::c_ulong = 0xC018_2101;
const SET_FLAGS: libc::c_ulong = 0x4008_2104;
/// Switches straight between a caller and the supervisor, on one core.
const SYNC_WAKE_UP: libc::c_ulong = 1;
/// Once the supervisor has a call in hand, a signal does not interrupt it.
const WAIT_KILLABLE: libc::c_ulong = 1 << 5;

/// The threads whose calls are the runner's own business for now.
static EXEMPT: LazyLock<Mutex<HashSet<u32>>> = LazyLock::new(Mutex::default);

fn exempt() -> MutexGuard<'static, HashSet<u32>> {
    EXEMPT.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Does `work` without its calls being noted.
pub fn unobserved<T>(work: impl FnOnce() -> T) -> T {
    let thread = rustix::thread::gettid().as_raw_nonzero().get() as u32;
    let is_outermost = exempt().insert(thread);
    let result = work();
    if is_outermost {
        exempt().remove(&thread);
    }
    result
}

/// A program that hands over each call that [`syscalls::decode`] has something to say about.
fn filter() -> Vec<sock_filter> {
    // Where `seccomp_data` has the number, the architecture and the first argument.
    let (number, architecture, first_argument) = (0, 4, 16);
    let load =
        |offset| sock_filter { code: (libc::BPF_LD | libc::BPF_W | libc::BPF_ABS) as u16, jt: 0, jf: 0, k: offset };
    let give = |action| sock_filter { code: libc::BPF_RET as u16, jt: 0, jf: 0, k: action };
    let skip_unless =
        |test: u32, k: u32, count| sock_filter { code: (libc::BPF_JMP | test) as u16, jt: 0, jf: count, k };
    let (notify, allow) = (give(libc::SECCOMP_RET_USER_NOTIF), give(libc::SECCOMP_RET_ALLOW));

    let mut program =
        vec![load(architecture), sock_filter { jt: 1, ..skip_unless(libc::BPF_JEQ, ARCHITECTURE, 0) }, notify];
    program.extend([load(number), skip_unless(libc::BPF_JGT, syscalls::LAST_KNOWN as u32, 1), notify]);
    for call in 0..=syscalls::LAST_KNOWN {
        if call != libc::SYS_ptrace && !matches!(syscalls::decode(call, [0; 6]), Call::Inward) {
            program.extend([skip_unless(libc::BPF_JEQ, call as u32, 1), notify]);
        }
    }
    // Of ptrace, only the requests that start tracing matter, and the others are many.
    program.extend([
        sock_filter { jt: 1, ..skip_unless(libc::BPF_JEQ, libc::SYS_ptrace as u32, 0) },
        allow,
        load(first_argument),
    ]);
    for request in [libc::PTRACE_TRACEME, libc::PTRACE_ATTACH, libc::PTRACE_SEIZE] {
        program.extend([skip_unless(libc::BPF_JEQ, request, 1), notify]);
    }
    program.push(allow);
    program
}

fn install(program: &[sock_filter], flags: libc::c_ulong) -> io::Result<OwnedFd> {
    let program = libc::sock_fprog { len: program.len() as u16, filter: program.as_ptr().cast_mut() };
    let flags = flags | libc::SECCOMP_FILTER_FLAG_NEW_LISTENER | libc::SECCOMP_FILTER_FLAG_SPEC_ALLOW;
    // SAFETY: the call only reads the program, and a descriptor that it returns is ours alone.
    unsafe {
        match libc::syscall(libc::SYS_seccomp, libc::SECCOMP_SET_MODE_FILTER, flags, &raw const program) {
            ..0 => Err(io::Error::last_os_error()),
            listener => Ok(OwnedFd::from_raw_fd(listener as i32)),
        }
    }
}

/// Puts the filter on the calling thread, with a supervisor that writes to `observer`.
pub fn attach(observer: Observer) -> Result<(), String> {
    // A thread that is started later would have the filter, and would wait for itself.
    let (sender, receiver) = mpsc::channel::<(OwnedFd, bool)>();
    let body = move || {
        if let Ok((listener, lacks_privileges)) = receiver.recv() {
            supervise(listener.as_fd(), Supervisor::new(observer, lacks_privileges));
        }
    };
    std::thread::Builder::new().name("supervisor".into()).spawn(body).map_err(|error| error.to_string())?;

    // The flag is from Linux 5.19, which also has all else that is needed.
    let (program, mut lacks_privileges) = (filter(), false);
    let mut listener = install(&program, WAIT_KILLABLE);
    if listener.as_ref().is_err_and(|error| error.raw_os_error() == Some(libc::EACCES)) {
        lacks_privileges = true;
        listener =
            rustix::thread::set_no_new_privs(true).map_err(Into::into).and_then(|()| install(&program, WAIT_KILLABLE));
    }
    match listener {
        Ok(listener) => sender.send((listener, lacks_privileges)).map_err(|error| error.to_string()),
        Err(error) if error.raw_os_error() == Some(libc::EBUSY) => Err("another program is observing this run".into()),
        Err(error) => Err(format!("seccomp's user notification is refused: {error}")),
    }
}

/// Shows the next call to `note`, and lets it go on. `None` is a call that a signal took back.
///
/// Returns false once no process has the filter.
fn answer_one(
    listener: BorrowedFd<'_>,
    call: &mut seccomp_notif,
    note: &mut impl FnMut(Option<&seccomp_notif>),
) -> bool {
    *call = blank_call();
    // SAFETY: the pointer is to a live value of the size that the request names.
    if unsafe { libc::ioctl(listener.as_raw_fd(), RECEIVE, &raw mut *call) } < 0 {
        let error = io::Error::last_os_error();
        let mut watched = [PollFd::new(&listener, PollFlags::IN)];
        let _ = rustix::event::poll(&mut watched, Some(&rustix::event::Timespec::default()));
        if watched[0].revents().contains(PollFlags::HUP) {
            return false;
        }
        if error.raw_os_error() == Some(libc::ENOENT) {
            note(None);
        }
        return true;
    }
    note(Some(call));
    let_go(listener, call.id);
    true
}

fn blank_call() -> seccomp_notif {
    // SAFETY: all zeros are a valid notification, which is also what receiving one insists on being given.
    unsafe { std::mem::zeroed() }
}

/// This does nothing if the call has been answered, or its caller killed.
fn let_go(listener: BorrowedFd<'_>, id: u64) {
    let flags = libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32;
    let answer = libc::seccomp_notif_resp { id, val: 0, error: 0, flags };
    // SAFETY: the pointer is to a live value of the size that the request names.
    unsafe { libc::ioctl(listener.as_raw_fd(), SEND, &raw const answer) };
}

/// Room for the call in hand, and a file that shows it. We may end between taking a call and answering it, and the
/// kernel offers no call twice, so the caretaker must learn of it from there.
fn shared_call() -> io::Result<(&'static mut seccomp_notif, File)> {
    let file = File::from(rustix::fs::memfd_create(c"call", rustix::fs::MemfdFlags::CLOEXEC)?);
    let (size, access) = (size_of::<seccomp_notif>(), libc::PROT_READ | libc::PROT_WRITE);
    file.set_len(size as u64)?;
    // SAFETY: the mapping is new, aligned, all zeros and never removed, and nothing else writes to the file.
    unsafe {
        match libc::mmap(std::ptr::null_mut(), size, access, libc::MAP_SHARED, file.as_raw_fd(), 0) {
            libc::MAP_FAILED => Err(io::Error::last_os_error()),
            address => Ok((&mut *address.cast(), file)),
        }
    }
}

fn supervise(listener: BorrowedFd<'_>, mut supervisor: Supervisor) {
    let (call, _lifeline) = match shared_call() {
        Ok((call, file)) => (call, start_caretaker(listener, file)),
        Err(error) => (&mut blank_call(), Err(error)),
    };
    // SAFETY: takes a plain number. An older kernel refuses it, and is only slower.
    unsafe { libc::ioctl(listener.as_raw_fd(), SET_FLAGS, SYNC_WAKE_UP) };
    let mut note = |call: Option<&seccomp_notif>| match call {
        Some(call) if exempt().contains(&call.pid) => {}
        Some(call) => supervisor.note(call),
        None => supervisor.note_interruption(),
    };
    while answer_one(listener, call, &mut note) {}
}

/// A daemon that a test or a build starts keeps the filter, and without anyone to answer, each of its calls would fail.
/// This starts a process that takes over once the result is closed, as it is when we end.
fn start_caretaker(listener: BorrowedFd<'_>, call_in_hand: File) -> io::Result<io::PipeWriter> {
    let (reader, writer) = io::pipe()?;
    let mut command = Command::new(sys::own_program()?);
    command.arg0(CARETAKER_NAME).process_group(0).current_dir("/");
    let mut caretaker = command.stdin(reader).stdout(listener.try_clone_to_owned()?).stderr(call_in_hand).spawn()?;
    std::thread::Builder::new().stack_size(1 << 16).spawn(move || caretaker.wait())?;
    Ok(writer)
}

/// The `main` of a caretaker. Standard output is the listener, and standard error shows the supervisor's last call.
pub fn take_care() -> u8 {
    let _ = io::stdin().read(&mut [0]);
    let (stdout, mut id) = (io::stdout(), [0; 8]);
    if rustix::io::pread(io::stderr(), &mut id, std::mem::offset_of!(seccomp_notif, id) as u64).is_ok() {
        let_go(stdout.as_fd(), u64::from_ne_bytes(id));
    }
    loop {
        // An older kernel would leave a receiver waiting after the last process has gone.
        let mut watched = [PollFd::new(&stdout, PollFlags::IN)];
        if rustix::event::poll(&mut watched, None).is_err() || !watched[0].revents().contains(PollFlags::IN) {
            return 0;
        }
        answer_one(stdout.as_fd(), &mut blank_call(), &mut |_| {});
    }
}
