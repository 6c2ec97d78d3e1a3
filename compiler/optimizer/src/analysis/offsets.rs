//! Compares two accesses whose addresses have one base, by the gap between them.

use super::address::{Address, Index};
use super::alias::{Alias, Location, Size};
use crate::prelude::*;

pub(super) fn compare(f: &Func, a: &Location, b: &Location) -> Alias {
    let gap = b.address.minus(&a.address);
    if gap.terms.is_empty() && gap.offset == 0 {
        return Alias::Must;
    } else if a.size == Size::Anywhere || b.size == Size::Anywhere {
        return Alias::May;
    }
    let (first, second) = (a.size.exact().map(i128::from), b.size.exact().map(i128::from));
    let is_clear =
        |(min, max): (i128, i128)| first.is_some_and(|size| min >= size) || second.is_some_and(|size| max <= -size);
    let sizes = first.zip(second);
    if gap.terms.is_empty() {
        let overlap = if sizes.is_some() { Alias::Partial(Some(gap.offset)) } else { Alias::May };
        return if is_clear((gap.offset.into(), gap.offset.into())) { Alias::No } else { overlap };
    }
    // A gap of more than half the address space comes at the first access from below.
    let is_clear_around = |(min, max): (i128, i128)| {
        let half = 1 << (gap.width().min(64) - 1);
        let stops_short = sizes.is_some_and(|(first, second)| min >= first && max <= 2 * half - second);
        stops_short || (-half <= min && max < half && is_clear((min, max)))
    };
    let is_apart = sizes.is_some_and(|sizes| are_interleaved(f, &gap, sizes) || is_a_step_away(f, &gap, sizes))
        || lies_beyond(a, &b.address)
        || lies_beyond(b, &a.address)
        || gap.bounds(f).is_some_and(is_clear_around);
    let covers_object =
        |access: &Location| access.size.exact().is_some_and(|size| f.object_size(access.address.base) == Some(size));
    if is_apart {
        Alias::No
    } else if sizes.is_some() && (covers_object(a) || covers_object(b)) {
        Alias::Partial(None)
    } else {
        Alias::May
    }
}

/// Whether the gap is a phase plus a multiple of a period, and the two accesses fit side by side in that period.
fn are_interleaved(f: &Func, gap: &Address, (first, second): (i128, i128)) -> bool {
    let fit =
        |phase: i128, period: i128| phase.rem_euclid(period) >= first && period - phase.rem_euclid(period) >= second;
    // The period need not be a power of two if nothing wraps.
    if gap.is_exact() {
        let period = gap.terms.iter().fold(0, |all, term| gcd(all, term.1.unsigned_abs()));
        if fit(gap.offset.into(), period.into()) {
            return true;
        }
    }
    let mut sum = Congruence { constant: gap.offset, bits: gap.width().min(64), leaves: List::new() };
    for &(index, scale) in &gap.terms {
        sum.add(f, index.value, scale, 4);
    }
    sum.forget_leaves(f);
    fit(sum.constant.into(), 1 << sum.bits)
}

/// A sum as far as its lowest `bits` go. There it does not matter how an index is extended or whether it wraps.
struct Congruence {
    constant: i64,
    bits: u32,
    leaves: List<(Value, i64)>,
}

impl Congruence {
    fn add(&mut self, f: &Func, value: Value, scale: i64, depth: u32) {
        self.bits = self.bits.min(f.width(value).saturating_add(scale.trailing_zeros()));
        let constant = |value| f.int(value).map(|int| int.low_i64());
        if let Some(number) = constant(value) {
            self.constant = self.constant.wrapping_add(number.wrapping_mul(scale));
            return;
        }
        match f.shape(value) {
            _ if depth == 0 => {}
            Shape::Cast(ZExt | SExt | Trunc, source) => return self.add(f, source, scale, depth - 1),
            Shape::Binary(op @ (Add | Sub), a, b) => {
                self.add(f, a, scale, depth - 1);
                return self.add(f, b, if op == Sub { scale.wrapping_neg() } else { scale }, depth - 1);
            }
            // The product wraps at its own width, which the first line has allowed for.
            Shape::Binary(Mul, a, b) if let Some(factor) = constant(b) => {
                return self.add(f, a, scale.wrapping_mul(factor), depth - 1);
            }
            Shape::Binary(Shl, a, b) if let Some(count @ ..64) = f.shift_amount(b) => {
                return self.add(f, a, scale << count, depth - 1);
            }
            _ => {}
        }
        match self.leaves.iter_mut().find(|leaf| leaf.0 == value) {
            Some(leaf) => leaf.1 = leaf.1.wrapping_add(scale),
            None => self.leaves.push((value, scale)),
        }
    }

    /// Keeps only the low bits that the unknown values cannot change.
    fn forget_leaves(&mut self, f: &Func) {
        for (value, scale) in self.leaves.drain(..) {
            let (zeros, ones) = f.known(value).map_or((0, 0), |known| (known.zeros, known.ones));
            self.constant = self.constant.wrapping_add((ones as i64).wrapping_mul(scale));
            self.bits = self.bits.min((zeros | ones).trailing_ones() + scale.trailing_zeros());
        }
    }
}

/// Whether the gap is some number of elements that is not zero, and neither access is longer than an element.
fn is_a_step_away(f: &Func, gap: &Address, (first, second): (i128, i128)) -> bool {
    let is_exact = gap.is_exact() && gap.offset == 0;
    if !is_exact || first.max(second) > gap.terms[0].1.unsigned_abs().into() {
        return false;
    }
    match gap.terms[..] {
        [(index, _)] => f.is_non_zero(index.value),
        [(a, up), (b, down)] => up == down.wrapping_neg() && a.signed == b.signed && are_unequal(f, a, b),
        _ => false,
    }
}

fn are_unequal(f: &Func, a: Index, b: Index) -> bool {
    let (a, b) = (a.value, b.value);
    let by_choices = || match (f.shape(a), f.shape(b)) {
        (Shape::Select(c, x, y), Shape::Select(d, z, w)) if c == d => f.are_unequal(x, z) && f.are_unequal(y, w),
        (Shape::Select(_, x, y), Shape::Select(_, z, w)) => {
            [x, y].iter().all(|&x| f.are_unequal(x, z) && f.are_unequal(x, w))
        }
        (Shape::Select(_, x, y), _) => f.are_unequal(x, b) && f.are_unequal(y, b),
        (_, Shape::Select(_, x, y)) => f.are_unequal(x, a) && f.are_unequal(y, a),
        _ => false,
    };
    let by_assumption = || [a, b].iter().any(|&value| f.where_defined(value).are_unequal(a, b));
    f.ty(a) == f.ty(b) && (f.are_unequal(a, b) || by_choices() || (f.session.has_assumptions && by_assumption()))
}

/// Whether an address only goes up from its base, and starts past the end of an access that goes up no faster.
fn lies_beyond(near: &Location, far: &Address) -> bool {
    let is_outrun =
        |&(index, scale): &(Index, i64)| scale > 0 && far.terms.iter().any(|term| term.0 == index && term.1 >= scale);
    // Below the base is the top of the address space, unless the distance from the base is known to be less than half.
    let starts_in_order = near.address.offset >= 0 || far.promises.contains(Flags::NUSW);
    let end = near.size.exact().map(|size| i128::from(near.address.offset) + i128::from(size));
    far.promises.contains(Flags::NUW)
        && starts_in_order
        && end.is_some_and(|end| end <= far.offset.into())
        && near.address.terms.iter().all(is_outrun)
}

fn gcd(a: u64, b: u64) -> u64 {
    if b == 0 { a } else { gcd(b, a % b) }
}
