//! Runs a pipeline that has external programs: all stages at once, on real pipes.
//!
//! Each stage has a thread, which runs the built-in or waits for the program. The calling thread collects unredirected
//! output. It stops when the stages end and not when their pipes close, so a leftover child cannot hold up the test.

use std::collections::HashMap;
use std::fs::File;
use std::io::{Read, Write};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};

use super::stage::{Input, Output, Program, Stage};
use super::{Shell, StageReport, builtin, external};
use crate::model::config::Syntax;
use crate::model::tool::{COMPILER_STACK, Tool};
use crate::sys;
use crate::sys::limits::{CAPTURED_OUTPUT, LEFTOVER_GRACE, REDIRECTED_OUTPUT};
use crate::sys::stamp::Stamp;

/// How often a slow pipeline's output is saved for the report of a timeout.
const SAVE_INTERVAL: Duration = Duration::from_millis(100);

/// What a pipe that the collector reads is for.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    /// Closes when the stage has ended.
    Ended,
    Stdout,
    Stderr,
    /// The stage's input. What it leaves unread is discarded, as in LLVM's lit, so that the writer gets no SIGPIPE.
    /// In bash syntax it is closed, and the writer does.
    Input,
}

struct Tap {
    stage: usize,
    role: Role,
    pipe: File,
}

struct Collector<'a> {
    shell: &'a Shell<'a>,
    taps: Vec<Tap>,
    /// By stage: unredirected output, and errors.
    captured: Vec<[Vec<u8>; 2]>,
    ended: Vec<Option<Instant>>,
    /// The files that output is redirected to, each with its size at the start.
    redirected: Vec<(&'a Stage, &'a File, u64)>,
    /// By device and inode: the size that each file had when a descendant was first seen writing to it.
    seen_files: HashMap<(u64, u64), u64>,
    captured_bytes: usize,
    discarded_bytes: usize,
}

/// Runs the stages to their end.
pub fn run(stages: &[Stage], shell: &Shell<'_>) -> Result<Vec<StageReport>> {
    let mut collector = Collector {
        shell,
        taps: Vec::new(),
        captured: vec![Default::default(); stages.len()],
        ended: vec![None; stages.len()],
        redirected: stages.iter().flat_map(redirected_files).collect(),
        seen_files: HashMap::new(),
        captured_bytes: 0,
        discarded_bytes: 0,
    };
    // All pipes are made first, so that nothing is left running if one cannot be.
    let mut wired = Vec::new();
    let mut upstream = File::open(sys::NULL_DEVICE)?;
    for (index, stage) in stages.iter().enumerate() {
        let (reader, writer) = sys::pipe()?;
        let input = if index + 1 < stages.len() {
            collector.taps.push(Tap { stage: index + 1, role: Role::Input, pipe: reader.try_clone()? });
            std::mem::replace(&mut upstream, reader)
        } else {
            collector.taps.push(Tap { stage: index, role: Role::Stdout, pipe: reader });
            upstream.try_clone()?
        };
        let errors = collector.tap(index, Role::Stderr)?;
        wired.push((stage, [input, writer, errors], collector.tap(index, Role::Ended)?));
    }
    drop(upstream);
    let reports: Result<Vec<_>> = thread::scope(|scope| {
        let mut threads = Vec::new();
        for (index, (stage, streams, alive)) in wired.into_iter().enumerate() {
            let is_last = index + 1 == stages.len();
            let body = move || {
                let _alive = alive;
                run_stage(stage, streams, is_last, shell)
            };
            let stack = match stage.program {
                Program::Builtin(Tool::Compiler(_)) => COMPILER_STACK,
                _ if stage.process().is_some() => 1 << 20,
                _ => 8 << 20,
            };
            let spawned = thread::Builder::new().stack_size(stack).spawn_scoped(scope, body);
            threads
                .push(spawned.unwrap_or_else(|error| shell.journal.abandon(format!("cannot start a thread: {error}"))));
        }
        if let Err(error) = collector.collect(stages) {
            shell.journal.abandon(format!("cannot read a pipe: {error}"));
        }
        threads.into_iter().map(|thread| thread.join().map_err(|_| anyhow!("a stage panicked"))?).collect()
    });
    let mut reports = reports?;
    for (report, [stdout, stderr]) in reports.iter_mut().zip(collector.captured) {
        report.stdout.extend(stdout);
        report.stderr.extend(stderr);
    }
    Ok(reports)
}

