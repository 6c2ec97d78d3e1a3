//! Edits that remove instructions, or make their operands simpler.

use flint_ir::{Body, Constant, Context, Inst, Module, Op, Type, Value};

use super::{each_body, is_ordinary, replace_by_zero};
use crate::Picker;

/// Whether the instruction can go without a change to control flow.
pub(super) fn is_removable(body: &Body, inst: Inst) -> bool {
    let op = body[inst].op;
    !op.is_terminator() && !op.is_exception_pad() && (body[inst].ty != Type::TOKEN || body.is_unused(inst))
}

pub(super) fn remove(module: &mut Module, picker: &mut Picker) {
    each_body(module, |module, _, body| {
        for inst in picker.among(body.all_insts().filter(|&inst| is_removable(body, inst))) {
            replace_by_zero(&mut module.ctx, body, inst.into());
            body.erase(inst);
        }
    });
}

/// Replaces an instruction by one of its operands, or a load by what its block last stored there.
///
/// Unlike a constant, that keeps data flowing to the instruction that matters.
pub(super) fn forward_operands(module: &mut Module, picker: &mut Picker) {
    each_body(module, |module, _, body| {
        let mut places = Vec::new();
        for block in body.blocks() {
            let mut stores = rustc_hash::FxHashMap::default();
            for inst in body.insts(block).filter(|&inst| is_removable(body, inst)) {
                let mut offer = |holder: Inst, index: usize| {
                    let value = body.operand(holder, index);
                    if value != inst.into()
                        && body.type_of(&module.ctx, value) == body[inst].ty
                        && !body.is_unused(inst)
                    {
                        places.push((inst, holder, index));
                    }
                };
                match body[inst].op {
                    Op::Store(_) => _ = stores.insert(body.operand(inst, 1), inst),
                    Op::Load(_) if let Some(&store) = stores.get(&body.operand(inst, 0)) => offer(store, 0),
                    op => (usize::from(op.call().is_some())..body.operands(inst).len())
                        .for_each(|index| offer(inst, index)),
                }
            }
        }
        for (inst, holder, index) in picker.among(places) {
            // Of several operands that are chosen, the first wins. A phi may have come to name itself.
            if body.block_of(inst).is_some() && body.operand(holder, index) != inst.into() {
                body.replace_all_uses(inst, body.operand(holder, index));
                body.erase(inst);
            }
        }
    });
}

pub(super) fn zero_operands(module: &mut Module, picker: &mut Picker) {
    replace_operands(module, picker, |ctx, ty| Some(ctx.zero(ty)));
}

pub(super) fn one_operands(module: &mut Module, picker: &mut Picker) {
    replace_operands(
        module,
        picker,
        |ctx, ty| if ctx.is_int(ctx.scalar_type(ty)) { Some(ctx.int_of(ty, 1)) } else { None },
    );
}

fn replace_operands(module: &mut Module, picker: &mut Picker, simple: fn(&mut Context, Type) -> Option<Constant>) {
    each_body(module, |Module { ctx, .. }, _, body| {
        for inst in body.all_insts().collect::<Vec<_>>() {
            // A callee stays, and so do the values of cases, which must differ.
            let indices = match body[inst].op {
                Op::Switch => 0..1,
                Op::Alloca { .. } if body.operand(inst, 0).as_const().is_some() => 0..0,
                op => usize::from(op.call().is_some())..body.operands(inst).len(),
            };
            for index in indices {
                let old = body.operand(inst, index);
                let ty = body.type_of(ctx, old);
                if is_ordinary(ctx, ty)
                    && old != ctx.zero(ty).into()
                    && let Some(new) = simple(ctx, ty).map(Value::from)
                    && old != new
                    && picker.takes()
                {
                    body.set_operand(inst, index, new);
                }
            }
        }
    });
}
