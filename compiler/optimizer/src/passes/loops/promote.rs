//! Keeps a memory location in a register for the length of a loop: loaded before it and stored after it.

use super::licm::Motion;
use crate::analysis::alias::Tags;
use crate::ir::ALIAS_KINDS;
use crate::ir::ssa::SsaVariable;
use crate::prelude::*;

const PROMOTED: Stat = Stat("licm", "Number of load and store promotions");

pub(super) fn run(f: &mut Func, motion: &Motion) -> bool {
    let stores = motion.accesses(f).into_iter().flatten().filter(|&inst| matches!(f[inst].op, Op::Store(_)));
    let targets =
        distinct(stores.filter_map(|store| f.accessed(store)).filter(|target| motion.is_invariant(f, target.0)));
    targets.into_iter().filter(|&(pointer, ty)| promote(f, motion, pointer, ty).is_some()).count() > 0
}

fn promote(f: &mut Func, motion: &Motion, pointer: Value, ty: Type) -> Option<()> {
    let is_member = |inst: &Inst| {
        matches!(f[*inst].op, Op::Load(access) | Op::Store(access) if access.is_plain())
            && f.accessed(*inst) == Some((pointer, ty))
    };
    let (members, others): (Vec<Inst>, Vec<Inst>) = motion.accesses(f)?.partition(is_member);
    let is_store = |inst: Inst| matches!(f[inst].op, Op::Store(_));
    let precedes_exits =
        |inst| motion.border.exits.iter().all(|&exit| motion.dominators.dominates(f.parent(inst), exit));
    let always_stores =
        members.iter().any(|&inst| is_store(inst) && (motion.certain.contains(&inst) || precedes_exits(inst)));

    // The tags of a store that may never run say nothing of what else is at its address.
    let mut location = motion.location(f, *members.first()?)?;
    let same_tags = members.iter().all(|&inst| motion.location(f, inst).is_some_and(|own| own.tags == location.tags));
    let tags_hold = same_tags && always_stores;
    if !tags_hold {
        location.tags = Tags::default();
    }
    if !others.iter().all(|&other| motion.aliases.effect_on(f, other, &location).is_empty()) {
        return None;
    }

    // A store may be added only where one was certain, or where nobody else can see it.
    let object = f.underlying_object(pointer);
    let is_private = motion.aliases.is_private(f, object) && !matches!(object, Value::Arg(_));
    let certain = || members.iter().copied().filter(|inst| motion.certain.contains(inst));
    let may_store = is_private || always_stores;
    let aligns = members.iter().filter_map(|&inst| Some(f[inst].op.access()?.align));
    let align = certain().filter_map(|inst| Some(f[inst].op.access()?.align)).max().or(aligns.min())?;
    let may_load = certain().next().is_some() || f.can_load(pointer, ty, align);
    let may_unwind = motion.loops.insts(f, motion.id).into_iter().any(|inst| f.may_throw(inst));
    (may_store
        && may_load
        && !motion.border.exits.is_empty()
        && (!may_unwind || is_private || f.is_frame_object(object)))
    .then_some(())?;

    let (access, end) = (Access::plain(align), f.end(motion.preheader));
    let initial = f.before(end).load(ty, pointer, access);
    f.named_after(initial, pointer, ".promoted");
    let mut added = vec![initial];
    let stores = members
        .iter()
        .filter(|&&inst| matches!(f[inst].op, Op::Store(_)))
        .map(|&store| (f.parent(store), f.operand(store, 0)));
    let mut variable = SsaVariable::new(ty, f.name(members[0]), stores.chain([(motion.preheader, initial.into())]));
    for &exit in &motion.border.exits {
        let (value, first) = (variable.at_start(f, exit), f.insertion_point(exit)?);
        added.push(f.before(first).store(value, pointer, access));
    }
    if tags_hold {
        // The first load finds the memory as it was, which may be of another type unless a load was certain.
        let loads_first = members.iter().any(|inst| motion.certain.contains(inst) && f[*inst].ty != Type::VOID);
        for &inst in &added[usize::from(!loads_first)..] {
            f.copy_metadata(inst, members[0], &ALIAS_KINDS);
            motion.brief_scopes.leave(f, inst);
        }
    }

    // All values are found before any load is replaced, since a stored value may itself be one of the loads.
    let mut values = FxHashMap::default();
    let mut stored = None;
    for &inst in &members {
        let block = f.parent(inst);
        match stored.filter(|&(home, _)| home == block) {
            _ if f[inst].ty == Type::VOID => stored = Some((block, f.operand(inst, 0))),
            Some((_, value)) => _ = values.insert(Value::from(inst), value),
            None => _ = values.insert(inst.into(), variable.at_start(f, block)),
        }
    }
    for &inst in &members {
        let last = std::iter::successors(Some(Value::from(inst)), |value| values.get(value).copied())
            .take(members.len() + 1)
            .last();
        f.replace(inst, last?);
    }
    let leaving = added[1..]
        .iter()
        .filter_map(|&store| f.operand(store, 0).as_inst())
        .filter(|&inst| !motion.is_invariant(f, inst.into()));
    for inst in distinct(leaving) {
        motion.border.close(f, inst);
    }
    f.erase_if_dead([initial.into()]);
    f.count(PROMOTED);
    Some(())
}
