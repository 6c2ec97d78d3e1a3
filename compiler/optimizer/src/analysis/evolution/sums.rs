//! The normal form of sums and differences.

use super::{Evolution, Expr, Interval, Kind, Wrap};
use crate::prelude::*;

/// A sum as a constant and multiples of other terms.
struct Linear {
    constant: Int,
    terms: List<(Expr, Int)>,
    /// Whether writing it so has joined two terms, or brought out a constant.
    is_simpler: bool,
}

impl Evolution<'_, '_> {
    pub(crate) fn add(&self, a: Expr, b: Expr) -> Expr {
        self.sum(&[a, b], Wrap::NONE)
    }

    pub(crate) fn plus(&self, expr: Expr, number: i64) -> Expr {
        self.add(expr, self.number(expr, number))
    }

    pub(crate) fn sum(&self, terms: &[Expr], wrap: Wrap) -> Expr {
        self.sum_within(terms, wrap, 0)
    }

    pub(super) fn sum_within(&self, terms: &[Expr], wrap: Wrap, depth: u32) -> Expr {
        let width = self.width(terms[0]);
        debug_assert!(terms.iter().all(|&term| self.width(term) == width), "the terms of a sum are equally wide");
        let (constant, mut terms) = self.gather_constants(terms, Int::zero(width), Int::add);
        if !constant.is_zero() || terms.is_empty() {
            terms.insert(0, self.constant(constant));
        }
        if let [only] = terms[..] {
            return only;
        }
        if depth <= self.effort.arithmetic_depth && !terms.iter().any(|&term| self.is_huge(term)) {
            match self.find(Kind::Sum, width, &terms) {
                Some(known) if self.has(known, wrap) => return known,
                Some(_) => {}
                None if let Some(Some(simpler)) = self.nested(|| self.rearrange_sum(&terms, wrap, depth + 1)) => {
                    return simpler;
                }
                None => {}
            }
        }
        self.make(Kind::Sum, width, &terms, self.strengthen(Kind::Sum, &terms, wrap))
    }

    /// The constants among some operands folded into one, and the others in order.
    pub(super) fn gather_constants(
        &self,
        operands: &[Expr],
        mut constant: Int,
        fold: impl Fn(&Int, &Int) -> Int,
    ) -> (Int, List<Expr>) {
        let mut others = List::new();
        for &operand in operands {
            match self.int(operand) {
                Some(int) => constant = fold(&constant, &int),
                None => others.push(operand),
            }
        }
        self.sort(&mut others);
        (constant, others)
    }

    /// Adds the flags that follow from the ranges of the operands.
    pub(super) fn strengthen(&self, kind: Kind, operands: &[Expr], mut wrap: Wrap) -> Wrap {
        if wrap & Wrap::BOTH == Wrap::NSW && operands.iter().all(|&operand| self.is_non_negative(operand)) {
            wrap |= Wrap::NUW;
        }
        let &[a, b] = operands else { return wrap };
        if let Kind::Recurrence(_) = kind {
            let counts_up = wrap & !Wrap::NSW == Wrap::NO_LAP && self.is_zero(a) && self.is_non_negative(b);
            return if counts_up { wrap | Wrap::NUW } else { wrap };
        }
        if let Some(constant) = self.int(a) {
            let op = if kind == Kind::Sum { Add } else { Mul };
            for signed in [true, false] {
                if !wrap.contains(Wrap::of(signed))
                    && Interval::single(&constant).never_wraps(op, &self.range(b, signed), signed)
                {
                    wrap |= Wrap::of(signed);
                }
            }
        }
        // (x / y) * y <= x
        let divides_by = |a, b| self.pair(a, Kind::Quotient).is_some_and(|quotient| quotient.1 == b);
        if kind == Kind::Product && (divides_by(a, b) || divides_by(b, a)) {
            wrap |= Wrap::NUW;
        }
        wrap
    }

    fn rearrange_sum(&self, terms: &[Expr], wrap: Wrap, depth: u32) -> Option<Expr> {
        // x + x = 2 * x
        if terms.windows(2).any(|pair| pair[0] == pair[1]) {
            let counted =
                |run: &[Expr]| self.product_within(&[self.number(run[0], run.len() as i64), run[0]], Wrap::NONE, depth);
            let terms: List<Expr> = terms.chunk_by(|a, b| a == b).map(counted).collect();
            return Some(self.sum_within(&terms, wrap, depth));
        }
        self.join_truncations(terms, depth)
            .or_else(|| self.reduce_constant(terms))
            .or_else(|| self.round_down(terms))
            .or_else(|| self.splice_sums(terms, wrap, depth))
            .or_else(|| self.join_multiples(terms, depth))
            .or_else(|| self.factor_out(terms, depth))
            .or_else(|| self.add_to_recurrence(terms, wrap, depth))
    }

