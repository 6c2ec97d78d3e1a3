//! What was true of a job's inputs when it ran, and whether it still is.

use std::collections::HashMap;
use std::ffi::OsString;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant, SystemTime};

use serde::{Deserialize, Serialize};

use super::{Digest, Kind, Store, lock};
use crate::model::roots::{Root, RootedPath, Roots};
use crate::sys::observe::{Aspect, Input};
use crate::sys::stamp::Stamp;
use crate::sys::{self, files};

/// For this long, what has been found of inputs that many tests share is taken to hold for the next test.
const MEMORY: Duration = Duration::from_secs(1);

/// The state of one input.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fact {
    pub path: RootedPath,
    pub aspect: Aspect,
    state: Digest,
}

/// The states of all inputs of a job.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Evidence {
    /// Where the checkout was.
    roots: Roots,
    /// Those in the suite, which differ from test to test.
    own: Vec<Fact>,
    /// The key of the others, such as tools and their libraries, if there are any. They are stored once for many tests.
    shared: Option<Digest>,
}

/// How evidence has stopped holding.
#[derive(Clone)]
pub enum Difference {
    /// These inputs have changed. There is at least one.
    Changed(Vec<(PathBuf, Aspect)>),
    /// It cannot be checked here, for this reason.
    Unusable(String),
}

impl Difference {
    /// The difference in words.
    pub fn describe(&self) -> String {
        match self {
            Difference::Unusable(reason) => reason.clone(),
            Difference::Changed(inputs) => {
                let (path, aspect) = &inputs[0];
                let what = match aspect {
                    Aspect::Listing => "has other entries",
                    _ if !path.exists() => "is gone",
                    _ => "has changed",
                };
                let more = if inputs.len() > 1 {
                    format!(", and so have {} more inputs", inputs.len() - 1)
                } else {
                    String::new()
                };
                format!("{} {what}{more}", files::shorten(path).display())
            }
        }
    }
}

/// The result of a check of shared facts, and when it was made.
type Finding = (Instant, Arc<Result<Vec<(PathBuf, Aspect)>, String>>);

/// The state of an input, and when it was found.
type State = (Instant, Option<Digest>);

/// Takes down evidence, and checks it.
pub struct Examiner<'a> {
    store: &'a Store,
    /// By the key of shared facts, and the address of the roots that they were checked under.
    findings: Mutex<HashMap<(Digest, usize), Finding>>,
    /// Of shared inputs, by path and in the same way. `Path`'s equality would take `link/.` for the link itself.
    states: Mutex<HashMap<(OsString, Aspect, usize), State>>,
    /// By file and old checkout: whether the file has the path of that checkout in it.
    mentions: Mutex<HashMap<(Stamp, Digest), bool>>,
    /// Shared facts that another machine has taken down, by their key. They are never written here.
    borrowed: Mutex<HashMap<Digest, Vec<Fact>>>,
}

fn address(roots: &Roots) -> usize {
    std::ptr::from_ref(roots) as usize
}

impl<'a> Examiner<'a> {
    /// The roots that it is given must outlive it.
    pub fn new(store: &'a Store) -> Examiner<'a> {
        Examiner {
            store,
            findings: Mutex::default(),
            states: Mutex::default(),
            mentions: Mutex::default(),
            borrowed: Mutex::default(),
        }
    }

    /// The shared facts with this key.
    pub fn facts(&self, key: Digest) -> Option<Vec<Fact>> {
        self.store.get(Kind::Facts, key).or_else(|| lock(&self.borrowed).get(&key).cloned())
    }

    /// Takes in shared facts from elsewhere, under the key that their content gives.
    pub fn borrow(&self, facts: Vec<Fact>) {
        lock(&self.borrowed).insert(Digest::of(&facts), facts);
    }

    /// Forgets what has been found, because something may have written to any file.
    pub fn forget(&self) {
        lock(&self.findings).clear();
        lock(&self.states).clear();
    }

    /// The evidence of a job that started at `start`, or why its inputs cannot be trusted.
    pub fn take_down<'i>(
        &self,
        inputs: impl IntoIterator<Item = &'i Input>,
        roots: &Roots,
        start: SystemTime,
    ) -> Result<Evidence, String> {
        let (mut own, mut shared) = (Vec::new(), Vec::new());
        for input in inputs {
            let path = Path::new(&input.path);
            let state = self.store.state_of(path, input.aspect, roots);
            let is_fresh = input.depends_on_times() && input.stamp.is_some_and(|stamp| !stamp.was_settled_at(start));
            let Some(state) = state.filter(|_| !is_fresh && !input.has_changed()) else {
                return Err(format!("{} changed while it ran, or a moment before", files::shorten(path).display()));
            };
            let fact = Fact { path: roots.rooted(path), aspect: input.aspect, state };
            if matches!(fact.path.root, Some(Root::Source | Root::Exec)) { own.push(fact) } else { shared.push(fact) }
        }
        let mut evidence = Evidence { roots: roots.without(Root::Scratch), own, shared: None };
        if !shared.is_empty() {
            let key = Digest::of(&shared);
            if self.store.get::<Vec<Fact>>(Kind::Facts, key).is_none() {
                self.store.put(Kind::Facts, key, &shared);
            }
            evidence.shared = Some(key);
        }
        Ok(evidence)
    }

