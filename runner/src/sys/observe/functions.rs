//! Finds out which functions a test's programs enter, with no special build.
//!
//! Each command is followed with ptrace, by a thread of its own. When a program or library of the project is mapped, the
//! first byte of each of its functions becomes a breakpoint. A breakpoint is hit once and taken out, so a function costs one
//! stop for each process, and none once the test is known to have entered it. A breakpoint in the dynamic loader tells when
//! libraries have been mapped, which is before their constructors run.

use std::collections::{HashMap, HashSet};
use std::ffi::OsString;
use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, mpsc};

use object::{Object, ObjectSegment, ObjectSymbol};

use super::seccomp::unobserved;
use super::{Entries, FindEntries};
use crate::sys::maps;
use crate::sys::ptrace::{self, Change, Register, Tracee};
use crate::sys::stamp::Stamp;

const BREAKPOINT: u8 = 0xCC;
/// The empty function that the loader calls for a debugger's sake.
const LOADER_HOOK: &str = "_dl_debug_state";

static SESSION: Mutex<Option<Arc<Session>>> = Mutex::new(None);
/// How many threads are following a command.
static TRACERS: AtomicUsize = AtomicUsize::new(0);

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A path, and the inode that it led to when it was mapped.
type MappedFile = (PathBuf, u64);

/// The tracing of one job.
struct Session {
    find_entries: FindEntries,
    /// By file. `None` for one that is not traced.
    modules: Mutex<HashMap<MappedFile, Option<Arc<Module>>>>,
    has_gap: AtomicBool,
}

/// A program or library that is traced.
struct Module {
    file: File,
    entries: Entries,
    entered: Mutex<Vec<bool>>,
}

/// A stretch of a module's code in one process.
struct Loaded {
    range: Range<u64>,
    offset: u64,
    module: Arc<Module>,
}

/// What is known of the memory of one thread.
struct Space {
    memory: File,
    loaded: Vec<Loaded>,
    /// The starts of the stretches that have their breakpoints.
    armed: HashSet<u64>,
    loader_hook: Option<u64>,
}

/// From now on, commands are traced.
pub fn begin(find_entries: FindEntries) {
    if ptrace::is_allowed() {
        *lock(&SESSION) =
            Some(Arc::new(Session { find_entries, modules: Mutex::default(), has_gap: AtomicBool::new(false) }));
    }
}

/// Each file that was traced, with the indices of the functions that were entered. `None` if some may have been missed.
pub fn end() -> Option<Vec<(OsString, Vec<u32>)>> {
    let Some(session) = lock(&SESSION).take() else { return Some(Vec::new()) };
    if session.has_gap.load(Ordering::Relaxed) {
        return None;
    }
    let mut all = Vec::new();
    for ((path, _), module) in lock(&session.modules).iter() {
        let Some(module) = module else { continue };
        let entered = lock(&module.entered);
        all.push((
            path.into(),
            (0..).zip(&*entered).filter(|(_, is_entered)| **is_entered).map(|(index, _)| index).collect(),
        ));
    }
    Some(all)
}

/// Whether commands are being traced, or a process that one has left still is.
pub fn is_tracing() -> bool {
    lock(&SESSION).is_some() || TRACERS.load(Ordering::Relaxed) > 0
}

/// A program that has been started.
pub enum Process {
    Plain(Child),
    Traced { news: mpsc::Receiver<ExitStatus>, status: Option<ExitStatus> },
}

impl Process {
    pub fn try_wait(&mut self) -> io::Result<Option<ExitStatus>> {
        match self {
            Process::Plain(child) => child.try_wait(),
            Process::Traced { news, status } => {
                *status = status.or(news.try_recv().ok());
                Ok(*status)
            }
        }
    }

    /// A traced program is left to end, because what it would still enter must be known.
    pub fn kill(&mut self) -> io::Result<()> {
        match self {
            Process::Plain(child) => child.kill(),
            Process::Traced { .. } => Ok(()),
        }
    }

    pub fn wait(&mut self) -> io::Result<ExitStatus> {
        match self {
            Process::Plain(child) => child.wait(),
            Process::Traced { status: Some(status), .. } => Ok(*status),
            Process::Traced { news, .. } => news.recv().map_err(|_| io::Error::other("lost track of the program")),
        }
    }
}

