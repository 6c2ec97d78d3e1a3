//! One copy of a tool that waits before `main`.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::Seek;
use std::io::{self, Read, Write};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd};
use std::os::unix::fs::FileTypeExt;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};
use std::sync::LazyLock;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use memchr::memmem;

use super::huge_pages::Stretch;
use super::startup::{self, Watched};
use super::wire::{self, Header, Ready};
use super::{Cold, Vouched, elf};
use crate::sys::maps::{self, Mapping};
use crate::sys::stamp::Stamp;
use crate::sys::{self, Channel, Launch, Status, ptrace, resources};

const HELPER: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/helper.so"));
/// A tool that takes longer than this to reach `main` gets a normal start.
const START_TIME: Duration = Duration::from_secs(20);
/// A program that reaches `main` with fewer page faults starts about as fast as it forks. `cat` has under a hundred.
const FAULTS_THAT_PAY: u64 = 200;

/// The helper in memory, where the loader finds it even if the temporary folder forbids running code.
static HELPER_FILE: LazyLock<Option<File>> = LazyLock::new(|| {
    let mut file = sys::anonymous_file().ok()?;
    file.write_all(HELPER).ok().map(|()| file)
});

/// It exits when the channel closes.
pub struct Server {
    channel: Channel,
    /// Each file that it mapped, read or looked for on its way to `main`, as it was then.
    files: Vec<(PathBuf, Option<Stamp>)>,
    /// What each standard stream was, if it asked.
    streams: [Option<StreamKind>; 3],
    layout: [u64; 6],
    /// Its code that is not in huge pages yet.
    stretches: Vec<Stretch>,
    /// The command that is running.
    child: i32,
}

/// What a program can find out about a stream without using it. LLVM's tools ask this of standard error.
#[derive(Clone, Copy, PartialEq, Eq)]
enum StreamKind {
    Pipe,
    EmptyFile,
    Other,
}

impl StreamKind {
    fn of(mut stream: &File) -> StreamKind {
        match stream.metadata() {
            Ok(file) if file.file_type().is_fifo() => StreamKind::Pipe,
            Ok(file) if file.is_file() && file.len() == 0 && stream.stream_position().is_ok_and(|at| at == 0) => {
                StreamKind::EmptyFile
            }
            _ => StreamKind::Other,
        }
    }
}

/// Takes what a server prints before `main`, and is of the same kind as the command's stream if it can be.
struct Sink {
    kind: StreamKind,
    reader: File,
    writer: File,
}

impl Sink {
    fn like(stream: &File) -> io::Result<Sink> {
        if StreamKind::of(stream) == StreamKind::Pipe {
            let (reader, writer) = sys::pipe()?;
            // No one reads it meanwhile.
            rustix::fs::fcntl_setfl(&writer, rustix::fs::OFlags::NONBLOCK)?;
            return Ok(Sink { kind: StreamKind::Pipe, reader, writer });
        }
        let writer = sys::anonymous_file()?;
        Ok(Sink { kind: StreamKind::EmptyFile, reader: writer.try_clone()?, writer })
    }

    fn is_empty(&self) -> io::Result<bool> {
        Ok(self.reader.metadata()?.len() == 0 && rustix::io::ioctl_fionread(&self.reader).unwrap_or(0) == 0)
    }
}

/// The directory, the arguments and the environment, as C strings. `None` if one holds a NUL.
pub fn encode_strings(launch: &Launch<'_>) -> Option<Vec<u8>> {
    let variables = launch.environment.iter().map(|(name, value)| [*name, *value].join("=".as_ref()));
    let mut encoded = Vec::new();
    for string in std::iter::once(launch.directory.into()).chain(launch.words.iter().cloned()).chain(variables) {
        encoded.extend(std::ffi::CString::new(sys::bytes(&string)).ok()?.as_bytes_with_nul());
    }
    Some(encoded)
}

impl Server {
    /// Starts the program of `launch`, and stops it before `main`.
    pub fn start(launch: &Launch<'_>, vouched: Vouched) -> Result<Server, Cold> {
        let (server, faults) = Server::try_start(launch, vouched).map_err(|error| Cold::Unfit(format!("{error:#}")))?;
        if vouched == Vouched::ByNoOne && faults < FAULTS_THAT_PAY {
            return Err(Cold::NoGain);
        }
        Ok(server)
    }

