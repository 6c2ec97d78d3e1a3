//! Selects of floats: absolute values, and the canonical forms of minimum and maximum.

use crate::prelude::*;

use FloatPredicate as P;

pub(super) fn visit(f: &mut Func, inst: Inst) -> Option<Value> {
    let Shape::Select(condition, a, b) = f.shape(inst) else { return None };
    let Shape::FCmp(predicate, x, y) = f.shape(condition) else { return None };
    if f.ty(x) != f.ty(a) {
        return None;
    } else if let Some(size) = absolute(f, inst, predicate, x, y) {
        return Some(size);
    }
    // A NaN makes the choice of a negation that promises there is none.
    let (if_nan, other) = if predicate.holds_for(None) { (a, b) } else { (b, a) };
    if other == x && f.fneg_of(if_nan) == Some(x) && f.has(if_nan, Flags::NNAN) && !f.has(inst, Flags::NNAN) {
        return super::add_flags(f, inst, Flags::NNAN);
    }
    // A choice between what was compared is made by an ordered comparison.
    let is_unordered_order = matches!(predicate, P::Ugt | P::Uge | P::Ult | P::Ule);
    if !is_unordered_order || !f.has_one_use(condition) || ![(x, y), (y, x)].contains(&(a, b)) {
        return None;
    }
    let inverse = f.fcmp(predicate.inverse(), f.flags(condition), x, y);
    let inverse = f.named_after(inverse, condition, ".inv");
    let flags = f[inst].flags | (f.flags(condition) & (Flags::NNAN | Flags::NINF));
    Some(f.compute(Op::Select, flags, f.ty(a), &[inverse, b, a]))
}

/// Whether the one user of a value gives the same for either sign of a zero, and for either sign of a NaN.
fn ignored_signs(f: &Func, inst: Inst) -> (bool, bool) {
    let Some(used) = f.single_use(inst) else { return (false, false) };
    let is_arithmetic = match (f[used.user].op, f.intrinsic(used.user)) {
        (Op::FCmp(_) | Op::Cast(FpToSi | FpToUi), _) | (_, Some(Intrinsic::Fabs)) => return (true, true),
        (_, Some(Intrinsic::CopySign)) if used.index == 1 => return (true, true),
        (Op::Binary(_) | Op::Cast(FpExt | FpTrunc), _) => true,
        (_, Some(intrinsic)) => {
            use Intrinsic as I;
            matches!(intrinsic, I::Canonicalize | I::Fma | I::FMulAdd | I::Sqrt | I::Pow | I::Powi)
                || matches!(intrinsic, I::MinNum | I::MaxNum | I::Minimum | I::Maximum)
        }
        _ => false,
    };
    (is_arithmetic && f.has(used.user, Flags::NSZ), is_arithmetic)
}

/// `x < 0 ? -x : x` and its kin.
fn absolute(f: &mut Func, inst: Inst, predicate: FloatPredicate, x: Value, zero: Value) -> Option<Value> {
    let &[condition, a, b] = f.operands(inst) else { return None };
    if !f.is_float(zero, Float::is_zero) || (a != x && b != x) || f.may_flush_denormals() {
        return None;
    }
    // The orders in which the negative is chosen: 1 equal, 2 greater, 4 less.
    let (negative, orders) = if b == x { (a, predicate as u8 & 7) } else { (b, predicate.inverse() as u8 & 7) };
    let from_zero = f.operands_of(negative, FSub).is_some_and(|(zero, same)| same == x && f.is_zero(zero));
    let (any_zero, any_nan) = ignored_signs(f, inst);
    let flags = f[inst].flags | (f.flags(condition) & (Flags::NNAN | Flags::NINF));
    // 0 - x is positive for both zeros.
    let zeros_agree = any_zero || flags.contains(Flags::NSZ) || (from_zero && orders == 5);
    if !(from_zero || f.fneg_of(negative) == Some(x)) || !zeros_agree || !(any_nan || flags.contains(Flags::NNAN)) {
        return None;
    }
    let size = matches!(orders, 2..=5).then(|| f.call_intrinsic(Intrinsic::Fabs, f.ty(x), &[x]))?;
    f.body[size.as_inst()?].flags = f[inst].flags;
    Some(if orders & 4 == 0 { f.fneg(f[inst].flags, size) } else { size })
}
