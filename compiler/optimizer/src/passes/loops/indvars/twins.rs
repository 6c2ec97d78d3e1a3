//! Merges the counters of a loop that count the same.

use super::Counters;
use crate::prelude::*;

const MERGED: Stat = Stat("indvars", "Number of congruent IVs eliminated");

impl Counters<'_, '_, '_> {
    /// Keeps one of each set of phis that are equal, or equal in their low bits.
    pub(super) fn merge_equal_counters(&mut self) {
        let mut phis = self.e.f.phi_list(self.header);
        phis.retain(|phi| self.e.f.width(*phi) > 0 && self.e.is_analysable((*phi).into()) && !self.e.f.is_unused(*phi));
        if !self.options.searches_conditions {
            phis.retain(|phi| self.increment(*phi).is_some());
            if phis.len() < 2 {
                return;
            }
        }
        phis.sort_by_key(|&phi| std::cmp::Reverse(self.e.f.width(phi)));
        let mut kept = List::<Inst>::new();
        for phi in phis {
            let (expr, ty) = (self.e.of(phi), self.e.f[phi].ty);
            if let Some(int) = self.e.int(expr) {
                let constant = self.e.f.constant(ty, int);
                self.replace(phi, constant);
                continue;
            }
            let narrows_freely = self.e.f.ctx().layout().native_widths.contains(&self.e.width(expr));
            let is_twin = |&other: &Inst| {
                let wide = self.e.of(other);
                (wide == expr
                    || (narrows_freely
                        && self.e.affine(wide).is_some()
                        && self.e.truncate(wide, self.e.width(expr)) == expr))
                    && self.has_same_poison(other, phi)
            };
            match kept.iter().copied().find(is_twin) {
                Some(twin) => self.merge_counter(twin, phi),
                None => kept.push(phi),
            }
        }
    }

    /// Whether nothing but the flags of its increment can make one counter poison where another is not.
    fn has_same_poison(&self, kept: Inst, dropped: Inst) -> bool {
        let (f, Some(next)) = (&*self.e.f, self.increment(kept)) else { return false };
        let start = f.incoming_from(kept, self.preheader).expect("the loop is entered");
        let is_plain = |value: Value| value == kept.into() || value.as_inst().is_none() || f.is_well_defined(value);
        let is_shared = |value: Value| {
            f.incoming_from(dropped, self.preheader) == Some(value)
                || self.increment(dropped).is_some_and(|other| f.operands(other).contains(&value))
        };
        f.operands(next).iter().chain([&start]).all(|&value| {
            is_plain(value)
                || is_shared(value)
                || matches!(f.shape(value), Shape::Cast(SExt | ZExt, x) if is_plain(x) || is_shared(x))
        })
    }

    fn merge_counter(&mut self, kept: Inst, dropped: Inst) {
        let (next, ty) = (self.increment(kept).expect("it is a counter"), self.e.f[dropped].ty);
        let other = self.increment(dropped);
        let is_as_wide = self.e.f[kept].ty == ty;
        let mut flags = self.proven_flags(next);
        if let Some(other) = other.filter(|&other| is_as_wide && self.e.f[other].op == self.e.f[next].op) {
            flags |= self.e.f[other].flags;
        }
        self.e.f.body[next].flags &= flags;
        if let Some(other) = other {
            if !self.e.is_available(next.into(), other) && self.e.is_available(other.into(), next) {
                self.e.f.body.place(next, Position::Before(other));
            }
            if self.e.is_available(next.into(), other) {
                let place = self.e.f.next_inst(next).expect("an increment ends no block");
                let value = self.e.f.before(place).cast(Trunc, next.into(), ty);
                self.e.f.named(value, "indvars");
                self.replace(other, value);
            }
        }
        let first = self.e.f.insertion_point(self.header).expect("the header has room");
        let value = self.e.f.before(first).cast(Trunc, kept.into(), ty);
        self.e.f.named(value, "indvars");
        self.replace(dropped, value);
        self.e.f.count(MERGED);
    }
}
