//! Proves comparisons from the branches and assumptions on the way to a place.

use super::interval::{next, order};
use super::proofs::loose;
use super::{Attempt, Claim, Evolution, Expr, Interval, Kind, Wrap};
use crate::prelude::*;

/// How many blocks above a place are searched for conditions.
const MAX_BLOCKS: usize = 32;
const MAX_ASSUMPTIONS: usize = 64;
/// How many proofs from conditions may be inside each other.
const MAX_ATTEMPTS: usize = 6;

impl Evolution<'_, '_> {
    pub(super) fn assumptions(&self) -> &[Inst] {
        self.assumptions.get_or_init(|| {
            let is_assumption =
                |&inst: &Inst| matches!(self.f.intrinsic(inst), Some(Intrinsic::Assume | Intrinsic::Guard));
            self.f.all_insts().filter(is_assumption).take(MAX_ASSUMPTIONS).collect()
        })
    }

    /// The conditions of the assumptions in the blocks that pass a test.
    pub(super) fn assumed(&self, is_passed: impl Fn(Block) -> bool) -> impl Iterator<Item = (Value, bool)> {
        let passed = self.assumptions().iter().filter(move |&&call| self.f.block_of(call).is_some_and(&is_passed));
        passed.map(|&call| (self.f.call_args(call)[0], true))
    }

    /// The conditions of the edges that every path to a block takes, nearest first.
    pub(super) fn conditions_above(&self, block: Block) -> impl Iterator<Item = (Value, bool)> {
        let edge_into = |block: Block| match self.loops.innermost(block) {
            _ if let Some(from) = self.f.evident_single_predecessor(block) => Some((from, block)),
            Some(id) => Some((self.loops.entering_block(self.f, id)?, self.header(id))),
            None => None,
        };
        let edges = std::iter::successors(edge_into(block), move |edge| edge_into(edge.0));
        // To read the exit test of an earlier loop takes that loop's count, and so in turn the counts of all before it.
        let is_worth_reading = move |&(from, to): &(Block, Block)| {
            let leaves_earlier_loop = self.loops.innermost(from).is_some_and(|id| !self.loops.contains(id, block));
            self.effort.is_lenient || to == block || !leaves_earlier_loop
        };
        edges.take(MAX_BLOCKS).filter(is_worth_reading).filter_map(|(from, to)| self.f.edge_condition(from, to))
    }

    pub(crate) fn holds_on_entry(&self, id: usize, claim: Claim) -> bool {
        self.is_evident(claim) || self.is_guarded(self.header(id), claim)
    }

    /// Whether the conditions on the way to a block prove a claim.
    pub(crate) fn is_guarded(&self, block: Block, claim: Claim) -> bool {
        let Claim(predicate, a, b) = claim;
        // A strict order may follow from one condition that gives "or equal", and another that rules that out.
        let mut halves = List::new();
        if !predicate.is_equality() && !holds_if_equal(predicate) {
            halves.extend(
                [Claim(loose(predicate), a, b), Claim(Ne, a, b)].into_iter().filter(|&half| !self.is_evident(half)),
            );
            if halves.is_empty() {
                return true;
            }
        }
        let is_split = !halves.is_empty();
        for (condition, truth) in self.conditions_above(block).chain(self.assumed(|home| self.is_above(home, block))) {
            if self.follows_from(condition, truth, claim, Some(block)) {
                return true;
            }
            halves.retain(|half| !self.follows_from(condition, truth, *half, Some(block)));
            if is_split && halves.is_empty() {
                return true;
            }
        }
        false
    }

