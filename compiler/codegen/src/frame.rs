//! Places the slots of a stack frame.

use crate::error::{Result, unsupported};
use crate::lir::{Area, Tables};
use crate::mir::Reg;
use crate::target::Target;

/// Every offset must fit a signed 32-bit displacement, with room for what is added to it.
const MAX_BYTES: u64 = (1 << 31) - (1 << 26);

/// The part of a frame below the saved registers. From the stack pointer up: outgoing arguments, then the slots,
/// smallest first, so that spills are within reach of a short offset however large the arrays are.
pub struct Frame {
    pub offsets: Vec<i64>,
    /// Padded so that the stack pointer is aligned for calls.
    pub size: i64,
    /// The alignment to force on the stack pointer, if the ABI's is too weak.
    pub realign: Option<u64>,
}

impl Frame {
    /// `above` is what lies between this part and the caller's aligned stack pointer.
    pub fn new(tables: &Tables, above: u64, stack_align: u64) -> Result<Frame> {
        let mut order: Vec<usize> = (0..tables.slots.len()).collect();
        order.sort_by_key(|&index| (tables.guard_slot == Some(index), tables.slots[index].size));
        let (mut offsets, mut end, mut align) = (vec![0; order.len()], tables.outgoing, 1);
        for index in order {
            let slot = tables.slots[index];
            let offset = end.min(MAX_BYTES).next_multiple_of(slot.align);
            (offsets[index], end, align) = (offset as i64, offset.saturating_add(slot.size), align.max(slot.align));
        }
        if end >= MAX_BYTES {
            return unsupported("a stack frame of 2 GiB or more");
        }
        let must_align = end > 0 || tables.makes_calls || tables.dynamic_stack;
        let size = if must_align { (above + end).next_multiple_of(stack_align) - above } else { 0 };
        let realign = if align > stack_align { tables.realign.max(Some(align)) } else { tables.realign };
        Ok(Frame { offsets, size: size as i64, realign })
    }
}

/// The registers and offsets through which the body of a function reaches its frame.
pub struct Places {
    pub slots: (Reg, i64),
    pub slot_offsets: Vec<i64>,
    pub incoming: (Reg, i64),
    pub stack_register: Reg,
}

impl Places {
    pub fn locate(&self, area: Area, offset: i64) -> (Reg, i64) {
        let (base, start) = match area {
            Area::Slot(slot) => (self.slots.0, self.slots.1 + self.slot_offsets[slot as usize]),
            Area::Incoming => self.incoming,
            Area::Outgoing => (self.stack_register, 0),
        };
        (base, start + offset)
    }
}

/// Whether a function keeps a register for its frame. Spill slots never change the answer.
pub fn has_frame_pointer(target: &Target, tables: &Tables) -> bool {
    tables.needs_frame_pointer
        || tables.realign.is_some()
        || tables.slots.iter().any(|slot| slot.align > target.stack_align())
}

/// Whether the allocator must leave the frame pointer's register alone.
pub fn reserves_frame_register(target: &Target, tables: &Tables) -> bool {
    tables.reserves_frame_register || has_frame_pointer(target, tables)
}
