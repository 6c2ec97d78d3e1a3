//! Writes what the conditions above a loop say into expressions: under `n < 8`, `n` becomes `umin(n, 7)`.
//!
//! The result equals the original in the loop, and its range and multiple say more.

use super::interval::next;
use super::{Claim, Evolution, Expr, Extreme, Interval, Kind, Wrap};
use crate::prelude::*;

const MAX_CONDITIONS: usize = 32;

/// What the conditions above one loop say.
#[derive(Default)]
pub(super) struct Guards {
    bounded: FxHashMap<Expr, Expr>,
    /// Pairs that differ.
    unequal: List<(Expr, Expr)>,
    /// The flags that hold of a sum or a product however its operands are rewritten.
    kept: Option<Wrap>,
}

impl Evolution<'_, '_> {
    /// An expression with the conditions above a loop written into it.
    pub(crate) fn guarded(&self, expr: Expr, id: usize) -> Expr {
        if self.is_constant(expr) {
            return expr;
        }
        let known = self.tables.borrow().guards.get(&id).cloned();
        let guards = known.unwrap_or_else(|| {
            self.tables.borrow_mut().guards.insert(id, Rc::default());
            let guards = Rc::new(self.collect_guards(id));
            self.tables.borrow_mut().guards.insert(id, Rc::clone(&guards));
            guards
        });
        self.apply_guards(&guards, expr)
    }

    fn guard_claims(&self, id: usize) -> Vec<Claim> {
        let (f, header) = (&*self.f, self.header(id));
        let mut pending: Vec<_> =
            self.assumed(|home| self.is_above(home, header)).chain(self.conditions_above(header)).collect();
        let mut claims = Vec::new();
        for _ in 0..4 * MAX_CONDITIONS {
            let Some((condition, truth)) = pending.pop().filter(|_| claims.len() < MAX_CONDITIONS) else { break };
            if let Shape::ICmp(predicate, a, b) = f.shape(condition) {
                let claim = Claim(if truth { predicate } else { predicate.inverse() }, self.of(a), self.of(b));
                claims.push(if self.is_constant(claim.1) { claim.swapped() } else { claim });
            } else if let Some((_, a, b)) = f.logical(condition).filter(|parts| (parts.0 == And) == truth) {
                pending.extend([(a, truth), (b, truth)]);
            }
        }
        claims
    }

    fn collect_guards(&self, id: usize) -> Guards {
        let (mut guards, mut order, mut divisors) = (Guards::default(), Vec::new(), List::new());
        let mut claims = self.guard_claims(id);
        claims.retain(|&Claim(predicate, a, b)| {
            let remainder = if predicate == Eq && self.is_zero(b) { self.as_remainder(a) } else { None };
            let divisible = remainder.filter(|parts| self.as_unknown(parts.0).is_some());
            divisors.extend(divisible);
            divisible.is_none()
        });
        for claim in claims {
            self.add_guard(claim, &divisors, &mut guards, &mut order);
        }
        for &(value, divisor) in &divisors {
            let old = guards.bounded.get(&value).copied().unwrap_or(value);
            guards.bounded.insert(value, self.mul(self.quotient(old, divisor), divisor));
            order.push(value);
        }
        let order = distinct(order.into_iter());
        let narrows =
            |signed| order.iter().all(|&old| self.range(old, signed).covers(&self.range(guards.bounded[&old], signed)));
        guards.kept = Some([false, true].into_iter().filter(|&signed| narrows(signed)).map(Wrap::of).collect());
        // One bound may mention a value that has another.
        for &old in order.iter().filter(|_| order.len() > 1) {
            let new = guards.bounded.remove(&old).expect("each has a bound");
            guards.bounded.insert(old, self.apply_guards(&guards, new));
        }
        guards
    }

