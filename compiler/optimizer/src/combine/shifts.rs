//! `shl`, `lshr` and `ashr`.

use crate::prelude::*;

pub(super) fn visit(f: &mut Func, inst: Inst, op: BinaryOp, a: Value, b: Value) -> Option<Value> {
    if op == AShr && f.here(&[a]).is_non_negative(a) {
        return Some(f.flagged(LShr, f[inst].flags, a, b));
    }
    let (count, width, ty) = (f.shift_amount(b)?, f.width(a), f.ty(a));
    Some(match f.shape(a) {
        Shape::Binary(inner, x, first) if inner.is_shift() => {
            return two_shifts(f, inst, (inner, f.shift_amount(first)?), (op, count), x);
        }
        _ if !f.has_one_use(a) => return None,
        // The shift goes first, where it can meet others.
        Shape::Binary(inner, x, bits)
            if f.is_immediate(bits)
                && (matches!(inner, And | Or | Xor) || (inner, op) == (Add, Shl))
                && f.not_of(a).is_none() =>
        {
            let (x, bits) = (f.binary(op, x, b), f.binary(op, bits, b));
            f.binary(inner, x, bits)
        }
        Shape::Cast(SExt, x) if op == AShr => {
            let narrow = f.binary(AShr, x, i64::from(count.min(f.width(x) - 1)));
            f.cast(SExt, narrow, ty)
        }
        Shape::Cast(SExt, x) if op == LShr && count == width - 1 => {
            let sign = f.binary(LShr, x, i64::from(f.width(x) - 1));
            f.cast(ZExt, sign, ty)
        }
        _ => return None,
    })
}

fn two_shifts(
    f: &mut Func,
    inst: Inst,
    (inner, first): (BinaryOp, u32),
    (op, second): (BinaryOp, u32),
    x: Value,
) -> Option<Value> {
    let (a, width) = (f.operand(inst, 0), f.width(x));
    let lossless = f.has(a, if inner == Shl { no_wrap(op == AShr) } else { Flags::EXACT });
    let net = |f: &mut Func| match first.cmp(&second) {
        std::cmp::Ordering::Equal => x,
        std::cmp::Ordering::Greater => f.binary(inner, x, i64::from(first - second)),
        std::cmp::Ordering::Less => f.binary(op, x, i64::from(second - first)),
    };
    Some(match (inner, op) {
        (AShr, AShr) => f.binary(AShr, x, i64::from((first + second).min(width - 1))),
        _ if inner == op && first + second >= width => f.constant_like(x, 0),
        _ if inner == op => f.flagged(op, f.flags(a) & f.flags(inst), x, i64::from(first + second)),
        (AShr, LShr) if second == width - 1 => f.binary(LShr, x, i64::from(second)),
        (AShr, LShr) | (LShr, AShr) => return None,
        _ if lossless => net(f),
        (Shl, AShr) => {
            let narrow = f.source_of(x, ZExt).filter(|&narrow| first == second && f.width(narrow) + first == width)?;
            f.cast(SExt, narrow, f.ty(x))
        }
        _ if first == second || f.has_one_use(a) => {
            let shifted = net(f);
            f.binary(
                And,
                shifted,
                if op == Shl { Int::high_bits(width, width - second) } else { Int::low_bits(width, width - second) },
            )
        }
        _ => return None,
    })
}
