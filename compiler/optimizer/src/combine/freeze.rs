//! `freeze`, which moves towards the one operand that may be poison, so that the operation can meet its users.

use crate::prelude::*;

pub(super) fn visit(f: &mut Func, inst: Inst) -> Option<Value> {
    let value = f.operand(inst, 0);
    if f.is_undef(value) && f.width(value) > 0 {
        // Any number will do, and all ones makes an `or` disappear as zero does most else.
        let all_ones = f.users(inst).all(|user| f[user].op == Op::Binary(Or));
        return Some(f.constant_like(value, -i64::from(all_ones)));
    }
    if let Some(constant) = value.as_const().filter(|_| f.is_immediate(value) && f.is_vector(value)) {
        let (ty, mut lanes) = (f.ty(value), f.module.ctx.elements(constant)?);
        let zero = f.zero(f.ctx().scalar_type(ty)).as_const()?;
        let filler = lanes.iter().copied().find(|&lane| !f.ctx().is_undef_or_poison(lane)).unwrap_or(zero);
        for lane in lanes.iter_mut().filter(|lane| f.ctx().is_undef_or_poison(**lane)) {
            *lane = filler;
        }
        return Some(f.module.ctx.aggregate(ty, &lanes).into());
    } else if f.is_undef(value) && !f.ctx().is_aggregate(f.ty(value)) {
        return Some(f.zero(f.ty(value)));
    }
    let source = value.as_inst().filter(|&source| f.has_one_use(source) && !f.can_make_poison(source))?;
    let op = f[source].op;
    let is_plain =
        matches!(op, Op::Binary(_) | Op::Cast(_) | Op::ICmp(_) | Op::FCmp(_) | Op::FNeg | Op::Select | Op::Gep(_));
    let mut operands = f.operand_list(source);
    let doubtful: List<Value> = operands.iter().copied().filter(|&operand| !f.is_well_defined(operand)).collect();
    if !is_plain || doubtful.iter().any(|&operand| operand != doubtful[0] || operand.as_const().is_some()) {
        return None;
    }
    if let Some(&operand) = doubtful.first() {
        let frozen = f.compute(Op::Freeze, Flags::empty(), f.ty(operand), &[operand]);
        if !f.name(operand).is_empty() {
            f.named_after(frozen, operand, ".fr");
        }
        for slot in operands.iter_mut().filter(|slot| **slot == operand) {
            *slot = frozen;
        }
    }
    let harmless = f[source].flags & (Flags::REASSOC | Flags::NSZ | Flags::ARCP | Flags::CONTRACT | Flags::AFN);
    let rebuilt = f.compute(op, harmless, f[source].ty, &operands);
    f.body.take_name(rebuilt, source);
    Some(rebuilt)
}
