//! What a test will probably need, from its text. Too much costs an upload and too little a second run, never a verdict.

use std::collections::HashMap;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};

use walkdir::WalkDir;

use super::lock;
use super::notes::Need;
use crate::model::config::{Config, Syntax};
use crate::model::job::{Job, Task};
use crate::sys::observe::Aspect;
use crate::sys::{self, environment, files, loader, text};

/// A folder of inputs with more than this is not sent on a guess.
const MOST_INPUTS: usize = 500;
const MOST_INPUT_BYTES: u64 = 16 << 20;
/// The lines that hold commands.
const COMMAND_MARKS: [&str; 2] = ["RUN:", "DEFINE:"];

/// A program, and the variable that changes where its libraries are found.
type Start = (PathBuf, Option<OsString>);

/// What has been found out about tools, which many tests share.
#[derive(Default)]
pub struct Guesser {
    /// By the address of an environment, and a word: the program on its PATH.
    programs: Mutex<HashMap<(usize, String), Option<PathBuf>>>,
    needs: Mutex<HashMap<Start, Arc<OnceLock<Vec<PathBuf>>>>>,
}

/// The text of the job's test, if it has directives.
pub fn script(job: &Job) -> String {
    let source = job.source();
    if !matches!(job.task, Task::Script) || !source.is_file() {
        return String::new();
    }
    files::read_text(&source).unwrap_or_default()
}

impl Guesser {
    /// The test, and the files and tools that its `script` names.
    pub fn named(&self, job: &Job, config: &Config, script: &str) -> Vec<Need> {
        let mut commands = config.preamble.join(" ") + " " + &config.run_under.join(" ");
        for line in script.lines() {
            if let Some((_, command)) = COMMAND_MARKS.iter().find_map(|mark| line.split_once(mark)) {
                commands.extend([" ", command]);
            }
        }
        if let Task::GoogleTest { prefix, .. } = &job.task {
            commands.extend([" ", &prefix.join(" ")]);
        }
        if config.syntax == Syntax::Bash {
            commands += " bash";
        }
        for substitution in &config.substitutions {
            if has_word(&commands, &substitution.literal) {
                commands.extend([" ", &substitution.replacement]);
            }
        }

        let source = job.source();
        let mut words = Vec::from_iter(commands.split(|c: char| c.is_whitespace() || "'\"|&;<>(){}=,".contains(c)));
        words.sort_unstable();
        words.dedup();
        let mut paths = Vec::new();
        for word in words {
            if let Some((_, rest)) = word.split_once("%S/").or_else(|| word.split_once("%p/")) {
                paths.push(source.with_file_name("").join(text::to_os(rest)));
            } else if word.starts_with('/') {
                // The rest of a pattern or a comment may well look like a path, so only programs count.
                paths.extend(Some(PathBuf::from(text::to_os(word))).filter(|path| sys::is_executable(path)));
            } else if word.starts_with(char::is_alphabetic) && !word.contains('/') {
                paths.extend(self.program(word, config));
            }
        }
        paths.push(source);
        let mut needs = vec![(job.directory(), Aspect::Entry)];
        for path in paths {
            needs.extend(self.with_libraries(path, config));
        }
        needs
    }

    fn program(&self, word: &str, config: &Config) -> Option<PathBuf> {
        if config.builtin(word.as_ref()).is_some() {
            return None;
        }
        let key = (Arc::as_ptr(&config.environment) as usize, word.to_owned());
        if let Some(known) = lock(&self.programs).get(&key) {
            return known.clone();
        }
        let search_path = config.environment.get(OsStr::new("PATH"))?;
        let found = environment::programs(word.as_ref(), search_path, Path::new("/")).next();
        lock(&self.programs).insert(key, found.clone());
        found
    }

    /// `path`, and if it is a program, what is opened to start it.
    pub fn with_libraries(&self, path: PathBuf, config: &Config) -> Vec<Need> {
        let mut paths = Vec::new();
        if sys::is_executable(&path) {
            let key = (path.clone(), config.environment.get(OsStr::new("LD_LIBRARY_PATH")).cloned());
            let slot = Arc::clone(lock(&self.needs).entry(key).or_default());
            paths.clone_from(slot.get_or_init(|| loader::needs_of(&path, &config.environment)));
        }
        paths.into_iter().chain([path]).map(|path| (path, Aspect::Entry)).collect()
    }
}

/// Whether `text` has `word`, and not only as a part of a longer one.
fn has_word(text: &str, word: &str) -> bool {
    let is_inner = |c: char| c.is_alphanumeric() || c == '-' || c == '_';
    let stands_alone = |(start, _): (usize, &str)| {
        word.starts_with('%') || !text[..start].ends_with(is_inner) && !text[start + word.len()..].starts_with(is_inner)
    };
    !word.is_empty() && text.match_indices(word).any(stands_alone)
}

/// All that is at `top` and below it.
pub fn whole(top: &Path) -> impl Iterator<Item = (Need, u64)> {
    WalkDir::new(top).sort_by_file_name().into_iter().flatten().map(|entry| {
        let size = entry.metadata().map_or(0, |file| file.len());
        ((entry.into_path(), Aspect::Entry), size)
    })
}

/// The folder `Inputs` beside the job's test, unless it is large.
pub fn inputs_folder(job: &Job) -> Vec<Need> {
    let (mut needs, mut bytes) = (Vec::new(), 0);
    for (need, size) in whole(&job.source().with_file_name("Inputs")) {
        needs.push(need);
        bytes += size;
        if needs.len() > MOST_INPUTS || bytes > MOST_INPUT_BYTES {
            return Vec::new();
        }
    }
    needs
}