/// Starts `command`, traced if that has been asked for.
pub fn spawn(mut command: Command) -> io::Result<Process> {
    let Some(session) = lock(&SESSION).clone() else { return command.spawn().map(Process::Plain) };
    let ((started, has_started), (ended, news)) = (mpsc::channel(), mpsc::channel());
    std::thread::Builder::new().name("tracer".into()).spawn(move || {
        TRACERS.fetch_add(1, Ordering::Relaxed);
        let root = Tracee::spawn(&mut command);
        drop(command);
        match root {
            Ok(root) => {
                let _ = started.send(Ok(()));
                unobserved(|| follow(root, &session, &ended));
            }
            Err(error) => drop(started.send(Err(error))),
        }
        TRACERS.fetch_sub(1, Ordering::Relaxed);
    })?;
    has_started.recv().map_err(io::Error::other)??;
    Ok(Process::Traced { news, status: None })
}

/// Starts a command that cannot be traced, which leaves a gap in the record.
pub fn spawn_untraced(mut command: Command) -> io::Result<Process> {
    if let Some(session) = lock(&SESSION).as_ref() {
        session.has_gap.store(true, Ordering::Relaxed);
    }
    command.spawn().map(Process::Plain)
}

/// Follows `root` and all that it starts until the last has ended, and sends the status of `root` as soon as there is one.
fn follow(root: Tracee, session: &Session, ended: &mpsc::Sender<ExitStatus>) {
    // Every thread that has been seen. Its space is read when it first stops at a breakpoint.
    let mut spaces: HashMap<u32, Option<Space>> = HashMap::new();
    let _ = root.follow_descendants();
    let mut next = Some((root, Change::Exec));
    while let Some((tracee, change)) = next {
        let is_new = !spaces.contains_key(&tracee.id());
        let space = spaces.entry(tracee.id()).or_default();
        let passed_on = match change {
            Change::Ended(status) => {
                spaces.remove(&tracee.id());
                if tracee.id() == root.id() {
                    // What is left in the background goes on entering functions after the test has its verdict.
                    let mut others = spaces.keys().filter(|id| Path::new(&format!("/proc/{id}/exe")).exists());
                    session.has_gap.fetch_or(others.next().is_some(), Ordering::Relaxed);
                    let _ = ended.send(ExitStatus::from_raw(status));
                }
                next = ptrace::next_change();
                continue;
            }
            Change::Exec => Space::of(tracee).and_then(|new| space.insert(new).arm(tracee, session)).map(|()| 0),
            Change::Signal(libc::SIGTRAP) => on_trap(tracee, space, session),
            // Each new thread and process starts with this one.
            Change::Signal(libc::SIGSTOP) if is_new => Ok(0),
            Change::Signal(signal) => Ok(signal),
            Change::Other => Ok(0),
        };
        // A thread that another has just killed has no more to do.
        if tracee.resume(*passed_on.as_ref().unwrap_or(&0)).is_ok() && passed_on.is_err() {
            session.has_gap.store(true, Ordering::Relaxed);
        }
        next = ptrace::next_change();
    }
}

/// Deals with a breakpoint of ours, and returns the signal that the program should get if it is none.
fn on_trap(tracee: Tracee, space: &mut Option<Space>, session: &Session) -> io::Result<i32> {
    let address = tracee.register(Register::Instruction)? - 1;
    let is_known = |space: &Space| space.loader_hook == Some(address) || space.function_at(address).is_some();
    let space = match space {
        Some(space) if is_known(space) => space,
        // Another thread, or the parent before a fork, has mapped it.
        _ => {
            let space = space.insert(Space::of(tracee)?);
            space.read_maps(tracee, session)?;
            space
        }
    };
    if space.loader_hook == Some(address) {
        // The breakpoint stays, so the function's one instruction is done here.
        let (stack, mut caller) = (tracee.register(Register::Stack)?, [0; 8]);
        space.memory.read_exact_at(&mut caller, stack)?;
        tracee.set_register(Register::Stack, stack + 8)?;
        tracee.set_register(Register::Instruction, u64::from_ne_bytes(caller))?;
        return space.arm(tracee, session).map(|()| 0);
    }
    let Some((module, index)) = space.function_at(address) else { return Ok(libc::SIGTRAP) };
    let mut original = [0];
    module.file.read_exact_at(&mut original, module.entries[index])?;
    lock(&module.entered)[index] = true;
    if original == [BREAKPOINT] {
        return Ok(libc::SIGTRAP);
    }
    space.memory.write_all_at(&original, address)?;
    tracee.set_register(Register::Instruction, address).map(|()| 0)
}

