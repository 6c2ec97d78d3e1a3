//! Keeps flags, attributes and metadata true when instructions are merged or moved.

use flint_ir::{DebugRecord, MetaValue, RecordKind};

use crate::analysis::range::Range;
use crate::prelude::*;

/// Metadata whose breach gives poison, and so stays true wherever the instruction runs.
const POISON_KINDS: [MdKind; 3] = [MdKind::RANGE, MdKind::NONNULL, MdKind::ALIGN];
/// Metadata that describes the memory which an instruction touches.
pub(crate) const ALIAS_KINDS: [MdKind; 3] = [MdKind::TBAA, MdKind::ALIAS_SCOPE, MdKind::NOALIAS];

impl Func<'_> {
    pub(crate) fn retain_metadata(&mut self, inst: Inst, keep: impl Fn(MdKind) -> bool) {
        if !self.attachments(inst).iter().all(|attachment| keep(attachment.0)) {
            let kept: List<_> =
                self.attachments(inst).iter().copied().filter(|attachment| keep(attachment.0)).collect();
            self.body.set_attachments(inst, &kept);
        }
    }

    pub(crate) fn copy_metadata(&mut self, to: Inst, from: Inst, kinds: &[MdKind]) {
        for &kind in kinds {
            self.body.set_attachment(to, kind, self.attachment(from, kind));
        }
    }

    /// Drops what was only true under the conditions that an instruction is now hoisted past.
    pub(crate) fn prepare_to_speculate(&mut self, inst: Inst) {
        let selects = self[inst].op == Op::Select;
        self.retain_metadata(inst, |kind| {
            POISON_KINDS.contains(&kind)
                || [MdKind::ANNOTATION, MdKind::FPMATH].contains(&kind)
                || (selects && kind == MdKind::PROF)
        });
        self.edit_call_attributes(inst, |ctx, data| {
            use AttrKind::{Dereferenceable, DereferenceableOrNull, NoUndef};
            for set in data.params.iter_mut().chain([&mut data.ret]) {
                *set = ctx.retain_attrs(*set, |a| {
                    !matches!(a.kind(), Some(NoUndef | Dereferenceable | DereferenceableOrNull))
                });
            }
        });
    }

    /// Drops whatever makes an instruction's result poison for operands that are not.
    pub(crate) fn drop_poison_sources(&mut self, inst: Inst) {
        self.body[inst].flags &= Flags::FAST - Flags::NNAN - Flags::NINF;
        self.retain_metadata(inst, |kind| !POISON_KINDS.contains(&kind));
        self.edit_call_attributes(inst, |ctx, data| {
            use AttrKind::{Align, NoFpClass, NonNull, Range};
            data.ret = ctx.retain_attrs(data.ret, |a| !matches!(a.kind(), Some(Range | NonNull | Align | NoFpClass)));
        });
    }

    /// Weakens `kept` so that it can also stand for `dropped`. It `moves` if it will run where it did not.
    pub(crate) fn merge_promises(&mut self, kept: Inst, dropped: Inst, moves: bool) {
        let flags = self[dropped].flags;
        self.body[kept].flags &= flags;
        let defined = !moves && self.attachment(kept, MdKind::NOUNDEF).is_some();
        for (kind, ours) in List::from(self.attachments(kept)) {
            let theirs = self.attachment(dropped, kind);
            let merged = match kind {
                _ if theirs == Some(ours) => continue,
                MdKind::DBG => Some(ours).filter(|_| !moves || self[kept].op.call().is_some()),
                MdKind::RANGE | MdKind::NONNULL | MdKind::ALIGN if defined => continue,
                MdKind::RANGE => theirs.and_then(|theirs| self.joined_range(ours, theirs)),
                MdKind::ALIGN | MdKind::DEREFERENCEABLE | MdKind::DEREFERENCEABLE_OR_NULL
                    if moves || kind == MdKind::ALIGN =>
                {
                    let number = |node| self.ctx().md_as_int(self.ctx().md_operand(node, 0)?)?.to_u64();
                    theirs.map(|theirs| std::cmp::min_by_key(ours, theirs, |&node| number(node)))
                }
                MdKind::INVARIANT_GROUP => continue,
                MdKind::NOUNDEF | MdKind::INVARIANT_LOAD | MdKind::NONTEMPORAL | MdKind::PROF if !moves => continue,
                MdKind::DEREFERENCEABLE | MdKind::DEREFERENCEABLE_OR_NULL => continue,
                MdKind::TBAA | MdKind::ALIAS_SCOPE | MdKind::NOALIAS if !moves => continue,
                _ => None,
            };
            self.body.set_attachment(kept, kind, merged);
        }
        if let (Some(ours), Some(theirs)) = (self[kept].op.call(), self[dropped].op.call())
            && ours.attrs != theirs.attrs
        {
            let theirs = self.ctx().attr_list_data(theirs.attrs).clone();
            self.edit_call_attributes(kept, |ctx, data| {
                let others = [theirs.function, theirs.ret].into_iter().chain((0..).map(|index| theirs.param(index)));
                for (set, other) in [&mut data.function, &mut data.ret].into_iter().chain(&mut data.params).zip(others)
                {
                    let other = ctx.attrs(other).to_vec();
                    *set = ctx.retain_attrs(*set, |attribute| other.contains(attribute));
                }
            });
        }
    }

    fn joined_range(&mut self, a: Metadata, b: Metadata) -> Option<Metadata> {
        let joined = Range::from_metadata(self.ctx(), a)?.union(Range::from_metadata(self.ctx(), b)?);
        let (low, high) = joined.bounds()?;
        let bounds = [low, high].map(|bound| self.module.ctx.md_int(bound));
        Some(self.module.ctx.md_tuple(&bounds))
    }

    /// The `!prof` weights of a branch, switch or select.
    pub(crate) fn branch_weights(&self, inst: Inst) -> Option<Vec<u64>> {
        let (ctx, node) = (self.ctx(), self.attachment(inst, MdKind::PROF)?);
        let weights = ctx.md_fields(node).iter().filter_map(|field| ctx.md_as_int(field.md()?)?.to_u64());
        (ctx.md_as_string(ctx.md_operand(node, 0)?)? == b"branch_weights").then(|| weights.collect())
    }

    pub(crate) fn set_branch_weights(&mut self, inst: Inst, weights: Option<Vec<u64>>) {
        let ctx = &mut self.module.ctx;
        let node = weights.map(|weights| {
            let excess = 32_u32.saturating_sub(weights.iter().max().map_or(64, |max| max.leading_zeros()));
            let mut operands = vec![ctx.md_string(b"branch_weights")];
            operands.extend(weights.iter().map(|weight| ctx.md_int(Int::new(32, weight >> excess))));
            ctx.md_tuple(&operands)
        });
        self.body.set_attachment(inst, MdKind::PROF, node);
    }

    /// Swaps the two choices of a conditional branch or a select, with their weights.
    pub(crate) fn swap_choices(&mut self, inst: Inst) {
        let (then, otherwise) = (self.operand(inst, 1), self.operand(inst, 2));
        self.body.set_operand(inst, 1, otherwise);
        self.body.set_operand(inst, 2, then);
        if let Some(weights) = self.branch_weights(inst) {
            self.set_branch_weights(inst, Some(weights.into_iter().rev().collect()));
        }
    }

    /// Removes the `#dbg_declare` records of the values that pass `wanted`, and returns them by value.
    pub(crate) fn take_declarations(&mut self, wanted: impl Fn(Value) -> bool) -> FxHashMap<Value, Vec<DebugRecord>> {
        let mut found = FxHashMap::<_, Vec<_>>::default();
        for inst in self.all_insts().take_while(|_| self.has_debug_records()).collect::<Vec<_>>() {
            for record in self.body.take_debug_records(inst) {
                match self.meta(record.operands[0]).values() {
                    &[value] if record.kind == RecordKind::Declare && wanted(value) => {
                        found.entry(value).or_default().push(record);
                    }
                    _ => self.body.add_debug_record(inst, record),
                }
            }
        }
        found
    }

    /// Records before `inst` that the variable of a declaration now has this value.
    pub(crate) fn describe_value(&mut self, declaration: &DebugRecord, value: Value, inst: Inst) {
        let mut record = DebugRecord { kind: RecordKind::Value, ..declaration.clone() };
        record.operands[0] = self.body.add_meta(MetaValue::Value(value));
        self.body.add_debug_record(inst, record);
    }
}