    /// Whether a claim holds whenever a loop goes round.
    pub(crate) fn holds_on_back_edge(&self, id: usize, claim: Claim) -> bool {
        if self.is_evident(claim) {
            return true;
        }
        let (f, header) = (&*self.f, self.header(id));
        let Some(latch) = self.loops.latch(f, id) else { return false };
        let follows = |(condition, truth)| self.follows_from(condition, truth, claim, None);
        if f.edge_condition(latch, header).is_some_and(follows) {
            return true;
        }
        let search = || {
            if let Some(count) = self.exit_limit(id, latch).exact {
                let round = self.recurrence(&[self.number(count, 0), self.number(count, 1)], id, Wrap::NUW);
                if self.implies(Claim(Ult, round, count), claim, None) {
                    return true;
                }
            }
            let above = std::iter::successors(Some(latch), |&block| self.dominators.parent(block));
            let inside = above.take_while(|&block| block != header).take(MAX_BLOCKS);
            let branches = inside.filter_map(|block| f.edge_condition(f.evident_single_predecessor(block)?, block));
            self.assumed(|home| self.dominators.dominates(home, latch)).chain(branches).any(follows)
        };
        self.attempt(Attempt::BackEdge, search) == Some(true)
    }

    /// Whether a claim follows from a condition having this truth, which it has in a block if one is given.
    fn follows_from(&self, condition: Value, truth: bool, claim: Claim, block: Option<Block>) -> bool {
        if let Some(known) = self.f.int(condition) {
            return known.is_one() != truth;
        } else if self.attempts.borrow().len() >= MAX_ATTEMPTS || !self.spend_fuel() {
            return false;
        }
        let prove = || match self.f.shape(condition) {
            Shape::ICmp(predicate, a, b) => {
                let fact = Claim(if truth { predicate } else { predicate.inverse() }, self.of(a), self.of(b));
                self.implies(fact, claim, block)
            }
            _ => self.f.logical(condition).is_some_and(|(op, a, b)| {
                (op == And) == truth && [a, b].into_iter().any(|part| self.follows_from(part, truth, claim, block))
            }),
        };
        self.attempt(Attempt::Condition(condition), prove) == Some(true)
    }

    fn implies(&self, fact: Claim, claim: Claim, block: Option<Block>) -> bool {
        let (known, wanted) = (self.width(fact.1), self.width(claim.1));
        let resized = |Claim(predicate, a, b): Claim, width| {
            Claim(predicate, self.resize(a, width, predicate.is_signed()), self.resize(b, width, predicate.is_signed()))
        };
        let has_pointer = |claim: Claim| self.is_pointer(claim.1) || self.is_pointer(claim.2);
        if known == wanted {
            return self.implies_at_width(fact, claim, block);
        } else if known < wanted {
            return !has_pointer(fact) && self.implies_at_width(resized(fact, wanted), claim, block);
        }
        let fits = |side| self.range(side, false).max(false).active_bits() <= wanted;
        let narrows = !fact.0.is_signed() && !has_pointer(fact) && fits(fact.1) && fits(fact.2);
        (narrows && self.implies_at_width(resized(fact, wanted), claim, block))
            || (!has_pointer(claim) && self.implies_at_width(fact, resized(claim, known), block))
    }

