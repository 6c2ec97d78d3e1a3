//! The normal form of casts, which move towards the leaves wherever nothing wraps.

use super::interval::resized;
use super::{Affine, Evolution, Expr, Extreme, Kind, Wrap};
use crate::prelude::*;

fn extension(signed: bool) -> Kind {
    if signed { Kind::SignExtend } else { Kind::ZeroExtend }
}

impl Evolution<'_, '_> {
    /// An integer truncated or extended to a width.
    pub(crate) fn resize(&self, expr: Expr, width: u32, signed: bool) -> Expr {
        self.resize_within(expr, width, signed, 0)
    }

    fn resize_within(&self, expr: Expr, width: u32, signed: bool, depth: u32) -> Expr {
        debug_assert!(!self.is_pointer(expr) || self.width(expr) == width, "a pointer has one width");
        let narrows = width < self.width(expr);
        let kind = if narrows { Kind::Truncate } else { extension(signed) };
        match self.kind(expr) {
            _ if width == self.width(expr) => return expr,
            _ if let Some(int) = self.int(expr) => return self.constant(resized(&int, width, signed)),
            Kind::Truncate if narrows => return self.resize_within(self.operand(expr, 0), width, false, depth + 1),
            Kind::ZeroExtend => return self.resize_within(self.operand(expr, 0), width, false, depth + 1),
            Kind::SignExtend if narrows || signed => {
                return self.resize_within(self.operand(expr, 0), width, true, depth + 1);
            }
            _ => {}
        }
        if let Some(known) = self.find(kind, width, &[expr]) {
            return known;
        }
        let push = || match narrows {
            true => self.push_truncation(expr, width, depth + 1),
            false => self.push_extension(expr, width, signed, depth + 1),
        };
        let pushed = if depth <= self.effort.cast_depth { self.nested(push).flatten() } else { None };
        pushed.unwrap_or_else(|| self.make(kind, width, &[expr], Wrap::NONE))
    }

    pub(crate) fn truncate(&self, expr: Expr, width: u32) -> Expr {
        debug_assert!(width <= self.width(expr));
        self.resize(expr, width, false)
    }

    pub(crate) fn extend(&self, expr: Expr, width: u32, signed: bool) -> Expr {
        debug_assert!(width >= self.width(expr));
        self.resize(expr, width, signed)
    }

    /// Whether an operation gives the same on extended operands, which an attempt to extend it may prove.
    pub(super) fn extends_exactly(&self, expr: Expr, signed: bool) -> bool {
        if !self.has(expr, Wrap::of(signed)) && !self.is_pointer(expr) {
            self.extend(expr, 2 * self.width(expr), signed);
        }
        self.has(expr, Wrap::of(signed))
    }

    fn push_truncation(&self, expr: Expr, width: u32, depth: u32) -> Option<Expr> {
        let operands = self.operands(expr);
        let narrowed =
            || -> List<Expr> { operands.iter().map(|&x| self.resize_within(x, width, false, depth)).collect() };
        match self.kind(expr) {
            Kind::Recurrence(id) => return Some(self.recurrence(&narrowed(), id, Wrap::NONE)),
            kind @ (Kind::Sum | Kind::Product) => {
                let narrow = narrowed();
                let is_cast = |x| matches!(self.kind(x), Kind::Truncate | Kind::ZeroExtend | Kind::SignExtend);
                let added =
                    operands.iter().zip(&narrow).filter(|&(&x, &y)| !is_cast(x) && self.kind(y) == Kind::Truncate);
                if added.count() < 2 {
                    return Some(if kind == Kind::Sum {
                        self.sum(&narrow, Wrap::NONE)
                    } else {
                        self.product(&narrow, Wrap::NONE)
                    });
                }
            }
            _ => {}
        }
        (self.trailing_zeros(expr) >= width).then(|| self.constant(Int::zero(width)))
    }

    fn push_extension(&self, expr: Expr, width: u32, signed: bool, depth: u32) -> Option<Expr> {
        let widen = |part: Expr| self.resize_within(part, width, signed, depth);
        let widened = || -> List<Expr> { self.operands(expr).into_iter().map(widen).collect() };
        let (flag, narrow) = (Wrap::of(signed), self.width(expr));
        if !signed && let Some((dividend, divisor)) = self.as_remainder(expr) {
            return Some(self.remainder(widen(dividend), widen(divisor)));
        }
        let pushed = match self.kind(expr) {
            Kind::Truncate => {
                let source = self.operand(expr, 0);
                let range = self.range(source, signed);
                let loses_nothing = range.truncate(narrow).extend(range.width(), signed).covers(&range);
                loses_nothing.then(|| self.resize_within(source, width, signed, depth))
            }
            Kind::Recurrence(_) => {
                self.affine(expr).and_then(|affine| self.extend_affine(affine, width, signed, depth))
            }
            Kind::Sum if self.has(expr, flag) => Some(self.sum_within(&widened(), flag, depth)),
            Kind::Sum => {
                let terms = self.operands(expr);
                let zeros = terms[1..].iter().map(|&term| self.trailing_zeros(term)).min().unwrap_or(0);
                self.low_part(terms[0], zeros).map(|low| {
                    let rest = self.sum_within(&[self.negate(low), expr], Wrap::NONE, depth);
                    self.sum_within(&[widen(low), widen(rest)], Wrap::BOTH, depth)
                })
            }
            Kind::Product if self.has(expr, flag) && !signed => Some(self.product_within(&widened(), flag, depth)),
            // zext(2^K * trunc x) = 2^K * zext(trunc x), with K bits fewer of x.
            Kind::Product if !signed => self.with_constant(expr, Kind::Product).and_then(|(factor, other)| {
                let source = self.source(other, Kind::Truncate).filter(|_| factor.is_power_of_two())?;
                let kept = self.truncate(source, narrow - factor.trailing_zeros());
                Some(self.product_within(&[widen(self.constant(factor)), widen(kept)], Wrap::NUW, depth))
            }),
            Kind::Quotient if !signed => {
                Some(self.quotient(widen(self.operand(expr, 0)), widen(self.operand(expr, 1))))
            }
            Kind::Extreme(extreme @ (Extreme::UMin | Extreme::UMax)) if !signed => {
                Some(self.extreme(extreme, &widened()))
            }
            Kind::LazyMin if !signed => Some(self.lazy_min(&widened())),
            _ => None,
        };
        if pushed.is_some() || !signed {
            return pushed;
        } else if self.is_non_negative(expr) {
            return Some(self.resize_within(expr, width, false, depth));
        }
        match self.kind(expr) {
            Kind::Extreme(extreme @ (Extreme::SMin | Extreme::SMax)) => Some(self.extreme(extreme, &widened())),
            _ => None,
        }
    }

