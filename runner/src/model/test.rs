//! Suites and their tests.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::config::Config;
use super::format::Format;
use super::roots::{Root, Roots};
use crate::sys::{files, text};

/// What separates the suite from the path in a test's name.
pub const NAME_SEPARATOR: &str = " :: ";

/// The name of the folders for `%t` files. A second run at the same time adds `-2`, and so on.
pub const OUTPUT_FOLDER: &str = "Output";

/// Whether `name` is that of a folder for `%t` files: `Output`, `Output-2` and so on.
pub fn is_output_folder(name: &OsStr) -> bool {
    let rest = name.to_str().and_then(|name| name.strip_prefix(OUTPUT_FOLDER));
    rest.is_some_and(|rest| {
        rest.is_empty() || rest.strip_prefix('-').is_some_and(|number| number.parse::<u32>().is_ok())
    })
}

/// A tree of tests under one config file.
#[derive(Clone, Debug)]
pub struct Suite {
    /// What comes before ` :: ` in a test's name.
    pub name: String,
    /// Where the suite is in its checkout. With a test's name, this is the test's identity on every machine.
    pub place: Arc<str>,
    /// The config file, unless the suite runs on the defaults.
    pub config_file: Option<PathBuf>,
    /// Where the tests are.
    pub source_root: PathBuf,
    /// Where tests run, and where `%t` and saved state live.
    pub exec_root: PathBuf,
    pub roots: Arc<Roots>,
}

impl Suite {
    /// A suite for a run whose scratch folder is `scratch`.
    pub fn new(
        name: String,
        config_file: Option<PathBuf>,
        source_root: PathBuf,
        exec_root: PathBuf,
        scratch: &Path,
    ) -> Suite {
        let above =
            |start: &Path, mark: &str| start.ancestors().find(|folder| folder.join(mark).exists()).map(PathBuf::from);
        let repository = above(&source_root, ".git");
        // Outside a repository, the current folder is the best guess at the top of the project.
        let top = repository.clone().or_else(|| std::env::current_dir().ok()).unwrap_or_default();
        let normal = files::normalize(&source_root);
        let place = normal.strip_prefix(&top).unwrap_or(normal.file_name().unwrap_or_default().as_ref());
        let place = if place == "" { ".".into() } else { text::escape_name(place.as_os_str()).into() };

        let mut roots = Roots::default();
        roots.add(Root::Scratch, scratch);
        roots.add(Root::Source, &source_root);
        roots.add(Root::Exec, &exec_root);
        let config_folder = config_file.as_deref().and_then(Path::parent).unwrap_or(&source_root);
        if let Some(checkout) = repository.as_deref().or(source_root.parent()) {
            roots.add(Root::Checkout, checkout);
        }
        if let Some(build) = above(config_folder, "CMakeCache.txt").as_deref().or(config_folder.parent()) {
            roots.add(Root::Build, build);
        }
        Suite { name, place, config_file, source_root, exec_root, roots: Arc::new(roots) }
    }
}

/// A limit on how many tests of one kind run at once.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct ParallelismGroup {
    pub name: String,
    pub size: usize,
}

/// One test.
#[derive(Clone, Debug)]
pub struct Test {
    pub suite: Arc<Suite>,
    pub config: Arc<Config>,
    /// `suite :: path`
    pub name: String,
    /// The file. It may be a program that holds many tests.
    pub source: PathBuf,
    pub group: Option<Arc<ParallelismGroup>>,
    pub format: Format,
    /// What the process of a Python config calls the test.
    pub python_number: Option<usize>,
}

impl Test {
    /// The script in the file `source`, which the suite knows as `path_in_suite`.
    pub fn new(suite: &Arc<Suite>, config: &Arc<Config>, path_in_suite: &Path, source: PathBuf) -> Test {
        Test {
            suite: Arc::clone(suite),
            config: Arc::clone(config),
            name: format!("{}{NAME_SEPARATOR}{}", suite.name, text::escape_name(path_in_suite.as_os_str())),
            source,
            group: None,
            format: Format::Script,
            python_number: None,
        }
    }

    /// The part of the name after the suite.
    pub fn path_in_suite(&self) -> &str {
        &self.name[self.suite.name.len() + NAME_SEPARATOR.len()..]
    }

    /// The folder in the exec root that matches the test's own.
    pub fn directory(&self) -> PathBuf {
        let mut directory = self.suite.exec_root.join(text::unescape_name(self.path_in_suite()));
        directory.pop();
        directory
    }

    /// What tests are sorted by. Only two builds of one suite get as far as the exec root.
    pub fn identity(&self) -> (&str, &str, &Path) {
        (&self.name, &self.suite.place, &self.suite.exec_root)
    }
}

/// The first test of each suite, and how many tests the suite has, sorted by the name of the suite.
pub fn suites(tests: &[Test]) -> Vec<(&Test, usize)> {
    let mut suites: HashMap<_, (&Test, usize)> = HashMap::new();
    for test in tests {
        suites.entry(Arc::as_ptr(&test.suite)).or_insert((test, 0)).1 += 1;
    }
    let mut suites = Vec::from_iter(suites.into_values());
    suites.sort_by_key(|(test, _)| (&test.suite.name, &test.suite.place));
    suites
}
