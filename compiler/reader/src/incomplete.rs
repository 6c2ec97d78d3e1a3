//! `-allow-incomplete-ir`: drops what refers to metadata that the file does not define, as in a pasted function.

use flint_ir::{Body, Inst, Metadata, Module, Value};
use rustc_hash::FxHashSet;

/// Removes the attachments, records and marker calls that name `missing` nodes. Returns those that are still needed.
pub(crate) fn drop_missing_metadata(module: &mut Module, missing: &FxHashSet<Metadata>) -> FxHashSet<Metadata> {
    let mut needed: Vec<Metadata> = module.named_metadata.iter().flat_map(|named| named.nodes.clone()).collect();
    for node in (0..module.ctx.metadata_count()).map(Metadata::new).filter(|node| !missing.contains(node)) {
        needed.extend(module.ctx.md_fields(node).iter().filter_map(|field| field.md()));
    }
    for id in module.globals.ids().collect::<Vec<_>>() {
        module.globals[id].attachments.retain(|(_, node)| !missing.contains(node));
        module.edit_body(id, |module, body| {
            for inst in body.all_insts().collect::<Vec<_>>() {
                drop_from_instruction(body, inst, missing);
                let nodes = body.operands(inst).iter().filter_map(|&operand| body.as_metadata(operand));
                let nodes: Vec<Metadata> = nodes.filter(|node| missing.contains(node)).collect();
                if !nodes.is_empty() && is_marker(module, body, inst) {
                    body.erase(inst);
                } else {
                    needed.extend(nodes);
                }
            }
        });
    }
    needed.into_iter().filter(|node| missing.contains(node)).collect()
}

fn drop_from_instruction(body: &mut Body, inst: Inst, missing: &FxHashSet<Metadata>) {
    let mut attachments = body.attachments(inst).to_vec();
    attachments.retain(|(_, node)| !missing.contains(node));
    body.set_attachments(inst, &attachments);
    for record in body.take_debug_records(inst) {
        let nodes = record.operands.iter().filter_map(|&operand| body.as_metadata(Value::Meta(operand)));
        if !nodes.chain(record.location.md()).any(|node| missing.contains(&node)) {
            body.add_debug_record(inst, record);
        }
    }
}

/// Whether an instruction is a call that only describes the code around it.
fn is_marker(module: &Module, body: &Body, inst: Inst) -> bool {
    let Some(callee) = body.callee(inst).and_then(|callee| module.as_global(callee)) else { return false };
    let name = module.globals[callee].name();
    let describes = name.starts_with(b"llvm.dbg.") || name == b"llvm.experimental.noalias.scope.decl";
    describes && body.is_unused(inst) && !body[inst].op.is_terminator()
}
