//! What is known of the result of an allocator, and reallocations that need not happen.

use super::{Routine, Site, routine_of, text};
use crate::prelude::*;

pub(super) fn visit(f: &mut Func, site: &Site) -> Option<Value> {
    let first = site.args[0];
    match site.routine {
        Routine::Realloc if f.is_zero(first) => {
            let ty = f.signature_for(site.ty, &site.args[1..]);
            let fresh = super::call_by_name(f, site.inst, b"malloc", ty, &site.args[1..])?;
            Some(f.named(fresh, "malloc"))
        }
        Routine::Strndup if text::known_length(f, first)? <= site.number(f, 1)? => {
            site.call(f, Routine::Strdup, &[first])
        }
        // What is moved only to be freed can be freed where it is.
        Routine::Free if f.has_one_use(first) && routine_of(f, first.as_inst()?) == Some(Routine::Realloc) => {
            let moved = first.as_inst()?;
            let (old, size) = (f.call_args(moved)[0], f.call_args(moved)[1]);
            if f.ty(old) != f.ty(first) || !f.is_non_zero(size) {
                return None;
            }
            let ty = f[site.inst].op.call()?.ty;
            let freed = super::call_by_name(f, site.inst, b"free", ty, &[old])?;
            f.discard(moved);
            Some(freed)
        }
        _ => None,
    }
}

/// The size and the alignment that a call asks an allocator for, where they are constant.
fn request(f: &mut Func, call: Inst) -> Option<(Option<u64>, Option<u64>)> {
    let number = |f: &Func, index: u64| f.int(*f.call_args(call).get(index as usize)?)?.to_u64();
    if let Some(positions) = f.call_number(call, AttrKind::AllocSize) {
        let (size, count) = (positions >> 32, positions & u64::from(u32::MAX));
        let count = if count == u64::from(u32::MAX) { Some(1) } else { number(f, count) };
        let align = (0..f.call_args(call).len()).find(|&index| f.param_has(call, index, AttrKind::AllocAlign));
        let size = number(f, size).zip(count).and_then(|(size, count)| size.checked_mul(count));
        return Some((size, align.and_then(|index| number(f, index as u64))));
    }
    if let Some((_, rest)) = operator(f, call, b'n') {
        return Some((number(f, 0), number(f, 1).filter(|_| rest.starts_with(b"St11"))));
    }
    Some(match routine_of(f, call)? {
        Routine::Malloc => (number(f, 0), None),
        Routine::Calloc => (number(f, 0)?.checked_mul(number(f, 1)?), None),
        Routine::Realloc => (number(f, 1), None),
        Routine::AlignedAlloc | Routine::Memalign => (number(f, 1), number(f, 0)),
        Routine::Strdup => (Some(text::known_length(f, f.call_args(call)[0])? + 1), None),
        _ => return None,
    })
}

/// Writes the size and the alignment of a new object on the call that makes it.
pub(in crate::combine) fn describe_new_object(f: &mut Func, call: Inst) {
    let Some((size, align)) = request(f, call) else { return };
    let is_non_null = f.value_has(call.into(), AttrKind::NonNull);
    let extent = if is_non_null { AttrKind::Dereferenceable } else { AttrKind::DereferenceableOrNull };
    let size = size.filter(|&size| size > 0 && Int::new(64, size).active_bits() < f.index_width(call.into()));
    let align = align.filter(|&align| align.is_power_of_two() && align < 1 << 32);
    for (kind, number) in [(extent, size), (AttrKind::Align, align)] {
        let Some(number) = number else { continue };
        if !matches!(f.value_attribute(call.into(), kind), Some(&Attribute::Int(_, known)) if known >= number) {
            f.edit_call_attributes(call, |ctx, data| data.ret = ctx.with_attr(data.ret, Attribute::Int(kind, number)));
        }
    }
}

/// For C++'s `new` (`n`) or `delete` (`d`): whether it is for an array, and its mangled parameters after the first.
fn operator<'a>(f: &'a Func, call: Inst, kind: u8) -> Option<(bool, &'a [u8])> {
    let (is_array, rest) = match (kind, f.module.globals[f.direct_callee(call)?].name()) {
        (b'n', [b'_', b'Z', b'n', shape @ (b'w' | b'a'), b'm' | b'j', rest @ ..]) if f.is_pointer(call) => {
            (*shape == b'a', rest)
        }
        (b'd', [b'_', b'Z', b'd', shape @ (b'l' | b'a'), b'P', b'v', rest @ ..]) => {
            (*shape == b'a', rest.strip_prefix(b"m").or(rest.strip_prefix(b"j")).unwrap_or(rest))
        }
        _ => return None,
    };
    let is_standard = matches!(rest, b"" | b"RKSt9nothrow_t" | b"St11align_val_t" | b"St11align_val_tRKSt9nothrow_t");
    (is_standard && super::is_allowed(f, call)).then_some((is_array, rest))
}

/// Whether a call is one of `operator new` that may be left out.
pub(in crate::combine) fn is_new(f: &Func, call: Inst) -> bool {
    operator(f, call, b'n').is_some()
}

/// Whether a call is the `operator delete` that goes with a `new`.
pub(in crate::combine) fn deletes(f: &Func, call: Inst, new: Inst) -> bool {
    let kinds = operator(f, call, b'd').zip(operator(f, new, b'n'));
    f[call].ty == Type::VOID && kinds.is_some_and(|(delete, new)| delete.0 == new.0)
}
