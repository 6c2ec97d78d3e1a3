//! Reads and writes metadata: branch weights and debug records. What a change does to it is in [`crate::facts`].

use flint_ir::{DebugRecord, MetaValue, RecordKind};

use crate::prelude::*;

/// Metadata that describes the memory which an instruction touches.
pub(crate) const ALIAS_KINDS: [MdKind; 3] = [MdKind::TBAA, MdKind::ALIAS_SCOPE, MdKind::NOALIAS];

impl Func<'_> {
    pub(crate) fn copy_metadata(&mut self, to: Inst, from: Inst, kinds: &[MdKind]) {
        for &kind in kinds {
            self.body.set_attachment(to, kind, self.attachment(from, kind));
        }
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
        // The line is that of the declaration, where nothing happens now.
        record.location =
            record.location.md().and_then(|at| super::locations::without_line(&mut self.module.ctx, at)).into();
        record.operands[0] = self.body.add_meta(MetaValue::Value(value));
        self.body.add_debug_record(inst, record);
    }
}
