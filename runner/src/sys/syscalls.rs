//! What the system calls of Linux do to the world outside a process.

use libc::c_long;

use super::observe::Use;

/// A path among the arguments of a call.
#[derive(Clone, Copy)]
pub struct Named {
    /// The descriptor that a relative path starts from, or `AT_FDCWD`.
    pub folder: i32,
    /// Where the path is in the process. With 0 the descriptor itself is meant.
    pub address: u64,
    pub usage: Use,
}

/// What a call does.
pub enum Call {
    Paths([Option<Named>; 2]),
    /// Connects to the socket address at this place, of this size.
    Connect(u64, usize),
    /// Something whose inputs we cannot follow, in words.
    Opaque(&'static str),
    /// Something that works differently in a process that is watched, in words.
    Disturbed(&'static str),
    /// Nothing outside the process and the files that it has open.
    Inward,
}

/// `fchmodat2`, the last call that this table was written against. Any later one is opaque.
pub const LAST_KNOWN: c_long = 452;

/// How `open` with these flags uses its file.
fn opening(flags: u64) -> Use {
    let flags = flags as i32;
    let has = |wanted: i32| flags & wanted == wanted;
    if has(libc::O_TMPFILE) || has(libc::O_PATH) || has(libc::O_DIRECTORY) {
        Use::Probe
    } else if has(libc::O_CREAT | libc::O_EXCL) {
        Use::Make
    } else if has(libc::O_TRUNC) {
        Use::Create
    } else if flags & libc::O_ACCMODE != libc::O_RDONLY || has(libc::O_CREAT) {
        Use::Amend
    } else {
        Use::Read
    }
}

/// Whether call `number` gives a file away, or leaves its owner less than all rights to it.
pub fn takes_rights(number: c_long, arguments: [u64; 6]) -> bool {
    let is_narrow = |mode: u64| mode as libc::mode_t & libc::S_IRWXU != libc::S_IRWXU;
    match number {
        libc::SYS_fchmodat | LAST_KNOWN => is_narrow(arguments[2]),
        libc::SYS_fchownat => true,
        #[cfg(target_arch = "x86_64")]
        libc::SYS_chmod => is_narrow(arguments[1]),
        #[cfg(target_arch = "x86_64")]
        libc::SYS_chown | libc::SYS_lchown => true,
        _ => false,
    }
}

/// Whether call `number` asks if a file may be written.
pub fn asks_to_write(number: c_long, arguments: [u64; 6]) -> bool {
    let mode = match number {
        libc::SYS_faccessat | libc::SYS_faccessat2 => arguments[2],
        #[cfg(target_arch = "x86_64")]
        libc::SYS_access => arguments[1],
        _ => return false,
    };
    mode as i32 & libc::W_OK != 0
}

/// What call `number` does with `arguments`.
pub fn decode(number: c_long, arguments: [u64; 6]) -> Call {
    let plain = |index: usize, usage| Some(Named { folder: libc::AT_FDCWD, address: arguments[index], usage });
    let at =
        |index: usize, usage| Some(Named { folder: arguments[index] as i32, address: arguments[index + 1], usage });
    let one = |named| Call::Paths([named, None]);
    match number {
        libc::SYS_openat => one(at(0, opening(arguments[2]))),
        libc::SYS_newfstatat | libc::SYS_statx | libc::SYS_faccessat | libc::SYS_faccessat2 | libc::SYS_readlinkat => {
            one(at(0, Use::Probe))
        }
        libc::SYS_chdir | libc::SYS_statfs | libc::SYS_getxattr | libc::SYS_lgetxattr => one(plain(0, Use::Probe)),
        libc::SYS_listxattr | libc::SYS_llistxattr => one(plain(0, Use::Probe)),
        libc::SYS_getdents64 => one(Some(Named { folder: arguments[0] as i32, address: 0, usage: Use::List })),
        libc::SYS_execve => one(plain(0, Use::Run)),
        libc::SYS_execveat => one(at(0, Use::Run)),
        libc::SYS_mkdirat | libc::SYS_mknodat => one(at(0, Use::Make)),
        libc::SYS_symlinkat => one(at(1, Use::Make)),
        libc::SYS_unlinkat => one(at(0, Use::Remove)),
        libc::SYS_linkat => Call::Paths([at(0, Use::Read), at(2, Use::Make)]),
        libc::SYS_renameat2 => Call::Paths([at(0, Use::Move), at(2, Use::Replace)]),
        libc::SYS_fchmodat | libc::SYS_fchownat | libc::SYS_utimensat | LAST_KNOWN => one(at(0, Use::Amend)),
        libc::SYS_truncate | libc::SYS_setxattr | libc::SYS_lsetxattr => one(plain(0, Use::Amend)),
        libc::SYS_removexattr | libc::SYS_lremovexattr => one(plain(0, Use::Amend)),
        #[cfg(not(target_arch = "riscv64"))]
        libc::SYS_renameat => Call::Paths([at(0, Use::Move), at(2, Use::Replace)]),
        libc::SYS_connect => Call::Connect(arguments[1], arguments[2] as usize),
        // A local stream reaches no one until it is connected.
        libc::SYS_socket if arguments[0] == libc::AF_UNIX as u64 && arguments[1] & 0xF == libc::SOCK_STREAM as u64 => {
            Call::Inward
        }
        libc::SYS_socket | libc::SYS_bind => Call::Opaque("uses a socket"),
        libc::SYS_shmget | libc::SYS_msgget | libc::SYS_semget | libc::SYS_mq_open => {
            Call::Opaque("talks to other processes")
        }
        libc::SYS_io_uring_setup | libc::SYS_openat2 | libc::SYS_open_by_handle_at => {
            Call::Opaque("opens files in an unusual way")
        }
        libc::SYS_mount
        | libc::SYS_chroot
        | libc::SYS_pivot_root
        | libc::SYS_setns
        | libc::SYS_unshare
        | libc::SYS_move_mount => Call::Opaque("changes its view of the system"),
        libc::SYS_inotify_add_watch => one(plain(1, Use::Probe)),
        libc::SYS_ptrace => Call::Disturbed("uses ptrace"),
        libc::SYS_seccomp => Call::Disturbed("uses seccomp"),
        _ if number > LAST_KNOWN => Call::Opaque("makes a system call that is newer than this lit"),
        #[cfg(target_arch = "x86_64")]
        _ => match number {
            libc::SYS_open => one(plain(0, opening(arguments[1]))),
            libc::SYS_stat | libc::SYS_lstat | libc::SYS_access | libc::SYS_readlink => one(plain(0, Use::Probe)),
            libc::SYS_getdents => decode(libc::SYS_getdents64, arguments),
            libc::SYS_creat => one(plain(0, Use::Create)),
            libc::SYS_mkdir | libc::SYS_mknod => one(plain(0, Use::Make)),
            libc::SYS_symlink => one(plain(1, Use::Make)),
            libc::SYS_unlink | libc::SYS_rmdir => one(plain(0, Use::Remove)),
            libc::SYS_link => Call::Paths([plain(0, Use::Read), plain(1, Use::Make)]),
            libc::SYS_rename => Call::Paths([plain(0, Use::Move), plain(1, Use::Replace)]),
            libc::SYS_chmod | libc::SYS_chown | libc::SYS_lchown | libc::SYS_utime | libc::SYS_utimes => {
                one(plain(0, Use::Amend))
            }
            libc::SYS_futimesat => one(at(0, Use::Amend)),
            _ => Call::Inward,
        },
        #[cfg(not(target_arch = "x86_64"))]
        _ => Call::Inward,
    }
}
