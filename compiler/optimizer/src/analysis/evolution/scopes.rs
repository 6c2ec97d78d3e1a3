//! What an expression is in the first round of a loop, in the next, and after the last.

use super::{Claim, Evolution, Expr, Kind, Wrap};
use crate::prelude::*;

impl Evolution<'_, '_> {
    /// Rewrites an expression from the top. `rule` gives nothing for a part whose operands are to be rewritten, and
    /// `Some(None)` to give up.
    pub(super) fn substitute(&self, expr: Expr, rule: &dyn Fn(Expr) -> Option<Option<Expr>>) -> Option<Expr> {
        if let Some(outcome) = rule(expr) {
            return outcome;
        }
        let operands: List<Expr> =
            self.operands(expr).into_iter().map(|x| self.substitute(x, rule)).collect::<Option<_>>()?;
        Some(self.rebuild(expr, &operands, Wrap::NONE))
    }

    fn map_recurrences(&self, expr: Expr, id: usize, map: &dyn Fn(Expr) -> Expr) -> Option<Expr> {
        self.substitute(expr, &|part| match self.kind(part) {
            Kind::Recurrence(own) if own == id => Some(Some(map(part))),
            Kind::Recurrence(_) | Kind::Unknown(_) => Some(self.is_invariant(part, id).then_some(part)),
            _ => None,
        })
    }

    pub(crate) fn in_first_round(&self, expr: Expr, id: usize) -> Option<Expr> {
        self.map_recurrences(expr, id, &|recurrence| self.operand(recurrence, 0))
    }

    pub(super) fn after_back_edge(&self, expr: Expr, id: usize) -> Option<Expr> {
        self.map_recurrences(expr, id, &|recurrence| self.in_next_round(recurrence))
    }

    /// An expression as seen from a loop, or from outside all: the recurrences of other loops have their last values.
    pub(crate) fn seen_from(&self, expr: Expr, scope: Option<usize>) -> Expr {
        if self.is_constant(expr) {
            return expr;
        }
        let node = self.node(expr);
        if let Some(known) = node.answers.borrow().in_scopes.iter().find(|known| known.0 == scope) {
            return known.1;
        }
        node.answers.borrow_mut().in_scopes.push((scope, expr));
        let seen =
            self.nested(|| self.find_view(expr, scope)).flatten().filter(|&seen| !self.is_huge(seen)).unwrap_or(expr);
        if let Some(known) = node.answers.borrow_mut().in_scopes.iter_mut().find(|known| known.0 == scope) {
            known.1 = seen;
        }
        seen
    }

    fn find_view(&self, expr: Expr, scope: Option<usize>) -> Option<Expr> {
        if let Some(value) = self.as_unknown(expr) {
            return self.view_of_instruction(value.as_inst()?, scope);
        }
        let operands: List<Expr> = self.operands(expr).into_iter().map(|x| self.seen_from(x, scope)).collect();
        let Kind::Recurrence(id) = self.kind(expr) else { return Some(self.rebuild(expr, &operands, self.wrap(expr))) };
        let rebuilt = self.rebuild(expr, &operands, self.wrap(expr) & Wrap::NO_LAP);
        if self.kind(rebuilt) != Kind::Recurrence(id)
            || scope.is_some_and(|scope| self.loops.contains(id, self.header(scope)))
        {
            return Some(rebuilt);
        }
        self.exact_count(id).and_then(|count| self.in_round(rebuilt, count)).or(Some(rebuilt))
    }

    fn view_of_instruction(&self, inst: Inst, scope: Option<usize>) -> Option<Expr> {
        let (f, block) = (&*self.f, self.f.block_of(inst)?);
        let id = self.loops.innermost(block);
        if f[inst].op.is_phi() {
            let id = id.filter(|&id| self.header(id) == block && self.loops.parent(id) == scope)?;
            let (count, (start, next)) = (self.exact_count(id)?, self.entry_and_return(inst, id)?);
            if self.is_zero(count) {
                return Some(self.of(start));
            } else if self.loops.is_invariant(f, id, next) && self.holds(Claim(Ne, count, self.number(count, 0))) {
                return Some(self.of(next));
            }
            return self.simulated_value(inst, id, self.int(count)?.to_u64()?).map(|int| self.constant(int));
        }
        // An operation that has no expression may still have constant operands.
        let operand = |value: Value| {
            let known = self.is_analysable(value).then(|| self.int(self.seen_from(self.of(value), scope)));
            known.flatten().map(super::simulate::Known::Int).or_else(|| self.literal(value))
        };
        match self
            .evaluate(inst, &operand)
            .filter(|_| id.is_some() || f.operands(inst).iter().any(|x| x.as_inst().is_some()))?
        {
            super::simulate::Known::Int(int) => Some(self.constant(int)),
            _ => None,
        }
    }
}
