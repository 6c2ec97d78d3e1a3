//! Decides the `if` of a rule.

use flint_ir::eval;

use super::matcher::Match;
use super::term::{Head, Term, Test};
use crate::analysis::place::Place;
use crate::prelude::*;

/// The width in which a condition without constants, which speaks only of widths, is computed.
const WIDTH_OF_COUNTS: u32 = 32;

impl Match {
    /// Whether the condition holds in every lane.
    pub(super) fn is_allowed(&self, f: &Func) -> bool {
        (0..self.lane_count(f)).all(|lane| {
            self.whole_lane(f, lane).and_then(|lane| self.holds(f, self.rule.condition(), lane)) == Some(true)
        })
    }

    /// Nothing, if a calculation has no result. Not even the opposite holds then.
    fn holds(&self, f: &Func, term: &Term, lane: usize) -> Option<bool> {
        let Head::Test(test) = term.head else { return Some(matches!(term.head, Head::Truth(true))) };
        let operands = term.operands();
        let part = |index: usize| self.holds(f, &operands[index], lane);
        let width = || self.first_constant(term).map_or(WIDTH_OF_COUNTS, |constant| f.width(constant));
        let number = |index: usize| self.number(f, &operands[index], width(), Some(lane));
        Some(match (test, operands[0].head) {
            (Test::Either, _) => part(0) == Some(true) || part(1)?,
            (Test::Both, _) => part(0)? && part(1)?,
            (Test::Not, _) => !part(0)?,
            (Test::Compare(predicate), _) => eval::int_compare(predicate, &number(0)?, &number(1)?),
            (Test::Holds(op, flags), _) => eval::int_binary(op, flags, &number(0)?, &number(1)?).is_ok(),
            (Test::Disjoint, Head::Value(slot)) => f.are_disjoint(self.value(slot), self.named(&operands[1])?),
            (Test::Distinct, Head::Value(slot)) => self.value(slot) != self.named(&operands[1])?,
            (Test::Opposite, Head::FloatConstant(slot)) => {
                let (first, second) = (f.float(self.value(slot))?, f.float(self.named(&operands[1])?)?);
                !first.is_nan() && !first.is_zero() && first.neg() == second
            }
            (_, Head::Value(slot) | Head::FloatConstant(slot)) => {
                is_known(f.at(self.value(0).as_inst()), test, self.value(slot))
            }
            (Test::Pow2, _) => number(0)?.is_power_of_two(),
            (Test::Mask, _) => number(0).map(|int| !int.is_zero() && int.count_ones() == int.active_bits())?,
            _ => unreachable!("{} asks this of a number", self.rule.name()),
        })
    }
}

/// Whether analysis shows something of a value.
fn is_known(f: Place, test: Test, value: Value) -> bool {
    let (is_integer, float) = (f.width(value) > 0, f.float(value));
    match test {
        Test::Has(flags) => f.has(value, flags),
        Test::Pow2 => is_integer && f.is_power_of_two(value, false),
        Test::Pow2OrZero => is_integer && f.is_power_of_two(value, true),
        Test::Mask => is_low_mask(f.func(), value),
        Test::NonZero => is_integer && f.is_non_zero(value),
        Test::NonNegative if is_integer => f.is_non_negative(value),
        Test::NonNegative => f.float_sign(value) == Some(false),
        Test::Negative if is_integer => f.is_negative(value),
        Test::Negative => f.float_sign(value) == Some(true),
        Test::Defined => f.is_well_defined(value),
        Test::Steady => f.is_never_undef(value),
        Test::NeverNan => float.map_or(f.has(value, Flags::NNAN), |float| !float.is_nan()),
        Test::Finite => float.is_some_and(|float| !float.is_nan() && !float.is_infinite()),
        Test::Bool => f.width(value) == 1,
        Test::Variable => value.as_const().is_none(),
        Test::Once => f.has_one_use(value),
        Test::Odd => is_integer && f.known(value).is_some_and(|known| known.ones & 1 == 1),
        Test::Comparison => matches!(f.shape(value), Shape::ICmp(..) | Shape::FCmp(..)),
        Test::Invertible => {
            let is_own_comparison = is_known(f, Test::Comparison, value) && f.has_one_use(value);
            f.not_of(value).is_some() || f.is_immediate(value) || is_own_comparison
        }
        _ => unreachable!("this is not a test of one value"),
    }
}

/// Whether a value is some low bits, all set, or zero.
fn is_low_mask(f: &Func, value: Value) -> bool {
    let is_all_ones = |value| f.int(value).is_some_and(|int| int.is_all_ones());
    match f.shape(value) {
        Shape::Binary(LShr, ones, _) => is_all_ones(ones),
        Shape::Binary(Add, power, ones) => is_all_ones(ones) && f.is_power_of_two(power, true),
        Shape::Binary(Xor, high, ones) => {
            is_all_ones(ones) && f.operands_of(high, Shl).is_some_and(|(x, _)| is_all_ones(x))
        }
        _ => f.is_well_defined(value) && f.is_int(value, |int| int.count_ones() == int.active_bits()),
    }
}
