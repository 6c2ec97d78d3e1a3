//! The objects of one side's memory.

use std::collections::BTreeMap;
use std::ops::Range;
use std::rc::Rc;

use flint_ir::Constant;

use crate::bytes::Byte;

/// What an object holds where it has not been written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Fill {
    Undef,
    Zero,
    /// Whatever the [`World`](crate::world::World) has under this key.
    Unknown(u64),
    /// A constant's initializer.
    Constant(Constant),
}

/// The bytes of an object. A copy is cheap, because each call that can see the object keeps one.
#[derive(Clone, Debug)]
pub(crate) struct Contents {
    pub fill: Fill,
    pub written: Option<Rc<BTreeMap<i64, Byte>>>,
}

impl Contents {
    pub fn filled(fill: Fill) -> Contents {
        Contents { fill, written: None }
    }

    pub fn get(&self, offset: i64) -> Option<Byte> {
        self.written.as_ref()?.get(&offset).copied()
    }

    pub fn written(&self) -> impl Iterator<Item = (i64, Byte)> {
        self.written.iter().flat_map(|bytes| bytes.iter()).map(|(&offset, &byte)| (offset, byte))
    }

    pub fn written_count(&self) -> usize {
        self.written.as_ref().map_or(0, |bytes| bytes.len())
    }

    pub fn write(&mut self, offset: i64, bytes: &[Byte]) {
        let written = Rc::make_mut(self.written.get_or_insert_default());
        for (index, &byte) in bytes.iter().enumerate() {
            written.insert(offset.wrapping_add(index as i64), byte);
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Storage {
    Stack,
    Heap,
    /// The caller's, a global's or a callee's.
    Outside,
}

/// Who besides the function can reach an object.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Reach {
    /// Nobody, until a pointer to it escapes.
    Nobody,
    /// The caller, but no callee until a pointer to it escapes.
    Caller,
    Everybody,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Life {
    Alive,
    /// On the stack, outside its lifetime markers.
    Dormant,
    Freed,
}

#[derive(Clone, Debug)]
pub(crate) struct Object {
    pub storage: Storage,
    pub reach: Reach,
    pub life: Life,
    /// The offsets that may be accessed. The end itself may still be pointed to.
    pub bounds: Range<i64>,
    /// For an object whose size the function cannot know: the offsets that it has relied on so far.
    pub needed: Option<Range<i64>>,
    /// What the address is sure to be a multiple of.
    pub align: u64,
    pub writable: bool,
    /// Whether the function has relied on `writable`.
    pub was_written: bool,
    /// Whether callees promise not to change it.
    pub is_invariant: bool,
    pub contents: Contents,
    /// Names the object on both sides, for its address and for its unknown contents.
    pub key: u64,
}

impl Object {
    pub fn new(storage: Storage, key: u64, size: u64, align: u64, fill: Fill) -> Object {
        Object {
            storage,
            reach: Reach::Nobody,
            life: Life::Alive,
            bounds: 0..size.min(i64::MAX as u64) as i64,
            needed: None,
            align,
            writable: true,
            was_written: false,
            is_invariant: false,
            contents: Contents::filled(fill),
            key,
        }
    }

    /// Whether `size` bytes at `offset` lie within the object. If its size is open, it now has to be that large.
    pub fn spans(&mut self, offset: i64, size: u64) -> bool {
        let Some(end) = offset.checked_add_unsigned(size) else { return false };
        if offset < self.bounds.start || end > self.bounds.end {
            return false;
        }
        if let Some(needed) = &mut self.needed {
            *needed = needed.start.min(offset)..needed.end.max(end);
        }
        true
    }
}