    /// `trunc x + trunc y = trunc (x + y)`, if that sum cancels.
    fn join_truncations(&self, terms: &[Expr], depth: u32) -> Option<Expr> {
        let first = terms.iter().copied().find(|&term| !self.is_constant(term))?;
        let wide = self.width(self.source(first, Kind::Truncate)?);
        let widened = |term: Expr| match self.int(term) {
            Some(int) => Some(self.constant(int.sext_or_trunc(wide))),
            None => self.source(term, Kind::Truncate).filter(|&source| self.width(source) == wide),
        };
        let mut sources = List::new();
        for &term in terms {
            let factors = self.parts(term, Kind::Product).unwrap_or_else(|| smallvec![term]);
            let factors: List<Expr> = factors.into_iter().map(widened).collect::<Option<_>>()?;
            sources.push(self.product_within(&factors, Wrap::NONE, depth));
        }
        let sum = self.sum_within(&sources, Wrap::NONE, depth);
        matches!(self.kind(sum), Kind::Constant | Kind::Unknown(_)).then(|| self.truncate(sum, self.width(first)))
    }

    /// `C + (D + x)` keeps the flags of the inner sum if its constant only shrinks.
    fn reduce_constant(&self, terms: &[Expr]) -> Option<Expr> {
        let &[first, second] = terms else { return None };
        let change = self.int(first)?;
        // -C + zext(C + x) = zext x, if adding C back does not wrap.
        if let Some(narrow) = self.source(second, Kind::ZeroExtend) {
            let constant = self.int(self.parts(narrow, Kind::Sum)?[0])?;
            if constant.zext_or_trunc(change.width()) != change.neg() {
                return None;
            }
            let is_exact = self.range(narrow, false).min(false).ucmp(&constant).is_ge();
            return is_exact
                .then(|| self.extend(self.add(narrow, self.constant(constant.neg())), change.width(), false));
        }
        let mut inner = self.parts(second, Kind::Sum)?;
        let old = self.int(inner[0])?;
        let (new, mut kept) = (old.add(&change), Wrap::NONE);
        if new.ucmp(&old).is_le() {
            kept |= Wrap::NUW;
        }
        if new.is_negative() == old.is_negative() && new.abs().ucmp(&old.abs()).is_le() {
            kept |= Wrap::NSW;
        }
        kept &= self.wrap(second);
        inner[0] = self.constant(new);
        (!kept.is_empty()).then(|| self.sum(&inner, kept))
    }

    /// `x - x % y = (x / y) * y`
    fn round_down(&self, terms: &[Expr]) -> Option<Expr> {
        let &[a, b] = terms else { return None };
        [(a, b), (b, a)].into_iter().find_map(|(negated, whole)| {
            let (_, rest) = self.with_constant(negated, Kind::Product).filter(|parts| parts.0.is_all_ones())?;
            let (_, divisor) = self.as_remainder(rest).filter(|parts| parts.0 == whole)?;
            Some(self.mul(divisor, self.quotient(whole, divisor)))
        })
    }

    /// `a + (b + c) = a + b + c`
    fn splice_sums(&self, terms: &[Expr], wrap: Wrap, depth: u32) -> Option<Expr> {
        let most = self.effort.spliced_terms;
        let is_spliced = |term: Expr| self.parts(term, Kind::Sum).is_some_and(|inner| inner.len() <= most);
        if terms.len() > most || !terms.iter().any(|&term| is_spliced(term)) {
            return None;
        }
        let (sums, mut flat): (List<Expr>, List<Expr>) = terms.iter().copied().partition(|&term| is_spliced(term));
        // A partial sum of signed numbers may wrap although the whole does not.
        let mut common = wrap & Wrap::NUW;
        for sum in sums {
            common &= self.wrap(sum);
            flat.extend(self.operands(sum));
        }
        Some(self.sum_within(&flat, common, depth))
    }

    /// `C * x + D * x = (C + D) * x`, also through `C * (x + y)`.
    fn join_multiples(&self, terms: &[Expr], depth: u32) -> Option<Expr> {
        if !terms.iter().any(|&term| self.kind(term) == Kind::Product) {
            return None;
        }
        let width = self.width(terms[0]);
        let mut linear = Linear { constant: Int::zero(width), terms: List::new(), is_simpler: false };
        self.linearize(terms, &Int::one(width), &mut linear);
        if !linear.is_simpler {
            return None;
        }
        linear.terms.sort_by(|a, b| a.1.ucmp(&b.1));
        let mut joined: List<Expr> = smallvec![self.constant(linear.constant)];
        for group in linear.terms.chunk_by(|a, b| a.1 == b.1).filter(|group| !group[0].1.is_zero()) {
            let members: List<Expr> = group.iter().map(|term| term.0).collect();
            let factors = [self.constant(group[0].1.clone()), self.sum_within(&members, Wrap::NONE, depth)];
            joined.push(self.product_within(&factors, Wrap::NONE, depth));
        }
        Some(self.sum_within(&joined, Wrap::NONE, depth))
    }

