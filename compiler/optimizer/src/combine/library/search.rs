//! `strchr`, `memchr`, `strstr` and their kin.

use super::{
    Routine, Site, advanced, advanced_by, is_only_compared, is_only_tested_for_zero, read, size_constant, text,
};
use crate::prelude::*;

pub(super) fn visit(f: &mut Func, site: &Site) -> Option<Value> {
    if f.ctx().is_ptr(site.ty) && f.ty(site.args[0]) != site.ty {
        return None;
    }
    match site.routine {
        Routine::Strchr | Routine::Strrchr => character(f, site),
        Routine::Memchr | Routine::Memrchr => byte(f, site),
        Routine::Strstr => substring(f, site),
        _ => set(f, site),
    }
}

/// The address of what was found in the first argument, or null.
fn found(f: &mut Func, site: &Site, position: Option<usize>) -> Value {
    match position {
        Some(position) => advanced_by(f, site.args[0], position as u64),
        None => f.zero(site.ty),
    }
}

fn or_null(f: &mut Func, condition: Value, pointer: Value) -> Value {
    let null = f.zero(f.ty(pointer));
    f.select(condition, pointer, null)
}

/// The first argument if its first byte is the one that is sought, and otherwise null.
fn at_start(f: &mut Func, site: &Site) -> Value {
    let (first, wanted) = (read(f, site.args[0], Type::I8), f.cast(Trunc, site.args[1], Type::I8));
    let matches = f.icmp(Eq, first, wanted);
    or_null(f, matches, site.args[0])
}

fn character(f: &mut Func, site: &Site) -> Option<Value> {
    let (pointer, forwards) = (site.args[0], site.routine == Routine::Strchr);
    let wanted = f.int(site.args[1]).map(|wanted| wanted.low_u64() as u8);
    site.accesses(f, 0, 1);
    if forwards && !f.is_unused(site.inst) && is_only_compared(f, site.inst, |other| other == pointer) {
        return Some(at_start(f, site));
    } else if let Some((mut string, wanted)) = text::string(f, pointer).zip(wanted) {
        string.push(0);
        let is_wanted = |&byte: &u8| byte == wanted;
        let position = if forwards { string.iter().position(is_wanted) } else { string.iter().rposition(is_wanted) };
        return Some(found(f, site, position));
    } else if wanted == Some(0) {
        let length = site.call(f, Routine::Strlen, &[pointer])?;
        return Some(advanced(f, pointer, length));
    }
    let size = text::known_length(f, pointer)? + 1;
    let size = size_constant(f, size);
    site.call(f, if forwards { Routine::Memchr } else { Routine::Memrchr }, &[pointer, site.args[1], size])
}

fn byte(f: &mut Func, site: &Site) -> Option<Value> {
    let (pointer, length, forwards) = (site.args[0], site.args[2], site.routine == Routine::Memchr);
    let (size, is_non_empty) = (site.number(f, 2), f.is_non_zero(length));
    let asks_for_start = forwards && is_non_empty && is_only_compared(f, site.inst, |other| other == pointer);
    if size == Some(0) {
        return Some(f.zero(site.ty));
    } else if size == Some(1) || (asks_for_start && !f.is_unused(site.inst)) {
        return Some(at_start(f, site));
    } else if !forwards {
        site.accesses_block(f, 0, length);
    } else if is_non_empty {
        // It stops at the first match, so the length may be more than there is.
        site.accesses(f, 0, 1);
    }
    let mut bytes = text::bytes(f, pointer)?;
    if let Some(size) = size {
        if size > bytes.len() as u64 && !forwards {
            return None;
        }
        bytes.truncate(usize::try_from(size).ok()?);
    }
    let Some(wanted) = f.int(site.args[1]).map(|wanted| wanted.low_u64() as u8) else {
        return unknown_byte(f, site, &bytes);
    };
    let is_wanted = |&byte: &u8| byte == wanted;
    let (first, last) = (bytes.iter().position(is_wanted), bytes.iter().rposition(is_wanted));
    let Some(position) = (if forwards { first } else { last }) else { return Some(f.zero(site.ty)) };
    if !forwards && size.is_none() && first != last {
        return unknown_byte(f, site, &bytes);
    }
    let (address, null) = (found(f, site, Some(position)), f.zero(site.ty));
    let is_short = f.icmp(Ule, length, position as i64);
    Some(f.select(is_short, null, address))
}

