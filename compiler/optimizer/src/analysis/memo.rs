//! Remembers known bits and ranges while the code stays the same, since neighbouring queries overlap almost wholly.

use std::cell::RefCell;
use std::fmt::Debug;
use std::hash::Hash;

use super::bits::Known;
use super::range::Range;
use crate::prelude::*;

/// A table starts afresh at this size, which keeps it in the cache and quick to clear.
const MAX_ENTRIES: usize = 400;

/// The answers to one kind of query. It keeps none until it has been cleared once.
pub(crate) struct Table<K, V>(RefCell<Option<FxHashMap<K, V>>>);

impl<K, V> Default for Table<K, V> {
    fn default() -> Self {
        Table(RefCell::new(None))
    }
}

impl<K: Hash + std::cmp::Eq, V: Copy + PartialEq + Debug> Table<K, V> {
    pub(super) fn get(&self, key: K, compute: impl FnOnce() -> V) -> V {
        let known = self.0.borrow().as_ref().and_then(|entries| entries.get(&key).copied());
        if let Some(answer) = known {
            debug_assert_eq!(answer, compute(), "the code changed without a call of `refresh_memo`");
            return answer;
        }
        let answer = compute();
        if let Some(entries) = &mut *self.0.borrow_mut() {
            if entries.len() == MAX_ENTRIES {
                entries.clear();
            }
            entries.insert(key, answer);
        }
        answer
    }

    fn clear(&mut self) {
        self.0.get_mut().get_or_insert_default().clear();
    }
}

#[derive(Default)]
pub(crate) struct Memo {
    /// By the depth of the query.
    pub(super) bits: Table<(Inst, u32), Option<Known>>,
    pub(super) ranges: Table<(Inst, u32), Option<Range>>,
}

impl Func<'_> {
    /// Remembers answers from here to the end of the pass, which must call this again whenever it has changed an
    /// existing instruction.
    pub(crate) fn refresh_memo(&mut self) {
        self.memo.bits.clear();
        self.memo.ranges.clear();
    }
}
