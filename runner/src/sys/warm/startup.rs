//! Watches a tool on its way to `main`, because what it does there will happen only once for many commands.
//!
//! Every file that it looks at is noted, so that the copy can be dropped when one changes. A tool that no one vouches for
//! may do nothing else that depends on the command or that anyone could see. It is killed before such a call takes effect.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, bail, ensure};

use super::Vouched;
use crate::sys;
use crate::sys::observe::Use;
use crate::sys::ptrace::{self, Stop, Tracee};
use crate::sys::stamp::Stamp;
use crate::sys::syscalls::{self, Call};

/// The calls that only set the process itself up, or ask what is the same for every command.
const HARMLESS: &[libc::c_long] = &[
    libc::SYS_brk,
    libc::SYS_mprotect,
    libc::SYS_munmap,
    libc::SYS_mremap,
    libc::SYS_madvise,
    libc::SYS_mmap,
    libc::SYS_futex,
    libc::SYS_getrandom,
    libc::SYS_set_tid_address,
    libc::SYS_set_robust_list,
    libc::SYS_rseq,
    libc::SYS_prlimit64,
    libc::SYS_rt_sigaction,
    libc::SYS_rt_sigprocmask,
    libc::SYS_sigaltstack,
    libc::SYS_sched_getaffinity,
    libc::SYS_sysinfo,
    libc::SYS_uname,
    libc::SYS_getuid,
    libc::SYS_geteuid,
    libc::SYS_getgid,
    libc::SYS_getegid,
    // The helper asks.
    libc::SYS_getppid,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_arch_prctl,
];
/// The calls that are harmless on a file that the process opened itself.
const ON_OWN_FILE: &[libc::c_long] =
    &[libc::SYS_read, libc::SYS_pread64, libc::SYS_fstat, libc::SYS_lseek, libc::SYS_close];

/// A process that has got as far as the helper.
#[derive(Default)]
pub struct Watched {
    pub process: u32,
    /// What it has read or looked for, as it was then.
    pub files: Vec<(PathBuf, Option<Stamp>)>,
    /// By descriptor: whether it has asked what kind of file a standard stream is.
    pub has_asked_about: [bool; 3],
    /// How many descriptors it was started with.
    pub open_files: usize,
}

/// Starts `command`, whose working directory is `directory`, and follows it until the helper reports.
pub fn watch(mut command: Command, directory: &Path, vouched: Vouched) -> Result<Watched> {
    if vouched == Vouched::ByNoOne {
        command.arg("");
    }
    if !ptrace::is_allowed() {
        ensure!(vouched == Vouched::ByUser, "this system does not let us watch it start");
        return Ok(Watched { process: command.spawn()?.id(), ..Watched::default() });
    }
    let tracee = Tracee::spawn(&mut command)?;
    drop(command);
    let mut watched = Watched { process: tracee.id(), ..Watched::default() };
    match follow(tracee, directory, vouched, &mut watched) {
        Ok(()) => tracee.detach()?,
        Err(error) => {
            tracee.kill();
            return Err(error);
        }
    }
    Ok(watched)
}

fn follow(tracee: Tracee, directory: &Path, vouched: Vouched, watched: &mut Watched) -> Result<()> {
    let is_strict = vouched == Vouched::ByNoOne;
    watched.open_files = std::fs::read_dir(format!("/proc/{}/fd", tracee.id()))?.count();
    if is_strict {
        // A constructor that looks at the arguments now crashes. The stack holds their count, and then their addresses.
        tracee.write_word(tracee.stack_pointer()? + 16, 8)?;
    }
    loop {
        let (number, arguments) = match tracee.run_to_syscall()? {
            Stop::SyscallEntry(number, arguments) => (number, arguments),
            Stop::SyscallExit => continue,
            Stop::Other if is_strict => bail!("it reads its arguments, or ends, before 'main'"),
            Stop::Other => bail!("it does not reach 'main'"),
        };
        let descriptor = arguments[0] as i32;
        if number == libc::SYS_write && descriptor == 0 {
            return Ok(());
        }
        ensure!(number != libc::SYS_read || descriptor != 0, "it reads its input before 'main'");
        if HARMLESS.contains(&number) || ON_OWN_FILE.contains(&number) && descriptor > 2 {
            continue;
        }
        let only_asks = number == libc::SYS_fstat || number == libc::SYS_lseek && arguments[1] == 0;
        if only_asks && matches!(descriptor, 1 | 2) {
            watched.has_asked_about[descriptor as usize] = true;
            continue;
        }
        let Call::Paths([Some(named), None]) = syscalls::decode(number, arguments) else {
            ensure!(!is_strict, "it makes system call {number} before 'main'");
            continue;
        };
        let path = ptrace::read_path(tracee.id(), named.address)?;
        if path.as_os_str().is_empty() && named.usage == Use::Probe && named.folder > 0 {
            if let Some(has_asked) = watched.has_asked_about.get_mut(named.folder as usize) {
                *has_asked = true;
            }
            continue;
        }
        if path == Path::new("/proc/self/exe") {
            continue;
        }
        let only_looks = matches!(named.usage, Use::Probe | Use::Read);
        ensure!(only_looks || !is_strict, "it changes {} before 'main'", path.display());
        // The loader looks in the current folder for an empty or relative entry of LD_LIBRARY_PATH.
        let is_library = memchr::memmem::find(sys::bytes(path.as_os_str()), b".so").is_some();
        let is_the_commands = path.is_relative() || path.starts_with("/proc/self");
        ensure!(!is_the_commands || !is_strict && !is_library, "it looks at '{}' before 'main'", path.display());
        let path = directory.join(path);
        let is_lasting = !sys::is_special(&path) && !path.starts_with("/sys") && !path.is_dir();
        if only_looks && !is_the_commands && is_lasting && !watched.files.iter().any(|(known, _)| *known == path) {
            let stamp = Stamp::of(&path);
            watched.files.push((path, stamp));
        }
    }
}
