//! Decides whether what came of a job on a worker is what would have come of it here.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::freight::{self, Freight};
use super::notes::Need;
use super::permission;
use super::wire::{Record, Sighting};
use crate::model::roots::Root;
use crate::run::executor::Work;
use crate::store::Store;
use crate::sys::observe::Input;
use crate::sys::stamp::Stamp;
use crate::sys::{self, files};

const OWNER_MAY_READ: u32 = 0o400;
const OWNER_MAY_ADD: u32 = 0o300;

/// What is found of one job.
pub enum Ruling {
    /// Its outcomes hold. These are its inputs, as they are here.
    Sound(Vec<Input>),
    /// It must run again with these.
    Lacks(Vec<Need>),
    /// It cannot be trusted to the farm, because of this.
    Doubtful(String),
}

/// Judges the jobs of one action.
pub struct Judge<'a> {
    pub store: &'a Store,
    pub sent: &'a Freight,
    pub sightings: &'a [Sighting],
    pub has_other_rights: bool,
    pub has_own_system: bool,
    /// By a sighting's place and the address of the roots: the input here, if it is the same.
    pub compared: HashMap<(usize, usize), Option<Input>>,
}

impl Judge<'_> {
    /// What a job has looked at of the files that were sent.
    pub fn found_in_freight(&self, record: &Record) -> Vec<Need> {
        let sightings = record.sightings.iter().map(|place| &self.sightings[*place]);
        let needs = sightings.map(|sighting| (PathBuf::from(&sighting.path), sighting.aspect));
        needs.filter(|need| self.sent.has(need)).collect()
    }

    pub fn rule(&mut self, (job, config): Work<'_>, record: &Record) -> Ruling {
        if record.outcomes.len() != job.names.len() || record.sightings.iter().any(|at| *at >= self.sightings.len()) {
            return Ruling::Doubtful("its report is malformed".into());
        }
        let (inputs, missing) = match (self.compare((job, config), record), &record.obstacle) {
            (Ok(compared), _) => compared,
            (Err(_), Some(obstacle)) => return Ruling::Doubtful(format!("it {obstacle}")),
            (Err(reason), None) => return Ruling::Doubtful(reason),
        };
        // An obstacle may come of what was missing, as when Python compiles a module again.
        let may_be_mended = missing.iter().any(|(path, _)| path.symlink_metadata().is_ok());
        if let Some(obstacle) = record.obstacle.as_ref().filter(|_| !may_be_mended) {
            return Ruling::Doubtful(format!("it {obstacle}"));
        }
        if !missing.is_empty() {
            return Ruling::Lacks(missing);
        }
        if record.is_disturbed && record.outcomes.iter().any(|outcome| outcome.code.is_failure()) {
            return Ruling::Doubtful("it may have failed for being observed".into());
        }
        let is_locked = |input: &Input| input.stamp.is_some_and(|stamp| stamp.mode() & OWNER_MAY_READ == 0);
        let tries_rights = record.takes_rights
            || record.written.iter().any(|path| !needs_no_powers_to_make(path.as_ref()))
            || inputs.iter().any(is_locked);
        if tries_rights && self.has_other_rights {
            return Ruling::Doubtful("it may depend on being root, and the worker's user has other powers".into());
        }
        // Whether such a write is allowed hangs on owners and mounts, which a worker does not share.
        let exec_root = job.roots.folder(Root::Exec).or(job.roots.folder(Root::Source)).map(files::real_path);
        let is_outside = |path: &&Path| !exec_root.as_ref().is_some_and(|root| path.starts_with(root));
        if let Some(path) = record.written.iter().chain(&record.would_write).map(Path::new).find(is_outside) {
            return Ruling::Doubtful(format!(
                "it writes or asks to write {}, which is outside the exec root",
                path.display()
            ));
        }
        Ruling::Sound(inputs)
    }

    /// The inputs that are the same here, and those that are not. Fails if one of the latter cannot be sent.
    fn compare(&mut self, (job, config): Work<'_>, record: &Record) -> Result<(Vec<Input>, Vec<Need>), String> {
        let (mut inputs, mut missing) = (Vec::new(), Vec::new());
        for &place in &record.sightings {
            let Sighting { path, aspect, was_read, state } = &self.sightings[place];
            let need: Need = (PathBuf::from(path), *aspect);
            let same = self.compared.entry((place, Arc::as_ptr(&job.roots) as usize)).or_insert_with(|| {
                // The stamp is taken first, so that the cache notices a change after the comparison.
                let input = Input { was_read: *was_read, ..Input::now(&need.0, *aspect) };
                let is_file = need.0.is_absolute() && !freight::is_of_the_machine(&need.0);
                let is_same = is_file && state.is_some() && self.store.state_of(&need.0, *aspect, &job.roots) == *state;
                Some(input).filter(|_| is_same)
            });
            if let Some(input) = same {
                inputs.push(input.clone());
                continue;
            }
            let shown = files::shorten(&need.0).display();
            if self.has_own_system && job.roots.rooted(&need.0).root.is_none() {
                return Err(format!("{shown} is not the same in the worker's image"));
            }
            if self.sent.has(&need) {
                return Err(format!("{shown} cannot be made the same on the worker"));
            }
            if !permission::may_send(&need, job, config) {
                return Err(format!("it needs {shown}, which is private and not among 'remote.inputs'"));
            }
            missing.push(need);
        }
        Ok((inputs, missing))
    }
}

/// Whether a new file at `path` is allowed both here and on a worker, whose user owns a folder with the same mode.
///
/// Many tools write a draft beside their output and rename it, and that alone says nothing about being root.
fn needs_no_powers_to_make(path: &Path) -> bool {
    // The folders that are missing here would be made by the runner, or by the job.
    let nearest = path.ancestors().skip(1).find_map(|folder| Some((folder, Stamp::of(folder)?)));
    nearest.is_some_and(|(folder, stamp)| stamp.mode() & OWNER_MAY_ADD == OWNER_MAY_ADD && sys::may_add_to(folder))
}
