//! The declarations of intrinsics: supplies missing ones, and renames or replaces outdated ones.

use flint_ir::{Constant, GlobalId, Inst, Intrinsic, Module, Type, Value};
use rustc_hash::FxHashMap;

use super::calls::Rewrite;
use crate::dialect::Era;
use crate::error::{Result, ensure, fail};

/// Each call of one of `callees`, by callee, in program order.
fn calls_of(module: &Module, callees: impl Iterator<Item = GlobalId>) -> FxHashMap<Value, Vec<(GlobalId, Inst)>> {
    let mut calls: FxHashMap<Value, Vec<_>> =
        callees.map(|id| (module.globals[id].address.into(), Vec::new())).collect();
    for (id, body) in module.globals.bodies().filter(|_| !calls.is_empty()).collect::<Vec<_>>() {
        for inst in body.all_insts() {
            if let Some(list) = body.callee(inst).and_then(|callee| calls.get_mut(&callee)) {
                list.push((id, inst));
            }
        }
    }
    calls
}

/// The constants that are used other than as a callee.
fn escaping(module: &Module) -> flint_ir::SideTable<Constant, bool> {
    let mut seen = flint_ir::SideTable::new();
    let operands = module.globals.bodies().flat_map(|(_, body)| {
        body.all_insts().flat_map(move |inst| &body.operands(inst)[usize::from(body.callee(inst).is_some())..])
    });
    let held = module.globals.iter().flat_map(|(_, global)| global.constants());
    for root in operands.filter_map(|operand| operand.as_const()).chain(held) {
        module.ctx.walk_constant(root, |constant| !std::mem::replace(&mut seen[constant], true));
    }
    seen
}

/// Declares the intrinsics that the text calls without declaring, each given with its first use.
pub(crate) fn declare_intrinsics(module: &mut Module, undeclared: &[(GlobalId, usize)]) -> Result<()> {
    if undeclared.is_empty() {
        return Ok(());
    }
    let (mut calls, escaping) = (calls_of(module, undeclared.iter().map(|entry| entry.0)), escaping(module));
    let names: Vec<Vec<u8>> = undeclared.iter().map(|&(id, _)| module.globals[id].name().to_vec()).collect();
    undeclared.iter().for_each(|&(id, _)| module.globals.remove(id));
    for (&(id, at), name) in undeclared.iter().zip(names) {
        let address = module.globals[id].address;
        ensure(!escaping[address], at, "intrinsic can only be used as callee")?;
        for (function, call) in calls.remove(&address.into()).unwrap_or_default().into_iter().rev() {
            let ty = module.globals[function]
                .body()
                .and_then(|body| body[call].op.call())
                .map_or(Type::VOID, |call| call.ty);
            let is_target = Intrinsic::belongs_to_target(&name);
            let of_coroutines = flint_ir::CoroutineIntrinsic::from_symbol(&name);
            if of_coroutines.is_some_and(|intrinsic| !intrinsic.has_signature(&module.ctx, ty)) {
                return fail(at, "invalid intrinsic signature");
            }
            let declared = match Intrinsic::from_symbol(&name) {
                Some(intrinsic) if intrinsic.overloads(&module.ctx, ty).is_ok() => {
                    module.declare_intrinsic(intrinsic, ty)
                }
                _ if is_target
                    || of_coroutines.is_some()
                    || Rewrite::of(&module.ctx, &name, ty, Era::Opaque).is_some() =>
                {
                    let reusable = module.globals.find(&name).filter(|&id| module.globals[id].value_type == ty);
                    reusable.unwrap_or_else(|| {
                        module.add_global(&name, ty, 0, flint_ir::GlobalKind::Function(Default::default()))
                    })
                }
                Some(_) => return fail(at, "invalid intrinsic signature"),
                None => return fail(at, format!("unknown intrinsic '{}'", name.escape_ascii())),
            };
            let callee = module.globals[declared].address.into();
            if let Some(body) = module.globals[function].body_mut() {
                body.set_operand(call, 0, callee);
            }
        }
    }
    Ok(())
}

/// Brings every declaration of an intrinsic, and its calls, up to date.
pub(super) fn upgrade_intrinsics(module: &mut Module, era: Era) {
    let mut outdated: Vec<(GlobalId, Rewrite)> = Vec::new();
    let reserved =
        module.globals.functions().filter(|(_, global)| global.has_reserved_name() && global.is_declaration());
    for id in reserved.map(|(id, _)| id).collect::<Vec<_>>() {
        let (global, ctx) = (&mut module.globals[id], &mut module.ctx);
        if let Some(rewrite) = Rewrite::of(ctx, global.name(), global.value_type, era) {
            outdated.push((id, rewrite));
        } else if let Some(intrinsic) = global.intrinsic()
            && let Ok(overloads) = intrinsic.overloads(ctx, global.value_type)
        {
            let attrs = intrinsic.attributes(ctx, global.value_type);
            global.function_mut().into_iter().for_each(|function| function.attrs = attrs);
            outdated.extend(
                (intrinsic.symbol(ctx, &overloads) != global.name()).then_some((id, Rewrite::Rename(intrinsic))),
            );
        }
    }
    if outdated.is_empty() {
        return;
    }
    let (mut calls, escaping) = (calls_of(module, outdated.iter().map(|entry| entry.0)), escaping(module));
    // The old names go first, since a new declaration may need one of them.
    let names: Vec<Vec<u8>> = outdated.iter().map(|&(id, _)| module.globals[id].name().to_vec()).collect();
    outdated.iter().for_each(|&(id, _)| module.globals.rename(id, b""));
    for (&(id, rewrite), name) in outdated.iter().zip(names) {
        let (address, ty) = (module.globals[id].address, module.globals[id].value_type);
        match rewrite {
            // LLVM 22 leaves this unused declaration behind. Files that it can read come out as they do there.
            Rewrite::Lifetime(marker) if era == Era::Opaque => {
                let size = module.ctx.signature(ty).1[0];
                let leftover = module.ctx.function_type(Type::VOID, &[size], false);
                module.declare_function(&marker.symbol(&module.ctx, &[size]), leftover);
            }
            _ => _ = rewrite.declare(module, ty),
        }
        let mut still_used = escaping[address];
        for (function, call) in calls.remove(&address.into()).unwrap_or_default() {
            still_used |=
                module.edit_body(function, |module, body| !rewrite.apply(module, body, call, ty)).unwrap_or(true);
        }
        if still_used { module.globals.rename(id, &name) } else { module.globals.remove(id) }
    }
}
