//! Finds what a load will read, by walking back from it within a budget.

use super::address::Address;
use super::alias::{Aliases, Location};
use crate::prelude::*;

/// A search ends at a block that more edges lead to.
const MAX_PREDECESSORS: usize = 64;

/// Where the bytes of a load are to be had.
#[derive(Clone, Copy)]
pub(crate) enum Source {
    /// At an offset in a value that was stored or loaded.
    Value(Value, u64),
    /// Each is this byte.
    Fill(Value),
}

impl Source {
    /// The loaded value, built at the cursor if it takes a conversion.
    pub(crate) fn materialize(self, f: &mut Func, ty: Type) -> Value {
        match self {
            Source::Value(value, _) if f.ty(value) == ty => value,
            Source::Value(value, offset) => f.extract_bytes(value, offset, ty),
            Source::Fill(byte) if f.is_undef(byte) => f.undef(ty),
            Source::Fill(byte) if f.is_zero(byte) => f.zero(ty),
            Source::Fill(byte) => f.repeat_byte(byte, ty),
        }
    }
}

impl Func<'_> {
    /// Whether memory that `earlier` has just accessed needs no store to give it the type of this tag.
    pub(crate) fn leaves_type(&self, earlier: Inst, tag: Option<Metadata>) -> bool {
        let own = self.attachment(earlier, MdKind::TBAA);
        // What is written without a tag may be read with any. A load without one learns nothing of the type.
        own == tag || (own.is_none() && !matches!(self[earlier].op, Op::Load(_)))
    }
}

pub(crate) enum Dependence {
    Found(Source),
    /// Something may have changed the bytes, or the budget ran out.
    Blocked,
    /// The start of the block was reached.
    Open,
}

/// A search on behalf of one unordered load.
pub(crate) struct LoadQuery<'a> {
    aliases: &'a Aliases,
    pub(crate) location: Location,
    /// What that is in.
    object: Value,
    ty: Type,
    atomic: bool,
    invariant: bool,
    /// For a store: its type tag, which the memory must have already for the store to be idle.
    stored_type: Option<Option<Metadata>>,
    /// How many more instructions may be looked at.
    budget: u32,
}

impl<'a> LoadQuery<'a> {
    pub(crate) fn new(f: &Func, aliases: &'a Aliases, load: Inst, budget: u32) -> Option<Self> {
        let Op::Load(access) = f[load].op else { return None };
        if !is_unordered(access) {
            return None;
        }
        let location = Location::of(f, load)?;
        let invariant = f.attachment(load, MdKind::INVARIANT_LOAD).is_some();
        Some(LoadQuery {
            aliases,
            object: f.underlying_object(location.address.base),
            location,
            ty: f[load].ty,
            atomic: !access.is_plain(),
            invariant,
            stored_type: None,
            budget,
        })
    }

    /// A search for what a plain store is about to overwrite.
    pub(crate) fn before_store(
        f: &Func,
        aliases: &'a Aliases,
        store: Inst,
        location: &Location,
        budget: u32,
    ) -> Option<Self> {
        let (_, ty) = f.accessed(store).filter(|_| f[store].op.access().is_some_and(Access::is_plain))?;
        // A store of another type on the way does not rule out the same address: this one would change it back.
        let mut location = location.clone();
        let stored_type = Some(location.tags.tbaa.take());
        let object = f.underlying_object(location.address.base);
        Some(LoadQuery { aliases, location, object, ty, atomic: false, invariant: false, stored_type, budget })
    }

    /// The same search, as if the load had another address.
    pub(crate) fn through(mut self, f: &Func, pointer: Value) -> Self {
        self.location.address = Address::of(f, pointer);
        self.object = f.underlying_object(self.location.address.base);
        self
    }

    /// Whether the search has used up its budget.
    pub(crate) fn is_exhausted(&self) -> bool {
        self.budget == 0
    }

    /// Walks back from `last`, which is included, to the start of its block.
    pub(crate) fn scan(&mut self, f: &mut Func, last: Option<Inst>) -> Dependence {
        let mut next = last;
        while let Some(inst) = next.filter(|&inst| !matches!(f[inst].op, Op::Phi)) {
            next = f.previous_inst(inst);
            self.budget = self.budget.saturating_sub(1);
            if self.budget == 0 {
                return Dependence::Blocked;
            } else if self.location.address.base != inst.into() && !f.touches_memory(inst) {
                continue;
            } else if let Some(source) = self.provided_by(f, inst) {
                let changes_type = self.stored_type.is_some_and(|tag| !f.leaves_type(inst, tag));
                return if changes_type { Dependence::Blocked } else { Dependence::Found(source) };
            }
            let is_release = matches!(f[inst].op, Op::Fence(flint_ir::Ordering::Release, _));
            let orders_atomics =
                self.atomic && f[inst].op.access().is_some_and(|a| a.ordering > flint_ir::Ordering::Unordered);
            if !self.invariant && !is_release && (orders_atomics || self.aliases.may_modify(f, inst, &self.location)) {
                return Dependence::Blocked;
            }
        }
        Dependence::Open
    }

