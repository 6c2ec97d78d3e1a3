//! Simplifies what computes an operand, given that only some of its bits matter.

use crate::analysis::bits::low_mask;
use crate::prelude::*;

const MAX_DEPTH: u32 = 4;

pub(super) fn visit(f: &mut Func, inst: Inst) -> Option<Value> {
    let all = f.known(inst.into()).filter(|_| f.width(inst) > 0)?.mask();
    narrow(f, inst, all, true, MAX_DEPTH).or_else(|| needless_mask(f, inst))
}

/// A mask that the conditions at its place show to clear nothing.
fn needless_mask(f: &Func, inst: Inst) -> Option<Value> {
    let (x, mask) = f.with_constant(inst.into(), And)?;
    let here = f.here(&[x]);
    (here.is_somewhere() && here.has_zeros(x, &mask.not())).then_some(x)
}

/// Simplifies one operand, of which only these bits matter.
pub(super) fn operand(f: &mut Func, user: Inst, index: usize, bits: u128, depth: u32) -> Option<Value> {
    let inst = f.operand(user, index).as_inst().filter(|&inst| (1..=128).contains(&f.width(inst)))?;
    let simpler = narrow(f, inst, bits, f.has_one_use(inst), depth.checked_sub(1)?)?;
    // The bits that changed may have been those that a flag speaks of.
    f.body[user].flags = Flags::empty();
    f.body.set_operand(user, index, simpler);
    f.erase_if_dead([inst.into()]);
    Some(user.into())
}

