//! Comparisons of floats.

use std::cmp::Ordering;

use super::Site;
use crate::analysis::classes::{class, excluded_by, order, orders_with_constant};
use crate::prelude::*;

pub(super) fn simplify(
    f: &mut Func,
    predicate: FloatPredicate,
    flags: Flags,
    a: Value,
    b: Value,
    site: Site,
) -> Option<Value> {
    let ty = f.condition_type(a);
    if f.is_poison(a) || f.is_poison(b) {
        return Some(f.poison(ty));
    }
    let (predicate, a, b) = if a.as_const().is_some() { (predicate.swapped(), b, a) } else { (predicate, a, b) };
    let orders = possible_orders(f, flags, a, b, site);
    let holding = orders & predicate as u8;
    if holding == 0 || holding == orders {
        return Some(f.constant(ty, holding != 0));
    } else if let Some(inst) = site.at.filter(|&inst| site.is_top() && f[inst].op != Op::Select)
        && let Some(outcome) = site.place(f).truth_of(inst.into())
    {
        return Some(f.constant(ty, outcome));
    }
    // A comparison of a select may be its condition.
    let Shape::Select(condition, x, y) = f.shape(a) else { return None };
    let mut outcome = |arm| {
        let found = super::fold_constants(f, Op::FCmp(predicate), flags, ty, &[arm, b]);
        let found = found.or_else(|| simplify(f, predicate, flags, arm, b, site.inner()?))?;
        Some(f.int(found)?.is_one())
    };
    match (outcome(x)?, outcome(y)?) {
        (first, second) if first == second => Some(f.constant(ty, first)),
        _ if f.ty(condition) != ty => None,
        (true, _) => Some(condition),
        (false, _) => f.not_of(condition),
    }
}

fn possible_orders(f: &Func, flags: Flags, a: Value, b: Value, site: Site) -> u8 {
    let classes =
        |x| if f.is_undef(x) { class::NAN } else { site.place(f).deciding().float_classes(x) & !excluded_by(flags) };
    let first = classes(a);
    let Some(bound) = f.float(b).filter(|bound| !(bound.is_denormal() && f.may_flush_denormals())) else {
        return if a == b {
            orders_of_classes(first, first) & (order::EQUAL | order::UNORDERED)
        } else {
            orders_of_classes(first, classes(b))
        };
    };
    // The lesser of anything and a constant is less than a greater constant.
    if let Shape::Intrinsic(intrinsic, x, y) = f.shape(a)
        && let Some(limit) = f.float(y).or(f.float(x)).filter(|_| !f.may_flush_denormals())
    {
        match (intrinsic, limit.compare(&bound)) {
            (Intrinsic::MinNum | Intrinsic::MinimumNum, Some(Ordering::Less)) => return order::LESS,
            (Intrinsic::MaxNum | Intrinsic::MaximumNum, Some(Ordering::Greater)) => return order::GREATER,
            _ => {}
        }
    }
    orders_with_constant(first, bound)
}

/// The orders that numbers of these classes can be in.
fn orders_of_classes(a: u32, b: u32) -> u8 {
    // The places of the classes on the number line. Both zeros rank alike, and a rank of one number only is even.
    const RANKS: [u32; 8] = [0, 1, 3, 4, 4, 5, 7, 8];
    let ranks = |classes: u32| RANKS.into_iter().enumerate().filter(move |&(bit, _)| classes >> (bit + 2) & 1 != 0);
    let mut orders = if (a | b) & class::NAN != 0 { order::UNORDERED } else { 0 };
    for (_, x) in ranks(a) {
        for (_, y) in ranks(b) {
            orders |= match x.cmp(&y) {
                Ordering::Less => order::LESS,
                Ordering::Greater => order::GREATER,
                Ordering::Equal if x % 2 == 0 => order::EQUAL,
                Ordering::Equal => order::LESS | order::EQUAL | order::GREATER,
            };
        }
    }
    orders
}
