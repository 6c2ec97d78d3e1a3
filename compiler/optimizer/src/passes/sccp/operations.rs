//! The fact of a result, from those of the operands.

use flint_ir::{AttrSet, eval};

use super::lattice::Fact;
use crate::analysis::range::Range;
use crate::prelude::*;
use crate::simplify::{fold_constants, simplify_operation};

/// What the attributes and metadata of a value promise.
pub(super) fn declared(f: &Func, value: Value) -> Fact {
    if !f.is_pointer(value) {
        return f.declared_range(value).map_or(Fact::Anything, Fact::within);
    }
    let is_marked = match f.op(value) {
        Some(Op::Load(_)) => value.as_inst().is_some_and(|load| f.attachment(load, MdKind::NONNULL).is_some()),
        Some(Op::Alloca { .. }) => !f.null_is_valid(value),
        _ => {
            f.value_has(value, AttrKind::NonNull)
                || (f.value_has(value, AttrKind::Dereferenceable) && !f.null_is_valid(value))
        }
    };
    if is_marked { Fact::NonNull } else { Fact::Anything }
}

/// What is known of an argument once the attributes of its parameter have made poison of any other value.
pub(super) fn within_attributes(f: &Func, fact: Fact, attributes: AttrSet) -> Fact {
    let declared = match f.ctx().attr(attributes, AttrKind::Range) {
        Some(Attribute::Ranges(_, ranges)) => ranges.first().and_then(|(low, high)| Range::half_open(low, high)),
        _ => None,
    };
    match (fact, declared) {
        (Fact::Anything, Some(declared)) => Fact::within(declared),
        (Fact::Range { range, or_undef: false, .. }, Some(declared)) => Fact::within(range.narrowed(declared)),
        (Fact::Anything, None) if f.ctx().has_attr(attributes, AttrKind::NonNull) => Fact::NonNull,
        _ => fact,
    }
}

/// The range that a value is in, for all its uses at once.
pub(super) fn range_of(f: &Func, value: Value, fact: Fact) -> Option<Range> {
    fact.range(f).filter(|_| !fact.may_be_undef()).or(Range::full(f.width(value)))
}

/// What is known of a value where it compares so with another.
pub(super) fn guarded(f: &Func, value: Value, fact: Fact, predicate: IntPredicate, other: Fact) -> Fact {
    match (fact, other) {
        (Fact::Unreached | Fact::Constant(_) | Fact::NonNull, _) => fact,
        (_, Fact::Unreached) => Fact::Unreached,
        (_, Fact::Constant(null)) if f.is_pointer(value) => match predicate {
            Ne | Ugt => Fact::NonNull,
            Eq if !f.null_is_valid(value) => Fact::Constant(null),
            _ => fact,
        },
        (_, Fact::Constant(constant)) if predicate == Eq && f.ctx().as_int(constant).is_some() => other,
        // The comparison would have been undefined for an `undef`.
        _ => match (fact.range(f).or(Range::full(f.width(value))), range_of(f, value, other)) {
            (Some(own), Some(other)) => match Range::allowed_by(predicate, other) {
                allowed if allowed.is_full() => fact,
                allowed => Fact::within(allowed.narrowed(own)),
            },
            _ => fact,
        },
    }
}

/// Whether constant operands may make an instruction constant.
pub(super) fn is_computed(f: &Func, inst: Inst) -> bool {
    match f[inst].op {
        Op::Load(access) => !access.volatile,
        Op::Call(_) => f.intrinsic(inst).map_or_else(
            || f.direct_callee(inst).is_some_and(|callee| f.module.globals[callee].is_declaration()),
            |_| f.is_pure(inst),
        ),
        _ => f.is_pure(inst),
    }
}

fn with_constants(f: &Func, inst: Inst, facts: &[Fact]) -> List<Value> {
    f.operands(inst).iter().zip(facts).map(|(&operand, fact)| fact.constant().map_or(operand, Value::from)).collect()
}

/// The constant that an operation on `undef` may be taken to give.
pub(super) fn with_undef(f: &mut Func, inst: Inst, facts: &[Fact]) -> Option<Fact> {
    if facts.contains(&Fact::Unreached) || !facts.iter().any(|fact| fact.is_pending(f.ctx())) {
        return None;
    }
    let operands = with_constants(f, inst, facts);
    simplify_operation(f, f[inst].op, f[inst].flags, f[inst].ty, &operands)?.as_const().map(Fact::Constant)
}

