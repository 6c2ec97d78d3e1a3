//! Selects.

use crate::ir::min_max_intrinsic;
use crate::prelude::*;

pub(super) fn simplify(f: &mut Func, condition: Value, a: Value, b: Value, at: Option<Inst>) -> Option<Value> {
    let known = || f.nearby_conditions(at?).find_map(|(fact, truth)| f.implied(fact, truth, condition));
    match () {
        () if f.is_poison(condition) => Some(f.poison(f.ty(a))),
        () if f.is_undef(condition) => Some(if b.as_const().is_some() { b } else { a }),
        () if f.is_one(condition) || a == b || f.is_poison(b) => Some(a),
        () if f.is_zero(condition) || f.is_poison(a) => Some(b),
        () if f.is_undef(a) && f.poison_implies_poison(b, condition) => Some(b),
        () if f.is_undef(b) && f.poison_implies_poison(a, condition) => Some(a),
        () if let Some(truth) = known() => Some(if truth { a } else { b }),
        () if f.ty(condition) == f.ty(a)
            && let Some(found) = logical(f, condition, a, b) =>
        {
            Some(found)
        }
        () => by_comparison(f, condition, a, b),
    }
}

/// A select of booleans, which is a short-circuit `and` or `or` if one choice is constant.
fn logical(f: &mut Func, condition: Value, a: Value, b: Value) -> Option<Value> {
    let when = |arm, truth| f.int(arm).map(|int| int.is_one()).or_else(|| f.implied(condition, truth, arm));
    match (when(a, true), when(b, false)) {
        (Some(true), Some(false)) => Some(condition),
        (Some(false), Some(true)) => f.not_of(condition),
        (Some(first), Some(_)) => Some(f.constant_like(a, first)),
        // c && x is x if x implies c, and cannot be poison where c hides it.
        (None, Some(false)) if f.implied(a, true, condition) == Some(true) => {
            f.poison_implies_poison(a, condition).then_some(a)
        }
        (Some(true), None) if f.implied(b, false, condition) == Some(false) => {
            f.poison_implies_poison(b, condition).then_some(b)
        }
        _ => None,
    }
}

fn by_comparison(f: &mut Func, condition: Value, a: Value, b: Value) -> Option<Value> {
    if let Shape::FCmp(predicate @ (FloatPredicate::Oeq | FloatPredicate::Une), x, y) = f.shape(condition) {
        return (f.equals_only_itself(y) && [(x, y), (y, x)].contains(&(a, b)))
            .then_some(if predicate == FloatPredicate::Oeq { b } else { a });
    }
    let Shape::ICmp(predicate, x, y) = f.shape(condition) else { return None };
    if !predicate.is_equality() {
        // x > y ? x : max(x, y) is max(x, y), and x > y ? x : min(x, y) is x.
        let orders = [(predicate, x, y), (predicate.swapped(), y, x)].into_iter();
        let mut forms = orders.flat_map(|(p, x, y)| [(p, x, y, a, b), (p.inverse(), x, y, b, a)]);
        return forms.find_map(|(predicate, x, y, plain, extreme)| {
            let Shape::Intrinsic(intrinsic, first, second) = f.shape(extreme) else { return None };
            (plain == x && [(x, y), (y, x)].contains(&(first, second))).then_some(())?;
            let same = (min_max_intrinsic(predicate) == Some(intrinsic)).then_some(extreme);
            same.or((min_max_intrinsic(predicate.swapped()) == Some(intrinsic)).then_some(x))
        });
    }
    let (equal, unequal) = if predicate == Eq { (a, b) } else { (b, a) };
    if let Some(found) = by_bit_test(f, x, y, equal, unequal) {
        return Some(found);
    }
    // Equal pointers need not point into the same object.
    if f.is_pointer(x)
        && (!f.is_zero(y) || f.null_is_valid(y))
        && !([(x, y), (y, x)].contains(&(a, b)) && f.underlying_object(x) == f.underlying_object(y))
    {
        return None;
    }
    let mut agree = |old, new: Value| {
        let exact = substitute(f, unequal, old, new, true, 2).unwrap_or(unequal);
        !f.is_undef(new) && substitute(f, equal, old, new, false, 2).unwrap_or(equal) == exact
    };
    (agree(x, y) || (y.as_const().is_none() && agree(y, x))).then_some(unequal)
}

/// `x & M == 0` choosing between `x` and `x` with those bits cleared or set.
fn by_bit_test(f: &Func, tested: Value, zero: Value, if_clear: Value, if_set: Value) -> Option<Value> {
    let (x, mask) = f.with_constant(tested, And).filter(|_| f.is_zero(zero))?;
    let other = (if_clear == x).then_some(if_set).or((if_set == x).then_some(if_clear))?;
    if f.with_constant(other, And) == Some((x, mask.not())) {
        return Some(if_set);
    }
    let sets =
        mask.is_power_of_two() && f.with_constant(other, Or) == Some((x, mask)) && !f.has(other, Flags::DISJOINT);
    sets.then_some(if_clear)
}

/// What a value simplifies to if `old` is `new`. If `exact`, the answer may not be less poisonous than the value.
pub(super) fn substitute(f: &mut Func, value: Value, old: Value, new: Value, exact: bool, depth: u32) -> Option<Value> {
    if value == old {
        return Some(new);
    }
    let inst = value.as_inst().filter(|&inst| depth > 0 && f.is_pure(inst) && f[inst].op != Op::Freeze)?;
    let (op, flags, ty) = (f[inst].op, f[inst].flags, f[inst].ty);
    if f.is_vector(old) && !matches!(op, Op::Binary(_) | Op::ICmp(_) | Op::Select) {
        return None;
    }
    let before = f.operand_list(inst);
    let operands: List<Value> =
        before.iter().map(|&x| substitute(f, x, old, new, exact, depth - 1).unwrap_or(x)).collect();
    if operands == before || operands.iter().any(|&operand| f.is_undef(operand)) {
        return None;
    } else if !exact {
        return super::simplify_operation(f, op, flags, ty, &operands).filter(|&simpler| simpler != value);
    }
    let identity = |op, operand| match op {
        Add | Sub | Or | Xor | Shl | LShr | AShr => f.int(operand).is_some_and(|int| int.is_zero()),
        Mul => f.int(operand).is_some_and(|int| int.is_one()),
        And => f.int(operand).is_some_and(|int| int.is_all_ones()),
        _ => false,
    };
    match (op, &operands[..]) {
        (Op::Binary(op), &[a, b]) if identity(op, b) => Some(a),
        (Op::Binary(op), &[a, b]) if op.is_commutative() && identity(op, a) => Some(b),
        (Op::Binary(And | Or), &[a, b]) if a == b && flags.is_empty() => Some(a),
        (Op::Binary(Sub | Xor), &[a, b]) if a == b && a == new => Some(f.zero(ty)),
        _ if flags.is_empty() && !f.has_poison_sources(inst) => super::fold_constants(f, op, flags, ty, &operands),
        _ => None,
    }
}
