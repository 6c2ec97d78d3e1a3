//! Tests of some bits of a value, in whatever form they are written, and their merging.

use crate::prelude::*;

/// `value & mask` is, or is not, `bits`.
struct Field {
    value: Value,
    mask: Int,
    bits: Int,
    is_equal: bool,
}

impl Field {
    fn of(f: &Func, test: Value) -> Option<Field> {
        let (mut value, mut mask, mut bits, is_equal) = match f.shape(test) {
            Shape::Cast(Trunc, value) => (value, Int::one(f.width(value)), Int::one(f.width(value)), true),
            Shape::ICmp(predicate, value, bound) => {
                let (bound, width) = (f.int(bound)?, f.width(value));
                let (zero, next) = (Int::zero(width), bound.add(&Int::one(width)));
                match predicate {
                    Eq | Ne => (value, Int::all_ones(width), bound, predicate == Eq),
                    Slt if bound.is_zero() => (value, Int::signed_min(width), zero, false),
                    Sgt if next.is_zero() => (value, Int::signed_min(width), zero, true),
                    Ult if bound.is_power_of_two() => (value, bound.neg(), zero, true),
                    Ugt if next.is_power_of_two() => (value, next.neg(), zero, false),
                    Ult if bound.neg().is_power_of_two() => (value, bound.clone(), bound, false),
                    Ugt if next.neg().is_power_of_two() => (value, next.clone(), next, true),
                    _ => return None,
                }
            }
            _ => return None,
        };
        if let Some((inner, kept)) = f.with_constant(value, And).filter(|(_, kept)| bits.and(&kept.not()).is_zero()) {
            (value, mask) = (inner, mask.and(&kept));
        }
        if let Some(wide) = f.source_of(value, Trunc) {
            (value, mask, bits) = (wide, mask.zext_or_trunc(f.width(wide)), bits.zext_or_trunc(f.width(wide)));
        }
        Some(Field { value, mask, bits, is_equal })
    }

    /// The test or its opposite, as an equality where it can be one: a single bit has only one other value.
    fn with_truth(self, truth: bool) -> Field {
        let is_equal = self.is_equal == truth;
        if !is_equal && self.mask.is_power_of_two() {
            return Field { bits: self.bits.xor(&self.mask), is_equal: true, ..self };
        }
        Field { is_equal, ..self }
    }

    /// Whether two want different values of some bit.
    fn conflicts_with(&self, other: &Field) -> bool {
        !self.bits.xor(&other.bits).and(&self.mask).and(&other.mask).is_zero()
    }
}

/// Two tests of one value that are joined by `and` or `or`.
pub(super) fn merge(f: &mut Func, op: BinaryOp, a: Value, b: Value) -> Option<Value> {
    // An `or` is the opposite of an `and` of opposites.
    let truth = Some(op == And).filter(|_| op != Xor)?;
    let (first, second) = (Field::of(f, a)?.with_truth(truth), Field::of(f, b)?.with_truth(truth));
    if first.value != second.value {
        return None;
    }
    let (first, second) = if first.is_equal { (first, second) } else { (second, first) };
    let beyond = second.mask.and(&first.mask.not());
    let (mask, bits, is_equal) = match (first.is_equal, second.is_equal, first.conflicts_with(&second)) {
        (true, true, true) => return Some(f.constant_like(a, !truth)),
        (true, true, false) => (first.mask.or(&second.mask), first.bits.or(&second.bits), true),
        (true, false, true) => (first.mask, first.bits, true),
        (true, false, false) if beyond.is_zero() => return Some(f.constant_like(a, !truth)),
        // The one bit that the equality leaves open must make the difference.
        (true, false, false) if beyond.is_power_of_two() => {
            (first.mask.or(&beyond), first.bits.or(&beyond.and(&second.bits.not())), true)
        }
        // To differ in fewer bits is to differ in more.
        (false, false, false) if beyond.is_zero() => (second.mask, second.bits, false),
        (false, false, false) if first.mask.and(&second.mask.not()).is_zero() => (first.mask, first.bits, false),
        _ => return None,
    };
    let masked = f.binary(And, first.value, mask);
    Some(f.icmp(if is_equal == truth { Eq } else { Ne }, masked, bits))
}

/// A test of the bits of a truncated value is one of the same bits of the whole.
pub(super) fn before_truncation(f: &mut Func, test: Inst) -> Option<Value> {
    let (narrow, field) = (f.operand(test, 0), Field::of(f, test.into())?);
    let is_equality = matches!(f[test].op, Op::ICmp(Eq | Ne));
    let is_wise =
        !is_equality || (!f.is_vector(narrow) && super::casts::is_good_change(f, f.ty(narrow), f.ty(field.value)));
    if !f.has_one_use(narrow) || !is_wise {
        return None;
    }
    let masked = f.binary(And, field.value, field.mask);
    Some(f.icmp(if field.is_equal { Eq } else { Ne }, masked, field.bits))
}
