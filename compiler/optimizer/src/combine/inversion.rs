//! Moves `not` into expressions that can absorb it.

use crate::ir::min_max_intrinsic;
use crate::prelude::*;

const MAX_DEPTH: u32 = 5;
/// The most users that a comparison is turned round for.
const MAX_USERS: usize = 16;

/// Whether `~value` takes no more instructions than the value does, and if so whether it saves a `not`.
fn saving(f: &Func, value: Value, depth: u32) -> Option<bool> {
    if f.not_of(value).is_some() || f.is_immediate(value) {
        return Some(value.as_const().is_none());
    }
    let of = |operand| saving(f, operand, depth - 1);
    match f.shape(value) {
        _ if depth == 0 || !f.has_one_use(value) => None,
        Shape::ICmp(..) | Shape::FCmp(..) => Some(false),
        Shape::Binary(Add | Xor, a, b) => of(b).or_else(|| of(a)),
        Shape::Binary(Sub | AShr, a, _) | Shape::Cast(SExt | Trunc, a) => of(a),
        Shape::Cast(ZExt, a) if f.has(value, Flags::NNEG) => of(a),
        _ if let Some((_, a, b)) = f.logical(value) => Some(of(a)? | of(b)?),
        Shape::Binary(And | Or, a, b) | Shape::Select(_, a, b) => Some(of(a)? | of(b)?),
        Shape::Intrinsic(intrinsic, a, b) if min_max_predicate(intrinsic).is_some() => Some(of(a)? | of(b)?),
        _ => None,
    }
}

/// `~value`, for a value that can absorb it.
pub(super) fn inverted(f: &mut Func, value: Value) -> Value {
    // Building adds uses, so every choice is made first.
    let plan = Plan::of(f, value, MAX_DEPTH);
    plan.build(f)
}

/// An expression with the operands that its opposite needs inverted.
struct Plan {
    value: Value,
    parts: Vec<Plan>,
}

impl Plan {
    fn of(f: &Func, value: Value, depth: u32) -> Plan {
        let operands: List<Value> = match f.shape(value) {
            _ if f.not_of(value).is_some() || value.as_const().is_some() => List::new(),
            Shape::Binary(Add | Xor, a, b) => smallvec![if saving(f, b, depth - 1).is_some() { b } else { a }],
            Shape::Binary(Sub | AShr, a, _) | Shape::Cast(_, a) => smallvec![a],
            _ if let Some((_, a, b)) = f.logical(value) => smallvec![a, b],
            Shape::Binary(_, a, b) | Shape::Select(_, a, b) | Shape::Intrinsic(_, a, b) => smallvec![a, b],
            _ => List::new(),
        };
        Plan { value, parts: operands.into_iter().map(|operand| Plan::of(f, operand, depth - 1)).collect() }
    }

    fn build(&self, f: &mut Func) -> Value {
        let (value, parts): (Value, List<Value>) = (self.value, self.parts.iter().map(|part| part.build(f)).collect());
        let other = |a: Value, b: Value| if self.parts[0].value == b { a } else { b };
        match f.shape(value) {
            _ if let Some(x) = f.not_of(value) => x,
            _ if value.as_const().is_some() => f.not(value),
            Shape::ICmp(predicate, a, b) => {
                f.compute(Op::ICmp(predicate.inverse()), f.flags(value), f.ty(value), &[a, b])
            }
            Shape::FCmp(predicate, a, b) => f.fcmp(predicate.inverse(), f.flags(value), a, b),
            Shape::Binary(Add, a, b) => f.binary(Sub, parts[0], other(a, b)),
            Shape::Binary(Xor, a, b) if self.parts[0].value == b => f.binary(Xor, a, parts[0]),
            Shape::Binary(op @ (Xor | AShr), _, b) => f.binary(op, parts[0], b),
            Shape::Binary(Sub, _, b) => f.binary(Add, parts[0], b),
            Shape::Binary(op, ..) => f.binary(if op == And { Or } else { And }, parts[0], parts[1]),
            Shape::Cast(op, _) => f.cast(if op == Trunc { Trunc } else { SExt }, parts[0], f.ty(value)),
            _ if let Some((op, ..)) = f.logical(value) => {
                f.short_circuit(if op == And { Or } else { And }, parts[0], parts[1])
            }
            Shape::Select(condition, ..) => f.select(condition, parts[0], parts[1]),
            Shape::Intrinsic(intrinsic, ..) => {
                let opposite = min_max_predicate(intrinsic).and_then(|picks| min_max_intrinsic(picks.swapped()));
                f.call_intrinsic(opposite.expect("it is a minimum or a maximum"), f.ty(value), &parts)
            }
            _ => unreachable!("it cannot absorb a `not`"),
        }
    }
}

