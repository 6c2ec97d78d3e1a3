//! What a test's shell remembers from line to line, and the commands that change it.

use std::ffi::{OsStr, OsString};
use std::path::{Component, Path};
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};

use crate::model::config::Syntax;
use crate::model::tool::StateCommand;
use crate::sys::environment::Environment;
use crate::sys::resources::{self, Limit, Resource};
use crate::sys::{self, files};

/// The directory, variables and limits that commands start with.
pub struct State {
    pub directory: Arc<Path>,
    pub environment: Environment,
    /// What `ulimit` has set for external programs.
    pub limits: Vec<Limit>,
    syntax: Syntax,
    pushed: Vec<Arc<Path>>,
    /// The mask belongs to the process, so the worker gets its own back after the test.
    original_umask: Option<u32>,
}

impl State {
    pub fn new(directory: &Path, environment: Environment, syntax: Syntax) -> State {
        State {
            directory: directory.into(),
            environment,
            limits: Vec::new(),
            syntax,
            pushed: Vec::new(),
            original_umask: None,
        }
    }

    /// Exports what a bash exports when it starts.
    pub fn start_as_bash(&mut self) {
        self.directory = files::real_path(&self.directory).into();
        self.environment.set("PWD".into(), Some(self.directory.as_os_str().into()));
        self.environment.set("SHLVL".into(), Some("1".into()));
    }

    /// A state whose changes are lost, for a stage of a longer pipeline.
    pub fn subshell(&self) -> State {
        let mut state = State::new(&self.directory, self.environment.clone(), self.syntax);
        state.pushed.clone_from(&self.pushed);
        state
    }

    pub fn change(&mut self, command: StateCommand, arguments: &[OsString]) -> Result<()> {
        match (command, arguments) {
            (StateCommand::Cd, [folder]) if self.syntax == Syntax::Bash => {
                let folder = self.folder(folder)?;
                self.environment.set("OLDPWD".into(), Some(self.directory.as_os_str().into()));
                self.environment.set("PWD".into(), Some(folder.as_os_str().into()));
                self.directory = folder;
            }
            (StateCommand::Cd, [folder]) => self.directory = self.folder(folder)?,
            (StateCommand::Pushd, [folder]) => {
                let folder = self.folder(folder)?;
                self.pushed.push(std::mem::replace(&mut self.directory, folder));
            }
            (StateCommand::Cd | StateCommand::Pushd, _) => bail!("takes one folder"),
            (StateCommand::Popd, []) => self.directory = self.pushed.pop().context("the directory stack is empty")?,
            (StateCommand::Popd, _) => bail!("takes no arguments"),
            (StateCommand::Export, _) => {
                ensure!(!arguments.is_empty(), "takes NAME=VALUE");
                for word in arguments {
                    // Every variable is exported already, so a bare name needs nothing done.
                    let is_name = sys::bytes(word).iter().all(|byte| byte.is_ascii_alphanumeric() || *byte == b'_');
                    ensure!(self.environment.assign(word) || is_name, "'{}' is not NAME=VALUE", word.display());
                }
            }
            (StateCommand::Unset, _) => arguments.iter().for_each(|name| self.environment.set(name.clone(), None)),
            (StateCommand::Umask, _) => {
                let mask =
                    if let [mask] = arguments { u32::from_str_radix(&mask.to_string_lossy(), 8).ok() } else { None };
                let before = resources::set_umask(mask.context("takes one octal mask")?);
                self.original_umask.get_or_insert(before);
            }
            (StateCommand::Ulimit, _) => {
                let limit = self.parse_limit(arguments);
                let limit = limit.context("takes one of -c, -f, -n, -s and -v, and a number or 'unlimited'")?;
                limit.check().context("cannot set the limit")?;
                self.limits.retain(|earlier| earlier.resource != limit.resource);
                self.limits.push(limit);
            }
        }
        Ok(())
    }

    fn parse_limit(&self, arguments: &[OsString]) -> Option<Limit> {
        const BLOCK: u64 = 512;
        let [flag, value] = arguments else { return None };
        let is_lit = self.syntax == Syntax::Sh;
        let (resource, unit) = match flag.to_str()? {
            "-c" => (Resource::Core, BLOCK),
            "-f" => (Resource::Fsize, if is_lit { 1 } else { BLOCK }),
            "-n" => (Resource::Nofile, 1),
            "-s" => (Resource::Stack, 1024),
            "-v" => (Resource::As, 1024),
            _ => return None,
        };
        let soft = match value.to_str()? {
            "unlimited" => None,
            number => Some(number.parse::<u64>().ok()?.checked_mul(unit)?),
        };
        Some(Limit { resource, soft, hard: if is_lit { soft } else { resource.limit().hard } })
    }

    fn folder(&self, name: &OsStr) -> Result<Arc<Path>> {
        let path = self.directory.join(name);
        // Lit resolves the links of a relative path, and the system those before a `..`.
        let is_resolved = Path::new(name).is_relative() || path.components().any(|part| part == Component::ParentDir);
        let folder = if is_resolved && self.syntax == Syntax::Sh { files::real_path(&path) } else { path };
        let folder = files::normalize(&folder);
        ensure!(folder.is_dir(), "no such folder: {}", folder.display());
        Ok(folder.into())
    }
}

impl Drop for State {
    fn drop(&mut self) {
        if let Some(mask) = self.original_umask {
            resources::set_umask(mask);
        }
    }
}
