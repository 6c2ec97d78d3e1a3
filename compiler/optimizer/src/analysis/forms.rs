//! Forms of code that several analyses of values look through.

use flint_ir::IndexList;

use crate::prelude::*;

/// A phi that starts as `start`, and then is `next`, which is itself `op` `step`.
#[derive(Clone, Copy)]
pub(crate) struct Recurrence {
    pub(crate) start: Value,
    pub(crate) next: Value,
    pub(crate) op: BinaryOp,
    pub(crate) step: Value,
}

impl Func<'_> {
    pub(crate) fn as_recurrence(&self, phi: Inst) -> Option<Recurrence> {
        let &[a, _, b, _] = self.operands(phi) else { return None };
        for (start, next) in [(a, b), (b, a)] {
            let Shape::Binary(op, x, y) = self.shape(next) else { continue };
            if x == phi.into() {
                return Some(Recurrence { start, next, op, step: y });
            } else if y == phi.into() && op.is_commutative() {
                return Some(Recurrence { start, next, op, step: x });
            }
        }
        None
    }

    /// What an operand of a phi can bring that the phi did not have before.
    pub(super) fn fresh_input(&self, phi: Inst, input: Value) -> Option<Value> {
        let phi = Value::from(phi);
        match self.shape(input) {
            _ if input == phi => None,
            Shape::Select(_, a, b) if a == phi => Some(b),
            Shape::Select(_, a, b) if b == phi => Some(a),
            _ => match self.as_phi(input).map(|inner| self.operands(inner)) {
                Some(&[a, _, b, _]) if a == phi => Some(b),
                Some(&[a, _, b, _]) if b == phi => Some(a),
                _ => Some(input),
            },
        }
    }

    /// The operator, its signedness and its operands, if a value is this field of an `llvm.*.with.overflow`.
    pub(crate) fn as_checked_part(&self, value: Value, field: u32) -> Option<(BinaryOp, bool, Value, Value)> {
        let inst = value.as_inst()?;
        let Op::ExtractValue(path) = self[inst].op else { return None };
        let Shape::Intrinsic(intrinsic, a, b) = self.shape(self.operand(inst, 0)) else { return None };
        let (op, signed) = intrinsic.overflow_op()?;
        (self.ctx().indices(path) == [field]).then_some((op, signed, a, b))
    }

    /// The values among whose lanes are all those of an extraction, insertion or shuffle, poison aside. Any other
    /// instruction has none.
    pub(super) fn lane_sources(&self, inst: Inst) -> List<Value> {
        let mut sources = List::new();
        match (self[inst].op, self.operands(inst)) {
            (Op::ExtractElement, &[vector, index]) => sources.push(self.narrowed_to_lane(vector, index)),
            (Op::InsertElement, &[vector, lane, _]) => sources.extend([lane, vector]),
            (Op::ShuffleVector(mask), &[a, b]) => {
                let length = self.ctx().vector_shape(self.ty(a)).map_or(0, |shape| shape.0);
                let lanes = || self.ctx().indices(mask).iter().filter(|&&lane| lane != IndexList::POISON_LANE);
                if lanes().any(|&lane| lane < length) {
                    sources.push(a);
                }
                if lanes().any(|&lane| lane >= length) {
                    sources.push(b);
                }
            }
            _ => {}
        }
        sources.retain(|source| !self.is_poison(*source));
        sources
    }

    /// A lane, or a vector that has it, found past the insertions of other lanes.
    fn narrowed_to_lane(&self, mut vector: Value, index: Value) -> Value {
        let number = |index| self.int(index).and_then(|index| index.to_u64());
        let Some(wanted) = number(index) else { return vector };
        for _ in 0..8 {
            if let Value::Const(constant) = vector
                && let ConstantKind::Aggregate(lanes) = self.ctx().constant(constant)
            {
                return lanes.get(wanted as usize).map_or(vector, |&lane| lane.into());
            }
            let Some(insert) = vector.as_inst().filter(|&inst| self[inst].op == Op::InsertElement) else { break };
            match number(self.operand(insert, 2)) {
                Some(lane) if lane == wanted => return self.operand(insert, 1),
                Some(_) => vector = self.operand(insert, 0),
                None => break,
            }
        }
        vector
    }

    /// The least `vscale`, and the greatest if the function names one.
    pub(crate) fn vscale_bounds(&self) -> (u32, Option<u32>) {
        let attributes = crate::ir::calls::attributes_of(self.module, self.id).function;
        let packed = self.ctx().attr_int(attributes, AttrKind::VScaleRange).unwrap_or(0);
        (((packed >> 32) as u32).max(1), Some(packed as u32).filter(|&max| max != 0))
    }
}
