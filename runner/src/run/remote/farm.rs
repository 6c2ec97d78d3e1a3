//! Sends jobs to the farm until each has an outcome that holds here, or a reason why it cannot have one.

use std::collections::{HashMap, HashSet};
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use anyhow::Result;
use flint_remote::Error;

use super::freight::{Freight, Scales};
use super::guess::{self, Guesser};
use super::judge::{Judge, Ruling};
use super::notes::{Need, Notes};
use super::packing::Packer;
use super::servers::{Server, Servers};
use super::wire::{Record, Report};
use super::{batches, permission};
use crate::model::config;
use crate::model::format::Format;
use crate::model::history::History;
use crate::model::job::{Job, Mode, Task};
use crate::model::outcome::{Outcome, Venue};
use crate::model::test::{Suite, Test, suites};
use crate::run::executor::{Batch, ShouldStop, Work};
use crate::settings;
use crate::store::Store;
use crate::sys::observe::{Input, Observation};
use crate::sys::scratch::Scratch;

/// How often a job is sent. A compiler stops at each header that it misses, and an interpreter at each module, so it is
/// quicker to watch one run here. Many more rounds are granted if that is not allowed.
const ROUNDS: usize = 4;
const ROUNDS_WITHOUT_FALLBACK: usize = 500;

/// Why a job gets no outcome from the farm.
#[derive(Clone)]
pub enum Refusal {
    /// The test or its config says so, in this way.
    OptedOut(&'static str),
    ServerIsDown,
    KeepsMissing,
    Other(String),
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Refusal::OptedOut(reason) => f.write_str(reason),
            Refusal::ServerIsDown => f.write_str("the server is lost"),
            Refusal::KeepsMissing => f.write_str("it missed more inputs each time that it was sent"),
            // Much of this comes from the server.
            Refusal::Other(reason) => f.write_str(&reason.replace(char::is_control, " ")),
        }
    }
}

pub struct Farm<'a> {
    server: &'a Server,
    settings: &'a settings::Remote,
    /// By the address of a suite's roots.
    notes: HashMap<usize, Notes>,
    scales: Scales,
    guesser: Guesser,
    packer: Packer,
}

