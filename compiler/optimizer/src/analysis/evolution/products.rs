//! The normal form of products, quotients and remainders.

use super::{Evolution, Expr, Kind, Wrap};
use crate::prelude::*;

/// The most operands of a recurrence that is the product of two.
const MAX_DEGREE: usize = 8;

impl Evolution<'_, '_> {
    pub(crate) fn mul(&self, a: Expr, b: Expr) -> Expr {
        self.product(&[a, b], Wrap::NONE)
    }

    pub(crate) fn product(&self, factors: &[Expr], wrap: Wrap) -> Expr {
        self.product_within(factors, wrap, 0)
    }

    pub(super) fn product_within(&self, factors: &[Expr], wrap: Wrap, depth: u32) -> Expr {
        let width = self.width(factors[0]);
        debug_assert!(factors.iter().all(|&factor| self.width(factor) == width), "factors are equally wide");
        let (constant, mut factors) = self.gather_constants(factors, Int::one(width), Int::mul);
        if constant.is_zero() || factors.is_empty() {
            return self.constant(constant);
        } else if !constant.is_one() {
            factors.insert(0, self.constant(constant));
        }
        if let [only] = factors[..] {
            return only;
        }
        if depth <= self.effort.arithmetic_depth && !factors.iter().any(|&factor| self.is_huge(factor)) {
            let rearrange = || {
                self.distribute(&factors, depth + 1)
                    .or_else(|| self.splice_products(&factors, depth + 1))
                    .or_else(|| self.multiply_recurrence(&factors, wrap, depth + 1))
            };
            match self.find(Kind::Product, width, &factors) {
                Some(known) if self.has(known, wrap) => return known,
                None if let Some(Some(simpler)) = self.nested(rearrange) => return simpler,
                _ => {}
            }
        }
        self.make(Kind::Product, width, &factors, self.strengthen(Kind::Product, &factors, wrap))
    }

    /// Takes a constant factor into the other, where it may meet another constant.
    fn distribute(&self, factors: &[Expr], depth: u32) -> Option<Expr> {
        let &[factor, other] = factors else { return None };
        let constant = self.int(factor)?;
        let operands = self.operands(other);
        let scaled = || -> List<Expr> {
            operands.iter().map(|&operand| self.product_within(&[factor, operand], Wrap::NONE, depth)).collect()
        };
        match self.kind(other) {
            Kind::Sum if operands.len() == 2 && self.holds_constant(other) => {
                Some(self.sum_within(&scaled(), Wrap::NONE, depth))
            }
            Kind::Sum if constant.is_all_ones() => {
                let terms = scaled();
                let is_simpler = terms.iter().any(|&term| self.kind(term) != Kind::Product);
                is_simpler.then(|| self.sum_within(&terms, Wrap::NONE, depth))
            }
            Kind::Recurrence(id) if constant.is_all_ones() => {
                let (negated, mut kept) = (scaled(), Wrap::NO_LAP);
                if self.has(other, Wrap::NSW)
                    && !self.range(other, true).min(true).is_signed_min()
                    && !self.is_int(operands[1], Int::is_signed_min)
                {
                    kept |= Wrap::NSW;
                }
                Some(self.recurrence(&negated, id, self.wrap(other) & kept))
            }
            _ => None,
        }
    }

    fn holds_constant(&self, expr: Expr) -> bool {
        match self.kind(expr) {
            Kind::Sum | Kind::Product => self.operands(expr).iter().any(|&operand| self.holds_constant(operand)),
            kind => kind == Kind::Constant,
        }
    }

    /// `a * (b * c) = a * b * c`
    fn splice_products(&self, factors: &[Expr], depth: u32) -> Option<Expr> {
        let (products, mut flat): (List<Expr>, List<Expr>) =
            factors.iter().copied().partition(|&factor| self.kind(factor) == Kind::Product);
        if products.is_empty() || factors.len() > self.effort.spliced_factors {
            return None;
        }
        flat.extend(products.into_iter().flat_map(|product| self.operands(product)));
        Some(self.product_within(&flat, Wrap::NONE, depth))
    }

