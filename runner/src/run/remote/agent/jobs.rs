//! Runs the jobs of an action one after another, and takes down what each looks at.
//!
//! The observer is here and not in the worker process, so that a test which crashes it or hangs has a record too. A missing
//! input can cause either.

use std::collections::HashMap;
use std::ffi::OsString;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};

use super::{Briefing, layout};
use crate::model::config::Config;
use crate::model::job::{Job, JobOptions, Task};
use crate::model::outcome::Outcome;
use crate::run::remote::relocation::Relocation;
use crate::run::remote::wire::{self, Node, Order, Record, Report, Sighting};
use crate::run::worker::Worker;
use crate::store::Store;
use crate::sys::observe::{Input, Observation, Observer, Territory};
use crate::sys::stamp::Stamp;
use crate::sys::{enclosure, resources};

/// After this long, any change to a file that has just been laid out changes its stamp.
const SETTLING_TIME: Duration = Duration::from_millis(13);

pub fn run(Briefing { order, configs, prefix }: Briefing) -> Result<Report> {
    let top = Path::new(prefix.as_deref().unwrap_or("/".as_ref()));
    let inward = if prefix.is_some() { roots_under(top, &order) } else { Relocation::default() };
    let configs = Vec::from_iter(configs.iter().map(|config| Arc::new(inward.config(config))));
    // Messages give paths from here.
    let _ = std::env::set_current_dir(layout::under(top, &order.circumstances.directory));
    resources::set_umask(order.circumstances.umask);
    resources::adopt_limits(order.circumstances.limits).context("cannot take on the limits of the parent")?;

    let store = Store::at(&layout::under(top, wire::SCRATCH.as_ref()).join("store"));
    for (path, node) in &order.tree {
        if let Node::File { hash, .. } = node
            && let Some(stamp) = Stamp::of(&layout::under(top, path))
        {
            store.learn_hash(stamp, *hash);
        }
    }
    std::thread::sleep(SETTLING_TIME);

    let mut witness = Witness {
        observer: Observer::attach().ok(),
        worker: Worker::default(),
        store,
        places: HashMap::new(),
        report: Report::default(),
    };
    for (config, job) in &order.jobs {
        witness.run(inward.job(job), &configs[*config])?;
    }
    let mut report = witness.report;
    (report.is_privileged, report.has_own_system) = (enclosure::is_privileged(), prefix.is_some());
    if let Some(prefix) = prefix {
        Relocation::new([(prefix, OsString::new())]).report(&mut report);
    }
    Ok(report)
}

/// The move of each root of the order's jobs into `top`.
fn roots_under(top: &Path, order: &Order) -> Relocation {
    let folders = order.jobs.iter().flat_map(|(_, job)| job.roots.iter().map(|(_, folder)| folder));
    Relocation::new(folders.map(|folder| (folder.into(), layout::under(top, folder).into())))
}

struct Witness {
    /// Without one, the worker process tells what its built-in tools touch.
    observer: Option<Observer>,
    worker: Worker,
    store: Store,
    /// The place of each input among the sightings.
    places: HashMap<Input, usize>,
    report: Report,
}

impl Witness {
    fn run(&mut self, mut job: Job, config: &Arc<Config>) -> Result<()> {
        job.options.observe = self.observer.is_none();
        let worker = self.start_worker(&job, config)?;
        let start = Instant::now();
        let (mut outcomes, seen) = self.observe(&job, config, worker)?;
        for outcome in &mut outcomes {
            outcome.elapsed.get_or_insert(start.elapsed());
        }
        let Observation { inputs, written, would_write, obstacle, is_disturbed, takes_rights, .. } = seen;
        // A stamp says nothing of a link that leads nowhere, and this job may have left one.
        if obstacle.is_some() {
            self.places.clear();
        }
        let sightings = inputs.into_iter().map(|input| self.place_of(input, &job)).collect();
        self.report.records.push(Record {
            outcomes,
            sightings,
            obstacle,
            written,
            would_write,
            is_disturbed,
            takes_rights,
        });
        Ok(())
    }

    /// Has the worker process running, since what it loads is no input of a test. Returns its id.
    fn start_worker(&mut self, job: &Job, config: &Config) -> Result<u32> {
        if let Some(id) = self.worker.id_for(config) {
            return Ok(id);
        }
        let idle = Config { unsupported: true, inheritance: config.inheritance.clone(), ..Config::default() };
        let mut job = job.only(&[0]);
        (job.task, job.options) = (Task::Script, JobOptions::default());
        let outcomes = self.worker.run(&job, &Arc::new(idle), &|| false)?;
        self.worker.id_for(config).with_context(|| format!("cannot start a worker: {}", outcomes[0].summary))
    }

    fn observe(&mut self, job: &Job, config: &Arc<Config>, worker: u32) -> Result<(Vec<Outcome>, Observation)> {
        let Some(observer) = &self.observer else {
            let outcomes = self.worker.run(job, config, &|| false)?;
            let lost = || Observation { obstacle: Some("ended its worker unobserved".into()), ..Default::default() };
            let seen = outcomes[0].observation.as_deref().cloned().unwrap_or_else(lost);
            return Ok((outcomes, seen));
        };
        let own = vec![job.own_files(), job.temporary_folder(worker).join("")];
        observer.begin(Territory { own, scratch: job.scratch() });
        let outcomes = self.worker.run(job, config, &|| false);
        Ok((outcomes?, observer.end()))
    }

    fn place_of(&mut self, input: Input, job: &Job) -> usize {
        let has_changed = input.has_changed();
        if !has_changed && let Some(place) = self.places.get(&input) {
            return *place;
        }
        let state = self.store.state_of(input.path.as_ref(), input.aspect, &job.roots).filter(|_| !has_changed);
        let (path, place) = (input.path.clone(), self.report.sightings.len());
        self.report.sightings.push(Sighting { path, aspect: input.aspect, was_read: input.was_read, state });
        if !has_changed {
            self.places.insert(input, place);
        }
        place
    }
}
