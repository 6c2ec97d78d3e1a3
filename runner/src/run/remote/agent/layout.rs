//! Makes the tree of an order out of the files of an input root.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result};

use crate::run::remote::wire::Node;
use crate::sys;

type Tree = BTreeMap<OsString, Node>;

const OWNER_MAY_DO_ALL: u32 = 0o700;

/// Where the absolute `path` is if `top` stands for the root.
pub fn under(top: &Path, path: &OsStr) -> PathBuf {
    top.join(Path::new(path).strip_prefix("/").unwrap_or(path.as_ref()))
}

pub fn lay_out(tree: &Tree, inputs: &Path, top: &Path) -> Result<()> {
    for (path, node) in tree {
        let place = under(top, path);
        let made = match node {
            Node::Folder { .. } => fs::create_dir_all(&place),
            Node::File { name, mode, modified, .. } => put(&inputs.join(name), &place, *mode, *modified),
            Node::Link(target) => sys::symlink(target, &place),
            Node::Placeholder => File::create_new(&place).map(drop),
        };
        made.with_context(|| format!("cannot make {}", place.display()))?;
    }
    lock(tree, top);
    Ok(())
}

/// Gives the folders their modes, which may forbid writing. Where that fails, a test that minds will tell.
fn lock(tree: &Tree, top: &Path) {
    for (path, mode) in folders(tree).rev() {
        let _ = sys::set_mode(&under(top, path), mode);
    }
}

/// Lets the worker's own user clear away the folders.
pub fn unlock(tree: &Tree, top: &Path) {
    for (path, mode) in folders(tree).filter(|(_, mode)| mode & OWNER_MAY_DO_ALL != OWNER_MAY_DO_ALL) {
        let _ = sys::set_mode(&under(top, path), mode | OWNER_MAY_DO_ALL);
    }
}

fn folders(tree: &Tree) -> impl DoubleEndedIterator<Item = (&OsStr, u32)> {
    tree.iter().filter_map(|(path, node)| match node {
        Node::Folder { mode } => Some((path.as_os_str(), *mode)),
        _ => None,
    })
}

/// Makes the links lead into `top` although it is not the root.
pub fn confine_links(tree: &Tree, top: &Path) -> Result<()> {
    unlock(tree, top);
    for (path, node) in tree {
        if let Node::Link(target) = node
            && Path::new(target).is_absolute()
        {
            let place = under(top, path);
            fs::remove_file(&place)?;
            sys::symlink(under(top, target), &place)?;
        }
    }
    lock(tree, top);
    Ok(())
}

fn put(source: &Path, place: &Path, mode: u32, modified: SystemTime) -> io::Result<()> {
    let finish = || {
        File::open(place)?.set_modified(modified)?;
        sys::set_mode(place, mode)
    };
    // A file with another name may be the server's own copy, which must keep its mode and content.
    if sys::has_one_name(&source.metadata()?) && fs::hard_link(source, place).is_ok() {
        if finish().is_ok() {
            return Ok(());
        }
        fs::remove_file(place)?;
    }
    io::copy(&mut File::open(source)?, &mut File::create_new(place)?)?;
    finish()
}