impl<'a> Farm<'a> {
    /// There must be some `tests`, and they must outlive it.
    pub fn open(
        servers: &Servers<'a>,
        server: &'a Server,
        tests: &[Test],
        scratch: &Scratch,
        load_history: fn(&Suite) -> History,
    ) -> Result<Farm<'a>> {
        let (suites, mut notes) = (suites(tests), HashMap::new());
        for (Test { suite, .. }, _) in &suites {
            notes.insert(Arc::as_ptr(&suite.roots) as usize, Notes::load(suite, load_history(suite)));
        }
        let first = &notes[&(Arc::as_ptr(&suites[0].0.suite.roots) as usize)];
        let scales = Scales::new(Store::at(first.store.folder()), servers.secret_files());
        let packer = Packer::new(servers.settings, scratch, &scales)?;
        Ok(Farm { server, settings: servers.settings, notes, scales, guesser: Guesser::default(), packer })
    }

    fn notes(&self, job: &Job) -> &Notes {
        &self.notes[&(Arc::as_ptr(&job.roots) as usize)]
    }

    /// Remembers what a job that kept missing inputs has looked at here, for itself and for jobs like it.
    pub fn learn_from(&self, (job, config): Work<'_>, inputs: &[Input]) {
        let needs = found(inputs).filter(|need| permission::may_send(need, job, config));
        let needs = Vec::from_iter(needs);
        self.notes(job).note_missing(job, &needs);
        self.notes(job).note_inputs(job, needs.into_iter());
    }

    pub fn save_notes(&self) {
        self.scales.store().settle(u64::MAX);
        for notes in self.notes.values() {
            notes.save();
        }
    }

    /// What has been sent, in words.
    pub fn traffic(&self) -> String {
        let traffic = self.server.client.traffic();
        let [actions, blobs, bytes] =
            [&traffic.actions, &traffic.blobs, &traffic.bytes].map(|count| count.load(Ordering::Relaxed));
        format!("actions: {actions}; blobs uploaded: {blobs}, with {} KiB", bytes.div_ceil(1 << 10))
    }

    /// Puts together the batches that go in one action. The first batch is in the first, and so on.
    pub fn group<'t>(&self, batches: Vec<Batch<'t>>) -> Vec<Vec<Batch<'t>>> {
        let (mut actions, mut free, mut local) = (Vec::new(), Vec::new(), Vec::new());
        for (place, batch) in batches.into_iter().enumerate() {
            if batch[0].config.farm.stays_here || matches!(batch[0].format, Format::Python) {
                local.push(vec![batch]);
            } else if batch[0].group.is_some() {
                // The queue sees to the group's limit.
                actions.push((place, vec![batch]));
            } else {
                free.push((place, batch));
            }
        }
        free.sort_by(|(_, one), (_, other)| one[0].identity().cmp(&other[0].identity()));
        let time_of = |test: &&Test| self.notes[&(Arc::as_ptr(&test.suite.roots) as usize)].time_of(test);
        let times: Vec<(&str, Duration)> =
            free.iter().map(|(_, batch)| (batch[0].name.as_str(), batch.iter().map(time_of).sum())).collect();
        let length = match self.settings.remote_batch {
            Some(seconds) => config::timeout(seconds).unwrap_or_default(),
            None => batches::usual_length(times.iter().map(|(_, time)| *time).sum(), self.settings.remote_jobs.get()),
        };
        for stretch in batches::cut(&times, length).into_iter().rev() {
            let (places, action): (Vec<_>, Vec<_>) = free.drain(stretch).unzip();
            actions.push((places.into_iter().min().expect("no action is empty"), action));
        }
        actions.sort_by_key(|(place, _)| *place);
        // Seats that wait for this machine would keep actions from the farm.
        actions.into_iter().map(|(_, action)| action).chain(local).collect()
    }

    /// What each of `jobs` comes to.
    pub fn run(&self, jobs: &[Work<'_>], should_stop: ShouldStop<'_>) -> Vec<Result<Vec<Outcome>, Refusal>> {
        let (mut results, mut pending) = (Vec::new(), Vec::new());
        for (index, &work) in jobs.iter().enumerate() {
            let needs = self.first_needs(work).map(|needs| pending.push((index, needs)));
            results.push(Err(needs.err().unwrap_or(Refusal::KeepsMissing)));
        }
        let mut rounds = if self.settings.no_remote_fallback { ROUNDS_WITHOUT_FALLBACK } else { ROUNDS };
        while !pending.is_empty() && rounds > 0 {
            rounds -= 1;
            let (start, sent) = (Instant::now(), Vec::from_iter(pending.iter().map(|(index, _)| jobs[*index])));
            let freight = self.load(&sent, pending.iter().flat_map(|(_, needs)| needs));
            let report = match self.send(&sent, &freight, should_stop) {
                Ok(report) => report,
                Err(refusal) => {
                    for (index, _) in pending {
                        let stopped = vec![Outcome::stopped(); jobs[index].0.names.len()];
                        results[index] = if should_stop() { Ok(stopped) } else { Err(refusal.clone()) };
                    }
                    break;
                }
            };
            let mut judge = Judge {
                store: self.scales.store(),
                sent: &freight,
                sightings: &report.sightings,
                has_other_rights: self.packer.has_other_rights(&report),
                has_own_system: report.has_own_system,
                compared: HashMap::new(),
            };
            for ((index, mut needs), record) in std::mem::take(&mut pending).into_iter().zip(report.records) {
                let (job, config) = jobs[index];
                match judge.rule((job, config), &record) {
                    Ruling::Sound(inputs) => {
                        // The notes must not become a way to a private file.
                        let may_send = |need: &Need| freight.has(need) || permission::may_send(need, job, config);
                        self.notes(job).note_inputs(job, found(&inputs).filter(may_send));
                        results[index] = Ok(accept(job, record, inputs, start.elapsed()));
                    }
                    Ruling::Doubtful(reason) => results[index] = Err(Refusal::Other(reason)),
                    Ruling::Lacks(missing) => {
                        let known = needs.len();
                        for (path, aspect) in missing {
                            needs.push((path.clone(), aspect));
                            needs.extend(self.guesser.with_libraries(path, config));
                        }
                        self.notes(job).note_missing(job, &needs[known..]);
                        // What it found among the other jobs' inputs must be there again.
                        needs.extend(judge.found_in_freight(&record));
                        pending.push((index, needs));
                    }
                }
            }
        }
        results
    }

    /// What a job is first sent with, or why it is not sent.
    fn first_needs(&self, (job, config): Work<'_>) -> Result<Vec<Need>, Refusal> {
        let refuse = |reason: &str| Err(Refusal::Other(reason.into()));
        match (&job.task, &job.options.mode) {
            _ if self.server.is_down() => return Err(Refusal::ServerIsDown),
            _ if config.farm.stays_here => return Err(Refusal::OptedOut("its config keeps it here")),
            (Task::Python(_) | Task::PythonUpdate { .. }, _) => return refuse("a Python format runs it"),
            _ if job.options.trace_functions.is_some() => return refuse("--affected records its functions"),
            (_, Mode::Run) => {}
            _ => return refuse("it may have to be updated"),
        }
        let script = guess::script(job);
        // Such a test depends on something that cannot be compared.
        if script.contains("NEVER_CACHE:") {
            return Err(Refusal::OptedOut("it has NEVER_CACHE:"));
        }
        let mut needs = self.guesser.named(job, config, &script);
        match self.notes(job).inputs(job) {
            Some(recorded) => needs.extend(recorded),
            None if script.contains("Inputs") => needs.extend(guess::inputs_folder(job)),
            None => {}
        }
        Ok(needs)
    }

    fn load<'n>(&self, jobs: &[Work<'_>], needs: impl Iterator<Item = &'n Need>) -> Freight {
        let (mut freight, mut configs) = (self.packer.base.clone(), HashSet::new());
        for &(job, config) in jobs.iter().filter(|(_, config)| configs.insert(Arc::as_ptr(config))) {
            let declared = config.farm.inputs.iter().flat_map(|top| guess::whole(top.as_ref()));
            for need in declared.map(|(need, _)| need).chain(self.notes(job).suspects()) {
                freight.add(&need, &self.scales);
            }
        }
        for need in needs {
            freight.add(need, &self.scales);
        }
        freight
    }

    fn send(&self, jobs: &[Work<'_>], freight: &Freight, should_stop: ShouldStop<'_>) -> Result<Report, Refusal> {
        let action = self.packer.pack(jobs, freight);
        match self.server.client.execute(&action, &|| should_stop() || self.server.is_down()) {
            Ok(bytes) => {
                let report = self.packer.unpack(&bytes).filter(|report| report.records.len() == jobs.len());
                report.ok_or_else(|| Refusal::Other("the farm's report is malformed".into()))
            }
            Err(Error::Stopped) => Err(Refusal::ServerIsDown),
            Err(Error::Unusable(reason)) => {
                self.server.give_up(&reason);
                Err(Refusal::ServerIsDown)
            }
            Err(error) => Err(Refusal::Other(format!("its action failed: {error}"))),
        }
    }
}

/// Those of `inputs` that were there.
fn found(inputs: &[Input]) -> impl Iterator<Item = Need> {
    let found = inputs.iter().filter(|input| input.stamp.is_some() || Path::new(&input.path).is_symlink());
    found.map(|input| (PathBuf::from(&input.path), input.aspect))
}

/// The outcomes of a sound record, which has come back after `trip`.
fn accept(job: &Job, record: Record, inputs: Vec<Input>, trip: Duration) -> Vec<Outcome> {
    let Record { mut outcomes, written, takes_rights, .. } = record;
    let observation = Arc::new(Observation { inputs, written, takes_rights, ..Observation::default() });
    for outcome in &mut outcomes {
        outcome.venue = Some(Venue::Farm);
        outcome.elapsed = outcome.elapsed.map(|elapsed| elapsed.min(trip));
        if job.options.observe {
            outcome.observation = Some(Arc::clone(&observation));
        }
    }
    outcomes
}
