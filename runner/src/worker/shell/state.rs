//! What a test's shell remembers from line to line, and the commands that change it.

use std::ffi::{OsStr, OsString};
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};

use crate::model::config::Syntax;
use crate::model::tool::StateCommand;
use crate::sys::environment::Environment;
use crate::sys::resources;
use crate::sys::{self, files};

/// The directory, variables and limits that commands start with.
pub struct State {
    pub directory: Arc<Path>,
    pub environment: Environment,
    /// `ulimit` commands for the system's shell to run before each external program.
    pub limits: String,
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
            limits: String::new(),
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
            (StateCommand::Ulimit, [flag, value])
                if ["-v", "-n", "-s", "-f", "-c"].iter().any(|known| flag == known)
                    && (value == "unlimited" || value.to_string_lossy().parse::<u64>().is_ok()) =>
            {
                self.limits += &format!("ulimit -S {} {} && ", flag.display(), value.display());
            }
            (StateCommand::Ulimit, _) => bail!("takes one of -c, -f, -n, -s and -v, and a number or 'unlimited'"),
        }
        Ok(())
    }

    fn folder(&self, name: &OsStr) -> Result<Arc<Path>> {
        let folder = files::normalize(&self.directory.join(name));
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
