//! Integer quotients and remainders.

use super::binary::are_opposites;
use super::{Site, compare};
use crate::analysis::values::with_bound;
use crate::prelude::*;

pub(super) fn simplify(f: &mut Func, op: BinaryOp, flags: Flags, a: Value, b: Value, site: Site) -> Option<Value> {
    let (signed, is_quotient) = (matches!(op, SDiv | SRem), matches!(op, SDiv | UDiv));
    let (zero, one) = (f.constant_like(a, 0), f.constant_like(a, 1));
    let answer = |quotient, remainder| Some(if is_quotient { quotient } else { remainder });
    let greatest_divisor = site.place(f).bit_bounds(b).1;
    if f.is_undef(b) || greatest_divisor.is_zero() {
        return Some(f.poison(f.ty(a)));
    } else if f.is_undef(a) || f.is_zero(a) {
        return Some(zero);
    } else if a == b {
        return answer(one, zero);
    } else if greatest_divisor.is_one() {
        return answer(a, zero);
    }
    if flags.contains(Flags::EXACT)
        && let Some(divisor) = f.int(b)
    {
        let set = f.anywhere().bit_bounds(a).0;
        if set.trailing_zeros() < divisor.trailing_zeros() {
            return Some(f.poison(f.ty(a)));
        }
        // A product that wrapped in the other sense is off by a power of two, which any other divisor leaves a rest of.
        if let Some(x) = f
            .partner(a, Mul, b)
            .filter(|_| f.has(a, no_wrap(!signed)) && !divisor.abs().is_power_of_two() && !divisor.is_negative())
        {
            return Some(x);
        }
    }
    // (x * y) / y is x, if the product does not wrap, as it cannot if x is a quotient by y.
    let divides_by_b = |x| f.operands_of(x, if signed { SDiv } else { UDiv }).is_some_and(|operands| operands.1 == b);
    if let Some(x) = f.partner(a, Mul, b).filter(|&x| f.has(a, no_wrap(signed)) || divides_by_b(x)) {
        return answer(x, zero);
    } else if signed && are_opposites(f, a, b, if is_quotient { Flags::NSW } else { Flags::empty() }) {
        return answer(f.constant_like(a, -1), zero);
    } else if !is_quotient && is_multiple(f, signed, a, b) {
        return Some(zero);
    }
    let is_reduced = f.operands_of(a, if signed { SRem } else { URem }).is_some_and(|operands| operands.1 == b);
    if is_reduced || is_smaller(f, signed, a, b, site) { answer(zero, a) } else { None }
}

fn is_multiple(f: &mut Func, signed: bool, a: Value, b: Value) -> bool {
    match f.shape(a) {
        // The divisor is -1, or else zero.
        _ if signed && f.sign_bits(b) == f.width(b) => true,
        _ if !f.has(a, no_wrap(signed)) => false,
        Shape::Binary(Shl, x, _) => x == b,
        Shape::Binary(Mul, _, factor) => {
            let remainder = Op::Binary(if signed { SRem } else { URem });
            super::fold_constants(f, remainder, Flags::empty(), f.ty(a), &[factor, b])
                .is_some_and(|rest| rest == f.zero(f.ty(a)))
        }
        _ => false,
    }
}

/// Whether the dividend is nearer to zero than the divisor.
fn is_smaller(f: &Func, signed: bool, a: Value, b: Value, site: Site) -> bool {
    if !signed {
        return compare::decide(f, Ult, a, b, site.inner().unwrap_or(site)) == Some(true);
    } else if f.is_int(b, Int::is_signed_min) {
        return compare::decide(f, Ne, a, b, site.innermost()) == Some(true);
    }
    with_bound!(f.width(a), N => {
        let magnitudes = |value| site.place(f).run::<N>(value).map(|range| range.magnitudes());
        magnitudes(a).zip(magnitudes(b)).is_some_and(|(dividend, divisor)| dividend.1 < divisor.0)
    })
}
