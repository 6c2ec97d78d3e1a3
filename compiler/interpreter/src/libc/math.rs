//! libm. Most of it is the intrinsics under other names.

use flint_ir::eval::Scalar;
use flint_ir::{BinaryOp, Float, Intrinsic, Op, Type, TypeKind};
use rustix::io::Errno;

use crate::library::{Call, Function};
use crate::machine::Machine;
use crate::shape::{read_scalar, write_scalar};
use crate::{Result, fault, general};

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

/// The forms for `float` and `long double` have one letter more.
fn function_in_any_format(name: &str) -> Option<MathFunction> {
    function_named(name).or_else(|| function_named(name.strip_suffix(['f', 'l'])?))
}

pub(super) fn find(name: &str) -> Option<Function> {
    // A dot is in the names of intrinsics only.
    if name.contains('.') || function_in_any_format(name).is_none() { None } else { Some(|m, c| m.compute(c)) }
}

/// What `errno` becomes. A result that is no finite number is an error unless an argument was none either.
fn error_of(function: MathFunction, args: &[Scalar], result: &Float) -> Option<Errno> {
    use Intrinsic::{Exp, Exp2, Exp10, Ldexp, Pow};
    let any = |holds: fn(&Float) -> bool| args.iter().any(|arg| matches!(arg, Scalar::Float(arg) if holds(arg)));
    if result.is_nan() {
        return if any(Float::is_nan) { None } else { Some(Errno::DOM) };
    }
    let underflows = result.is_zero()
        && matches!(function, MathFunction::Intrinsic(Exp | Exp2 | Exp10 | Pow | Ldexp))
        && !any(Float::is_zero);
    if (result.is_infinite() || underflows) && !any(Float::is_infinite) { Some(Errno::RANGE) } else { None }
}

impl Machine<'_, '_> {
    fn compute(&mut self, call: &Call) -> Result<u64> {
        let (ctx, site) = (self.ctx, call.site);
        let function = function_in_any_format(call.name).expect("it was found by this name");
        let ret = ctx.signature(site.ty).0;
        let unsuitable = || fault(format!("the types of a call do not suit '@{}'", call.name));
        let suits = site.args.first().is_some_and(|first| ctx.is_float(first.value.ty))
            && (ctx.is_float(ret) || ctx.is_int(ret) && ctx.bits_of(ret) <= 64)
            && site.args.iter().all(|arg| matches!(arg.registers, 1 | 2) && !ctx.is_aggregate(arg.value.ty));
        if !suits {
            return unsuitable();
        }
        let args: Vec<Scalar> = site
            .args
            .iter()
            .map(|arg| read_scalar(ctx, arg.value.ty, &self.registers[call.base + arg.value.at as usize..]))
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
            _ => return unsuitable(),
        };
        if let Some(Scalar::Float(result)) = &result
            && let Some(error) = error_of(function, &args, result)
        {
            self.set_errno(error)?;
        }
        let mut words = [0; 2];
        if let Some(result) = &result {
            write_scalar(result, &mut words);
        }
        Ok(self.wide_result(call, words))
    }
}
