//! The functions of `math.h`, as calls to the library and as intrinsics.

use super::{builtin_name, call_by_name, is_allowed, powers, replaced};
use crate::analysis::values::class;
use crate::prelude::*;

use Intrinsic as I;

/// A function of floats.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Function {
    /// One that has an intrinsic.
    Known(Intrinsic),
    /// One of one argument that has none, and is odd.
    Odd,
    /// Any other such.
    Other,
    Fmod,
    Fdim,
    Logb,
}

/// A call of such a function.
pub(super) struct Math {
    pub(super) inst: Inst,
    pub(super) function: Function,
    pub(super) flags: Flags,
    pub(super) ty: Type,
    pub(super) args: List<Value>,
    pub(super) may_set_errno: bool,
}

const WITH_INTRINSIC: [Intrinsic; 17] = [
    I::Sqrt,
    I::Sin,
    I::Cos,
    I::Tan,
    I::Asin,
    I::Acos,
    I::Atan,
    I::Sinh,
    I::Cosh,
    I::Tanh,
    I::Exp,
    I::Exp2,
    I::Exp10,
    I::Log,
    I::Log2,
    I::Log10,
    I::Pow,
];

/// The function of a name without its suffix, and the number of its arguments.
fn lookup(name: &[u8]) -> Option<(Function, usize)> {
    Some(match name {
        b"asinh" | b"atanh" | b"cbrt" | b"erf" => (Function::Odd, 1),
        b"acosh" | b"expm1" | b"log1p" => (Function::Other, 1),
        b"logb" => (Function::Logb, 1),
        b"fmod" => (Function::Fmod, 2),
        b"fdim" => (Function::Fdim, 2),
        _ if name.len() > 5 => return None,
        _ => {
            let intrinsic = WITH_INTRINSIC.into_iter().find(|intrinsic| intrinsic.name().as_bytes() == name)?;
            (Function::Known(intrinsic), if intrinsic == I::Pow { 2 } else { 1 })
        }
    })
}

impl Math {
    pub(super) fn of(f: &Func, value: Value) -> Option<Math> {
        let inst = value.as_inst().filter(|&inst| matches!(f[inst].op, Op::Call(_)))?;
        let (ty, args) = (f[inst].ty, f.call_args(inst));
        let kind = f.ctx().float_kind(f.ctx().scalar_type(ty)).filter(|&kind| kind != flint_ir::FloatKind::PpcFp128)?;
        let function = match f.intrinsic(inst) {
            Some(intrinsic) => Function::Known(intrinsic),
            None => {
                let name = builtin_name(f, inst)?;
                let (function, arity) = match kind.bits() {
                    32 => lookup(name.strip_suffix(b"f")?)?,
                    _ => lookup(name).filter(|_| kind.bits() == 64).or_else(|| lookup(name.strip_suffix(b"l")?))?,
                };
                let is_typed = f.ctx().is_float(ty) && args.len() == arity && args.iter().all(|&arg| f.ty(arg) == ty);
                if !is_typed || !is_allowed(f, inst) {
                    return None;
                }
                function
            }
        };
        if f.call_has(inst, AttrKind::StrictFp) || args.is_empty() {
            return None;
        }
        Some(Math { inst, function, flags: f[inst].flags, ty, args: args.into(), may_set_errno: f.may_write(inst) })
    }

    pub(super) fn real(&self, f: &mut Func, number: f64) -> Value {
        let kind = f.ctx().float_kind(f.ctx().scalar_type(self.ty)).expect("the result is a float");
        f.constant(self.ty, Float::from_f64(kind, number))
    }

    /// Calls an intrinsic with this call's flags.
    pub(super) fn intrinsic(&self, f: &mut Func, intrinsic: Intrinsic, args: &[Value]) -> Value {
        let value = f.call_intrinsic(intrinsic, f.ty(args[0]), args);
        if let Some(call) = value.as_inst() {
            f.body[call].flags = self.flags;
            let tail = f[self.inst].op.call().and_then(|own| own.tail);
            f.body[call].op.call_mut().expect("it is a call").tail = tail;
        }
        value
    }

    /// Calls a function in the way that this one is called: through the library if `errno` matters.
    pub(super) fn alike(&self, f: &mut Func, intrinsic: Intrinsic, args: &[Value]) -> Option<Value> {
        if !self.may_set_errno {
            return Some(self.intrinsic(f, intrinsic, args));
        }
        let suffix = builtin_name(f, self.inst)?.last().filter(|last| b"fl".contains(last));
        let name: Vec<u8> = intrinsic.name().bytes().chain(suffix.copied()).collect();
        let call = self.library(f, &name, args)?;
        Some(f.named(call, intrinsic.name()))
    }

    fn library(&self, f: &mut Func, name: &[u8], args: &[Value]) -> Option<Value> {
        let ty = f.signature_for(f.ty(args[0]), args);
        let call = call_by_name(f, self.inst, name, ty, args)?;
        f.body[call.as_inst()?].flags = self.flags;
        Some(call)
    }

    /// The same call on another argument.
    fn with_argument(&self, f: &mut Func, argument: Value) -> Value {
        let copy = f.emit(f[self.inst].op, self.ty, &[f.operand(self.inst, 0), argument]);
        f.drop_poison_sources(copy);
        f.body[copy].flags = self.flags;
        copy.into()
    }
}

