//! Differences, negations, and the parts of a pointer.

use super::{Evolution, Expr, Kind, Wrap};
use crate::prelude::*;

impl Evolution<'_, '_> {
    pub(crate) fn negate(&self, expr: Expr) -> Expr {
        self.mul(expr, self.number(expr, -1))
    }

    pub(crate) fn not(&self, expr: Expr) -> Expr {
        // ~max(~x, ~y) = min(x, y)
        if let Kind::Extreme(extreme) = self.kind(expr) {
            let inverted = |&operand: &Expr| {
                let (ones, negated) = self.with_constant(operand, Kind::Sum)?;
                let (factor, plain) = self.with_constant(negated, Kind::Product)?;
                (ones.is_all_ones() && factor.is_all_ones()).then_some(plain)
            };
            if let Some(operands) = self.operands(expr).iter().map(inverted).collect::<Option<List<_>>>() {
                return self.extreme(extreme.opposite(), &operands);
            }
        }
        self.sub(self.number(expr, -1), expr)
    }

    /// `a - b`, where `b` is no pointer.
    pub(crate) fn sub(&self, a: Expr, b: Expr) -> Expr {
        self.difference(a, b, Wrap::NONE).expect("an integer can be subtracted")
    }

    /// `a - b`, unless `b` is a pointer with another base than `a`.
    pub(crate) fn difference(&self, mut a: Expr, mut b: Expr, wrap: Wrap) -> Option<Expr> {
        if a == b {
            return Some(self.number(a, 0));
        }
        if self.is_pointer(b) {
            if self.base(a) != self.base(b) {
                return None;
            }
            (a, b) = (self.offset(a), self.offset(b));
        }
        let negates_safely = !self.range(b, true).min(true).is_signed_min();
        let keeps_flag = wrap.contains(Wrap::NSW) && (negates_safely || self.is_non_negative(a));
        let flag = |holds| if holds { Wrap::NSW } else { Wrap::NONE };
        let negated = self.product(&[b, self.number(b, -1)], flag(negates_safely));
        Some(self.sum(&[a, negated], flag(keeps_flag)))
    }

    /// The pointer that an expression is an offset from.
    pub(crate) fn base(&self, expr: Expr) -> Expr {
        if !matches!(self.kind(expr), Kind::Sum | Kind::Recurrence(_)) {
            return expr;
        }
        self.operands(expr).into_iter().find(|&part| self.is_pointer(part)).map_or(expr, |part| self.base(part))
    }

    /// A pointer less its base.
    pub(super) fn offset(&self, expr: Expr) -> Expr {
        if !self.is_pointer(expr) {
            return expr;
        } else if self.base(expr) == expr {
            return self.number(expr, 0);
        }
        let operands: List<Expr> = self.operands(expr).into_iter().map(|part| self.offset(part)).collect();
        self.rebuild(expr, &operands, Wrap::NONE)
    }

    /// `a - b`, if their forms show it to be constant. It makes no new expression.
    pub(crate) fn constant_difference(&self, a: Expr, b: Expr) -> Option<Int> {
        if a == b {
            return Some(Int::zero(self.width(a)));
        }
        let (x, y) = (self.operands(a), self.operands(b));
        match (self.kind(a), self.kind(b)) {
            (Kind::Recurrence(p), Kind::Recurrence(q)) if p == q && x[1..] == y[1..] => {
                self.constant_difference(x[0], y[0])
            }
            (Kind::Product, Kind::Product) if x.len() == 2 && y.len() == 2 && x[0] == y[0] => {
                Some(self.int(x[0])?.mul(&self.constant_difference(x[1], y[1])?))
            }
            (Kind::Sum | Kind::Constant, _) | (_, Kind::Sum | Kind::Constant) => {
                let split = |expr: Expr| {
                    let terms = self.parts(expr, Kind::Sum).unwrap_or_else(|| smallvec![expr]);
                    self.gather_constants(&terms, Int::zero(self.width(expr)), Int::add)
                };
                let ((c, x), (d, y)) = (split(a), split(b));
                let only_in =
                    |x: &[Expr], y: &[Expr]| -> List<Expr> { x.iter().copied().filter(|t| !y.contains(t)).collect() };
                match (&only_in(&x, &y)[..], &only_in(&y, &x)[..]) {
                    ([], []) if x.len() == y.len() => Some(c.sub(&d)),
                    (&[p], &[q]) if x.len() == y.len() => Some(c.sub(&d).add(&self.constant_difference(p, q)?)),
                    _ => None,
                }
            }
            _ => None,
        }
    }
}
