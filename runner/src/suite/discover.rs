//! From the paths and test names on a command line to tests.

use std::collections::hash_map::Entry;
use std::collections::{HashMap, HashSet};
use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, bail};
use walkdir::WalkDir;

use super::toml::{self, Keys, TomlSuite};
use super::{python, registry};
use crate::model::test::{NAME_SEPARATOR, Suite, Test, is_output_folder, suites};
use crate::settings::Setup;
use crate::sys::console::{self, Severity, warn};
use crate::sys::mailbox::ForkServer;
use crate::sys::observe::Input;
use crate::sys::scratch::Scratch;
use crate::sys::{child, files, text};

/// What discovery found.
#[derive(Default)]
pub struct Discovered {
    /// Sorted by name, each file once.
    pub tests: Vec<Test>,
    /// The process that evaluated the Python configs. It must outlive the tests.
    pub python: Option<ForkServer>,
    /// What the Python configs have looked at, if that was recorded.
    pub config_inputs: Vec<Input>,
}

/// Finds the tests that `inputs` name. Each input is a path, or `suite :: path`.
pub fn discover(inputs: &[OsString], setup: &Setup, scratch: &Scratch) -> Result<Discovered> {
    let mut finder = Finder::new(setup, scratch)?;
    for input in join_names(inputs) {
        let name =
            input.to_str().and_then(|name| name.split_once(NAME_SEPARATOR)).filter(|_| !Path::new(&input).exists());
        match name {
            Some((suite, path)) => finder.add_named(suite, path)?,
            None => finder.add_path(&without_position(input))?,
        }
    }
    finder.finish()
}

/// The config file of the suite that `path` is in.
pub fn config_file_for(path: &Path, setup: &Setup) -> Option<PathBuf> {
    setup.config.clone().or_else(|| path.ancestors().find_map(|folder| config_file_in(folder, setup)))
}

fn config_file_in(folder: &Path, setup: &Setup) -> Option<PathBuf> {
    let python =
        [".site.cfg.py", ".site.cfg", ".cfg.py", ".cfg"].map(|ending| format!("{}{ending}", setup.config_prefix));
    let names = std::iter::once(toml::FILE_NAME).chain(python.iter().map(String::as_str));
    names.map(|name| folder.join(name)).find(|file| file.symlink_metadata().is_ok())
}

/// Whether a config file is TOML and not Python.
pub fn is_toml(config_file: &Path) -> bool {
    config_file.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("toml"))
}

/// The file of `FILE:LINE` or `FILE:LINE:COLUMN`, as editors and diagnostics write it. A file of that very name wins.
fn without_position(input: OsString) -> PathBuf {
    let whole = crate::sys::bytes(&input);
    let mut file = whole.strip_suffix(b":").unwrap_or(whole);
    let mut has_position = false;
    for _ in 0..2 {
        let digits = file.iter().rev().take_while(|byte| byte.is_ascii_digit()).count();
        if let Some(rest) = file[..file.len() - digits].strip_suffix(b":").filter(|rest| digits > 0 && !rest.is_empty())
        {
            (file, has_position) = (rest, true);
        }
    }
    if has_position && !Path::new(&input).exists() { crate::sys::string(file.into()).into() } else { input.into() }
}

/// Makes one input of a test's name that was pasted without quotes.
fn join_names(mut inputs: &[OsString]) -> Vec<OsString> {
    let mut joined = Vec::with_capacity(inputs.len());
    while !inputs.is_empty() {
        let length = if inputs.len() >= 3 && inputs[1] == "::" { 3 } else { 1 };
        joined.push(inputs[..length].join(OsStr::new(" ")));
        inputs = &inputs[length..];
    }
    joined
}

