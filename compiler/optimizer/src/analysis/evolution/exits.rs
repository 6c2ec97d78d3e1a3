//! How often a loop goes round before each of its exits is taken, and in all.
//!
//! A count is that of the back edge, so a loop whose body runs once has a count of 0.

use super::interval::{least, limits};
use super::{Claim, Evolution, Expr, Interval, Kind, Wrap};
use crate::prelude::*;

/// A loop with more exits has no counts.
const MAX_EXITS: usize = 64;
/// How many `and` and `or` deep a condition is taken apart.
const MAX_DEPTH: u32 = 6;

/// When one exit is taken, if no other is first.
#[derive(Clone, Default)]
pub(crate) struct Limit {
    pub(crate) exact: Option<Expr>,
    pub(crate) constant_max: Option<Int>,
    pub(crate) symbolic_max: Option<Expr>,
    /// Whether the count is either the constant maximum or 0.
    pub(super) is_max_or_zero: bool,
}

/// The limits of the exits of a loop.
#[derive(Default)]
pub(super) struct Counts {
    /// In the order in which a round passes them.
    exits: Vec<(Block, Limit)>,
    constant_max: Option<Int>,
    pub(super) is_max_or_zero: bool,
}

/// A test that decides whether a loop goes on.
#[derive(Clone, Copy)]
pub(super) struct Test {
    pub(super) id: usize,
    /// Whether nothing but this test leads out of the loop.
    pub(super) is_only_exit: bool,
}

fn least_of(a: Option<Int>, b: Option<Int>) -> Option<Int> {
    let (Some(x), Some(y)) = (&a, &b) else { return a.or(b) };
    let width = x.width().max(y.width());
    Some(least(x.zext_or_trunc(width), y.zext_or_trunc(width), false))
}

impl Evolution<'_, '_> {
    /// How often the back edge is taken, unless a call in the loop throws or does not return.
    pub(crate) fn exact_count(&self, id: usize) -> Option<Expr> {
        let counts: List<Expr> = self.counts(id).exits.iter().map(|exit| exit.1.exact).collect::<Option<_>>()?;
        (!counts.is_empty()).then(|| self.least_count(&counts, true))
    }

    pub(crate) fn constant_max_count(&self, id: usize) -> Option<Int> {
        self.counts(id).constant_max.clone()
    }

    pub(crate) fn symbolic_max_count(&self, id: usize) -> Option<Expr> {
        let counts: List<Expr> = self.counts(id).exits.iter().filter_map(|exit| exit.1.symbolic_max).collect();
        (!counts.is_empty()).then(|| self.least_count(&counts, true))
    }

    /// Whether a loop without effects ends, or would be undefined if it did not.
    pub(crate) fn does_idle_loop_end(&self, id: usize) -> bool {
        self.loops.must_progress(self.f, id) || (self.constant_max_count(id).is_some() && self.do_inner_cycles_end(id))
    }

    /// The same for all cycles inside it.
    pub(crate) fn do_inner_cycles_end(&self, id: usize) -> bool {
        let headers = self.loops.all[id].blocks[1..].iter().filter(|&&block| self.loops.is_header(block));
        let mut inner = headers.filter_map(|&header| self.loops.innermost(header));
        self.f.is_marked(AttrKind::MustProgress)
            || (!self.loops.has_irreducible_cycle(self.f, id)
                && inner.all(|own| self.loops.must_progress(self.f, own) || self.constant_max_count(own).is_some()))
    }

    /// Whether a loop goes round either as often as it can at most, or not at all.
    pub(crate) fn is_max_or_zero(&self, id: usize) -> bool {
        self.counts(id).is_max_or_zero
    }

    pub(crate) fn exit_limit(&self, id: usize, exiting: Block) -> Limit {
        self.counts(id).exits.iter().find(|exit| exit.0 == exiting).map(|exit| exit.1.clone()).unwrap_or_default()
    }

    /// A number that divides how often the body runs, if this exit is the one that is taken.
    pub(crate) fn trip_multiple(&self, id: usize, exiting: Block) -> u32 {
        let Some(count) = self.exit_limit(id, exiting).exact else { return 1 };
        let (count, width) = (self.guarded(count, id), self.width(count));
        let trips = match self.range(count, false).max(false).is_all_ones() {
            false => self.plus(count, 1),
            true => self.plus(self.extend(count, width + 1, false), 1),
        };
        let multiple = self.multiple(trips);
        match multiple.to_u64().and_then(|multiple| u32::try_from(multiple).ok()) {
            Some(small) => small.max(1),
            None => 1 << multiple.trailing_zeros().min(31),
        }
    }

