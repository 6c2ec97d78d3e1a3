//! Rewrites the metadata of inlined code: its source locations, and its alias scopes.

use flint_ir::debug_info::{FieldName, NodeKind};
use flint_ir::{DebugRecord, MetadataKind, RecordKind};

use crate::facts::scopes::{Renewal, SCOPE_KINDS, members};
use crate::prelude::*;

pub(super) struct Renamer {
    /// A distinct copy of the call's location, which every inlined one ends in.
    site: Option<Metadata>,
    /// The call's own alias scopes, which hold for all that it did.
    scopes: [(MdKind, Option<Metadata>); 2],
    renamed: FxHashMap<Metadata, Metadata>,
    /// Fresh scopes for the callee's, which tell apart only the accesses of one call.
    pub(super) renewal: Renewal,
}

impl Renamer {
    pub(super) fn new(f: &mut Func, call: Inst) -> Renamer {
        let node = f.attachment(call, MdKind::DBG).and_then(|location| f.ctx().md_node(location)).cloned();
        let site = node
            .map(|node| f.module.ctx.intern_metadata(MetadataKind::Node(flint_ir::Node { distinct: true, ..node })));
        let scopes = SCOPE_KINDS.map(|kind| (kind, f.attachment(call, kind)));
        Renamer { site, scopes, renamed: FxHashMap::default(), renewal: Renewal::default() }
    }

    /// A location of the callee as seen from the caller. Without a location for the call, there is none.
    fn location(&mut self, ctx: &mut Context, location: Metadata) -> Option<Metadata> {
        let chain = std::iter::successors(Some(location), |&inner| ctx.md_node(inner)?.get(FieldName::InlinedAt).md());
        chain.take(1 << 10).collect::<List<_>>().into_iter().rev().try_fold(self.site?, |outer, inner| {
            let mut node = ctx.md_node(inner)?.clone();
            node.set(FieldName::InlinedAt, Some(outer).into());
            Some(*self.renamed.entry(inner).or_insert_with(|| ctx.intern_metadata(MetadataKind::Node(node))))
        })
    }

    pub(super) fn copy_attachments(&mut self, f: &mut Func, copy: Inst, attachments: &[(MdKind, Metadata)]) {
        f.body.set_attachments(copy, attachments);
        f.filter_metadata(copy, Change::Clone);
        let own = f.attachment(copy, MdKind::DBG).and_then(|location| self.location(&mut f.module.ctx, location));
        let fallback = self.site.filter(|_| f[copy].op.call().is_some());
        f.body.set_attachment(copy, MdKind::DBG, own.or(fallback));
        // The locations in a loop's node would name the wrong function.
        let hints = f.attachment(copy, MdKind::LOOP).and_then(|node| without_locations(&mut f.module.ctx, node));
        f.body.set_attachment(copy, MdKind::LOOP, hints);
        self.renewal.rename_in(f, copy, None);
        for (kind, inherited) in self.scopes {
            let Some(inherited) = inherited.filter(|_| f.touches_memory(copy)) else { continue };
            let lists = f.attachment(copy, kind).into_iter().chain([inherited]);
            let all: Vec<Metadata> = lists.flat_map(|list| members(f.ctx(), list)).collect();
            let list = f.module.ctx.md_tuple(&all);
            f.body.set_attachment(copy, kind, Some(list));
        }
    }

    pub(super) fn add_record(&mut self, f: &mut Func, copy: Inst, record: DebugRecord) {
        let location = record.location.md().and_then(|location| self.location(&mut f.module.ctx, location));
        if location.is_some() && record.kind != RecordKind::Assign {
            f.body.add_debug_record(copy, DebugRecord { location: location.into(), ..record });
        }
    }
}

/// A loop's node less its source locations, unless nothing else is in it.
fn without_locations(ctx: &mut Context, node: Metadata) -> Option<Metadata> {
    let mut copy = ctx.md_node(node)?.clone();
    let is_location =
        |field: &flint_ir::Field| field.md().and_then(|part| ctx.md_node_kind(part)) == Some(NodeKind::Location);
    let mut fields: Vec<_> = copy.fields.iter().copied().filter(|field| !is_location(field)).collect();
    if fields.len() == copy.fields.len() || fields.len() <= 1 {
        return (fields.len() == copy.fields.len()).then_some(node);
    }
    let new = ctx.reserve_metadata();
    fields[0] = Some(new).into();
    copy.fields = fields.into();
    ctx.define_metadata(new, flint_ir::MetadataKind::Node(copy));
    Some(new)
}
