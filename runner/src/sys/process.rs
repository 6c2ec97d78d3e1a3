//! Processes, process groups and signals.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::Path;
use std::process::{Child, Command, ExitStatus};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};
use std::{fmt, io};

/// How a command ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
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
    pub const ABORTED: Status = Status::Signal(libc::SIGABRT);
    /// Death by writing to a pipe that no one reads.
    pub const BROKEN_PIPE: Status = Status::Signal(libc::SIGPIPE);

    /// Success or plain failure.
    pub fn from_success(success: bool) -> Status {
        Status::Code(u8::from(!success))
    }

    /// Whether the exit code is 0.
    pub fn is_success(self) -> bool {
        self == Status::SUCCESS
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

/// Replaces this process with `command`. Returns only on failure.
pub fn replace_process(command: &mut Command) -> io::Error {
    command.exec()
}

/// A child that leads its own process group. Dropping it ends the whole group.
pub struct Group {
    leader: Child,
    reaped: bool,
}

impl Group {
    /// Starts `command` in a new group, out of reach of the terminal's Ctrl-C.
    pub fn spawn(command: &mut Command) -> io::Result<Group> {
        Ok(Group { leader: command.process_group(0).spawn()?, reaped: false })
    }

    /// The leader's status, if it has ended.
    pub fn try_wait(&mut self) -> io::Result<Option<Status>> {
        let status = self.leader.try_wait()?;
        self.reaped |= status.is_some();
        Ok(status.map(Status::from))
    }

    /// Kills the leader and all its descendants, also those that left the group, and returns how the leader ended.
    pub fn kill_tree(&mut self) -> io::Result<Status> {
        if !self.reaped {
            // Stopped processes start no new ones while we list them.
            send(-self.id(), libc::SIGSTOP);
            kill_descendants(self.id());
            send(-self.id(), libc::SIGKILL);
        }
        self.reaped = true;
        self.leader.wait().map(Status::from)
    }

    fn id(&self) -> i32 {
        self.leader.id() as i32
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        // Once the leader is reaped its number may be reused, so the group is no longer ours to signal.
        if !self.reaped {
            send(-self.id(), libc::SIGKILL);
            let _ = self.leader.wait();
        }
    }
}

fn send(target: i32, signal: i32) {
    // SAFETY: takes plain numbers. A target that is already gone gives an error that does not matter.
    unsafe { libc::kill(target, signal) };
}

/// Finds nothing on a system without `/proc`, where killing the group has to do.
fn kill_descendants(root: i32) {
    let parent_and_child = |entry: std::fs::DirEntry| {
        let id: i32 = entry.file_name().to_str()?.parse().ok()?;
        let stat = std::fs::read(entry.path().join("stat")).ok()?;
        let parent: i32 = String::from_utf8_lossy(&stat).rsplit_once(')')?.1.split_whitespace().nth(1)?.parse().ok()?;
        Some((parent, id))
    };
    let mut family: Vec<_> =
        std::fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(parent_and_child).collect();
    let mut parents = vec![root];
    while let Some(current) = parents.pop() {
        for (_, child) in family.extract_if(.., |(parent, _)| *parent == current) {
            send(child, libc::SIGKILL);
            parents.push(child);
        }
    }
}

/// Ends this process, which must lead its group, and all that it started.
pub fn end_own_tree() -> ! {
    let own = std::process::id() as i32;
    kill_descendants(own);
    send(-own, libc::SIGKILL);
    std::process::exit(1)
}

/// Makes orphaned descendants children of this process, so that they stay in its tree.
pub fn adopt_orphans() {
    #[cfg(target_os = "linux")]
    // SAFETY: takes plain numbers.
    unsafe {
        libc::prctl(libc::PR_SET_CHILD_SUBREAPER, 1 as libc::c_ulong);
    }
}

/// Collects the adopted children that have ended. No other thread may be waiting for a child.
pub fn reap_orphans() {
    // SAFETY: a null status pointer is allowed.
    while unsafe { libc::waitpid(-1, std::ptr::null_mut(), libc::WNOHANG) } > 0 {}
}

/// Makes a write past `ulimit -f` an error, like one to a full disk. It would otherwise kill us and leave a draft behind.
pub fn report_oversized_writes() {
    // Unlike an ignored signal, a handler is not passed on to the programs that we start.
    extern "C" fn do_nothing(_: libc::c_int) {}
    // SAFETY: the handler touches nothing.
    unsafe { libc::signal(libc::SIGXFSZ, do_nothing as *const () as libc::sighandler_t) };
}

static INTERRUPT: OnceLock<Arc<AtomicUsize>> = OnceLock::new();

/// From now on, Ctrl-C and requests to terminate only set [`interrupt`].
pub fn catch_interrupts() {
    INTERRUPT.get_or_init(|| {
        let flag = Arc::new(AtomicUsize::new(0));
        for signal in [libc::SIGINT, libc::SIGTERM] {
            let _ = signal_hook::flag::register_usize(signal, Arc::clone(&flag), signal as usize);
        }
        flag
    });
}

/// If we were told to stop, the exit code that says by which signal.
pub fn interrupt() -> Option<u8> {
    let signal = INTERRUPT.get()?.load(Ordering::Relaxed);
    (signal != 0).then(|| 128 + signal as u8)
}

/// A path that starts this very program, even if its file has been rebuilt since.
pub fn own_program() -> io::Result<std::path::PathBuf> {
    let live = Path::new("/proc/self/exe");
    let file = std::env::current_exe()?;
    Ok(if !file.exists() && live.exists() { live.into() } else { file })
}
