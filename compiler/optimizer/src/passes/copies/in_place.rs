//! Lets a call write its result where it is then copied to, in place of a temporary.

use super::{Flow, bytes_at, forget_memory, plain_copy};
use crate::analysis::alias::Aliases;
use crate::prelude::*;

const CALL_SLOTS: Stat = Stat("memcpyopt", "Number of call slot optimizations performed");

/// A `memcpy`, or a load and a store that do the same.
struct Transfer {
    reader: Inst,
    writer: Inst,
    source: Value,
    target: Value,
    size: Option<u64>,
    align: Align,
}

/// `call(temporary); memcpy(target, temporary)` becomes `call(target)`. Says whether it did.
pub(super) fn write_directly(f: &mut Func, aliases: &Aliases, flow: &Flow, inst: Inst) -> bool {
    let Some(copy) = plain_copy(f, inst) else { return false };
    let (source, target, size, align) = (copy.source, copy.target, copy.size, f.param_align(inst, 0));
    redirect(f, aliases, flow, &Transfer { reader: inst, writer: inst, source, target, size, align })
}

/// The same for a store of what was loaded from the temporary.
pub(super) fn stores_directly(f: &mut Func, aliases: &Aliases, flow: &mut Option<Flow>, store: Inst) -> bool {
    let Some(load) = f.operand(store, 0).as_inst().filter(|&load| f.has_one_use(load)) else { return false };
    let (Op::Load(read), Op::Store(written)) = (f[load].op, f[store].op) else { return false };
    let (source, target, size) = (f.operand(load, 0), f.operand(store, 1), f.fixed_size(f[load].ty));
    let is_after_call = |call: Inst| super::preceding(f, load).any(|earlier| earlier == call);
    if !read.is_plain()
        || !written.is_plain()
        || !f.is_alloca(source)
        || !only_writer(f, source, load).is_some_and(is_after_call)
    {
        return false;
    }
    let flow = flow.get_or_insert_with(|| Flow::new(f));
    redirect(f, aliases, flow, &Transfer { reader: load, writer: store, source, target, size, align: written.align })
}

fn redirect(f: &mut Func, aliases: &Aliases, flow: &Flow, copy: &Transfer) -> bool {
    let inst = copy.writer;
    let is_whole = copy.size.is_some() && f.is_alloca(copy.source) && f.object_size(copy.source) == copy.size;
    if !is_whole || f.ty(copy.source) != f.ty(copy.target) || f.has_second_return() {
        return false;
    }
    let Some(call) = only_writer(f, copy.source, copy.reader) else { return false };
    let between: List<Inst> = super::preceding(f, inst).take_while(|&earlier| earlier != call).collect();
    if f.previous_inst(between.last().copied().unwrap_or(inst)) != Some(call) || f.parent(call) != f.parent(inst) {
        return false;
    }
    // In a loop, the call could read what it left in the temporary a round ago.
    let starts = |earlier: Inst, object| {
        f.intrinsic(earlier) == Some(Intrinsic::LifetimeStart) && f.call_args(earlier) == [object]
    };
    if flow.cyclic[f.parent(call)] && !super::preceding(f, call).any(|earlier| starts(earlier, copy.source)) {
        return false;
    }

    let (target, object) = (bytes_at(f, copy.target, copy.size), f.underlying_object(copy.target));
    let start = between.iter().copied().find(|&earlier| starts(earlier, object));
    // The target's lifetime may have to start sooner, and then nothing of it may be touched in between.
    let guarded = if start.is_some() { bytes_at(f, object, None) } else { target };
    let mut passed = between.iter().copied().chain([call]).filter(|&other| Some(other) != start);
    if passed.any(|other| !aliases.effect_on(f, other, &guarded).is_empty()) {
        return false;
    }
    let always_copies = between.iter().chain([&call]).all(|&other| f.always_continues(other));
    let is_unseen = f.is_frame_object(object) && aliases.is_private(f, object)
        || (f.value_has(object, AttrKind::NoAlias) && (always_copies || f.value_has(object, AttrKind::DeadOnUnwind)));
    let is_writable = f.is_frame_object(object) || f.value_has(object, AttrKind::Writable);
    let (base, offset, _) = f.strip_offsets(copy.target);
    let end = u64::try_from(offset).ok().zip(copy.size).and_then(|(offset, size)| offset.checked_add(size));
    let is_inside = base == object && end.is_some_and(|end| end <= f.dereferenceable_bytes(base));
    let exists = base.as_inst().is_none_or(|base| f.is_static_alloca(base) && !between.contains(&base));
    let may_be_written_early =
        is_unseen || (always_copies && f.is_alloca(object) && f.call_has(call, AttrKind::NoSync));
    if !(may_be_written_early && is_writable && is_inside && exists && is_defined_before(f, base, call)) {
        return false;
    }
    let needed = f.known_align(copy.source);
    if f.known_align(copy.target).max(if always_copies { copy.align } else { Align::ONE }) < needed {
        let Some(alloca) = base.as_inst().filter(|_| needed.at_offset(offset as u64) == needed) else { return false };
        if let Op::Alloca { align, .. } = &mut f.body[alloca].op {
            *align = needed;
        }
    }

    if let Some(start) = start {
        f.body.place(start, Position::Before(call));
    }
    let pointer = f.before(call).offset_pointer(Flags::INBOUNDS, base, offset);
    // The target is as large and as aligned as the temporary, and as little aliased, so the attributes stay true.
    f.replace_operand(call, copy.source, pointer);
    forget_memory(f, call);
    f.body.erase(inst);
    if copy.reader != inst {
        f.body.erase(copy.reader);
    }
    f.count(CALL_SLOTS);
    true
}

/// An `alloca` of the entry block may follow a call there.
fn is_defined_before(f: &Func, value: Value, call: Inst) -> bool {
    let Some(inst) = value.as_inst().filter(|&inst| f.parent(inst) == f.parent(call)) else { return true };
    let leading = f.insts(f.entry()).take_while(|&first| f.is_alloca(first.into())).take(1000);
    leading.chain(super::preceding(f, call)).any(|earlier| earlier == inst)
}

/// The one call that is given a temporary, if it keeps nothing of its address and only `copy` reads it afterwards.
fn only_writer(f: &Func, temporary: Value, copy: Inst) -> Option<Inst> {
    let mut writer = None;
    for (count, used) in f.uses(temporary).enumerate() {
        if count > 32 {
            return None;
        }
        if used.user == copy || f.is_lifetime_marker(used.user) {
            continue;
        }
        let index = used.index.checked_sub(1).filter(|&index| index < f.call_args(used.user).len())?;
        let is_lent = matches!(f[used.user].op, Op::Call(_))
            && f.param_attribute(used.user, index, AttrKind::Captures) == Some(&Attribute::NO_CAPTURE)
            && !f.param_has(used.user, index, AttrKind::ByVal)
            && f.as_block_write(used.user).is_none_or(|write| !write.volatile);
        if !is_lent || *writer.get_or_insert(used.user) != used.user {
            return None;
        }
    }
    writer
}
