//! Keeps a memory location in a register for the length of a loop: loaded before it, and stored after it if it may be.

use super::Motion;
use crate::analysis::alias::Tags;
use crate::ir::locations;
use crate::ir::ssa::SsaVariable;
use crate::passes::loops::share_alias_tags;
use crate::prelude::*;

const PROMOTED: Stat = Stat("licm", "Number of load and store promotions");
const LOADS: Stat = Stat("licm", "Number of load-only promotions");

/// The loads and stores of one place.
struct Group {
    pointer: Value,
    ty: Type,
    members: Vec<Inst>,
    access: Access,
    /// Whether the stores go to the exits. Otherwise they stay, and only the loads go.
    moves_stores: bool,
    /// Whether the alias tags of the members hold of a store at an exit, and of a load before the loop.
    tags_hold: [bool; 2],
}

fn is_store(f: &Func, inst: Inst) -> bool {
    matches!(f[inst].op, Op::Store(_))
}

impl Motion<'_> {
    /// `certain` has the accesses that run whenever the loop is entered.
    pub(super) fn promote_all(&self, f: &mut Func, certain: &[Inst]) -> bool {
        let stores = self.accesses(f).into_iter().flatten().filter(|&inst| is_store(f, inst));
        let targets =
            distinct(stores.filter_map(|store| f.accessed(store)).filter(|target| self.is_invariant(f, target.0)));
        let mut has_promoted = false;
        for (pointer, ty) in targets {
            if let Some(group) = self.group(f, pointer, ty, certain) {
                self.promote(f, &group);
                has_promoted = true;
            }
        }
        has_promoted
    }

    fn group(&self, f: &Func, pointer: Value, ty: Type, certain: &[Inst]) -> Option<Group> {
        let is_member = |inst: &Inst| {
            matches!(f[*inst].op, Op::Load(access) | Op::Store(access) if is_unordered(access))
                && f.accessed(*inst) == Some((pointer, ty))
        };
        let (members, others): (Vec<Inst>, Vec<Inst>) = self.accesses(f)?.partition(is_member);
        let access_of = |inst: Inst| f[inst].op.access().expect("it is a load or a store");
        let model = access_of(*members.first()?);
        if members.iter().any(|&inst| Access { align: model.align, ..access_of(inst) } != model) {
            return None;
        }
        let precedes_exits =
            |inst| self.border.exits.iter().all(|&exit| self.dominators.dominates(f.parent(inst), exit));
        let sure_store = members
            .iter()
            .copied()
            .find(|&inst| is_store(f, inst) && (certain.contains(&inst) || precedes_exits(inst)));
        let always_stores = sure_store.is_some();
        let certain = || members.iter().copied().filter(|inst| certain.contains(inst));

        // The tags of an access that may never run say nothing of what else is at its address.
        let witness = sure_store.or_else(|| certain().next());
        let mut location = self.location(f, witness.unwrap_or(members[0]))?;
        if witness.is_none() {
            location.tags = Tags::default();
        }
        // A store with other tags may meet accesses that the witness is told apart from.
        let is_told_apart = |member: Inst, other: Inst| {
            self.location(f, member)
                .is_some_and(|own| own.tags == location.tags || self.aliases.effect_on(f, other, &own).is_empty())
        };
        let mut is_read = false;
        for &other in &others {
            let mut effect = self.aliases.effect_on(f, other, &location);
            if effect.is_empty() && witness.is_some() && !members.iter().all(|&member| is_told_apart(member, other)) {
                effect = f.memory_effect(other);
            }
            if effect.contains(ModRef::WRITE) {
                return None;
            }
            is_read |= !effect.is_empty();
        }

        // A store may be added only where one was certain, or where nobody else can see it.
        let object = f.underlying_object(pointer);
        let is_private =
            self.aliases.is_private(f, object) && (!matches!(object, Value::Arg(_)) || f.is_frame_object(object));
        let is_writable =
            || f.is_frame_object(object) || (f.value_has(object, AttrKind::Writable) && pointer == object);
        let may_store = is_private || always_stores || (self.options.is_single_threaded && is_writable());
        let survives_unwinding =
            !is_private && !f.is_frame_object(object) && !f.value_has(object, AttrKind::DeadOnUnwind);
        let may_unwind = || self.loops.insts(f, self.id).into_iter().any(|inst| f.may_throw(inst));
        let has_plain_tags = always_stores || location.tags == Tags::default();
        let moves_stores = may_store
            && has_plain_tags
            && !is_read
            && !self.border.exits.is_empty()
            && !(survives_unwinding && may_unwind());

        let least = members.iter().map(|&inst| access_of(inst).align).min();
        let align = certain().map(|inst| access_of(inst).align).max().or(least)?;
        let may_load = certain().next().is_some() || f.can_load(pointer, ty, align);
        let has_load = members.iter().any(|&inst| !is_store(f, inst));
        // The first load finds the memory as it was, which may be of another type unless a load was certain.
        let tags_hold = [always_stores, certain().any(|inst| !is_store(f, inst))];
        let access = Access { align, ..model };
        (may_load && (moves_stores || has_load)).then_some(Group {
            pointer,
            ty,
            members,
            access,
            moves_stores,
            tags_hold,
        })
    }

    fn promote(&self, f: &mut Func, group: &Group) {
        let &Group { pointer, ty, ref members, access, moves_stores, tags_hold } = group;
        let end = f.end(self.preheader);
        let initial = f.before(end).load(ty, pointer, access);
        f.body.set_attachment(initial, MdKind::DBG, None);
        let name = f.module.as_global(pointer).map_or(f.name(pointer), |id| f.module.globals[id].name());
        f.named(initial, [name, b".promoted"].concat());
        let stores: List<Inst> = members.iter().copied().filter(|&inst| is_store(f, inst)).collect();
        let definitions = stores.iter().map(|&store| (f.parent(store), f.operand(store, 0)));
        let last = members[members.len() - 1];
        let model = if is_store(f, last) { f.operand(last, 0) } else { last.into() };
        let mut variable = SsaVariable::new(ty, f.name(model), definitions.chain([(self.preheader, initial.into())]));
        let mut location = f.attachment(stores[0], MdKind::DBG);
        for &store in &stores[1..] {
            location = location
                .zip(f.attachment(store, MdKind::DBG))
                .and_then(|(a, b)| locations::merged(&mut f.module.ctx, a, b));
        }
        let mut added = List::new();
        for &exit in self.border.exits.iter().filter(|_| moves_stores) {
            let (value, first) = (variable.at_start(f, exit), f.insertion_point(exit).expect("the exits have room"));
            let store = f.before(first).store(value, pointer, access);
            f.body.set_attachment(store, MdKind::DBG, location);
            added.push(store);
        }
        for &inst in added.iter().filter(|_| tags_hold[0]).chain(Some(&initial).filter(|_| tags_hold[1])) {
            share_alias_tags(f, inst, members);
            self.brief_scopes.leave(f, inst);
        }

        // All values are found before any load is replaced, since a stored value may itself be one of the loads.
        let mut values = FxHashMap::default();
        let mut stored = None;
        for &inst in members {
            let block = f.parent(inst);
            match stored.filter(|&(home, _)| home == block) {
                _ if is_store(f, inst) => stored = Some((block, f.operand(inst, 0))),
                Some((_, value)) => _ = values.insert(Value::from(inst), value),
                None => _ = values.insert(inst.into(), variable.at_start(f, block)),
            }
        }
        for &inst in members.iter().filter(|inst| moves_stores || !stores.contains(inst)) {
            let chain = std::iter::successors(Some(Value::from(inst)), |value| values.get(value).copied());
            f.replace(inst, chain.take(members.len() + 1).last().expect("it has a start"));
        }
        let leaving = added.iter().filter_map(|&store| f.operand(store, 0).as_inst());
        for inst in distinct(leaving.filter(|&inst| !self.is_invariant(f, inst.into()))) {
            self.border.close(f, inst);
        }
        f.erase_if_dead([initial.into()]);
        f.count(if moves_stores { PROMOTED } else { LOADS });
    }
}
