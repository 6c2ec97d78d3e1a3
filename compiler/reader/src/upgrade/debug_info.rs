//! Debug info: calls of the debug intrinsics become records, and formats that are obsolete are dropped.

use flint_ir::{
    Body, Constant, DebugRecord, GlobalId, Inst, Intrinsic, MdKind, MetaValue, Module, RecordKind, SideTable, Value,
};

const NOTE: &str = "ignoring debug info in an obsolete format";

/// Removes the calls of `llvm.dbg.*` intrinsics with their declarations, and all other debug info.
pub(crate) fn drop_debug_info(module: &mut Module, notes: &mut Vec<String>) {
    let intrinsics: Vec<GlobalId> = module
        .globals
        .functions()
        .filter(|(_, global)| global.name().starts_with(b"llvm.dbg."))
        .map(|(id, _)| id)
        .collect();
    let callees: Vec<Value> = intrinsics.iter().map(|&id| module.globals[id].address.into()).collect();
    for id in module.globals.ids().collect::<Vec<_>>().into_iter().filter(|_| !callees.is_empty()) {
        let Some(body) = module.globals[id].body_mut() else { continue };
        let is_debug_call = |&inst: &Inst| {
            body.callee(inst).is_some_and(|callee| callees.contains(&callee)) && !body[inst].op.is_terminator()
        };
        for inst in body.all_insts().filter(is_debug_call).collect::<Vec<_>>() {
            body.replace_all_uses(inst, module.ctx.undef(body[inst].ty));
            body.erase(inst);
        }
    }
    let removed = remove_descriptors(module);
    if (module.strip_debug_info() || removed) && !notes.iter().any(|note| note == NOTE) {
        notes.push(NOTE.to_owned());
    }
}

/// Drops the debug info of LLVM 3.5 and before, which was held in globals or in untyped tuples.
pub(super) fn drop_classic_debug_info(module: &mut Module, notes: &mut Vec<String>) {
    drop_debug_info(module, notes);
    let flags = module.named_nodes("llvm.module.flags");
    let is_version = |&flag: &flint_ir::Metadata| {
        module.ctx.md_operand(flag, 1).and_then(|key| module.ctx.md_as_string(key)) == Some(b"Debug Info Version")
    };
    if let Some(at) = flags.iter().position(is_version) {
        module.named_nodes_mut(b"llvm.module.flags").remove(at);
    }
}

/// Removes the `llvm.dbg.*` globals, and the descriptors' strings, unless the program itself refers to them.
fn remove_descriptors(module: &mut Module) -> bool {
    let (ctx, globals) = (&module.ctx, &module.globals);
    let is_descriptor = |global: &flint_ir::Global| global.name().starts_with(b"llvm.dbg.");
    if !globals.iter().any(|(_, global)| is_descriptor(global)) {
        return false;
    }
    let is_candidate = |global: &flint_ir::Global| {
        is_descriptor(global)
            || global.linkage.is_local() && global.section.is_some_and(|section| ctx.text(section) == b"llvm.metadata")
    };
    let mut kept: SideTable<GlobalId, bool> = SideTable::new();
    let mut seen: SideTable<Constant, bool> = SideTable::new();
    let mut pending: Vec<GlobalId> =
        globals.iter().filter(|(_, global)| !is_candidate(global)).map(|(id, _)| id).collect();
    while let Some(id) = pending.pop() {
        if std::mem::replace(&mut kept[id], true) {
            continue;
        }
        let in_code =
            globals[id].body().into_iter().flat_map(|body| body.all_insts().flat_map(|inst| body.operands(inst)));
        for root in globals[id].constants().chain(in_code.filter_map(|operand| operand.as_const())) {
            ctx.walk_constant(root, |constant| {
                pending.extend(ctx.constant(constant).global());
                !std::mem::replace(&mut seen[constant], true)
            });
        }
    }
    let dropped: Vec<GlobalId> = globals.ids().filter(|&id| !kept[id]).collect();
    dropped.iter().for_each(|&id| module.globals.remove(id));
    !dropped.is_empty()
}

/// The kind of record that calls of this function become.
pub(super) fn record_kind(name: &[u8]) -> Option<RecordKind> {
    match Intrinsic::from_symbol(name) {
        Some(Intrinsic::DbgValue) => Some(RecordKind::Value),
        Some(Intrinsic::DbgDeclare) => Some(RecordKind::Declare),
        Some(Intrinsic::DbgAssign) => Some(RecordKind::Assign),
        Some(Intrinsic::DbgLabel) => Some(RecordKind::Label),
        _ => (name == b"llvm.dbg.addr").then_some(RecordKind::Declare),
    }
}

/// Replaces a call of a debug intrinsic with a record. False if the call is malformed, for the verifier to say.
pub(super) fn call_to_record(module: &mut Module, body: &mut Body, call: Inst, kind: RecordKind) -> bool {
    let mut args = body.call_args(call).to_vec();
    // Until LLVM 6 `llvm.dbg.value` had an offset, which could only be honoured when it was zero.
    if kind == RecordKind::Value
        && args.len() == 4
        && !args.remove(1).as_const().is_some_and(|offset| module.ctx.is_zero(offset))
    {
        body.erase(call);
        return true;
    }
    // Until LLVM 3.6 there was no expression. The verifier says so, and the debug info is dropped.
    if args.len() == 2 && kind.operand_count() == 3 {
        args.push(Value::Meta(body.add_meta(MetaValue::Metadata(module.ctx.md_tuple(&[])))));
    }
    let as_operand =
        |arg: Value| if let Value::Meta(operand) = arg { operand } else { body.add_meta(MetaValue::Value(arg)) };
    let operands: Vec<_> = args.into_iter().map(as_operand).collect();
    let valid = operands.len() == kind.operand_count()
        && body[call].ty == flint_ir::Type::VOID
        && body.next_inst(call).is_some();
    if valid {
        body.add_debug_record(
            call,
            DebugRecord { kind, operands, location: body.attachment(call, MdKind::DBG).into() },
        );
        body.erase(call);
    }
    valid
}
