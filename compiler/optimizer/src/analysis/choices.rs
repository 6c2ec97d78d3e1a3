//! Compares two accesses of which one is based on a phi or a select, choice by choice.

use super::address::Address;
use super::alias::{Alias, Aliases, Location};
use crate::prelude::*;

/// The most edges of a phi that are looked at.
const MAX_EDGES: usize = 4;

impl Aliases {
    pub(super) fn by_choices(&self, f: &Func, a: &Location, b: &Location, depth: u32) -> Alias {
        let answer = match (choices(f, &a.address, &b.address), choices(f, &b.address, &a.address)) {
            (Some(pairs), _) => self.merge(f, pairs, a, b, depth),
            (_, Some(pairs)) => self.merge(f, pairs, b, a, depth),
            (None, None) => Alias::May,
        };
        if let Alias::Partial(_) = answer { Alias::Partial(None) } else { answer }
    }

    fn merge(&self, f: &Func, pairs: Vec<(Address, Address)>, a: &Location, b: &Location, depth: u32) -> Alias {
        let mut merged = None;
        for (first, second) in pairs {
            let (first, second) = (Location { address: first, ..a.clone() }, Location { address: second, ..b.clone() });
            merged = Some(match (merged, self.by_addresses(f, &first, &second, depth)) {
                (_, Alias::May) => return Alias::May,
                (None, answer) => answer,
                (Some(earlier), answer) if earlier == answer => answer,
                (Some(Alias::No), _) | (_, Alias::No) => return Alias::May,
                _ => Alias::Partial(None),
            });
        }
        merged.unwrap_or(Alias::May)
    }
}

/// The pairs that two addresses can be, by what the base of the first chooses.
fn choices(f: &Func, a: &Address, b: &Address) -> Option<Vec<(Address, Address)>> {
    if let Shape::Select(condition, x, y) = f.shape(a.base) {
        let (z, w) = match f.shape(b.base) {
            Shape::Select(same, z, w) if same == condition && f.is_well_defined(condition) => (z, w),
            _ => (b.base, b.base),
        };
        return Some(vec![(a.rebased(f, x), b.rebased(f, z)), (a.rebased(f, y), b.rebased(f, w))]);
    }
    let phi = f.as_phi(a.base).filter(|&phi| f.operands(phi).len() <= 2 * MAX_EDGES)?;
    let block = f.parent(phi);
    // On an edge, a name may stand for the value of an earlier round. These are the same in every round.
    let is_fixed = |input: Value| f.home(input).is_none_or(|home| home == f.entry());
    let is_translated = |input: Value| is_fixed(input) || (f.as_phi(input).is_some() && f.home(input) == Some(block));
    let is_joint = a.inputs().chain(b.inputs()).all(is_translated);
    let mut pairs = Vec::new();
    for (value, from) in f.incoming(phi) {
        if !is_joint {
            let moved = a.rebased(f, value);
            if !a.terms.is_empty() || !moved.inputs().all(is_fixed) {
                return None;
            }
            pairs.push((moved, b.clone()));
            continue;
        }
        let (first, second) = (a.on_edge(f, from, block)?, b.on_edge(f, from, block)?);
        // Two pointers that move together are as far apart as they were when the loop began.
        let keeps_gap = first.distance_from(a).is_some_and(|step| second.distance_from(b) == Some(step));
        if !keeps_gap {
            pairs.push((first, second));
        }
    }
    Some(pairs)
}
