//! The keys of `lit.toml` and `lit.local.toml`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, ensure};
use serde::Deserialize;

use crate::model::config::{Compiler, Syntax};
use crate::sys::{files, text};

/// The content of one file, or of several laid over each other.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Keys {
    pub name: Option<String>,
    pub source_root: Option<PathBuf>,
    pub exec_root: Option<PathBuf>,
    pub bisect: Option<BisectKeys>,
    pub suffixes: Option<Vec<String>>,
    pub excludes: Option<Vec<String>>,
    pub features: Option<Vec<String>>,
    #[serde(default)]
    pub probes: BTreeMap<String, String>,
    pub timeout: Option<f64>,
    #[serde(default)]
    pub substitutions: Vec<(String, String)>,
    pub recursion_limit: Option<u32>,
    pub target_triple: Option<String>,
    pub syntax: Option<Syntax>,
    pub compiler: Option<Compiler>,
    pub path: Option<Vec<PathBuf>>,
    #[serde(default)]
    pub environment: BTreeMap<String, String>,
    pub unsupported: Option<bool>,
    pub pipefail: Option<bool>,
    pub retries: Option<u32>,
    pub strict: Option<bool>,
    pub verify: Option<bool>,
    pub cache: Option<bool>,
    pub warm_start: Option<Vec<String>>,
    #[serde(default)]
    pub remote: RemoteKeys,
}

/// The keys for `--remote-executor`.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RemoteKeys {
    #[serde(default)]
    pub inputs: Vec<PathBuf>,
    pub enabled: Option<bool>,
}

/// The defaults of `lit bisect`.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct BisectKeys {
    pub build: Option<String>,
    pub tools: Option<PathBuf>,
}

impl Keys {
    /// Reads a file, and makes its paths absolute.
    pub fn read(file: &Path) -> Result<Keys> {
        let source = files::read_text(file)?;
        let mut keys: Keys = toml::from_str(&source).map_err(|error| {
            let line = 1 + source
                .bytes()
                .take(error.span().map_or(0, |span| span.start))
                .filter(|&byte| byte == b'\n')
                .count();
            anyhow!("{}:{line}: {}", file.display(), explain(error.message().trim()))
        })?;
        let file_name = file.display();
        ensure!(keys.timeout.is_none_or(|seconds| seconds >= 0.0), "{file_name}: 'timeout' cannot be negative");
        ensure!(
            keys.substitutions.iter().all(|(key, _)| !key.is_empty()),
            "{file_name}: a substitution's text cannot be empty"
        );
        let folder = file.parent().unwrap_or(file);
        for path in keys.source_root.iter_mut().chain(&mut keys.exec_root).chain(keys.path.iter_mut().flatten()) {
            *path = files::normalize(&folder.join(&path));
        }
        for path in &mut keys.remote.inputs {
            *path = files::normalize(&folder.join(&path));
        }
        Ok(keys)
    }

    /// These keys with those of a folder's local file on top.
    pub fn with_local(&self, file: &Path) -> Result<Keys> {
        let (local, outer) = (Keys::read(file)?, self.clone());
        ensure!(
            local.name.is_none() && local.source_root.is_none() && local.exec_root.is_none() && local.bisect.is_none(),
            "{}: 'name', 'source-root', 'exec-root' and 'bisect' belong in the suite's lit.toml",
            file.display()
        );
        Ok(Keys {
            suffixes: local.suffixes.or(outer.suffixes),
            excludes: local.excludes.or(outer.excludes),
            features: local.features.or(outer.features),
            probes: outer.probes.into_iter().chain(local.probes).collect(),
            timeout: local.timeout.or(outer.timeout),
            substitutions: [local.substitutions, outer.substitutions].concat(),
            recursion_limit: local.recursion_limit.or(outer.recursion_limit),
            target_triple: local.target_triple.or(outer.target_triple),
            syntax: local.syntax.or(outer.syntax),
            compiler: local.compiler.or(outer.compiler),
            path: local.path.or(outer.path),
            environment: outer.environment.into_iter().chain(local.environment).collect(),
            unsupported: local.unsupported.or(outer.unsupported),
            pipefail: local.pipefail.or(outer.pipefail),
            retries: local.retries.or(outer.retries),
            cache: local.cache.or(outer.cache),
            strict: local.strict.or(outer.strict),
            verify: local.verify.or(outer.verify),
            warm_start: local.warm_start.or(outer.warm_start),
            remote: RemoteKeys {
                inputs: [outer.remote.inputs, local.remote.inputs].concat(),
                enabled: local.remote.enabled.or(outer.remote.enabled),
            },
            ..outer
        })
    }
}

/// Turns serde's "unknown field `x`, expected one of `a`, `b`" into a suggestion.
fn explain(message: &str) -> String {
    let suggestion = message.strip_prefix("unknown field ").and_then(|rest| {
        let mut names = rest.split('`').skip(1).step_by(2);
        let unknown = names.next()?;
        Some(format!("unknown key '{unknown}'; did you mean '{}'?", text::nearest(unknown, names)?))
    });
    suggestion.unwrap_or_else(|| message.to_owned())
}