struct Finder<'a> {
    setup: &'a Setup,
    scratch: &'a Scratch,
    /// The file of `--config`, as an absolute path.
    named_config: Option<PathBuf>,
    /// By config file, or by root for a suite on the defaults.
    suites: HashMap<PathBuf, TomlSuite<'a>>,
    /// For a folder as an input spelled it: its real path, and its config file.
    places: HashMap<PathBuf, (PathBuf, Option<PathBuf>)>,
    /// The nested suites that were walked. Links can lead to one many times.
    walked: HashSet<PathBuf>,
    python_inputs: Vec<(PathBuf, PathBuf)>,
    tests: Vec<Test>,
}

impl<'a> Finder<'a> {
    fn new(setup: &'a Setup, scratch: &'a Scratch) -> Result<Finder<'a>> {
        // A config that is a link roots its suite where the link is, so only the folder is resolved.
        let real = |file: &Path| {
            let resolve = || {
                file.metadata()?;
                let file = std::path::absolute(file)?;
                std::io::Result::Ok(
                    file.parent().unwrap_or(&file).canonicalize()?.join(file.file_name().unwrap_or_default()),
                )
            };
            resolve().with_context(|| format!("cannot read {}", file.display()))
        };
        let named_config = setup.config.as_deref().map(real).transpose()?;
        let (suites, places) = Default::default();
        Ok(Finder {
            setup,
            scratch,
            named_config,
            suites,
            places,
            walked: HashSet::new(),
            python_inputs: Vec::new(),
            tests: Vec::new(),
        })
    }

    fn add_path(&mut self, input: &Path) -> Result<()> {
        // A command line may name thousands of files, and each is asked about once.
        let is_folder = input.metadata().map(|found| found.is_dir()).ok();
        let file_name = input.file_name().filter(|_| is_folder != Some(true));
        let spelled = if file_name.is_some() { input.parent().unwrap_or(input) } else { input };
        let (folder, config_file) = self.places.entry(spelled.into()).or_insert_with(|| {
            let absolute = std::env::current_dir().unwrap_or_default().join(spelled);
            let folder = absolute.canonicalize().unwrap_or_else(|_| files::normalize(&absolute));
            let config_file = self.named_config.clone().or_else(|| config_file_for(&folder, self.setup));
            (folder, config_file)
        });
        let (path, config_file) =
            (file_name.map_or_else(|| folder.clone(), |name| folder.join(name)), config_file.clone());
        let before = self.tests.len() + self.python_inputs.len();
        self.add_known(config_file, path, is_folder)?;
        if self.tests.len() + self.python_inputs.len() == before {
            warn(format_args!("{} holds no tests", input.display()));
        }
        Ok(())
    }

    /// Adds the tests at the absolute `path`, in the suite of `config_file`.
    fn add(&mut self, config_file: Option<PathBuf>, path: PathBuf) -> Result<()> {
        self.add_known(config_file, path, None)
    }

    /// The same, where the caller may have seen that the path exists, and whether it is a folder.
    fn add_known(&mut self, config_file: Option<PathBuf>, path: PathBuf, is_folder: Option<bool>) -> Result<()> {
        if let Some(python) = config_file.as_ref().filter(|file| !is_toml(file)) {
            // In a build tree, the path of a test need not exist.
            self.python_inputs.push((python.clone(), path));
            return Ok(());
        }
        let is_folder = match is_folder.map_or_else(|| path.symlink_metadata().map(|_| path.is_dir()), Ok) {
            Ok(is_folder) => is_folder,
            Err(error) if error.kind() == ErrorKind::NotFound => {
                bail!("{}: no such file or folder", files::shorten(&path).display())
            }
            Err(error) => bail!("cannot read {}: {error}", files::shorten(&path).display()),
        };
        let folder = if is_folder { &path } else { path.parent().unwrap_or(&path) };
        let suite = load(&mut self.suites, config_file.as_deref(), folder, self.setup, self.scratch)?;
        if !is_folder {
            let folder = suite.folder(folder)?;
            self.tests.push(suite.test(&folder, path));
            return Ok(());
        }
        let start = if suite.suite.source_root.starts_with(&path) { suite.suite.source_root.clone() } else { path };
        for nested in walk(suite, &start, self.setup, &mut self.tests)? {
            let root = nested.parent().unwrap_or(&nested).to_owned();
            if self.walked.insert(nested.clone()) {
                self.add(Some(nested), root)?;
            }
        }
        Ok(())
    }

    fn add_named(&mut self, name: &str, written_path: &str) -> Result<()> {
        let path_in_suite = &text::unescape_name(written_path);
        let current = std::env::current_dir()?;
        let nearest = self.named_config.clone().or_else(|| config_file_for(&current, self.setup));
        let entries = WalkDir::new(&current).sort_by_file_name().into_iter();
        let below = entries
            .filter_entry(|entry| entry.file_type().is_dir() && (entry.depth() == 0 || !is_hidden(entry.file_name())));
        let setup = self.setup;
        let below = below.flatten().filter_map(|entry| config_file_in(entry.path(), setup));
        let mut files = Vec::from_iter(nearest.into_iter().chain(below.take(MOST_CONFIGS_TRIED)));
        // Each Python config is slow to try, so the one that ran last goes first if it is among them.
        if let Some(recalled) = registry::config_of(name) {
            let place = if files.contains(&recalled) && !is_toml(&recalled) { 0 } else { files.len() };
            files.insert(place, recalled);
        }
        for file in files {
            let root = file.parent().unwrap_or(&file).to_owned();
            let source_root = if is_toml(&file) {
                let keys = Keys::read(&file).ok().filter(|keys| toml::suite_name(keys, &root) == name);
                // Another suite may have the same name, so it is the test that has to be there.
                let mut roots = keys.into_iter().flat_map(|keys| keys.source_root.into_iter().chain([root.clone()]));
                roots.find(|root| root.join(path_in_suite).symlink_metadata().is_ok())
            } else {
                let input = [(file.clone(), root.join(path_in_suite))];
                match console::quietly(|| python::discover(&input, self.setup, self.scratch)) {
                    Ok(found) if found.tests.iter().any(|test| test.suite.name == name) => Some(root),
                    _ => None,
                }
            };
            child::check_interrupt()?;
            if let Some(source_root) = source_root {
                return self.add(Some(file), source_root.join(path_in_suite));
            }
        }
        // A suite on the defaults is named after its folder.
        match [current.join(name), current].into_iter().find(|folder| folder.ends_with(name) && folder.is_dir()) {
            Some(folder) => self.add_path(&folder.join(path_in_suite)),
            None => {
                bail!("cannot find '{name}{NAME_SEPARATOR}{written_path}' from here; give the test's path, or --config")
            }
        }
    }

    fn finish(mut self) -> Result<Discovered> {
        let (mut python, mut config_inputs) = (None, Vec::new());
        if !self.python_inputs.is_empty() {
            let evaluated = python::discover(&self.python_inputs, self.setup, self.scratch)?;
            self.tests.extend(evaluated.tests);
            (python, config_inputs) = (evaluated.process, evaluated.inputs);
        }
        let mut tests = self.tests;
        tell_builds_apart(&mut tests);
        tests.sort_unstable_by(|one, other| one.identity().cmp(&other.identity()));
        tests.dedup_by(|one, other| one.identity() == other.identity() && one.source == other.source);
        Ok(Discovered { tests, python, config_inputs })
    }
}