    /// Checks evidence against the files as they are now, under `roots`.
    pub fn check(&self, evidence: &Evidence, roots: &Roots) -> Result<(), Difference> {
        let moved_from =
            Some(&evidence.roots).filter(|old| !old.iter().eq(roots.iter().filter(|(root, _)| *root != Root::Scratch)));
        let mut changed = self.changed(&evidence.own, roots, moved_from, false).map_err(Difference::Unusable)?;
        if let Some(key) = evidence.shared {
            let place = (if moved_from.is_some() { Digest::of(&(key, moved_from)) } else { key }, address(roots));
            let known = lock(&self.findings).get(&place).filter(|(time, _)| time.elapsed() < MEMORY).cloned();
            let (_, finding) = known.unwrap_or_else(|| {
                let facts = self.facts(key).ok_or("a part of its record is gone".to_owned());
                let finding =
                    (Instant::now(), Arc::new(facts.and_then(|facts| self.changed(&facts, roots, moved_from, true))));
                lock(&self.findings).insert(place, finding.clone());
                finding
            });
            changed.extend_from_slice(finding.as_deref().map_err(|reason| Difference::Unusable(reason.clone()))?);
        }
        if changed.is_empty() { Ok(()) } else { Err(Difference::Changed(changed)) }
    }

    fn changed(
        &self,
        facts: &[Fact],
        roots: &Roots,
        moved_from: Option<&Roots>,
        is_shared: bool,
    ) -> Result<Vec<(PathBuf, Aspect)>, String> {
        let mut changed = Vec::new();
        for fact in facts {
            let path = roots.resolve(&fact.path).ok_or("it passed in a checkout of another shape")?;
            let state = if is_shared {
                self.shared_state(&path, fact.aspect, roots)
            } else {
                self.store.state_of(&path, fact.aspect, roots)
            };
            if state != Some(fact.state) {
                changed.push((path, fact.aspect));
            } else if let Some(old) = moved_from.filter(|_| fact.path.root.is_some()) {
                self.check_move(&path, old, roots)?;
            }
        }
        Ok(changed)
    }

    fn shared_state(&self, path: &Path, aspect: Aspect, roots: &Roots) -> Option<Digest> {
        let key = (path.as_os_str().to_owned(), aspect, address(roots));
        if let Some((_, state)) = lock(&self.states).get(&key).filter(|(time, _)| time.elapsed() < MEMORY) {
            return *state;
        }
        let found = (Instant::now(), self.store.state_of(path, aspect, roots));
        lock(&self.states).insert(key, found);
        found.1
    }

    /// Fails if a file has the path of the old checkout in it, as a program has the folder of its libraries. A test that
    /// uses it would go on to read files there, and not those that were checked here.
    pub fn check_move(&self, path: &Path, old: &Roots, new: &Roots) -> Result<(), String> {
        let moved = Vec::from_iter(old.iter().filter(|(root, folder)| new.folder(*root) != Some(folder.as_ref())));
        let Some(stamp) = Stamp::of(path).filter(|stamp| stamp.is_file() && !moved.is_empty()) else { return Ok(()) };
        let key = (stamp, Digest::of(&moved));
        let known = lock(&self.mentions).get(&key).copied();
        let does_mention = known.unwrap_or_else(|| {
            let finder = aho_corasick::AhoCorasick::new(moved.iter().map(|(_, folder)| sys::bytes(folder)));
            let file = std::fs::File::open(path).map(|file| file.take(stamp.size()));
            match (finder, file) {
                (Ok(finder), Ok(file)) => finder.stream_find_iter(file).next().is_some(),
                _ => true,
            }
        });
        if stamp.size() > 1 << 16 {
            lock(&self.mentions).insert(key, does_mention);
        }
        if does_mention {
            return Err(format!("{} names the checkout in which the test passed", files::shorten(path).display()));
        }
        Ok(())
    }

    /// The inputs that evidence is about, as they are now.
    pub fn inputs(&self, evidence: &Evidence, roots: &Roots) -> Vec<Input> {
        let shared: Vec<Fact> = evidence.shared.and_then(|key| self.facts(key)).unwrap_or_default();
        let facts = evidence.own.iter().chain(&shared);
        facts.filter_map(|fact| Some(Input::now(&roots.resolve(&fact.path)?, fact.aspect))).collect()
    }
}

impl Evidence {
    /// The key of the facts that it shares with other evidence.
    pub fn shared(&self) -> Option<Digest> {
        self.shared
    }

    /// Where the checkout was when it was taken down.
    pub fn roots(&self) -> &Roots {
        &self.roots
    }
}
