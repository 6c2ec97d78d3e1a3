//! The expression of a phi: a recurrence in the header of a loop, and a choice elsewhere.

use super::{Evolution, Expr, Kind, Wrap};
use crate::prelude::*;

/// A phi with more edges is not looked into.
const MAX_EDGES: usize = 32;

impl Evolution<'_, '_> {
    pub(super) fn phi(&self, phi: Inst) -> Option<Expr> {
        let (f, block) = (&*self.f, self.f.parent(phi));
        if f.operands(phi).len() > 2 * MAX_EDGES {
            return None;
        }
        if let Some(id) = self.loops.innermost(block).filter(|&id| self.header(id) == block)
            && let Some((start, next)) = self.entry_and_return(phi, id)
            && let Some(recurrence) = self.counter(phi, id, start, next)
        {
            return Some(recurrence);
        }
        if let Some(only) = f.only_incoming(phi) {
            return f.home(only).is_none_or(|home| self.is_above(home, block)).then(|| self.of(only));
        }
        if let Some(id) = self.loops.innermost(block).filter(|&id| self.header(id) == block)
            && let Some((start, next)) = self.entry_and_return(phi, id)
            && self.is_constant(self.of(start))
            && self.loops.is_invariant(f, id, next)
        {
            return Some(self.of(start)).filter(|&constant| constant == self.of(next));
        }
        self.same_on_all_edges(phi).or_else(|| self.branch_choice(phi))
    }

    /// The one value with which a header phi enters its loop, and the one with which it goes round.
    pub(crate) fn entry_and_return(&self, phi: Inst, id: usize) -> Option<(Value, Value)> {
        let mut values = [None; 2];
        for (value, from) in self.f.incoming(phi) {
            if *values[usize::from(self.loops.contains(id, from))].get_or_insert(value) != value {
                return None;
            }
        }
        values[0].zip(values[1])
    }

    fn counter(&self, phi: Inst, id: usize, start: Value, next: Value) -> Option<Expr> {
        let (f, own) = (&*self.f, Value::from(phi));
        let plain_step = self.increment(next, own).filter(|step| self.loops.is_invariant(f, id, step.0));
        let (step, wrap) = match plain_step {
            Some((step, wrap)) => (self.of(step), wrap),
            None => {
                // The phi stands for itself while the way round the loop is followed.
                let symbol = self.record(own, self.unknown(own));
                let returned = self.of(next);
                self.reconsider(vec![symbol]);
                let mut terms = self.parts(returned, Kind::Sum).unwrap_or_default();
                let Some(index) = terms.iter().position(|&term| term == symbol) else {
                    return self.one_round_behind(returned, id, self.of(start));
                };
                terms.remove(index);
                let terms: List<Expr> = terms.iter().map(|&term| self.given_back_edge(term, id)).collect();
                let step = self.sum(&terms, Wrap::NONE);
                (step, self.increment(next, own).map_or_else(|| self.pointer_flags(next, own, step), |own| own.1))
            }
        };
        if !self.is_invariant(step, id) && self.kind(step) != Kind::Recurrence(id) {
            return None;
        }
        let increment = next.as_inst().filter(|_| !wrap.is_empty());
        let wrap =
            if increment.is_some_and(|next| self.flags_are_shareable(phi, next, id)) { wrap } else { Wrap::NONE };
        let start = self.of(start);
        let recurrence = self.recurrence(&[start, step], id, wrap);
        self.record(own, recurrence);
        self.prove_by_ranges(recurrence);
        if let Some(increment) = increment
            && self.is_invariant(step, id)
            && self.is_firm_increment(increment, id)
        {
            self.recurrence(&[self.add(start, step), step], id, wrap);
        }
        Some(recurrence)
    }

    /// What `next` adds to a phi, with the flags of that.
    fn increment(&self, next: Value, phi: Value) -> Option<(Value, Wrap)> {
        let f = &*self.f;
        if let Some(step) = f.partner(next, Add, phi) {
            return Some((step, Wrap::from_flags(f.flags(next))));
        } else if let Some(step) = f.partner(next, Or, phi).filter(|_| f.has(next, Flags::DISJOINT)) {
            return Some((step, Wrap::BOTH));
        }
        let result = next.as_inst().filter(|&result| f.extracts(result, 0))?;
        let (Add, signed, a, b) = f.checked_operation(f.operand(result, 0))? else { return None };
        let is_guarded = self.overflow_edge(result).is_some_and(|(fitted, _)| {
            f.uses(result).take(16).all(|used| self.dominators.dominates(fitted, f.use_block(used)))
                && f.uses(result).nth(16).is_none()
        });
        let step = if a == phi { b } else { Some(a).filter(|_| b == phi)? };
        Some((step, if is_guarded { Wrap::of(signed) } else { Wrap::NONE }))
    }

