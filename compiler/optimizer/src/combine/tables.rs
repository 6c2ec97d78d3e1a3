//! A comparison of an element of a constant array is a test of its index.

use crate::analysis::address::Address;
use crate::prelude::*;
use crate::simplify::{fold_constants, load_constant};

/// The most elements that are tried.
const MAX_ELEMENTS: u64 = 256;

pub(super) fn compare(f: &mut Func, inst: Inst) -> Option<Value> {
    let (tested, bound) = (f.operand(inst, 0), Some(f.operand(inst, 1)).filter(|bound| bound.as_const().is_some())?);
    let (element, mask) = f.operands_of(tested, And).map_or((tested, None), |(element, mask)| (element, Some(mask)));
    let load = element.as_inst().filter(|&load| matches!(f[load].op, Op::Load(access) if access.is_plain()))?;
    let pointer = Some(f.operand(load, 0)).filter(|&pointer| matches!(f.op(pointer), Some(Op::Gep(_))))?;
    f.module.as_global(f.underlying_object(pointer)).filter(|_| !f.is_vector(element))?;
    let address = Address::of(f, pointer);
    let &[(index, stride)] = &address.terms[..] else { return None };
    let (stride, start) = (u64::try_from(stride).ok()?, u64::try_from(address.offset).ok()?);
    let room = f.object_size(address.base)?.checked_sub(start + f.fixed_size(f[load].ty)?)?;
    if start >= stride
        || room / stride >= MAX_ELEMENTS
        || !(address.promises.contains(Flags::INBOUNDS) || stride.is_power_of_two())
    {
        return None;
    }
    let (mut outcomes, mut turns) = (Vec::new(), 0);
    for position in 0..=room / stride {
        let mut value = load_constant(f, address.base, start + position * stride, f[load].ty)?;
        if let Some(mask) = mask {
            value = fold_constants(f, Op::Binary(And), Flags::empty(), f.ty(value), &[value, mask])?;
        }
        let outcome = fold_constants(f, f[inst].op, Flags::empty(), Type::I1, &[value, bound])?;
        let outcome = f.int(outcome)?.is_one();
        turns += usize::from(outcomes.last() == Some(&!outcome));
        outcomes.push(outcome);
        // Only a mask can say more than two places or one range, and that has a bit for each element.
        if turns > 4 && room / stride >= f.index_width(pointer).into() {
            return None;
        }
    }
    let ty = f.ty(pointer);
    let ty = f.module.ctx.index_type(ty);
    let mut index = f.resize(if index.signed { SExt } else { ZExt }, index.value, ty);
    if !address.promises.contains(Flags::INBOUNDS) && stride > 1 {
        // The highest bits of the index are lost when it is scaled.
        index = f.binary(And, index, Int::all_ones(f.width(index)).lshr(stride.trailing_zeros()));
    }
    test_index(f, index, &outcomes)
}

fn test_index(f: &mut Func, index: Value, outcomes: &[bool]) -> Option<Value> {
    let places =
        [true, false].map(|truth| (0..).zip(outcomes).filter(|at| *at.1 == truth).map(|at| at.0).collect::<Vec<i64>>());
    for (places, predicate, op) in [(&places[0], Eq, Or), (&places[1], Ne, And)] {
        match places[..] {
            [] => return Some(Constant::bool(predicate == Ne).into()),
            [only] => return Some(f.icmp(predicate, index, only)),
            [first, second] if !outcomes.iter().all(|&outcome| outcome == outcomes[0]) => {
                let (first, second) = (f.icmp(predicate, index, first), f.icmp(predicate, index, second));
                return Some(f.binary(op, first, second));
            }
            _ => {}
        }
    }
    for (places, predicate) in [(&places[0], Ult), (&places[1], Uge)] {
        let count = places.len() as i64;
        if places[places.len() - 1] - places[0] + 1 == count {
            let moved = f.binary(Add, index, -places[0]);
            return Some(f.icmp(predicate, moved, count));
        }
    }
    let width = Some(f.width(index)).filter(|&width| outcomes.len() <= width as usize)?;
    let bits = places[0].iter().fold(Int::zero(width), |bits, &place| bits.or(&Int::one(width).shl(place as u32)));
    let lowered = f.reversed(LShr, bits, index);
    let bit = f.binary(And, lowered, 1);
    Some(f.icmp(Ne, bit, 0))
}
