//! Calls to the math library with constants.

use flint_ir::eval::{self, Scalar};
use flint_ir::{Call, FloatKind};

use crate::ir::calls::{attributes_of, function_has};
use crate::prelude::*;

use Intrinsic as I;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Function {
    /// The same as this intrinsic, and never sets `errno`.
    Exact(Intrinsic),
    /// The same as this intrinsic, but may set `errno`.
    Inexact(Intrinsic),
    Fmod,
    Remainder,
    Log1p,
    Logb,
    Ilogb,
}

/// The function of a name without its suffix, and how many arguments it takes.
fn lookup(name: &[u8]) -> Option<(Function, usize)> {
    use Function::{Exact, Inexact};
    Some(match name {
        b"fabs" => (Exact(I::Fabs), 1),
        b"floor" => (Exact(I::Floor), 1),
        b"ceil" => (Exact(I::Ceil), 1),
        b"trunc" => (Exact(I::Trunc), 1),
        b"round" => (Exact(I::Round), 1),
        b"roundeven" => (Exact(I::RoundEven), 1),
        b"rint" => (Exact(I::Rint), 1),
        b"nearbyint" => (Exact(I::NearbyInt), 1),
        b"copysign" => (Exact(I::CopySign), 2),
        b"fmin" => (Exact(I::MinNum), 2),
        b"fmax" => (Exact(I::MaxNum), 2),
        b"sqrt" => (Inexact(I::Sqrt), 1),
        b"sin" => (Inexact(I::Sin), 1),
        b"cos" => (Inexact(I::Cos), 1),
        b"tan" => (Inexact(I::Tan), 1),
        b"asin" => (Inexact(I::Asin), 1),
        b"acos" => (Inexact(I::Acos), 1),
        b"atan" => (Inexact(I::Atan), 1),
        b"sinh" => (Inexact(I::Sinh), 1),
        b"cosh" => (Inexact(I::Cosh), 1),
        b"tanh" => (Inexact(I::Tanh), 1),
        b"exp" => (Inexact(I::Exp), 1),
        b"exp2" => (Inexact(I::Exp2), 1),
        b"log" => (Inexact(I::Log), 1),
        b"log2" => (Inexact(I::Log2), 1),
        b"log10" => (Inexact(I::Log10), 1),
        b"pow" => (Inexact(I::Pow), 2),
        b"atan2" => (Inexact(I::Atan2), 2),
        b"fmod" => (Function::Fmod, 2),
        b"remainder" => (Function::Remainder, 2),
        b"log1p" => (Function::Log1p, 1),
        b"logb" => (Function::Logb, 1),
        b"ilogb" => (Function::Ilogb, 1),
        _ => return None,
    })
}

/// The function that a call is to, if it has the name and the signature of one, and may be taken for it.
fn recognise(f: &Func, call: &Call, callee: Value, kind: FloatKind) -> Option<Function> {
    let (ctx, id) = (f.ctx(), f.module.as_global(callee)?);
    let global = &f.module.globals[id];
    // glibc has a second name for each function, for callers that pass only finite numbers.
    let finite = global.name().strip_prefix(b"__").and_then(|name| name.strip_suffix(b"_finite"));
    let has_glibc = || f.module.triple.system() == flint_ir::System::Linux && f.module.triple.as_str().contains("-gnu");
    let name = finite.filter(|_| has_glibc()).unwrap_or(global.name());
    let (function, count) = lookup(name).or_else(|| lookup(name.strip_suffix(b"f").or(name.strip_suffix(b"l"))?))?;
    let (result, parameters, is_variadic) = ctx.signature(call.ty);
    let has_result = if function == Function::Ilogb { result == Type::I32 } else { result == Type::float(kind) };
    let is_typed = has_result && !is_variadic && parameters.len() == count && global.value_type == call.ty;
    let is_marked =
        |kind| ctx.has_attr(ctx.attr_list_data(call.attrs).function, kind) || function_has(f.module, id, kind);
    let own = attributes_of(f.module, f.id).function;
    let keys = ["no-builtins", &format!("no-builtin-{}", global.name().escape_ascii())];
    let is_barred = keys.iter().any(|key| ctx.attr_string(own, key).is_some())
        || is_marked(AttrKind::NoBuiltin)
        || is_marked(AttrKind::StrictFp);
    (is_typed && f.knowledge().builtins && !is_barred && !global.linkage.is_local()).then_some(function)
}

/// The value of a call to the math library with constants, unless it would set `errno`.
pub(super) fn evaluate(f: &Func, call: &Call, callee: Value, args: &[Value]) -> Option<Scalar> {
    let floats: List<Float> = args.iter().map(|&arg| f.ctx().as_float(arg.as_const()?)).collect::<Option<_>>()?;
    let (x, y) = (*floats.first()?, *floats.last()?);
    let function = recognise(f, call, callee, x.kind()).filter(|_| x.kind() == y.kind())?;
    let is_finite = |float: &Float| !float.is_nan() && !float.is_infinite();
    let by_intrinsic = |intrinsic| {
        let scalars: List<Scalar> = floats.iter().copied().map(Scalar::Float).collect();
        match eval::intrinsic(intrinsic, &scalars, &TypeKind::Float(x.kind()))?.ok()? {
            Scalar::Float(result) => Some(result),
            Scalar::Int(_) => None,
        }
    };
    let exponent = i64::from(x.split_exponent().1) - 1;
    let result = match function {
        Function::Exact(intrinsic) => by_intrinsic(intrinsic)?,
        _ if !floats.iter().all(is_finite) => return None,
        Function::Inexact(intrinsic) => {
            let result = by_intrinsic(intrinsic)?;
            let underflows =
                result.is_zero() && matches!(intrinsic, I::Exp | I::Exp2 | I::Pow | I::Atan2) && !x.is_zero();
            let is_undefined = intrinsic == I::Atan2 && x.is_zero() && y.is_zero();
            if !is_finite(&result) || result.is_denormal() || underflows || is_undefined {
                return None;
            }
            result
        }
        Function::Fmod | Function::Remainder if y.is_zero() => return None,
        Function::Fmod => x.rem(&y),
        Function::Remainder => x.nearest_remainder(&y),
        Function::Log1p if x.kind().bits() > 64 || x.to_f64() <= -1.0 || x.is_denormal() => return None,
        Function::Log1p => Float::from_f64(x.kind(), x.to_f64().ln_1p()),
        Function::Logb | Function::Ilogb if x.is_zero() => return None,
        Function::Logb => Float::from_int(x.kind(), &Int::from_i64(64, exponent), true),
        Function::Ilogb => return Some(Scalar::Int(Int::from_i64(32, exponent))),
    };
    Some(Scalar::Float(result))
}

/// Whether a call only computes a value: it is to the math library with constants for which that does not set
/// `errno`, or to an intrinsic of a target that can be folded.
pub(crate) fn is_harmless_call(f: &Func, inst: Inst) -> bool {
    let (Some(call), Some(callee)) = (f[inst].op.call(), f.callee(inst)) else { return false };
    super::targets::is_known(f, callee)
        || matches!(evaluate(f, call, callee, f.call_args(inst)), Some(Scalar::Float(_)))
}