fn redirected_files(stage: &Stage) -> impl Iterator<Item = (&Stage, &File, u64)> {
    [&stage.stdout, &stage.stderr].into_iter().filter_map(move |output| match output {
        Output::File(file) => Some((stage, &**file, file.metadata().ok()?.len())),
        Output::Pipe | Output::Errors => None,
    })
}

fn run_stage(
    stage: &Stage,
    [input, mut output, errors]: [File; 3],
    is_last: bool,
    shell: &Shell<'_>,
) -> Result<StageReport> {
    let Some(program) = stage.process() else {
        let from_pipe =
            if let Input::Pipe = stage.stdin { builtin::read_all(&input, shell.journal)? } else { Vec::new() };
        let mut piped = Vec::new();
        let report = builtin::run(stage, from_pipe, (!is_last).then_some(&mut piped), shell)?;
        // A reader that leaves early is no fault of a built-in, as it would be none in a pipeline of built-ins.
        let _ = output.write_all(&piped);
        return Ok(report);
    };
    let stdin = match &stage.stdin {
        Input::Pipe => input,
        Input::File(_, file) => file.try_clone()?,
        Input::Bytes(bytes) => {
            let file = sys::anonymous_file()?;
            sys::write_at_start(&file, bytes)?;
            file
        }
    };
    let open = |destination: &Output| match destination {
        Output::Pipe => output.try_clone(),
        Output::Errors => errors.try_clone(),
        Output::File(file) => file.try_clone(),
    };
    let streams = [stdin, open(&stage.stdout)?, open(&stage.stderr)?];
    drop((output, errors));
    Ok(stage.report(external::start(program, stage, streams, shell)?.wait()?))
}