    fn try_start(launch: &Launch<'_>, vouched: Vouched) -> Result<(Server, u64)> {
        elf::check(launch.program, HELPER)?;
        let (channel, stdin) = sys::channel()?;
        let sinks = [Sink::like(&launch.streams[1])?, Sink::like(&launch.streams[2])?];
        let watched = startup::watch(command(launch, stdin, &sinks)?, launch.directory, vouched)?;
        let mut streams = [None; 3];
        for (index, sink) in (1..).zip(&sinks) {
            if watched.has_asked_about[index] && vouched == Vouched::ByNoOne {
                streams[index] = Some(sink.kind);
            }
        }
        // On an error, the server is dropped and the process ends.
        let mut server =
            Server { channel, files: Vec::new(), streams, layout: [0; 6], stretches: Vec::new(), child: 0 };
        let faults = server.inspect(watched, &sinks, vouched)?;
        Ok((server, faults))
    }

    /// Fails unless forks of the process are as good as new starts. Returns the page faults that it took to get here.
    fn inspect(&mut self, watched: Watched, sinks: &[Sink; 2], vouched: Vouched) -> Result<u64> {
        let mut bytes = [0; size_of::<Ready>()];
        self.channel.set_read_timeout(Some(START_TIME))?;
        self.channel.read_exact(&mut bytes).ok().context("it does not reach 'main'")?;
        self.channel.set_read_timeout(None)?;
        let [arguments, has_read_varying] = [0, 1].map(|index| u64::from_ne_bytes(bytes.as_chunks().0[index]));
        let ready = Ready { arguments, has_read_varying };

        let folder = PathBuf::from(format!("/proc/{}", watched.process));
        // A fork has only one thread, and would not print again what the constructors printed.
        ensure!(folder.join("task").read_dir()?.count() == 1, "it has a second thread before 'main'");
        ensure!(sinks[0].is_empty()? && sinks[1].is_empty()?, "it prints before 'main'");
        let listing = fs::read(folder.join("smaps"))?;
        let mappings = maps::parse(&listing);
        if vouched == Vouched::ByNoOne {
            ensure!(ready.has_read_varying == 0, "it reads a variable before 'main' that differs from test to test");
            ensure!(
                folder.join("fd").read_dir()?.count() == watched.open_files,
                "it opens a file before 'main' that its forks would share"
            );
            ensure!(!mappings.iter().any(|map| map.permissions.ends_with(b"s")), "it has shared memory before 'main'");
            ensure!(
                !keeps_address(watched.process, &mappings, ready.arguments),
                "it keeps its arguments before 'main'"
            );
        }
        self.files = watched.files;
        self.stretches = mappings.iter().filter_map(Stretch::of).collect();
        for path in mappings.iter().filter(|map| map.permissions == b"r-xp").filter_map(Mapping::file) {
            let stamp = Stamp::of(&path);
            if !self.files.iter().any(|(_, known)| *known == stamp) {
                self.files.push((path, stamp));
            }
        }

        // The fields after the program's name start with the third.
        let stat = String::from_utf8_lossy(&fs::read(folder.join("stat"))?).into_owned();
        let fields = Vec::from_iter(stat.rsplit(')').next().unwrap_or_default().split_whitespace());
        let field = |number: usize| fields.get(number - 3).and_then(|field| field.parse().ok()).unwrap_or(0);
        self.layout = [26, 27, 45, 46, 47, 28].map(field);
        Ok(field(10))
    }

    /// Whether a new start would find all that this one found.
    pub fn is_current(&self) -> bool {
        self.files.iter().all(|(path, then)| Stamp::of(path) == *then)
    }

    /// Whether the streams that it asked about before `main` are of the kinds that the command has.
    pub fn suits(&self, launch: &Launch<'_>) -> bool {
        self.streams
            .iter()
            .zip(&launch.streams)
            .all(|(kind, stream)| kind.is_none_or(|kind| kind == StreamKind::of(stream)))
    }

    /// Whether it asks about a stream for which the command has a kind of file that no server can be given.
    pub fn can_never_suit(&self, launch: &Launch<'_>) -> bool {
        self.streams
            .iter()
            .zip(&launch.streams)
            .any(|(kind, stream)| kind.is_some() && StreamKind::of(stream) == StreamKind::Other)
    }

    /// Moves its code to the copies in huge pages that are noted in `folder`.
    pub fn use_huge_pages(&mut self, folder: &Path, may_make: bool) -> io::Result<()> {
        for stretch in std::mem::take(&mut self.stretches) {
            match stretch.copy(folder, may_make) {
                Some(copy) => {
                    let header = Header { code: [stretch.address, stretch.size], ..Header::default() };
                    self.request(header, &[], [copy.as_fd(); 3])?;
                }
                None => self.stretches.push(stretch),
            }
        }
        Ok(())
    }

