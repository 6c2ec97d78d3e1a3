//! Makes an action of some jobs and their files, and reads its report.

use std::collections::{BTreeMap, HashMap};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result, ensure};
use flint_remote::{Action, Blob, InputFile};

use super::freight::{Freight, Scales};
use super::relocation::Relocation;
use super::wire::{self, Circumstances, Node, Order, Report};
use super::{guess, lock};
use crate::model::config;
use crate::model::protocol::AGENT_NAME;
use crate::run::executor::Work;
use crate::settings;
use crate::sys::environment::Variables;
use crate::sys::observe::Aspect;
use crate::sys::scratch::{self, Scratch};
use crate::sys::stamp::Stamp;
use crate::sys::{self, enclosure, loader, resources};

/// What all actions of a run have in common.
pub struct Packer {
    /// `lit`, and the folder of the run.
    pub base: Freight,
    template: Action,
    circumstances: Circumstances,
    outward: Relocation,
    homeward: Relocation,
    /// By the address of a config: it, as it is sent.
    configs: Mutex<HashMap<usize, Blob>>,
}

impl Packer {
    pub fn new(settings: &settings::Remote, scratch: &Scratch, scales: &Scales) -> Result<Packer> {
        let lit = sys::own_program()?;
        ensure!(!sys::is_special(&lit), "lit has been rebuilt since it started, and cannot be sent to the farm");
        let library_path = std::env::var_os("LD_LIBRARY_PATH");
        let variables = Variables::from_iter(library_path.clone().map(|value| ("LD_LIBRARY_PATH".into(), value)));
        let libraries = loader::needs_of(&lit, &variables);
        let directory = std::env::current_dir().unwrap_or_else(|_| "/".into());

        let mut base = Freight::default();
        let others = loader::SETTINGS.iter().chain(&["/tmp"]).map(PathBuf::from);
        for path in libraries.iter().chain([&lit, &directory]).cloned().chain(others).chain(lasting_files(scratch)) {
            base.add(&(path, Aspect::Entry), scales);
        }
        let template = Action {
            arguments: add_agent(&mut base, &lit, &libraries, scales)?,
            folder: wire::FOLDER.into(),
            files: BTreeMap::new(),
            output: wire::REPORT.into(),
            platform: settings.remote_platform.clone(),
            patience: config::timeout(settings.remote_timeout),
        };
        let circumstances = Circumstances {
            lit: lit.into(),
            library_path,
            directory: directory.into(),
            identity: enclosure::identity(),
            is_privileged: enclosure::is_privileged(),
            umask: resources::umask(),
            limits: resources::limits_that_tests_notice(),
        };
        let (here, there) = (OsString::from(scratch.root()), OsString::from(wire::SCRATCH));
        let (outward, homeward) = (Relocation::new([(here.clone(), there.clone())]), Relocation::new([(there, here)]));
        Ok(Packer { base, template, circumstances, outward, homeward, configs: Mutex::default() })
    }

    /// Whether tests have other rights on the worker of `report` than they have here.
    pub fn has_other_rights(&self, report: &Report) -> bool {
        report.is_privileged != self.circumstances.is_privileged
    }

    pub fn pack(&self, jobs: &[Work<'_>], freight: &Freight) -> Action {
        let mut order = Order {
            tree: BTreeMap::new(),
            circumstances: self.circumstances.clone(),
            configs: Vec::new(),
            jobs: Vec::new(),
        };
        for (path, node) in &freight.tree {
            let node = match node {
                Node::Link(target) => Node::Link(self.outward.path(target)),
                other => other.clone(),
            };
            order.tree.insert(self.outward.path(path), node);
        }
        let (mut extra, mut places) = (Freight::default(), HashMap::new());
        for (job, config) in jobs {
            let place = *places.entry(Arc::as_ptr(config) as usize).or_insert_with_key(|address| {
                let mut configs = lock(&self.configs);
                let content = configs.entry(*address).or_insert_with(|| blob(&self.outward.config(config)));
                order.configs.push(extra.add_content(content.clone()));
                order.configs.len() - 1
            });
            order.jobs.push((place, self.outward.job(job)));
        }
        let mut files = freight.files.clone();
        files.extend(extra.files);
        files.insert(wire::ORDER.into(), InputFile { content: blob(&order), is_executable: false });
        Action { files, ..self.template.clone() }
    }

    /// The report in `bytes`, with our own paths.
    pub fn unpack(&self, bytes: &[u8]) -> Option<Report> {
        let mut report = Report::decode(bytes)?;
        self.homeward.report(&mut report);
        Some(report)
    }
}

fn blob(value: &impl serde::Serialize) -> Blob {
    Blob::of(postcard::to_stdvec(value).expect("plain data can be serialised"))
}

/// What tests may use of the run's folder: the links to the built-ins, and the folder for temporary files.
fn lasting_files(scratch: &Scratch) -> Vec<PathBuf> {
    let mut tops = vec![scratch.lit()];
    for entry in scratch.root().read_dir().into_iter().flatten().flatten() {
        if sys::bytes(&entry.file_name()).starts_with(scratch::LINK_FOLDERS.as_bytes()) {
            tops.push(entry.path());
        }
    }
    let links = tops.iter().flat_map(|top| guess::whole(top)).map(|((path, _), _)| path);
    links.chain([scratch.temporary_folder()]).collect()
}

/// Adds `lit` in a form that starts whatever the worker has, and returns the command. `needs` start with the loader.
fn add_agent(base: &mut Freight, lit: &Path, needs: &[PathBuf], scales: &Scales) -> Result<Vec<String>> {
    let mut add = |path: &Path, name: &str| {
        let weighed = Stamp::of(path).and_then(|stamp| scales.weigh(path, stamp));
        let (_, content) = weighed.with_context(|| format!("cannot read {}", path.display()))?;
        base.files.insert(name.into(), InputFile { content, is_executable: true });
        anyhow::Ok(format!("{}/{name}", wire::FOLDER))
    };
    let agent = add(lit, AGENT_NAME)?;
    let [loader, libraries @ ..] = needs else { return Ok(vec![agent]) };
    for library in libraries {
        add(library, &library.file_name().unwrap_or_default().to_string_lossy())?;
    }
    Ok(vec![add(loader, "loader")?, "--library-path".into(), wire::FOLDER.into(), agent])
}
