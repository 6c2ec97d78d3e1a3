//! The contents of constant strings, and `strlen` with its kin.

use super::{Routine, Site, is_only_tested_for_zero, read};
use crate::prelude::*;
use crate::simplify::{constant_string, load_constant};

/// The most bytes of a constant that are looked at.
const MAX_BYTES: u64 = 4096;
/// The same for one that is no array of bytes, and is read a byte at a time.
const MAX_ASSEMBLED_BYTES: u64 = 256;

/// All the bytes from a pointer to the end of the constant that it points into.
pub(super) fn bytes(f: &mut Func, pointer: Value) -> Option<Vec<u8>> {
    let (base, offset, _) = f.strip_offsets(pointer);
    f.module.as_global(base).filter(|_| f.is_constant_object(base))?;
    let count = f.object_size(base)?.checked_sub(u64::try_from(offset).ok()?).filter(|&count| count <= MAX_BYTES)?;
    if let Some(bytes) = constant_string(f, pointer).filter(|bytes| bytes.len() as u64 == count) {
        return Some(bytes.to_vec());
    } else if count > MAX_ASSEMBLED_BYTES {
        return None;
    }
    let mut bytes = Vec::new();
    for index in 0..count {
        let byte = load_constant(f, pointer, index, Type::I8)?;
        bytes.push(f.int(byte)?.low_u64() as u8);
    }
    Some(bytes)
}

/// A constant string without the zero that ends it.
pub(super) fn string(f: &mut Func, pointer: Value) -> Option<Vec<u8>> {
    let mut bytes = bytes(f, pointer)?;
    bytes.truncate(bytes.iter().position(|&byte| byte == 0)?);
    Some(bytes)
}

/// The length of a constant string, or the common length of a choice of two.
pub(super) fn known_length(f: &mut Func, pointer: Value) -> Option<u64> {
    let Shape::Select(_, a, b) = f.shape(pointer) else { return length_in_units(f, pointer, 1) };
    let length = length_in_units(f, a, 1)?;
    (length_in_units(f, b, 1)? == length).then_some(length)
}

fn length_in_units(f: &mut Func, pointer: Value, unit: usize) -> Option<u64> {
    let bytes = bytes(f, pointer)?;
    bytes.chunks_exact(unit).position(|unit| unit.iter().all(|&byte| byte == 0)).map(|length| length as u64)
}

/// `strlen`, `strnlen` and `wcslen`.
pub(super) fn length(f: &mut Func, site: &Site) -> Option<Value> {
    let (pointer, limit) = (site.args[0], site.args.get(1).copied());
    let unit = match site.routine {
        Routine::Wcslen => {
            let size = f.ctx().md_as_int(f.module.flag("wchar_size")?)?.to_u64();
            size.filter(|size| matches!(size, 2 | 4))? as usize
        }
        _ => 1,
    };
    let reads_first = limit.is_none_or(|limit| f.is_non_zero(limit));
    if site.number(f, 1) == Some(0) {
        return Some(f.zero(site.ty));
    } else if let Some(length) = whole_length(f, pointer, unit, site.ty) {
        return Some(limit.map_or(length, |limit| f.call_intrinsic(Intrinsic::UMin, site.ty, &[length, limit])));
    } else if let Some(limit) = site.number(f, 1)
        && bytes(f, pointer).is_some_and(|unended| limit <= unended.len() as u64)
    {
        return Some(site.args[1]);
    } else if site.number(f, 1) == Some(1) || (reads_first && is_only_tested_for_zero(f, site.inst)) {
        let unit = f.module.ctx.int_type(8 * unit as u32);
        let first = read(f, pointer, unit);
        let is_long = f.icmp(Ne, first, 0);
        return Some(f.cast(ZExt, is_long, site.ty));
    } else if reads_first && unit == 1 {
        site.accesses(f, 0, 1);
    }
    None
}

fn whole_length(f: &mut Func, pointer: Value, unit: usize, ty: Type) -> Option<Value> {
    if let Some(length) = length_in_units(f, pointer, unit) {
        return Some(f.constant(ty, length as i64));
    } else if let Shape::Select(condition, a, b) = f.shape(pointer) {
        let (a, b) = (length_in_units(f, a, unit)?, length_in_units(f, b, unit)?);
        let a = f.constant(ty, a as i64);
        return Some(f.select(condition, a, b as i64));
    }
    // strlen(s + i) is strlen(s) - i, if that cannot start past the first zero.
    let (element, flags, operands) = f.as_gep(pointer)?;
    let &[base, index] = &operands[..] else { return None };
    let length = length_in_units(f, base, unit).filter(|_| f.fixed_size(element) == Some(unit as u64))?;
    let fills_object = flags.contains(Flags::INBOUNDS) && f.object_size(base) == Some((length + 1) * unit as u64);
    let stays_inside = f.range(index).is_some_and(|range| range.hull(false).1 <= length.into());
    if f.ty(index) != ty || !(fills_object || stays_inside) {
        return None;
    }
    Some(f.reversed(Sub, length as i64, index))
}
