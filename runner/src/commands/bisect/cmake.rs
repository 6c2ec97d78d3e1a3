//! Bisection in a CMake build tree, whose generated configs name their tools by absolute path.
//!
//! Each commit is built in a tree of its own, which is configured as the user's is. The tests and their configs are still
//! today's, but every path of theirs into the user's tree is turned to the same place in that one.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};

use crate::model::config::Config;
use crate::model::format::Format;
use crate::model::test::Test;
use crate::sys::{self, files, text};

const CACHE_FILE: &str = "CMakeCache.txt";

/// A configured build tree.
pub struct BuildTree {
    /// Where it is, as CMake spells that in what it generates.
    root: PathBuf,
    /// The folder of the top `CMakeLists.txt`.
    pub source: PathBuf,
    /// The cache: each entry's name, type and value.
    entries: Vec<[String; 3]>,
}

/// The top of the build tree that `path` is in, if it is in one.
pub fn root_above(path: &Path) -> Option<&Path> {
    path.ancestors().find(|folder| folder.join(CACHE_FILE).is_file())
}

/// `text` with `to` in the place of each path `from`, but not of a longer name that starts like it.
fn move_paths(text: &str, from: &Path, to: &Path) -> String {
    let [from, to] = [from, to].map(|path| text::decode(sys::bytes(path.as_os_str())));
    let is_in_name = |character: char| character.is_alphanumeric() || "._-+".contains(character);
    let mut pieces = text.split(&from);
    let mut moved = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        moved.extend([if piece.starts_with(is_in_name) { &from } else { &to }, piece]);
    }
    moved
}

impl BuildTree {
    /// The tree that holds the config of `test`, unless that is among the sources.
    pub fn of(test: &Test) -> Result<Option<BuildTree>> {
        let suite = &test.suite;
        let Some(root) = suite.config_file.as_deref().and_then(root_above).or(root_above(&suite.exec_root)) else {
            return Ok(None);
        };
        let mut entries = Vec::new();
        for line in files::read_text(&root.join(CACHE_FILE))?.lines().filter(|line| !line.starts_with(['#', '/'])) {
            if let Some((key, value)) = line.split_once('=')
                && let Some((name, kind)) = key.rsplit_once(':')
            {
                entries.push([name.trim_matches('"'), kind, value].map(String::from));
            }
        }
        let mut tree = BuildTree { root: root.into(), source: PathBuf::new(), entries };
        tree.source = tree.entry("CMAKE_HOME_DIRECTORY")?;
        tree.root = tree.entry("CMAKE_CACHEFILE_DIR")?;
        Ok(Some(tree).filter(|tree| !files::real_path(&tree.source).starts_with(files::real_path(&tree.root))))
    }

    fn entry(&self, wanted: &str) -> Result<PathBuf> {
        let entry = self.entries.iter().find(|[name, ..]| name == wanted);
        let [_, _, value] =
            entry.with_context(|| format!("{} lacks {wanted}", self.root.join(CACHE_FILE).display()))?;
        Ok(text::to_os(value).into())
    }

    /// The command that configures `build` as this tree is, from `worktree` in the place of `repository`.
    pub fn configure(&self, repository: &Path, worktree: &Path, build: &Path) -> Result<Command> {
        let real_source = files::real_path(&self.source);
        let in_repository = real_source.strip_prefix(repository).with_context(|| {
            format!("the build tree's sources, {}, are not in {}", self.source.display(), repository.display())
        })?;
        let mut command = Command::new(self.entry("CMAKE_COMMAND")?);
        command.arg("--no-warn-unused-cli").arg("-G").arg(self.entry("CMAKE_GENERATOR")?);
        command.arg("-S").arg(worktree.join(in_repository)).arg("-B").arg(build);
        // CMake may know the repository by a path with a link in it.
        let spelled =
            self.source.ancestors().find(|folder| files::real_path(folder) == repository).unwrap_or(repository);
        for [name, kind, value] in self.entries.iter().filter(|[_, kind, _]| kind != "INTERNAL" && kind != "STATIC") {
            let mut items = Vec::new();
            for item in value.split(';') {
                let in_build = move_paths(item, &self.root, build);
                let in_worktree = move_paths(item, spelled, worktree);
                // What git does not track, such as a toolchain file or an install folder, is only in the user's checkout.
                let is_tracked = !Path::new(item).is_absolute() || Path::new(&text::to_os(&in_worktree)).exists();
                items.push(if in_build != item {
                    in_build
                } else if is_tracked {
                    in_worktree
                } else {
                    item.into()
                });
            }
            command.arg(text::to_os(&format!("-D{name}:{kind}={}", items.join(";"))));
        }
        Ok(command)
    }

    /// The command that builds `targets`, or everything, in `build`.
    pub fn build(&self, build: &Path, targets: &[String]) -> Result<Command> {
        let mut command = Command::new(self.entry("CMAKE_COMMAND")?);
        let jobs = std::thread::available_parallelism().map_or(1, usize::from);
        command.arg("--build").arg(build).arg("--parallel").arg(jobs.to_string());
        if !targets.is_empty() {
            command.arg("--target").args(targets);
        }
        Ok(command)
    }

    /// Makes `tests` take from `build` whatever they would take from this tree.
    pub fn redirect(&self, tests: &mut [Test], build: &Path) -> Result<()> {
        let real_root = files::real_path(&self.root);
        let moved = |text: &str| {
            let moved = move_paths(text, &self.root, build);
            if real_root == self.root { moved } else { move_paths(&moved, &real_root, build) }
        };
        let mut configs = HashMap::new();
        for test in tests {
            let is_python = matches!(test.format, Format::Python);
            ensure!(!is_python, "'{}' has a format of its config's own, which would run today's tools", test.name);
            // A GoogleTest program is itself built.
            if let (false, Ok(program)) =
                (test.format.has_script(), files::real_path(&test.source).strip_prefix(&real_root))
            {
                test.source = build.join(program);
            }
            // The old config is held, so that no other gets its address.
            let (_, config) = configs.entry(Arc::as_ptr(&test.config)).or_insert_with(|| {
                let mut config = Config::clone(&test.config);
                for rule in &mut config.substitutions {
                    rule.replacement = moved(&rule.replacement);
                }
                for command in &mut config.preamble {
                    *command = moved(command);
                }
                for value in Arc::make_mut(&mut config.environment).values_mut() {
                    *value = text::to_os(&moved(&text::decode(sys::bytes(value))));
                }
                (Arc::clone(&test.config), Arc::new(config))
            });
            test.config = Arc::clone(config);
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::move_paths;

    #[test]
    fn only_paths_into_the_tree_move() {
        let moved = move_paths("/w/b/bin/opt -I/w/b /w/b2/x:/w/b:", "/w/b".as_ref(), "/t".as_ref());
        assert_eq!(moved, "/t/bin/opt -I/t /w/b2/x:/t:");
    }
}
