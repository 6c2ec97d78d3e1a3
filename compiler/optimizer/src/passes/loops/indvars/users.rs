//! Simplifies the instructions that use a counter, directly or through other recurrences.

use super::Counters;
use super::widen::Wish;
use crate::analysis::evolution::{Claim, Expr, Kind};
use crate::prelude::*;

const COMPARISONS: Stat = Stat("indvars", "Number of IV comparisons eliminated");
const FOLDED: Stat = Stat("indvars", "Number of IV users folded into a constant");
const IDENTITIES: Stat = Stat("indvars", "Number of IV identities eliminated");
const DIVISIONS: Stat = Stat("indvars", "Number of IV division and remainder operations simplified");
/// How many users of one counter are looked at.
const MAX_USERS: usize = 512;

impl Counters<'_, '_, '_> {
    /// Returns the widest type that the counter is extended to.
    pub(super) fn simplify_users(&mut self, phi: Inst) -> Option<Wish> {
        if !self.e.is_analysable(phi.into())
            || (!self.options.searches_conditions && (self.e.f.is_pointer(phi) || self.increment(phi).is_none()))
        {
            return None;
        }
        let (mut pending, mut seen, mut wish) = (Vec::new(), FxHashSet::default(), None);
        self.queue_users(phi, &mut seen, &mut pending);
        while let Some((user, operand)) = pending.pop() {
            if self.e.f.is_dead(user) {
                self.discarded.push(user.into());
                continue;
            } else if user == phi
                || !self.e.f.operands(user).contains(&operand.into())
                || self.replace_by_invariant(user)
            {
                continue;
            }
            let operand = self.skip_lost_bits(user, operand).unwrap_or(operand);
            if self.eliminate(user, operand) {
                self.queue_users(operand, &mut seen, &mut pending);
                continue;
            }
            if self.strengthen(user, operand) {
                self.queue_users(operand, &mut seen, &mut pending);
            }
            if let Op::Cast(op) = self.e.f[user].op {
                self.note_extension(phi, user, op, &mut wish);
            } else if self.e.is_analysable(user.into()) && self.e.kind(self.e.of(user)) == Kind::Recurrence(self.id) {
                self.queue_users(user, &mut seen, &mut pending);
            }
        }
        wish
    }

    fn queue_users(&self, operand: Inst, seen: &mut FxHashSet<Inst>, pending: &mut Vec<(Inst, Inst)>) {
        let may_gain = |&user: &Inst| {
            self.options.searches_conditions
                || matches!(self.e.f[user].op, Op::Binary(_) | Op::Cast(_) | Op::ICmp(_) | Op::Call(_))
        };
        for user in self.e.f.users(operand).take(MAX_USERS).filter(may_gain) {
            if user != operand && seen.len() < MAX_USERS && self.contains(user) && seen.insert(user) {
                pending.push((user, operand));
            }
        }
    }

    /// The expression of a value as seen from where an instruction is.
    fn at(&self, value: Value, user: Inst) -> Expr {
        self.e.seen_from(self.e.of(value), self.e.loops.innermost(self.e.f.parent(user)))
    }

    fn replace_by_invariant(&mut self, inst: Inst) -> bool {
        if !self.e.is_analysable(inst.into()) {
            return false;
        }
        let (expr, outside) = (self.e.of(inst), self.outside());
        if !self.e.is_invariant(expr, self.id) || !self.e.can_expand(expr, outside) || !self.is_cheap(&[expr], inst) {
            return false;
        }
        let value = self.expand(expr, outside);
        self.replace(inst, value);
        self.e.f.count(FOLDED);
        true
    }

    /// `(i + C) / D = i / D`, if the division drops all that `C` changes. Returns `i`.
    fn skip_lost_bits(&mut self, user: Inst, operand: Inst) -> Option<Inst> {
        let (e, f) = (&*self.e, &*self.e.f);
        let (Shape::Binary(op @ (UDiv | LShr), dividend, by), Shape::Binary(Add | Or, source, change)) =
            (f.shape(user), f.shape(operand))
        else {
            return None;
        };
        let divisor = if op == UDiv { f.int(by)? } else { Int::one(f.width(by)).shl(f.shift_amount(by)?) };
        let source = source
            .as_inst()
            .filter(|_| dividend == operand.into() && change.as_const().is_some() && !f.is_vector(by))?;
        if e.of(user) != e.quotient(e.of(source), e.constant(divisor)) {
            return None;
        }
        self.e.f.body.set_operand(user, 0, source.into());
        self.e.f.body[user].flags = Flags::empty();
        self.discarded.push(operand.into());
        Some(source)
    }

    fn eliminate(&mut self, user: Inst, operand: Inst) -> bool {
        match self.e.f.shape(user) {
            Shape::ICmp(predicate, a, b) => {
                self.simplify_comparison(user, Claim(predicate, self.at(a, user), self.at(b, user)));
                true
            }
            Shape::Binary(op @ (SDiv | SRem | URem), a, b) => self.simplify_division(user, op, [a, b], operand),
            Shape::Cast(Trunc, _) if self.compare_wide(user, operand) => true,
            Shape::Cast(SiToFp | UiToFp, _) => self.skip_float(user, operand),
            Shape::Intrinsic(intrinsic, a, b) if self.drop_check(user, intrinsic, a, b) => true,
            _ => self.replace_by_operand(user, operand),
        }
    }

    fn simplify_comparison(&mut self, test: Inst, claim: Claim) {
        let (e, f) = (&*self.e, &*self.e.f);
        let homes = f.uses(test).map(|used| f.parent(used.user)).filter(|&home| e.dominators.contains(home));
        let block = homes.reduce(|a, b| e.dominators.common_dominator(a, b).unwrap_or(a));
        let block = block.filter(|&block| e.dominators.dominates(f.parent(test), block)).unwrap_or(f.parent(test));
        // The conditions above a use after the loop are not about the round in which the comparison is made.
        let block = if e.loops.contains(self.id, block) { block } else { f.parent(test) };
        let truth = match self.options.searches_conditions {
            true => e.decide_in(block, claim),
            false if e.is_evident(claim) => Some(true),
            false => e.is_evident(claim.inverse()).then_some(false),
        };
        if let Some(truth) = truth {
            self.replace(test, Constant::bool(truth).into());
            return self.e.f.count(COMPARISONS);
        }
        let (outside, home) = (self.outside(), f.parent(test));
        if self.options.searches_conditions
            && let Some(Claim(predicate, a, b)) = e.invariant_form(claim, self.id, home)
            && !e.is_pointer(a)
            && e.can_expand(a, outside)
            && e.can_expand(b, outside)
            && e.expansion_cost(&[a, b], self.id, outside) <= 2 * self.options.budget
        {
            let operands = [self.expand(a, outside), self.expand(b, outside)];
            self.e.f.body.set_operands(test, &operands);
            (self.e.f.body[test].op, self.e.f.body[test].flags) = (Op::ICmp(predicate), Flags::empty());
        } else if claim.0.is_signed() && e.is_non_negative(claim.1) && e.is_non_negative(claim.2) {
            self.e.f.body[test].op = Op::ICmp(claim.0.flip_signedness());
            self.e.f.body[test].flags |= Flags::SAMESIGN;
        }
    }

    fn simplify_division(&mut self, inst: Inst, op: BinaryOp, [a, b]: [Value; 2], counter: Inst) -> bool {
        let (e, dividend, divisor) = (&*self.e, self.at(a, inst), self.at(b, inst));
        if op != URem && !e.is_non_negative(dividend) {
            return op == SRem;
        }
        let is_below = |value| {
            op != SDiv && a == counter.into() && e.holds(Claim(if op == SRem { Slt } else { Ult }, value, divisor))
        };
        let value = if is_below(dividend) {
            a
        } else if is_below(e.plus(dividend, -1)) {
            // x % n = x == n ? 0 : x, if x <= n
            let zero = self.e.f.constant_like(a, 0);
            let is_whole = self.e.f.before(inst).icmp(Eq, a, b);
            let choice = self.e.f.select(is_whole, zero, a);
            self.e.f.named(choice, "iv.rem")
        } else if op != URem && e.is_non_negative(divisor) {
            let (unsigned, suffix) = if op == SDiv { (UDiv, ".udiv") } else { (URem, ".urem") };
            let flags = self.e.f[inst].flags;
            let result = self.e.f.before(inst).flagged(unsigned, flags, a, b);
            self.e.f.named_after(result, inst, suffix)
        } else {
            return op != SDiv;
        };
        self.replace(inst, value);
        self.e.f.count(DIVISIONS);
        true
    }

    /// Arithmetic that is checked or held at its limits is plain if it cannot wrap.
    fn drop_check(&mut self, call: Inst, intrinsic: Intrinsic, a: Value, b: Value) -> bool {
        let checked = self.e.f.checked_operation(call.into());
        let (op, signed) = match intrinsic {
            _ if let Some((op, signed, ..)) = checked => (op, signed),
            Intrinsic::UAddSat | Intrinsic::SAddSat => (Add, intrinsic == Intrinsic::SAddSat),
            Intrinsic::USubSat | Intrinsic::SSubSat => (Sub, intrinsic == Intrinsic::SSubSat),
            _ => return false,
        };
        if !self.e.never_wraps(op, signed, [self.e.of(a), self.e.of(b)], None) {
            return false;
        }
        let result = self.e.f.before(call).flagged(op, no_wrap(signed), a, b);
        if checked.is_none() {
            self.e.f.named_after(result, call, "");
            self.replace(call, result);
            return true;
        }
        for user in distinct(self.e.f.users(call)) {
            if let Op::ExtractValue(_) = self.e.f[user].op {
                self.replace(user, if self.e.f.extracts(user, 0) { result } else { Constant::FALSE.into() });
            }
        }
        self.discarded.push(result);
        true
    }

    /// A counter that is truncated only to be compared is compared as it is, if the truncation loses nothing.
    fn compare_wide(&mut self, narrow: Inst, counter: Inst) -> bool {
        let (e, f) = (&*self.e, &*self.e.f);
        let survives = |signed| e.extend(e.of(narrow), f.width(counter), signed) == e.of(counter);
        let mut tests = List::new();
        for user in f.users(narrow) {
            match f.shape(user) {
                Shape::ICmp(predicate, a, b) if a == narrow.into() && self.is_invariant(b) => {
                    tests.push((user, predicate, b))
                }
                Shape::ICmp(predicate, a, _) if self.is_invariant(a) => tests.push((user, predicate.swapped(), a)),
                _ => return false,
            }
        }
        let survives = [survives(false), survives(true)];
        let is_possible = |predicate: IntPredicate| {
            survives[usize::from(predicate.is_signed())] || (predicate.is_equality() && survives[1])
        };
        if !tests.iter().all(|test| is_possible(test.1)) {
            return false;
        }
        for (test, predicate, bound) in tests {
            let are_non_negative =
                || self.e.is_non_negative(self.e.of(narrow)) && self.e.is_non_negative(self.e.of(bound));
            let signed = !survives[0] || (predicate.is_signed() && !are_non_negative());
            let predicate = if predicate.is_signed() && !signed { predicate.flip_signedness() } else { predicate };
            let (ty, outside) = (self.e.f[counter].ty, self.outside());
            let bound = self.e.f.before(outside).cast(if signed { SExt } else { ZExt }, bound, ty);
            self.e.f.named(bound, if signed { "sext" } else { "zext" });
            let wide = self.e.f.before(test).icmp(predicate, counter.into(), bound);
            self.replace(test, wide);
        }
        true
    }

    /// A counter that goes to a float and back is itself, if the float holds it exactly.
    fn skip_float(&mut self, float: Inst, counter: Inst) -> bool {
        let (f, signed) = (&*self.e.f, self.e.f[float].op == Op::Cast(SiToFp));
        let &TypeKind::Float(kind) = f.ctx().type_kind(f[float].ty) else { return false };
        let range = self.e.range(self.e.of(counter), signed);
        let bits = |end: Int| if signed { end.width() - end.sign_bits() + 1 } else { end.active_bits() };
        if bits(range.min(signed)).max(bits(range.max(signed))) > kind.precision() {
            return false;
        }
        for user in distinct(f.users(float)) {
            if let Op::Cast(back @ (FpToSi | FpToUi)) = self.e.f[user].op {
                let (ty, extends_sign) = (self.e.f[user].ty, signed && back == FpToSi);
                let value = self.e.f.before(user).resize(if extends_sign { SExt } else { ZExt }, counter.into(), ty);
                self.replace(user, value);
            }
        }
        true
    }

    /// An instruction that leaves a counter as it is gives way to it.
    fn replace_by_operand(&mut self, user: Inst, operand: Inst) -> bool {
        let (e, f) = (&*self.e, &*self.e.f);
        if f[user].ty != f[operand].ty || e.of(user) != e.of(operand) {
            return false;
        }
        let is_whole = f.passes_on_poison(user, &|value| value == operand.into()) || f.is_poison_fatal(operand);
        let is_joined = f[user].op.is_phi()
            && e.loops.innermost(f.parent(user)) == e.loops.innermost(f.parent(operand))
            && f.parent(operand) != f.parent(user)
            && e.dominators.dominates(f.parent(operand), f.parent(user))
            && f.incoming(user).all(|(value, _)| value == operand.into());
        if (f[user].op.is_phi() || !is_whole) && !is_joined {
            return false;
        }
        self.replace(user, operand.into());
        self.e.f.count(IDENTITIES);
        true
    }

    /// Adds the flags that can be proven.
    fn strengthen(&mut self, inst: Inst, counter: Inst) -> bool {
        let (e, f) = (&*self.e, &*self.e.f);
        let Shape::Binary(op, a, b) = f.shape(inst) else { return false };
        let (old, mut flags) = (f[inst].flags, f[inst].flags);
        if matches!(op, Add | Sub | Mul) {
            let fits = |signed| match self.options.searches_conditions {
                true => e.never_wraps(op, signed, [e.of(a), e.of(b)], Some(f.parent(inst))),
                false => e.range(e.of(a), signed).never_wraps(op, &e.range(e.of(b), signed), signed),
            };
            for signed in [false, true] {
                if !old.contains(no_wrap(signed)) && fits(signed) {
                    flags |= no_wrap(signed);
                }
            }
        } else if op == Shl && b == counter.into() {
            // (x << i) >> C is exact if i >= C.
            let least = e.range(e.of(b), false).min(false);
            for user in distinct(f.users(inst)) {
                if let Shape::Binary(LShr | AShr, shifted, count) = self.e.f.shape(user)
                    && shifted == inst.into()
                    && self.e.f.int(count).is_some_and(|count| count.ucmp(&least).is_le())
                {
                    self.e.f.body[user].flags |= Flags::EXACT;
                }
            }
        }
        self.e.f.body[inst].flags = flags;
        flags != old
    }
}