    fn provided_by(&self, f: &mut Func, inst: Inst) -> Option<Source> {
        let base = self.location.address.base;
        let marks_base = f.intrinsic(inst) == Some(Intrinsic::LifetimeStart) && f.call_args(inst) == [base];
        if base == inst.into() || marks_base {
            let zeroed = !marks_base && f.starts_zeroed(inst)?;
            return Some(Source::Fill(if zeroed { f.zero(Type::I8) } else { f.undef(Type::I8) }));
        }
        if let Op::Load(access) | Op::Store(access) = f[inst].op {
            let value = if f[inst].ty == Type::VOID { f.operand(inst, 0) } else { inst.into() };
            // Most accesses are to another object, which shows sooner than the rest of their address.
            if f.underlying_object(f.accessed(inst)?.0) != self.object {
                return None;
            }
            let other = self.aliases.location(f, inst)?;
            let offset = u64::try_from(self.location.address.distance_from(&other.address)?).ok()?;
            if !f.knowledge().aliases.basic && !self.aliases.may_alias(f, &other, &self.location) {
                return None;
            }
            let (ty, strong_enough) = (f.ty(value), !self.atomic || access.ordering != flint_ir::Ordering::NotAtomic);
            if !strong_enough || (offset == 0 && ty == self.ty) {
                return strong_enough.then_some(Source::Value(value, 0));
            }
            let inside = offset.checked_add(self.location.size.exact()?)? <= f.fixed_size(ty)?;
            if let Some(constant) = value.as_const().filter(|_| inside) {
                let part = crate::simplify::read_constant(f, constant, offset, self.ty);
                if let Some(part) = part {
                    return Some(Source::Value(part.into(), 0));
                }
            }
            return (inside && f.is_bit_container(ty) && f.is_bit_container(self.ty))
                .then_some(Source::Value(value, offset));
        }
        let write = f.as_block_write(inst).filter(|write| !write.volatile && !self.atomic)?;
        let offset = self.location.offset_within(&Location::of_argument(f, inst, 0))?;
        if write.copies {
            return Some(Source::Value(crate::simplify::load_constant(f, write.source, offset, self.ty)?, 0));
        }
        let any_type = f.is_zero(write.source) && !matches!(f.ctx().type_kind(self.ty), TypeKind::Target { .. });
        (any_type || f.is_bit_container(self.ty)).then_some(Source::Fill(write.source))
    }

    /// For a load with nothing in its way in its own block: what ends each path to it, by the block where it does.
    /// `None` for a block means that the value is unknown there. The search is abandoned if it gets too wide.
    pub(crate) fn scan_predecessors(
        &mut self,
        f: &mut Func,
        cfg: &DominatorTree,
        block: Block,
    ) -> Option<Vec<(Block, Option<Source>)>> {
        self.aliases.leave_round(f, &mut self.location);
        // Translating through phis gives few addresses, so a block names its own by a number.
        let mut addresses: List<Address> = smallvec![self.location.address.clone()];
        let mut visited = FxHashMap::<Block, usize>::with_capacity_and_hasher(28, Default::default());
        let mut ends = Vec::new();
        let mut pending: SmallVec<[(Block, usize); 16]> = smallvec![(block, 0)];
        while let Some((open, address)) = pending.pop() {
            let mut edges = SmallVec::<[(Block, usize); 8]>::new();
            for from in f.predecessors(open).take(MAX_PREDECESSORS + 1) {
                edges.push((from, address));
            }
            self.budget = self.budget.saturating_sub(edges.len() as u32);
            let is_usable =
                (1..=MAX_PREDECESSORS).contains(&edges.len()) && translate(f, open, &mut edges, &mut addresses);
            // A block stands for one address only, or the phis that join the values would mix two locations up.
            let agrees =
                |&(from, address): &(Block, usize)| visited.get(&from).is_none_or(|&earlier| earlier == address);
            if !is_usable || !edges.iter().all(agrees) {
                if open == block {
                    return None;
                }
                ends.push((open, None));
                continue;
            }
            for (from, address) in edges {
                if !cfg.contains(from) || visited.insert(from, address).is_some() {
                    continue;
                }
                if self.location.address != addresses[address] {
                    self.location.address = addresses[address].clone();
                    self.object = f.underlying_object(self.location.address.base);
                }
                match self.scan(f, f.last_inst(from)) {
                    Dependence::Found(source) => ends.push((from, Some(source))),
                    Dependence::Open if from != block => pending.push((from, address)),
                    Dependence::Open | Dependence::Blocked => ends.push((from, None)),
                }
            }
        }
        Some(ends)
    }
}

/// Renumbers the address on each edge into a block to what it is in the predecessor, if that can be said for all.
fn translate(f: &Func, block: Block, edges: &mut [(Block, usize)], addresses: &mut List<Address>) -> bool {
    for (from, number) in edges {
        if addresses[*number].inputs().all(|input| f.home(input) != Some(block)) {
            return true;
        }
        let Some(moved) = addresses[*number].on_edge(f, *from, block) else { return false };
        match addresses.iter().position(|known| known.distance_from(&moved) == Some(0)) {
            Some(known) => {
                addresses[known].meet(&moved);
                *number = known;
            }
            None => {
                *number = addresses.len();
                addresses.push(moved);
            }
        }
    }
    true
}
