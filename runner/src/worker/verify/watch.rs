//! Collects what each `opt` command of a test read and wrote.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::Result;

use crate::sys::files;
use crate::sys::limits::PIPE_BUFFER;
use crate::worker::passes::{is_opt, printing};
use crate::worker::shell::hook::{Call, Captured, Stage, StageHook};

/// One successful run of `opt`.
pub struct Transformation {
    pub words: Vec<OsString>,
    /// The module that it read and the one that it wrote, or why they cannot be had.
    pub modules: Result<[Vec<u8>; 2], &'static str>,
}

/// The hook that watches `opt`, on top of any other.
pub struct Watcher {
    inner: Option<Arc<dyn StageHook>>,
    /// A file that `opt` may write its module to.
    spare_file: PathBuf,
    seen: Mutex<Vec<Transformation>>,
}

impl Watcher {
    pub fn new(inner: Option<Arc<dyn StageHook>>, temporary_folder: &Path) -> Watcher {
        Watcher { inner, spare_file: temporary_folder.join("verified.ll"), seen: Mutex::default() }
    }

    pub fn take(&self) -> Vec<Transformation> {
        std::mem::take(&mut self.seen.lock().unwrap_or_else(PoisonError::into_inner))
    }

    fn inner_for(&self, stage: &Stage) -> Option<&Arc<dyn StageHook>> {
        self.inner.as_ref().filter(|inner| inner.claims(stage))
    }

    /// The module that the command made. If it wrote none, or mixed it with other text, it runs again to write one.
    fn output(&self, call: Call<'_>, captured: &Captured) -> Result<Option<Vec<u8>>> {
        let arguments = call.stage.arguments();
        let written = match output_file(arguments) {
            _ if arguments.iter().any(|word| flag_name(word) == Some("disable-output")) => None,
            Some(file) => read_regular(&call.stage.directory.join(file)),
            None => Some(captured.stdout.clone()),
        };
        if let Some(module) = written.filter(|bytes| flint_compiler::is_module(bytes)) {
            return Ok(Some(module));
        }
        let mut again = self.inner_for(call.stage).map(|inner| inner.added_arguments()).unwrap_or_default();
        again.extend(printing(arguments));
        again.extend(["-o".into(), self.spare_file.clone().into()]);
        // Two `opt` commands of one pipeline never run at once, because the second waits for all its input.
        let has_succeeded = call.run_with(&again)?.status.is_success();
        let module = read_regular(&self.spare_file).filter(|_| has_succeeded);
        let _ = std::fs::remove_file(&self.spare_file);
        Ok(module)
    }
}

impl StageHook for Watcher {
    fn claims(&self, stage: &Stage) -> bool {
        is_opt(stage.name()) || self.inner_for(stage).is_some()
    }

    fn run(&self, call: Call<'_>) -> Result<Captured> {
        let stage = call.stage;
        let run = || self.inner_for(stage).map_or_else(|| call.run(), |inner| inner.run(call));
        if !is_opt(stage.name()) {
            return run();
        }
        // The output may replace the input.
        let input = input_module(stage.arguments(), &stage.directory, call.input);
        let captured = run()?;
        if captured.status.is_success() {
            let modules = match input {
                Some(input) => self.output(call, &captured)?.map(|output| [input, output]).ok_or("it writes no module"),
                None => Err("its input is no module that Flint can read"),
            };
            let transformation = Transformation { words: stage.words.clone(), modules };
            self.seen.lock().unwrap_or_else(PoisonError::into_inner).push(transformation);
        }
        Ok(captured)
    }
}

/// A flag without its dashes.
fn flag_name(word: &OsStr) -> Option<&str> {
    Some(word.to_str()?.strip_prefix('-')?.trim_start_matches('-')).filter(|name| !name.is_empty())
}

fn output_file(arguments: &[OsString]) -> Option<&OsStr> {
    let mut file = None;
    for (index, word) in arguments.iter().enumerate() {
        match flag_name(word) {
            Some("o") => file = arguments.get(index + 1).map(OsString::as_os_str),
            Some(flag) => file = flag.strip_prefix("o=").map(OsStr::new).or(file),
            None => {}
        }
    }
    file.filter(|file| *file != "-" && !file.to_str().is_some_and(|path| crate::sys::STDOUT_PATHS.contains(&path)))
}

fn read_regular(path: &Path) -> Option<Vec<u8>> {
    // Reading a named pipe would take the bytes away from `opt`.
    let file = std::fs::File::open(Some(path).filter(|path| path.is_file())?).ok()?;
    files::read_under(PIPE_BUFFER, &file).ok()?
}

/// The module that `opt` is given, if exactly one of its input and its arguments is a module.
pub fn input_module(arguments: &[OsString], directory: &Path, stdin: &[u8]) -> Option<Vec<u8>> {
    let mut candidates = vec![stdin.to_vec()];
    let mut is_output = false;
    for word in arguments {
        if flag_name(word).is_none() && !is_output {
            candidates.extend(read_regular(&directory.join(word)));
        }
        is_output = flag_name(word) == Some("o");
    }
    candidates.retain(|bytes| !bytes.is_empty());
    if candidates.len() > 1 {
        // Any other opt may have a flag that takes a file, so its flags cannot say which word is the input.
        candidates.retain(|bytes| flint_compiler::is_module(bytes));
    }
    candidates.pop().filter(|_| candidates.is_empty())
}