    fn implies_at_width(&self, fact: Claim, claim: Claim, block: Option<Block>) -> bool {
        let (mut fact, mut claim) = (self.normalized(fact), self.normalized(claim));
        if claim.1 == claim.2 {
            return holds_if_equal(claim.0);
        } else if fact.1 == fact.2 {
            return !holds_if_equal(fact.0);
        }
        if claim.1 == fact.2 || claim.2 == fact.1 {
            if self.is_constant(claim.2) { fact = fact.swapped() } else { claim = claim.swapped() }
        }
        let given = |fact: Claim| self.implies_alike(fact, claim, block);
        let (Claim(known, x, y), wanted) = (fact, claim.0);
        if known == wanted {
            return given(fact);
        } else if known.swapped() == wanted {
            return given(fact.swapped()) || self.implies_alike(fact, claim.swapped(), block);
        }
        if !known.is_equality() && !wanted.is_equality() && known.is_signed() != wanted.is_signed() {
            let have_one_sign =
                (self.is_non_negative(x) && self.is_non_negative(y)) || (self.is_negative(x) && self.is_negative(y));
            let flipped = Claim(known.flip_signedness(), x, y);
            if have_one_sign && flipped.0 == wanted {
                return given(flipped);
            }
            // x <u y gives x <s y if y is not negative, and x <s y gives x <u y if y is.
            let (fact, Claim(wanted, a, b)) = (fact.ascending(), claim.ascending());
            let is_safe = if wanted.is_signed() { self.is_non_negative(b) } else { self.is_negative(b) };
            if fact.0 == wanted.flip_signedness() && is_safe {
                return self.implies_alike(fact, Claim(fact.0, a, b), block);
            }
        }
        // A value that is not its least is at least the next.
        if known == Ne && !wanted.is_equality() {
            let (value, bound) = if self.is_constant(x) { (y, x) } else { (x, y) };
            let least = self.range(value, wanted.is_signed()).min(wanted.is_signed());
            if self.int(bound).as_ref() == Some(&least) {
                let claim = claim.ascending().swapped();
                let above = |bound| self.implies_alike(Claim(claim.0, value, bound), claim, block);
                if (holds_if_equal(wanted) && above(self.constant(next(&least)))) || above(bound) {
                    return true;
                }
            }
        }
        (known == Eq && holds_if_equal(wanted) && given(Claim(wanted, x, y)))
            || (wanted == Ne
                && !holds_if_equal(known)
                && self.implies_alike(fact, Claim(known, claim.1, claim.2), block))
            || self.implies_by_ranges(fact, claim)
    }

    /// A fact about `x` and a constant bounds `x + C`.
    fn implies_by_ranges(&self, fact: Claim, claim: Claim) -> bool {
        let (Some(known), Some(wanted)) = (self.int(fact.2), self.int(claim.2)) else { return false };
        self.constant_difference(claim.1, fact.1).is_some_and(|offset| {
            Interval::satisfying(fact.0, &known)
                .add(&Interval::single(&offset))
                .always(claim.0, &Interval::single(&wanted))
        })
    }

    /// The same for two claims with one predicate.
    fn implies_alike(&self, fact: Claim, claim: Claim, block: Option<Block>) -> bool {
        debug_assert_eq!(fact.0, claim.0);
        if fact == claim || self.implies_by_ranges(fact, claim) {
            return true;
        } else if claim.0.is_equality() {
            return false;
        }
        // What holds of a recurrence in a block that each round passes held of its start.
        if let Some(block) = block {
            for (fact, claim) in [(fact, claim), (fact.swapped(), claim.swapped())] {
                if let Kind::Recurrence(id) = self.kind(fact.1)
                    && self.loops.contains(id, block)
                    && self.loops.latch(self.f, id).is_some_and(|latch| self.dominators.dominates(block, latch))
                    && self.is_known_on_entry(fact.2, id)
                    && self.implies_alike(Claim(fact.0, self.operand(fact.1, 0), fact.2), claim, None)
                {
                    return true;
                }
            }
        }
        let (fact, claim) = (fact.ascending(), claim.ascending());
        let at_most = |a, b| self.is_evident(Claim(loose(claim.0), a, b));
        (at_most(claim.1, fact.1) && at_most(fact.2, claim.2))
            || self.implies_shifted(fact, claim)
            || self.implies_below_part(fact, claim)
            || self.implies_by_operation(fact, claim, 0)
    }

    /// `x < y` gives `x + C < y + C` for a recurrence `x`, if the loop is entered only when `y + C` does not wrap.
    fn implies_shifted(&self, fact: Claim, claim: Claim) -> bool {
        let Kind::Recurrence(id) = self.kind(fact.1) else { return false };
        let Some(shift) = self.constant_difference(claim.1, fact.1).filter(|_| matches!(claim.0, Ult | Slt)) else {
            return false;
        };
        let bottom = super::interval::limits(shift.width(), claim.0.is_signed()).0;
        self.constant_difference(claim.2, fact.2).as_ref() == Some(&shift)
            && self.is_known_on_entry(fact.2, id)
            && self.holds_on_entry(id, Claim(claim.0, fact.2, self.constant(bottom.sub(&shift))))
    }

