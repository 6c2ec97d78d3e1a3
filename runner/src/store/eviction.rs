//! Keeps the store under its size, by removing what was used longest ago.
//!
//! Adding up a large store takes long, so runs keep a running total in a small file. A run that is killed does not add its
//! share, so the total is made afresh once a day, as well as whenever it says that the store is too large.

use std::sync::atomic::Ordering;
use std::time::{Duration, SystemTime};

use walkdir::WalkDir;

use super::{BLOCK, Store};
use crate::sys::files;

const TOTAL_FILE: &str = "total";
const RECOUNT_AFTER: Duration = Duration::from_secs(24 * 3600);

impl Store {
    /// Adds what this process has written to the total. If that passes `limit` bytes, evicts down to four fifths of it.
    pub fn settle(&self, limit: u64) {
        let (written, path) = (self.written.swap(0, Ordering::Relaxed), self.root.join(TOTAL_FILE));
        let read = || {
            let content = std::fs::read_to_string(&path).ok()?;
            let (total, counted_at) = content.trim().split_once(' ')?;
            Some((total.parse::<u64>().ok()?, counted_at.parse::<u64>().ok()?))
        };
        if written == 0 && read().is_none_or(|(total, _)| total <= limit) {
            return;
        }
        let _lock = files::lock_for_change(&path);
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs();
        let (total, counted_at) = match read() {
            Some((total, at))
                if total.saturating_add(written) <= limit && now.abs_diff(at) < RECOUNT_AFTER.as_secs() =>
            {
                (total + written, at)
            }
            _ => (self.evict(limit), now),
        };
        let _ = files::write(&path, format!("{total} {counted_at}\n").as_bytes());
    }

    /// Returns the size of what is left. Drafts that a killed run left behind age and go like any other file.
    fn evict(&self, limit: u64) -> u64 {
        let mut all = Vec::new();
        for entry in WalkDir::new(&self.root).min_depth(2).into_iter().flatten() {
            if let Some(file) = entry.metadata().ok().filter(|file| file.is_file()) {
                all.push((file.modified().ok(), file.len().next_multiple_of(BLOCK), entry.into_path()));
            }
        }
        let mut total: u64 = all.iter().map(|(_, size, _)| size).sum();
        if total > limit {
            all.sort_unstable();
            for (_, size, path) in all {
                if total > limit / 5 * 4 && std::fs::remove_file(path).is_ok() {
                    total -= size;
                }
            }
        }
        total
    }
}
