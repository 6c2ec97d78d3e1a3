//! Keeps attributes, flags and metadata true when code is cloned, merged, moved or given other operands.
//!
//! Each of them is a claim that someone made about one instruction at one place. A pass that changes the place or
//! the instruction must not leave a claim behind that has become false, because a later pass will act on it. So no
//! pass decides that for itself: it names the [`Change`] through a method here, and [`table`] says what survives.

pub(crate) mod inlining;
mod joins;
pub(crate) mod scopes;
mod table;

use flint_ir::{AttrListData, AttrSet, MemoryEffects, MemoryLocation};
pub(crate) use table::Change;
use table::{Fate, Nature, poison_flags};

use crate::analysis::range::Range;
use crate::ir::calls::edit_attributes;
use crate::prelude::*;

/// The attributes that make a call the call that it is, each with the position of its set in the list.
pub(crate) type Interface = Vec<(usize, Attribute)>;

/// The nature of one attribute of a set.
fn nature_in(ctx: &Context, set: AttrSet, attribute: &Attribute) -> Nature {
    // The alignment of an argument that is passed in memory says where it is put.
    if attribute.kind() == Some(AttrKind::Align) && ctx.attrs(set).iter().any(|a| matches!(a, Attribute::Type(..))) {
        return Nature::Interface;
    }
    table::of_attribute(ctx, attribute).0
}

/// The attributes of a set that pass `keep`.
fn filtered(ctx: &mut Context, set: AttrSet, keep: impl Fn(&Attribute, Nature) -> bool) -> AttrSet {
    let all = ctx.attrs(set);
    let kept: Vec<Attribute> = all.iter().filter(|&a| keep(a, nature_in(ctx, set, a))).cloned().collect();
    if kept.len() == all.len() { set } else { ctx.attr_set(&kept) }
}

/// The strongest attribute like `ours` that also follows from a set.
fn meet_attribute(ours: &Attribute, others: &[Attribute]) -> Option<Attribute> {
    use AttrKind::{Align, Dereferenceable, DereferenceableOrNull, NoFpClass};
    let theirs =
        others.iter().find(|&theirs| theirs == ours || (ours.kind().is_some() && theirs.kind() == ours.kind()))?;
    match (ours, theirs) {
        _ if ours == theirs => Some(ours.clone()),
        (&Attribute::Int(kind @ (Align | Dereferenceable | DereferenceableOrNull), a), &Attribute::Int(_, b)) => {
            Some(Attribute::Int(kind, a.min(b)))
        }
        (&Attribute::Int(NoFpClass, a), &Attribute::Int(_, b)) if a & b != 0 => Some(Attribute::Int(NoFpClass, a & b)),
        (Attribute::Ranges(AttrKind::Range, a), Attribute::Ranges(_, b)) => {
            let joined = Range::half_open(&a[0].0, &a[0].1)?.union(Range::half_open(&b[0].0, &b[0].1)?);
            Some(Attribute::Ranges(AttrKind::Range, Box::new([joined.bounds()?])))
        }
        _ => None,
    }
}

/// Lets a function or a call do to other memory what it did to that of its arguments.
fn widen_argument_memory(ctx: &mut Context, data: &mut AttrListData) {
    let effects = ctx.attr_memory(data.function);
    let widened = effects.union(MemoryEffects::only(MemoryLocation::Other, effects.at(MemoryLocation::Arguments)));
    set_effects(ctx, data, widened);
}

/// Lets a function or a call do through its arguments what it did to other memory, since a pointer has become one.
pub(crate) fn widen_to_arguments(ctx: &mut Context, data: &mut AttrListData) {
    let effects = ctx.attr_memory(data.function);
    let reached = effects.at(MemoryLocation::Other) | effects.at(MemoryLocation::Errno);
    set_effects(ctx, data, effects.union(MemoryEffects::only(MemoryLocation::Arguments, reached)));
}

/// Drops what a function or a call says of the value of one argument.
pub(crate) fn forget_parameter(ctx: &mut Context, data: &mut AttrListData, index: usize) {
    if let Some(set) = data.params.get_mut(index) {
        *set = filtered(ctx, *set, |_, nature| nature.fate(Change::Substitute) == Fate::Keep);
    }
}

/// Whether the breach of an attribute gives poison.
pub(crate) fn is_poison_source(ctx: &Context, attribute: &Attribute) -> bool {
    table::of_attribute(ctx, attribute).0 == Nature::Poison
}