    fn add_guard(&self, claim: Claim, divisors: &[(Expr, Expr)], guards: &mut Guards, order: &mut Vec<Expr>) {
        let current = |guards: &Guards, expr| guards.bounded.get(&expr).copied().unwrap_or(expr);
        let mut set = |guards: &mut Guards, old, new| {
            if !self.is_huge(new) {
                guards.bounded.insert(old, new);
                order.push(old);
            }
        };
        // x + C < D puts x in a range.
        if let (Some((offset, value)), Some(bound)) = (self.with_constant(claim.1, Kind::Sum), self.int(claim.2))
            && self.as_unknown(value).is_some()
            && !self.is_pointer(value)
        {
            let range = Interval::satisfying(claim.0, &bound).add(&Interval::single(&offset.neg()));
            if !range.wraps(false) && !range.is_full() && !range.is_empty() {
                let capped = self.extreme(Extreme::UMin, &[current(guards, value), self.constant(range.max(false))]);
                return set(guards, value, self.extreme(Extreme::UMax, &[self.constant(range.min(false)), capped]));
            }
        }
        if self.is_constant(claim.1) || self.has_recurrence(claim.2) {
            return;
        }
        let prefers_right = self.as_unknown(claim.1).is_none() && self.as_unknown(claim.2).is_some();
        let Claim(predicate, value, mut bound) = if prefers_right { claim.swapped() } else { claim };
        if predicate == Ne && !self.is_zero(bound) {
            guards.unequal.extend(self.address(value).zip(self.address(bound)));
            return;
        } else if self.is_pointer(value) && !matches!(predicate, Eq | Ule | Uge) {
            return;
        }
        let (signed, is_upper) = (predicate.is_signed(), matches!(predicate, Ult | Ule | Slt | Sle));
        bound = match predicate {
            Ult => self.plus(self.extreme(Extreme::UMax, &[bound, self.number(bound, 1)]), -1),
            Slt => self.plus(bound, -1),
            Ugt | Sgt | Ne => self.plus(bound, 1),
            _ => bound,
        };
        let given = divisors.iter().find(|known| known.0 == value).and_then(|known| self.int(known.1));
        let unit = given.unwrap_or_else(|| self.multiple(current(guards, value)));
        if let Some(int) = self
            .int(bound)
            .filter(|int| predicate != Eq && !int.is_negative() && !unit.is_zero() && !unit.is_negative())
        {
            let below = int.sub(&int.urem(&unit));
            let rounded = if is_upper || below == int { below } else { below.add(&unit) };
            // A multiple as an unsigned number need not be one as a negative number, but that lies below any such bound.
            bound = self.constant(if rounded.is_negative() { int } else { rounded });
        }
        let extreme = if is_upper { Extreme::min(signed) } else { Extreme::max(signed) };
        let mut pending: List<Expr> = smallvec![value];
        while let Some(old) = pending.pop() {
            match predicate {
                _ if self.is_constant(old) => {}
                Eq if self.is_constant(bound) => set(guards, old, bound),
                Eq => {}
                _ => {
                    set(guards, old, self.extreme(extreme, &[current(guards, old), bound]));
                    // A bound above a maximum is above each operand.
                    pending.extend(self.parts(old, Kind::Extreme(extreme.opposite())).unwrap_or_default());
                }
            }
        }
    }

    fn apply_guards(&self, guards: &Guards, expr: Expr) -> Expr {
        if let Some(&new) = guards.bounded.get(&expr) {
            return new;
        } else if guards.bounded.is_empty() && guards.unequal.is_empty() {
            return expr;
        }
        let (operands, width) = (self.operands(expr), self.width(expr));
        match self.kind(expr) {
            Kind::Recurrence(_) => return expr,
            Kind::ZeroExtend => {
                let widths = std::iter::successors(Some(width / 2), |width| Some(width / 2));
                for narrow in widths.take_while(|&narrow| narrow >= 8 && narrow > self.width(operands[0])) {
                    if let Some(new) =
                        self.find(Kind::ZeroExtend, narrow, &operands).and_then(|old| guards.bounded.get(&old))
                    {
                        return self.extend(*new, width, false);
                    }
                }
            }
            Kind::Sum => {
                if let Some(new) = self.guarded_difference(guards, expr) {
                    return new;
                }
                if operands.len() == 3 && self.is_constant(operands[0]) {
                    let rest = self.sum(&operands[1..], Wrap::NONE);
                    if let Some(new) =
                        self.guarded_difference(guards, rest).or_else(|| guards.bounded.get(&rest).copied())
                    {
                        return self.add(operands[0], new);
                    }
                }
            }
            _ => {}
        }
        let operands: List<Expr> = operands.into_iter().map(|operand| self.apply_guards(guards, operand)).collect();
        // The new expression is defined outside the loop too, where only a report may give it the flags of the old.
        let kept = guards.kept.filter(|_| self.effort.is_lenient).unwrap_or(Wrap::NONE);
        self.rebuild(expr, &operands, self.wrap(expr) & kept)
    }

    /// The difference of two values that differ is at least the least multiple of what divides it.
    fn guarded_difference(&self, guards: &Guards, expr: Expr) -> Option<Expr> {
        let (negated, a) = self.pair(expr, Kind::Sum)?;
        let (_, b) = self.with_constant(negated, Kind::Product).filter(|parts| parts.0.is_all_ones())?;
        if !guards.unequal.contains(&(a, b)) && !guards.unequal.contains(&(b, a)) {
            return None;
        }
        let unit = self.multiple(expr);
        Some(self.extreme(Extreme::UMax, &[expr, self.constant(if unit.is_zero() { next(&unit) } else { unit })]))
    }
}