pub(in crate::combine) fn visit(f: &mut Func, inst: Inst) -> Option<Value> {
    let math = Math::of(f, inst.into())?;
    let value = match math.function {
        Function::Known(I::Pow) => powers::power(f, &math),
        Function::Known(I::Exp2) => powers::power_of_two(f, &math, math.args[0]),
        Function::Known(I::Sqrt) => powers::root(f, &math),
        Function::Known(log @ (I::Log | I::Log2 | I::Log10)) => powers::logarithm(f, &math, log),
        Function::Known(I::Sin | I::Tan | I::Sinh | I::Tanh) | Function::Odd => odd(f, &math),
        Function::Known(I::Cos | I::Cosh) => even(f, &math),
        Function::Fmod | Function::Fdim | Function::Logb => elementary(f, &math),
        _ => None,
    };
    let value = value.or_else(|| in_single_precision(f, &math)).or_else(|| as_intrinsic(f, &math))?;
    replaced(f, inst, value)
}

/// f(-x) is -f(x).
fn odd(f: &mut Func, math: &Math) -> Option<Value> {
    let x = f.fneg_of(math.args[0]).filter(|_| f.has_one_use(math.args[0]))?;
    let positive = math.with_argument(f, x);
    Some(f.fneg(math.flags, positive))
}

/// f(-x) is f(x).
fn even(f: &mut Func, math: &Math) -> Option<Value> {
    match f.shape(math.args[0]) {
        Shape::FNeg(x) | Shape::Intrinsic(I::Fabs | I::CopySign, x, _) => Some(math.with_argument(f, x)),
        _ => None,
    }
}

/// `fmod` where it cannot fail, and `fdim` and `logb` of constants.
fn elementary(f: &mut Func, math: &Math) -> Option<Value> {
    let (a, b) = (math.args[0], *math.args.last()?);
    if math.function == Function::Fmod {
        let tiny = class::POSITIVE_ZERO | class::NEGATIVE_ZERO | class::POSITIVE_DENORMAL | class::NEGATIVE_DENORMAL;
        let is_safe =
            f.at(math.inst).float_classes(a) & class::INFINITE == 0 && f.at(math.inst).float_classes(b) & tiny == 0;
        return (is_safe || math.flags.contains(Flags::NNAN)).then(|| f.flagged(FRem, math.flags, a, b));
    }
    let (a, b) = (f.float(a)?, f.float(b)?);
    if math.function == Function::Logb {
        let is_ordinary = !(a.is_nan() || a.is_infinite() || a.is_zero() || a.is_denormal());
        return is_ordinary.then(|| math.real(f, f64::from(a.split_exponent().1 - 1)));
    }
    let difference = a.sub(&b);
    let overflows = difference.is_infinite() && !a.is_infinite() && !b.is_infinite();
    match a.compare(&b) {
        Some(order) if order.is_le() => Some(f.zero(math.ty)),
        _ if overflows || difference.is_denormal() => None,
        _ => Some(f.constant(math.ty, difference)),
    }
}

/// A function of floats that is computed as doubles and rounded again. That is exact for a square root.
fn in_single_precision(f: &mut Func, math: &Math) -> Option<Value> {
    let (single, double) = (Type::float(flint_ir::FloatKind::Float), Type::float(flint_ir::FloatKind::Double));
    let is_exact = math.function == Function::Known(I::Sqrt);
    if math.ty != double || !(is_exact || math.flags.contains(Flags::AFN)) || f.is_unused(math.inst) {
        return None;
    }
    let is_rounded = f.users(math.inst).all(|user| f[user].op == Op::Cast(FpTrunc) && f[user].ty == single);
    let mut args = List::new();
    for &arg in &math.args {
        args.push(crate::combine::float::narrowed(f, arg, single).filter(|_| is_rounded && f.ty(arg) == double)?);
    }
    let narrow = match (f.intrinsic(math.inst), math.function) {
        (Some(intrinsic), _) if WITH_INTRINSIC.contains(&intrinsic) => math.intrinsic(f, intrinsic, &args),
        (Some(_), _) => return None,
        _ => {
            let name = [builtin_name(f, math.inst)?, b"f"].concat();
            let call = math.library(f, &name, &args)?;
            let attrs = f.call_attributes(math.inst).map(|data| data.function).find(|&set| set != Default::default());
            f.edit_call_attributes(call.as_inst()?, |_, data| data.function = attrs.unwrap_or_default());
            f.named(call, name)
        }
    };
    Some(f.cast(FpExt, narrow, double))
}

/// A logarithm that cannot set `errno` is the intrinsic.
fn as_intrinsic(f: &mut Func, math: &Math) -> Option<Value> {
    let Function::Known(log @ (I::Log | I::Log2 | I::Log10)) = math.function else { return None };
    let failing =
        class::NEGATIVE | class::POSITIVE_ZERO | if f.may_flush_denormals() { class::POSITIVE_DENORMAL } else { 0 };
    let cannot_fail =
        math.flags.contains(Flags::NNAN | Flags::NINF) || f.at(math.inst).float_classes(math.args[0]) & failing == 0;
    (f.intrinsic(math.inst).is_none() && cannot_fail).then(|| math.intrinsic(f, log, &math.args))
}
