//! A blend of two operations with constants is one operation, with a blend of the constants.

use super::{POISON, Shuffle, shuffle};
use crate::prelude::*;

/// An operation on a variable and a constant.
struct WithConstant {
    op: BinaryOp,
    flags: Flags,
    variable: Value,
    lanes: Vec<Constant>,
    is_constant_first: bool,
}

impl WithConstant {
    fn of(f: &mut Func, value: Value) -> Option<WithConstant> {
        let Shape::Binary(op, a, b) = f.shape(value) else { return None };
        let is_constant_first = f.is_immediate(a);
        let (variable, constant) = if is_constant_first { (b, a) } else { (a, b) };
        let constant = constant.as_const().filter(|_| f.is_immediate(constant) && variable.as_const().is_none())?;
        let lanes = f.module.ctx.elements(constant)?;
        Some(WithConstant { op, flags: f.flags(value), variable, lanes, is_constant_first })
    }

    /// The same computation with another operator: a shift or a negation as a product, or a disjoint `or` as a sum.
    fn respelled(&self, f: &mut Func, op: BinaryOp) -> Option<WithConstant> {
        let mut lanes = self.lanes.clone();
        for lane in &mut lanes {
            let constant = Value::from(*lane);
            let respelled = match (self.op, op, self.is_constant_first) {
                (Shl, Mul, false) => f.reversed(Shl, 1, constant),
                (Sub, Mul, true) if f.is_zero(constant) || f.is_poison(constant) => f.constant_like(constant, -1),
                (Or, Add, false) if self.flags.contains(Flags::DISJOINT) => constant,
                _ => return None,
            };
            *lane = respelled.as_const()?;
        }
        let flags = match self.op {
            Shl => self.flags & Flags::NUW,
            Sub => self.flags & Flags::NSW,
            _ => Flags::NUW | Flags::NSW,
        };
        Some(WithConstant { op, flags, variable: self.variable, lanes, is_constant_first: false })
    }

    /// What to put in a lane whose result does not matter: something that cannot trap.
    fn filler(&self, f: &mut Func, element: Type, unconstrained: Value) -> Constant {
        let value = match self.op {
            op if op.is_division() => f.constant(element, i64::from(!self.is_constant_first)),
            op if op.is_shift() => f.zero(element),
            _ => unconstrained,
        };
        value.as_const().expect("a filler is a constant")
    }

    fn build(&self, f: &mut Func, variable: Value, lanes: &[Constant], flags: Flags) -> Value {
        let ty = f.ty(variable);
        let constant = f.module.ctx.aggregate(ty, lanes).into();
        let operands = if self.is_constant_first { [constant, variable] } else { [variable, constant] };
        f.compute(Op::Binary(self.op), flags, ty, &operands)
    }
}

/// The constant on the right with which an integer operation changes nothing.
fn identity(op: BinaryOp) -> Option<i64> {
    match op {
        Add | Sub | Or | Xor | Shl | LShr | AShr => Some(0),
        Mul | UDiv | SDiv => Some(1),
        And => Some(-1),
        _ => None,
    }
}

/// A blend of one operation with two constants, or of an operation and its own operand, blends the constants.
pub(super) fn visit(f: &mut Func, blend: &Shuffle) -> Option<Value> {
    let [a, b] = Some(blend.sources).filter(|_| blend.is_blend())?;
    let element = f.ctx().scalar_type(f.ty(a));
    let unchanged = |f: &mut Func, model: &WithConstant, value: Value| {
        let number = identity(model.op).filter(|_| model.variable == value && !model.is_constant_first)?;
        let lanes = vec![f.constant(element, number).as_const()?; model.lanes.len()];
        Some(WithConstant { lanes, ..*model })
    };
    let (first, second) = match (WithConstant::of(f, a), WithConstant::of(f, b)) {
        (Some(first), _) if let Some(second) = unchanged(f, &first, b) => (first, second),
        (_, Some(second)) if let Some(first) = unchanged(f, &second, a) => (first, second),
        (Some(first), Some(second)) if first.op != second.op => match first.respelled(f, second.op) {
            Some(first) => (first, second),
            None => (WithConstant { lanes: first.lanes.clone(), ..first }, second.respelled(f, first.op)?),
        },
        (first, second) => first.zip(second)?,
    };
    let has_poison_lane = blend.mask.contains(&POISON);
    let is_one_variable = first.variable == second.variable;
    if (first.op, first.is_constant_first) != (second.op, second.is_constant_first)
        || !(is_one_variable || f.has_one_use(a) || f.has_one_use(b))
        // The blend of two divisors would put poison in that lane.
        || (!is_one_variable && has_poison_lane && first.op.is_division())
    {
        return None;
    }
    let undef = f.undef(element);
    let (filler, mut lanes) = (first.filler(f, element, undef), Vec::new());
    for (at, &lane) in blend.mask.iter().enumerate() {
        lanes.push(match lane {
            POISON => filler,
            _ if lane < blend.length => first.lanes[at],
            _ => second.lanes[at],
        });
    }
    let mut flags = first.flags & second.flags;
    if has_poison_lane && Value::from(filler) == undef {
        flags -= Flags::NUW | Flags::NSW | Flags::DISJOINT | Flags::NNAN | Flags::NINF;
    }
    let variable =
        if is_one_variable { first.variable } else { shuffle(f, [first.variable, second.variable], &blend.mask) };
    Some(first.build(f, variable, &lanes, flags))
}