/// Gives suites of one name and place, such as two builds of one source, places that differ.
fn tell_builds_apart(tests: &mut [Test]) {
    let all = Vec::from_iter(suites(tests).into_iter().map(|(test, _)| Arc::clone(&test.suite)));
    let mut renamed = HashMap::new();
    for twins in all.chunk_by(|one, other| (&one.name, &one.place) == (&other.name, &other.place)) {
        if twins.iter().all(|suite| suite.exec_root == twins[0].exec_root && suite.source_root == twins[0].source_root)
        {
            continue;
        }
        let home = |suite: &'_ Suite| {
            suite.config_file.as_deref().and_then(Path::parent).unwrap_or(&suite.exec_root).to_owned()
        };
        let first = home(&twins[0]);
        let common = first.ancestors().find(|folder| twins.iter().all(|suite| home(suite).starts_with(folder)));
        for suite in twins {
            let home = home(suite);
            let place = home.strip_prefix(common.expect("the root holds them all")).unwrap_or(&home);
            let place = text::escape_name(place.as_os_str()).into();
            renamed.insert(Arc::as_ptr(suite), Arc::new(Suite { place, ..Suite::clone(suite) }));
        }
    }
    for test in tests {
        if let Some(suite) = renamed.get(&Arc::as_ptr(&test.suite)) {
            test.suite = Arc::clone(suite);
        }
    }
}