    /// `x * {a,+,b} = {x * a,+,x * b}`, and the product of two recurrences of a loop is one of a higher degree.
    fn multiply_recurrence(&self, factors: &[Expr], wrap: Wrap, depth: u32) -> Option<Expr> {
        for (index, &factor) in factors.iter().enumerate() {
            let Kind::Recurrence(id) = self.kind(factor) else { continue };
            let others = factors[..index].iter().chain(&factors[index + 1..]);
            let (fixed, mut rest): (List<Expr>, List<Expr>) =
                others.copied().partition(|&x| self.is_known_on_entry(x, id));
            if !fixed.is_empty() {
                let scale = self.product_within(&fixed, Wrap::NONE, depth);
                let given = if rest.is_empty() { wrap } else { Wrap::NONE };
                let mut wrap = self.wrap(factor) & self.strengthen(Kind::Product, &[scale, factor], given);
                let mut operands = self.operands(factor);
                for operand in &mut operands {
                    if wrap & Wrap::BOTH == Wrap::NSW
                        && !self.range(scale, true).never_wraps(Mul, &self.range(*operand, true), true)
                    {
                        wrap.remove(Wrap::NSW);
                    }
                    *operand = self.product_within(&[scale, *operand], Wrap::NONE, depth);
                }
                rest.push(self.recurrence(&operands, id, wrap));
                return Some(self.product_within(&rest, Wrap::NONE, depth));
            }
            let degree = self.operands(factor).len();
            let fits = |&other: &Expr| {
                self.kind(other) == Kind::Recurrence(id) && degree + self.operands(other).len() - 1 <= MAX_DEGREE
            };
            if let Some(twin) = rest.iter().position(fits) {
                let operands = self.convolve(&self.operands(factor), &self.operands(rest.remove(twin)), depth);
                rest.push(self.recurrence(&operands, id, Wrap::NONE));
                return Some(self.product_within(&rest, Wrap::NONE, depth));
            }
        }
        None
    }

    /// A recurrence is the sum of `a[i] * C(n, i)`, and `C(n, i) * C(n, j)` is the sum over `k` of
    /// `C(k, i) * C(i, k - j) * C(n, k)`.
    fn convolve(&self, a: &[Expr], b: &[Expr], depth: u32) -> List<Expr> {
        let choose = |n: usize, k: usize| (0..k).fold(1, |ways, at| ways * (n - at) / (at + 1));
        let mut result = List::new();
        for k in 0..a.len() + b.len() - 1 {
            let mut terms: List<Expr> = smallvec![self.number(a[0], 0)];
            for (i, &x) in a.iter().enumerate().take(k + 1) {
                for (j, &y) in b.iter().enumerate().take(k + 1).skip(k - i) {
                    let ways = self.number(x, (choose(k, i) * choose(i, k - j)) as i64);
                    terms.push(self.product_within(&[ways, x, y], Wrap::NONE, depth));
                }
            }
            result.push(self.sum_within(&terms, Wrap::NONE, depth));
        }
        result
    }

    pub(crate) fn quotient(&self, mut dividend: Expr, divisor: Expr) -> Expr {
        let width = self.width(dividend);
        if let Some(known) = self.find(Kind::Quotient, width, &[dividend, divisor]) {
            return known;
        } else if self.is_zero(dividend) || self.is_int(divisor, Int::is_one) {
            return dividend;
        }
        if let Some(constant) = self.int(divisor).filter(|constant| !constant.is_zero()) {
            if let Some(Some(simpler)) = self.nested(|| self.divide_by_constant(dividend, &constant)) {
                return simpler;
            }
            // {C,+,S} / D, where S divides D, does not depend on C % S.
            if let Some(affine) = self.affine(dividend)
                && let (Some(start), Some(step)) = (self.int(affine.start), self.int(affine.step))
                && constant.urem(&step).is_zero()
                && self.extends_exactly(dividend, false)
            {
                let start = self.constant(start.sub(&start.urem(&step)));
                dividend = self.recurrence(&[start, affine.step], affine.id, Wrap::NO_LAP);
            }
        }
        // (smax(C, x) - C) / x = 0, for a positive C.
        if let Some((offset, max)) = self.with_constant(dividend, Kind::Sum)
            && self.with_constant(max, Kind::Extreme(super::Extreme::SMax)) == Some((offset.neg(), divisor))
            && offset.is_negative()
            && !offset.is_signed_min()
        {
            return self.number(dividend, 0);
        }
        // (x * y) / y = x
        if let Some(mut factors) = self.parts(dividend, Kind::Product).filter(|_| self.has(dividend, Wrap::NUW))
            && let Some(index) = factors.iter().position(|&factor| factor == divisor)
        {
            factors.remove(index);
            return self.product(&factors, Wrap::NONE);
        }
        self.make(Kind::Quotient, width, &[dividend, divisor], Wrap::NONE)
    }

