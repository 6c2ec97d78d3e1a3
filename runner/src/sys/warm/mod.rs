//! Warm start: a tool is started once, stopped just before `main`, and forked for each command.
//!
//! `helper.rs` is the part that runs inside the tool. A server runs one command at a time, so a worker keeps as many for
//! a tool as its pipelines need at once. They are the worker's children, so the commands are in its process group.

mod elf;

use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::os::fd::{AsRawFd, RawFd};
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use super::{Channel, Launch, Status};

const HELPER: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/helper.so"));
/// A tool that takes longer than this to reach `main` gets a normal start.
const START_TIME: Duration = Duration::from_secs(20);

/// The helper in memory, where the loader finds it even if the temporary folder forbids running code.
static HELPER_FILE: LazyLock<Option<File>> = LazyLock::new(|| {
    let mut file = super::anonymous_file().ok()?;
    file.write_all(HELPER).ok().map(|()| file)
});

static POOL: Mutex<Pool> = Mutex::new(Pool { idle: Vec::new(), unfit: Vec::new() });

struct Pool {
    idle: Vec<Server>,
    /// Programs that cannot be started warm, as they were when that was found.
    unfit: Vec<(Key, Option<Stamp>)>,
}

fn pool() -> MutexGuard<'static, Pool> {
    POOL.lock().unwrap_or_else(PoisonError::into_inner)
}

/// What decides the state of a process at `main`: the program, and the variables that the loader reads.
#[derive(Clone, PartialEq, Eq)]
struct Key {
    program: PathBuf,
    loader_variables: Vec<(OsString, OsString)>,
}

/// A file's inode, size and time of last change.
type Stamp = (u64, u64, i64, i64);

fn stamp(path: &Path) -> Option<Stamp> {
    fs::metadata(path).ok().map(|file| (file.ino(), file.len(), file.ctime(), file.ctime_nsec()))
}

/// A tool that waits before `main`. It exits when the channel closes.
struct Server {
    key: Key,
    channel: Channel,
    /// The program and its libraries, as they were loaded.
    files: Vec<(PathBuf, Option<Stamp>)>,
}

/// A command that a server is running.
pub struct WarmCommand(Server);

impl WarmCommand {
    /// Waits for the command to end.
    pub fn wait(mut self) -> io::Result<Status> {
        let status = self
            .0
            .read_status()
            .map_err(|error| io::Error::other(format!("lost the warm copy of the tool: {error}")))?;
        pool().idle.push(self.0);
        Ok(ExitStatus::from_raw(status).into())
    }
}

/// Starts the command warm. `None` means that nothing has run, and that it needs a normal start.
pub fn start(launch: &Launch<'_>) -> Option<WarmCommand> {
    let is_for_loader = |name: &OsStr| super::bytes(name).starts_with(b"LD_") || name == "GLIBC_TUNABLES";
    let loader_variables = launch.environment.iter().filter(|(name, _)| is_for_loader(name));
    let key = Key {
        program: launch.program.into(),
        loader_variables: loader_variables.map(|(name, value)| (name.into(), value.into())).collect(),
    };
    let request = encode_strings(launch)?;
    let identity = (key.clone(), stamp(launch.program));
    if pool().unfit.contains(&identity) || !launch.directory.is_dir() {
        return None;
    }
    let idle = pool().idle.extract_if(.., |server| server.key == key).next();
    let mut server = match idle {
        Some(server) if server.files.iter().all(|(path, loaded)| stamp(path) == *loaded) => server,
        // It has been rebuilt. The next command gets a new server.
        Some(_) => return None,
        None => Server::start(key, launch).or_else(|| {
            pool().unfit.push(identity);
            None
        })?,
    };
    server.send(launch, &request).ok().map(|()| WarmCommand(server))
}

/// The directory, the arguments and the environment, as C strings. `None` if one holds a NUL.
fn encode_strings(launch: &Launch<'_>) -> Option<Vec<u8>> {
    let variables = launch.environment.iter().map(|(name, value)| [*name, *value].join("=".as_ref()));
    let mut encoded = Vec::new();
    for string in std::iter::once(launch.directory.into()).chain(launch.words.iter().cloned()).chain(variables) {
        encoded.extend(std::ffi::CString::new(super::bytes(&string)).ok()?.as_bytes_with_nul());
    }
    Some(encoded)
}