    fn counts(&self, id: usize) -> Rc<Counts> {
        if let Some(known) = self.tables.borrow().counts.get(&id) {
            return Rc::clone(known);
        }
        // The search may ask for its own result, and must then do without.
        self.tables.borrow_mut().counts.insert(id, Rc::default());
        let counts = Rc::new(self.nested(|| self.find_counts(id)).unwrap_or_default());
        self.tables.borrow_mut().counts.insert(id, Rc::clone(&counts));
        if counts.constant_max.is_some() {
            let recurrences = self.tables.borrow().recurrences.get(&id).cloned();
            self.reconsider(recurrences.unwrap_or_default());
        }
        counts
    }

    fn find_counts(&self, id: usize) -> Counts {
        let (f, mut counts) = (&*self.f, Counts::default());
        let exiting = self.loops.exiting_blocks(f, id);
        let Some(latch) = self.loops.latch(f, id).filter(|_| exiting.len() <= MAX_EXITS) else { return counts };
        for &block in &exiting {
            let taken = f.operands(f.end(block)).first().and_then(|&condition| f.taken_target(f.end(block), condition));
            if taken.is_some_and(|target| self.loops.contains(id, target)) {
                continue;
            }
            let test = Test { id, is_only_exit: exiting.len() == 1 };
            let limit = if self.dominators.dominates(block, latch) { self.block_limit(block, test) } else { None };
            let limit = limit.unwrap_or_default();
            counts.is_max_or_zero = limit.is_max_or_zero && test.is_only_exit;
            counts.constant_max = least_of(counts.constant_max, limit.constant_max.clone());
            counts.exits.push((block, limit));
        }
        counts
    }

    fn block_limit(&self, block: Block, test: Test) -> Option<Limit> {
        let (f, end) = (&*self.f, self.f.end(block));
        if let Some((condition, then, _)) = f.conditional_branch(block) {
            return self.condition_limit(condition, !self.loops.contains(test.id, then), test, 0);
        }
        let is_outside = |block| !self.loops.contains(test.id, block);
        if f[end].op != Op::Switch || is_outside(f.operand(end, 1).as_block()?) {
            return None;
        }
        let leaving: List<_> = f.cases(end).filter(|case| is_outside(case.1)).take(2).collect();
        let [(case, _)] = leaving[..] else { return None };
        let value = self.seen_from(self.of(f.operand(end, 0)), Some(test.id));
        self.rounds_until_zero(self.sub(value, self.of(case)), test)
    }

    /// A limit, with the maxima that follow from an exact count.
    pub(super) fn limit(&self, exact: Expr, constant_max: Option<Int>) -> Limit {
        let constant_max = self.int(exact).or(constant_max).unwrap_or_else(|| self.range(exact, false).max(false));
        let exact = if constant_max.is_zero() { self.constant(constant_max.clone()) } else { exact };
        Limit { exact: Some(exact), constant_max: Some(constant_max), symbolic_max: Some(exact), is_max_or_zero: false }
    }

    pub(super) fn upper_limit(&self, max: Int) -> Limit {
        let symbolic_max = Some(self.constant(max.clone()));
        Limit {
            exact: symbolic_max.filter(|_| max.is_zero()),
            symbolic_max,
            constant_max: Some(max),
            is_max_or_zero: false,
        }
    }

    /// The limit of an exit that is taken when a condition has this truth.
    pub(crate) fn limit_of_condition(&self, id: usize, condition: Value, leaves_if: bool) -> Limit {
        self.condition_limit(condition, leaves_if, Test { id, is_only_exit: false }, 0).unwrap_or_default()
    }