impl Collector<'_> {
    /// Makes a pipe for the collector to read, and returns its writing end.
    fn tap(&mut self, stage: usize, role: Role) -> Result<File> {
        let (pipe, writer) = sys::pipe()?;
        self.taps.push(Tap { stage, role, pipe });
        Ok(writer)
    }

    fn collect(&mut self, stages: &[Stage]) -> Result<()> {
        let mut saved = Instant::now();
        while self.ended.contains(&None) {
            self.read_ready(SAVE_INTERVAL)?;
            if saved.elapsed() >= SAVE_INTERVAL {
                saved = Instant::now();
                self.save_progress(stages);
                self.refuse_endless_files();
                if self.shell.config.syntax == Syntax::Bash {
                    self.refuse_endless_files_of_bash();
                }
                self.refuse_leftovers(stages)?;
            }
        }
        self.taps.retain(|tap| tap.role != Role::Input);
        // What the stages wrote is in the pipes by now. The bound is for a leftover child that goes on writing.
        for _ in 0..32 {
            if self.taps.is_empty() || !self.read_ready(Duration::ZERO)? {
                break;
            }
        }
        Ok(())
    }

    /// Reads once from each pipe that is ready. Returns whether any was.
    fn read_ready(&mut self, timeout: Duration) -> Result<bool> {
        if self.shell.config.syntax == Syntax::Bash {
            self.taps.retain(|tap| tap.role != Role::Input || self.ended[tap.stage].is_none());
        }
        let is_watched = |tap: &Tap| tap.role != Role::Input || self.ended[tap.stage].is_some();
        let (places, pipes): (Vec<_>, Vec<_>) = self
            .taps
            .iter()
            .enumerate()
            .filter(|(_, tap)| is_watched(tap))
            .map(|(place, tap)| (place, &tap.pipe))
            .unzip();
        let ready = sys::wait_readable(&pipes, timeout)?;
        let mut chunk = [0; 1 << 16];
        for (place, _) in places.into_iter().zip(&ready).rev().filter(|(_, ready)| **ready) {
            let Tap { stage, role, ref mut pipe } = self.taps[place];
            let count = pipe.read(&mut chunk)?;
            match role {
                Role::Ended => self.ended[stage] = Some(Instant::now()),
                Role::Input => self.discarded_bytes += count,
                Role::Stdout | Role::Stderr => {
                    self.captured[stage][usize::from(role == Role::Stderr)].extend_from_slice(&chunk[..count]);
                    self.captured_bytes += count;
                }
            }
            if self.captured_bytes > CAPTURED_OUTPUT {
                self.shell.journal.abandon(format!("the output exceeds the limit of {} MiB", CAPTURED_OUTPUT >> 20));
            }
            if count == 0 || role == Role::Input && self.discarded_bytes > CAPTURED_OUTPUT {
                self.taps.remove(place);
            }
        }
        Ok(ready.contains(&true))
    }

    fn save_progress(&self, stages: &[Stage]) {
        let running = stages.iter().zip(&self.ended).find(|(_, ended)| ended.is_none());
        let name = running.map(|(stage, _)| stage.name().to_string_lossy()).unwrap_or_default();
        let tails = self.captured.iter().flatten().flat_map(|bytes| &bytes[bytes.len().saturating_sub(4096)..]);
        self.shell.journal.save_output(&name, tails.copied().collect());
    }

    /// Ends the test before a runaway program fills the disk, and gives back the space that it took.
    fn refuse_endless_files(&self) {
        for &(stage, file, size) in &self.redirected {
            if file.metadata().is_ok_and(|now| now.len() > size + REDIRECTED_OUTPUT) {
                let _ = file.set_len(size);
                let (name, limit) = (stage.name().display(), REDIRECTED_OUTPUT >> 30);
                self.shell
                    .journal
                    .abandon(format!("the redirected output of '{name}' exceeds the limit of {limit} GiB"));
            }
        }
    }

    /// The same for the redirections of a real bash, which only its children's descriptors show.
    fn refuse_endless_files_of_bash(&mut self) {
        for path in sys::outputs_of_descendants() {
            let Some(file) = path.metadata().ok().filter(|file| file.is_file()) else { continue };
            let size = *self.seen_files.entry(Stamp::from(&file).identity()).or_insert(file.len());
            if file.len() > size + REDIRECTED_OUTPUT {
                let (name, limit) = (path.read_link().unwrap_or_default(), REDIRECTED_OUTPUT >> 30);
                let _ = File::options().write(true).open(&path).and_then(|file| file.set_len(size));
                let reason = format!("the output redirected to {} exceeds the limit of {limit} GiB", name.display());
                self.shell.journal.abandon(reason);
            }
        }
    }

    /// Ends the test if a stage waits for input that only a background process of an ended stage could still send.
    fn refuse_leftovers(&self, stages: &[Stage]) -> Result<()> {
        for tap in self.taps.iter().filter(|tap| tap.role == Role::Input && self.ended[tap.stage].is_none()) {
            let is_overdue = self.ended[tap.stage - 1].is_some_and(|ended| ended.elapsed() > LEFTOVER_GRACE);
            if is_overdue && sys::wait_readable(&[&tap.pipe], Duration::ZERO)? == [false] {
                let (writer, seconds) = (stages[tap.stage - 1].name().display(), LEFTOVER_GRACE.as_secs());
                self.shell.journal.abandon(format!(
                    "'{writer}' ended {seconds} s ago, but a process that it left still holds its pipe"
                ));
            }
        }
        Ok(())
    }
}
