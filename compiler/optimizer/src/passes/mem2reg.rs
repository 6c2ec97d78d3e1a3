//! `mem2reg`: turns `alloca`s that are only loaded and stored into SSA values, all in one walk of the function.

use flint_ir::DebugRecord;

use crate::analysis::frontiers::frontiers;
use crate::ir::locations::{self, declared_bits, expression};
use crate::prelude::*;

/// `DW_OP_deref`
const OP_DEREF: u64 = 0x06;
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
    let only_describes = |inst| f.is_lifetime_marker(inst) || f.intrinsic(inst) == Some(Intrinsic::Assume);
    only_describes(user) || (is_alias && f.users(user).all(only_describes))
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
    /// The source location of the store that gave it that value.
    location: Option<Metadata>,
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
        promoter.slots.push(Slot { alloca, value, location: None, declarations, phis: Vec::new() });
        f.count(PROMOTED);
    }
    let cfg = f.cfg();
    let dominators = f.dominators();
    promoter.place_phis(f, &cfg, &dominators);
    promoter.rename(f);
    for &alloca in allocas {
        drop_users(f, alloca);
    }
    promoter.finish_phis(f, &cfg, &dominators);
    allocas.iter().for_each(|&alloca| f.discard(alloca));
}

/// Removes what still uses a promoted slot: its markers, and accesses in unreachable code.
fn drop_users(f: &mut Func, pointer: Inst) {
    while let Some(used) = { f.uses(pointer).next() } {
        if f.intrinsic(used.user) == Some(Intrinsic::Assume) {
            ignore_bundle(f, used);
            continue;
        }
        if is_marker(f, used.user) {
            drop_users(f, used.user);
        }
        f.discard(used.user);
    }
}

/// Frees an operand of an assumption, by making its bundle one that says nothing.
pub(super) fn ignore_bundle(f: &mut Func, used: flint_ir::Use) {
    let (ignore, poison) = (f.module.ctx.symbol(b"ignore"), f.poison(f.ty(f.operand(used.user, used.index))));
    let mut start = 1 + f.call_args(used.user).len();
    let call = f.body[used.user].op.call_mut().expect("an assumption is a call");
    let mut tags = f.module.ctx.bundle_tags(call.bundles).to_vec();
    for (tag, count) in &mut tags {
        if (start..start + *count as usize).contains(&used.index) {
            *tag = ignore;
        }
        start += *count as usize;
    }
    f.module.ctx.set_bundles(call, &tags);
    f.body.set_operand(used.user, used.index, poison);
}

impl Slot {
    /// Records that its variables have a new value, or an unknown one where the value is not the whole variable.
    fn describe(&self, f: &mut Func, value: Value, inst: Inst) {
        for record in &self.declarations {
            let is_whole = match (declared_bits(f, record), expression(f, record)) {
                (Some((bits, _)), _) => {
                    f.fixed_size(f.ty(value)).is_none_or(|_| 8 * f.ctx().size_of(f.ty(value)) >= bits.end - bits.start)
                }
                (None, []) => f.int(f.operand(self.alloca, 0)).is_some_and(|count| count.is_one()),
                // What follows a dereference computes an address, and would be taken to compute the value.
                (None, [first, _, ..]) => first.int() != OP_DEREF,
                (None, [_]) => true,
            };
            // Where paths join, the stores on them have already said that it is unknown.
            if is_whole || f.operands(inst).get(1) == Some(&self.alloca.into()) {
                let value = if is_whole { value } else { f.poison(f.ty(value)) };
                f.describe_value(record, value, inst);
            }
        }
    }
}

impl Promoter {
    /// The slot that an instruction loads or stores.
    fn accessed(&self, f: &Func, inst: Inst) -> Option<usize> {
        let pointer = f.accessed(inst)?.0.as_inst().filter(|&pointer| !f[pointer].op.is_phi())?;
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
        let mut undo: Vec<(usize, Value, Option<Metadata>)> = Vec::new();
        let mut edges = vec![(f.entry(), f.entry(), 0)];
        while let Some((from, block, mark)) = edges.pop() {
            for (slot, value, location) in undo.drain(mark..).rev() {
                (self.slots[slot].value, self.slots[slot].location) = (value, location);
            }
            let first_visit = !std::mem::replace(&mut visited[block], true);
            let mut next = f.first_inst(block);
            while let Some(inst) = next.filter(|&inst| first_visit || f[inst].op.is_phi()) {
                next = f.next_inst(inst);
                let (slot, value, location) = match (f[inst].op, self.slot_of[inst], self.accessed(f, inst)) {
                    (Op::Phi, Some(slot), _) => {
                        f.body.push_operands(inst, &[self.slots[slot].value, from.into()]);
                        let mut location = self.slots[slot].location;
                        if !first_visit && location != f.attachment(inst, MdKind::DBG) {
                            let both = location.zip(f.attachment(inst, MdKind::DBG));
                            location = both.and_then(|(a, b)| locations::merged(&mut f.module.ctx, a, b));
                        }
                        f.body.set_attachment(inst, MdKind::DBG, location);
                        (slot, inst.into(), location)
                    }
                    (Op::Store(_), _, Some(slot)) => {
                        let (value, location) = (f.operand(inst, 0), f.attachment(inst, MdKind::DBG));
                        self.slots[slot].describe(f, value, inst);
                        f.body.erase(inst);
                        (slot, value, location)
                    }
                    (Op::Load(_), _, Some(slot)) => {
                        keep_promises(f, inst, self.slots[slot].value);
                        f.replace(inst, self.slots[slot].value);
                        continue;
                    }
                    _ => continue,
                };
                undo.push((slot, self.slots[slot].value, self.slots[slot].location));
                (self.slots[slot].value, self.slots[slot].location) = (value, location);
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
                    slot.describe(f, phi.into(), first);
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
