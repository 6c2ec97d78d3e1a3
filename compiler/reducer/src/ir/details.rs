//! Edits that remove attributes, flags and other settings.

use flint_ir::{
    Access, AttrList, AttrSet, Attribute, Bundles, CallConv, Context, DataLayout, Flags, Global, InstData, Linkage,
    Module, Op, Ordering, Triple, Visibility,
};

use super::each_body;
use crate::Picker;

fn each_global(module: &mut Module, mut edit: impl FnMut(&mut Context, &mut Global)) {
    for id in module.globals.ids().collect::<Vec<_>>() {
        edit(&mut module.ctx, &mut module.globals[id]);
    }
}

fn each_inst(module: &mut Module, mut edit: impl FnMut(&mut Context, &mut InstData)) {
    each_body(module, |module, _, body| {
        for inst in body.all_insts().collect::<Vec<_>>() {
            edit(&mut module.ctx, &mut body[inst]);
        }
    });
}

fn each_access(module: &mut Module, mut edit: impl FnMut(&mut Access)) {
    each_inst(module, |_, inst| {
        if let Op::Load(access) | Op::Store(access) | Op::CmpXchg { access, .. } | Op::AtomicRmw(_, access) =
            &mut inst.op
        {
            edit(access);
        }
    });
}

fn thin_set(ctx: &mut Context, set: &mut AttrSet, picker: &mut Picker) {
    let kept: Vec<Attribute> = ctx.attrs(*set).iter().filter(|_| !picker.takes()).cloned().collect();
    *set = ctx.attr_set(&kept);
}

fn thin_list(ctx: &mut Context, list: &mut AttrList, picker: &mut Picker) {
    let mut data = ctx.attr_list_data(*list).clone();
    for set in [&mut data.function, &mut data.ret].into_iter().chain(&mut data.params) {
        thin_set(ctx, set, picker);
    }
    *list = ctx.attr_list(data);
}

pub(super) fn remove_attributes(module: &mut Module, picker: &mut Picker) {
    each_global(module, |ctx, global| {
        let is_intrinsic = global.intrinsic().is_some();
        if let Some(variable) = global.variable_mut() {
            thin_set(ctx, &mut variable.attrs, picker);
        } else if let Some(function) = global.function_mut() {
            if is_intrinsic {
                // A reader restores any that are missing, so they go together or not at all.
                picker.reset_to(&mut function.attrs, AttrList::EMPTY);
            } else {
                thin_list(ctx, &mut function.attrs, picker);
            }
        }
    });
    each_inst(module, |ctx, inst| {
        if let Some(call) = inst.op.call_mut() {
            thin_list(ctx, &mut call.attrs, picker);
        }
    });
}

pub(super) fn remove_bundles(module: &mut Module, picker: &mut Picker) {
    each_body(module, |_, _, body| {
        for inst in body.all_insts().collect::<Vec<_>>() {
            let (first, count) = (1 + body.call_args(inst).len(), body.bundle_inputs(inst).len());
            if let Some(call) = body[inst].op.call_mut()
                && call.bundles != Bundles::NONE
                && picker.takes()
            {
                (call.bundles, call.bundle_inputs) = (Bundles::NONE, 0);
                body.remove_operands(inst, first, count);
            }
        }
    });
}

pub(super) fn remove_function_data(module: &mut Module, picker: &mut Picker) {
    each_global(module, |_, global| {
        let Some(function) = global.function_mut() else { return };
        for constant in [&mut function.personality, &mut function.prefix, &mut function.prologue] {
            picker.reset(constant);
        }
        picker.reset(&mut function.gc);
        picker.reset_to(&mut function.conv, CallConv::C);
    });
    each_inst(module, |_, inst| {
        if let Some(call) = inst.op.call_mut() {
            picker.reset_to(&mut call.conv, CallConv::C);
        }
    });
}

pub(super) fn reset_linkage(module: &mut Module, picker: &mut Picker) {
    each_global(module, |_, global| {
        picker.reset_to(&mut global.linkage, Linkage::External);
        picker.reset_to(&mut global.visibility, Visibility::Default);
        picker.reset(&mut global.dso_local);
        picker.reset(&mut global.dll_storage);
        picker.reset(&mut global.thread_local);
        picker.reset(&mut global.unnamed_addr);
    });
}

pub(super) fn reset_placement(module: &mut Module, picker: &mut Picker) {
    each_global(module, |_, global| {
        picker.reset(&mut global.section);
        picker.reset(&mut global.partition);
        picker.reset(&mut global.comdat);
        picker.reset(&mut global.align);
        if let Some(variable) = global.variable_mut() {
            picker.reset(&mut variable.externally_initialized);
            picker.reset(&mut variable.code_model);
            picker.reset(&mut variable.sanitizers);
        }
    });
}

pub(super) fn remove_flags(module: &mut Module, picker: &mut Picker) {
    each_inst(module, |_, inst| {
        let chosen = picker.among(inst.flags.iter());
        inst.flags = chosen.into_iter().fold(inst.flags, Flags::difference);
        if let Some(call) = inst.op.call_mut() {
            picker.reset(&mut call.tail);
        }
    });
}

pub(super) fn remove_volatile(module: &mut Module, picker: &mut Picker) {
    each_access(module, |access| picker.reset(&mut access.volatile));
}

pub(super) fn remove_ordering(module: &mut Module, picker: &mut Picker) {
    each_inst(module, |_, inst| {
        if let Op::Load(access) | Op::Store(access) = &mut inst.op
            && access.ordering != Ordering::NotAtomic
            && picker.takes()
        {
            (access.ordering, access.scope) = (Ordering::NotAtomic, None);
        }
    });
}

pub(super) fn remove_scopes(module: &mut Module, picker: &mut Picker) {
    each_access(module, |access| picker.reset(&mut access.scope));
}

pub(super) fn remove_module_data(module: &mut Module, picker: &mut Picker) {
    picker.reset(&mut module.source_filename);
    picker.reset(&mut module.asm);
    if !module.ctx.layout().as_str().is_empty() && picker.takes() {
        module.ctx.set_layout(DataLayout::default());
    }
    if !module.triple.is_empty() && picker.takes() {
        module.triple = Triple::default();
    }
}
