//! Makes a copy read from where its source came from, so that the memory in between may become dead.

use super::{bytes_at, plain_copy, preceding, redirect_argument};
use crate::analysis::alias::{Aliases, Location};
use crate::ir::calls::{BlockWrite, is_interposable};
use crate::prelude::*;

const FORWARDED: Stat = Stat("memcpyopt", "Number of memcpy instructions forwarded");
const DELETED: Stat = Stat("memcpyopt", "Number of memcpy instructions deleted");
const FILLS: Stat = Stat("memcpyopt", "Number of memcpys converted to memset");
const MOVES: Stat = Stat("memcpyopt", "Number of memmoves converted to memcpy");

/// Where some bytes came from.
enum Origin {
    /// They have not been written since their object began.
    Fresh,
    /// They lie this far into what a `memcpy`, `memmove` or `memset` wrote.
    Written(Inst, BlockWrite, u64),
    /// The same for only so many of the first. The rest are fresh.
    PartlyWritten(Inst, BlockWrite, u64, u64),
}

fn origin(f: &Func, aliases: &Aliases, reader: Inst, read: &Location, length: Option<Value>) -> Option<Origin> {
    origin_within(f, aliases, reader, read, length, true)
}

fn origin_within(
    f: &Func,
    aliases: &Aliases,
    reader: Inst,
    read: &Location,
    length: Option<Value>,
    may_be_partial: bool,
) -> Option<Origin> {
    let object = read.address.base;
    for inst in preceding(f, reader) {
        let starts = f.intrinsic(inst) == Some(Intrinsic::LifetimeStart) && f.call_args(inst) == [object];
        if starts || (object == inst.into() && f.is_alloca(object)) {
            return Some(Origin::Fresh);
        }
        if aliases.may_modify(f, inst, read) {
            let write = f.as_block_write(inst).filter(|write| !write.volatile)?;
            let written = bytes_at(f, write.target, write.size);
            let is_same = length == Some(write.length) && read.address.distance_from(&written.address) == Some(0);
            if let Some(offset) = if is_same { Some(0) } else { read.offset_within(&written) } {
                return Some(Origin::Written(inst, write, offset));
            }
            let offset = u64::try_from(read.address.distance_from(&written.address)?).ok()?;
            let covered =
                write.size?.checked_sub(offset).filter(|&covered| covered > 0 && read.size.exact().is_some())?;
            return if may_be_partial && matches!(origin_within(f, aliases, inst, read, None, false)?, Origin::Fresh) {
                Some(Origin::PartlyWritten(inst, write, offset, covered))
            } else {
                None
            };
        }
    }
    None
}

/// Whether what an earlier copy read is still the same at `reader`.
fn source_is_intact(f: &Func, aliases: &Aliases, earlier: Inst, write: BlockWrite, reader: Inst) -> bool {
    let source = bytes_at(f, write.source, write.size);
    let overwrites_itself = f.intrinsic(earlier) == Some(Intrinsic::Memmove) && aliases.may_modify(f, earlier, &source);
    !overwrites_itself
        && preceding(f, reader).take_while(|&inst| inst != earlier).all(|inst| !aliases.may_modify(f, inst, &source))
}

pub(super) fn improve(f: &mut Func, aliases: &Aliases, inst: Inst) {
    let copy = plain_copy(f, inst).expect("the caller has checked");
    let (read, written) = (bytes_at(f, copy.source, copy.size), bytes_at(f, copy.target, copy.size));
    if copy.source == copy.target || copy.size == Some(0) {
        f.count(DELETED);
        return f.body.erase(inst);
    }
    if f.intrinsic(inst) == Some(Intrinsic::Memmove)
        && (aliases.is_constant(f, &read) || !aliases.may_alias(f, &read, &written))
    {
        change_callee(f, inst, Intrinsic::Memcpy);
        f.count(MOVES);
    }
    if let Some(byte) = constant_byte(f, copy.source) {
        return replace_by_fill(f, inst, byte, copy.length);
    }
    let (earlier, write, offset, length) = match origin(f, aliases, inst, &read, Some(copy.length)) {
        None => return,
        Some(Origin::Fresh) => {
            f.body.erase(inst);
            return f.count(DELETED);
        }
        Some(Origin::Written(earlier, write, offset)) => (earlier, write, offset, copy.length),
        Some(Origin::PartlyWritten(earlier, write, offset, size)) => {
            (earlier, write, offset, f.constant_like(copy.length, size as i64))
        }
    };
    if !write.copies {
        let is_filled_too =
            matches!(origin(f, aliases, inst, &written, None), Some(Origin::Written(same, ..)) if same == earlier);
        if is_filled_too {
            f.body.erase(inst);
            return f.count(DELETED);
        }
        return replace_by_fill(f, inst, write.source, length);
    }
    let is_useful = write.source != write.target && f.ty(write.source) == f.ty(copy.source);
    if !is_useful || !source_is_intact(f, aliases, earlier, write, inst) {
        return;
    }
    let source = f.before(inst).offset_pointer(Flags::INBOUNDS, write.source, offset as i64);
    let read = bytes_at(f, source, copy.size);
    if read.address.distance_from(&written.address) == Some(0) {
        // It would copy back what is still there.
        f.body.erase(inst);
        f.erase_if_dead([source].into_iter().filter(|_| offset != 0));
        return f.count(DELETED);
    }
    if !aliases.is_constant(f, &read) && aliases.may_alias(f, &read, &written) {
        change_callee(f, inst, Intrinsic::Memmove);
    }
    redirect_argument(f, inst, 1, source);
    f.body.set_operand(inst, 3, length);
    copy_alignment(f, (inst, 1), (earlier, 1), offset);
    f.count(FORWARDED);
}

