//! Suites that a `lit.toml` configures.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result};

pub use super::schema::{BisectKeys, Keys};
use crate::model::config::{self, Compiler, Config, FarmTerms, Substitution, Syntax};
use crate::model::test::{Suite, Test};
use crate::model::tool::{Family, ToolSet};
use crate::settings::Setup;
use crate::sys::environment::{self, Variables};
use crate::sys::limits::PROBE_TIME;
use crate::sys::scratch::Scratch;
use crate::sys::{self, child, files, text};

/// The file that defines a suite.
pub const FILE_NAME: &str = "lit.toml";
/// The file that overrides keys for a folder.
pub const LOCAL_FILE_NAME: &str = "lit.local.toml";
const DEFAULT_SUFFIXES: [&str; 2] = [".ll", ".test"];

/// The keys in force in one folder, and the config that they make.
pub struct Folder {
    keys: Keys,
    config: Arc<Config>,
}

impl Folder {
    /// Whether discovery passes over the file or folder at `path`. An entry is a name, or the end of a path.
    pub fn excludes(&self, path: &Path) -> bool {
        let mut entries = self.keys.excludes.iter().flatten().map(|entry| entry.trim_start_matches("./"));
        entries.any(|entry| !entry.is_empty() && path.ends_with(entry))
    }

    /// Whether a file with this name is a test.
    pub fn is_test(&self, name: &OsStr) -> bool {
        let has = |suffix: &str| sys::bytes(name).ends_with(suffix.as_bytes());
        let has_suffix = match &self.keys.suffixes {
            Some(suffixes) => suffixes.iter().any(|suffix| has(suffix)),
            None => DEFAULT_SUFFIXES.into_iter().any(has),
        };
        has_suffix && name != FILE_NAME && name != LOCAL_FILE_NAME
    }
}

/// A suite whose local files are read as its folders are visited.
pub struct TomlSuite<'a> {
    pub suite: Arc<Suite>,
    /// The folder of the config file.
    root: PathBuf,
    top: Arc<Folder>,
    folders: HashMap<PathBuf, Arc<Folder>>,
    builder: Builder<'a>,
}

impl<'a> TomlSuite<'a> {
    /// The suite of a config file, or without one a suite of the defaults in `root`.
    pub fn load(file: Option<&Path>, root: &Path, setup: &'a Setup, scratch: &'a Scratch) -> Result<TomlSuite<'a>> {
        let keys = match file {
            Some(file) => Keys::read(file)?,
            None => Keys { compiler: Some(Compiler::Builtin), ..Keys::default() },
        };
        let name = suite_name(&keys, root);
        let exec_root = keys.exec_root.clone().unwrap_or_else(|| {
            let hash = text::stable_hash(sys::bytes(file.unwrap_or(root).as_os_str()).iter().copied());
            let plain: String = name.chars().filter(char::is_ascii_alphanumeric).take(40).collect();
            files::cache_folder().join(format!("{plain}-{hash:016x}"))
        });
        let source_root = keys.source_root.as_deref().unwrap_or(root);
        let source_root =
            source_root.canonicalize().with_context(|| format!("cannot open {}", source_root.display()))?;
        let suite = Arc::new(Suite::new(name, file.map(Path::to_owned), source_root, exec_root, scratch.root()));
        let mut builder = Builder { setup, scratch, probed: HashMap::new() };
        let top = builder.folder(keys, root)?;
        Ok(TomlSuite { suite, root: root.into(), top, folders: HashMap::new(), builder })
    }

    /// The folder at `path`, with the local files from the suite's root down to it applied.
    pub fn folder(&mut self, path: &Path) -> Result<Arc<Folder>> {
        if let Some(known) = self.folders.get(path) {
            return Ok(Arc::clone(known));
        }
        let is_inside = |parent: &&Path| parent.starts_with(&self.root) || parent.starts_with(&self.suite.source_root);
        let mut folder = match path.parent().filter(is_inside) {
            Some(parent) => self.folder(parent)?,
            None => Arc::clone(&self.top),
        };
        let local = path.join(LOCAL_FILE_NAME);
        if local.symlink_metadata().is_ok() {
            folder = self.builder.folder(folder.keys.with_local(&local)?, path)?;
        }
        self.folders.insert(path.into(), Arc::clone(&folder));
        Ok(folder)
    }

    /// The test in the file `source`, which is in `folder`.
    pub fn test(&self, folder: &Folder, source: PathBuf) -> Test {
        let mut roots = [&self.suite.source_root, &self.root, Path::new("/")].into_iter();
        let path_in_suite = roots.find_map(|root| source.strip_prefix(root).ok()).unwrap_or(&source).to_owned();
        Test::new(&self.suite, &folder.config, &path_in_suite, source)
    }
}

