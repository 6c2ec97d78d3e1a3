//! Our own standard output and error.

use std::fmt;
use std::fs::File;
use std::io::{self, ErrorKind, Write};
use std::sync::atomic::{AtomicBool, AtomicU8, Ordering};
use std::sync::{LazyLock, Mutex, PoisonError};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::limits::TICK;

/// A pipe that has any room takes this many bytes without blocking.
const CHUNK: usize = 4096;
/// How long a reader may keep us waiting once we have been told to stop.
const PATIENCE: Duration = Duration::from_secs(1);

/// How much a remark matters, from the most to the least.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Error,
    Warning,
    Note,
    Debug,
}

static LEAST_SHOWN: AtomicU8 = AtomicU8::new(Severity::Note as u8);
static IS_OUTPUT_DATA: AtomicBool = AtomicBool::new(false);
static STDOUT: LazyLock<Mutex<Option<Stream>>> = LazyLock::new(|| Mutex::new(Stream::new(super::stdout_file())));
static STDERR: LazyLock<Mutex<Option<Stream>>> = LazyLock::new(|| Mutex::new(Stream::new(super::stderr_file())));

struct Stream {
    file: File,
    /// Whether someone else decides how fast it takes bytes, as with a pipe or a terminal.
    has_reader: bool,
}

impl Stream {
    fn new(file: io::Result<File>) -> Option<Stream> {
        let file = file.ok()?;
        Some(Stream { has_reader: !file.metadata().ok()?.is_file(), file })
    }

    /// Waits for a slow reader, whether or not the stream is non-blocking, but never past an interrupt.
    fn write(&mut self, mut bytes: &[u8]) -> io::Result<()> {
        if !self.has_reader {
            return self.file.write_all(bytes);
        }
        let mut last_progress = Instant::now();
        while !bytes.is_empty() {
            if super::wait_writable(&self.file, TICK)? {
                match self.file.write(&bytes[..bytes.len().min(CHUNK)]) {
                    Ok(count) => (bytes, last_progress) = (&bytes[count..], Instant::now()),
                    Err(error) if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) => {}
                    Err(error) => return Err(error),
                }
            } else if super::interrupt().is_some() && last_progress.elapsed() > PATIENCE {
                return Err(io::Error::other("nothing reads it"));
            }
        }
        Ok(())
    }
}

fn write(stream: &Mutex<Option<Stream>>, text: &str) -> io::Result<()> {
    match &mut *stream.lock().unwrap_or_else(PoisonError::into_inner) {
        Some(stream) => stream.write(text.as_bytes()),
        None => Err(io::Error::other("it is not open")),
    }
}

/// Prints to standard output. Unlike `print!`, this does not panic if that is closed or full.
pub fn print(text: &str) -> Result<()> {
    if IS_OUTPUT_DATA.load(Ordering::Relaxed) {
        return write(&STDERR, text).context("cannot write to standard error");
    }
    print_data(text)
}

/// From now on, [`print`] goes to standard error, and standard output gets only [`print_data`].
pub fn keep_output_for_data() {
    IS_OUTPUT_DATA.store(true, Ordering::Relaxed);
}

/// Prints what a program is meant to read.
pub fn print_data(text: &str) -> Result<()> {
    write(&STDOUT, text).context("cannot write to standard output")
}

/// Hides the remarks that matter less than `least`.
pub fn show_down_to(least: Severity) {
    LEAST_SHOWN.store(least as u8, Ordering::Relaxed);
}

/// Does `work` without printing its remarks.
pub fn quietly<T>(work: impl FnOnce() -> T) -> T {
    let before = LEAST_SHOWN.swap(Severity::Error as u8, Ordering::Relaxed);
    let result = work();
    LEAST_SHOWN.store(before, Ordering::Relaxed);
    result
}

/// Whether remarks of this severity are printed.
pub fn shows(severity: Severity) -> bool {
    severity as u8 <= LEAST_SHOWN.load(Ordering::Relaxed)
}

/// Prints a remark. `place` is empty, or says where it comes from and ends in ": ".
pub fn remark(severity: Severity, place: &str, message: fmt::Arguments<'_>) {
    let word = match severity {
        Severity::Error => "error",
        Severity::Warning => "warning",
        Severity::Note => "note",
        Severity::Debug => "debug",
    };
    if shows(severity) {
        let _ = write(&STDERR, &format!("lit: {place}{word}: {message}\n"));
    }
}

/// Prints a warning.
pub fn warn(message: fmt::Arguments<'_>) {
    remark(Severity::Warning, "", message);
}

/// Prints an error.
pub fn complain(error: &anyhow::Error) {
    remark(Severity::Error, "", format_args!("{error:#}"));
}