    fn condition_limit(&self, condition: Value, leaves_if: bool, test: Test, depth: u32) -> Option<Limit> {
        let f = &*self.f;
        if let Some(known) = f.int(condition) {
            return (known.is_one() == leaves_if).then(|| self.limit(self.constant(Int::zero(1)), None));
        } else if let Some((op, a, b)) = f.logical(condition) {
            let is_lazy = matches!(f.shape(condition), Shape::Select(..));
            return (depth < MAX_DEPTH).then(|| self.joint_limit((op, a, b), is_lazy, leaves_if, test, depth + 1))?;
        }
        let simulated =
            || self.simulated_count(condition, leaves_if, test.id).map(|count| self.limit(self.constant(count), None));
        if let Shape::ICmp(predicate, a, b) = f.shape(condition) {
            let stays = if leaves_if { predicate.inverse() } else { predicate };
            let limit = self.comparison_limit(Claim(stays, self.of(a), self.of(b)), test);
            return limit.or_else(simulated).or_else(|| self.shift_limit(stays, a, b, test.id));
        }
        self.overflow_limit(condition, leaves_if, test).or_else(simulated)
    }

    fn joint_limit(
        &self,
        (op, a, b): (BinaryOp, Value, Value),
        is_lazy: bool,
        leaves_if: bool,
        test: Test,
        depth: u32,
    ) -> Option<Limit> {
        let either_leaves = (op == Or) == leaves_if;
        let test = Test { is_only_exit: test.is_only_exit && !either_leaves, ..test };
        let [x, y] = [a, b].map(|part| self.condition_limit(part, leaves_if, test, depth).unwrap_or_default());
        if let Some(known) = self.f.int(b) {
            return Some(if known.is_one() == (op == And) { x } else { y });
        } else if let Some(known) = self.f.int(a) {
            return Some(if known.is_one() == (op == And) { y } else { x });
        } else if !either_leaves {
            return x.exact.filter(|_| x.exact == y.exact).map(|exact| self.limit(exact, None));
        }
        let symbolic_max = match (x.symbolic_max, y.symbolic_max) {
            (Some(x), Some(y)) => Some(self.least_count(&[x, y], is_lazy)),
            (x, y) => x.or(y),
        };
        let exact = x.exact.zip(y.exact).map(|(x, y)| self.least_count(&[x, y], is_lazy));
        Some(Limit {
            exact,
            constant_max: least_of(x.constant_max, y.constant_max),
            symbolic_max,
            is_max_or_zero: false,
        })
    }

    /// The overflow of checked arithmetic with a constant is a comparison.
    fn overflow_limit(&self, condition: Value, leaves_if: bool, test: Test) -> Option<Limit> {
        let flag = condition.as_inst().filter(|&flag| self.f.extracts(flag, 1))?;
        let (op, signed, value, constant) = self.f.checked_operation(self.f.operand(flag, 0))?;
        let constant = self.f.int(constant).filter(|constant| !constant.is_zero() && op != Mul)?;
        let (bottom, top) = limits(constant.width(), signed);
        let change = if op == Add { constant.clone() } else { constant.neg() };
        let fitting = match (op == Add) != (signed && constant.is_negative()) {
            true => Interval::closed(bottom, &top.sub(&change)),
            false => Interval::closed(bottom.sub(&change), &top),
        };
        let Interval { low, high } = if leaves_if { fitting } else { fitting.complement() };
        let value = self.of(value);
        let claim = match (low.is_signed_min(), high.is_signed_min(), high.is_zero()) {
            (true, ..) => Claim(Slt, value, self.constant(high)),
            (_, true, _) => Claim(Sge, value, self.constant(low)),
            (.., true) => Claim(Uge, value, self.constant(low)),
            _ => Claim(Ult, self.sub(value, self.constant(low.clone())), self.constant(high.sub(&low))),
        };
        self.comparison_limit(claim, test)
    }

