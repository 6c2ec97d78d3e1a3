//! Edits that remove metadata.

use flint_ir::debug_info::NodeKind;
use flint_ir::{Metadata, MetadataKind, Module};

use super::each_body;
use crate::Picker;

pub(super) fn strip_debug_info(module: &mut Module, picker: &mut Picker) {
    if picker.takes() {
        module.strip_debug_info();
    }
}

pub(super) fn remove_records(module: &mut Module, picker: &mut Picker) {
    each_body(module, |_, _, body| {
        for inst in body.all_insts().collect::<Vec<_>>() {
            for record in body.take_debug_records(inst) {
                if !picker.takes() {
                    body.add_debug_record(inst, record);
                }
            }
        }
    });
}

pub(super) fn remove_attachments(module: &mut Module, picker: &mut Picker) {
    for id in module.globals.ids().collect::<Vec<_>>() {
        let global = &mut module.globals[id];
        global.attachments.retain(|_| !picker.takes());
        let Some(body) = global.body_mut() else { continue };
        for inst in body.all_insts().collect::<Vec<_>>() {
            for (kind, _) in picker.among(body.attachments(inst).iter().copied()) {
                body.set_attachment(inst, kind, None);
            }
        }
    }
}

pub(super) fn remove_named(module: &mut Module, picker: &mut Picker) {
    module.named_metadata.retain_mut(|named| {
        if named.nodes.is_empty() {
            return !picker.takes();
        }
        named.nodes.retain(|_| !picker.takes());
        !named.nodes.is_empty()
    });
}

/// Removes operands of tuples, and optional fields of debug-info nodes.
pub(super) fn remove_fields(module: &mut Module, picker: &mut Picker) {
    for id in (0..module.ctx.metadata_count()).map(Metadata::new) {
        let Some(mut node) = module.ctx.md_node(id).cloned() else { continue };
        if node.kind == NodeKind::Tuple {
            node.fields = node.fields.iter().copied().filter(|_| !picker.takes()).collect();
        } else {
            for (field, spec) in node.fields.iter_mut().zip(node.kind.fields()) {
                if !spec.required && !spec.non_null {
                    picker.reset_to(field, spec.default);
                }
            }
        }
        module.ctx.define_metadata(id, MetadataKind::Node(node));
    }
}
