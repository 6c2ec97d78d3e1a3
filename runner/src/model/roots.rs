//! Paths that mean the same in another checkout and on another machine.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::sys;

/// A folder whose place differs from one checkout or run to the next.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Root {
    /// Where the suite's tests are.
    Source,
    /// Where they run.
    Exec,
    /// The folder that lasts for one run.
    Scratch,
    /// The repository that holds the suite, or else the folder above the suite.
    Checkout,
    /// The CMake tree that holds the config, or else the folder above the config's.
    Build,
}

/// A path as a root and the rest. One outside every root is kept whole.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct RootedPath {
    pub root: Option<Root>,
    /// After a root, this is empty or starts with a separator.
    pub rest: OsString,
}

/// Where the roots are, here and now.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Roots(
    /// The longest first, so that the first match is the nearest root.
    Vec<(Root, OsString)>,
);

impl Roots {
    /// Places a root, unless an earlier one is there.
    pub fn add(&mut self, root: Root, folder: &Path) {
        // A folder such as /tmp or /usr holds much that does not move with a checkout.
        let is_vague = matches!(root, Root::Checkout | Root::Build) && folder.components().count() <= 2;
        if !is_vague && folder.parent().is_some() && !self.0.iter().any(|(_, known)| known == folder) {
            self.0.push((root, folder.into()));
            self.0.sort_by_key(|(_, folder)| std::cmp::Reverse(folder.len()));
        }
    }

    /// Each root with its folder, the longest first.
    pub fn iter(&self) -> impl Iterator<Item = (Root, &OsStr)> {
        self.0.iter().map(|(root, folder)| (*root, folder.as_os_str()))
    }

    /// Where a root is, if it has a place of its own.
    pub fn folder(&self, wanted: Root) -> Option<&Path> {
        self.iter().find(|(root, _)| *root == wanted).map(|(_, folder)| folder.as_ref())
    }

    /// The same roots, but for one.
    pub fn without(&self, unwanted: Root) -> Roots {
        Roots(self.0.iter().filter(|(root, _)| *root != unwanted).cloned().collect())
    }

    /// The same roots, each in the folder that `new_place` gives for its own.
    pub fn moved(&self, new_place: impl Fn(&OsStr) -> OsString) -> Roots {
        let mut moved = Vec::from_iter(self.iter().map(|(root, folder)| (root, new_place(folder))));
        moved.sort_by_key(|(_, folder)| std::cmp::Reverse(folder.len()));
        Roots(moved)
    }

    /// `value` in full, with the name of each root in the place of its path.
    pub fn describe(&self, value: &impl std::fmt::Debug) -> String {
        let mut text = format!("{value:?}");
        for (root, folder) in self.iter() {
            let quoted = format!("{folder:?}");
            let mut pieces = text.split(&quoted[1..quoted.len() - 1]);
            let mut replaced = pieces.next().unwrap_or_default().to_owned();
            for piece in pieces {
                let is_longer_name = piece.starts_with(|c: char| c.is_alphanumeric() || "._-".contains(c));
                replaced +=
                    &if is_longer_name { quoted[1..quoted.len() - 1].to_owned() } else { format!("\0{root:?}") };
                replaced += piece;
            }
            text = replaced;
        }
        text
    }

    /// `path` from its nearest root.
    pub fn rooted(&self, path: &Path) -> RootedPath {
        for (root, folder) in self.iter() {
            if let Some(rest @ ([] | [b'/', ..])) = sys::bytes(path.as_os_str()).strip_prefix(sys::bytes(folder)) {
                return RootedPath { root: Some(root), rest: sys::string(rest.to_vec()) };
            }
        }
        RootedPath { root: None, rest: path.into() }
    }

    /// Where `path` is here. `None` if it is from a layout that has a root which this one lacks.
    pub fn resolve(&self, path: &RootedPath) -> Option<PathBuf> {
        let Some(root) = path.root else { return Some(path.rest.clone().into()) };
        let mut resolved = self.folder(root)?.as_os_str().to_owned();
        resolved.push(&path.rest);
        Some(resolved.into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn checkout_at(top: &str) -> Roots {
        let mut roots = Roots::default();
        roots.add(Root::Source, &Path::new(top).join("test"));
        roots.add(Root::Checkout, top.as_ref());
        roots
    }

    #[test]
    fn a_path_moves_with_its_nearest_root() {
        let (here, there) = (checkout_at("/home/a"), checkout_at("/ci/work/b"));
        let moved = |path: &str| there.resolve(&here.rooted(path.as_ref())).unwrap();
        assert_eq!(moved("/home/a/test/x.ll"), Path::new("/ci/work/b/test/x.ll"));
        assert_eq!(moved("/home/a/tests"), Path::new("/ci/work/b/tests"));
        assert_eq!(moved("/home/ab/test"), Path::new("/home/ab/test"));
    }
}
