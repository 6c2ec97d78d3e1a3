//! Makes `memset` of neighbouring stores of one byte, and `memcpy` or `memset` of the store of an aggregate.

use super::{bytes_at, preceding};
use crate::analysis::alias::Aliases;
use crate::prelude::*;

const INFERRED: Stat = Stat("memcpyopt", "Number of memsets inferred");
/// How many instructions ahead the stores of one run are looked for.
const MAX_RUN: usize = 64;
/// Fewer stores than this are as good as a `memset`.
const MIN_STORES: usize = 4;
/// Unless they cover more bytes than this.
const MAX_STORED: i64 = 15;

/// A write of one byte to a stretch at a constant distance from a base.
struct Fill {
    inst: Inst,
    pointer: Value,
    base: Value,
    start: i64,
    end: i64,
    byte: Value,
    align: Align,
}

impl Fill {
    fn of(f: &mut Func, inst: Inst) -> Option<Fill> {
        let (pointer, size, byte, align) = match f[inst].op {
            Op::Store(access) if access.is_plain() && f.attachment(inst, MdKind::NONTEMPORAL).is_none() => {
                let value = f.operand(inst, 0);
                (f.operand(inst, 1), f.fixed_size(f.ty(value))?, f.repeated_byte(value)?, access.align)
            }
            _ if f.intrinsic(inst) == Some(Intrinsic::Memset) => {
                let write = f.as_block_write(inst).filter(|write| !write.volatile)?;
                (write.target, write.size?, write.source, f.param_align(inst, 0))
            }
            _ => return None,
        };
        let (base, start, _) = f.strip_offsets(pointer);
        let end = start.checked_add(u32::try_from(size).ok()?.into())?;
        Some(Fill { inst, pointer, base, start, end, byte, align })
    }
}

/// Merges a store or a `memset` with those after it that it touches.
pub(super) fn merge(f: &mut Func, inst: Inst) {
    let Some(first) = Fill::of(f, inst) else { return };
    let (base, byte) = (first.base, first.byte);
    let (mut run, mut next) = (vec![first], f.next_inst(inst));
    for _ in 0..MAX_RUN {
        let Some(later) = next else { break };
        if f.touches_memory(later) || !f.always_continues(later) {
            match Fill::of(f, later) {
                Some(fill) if fill.base == base && fill.byte == byte => run.push(fill),
                _ => break,
            }
        }
        next = f.next_inst(later);
    }
    if run.len() < 2 {
        return;
    }
    // All write the same byte, so their order is free.
    let place = f.next_inst(run[run.len() - 1].inst).expect("a store ends no block");
    run.sort_by_key(|fill| fill.start);
    let mut rest = &run[..];
    while let Some(lowest) = rest.first() {
        let (mut end, mut count) = (lowest.end, 1);
        while let Some(fill) = rest.get(count).filter(|fill| fill.start <= end) {
            (end, count) = (end.max(fill.end), count + 1);
        }
        let stretch = &rest[..count];
        rest = &rest[count..];
        let has_call = stretch.iter().any(|fill| f[fill.inst].op.call().is_some());
        let needed = if has_call || end - lowest.start > MAX_STORED { 2 } else { MIN_STORES };
        if count < needed || !f.may_introduce(Intrinsic::Memset) {
            continue;
        }
        fill_at(f.before(place), lowest.pointer, byte, (end - lowest.start) as u64, lowest.align, lowest.inst);
        for fill in stretch {
            f.body.erase(fill.inst);
        }
    }
}

fn fill_at(f: &mut Func, pointer: Value, byte: Value, size: u64, align: Align, model: Inst) -> Inst {
    let args = [pointer, byte, f.constant(Type::I64, size as i64), Constant::FALSE.into()];
    let call = f.call_intrinsic(Intrinsic::Memset, Type::VOID, &args).as_inst().expect("a fill does not fold");
    f.set_param_align(call, 0, align);
    f.copy_metadata(call, model, &[MdKind::DBG]);
    f.count(INFERRED);
    call
}

/// Returns the call that takes the place of the store.
pub(super) fn from_aggregate_store(f: &mut Func, aliases: &Aliases, store: Inst) -> Option<Inst> {
    let (value, target) = (f.operand(store, 0), f.operand(store, 1));
    let access = f[store].op.access().filter(|access| access.is_plain() && f.ctx().is_aggregate(f.ty(value)))?;
    let size = f.fixed_size(f.ty(value)).filter(|_| f.attachment(store, MdKind::NONTEMPORAL).is_none())?;
    if let Some(byte) = f.repeated_byte(value).filter(|_| f.may_introduce(Intrinsic::Memset)) {
        let call = fill_at(f.before(store), target, byte, size, access.align, store);
        f.body.erase(store);
        return Some(call);
    }
    let load = value.as_inst().filter(|&load| matches!(f[load].op, Op::Load(_)) && f.has_one_use(load))?;
    let (source, loaded) = (f.operand(load, 0), f[load].op.access().filter(|access| access.is_plain())?);
    let read = bytes_at(f, source, Some(size));
    if preceding(f, store).find(|&inst| inst == load || aliases.may_modify(f, inst, &read)) != Some(load) {
        return None;
    }
    let overlaps = aliases.may_alias(f, &read, &bytes_at(f, target, Some(size)));
    let intrinsic = if overlaps { Intrinsic::Memmove } else { Intrinsic::Memcpy };
    if !f.may_introduce(intrinsic) {
        return None;
    }
    let args = [target, source, f.constant(Type::I64, size as i64), Constant::FALSE.into()];
    let call = f.before(store).call_intrinsic(intrinsic, Type::VOID, &args).as_inst()?;
    f.set_param_align(call, 0, access.align);
    f.set_param_align(call, 1, loaded.align);
    f.body.erase(store);
    f.body.erase(load);
    Some(call)
}

/// `memset(p, c, n); memcpy(p, q, m)` fills only what the copy leaves, if that is nothing or the lengths are constant.
pub(super) fn trim_before(f: &mut Func, aliases: &Aliases, inst: Inst) {
    let copy = f.as_block_write(inst).expect("the caller has checked");
    let (object, read) = (bytes_at(f, copy.target, None), bytes_at(f, copy.source, copy.size));
    let is_in_the_way =
        |&earlier: &Inst| !f.always_continues(earlier) || !aliases.effect_on(f, earlier, &object).is_empty();
    let Some(earlier) =
        preceding(f, inst).take_while(|&earlier| f.parent(earlier) == f.parent(inst)).find(is_in_the_way)
    else {
        return;
    };
    let Some(fill) = f.as_block_write(earlier).filter(|fill| !fill.copies && !fill.volatile) else { return };
    if fill.target != copy.target || aliases.may_alias(f, &read, &object) {
        return;
    }
    match fill.size.zip(copy.size) {
        Some((filled, copied)) if filled > copied && copied > 0 && f.intrinsic(earlier) == Some(Intrinsic::Memset) => {
            let align = f.param_align(earlier, 0).max(f.param_align(inst, 0)).at_offset(copied);
            let rest = f.before(inst).offset_pointer(Flags::empty(), copy.target, copied as i64);
            fill_at(f, rest, fill.source, filled - copied, align, earlier);
        }
        Some((filled, copied)) if filled <= copied => {}
        _ if fill.length == copy.length => {}
        _ => return,
    }
    f.body.erase(earlier);
}
