//! Turns the calls of one job into its inputs, and finds what makes it unfit for reuse.

use std::collections::{HashMap, HashSet};
use std::ffi::{OsStr, OsString};
use std::path::{Component, Path, PathBuf};

use super::{Aspect, Input, Observation, Use};
use crate::sys::limits::OBSERVED_INPUTS;
use crate::sys::stamp::Stamp;
use crate::sys::{self, files};

/// The devices that hold nothing which lasts.
const EMPTY_DEVICES: [&str; 10] =
    ["null", "zero", "full", "random", "urandom", "tty", "stdin", "stdout", "stderr", "fd"];

/// Linux follows no more links than this in one path.
pub const MOST_LINKS: usize = 40;

/// Where a job may write.
#[derive(Clone, Default)]
pub struct Territory {
    /// A path is the job's own if its text starts with one of these.
    pub own: Vec<PathBuf>,
    /// The folder of the run. What is in it follows from the config, and from `lit` itself.
    pub scratch: PathBuf,
}

impl Territory {
    /// Whether `path` is the job's own.
    pub fn holds(&self, path: &Path) -> bool {
        self.own.iter().any(|own| sys::bytes(path.as_os_str()).starts_with(sys::bytes(own.as_os_str())))
    }
}

pub struct Log {
    territory: Territory,
    lit: Option<Stamp>,
    inputs: HashMap<(OsString, Aspect), Input>,
    /// What the job has made or emptied. Nothing in it was there before.
    made: HashSet<PathBuf>,
    removed: HashSet<PathBuf>,
    /// What it has made outside its territory. That does no harm if it is gone again at the end.
    strays: Vec<PathBuf>,
    observation: Observation,
}

/// `path` with the links in its folder resolved, but not one at its end.
fn real_entry(path: &Path) -> PathBuf {
    match (path.parent(), path.file_name()) {
        (Some(folder), Some(name)) => files::real_path(folder).join(name),
        _ => files::real_path(path),
    }
}

impl Log {
    pub fn new(mut territory: Territory) -> Log {
        for index in 0..territory.own.len() {
            let own = &territory.own[index];
            let real = if sys::bytes(own.as_os_str()).ends_with(b"/") {
                files::real_path(own).join("")
            } else {
                real_entry(own)
            };
            territory.own.push(real);
        }
        Log {
            territory,
            lit: sys::own_program().ok().and_then(|program| Stamp::of(&program)),
            inputs: HashMap::new(),
            made: HashSet::new(),
            removed: HashSet::new(),
            strays: Vec::new(),
            observation: Observation::default(),
        }
    }

    /// Notes the first reason why the job's inputs do not tell all about it.
    pub fn obstruct(&mut self, reason: impl FnOnce() -> String) {
        self.observation.obstacle.get_or_insert_with(reason);
    }

    /// Notes that being watched may have changed what the job does.
    #[cfg(warm_start)]
    pub fn disturb(&mut self) {
        self.observation.is_disturbed = true;
    }

    /// Notes that the job takes away rights to a file.
    #[cfg(warm_start)]
    pub fn note_loss_of_rights(&mut self) {
        self.observation.takes_rights = true;
    }

    /// Notes that the job asks whether it may write to `path`.
    #[cfg(warm_start)]
    pub fn note_question_of_writing(&mut self, path: &Path) {
        if !self.is_own(path) && !path.starts_with(&self.territory.scratch) && !sys::is_special(path) && path.exists() {
            self.observation.would_write.push(path.into());
        }
    }

    pub fn go_blind(&mut self) {
        self.observation.is_blind = true;
        self.obstruct(|| "runs a program that cannot be observed here".into());
    }

    fn is_own(&self, path: &Path) -> bool {
        self.territory.holds(path)
    }

    /// Whether the runner makes this folder for the job if it is missing.
    fn leads_to_own(&self, path: &Path) -> bool {
        self.territory.own.iter().any(|own| own.starts_with(path))
    }

    fn is_made(&self, path: &Path) -> bool {
        self.removed.contains(path) || !self.made.is_empty() && path.ancestors().any(|part| self.made.contains(part))
    }

    /// Takes in one use of an absolute path, before it happens.
    pub fn note(&mut self, path: &Path, usage: Use) {
        if self.is_of_the_system(path, usage) {
            return;
        }
        match usage {
            Use::Probe | Use::Read | Use::List | Use::Run => self.look(path, usage),
            Use::Amend | Use::Create | Use::Make | Use::Replace | Use::Remove | Use::Move => {
                if let Some(real) = self.walk(path, matches!(usage, Use::Amend | Use::Create)) {
                    self.change(&real, usage);
                }
            }
        }
    }

    /// Deals with the paths that are no files.
    fn is_of_the_system(&mut self, path: &Path, usage: Use) -> bool {
        let only_looks = matches!(usage, Use::Probe | Use::Read | Use::List | Use::Run);
        let mut parts = path.iter().skip(1).map(OsStr::to_str);
        let is_harmless = match (parts.next().flatten(), parts.next().flatten()) {
            (Some("dev"), Some("shm")) => return false,
            (Some("dev"), Some(device)) => usage == Use::Probe || EMPTY_DEVICES.contains(&device),
            // These describe the machine and the process, as the clock does.
            (Some("dev" | "proc" | "sys"), _) => only_looks,
            _ => return false,
        };
        if !is_harmless {
            self.obstruct(|| format!("uses {}", path.display()));
        }
        true
    }

