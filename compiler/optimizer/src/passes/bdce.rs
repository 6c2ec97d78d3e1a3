//! `bdce`: finds which bits of each integer can matter, and removes the work that touches only the others.

use crate::analysis::bits::{Known, low_mask};
use crate::prelude::*;

const REMOVED: Stat = Stat("bdce", "Number of instructions removed (unused)");
const SIMPLIFIED: Stat = Stat("bdce", "Number of instructions trivialized (dead bits)");

/// Whether the bits of a value are followed one by one. Of any other, all matter.
fn is_tracked(f: &Func, value: Value) -> bool {
    (1..=128).contains(&f.width(value))
}

fn is_root(f: &Func, inst: Inst) -> bool {
    !is_tracked(f, inst.into()) || !f.is_removable(inst)
}

/// The bits of an operand that these bits of the result depend on, poison aside.
fn demanded_of(f: &Func, user: Inst, index: usize, bits: u128) -> u128 {
    let (all, width) = (low_mask(f.width(f.operand(user, index))), f.width(user));
    let up_to_highest = low_mask(128 - bits.leading_zeros());
    // Where both sides decide a bit, the second is the one that is kept.
    let decided_by_other = |deciding: fn(Known) -> u128| {
        let side = |index| f.known(f.operand(user, index)).map_or(0, deciding);
        if index == 0 { side(1) } else { side(0) & !side(1) }
    };
    let wanted = match f[user].op {
        _ if is_root(f, user) => all,
        // A zero in place of a divisor, or of an argument with attributes, could be undefined behaviour.
        Op::Binary(op) if op.is_division() => all,
        Op::Call(_) => demanded_by_intrinsic(f, user, index, bits).unwrap_or(all),
        _ if bits == 0 => 0,
        Op::Binary(Add | Sub | Mul) => up_to_highest,
        Op::Binary(And) => bits & !decided_by_other(|known| known.zeros),
        Op::Binary(Or) => bits & !decided_by_other(|known| known.ones),
        Op::Binary(Xor) | Op::Phi | Op::Cast(Trunc | ZExt) => bits,
        Op::Select if index > 0 => bits,
        Op::ExtractElement if index == 0 => bits,
        Op::InsertElement | Op::ShuffleVector(_) if index < 2 => bits,
        Op::Cast(SExt) if bits & !all != 0 => bits | (all ^ all >> 1),
        Op::Cast(SExt) => bits,
        Op::Binary(op) if op.is_shift() && index == 0 => match (op, f.shift_amount(f.operand(user, 1))) {
            (Shl, Some(count)) => bits >> count,
            (Shl, None) => up_to_highest,
            (AShr, Some(count)) if bits & !low_mask(width - count) != 0 => bits << count | 1 << (width - 1),
            (_, Some(count)) => bits << count,
            _ => all,
        },
        _ => all,
    };
    wanted & all
}

fn demanded_by_intrinsic(f: &Func, call: Inst, index: usize, bits: u128) -> Option<u128> {
    use Intrinsic as I;
    let (intrinsic, width) = (f.intrinsic(call)?, f.width(call));
    if f.param_has(call, index - 1, AttrKind::NoUndef) || f.value_has(call.into(), AttrKind::NoUndef) {
        return None;
    }
    Some(match intrinsic {
        I::Bswap => bits.swap_bytes() >> (128 - width),
        I::BitReverse => bits.reverse_bits() >> (128 - width),
        // Low bits decide only between numbers whose higher bits are equal.
        I::UMin | I::UMax | I::SMin | I::SMax => !low_mask(bits.trailing_zeros()),
        I::Fshl | I::Fshr if index == 3 => Some(u128::from(width - 1)).filter(|_| width.is_power_of_two())?,
        I::Fshl | I::Fshr => {
            let amount = (f.int(f.operand(call, 3))?.to_u64()? % u64::from(width)) as u32;
            let left = if intrinsic == I::Fshl { amount } else { width - amount };
            if index == 1 { bits.checked_shr(left) } else { bits.checked_shl(width - left) }.unwrap_or(0)
        }
        _ => return None,
    })
}

fn demanded_bits(f: &Func, insts: &[Inst]) -> SideTable<Inst, u128> {
    let mut demanded = SideTable::filled(f.inst_count(), 0);
    let mut pending = crate::ir::worklist::Worklist::default();
    pending.extend(f, insts.iter().copied());
    while let Some(user) = pending.pop() {
        for (index, &operand) in f.operands(user).iter().enumerate() {
            let Some(inst) = operand.as_inst().filter(|_| is_tracked(f, operand)) else { continue };
            let bits = demanded[inst] | demanded_of(f, user, index, demanded[user]);
            if bits != demanded[inst] {
                demanded[inst] = bits;
                pending.extend(f, [inst]);
            }
        }
    }
    demanded
}

pub(crate) fn run(f: &mut Func) {
    let insts: Vec<Inst> = f.all_insts().collect();
    let demanded = demanded_bits(f, &insts);
    // The instructions with an operand that now differs in bits that do not matter.
    let mut disturbed = Vec::new();
    let (mut replacements, mut idle_operands) = (Vec::new(), Vec::new());
    for &inst in insts.iter().filter(|&&inst| !is_root(f, inst)) {
        let bits = demanded[inst];
        let is_idle = match f.shape(inst) {
            Shape::Binary(And, _, mask) => f.int(mask).is_some_and(|mask| bits & !mask.low_u128() == 0),
            Shape::Binary(Or | Xor, _, mask) => f.int(mask).is_some_and(|mask| bits & mask.low_u128() == 0),
            _ => false,
        };
        let extends_in_vain = f.source_of(inst.into(), SExt).is_some_and(|source| bits >> f.width(source) == 0);
        if bits == 0 || is_idle || extends_in_vain {
            replacements.push(inst);
            continue;
        }
        for (index, &operand) in f.operands(inst).iter().enumerate() {
            if operand.as_const().is_none() && is_tracked(f, operand) && demanded_of(f, inst, index, bits) == 0 {
                idle_operands.push((inst, index));
            }
        }
    }
    for (inst, index) in idle_operands {
        let zero = f.zero(f.ty(f.operand(inst, index)));
        f.body.set_operand(inst, index, zero);
        disturbed.push(inst);
        f.count(SIMPLIFIED);
    }
    for inst in replacements {
        disturbed.extend(f.users(inst));
        if demanded[inst] == 0 {
            let zero = f.zero(f[inst].ty);
            redirect_uses(f, inst, zero);
            f.count(REMOVED);
        } else if f[inst].op == Op::Cast(SExt) {
            f.body[inst].op = Op::Cast(ZExt);
            f.count(SIMPLIFIED);
        } else {
            redirect_uses(f, inst, f.operand(inst, 0));
            f.count(SIMPLIFIED);
        }
    }
    // A flag may speak of the bits that changed.
    let mut seen = FxHashSet::default();
    while let Some(inst) = disturbed.pop() {
        if f.is_live(inst) && seen.insert(inst) {
            f.drop_poison_sources(inst);
            if !is_root(f, inst) && demanded[inst] != low_mask(f.width(inst)) {
                disturbed.extend(f.users(inst));
            }
        }
    }
    f.erase_if_dead(insts.into_iter().map(Value::from));
}

/// Debug records are left with the old value, since the new one differs from it.
fn redirect_uses(f: &mut Func, inst: Inst, value: Value) {
    for used in f.uses(inst).collect::<List<_>>() {
        f.body.set_operand(used.user, used.index, value);
    }
}
