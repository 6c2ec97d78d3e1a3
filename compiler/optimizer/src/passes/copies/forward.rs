//! Makes a copy read from where its source came from, so that the memory in between may become dead.

use super::{bytes_at, plain_copy, preceding, redirect_argument};
use crate::analysis::alias::{Aliases, Location};
use crate::ir::calls::BlockWrite;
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
}

fn origin(f: &Func, aliases: &Aliases, reader: Inst, read: &Location, length: Option<Value>) -> Option<Origin> {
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
            return Some(Origin::Written(inst, write, if is_same { 0 } else { read.offset_within(&written)? }));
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
        return f.erase_with_operands(inst);
    }
    if f.intrinsic(inst) == Some(Intrinsic::Memmove)
        && (aliases.is_constant(f, &read) || !aliases.may_alias(f, &read, &written))
    {
        change_callee(f, inst, Intrinsic::Memcpy);
        f.count(MOVES);
    }
    match origin(f, aliases, inst, &read, Some(copy.length)) {
        Some(Origin::Fresh) => {
            f.erase_with_operands(inst);
            f.count(DELETED);
        }
        Some(Origin::Written(_, write, _)) if !write.copies => {
            let args = [copy.target, write.source, copy.length, Constant::FALSE.into()];
            let fill = f.before(inst).call_intrinsic(Intrinsic::Memset, Type::VOID, &args);
            f.set_param_align(fill.as_inst().expect("a fill does not fold"), 0, f.param_align(inst, 0));
            f.erase_with_operands(inst);
            f.count(FILLS);
        }
        Some(Origin::Written(earlier, write, offset)) => {
            let is_useful = write.source != write.target && f.ty(write.source) == f.ty(copy.source);
            if !is_useful || !source_is_intact(f, aliases, earlier, write, inst) {
                return;
            }
            let source = f.before(inst).offset_pointer(Flags::INBOUNDS, write.source, offset as i64);
            let read = bytes_at(f, source, copy.size);
            if read.address.distance_from(&written.address) == Some(0) {
                // It would copy back what is still there.
                f.erase_with_operands(inst);
                f.erase_if_dead([source]);
                return f.count(DELETED);
            }
            if !aliases.is_constant(f, &read) && aliases.may_alias(f, &read, &written) {
                change_callee(f, inst, Intrinsic::Memmove);
            }
            redirect_argument(f, inst, 1, source);
            f.set_param_align(inst, 1, f.param_align(earlier, 1).at_offset(offset));
            f.erase_if_dead([copy.source]);
            f.count(FORWARDED);
        }
        None => {}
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

/// A `byval` argument is copied by the call, so it need not be a copy already.
pub(super) fn byval_arguments(f: &mut Func, aliases: &Aliases, call: Inst) {
    for index in 0..f.call_args(call).len() {
        let Some(&Attribute::Type(_, ty)) = f.param_attribute(call, index, AttrKind::ByVal) else { continue };
        let (argument, size) = (f.call_args(call)[index], f.fixed_size(ty).map(|_| f.ctx().size_of(ty)));
        let Some(Origin::Written(earlier, write, 0)) = origin(f, aliases, call, &bytes_at(f, argument, size), None)
        else {
            continue;
        };
        // Without `align`, the alignment is the target's choice.
        let is_aligned = f.param_has(call, index, AttrKind::Align)
            && f.param_align(earlier, 1).max(f.known_align(write.source)) >= f.param_align(call, index);
        let fits = write.copies && f.ty(write.source) == f.ty(argument) && is_aligned && !f.is_must_tail(call);
        if fits && source_is_intact(f, aliases, earlier, write, call) {
            redirect_argument(f, call, index, write.source);
            f.count(FORWARDED);
        }
    }
}
