//! What the values of a block are when it is entered by one edge.

use crate::analysis::range::Range;
use crate::prelude::*;
use crate::simplify::simplify_operation;

/// How many operations deep a condition is worked out.
const MAX_DEPTH: u32 = 4;

/// A way into a block.
#[derive(Clone, Copy)]
pub(super) struct Edge {
    pub(super) from: Block,
    pub(super) to: Block,
}

impl Edge {
    /// What a value of the block is after this edge, as a constant or as a value from before the block.
    pub(super) fn outcome(self, f: &mut Func, condition: Value) -> Option<Value> {
        self.value(f, condition, MAX_DEPTH)
    }

    fn value(self, f: &mut Func, value: Value, depth: u32) -> Option<Value> {
        let Some(inst) = value.as_inst().filter(|&inst| f.parent(inst) == self.to) else {
            return Some(self.sharpen(f, value));
        };
        if f[inst].op.is_phi() {
            let incoming = f.incoming_from(inst, self.from).filter(|&incoming| f.home(incoming) != Some(self.to))?;
            return Some(self.sharpen(f, incoming));
        }
        if depth == 0 || !f.is_pure(inst) || f.operands(inst).len() > 4 {
            return None;
        }
        // Every user of a `freeze` must see one value, and only the branch is told of the one that is picked here.
        if f[inst].op == Op::Freeze && f.single_use(inst).is_none_or(|used| used.user != f.end(self.to)) {
            return None;
        }
        if let Some((op, a, b)) = f.logical(value).filter(|_| !f.is_vector(value)) {
            // One side may decide, whatever the other is.
            let sides = [a, b].map(|side| self.value(f, side, depth - 1));
            let [decisive, neutral] = [op == Or, op != Or].map(|truth| Some(Constant::bool(truth).into()));
            return match sides {
                _ if sides.contains(&decisive) => decisive,
                [first, second] if first == neutral => second,
                [first, second] if second == neutral => first,
                _ => None,
            };
        }
        let mut operands = f.operand_list(inst);
        for operand in &mut operands {
            *operand = self.value(f, *operand, depth - 1)?;
        }
        // A frozen `undef` may be any value.
        if f[inst].op == Op::Freeze && f.is_undef(operands[0]) {
            return Some(operands[0]);
        } else if let Some(simpler) = simplify_operation(f, f[inst].op, f[inst].flags, f[inst].ty, &operands) {
            return Some(self.sharpen(f, simpler));
        }
        let Op::ICmp(predicate) = f[inst].op else { return None };
        let truth = self.compare(f, predicate, operands[0], operands[1])?;
        Some(f.constant_like(inst, truth))
    }

    fn facts(self, f: &Func) -> impl Iterator<Item = (Value, bool)> {
        f.edge_condition(self.from, self.to).into_iter().chain(f.nearby_conditions(f.end(self.from)))
    }

    fn range(self, f: &Func, value: Value) -> Option<Range> {
        let by_edge = f.range_by_edge(value, self.from, self.to, &|bound| f.range(bound));
        // A switch just above may have picked the value.
        by_edge.or_else(|| {
            f.range_by_edge(value, f.evident_single_predecessor(self.from)?, self.from, &|bound| f.range(bound))
        })
    }

    /// The constant that the branches before the block make of a value, or else the value.
    fn sharpen(self, f: &mut Func, value: Value) -> Value {
        if value.as_const().is_some() || !f.ctx().is_int(f.ty(value)) {
            return value;
        }
        let mut known = None;
        if f.width(value) == 1 {
            known = self.facts(f).find_map(|(fact, truth)| f.implied(fact, truth, value)).map(Int::from_bool);
        }
        if let (None, Shape::ICmp(predicate, a, b)) = (&known, f.shape(value)) {
            known = self.compare_by_range(f, predicate, a, b).map(Int::from_bool);
        }
        match known.or_else(|| self.range(f, value)?.as_single()) {
            Some(known) => f.constant_like(value, known),
            None => value,
        }
    }

    fn compare(self, f: &Func, predicate: IntPredicate, a: Value, b: Value) -> Option<bool> {
        if f.is_vector(a) {
            return None;
        }
        let by_facts = self.facts(f).find_map(|(fact, truth)| f.implied_comparison(fact, truth, (predicate, a, b)));
        let is_null_test = predicate.is_equality() && f.is_pointer(a) && f.is_zero(b);
        if is_null_test && by_facts.is_none() {
            return f.at(f.end(self.from)).is_non_zero(a).then_some(predicate == Ne);
        }
        by_facts.or_else(|| self.compare_by_range(f, predicate, a, b))
    }

    fn compare_by_range(self, f: &Func, predicate: IntPredicate, a: Value, b: Value) -> Option<bool> {
        let bound = Range::single(&f.int(b)?)?;
        self.range(f, a)?.compare(predicate, bound)
    }
}