    fn linearize(&self, terms: &[Expr], scale: &Int, linear: &mut Linear) {
        for &term in terms {
            if let Some(int) = self.int(term) {
                linear.is_simpler |= !scale.is_one() || !linear.constant.is_zero();
                linear.constant = linear.constant.add(&scale.mul(&int));
                continue;
            }
            let (mut term, mut scale) = (term, scale.clone());
            if let Some(factors) = self.parts(term, Kind::Product)
                && let Some(factor) = self.int(factors[0])
            {
                scale = scale.mul(&factor);
                term = self.product(&factors[1..], Wrap::NONE);
                if let Some(inner) = self.parts(term, Kind::Sum) {
                    self.linearize(&inner, &scale, linear);
                    continue;
                }
            }
            match linear.terms.iter_mut().find(|known| known.0 == term) {
                Some(known) => (known.1, linear.is_simpler) = (known.1.add(&scale), true),
                None => linear.terms.push((term, scale)),
            }
        }
    }

    /// `x * a + x * b = x * (a + b)`, and `x * a + x = x * (a + 1)`.
    fn factor_out(&self, terms: &[Expr], depth: u32) -> Option<Expr> {
        let cofactor = |term: Expr, factor: Expr| {
            if term == factor {
                return Some(self.number(term, 1));
            }
            let mut factors = self.parts(term, Kind::Product)?;
            factors.remove(factors.iter().position(|&own| own == factor)?);
            Some(self.product_within(&factors, Wrap::NONE, depth))
        };
        for &product in terms {
            let factors = self.parts(product, Kind::Product).unwrap_or_default();
            for factor in factors.into_iter().filter(|&factor| !self.is_constant(factor)) {
                for &other in terms.iter().filter(|&&other| other != product) {
                    let Some(second) = cofactor(other, factor) else { continue };
                    let inner = self.sum_within(&[cofactor(product, factor)?, second], Wrap::NONE, depth);
                    let mut rest: List<Expr> = terms.iter().copied().filter(|&t| t != product && t != other).collect();
                    rest.push(self.product_within(&[factor, inner], Wrap::NONE, depth));
                    return Some(self.sum_within(&rest, Wrap::NONE, depth));
                }
            }
        }
        None
    }

    /// `x + {a,+,b} = {x + a,+,b}`, and `{a,+,b} + {c,+,d} = {a + c,+,b + d}`.
    fn add_to_recurrence(&self, terms: &[Expr], wrap: Wrap, depth: u32) -> Option<Expr> {
        for &term in terms {
            let Kind::Recurrence(id) = self.kind(term) else { continue };
            let mut operands = self.operands(term);
            let others = terms.iter().copied().filter(|&other| other != term);
            let (mut fixed, mut rest): (List<Expr>, List<Expr>) = others.partition(|&t| self.is_known_on_entry(t, id));
            if !fixed.is_empty() {
                let wrap = self.strengthen(Kind::Sum, &[&fixed[..], &[term]].concat(), wrap);
                fixed.push(operands[0]);
                // The flags hold in the loop. They hold of the start only if that is never defined without it.
                let is_entered = !wrap.is_empty() && self.scope_leads_to(&fixed, self.first_of(self.header(id)));
                operands[0] = self.sum_within(&fixed, if is_entered { wrap } else { Wrap::NONE }, depth);
                rest.push(self.recurrence(&operands, id, self.wrap(term) & (wrap | Wrap::NO_LAP)));
                return Some(self.sum_within(&rest, Wrap::NONE, depth));
            }
            let (twins, mut rest): (List<Expr>, List<Expr>) =
                rest.into_iter().partition(|&other| self.kind(other) == Kind::Recurrence(id));
            if twins.is_empty() {
                continue;
            }
            for twin in twins {
                for (index, operand) in self.operands(twin).into_iter().enumerate() {
                    match operands.get_mut(index) {
                        Some(own) => *own = self.sum_within(&[*own, operand], Wrap::NONE, depth),
                        None => operands.push(operand),
                    }
                }
            }
            rest.push(self.recurrence(&operands, id, Wrap::NONE));
            return Some(self.sum_within(&rest, Wrap::NONE, depth));
        }
        None
    }
}
