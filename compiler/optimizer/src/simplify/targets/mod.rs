//! The intrinsics of targets that only compute a value, folded for constants.
//!
//! Their signatures are not verified, so each fold checks the types that it relies on.

mod amdgpu;
mod nvptx;

use flint_ir::{Call, Rounding};

use super::intrinsic_constants::leading_lanes;
use crate::prelude::*;

#[derive(Clone, Copy)]
enum Operation {
    Nvptx(nvptx::Operation),
    Amdgpu(amdgpu::Operation),
    /// MVE's mask of the first so many lanes.
    TailPredicate,
    /// SVE's narrowing of a mask.
    NarrowPredicate,
    AnyTrue,
    AllTrue,
    /// WebAssembly's conversion, which traps if the number does not fit.
    Truncate {
        signed: bool,
    },
    /// x86's conversion of the first lane. One that does not truncate uses the rounding mode of the moment.
    ConvertFirst {
        signed: bool,
        truncates: bool,
    },
}

fn operation(f: &Func, callee: Value) -> Option<Operation> {
    let global = &f.module.globals[f.module.as_global(callee)?];
    let (target, name) = std::str::from_utf8(global.name().strip_prefix(b"llvm.")?).ok()?.split_once('.')?;
    let words: SmallVec<[&str; 8]> = name.split('.').collect();
    Some(match (target, &words[..]) {
        ("nvvm", _) => Operation::Nvptx(nvptx::Operation::parse(&words)?),
        ("amdgcn", _) => Operation::Amdgpu(amdgpu::Operation::parse(&words)?),
        ("arm", ["mve", "vctp8" | "vctp16" | "vctp32" | "vctp64"]) => Operation::TailPredicate,
        ("aarch64", ["sve", "convert", "from", "svbool", ..]) => Operation::NarrowPredicate,
        ("wasm", ["anytrue", ..]) => Operation::AnyTrue,
        ("wasm", ["alltrue", ..]) => Operation::AllTrue,
        ("wasm", ["trunc", sign @ ("signed" | "unsigned"), ..]) => Operation::Truncate { signed: *sign == "signed" },
        ("x86", ["sse" | "sse2" | "avx512", name]) => {
            let name = name.strip_prefix('v').unwrap_or(name).strip_prefix("cvt")?;
            let (source, result) = name.trim_end_matches(|c: char| c.is_ascii_digit()).split_once('2')?;
            if !matches!(source, "ss" | "sd" | "tss" | "tsd") || !matches!(result, "si" | "usi") {
                return None;
            }
            Operation::ConvertFirst { signed: result == "si", truncates: source.starts_with('t') }
        }
        _ => return None,
    })
}

/// Whether a callee is one of these intrinsics, and so can be dropped with its result.
pub(super) fn is_known(f: &Func, callee: Value) -> bool {
    operation(f, callee).is_some()
}

pub(super) fn fold(f: &mut Func, call: &Call, callee: Value, ty: Type, args: &[Value]) -> Option<Value> {
    let operation = operation(f, callee).filter(|_| call.bundle_inputs == 0)?;
    let first = *args.first()?;
    let found = match operation {
        Operation::Nvptx(operation) => operation.fold(f, ty, args)?,
        Operation::Amdgpu(operation) => operation.fold(f, ty, args)?,
        Operation::TailPredicate if f.type_width(ty) == 1 => {
            let count = f.int(first)?.to_u64()?;
            leading_lanes(&mut f.module.ctx, ty, count)?.into()
        }
        Operation::NarrowPredicate if f.is_zero(first) && f.ctx().is_vector(ty) => f.zero(ty),
        Operation::AnyTrue | Operation::AllTrue if f.ctx().is_int(ty) => {
            let lanes = f.module.ctx.elements(first.as_const()?)?;
            let set: List<bool> =
                lanes.iter().map(|&lane| Some(!f.ctx().as_int(lane)?.is_zero())).collect::<Option<_>>()?;
            f.constant(
                ty,
                if matches!(operation, Operation::AnyTrue) { set.contains(&true) } else { !set.contains(&false) },
            )
        }
        Operation::Truncate { signed } => {
            let whole = f.float(first)?.to_int(f.ctx().int_width(ty)?, signed)?;
            f.constant(ty, whole)
        }
        Operation::ConvertFirst { signed, truncates } => {
            const CURRENT_ROUNDING: u64 = 4;
            let lane = f.module.ctx.element(first.as_const()?, 0)?;
            let number = f.ctx().as_float(lane)?;
            let is_default = args.get(1).is_none_or(|&mode| f.is_int(mode, |mode| mode.low_u64() == CURRENT_ROUNDING));
            if !is_default || !(truncates || number.round(Rounding::TowardZero) == number) {
                return None;
            }
            let whole = number.to_int(f.ctx().int_width(ty)?, signed)?;
            f.constant(ty, whole)
        }
        _ => return None,
    };
    Some(found).filter(|&found| f.ty(found) == ty)
}

/// The arguments, if they are `N` floats of the type.
fn floats<const N: usize>(f: &Func, ty: Type, args: &[Value]) -> Option<[Float; N]> {
    let number = |&arg: &Value| f.ctx().as_float(arg.as_const()?).filter(|_| f.ty(arg) == ty);
    args.iter().map(number).collect::<Option<List<Float>>>()?[..].try_into().ok()
}
