//! Finds how many rounds to peel off a loop so that the rest is simpler: phis stop changing, or tests are decided.

use super::Options;
use super::peel::PEELED;
use super::policy::Plan;
use crate::analysis::evolution::{Affine, Claim, Evolution, Expr, Wrap};
use crate::passes::loops::hints;
use crate::prelude::*;

/// How many `and` and `or` deep a condition is taken apart, and how deep the operands of a phi are followed.
const MAX_DEPTH: u32 = 4;
const MAX_CHAIN: u32 = 16;
/// No flag peels more rounds than this.
const MAX_ROUNDS: u64 = 1024;

struct Search<'e, 'a, 'm> {
    e: &'e Evolution<'a, 'm>,
    id: usize,
    latch: Block,
    most: u64,
    rounds: u64,
    wants_last: bool,
}

pub(super) fn plan(e: &Evolution, id: usize, options: &Options, size: u64, threshold: u64) -> Option<Plan> {
    let latch = e.loops.latch(e.f, id)?;
    if !e.loops.all[id].is_innermost && !options.allows_peeling_nests {
        return None;
    } else if let Some(rounds) = options.peel_count {
        return (rounds > 0).then_some(Plan::Peel(rounds.min(MAX_ROUNDS)));
    }
    let allowed = options.max_peel_count.min(MAX_ROUNDS).saturating_sub(hints::number(e.f, latch, PEELED).unwrap_or(0));
    if !options.allows_peeling || allowed == 0 || 2 * size > threshold {
        return None;
    }
    let most = options.max_peel_count.min(threshold / size - 1);
    let mut search = Search { e, id, latch, most, rounds: 0, wants_last: false };
    let settling = search.rounds_until_phis_settle();
    search.look_at_tests();
    let rounds = settling.max(search.rounds).max(u64::from(search.frees_a_load()));
    if (1..=allowed).contains(&rounds) {
        return Some(Plan::Peel(rounds));
    }
    search.wants_last.then(|| e.exact_count(id).map(Plan::PeelLast))?
}

