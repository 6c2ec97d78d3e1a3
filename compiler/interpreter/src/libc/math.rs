//! libm. Most of it is the intrinsics under other names.

use flint_ir::eval::Scalar;
use flint_ir::{BinaryOp, Float, Intrinsic, Op, Type, TypeKind};

use crate::code::CallSite;
use crate::machine::Machine;
use crate::shape::{read_scalar, write_scalar};
use crate::{Result, general};

#[derive(Clone, Copy)]
enum MathFunction {
    Intrinsic(Intrinsic),
    /// Its second result goes through a pointer.
    Splitting(Intrinsic),
    Remainder,
    Host(fn(f64, f64) -> f64),
}

fn function_named(name: &str) -> Option<MathFunction> {
    Some(MathFunction::Host(match name {
        "fmod" => return Some(MathFunction::Remainder),
        "frexp" | "modf" => return Intrinsic::from_name(name).map(MathFunction::Splitting),
        "fmin" => return Some(MathFunction::Intrinsic(Intrinsic::MinNum)),
        "fmax" => return Some(MathFunction::Intrinsic(Intrinsic::MaxNum)),
        "scalbn" => return Some(MathFunction::Intrinsic(Intrinsic::Ldexp)),
        "cbrt" => |a, _| a.cbrt(),
        "hypot" => f64::hypot,
        "expm1" => |a, _| a.exp_m1(),
        "log1p" => |a, _| a.ln_1p(),
        "asinh" => |a, _| a.asinh(),
        "acosh" => |a, _| a.acosh(),
        "atanh" => |a, _| a.atanh(),
        "fdim" => |a, b| if a <= b { 0.0 } else { a - b },
        _ => {
            return Intrinsic::from_name(name)
                .filter(|known| (Intrinsic::Sqrt..=Intrinsic::Llrint).contains(known))
                .map(MathFunction::Intrinsic);
        }
    }))
}

impl Machine<'_, '_> {
    /// False if this is no call of a function of libm.
    pub(super) fn math_function(&mut self, name: &str, site: &CallSite, base: usize) -> Result<bool> {
        let (ctx, ret) = (self.ctx, self.ctx.signature(site.ty).0);
        let suits = site.args.first().is_some_and(|first| ctx.is_float(first.value.ty))
            && (ctx.is_float(ret) || ctx.is_int(ret));
        let function =
            suits.then(|| function_named(name).or_else(|| function_named(name.strip_suffix(['f', 'l'])?))).flatten();
        let Some(function) = function
            .filter(|_| site.args.iter().all(|arg| matches!(arg.registers, 1 | 2) && !ctx.is_aggregate(arg.value.ty)))
        else {
            return Ok(false);
        };
        let args: Vec<Scalar> = site
            .args
            .iter()
            .map(|arg| read_scalar(ctx, arg.value.ty, &self.registers[base + arg.value.at as usize..]))
            .collect();
        let to = ctx.type_kind(ret);
        let result = match (function, &args[..], to) {
            (MathFunction::Intrinsic(intrinsic), ..) => general::intrinsic(intrinsic, &args, to)?,
            (MathFunction::Remainder, ..) => general::operation(Op::Binary(BinaryOp::FRem), &args, to)?,
            (MathFunction::Splitting(intrinsic), [value, Scalar::Int(address)], _) => {
                let (second, mut words) =
                    (if intrinsic == Intrinsic::Frexp { Type::I32 } else { site.args[0].value.ty }, [0; 2]);
                let [result, other] = general::pair(intrinsic, std::slice::from_ref(value), ctx.type_kind(second))?;
                other.inspect(|other| write_scalar(other, &mut words));
                self.store_value(address.low_u64(), second, &words).map(|()| result)?
            }
            (
                MathFunction::Host(compute),
                [Scalar::Float(a), .., Scalar::Float(b)] | [Scalar::Float(a @ b)],
                &TypeKind::Float(kind),
            ) => Some(Scalar::Float(Float::from_f64(kind, compute(a.to_f64(), b.to_f64())))),
            _ => return Ok(false),
        };
        let registers = &mut self.registers[base + site.result as usize..][..site.result_registers as usize];
        registers.fill(0);
        result.inspect(|result| write_scalar(result, registers));
        Ok(true)
    }
}