/// The one byte that a constant variable consists of.
fn constant_byte(f: &mut Func, pointer: Value) -> Option<Value> {
    let id = f.module.as_global(f.underlying_object(pointer)).filter(|&id| !is_interposable(f.module, id))?;
    let variable =
        f.module.globals[id].variable().filter(|variable| variable.constant && !variable.externally_initialized)?;
    let contents = variable.initializer?;
    let byte =
        if f.ctx().is_undef_or_poison(contents) { Some(f.undef(Type::I8)) } else { f.repeated_byte(contents.into()) };
    byte.filter(|_| f.may_introduce(Intrinsic::Memset))
}

fn replace_by_fill(f: &mut Func, copy: Inst, byte: Value, length: Value) {
    let args = [f.operand(copy, 1), byte, length, Constant::FALSE.into()];
    let fill = f.before(copy).call_intrinsic(Intrinsic::Memset, Type::VOID, &args);
    copy_alignment(f, (fill.as_inst().expect("a fill does not fold"), 0), (copy, 0), 0);
    f.body.erase(copy);
    f.count(FILLS);
}

/// Gives an argument the alignment of another that lies `offset` bytes before it, if that states one.
fn copy_alignment(f: &mut Func, to: (Inst, usize), from: (Inst, usize), offset: u64) {
    if f.param_has(from.0, from.1, AttrKind::Align) {
        f.set_param_align(to.0, to.1, f.param_align(from.0, from.1).at_offset(offset));
    }
}

fn change_callee(f: &mut Func, inst: Inst, intrinsic: Intrinsic) {
    let callee = f.module.declare_intrinsic(intrinsic, f[inst].op.call().expect("a copy is a call").ty);
    f.body.set_operand(inst, 0, f.module.globals[callee].address.into());
    f.edit_call_attributes(inst, |ctx, data| {
        for set in &mut data.params {
            *set = ctx.without_attr(*set, AttrKind::NoAlias);
        }
    });
}

/// An argument need not be a copy if the call makes one, or if it only reads it and leaves the original alone.
pub(super) fn arguments(f: &mut Func, aliases: &Aliases, call: Inst) {
    for index in 0..f.call_args(call).len() {
        let argument = f.call_args(call)[index];
        let is_lent = || {
            f.param_attribute(call, index, AttrKind::Captures) == Some(&Attribute::NO_CAPTURE)
                && f.param_has(call, index, AttrKind::ReadOnly)
                && f.param_has(call, index, AttrKind::NoAlias)
        };
        let (size, align, is_copied) = match f.param_attribute(call, index, AttrKind::ByVal) {
            // Without `align`, the alignment is the target's choice.
            Some(&Attribute::Type(_, ty)) if f.param_has(call, index, AttrKind::Align) => {
                (f.fixed_size(ty).map(|_| f.ctx().size_of(ty)), f.param_align(call, index), true)
            }
            None if f.is_alloca(argument) && is_lent() => (f.object_size(argument), f.known_align(argument), false),
            _ => continue,
        };
        let Some(Origin::Written(earlier, write, 0)) = origin(f, aliases, call, &bytes_at(f, argument, size), None)
        else {
            continue;
        };
        let fits = write.copies
            && f.ty(write.source) == f.ty(argument)
            && f.param_align(earlier, 1).max(f.known_align(write.source)) >= align
            && !f.is_must_tail(call)
            && (is_copied || !aliases.may_modify(f, call, &bytes_at(f, write.source, size)));
        if fits && source_is_intact(f, aliases, earlier, write, call) {
            redirect_argument(f, call, index, write.source);
            f.count(FORWARDED);
        }
    }
}
