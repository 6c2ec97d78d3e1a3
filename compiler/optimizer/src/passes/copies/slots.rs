//! Makes one `alloca` of two, if one is copied to the other whole and they never need to differ afterwards.

use super::{Flow, forget_memory, plain_copy};
use crate::prelude::*;

const MERGED: Stat = Stat("memcpyopt", "Number of stack-move optimizations performed");
/// A larger object keeps its lifetime markers, even at the price of the copy.
const MAX_UNMARKED_SIZE: u64 = 256;

/// What is done with an `alloca` whose address goes nowhere out of sight.
#[derive(Default)]
struct Slot {
    accesses: Vec<(Inst, ModRef)>,
    starts: List<Inst>,
    ends: List<Inst>,
}

impl Slot {
    fn of(f: &Func, alloca: Inst, copy: Inst) -> Option<Slot> {
        let mut slot = Slot::default();
        let is_visible = f.visit_derived_uses(alloca.into(), |used| {
            let effect = match (f[used.user].op, f.intrinsic(used.user)) {
                _ if used.user == copy => return true,
                (_, Some(Intrinsic::LifetimeStart)) => {
                    slot.starts.push(used.user);
                    return true;
                }
                (_, Some(Intrinsic::LifetimeEnd)) => {
                    slot.ends.push(used.user);
                    return true;
                }
                (Op::Load(access), _) if access.is_plain() => ModRef::READ,
                (Op::Store(access), _) if access.is_plain() && used.index == 1 => ModRef::WRITE,
                (Op::Call(_) | Op::Invoke(_), _) if (1..=f.call_args(used.user).len()).contains(&used.index) => {
                    let index = used.index - 1;
                    let is_lent =
                        f.param_attribute(used.user, index, AttrKind::Captures) == Some(&Attribute::NO_CAPTURE);
                    // Such a callee may leave anything there, although it does not write.
                    let kills = [AttrKind::DeadOnReturn, AttrKind::DeadOnUnwind];
                    if !is_lent && !f.param_has(used.user, index, AttrKind::ByVal) {
                        return false;
                    }
                    if kills.iter().any(|&kind| f.param_has(used.user, index, kind)) {
                        ModRef::all()
                    } else {
                        f.param_effects(used.user, index)
                    }
                }
                _ => return false,
            };
            slot.accesses.push((used.user, effect));
            true
        });
        is_visible.then_some(slot)
    }
}

pub(super) fn merge(f: &mut Func, cfg: &Cfg, flow: &Flow, copies: &[Inst]) {
    let is_between_slots = |f: &Func, inst| {
        f.is_live(inst) && plain_copy(f, inst).is_some_and(|copy| f.is_alloca(copy.source) && f.is_alloca(copy.target))
    };
    if !copies.iter().any(|&inst| is_between_slots(f, inst)) || f.has_second_return() {
        return;
    }
    // Outside a cycle, whatever can run before an instruction has a lower number, and whatever can follow it a higher.
    let mut order = SideTable::filled(f.inst_count(), 0);
    for (number, inst) in cfg.reverse_postorder().iter().flat_map(|&block| f.insts(block)).enumerate() {
        order[inst] = number;
    }
    for &inst in copies {
        if is_between_slots(f, inst) && merge_ends(f, flow, &order, inst).is_some() {
            f.count(MERGED);
        }
    }
}

fn merge_ends(f: &mut Func, flow: &Flow, order: &SideTable<Inst, usize>, inst: Inst) -> Option<()> {
    let copy = plain_copy(f, inst)?;
    let (source, target, size) = (copy.source.as_inst()?, copy.target.as_inst()?, copy.size?);
    let is_whole = |alloca: Inst| {
        f.is_static_alloca(alloca)
            && matches!(f[alloca].op, Op::Alloca { swifterror: false, .. })
            && f.object_size(alloca.into()) == Some(size)
            && f.attachments(alloca).iter().all(|attachment| attachment.0 == MdKind::DBG)
    };
    if source == target || !is_whole(source) || !is_whole(target) || f[source].ty != f[target].ty {
        return None;
    }
    let (old, new, block) = (Slot::of(f, source, inst)?, Slot::of(f, target, inst)?, f.parent(inst));
    let is_later = |other: Inst| order[other] > order[inst];
    if !new.accesses.iter().all(|&(access, _)| is_later(access) && flow.dominators.dominates(block, f.parent(access))) {
        return None;
    }
    // Whatever still looks at the source must see the same bytes.
    let lingering: ModRef = old.accesses.iter().filter(|access| is_later(access.0)).map(|access| access.1).collect();
    let is_written = new.accesses.iter().any(|access| access.1.contains(ModRef::WRITE));
    let lingers = old.accesses.iter().any(|access| is_later(access.0));
    if lingers && (is_written || lingering.contains(ModRef::WRITE)) {
        return None;
    }
    if flow.cyclic[block] {
        // The source must start afresh in each round, when the target is done with.
        let &[start] = &old.starts[..] else { return None };
        let mut accesses = old.accesses.iter().chain(&new.accesses).map(|access| access.0).chain([inst]);
        if f.parent(start) != block || !accesses.all(|access| f.parent(access) == block && order[access] > order[start])
        {
            return None;
        }
    }
    // The one object lives from the start of the source to the end of the target.
    let keeps_markers = !lingers
        && old.starts.iter().any(|&start| flow.dominators.dominates(f.parent(start), block))
        && !old.starts.iter().any(|&start| is_later(start))
        && new.ends.iter().all(|&end| is_later(end) && flow.dominators.dominates(block, f.parent(end)));
    let is_marked = !old.starts.is_empty() && !new.starts.is_empty();
    if !keeps_markers && is_marked && size > MAX_UNMARKED_SIZE {
        return None;
    }
    for marker in old.ends {
        // An end that can be reached without the copy precedes no use of the target.
        if !keeps_markers || !is_later(marker) || flow.dominators.dominates(block, f.parent(marker)) {
            f.body.erase(marker);
        }
    }
    for marker in new.starts {
        f.body.erase(marker);
    }
    if !keeps_markers {
        for &marker in old.starts.iter().chain(&new.ends) {
            f.body.erase(marker);
        }
    }
    for &(access, _) in old.accesses.iter().chain(&new.accesses) {
        for kind in crate::ir::ALIAS_KINDS {
            f.body.set_attachment(access, kind, None);
        }
        if f[access].op.call().is_some() {
            forget_memory(f, access);
        }
        f.body.set_attachment(access, MdKind::INVARIANT_GROUP, None);
        f.body.set_attachment(access, MdKind::INVARIANT_LOAD, None);
    }
    let needed = f.known_align(copy.source).max(f.known_align(copy.target));
    let (kept, dropped) = if order[source] < order[target] { (source, target) } else { (target, source) };
    if let Op::Alloca { align, .. } = &mut f.body[kept].op {
        *align = needed;
    }
    f.body.erase(inst);
    f.replace(dropped, kept.into());
    Some(())
}
