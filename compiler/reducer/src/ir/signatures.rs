//! Edits that change what a function takes and returns.
//!
//! A new parameter or result keeps a value unknown and alive, where a constant would let the optimiser fold the bug away.

use flint_ir::{AttrKind, AttrList, AttrSet, Body, Context, GlobalId, Inst, Module, Op, Position, Type, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use super::instructions::is_removable;
use super::{blocks, each_body, is_ordinary, replace_by_zero};
use crate::Picker;

/// How a function's parameters have changed.
struct Change {
    old_type: Type,
    /// The positions that are gone, in rising order.
    removed: Vec<usize>,
    /// The types of those that were appended.
    added: Vec<Type>,
}

impl Change {
    fn apply_to_attributes(&self, ctx: &mut Context, list: AttrList) -> AttrList {
        let mut data = ctx.attr_list_data(list).clone();
        for &index in self.removed.iter().rev() {
            if index < data.params.len() {
                data.params.remove(index);
            }
        }
        ctx.attr_list(data)
    }
}

/// Gives each function its new type, and its direct calls their new arguments.
fn apply(module: &mut Module, changes: &FxHashMap<GlobalId, Change>) {
    for (&id, change) in changes {
        let (result, parameters, is_variadic) = module.ctx.signature(change.old_type);
        let kept = parameters.iter().enumerate().filter(|(index, _)| !change.removed.contains(index));
        let parameters: Vec<Type> = kept.map(|(_, &ty)| ty).chain(change.added.iter().copied()).collect();
        module.globals[id].value_type = module.ctx.function_type(result, &parameters, is_variadic);
        let function = module.globals[id].function_mut().expect("only functions have parameters");
        function.attrs = change.apply_to_attributes(&mut module.ctx, function.attrs);
    }
    each_body(module, |module, _, body| {
        for inst in body.all_insts().collect::<Vec<_>>() {
            let Some(id) = body.callee(inst).and_then(|callee| module.as_global(callee)) else { continue };
            let call = body[inst].op.call_mut().expect("it has a callee");
            let Some(change) = changes.get(&id).filter(|change| change.old_type == call.ty) else { continue };
            (call.ty, call.attrs) =
                (module.globals[id].value_type, change.apply_to_attributes(&mut module.ctx, call.attrs));
            let mut operands = body.operands(inst).to_vec();
            let end = 1 + module.ctx.signature(change.old_type).1.len();
            operands.splice(end..end, change.added.iter().map(|&ty| module.ctx.zero(ty).into()));
            for &index in change.removed.iter().rev() {
                operands.remove(1 + index);
            }
            body.set_operands(inst, &operands);
        }
    });
}

pub(super) fn remove_arguments(module: &mut Module, picker: &mut Picker) {
    let mut changes = FxHashMap::default();
    for id in module.globals.ids().collect::<Vec<_>>() {
        let global = &mut module.globals[id];
        if global.function().is_none() || global.has_reserved_name() {
            continue;
        }
        let old_type = global.value_type;
        let removed = picker.among(0..module.ctx.signature(old_type).1.len());
        if let Some(body) = global.body_mut() {
            for &index in removed.iter().rev() {
                replace_by_zero(&mut module.ctx, body, Value::Arg(index as u32));
                body.remove_arg(index);
            }
        }
        if !removed.is_empty() {
            changes.insert(id, Change { old_type, removed, added: Vec::new() });
        }
    }
    apply(module, &changes);
}

/// Replaces an instruction by a new parameter.
pub(super) fn turn_into_arguments(module: &mut Module, picker: &mut Picker) {
    let mut changes = FxHashMap::default();
    each_body(module, |module, id, body| {
        let fits =
            |&inst: &Inst| is_removable(body, inst) && !body.is_unused(inst) && is_ordinary(&module.ctx, body[inst].ty);
        let mut added = Vec::new();
        for inst in picker.among(body.all_insts().filter(fits)) {
            added.push(body[inst].ty);
            let argument = body.push_arg(body[inst].ty);
            body.take_name(argument, inst);
            body.replace_all_uses(inst, argument);
            body.erase(inst);
        }
        if !added.is_empty() {
            changes.insert(id, Change { old_type: module.globals[id].value_type, removed: Vec::new(), added });
        }
    });
    apply(module, &changes);
}

/// The functions that something calls directly.
fn called(module: &Module) -> FxHashSet<GlobalId> {
    let mut called = FxHashSet::default();
    for (_, body) in module.globals.bodies() {
        called.extend(body.all_insts().filter_map(|inst| module.as_global(body.callee(inst)?)));
    }
    called
}

/// Changes what a function returns. Each `ret` that it has now returns zero.
fn set_result(module: &mut Module, id: GlobalId, body: &mut Body, result: Type) {
    let (ctx, global) = (&mut module.ctx, &mut module.globals[id]);
    let (_, parameters, is_variadic) = ctx.signature(global.value_type);
    let parameters = parameters.to_vec();
    global.value_type = ctx.function_type(result, &parameters, is_variadic);
    let function = global.function_mut().expect("it has a body");
    let mut attributes = ctx.attr_list_data(function.attrs).clone();
    attributes.ret = AttrSet::EMPTY;
    for set in &mut attributes.params {
        *set = ctx.without_attr(*set, AttrKind::Returned);
    }
    function.attrs = ctx.attr_list(attributes);
    let operands = if result == Type::VOID { Vec::new() } else { vec![ctx.zero(result).into()] };
    for ret in body.all_insts().filter(|&inst| body[inst].op == Op::Ret).collect::<Vec<_>>() {
        body.set_operands(ret, &operands);
    }
}

pub(super) fn remove_results(module: &mut Module, picker: &mut Picker) {
    let called = called(module);
    each_body(module, |module, id, body| {
        if !called.contains(&id)
            && module.ctx.signature(module.globals[id].value_type).0 != Type::VOID
            && picker.takes()
        {
            set_result(module, id, body, Type::VOID);
        }
    });
}

/// Returns an instruction's value at once, in the place of the rest of its block.
pub(super) fn return_early(module: &mut Module, picker: &mut Picker) {
    let called = called(module);
    each_body(module, |module, id, body| {
        let result = module.ctx.signature(module.globals[id].value_type).0;
        let fits = |&inst: &Inst| {
            let gains = body.next_inst(inst).is_some_and(|next| !matches!(body[next].op, Op::Ret | Op::Phi));
            let ty = body[inst].ty;
            gains && !body.is_unused(inst) && is_ordinary(&module.ctx, ty) && (ty == result || !called.contains(&id))
        };
        let Some(&inst) = picker.among(body.all_insts().filter(fits)).first() else { return };
        while let Some(next) = body.next_inst(inst) {
            replace_by_zero(&mut module.ctx, body, next.into());
            body.erase(next);
        }
        if body[inst].ty != result {
            set_result(module, id, body, body[inst].ty);
        }
        body.build(Position::After(inst), Op::Ret, Type::VOID, &[inst.into()]);
        blocks::mend(&mut module.ctx, body);
    });
}
