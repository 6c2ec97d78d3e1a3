//! Calls: to intrinsics, to the C library, and to functions with another type than the call's.

use super::{intrinsics, library, objects, promises};
use crate::prelude::*;

use Intrinsic as I;

pub(super) fn visit(f: &mut Func, inst: Inst) -> Option<Value> {
    if !f.is_unused(inst)
        && !f.is_must_tail(inst)
        && let Some(argument) = f.returned_argument(inst)
    {
        return Some(argument);
    }
    let specific = match (f.intrinsic(inst), f[inst].op) {
        (Some(intrinsic), Op::Call(_)) => intrinsics::visit(f, inst, intrinsic),
        (None, Op::Call(_)) if f.is_must_tail(inst) => None,
        (None, Op::Call(_)) if f.is_allocation(inst) || library::is_new(f, inst) => objects::remove_unread(f, inst),
        (None, Op::Call(_)) => {
            as_intrinsic(f, inst).or_else(|| library::visit(f, inst)).or_else(|| match_callee_type(f, inst))
        }
        _ => match_callee_type(f, inst),
    };
    specific.or_else(|| promises::visit(f, inst))
}

/// Calls a function by its own type, if the call differs only in a result that it ignores or in being variadic.
fn match_callee_type(f: &mut Func, inst: Inst) -> Option<Value> {
    let (call, callee) = (*f[inst].op.call()?, &f.module.globals[f.module.as_global(f.callee(inst)?)?]);
    let (ret, params, variadic) = f.ctx().signature(callee.value_type);
    let same_arguments = f.call_args(inst).iter().map(|&arg| f.ty(arg)).eq(params.iter().copied());
    let has_result_attributes = f.ctx().attr_list_data(call.attrs).ret != flint_ir::AttrSet::EMPTY;
    let same_result = ret == f[inst].ty || (f.is_unused(inst) && !has_result_attributes);
    let ty = Some(callee.value_type).filter(|&ty| {
        ty != call.ty && callee.body().is_some() && !variadic && same_arguments && same_result && !f.is_must_tail(inst)
    })?;
    if ret == Type::VOID {
        f.body.set_name(inst, "");
    }
    (f.body[inst].op.call_mut()?.ty, f.body[inst].ty) = (ty, ret);
    Some(inst.into())
}

/// A function of the library that an intrinsic or a constant stands for.
fn as_intrinsic(f: &mut Func, inst: Inst) -> Option<Value> {
    let (library, ty, args) = (f.library(inst)?, f[inst].ty, List::from(f.call_args(inst)));
    let value = match library {
        Library::ExactMath(intrinsic) => {
            // The library does not say which of two zeros is the lesser.
            let is_extreme = matches!(intrinsic, I::MinNum | I::MaxNum);
            let flags = if is_extreme { f[inst].flags | Flags::NSZ } else { f[inst].flags };
            let value = f.call_intrinsic(intrinsic, ty, &args);
            if let Some(call) = value.as_inst() {
                f.body[call].flags = flags;
                f.body[call].op.call_mut()?.tail = f[inst].op.call()?.tail;
            }
            value
        }
        Library::Abs if f.ty(args[0]) == ty => f.call_intrinsic(I::Abs, ty, &[args[0], Constant::TRUE.into()]),
        Library::Block(intrinsic) if f.ty(args[0]) == ty && f.width(args[2]) != f.index_width(args[0]) => {
            let source = if intrinsic == I::Memset { f.cast(Trunc, args[1], Type::I8) } else { args[1] };
            f.call_intrinsic(intrinsic, Type::VOID, &[args[0], source, args[2], Constant::FALSE.into()]);
            args[0]
        }
        _ => crate::simplify::fold_constants(f, f[inst].op, Flags::empty(), ty, &f.operand_list(inst))?,
    };
    library::replaced(f, inst, value)
}
