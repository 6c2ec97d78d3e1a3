//! Rewrites the metadata of inlined code: its source locations, and its alias scopes.

use flint_ir::debug_info::{FieldName, NodeKind};
use flint_ir::{DebugRecord, MetadataKind, RecordKind};

use crate::facts::scopes::{Renewal, SCOPE_KINDS, members};
use crate::ir::calls::attributes_of;
use crate::prelude::*;

pub(super) struct Renamer {
    /// A distinct copy of the call's location, which every inlined one ends in.
    site: Option<Metadata>,
    /// The call's own alias scopes, which hold for all that it did.
    scopes: [(MdKind, Option<Metadata>); 2],
    /// Whether the caller has no debug information, so that the callee's locations can stay as they are.
    keeps_locations: bool,
    /// The call's own location, if the caller wants that on all inlined code.
    flat_location: Option<Metadata>,
    /// The call's access groups, which all its accesses are in.
    groups: Option<Metadata>,
    renamed: FxHashMap<Metadata, Metadata>,
    /// Fresh scopes for the callee's, which tell apart only the accesses of one call.
    pub(super) renewal: Renewal,
}

impl Renamer {
    pub(super) fn new(f: &mut Func, call: Inst, has_frame: bool) -> Renamer {
        let node = f.attachment(call, MdKind::DBG).and_then(|location| f.ctx().md_node(location)).cloned();
        let site = node
            .map(|node| f.module.ctx.intern_metadata(MetadataKind::Node(flint_ir::Node { distinct: true, ..node })));
        let scopes = SCOPE_KINDS.map(|kind| (kind, f.attachment(call, kind)));
        let keeps_locations = site.is_none() && f.module.globals[f.id].attachment(MdKind::DBG).is_none();
        let is_flat = |_: &Metadata| {
            f.ctx().attr_string(attributes_of(f.module, f.id).function, "no-inline-line-tables").is_some()
        };
        let flat_location = f.attachment(call, MdKind::DBG).filter(is_flat);
        // Slots that move to the caller's frame would be shared by the rounds of a parallel loop.
        let groups = f.attachment(call, MdKind::ACCESS_GROUP).filter(|_| !has_frame);
        Renamer {
            site,
            scopes,
            keeps_locations,
            flat_location,
            groups,
            renamed: FxHashMap::default(),
            renewal: Renewal::default(),
        }
    }

    /// A location of the callee as seen from the caller.
    fn location(&mut self, ctx: &mut Context, location: Metadata) -> Option<Metadata> {
        if self.keeps_locations || self.flat_location.is_some() {
            return self.flat_location.or(Some(location));
        }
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
        let flat = self.flat_location.filter(|_| !f.is_alloca(copy.into()));
        let fallback = self.site.filter(|_| f[copy].op.call().is_some());
        f.body.set_attachment(copy, MdKind::DBG, own.or(flat).or(fallback));
        let hints = f.attachment(copy, MdKind::LOOP).and_then(|node| self.loop_node(&mut f.module.ctx, node));
        f.body.set_attachment(copy, MdKind::LOOP, hints);
        if let Some(inherited) = self.groups.filter(|_| f.touches_memory(copy)) {
            let own = f.attachment(copy, MdKind::ACCESS_GROUP);
            let groups = own.map_or(inherited, |own| united_groups(&mut f.module.ctx, [own, inherited]));
            f.body.set_attachment(copy, MdKind::ACCESS_GROUP, Some(groups));
        }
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
        if location.is_some() && self.flat_location.is_none() && record.kind != RecordKind::Assign {
            f.body.add_debug_record(copy, DebugRecord { location: location.into(), ..record });
        }
    }

    /// A loop's node with its source locations as seen from the caller, unless nothing is left in it.
    fn loop_node(&mut self, ctx: &mut Context, node: Metadata) -> Option<Metadata> {
        let mut copy = ctx.md_node(node)?.clone();
        let mut fields = Vec::new();
        for &field in &copy.fields {
            match field.md().filter(|&part| ctx.md_node_kind(part) == Some(NodeKind::Location)) {
                Some(location) => fields.extend(self.location(ctx, location).map(flint_ir::Field::Md)),
                None => fields.push(field),
            }
        }
        if fields[..] == copy.fields[..] {
            return Some(node);
        } else if fields.len() <= 1 {
            return None;
        }
        // All latches of one loop must keep sharing a node.
        Some(*self.renamed.entry(node).or_insert_with(|| {
            let new = ctx.reserve_metadata();
            fields[0] = Some(new).into();
            copy.fields = fields.into();
            ctx.define_metadata(new, MetadataKind::Node(copy));
            new
        }))
    }
}

/// A list of the access groups in two nodes, each of which is a group or a list.
fn united_groups(ctx: &mut Context, nodes: [Metadata; 2]) -> Metadata {
    let mut groups = Vec::new();
    for node in nodes {
        if ctx.md_fields(node).is_empty() {
            groups.push(node);
        }
        groups.extend(members(ctx, node));
    }
    ctx.md_tuple(&distinct(groups.into_iter()))
}
