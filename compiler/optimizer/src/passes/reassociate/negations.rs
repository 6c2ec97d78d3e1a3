//! Moves negations to where a tree can absorb them.

use super::{Operators, Pass, as_node, emit, number, only_user};
use crate::prelude::*;
use crate::simplify::fold_constants;

/// How deep a negation is pushed into a sum, and negative constants are looked for in a product.
const MAX_DEPTH: u32 = 32;
/// How many users of a value are searched for its negation.
const MAX_USERS: usize = 32;

/// `x` of `-x`, for an integer or a float.
pub(super) fn negated(f: &Func, value: Value) -> Option<Value> {
    f.neg_of(value).or_else(|| f.fneg_of(value))
}

/// Whether a subtraction stands next to a sum that it could join.
fn joins_sum(f: &Func, inst: Inst, a: Value, b: Value) -> bool {
    let operators = Operators::of(f, inst);
    let is_sum = |value| as_node(f, value, operators.add).is_some() || as_node(f, value, operators.sub).is_some();
    !f.is_undef(b) && (is_sum(a) || is_sum(b) || only_user(f, inst).is_some_and(|user| is_sum(user.into())))
}

/// Collects the nodes of a product or quotient that have a negative constant.
fn find_negative_constants(f: &Func, value: Value, depth: u32, found: &mut List<(Inst, usize)>) {
    let (Shape::Binary(FMul | FDiv, a, b), Some(inst)) = (f.shape(value), value.as_inst()) else { return };
    if depth == 0 || !f.has_one_use(inst) || (a.as_const().is_some() && b.as_const().is_some()) {
        return;
    }
    for (index, operand) in [a, b].into_iter().enumerate() {
        if f.float(operand).is_some_and(|constant| constant.is_negative()) {
            found.push((inst, index));
        }
        find_negative_constants(f, operand, depth - 1, found);
    }
}

impl Pass {
    /// `a - b` is `a + -b`, and `-(x * y)` is `x * y * -1`.
    pub(super) fn without_subtraction(&mut self, f: &mut Func, inst: Inst) -> Option<Inst> {
        let operators = Operators::of(f, inst);
        if let Some(x) = negated(f, inst.into()) {
            // Within a larger product, taking that apart does this.
            let is_inner = only_user(f, inst).is_some_and(|user| as_node(f, user.into(), operators.mul).is_some());
            if is_inner || as_node(f, x, operators.mul).is_none() {
                return None;
            }
            let product = self.negation_to_product(f, inst);
            for user in f.users(product).take(MAX_USERS).filter(|&user| matches!(f[user].op, Op::Binary(_))) {
                self.queue(user);
            }
            return Some(product);
        }
        let (a, b) = f.operands_of(inst.into(), operators.sub).filter(|&(a, b)| joins_sum(f, inst, a, b))?;
        let negation = self.negate(f, b, inst, MAX_DEPTH);
        let sum = emit(f, inst, operators.add, a, negation);
        Some(self.supersede(f, inst, sum))
    }

    pub(super) fn negation_to_product(&mut self, f: &mut Func, negation: Inst) -> Inst {
        let x = negated(f, negation.into()).expect("the instruction is a negation");
        let (op, minus_one) = (Operators::of(f, x).mul, number(f, x, -1));
        let product = emit(f, negation, op, x, minus_one);
        self.supersede(f, negation, product)
    }

    /// `-value` for use at `place`. A sum with no other use is negated term by term, and is gone.
    fn negate(&mut self, f: &mut Func, value: Value, place: Inst, depth: u32) -> Value {
        let (operators, ty) = (Operators::of(f, value), f.ty(value));
        if let Some(folded) = negated_constant(f, value) {
            return folded;
        } else if let Some(sum) = as_node(f, value, operators.add).filter(|_| depth > 0) {
            let [a, b] = [0, 1].map(|index| self.negate(f, f.operand(sum, index), place, depth - 1));
            let negation = emit(f, place, operators.add, a, b);
            f.body[negation].flags = f[sum].flags & Flags::FAST;
            f.copy_metadata(negation, sum, &[MdKind::DBG]);
            f.named_after(negation, sum, ".neg");
            f.discard(sum);
            return self.adopt(f, negation);
        } else if let Some(negation) = reuse_negation(f, value, place) {
            return self.adopt(f, negation);
        }
        let negation = if operators.sub == Sub {
            let zero = f.zero(ty);
            emit(f, place, Sub, zero, value)
        } else {
            let negation = f.before(place).emit(Op::FNeg, ty, &[value]);
            f.body[negation].flags = f[place].flags;
            negation
        };
        f.named_after(negation, value, ".neg");
        self.adopt(f, negation)
    }

    /// `x + y * -C` is `x - y * C`, which is exact, and lets equal products be found.
    pub(super) fn without_negative_constants(&mut self, f: &mut Func, inst: Inst) -> Option<Inst> {
        let Shape::Binary(op @ (FAdd | FSub), a, b) = f.shape(inst) else { return None };
        for (kept, product) in [(a, b), (b, a)].into_iter().take(if op == FAdd { 2 } else { 1 }) {
            let mut constants = List::new();
            find_negative_constants(f, product, MAX_DEPTH, &mut constants);
            let flips = constants.len() % 2 == 1;
            // A subtraction that joins a sum would only be taken apart again.
            if constants.is_empty() || (flips && op == FAdd && joins_sum(f, inst, a, b)) {
                continue;
            }
            for (node, index) in constants {
                let positive = negated_constant(f, f.operand(node, index))?;
                f.body.set_operand(node, index, positive);
            }
            if flips {
                let opposite = emit(f, inst, if op == FAdd { FSub } else { FAdd }, kept, product);
                return Some(self.supersede(f, inst, opposite));
            }
        }
        None
    }
}

pub(super) fn negated_constant(f: &mut Func, value: Value) -> Option<Value> {
    let ty = f.ty(value.as_const()?);
    if f.width(value) == 0 {
        return fold_constants(f, Op::FNeg, Flags::empty(), ty, &[value]);
    }
    let zero = f.zero(ty);
    fold_constants(f, Op::Binary(Sub), Flags::empty(), ty, &[zero, value])
}

/// A negation of the value that exists, moved up to where it serves `place` too.
fn reuse_negation(f: &mut Func, value: Value, place: Inst) -> Option<Inst> {
    let is_whole = |user: Inst| f.operands(user).iter().all(|&operand| operand == value || f.is_well_defined(operand));
    let negation =
        f.users(value).take(MAX_USERS).find(|&user| negated(f, user.into()) == Some(value) && is_whole(user))?;
    let next = match value.as_inst() {
        Some(inst) if f[inst].op.is_phi() => f.insertion_point(f.parent(inst))?,
        Some(inst) => f.next_inst(inst)?,
        None => f.insertion_point(f.entry())?,
    };
    if f.parent(next) != f.parent(negation) {
        f.body.set_attachment(negation, MdKind::DBG, None);
    }
    if next != negation {
        f.body.place(negation, Position::Before(next));
    }
    f.body[negation].flags = f[negation].flags & f[place].flags & Flags::FAST;
    Some(negation)
}
