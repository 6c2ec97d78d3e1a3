//! An operation on shuffled vectors is done first, and its result is shuffled.

use super::{POISON, Shuffle, insert, permute, shuffle};
use crate::prelude::*;

use Intrinsic as I;

/// The operands of an operation that treats each lane alike and alone.
fn inputs(f: &Func, inst: Inst) -> Option<List<Value>> {
    match f[inst].op {
        Op::Binary(_) | Op::ICmp(_) | Op::FCmp(_) | Op::FNeg => Some(f.operand_list(inst)),
        Op::Call(call) if call.bundle_inputs == 0 => {
            let intrinsic = f.intrinsic(inst)?;
            let is_lanewise = crate::combine::choices::is_lanewise_arithmetic(intrinsic)
                || matches!(intrinsic, I::Fshl | I::Fshr | I::Fma | I::FMulAdd | I::Sqrt | I::CopySign | I::Powi)
                || matches!(intrinsic, I::MinNum | I::MaxNum | I::Minimum | I::Maximum | I::SCmp | I::UCmp);
            is_lanewise.then(|| f.call_args(inst).into())
        }
        _ => None,
    }
}

/// What an instruction does, on other vectors.
pub(super) fn repeat_on(f: &mut Func, model: Inst, flags: Flags, ty: Type, inputs: &[Value]) -> Value {
    let Some(intrinsic) = f.intrinsic(model) else { return f.compute(f[model].op, flags, ty, inputs) };
    let call = f.call_intrinsic(intrinsic, ty, inputs);
    if let Some(call) = call.as_inst() {
        f.body[call].flags = flags;
    }
    call
}

/// The same, with as many lanes as the first of these has.
fn on_sources(f: &mut Func, model: Inst, inputs: &[Value]) -> Value {
    let (shape, element) = (f.ty(inputs[0]), f.ctx().scalar_type(f[model].ty));
    let ty = f.module.ctx.shaped_like(shape, element);
    repeat_on(f, model, f[model].flags, ty, inputs)
}

pub(in crate::combine) fn operation_of_shuffles(f: &mut Func, inst: Inst) -> Option<Value> {
    if let Op::Cast(op) = f[inst].op {
        return conversion(f, inst, op);
    }
    let inputs = inputs(f, inst)?;
    if let Some(joined) = of_halves(f, inst, &inputs) {
        return Some(joined);
    } else if !f.is_speculatable(inst) && !divides_safely(f, inst) {
        // The lanes that the shuffle drops are now computed too, so they must not be able to trap.
        return None;
    }
    of_reversals(f, inst, &inputs).or_else(|| of_permutations(f, inst, &inputs)).or_else(|| of_splats(f, inst))
}

fn divides_safely(f: &Func, inst: Inst) -> bool {
    let Shape::Binary(op, _, divisor) = f.shape(inst) else { return false };
    f.is_int(divisor, |divisor| !divisor.is_zero() && (matches!(op, UDiv | URem) || !divisor.is_all_ones()))
}

fn conversion(f: &mut Func, inst: Inst, op: CastOp) -> Option<Value> {
    let (value, ty) = (f.operand(inst, 0), f[inst].ty);
    let source = value.as_inst().filter(|&source| op != BitCast && f.has_one_use(source))?;
    if matches!(op, Trunc | FpTrunc) && f[source].op == Op::InsertElement && f.is_undef(f.operand(source, 0)) {
        let base = f.cast(op, f.operand(source, 0), ty);
        let scalar = f.cast(op, f.operand(source, 1), f.ctx().scalar_type(ty));
        return Some(insert(f, base, scalar, f.operand(source, 2)));
    }
    let inner = Shuffle::unary(f, value).filter(|inner| inner.mask.len() == inner.length as usize)?;
    let keeps_size = f.ctx().bits_of(ty) == f.ctx().bits_of(f.ty(value));
    if !keeps_size && (op != Trunc || inner.repeated_lane().is_none()) {
        return None;
    }
    let converted = f.cast(op, inner.sources[0], ty);
    Some(permute(f, converted, &inner.mask))
}

/// Both operands are two vectors put end to end.
fn of_halves(f: &mut Func, inst: Inst, inputs: &[Value]) -> Option<Value> {
    let (Op::Binary(op), &[a, b]) = (f[inst].op, inputs) else { return None };
    let (first, second) = (Shuffle::of(f, a)?, Shuffle::of(f, b)?);
    let is_joined = first.mask.len() == 2 * first.length as usize && first.picks(|at, lane| at == lane);
    let has_halves = !f.is_undef(first.sources[1]) && !f.is_undef(second.sources[1]) && first.length == second.length;
    let may_trap = op.is_division() && first.mask.contains(&POISON);
    if !is_joined || !has_halves || may_trap || first.mask != second.mask || !f.has_one_use(a) || !f.has_one_use(b) {
        return None;
    }
    let halves = [0, 1].map(|side| on_sources(f, inst, &[first.sources[side], second.sources[side]]));
    Some(shuffle(f, halves, &first.mask))
}

