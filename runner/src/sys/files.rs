//! Reading and writing whole files, with errors that name them.

use std::fs::{self, File};
use std::io::{self, BufWriter, Read, Write};
use std::path::{Component, Path, PathBuf};
use std::sync::LazyLock;

use anyhow::{Context, Result};

use crate::sys::{self, text};

/// Reads a text file, in the lossless form of [`text::decode`].
pub fn read_text(path: &Path) -> Result<String> {
    let bytes = read(path)?;
    Ok(text::decode(text::content(&bytes).with_context(|| path.display().to_string())?))
}

/// Reads a file.
pub fn read(path: &Path) -> Result<Vec<u8>> {
    fs::read(path).with_context(|| format!("cannot read {}", path.display()))
}

/// All that `source` has, or `None` if that is not under `limit` bytes.
pub fn read_under(limit: usize, source: impl Read) -> io::Result<Option<Vec<u8>>> {
    let mut bytes = Vec::with_capacity(1 << 14);
    // One byte more would fill the buffer and make it double.
    let mut head = source.take(limit as u64 - 1);
    let is_whole = head.read_to_end(&mut bytes)? < limit - 1 || head.into_inner().read(&mut [0])? == 0;
    Ok(is_whole.then_some(bytes))
}

/// Replaces a file with `bytes`, or leaves it as it was.
pub fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    write_with(path, |out| out.write_all(bytes))
}

/// Replaces a file with what `fill` writes, or leaves it as it was. Links and permissions are kept.
pub fn write_with(path: &Path, fill: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    let fill = |file: &File| {
        let mut out = BufWriter::with_capacity(1 << 16, file);
        fill(&mut out)?;
        out.flush()
    };
    let replace = || {
        let old = fs::metadata(path).ok();
        // Renaming over /dev/stdout or a named pipe would destroy it.
        if old.as_ref().is_some_and(|old| !old.is_file()) || sys::names_own_stream(path.as_os_str()) {
            return fill(&File::options().append(true).open(path)?);
        }
        let target = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
        let folder = target.parent().unwrap_or(&target);
        fs::create_dir_all(folder)?;
        let draft = tempfile::Builder::new().prefix(".lit-").make_in(folder, |name| File::create_new(name))?;
        fill(draft.as_file())?;
        if let Some(old) = old {
            draft.as_file().set_permissions(old.permissions())?;
        }
        draft.persist(&target).map(drop).map_err(|failure| failure.error)
    };
    replace().with_context(|| format!("cannot write {}", path.display()))
}

/// Waits until no other run is changing `path`, and keeps the others waiting until the result is dropped.
///
/// The lock is on the folder, because the file itself is replaced. A file system without locks goes unprotected.
pub fn lock_for_change(path: &Path) -> Option<File> {
    let target = fs::canonicalize(path).or_else(|_| std::path::absolute(path)).ok()?;
    fs::create_dir_all(target.parent()?).ok()?;
    let folder = File::open(target.parent()?).ok()?;
    folder.lock().ok()?;
    Some(folder)
}

/// Adds `bytes` to the end of a file, or leaves it as it was.
pub fn append(path: &Path, bytes: &[u8]) -> Result<()> {
    let append = || {
        let mut file = File::options().create(true).append(true).open(path)?;
        let size = file.metadata()?.len();
        file.write_all(bytes).inspect_err(|_| drop(file.set_len(size)))
    };
    append().with_context(|| format!("cannot write {}", path.display()))
}

/// Creates a folder and its parents.
pub fn create_folder(path: &Path) -> Result<()> {
    fs::create_dir_all(path).with_context(|| format!("cannot create {}", path.display()))
}

/// `path` without `.` and `..`, worked out from its text alone.
pub fn normalize(path: &Path) -> PathBuf {
    let mut normal = PathBuf::new();
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir if normal.file_name().is_some() => drop(normal.pop()),
            other => normal.push(other),
        }
    }
    normal
}

/// `path` with links resolved, as far as it exists.
pub fn real_path(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| match (path.parent(), path.file_name()) {
        (Some(folder), Some(name)) => real_path(folder).join(name),
        _ => path.into(),
    })
}

/// `path` from the current directory, if it is below it.
pub fn shorten(path: &Path) -> &Path {
    // The runner never changes its own directory.
    static CURRENT: LazyLock<Option<PathBuf>> = LazyLock::new(|| std::env::current_dir().ok());
    let relative = CURRENT.as_ref().and_then(|current| path.strip_prefix(current).ok());
    relative.filter(|relative| !relative.as_os_str().is_empty()).unwrap_or(path)
}

/// The folder for what we keep between runs.
pub fn cache_folder() -> PathBuf {
    let variable = |name| std::env::var_os(name).map(PathBuf::from).filter(|path| path.is_absolute());
    // Bazel's sandbox allows writes to TEST_TMPDIR only.
    let homes = [variable("TEST_TMPDIR"), variable("XDG_CACHE_HOME"), variable("HOME").map(|home| home.join(".cache"))];
    let usable =
        homes.into_iter().flatten().map(|home| home.join("flint")).find(|path| fs::create_dir_all(path).is_ok());
    usable.unwrap_or_else(|| std::env::temp_dir().join(format!("flint-{}", sys::user_id())))
}