/// The name of the suite that has these keys and is in `root`.
pub fn suite_name(keys: &Keys, root: &Path) -> String {
    keys.name.clone().unwrap_or_else(|| root.file_name().map_or("tests".into(), |name| name.display().to_string()))
}

struct Builder<'a> {
    setup: &'a Setup,
    scratch: &'a Scratch,
    /// By feature and command, so that a local file does not make the outer probes run again.
    probed: HashMap<(String, String), bool>,
}

impl Builder<'_> {
    fn folder(&mut self, keys: Keys, directory: &Path) -> Result<Arc<Folder>> {
        let setup = self.setup;
        let has_compiler = setup.compiler.or(keys.compiler) == Some(Compiler::Builtin);
        let compiler = if has_compiler { ToolSet::of(&[Family::Compiler]) } else { ToolSet::default() };
        let syntax = setup.syntax.or(keys.syntax).unwrap_or_default();
        let mut environment = self.environment(&keys, compiler)?;
        if syntax == Syntax::Tcl {
            environment.insert(environment::NOTES_VARIABLE.into(), "off".into());
        }

        let mut config = Config {
            syntax,
            features: keys.features.iter().flatten().cloned().collect(),
            target_triple: keys.target_triple.clone(),
            recursion_limit: keys.recursion_limit,
            environment: Arc::new(environment),
            builtins: ToolSet::of(&[Family::Shell, Family::System, Family::Utility]),
            warm_start: keys.warm_start.clone().unwrap_or_default(),
            pipefail: keys.pipefail.unwrap_or(true),
            retries: keys.retries,
            timeout: keys.timeout.and_then(config::timeout),
            unsupported: keys.unsupported.unwrap_or(false),
            uses_cache: setup.uses_cache(keys.cache),
            farm: FarmTerms {
                inputs: keys.remote.inputs.iter().map(Into::into).collect(),
                stays_here: keys.remote.enabled == Some(false),
            },
            strict: keys.strict.unwrap_or(false),
            verify: keys.verify.unwrap_or(false),
            ..Config::default()
        };
        if setup.compiler_server.is_none() {
            config.builtins = config.builtins | compiler;
        }
        config.features.extend(keys.target_triple.iter().map(|triple| format!("target={triple}")));
        for parameter in setup.parameters.iter().rev() {
            let (name, value) = parameter.split_once('=').unwrap_or((parameter, ""));
            config.substitutions.push(Substitution::plain(&format!("%{{{name}}}"), value));
            config.features.insert(parameter.clone());
        }
        config
            .substitutions
            .extend(keys.substitutions.iter().map(|(key, replacement)| Substitution::plain(key, replacement)));
        for (feature, command) in &keys.probes {
            if self.probe(feature, command, directory, &config.environment)? {
                config.features.insert(feature.clone());
            }
        }
        setup.override_config(&mut config);
        Ok(Arc::new(Folder { keys, config: Arc::new(config) }))
    }

    fn environment(&self, keys: &Keys, compiler: ToolSet) -> Result<Variables> {
        let Builder { setup, scratch, .. } = self;
        let mut environment = environment::scrubbed(&scratch.temporary_folder());
        environment.extend(keys.environment.iter().map(|(name, value)| (text::to_os(name), text::to_os(value))));
        let inherited = environment.remove(OsStr::new("PATH")).unwrap_or_else(|| sys::DEFAULT_PATH.into());
        // The compiler comes before all else, so that not even `sh -c opt` can reach another.
        let mut folders = Vec::from_iter(scratch.links(&compiler.link_names(), setup.compiler_server.as_deref())?);
        folders.extend(scratch.links(&setup.forced_builtins().link_names(), None)?);
        folders.extend(setup.search_folders()?);
        folders.extend(keys.path.iter().flatten().cloned());
        folders.extend(scratch.links(&ToolSet::of(&[Family::System, Family::Utility]).link_names(), None)?);
        folders.extend(std::env::split_paths(&inherited));
        folders.extend(scratch.lit().parent().map(Path::to_owned));
        environment
            .insert("PATH".into(), std::env::join_paths(folders).context("a folder for PATH has a ':' in its name")?);
        Ok(environment)
    }

    fn probe(&mut self, feature: &str, command: &str, directory: &Path, environment: &Variables) -> Result<bool> {
        let key = (feature.to_owned(), command.to_owned());
        if let Some(&known) = self.probed.get(&key) {
            return Ok(known);
        }
        let mut shell = child::shell(text::to_os(command));
        let (status, _) = child::run(shell.current_dir(directory).env_clear().envs(environment), Some(PROBE_TIME))
            .with_context(|| format!("the probe for the feature '{feature}'"))?;
        self.probed.insert(key, status.is_success());
        Ok(status.is_success())
    }
}
