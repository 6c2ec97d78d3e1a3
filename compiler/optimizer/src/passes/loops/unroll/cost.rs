//! How large a loop is, and how large its copies would be once their constants were folded.

use crate::analysis::loops::Loops;
use crate::prelude::*;

/// About how many machine instructions an instruction is.
pub(in crate::passes::loops) fn of(f: &Func, inst: Inst) -> u64 {
    match f[inst].op {
        Op::Phi | Op::Freeze | Op::ExtractValue(_) | Op::Unreachable | Op::Cast(BitCast | PtrToInt | IntToPtr) => 0,
        Op::Cast(Trunc) => u64::from(!f.ctx().layout().native_widths.contains(&f.width(inst))),
        Op::Gep(source) => u64::from(f.gep_offset(source, &f.operands(inst)[1..]) != Some(0) && source != Type::I8),
        Op::Binary(op) if op.is_division() => 4,
        Op::Call(_) | Op::Invoke(_) => match f.intrinsic(inst) {
            Some(Intrinsic::Assume | Intrinsic::LifetimeStart | Intrinsic::LifetimeEnd) => 0,
            Some(_) if !f.touches_memory(inst) => 1,
            _ if f.declared_scope(inst).is_some() => 0,
            _ => 1 + f.call_args(inst).len() as u64,
        },
        _ => 1,
    }
}

/// The size of a loop that can be copied, and whether it has a convergent call, which no new branch may lead round.
pub(super) fn size(f: &Func, loops: &Loops, id: usize) -> Option<(u64, bool)> {
    let (mut size, mut is_convergent) = (0, false);
    // What only an assumption needs is never computed.
    let mut assumed = FxHashSet::default();
    for inst in loops.insts(f, id).into_iter().rev() {
        let converges = f[inst].op.call().is_some() && f.call_has(inst, AttrKind::Convergent);
        let is_plain_call = converges
            && f.bundle_inputs(inst).is_empty()
            && f[inst].ty != Type::TOKEN
            && !f.call_has(inst, AttrKind::NoDuplicate);
        if !f.is_duplicable(inst) && !is_plain_call {
            return None;
        }
        is_convergent |= converges;
        let is_assumed = !assumed.is_empty() && !f.is_unused(inst) && f.users(inst).all(|user| assumed.contains(&user));
        if f.intrinsic(inst) == Some(Intrinsic::Assume) || (is_assumed && !f.has_side_effects(inst)) {
            assumed.insert(inst);
        } else {
            size += of(f, inst);
        }
    }
    (!loops.all[id].blocks.iter().any(|&block| f.is_address_taken(block))).then_some((size.max(3), is_convergent))
}

/// The size of an innermost loop when it is unrolled for so many rounds, and what those rounds cost as they are.
pub(super) fn after_folding(f: &mut Func, loops: &Loops, id: usize, trips: u64) -> (u64, u64) {
    let (header, blocks) = (loops.all[id].header, &loops.all[id].blocks);
    let (preheader, latch) = loops.preheader(f, id).zip(loops.latch(f, id)).expect("the loop is simple");
    // For each round, the constants that its instructions fold to.
    let mut rounds: Vec<FxHashMap<Inst, Value>> = Vec::new();
    let (mut needed, mut rolled) = (Vec::new(), 0);
    for round in 0..trips as usize {
        let mut known = FxHashMap::default();
        for phi in f.phis(header) {
            let value = f.value_on_edge(phi.into(), if round == 0 { preheader } else { latch }, header);
            let value = value.as_inst().and_then(|inst| rounds.last()?.get(&inst).copied()).unwrap_or(value);
            known.extend(value.as_const().map(|_| (phi, value)));
        }
        let mut reached = FxHashSet::from_iter([header]);
        for &block in blocks {
            if !reached.contains(&block) {
                continue;
            }
            let current = |known: &FxHashMap<Inst, Value>, value: Value| {
                value.as_inst().and_then(|inst| known.get(&inst).copied()).unwrap_or(value)
            };
            for inst in f.insts(block).filter(|&inst| !f[inst].op.is_phi()).collect::<Vec<_>>() {
                rolled += of(f, inst);
                let operands: List<Value> = f.operands(inst).iter().map(|&operand| current(&known, operand)).collect();
                if f[inst].op.is_terminator() {
                    let taken = operands
                        .first()
                        .and_then(|&condition| f.taken_target(inst, condition))
                        .or(f.jump_target(block));
                    needed.extend(taken.is_none().then_some((inst, round)));
                    for to in f.targets(inst).filter(|&to| taken.is_none_or(|taken| taken == to)) {
                        reached.insert(to);
                        let leaving = f.phis(to).filter(|_| !loops.contains(id, to));
                        needed.extend(leaving.filter_map(|phi| Some((f.incoming_from(phi, block)?.as_inst()?, round))));
                    }
                } else if f.has_side_effects(inst) {
                    needed.push((inst, round));
                } else if let Some(value) =
                    crate::simplify::simplify_operation(f, f[inst].op, f[inst].flags, f[inst].ty, &operands)
                {
                    known.insert(inst, value);
                }
            }
        }
        rounds.push(known);
    }
    let (mut counted, mut unrolled) = (FxHashSet::default(), 0);
    while let Some((inst, round)) = needed.pop() {
        if loops.is_invariant(f, id, inst.into()) || !counted.insert((inst, round)) {
            continue;
        } else if let Some(value) = rounds[round].get(&inst) {
            needed.extend(value.as_inst().map(|inst| (inst, round)));
        } else if f[inst].op.is_phi() && f.parent(inst) == header {
            needed.extend(f.value_on_edge(inst.into(), latch, header).as_inst().zip(round.checked_sub(1)));
        } else {
            // Copies of what does not change are one.
            let is_shared = round > 0
                && !f[inst].op.is_phi()
                && !f.touches_memory(inst)
                && f.operands(inst).iter().all(|&x| loops.is_invariant(f, id, x));
            unrolled += if is_shared { 0 } else { of(f, inst) };
            needed.extend(f.operands(inst).iter().filter_map(|operand| Some((operand.as_inst()?, round))));
        }
    }
    (unrolled, rolled)
}
