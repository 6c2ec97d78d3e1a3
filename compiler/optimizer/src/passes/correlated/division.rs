//! Makes divisions unsigned, narrower, or no divisions at all.

use crate::analysis::range::Range;
use crate::prelude::*;

/// No target divides in fewer bits.
const NARROWEST: u32 = 8;

/// What replaces a quotient or remainder whose operands are in these ranges.
pub(super) fn improve(
    f: &mut Func,
    inst: Inst,
    op: BinaryOp,
    operands: (Value, Value),
    ranges: (Range, Range),
) -> Option<Value> {
    if matches!(op, UDiv | URem) {
        return unsigned(f, inst, op, operands, ranges);
    }
    let ((a, b), (dividend, divisor)) = (operands, ranges);
    if dividend.magnitudes().1 < divisor.magnitudes().0 {
        return Some(if op == SRem { a } else { f.constant_like(a, 0) });
    }
    let is_negative = |range: Range| match range.hull(true) {
        (0.., _) => Some(false),
        (_, high) => (high <= 0).then_some(true),
    };
    let (Some(first), Some(second)) = (is_negative(dividend), is_negative(divisor)) else {
        return narrowed(f, inst, op, operands, ranges);
    };
    // With both signs known, divide the magnitudes.
    let mut magnitude = |value, range: Range, is_negative| match is_negative {
        true => {
            let negation = f.neg(value);
            (f.named_after(negation, value, ".nonneg"), range.span(0, 0).binary(Sub, Flags::empty(), range))
        }
        false => (value, range),
    };
    let ((a, dividend), (b, divisor)) = (magnitude(a, dividend, first), magnitude(b, divisor, second));
    let (plain, flags) = (if op == SDiv { UDiv } else { URem }, f[inst].flags);
    let mut result = f.flagged(plain, flags, a, b);
    if let Some(new) = result.as_inst() {
        f.named_after(new, inst, "");
        if let Some(better) = unsigned(f.before(new), new, plain, (a, b), (dividend, divisor)) {
            f.body.erase(new);
            result = better;
        }
    }
    if first == (second && op == SDiv) {
        return Some(result);
    }
    let negation = f.before(inst).neg(result);
    Some(f.named_after(negation, result, ".neg"))
}

fn unsigned(f: &mut Func, inst: Inst, op: BinaryOp, (a, b): (Value, Value), ranges: (Range, Range)) -> Option<Value> {
    let (dividend, divisor) = ranges;
    let (most, (least_divisor, _)) = (dividend.hull(false).1, divisor.hull(false));
    if most < least_divisor {
        return Some(if op == URem { a } else { f.constant_like(a, 0) });
    } else if most >= 2 * least_divisor {
        return narrowed(f, inst, op, (a, b), ranges);
    }
    // The quotient is zero or one.
    if dividend.compare(Uge, divisor) == Some(true) {
        return Some(if op == URem { f.flagged(Sub, Flags::NUW, a, b) } else { f.constant_like(a, 1) });
    } else if op == UDiv {
        let reaches = f.icmp(Uge, a, b);
        f.named_after(reaches, inst, ".cmp");
        return Some(f.cast(ZExt, reaches, f.ty(a)));
    }
    let [a, b] = [a, b].map(|operand| {
        if f.is_never_undef(operand) {
            return operand;
        }
        let frozen = f.emit(Op::Freeze, f.ty(operand), &[operand]);
        f.named_after(frozen, operand, ".frozen")
    });
    let rest = f.flagged(Sub, Flags::NUW, a, b);
    f.named_after(rest, inst, ".urem");
    let is_less = f.icmp(Ult, a, b);
    f.named_after(is_less, inst, ".cmp");
    Some(f.select(is_less, a, rest))
}

/// The same division in the narrowest power of two of bits that holds both operands.
fn narrowed(f: &mut Func, inst: Inst, op: BinaryOp, (a, b): (Value, Value), ranges: (Range, Range)) -> Option<Value> {
    let signed = matches!(op, SDiv | SRem);
    let bits = |range: Range| {
        let (low, high) = range.hull(signed);
        128 - high.max(!low).leading_zeros() + u32::from(signed)
    };
    let mut needed = bits(ranges.0).max(bits(ranges.1));
    // The least number divided by minus one must not become undefined.
    if signed && ranges.1.contains(&Int::all_ones(f.width(a))) && ranges.0.hull(true).0 == -1 << (needed - 1) {
        needed += 1;
    }
    let width = Some(needed.next_power_of_two().max(NARROWEST)).filter(|&width| width < f.width(a))?;
    let (wide, narrow, flags) = (f.ty(a), f.module.ctx.int_type(width), f[inst].flags);
    let [a, b] = [(a, ".lhs.trunc"), (b, ".rhs.trunc")].map(|(operand, suffix)| {
        let cut = f.cast(Trunc, operand, narrow);
        f.named_after(cut, inst, suffix)
    });
    let result = f.flagged(op, flags, a, b);
    f.named_after(result, inst, "");
    let extended = f.cast(if signed { SExt } else { ZExt }, result, wide);
    Some(f.named_after(extended, inst, if signed { ".sext" } else { ".zext" }))
}
