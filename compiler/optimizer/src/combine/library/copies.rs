//! `strcpy`, `strcat`, `mempcpy` and their kin, which become `llvm.memcpy` where the length is known.

use super::{Routine, Site, advanced, advanced_by, block_call, copy, read, size_constant, text, write_byte};
use crate::prelude::*;

pub(super) fn visit(f: &mut Func, site: &Site) -> Option<Value> {
    let (target, source) = (site.args[0], site.args[1]);
    match site.routine {
        Routine::Memcpy | Routine::Memmove | Routine::Memset | Routine::Mempcpy => Some(block(f, site, site.routine)),
        Routine::Bcopy => {
            block_call(f, site, Intrinsic::Memmove, [source, target, site.args[2]]);
            Some(source)
        }
        Routine::Memccpy => until_byte(f, site),
        Routine::Strcpy | Routine::Stpcpy => whole(f, site),
        Routine::Strncpy | Routine::Stpncpy => padded(f, site),
        Routine::Strcat | Routine::Strncat => append(f, site),
        Routine::Strlcpy => {
            let size = site.number(f, 2);
            site.accesses(f, 1, 1);
            if f.is_non_zero(site.args[2]) {
                site.accesses(f, 0, 1);
            }
            let length = text::known_length(f, source)?;
            truncated(f, site, source, length, size?);
            Some(f.constant(site.ty, length as i64))
        }
        _ => None,
    }
}

/// What a function on blocks does with a call's first three arguments, as an intrinsic.
pub(super) fn block(f: &mut Func, site: &Site, routine: Routine) -> Value {
    let (target, length) = (site.args[0], site.args[2]);
    let (intrinsic, source) = match routine {
        Routine::Memset => (Intrinsic::Memset, f.cast(Trunc, site.args[1], Type::I8)),
        Routine::Memmove => (Intrinsic::Memmove, site.args[1]),
        _ => (Intrinsic::Memcpy, site.args[1]),
    };
    block_call(f, site, intrinsic, [target, source, length]);
    if routine == Routine::Mempcpy { advanced(f, target, length) } else { target }
}

/// Copies as much of a string to the first argument as fits in `size` bytes with a zero after it.
pub(super) fn truncated(f: &mut Func, site: &Site, source: Value, length: u64, size: u64) {
    if size > length {
        copy(f, site, site.args[0], source, length + 1);
    } else if size > 0 {
        copy(f, site, site.args[0], source, size - 1);
        let (end, zero) = (advanced_by(f, site.args[0], size - 1), f.zero(Type::I8));
        write_byte(f, end, zero);
    }
}

fn whole(f: &mut Func, site: &Site) -> Option<Value> {
    let (target, source, returns_end) = (site.args[0], site.args[1], site.routine == Routine::Stpcpy);
    if let Some(length) = text::known_length(f, source) {
        copy(f, site, target, source, length + 1);
        return Some(advanced_by(f, target, if returns_end { length } else { 0 }));
    } else if returns_end && f.is_unused(site.inst) {
        return site.call(f, Routine::Strcpy, &[target, source]);
    } else if target == source && returns_end {
        let length = site.call(f, Routine::Strlen, &[source])?;
        return Some(advanced(f, target, length));
    } else if target == source {
        return Some(target);
    } else if !returns_end {
        site.accesses(f, 0, 1);
        site.accesses(f, 1, 1);
    }
    None
}

/// `strncpy` and `stpncpy`, which fill the rest with zeros.
fn padded(f: &mut Func, site: &Site) -> Option<Value> {
    let (target, source, returns_end) = (site.args[0], site.args[1], site.routine == Routine::Stpncpy);
    if f.is_non_zero(site.args[2]) {
        site.accesses(f, 0, 1);
        site.accesses(f, 1, 1);
    }
    let length = text::known_length(f, source);
    let zero = f.zero(Type::I8);
    match (site.number(f, 2), length) {
        (Some(0), _) => Some(target),
        (Some(1), _) => {
            let first = read(f, source, Type::I8);
            write_byte(f, target, first);
            let (is_empty, next) = (f.icmp(Eq, first, 0), advanced_by(f, target, returns_end.into()));
            Some(f.select(is_empty, target, next))
        }
        (_, Some(0)) => {
            block_call(f, site, Intrinsic::Memset, [target, zero, site.args[2]]);
            Some(target)
        }
        (Some(size), Some(length)) => {
            copy(f, site, target, source, size.min(length + 1));
            if size > length + 1 {
                let (rest, count) = (advanced_by(f, target, length + 1), size_constant(f, size - length - 1));
                block_call(f, site, Intrinsic::Memset, [rest, zero, count]);
            }
            Some(advanced_by(f, target, if returns_end { size.min(length) } else { 0 }))
        }
        (None, Some(length)) => {
            site.accesses(f, 1, if f.is_non_zero(site.args[2]) { length + 1 } else { 0 });
            None
        }
        _ => None,
    }
}

fn append(f: &mut Func, site: &Site) -> Option<Value> {
    let (target, source) = (site.args[0], site.args[1]);
    site.accesses(f, 0, 1);
    if site.args.get(2).is_none_or(|&limit| f.is_non_zero(limit)) {
        site.accesses(f, 1, 1);
    }
    let limit = if site.routine == Routine::Strcat { u64::MAX } else { site.number(f, 2)? };
    let length = if limit == 0 { 0 } else { text::known_length(f, source)? };
    if length > limit {
        site.accesses(f, 1, length + 1);
        return None;
    } else if length > 0 {
        let start = site.call(f, Routine::Strlen, &[target])?;
        let end = advanced(f, target, start);
        let end = f.named(end, "endptr");
        copy(f, site, end, source, length + 1);
    }
    Some(target)
}

fn until_byte(f: &mut Func, site: &Site) -> Option<Value> {
    let (target, source, size) = (site.args[0], site.args[1], site.number(f, 3)?);
    if size == 0 {
        return Some(f.zero(site.ty));
    }
    let (bytes, last) = (text::bytes(f, source)?, f.int(site.args[2])?.low_u64() as u8);
    let count = bytes.iter().position(|&byte| byte == last).map(|at| at as u64 + 1).filter(|&count| count <= size);
    if count.is_none() && size > bytes.len() as u64 {
        return None;
    }
    copy(f, site, target, source, count.unwrap_or(size));
    Some(match count {
        Some(count) => advanced_by(f, target, count),
        None => f.zero(site.ty),
    })
}