pub(super) fn evaluate(f: &mut Func, inst: Inst, facts: &[Fact]) -> Fact {
    let (op, flags, ty) = (f[inst].op, f[inst].flags, f[inst].ty);
    if matches!((op, facts), (Op::Load(_), &[Fact::Constant(address)]) if f.is_undef(address.into())) {
        return Fact::of(f.undef(ty));
    } else if facts.iter().any(|fact| fact.is_pending(f.ctx())) {
        // Building a vector starts from an undefined one.
        let starts_undefined = matches!(op, Op::InsertElement | Op::ShuffleVector(_) | Op::InsertValue(_));
        if !starts_undefined || facts.contains(&Fact::Unreached) {
            return Fact::Unreached;
        }
    }
    if matches!(op, Op::Load(_)) && facts[0].constant().is_none() && f.attachment(inst, MdKind::RANGE).is_none() {
        return declared(f, inst.into());
    }
    let operands = with_constants(f, inst, facts);
    let folded = match (op, &operands[..]) {
        // A division by zero or a shift too far is left for the reader to see.
        (Op::Binary(op), &[a, b]) if let (Some(a), Some(b)) = (f.int(a), f.int(b)) => {
            let Ok(result) = eval::int_binary(op, Flags::empty(), &a, &b) else { return Fact::Anything };
            Some(f.constant(ty, result))
        }
        // Where there are no ranges, one constant may still decide.
        (Op::Binary(_), &[a, b])
            if Range::full(f.width(a)).is_none() && (a.as_const().is_some() || b.as_const().is_some()) =>
        {
            simplify_operation(f, op, flags, ty, &operands)
        }
        _ => fold_constants(f, op, flags, ty, &operands),
    };
    if let Some(Value::Const(constant)) = folded {
        return Fact::Constant(constant);
    }
    let range = match (op, facts) {
        (Op::ICmp(predicate @ (Eq | Ne)), &[Fact::NonNull, other] | &[other, Fact::NonNull]) => {
            let is_null = other.constant().is_some_and(|other| f.ctx().is_zero(other));
            return if is_null { Fact::Constant(Constant::bool(predicate == Ne)) } else { Fact::Anything };
        }
        // The comparison goes if it is decided, so it is free to choose a value for `undef`.
        (Op::ICmp(predicate), &[a, b]) => {
            let of = |fact: Fact| fact.range(f).or(Range::full(f.width(operands[0])));
            of(a).zip(of(b)).and_then(|(a, b)| Range::single(&Int::from_bool(a.compare(predicate, b)?)))
        }
        (Op::Gep(_), &[Fact::NonNull, ..]) if f.is_pointer(inst) => {
            let stays =
                flags.contains(Flags::NUW) || (flags.contains(Flags::INBOUNDS) && !f.null_is_valid(inst.into()));
            return if stays { Fact::NonNull } else { Fact::Anything };
        }
        (Op::Gep(_), _) => None,
        _ if f.width(inst) == 0 => return declared(f, inst.into()),
        _ => f.range_from_operands(inst.into(), |value| {
            range_of(f, value, facts[f.operands(inst).iter().position(|&operand| operand == value)?])
        }),
    };
    Fact::from_range(f, ty, range)
}

/// A field of a struct that is computed as a whole.
pub(super) fn field(f: &mut Func, inst: Inst, facts: &[Fact], field: u32) -> Fact {
    let (op, ty) = (f[inst].op, f[inst].ty);
    if facts.contains(&Fact::Unreached) {
        return Fact::Unreached;
    }
    let operands = with_constants(f, inst, facts);
    if let Some(Value::Const(whole)) = fold_constants(f, op, f[inst].flags, ty, &operands) {
        return f.module.ctx.element(whole, field.into()).map_or(Fact::Anything, Fact::Constant);
    }
    let Shape::Intrinsic(intrinsic, a, b) = f.shape(inst) else { return Fact::Anything };
    let Some((op, signed)) = intrinsic.overflow_op() else { return Fact::Anything };
    let range = range_of(f, a, facts[1]).zip(range_of(f, b, facts[2])).and_then(|(a, b)| match field {
        0 => Some(a.binary(op, Flags::empty(), b)),
        _ => Range::single(&Int::from_bool(false)).filter(|_| a.wrap_flags(op, b).contains(no_wrap(signed))),
    });
    Fact::from_range(f, super::channels::type_of_part(f.ctx(), ty, Some(field)), range)
}
