//! Reads the paths of a call out of the process that waits to make it.

use std::collections::HashMap;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use super::log::Log;
use super::seccomp::ARCHITECTURE;
use super::{Observer, Use};
use crate::sys::loader::{MOST_INTERPRETERS, interpreter_of, is_foreign};
use crate::sys::stamp::Stamp;
use crate::sys::syscalls::{self, Call, Named};
use crate::sys::{self, ptrace};

const SET_USER_OR_GROUP: u32 = 0o6000;

pub struct Supervisor {
    observer: Observer,
    /// Whether the filter keeps a setuid program from gaining its privileges.
    lacks_privileges: bool,
    /// By program: what the kernel starts in its place, and whether it is for another machine.
    interpreters: HashMap<Stamp, (Option<PathBuf>, bool)>,
}

impl Supervisor {
    pub fn new(observer: Observer, lacks_privileges: bool) -> Supervisor {
        Supervisor { observer, lacks_privileges, interpreters: HashMap::new() }
    }

    /// A signal has come while a call waited for us, so the call may have failed as it never would otherwise.
    pub fn note_interruption(&self) {
        if let Some(log) = &mut *self.observer.log() {
            log.disturb();
        }
    }

    pub fn note(&mut self, call: &libc::seccomp_notif) {
        let observer = self.observer.clone();
        let Some(log) = &mut *observer.log() else { return };
        if call.data.arch != ARCHITECTURE {
            return log.go_blind();
        }
        if syscalls::takes_rights(call.data.nr.into(), call.data.args) {
            log.note_loss_of_rights();
        }
        let (thread, asks_to_write) = (call.pid, syscalls::asks_to_write(call.data.nr.into(), call.data.args));
        let noted = match syscalls::decode(call.data.nr.into(), call.data.args) {
            Call::Paths(paths) => {
                paths.into_iter().flatten().try_for_each(|named| self.note_path(thread, named, asks_to_write, log))
            }
            Call::Connect(address, size) => note_connection(thread, address, size, log),
            Call::Opaque(what) => {
                log.obstruct(|| what.into());
                Ok(())
            }
            // We trace tools ourselves, and between `fork` and `exec` a child is still this program.
            Call::Disturbed(_) if call.data.nr as libc::c_long == libc::SYS_ptrace && is_ours(thread) => Ok(()),
            Call::Disturbed(what) => {
                log.disturb();
                log.obstruct(|| what.into());
                Ok(())
            }
            Call::Inward => Ok(()),
        };
        // With a bad address or descriptor the call fails too, and a process that has gone has no more to do.
        if let Err(error) = noted
            && error.kind() != ErrorKind::NotFound
            && !matches!(error.raw_os_error(), Some(libc::EFAULT | libc::ESRCH))
        {
            log.go_blind();
        }
    }

    fn note_path(&mut self, thread: u32, named: Named, asks_to_write: bool, log: &mut Log) -> io::Result<()> {
        let written = if named.address == 0 { PathBuf::new() } else { ptrace::read_path(thread, named.address)? };
        // A file that is open has been noted already.
        if written.as_os_str().is_empty() && (named.usage == Use::Probe || named.folder == libc::AT_FDCWD) {
            return Ok(());
        }
        let Some(mut path) = resolve(thread, named.folder, &written)? else { return Ok(()) };
        log.note(&path, named.usage);
        if asks_to_write {
            log.note_question_of_writing(&path);
        }
        if named.usage != Use::Run {
            return Ok(());
        }
        // The kernel opens a script's interpreter and a program's loader without a call.
        for _ in 0..MOST_INTERPRETERS {
            let Some(stamp) = Stamp::of(&path).filter(|stamp| stamp.is_file()) else { break };
            if self.lacks_privileges && stamp.mode() & SET_USER_OR_GROUP != 0 {
                log.disturb();
                log.obstruct(|| format!("runs {}, which is setuid or setgid", path.display()));
            }
            let examine = || (interpreter_of(&path), is_foreign(&path, ARCHITECTURE as u16));
            let (interpreter, is_foreign) = self.interpreters.entry(stamp).or_insert_with(examine);
            if *is_foreign {
                // Its loader or emulator is as unseen as the others, and harder to tell.
                log.obstruct(|| format!("runs {}, which is for another machine", path.display()));
            }
            let Some(interpreter) = interpreter else { break };
            let Some(next) = resolve(thread, libc::AT_FDCWD, interpreter)? else { break };
            log.note(&next, Use::Run);
            path = next;
        }
        Ok(())
    }
}

fn is_ours(thread: u32) -> bool {
    Stamp::of(format!("/proc/{thread}/exe").as_ref()) == Stamp::of("/proc/self/exe".as_ref())
}

/// The absolute path that `thread` means. `None` if it is a pipe or the like.
fn resolve(thread: u32, folder: i32, written: &Path) -> io::Result<Option<PathBuf>> {
    let through = |link: &Path, rest: &Path| {
        let start = Path::new("/proc").join(thread.to_string()).join(link).read_link()?;
        let is_named = start.is_absolute() && !sys::bytes(start.as_os_str()).ends_with(b" (deleted)");
        let path = if rest.as_os_str().is_empty() { start } else { start.join(rest) };
        Ok(Some(path).filter(|_| is_named))
    };
    if written.is_relative() {
        let link = if folder == libc::AT_FDCWD { "cwd".into() } else { format!("fd/{folder}") };
        return through(link.as_ref(), written);
    }
    // These lead somewhere else in each process.
    for own in ["/proc/self", "/proc/thread-self", "/dev"] {
        let Ok(rest) = written.strip_prefix(own) else { continue };
        let length = match rest.iter().next().and_then(|part| part.to_str()) {
            Some("cwd" | "root") => 1,
            Some("fd") if rest.iter().count() > 1 => 2,
            _ => break,
        };
        let (link, rest): (PathBuf, PathBuf) = (rest.iter().take(length).collect(), rest.iter().skip(length).collect());
        return if length == 2 && rest.as_os_str().is_empty() { Ok(None) } else { through(&link, &rest) };
    }
    Ok(Some(written.into()))
}

/// glibc looks for a name service on a socket that is seldom there. That is a miss like any other.
fn note_connection(thread: u32, address: u64, size: usize, log: &mut Log) -> io::Result<()> {
    let mut bytes = vec![0; size.min(size_of::<libc::sockaddr_un>())];
    ptrace::read_memory(thread, address, &mut bytes)?;
    if let Some(name) = bytes.strip_prefix(&(libc::AF_UNIX as u16).to_ne_bytes()) {
        let path = PathBuf::from(sys::string(name.split(|&byte| byte == 0).next().unwrap_or_default().to_vec()));
        if path.is_absolute() && !path.exists() {
            log.note(&path, Use::Probe);
            return Ok(());
        }
    }
    log.obstruct(|| "uses a socket".into());
    Ok(())
}
