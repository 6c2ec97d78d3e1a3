//! Scalar evolution for affine induction variables: values of the form `start + step * n` in round `n` of a loop.

use super::loops::Loops;
use super::range::Range;
use crate::prelude::*;

/// A header phi that goes up or down by a constant in each round.
#[derive(Clone)]
pub(crate) struct Induction {
    pub(crate) phi: Inst,
    pub(crate) start: Value,
    pub(crate) step: Int,
    /// The `add` that gives its value for the next round.
    pub(crate) next: Inst,
}

/// A value that is `first + step * n` in round `n`, counted from 0, wrapping at its width.
#[derive(Clone)]
pub(crate) struct Affine {
    first: Int,
    step: Int,
}

impl Affine {
    pub(crate) fn at(&self, round: u64) -> Int {
        self.first.add(&self.step.mul(&Int::new(self.step.width(), round)))
    }

    /// The values that it takes up to and including a round.
    pub(crate) fn range_until(&self, round: u64) -> Option<Range> {
        let first = i128::from(self.first.low_i64());
        let last = first.checked_add(i128::from(self.step.low_i64()).checked_mul(round.into())?)?;
        Some(Range::full(self.step.width())?.span(first.min(last), first.max(last)))
    }

    /// The first round in which it is outside a range, unless it would have to wrap past that to get there.
    fn leaves(&self, range: Range) -> Option<u64> {
        if !range.contains(&self.first) {
            return Some(0);
        }
        let (low, high) = range.bounds()?;
        let room = if self.step.is_negative() {
            self.first.sub(&low)
        } else {
            high.sub(&self.first).sub(&Int::one(low.width()))
        };
        let round = room.low_u64().checked_div(self.step.abs().low_u64())?.checked_add(1)?;
        (!range.contains(&self.at(round))).then_some(round)
    }
}

/// The induction variables of one loop that has a preheader and one latch.
pub(crate) struct Evolution {
    header: Block,
    pub(crate) preheader: Block,
    pub(crate) latch: Block,
    pub(crate) inductions: Vec<Induction>,
}

impl Evolution {
    pub(crate) fn new(f: &Func, loops: &Loops, id: usize) -> Option<Evolution> {
        let (preheader, latch) = (loops.preheader(f, id)?, loops.latch(f, id)?);
        let mut evolution = Evolution { header: loops.all[id].header, preheader, latch, inductions: Vec::new() };
        evolution.inductions = f.phis(evolution.header).filter_map(|phi| evolution.induction(f, phi)).collect();
        Some(evolution)
    }

    fn induction(&self, f: &Func, phi: Inst) -> Option<Induction> {
        let next = f.incoming_from(phi, self.latch).filter(|&next| !f.is_vector(next))?;
        let decrement = || f.with_constant(next, Sub).map(|(base, step)| (base, step.neg()));
        let (_, step) = f.with_constant(next, Add).or_else(decrement).filter(|sum| sum.0 == phi.into())?;
        Some(Induction { phi, start: f.incoming_from(phi, self.preheader)?, step, next: next.as_inst()? })
    }

    /// A value as a function of the round, if its start and step are constants.
    pub(crate) fn affine(&self, f: &Func, value: Value) -> Option<Affine> {
        self.affine_within(f, value, 4)
    }

    fn affine_within(&self, f: &Func, value: Value, depth: u32) -> Option<Affine> {
        let of = |operand| self.affine_within(f, operand, depth.checked_sub(1)?);
        let map = |a: Affine, change: &dyn Fn(&Int) -> Int| Affine { first: change(&a.first), step: change(&a.step) };
        match f.shape(value) {
            _ if f.is_vector(value) => None,
            Shape::Binary(op @ (Add | Sub), a, b) => {
                let (a, b) = (of(a)?, map(of(b)?, &|int| if op == Sub { int.neg() } else { int.clone() }));
                Some(Affine { first: a.first.add(&b.first), step: a.step.add(&b.step) })
            }
            Shape::Binary(Mul, a, factor) => {
                f.int(factor).zip(of(a)).map(|(factor, a)| map(a, &|int| int.mul(&factor)))
            }
            Shape::Binary(Shl, a, count) => {
                f.shift_amount(count).zip(of(a)).map(|(count, a)| map(a, &|int| int.shl(count)))
            }
            Shape::Cast(Trunc, source) => Some(map(of(source)?, &|int| int.zext_or_trunc(f.width(value)))),
            _ if let Some(first) = f.int(value) => Some(Affine { step: Int::zero(first.width()), first }),
            _ => {
                let induction = self.induction(f, f.as_phi(value).filter(|&phi| f.parent(phi) == self.header)?)?;
                Some(Affine { first: f.int(induction.start)?, step: induction.step })
            }
        }
    }

    /// The round in which a block leaves the loop, if it is reached in every round and no other leaves first.
    fn exit_round(&self, f: &Func, from: Block, exit: Block) -> Option<u64> {
        let (condition, leaves_if) = f.edge_condition(from, exit)?;
        let Shape::ICmp(predicate, a, b) = f.shape(condition) else { return None };
        let stays = if leaves_if { predicate.inverse() } else { predicate };
        let (stays, counter, bound) = if f.int(a).is_some() { (stays.swapped(), b, a) } else { (stays, a, b) };
        self.affine(f, counter)?.leaves(Range::satisfying(stays, &f.int(bound)?)?)
    }

    /// The last round that a loop can reach, with the exit edge that it takes then.
    pub(crate) fn last_round(
        &self,
        f: &Func,
        loops: &Loops,
        id: usize,
        dominators: &DominatorTree,
    ) -> Option<(u64, (Block, Block))> {
        let always_tested = |&(from, _): &(Block, Block)| {
            loops.around(from).next() == Some(id) && dominators.dominates(from, self.latch)
        };
        let exits = loops.exit_edges(f, id).into_iter().filter(always_tested);
        exits
            .filter_map(|(from, exit)| Some((self.exit_round(f, from, exit)?, (from, exit))))
            .min_by_key(|found| found.0)
    }
}
