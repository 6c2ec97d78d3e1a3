//! Where the configs of the suites that have run are, so that a test can be named from anywhere. These are only hints.

use std::path::{Path, PathBuf};

use crate::model::test::Suite;
use crate::sys::{self, files, text};

fn link(key: &[u8]) -> PathBuf {
    files::cache_folder().join(format!("suites-1/{:016x}", text::stable_hash(key.iter().copied())))
}

fn recall(key: &[u8]) -> Option<PathBuf> {
    link(key).read_link().ok().filter(|file| file.exists())
}

/// Notes a suite's config under the suite's name, and if it is a site config, also under its source root.
pub fn remember(suite: &Suite) {
    let Some(file) = &suite.config_file else { return };
    let source_root = suite.source_root.canonicalize().unwrap_or_default();
    let mut keys = vec![suite.name.as_bytes()];
    if file.file_name().is_some_and(|name| name.to_string_lossy().contains(".site.cfg")) {
        keys.push(sys::bytes(source_root.as_os_str()));
    }
    for link in keys.into_iter().map(link) {
        if link.read_link().ok().as_ref() != Some(file) {
            let _ = link.parent().map(std::fs::create_dir_all);
            let _ = std::fs::remove_file(&link);
            let _ = sys::symlink(file, link);
        }
    }
}

/// The config file of the suite with this name that ran last.
pub fn config_of(name: &str) -> Option<PathBuf> {
    recall(name.as_bytes())
}

/// The site config through which the tests beside `config_file` ran last.
pub fn site_config_of(config_file: &Path) -> Option<PathBuf> {
    recall(sys::bytes(config_file.parent()?.as_os_str())).filter(|site_config| site_config != config_file)
}
