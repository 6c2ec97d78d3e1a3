//! Changes to the user's files that can be taken back.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::SystemTime;

use anyhow::{Context, Result, ensure};

use crate::model::test::Suite;
use crate::sys::difference::unified_diff;
use crate::sys::files;

/// What a run has written.
pub struct Ledger {
    /// A file that someone else has changed since then holds work that no test has seen.
    start: SystemTime,
    files: Mutex<BTreeMap<PathBuf, Entry>>,
}

struct Entry {
    /// Of the content that we last gave the file.
    hash: blake3::Hash,
    /// Whether a change to it stands.
    is_changed: bool,
}

impl Ledger {
    /// The ledger of a run that starts now.
    pub fn new() -> Ledger {
        Ledger { start: SystemTime::now(), files: Mutex::default() }
    }

    fn files(&self) -> MutexGuard<'_, BTreeMap<PathBuf, Entry>> {
        self.files.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn note(&self, path: &Path, content: &[u8]) {
        let hash = blake3::hash(content);
        self.files().entry(path.into()).or_insert(Entry { hash, is_changed: false }).hash = hash;
    }

    /// Whether we have given the file other content than `old`, and that stands.
    pub(super) fn has_replaced(&self, path: &Path, old: Option<&[u8]>) -> bool {
        let (files, now) = (self.files(), read(path).ok().flatten());
        let is_ours = |entry: &Entry| entry.is_changed && now.as_deref().map(blake3::hash) == Some(entry.hash);
        files.get(path).is_some_and(is_ours) && now.as_deref() != old
    }

    /// The files that the run has changed.
    pub fn changed(&self) -> Vec<PathBuf> {
        self.files().iter().filter(|(_, entry)| entry.is_changed).map(|(path, _)| path.clone()).collect()
    }
}

struct Write {
    path: PathBuf,
    old: Option<Vec<u8>>,
    new: Vec<u8>,
}

/// The writes for one test.
pub struct Transaction<'a> {
    ledger: &'a Ledger,
    suite: &'a Suite,
    writes: Vec<Write>,
    /// What other programs have said of their changes.
    said: String,
}

fn read(path: &Path) -> Result<Option<Vec<u8>>> {
    match std::fs::read(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        result => Ok(Some(result.with_context(|| format!("cannot read {}", path.display()))?)),
    }
}

impl<'a> Transaction<'a> {
    pub fn new(ledger: &'a Ledger, suite: &'a Suite) -> Transaction<'a> {
        Transaction { ledger, suite, writes: Vec::new(), said: String::new() }
    }

    pub fn is_empty(&self) -> bool {
        self.writes.is_empty()
    }

    /// Fails unless the file is ours to write, and holds `old`.
    pub fn check(&self, path: &Path, old: Option<&[u8]>) -> Result<()> {
        let (name, real) = (files::shorten(path).display(), files::real_path(path));
        let config_folder = self.suite.config_file.as_deref().and_then(Path::parent);
        let mut homes = config_folder.into_iter().chain([self.suite.source_root.as_path()]);
        ensure!(homes.any(|home| real.starts_with(files::real_path(home))), "{name} is outside the suite");
        ensure!(read(path)?.as_deref() == old, "{name} was changed during the run");
        if let Some(old) = old {
            let file = path.metadata()?;
            ensure!(!file.permissions().readonly(), "{name} is read-only");
            let is_ours = self.ledger.files().get(path).is_some_and(|entry| entry.hash == blake3::hash(old));
            // A time in the future tells nothing.
            let is_recent = (self.ledger.start..SystemTime::now()).contains(&file.modified()?);
            ensure!(is_ours || !is_recent, "{name} was changed during the run");
        }
        Ok(())
    }

    /// Replaces `old` with `new`.
    pub fn write(&mut self, path: &Path, old: Option<Vec<u8>>, new: Vec<u8>) -> Result<()> {
        self.check(path, old.as_deref())?;
        files::write(path, &new)?;
        self.record(path, old, new);
        Ok(())
    }

    /// Lets another program change the file. `change` returns what the program said.
    pub fn around(&mut self, path: &Path, change: impl FnOnce() -> Result<String>) -> Result<()> {
        let old = read(path)?;
        self.check(path, old.as_deref())?;
        let said = change();
        let new = read(path)?;
        if new != old {
            self.record(path, old, new.unwrap_or_default());
        }
        let said = said?;
        ensure!(!self.is_empty() || !said.is_empty(), "its generator changed nothing");
        self.said += &said;
        Ok(())
    }

    fn record(&mut self, path: &Path, old: Option<Vec<u8>>, new: Vec<u8>) {
        self.ledger.note(path, &new);
        match self.writes.iter_mut().find(|write| write.path == path) {
            Some(earlier) => earlier.new = new,
            None => self.writes.push(Write { path: path.into(), old, new }),
        }
    }

    fn let_stand(&self, path: &Path) {
        self.ledger.files().get_mut(path).expect("each write is noted").is_changed = true;
    }

    /// Keeps the changes, and returns the account of them.
    pub fn commit(self) -> String {
        let mut account = self.said.clone();
        for Write { path, old, new } in &self.writes {
            self.let_stand(path);
            let name = files::shorten(path).display().to_string();
            account += &format!("updated {name}\n");
            account += &unified_diff([&name, &name], old.as_deref().unwrap_or_default(), new);
        }
        account
    }

    /// Takes the changes back, and returns the account of that.
    pub fn undo(self) -> String {
        let mut account = String::new();
        for write in &self.writes {
            let name = files::shorten(&write.path).display();
            match self.restore(write) {
                Ok(()) => account += &format!("restored {name}\n"),
                Err(error) => {
                    self.let_stand(&write.path);
                    account += &format!("updated {name}, and cannot take that back: {error:#}\n");
                }
            }
        }
        account
    }

    fn restore(&self, Write { path, old, new }: &Write) -> Result<()> {
        ensure!(read(path)?.unwrap_or_default() == *new, "it has been changed since");
        match old {
            Some(old) => files::write(path, old)?,
            None => std::fs::remove_file(path)?,
        }
        self.ledger.note(path, old.as_deref().unwrap_or_default());
        Ok(())
    }
}
