//! Comparisons of pointers.

use flint_ir::eval::int_compare;

use crate::analysis::place::Place;
use crate::ir::calls::is_interposable;
use crate::prelude::*;

/// The outcome of comparing two pointers, or two vectors of them.
pub(super) fn compare(place: Place, predicate: IntPredicate, a: Value, b: Value) -> Option<bool> {
    let f = place.func();
    if predicate.is_signed() {
        return None;
    } else if f.is_zero(a) != f.is_zero(b) {
        let (predicate, pointer) = if f.is_zero(a) { (predicate.swapped(), b) } else { (predicate, a) };
        let is_block =
            pointer.as_const().is_some_and(|at| matches!(f.ctx().constant(at), ConstantKind::BlockAddress(..)));
        let is_decided = matches!(predicate, Ult | Uge) || is_block || place.is_non_zero(pointer);
        return is_decided.then(|| predicate.holds_for(std::cmp::Ordering::Greater));
    } else if !f.is_pointer(a) {
        return None;
    }
    let ((x, first, first_flags), (y, second, second_flags)) = (base_and_offset(f, a), base_and_offset(f, b));
    let in_bounds = (first_flags & second_flags).contains(Flags::INBOUNDS);
    if x == y {
        return (predicate.is_equality() || in_bounds).then(|| predicate.holds_for(first.cmp(&second)));
    } else if !predicate.is_equality() {
        return None;
    }
    let differ = are_apart(f, (x, first), (y, second))
        || (in_bounds && (is_heap_against_static(f, x, y) || is_heap_against_static(f, y, x)))
        || (a.as_inst().is_some() && place.are_unequal(a, b));
    differ.then_some(predicate == Ne)
}

/// Like `strip_offsets`, but also through calls that return their argument.
fn base_and_offset(f: &Func, pointer: Value) -> (Value, i64, Flags) {
    let (mut base, mut offset, mut flags) = f.strip_offsets(pointer);
    for _ in 0..4 {
        let Some(argument) = base.as_inst().and_then(|call| f.returned_argument(call)) else { break };
        let (inner, more, inner_flags) = f.strip_offsets(argument);
        let unused = 64_u32.saturating_sub(f.index_width(base));
        (base, offset, flags) = (inner, offset.wrapping_add(more) << unused >> unused, flags & inner_flags);
    }
    (base, offset, flags)
}

/// Whether offsets from two different objects cannot meet, since one object would have to start inside the other.
fn are_apart(f: &Func, (x, first): (Value, i64), (y, second): (Value, i64)) -> bool {
    let is_local = f.is_frame_object(x) || f.is_frame_object(y);
    let size = |object| {
        let Some(id) = f.module.as_global(object) else {
            let least = match f.op(object) {
                Some(Op::Alloca { ty, .. }) if f.ctx().is_scalable(ty) && f.is_one(f.operand(object.as_inst()?, 0)) => {
                    Some(1)
                }
                _ => f.object_size(object),
            };
            return least.filter(|_| f.is_frame_object(object));
        };
        let global = &f.module.globals[id];
        // The linker may make two globals one, but never a global and a part of the frame.
        let may_merge = is_interposable(f.module, id) || global.unnamed_addr == Some(flint_ir::UnnamedAddr::Global);
        if may_merge && !is_local {
            return None;
        } else if global.function().is_some() || (global.variable().is_some() && may_merge) {
            return Some(1);
        }
        global.variable().and_then(|_| f.fixed_size(global.value_type))
    };
    let Some((x_size, y_size)) = size(x).zip(size(y)).filter(|sizes| sizes.0 > 0 && sizes.1 > 0) else { return false };
    if !is_local {
        // The end of one global may be the start of the next, or of padding.
        let is_inside = |offset, size| u64::try_from(offset).is_ok_and(|offset| offset < size);
        return is_inside(first, x_size) && is_inside(second, y_size);
    }
    let distance = i128::from(first) - i128::from(second);
    -i128::from(y_size) < distance && distance < i128::from(x_size)
}

/// Whether one pointer is to fresh memory from an allocator, and the other to storage that no allocator hands out.
fn is_heap_against_static(f: &Func, heap: Value, other: Value) -> bool {
    let is_fresh = |object: &Value| object.as_inst().is_some() && f.value_has(*object, AttrKind::NoAlias);
    if !is_fresh(&heap) && !matches!(f.op(heap), Some(Op::Select | Op::Phi)) {
        return false;
    }
    let is_static = |&object: &Value| match f.module.as_global(object).map(|id| &f.module.globals[id]) {
        // A symbol that another module can define may be at any address.
        Some(global) => {
            let is_private =
                global.is_implicitly_dso_local() || global.unnamed_addr == Some(flint_ir::UnnamedAddr::Global);
            is_private && global.thread_local.is_none() && f.is_non_null(object)
        }
        None => object.as_inst().map_or(f.value_has(object, AttrKind::ByVal), |inst| f.is_static_alloca(inst)),
    };
    f.underlying_objects(heap).is_some_and(|objects| objects.iter().all(is_fresh))
        && f.underlying_objects(other).is_some_and(|objects| objects.iter().all(is_static))
}

/// Compares constant pointers, or integers made from them.
pub(super) fn compare_constants(f: &Func, predicate: IntPredicate, a: Value, b: Value) -> Option<bool> {
    let pointer_bits = |pointer| f.ctx().bits_of(f.ty(pointer)) as u32;
    let as_pointer = |value| f.source_of(value, PtrToInt).filter(|&pointer| f.width(value) == pointer_bits(pointer));
    let as_number = |value| match f.is_zero(value) {
        true => Some(Int::zero(pointer_bits(value))),
        false => Some(f.int(f.source_of(value, IntToPtr)?)?.zext_or_trunc(pointer_bits(value))),
    };
    match (as_pointer(a), as_pointer(b)) {
        _ if f.is_vector(a) => None,
        (Some(a), Some(b)) if f.ty(a) == f.ty(b) => compare(f.anywhere(), predicate, a, b),
        (Some(a), None) if f.is_zero(b) => {
            (!predicate.is_signed() && f.is_non_null(a)).then(|| predicate.holds_for(std::cmp::Ordering::Greater))
        }
        _ if !f.is_pointer(a) => None,
        _ if let Some((a, b)) = as_number(a).zip(as_number(b)) => Some(int_compare(predicate, &a, &b)),
        _ => compare(f.anywhere(), predicate, a, b),
    }
}
