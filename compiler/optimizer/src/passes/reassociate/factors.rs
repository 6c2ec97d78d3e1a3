//! Shortens sums by cancelling and factoring, and products by squaring.

use super::negations::{negated, negated_constant};
use super::tree::Tree;
use super::{Operators, Pass, as_node, emit, number};
use crate::prelude::*;

/// The factors of a product whose nodes have one use each.
fn collect_factors(f: &Func, value: Value, op: BinaryOp, factors: &mut Vec<Value>) {
    const MAX_FACTORS: usize = 16;
    let mut pending: List<Value> = smallvec![value];
    while let Some(value) = pending.pop() {
        match as_node(f, value, op) {
            Some(node) if factors.len() + pending.len() < MAX_FACTORS => pending.extend_from_slice(f.operands(node)),
            _ => factors.push(value),
        }
    }
}

impl Pass {
    fn insert_by_rank(&self, leaves: &mut Vec<Value>, leaf: Value) {
        leaves.insert(leaves.partition_point(|&other| self.rank(other) > self.rank(leaf)), leaf);
    }

    /// Takes one step that leaves fewer terms, if there is one.
    pub(super) fn simplify_sum(&mut self, f: &mut Func, root: Inst, terms: &mut Vec<Value>) {
        let operators = Operators::of(f, root);
        for position in 0..terms.len() {
            let term = terms[position];
            // x + x + x is x * 3.
            let count = terms[position..].iter().take_while(|&&other| other == term).count();
            if count > 1 {
                let count_as_factor = number(f, root, count as i32);
                let product = emit(f, root, operators.mul, term, count_as_factor);
                f.body.set_name(product, "factor");
                terms.drain(position..position + count);
                return terms.insert(0, self.adopt(f, product));
            }
            // x + -x is 0, and x + ~x is -1.
            let (inverse, sum) = match negated(f, term) {
                Some(x) => (Some(x), 0),
                None => (f.not_of(term), -1),
            };
            if let Some(other) = terms.iter().position(|&other| Some(other) == inverse) {
                terms.remove(position.max(other));
                terms.remove(position.min(other));
                return terms.push(number(f, root, sum));
            }
        }
        if let Some(factor) = commonest_factor(f, operators.mul, terms) {
            self.factor_out(f, root, factor, terms);
        }
    }

    /// `a * x + a * y` is `a * (x + y)`.
    fn factor_out(&mut self, f: &mut Func, root: Inst, factor: Value, terms: &mut Vec<Value>) {
        let operators = Operators::of(f, root);
        // Two more uses keep the factor from being taken for a node of one of the products.
        let pin = emit(f, root, operators.add, factor, factor);
        let mut rests = Vec::new();
        terms.retain(|&term| {
            let rest = as_node(f, term, operators.mul).and_then(|product| self.without_factor(f, product, factor));
            rests.extend(rest);
            rest.is_none()
        });
        f.body.erase(pin);
        let Some((&first, others)) = rests.split_first() else { return };
        let mut sum = first;
        for &rest in others {
            let next = emit(f, root, operators.add, sum, rest);
            f.body.set_name(next, "reass.add");
            self.derive_rank(f, next);
            sum = next.into();
        }
        if let Some(sum) = sum.as_inst() {
            self.queue(sum);
        }
        let product = emit(f, root, operators.mul, sum, factor);
        f.body.set_name(product, "reass.mul");
        terms.insert(0, self.adopt(f, product));
    }