impl Space {
    fn of(tracee: Tracee) -> io::Result<Space> {
        let memory = File::options().read(true).write(true).open(format!("/proc/{}/mem", tracee.id()))?;
        Ok(Space { memory, loaded: Vec::new(), armed: HashSet::new(), loader_hook: None })
    }

    fn function_at(&self, address: u64) -> Option<(&Module, usize)> {
        let loaded = self.loaded.iter().find(|loaded| loaded.range.contains(&address))?;
        let index = loaded.module.entries.binary_search(&(address - loaded.range.start + loaded.offset)).ok()?;
        Some((&loaded.module, index))
    }

    fn read_maps(&mut self, tracee: Tracee, session: &Session) -> io::Result<()> {
        let listing = std::fs::read(format!("/proc/{}/maps", tracee.id()))?;
        self.loaded.clear();
        for mapping in maps::parse(&listing).into_iter().filter(|mapping| mapping.permissions == b"r-xp") {
            let Some(path) = mapping.file() else { continue };
            if path.file_name().is_some_and(|name| name.to_string_lossy().starts_with("ld-"))
                && self.loader_hook.is_none()
            {
                let offset = loader_hook(&path).and_then(|offset| offset.checked_sub(mapping.offset));
                self.loader_hook = offset.map(|offset| mapping.range.start + offset);
            }
            if let Some(module) = session.module(path, mapping.inode) {
                self.loaded.push(Loaded { range: mapping.range, offset: mapping.offset, module });
            }
        }
        // A library that was unloaded may come back at the same address.
        self.armed.retain(|start| self.loaded.iter().any(|loaded| loaded.range.start == *start));
        Ok(())
    }

    /// Puts breakpoints in whatever has been mapped since the last time.
    fn arm(&mut self, tracee: Tracee, session: &Session) -> io::Result<()> {
        self.read_maps(tracee, session)?;
        if let Some(address) = self.loader_hook {
            self.memory.write_all_at(&[BREAKPOINT], address)?;
        }
        for Loaded { range, offset, module } in &self.loaded {
            let size = range.end - range.start;
            let [first, end] =
                [*offset, offset + size].map(|limit| module.entries.partition_point(|entry| *entry < limit));
            if first == end || !self.armed.insert(range.start) {
                continue;
            }
            // One write for the whole stretch is far quicker than one for each function.
            let mut code = vec![0; (module.entries[end - 1] - offset + 1) as usize];
            self.memory.read_exact_at(&mut code, range.start)?;
            let entered = lock(&module.entered);
            for index in (first..end).filter(|index| !entered[*index]) {
                code[(module.entries[index] - offset) as usize] = BREAKPOINT;
            }
            drop(entered);
            self.memory.write_all_at(&code, range.start)?;
        }
        Ok(())
    }
}

impl Session {
    fn module(&self, path: PathBuf, inode: u64) -> Option<Arc<Module>> {
        let mut modules = lock(&self.modules);
        let module = modules.entry((path, inode)).or_insert_with_key(|(path, _)| {
            let file = File::open(path).ok()?;
            let entries = (self.find_entries)(path)?;
            // The entries must be those of the very file that is mapped.
            Stamp::of(path).filter(|now| now.identity().1 == inode)?;
            Some(Arc::new(Module { file, entered: Mutex::new(vec![false; entries.len()]), entries }))
        });
        module.clone()
    }
}

/// Where in the loader's file its hook is.
fn loader_hook(loader: &Path) -> Option<u64> {
    static KNOWN: Mutex<Vec<(Stamp, Option<u64>)>> = Mutex::new(Vec::new());
    let (stamp, mut known) = (Stamp::of(loader)?, lock(&KNOWN));
    if let Some((_, offset)) = known.iter().find(|(other, _)| *other == stamp) {
        return *offset;
    }
    let find = || {
        let content = std::fs::read(loader).ok()?;
        let file = object::File::parse(content.as_slice()).ok()?;
        let address = file.dynamic_symbols().find(|symbol| symbol.name() == Ok(LOADER_HOOK))?.address();
        let segment = file
            .segments()
            .find(|segment| (segment.address()..segment.address() + segment.size()).contains(&address))?;
        Some(address - segment.address() + segment.file_range().0)
    };
    let offset = find();
    known.push((stamp, offset));
    offset
}
