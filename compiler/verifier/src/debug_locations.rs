//! How debug info is tied to code: subprograms, locations and records.

use flint_ir::debug_info::FieldName::{InlinedAt, Scope};
use flint_ir::debug_info::NodeKind;
use flint_ir::{Block, Inst, Intrinsic, MdKind, Metadata, Op, RecordKind, Value};

use crate::report::Subject;
use crate::{Checked, Verifier};

impl Verifier<'_> {
    pub(crate) fn subprogram_attachment(&mut self, node: Metadata, repeats: bool) -> Checked {
        let (id, distinct) = (self.function, self.ctx.md_node(node).is_some_and(|node| node.distinct));
        if self.module.globals[id].is_declaration() {
            check!(self, !distinct, "function declaration may only have a unique !dbg attachment", id);
            return Ok(());
        }
        check!(self, !repeats, "function must have a single !dbg attachment", id, node);
        check!(
            self,
            self.ctx.md_node_kind(node) == Some(NodeKind::Subprogram),
            "function !dbg attachment must be a subprogram",
            id,
            node
        );
        check!(self, distinct, "function definition may only have a distinct !dbg attachment", id);
        check!(
            self,
            *self.subprogram_owners.entry(node).or_insert(id) == id,
            "DISubprogram attached to more than one function",
            node,
            id
        );
        Ok(())
    }

    /// Where following one field from node to node ends.
    fn outermost(&self, start: Metadata, next: impl Fn(&flint_ir::Node) -> Option<Metadata>) -> Metadata {
        let chain = std::iter::successors(Some(start), |&node| next(self.ctx.md_node(node)?));
        chain.take(self.ctx.metadata_count()).last().unwrap_or(start)
    }

    /// The subprogram that a location, variable or label is in.
    fn subprogram_of(&self, node: Metadata) -> Metadata {
        self.outermost(node, |node| node.get(Scope).md().filter(|_| node.kind != NodeKind::Subprogram))
    }

    pub(crate) fn debug_locations(&mut self) {
        let body = self.body;
        let subprogram = self.module.globals[self.function].attachment(MdKind::DBG);
        let has_any = |&inst: &Inst| {
            subprogram.is_some() || !body.attachments(inst).is_empty() || !body.debug_records(inst).is_empty()
        };
        for inst in body.all_insts().filter(has_any) {
            self.debug_info(|v| v.location(inst, subprogram));
            for (at, record) in body.debug_records(inst).iter().enumerate() {
                let nodes = record.operands.iter().filter_map(|&operand| body.as_metadata(Value::Meta(operand)));
                for node in nodes.chain(record.location.md()) {
                    self.metadata(node);
                }
                self.debug_info(|v| v.record(inst, at));
            }
        }
    }

    fn location(&mut self, inst: Inst, subprogram: Option<Metadata>) -> Checked {
        let (ctx, body) = (self.ctx, self.body);
        if let Some(id) = body.attachment(inst, MdKind::DI_ASSIGN_ID) {
            check!(
                self,
                ctx.md_node_kind(id) == Some(NodeKind::AssignId),
                "!DIAssignID attachment must be a DIAssignID",
                inst,
                id
            );
            check!(self, self.may_assign(inst), "!DIAssignID attached to unexpected instruction kind", inst, id);
        }
        if let Some(hints) = body.attachment(inst, MdKind::LOOP).filter(|_| subprogram.is_some()) {
            for location in ctx.md_fields(hints).iter().filter_map(|field| field.md()) {
                if ctx.md_node_kind(location) == Some(NodeKind::Location) {
                    self.location_in(subprogram, inst, location)?;
                }
            }
        }
        let Some(location) = body.attachment(inst, MdKind::DBG) else {
            let callee =
                body.callee(inst).and_then(|callee| self.module.as_global(callee)).map(|id| &self.module.globals[id]);
            let inlinable = callee.is_some_and(|callee| {
                callee.body().is_some() && !callee.linkage.is_interposable() && callee.attachment(MdKind::DBG).is_some()
            });
            check!(
                self,
                subprogram.is_none() || !inlinable,
                "inlinable function call in a function with debug info must have a !dbg location",
                inst
            );
            return Ok(());
        };
        check!(
            self,
            ctx.md_node_kind(location) == Some(NodeKind::Location),
            "invalid !dbg metadata attachment",
            inst,
            location
        );
        self.location_in(subprogram, inst, location)
    }

    /// Whether an instruction can give a variable its place or its value.
    fn may_assign(&self, inst: Inst) -> bool {
        let intrinsic: Option<Intrinsic> = self.body.callee(inst).and_then(|callee| self.module.as_intrinsic(callee));
        matches!(self.body[inst].op, Op::Alloca { .. } | Op::Store(_)) || intrinsic.is_some()
    }

    fn location_in(&mut self, subprogram: Option<Metadata>, inst: Inst, location: Metadata) -> Checked {
        let ctx = self.ctx;
        let scope = ctx.md_node(location).and_then(|node| ctx.md_node_kind(node.get(Scope).md()?));
        check!(
            self,
            subprogram.is_none() || scope.is_some_and(NodeKind::is_local_scope),
            "DILocation's scope must be a DILocalScope",
            inst,
            location
        );
        let actual = self.subprogram_of(self.outermost(location, |node| node.get(InlinedAt).md()));
        check!(
            self,
            subprogram.is_none_or(|own| own == actual),
            "!dbg attachment points at wrong subprogram for function",
            subprogram,
            self.function,
            inst,
            location
        );
        Ok(())
    }

    fn record(&mut self, inst: Inst, at: usize) -> Checked {
        let (ctx, body, function) = (self.ctx, self.body, self.function);
        let (record, shown) = (&body.debug_records(inst)[at], Subject::Record(inst, at));
        let block: Block = body.block_of(inst).expect("the instruction is in the body");
        let node = |index: usize| body.as_metadata(Value::Meta(record.operands[index]));
        let is = |node: Option<Metadata>, kind| node.and_then(|node| ctx.md_node_kind(node)) == Some(kind);
        let (what, described) =
            if record.kind == RecordKind::Label { ("label", node(0)) } else { ("variable", node(1)) };
        if record.kind == RecordKind::Label {
            check!(self, is(described, NodeKind::Label), "invalid #dbg_label intrinsic variable", shown, described);
        } else {
            let located = node(0).is_none_or(|node| ctx.md_node(node).is_some_and(|node| node.fields.is_empty()));
            check!(self, located, "invalid #dbg record address/value", shown, node(0));
            check!(self, is(described, NodeKind::LocalVariable), "invalid #dbg record variable", shown, described);
            check!(self, is(node(2), NodeKind::Expression), "invalid #dbg record expression", shown, node(2));
        }
        if record.kind == RecordKind::Assign {
            check!(self, is(node(3), NodeKind::AssignId), "invalid #dbg_assign DIAssignID", shown, node(3));
            check!(self, is(node(5), NodeKind::Expression), "invalid #dbg_assign address expression", shown, node(5));
        }
        check!(
            self,
            is(record.location.md(), NodeKind::Location),
            "invalid #dbg record DILocation",
            shown,
            record.location,
            block,
            function
        );
        let [own, located] = [described, record.location.md()].map(|node| node.map(|node| self.subprogram_of(node)));
        check!(
            self,
            own == located,
            "mismatched subprogram between #dbg record {what} and DILocation",
            shown,
            block,
            function,
            described,
            own,
            record.location,
            located
        );
        match (described, record.kind) {
            (Some(variable), kind) if kind != RecordKind::Label => self.fragment(variable, node(2), shown),
            _ => Ok(()),
        }
    }
}