/// A simpler form of `~value`.
pub(super) fn not(f: &mut Func, value: Value) -> Option<Value> {
    match f.shape(value) {
        _ if saving(f, value, MAX_DEPTH).is_some() => Some(inverted(f, value)),
        Shape::Binary(AShr, x, count) if let Some(x) = f.not_of(x) => Some(f.binary(AShr, x, count)),
        Shape::ICmp(..) | Shape::FCmp(..) => {
            // This `not` is among the users, and is left with the comparison itself.
            turn_round(f, value.as_inst()?)?;
            Some(value)
        }
        Shape::Binary(op @ (And | Or), x, y) if f.has_one_use(value) && f.not_of(x).or(f.not_of(y)).is_some() => {
            let (x, y) = (f.not(x), f.not(y));
            Some(f.binary(if op == And { Or } else { And }, x, y))
        }
        Shape::Intrinsic(Intrinsic::IsFpClass, ..) => super::float_classes::opposite(f, value),
        _ => None,
    }
}

/// The opposites of two values, if both come free and that saves a `not`.
pub(super) fn both(f: &mut Func, a: Value, b: Value) -> Option<(Value, Value)> {
    if !(saving(f, a, MAX_DEPTH)? | saving(f, b, MAX_DEPTH)?) {
        return None;
    }
    let plans = [a, b].map(|value| Plan::of(f, value, MAX_DEPTH));
    Some((plans[0].build(f), plans[1].build(f)))
}

/// The uses of a flag, but for those by one instruction, if each could take its opposite at no cost.
fn adaptable_uses(f: &Func, flag: Value, except: Option<Inst>) -> Option<List<flint_ir::Use>> {
    let mut uses = List::new();
    for used in f.uses(flag).filter(|used| Some(used.user) != except) {
        let can_adapt = match f[used.user].op {
            Op::Select => used.index == 0 && f.logical(used.user.into()).is_none(),
            Op::Br => true,
            _ => f.not_of(used.user.into()).is_some(),
        };
        if !can_adapt || uses.len() == MAX_USERS {
            return None;
        }
        uses.push(used);
    }
    Some(uses)
}

fn adapt(f: &mut Func, uses: &[flint_ir::Use]) {
    for used in uses {
        if matches!(f[used.user].op, Op::Select | Op::Br) {
            f.swap_choices(used.user);
        } else {
            // `c ^ false` goes when its turn comes.
            let zero = f.zero(f[used.user].ty);
            f.body.set_operand(used.user, 1 - used.index, zero);
        }
    }
}

fn invert_predicate(f: &mut Func, comparison: Inst) {
    f.body[comparison].op = match f[comparison].op {
        Op::ICmp(predicate) => Op::ICmp(predicate.inverse()),
        Op::FCmp(predicate) => Op::FCmp(predicate.inverse()),
        _ => unreachable!("it is a comparison"),
    };
}

/// Makes a comparison its opposite, if each of its users can make up for that at no cost.
pub(super) fn turn_round(f: &mut Func, comparison: Inst) -> Option<Value> {
    let uses = adaptable_uses(f, comparison.into(), None).filter(|uses| !uses.is_empty())?;
    invert_predicate(f, comparison);
    adapt(f, &uses);
    Some(comparison.into())
}

/// `!a && b` becomes `a || !b`, if `b` and the users of the whole can absorb a `not`.
pub(super) fn turn_logic_round(f: &mut Func, inst: Inst) -> Option<Value> {
    let (op, a, b) = f.logical(inst.into())?;
    let (plain, other) = f.not_of(a).map(|x| (x, b)).or_else(|| f.not_of(b).map(|y| (y, a)))?;
    let is_comparison = matches!(f.shape(other), Shape::ICmp(..) | Shape::FCmp(..));
    if plain == other || other.as_const().is_some() || (!is_comparison && saving(f, other, MAX_DEPTH).is_none()) {
        return None;
    }
    let uses = adaptable_uses(f, inst.into(), None).filter(|uses| !uses.is_empty())?;
    let opposite = if is_comparison {
        let others = adaptable_uses(f, other, Some(inst))?;
        invert_predicate(f, other.as_inst()?);
        adapt(f, &others);
        f.refresh_memo();
        other
    } else {
        inverted(f, other)
    };
    adapt(f, &uses);
    f.refresh_memo();
    let (op, (a, b)) =
        (if op == And { Or } else { And }, if other == b { (plain, opposite) } else { (opposite, plain) });
    let whole = if f[inst].op == Op::Select { f.short_circuit(op, a, b) } else { f.binary(op, a, b) };
    Some(f.named_after(whole, inst, ".not"))
}
