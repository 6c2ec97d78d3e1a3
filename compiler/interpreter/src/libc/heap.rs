//! `malloc` and its relatives.

use flint_ir::Align;
use rustix::io::Errno;

use super::errno::number_of;
use crate::library::Function;
use crate::machine::Machine;
use crate::memory::Origin;
use crate::{Result, fault};

pub(super) fn find(name: &str) -> Option<Function> {
    Some(match name {
        "malloc" => |m, c| m.malloc(c[0], 0),
        "calloc" => |m, c| m.malloc(c[0].saturating_mul(c[1]), 0),
        "aligned_alloc" | "memalign" => |m, c| m.malloc(c[1], c[0]),
        "posix_memalign" => |m, c| {
            if !c[1].is_power_of_two() || c[1] < m.pointer_size() {
                return Ok(number_of(Errno::INVAL) as u64);
            }
            match m.malloc(c[2], c[1])? {
                0 => Ok(number_of(Errno::NOMEM) as u64),
                block => m.set_word(c[0], 0, block).map(|()| 0),
            }
        },
        "realloc" => |m, c| m.realloc(c[0], c[1]),
        "reallocarray" => |m, c| m.realloc(c[0], c[1].saturating_mul(c[2])),
        "free" => |m, c| m.memory.free(c[0]).map(|()| 0),
        "malloc_usable_size" => |m, c| m.block_size(c[0]),
        _ => return None,
    })
}

impl Machine<'_, '_> {
    /// A new block, or null.
    pub fn malloc(&mut self, size: u64, align: u64) -> Result<u64> {
        match self.memory.allocate(size, Align::covering(align.max(16)), Origin::Heap) {
            Some(block) => Ok(block),
            None => self.set_errno(Errno::NOMEM).map(|()| 0),
        }
    }

    fn block_size(&self, block: u64) -> Result<u64> {
        match self.memory.object_at(block) {
            _ if block == 0 => Ok(0),
            Some((Origin::Heap, size)) => Ok(size),
            Some((Origin::Freed, _)) => fault("use after free"),
            _ => fault("a pointer is not a live result of malloc"),
        }
    }

    /// The block always moves, so that a pointer to the old one is always caught.
    pub(super) fn realloc(&mut self, old: u64, size: u64) -> Result<u64> {
        let old_size = self.block_size(old)?;
        if old != 0 && size == 0 {
            return self.memory.free(old).map(|()| 0);
        }
        let new = self.malloc(size, 0)?;
        if new != 0 {
            self.memory.copy(new, old, old_size.min(size))?;
            self.memory.free(old)?;
        }
        Ok(new)
    }
}
