//! `mem2reg`: turns `alloca`s that are only loaded and stored into SSA values, all in one walk of the function.

use flint_ir::DebugRecord;

use crate::analysis::frontiers::frontiers;
use crate::prelude::*;

const PROMOTED: Stat = Stat("mem2reg", "Number of alloca's promoted");
const PHIS: Stat = Stat("mem2reg", "Number of PHI nodes inserted");

pub(crate) fn run(f: &mut Func) {
    // Promoting a slot that held the address of another can make that one promotable.
    loop {
        let allocas: Vec<Inst> = f.insts(f.entry()).filter(|&inst| is_promotable(f, inst)).collect();
        if allocas.is_empty() {
            return;
        }
        promote(f, &allocas);
    }
}

/// A use that says something about an object without touching it, and can be dropped with it.
fn is_marker(f: &Func, user: Inst) -> bool {
    let is_alias = matches!(f[user].op, Op::Cast(BitCast | AddrSpaceCast) | Op::Gep(_));
    f.is_lifetime_marker(user) || (is_alias && f.users(user).all(|user| f.is_lifetime_marker(user)))
}

/// The type that every access to an `alloca` has, if it can be promoted.
fn slot_type(f: &Func, alloca: Inst) -> Option<Type> {
    let Op::Alloca { ty, swifterror: false, inalloca: false, .. } = f[alloca].op else { return None };
    let mut accessed = None;
    let fits = f.uses(alloca).all(|used| match (f[used.user].op, used.index) {
        (Op::Load(access), _) | (Op::Store(access), 1) => {
            let ty = f.accessed(used.user).map(|accessed| accessed.1);
            !access.volatile && *accessed.get_or_insert(ty) == ty
        }
        _ => is_marker(f, used.user),
    });
    fits.then(|| accessed.flatten().unwrap_or(ty))
}

pub(crate) fn is_promotable(f: &Func, alloca: Inst) -> bool {
    slot_type(f, alloca).is_some()
}

/// How many levels of the dominator tree have no need of a phi, because a store at or below them dominates each load.
fn levels_without_phis(dominators: &DominatorTree, stores: &[Block], exposed: &[Block]) -> u32 {
    let mut accesses: List<_> =
        exposed.iter().map(|&block| (block, false)).chain(stores.iter().map(|&block| (block, true))).collect();
    accesses.sort_unstable_by_key(|&(block, is_store)| (dominators.position(block), is_store));
    let (mut above, mut levels) = (List::<Block>::new(), u32::MAX);
    for (block, is_store) in accesses {
        while above.last().is_some_and(|&store| !dominators.dominates(store, block)) {
            above.pop();
        }
        if is_store {
            above.push(block);
        } else {
            levels = levels.min(above.last().map_or(0, |&store| dominators.depth(store) + 1));
        }
    }
    levels
}

struct Slot {
    alloca: Inst,
    /// Its value at the point that the walk has reached.
    value: Value,
    declarations: Vec<DebugRecord>,
    phis: Vec<Inst>,
}

struct Promoter {
    slots: Vec<Slot>,
    /// The slot that an `alloca` is, or that a new phi belongs to.
    slot_of: SideTable<Inst, Option<usize>>,
}

/// Promotes `alloca`s for which [`is_promotable`] holds.
pub(crate) fn promote(f: &mut Func, allocas: &[Inst]) {
    let mut promoter = Promoter { slots: Vec::new(), slot_of: SideTable::new() };
    allocas.iter().enumerate().for_each(|(index, &alloca)| promoter.slot_of[alloca] = Some(index));
    let mut declarations =
        f.take_declarations(|value| value.as_inst().is_some_and(|inst| promoter.slot_of[inst].is_some()));
    for &alloca in allocas {
        let value = f.undef(slot_type(f, alloca).unwrap_or(Type::I8));
        let declarations = declarations.remove(&alloca.into()).unwrap_or_default();
        promoter.slots.push(Slot { alloca, value, declarations, phis: Vec::new() });
        f.count(PROMOTED);
    }
    let cfg = f.cfg();
    let dominators = f.dominators();
    promoter.place_phis(f, &cfg, &dominators);
    promoter.rename(f);
    for &alloca in allocas {
        while let Some(user) = { f.users(alloca).next() } {
            f.users(user)
                .filter(|_| is_marker(f, user))
                .collect::<List<_>>()
                .into_iter()
                .for_each(|marker| f.discard(marker));
            f.discard(user);
        }
    }
    promoter.finish_phis(f, &cfg, &dominators);
    allocas.iter().for_each(|&alloca| f.discard(alloca));
}

impl Promoter {
    /// The slot that an instruction loads or stores.
    fn accessed(&self, f: &Func, inst: Inst) -> Option<usize> {
        let pointer = f.accessed(inst)?.0.as_inst().filter(|&pointer| f[pointer].op != Op::Phi)?;
        self.slot_of[pointer]
    }