/// A search of constant bytes that are one or two runs, or of which only success is asked.
fn unknown_byte(f: &mut Func, site: &Site, bytes: &[u8]) -> Option<Value> {
    let (pointer, length) = (site.args[0], site.args[2]);
    let runs: Vec<&[u8]> = bytes.chunk_by(|a, b| a == b).collect();
    let wanted = f.cast(Trunc, site.args[1], Type::I8);
    let matches_at = |f: &mut Func, position: usize| {
        let (equal, reached) =
            (f.icmp(Eq, wanted, i64::from(bytes[position] as i8)), f.icmp(Ugt, length, position as i64));
        f.short_circuit(And, reached, equal)
    };
    match (site.routine, runs.len()) {
        (_, 0) => Some(f.zero(site.ty)),
        (Routine::Memrchr, 1) => {
            let (matches, last) = (matches_at(f, 0), f.binary(Add, length, -1));
            let address = advanced(f, pointer, last);
            Some(or_null(f, matches, address))
        }
        (Routine::Memchr, 1 | 2) => {
            let mut result = f.zero(site.ty);
            if runs.len() == 2 {
                let (matches, address) = (matches_at(f, runs[0].len()), found(f, site, Some(runs[0].len())));
                result = f.select(matches, address, result);
            }
            let matches = matches_at(f, 0);
            Some(f.select(matches, pointer, result))
        }
        _ if f.int(length).is_some() && is_only_tested_for_zero(f, site.inst) => membership(f, site, bytes),
        _ => None,
    }
}

/// Tests one bit of a word that has a bit for each of the bytes.
fn membership(f: &mut Func, site: &Site, bytes: &[u8]) -> Option<Value> {
    let width = (u32::from(*bytes.iter().max()?) + 1).next_power_of_two().max(8);
    if f.is_marked(AttrKind::OptSize) || !f.ctx().layout().native_widths.iter().any(|&native| native >= width) {
        return None;
    }
    let members = bytes.iter().fold(Int::zero(width), |all, &byte| all.or(&Int::one(width).shl(byte.into())));
    let word = f.module.ctx.int_type(width);
    let wanted = f.resize(ZExt, site.args[1], word);
    let wanted = f.binary(And, wanted, Int::low_bits(width, 8));
    let (is_small, bit) = (f.icmp(Ult, wanted, i64::from(width)), f.reversed(Shl, 1, wanted));
    let masked = f.binary(And, bit, members);
    let is_set = f.icmp(Ne, masked, 0);
    let is_member = f.select(is_small, is_set, false);
    Some(f.cast(IntToPtr, is_member, site.ty))
}

fn substring(f: &mut Func, site: &Site) -> Option<Value> {
    let (haystack, needle) = (site.args[0], site.args[1]);
    match (text::string(f, haystack), text::string(f, needle).as_deref()) {
        _ if haystack == needle => Some(haystack),
        (_, Some([])) => Some(haystack),
        (Some(whole), Some(part)) => Some(found(f, site, whole.windows(part.len()).position(|at| at == part))),
        (_, Some(&[single])) => find_character(f, site, single),
        _ if !f.is_unused(site.inst) && is_only_compared(f, site.inst, |other| other == haystack) => {
            let length = site.call(f, Routine::Strlen, &[needle])?;
            let order = site.call(f, Routine::Strncmp, &[haystack, needle, length]);
            let Some(order) = order else {
                f.discard(length.as_inst()?);
                return None;
            };
            let is_prefix = f.icmp(Eq, order, 0);
            Some(or_null(f, is_prefix, haystack))
        }
        _ => {
            site.accesses(f, 0, 1);
            site.accesses(f, 1, 1);
            None
        }
    }
}

fn find_character(f: &mut Func, site: &Site, character: u8) -> Option<Value> {
    let int = f.module.ctx.int_type(super::routines::int_width(f));
    let character = f.constant(int, i64::from(character));
    site.call(f, Routine::Strchr, &[site.args[0], character])
}

/// `strpbrk`, `strspn` and `strcspn`.
fn set(f: &mut Func, site: &Site) -> Option<Value> {
    let (string, members) = (text::string(f, site.args[0]), text::string(f, site.args[1]));
    match (site.routine, string.as_deref(), members.as_deref()) {
        (_, Some([]), _) | (Routine::Strpbrk | Routine::Strspn, _, Some([])) => Some(f.zero(site.ty)),
        (Routine::Strpbrk, Some(string), Some(members)) => {
            Some(found(f, site, string.iter().position(|byte| members.contains(byte))))
        }
        (routine, Some(string), Some(members)) => {
            let span = string.iter().take_while(|byte| members.contains(byte) == (routine == Routine::Strspn));
            Some(f.constant(site.ty, span.count() as i64))
        }
        (Routine::Strpbrk, _, Some(&[single])) => find_character(f, site, single),
        (Routine::Strcspn, _, Some([])) => site.call(f, Routine::Strlen, &[site.args[0]]),
        _ => None,
    }
}