impl Server {
    fn start(key: Key, launch: &Launch<'_>) -> Option<Server> {
        let program = (key.program.clone(), stamp(&key.program));
        let own = std::process::id();
        let helper = format!("/proc/{own}/fd/{}", HELPER_FILE.as_ref()?.as_raw_fd());
        if !elf::accepts_helper(&key.program, HELPER) || !Path::new(&helper).exists() {
            return None;
        }
        let preload = [launch.environment.get(OsStr::new("LD_PRELOAD")).copied().unwrap_or_default(), helper.as_ref()]
            .join(" ".as_ref());
        let ((channel, stdin), noise) = (super::channel().ok()?, super::anonymous_file().ok()?);
        let mut command = Command::new(&key.program);
        super::set_program_name(&mut command, &launch.words[0]);
        command.current_dir(launch.directory).env_clear().envs(&launch.environment);
        command.env("LD_PRELOAD", preload).env("FLINT_WARM_PARENT", own.to_string());
        let mut process =
            command.stdin(stdin).stdout(noise.try_clone().ok()?).stderr(noise.try_clone().ok()?).spawn().ok()?;
        drop(command);

        let mut server = Server { key, channel, files: vec![program] };
        let folder = PathBuf::from(format!("/proc/{}", process.id()));
        let mut is_fit = || {
            server.channel.set_read_timeout(Some(START_TIME))?;
            server.read_status()?;
            server.channel.set_read_timeout(None)?;
            server.files.extend(loaded_libraries(&folder)?.into_iter().map(|path| (path.clone(), stamp(&path))));
            // A fork has only one thread, and would not print again what the constructors printed.
            io::Result::Ok(folder.join("task").read_dir()?.count() == 1 && noise.metadata()?.len() == 0)
        };
        if is_fit().unwrap_or(false) {
            return Some(server);
        }
        let _ = process.kill().and_then(|()| process.wait());
        None
    }

    fn read_status(&mut self) -> io::Result<i32> {
        let mut bytes = [0; 4];
        self.channel.read_exact(&mut bytes)?;
        Ok(i32::from_ne_bytes(bytes))
    }

    fn send(&mut self, launch: &Launch<'_>, strings: &[u8]) -> io::Result<()> {
        let header = [strings.len() as u32, launch.words.len() as u32, launch.environment.len() as u32, umask()?];
        send_with_descriptors(&self.channel, &header, launch.streams.each_ref().map(AsRawFd::as_raw_fd))?;
        self.channel.write_all(strings)
    }
}

/// Our file mode mask. The system call could read it only by changing it under other threads.
fn umask() -> io::Result<u32> {
    let status = fs::read_to_string("/proc/self/status")?;
    let mask = status.lines().find_map(|line| u32::from_str_radix(line.strip_prefix("Umask:")?.trim(), 8).ok());
    mask.ok_or(io::ErrorKind::Unsupported.into())
}

/// The files that a process has mapped as code.
fn loaded_libraries(process_folder: &Path) -> io::Result<Vec<PathBuf>> {
    let maps = fs::read(process_folder.join("maps"))?;
    let code = maps.split(|&byte| byte == b'\n').filter(|line| memchr::memmem::find(line, b" r-xp ").is_some());
    Ok(code.filter_map(|line| Some(super::string(line[memchr::memchr(b'/', line)?..].to_vec()).into())).collect())
}

fn send_with_descriptors(channel: &Channel, header: &[u32; 4], descriptors: [RawFd; 3]) -> io::Result<()> {
    #[repr(C)]
    struct Control(libc::cmsghdr, [RawFd; 3]);
    let cmsg_len = size_of::<libc::cmsghdr>() + size_of_val(&descriptors);
    let mut control =
        Control(libc::cmsghdr { cmsg_len, cmsg_level: libc::SOL_SOCKET, cmsg_type: libc::SCM_RIGHTS }, descriptors);
    let mut part = libc::iovec { iov_base: header.as_ptr().cast_mut().cast(), iov_len: size_of_val(header) };
    let message = libc::msghdr {
        msg_name: std::ptr::null_mut(),
        msg_namelen: 0,
        msg_iov: &mut part,
        msg_iovlen: 1,
        msg_control: (&raw mut control).cast(),
        msg_controllen: size_of::<Control>(),
        msg_flags: 0,
    };
    // SAFETY: every pointer in the message is to a live local of the stated size, which the call only reads.
    let sent = unsafe { libc::sendmsg(channel.as_raw_fd(), &message, libc::MSG_NOSIGNAL) };
    if sent == size_of_val(header) as isize { Ok(()) } else { Err(io::Error::last_os_error()) }
}