    /// The rest of a product that has this factor, or its negation if it is a constant.
    fn without_factor(&mut self, f: &mut Func, product: Inst, factor: Value) -> Option<Value> {
        let (operators, opposite) = (Operators::of(f, product), negated_constant(f, factor));
        let tree = Tree::take_apart(self, f, product, operators.mul);
        let mut factors = tree.leaves.clone();
        let position = factors.iter().position(|&leaf| leaf == factor || Some(leaf) == opposite)?;
        let is_negated = factors.remove(position) != factor;
        let next = f.next_inst(product).expect("a product is no terminator");
        let rest = if let [only] = factors[..] {
            self.queue(product);
            only
        } else {
            tree.rebuild(self, f, &factors, true);
            product.into()
        };
        if !is_negated {
            return Some(rest);
        }
        let (ty, flags) = (f.ty(rest), f[product].flags);
        let zero = f.zero(ty);
        f.before(next);
        let negation = if operators.sub == Sub {
            f.emit(Op::Binary(Sub), ty, &[zero, rest])
        } else {
            f.emit(Op::FNeg, ty, &[rest])
        };
        f.body[negation].flags = flags & Flags::FAST;
        f.body.set_name(negation, "neg");
        self.derive_rank(f, negation);
        Some(negation.into())
    }

    /// `x * x * y * y` is `(x * y) * (x * y)`, with one multiplication fewer.
    pub(super) fn gather_powers(&mut self, f: &mut Func, root: Inst, factors: &mut Vec<Value>) {
        let runs = || factors.chunk_by(|a, b| a == b);
        if runs().filter(|run| run.len() > 1).map(<[Value]>::len).sum::<usize>() < 4 {
            return;
        }
        let mut powers: Vec<(Value, usize)> =
            runs().filter(|run| run.len() > 1).map(|run| (run[0], run.len() & !1)).collect();
        powers.sort_by_key(|power| std::cmp::Reverse(power.1));
        *factors = runs().filter(|run| run.len() % 2 == 1).map(|run| run[0]).collect();
        let product = self.product_of_powers(f, root, &powers);
        self.insert_by_rank(factors, product);
    }

    /// The product of bases raised to exponents, which come greatest first.
    fn product_of_powers(&mut self, f: &mut Func, root: Inst, powers: &[(Value, usize)]) -> Value {
        let (mut outer, mut halves) = (Vec::new(), Vec::new());
        for group in powers.chunk_by(|a, b| a.1 == b.1) {
            let (base, exponent) = (self.product(f, root, group.iter().map(|power| power.0).collect()), group[0].1);
            if let Some(base) = base.as_inst().filter(|_| group.len() > 1) {
                self.queue(base);
            }
            if exponent % 2 == 1 {
                outer.push(base);
            }
            if exponent > 1 {
                halves.push((base, exponent / 2));
            }
        }
        if !halves.is_empty() {
            outer.extend([self.product_of_powers(f, root, &halves); 2]);
        }
        self.product(f, root, outer)
    }

    fn product(&mut self, f: &mut Func, root: Inst, mut factors: Vec<Value>) -> Value {
        let mut product = factors.pop().expect("a product has a factor");
        while let Some(factor) = factors.pop() {
            let next = emit(f, root, Operators::of(f, root).mul, product, factor);
            self.derive_rank(f, next);
            product = next.into();
        }
        product
    }
}

/// The factor that most of the terms have, if two do. A negative constant also counts as its negation.
fn commonest_factor(f: &mut Func, op: BinaryOp, terms: &[Value]) -> Option<Value> {
    let products: List<Value> = terms.iter().copied().filter(|&term| as_node(f, term, op).is_some()).collect();
    if products.len() < 2 {
        return None;
    }
    let (mut counts, mut best) = (FxHashMap::default(), (1, None));
    for product in products {
        let (mut factors, mut seen) = (Vec::new(), List::new());
        collect_factors(f, product, op, &mut factors);
        for factor in factors {
            let is_negative = f.is_int(factor, Int::is_negative) || f.is_float(factor, Float::is_negative);
            let opposite = if is_negative && !f.is_vector(factor) { negated_constant(f, factor) } else { None };
            for candidate in [factor].into_iter().chain(opposite) {
                if seen.contains(&candidate) {
                    continue;
                }
                seen.push(candidate);
                let count = counts.entry(candidate).or_insert(0);
                *count += 1;
                if *count > best.0 {
                    best = (*count, Some(candidate));
                }
            }
        }
    }
    best.1
}
