//! The known bits that come from control flow: from the edges into a phi, and from conditions.

use super::bits::Word;
use super::known::Bits;
use super::place::Place;
use crate::prelude::*;

impl Place<'_> {
    pub(super) fn bits_of_phi<N: Word>(self, phi: Inst, depth: u32) -> Option<Bits<N>> {
        // The conditions here speak of this round of a loop, and the operands may be of the last.
        let of = |value, depth| self.anywhere().bits::<N>(value, depth);
        if let Some(recurrence) = self.as_recurrence(phi) {
            let (start, op) = (of(recurrence.start, depth.min(2))?, recurrence.op);
            let leading = N::low_mask(start.width - start.sign_bits());
            match op {
                Shl => return Some(start.multiple_of(start.trailing_zeros())),
                LShr | UDiv | URem => return Some(start.at_most(start.possible())),
                AShr => return Some(start.only(!leading)),
                Add | Sub | Mul if start.is_unknown() => return None,
                Add | Sub | Mul => {
                    // It keeps the low bits that no step reaches, and without wrapping perhaps its sign.
                    let step = of(recurrence.step, depth.min(2))?;
                    let (low, sign) = match op {
                        Add => (start.only(N::low_mask(step.trailing_zeros())), start.shared_sign(step)),
                        Sub => (start.only(N::low_mask(step.trailing_zeros())), start.shared_sign(step.inverted())),
                        _ => {
                            let sign = start.shared_sign(step);
                            (start.multiple_of(start.trailing_zeros()), sign.with(sign.zeros, N::ZERO))
                        }
                    };
                    return Some(if self.has(recurrence.next, Flags::NSW) { low.and_also(sign) } else { low });
                }
                And => {
                    return Some(
                        start.common(of(recurrence.step, depth.min(2))?).and_also(start.with(start.zeros, N::ZERO)),
                    );
                }
                Or => {
                    return Some(
                        start.common(of(recurrence.step, depth.min(2))?).and_also(start.with(N::ZERO, start.ones)),
                    );
                }
                _ => {}
            }
        }
        // A remainder by the phi is less than it.
        if let &[a, _, b, _] = self.operands(phi) {
            let divides = |next| self.operands_of(next, URem).is_some_and(|operands| operands.1 == phi.into());
            if let Some((start, _)) = [(a, b), (b, a)].into_iter().find(|&(_, next)| divides(next)) {
                return of(start, depth.min(2)).map(|start| start.at_most(start.possible()));
            }
        }
        let mut all: Option<Bits<N>> = None;
        for (value, from) in self.incoming(phi) {
            let Some(value) = self.fresh_input(phi, value) else { continue };
            let mut known = of(value, depth.min(1))?;
            if let Some((condition, truth)) = self.edge_condition(from, self.parent(phi)) {
                known = self.bits_given(value, known, condition, truth);
            }
            all = Some(all.map_or(known, |all| all.common(known)));
            if all.is_some_and(Bits::is_unknown) {
                break;
            }
        }
        all
    }

    /// Adds to the known bits of a value what the conditions here say.
    pub(super) fn bits_by_conditions<N: Word>(self, value: Value, mut known: Bits<N>) -> Bits<N> {
        for (condition, truth) in self.conditions(value) {
            known = self.bits_given(value, known, condition, truth);
        }
        self.assumes_bundle(value, "align", |inputs| {
            let zeros = |input: &Value| self.int(*input).map_or(0, |int| int.trailing_zeros());
            if inputs.first().is_some_and(|&align| self.is_int(align, Int::is_power_of_two)) {
                known = known.and_also(known.multiple_of(inputs.iter().map(zeros).min().unwrap_or(0)));
            }
            false
        });
        known
    }

    /// Adds to the known bits of a value what follows from a condition having this truth.
    pub(super) fn bits_given<N: Word>(
        self,
        value: Value,
        mut known: Bits<N>,
        condition: Value,
        truth: bool,
    ) -> Bits<N> {
        if value.as_const().is_some() {
            return known;
        }
        let mut facts = List::new();
        self.unpack_condition(condition, truth, &mut facts);
        for (fact, truth) in facts {
            let (predicate, a, b) = match self.shape(fact) {
                Shape::ICmp(predicate, a, b) => (if truth { predicate } else { predicate.inverse() }, a, b),
                shape => {
                    if fact == value || shape == Shape::Cast(Trunc, value) {
                        known = known.and_also(Bits::exactly(known.width, N::from(truth.into())).only(N::ONE));
                    }
                    continue;
                }
            };
            let (predicate, a, b) = if b == value { (predicate.swapped(), b, a) } else { (predicate, a, b) };
            if (a == value || b.as_const().is_some())
                && let Some(learnt) = self.bits_from_comparison(value, known, predicate, a, b)
            {
                known = known.and_also(learnt);
            }
        }
        known
    }

    /// What `a predicate b` says of `value`, which is `a` or an operand of it.
    fn bits_from_comparison<N: Word>(
        self,
        value: Value,
        known: Bits<N>,
        predicate: IntPredicate,
        a: Value,
        b: Value,
    ) -> Option<Bits<N>> {
        let of = |value| self.anywhere().bits::<N>(value, 0);
        let is_subject = |x| x == value || (self.source_of(x, PtrToInt) == Some(value) && self.width(x) == known.width);
        if is_subject(a) {
            return Some(of(b)?.allowed_by(predicate));
        }
        let Shape::Binary(op, x, y) = self.shape(a) else { return None };
        let y = match is_subject(x) {
            true => y,
            false if op.is_commutative() && is_subject(y) => x,
            false => return None,
        };
        let (other, mut result) = (of(y)?, of(b)?.allowed_by(predicate));
        if predicate == Ne && op == And && self.is_zero(b) && self.is_int(y, Int::is_power_of_two) {
            result = other;
        }
        Some(match op {
            And => known.with(result.zeros & other.ones, result.ones),
            Or => known.with(result.zeros, result.ones & other.zeros),
            Xor => result.binary(Xor, Flags::empty(), other),
            Add if self.has(a, Flags::NUW) => result.at_most(result.possible()),
            Add => result.binary(Sub, Flags::empty(), other),
            Shl => {
                let count = self.shift_amount(y)?;
                known.with(result.zeros >> count, result.ones >> count)
            }
            LShr | AShr => {
                let count = self.shift_amount(y)?;
                known.with(result.zeros << count, result.ones << count)
            }
            _ => return None,
        })
    }
}