    fn pointer_flags(&self, next: Value, phi: Value, step: Expr) -> Wrap {
        match self.f.as_gep(next) {
            Some((_, flags, operands)) if operands[0] == phi && !flags.is_empty() => {
                let ascends = flags.contains(Flags::NUW) || self.is_non_negative(step);
                if ascends { Wrap::NO_LAP | Wrap::NUW } else { Wrap::NO_LAP }
            }
            _ => Wrap::NONE,
        }
    }

    /// A counter that wraps is only poison, and another that is not may have the same recurrence. So its flags count
    /// if the loop cannot go on with that poison, or if there is no other counter.
    fn flags_are_shareable(&self, phi: Inst, next: Inst, id: usize) -> bool {
        let f = &*self.f;
        if self.effort.is_lenient || f.extracts(next, 0) {
            return true;
        }
        let Some(latch) = self.loops.latch(f, id) else { return false };
        let may_count = |other: Inst| other != phi && self.is_analysable(other.into());
        self.faults_before(next, id, latch)
            || self.faults_early(phi, id, latch)
            || !f.phis(self.header(id)).any(may_count)
    }

    /// Whether no round can begin with poison in a phi, and end or leave.
    fn faults_early(&self, phi: Inst, id: usize, latch: Block) -> bool {
        let ways_on = self.loops.exiting_blocks(self.f, id).into_iter();
        let first = ways_on.fold(latch, |a, b| self.dominators.common_dominator(a, b).unwrap_or(a));
        self.f.is_poison_fatal(phi) || (self.has_only_plain_exits(id) && self.faults_before(phi, id, first))
    }

    /// A term of a step, with the condition of the latch taken as that of going round.
    fn given_back_edge(&self, term: Expr, id: usize) -> Expr {
        let f = &*self.f;
        let edge = self.loops.latch(f, id).and_then(|latch| f.edge_condition(latch, self.header(id)));
        let Some((condition, truth)) = edge else { return term };
        let replaced = self.substitute(term, &|part| match self.as_unknown(part) {
            Some(value) if self.loops.is_invariant(f, id, value) => Some(Some(part)),
            Some(value) if value == condition => Some(Some(self.constant(Int::from_bool(truth)))),
            Some(value) if let Shape::Select(own, a, b) = f.shape(value) => Some(Some(
                self.f
                    .int(if truth { a } else { b })
                    .filter(|_| own == condition)
                    .map_or(part, |int| self.constant(int)),
            )),
            _ => None,
        });
        replaced.unwrap_or(term)
    }

    /// A phi that takes the value of a recurrence is that one round earlier, if its start fits.
    fn one_round_behind(&self, returned: Expr, id: usize, start: Expr) -> Option<Expr> {
        let divides = |part| self.pair(part, Kind::Quotient).is_some_and(|(_, divisor)| !self.is_non_zero(divisor));
        if !self.is_computable(returned, id) {
            return None;
        }
        let earlier = self.substitute(returned, &|part| {
            (self.kind(part) == Kind::Recurrence(id)).then(|| self.affine(part).map(|own| self.sub(part, own.step)))
        })?;
        let fits = !self.any_part(earlier, &divides) && self.in_first_round(earlier, id)? == start;
        (fits && self.implies_poison(earlier, start)).then_some(earlier)
    }

    /// A phi of equal operations is that operation.
    fn same_on_all_edges(&self, phi: Inst) -> Option<Expr> {
        let f = &*self.f;
        let first = f.incoming(phi).next()?.0.as_inst().filter(|&first| matches!(f[first].op, Op::Binary(_)))?;
        let is_same = |value: Value| value.as_inst().is_some_and(|inst| f.are_identical(inst, first));
        if self.loops.is_header(f.parent(phi)) || !f.incoming(phi).all(|(value, _)| is_same(value)) {
            return None;
        }
        let expr = self.of(first);
        f.incoming(phi).all(|(value, _)| self.of(value) == expr).then_some(expr)
    }

    /// A phi that joins the two arms of a branch is a `select`.
    fn branch_choice(&self, phi: Inst) -> Option<Expr> {
        let (f, block) = (&*self.f, self.f.parent(phi));
        let &[a, Value::Block(from_a), b, Value::Block(from_b)] = f.operands(phi) else { return None };
        let fork = self.dominators.parent(block).filter(|_| !self.loops.is_header(block))?;
        let (condition, then, otherwise) = f.conditional_branch(fork).filter(|branch| branch.1 != branch.2)?;
        let leads_to = |arm: Block, from: Block| match arm == block {
            true => from == fork,
            false => {
                f.single_predecessor(arm).is_some()
                    && self.dominators.contains(from)
                    && self.dominators.dominates(arm, from)
            }
        };
        let (a, b) = if leads_to(then, from_a) && leads_to(otherwise, from_b) {
            (a, b)
        } else if leads_to(then, from_b) && leads_to(otherwise, from_a) {
            (b, a)
        } else {
            return None;
        };
        if !self.is_defined_before(self.of(a), block) || !self.is_defined_before(self.of(b), block) {
            return None;
        }
        self.choice(condition, a, b)
    }
}