    fn place_phis(&mut self, f: &mut Func, cfg: &Cfg, dominators: &DominatorTree) {
        // For each slot, the blocks that store to it, and those that load it before any store of their own.
        let mut accesses = vec![(List::<Block>::new(), List::<Block>::new()); self.slots.len()];
        for &block in cfg.reverse_postorder() {
            for (inst, slot) in f.insts(block).filter_map(|inst| Some((inst, self.accessed(f, inst)?))) {
                let (stores, exposed) = &mut accesses[slot];
                if stores.last() != Some(&block) {
                    if matches!(f[inst].op, Op::Store(_)) { stores } else { exposed }.push(block);
                }
            }
        }
        let frontiers = frontiers(dominators, |block| cfg.predecessors(block));
        let mut has_phi = SideTable::filled(f.block_count(), usize::MAX);
        for (index, (mut pending, exposed)) in accesses.into_iter().enumerate() {
            let levels = levels_without_phis(dominators, &pending, &exposed);
            while let Some(block) = pending.pop() {
                for &join in frontiers[block].iter().take_while(|&&join| dominators.depth(join) >= levels) {
                    if std::mem::replace(&mut has_phi[join], index) != index {
                        let phi = f.phi(join, f.ty(self.slots[index].value), []);
                        self.slot_of[phi] = Some(index);
                        self.slots[index].phis.push(phi);
                        pending.push(join);
                    }
                }
            }
        }
    }

    /// Walks the edges depth first, which also gives phis the order of operands that LLVM's have.
    fn rename(&mut self, f: &mut Func) {
        let mut visited = SideTable::filled(f.block_count(), false);
        let mut undo: Vec<(usize, Value)> = Vec::new();
        let mut edges = vec![(f.entry(), f.entry(), 0)];
        while let Some((from, block, mark)) = edges.pop() {
            undo.drain(mark..).rev().for_each(|(slot, value)| self.slots[slot].value = value);
            let first_visit = !std::mem::replace(&mut visited[block], true);
            let mut next = f.first_inst(block);
            while let Some(inst) = next.filter(|&inst| first_visit || f[inst].op == Op::Phi) {
                next = f.next_inst(inst);
                let (slot, value) = match (f[inst].op, self.slot_of[inst], self.accessed(f, inst)) {
                    (Op::Phi, Some(slot), _) => {
                        f.body.push_operands(inst, &[self.slots[slot].value, from.into()]);
                        (slot, inst.into())
                    }
                    (Op::Store(_), _, Some(slot)) => {
                        let value = f.operand(inst, 0);
                        self.slots[slot].declarations.iter().for_each(|record| f.describe_value(record, value, inst));
                        f.body.erase(inst);
                        (slot, value)
                    }
                    (Op::Load(_), _, Some(slot)) => {
                        keep_promises(f, inst, self.slots[slot].value);
                        f.replace(inst, self.slots[slot].value);
                        continue;
                    }
                    _ => continue,
                };
                undo.push((slot, std::mem::replace(&mut self.slots[slot].value, value)));
            }
            if first_visit {
                edges.extend(f.successors(block).rev().map(|successor| (block, successor, undo.len())));
            }
        }
    }

    /// Removes the phis that no load needed, names the rest in the order of their blocks, and simplifies them.
    fn finish_phis(&mut self, f: &mut Func, cfg: &Cfg, dominators: &DominatorTree) {
        let ours = |inst: Inst| self.slot_of[inst].is_some();
        let all = self.slots.iter().flat_map(|slot| slot.phis.iter().copied());
        let mut pending: Vec<Inst> = all.filter(|&phi| f.users(phi).any(|user| !ours(user))).collect();
        let mut live = FxHashSet::default();
        while let Some(phi) = pending.pop() {
            if live.insert(phi) {
                pending
                    .extend(f.operands(phi).iter().filter_map(|operand| operand.as_inst()).filter(|&inst| ours(inst)));
            }
        }
        let mut order = SideTable::filled(f.block_count(), 0);
        f.blocks().enumerate().for_each(|(index, block)| order[block] = index);
        for slot in &mut self.slots {
            slot.phis.extract_if(.., |phi| !live.contains(phi)).for_each(|phi| f.discard(phi));
            slot.phis.sort_by_key(|&phi| order[f.parent(phi)]);
            for (version, &phi) in slot.phis.iter().enumerate() {
                let (block, poison) = (f.parent(phi), f.poison(f[phi].ty));
                f.named_after(phi, slot.alloca, &format!(".{version}"));
                for &from in cfg.predecessors(block).iter().filter(|&&from| !cfg.is_reachable(from)) {
                    f.body.push_operands(phi, &[poison, from.into()]);
                }
                if let Some(first) = f.insertion_point(block).filter(|_| !slot.declarations.is_empty()) {
                    slot.declarations.iter().for_each(|record| f.describe_value(record, phi.into(), first));
                }
                pending.push(phi);
                f.count(PHIS);
            }
        }
        while let Some(phi) = pending.pop() {
            if f.is_live(phi)
                && let Some(value) = crate::simplify::simplify_phi(f, phi, Some(dominators))
            {
                pending.extend(f.users(phi).filter(|user| live.contains(user)));
                f.replace(phi, value);
            }
        }
    }
}

/// Keeps what `!nonnull` and `!noundef` said of a load that is about to be replaced, as an assumption.
fn keep_promises(f: &mut Func, load: Inst, value: Value) {
    if f.attachment(load, MdKind::NOUNDEF).is_none() {
        return;
    }
    f.before(load);
    if f.is_undef(value) {
        // A store to poison marks the path as unreachable without changing the blocks.
        let nowhere = f.poison(Type::PTR);
        f.store(Constant::TRUE.into(), nowhere, Access::plain(Align::ONE));
    } else if f.attachment(load, MdKind::NONNULL).is_some() && !f.is_non_null(value) {
        let null = f.zero(f.ty(value));
        let condition = f.icmp(Ne, value, null);
        f.call_intrinsic(Intrinsic::Assume, Type::VOID, &[condition]);
        f.session.has_assumptions = true;
    }
}