fn set_effects(ctx: &mut Context, data: &mut AttrListData, effects: MemoryEffects) {
    if effects == MemoryEffects::ANY {
        data.function = ctx.without_attr(data.function, AttrKind::Memory);
    } else {
        data.function = ctx.with_attr(data.function, Attribute::memory(effects));
    }
}

impl Func<'_> {
    fn retain_natures(&mut self, inst: Inst, keep: impl Fn(Nature) -> bool) {
        let stays = |&(kind, _): &(MdKind, Metadata)| keep(table::of_metadata(self.ctx(), kind));
        if !self.attachments(inst).iter().all(stays) {
            let kept: List<_> = self.attachments(inst).iter().copied().filter(stays).collect();
            self.body.set_attachments(inst, &kept);
        }
    }

    /// Drops the metadata that does not survive a change to one instruction.
    pub(crate) fn filter_metadata(&mut self, inst: Inst, change: Change) {
        self.retain_natures(inst, |nature| nature.fate(change) == Fate::Keep);
    }

    /// A copy of an instruction, not yet in a block. Whoever repeats code must also renew its [`scopes`].
    pub(crate) fn clone_inst(&mut self, inst: Inst) -> Inst {
        let copy = self.body.duplicate(inst);
        self.filter_metadata(copy, Change::Clone);
        copy
    }

    /// Drops what was only true under the conditions that an instruction is now hoisted past.
    pub(crate) fn prepare_to_speculate(&mut self, inst: Inst) {
        // The weights of a select are about its condition, and not about its place.
        let weights = self.attachment(inst, MdKind::PROF).filter(|_| self[inst].op == Op::Select);
        self.filter_metadata(inst, Change::Speculate);
        self.body.set_attachment(inst, MdKind::PROF, weights);
        self.edit_call_attributes(inst, |ctx, data| {
            for set in data.params.iter_mut().chain([&mut data.ret, &mut data.function]) {
                *set = filtered(ctx, *set, |_, nature| nature.fate(Change::Speculate) == Fate::Keep);
            }
        });
    }

    /// Gives an instruction another operand, for which its result is the same.
    pub(crate) fn substitute_operand(&mut self, inst: Inst, index: usize, value: Value) {
        self.body.set_operand(inst, index, value);
        if let Some(argument) = index.checked_sub(1) {
            self.edit_call_attributes(inst, |ctx, data| forget_parameter(ctx, data, argument));
        }
    }

    /// Puts a constant in place of a parameter, and says whether calls to this function need [`Self::widen_call`].
    pub(crate) fn substitute_parameter(&mut self, parameter: Value, constant: Constant) -> bool {
        let is_address = self.ctx().is_ptr(self.ctx().scalar_type(self.ty(parameter)));
        let leaves_arguments = is_address && !self.is_unused(parameter);
        self.body.replace_all_uses(parameter, constant);
        if leaves_arguments {
            edit_attributes(self.module, self.id, widen_argument_memory);
        }
        leaves_arguments
    }

    /// Corrects a call to a function that now reaches directly what it reached through a parameter.
    pub(crate) fn widen_call(&mut self, call: Inst) {
        self.edit_call_attributes(call, widen_argument_memory);
    }

    /// Whether a flag, an attribute or metadata can make an instruction's result poison for operands that are not.
    pub(crate) fn has_poison_sources(&self, inst: Inst) -> bool {
        let ctx = self.ctx();
        let is_source = |attribute| is_poison_source(ctx, attribute);
        self[inst].flags.intersects(poison_flags())
            || self.attachments(inst).iter().any(|&(kind, _)| table::of_metadata(ctx, kind) == Nature::Poison)
            || self.call_attributes(inst).flat_map(AttrListData::sets).any(|set| ctx.attrs(set).iter().any(is_source))
    }

    /// Drops whatever makes an instruction's result poison for operands that are not.
    pub(crate) fn drop_poison_sources(&mut self, inst: Inst) {
        self.body[inst].flags -= poison_flags();
        self.retain_natures(inst, |nature| nature != Nature::Poison);
        self.edit_call_attributes(inst, |ctx, data| {
            for set in data.params.iter_mut().chain([&mut data.ret]) {
                *set = filtered(ctx, *set, |_, nature| nature != Nature::Poison);
            }
        });
    }

    /// What must be equal in the attributes of two calls for one to stand for the other.
    pub(crate) fn interface(&self, call: &flint_ir::Call) -> Interface {
        let (ctx, mut interface) = (self.ctx(), Interface::new());
        for (position, set) in ctx.attr_list_data(call.attrs).sets().enumerate() {
            for attribute in ctx.attrs(set) {
                if nature_in(ctx, set, attribute) == Nature::Interface {
                    interface.push((position, attribute.clone()));
                }
            }
        }
        interface
    }

    /// Weakens `kept` so that it can also stand for `dropped`, by [`Change::Absorb`] or [`Change::Merge`].
    pub(crate) fn merge_promises(&mut self, kept: Inst, dropped: Inst, change: Change) {
        debug_assert!(matches!(change, Change::Absorb | Change::Merge));
        let flags = self[dropped].flags;
        self.body[kept].flags &= flags;
        self.merge_metadata(kept, dropped, change);
        self.merge_attributes(kept, dropped);
    }

    fn merge_metadata(&mut self, kept: Inst, dropped: Inst, change: Change) {
        // Where poison would be undefined behaviour, the facts that could make it are known to be true.
        let is_defined = change == Change::Absorb && self.attachment(kept, MdKind::NOUNDEF).is_some();
        for (kind, ours) in List::from(self.attachments(kept)) {
            let nature = table::of_metadata(self.ctx(), kind);
            let merged = match nature.fate(change) {
                Fate::Keep => continue,
                Fate::Meet if nature == Nature::Poison && is_defined => continue,
                // The verifier wants a location on every call that could be inlined.
                Fate::Meet if kind == MdKind::DBG && self[kept].op.call().is_some() => {
                    self.attachment(dropped, kind).and_then(|theirs| self.meet(kind, ours, theirs)).or(Some(ours))
                }
                // One call now runs as often as both did.
                Fate::Meet if kind == MdKind::PROF && matches!(self[kept].op, Op::Call(_)) => {
                    let counts = self.branch_weights(kept).zip(self.branch_weights(dropped));
                    self.set_branch_weights(kept, counts.map(|(a, b)| vec![a.iter().chain(&b).sum()]));
                    continue;
                }
                Fate::Meet => self.attachment(dropped, kind).and_then(|theirs| self.meet(kind, ours, theirs)),
                Fate::Drop => None,
            };
            self.body.set_attachment(kept, kind, merged);
        }
    }

    /// The strongest metadata of a kind that follows from each of two.
    fn meet(&mut self, kind: MdKind, ours: Metadata, theirs: Metadata) -> Option<Metadata> {
        match kind {
            _ if ours == theirs => Some(ours),
            MdKind::DBG => crate::ir::locations::merged(&mut self.module.ctx, ours, theirs),
            MdKind::RANGE => {
                let joined = Range::from_metadata(self.ctx(), ours)?.union(Range::from_metadata(self.ctx(), theirs)?);
                let (low, high) = joined.bounds()?;
                let bounds = [low, high].map(|bound| self.module.ctx.md_int(bound));
                Some(self.module.ctx.md_tuple(&bounds))
            }
            MdKind::ALIGN | MdKind::DEREFERENCEABLE | MdKind::DEREFERENCEABLE_OR_NULL => {
                let number = |node| self.ctx().md_as_int(self.ctx().md_operand(node, 0)?)?.to_u64();
                Some(std::cmp::min_by_key(ours, theirs, |&node| number(node)))
            }
            _ => None,
        }
    }

    /// Keeps what the attributes of both calls say. Their interfaces are equal, so those stay.
    fn merge_attributes(&mut self, kept: Inst, dropped: Inst) {
        let (Some(ours), Some(theirs)) = (self[kept].op.call(), self[dropped].op.call()) else { return };
        debug_assert_eq!(self.interface(ours), self.interface(theirs));
        if ours.attrs != theirs.attrs {
            let theirs = self.ctx().attr_list_data(theirs.attrs).clone();
            self.edit_call_attributes(kept, |ctx, data| {
                let others = [theirs.function, theirs.ret].into_iter().chain((0..).map(|index| theirs.param(index)));
                let sets = [&mut data.function, &mut data.ret].into_iter().chain(&mut data.params);
                for (set, other) in sets.zip(others) {
                    let other = ctx.attrs(other).to_vec();
                    let met: Vec<Attribute> =
                        ctx.attrs(*set).iter().filter_map(|ours| meet_attribute(ours, &other)).collect();
                    *set = ctx.attr_set(&met);
                }
            });
        }
        // Equal calls may have their first two arguments the other way round.
        if let ([a, b, ..], [c, d, ..]) = (self.call_args(kept), self.call_args(dropped))
            && a != c
            && (a, b) == (d, c)
        {
            for index in 0..2 {
                self.edit_call_attributes(kept, |ctx, data| forget_parameter(ctx, data, index));
            }
        }
    }
}
