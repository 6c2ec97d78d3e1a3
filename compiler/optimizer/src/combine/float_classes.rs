//! Tests of the class of a float: `llvm.is.fpclass`, and the comparisons that amount to one.

use crate::analysis::classes::mirrored;
use crate::prelude::*;

use FloatPredicate as P;

const NAN: u32 = 3;
const ALL: u32 = 1023;
const INFINITE: u32 = 4 | 512;
const ZERO: u32 = 32 | 64;
const DENORMAL: u32 = 16 | 128;
/// The classes that are not NaN lie in the order of their numbers, from this bit.
const FIRST_NUMBER: u32 = 2;

/// The classes whose members have these without their sign.
fn before_fabs(classes: u32) -> u32 {
    let positive = classes & (64 | 128 | 256 | 512 | NAN);
    positive | mirrored(positive)
}

/// The classes in which a comparison with a constant holds, if it decides each class as a whole.
fn classes_where(predicate: FloatPredicate, bound: Float) -> Option<u32> {
    let below = |position: u32| (1 << position) - (1 << FIRST_NUMBER);
    let is_least_normal =
        !bound.is_negative() && bound.class() == 256 && Float::from_bits(bound.kind(), bound.bits() - 1).is_denormal();
    let (less, equal) = match bound.class() {
        _ if matches!(predicate, P::Ord | P::Uno) && !bound.is_nan() => (0, 0),
        32 | 64 => (below(5), 32 | 64),
        4 => (0, 4),
        512 => (below(9), 512),
        // Its own class has greater numbers too.
        _ if is_least_normal && matches!(predicate as u8 & 7, 3 | 4) => (below(8), 0),
        _ => return None,
    };
    let parts = [equal, ALL & !(less | equal | NAN), less, NAN];
    Some((0..4).filter(|bit| predicate as u8 >> bit & 1 == 1).map(|bit| parts[bit]).sum())
}

/// The value whose class a test asks for, and the classes that pass.
fn as_class_test(f: &Func, test: Value) -> Option<(Value, u32)> {
    let (x, classes) = match f.shape(test) {
        Shape::Intrinsic(Intrinsic::IsFpClass, x, classes) => (x, f.int(classes)?.low_u64() as u32 & ALL),
        Shape::FCmp(predicate, x, bound) if !f.may_flush_denormals() => (x, classes_where(predicate, f.float(bound)?)?),
        _ => return None,
    };
    f.ctx().float_kind(f.ctx().scalar_type(f.ty(x))).filter(|kind| kind.bits() <= 64)?;
    Some(match f.shape(x) {
        Shape::Intrinsic(Intrinsic::Fabs, inner, _) => (inner, before_fabs(classes)),
        Shape::FNeg(inner) => (inner, mirrored(classes)),
        _ => (x, classes),
    })
}

fn class_test(f: &mut Func, x: Value, classes: u32) -> Value {
    let (ty, classes) = (f.condition_type(x), f.constant(Type::I32, i64::from(classes)));
    f.call_intrinsic(Intrinsic::IsFpClass, ty, &[x, classes])
}

/// Two tests of the class of one value are one.
pub(super) fn merge(f: &mut Func, op: BinaryOp, a: Value, b: Value) -> Option<Value> {
    let ((x, first), (y, second)) = (as_class_test(f, a)?, as_class_test(f, b)?);
    let classes = match op {
        And => first & second,
        Or => first | second,
        _ => first ^ second,
    };
    (x == y && f.has_one_use(a) && f.has_one_use(b)).then(|| class_test(f, x, classes))
}

/// A test of the bits of a float for one class, or for the classes that share an exponent.
pub(super) fn of_bits(f: &mut Func, is_equal: bool, value: Value, bound: &Int) -> Option<Value> {
    let (bits, mask) = f.with_constant(value, And).map_or((value, None), |(bits, mask)| (bits, Some(mask)));
    let x = f
        .source_of(bits, BitCast)
        .filter(|&x| f.has_one_use(bits) && f.has_one_use(value) && f.is_vector(x) == f.is_vector(bits))?;
    let kind = f
        .ctx()
        .float_kind(f.ctx().scalar_type(f.ty(x)))
        .filter(|kind| kind.bits() == bound.width() && kind.bits() <= 64)?;
    let (class, exponent) =
        (Float::from_bits(kind, bound.low_u128()).class(), Float::from_f64(kind, f64::INFINITY).bits());
    let classes = match mask.map(|mask| mask.low_u128()) {
        _ if f.is_marked(AttrKind::NoImplicitFloat) => return None,
        None if class & (INFINITE | ZERO) != 0 => class,
        Some(mask) if mask == exponent && bound.is_zero() => ZERO | DENORMAL,
        Some(mask) if mask == exponent && bound.low_u128() == exponent => INFINITE | NAN,
        _ => return None,
    };
    Some(class_test(f, x, if is_equal { classes } else { classes ^ ALL }))
}

/// The opposite of a call that tests a class.
pub(super) fn opposite(f: &mut Func, test: Value) -> Option<Value> {
    let (x, classes) = as_class_test(f, test).filter(|_| f.has_one_use(test))?;
    Some(class_test(f, x, classes ^ ALL))
}

/// `llvm.is.fpclass`, which becomes a comparison where one says the same.
pub(super) fn visit(f: &mut Func, inst: Inst) -> Option<Value> {
    let (x, classes) = as_class_test(f, inst.into())?;
    let possible = f.here(&[x]).float_classes(x);
    if classes & possible == 0 || possible & !classes == 0 {
        return Some(f.constant_like(inst, classes & possible != 0));
    } else if x != f.call_args(inst)[0] {
        return Some(class_test(f, x, classes));
    }
    let is_strict = f.is_marked(AttrKind::StrictFp) || f.call_has(inst, AttrKind::StrictFp);
    if !is_strict && let Some(comparison) = as_comparison(f, x, classes) {
        return Some(comparison);
    }
    let fewer = (classes & !possible != 0).then(|| f.constant(Type::I32, i64::from(classes & possible)))?;
    super::with_operand(f, inst, 2, fewer)
}

fn as_comparison(f: &mut Func, x: Value, classes: u32) -> Option<Value> {
    let kind = f.ctx().float_kind(f.ctx().scalar_type(f.ty(x)))?;
    let [zero, highest, lowest] = [0.0, f64::INFINITY, f64::NEG_INFINITY].map(|number| Float::from_f64(kind, number));
    let equalities = [P::Oeq, P::One, P::Ueq, P::Une];
    for predicate in equalities {
        if classes_where(predicate, highest).map(before_fabs) == Some(classes) && classes & INFINITE != 4 {
            let size = f.call_intrinsic(Intrinsic::Fabs, f.ty(x), &[x]);
            return Some(f.fcmp(predicate, Flags::empty(), size, highest));
        }
    }
    let with_zero = P::ALL.iter().filter(|predicate| !f.may_flush_denormals() || matches!(predicate, P::Ord | P::Uno));
    let with_infinity = [highest, lowest].into_iter().flat_map(|bound| equalities.map(|predicate| (predicate, bound)));
    let mut candidates = with_zero.map(|&predicate| (predicate, zero)).chain(with_infinity);
    let (predicate, bound) = candidates.find(|&(predicate, bound)| classes_where(predicate, bound) == Some(classes))?;
    Some(f.fcmp(predicate, Flags::empty(), x, bound))
}
