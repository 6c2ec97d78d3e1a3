//! Moves folders in jobs, configs and reports.
//!
//! This goes by text and so may miss a mention. That costs no verdict: the test then looks for a path that is not there,
//! which is seen like any other miss.

use std::ffi::{OsStr, OsString};
use std::sync::Arc;

use super::wire::Report;
use crate::model::config::Config;
use crate::model::job::{Job, Task};
use crate::sys;

/// Old and new places, the longest old one first.
#[derive(Default)]
pub struct Relocation(Vec<(OsString, OsString)>);

impl Relocation {
    pub fn new(moves: impl IntoIterator<Item = (OsString, OsString)>) -> Relocation {
        let mut moves = Vec::from_iter(moves);
        assert!(moves.iter().all(|(old, _)| sys::bytes(old).starts_with(b"/")), "only absolute paths move");
        moves.sort_by(|(one, _), (other, _)| other.len().cmp(&one.len()).then(one.cmp(other)));
        moves.dedup();
        Relocation(moves)
    }

    fn bytes(&self, mut rest: &[u8]) -> Vec<u8> {
        let mut moved = Vec::with_capacity(rest.len());
        while let Some(start) = memchr::memchr(b'/', rest) {
            moved.extend(&rest[..start]);
            rest = &rest[start..];
            let is_at = |folder: &OsStr| {
                let after = rest.strip_prefix(sys::bytes(folder));
                after.is_some_and(|after| {
                    !after.first().is_some_and(|c| c.is_ascii_alphanumeric() || b"._-".contains(c))
                })
            };
            let (length, new) = match self.0.iter().find(|(old, _)| is_at(old)) {
                Some((old, new)) => (old.len(), sys::bytes(new)),
                None => (1, b"/".as_slice()),
            };
            moved.extend(new);
            rest = &rest[length..];
        }
        moved.extend(rest);
        moved
    }

    pub fn path(&self, path: &OsStr) -> OsString {
        sys::string(self.bytes(sys::bytes(path)))
    }

    fn text(&self, text: &mut String) {
        *text = String::from_utf8_lossy(&self.bytes(text.as_bytes())).into();
    }

    pub fn job(&self, job: &Job) -> Job {
        let mut job = job.clone();
        job.roots = Arc::new(job.roots.moved(|folder| self.path(folder)));
        if let Task::GoogleTest { prefix, .. } = &mut job.task {
            for word in prefix {
                self.text(word);
            }
        }
        job
    }

    pub fn config(&self, config: &Config) -> Config {
        let mut config = config.clone();
        let replacements = config.substitutions.iter_mut().map(|substitution| &mut substitution.replacement);
        for text in replacements.chain(&mut config.preamble).chain(&mut config.run_under) {
            self.text(text);
        }
        for value in Arc::make_mut(&mut config.environment).values_mut() {
            *value = self.path(value);
        }
        config
    }

    pub fn report(&self, report: &mut Report) {
        for sighting in &mut report.sightings {
            sighting.path = self.path(&sighting.path);
        }
        for record in &mut report.records {
            if let Some(obstacle) = &mut record.obstacle {
                self.text(obstacle);
            }
            for path in record.written.iter_mut().chain(&mut record.would_write) {
                *path = self.path(path);
            }
            for outcome in &mut record.outcomes {
                self.text(&mut outcome.summary);
                self.text(&mut outcome.transcript);
                for path in &mut outcome.mentioned {
                    *path = self.path(path);
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Relocation;

    #[test]
    fn the_nearest_folder_moves_once_and_longer_names_stay() {
        let moves = [("/a", "/x/a"), ("/a/b", "/a")].map(|(old, new)| (old.into(), new.into()));
        assert_eq!(Relocation::new(moves).path("-I/a/c:/a/b/d /ab /a.o /a".as_ref()), "-I/x/a/c:/a/d /ab /a.o /x/a");
    }
}
