//! Edits that remove globals, or their definitions.

use flint_ir::{Constant, ConstantKind, Global, GlobalId, GlobalKind, Linkage, Module};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::Picker;

/// The constants that code, initializers and the like hold, at any depth.
fn used_constants(module: &Module) -> FxHashSet<Constant> {
    let mut pending = Vec::new();
    for (_, global) in module.globals.iter() {
        pending.extend(global.constants());
        if let Some(body) = global.body() {
            pending.extend(body.all_insts().flat_map(|inst| body.operands(inst)).filter_map(|value| value.as_const()));
        }
    }
    let mut used = FxHashSet::default();
    while let Some(constant) = pending.pop() {
        if used.insert(constant) {
            pending.extend(module.ctx.constant(constant).operands());
        }
    }
    used
}

/// The `blockaddress` constants of the module.
pub(super) fn block_addresses(module: &Module) -> impl Iterator<Item = (GlobalId, flint_ir::Block)> {
    (0..module.ctx.constant_count()).filter_map(|index| match *module.ctx.constant(Constant::new(index)) {
        ConstantKind::BlockAddress(function, block) => Some((function, block)),
        _ => None,
    })
}

/// Takes away what only a definition may have.
fn declare(global: &mut Global) {
    (global.linkage, global.comdat) = (Linkage::External, None);
    global.attachments.clear();
}

pub(super) fn remove_bodies(module: &mut Module, picker: &mut Picker) {
    let addressed: FxHashSet<_> = block_addresses(module).map(|(function, _)| function).collect();
    for id in picker.among(module.globals.bodies().map(|(id, _)| id).filter(|id| !addressed.contains(id))) {
        declare(&mut module.globals[id]);
        let function = module.globals[id].function_mut().expect("it has a body");
        (function.body, function.personality, function.prefix, function.prologue) = (None, None, None, None);
    }
}

pub(super) fn remove_initializers(module: &mut Module, picker: &mut Picker) {
    let defined = module.globals.variables().filter(|(_, global)| !global.is_declaration());
    for id in picker.among(defined.map(|(id, _)| id)) {
        declare(&mut module.globals[id]);
        module.globals[id].variable_mut().expect("it is a variable").initializer = None;
    }
}

pub(super) fn remove_aliases(module: &mut Module, picker: &mut Picker) {
    let target = |id: GlobalId| match module.globals[id].kind {
        GlobalKind::Alias(target) => Some(target),
        _ => None,
    };
    // An alias of an alias waits for the next round, so that no replacement needs replacing itself.
    let names_alias = |mut constant: Constant| loop {
        match module.ctx.constant(constant) {
            ConstantKind::Expr(expression) => constant = expression.operands[0],
            kind => return kind.global().and_then(target).is_some(),
        }
    };
    let aliases = module.globals.ids().filter_map(|id| Some((id, target(id)?)));
    let chosen = picker.among(aliases.filter(|&(_, target)| !names_alias(target)));
    replace(module, chosen);
}

pub(super) fn remove_ifuncs(module: &mut Module, picker: &mut Picker) {
    remove_unused(module, picker, |global| matches!(global.kind, GlobalKind::IFunc(_)));
}

pub(super) fn remove_variables(module: &mut Module, picker: &mut Picker) {
    remove_unused(module, picker, |global| global.variable().is_some());
}

pub(super) fn remove_functions(module: &mut Module, picker: &mut Picker) {
    remove_unused(module, picker, |global| global.function().is_some());
}

/// One that is in use stays until other edits have removed its users, since a call of `null` explains nothing.
fn remove_unused(module: &mut Module, picker: &mut Picker, is_wanted: fn(&Global) -> bool) {
    let named = used_constants(module).into_iter().filter_map(|constant| module.ctx.constant(constant).global());
    let used: FxHashSet<GlobalId> = named.collect();
    let unused = module.globals.iter().filter(|(id, global)| is_wanted(global) && !used.contains(id));
    let mut chosen = Vec::new();
    for id in picker.among(unused.map(|(id, _)| id)) {
        // Metadata may still mention it.
        chosen.push((id, module.ctx.zero(module.ctx.constant_type(module.globals[id].address))));
    }
    replace(module, chosen);
}

fn replace(module: &mut Module, chosen: Vec<(GlobalId, Constant)>) {
    let replacements: FxHashMap<_, _> = chosen.iter().map(|&(id, new)| (module.globals[id].address, new)).collect();
    module.replace_constants(&replacements);
    for (id, _) in chosen {
        module.globals.remove(id);
    }
}