    fn divide_by_constant(&self, dividend: Expr, constant: &Int) -> Option<Expr> {
        let (divisor, mut operands) = (self.constant(constant.clone()), self.operands(dividend));
        let exactly = |part: Expr| {
            let quotient = self.quotient(part, divisor);
            (self.kind(quotient) != Kind::Quotient && self.mul(quotient, divisor) == part).then_some(quotient)
        };
        match self.kind(dividend) {
            Kind::Constant => Some(self.constant(self.int(dividend)?.udiv(constant))),
            // {a,+,S} / D = {a / D,+,S / D}, if D divides S.
            Kind::Recurrence(id) if operands.len() == 2 => {
                if !self.int(operands[1])?.urem(constant).is_zero() || !self.extends_exactly(dividend, false) {
                    return None;
                }
                let operands = [self.quotient(operands[0], divisor), self.quotient(operands[1], divisor)];
                Some(self.recurrence(&operands, id, Wrap::NO_LAP))
            }
            Kind::Product if self.has(dividend, Wrap::NUW) => {
                let (index, quotient) = operands.iter().enumerate().find_map(|(at, &x)| Some((at, exactly(x)?)))?;
                operands[index] = quotient;
                Some(self.product(&operands, Wrap::NONE))
            }
            Kind::Sum if self.has(dividend, Wrap::NUW) => {
                Some(self.sum(&operands.into_iter().map(exactly).collect::<Option<List<_>>>()?, Wrap::NONE))
            }
            // (x / C) / D = x / (C * D)
            Kind::Quotient => {
                let inner = self.int(operands[1])?;
                if inner.mul_overflows(constant, false) {
                    return Some(self.number(dividend, 0));
                }
                Some(self.quotient(operands[0], self.constant(inner.mul(constant))))
            }
            _ => None,
        }
    }

    /// `dividend / divisor`, rounded up.
    pub(super) fn quotient_up(&self, dividend: Expr, divisor: Expr) -> Expr {
        let one_if_any = self.extreme(super::Extreme::UMin, &[dividend, self.number(dividend, 1)]);
        self.add(one_if_any, self.quotient(self.sub(dividend, one_if_any), divisor))
    }

    pub(crate) fn remainder(&self, dividend: Expr, divisor: Expr) -> Expr {
        match self.int(divisor) {
            Some(constant) if constant.is_one() => self.number(dividend, 0),
            Some(constant) if constant.is_power_of_two() => {
                self.extend(self.truncate(dividend, constant.trailing_zeros()), constant.width(), false)
            }
            _ => self.sub(dividend, self.product(&[self.quotient(dividend, divisor), divisor], Wrap::NUW)),
        }
    }

    /// The dividend and the divisor of what [`Self::remainder`] makes.
    pub(super) fn as_remainder(&self, expr: Expr) -> Option<(Expr, Expr)> {
        let width = self.width(expr);
        if let Some(low) = self.source(expr, Kind::ZeroExtend) {
            let whole = self.source(low, Kind::Truncate).filter(|&whole| self.width(whole) <= width)?;
            return Some((self.resize(whole, width, false), self.constant(Int::one(width).shl(self.width(low)))));
        }
        for term in self.parts(expr, Kind::Sum)? {
            for factor in self.parts(term, Kind::Product).unwrap_or_default() {
                if let Some((dividend, divisor)) = self.pair(factor, Kind::Quotient)
                    && self.remainder(dividend, divisor) == expr
                {
                    return Some((dividend, divisor));
                }
            }
        }
        None
    }
}
