//! The order of the operands of a commutative expression: constants first, and unknown values last.

use std::cmp::Ordering;

use super::{Evolution, Expr, Kind};
use crate::prelude::*;

/// How far the operands of two instructions are compared to order those.
const MAX_VALUE_DEPTH: u32 = 2;

impl Evolution<'_, '_> {
    /// Sorts operands, and brings equal ones together.
    pub(super) fn sort(&self, operands: &mut [Expr]) {
        // The order is partial, which the library's sort does not allow.
        for next in 1..operands.len() {
            let mut at = next;
            while at > 0 && self.compare(operands[at], operands[at - 1]).is_lt() {
                operands.swap(at, at - 1);
                at -= 1;
            }
        }
        for at in 1..operands.len() {
            if let Some(twin) = operands[at..].iter().position(|&other| other == operands[at - 1]) {
                operands.swap(at, at + twin);
            }
        }
    }

    fn compare(&self, a: Expr, b: Expr) -> Ordering {
        match (self.kind(a), self.kind(b)) {
            _ if a == b => Ordering::Equal,
            (x, y) if rank(x) != rank(y) => rank(x).cmp(&rank(y)),
            (Kind::Unknown(x), Kind::Unknown(y)) => self.compare_values(x, y, 0),
            // The later loop comes first, so that the earlier one's recurrence ends up inside its.
            (Kind::Recurrence(x), Kind::Recurrence(y)) if x != y => {
                self.dominators.position(self.header(y)).cmp(&self.dominators.position(self.header(x)))
            }
            _ if let (Some(x), Some(y)) = (self.int(a), self.int(b)) => {
                x.width().cmp(&y.width()).then_with(|| x.ucmp(&y))
            }
            _ => {
                let (x, y) = (self.operands(a), self.operands(b));
                let mut orders = x.iter().zip(&y).map(|(&x, &y)| self.compare(x, y));
                x.len().cmp(&y.len()).then_with(|| orders.find(|order| order.is_ne()).unwrap_or(Ordering::Equal))
            }
        }
    }

    fn compare_values(&self, a: Value, b: Value, depth: u32) -> Ordering {
        if depth > MAX_VALUE_DEPTH || a == b {
            return Ordering::Equal;
        }
        let class = |value| (self.f.is_pointer(value), self.value_rank(value));
        class(a).cmp(&class(b)).then_with(|| match (a, b) {
            (Value::Arg(_), Value::Arg(_)) => a.cmp(&b),
            (Value::Inst(a), Value::Inst(b)) => {
                let level = |inst| self.f.block_of(inst).map_or(0, |block| self.loops.around(block).count());
                let (x, y) = (self.inputs(a), self.inputs(b));
                let mut orders = x.iter().zip(&y).map(|(&x, &y)| self.compare_values(x, y, depth + 1));
                let by_shape = (level(a), x.len()).cmp(&(level(b), y.len()));
                by_shape.then_with(|| orders.find(|order| order.is_ne()).unwrap_or(Ordering::Equal))
            }
            _ => self.global_name(a).zip(self.global_name(b)).map_or(Ordering::Equal, |(a, b)| a.cmp(b)),
        })
    }

    fn global_name(&self, value: Value) -> Option<&[u8]> {
        let &ConstantKind::Global(id) = self.f.ctx().constant(value.as_const()?) else { return None };
        let global = &self.f.module.globals[id];
        (!global.linkage.is_local()).then(|| global.name())
    }

    /// The first few values that an instruction reads, with a callee after its arguments.
    fn inputs(&self, inst: Inst) -> List<Value> {
        let operands = self.f.operands(inst).iter().copied().filter(|operand| operand.as_block().is_none());
        let mut inputs: List<Value> = operands.take(8).collect();
        if self.f[inst].op.call().is_some() {
            inputs.rotate_left(1);
        }
        inputs
    }

    fn value_rank(&self, value: Value) -> usize {
        const OPCODES: [&str; 33] = [
            "invoke",
            "add",
            "sub",
            "mul",
            "udiv",
            "sdiv",
            "urem",
            "srem",
            "shl",
            "lshr",
            "ashr",
            "and",
            "or",
            "xor",
            "alloca",
            "load",
            "getelementptr",
            "atomicrmw",
            "trunc",
            "zext",
            "sext",
            "fptoui",
            "fptosi",
            "ptrtoint",
            "inttoptr",
            "bitcast",
            "addrspacecast",
            "icmp",
            "fcmp",
            "phi",
            "call",
            "select",
            "extractvalue",
        ];
        match value {
            Value::Const(constant) => match self.f.ctx().constant(constant) {
                ConstantKind::Global(_) => 2,
                ConstantKind::Expr(_) => 1,
                _ => 0,
            },
            Value::Inst(inst) => {
                let name = self.f[inst].op.name();
                4 + OPCODES.iter().position(|&opcode| opcode == name).unwrap_or(OPCODES.len())
            }
            _ => 3,
        }
    }
}

fn rank(kind: Kind) -> u8 {
    match kind {
        Kind::Constant => 0,
        Kind::VScale => 1,
        Kind::Truncate => 2,
        Kind::ZeroExtend => 3,
        Kind::SignExtend => 4,
        Kind::Sum => 5,
        Kind::Product => 6,
        Kind::Quotient => 7,
        Kind::Recurrence(_) => 8,
        Kind::Extreme(extreme) => 9 + extreme as u8,
        Kind::LazyMin => 13,
        Kind::Address => 14,
        Kind::Unknown(_) => 15,
    }
}
