//! `strcmp`, `strncmp`, `memcmp` and `bcmp`.

use super::{Routine, Site, is_only_tested_for_zero, read, size_constant, text};
use crate::prelude::*;

pub(super) fn visit(f: &mut Func, site: &Site) -> Option<Value> {
    let (a, b, size) = (site.args[0], site.args[1], site.number(f, 2));
    if a == b || size == Some(0) {
        return Some(f.zero(site.ty));
    } else if let Some(order) = of_constants(f, site) {
        return Some(order);
    } else if size == Some(1) {
        let (a, b) = (first_byte(f, a, site.ty), first_byte(f, b, site.ty));
        return Some(f.flagged(Sub, Flags::NSW, a, b));
    } else if matches!(site.routine, Routine::Strcmp | Routine::Strncmp) {
        return strings(f, site);
    } else if let Some(size @ (2 | 4 | 8)) = size
        && (site.routine == Routine::Bcmp || is_only_tested_for_zero(f, site.inst))
        && f.ctx().layout().native_widths.iter().any(|&native| u64::from(native) >= 8 * size)
    {
        let word = f.module.ctx.int_type(8 * size as u32);
        let (a, b) = (read(f, a, word), read(f, b, word));
        let differs = f.icmp(Ne, a, b);
        return Some(f.cast(ZExt, differs, site.ty));
    }
    site.accesses_block(f, 0, site.args[2]);
    site.accesses_block(f, 1, site.args[2]);
    None
}

fn first_byte(f: &mut Func, pointer: Value, ty: Type) -> Value {
    let byte = read(f, pointer, Type::I8);
    f.cast(ZExt, byte, ty)
}

/// Two constants compare as their first difference does, if the length reaches it.
fn of_constants(f: &mut Func, site: &Site) -> Option<Value> {
    let (a, b) = (text::bytes(f, site.args[0])?, text::bytes(f, site.args[1])?);
    let stops_at_zero = matches!(site.routine, Routine::Strcmp | Routine::Strncmp);
    // To go past the end of either would be undefined.
    let Some(position) = a.iter().zip(&b).position(|(x, y)| x != y || (stops_at_zero && *x == 0)) else {
        return Some(f.zero(site.ty));
    };
    let order = f.constant(site.ty, a[position].cmp(&b[position]) as i64);
    let Some(&length) = site.args.get(2) else { return Some(order) };
    let reaches = f.icmp(Ugt, length, position as i64);
    Some(f.select(reaches, order, 0))
}

fn strings(f: &mut Func, site: &Site) -> Option<Value> {
    let (a, b) = (site.args[0], site.args[1]);
    if site.args.get(2).is_some_and(|&limit| !f.is_non_zero(limit)) {
        return None;
    }
    site.accesses(f, 0, 1);
    site.accesses(f, 1, 1);
    let limit = if site.routine == Routine::Strcmp { u64::MAX } else { site.number(f, 2)? };
    let lengths = [text::known_length(f, a), text::known_length(f, b)];
    for (index, length) in lengths.into_iter().enumerate() {
        if let Some(length) = length {
            site.accesses(f, index, length + 1);
        }
    }
    // `memcmp` may read all of its length, where `strcmp` stops at the first difference.
    let may_read = |f: &Func, pointer: Value, length: u64| {
        let (base, offset, _) = f.strip_offsets(pointer);
        let end = u64::try_from(offset).ok().map(|offset| offset + limit.min(length + 1));
        let is_against_zero = |user| matches!(f.shape(user), Shape::ICmp(_, _, zero) if f.is_zero(zero));
        end.is_some_and(|end| end <= f.dereferenceable_bytes(base))
            && f.users(site.inst).all(is_against_zero)
            && !f.is_marked(AttrKind::SanitizeMemory)
    };
    let length = match lengths {
        [_, Some(0)] => return Some(first_byte(f, a, site.ty)),
        [Some(0), _] => {
            let byte = first_byte(f, b, site.ty);
            return Some(f.neg(byte));
        }
        [Some(first), Some(second)] => first.min(second),
        [None, Some(length)] if may_read(f, a, length) => length,
        [Some(length), None] if may_read(f, b, length) => length,
        _ => return None,
    };
    let size = size_constant(f, limit.min(length + 1));
    site.call(f, Routine::Memcmp, &[a, b, size])
}