/// A name is looked for in this many config files below the current folder.
const MOST_CONFIGS_TRIED: usize = 200;

fn load<'s, 'a>(
    suites: &'s mut HashMap<PathBuf, TomlSuite<'a>>,
    config_file: Option<&Path>,
    folder: &Path,
    setup: &'a Setup,
    scratch: &'a Scratch,
) -> Result<&'s mut TomlSuite<'a>> {
    Ok(match suites.entry(config_file.unwrap_or(folder).into()) {
        Entry::Occupied(known) => known.into_mut(),
        Entry::Vacant(new) => {
            let root = config_file.and_then(Path::parent).unwrap_or(folder);
            if let Some(file) = config_file {
                console::remark(Severity::Debug, "", format_args!("reading {}", file.display()));
            }
            new.insert(TomlSuite::load(config_file, root, setup, scratch)?)
        }
    })
}

/// Whether a file or folder never holds tests.
pub fn is_hidden(name: &OsStr) -> bool {
    name.as_encoded_bytes().starts_with(b".") || is_output_folder(name)
}

/// Adds the tests below `start`, and returns the config files of the suites that are nested there.
fn walk(suite: &mut TomlSuite<'_>, start: &Path, setup: &Setup, tests: &mut Vec<Test>) -> Result<Vec<PathBuf>> {
    let mut nested = Vec::new();
    // The folder at each depth, down to the entry in hand.
    let mut folders = vec![suite.folder(start)?];
    let mut entries = WalkDir::new(start).min_depth(1).follow_links(true).into_iter();
    while let Some(entry) = entries.next() {
        let (depth, path, is_folder, fault) = match entry {
            Ok(entry) => (entry.depth(), entry.path().to_owned(), entry.file_type().is_dir(), None),
            Err(error) => (error.depth(), error.path().unwrap_or(start).to_owned(), false, Some(error)),
        };
        folders.truncate(depth.max(1));
        let (folder, name) = (&folders[folders.len() - 1], path.file_name().unwrap_or_default());
        let is_wanted = !is_hidden(name) && !folder.excludes(&path) && path != suite.suite.exec_root;
        if is_folder {
            child::check_interrupt()?;
            let config_file = (is_wanted && setup.config.is_none()).then(|| config_file_in(&path, setup)).flatten();
            let own_config = config_file.clone().unwrap_or_else(|| path.join(toml::LOCAL_FILE_NAME));
            if is_wanted && own_config.symlink_metadata().is_ok() && File::open(&own_config).is_err() {
                // Without it the folder's tests are unknown. It takes their place, and is reported as unreadable.
                tests.push(suite.test(folder, own_config));
                entries.skip_current_dir();
            } else if is_wanted && config_file.is_none() {
                folders.push(suite.folder(&path)?);
            } else {
                // A link back into a suite that we are in would be walked without end.
                let real = path.canonicalize().ok().filter(|real| !start.starts_with(real));
                nested.extend(config_file.zip(real).and_then(|(file, real)| Some(real.join(file.file_name()?))));
                entries.skip_current_dir();
            }
        } else if is_wanted && folder.is_test(name) {
            // A broken link is still a test: it is reported when it cannot be read.
            tests.push(suite.test(folder, path));
        } else if let Some(fault) = fault.filter(|_| is_wanted) {
            warn(format_args!(
                "skipping {}: {}",
                path.display(),
                fault.io_error().map_or("it is a link cycle".into(), ToString::to_string)
            ));
        }
    }
    Ok(nested)
}