    /// The bits of a constant that can be added to a number with so many trailing zeros without a carry, if it has any.
    fn low_part(&self, constant: Expr, zeros: u32) -> Option<Expr> {
        let constant = self.int(constant)?;
        let low = constant.and(&Int::low_bits(constant.width(), zeros.min(constant.width())));
        (!low.is_zero()).then(|| self.constant(low))
    }

    fn extend_affine(&self, affine: Affine, width: u32, signed: bool, depth: u32) -> Option<Expr> {
        let Affine { expr, start, step, id } = affine;
        let widened = |step_is_signed| {
            let start = self.extend_start(affine, width, signed, depth);
            let step = self.resize_within(step, width, step_is_signed, depth);
            Some(self.recurrence(&[start, step], id, self.wrap(expr)))
        };
        if self.has(expr, Wrap::of(signed)) || self.ends_before_wrapping(affine, signed, signed) {
            self.learn(expr, Wrap::of(signed));
            return widened(signed);
        }
        // It may count down without passing zero, or up by a step that is large if read as unsigned.
        if self.ends_before_wrapping(affine, signed, !signed) {
            self.learn(expr, Wrap::NO_LAP);
            return widened(!signed);
        }
        if self.prove_by_conditions(affine, signed) {
            return widened(signed);
        }
        if !signed && self.stays_above_zero(affine) {
            self.learn(expr, Wrap::NO_LAP);
            return widened(true);
        }
        if self.is_constant(start)
            && let Some(low) = self.low_part(start, self.trailing_zeros(step))
        {
            let rest = self.recurrence(&[self.sub(start, low), step], id, self.wrap(expr));
            let parts = [low, rest].map(|part| self.resize_within(part, width, signed, depth));
            return Some(self.sum_within(&parts, Wrap::BOTH, depth));
        }
        if self.prove_by_neighbour(affine, signed) {
            return widened(signed);
        }
        None
    }

    /// The start of a recurrence, extended. If it is one step on from `x`, this tries to make it `ext x + ext step`,
    /// so that the forms before and after an increment differ by just the step.
    fn extend_start(&self, affine: Affine, width: u32, signed: bool, depth: u32) -> Expr {
        let Affine { start, step, id, .. } = affine;
        let widen = |part: Expr| self.resize_within(part, width, signed, depth);
        let mut terms = self.parts(start, Kind::Sum).unwrap_or_default();
        let Some(index) = terms.iter().position(|&term| term == step) else { return widen(start) };
        terms.remove(index);
        let before = self.sum(&terms, self.wrap(start) & Wrap::NUW);
        let earlier = self.recurrence(&[before, step], id, Wrap::NONE);
        let goes_round = || self.exact_count(id).is_some_and(|count| self.is_positive(count));
        let mut is_exact = self.has(earlier, Wrap::of(signed)) && goes_round();
        if !is_exact && terms.len() == 1 && self.has(start, Wrap::of(signed)) {
            self.learn(earlier, self.wrap(affine.expr) & Wrap::of(signed));
            is_exact = true;
        }
        let is_guarded = || self.room_for(before, step, signed).is_some_and(|claim| self.holds_on_entry(id, claim));
        if is_exact || is_guarded() { self.add(widen(step), widen(before)) } else { widen(start) }
    }

    /// A pointer as a number, if its offsets are as wide as it is. An integer stays itself.
    pub(crate) fn address(&self, expr: Expr) -> Option<Expr> {
        let Some(ty) = self.pointer_type(expr) else { return Some(expr) };
        let (space, layout) = (self.f.ctx().address_space(ty)?, self.f.ctx().layout());
        if layout.non_integral_spaces.contains(&space) || layout.pointer_bits(space) != layout.index_bits(space) {
            return None;
        }
        match self.as_unknown(expr) {
            Some(value) if self.f.is_zero(value) => Some(self.number(expr, 0)),
            Some(_) => Some(self.make(Kind::Address, self.width(expr), &[expr], Wrap::NONE)),
            None => {
                let operands: List<Expr> =
                    self.operands(expr).into_iter().map(|x| self.address(x)).collect::<Option<_>>()?;
                Some(self.rebuild(expr, &operands, self.wrap(expr)))
            }
        }
    }
}
