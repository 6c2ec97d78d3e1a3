//! The environment variables of a test, and the search of its PATH.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::sys;

/// Variables by name.
pub type Variables = BTreeMap<OsString, OsString>;

/// The variables that LLVM's lit passes on to tests on Unix. All others are dropped, so that verdicts do not depend on them.
const PASSED_ON: &str = "ADB ADB_SERVER_SOCKET ANDROID_SERIAL AVRLIT_BOARD AVRLIT_PORT CLANG \
    CLANG_TOOLCHAIN_PROGRAM_TIMEOUT DFLTCC FILECHECK_OPTS GTEST_FILTER HOME LD_LIBRARY_PATH LD_PRELOAD LIBRARY_PATH LLDB \
    LLVM_PROFILE_FILE LLVM_SYMBOLIZER_PATH PATH QEMU_CPU QEMU_LD_PREFIX SOURCE_DATE_EPOCH SSH_AUTH_SOCK TERM \
    ASAN_OPTIONS HWASAN_OPTIONS LSAN_OPTIONS MSAN_OPTIONS RTSAN_OPTIONS TSAN_OPTIONS UBSAN_OPTIONS \
    ASAN_SYMBOLIZER_PATH HWASAN_SYMBOLIZER_PATH LSAN_SYMBOLIZER_PATH MSAN_SYMBOLIZER_PATH TSAN_SYMBOLIZER_PATH \
    UBSAN_SYMBOLIZER_PATH";

/// The variables that name the folder for temporary files.
pub const TEMPORARY_FOLDER: [&str; 4] = ["TMPDIR", "TMP", "TEMP", "TEMPDIR"];

/// Set to `off` for the tests of a suite in Tcl syntax, so that compiler tools started as processes print no remarks.
pub const NOTES_VARIABLE: &str = "FLINT_NOTES";

/// What a test inherits from our own environment.
pub fn scrubbed(temporary_folder: &Path) -> Variables {
    let inherited = PASSED_ON.split(' ').filter_map(|name| Some((name.into(), std::env::var_os(name)?)));
    let temporary = TEMPORARY_FOLDER.map(|name| (name.into(), temporary_folder.into()));
    inherited.chain(temporary).chain([("LLVM_DISABLE_CRASH_REPORT".into(), "1".into())]).collect()
}

/// A suite's variables with a test's changes on top, which makes it cheap to copy.
#[derive(Clone, Default)]
pub struct Environment {
    base: Arc<Variables>,
    changes: Vec<(OsString, Option<OsString>)>,
}

impl Environment {
    /// An environment of exactly these variables.
    pub fn new(base: Arc<Variables>) -> Environment {
        Environment { base, changes: Vec::new() }
    }

    /// The value of a variable.
    pub fn get(&self, name: &str) -> Option<&OsStr> {
        match self.changes.iter().rfind(|(changed, _)| changed == name) {
            Some((_, value)) => value.as_deref(),
            None => self.base.get(OsStr::new(name)).map(OsString::as_os_str),
        }
    }

    /// Sets a variable, or with `None` removes it.
    pub fn set(&mut self, name: OsString, value: Option<OsString>) {
        self.changes.push((name, value));
    }

    /// Sets a variable from `NAME=VALUE`. Returns false if `word` has another form.
    pub fn assign(&mut self, word: &OsStr) -> bool {
        let bytes = sys::bytes(word);
        let Some(at @ 1..) = memchr::memchr(b'=', bytes) else { return false };
        self.set(sys::string(bytes[..at].to_vec()), Some(sys::string(bytes[at + 1..].to_vec())));
        true
    }

    /// Every variable, sorted by name.
    pub fn all(&self) -> BTreeMap<&OsStr, &OsStr> {
        let mut all: BTreeMap<_, _> = self.base.iter().map(|(name, value)| (&**name, &**value)).collect();
        for (name, value) in &self.changes {
            match value {
                Some(value) => all.insert(name, value),
                None => all.remove(&**name),
            };
        }
        all
    }
}

/// The programs called `name` in the folders of `search_path`, in order.
pub fn programs<'a>(name: &'a OsStr, search_path: &'a OsStr, directory: &'a Path) -> impl Iterator<Item = PathBuf> {
    std::env::split_paths(search_path)
        .map(move |folder| directory.join(folder).join(name))
        .filter(|path| sys::is_executable(path))
}

/// The first program called `name` on `search_path` that is not a link back to us.
pub fn system_program(name: &str, search_path: &OsStr, directory: &Path) -> Option<PathBuf> {
    let ours = std::env::current_exe().and_then(|path| path.canonicalize()).ok();
    // The link may lead to another copy of us: an outer runner, or another commit's build.
    let is_ours =
        |path: &PathBuf| path.canonicalize().is_ok_and(|real| Some(&real) == ours.as_ref() || real.ends_with("lit"));
    programs(name.as_ref(), search_path, directory).find(|path| !is_ours(path))
}
