//! Pipes, sockets and special files.

use std::ffi::OsStr;
use std::fs::File;
use std::io;
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

/// A two-way connection to a child process.
pub type Channel = std::os::unix::net::UnixStream;

/// The file that discards writes and reads as empty.
pub const NULL_DEVICE: &str = "/dev/null";
/// The paths by which a process names its own standard output.
pub const STDOUT_PATHS: [&str; 2] = ["/dev/stdout", "/dev/fd/1"];
/// The paths by which a process names its own standard error.
pub const STDERR_PATHS: [&str; 2] = ["/dev/stderr", "/dev/fd/2"];

/// A channel, and its other end for a child's standard input.
pub fn channel() -> io::Result<(Channel, Stdio)> {
    let (ours, theirs) = Channel::pair()?;
    Ok((ours, OwnedFd::from(theirs).into()))
}

/// The channel that our parent made our standard input.
pub fn parent_channel() -> io::Result<Channel> {
    Ok(io::stdin().as_fd().try_clone_to_owned()?.into())
}

/// Standard input, unbuffered.
pub fn stdin_file() -> io::Result<File> {
    Ok(io::stdin().as_fd().try_clone_to_owned()?.into())
}

/// Rust's runtime would put `/dev/null` in the place of a closed standard output, and output would be lost in silence.
/// This runs before it, and puts a file there that cannot be written.
#[cfg(target_os = "linux")]
#[used]
#[unsafe(link_section = ".init_array")]
static KEEP_CLOSED_STDOUT_UNWRITABLE: extern "C" fn() = {
    extern "C" fn before_main() {
        // SAFETY: takes plain numbers and a C string, and replaces only a descriptor that is not open.
        unsafe {
            if libc::fcntl(libc::STDOUT_FILENO, libc::F_GETFD) < 0 {
                libc::dup2(libc::open(c"/dev/null".as_ptr(), libc::O_RDONLY), libc::STDOUT_FILENO);
            }
        }
    }
    before_main
};

/// Standard output, unbuffered. Unlike `io::stdout`, it reports every error.
pub fn stdout_file() -> io::Result<File> {
    Ok(io::stdout().as_fd().try_clone_to_owned()?.into())
}

/// The reading and the writing end of a new pipe.
pub fn pipe() -> io::Result<(File, File)> {
    let (reader, writer) = io::pipe()?;
    Ok((OwnedFd::from(reader).into(), OwnedFd::from(writer).into()))
}

/// A file without a name, in memory where the system allows.
pub fn anonymous_file() -> io::Result<File> {
    #[cfg(target_os = "linux")]
    {
        // SAFETY: the name is a C string, and a descriptor that the call returns is ours alone.
        unsafe {
            let descriptor = libc::memfd_create(c"lit".as_ptr(), libc::MFD_CLOEXEC);
            if descriptor >= 0 {
                return Ok(std::os::fd::FromRawFd::from_raw_fd(descriptor));
            }
        }
    }
    tempfile::tempfile()
}

/// Writes at the start of `file`, whatever its position.
pub fn write_at_start(file: &File, bytes: &[u8]) -> io::Result<()> {
    file.write_all_at(bytes, 0)
}

/// The first `limit` bytes of `file`, whatever its position.
pub fn read_from_start(file: &File, limit: usize) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; limit.min(file.metadata()?.len() as usize)];
    file.read_exact_at(&mut bytes, 0)?;
    Ok(bytes)
}

/// Empties a file and opens it so that several writers do not overwrite each other.
pub fn create_for_appending(path: &Path) -> io::Result<File> {
    File::options().write(true).create(true).truncate(true).custom_flags(libc::O_APPEND).open(path)
}

/// Whether an argument names a standard stream of whichever process opens it.
pub fn names_own_stream(argument: &OsStr) -> bool {
    let bytes = super::bytes(argument);
    let path = bytes.rsplit(|&byte| byte == b'=').next().unwrap_or(bytes);
    [&b"/dev/std"[..], b"/dev/fd/", b"/proc/self/fd/"].iter().any(|prefix| path.starts_with(prefix))
}

fn poll(watched: &mut [libc::pollfd], milliseconds: i32) -> io::Result<()> {
    // SAFETY: the pointer and the length describe one live slice.
    while unsafe { libc::poll(watched.as_mut_ptr(), watched.len() as libc::nfds_t, milliseconds) } < 0 {
        let error = io::Error::last_os_error();
        if error.kind() != io::ErrorKind::Interrupted {
            return Err(error);
        }
    }
    Ok(())
}

/// Waits until a read from one of `pipes` would not block, and tells for each whether it would not.
pub fn wait_readable(pipes: &[&File], timeout: Duration) -> io::Result<Vec<bool>> {
    let mut watched: Vec<_> =
        pipes.iter().map(|pipe| libc::pollfd { fd: pipe.as_raw_fd(), events: libc::POLLIN, revents: 0 }).collect();
    poll(&mut watched, timeout.as_millis() as i32)?;
    Ok(watched.iter().map(|entry| entry.revents != 0).collect())
}

/// Blocks until the other end of `channel` is closed, without reading from it.
pub fn wait_for_hangup(channel: &Channel) -> io::Result<()> {
    poll(&mut [libc::pollfd { fd: channel.as_raw_fd(), events: 0, revents: 0 }], -1)
}
