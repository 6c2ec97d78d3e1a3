//! Helper programs that must not outlive a Ctrl-C: probes, builds, Python and other runners.

use std::io::{ErrorKind, Read};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};

use crate::sys::limits::{CAPTURED_OUTPUT, TICK};
use crate::sys::{self, Channel, Group, Status};

/// Fails if we were told to stop.
pub fn check_interrupt() -> Result<()> {
    if sys::interrupt().is_some() {
        bail!("interrupted");
    }
    Ok(())
}

/// A command that runs `line` in the system's shell.
pub fn shell(line: impl AsRef<std::ffi::OsStr>) -> Command {
    let mut command = Command::new(sys::SHELL);
    command.arg("-c").arg(line);
    command
}

/// Runs `command` to its end, and returns its status and all that it printed.
pub fn run(command: &mut Command, limit: Option<Duration>) -> Result<(Status, String)> {
    let log = sys::anonymous_file()?;
    command.stdin(Stdio::null()).stdout(log.try_clone()?).stderr(log.try_clone()?);
    let mut group =
        Group::spawn(command).with_context(|| format!("cannot start {}", command.get_program().display()))?;
    let start = Instant::now();
    loop {
        if let Some(status) = group.try_wait()? {
            return Ok((status, String::from_utf8_lossy(&sys::read_from_start(&log, CAPTURED_OUTPUT)?).into_owned()));
        }
        if sys::interrupt().is_some() || limit.is_some_and(|limit| start.elapsed() > limit) {
            group.kill_tree()?;
            check_interrupt()?;
            bail!("no answer after {} s", start.elapsed().as_secs());
        }
        // Short commands are noticed soon, and long ones cost few wake-ups.
        std::thread::sleep((start.elapsed() / 8).clamp(Duration::from_micros(200), TICK));
    }
}

/// Why no message came.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Silence {
    /// The other process has gone.
    Closed,
    /// The receiver chose to wait no longer.
    GaveUp,
}

/// Messages to and from another process. Each is a little-endian `u32` length and that many bytes.
pub struct Mailbox {
    channel: Channel,
    buffer: Vec<u8>,
}

impl Mailbox {
    /// Wraps the channel to a parent, on which waits have no end.
    pub fn new(channel: Channel) -> Mailbox {
        Mailbox { channel, buffer: vec![0; 1 << 14] }
    }

    /// A mailbox to a child, and the standard input to give that child.
    pub fn for_child() -> Result<(Mailbox, Stdio)> {
        let (channel, stdin) = sys::channel()?;
        channel.set_read_timeout(Some(TICK))?;
        Ok((Mailbox::new(channel), stdin))
    }

    /// Sends one message.
    pub fn send(&mut self, message: &[u8]) -> Result<(), Silence> {
        let framed = [&(message.len() as u32).to_le_bytes(), message].concat();
        std::io::Write::write_all(&mut self.channel, &framed).map_err(|_| Silence::Closed)
    }

    /// Waits for one message, asking `give_up` at each tick. The two sides take turns, so none follows it unasked.
    pub fn receive(&mut self, mut give_up: impl FnMut() -> bool) -> Result<&[u8], Silence> {
        let mut filled = 0;
        loop {
            if let Some(header) = self.buffer[..filled].first_chunk() {
                let end = 4 + u32::from_le_bytes(*header) as usize;
                if filled >= end {
                    return Ok(&self.buffer[4..end]);
                }
                self.buffer.resize(end.max(self.buffer.len()), 0);
            }
            match self.channel.read(&mut self.buffer[filled..]) {
                Ok(0) => return Err(Silence::Closed),
                Ok(count) => filled += count,
                Err(error) if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) => {
                    if give_up() {
                        return Err(Silence::GaveUp);
                    }
                }
                Err(_) => return Err(Silence::Closed),
            }
        }
    }
}
