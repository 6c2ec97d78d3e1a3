//! Pipes, sockets and special files.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, IoSlice};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec};
use rustix::net::{SendAncillaryBuffer, SendAncillaryMessage, SendFlags};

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
#[allow(unsafe_code, reason = "only a section of the program can run code before the runtime")]
#[unsafe(link_section = ".init_array")]
static KEEP_CLOSED_STDOUT_UNWRITABLE: extern "C" fn() = {
    extern "C" fn before_main() {
        // A new file gets the lowest free descriptor, so this fills the gaps up to standard output.
        while rustix::io::fcntl_getfd(rustix::stdio::stdout()).is_err() {
            let Ok(file) = rustix::fs::open(c"/dev/null", rustix::fs::OFlags::RDONLY, rustix::fs::Mode::empty()) else {
                return;
            };
            std::mem::forget(file);
        }
    }
    before_main
};

/// Standard error, unbuffered.
pub fn stderr_file() -> io::Result<File> {
    Ok(io::stderr().as_fd().try_clone_to_owned()?.into())
}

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
    if let Ok(file) = rustix::fs::memfd_create(c"lit", rustix::fs::MemfdFlags::CLOEXEC) {
        return Ok(file.into());
    }
    tempfile::tempfile()
}

/// Writes at the start of `file`, whatever its position.
pub fn write_at_start(file: &File, bytes: &[u8]) -> io::Result<()> {
    file.write_all_at(bytes, 0)
}

/// Fills `bytes` from `offset` in `file`, whatever its position.
pub fn read_at(file: &File, offset: u64, bytes: &mut [u8]) -> io::Result<()> {
    file.read_exact_at(bytes, offset)
}

/// The first `limit` bytes of `file`, whatever its position.
pub fn read_from_start(file: &File, limit: usize) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; limit.min(file.metadata()?.len() as usize)];
    file.read_exact_at(&mut bytes, 0)?;
    Ok(bytes)
}

/// Empties or makes a file, and opens it. With `is_shared`, several writers do not overwrite each other.
pub fn create_for_output(path: &Path, is_shared: bool) -> io::Result<File> {
    let mut options = File::options();
    options.write(true).custom_flags(if is_shared { rustix::fs::OFlags::APPEND.bits() as i32 } else { 0 });
    let emptied = options.clone().create(true).truncate(true).open(path)?;
    if !emptied.metadata()?.is_file() {
        return Ok(emptied);
    }
    // ext4 takes a file that was emptied for one that is being replaced, and sends it to the disk when it is next closed.
    // That is now, while it has nothing in it, so a rerun does not wait for the disk on each of its temporary files.
    Ok(options.open(path).unwrap_or(emptied))
}

/// Whether an argument names a standard stream of whichever process opens it.
pub fn names_own_stream(argument: &OsStr) -> bool {
    let bytes = super::bytes(argument);
    let path = bytes.rsplit(|&byte| byte == b'=').next().unwrap_or(bytes);
    [&b"/dev/std"[..], b"/dev/fd/", b"/proc/self/fd/"].iter().any(|prefix| path.starts_with(prefix))
}

/// Sends `bytes`, and with them copies of up to three open files.
pub fn send_with_files(channel: &Channel, bytes: &[u8], files: &[BorrowedFd<'_>]) -> io::Result<()> {
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(3))];
    let mut control = SendAncillaryBuffer::new(&mut space);
    assert!(control.push(SendAncillaryMessage::ScmRights(files)), "there is room for three files");
    let send = || rustix::net::sendmsg(channel, &[IoSlice::new(bytes)], &mut control, SendFlags::empty());
    let sent = rustix::io::retry_on_intr(send)?;
    io::Write::write_all(&mut &*channel, &bytes[sent..])
}

fn poll(watched: &mut [PollFd<'_>], timeout: Option<Duration>) -> io::Result<usize> {
    let timeout = timeout.map(|timeout| Timespec::try_from(timeout).expect("our timeouts are short"));
    Ok(rustix::io::retry_on_intr(|| rustix::event::poll(watched, timeout.as_ref()))?)
}

/// Waits until a read from one of `pipes` would not block, and tells for each whether it would not.
pub fn wait_readable(pipes: &[impl AsFd], timeout: Duration) -> io::Result<Vec<bool>> {
    let mut watched = Vec::from_iter(pipes.iter().map(|pipe| PollFd::new(pipe, PollFlags::IN)));
    poll(&mut watched, Some(timeout))?;
    Ok(watched.iter().map(|entry| !entry.revents().is_empty()).collect())
}

/// Waits until a read from `channel` would not block, and tells whether that came in time.
pub fn wait_for_message(channel: &Channel, timeout: Option<Duration>) -> io::Result<bool> {
    Ok(poll(&mut [PollFd::new(channel, PollFlags::IN)], timeout)? > 0)
}

/// Waits until a short write to `file` would not block, and tells whether that came in time.
pub fn wait_writable(file: &File, timeout: Duration) -> io::Result<bool> {
    Ok(poll(&mut [PollFd::new(file, PollFlags::OUT)], Some(timeout))? > 0)
}

/// Blocks until the other end of `channel` is closed, without reading from it.
pub fn wait_for_hangup(channel: &Channel) -> io::Result<()> {
    poll(&mut [PollFd::new(channel, PollFlags::empty())], None).map(drop)
}

/// Lets a pipe take more of a long write at once, so that the writer waits less for its reader.
pub fn make_room(file: &File, length: usize) {
    // A user's pipes share one allowance, so only a write that is worth it asks, and for what anyone may have.
    #[cfg(target_os = "linux")]
    if length >= 1 << 19 {
        let _ = rustix::pipe::fcntl_setpipe_size(file, 1 << 20);
    }
    #[cfg(not(target_os = "linux"))]
    let _ = (file, length);
}
