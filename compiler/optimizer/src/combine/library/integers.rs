//! `ffs`, the tests of characters, and numbers read from constant strings.

use super::{Routine, Site, advanced_by, text};
use crate::prelude::*;

pub(super) fn visit(f: &mut Func, site: &Site) -> Option<Value> {
    let x = site.args[0];
    let test = match site.routine {
        Routine::Toascii => return Some(f.binary(And, x, 0x7f)),
        Routine::Isascii => f.icmp(Ult, x, 0x80),
        Routine::Isdigit => {
            let digit = f.binary(Add, x, -i64::from(b'0'));
            f.icmp(Ult, digit, 10)
        }
        Routine::Ffs | Routine::Ffsl | Routine::Ffsll => {
            let zeros = f.call_intrinsic(Intrinsic::Cttz, f.ty(x), &[x, Constant::TRUE.into()]);
            let position = f.binary(Add, zeros, 1);
            let (position, has_bit) = (f.resize(ZExt, position, site.ty), f.icmp(Ne, x, 0));
            return Some(f.select(has_bit, position, 0));
        }
        _ => return conversion(f, site),
    };
    Some(f.cast(ZExt, test, site.ty))
}

fn conversion(f: &mut Func, site: &Site) -> Option<Value> {
    let end = site.args.get(1).copied().filter(|&end| !f.is_zero(end));
    if end.is_none() && site.args.len() > 1 && !f.param_has(site.inst, 0, AttrKind::Captures) {
        f.edit_call_attributes(site.inst, |ctx, data| {
            *data.param_mut(0) = ctx.with_attr(data.param(0), Attribute::NO_CAPTURE);
        });
    }
    if f.ctx().is_float(site.ty) || end.is_some_and(|end| !f.is_non_null(end)) {
        return None;
    }
    let base = if site.args.len() == 1 { 10 } else { site.number(f, 2)? };
    let string = text::string(f, site.args[0])?;
    let (number, width) = (parse(&string, u32::try_from(base).ok()?)?, f.type_width(site.ty));
    let is_in_range = match site.routine {
        Routine::Strtoul | Routine::Strtoull => number.unsigned_abs() >> width == 0,
        _ => matches!(number >> (width - 1), 0 | -1),
    };
    if !is_in_range {
        return None;
    } else if let Some(end) = end {
        let last = advanced_by(f, site.args[0], string.len() as u64);
        f.store(last, end, Access::plain(f.ctx().align_of(f.ty(last))));
    }
    Some(f.constant(site.ty, Int::from_u128(width, number as u128)))
}

/// The number that is all of a string. Libraries differ in what else they accept, and in when they set `errno`.
fn parse(string: &[u8], base: u32) -> Option<i128> {
    let start = string.iter().position(|byte| !b" \t\n\x0b\x0c\r".contains(byte))?;
    let (sign, rest) = match &string[start..] {
        [b'-', rest @ ..] => (-1, rest),
        [b'+', rest @ ..] | rest => (1, rest),
    };
    let (base, digits) = match (base, rest) {
        (0 | 16, [b'0', b'x' | b'X', digits @ ..]) => (16, digits),
        (0, [b'0', ..]) => (8, rest),
        (0, _) => (10, rest),
        (2..=36, _) => (base, rest),
        _ => return None,
    };
    let mut number: Option<i128> = None;
    for &digit in digits {
        let digit = char::from(digit).to_digit(base)?;
        number = Some(number.unwrap_or(0).checked_mul(base.into())?.checked_add(digit.into())?);
    }
    Some(sign * number?)
}