/// A value with the same `bits` as an instruction. If it is `exclusive`, nothing else looks at it and it may change.
fn narrow(f: &mut Func, inst: Inst, bits: u128, exclusive: bool, depth: u32) -> Option<Value> {
    let (known, shape) = (f.known(inst.into())?, f.shape(inst));
    let (width, all, up_to_highest) = (known.width, known.mask(), low_mask(128 - bits.leading_zeros()));
    if bits & !(known.zeros | known.ones) == 0 {
        return Some(f.constant_like(inst, Int::from_u128(width, known.ones)));
    }
    let mut wanted: [Option<u128>; 3] = [None; 3];
    match shape {
        Shape::Binary(Sub, zero, x) if bits == 1 && f.is_zero(zero) => return Some(x),
        Shape::Binary(Mul, x, same) if bits == 1 && x == same => return Some(x),
        Shape::Binary(op @ (And | Or | Xor | Add | Sub | Mul), a, b) => {
            let (x, y) = (f.known(a)?, f.known(b)?);
            let is_neutral = |own: crate::analysis::bits::Known, other: crate::analysis::bits::Known| match op {
                And => bits & !(other.ones | own.zeros) == 0,
                Or => bits & !(other.zeros | own.ones) == 0,
                Xor => bits & !other.zeros == 0,
                _ => op != Mul && up_to_highest & !other.zeros == 0,
            };
            if is_neutral(x, y) || (op != Sub && is_neutral(y, x)) {
                return Some(if is_neutral(x, y) { a } else { b });
            }
            let (left, right) = match op {
                And => (bits & !y.zeros, bits & !x.zeros),
                Or => (bits & !y.ones, bits),
                Xor => (bits, bits),
                _ => (up_to_highest, up_to_highest),
            };
            if op == Xor
                && exclusive
                && bits != all
                && f.int(b).is_some_and(|flip| bits & !flip.low_u128() == 0 && !flip.is_all_ones())
            {
                // To flip every bit that matters is a `not`.
                let ones = f.constant_like(b, -1);
                return super::with_operand(f, inst, 1, ones);
            } else if op == Sub
                && exclusive
                && let Some(start) = f.int(a).map(|int| int.low_u128()).filter(|start| start & !up_to_highest != 0)
            {
                let shrunk = f.constant_like(a, Int::from_u128(width, start & up_to_highest));
                f.body[inst].flags = Flags::empty();
                return super::with_operand(f, inst, 0, shrunk);
            }
            // A constant loses the bits that do not matter, unless that would turn a `not` or a small negative into something odd.
            if let Some(constant) = f
                .int(b)
                .map(|int| int.low_u128())
                .filter(|&constant| exclusive && constant & !right != 0 && constant != all)
            {
                let shrunk = f.constant_like(b, Int::from_u128(width, constant & right));
                f.body[inst].flags &= Flags::DISJOINT;
                return super::with_operand(f, inst, 1, shrunk);
            }
            wanted = [Some(left), Some(if op == And { bits } else { right }), None];
        }
        Shape::Binary(op @ (Shl | LShr | AShr), a, b) if let Some(count) = f.shift_amount(b) => {
            let sees_fill = bits & !low_mask(width - count) != 0;
            if op == AShr && !sees_fill && exclusive {
                f.body[inst].op = Op::Binary(LShr);
                return Some(inst.into());
            } else if op == AShr && bits == 1 << (width - 1) {
                return Some(a);
            }
            let sign = if op == AShr && sees_fill { 1 << (width - 1) } else { 0 };
            if let Some(x) = undone_shift(f, op, a, count, bits) {
                return Some(x);
            }
            // A flag depends on the bits that are shifted out.
            let promised = match op {
                _ if f[inst].flags.is_empty() => 0,
                Shl => all & !low_mask(width - count - u32::from(f.has(inst, Flags::NSW))),
                _ => low_mask(count),
            };
            wanted[0] = Some(promised | if op == Shl { bits >> count } else { (bits << count) & all | sign });
        }
        Shape::Binary(AShr, ..) if bits == 1 && exclusive => {
            f.body[inst].op = Op::Binary(LShr);
            return Some(inst.into());
        }
        Shape::Binary(Shl, ..) if f[inst].flags.is_empty() => wanted[0] = Some(up_to_highest),
        Shape::Binary(LShr | AShr, ..) if f[inst].flags.is_empty() => {
            wanted[0] = Some(all & !low_mask(bits.trailing_zeros()))
        }
        // Below a power of two, a remainder by it is its dividend.
        Shape::Binary(SRem, a, b) if f.int(b).is_some_and(|by| by.is_power_of_two() && bits < by.low_u128()) => {
            return Some(a);
        }
        Shape::Binary(UDiv, _, b) if f[inst].flags.is_empty() => {
            wanted[0] = f.int(b).filter(|by| !by.is_zero()).map(|by| all & !low_mask(by.trailing_zeros()));
        }
        // Only one side of a funnel shift matters, or only one byte of a swap.
        Shape::Intrinsic(Intrinsic::Fshl, high, low) if exclusive && bits != all => {
            let count = f.shift_amount(f.call_args(inst)[2]).filter(|&count| count > 0)?;
            return match (bits & low_mask(count), bits & !low_mask(count)) {
                (0, _) => Some(f.before(inst).binary(Shl, high, i64::from(count))),
                (_, 0) => Some(f.before(inst).binary(LShr, low, i64::from(width - count))),
                _ => None,
            };
        }
        Shape::Intrinsic(Intrinsic::Bswap, x, _) if exclusive && bits >> (bits.trailing_zeros() & !7) <= 0xff => {
            let to = bits.trailing_zeros() & !7;
            let from = width - 8 - to;
            return Some(f.before(inst).binary(if from > to { LShr } else { Shl }, x, i64::from(from.abs_diff(to))));
        }

        Shape::Intrinsic(Intrinsic::Abs, x, _) if bits == 1 => return Some(x),
        // A bound that lies in the bits that do not matter changes none that do.
        Shape::Intrinsic(extreme @ (Intrinsic::UMax | Intrinsic::UMin), a, b) => {
            let bound = f.int(b).map(|bound| if extreme == Intrinsic::UMax { bound } else { bound.not() })?;
            return (bits.trailing_zeros() >= bound.active_bits()).then_some(a);
        }
        Shape::Cast(Trunc, _) => wanted[0] = f[inst].flags.is_empty().then_some(bits),
        Shape::Cast(op @ (ZExt | SExt), source) => {
            let own = low_mask(f.width(source));
            if op == SExt && bits & !own == 0 && exclusive {
                f.body[inst].op = Op::Cast(ZExt);
                return Some(inst.into());
            }
            wanted[0] = Some(bits & own | if op == SExt || f.has(inst, Flags::NNEG) { own ^ own >> 1 } else { 0 });
        }
        Shape::Select(..) => wanted = [None, Some(bits), Some(bits)],
        _ => {}
    }
    // With all of its bits wanted, an operand has had its own turn.
    let is_partial = |f: &Func, index: usize, bits: u128| bits != low_mask(f.width(f.operand(inst, index)));
    (0..3).filter(|_| exclusive).find_map(|index| {
        wanted[index].filter(|&bits| is_partial(f, index, bits)).and_then(|bits| operand(f, inst, index, bits, depth))
    })
}

/// `x` of `(x >> n) << n` or `(x << n) >> n`, if the bits that this clears or fills do not matter.
fn undone_shift(f: &Func, op: BinaryOp, inner: Value, count: u32, bits: u128) -> Option<Value> {
    let Shape::Binary(first, x, same) = f.shape(inner) else { return None };
    let lost = match (first, op) {
        (LShr | AShr, Shl) => low_mask(count),
        (Shl, LShr | AShr) => !low_mask(f.width(x) - count),
        _ => return None,
    };
    (f.shift_amount(same) == Some(count) && bits & lost == 0).then_some(x)
}
