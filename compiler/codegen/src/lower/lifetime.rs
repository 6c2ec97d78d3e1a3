//! Finds the `alloca`s that can share a slot, from their lifetime markers.
//!
//! An object is live wherever a path from one of its starts has not yet met one of its ends. One that has no start is
//! live all the time.

use std::cmp::Reverse;
use std::ops::Range;

use flint_ir::{self as ir, Intrinsic};
use rustc_hash::FxHashMap;

use super::Lowering;
use crate::lir::{Slot, Value};
use crate::sharing::Sharing;

/// The blocks that the analysis may visit, per instruction. Past that, objects keep slots of their own.
const VISITS_PER_INST: usize = 64;

#[derive(Clone, Copy)]
struct Marker {
    position: u32,
    block: ir::Block,
    is_start: bool,
}

/// The slots that `alloca`s share.
#[derive(Default)]
pub struct SharedSlots {
    of_alloca: FxHashMap<ir::Inst, usize>,
    /// What each must hold, and its address once it is made.
    slots: Vec<(Slot, Option<Value>)>,
}

/// The state of the walk over the blocks.
struct Walk<'a> {
    body: &'a ir::Body,
    /// The positions of each block's instructions.
    extents: Vec<Range<u32>>,
    /// The last object that was found live on entry to each block.
    stamps: Vec<Option<ir::Inst>>,
    budget: usize,
}

impl Walk<'_> {
    /// Where an object is live, given its markers in order. `None` once the budget is used up.
    fn spans(&mut self, object: ir::Inst, markers: &[Marker]) -> Option<Vec<Range<u32>>> {
        let starts = markers.iter().filter(|marker| marker.is_start);
        let (mut work, mut spans) = (Vec::from_iter(starts.map(|start| (start.block, start.position))), Vec::new());
        while let Some((block, from)) = work.pop() {
            // The next marker ends this span either way, since a start has a span of its own.
            let (end, next) =
                (self.extents[block.index()].end, markers.partition_point(|marker| marker.position <= from));
            if let Some(marker) = markers.get(next).filter(|marker| marker.position < end) {
                spans.push(from..marker.position);
                continue;
            }
            spans.push(from..end);
            for target in self.body.targets(self.body.terminator(block)?) {
                self.budget = self.budget.checked_sub(1)?;
                if self.stamps[target.index()].replace(object) != Some(object) {
                    work.push((target, self.extents[target.index()].start));
                }
            }
        }
        spans.sort_unstable_by_key(|span| span.start);
        spans.dedup_by(|next, kept| {
            let touches = next.start == kept.end;
            if touches {
                kept.end = next.end;
            }
            touches
        });
        Some(spans)
    }
}

impl Lowering<'_> {
    /// The size and the alignment of a fixed part of the frame.
    fn static_slot(&self, inst: ir::Inst) -> Option<Slot> {
        let ir::Op::Alloca { ty, align, .. } = self.body[inst].op else { return None };
        let count = self.known_int(self.body.operand(inst, 0))?;
        let is_fixed = self.is_static_alloca(inst) && !self.ctx.is_scalable(ty);
        is_fixed.then(|| Slot { size: self.ctx.size_of(ty).saturating_mul(count).max(1), align: align.bytes() })
    }

    pub(super) fn share_slots(&mut self) {
        let (body, mut position) = (self.body, 0);
        let (mut extents, mut markers) = (vec![0..0; body.block_count()], FxHashMap::<_, Vec<_>>::default());
        for block in body.blocks() {
            // The block's own position comes before that of its first instruction.
            let start = position;
            for inst in body.insts(block) {
                position += 1;
                let callee = body[inst].op.call().and_then(|_| self.module.as_intrinsic(body.operand(inst, 0)));
                let Some(intrinsic @ (Intrinsic::LifetimeStart | Intrinsic::LifetimeEnd)) = callee else { continue };
                let marker = Marker { position, block, is_start: intrinsic == Intrinsic::LifetimeStart };
                match body.call_args(inst) {
                    [.., ir::Value::Const(_)] => {}
                    &[.., ir::Value::Inst(object)] if matches!(body[object].op, ir::Op::Alloca { .. }) => {
                        markers.entry(object).or_default().push(marker);
                    }
                    // This could start the life of any object.
                    _ => return,
                }
            }
            position += 1;
            extents[block.index()] = start..position;
        }

        let mut objects = Vec::new();
        for (&object, markers) in markers.iter().filter(|(_, markers)| markers.iter().any(|marker| marker.is_start)) {
            objects.extend(self.static_slot(object).map(|slot| (object, slot, markers)));
        }
        // The largest come first, so that each slot has its size from the start.
        objects.sort_by_key(|(_, slot, markers)| (Reverse(slot.size), markers[0].position));
        let budget = VISITS_PER_INST * body.inst_count();
        let mut walk = Walk { body, extents, stamps: vec![None; body.block_count()], budget };
        let (mut sharing, shared) = (Sharing::default(), &mut self.shared_slots);
        for (object, slot, markers) in objects {
            let Some(spans) = walk.spans(object, markers) else { return };
            let number = sharing.take(&spans, |_| true);
            match shared.slots.get_mut(number) {
                Some((known, _)) => known.align = known.align.max(slot.align),
                None => shared.slots.push((slot, None)),
            }
            shared.of_alloca.insert(object, number);
        }
    }

    /// The address of an `alloca` whose slot others may share.
    pub(super) fn shared_slot(&mut self, alloca: ir::Inst) -> Option<Value> {
        let number = *self.shared_slots.of_alloca.get(&alloca)?;
        let (slot, made) = self.shared_slots.slots[number];
        let address = made.unwrap_or_else(|| self.aligned_slot(slot.size, slot.align));
        self.shared_slots.slots[number].1 = Some(address);
        Some(address)
    }
}
