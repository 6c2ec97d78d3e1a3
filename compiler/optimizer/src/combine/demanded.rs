//! Simplifies what computes an operand, given that only some of its bits matter.

use crate::analysis::bits::low_mask;
use crate::prelude::*;

const MAX_DEPTH: u32 = 4;

pub(super) fn visit(f: &mut Func, inst: Inst) -> Option<Value> {
    let all = f.known(inst.into()).filter(|_| f.width(inst) > 0)?.mask();
    narrow(f, inst, all, true, MAX_DEPTH)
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
            // A constant loses the bits that do not matter, unless that would turn a `not` or a small negative into something odd.
            if let Some(constant) = f
                .int(b)
                .map(|int| int.low_u128())
                .filter(|&constant| exclusive && constant & !right != 0 && constant != all && op != Mul)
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
            // A flag depends on the bits that are shifted out.
            wanted[0] = f[inst].flags.is_empty().then_some(if op == Shl {
                bits >> count
            } else {
                (bits << count) & all | sign
            });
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