    fn request(&self, header: Header, strings: &[u8], files: [BorrowedFd<'_>; 3]) -> io::Result<()> {
        let Header { bytes, arguments, variables, umask, layout, code } = header;
        let numbers = [bytes, arguments, variables, umask].into_iter().chain(layout).chain(code);
        let message = Vec::from_iter(numbers.flat_map(u64::to_ne_bytes).chain(strings.iter().copied()));
        sys::send_with_files(&self.channel, &message, &files)
    }

    /// Has a fork become the command. `strings` are from [`encode_strings`].
    pub fn send(&mut self, launch: &Launch<'_>, strings: &[u8]) -> io::Result<()> {
        let header = Header {
            bytes: strings.len() as u64,
            arguments: launch.words.len() as u64,
            variables: launch.environment.len() as u64,
            umask: resources::umask().into(),
            layout: self.layout,
            code: [0; 2],
        };
        self.child = 0;
        self.request(header, strings, launch.streams.each_ref().map(AsFd::as_fd))
    }

    fn read_number(&mut self) -> io::Result<i32> {
        let mut bytes = [0; 4];
        self.channel.read_exact(&mut bytes)?;
        Ok(i32::from_ne_bytes(bytes))
    }

    fn child(&mut self) -> io::Result<i32> {
        if self.child == 0 {
            self.child = self.read_number()?;
        }
        Ok(self.child)
    }

    /// Whether the command ends within `time`.
    pub fn ends_within(&mut self, time: Duration) -> io::Result<bool> {
        self.child()?;
        Ok(sys::wait_readable(&[&self.channel], time)?[0])
    }

    /// Kills the command, if it is still running.
    pub fn kill(&mut self) -> io::Result<()> {
        if !self.ends_within(Duration::ZERO)?
            && let Some(child) = rustix::process::Pid::from_raw(self.child.max(0))
        {
            let _ = rustix::process::kill_process(child, rustix::process::Signal::KILL);
        }
        Ok(())
    }

    /// Waits for the command to end.
    pub fn wait(&mut self) -> io::Result<Status> {
        self.child()?;
        Ok(ExitStatus::from_raw(self.read_number()?).into())
    }
}

fn command(launch: &Launch<'_>, stdin: Stdio, sinks: &[Sink; 2]) -> Result<Command> {
    let own = std::process::id();
    let helper =
        format!("/proc/{own}/fd/{}", HELPER_FILE.as_ref().context("there is no room for the helper")?.as_raw_fd());
    ensure!(Path::new(&helper).exists(), "/proc is not mounted");
    let preloaded = launch.environment.get(OsStr::new("LD_PRELOAD")).copied().unwrap_or_default();
    let mut command = Command::new(launch.program);
    sys::set_program_name(&mut command, &launch.words[0]);
    command.current_dir(launch.directory).env_clear().envs(&launch.environment);
    command.env("LD_PRELOAD", [preloaded, helper.as_ref()].join(" ".as_ref()));
    command.env(wire::PARENT_VARIABLE.to_str()?, own.to_string());
    command.stdin(stdin).stdout(sinks[0].writer.try_clone()?).stderr(sinks[1].writer.try_clone()?);
    Ok(command)
}

/// Whether anything but glibc has stored `address`, as Rust's runtime does with that of the arguments.
fn keeps_address(process: u32, mappings: &[Mapping<'_>], address: u64) -> bool {
    let mut owner: &[u8] = b"";
    for (index, mapping) in mappings.iter().enumerate() {
        // The zeroed data of a library follows it without a name.
        if !mapping.name.is_empty() || index == 0 || mappings[index - 1].range.end != mapping.range.start {
            owner = mapping.name;
        }
        let is_glibcs =
            [&b"/libc.so"[..], b"/libc-", b"/ld-", b"[stack]"].iter().any(|name| memmem::find(owner, name).is_some());
        if mapping.permissions == b"rw-p" && !is_glibcs {
            let mut content = vec![0; (mapping.range.end - mapping.range.start).min(256 << 20) as usize];
            let length = ptrace::read_memory(process, mapping.range.start, &mut content).unwrap_or(0);
            if content[..length].as_chunks().0.contains(&address.to_ne_bytes()) {
                return true;
            }
        }
    }
    false
}
