//! Moves shuffles and arithmetic past each other, so that two operations or two shuffles become one.

use flint_ir::IndexList;

use crate::prelude::*;

const POISON: u32 = IndexList::POISON_LANE;

/// The operands and the mask of a shuffle of vectors of a fixed length, and that length.
struct Shuffle {
    sources: [Value; 2],
    mask: Vec<u32>,
    length: u32,
}

impl Shuffle {
    fn of(f: &Func, value: Value) -> Option<Shuffle> {
        let inst = value.as_inst()?;
        let (Op::ShuffleVector(mask), &[a, b]) = (f[inst].op, f.operands(inst)) else { return None };
        let (length, false) = f.ctx().vector_shape(f.ty(a))? else { return None };
        Some(Shuffle { sources: [a, b], mask: f.ctx().indices(mask).to_vec(), length })
    }

    /// Whether every lane stays where it is, so that the mask only says which source it comes from.
    fn is_blend(&self) -> bool {
        let stays = |(at, &lane): (usize, &u32)| lane == POISON || lane % self.length == at as u32;
        self.mask.len() == self.length as usize && self.mask.iter().enumerate().all(stays)
    }
}

fn build(f: &mut Func, sources: [Value; 2], mask: &[u32]) -> Value {
    let element = f.ctx().scalar_type(f.ty(sources[0]));
    let (ty, mask) = (f.module.ctx.vector_type(element, mask.len() as u32), f.module.ctx.index_list(mask));
    f.compute(Op::ShuffleVector(mask), Flags::empty(), ty, &sources)
}

pub(super) fn visit(f: &mut Func, inst: Inst) -> Option<Value> {
    let shuffle = Shuffle::of(f, inst.into())?;
    let (Shuffle { sources: [a, b], length, .. }, mask) = (&shuffle, &shuffle.mask);
    if shuffle.is_blend() && !f.is_undef(*b) {
        if mask[0] == *length {
            let other_source = |&lane: &u32| if lane == POISON { lane } else { (lane + length) % (2 * length) };
            return Some(build(f, [*b, *a], &mask.iter().map(other_source).collect::<Vec<_>>()));
        } else if let Some(value) = blend_of_operations(f, &shuffle) {
            return Some(value);
        }
    }
    merge_shuffles(f, &shuffle).or_else(|| skip_unread_insertion(f, inst, &shuffle))
}

/// A shuffle of a shuffle is one, if the lanes that it keeps come from two vectors and it only blends or cuts off.
fn merge_shuffles(f: &mut Func, outer: &Shuffle) -> Option<Value> {
    let keeps_places =
        outer.mask.iter().enumerate().all(|(at, &lane)| lane == POISON || lane % outer.length == at as u32);
    let side =
        (0..2).find(|&side| f.has_one_use(outer.sources[side]) && Shuffle::of(f, outer.sources[side]).is_some())?;
    let inner = Shuffle::of(f, outer.sources[side]).filter(|_| keeps_places)?;
    let other = outer.sources[1 - side];
    let mut mask = Vec::new();
    for &lane in &outer.mask {
        mask.push(if lane == POISON {
            POISON
        } else if (lane / outer.length) as usize == side {
            inner.mask[(lane % outer.length) as usize]
        } else {
            let shared = inner.sources.iter().position(|&source| source == other).filter(|_| inner.is_blend())?;
            shared as u32 * inner.length + lane % outer.length
        });
    }
    Some(build(f, inner.sources, &mask))
}

fn skip_unread_insertion(f: &mut Func, inst: Inst, shuffle: &Shuffle) -> Option<Value> {
    for (side, source) in shuffle.sources.into_iter().enumerate() {
        if let Some(insertion) = source.as_inst().filter(|&source| f[source].op == Op::InsertElement)
            && let Some(lane) = f.int(f.operand(insertion, 2)).and_then(|lane| lane.to_u64())
            && lane < shuffle.length.into()
            && !shuffle.mask.contains(&(side as u32 * shuffle.length + lane as u32))
        {
            return super::with_operand(f, inst, side, f.operand(insertion, 0));
        }
    }
    None
}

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
fn blend_of_operations(f: &mut Func, blend: &Shuffle) -> Option<Value> {
    let [a, b] = blend.sources;
    let element = f.ctx().scalar_type(f.ty(a));
    let unchanged = |f: &mut Func, model: &WithConstant, value: Value| {
        let number = identity(model.op).filter(|_| model.variable == value && !model.is_constant_first)?;
        let lanes = vec![f.constant(element, number).as_const()?; model.lanes.len()];
        Some(WithConstant { lanes, ..*model })
    };
    let (first, second) = match (WithConstant::of(f, a), WithConstant::of(f, b)) {
        (Some(first), _) if let Some(second) = unchanged(f, &first, b) => (first, second),
        (_, Some(second)) if let Some(first) = unchanged(f, &second, a) => (first, second),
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
        if is_one_variable { first.variable } else { build(f, [first.variable, second.variable], &blend.mask) };
    Some(first.build(f, variable, &lanes, flags))
}

/// An operation on shuffled vectors is done first, and its result is shuffled.
pub(super) fn operation_of_shuffles(f: &mut Func, inst: Inst) -> Option<Value> {
    let Shape::Binary(op, a, b) = f.shape(inst) else { return None };
    let of_one = |f: &Func, value| Shuffle::of(f, value).filter(|shuffle| f.is_poison(shuffle.sources[1]));
    // The lanes that the shuffle drops are now computed too, so they must not be able to trap.
    if !f.is_vector(inst) || matches!(op, SDiv | SRem) || (op.is_division() && b.as_const().is_none()) {
        return None;
    }
    if let Some((first, second)) = of_one(f, a).zip(of_one(f, b)) {
        let is_cheaper = a == b || f.has_one_use(a) || f.has_one_use(b);
        if first.mask != second.mask || first.length != second.length || !is_cheaper {
            return None;
        }
        let result = f.flagged(op, f[inst].flags, first.sources[0], second.sources[0]);
        return Some(build(f, [result, first.sources[1]], &first.mask));
    }
    let operation = WithConstant::of(f, inst.into())?;
    let shuffle = of_one(f, operation.variable).filter(|_| f.has_one_use(operation.variable))?;
    if shuffle.length as usize > shuffle.mask.len() {
        return None;
    }
    let mut unshuffled = vec![None; shuffle.length as usize];
    for (&lane, &constant) in shuffle.mask.iter().zip(&operation.lanes) {
        if lane < shuffle.length && *unshuffled[lane as usize].get_or_insert(constant) != constant {
            return None;
        }
    }
    let element = f.ctx().scalar_type(f[inst].ty);
    let poison = f.poison(element);
    let filler = if op.is_shift() { poison.as_const()? } else { operation.filler(f, element, poison) };
    let lanes: Vec<Constant> = unshuffled.into_iter().map(|lane| lane.unwrap_or(filler)).collect();
    let result = operation.build(f, shuffle.sources[0], &lanes, operation.flags);
    Some(build(f, [result, shuffle.sources[1]], &shuffle.mask))
}
