//! The normal form of minima and maxima.

use super::interval::{greatest, least, limits};
use super::{Claim, Evolution, Expr, Extreme, Kind, Wrap};
use crate::prelude::*;

impl Extreme {
    pub(crate) fn max(signed: bool) -> Extreme {
        if signed { Extreme::SMax } else { Extreme::UMax }
    }

    pub(crate) fn min(signed: bool) -> Extreme {
        Extreme::max(signed).opposite()
    }

    pub(crate) fn is_signed(self) -> bool {
        matches!(self, Extreme::SMax | Extreme::SMin)
    }

    pub(crate) fn is_max(self) -> bool {
        matches!(self, Extreme::SMax | Extreme::UMax)
    }

    pub(super) fn opposite(self) -> Extreme {
        match self {
            Extreme::UMax => Extreme::UMin,
            Extreme::SMax => Extreme::SMin,
            Extreme::UMin => Extreme::UMax,
            Extreme::SMin => Extreme::SMax,
        }
    }

    /// The comparison by which it may pick its first operand.
    pub(super) fn predicate(self) -> IntPredicate {
        match self {
            Extreme::UMax => Uge,
            Extreme::SMax => Sge,
            Extreme::UMin => Ule,
            Extreme::SMin => Sle,
        }
    }

    pub(super) fn name(self) -> &'static str {
        match self {
            Extreme::UMax => "umax",
            Extreme::SMax => "smax",
            Extreme::UMin => "umin",
            Extreme::SMin => "smin",
        }
    }

    pub(super) fn pick(self, a: &Int, b: &Int) -> Int {
        let pick = if self.is_max() { greatest } else { least };
        pick(a.clone(), b.clone(), self.is_signed())
    }
}

impl Evolution<'_, '_> {
    pub(crate) fn extreme(&self, extreme: Extreme, operands: &[Expr]) -> Expr {
        let (kind, width) = (Kind::Extreme(extreme), self.width(operands[0]));
        let (bottom, top) = limits(width, extreme.is_signed());
        let (neutral, decisive) = if extreme.is_max() { (bottom, top) } else { (top, bottom) };
        let flat: List<Expr> =
            operands.iter().flat_map(|&x| self.parts(x, kind).unwrap_or_else(|| smallvec![x])).collect();
        let (constant, mut operands) = self.gather_constants(&flat, neutral.clone(), |a, b| extreme.pick(a, b));
        if constant == decisive || operands.is_empty() {
            return self.constant(constant);
        } else if constant != neutral {
            operands.insert(0, self.constant(constant));
        }
        if let Some(known) = self.find(kind, width, &operands) {
            return known;
        }
        let mut kept = List::<Expr>::new();
        for operand in operands {
            match kept.last_mut() {
                Some(last) if self.is_evident(Claim(extreme.predicate(), *last, operand)) => {}
                Some(last) if self.is_evident(Claim(extreme.predicate(), operand, *last)) => *last = operand,
                _ => kept.push(operand),
            }
        }
        if let [only] = kept[..] { only } else { self.make(kind, width, &kept, Wrap::NONE) }
    }

    /// The unsigned minimum of counts of any widths.
    pub(crate) fn least_count(&self, counts: &[Expr], is_lazy: bool) -> Expr {
        let width = counts.iter().map(|&count| self.width(count)).max().expect("there is a count");
        let counts: List<Expr> = counts.iter().map(|&count| self.extend(count, width, false)).collect();
        if is_lazy { self.lazy_min(&counts) } else { self.extreme(Extreme::UMin, &counts) }
    }

    pub(super) fn lazy_min(&self, operands: &[Expr]) -> Expr {
        let (mut seen, mut kept) = (List::new(), List::<Expr>::new());
        for fresh in operands.iter().filter_map(|&operand| self.without_repeats(operand, &mut seen)) {
            kept.extend(self.parts(fresh, Kind::LazyMin).unwrap_or_else(|| smallvec![fresh]));
        }
        for at in 1..kept.len() {
            let (before, operand) = (kept[at - 1], kept[at]);
            let may_divide_by_zero = self.any_part(operand, &|part| {
                self.pair(part, Kind::Quotient).is_some_and(|(_, divisor)| !self.is_non_zero(divisor))
            });
            if may_divide_by_zero {
                continue;
            }
            // Laziness matters only if the first may be zero while the second alone is poison.
            if self.implies_poison(operand, before) || self.is_evident(Claim(Ne, before, self.number(before, 0))) {
                kept[at - 1] = self.extreme(Extreme::UMin, &[before, operand]);
            } else if !self.is_evident(Claim(Ule, before, operand)) {
                continue;
            }
            kept.remove(at);
            return self.lazy_min(&kept);
        }
        if let [only] = kept[..] { only } else { self.make(Kind::LazyMin, self.width(kept[0]), &kept, Wrap::NONE) }
    }

    /// A minimum without the operands that an earlier one has had, unless that leaves nothing.
    fn without_repeats(&self, expr: Expr, seen: &mut List<Expr>) -> Option<Expr> {
        if seen.contains(&expr) {
            return None;
        }
        seen.push(expr);
        if !matches!(self.kind(expr), Kind::LazyMin | Kind::Extreme(Extreme::UMin)) {
            return Some(expr);
        }
        let fresh: List<Expr> = self.operands(expr).into_iter().filter_map(|x| self.without_repeats(x, seen)).collect();
        (!fresh.is_empty()).then(|| self.rebuild(expr, &fresh, Wrap::NONE))
    }
}
