//! That two values differ.

use super::bits::{MAX_DEPTH, MAX_PHI_OPERANDS, with_word};
use super::place::Place;
use crate::prelude::*;

impl Place<'_> {
    /// Whether two values are known to differ, in every lane.
    pub(crate) fn are_unequal(self, a: Value, b: Value) -> bool {
        self.are_unequal_within(a, b, 3)
    }

    pub(super) fn are_unequal_within(self, a: Value, b: Value, depth: u32) -> bool {
        if a == b || self.ty(a) != self.ty(b) {
            return false;
        }
        let contradict = with_word!(self.width(a), N => {
            let bits = |value| self.bits::<N>(value, (2 * depth).clamp(1, MAX_DEPTH));
            bits(b).is_some_and(|b| !b.is_unknown() && bits(a).is_some_and(|a| a.contradicts(b)))
        });
        if contradict {
            return true;
        }
        for (condition, truth) in self.conditions(a) {
            if self.implied_comparison(condition, truth, (Ne, a, b)) == Some(true) {
                return true;
            }
        }
        if depth == 0 {
            return false;
        } else if let Some((x, y)) = self.distinguishing_operands(a, b) {
            return self.deeper().are_unequal_within(x, y, depth - 1);
        }
        self.is_changed_from(a, b, depth - 1) || self.is_changed_from(b, a, depth - 1) || self.phis_differ(a, b)
    }

    /// Whether `a` is computed so as to differ from `b`.
    fn is_changed_from(self, a: Value, b: Value, depth: u32) -> bool {
        let non_zero = |value| self.deeper().is_non_zero_within(value, depth);
        let no_wrap = self.flags(a).intersects(Flags::NUW | Flags::NSW);
        match self.shape(a) {
            Shape::Binary(Add | Xor | Sub, x, amount) if x == b => non_zero(amount),
            Shape::Binary(Add | Xor, amount, x) if x == b => non_zero(amount),
            Shape::Binary(Or, x, y) if self.has(a, Flags::DISJOINT) && (x == b || y == b) => {
                non_zero(if x == b { y } else { x })
            }
            Shape::Binary(Mul, x, factor) if x == b && no_wrap => self.is_int(factor, |by| !by.is_one()) && non_zero(x),
            Shape::Binary(Shl, x, count) if x == b && no_wrap => non_zero(count) && non_zero(x),
            Shape::Binary(LShr, x, count) if x == b => non_zero(count) && non_zero(x),
            Shape::Select(condition, x, y) => {
                let (first, second) = match self.shape(b) {
                    Shape::Select(same, first, second) if same == condition => (first, second),
                    _ => (b, b),
                };
                self.deeper().are_unequal_within(x, first, depth) && self.deeper().are_unequal_within(y, second, depth)
            }
            _ => self.is_pointer(a) && self.has_walked_past(a, b),
        }
    }

    /// Whether `a` is a step of a pointer that starts at or beyond `b` and only moves further from it.
    fn has_walked_past(self, a: Value, b: Value) -> bool {
        let (base, step, flags) = self.strip_offsets(a);
        let Some(&[first, _, second, _]) = self.as_phi(base).map(|phi| self.operands(phi)) else { return false };
        if !flags.contains(Flags::INBOUNDS) || (first != a && second != a) {
            return false;
        }
        let (origin, start, start_flags) = self.strip_offsets(if first == a { second } else { first });
        let (other, offset, other_flags) = self.strip_offsets(b);
        origin == other
            && (start_flags & other_flags).contains(Flags::INBOUNDS)
            && ((step > 0 && start >= offset) || (step < 0 && start <= offset))
    }

    fn phis_differ(self, a: Value, b: Value) -> bool {
        let (Some(a), Some(b)) = (self.as_phi(a), self.as_phi(b)) else { return false };
        let differs =
            |(x, from)| self.incoming_from(b, from).is_some_and(|y| self.anywhere().are_unequal_within(x, y, 0));
        self.block_of(a) == self.block_of(b)
            && self.operands(a).len() <= MAX_PHI_OPERANDS
            && self.incoming(a).all(differs)
    }

    /// `x` and `y`, if the values are `g(x)` and `g(y)` for a `g` that never gives one result for two arguments.
    fn distinguishing_operands(self, a: Value, b: Value) -> Option<(Value, Value)> {
        let shared = self.flags(a) & self.flags(b);
        match (self.shape(a), self.shape(b)) {
            (Shape::Binary(op, x, y), Shape::Binary(other, z, w)) if op == other => {
                let (common, pair) = match (y == w, x == z) {
                    (true, _) => (y, (x, z)),
                    (_, true) if op.is_commutative() || op == Sub => (x, (y, w)),
                    _ if op.is_commutative() && x == w => (x, (y, z)),
                    _ if op.is_commutative() && y == z => (y, (x, w)),
                    _ => return None,
                };
                let is_one_to_one = match op {
                    Add | Sub | Xor => true,
                    Mul => self.is_int(common, |by| by.bit(0) || (!shared.is_empty() && !by.is_zero())),
                    Or | Shl | LShr | AShr | UDiv | SDiv => !shared.is_empty(),
                    _ => false,
                };
                is_one_to_one.then_some(pair)
            }
            (Shape::Cast(op @ (ZExt | SExt), x), Shape::Cast(other, y)) if op == other => Some((x, y)),
            (Shape::Cast(PtrToInt, x), Shape::Cast(PtrToInt, y)) if self.width(a) >= self.address_width(x) => {
                Some((x, y))
            }
            _ => {
                // Two recurrences that take the same steps.
                let (first, second) = (self.as_recurrence(self.as_phi(a)?)?, self.as_recurrence(self.as_phi(b)?)?);
                let start_edge =
                    |phi: Value, start| Some(self.incoming(phi.as_inst()?).find(|edge| edge.0 == start)?.1);
                let in_step = self.home(a) == self.home(b)
                    && start_edge(a, first.start) == start_edge(b, second.start)
                    && self.distinguishing_operands(first.next, second.next) == Some((a, b));
                in_step.then_some((first.start, second.start))
            }
        }
    }
}
