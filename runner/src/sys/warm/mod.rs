//! Warm start: a tool is started once, stopped just before `main`, and forked for each command.
//!
//! `helper.rs` is the part that runs inside the tool. A server runs one command at a time, so a worker keeps as many for
//! a tool as its pipelines need at once. They are the worker's children, so the commands are in its process group.

mod elf;
// `build.rs` compiles this on its own. As a module it is only there for rustfmt and Clippy.
#[cfg(clippy)]
#[allow(dead_code)]
mod helper;
mod huge_pages;
mod server;
mod startup;
mod terms;
mod wire;

use std::collections::HashMap;
use std::ffi::{OsStr, OsString};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use super::stamp::Stamp;
use super::{Launch, Status};
use server::Server;
pub use terms::{Cold, Vouched};

/// The most copies that wait in one worker.
const MOST_IDLE: usize = 12;
/// A copy that has had nothing to do for this long is ended.
const IDLE_TIME: Duration = Duration::from_secs(60);
/// The most programs and environments that are remembered. Past it, all are forgotten.
const MOST_KNOWN: usize = 1024;

/// A worker copies code to huge pages once it has run this many commands, which is when that is likely to pay.
const COMMANDS_BEFORE_COPY: usize = 16;

static POOL: LazyLock<Mutex<Pool>> = LazyLock::new(Mutex::default);

#[derive(Default)]
struct Pool {
    /// Each with the time of its last command, the oldest first.
    idle: Vec<(Key, Server, Instant)>,
    /// What has been asked for before, and if it must start cold, why.
    known: HashMap<Key, Option<Cold>>,
    commands: usize,
}

impl Pool {
    /// Takes in a server that has nothing to do, and ends those that are not needed.
    fn rest(&mut self, key: Key, server: Server) {
        self.idle.retain(|(.., last_used)| last_used.elapsed() < IDLE_TIME);
        if self.idle.len() == MOST_IDLE {
            self.idle.remove(0);
        }
        self.idle.push((key, server, Instant::now()));
    }
}

fn pool() -> MutexGuard<'static, Pool> {
    POOL.lock().unwrap_or_else(PoisonError::into_inner)
}

/// What decides the state of a process at `main`, besides the files that it has looked at.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Key {
    program: PathBuf,
    stamp: Option<Stamp>,
    name: OsString,
    vouched: Vouched,
    variables: Vec<(OsString, OsString)>,
}

impl Key {
    fn new(launch: &Launch<'_>, vouched: Vouched) -> Key {
        let counts = |name: &OsStr| match vouched {
            Vouched::ByUser => super::bytes(name).starts_with(b"LD_") || name == "GLIBC_TUNABLES",
            Vouched::ByNoOne => !wire::VARYING.iter().any(|varying| varying.to_bytes() == super::bytes(name)),
        };
        let variables = launch.environment.iter().filter(|(name, _)| counts(name));
        Key {
            program: launch.program.into(),
            stamp: Stamp::of(launch.program),
            name: launch.words[0].clone(),
            vouched,
            variables: variables.map(|(name, value)| (name.into(), value.into())).collect(),
        }
    }
}

/// A command that a server is running.
pub struct WarmCommand(Key, Server);

impl WarmCommand {
    /// Whether the command ends within `time`.
    pub fn ends_within(&mut self, time: Duration) -> io::Result<bool> {
        self.1.ends_within(time)
    }

    /// Kills the command. It must still be waited for.
    pub fn kill(&mut self) -> io::Result<()> {
        self.1.kill()
    }

    /// Waits for the command to end.
    pub fn wait(self) -> io::Result<Status> {
        let WarmCommand(key, mut server) = self;
        let status =
            server.wait().map_err(|error| io::Error::other(format!("lost the warm copy of the tool: {error}")))?;
        pool().rest(key, server);
        Ok(status)
    }
}

/// Starts the command warm, or says why it needs a normal start. `shared_folder` is the same for all workers of a run.
pub fn start(launch: &Launch<'_>, vouched: Vouched, shared_folder: &Path) -> Result<WarmCommand, Cold> {
    let (key, request) = (Key::new(launch, vouched), server::encode_strings(launch).ok_or(Cold::NoGain)?);
    if !launch.directory.is_dir() {
        return Err(Cold::NoGain);
    }
    let idle = {
        let mut pool = pool();
        match pool.known.get(&key) {
            Some(Some(cold)) => return Err(cold.clone()),
            Some(None) => {}
            None => {
                if pool.known.len() == MOST_KNOWN {
                    pool.known.clear();
                }
                pool.known.insert(key.clone(), None);
                // What runs only once gains nothing.
                if vouched == Vouched::ByNoOne {
                    return Err(Cold::NoGain);
                }
            }
        }
        if pool.idle.iter().any(|(other, server, _)| *other == key && server.can_never_suit(launch)) {
            return Err(Cold::NoGain);
        }
        pool.commands += 1;
        let newest = pool.idle.iter().rposition(|(other, server, _)| *other == key && server.suits(launch));
        newest.map(|place| pool.idle.remove(place).1)
    };
    let mut server = match idle.filter(Server::is_current) {
        Some(server) => server,
        None => Server::start(launch, vouched)
            .inspect_err(|cold| drop(pool().known.insert(key.clone(), Some(cold.clone()))))?,
    };
    if !server.suits(launch) {
        pool().rest(key, server);
        return Err(Cold::NoGain);
    }
    let may_copy = pool().commands >= COMMANDS_BEFORE_COPY;
    server.use_huge_pages(shared_folder, may_copy).map_err(|_| Cold::NoGain)?;
    server.send(launch, &request).map_err(|_| Cold::NoGain)?;
    Ok(WarmCommand(key, server))
}