    /// `x < y >> n` gives `x < y`.
    fn implies_below_part(&self, fact: Claim, claim: Claim) -> bool {
        let Some((whole, _)) = self.as_unknown(fact.2).and_then(|value| self.f.operands_of(value, LShr)) else {
            return false;
        };
        fact.1 == claim.1
            && (!claim.0.is_signed() || self.is_non_negative(self.of(whole)))
            && self.holds(Claim(loose(claim.0), self.of(whole), claim.2))
    }

    /// Proves `bound < value` from the operands of the value: a sum, a signed quotient or a phi.
    fn implies_by_operation(&self, fact: Claim, claim: Claim, depth: u32) -> bool {
        let Claim(predicate, bound, value) = claim;
        if depth > 2 || holds_if_equal(predicate) {
            return false;
        }
        let exceeds = |value: Expr, bound: Expr| {
            let claim = Claim(Slt, bound, value);
            self.is_evident(claim) || (fact.0 == Slt && self.implies_by_operation(fact, claim, depth + 1))
        };
        if depth > 0 && value == fact.2 && self.is_evident(Claim(loose(predicate), bound, fact.1)) {
            return true;
        }
        let narrow = self.source(value, Kind::SignExtend).unwrap_or(value);
        if predicate == Slt && fact.0 == Slt && !self.is_pointer(value) {
            if let Some((a, b)) = self.pair(value, Kind::Sum).filter(|_| self.has(value, Wrap::NSW)) {
                let minus_one = self.number(value, -1);
                return [(a, b), (b, a)].into_iter().any(|(a, b)| exceeds(a, minus_one) && exceeds(b, bound));
            }
            if let Some((dividend, divisor)) =
                self.as_unknown(narrow).and_then(|value| self.f.with_constant(value, SDiv))
                && self.of(dividend) == self.source(fact.2, Kind::SignExtend).unwrap_or(fact.2)
                && order(&divisor, &Int::zero(divisor.width()), true).is_gt()
            {
                // x >= D gives x / D > 0, and x > -D gives x / D >= 0.
                let divisor = self.constant(divisor.sext_or_trunc(self.width(fact.1)));
                return (self.is_non_positive(bound) && exceeds(fact.1, self.plus(divisor, -2)))
                    || (self.is_negative(bound) && exceeds(fact.1, self.not(divisor)));
            }
        }
        self.holds_on_each_edge(fact, claim) || self.holds_on_each_edge(fact.swapped(), claim.swapped())
    }

    /// Whether a claim about a phi, on its left, holds of each value that comes in.
    fn holds_on_each_edge(&self, fact: Claim, Claim(predicate, a, b): Claim) -> bool {
        let f = &*self.f;
        let Some(phi) = self.as_unknown(a).and_then(|value| f.as_phi(value)).filter(|&phi| f.operands(phi).len() <= 16)
        else {
            return false;
        };
        let block = f.parent(phi);
        let twin = self.as_unknown(b).and_then(|value| f.as_phi(value)).filter(|&twin| f.parent(twin) == block);
        let prove = || {
            f.incoming(phi).all(|(value, from)| {
                let other = twin.and_then(|twin| f.incoming_from(twin, from)).map_or(b, |other| self.of(other));
                let claim = Claim(predicate, self.of(value), other);
                // The fact may be of a later round than a value from inside a loop.
                let is_older = |side| {
                    self.is_defined_before(side, block) && (!self.loops.is_header(block) || !self.has_recurrence(side))
                };
                is_older(claim.1)
                    && is_older(claim.2)
                    && (self.is_evident(claim)
                        || self.implies_by_ranges(fact, claim)
                        || (fact.0 == predicate && self.implies_by_operation(fact.ascending(), claim.ascending(), 1)))
            })
        };
        self.attempt(Attempt::PhiProof(phi), prove) == Some(true)
    }
}
