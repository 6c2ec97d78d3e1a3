//! Writes what is known of a call's pointer arguments on the call, where it outlives the code that showed it.

use crate::prelude::*;

fn promise(f: &mut Func, call: Inst, index: usize, attribute: Attribute) {
    f.edit_call_attributes(call, |ctx, data| *data.param_mut(index) = ctx.with_attr(data.param(index), attribute));
}

fn promised_bytes(f: &Func, call: Inst, index: usize, kind: AttrKind) -> u64 {
    if let Some(&Attribute::Int(_, bytes)) = f.param_attribute(call, index, kind) { bytes } else { 0 }
}

pub(super) fn mark_non_null(f: &mut Func, call: Inst, index: usize) {
    if !f.param_has(call, index, AttrKind::NonNull) && !f.null_is_valid(f.call_args(call)[index]) {
        promise(f, call, index, Attribute::Flag(AttrKind::NonNull));
    }
}

/// Says that a call reads or writes through an argument, which is in an object with at least so many more bytes.
pub(super) fn accesses(f: &mut Func, call: Inst, index: usize, mut bytes: u64) {
    if bytes == 0 {
        return;
    } else if !f.param_has(call, index, AttrKind::NoUndef) {
        promise(f, call, index, Attribute::Flag(AttrKind::NoUndef));
    }
    mark_non_null(f, call, index);
    let is_non_null = f.param_has(call, index, AttrKind::NonNull);
    if is_non_null {
        bytes = bytes.max(promised_bytes(f, call, index, AttrKind::DereferenceableOrNull));
    }
    if (is_non_null || bytes > 1) && bytes > promised_bytes(f, call, index, AttrKind::Dereferenceable) {
        f.edit_call_attributes(call, |ctx, data| {
            let mut set = ctx.with_attr(data.param(index), Attribute::Int(AttrKind::Dereferenceable, bytes));
            if is_non_null {
                set = ctx.without_attr(set, AttrKind::DereferenceableOrNull);
            }
            *data.param_mut(index) = set;
        });
    }
}

/// The same for a length that need not be constant.
pub(super) fn accesses_block(f: &mut Func, call: Inst, index: usize, length: Value) {
    let number = |value| f.int(value).and_then(|int| int.to_u64());
    let least = match f.shape(length) {
        Shape::Select(_, a, b) => number(a).min(number(b)),
        _ => number(length),
    };
    let bytes = least.unwrap_or_else(|| f.is_non_zero(length).into());
    accesses(f, call, index, bytes);
}

/// Marks the arguments that cannot be null, and what a new object or a block that is written is known to be.
pub(super) fn visit(f: &mut Func, call: Inst) -> Option<Value> {
    let before = f[call].op;
    if let Some(write) = f.as_block_write(call) {
        if write.volatile {
            return None;
        }
        for (index, pointer) in [write.target, write.source].into_iter().enumerate().take(1 + usize::from(write.copies))
        {
            let align = f.known_align(pointer);
            if align > f.param_align(call, index) || !f.param_has(call, index, AttrKind::Align) {
                f.set_param_align(call, index, align);
            }
            accesses_block(f, call, index, write.length);
        }
    } else if f.is_pointer(call) {
        super::library::describe_new_object(f, call);
    }
    for index in 0..if f.is_long(call) { 0 } else { f.call_args(call).len() } {
        let argument = f.call_args(call)[index];
        if f.is_pointer(argument)
            && !f.param_has(call, index, AttrKind::NonNull)
            && f.here(&[argument]).is_non_zero(argument)
        {
            promise(f, call, index, Attribute::Flag(AttrKind::NonNull));
        }
    }
    (f[call].op != before).then_some(call.into())
}