    fn look(&mut self, path: &Path, usage: Use) {
        // The job may have made links of its own, and what counts is where they lead.
        let may_mislead = self.is_own(path)
            || path.starts_with(&self.territory.scratch)
            || self.is_made(path)
            || path.components().any(|part| part == Component::ParentDir);
        if !may_mislead {
            return self.depend_on(path, usage);
        }
        let Some(real) = self.walk(path, true) else { return };
        let is_the_runs =
            real.starts_with(&self.territory.scratch) || self.lit.is_some() && Stamp::of(&real) == self.lit;
        let follows_from_the_run = is_the_runs && (usage == Use::Probe || !self.is_own(&real));
        if !follows_from_the_run && !self.is_made(&real) && !self.is_of_the_system(&real, usage) {
            self.depend_on(&real, usage);
        }
    }

    /// Where `path` leads, found as the kernel does. Each link on the way is an input, unless the job has made it.
    ///
    /// `None` if the call will fail before it gets there. Then what stops it is the input.
    fn walk(&mut self, path: &Path, follows_last: bool) -> Option<PathBuf> {
        let (mut real, mut links) = (PathBuf::new(), 0);
        let mut ahead = Vec::from_iter(path.iter().rev().map(OsString::from));
        while let Some(part) = ahead.pop() {
            if part == ".." {
                real.pop();
            } else if part != "." {
                real.push(part);
            }
            // The links in these lead somewhere else in each process.
            if sys::is_special(&real) && !real.starts_with("/dev/shm") {
                continue;
            }
            let entry = real.symlink_metadata().ok();
            let is_link = entry.as_ref().is_some_and(|entry| entry.is_symlink()) && (follows_last || !ahead.is_empty());
            let is_dead_end = !is_link && !ahead.is_empty() && !entry.is_some_and(|entry| entry.is_dir());
            if (is_link || is_dead_end) && !self.is_made(&real) && !real.starts_with(&self.territory.scratch) {
                self.depend_on(&real, Use::Probe);
            }
            if is_dead_end || links == MOST_LINKS {
                return None;
            }
            if is_link {
                ahead.extend(real.read_link().ok()?.iter().rev().map(OsString::from));
                real.pop();
                links += 1;
            }
        }
        Some(real)
    }

    fn depend_on(&mut self, path: &Path, usage: Use) {
        if usage == Use::Probe && self.leads_to_own(path) {
            return;
        }
        if self.inputs.len() >= OBSERVED_INPUTS {
            self.observation.is_blind = true;
            return self.obstruct(|| format!("has more inputs than the limit of {OBSERVED_INPUTS}"));
        }
        let aspect = if usage == Use::List { Aspect::Listing } else { Aspect::Entry };
        let input = self.inputs.entry((path.into(), aspect)).or_insert_with(|| Input::now(path, aspect));
        input.was_read |= usage == Use::Read;
        if usage == Use::Read && input.stamp.is_some_and(|stamp| !stamp.is_file() && !stamp.is_folder()) {
            self.obstruct(|| format!("reads {}, which is no plain file", path.display()));
        }
    }

    /// `path` has no links in it.
    fn change(&mut self, path: &Path, usage: Use) {
        let is_the_runs = path.starts_with(&self.territory.scratch) && !self.is_own(path);
        if is_the_runs || self.leads_to_own(path) && usage == Use::Make || self.is_of_the_system(path, usage) {
            return;
        }
        let exists = path.symlink_metadata().is_ok();
        let takes_away = matches!(usage, Use::Remove | Use::Move);
        if self.is_made(path) {
            if !takes_away {
                self.made.insert(path.into());
            }
        } else if usage == Use::Make && exists || takes_away && !exists && !self.is_own(path) {
            // The call fails, and tells only that.
            self.depend_on(path, Use::Probe);
        } else if !self.is_own(path) {
            self.observation.written.push(path.into());
            if exists {
                return self.obstruct(|| format!("changes {}, which is not its own", path.display()));
            }
            self.depend_on(path, Use::Probe);
            self.strays.push(path.into());
            self.made.insert(path.into());
        } else {
            // What an earlier run left does not count, unless the job has used it.
            let was_read = self.inputs.get(&(path.into(), Aspect::Entry)).is_some_and(|input| input.was_read);
            if exists && !path.is_dir() && (was_read || usage == Use::Amend) || exists && usage == Use::Move {
                self.obstruct(|| format!("uses {}, which an earlier run left", path.display()));
            }
            if takes_away && exists {
                self.removed.insert(path.into())
            } else {
                self.made.insert(path.into())
            };
        }
    }

    pub fn finish(mut self) -> Observation {
        if let Some(stray) = std::mem::take(&mut self.strays).iter().find(|path| path.symlink_metadata().is_ok()) {
            self.obstruct(|| format!("writes {}, which is not its own", stray.display()));
        }
        for input in std::mem::take(&mut self.inputs).into_values() {
            let path = Path::new(&input.path);
            let is_replaced = self.is_own(path) && self.is_made(path);
            if !is_replaced {
                self.observation.inputs.push(input);
            }
        }
        self.observation
            .inputs
            .sort_unstable_by(|one, other| (&one.path, one.aspect).cmp(&(&other.path, other.aspect)));
        self.observation
    }
}