impl Search<'_, '_, '_> {
    fn rounds_until_phis_settle(&self) -> u64 {
        let mut known = FxHashMap::default();
        let phis = self.e.f.phis(self.e.header(self.id));
        phis.filter_map(|phi| self.settles_after(phi.into(), &mut known, 0)).max().unwrap_or(0)
    }

    /// After how many rounds a value stops changing.
    fn settles_after(&self, value: Value, known: &mut FxHashMap<Inst, Option<u64>>, depth: u32) -> Option<u64> {
        let f = &*self.e.f;
        let Some(inst) = value.as_inst().filter(|_| !self.e.loops.is_invariant(f, self.id, value)) else {
            return Some(0);
        };
        if let Some(&rounds) = known.get(&inst) {
            return rounds;
        } else if depth > MAX_CHAIN {
            return None;
        }
        known.insert(inst, None);
        let rounds = match f[inst].op {
            Op::Phi if f.parent(inst) == self.e.header(self.id) => {
                self.settles_after(f.incoming_from(inst, self.latch)?, known, depth + 1)? + 1
            }
            Op::Binary(_) | Op::Cast(_) | Op::ICmp(_) | Op::FCmp(_) => f
                .operands(inst)
                .iter()
                .try_fold(0, |most, &x| Some(most.max(self.settles_after(x, known, depth + 1)?)))?,
            _ => return None,
        };
        let rounds = Some(rounds).filter(|&rounds| rounds <= self.most);
        known.insert(inst, rounds);
        rounds
    }

    fn look_at_tests(&mut self) {
        let (e, f) = (self.e, &*self.e.f);
        if let Some(count) = e.constant_max_count(self.id).and_then(|count| count.to_u64()) {
            self.most = self.most.min(count.saturating_sub(1));
        }
        for inst in e.loops.insts(f, self.id) {
            match f.shape(inst) {
                Shape::Select(condition, ..) => self.look_at_condition(condition, 0),
                Shape::Intrinsic(intrinsic, a, b) if let Some(predicate) = min_max_predicate(intrinsic) => {
                    self.look_at_extreme(predicate.is_signed(), a, b);
                }
                _ if f[inst].op == Op::Br && f.operands(inst).len() == 3 && f.parent(inst) != self.latch => {
                    self.look_at_condition(f.operand(inst, 0), 0);
                }
                _ => {}
            }
        }
    }

    fn value_in(&self, counter: Affine, round: u64) -> Expr {
        self.e.add(counter.start, self.e.mul(counter.step, self.e.number(counter.step, round as i64)))
    }

    /// The first round, from those that are peeled anyway, in which a claim is known to fail, if it holds until then.
    fn first_failure(&self, predicate: IntPredicate, counter: Affine, bound: Expr) -> Option<u64> {
        let claim = |round| Claim(predicate, self.value_in(counter, round), bound);
        let round =
            (self.rounds..self.most).find(|&round| !self.e.holds(claim(round))).unwrap_or(self.most.max(self.rounds));
        self.e.holds(claim(round).inverse()).then_some(round)
    }

    fn look_at_condition(&mut self, condition: Value, depth: u32) {
        let (e, f) = (self.e, &*self.e.f);
        if f.is_vector(condition) || depth >= MAX_DEPTH {
            return;
        }
        let claim = match f.shape(condition) {
            Shape::Binary(And | Or, a, b) => {
                self.look_at_condition(a, depth + 1);
                return self.look_at_condition(b, depth + 1);
            }
            Shape::ICmp(predicate, a, b) => Claim(predicate, e.of(a), e.of(b)),
            _ => return,
        };
        let claim = if e.affine(claim.1).is_some() { claim } else { claim.swapped() };
        let Some(counter) = e.affine_in(claim.1, self.id).filter(|_| !e.holds(claim) && !e.holds(claim.inverse()))
        else {
            return;
        };
        if !(claim.0.is_equality() && e.has(claim.1, Wrap::NO_LAP)) && e.becomes_true(claim).is_none() {
            return;
        }
        let holds_in = |predicate, round| e.holds(Claim(predicate, self.value_in(counter, round), claim.2));
        let predicate = if holds_in(claim.0, self.rounds) { claim.0 } else { claim.0.inverse() };
        let Some(mut round) = self.first_failure(predicate, counter, claim.2) else {
            self.wants_last |= self.fails_only_in_last_round(predicate, counter, claim.2);
            return;
        };
        // The one round in which two values are equal must go too.
        if predicate.is_equality() && !holds_in(predicate.inverse(), round + 1) && holds_in(predicate, round + 1) {
            round += 1;
        }
        if round <= self.most {
            self.rounds = self.rounds.max(round);
        }
    }

    fn look_at_extreme(&mut self, signed: bool, a: Value, b: Value) {
        let (e, f) = (self.e, &*self.e.f);
        let (varying, bound) = if e.loops.is_invariant(f, self.id, a) { (b, a) } else { (a, b) };
        if f.is_vector(a) || !e.loops.is_invariant(f, self.id, bound) {
            return;
        }
        let Some(counter) = e.affine_in(e.of(varying), self.id).filter(|own| e.has(own.expr, Wrap::of(signed))) else {
            return;
        };
        let below = if signed { Slt } else { Ult };
        let predicate = if e.is_positive(counter.step) { below } else { below.swapped() };
        match self.first_failure(predicate, counter, e.of(bound)) {
            _ if !e.is_positive(counter.step) && !e.is_negative(counter.step) => {}
            Some(round) => self.rounds = round,
            None => self.wants_last |= self.fails_only_in_last_round(predicate, counter, e.of(bound)),
        }
    }

    fn fails_only_in_last_round(&self, predicate: IntPredicate, counter: Affine, bound: Expr) -> bool {
        let Some(count) = self.count_if_last_can_go() else { return false };
        let (e, count) = (self.e, self.e.guarded(count, self.id));
        let holds_in = |predicate, round| {
            e.in_round(counter.expr, round)
                .is_some_and(|value| e.holds(Claim(predicate, value, e.guarded(bound, self.id))))
        };
        holds_in(predicate.inverse(), count) && holds_in(predicate, e.plus(count, -1))
    }

    /// The count of a loop that can be made to end one round earlier by lowering its bound.
    fn count_if_last_can_go(&self) -> Option<Expr> {
        let (e, f) = (self.e, &*self.e.f);
        let [(from, exit)] = e.loops.exit_edges(f, self.id)[..] else { return None };
        let (condition, leaves_if) =
            f.edge_condition(from, exit).filter(|edge| from == self.latch && f.has_one_use(edge.0))?;
        let Shape::ICmp(predicate, counter, bound) = f.shape(condition) else { return None };
        let steps_by_one = e.affine_in(e.of(counter), self.id).is_some_and(|own| e.is_int(own.step, Int::is_one));
        let is_plain = predicate == if leaves_if { Eq } else { Ne }
            && !f.is_pointer(bound)
            && e.loops.is_invariant(f, self.id, bound);
        let (count, end) = (e.exact_count(self.id)?, f.end(e.loops.preheader(f, self.id)?));
        // The count is tested before the loop, where the program may not have come to test it.
        let is_safe = (e.is_constant(count) || e.has_only_plain_exits(self.id)) && f.single_predecessor(exit).is_some();
        (steps_by_one
            && is_plain
            && is_safe
            && e.can_expand(count, end)
            && e.expansion_cost(&[count], self.id, end) <= 4)
            .then_some(count)
    }

    /// Whether the first round would show that a load which decides an exit is safe, so that it could be hoisted.
    fn frees_a_load(&self) -> bool {
        let (e, f) = (self.e, &*self.e.f);
        let edges = e.loops.exit_edges(f, self.id);
        let others_are_fatal = edges.iter().all(|&(from, to)| from == self.latch || f[f.end(to)].op == Op::Unreachable);
        if edges.len() < 2 || !others_are_fatal {
            return false;
        }
        let mut dependents = FxHashSet::default();
        for inst in e.loops.insts(f, self.id) {
            let is_blocked = |(pointer, ty): (Value, Type)| {
                f.parent(inst) != e.header(self.id)
                    && e.dominators.dominates(f.parent(inst), self.latch)
                    && e.loops.is_invariant(f, self.id, pointer)
                    && !f.can_load(pointer, ty, f.known_align(pointer))
            };
            if f.may_write(inst) {
                return false;
            } else if f.accessed(inst).is_some_and(is_blocked)
                || f.operands(inst).iter().any(|x| dependents.contains(x))
            {
                dependents.insert(Value::from(inst));
            }
        }
        edges.iter().any(|edge| dependents.contains(&f.end(edge.0).into()))
    }
}
