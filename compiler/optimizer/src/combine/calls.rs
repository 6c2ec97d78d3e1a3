//! Calls: to intrinsics, to the C library, and to functions with another type than the call's.

use super::{erased, library, memory, overflow, with_operand};
use crate::prelude::*;

use Intrinsic as I;

pub(super) fn visit(f: &mut Func, inst: Inst) -> Option<Value> {
    if !f.is_unused(inst)
        && !f.is_must_tail(inst)
        && let Some(argument) = f.returned_argument(inst)
    {
        return Some(argument);
    }
    match (f.intrinsic(inst), f[inst].op) {
        (Some(intrinsic), Op::Call(_)) => memory::block_write(f, inst).or_else(|| visit_intrinsic(f, inst, intrinsic)),
        (None, Op::Call(_)) if f.is_must_tail(inst) => None,
        (None, Op::Call(_)) if f.is_allocation(inst) => memory::remove_unread_object(f, inst),
        (None, Op::Call(_)) if let Some(library) = f.library(inst) => visit_library(f, inst, library),
        _ => match_callee_type(f, inst),
    }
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

fn visit_library(f: &mut Func, inst: Inst, library: Library) -> Option<Value> {
    let (ty, args) = (f[inst].ty, List::from(f.call_args(inst)));
    let value = match library {
        Library::ExactMath(intrinsic) => f.call_intrinsic(intrinsic, ty, &args),
        Library::Abs if f.ty(args[0]) == ty => f.call_intrinsic(I::Abs, ty, &[args[0], Constant::TRUE.into()]),
        Library::Block(intrinsic) if f.ty(args[0]) == ty => {
            let source = if intrinsic == I::Memset { f.cast(Trunc, args[1], Type::I8) } else { args[1] };
            f.call_intrinsic(intrinsic, Type::VOID, &[args[0], source, args[2], Constant::FALSE.into()]);
            args[0]
        }
        Library::Strcmp | Library::Memcmp
            if args[0] == args[1] || args.get(2).is_some_and(|&length| f.is_zero(length)) =>
        {
            f.zero(ty)
        }
        _ if let Some(constant) =
            crate::simplify::fold_constants(f, f[inst].op, Flags::empty(), ty, &f.operand_list(inst)) =>
        {
            constant
        }
        Library::Math(I::Pow) => library::power(f, inst, args[0], args[1], f.may_write(inst))?,
        _ => return library::strings(f, inst, library),
    };
    if value.as_inst().is_some() && f.name(value).is_empty() && value != args[0] {
        f.body.take_name(value, inst);
    }
    f.body.replace_all_uses(inst, value);
    erased(f, inst)
}

fn visit_intrinsic(f: &mut Func, inst: Inst, intrinsic: Intrinsic) -> Option<Value> {
    let Shape::Intrinsic(_, a, b) = f.shape(inst) else { return None };
    let ty = f[inst].ty;
    Some(match (intrinsic, f.shape(a)) {
        (I::Expect | I::ExpectWithProbability, _) if a.as_const().is_some() => a,
        (I::Pow, _) => library::power(f, inst, a, b, false)?,
        (I::Ctlz | I::Cttz, _) if f.is_zero(b) && f.is_non_zero(a) => {
            return with_operand(f, inst, 2, Constant::TRUE.into());
        }
        (I::Ctlz | I::Cttz | I::Ctpop, _) => {
            let known = f.known(a)?;
            let count = |bits: u128| match (Int::from_u128(known.width, bits), intrinsic) {
                (bits, I::Ctlz) => bits.leading_zeros(),
                (bits, I::Cttz) => bits.trailing_zeros(),
                (bits, _) => bits.count_ones(),
            };
            let counts = [count(known.ones), count(known.possible())];
            if counts[0] == counts[1] {
                return Some(f.constant(ty, i64::from(counts[0])));
            } else if let Some(choice) = super::choices::push_into_choices(f, inst) {
                return Some(choice);
            } else if known.width == 1 || f.value_attribute(inst.into(), AttrKind::Range).is_some() {
                return None;
            }
            let bounds = (counts[0].min(counts[1]), counts[0].max(counts[1]) + 1);
            let range = (Int::new(known.width, bounds.0.into()), Int::new(known.width, bounds.1.into()));
            f.edit_call_attributes(inst, |ctx, data| {
                data.ret = ctx.with_attr(data.ret, Attribute::Ranges(AttrKind::Range, Box::new([range])));
            });
            inst.into()
        }
        (I::SMax | I::SMin | I::UMax | I::UMin, Shape::Intrinsic(inner, x, bound))
            if inner == intrinsic && f.is_immediate(bound) && f.is_immediate(b) =>
        {
            let bound = f.call_intrinsic(intrinsic, ty, &[bound, b]);
            f.call_intrinsic(intrinsic, ty, &[x, bound])
        }
        (I::StackRestore, _) => {
            // Nothing was allocated since the save, or nothing can be used before the next restore or the return.
            let later = std::iter::successors(f.next_inst(inst), |&inst| f.next_inst(inst));
            let next = { later }
                .find(|&next| f[next].op.is_terminator() || f.is_alloca(next.into()) || f[next].op.call().is_some())?;
            let is_idle =
                f.previous_inst(inst).map(Value::from) == Some(a) && f.intrinsic(a.as_inst()?) == Some(I::StackSave);
            return (is_idle || f[next].op == Op::Ret || f.intrinsic(next) == Some(I::StackRestore))
                .then(|| erased(f, inst))?;
        }
        _ => return overflow::visit(f, inst, intrinsic, a, b),
    })
}