fn of_reversals(f: &mut Func, inst: Inst, inputs: &[Value]) -> Option<Value> {
    let (mut sources, mut saves) = (List::new(), false);
    for &input in inputs {
        sources.push(match f.shape(input) {
            Shape::Intrinsic(I::VectorReverse, source, _) => {
                saves |= f.users(input).all(|user| user == inst);
                source
            }
            _ if !f.is_vector(input) || is_splat(f, input) => input,
            _ => return None,
        });
    }
    let result = saves.then(|| on_sources(f, inst, &sources))?;
    Some(f.call_intrinsic(I::VectorReverse, f[inst].ty, &[result]))
}

fn is_splat(f: &Func, value: Value) -> bool {
    match f.op(value) {
        Some(Op::ShuffleVector(mask)) => f.ctx().indices(mask).iter().all(|&lane| lane == 0),
        _ => value
            .as_const()
            .is_some_and(|constant| matches!(f.ctx().constant(constant), ConstantKind::Splat(_) | ConstantKind::Zero)),
    }
}

/// Every vector is shuffled alike, or is a constant that can be put in the order before that.
fn of_permutations(f: &mut Func, inst: Inst, inputs: &[Value]) -> Option<Value> {
    let model = inputs.iter().find_map(|&input| Shuffle::unary(f, input))?;
    let dies =
        |input: Value| matches!(f.op(input), Some(Op::ShuffleVector(_))) && f.users(input).all(|user| user == inst);
    if !inputs.iter().any(|&input| dies(input)) {
        return None;
    }
    let mut sources = List::new();
    for (position, &input) in inputs.iter().enumerate() {
        sources.push(match Shuffle::unary(f, input) {
            Some(other) if other.mask == model.mask && other.length == model.length => other.sources[0],
            _ if !f.is_vector(input) => input,
            _ if f.is_immediate(input) && model.length as usize <= model.mask.len() => {
                let is_divisor = position == 1 && matches!(f[inst].op, Op::Binary(op) if op.is_division());
                unshuffled(f, &model, input.as_const()?, is_divisor)?
            }
            _ => return None,
        });
    }
    let result = on_sources(f, inst, &sources);
    Some(permute(f, result, &model.mask))
}

/// The constant that a shuffle would turn into this one.
fn unshuffled(f: &mut Func, model: &Shuffle, constant: Constant, is_divisor: bool) -> Option<Value> {
    let mut lanes = vec![None; model.length as usize];
    for (&lane, constant) in model.mask.iter().zip(f.module.ctx.elements(constant)?) {
        if lane < model.length && *lanes[lane as usize].get_or_insert(constant) != constant {
            return None;
        }
        if lane >= model.length && f.ctx().is_undef_or_poison(constant) && is_divisor {
            return None;
        }
    }
    let element = f.ctx().scalar_type(f.ty(constant));
    let filler = if is_divisor { f.constant(element, 1) } else { f.poison(element) }.as_const()?;
    let lanes: Vec<Constant> = lanes.into_iter().map(|lane| lane.unwrap_or(filler)).collect();
    let ty = f.module.ctx.vector_type(element, model.length);
    Some(f.module.ctx.aggregate(ty, &lanes).into())
}

/// `splat(x) op (splat(y) op z)` is `splat(x op y) op z`.
fn of_splats(f: &mut Func, inst: Inst) -> Option<Value> {
    let Op::Binary(op @ (Add | Mul | And | Or | Xor)) = f[inst].op else { return None };
    for (a, inner) in f.both_orders(inst.into(), op) {
        let Some(first) = Shuffle::unary(f, a).filter(|_| f.has_one_use(a) && f.has_one_use(inner)) else { continue };
        let is_whole =
            first.repeated_lane().is_some() && !first.mask.contains(&POISON) && f.ty(first.sources[0]) == f.ty(a);
        for (b, rest) in f.both_orders(inner, op).filter(|_| is_whole) {
            if let Some(second) =
                Shuffle::unary(f, b).filter(|other| other.mask == first.mask && other.length == first.length)
            {
                let both = f.binary(op, first.sources[0], second.sources[0]);
                let both = permute(f, both, &first.mask);
                return Some(f.binary(op, both, rest));
            }
        }
    }
    None
}
