//! Messages to and from another process.

use std::io::{ErrorKind, Read};
use std::net::Shutdown;
use std::os::fd::AsFd;
use std::process::{Command, Stdio};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};

use crate::sys::limits::{EXIT_HOOK_TIME, TICK};
use crate::sys::{self, Channel, Group, Status};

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
    /// How often a receiver is asked whether to give up, if ever.
    tick: Option<Duration>,
}

impl Mailbox {
    /// Wraps the channel to a parent, on which waits have no end.
    pub fn new(channel: Channel) -> Mailbox {
        Mailbox { channel, buffer: vec![0; 1 << 14], tick: None }
    }

    fn ticking(channel: Channel) -> Mailbox {
        Mailbox { tick: Some(TICK), ..Mailbox::new(channel) }
    }

    /// A mailbox to a child, and the standard input to give that child.
    pub fn for_child() -> Result<(Mailbox, Stdio)> {
        let (channel, stdin) = sys::channel()?;
        Ok((Mailbox::ticking(channel), stdin))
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
            // A thread that waits in a read of a socket is also woken, for nothing, when its own message is taken.
            if !sys::wait_for_message(&self.channel, self.tick).map_err(|_| Silence::Closed)? {
                if give_up() {
                    return Err(Silence::GaveUp);
                }
                continue;
            }
            match self.channel.read(&mut self.buffer[filled..]) {
                Ok(0) => return Err(Silence::Closed),
                Ok(count) => filled += count,
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                Err(_) => return Err(Silence::Closed),
            }
        }
    }
}

/// A helper process that answers questions, and forks copies of itself that do work.
///
/// Dropping it lets it finish, and then ends its whole process group.
pub struct ForkServer {
    mailbox: Mutex<Mailbox>,
    process: Group,
}

impl ForkServer {
    /// Starts `command`, with the channel as its standard input.
    pub fn start(command: &mut Command) -> Result<ForkServer> {
        let (mailbox, stdin) = Mailbox::for_child()?;
        let process = Group::spawn(command.stdin(stdin));
        // The command holds the other end of the channel, which must close when the process ends.
        command.stdin(Stdio::null());
        Ok(ForkServer { mailbox: Mutex::new(mailbox), process: process? })
    }

    /// Sends a message, and waits for the answer. Without one, ends the process and tells how it ended.
    pub fn ask(&mut self, message: &[u8]) -> Result<Result<Vec<u8>, Status>> {
        let mailbox = self.mailbox.get_mut().unwrap_or_else(PoisonError::into_inner);
        match mailbox.send(message).and_then(|()| mailbox.receive(|| sys::interrupt().is_some())) {
            Ok(reply) => Ok(Ok(reply.to_vec())),
            Err(_) => Ok(Err(self.process.kill_tree()?)),
        }
    }

    /// Has the process fork, by sending it one byte and the copy's end of a new channel.
    pub fn fork(&self) -> Result<Fork> {
        let (ours, theirs) = Channel::pair()?;
        let server = self.mailbox.lock().unwrap_or_else(PoisonError::into_inner);
        sys::send_with_files(&server.channel, &[0], &[theirs.as_fd()]).context("it is no longer running")?;
        drop((server, theirs));
        let mut mailbox = Mailbox::ticking(ours);
        let greeting = mailbox.receive(|| sys::interrupt().is_some()).ok().context("it did not fork")?;
        Ok(Fork { id: str::from_utf8(greeting)?.parse()?, mailbox })
    }

    /// Whether nothing that the process has started is still running.
    pub fn is_alone(&self) -> bool {
        self.process.is_alone()
    }

    /// Closes the channel, and gives the process time to end by itself.
    pub fn finish(&self) {
        let _ = self.mailbox.lock().unwrap_or_else(PoisonError::into_inner).channel.shutdown(Shutdown::Write);
        let start = Instant::now();
        while !self.process.has_ended() && start.elapsed() < EXIT_HOOK_TIME {
            std::thread::sleep((start.elapsed() / 8).clamp(Duration::from_micros(500), TICK));
        }
    }
}

impl Drop for ForkServer {
    fn drop(&mut self) {
        self.finish();
    }
}

/// A copy of a [`ForkServer`]. It leads a process group, and its first message was its process id.
///
/// Dropping it ends all that it started. The server does not reap its copies, so the id stays theirs.
pub struct Fork {
    id: u32,
    pub mailbox: Mailbox,
}

impl Drop for Fork {
    fn drop(&mut self) {
        sys::kill_tree_of(self.id);
    }
}