    /// The limit of a loop that goes on while a claim holds.
    fn comparison_limit(&self, Claim(predicate, a, b): Claim, test: Test) -> Option<Limit> {
        let id = test.id;
        let mut claim = Claim(predicate, self.seen_from(a, Some(id)), self.seen_from(b, Some(id)));
        if self.is_invariant(claim.1, id) && !self.is_invariant(claim.2, id) {
            claim = claim.swapped();
        }
        let Claim(predicate, a, b) = self.normalized(claim);
        if let Some(bound) = self.int(b).filter(|_| self.kind(a) == Kind::Recurrence(id))
            && let Some(round) = self.first_round_outside(a, &Interval::satisfying(predicate, &bound))
        {
            return Some(self.limit(self.constant(round), None));
        }
        let is_forced =
            test.is_only_exit && self.is_invariant(b, id) && self.must_end(id) && self.has_only_plain_exits(id);
        if is_forced {
            self.learn_from_ending(Claim(predicate, a, b), id);
        }
        let signed = predicate.is_signed();
        // Nor can it go on for ever if its counter would wrap. A report shows the count at twice the width instead.
        let would_wrap = holds_if_equal(predicate)
            && !self.effort.is_lenient
            && test.is_only_exit
            && self.loops.all[id].is_innermost
            && self.is_invariant(b, id)
            && self.affine_in(a, id).is_some_and(|own| self.has(a, Wrap::of(signed)) && self.is_non_zero(own.step))
            && self.has_only_plain_exits(id);
        match predicate {
            Ne => self.rounds_until_zero(self.sub(self.address(a)?, self.address(b)?), test),
            Eq => {
                let gap = self.sub(self.address(a)?, self.address(b)?);
                self.is_int(gap, |gap| !gap.is_zero()).then(|| self.limit(self.number(gap, 0), None))
            }
            Ult | Slt => self.rounds_below(a, b, signed, test),
            Ugt | Sgt => self.rounds_above(a, b, signed, test),
            // If the loop must end, the bound is not the last number.
            Ule | Sle if is_forced || would_wrap => self.rounds_below(a, self.plus(b, 1), signed, test),
            Uge | Sge if is_forced || (would_wrap && signed) => self.rounds_above(a, self.plus(b, -1), signed, test),
            Ule | Sle if self.affine(a).is_some() && self.has(a, Wrap::of(signed)) && !self.is_pointer(a) => {
                let widen = |side| self.extend(side, 2 * self.width(a), signed);
                self.rounds_below(widen(a), self.plus(widen(b), 1), signed, test)
            }
            _ => None,
        }
    }

    /// A counter that steps by a power of two repeats itself after a lap, so a loop that must end does so before.
    fn learn_from_ending(&self, Claim(predicate, a, _): Claim, id: usize) {
        let Some(affine) = self.affine_in(self.source(a, Kind::ZeroExtend).unwrap_or(a), id) else { return };
        if !self.has(affine.expr, Wrap::NO_LAP) && self.is_power_of_two(affine.step) {
            self.learn(
                affine.expr,
                self.strengthen(
                    Kind::Recurrence(id),
                    &[affine.start, affine.step],
                    self.wrap(affine.expr) | Wrap::NO_LAP,
                ),
            );
        }
        // Past the limit it would be below the bound again, and go on to its start.
        if affine.expr == a
            && matches!(predicate, Ult | Slt)
            && self.has(a, Wrap::NO_LAP)
            && self.is_positive(affine.step)
        {
            self.learn(a, Wrap::of(predicate.is_signed()));
        }
    }

    /// Whether an expression is a power of two, the negative of one, or zero.
    fn is_power_of_two(&self, expr: Expr) -> bool {
        match self.kind(expr) {
            Kind::VScale => self.f.is_marked(AttrKind::VScaleRange),
            Kind::Product => self.operands(expr).iter().all(|&factor| self.is_power_of_two(factor)),
            _ => self.is_int(expr, |int| int.abs().is_power_of_two()),
        }
    }

    /// A value that is shifted in each round settles at 0 or -1 within as many rounds as it has bits.
    fn shift_limit(&self, stays: IntPredicate, tested: Value, bound: Value, id: usize) -> Option<Limit> {
        let (f, bound) = (&*self.f, self.f.int(bound)?);
        let shift = |value| match f.shape(value) {
            Shape::Binary(op, source, count) if op.is_shift() && f.shift_amount(count) > Some(0) => Some((op, source)),
            _ => None,
        };
        let outer = shift(tested);
        let phi = f.as_phi(outer.map_or(tested, |outer| outer.1)).filter(|&phi| f.parent(phi) == self.header(id))?;
        let (start, next) = self.entry_and_return(phi, id)?;
        let (op, _) = shift(next).filter(|&own| own.1 == phi.into() && outer.is_none_or(|outer| outer.0 == own.0))?;
        let width = bound.width();
        let zero = self.constant(Int::zero(width));
        let settled = match op {
            AShr if self.holds_on_entry(id, Claim(Slt, self.of(start), zero)) => Int::all_ones(width),
            AShr if !self.holds_on_entry(id, Claim(Sge, self.of(start), zero)) => return None,
            _ => Int::zero(width),
        };
        let leaves = width > 2 && !flint_ir::eval::int_compare(stays, &settled, &bound);
        leaves.then(|| self.upper_limit(Int::new(width, width.into())))
    }
}
