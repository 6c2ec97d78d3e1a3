//! Writes of which only a part is dead.

use crate::analysis::alias::{Aliases, Location};
use crate::prelude::*;

const SHORTENED: Stat = Stat("dse", "Number of memory intrinsics shortened");
const MERGED: Stat = Stat("dse", "Number of stores merged into an earlier one");
/// How many instructions back a store looks for a wider one.
const SCAN_BUDGET: usize = 16;

/// Leaves out the ends of a `memset` or `memcpy` that nothing needs, in steps of its alignment.
/// `needed` has a bit for each byte.
pub(super) fn shorten(f: &mut Func, inst: Inst, needed: u128) {
    let Some(write) = super::block_write(f, inst) else { return };
    let (Some(size), align) = (write.size, f.param_align(inst, 0)) else { return };
    let end = align.round_up(u64::from(128 - needed.leading_zeros())).min(size);
    // Moving the start of a copy would cost a second address.
    let start = if write.copies { 0 } else { u64::from(needed.trailing_zeros()) / align.bytes() * align.bytes() };
    if end - start == size {
        return;
    }
    let length = f.constant_like(write.length, (end - start) as i64);
    f.body.set_operand(inst, 3, length);
    if start > 0 {
        let (offset, ty) = (f.constant_like(write.length, start as i64), f.ty(write.target));
        let target = f.before(inst).compute(Op::Gep(Type::I8), Flags::INBOUNDS, ty, &[write.target, offset]);
        f.substitute_operand(inst, 1, target);
        f.set_param_align(inst, 0, align);
    }
    f.count(SHORTENED);
}

/// Puts a constant into a wider one that was stored around the same place just before.
pub(super) fn merge_into_earlier(f: &mut Func, aliases: &Aliases, store: Inst) {
    let constant_of = |f: &Func, inst: Inst| {
        let is_plain = matches!(f[inst].op, Op::Store(access) if access.is_plain());
        let value = f.operands(inst).first().copied().filter(|&value| is_plain && !f.is_vector(value))?;
        f.int(value).filter(|_| f.is_bit_container(f.ty(value))).map(|_| value)
    };
    let Some(part) = constant_of(f, store) else { return };
    let location = &Location::of(f, store).expect("a store has a location");
    let mut earlier = std::iter::successors(f.previous_inst(store), |&inst| f.previous_inst(inst)).take(SCAN_BUDGET);
    let is_in_the_way = |&inst: &Inst| {
        !f.always_continues(inst) || (f.touches_memory(inst) && !aliases.effect_on(f, inst, location).is_empty())
    };
    let Some(wider) = earlier.find(is_in_the_way) else { return };
    let offset = Location::of(f, wider).and_then(|outer| location.offset_within(&outer));
    let (Some(whole), Some(offset)) = (constant_of(f, wider), offset) else { return };
    // The bytes must go on having the type that this store gives them.
    if f.width(whole) == f.width(part) || !f.leaves_type(wider, location.tags.tbaa) {
        return;
    }
    let merged = f.insert_bytes(whole, offset, part);
    f.body.set_operand(wider, 0, merged);
    f.erase_with_operands(store);
    f.count(MERGED);
}
