//! Text that waits on disk until a report needs it, so that memory does not grow with what tests print.

use std::borrow::Cow;
use std::fs::File;
use std::os::unix::fs::FileExt;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU64, Ordering};

/// Text up to this size is not worth a system call.
const SHORT: usize = 256;
/// Nor is anything, until there is this much in all.
const FREE_ROOM: u64 = 1 << 20;

static FILE: LazyLock<Option<File>> = LazyLock::new(|| tempfile::tempfile().ok());
static END: AtomicU64 = AtomicU64::new(0);

/// A text that is kept in a nameless file if it is long.
#[derive(Clone, Debug)]
pub enum Spilled {
    InMemory(String),
    OnDisk { offset: u64, length: usize },
}

impl Default for Spilled {
    fn default() -> Spilled {
        Spilled::InMemory(String::new())
    }
}

impl From<String> for Spilled {
    fn from(text: String) -> Spilled {
        if text.len() <= SHORT {
            return Spilled::InMemory(text);
        }
        let offset = END.fetch_add(text.len() as u64, Ordering::Relaxed);
        // On a full disk the text stays in memory, where it is not lost.
        if offset + text.len() as u64 > FREE_ROOM
            && FILE.as_ref().is_some_and(|file| file.write_all_at(text.as_bytes(), offset).is_ok())
        {
            return Spilled::OnDisk { offset, length: text.len() };
        }
        Spilled::InMemory(text)
    }
}

impl Spilled {
    /// The text.
    pub fn load(&self) -> Cow<'_, str> {
        match self {
            Spilled::InMemory(text) => text.into(),
            Spilled::OnDisk { offset, length } => {
                let mut bytes = vec![0; *length];
                match super::read_at(FILE.as_ref().expect("the text was written there"), *offset, &mut bytes) {
                    Ok(()) => String::from_utf8_lossy(&bytes).into_owned().into(),
                    Err(error) => format!("cannot read the saved output: {error}\n").into(),
                }
            }
        }
    }
}
