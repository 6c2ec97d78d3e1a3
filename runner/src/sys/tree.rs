//! Trees of processes, which end together.
//!
//! The one `unsafe` block gives up the terminal between `fork` and `exec`, which the standard library has no call for.
#![allow(unsafe_code)]

use std::collections::HashMap;
use std::fs::File;
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command};
use std::sync::LazyLock;

use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, WaitOptions, kill_process, kill_process_group};

use super::Status;

/// A child that leads its own process group. Dropping it ends the whole group.
pub struct Group {
    leader: Child,
    reaped: bool,
}

impl Group {
    /// Starts `command` without a terminal. Ctrl-C does not reach it, and touching `/dev/tty` fails and does not stop it.
    ///
    /// It stays in our session, because Linux shares out time by session and would not heed `nice` otherwise.
    pub fn spawn(command: &mut Command) -> io::Result<Group> {
        static TERMINAL: LazyLock<Option<File>> = LazyLock::new(|| File::open("/dev/tty").ok());
        if let Some(terminal) = TERMINAL.as_ref().map(File::as_raw_fd) {
            // SAFETY: the closure makes one system call on a descriptor that is never closed, and takes no lock.
            unsafe {
                command.pre_exec(move || {
                    libc::ioctl(terminal, libc::TIOCNOTTY as _);
                    Ok(())
                });
            }
        }
        command.process_group(0);
        Ok(Group { leader: command.spawn()?, reaped: false })
    }

    /// The leader's process id.
    pub fn id(&self) -> u32 {
        self.leader.id()
    }

    /// The leader's status, if it has ended.
    pub fn try_wait(&mut self) -> io::Result<Option<Status>> {
        let status = self.leader.try_wait()?;
        self.reaped |= status.is_some();
        Ok(status.map(Status::from))
    }

    /// Whether the leader has ended. Unlike [`Group::try_wait`], this leaves the rest of the group ours to end.
    pub fn has_ended(&self) -> bool {
        let options = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
        !matches!(rustix::process::waitid(WaitId::Pid(Pid::from_child(&self.leader)), options), Ok(None))
    }

    /// Whether the leader has no descendant, and its group no other member.
    pub fn is_alone(&self) -> bool {
        let leader = self.leader.id();
        !processes()
            .any(|other| other.id != leader && !other.has_ended && (other.parent == leader || other.group == leader))
    }

    /// Kills what is left in the group of a leader that has ended, and returns how the leader ended.
    pub fn finish(mut self) -> io::Result<Status> {
        let _ = kill_process_group(Pid::from_child(&self.leader), Signal::KILL);
        self.reaped = true;
        self.leader.wait().map(Status::from)
    }

    /// Kills the leader and all its descendants, also those that left the group, and returns how the leader ended.
    pub fn kill_tree(&mut self) -> io::Result<Status> {
        if !self.reaped {
            kill_tree_of(self.leader.id());
        }
        self.reaped = true;
        self.leader.wait().map(Status::from)
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        // Once the leader is reaped its number may be reused, so the group is no longer ours to signal.
        if !self.reaped {
            let _ = kill_process_group(Pid::from_child(&self.leader), Signal::KILL);
            let _ = self.leader.wait();
        }
    }
}

/// Kills a process that leads its group, and all that it started. No one may have reaped it yet.
pub fn kill_tree_of(leader: u32) {
    let Some(group) = Pid::from_raw(leader as i32) else { return };
    // Stopped processes start no new ones while we list them.
    let _ = kill_process_group(group, Signal::STOP);
    kill_descendants(leader);
    let _ = kill_process_group(group, Signal::KILL);
}

fn kill_descendants(root: u32) {
    for process in descendants(root).into_iter().filter_map(|id| Pid::from_raw(id as i32)) {
        let _ = kill_process(process, Signal::KILL);
    }
}

/// A process that has not been reaped.
struct Process {
    id: u32,
    parent: u32,
    group: u32,
    has_ended: bool,
}

/// Finds nothing on a system without `/proc`.
fn processes() -> impl Iterator<Item = Process> {
    std::fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(|entry| {
        let id = entry.file_name().to_str()?.parse().ok()?;
        let stat = String::from_utf8_lossy(&std::fs::read(entry.path().join("stat")).ok()?).into_owned();
        let mut fields = stat.rsplit_once(')')?.1.split_whitespace();
        let has_ended = fields.next()? == "Z";
        Some(Process { id, parent: fields.next()?.parse().ok()?, group: fields.next()?.parse().ok()?, has_ended })
    })
}

fn descendants(root: u32) -> Vec<u32> {
    let mut children: HashMap<u32, Vec<u32>> = HashMap::new();
    for Process { id: child, parent, .. } in processes() {
        children.entry(parent).or_default().push(child);
    }
    let (mut found, mut parents) = (Vec::new(), vec![root]);
    while let Some(parent) = parents.pop() {
        let family = children.remove(&parent).unwrap_or_default();
        parents.extend(&family);
        found.extend(family);
    }
    found
}

/// Paths that lead to the standard output and error of each of our descendants.
pub fn outputs_of_descendants() -> Vec<PathBuf> {
    let mut paths = Vec::new();
    for process in descendants(std::process::id()) {
        paths.extend([1, 2].map(|stream| PathBuf::from(format!("/proc/{process}/fd/{stream}"))));
    }
    paths
}

/// Ends this process, which must lead its group, and all that it started.
pub fn end_own_tree() -> ! {
    kill_descendants(std::process::id());
    let _ = kill_process_group(rustix::process::getpid(), Signal::KILL);
    std::process::exit(1)
}

/// Makes orphaned descendants children of this process, so that they stay in its tree.
pub fn adopt_orphans() {
    #[cfg(target_os = "linux")]
    let _ = rustix::process::set_child_subreaper(Some(rustix::process::getpid()));
}

/// Collects the adopted children that have ended. No other thread may be waiting for a child.
pub fn reap_orphans() {
    while let Ok(Some(_)) = rustix::process::wait(WaitOptions::NOHANG) {}
}
