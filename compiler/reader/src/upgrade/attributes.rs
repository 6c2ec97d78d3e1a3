//! Attributes that changed their spelling, or that earlier releases tolerated.

use flint_ir::{AttrKind, AttrList, AttrSet, Attribute, Context, GlobalId, Inst, Module, Type};

/// Rewrites the attribute list of every function and call, given the types of its result and arguments.
fn map_lists(module: &mut Module, mut map: impl FnMut(&mut Context, AttrList, Type, &[Type]) -> AttrList) {
    let ctx = &mut module.ctx;
    for id in module.globals.ids().collect::<Vec<GlobalId>>() {
        let ty = module.globals[id].value_type;
        let Some(function) = module.globals[id].function_mut() else { continue };
        let (ret, params, _) = ctx.signature(ty);
        let params = params.to_vec();
        function.attrs = map(ctx, function.attrs, ret, &params);
        let Some(body) = &mut function.body else { continue };
        let has_attrs = |&inst: &Inst| body[inst].op.call().is_some_and(|call| call.attrs != AttrList::EMPTY);
        for inst in body.all_insts().filter(has_attrs).collect::<Vec<_>>() {
            let args: Vec<Type> = body.call_args(inst).iter().map(|&arg| body.type_of(ctx, arg)).collect();
            let ret = body[inst].ty;
            if let Some(call) = body[inst].op.call_mut() {
                call.attrs = map(ctx, call.attrs, ret, &args);
            }
        }
    }
}

/// Drops attributes from types that they say nothing about, such as `zeroext` on a `float`.
pub(super) fn drop_meaningless(module: &mut Module) {
    map_lists(module, |ctx, list, ret, params| {
        let mut data = ctx.attr_list_data(list).clone();
        for (set, &ty) in [&mut data.ret].into_iter().chain(&mut data.params).zip([ret].iter().chain(params)) {
            let fitting: Vec<Attribute> =
                ctx.attrs(*set).iter().filter(|attribute| ctx.attr_fits_type(attribute, ty)).cloned().collect();
            *set = ctx.attr_set(&fitting);
        }
        ctx.attr_list(data)
    });
}

const OLD_KEYS: [&str; 3] = ["no-frame-pointer-elim", "no-frame-pointer-elim-non-leaf", "null-pointer-is-valid"];

/// Turns the string attributes that LLVM 10 and 11 replaced into their successors.
pub(super) fn rename_string_attributes(module: &mut Module) {
    if !OLD_KEYS.iter().any(|key| module.ctx.has_symbol(key.as_bytes())) {
        return;
    }
    map_lists(module, |ctx, list, _, _| {
        let mut data = ctx.attr_list_data(list).clone();
        data.function = renamed(ctx, data.function);
        ctx.attr_list(data)
    });
}

fn renamed(ctx: &mut Context, set: AttrSet) -> AttrSet {
    let [all, non_leaf, null_valid] = OLD_KEYS.map(|key| ctx.attr_string(set, key).map(|value| value == b"true"));
    let is_old = |attribute: &&Attribute| matches!(**attribute, Attribute::String(key, _) if OLD_KEYS.iter().any(|old| old.as_bytes() == ctx.text(key)));
    let mut attributes: Vec<Attribute> =
        ctx.attrs(set).iter().filter(|attribute| !is_old(attribute)).cloned().collect();
    let frame_pointer = match (all, non_leaf) {
        (Some(true), _) => Some("all"),
        (_, Some(_)) => Some("non-leaf"),
        (Some(false), None) => Some("none"),
        (None, None) => None,
    };
    attributes
        .extend(frame_pointer.map(|kept| Attribute::String(ctx.symbol(b"frame-pointer"), ctx.symbol(kept.as_bytes()))));
    attributes.extend((null_valid == Some(true)).then_some(Attribute::Flag(AttrKind::NullPointerIsValid)));
    ctx.attr_set(&attributes)
}
