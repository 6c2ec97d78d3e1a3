//! Calls to intrinsics and to the C library.

use flint_ir::Call;

use super::intrinsic_constants::{self, with_undefined};
use super::{Query, Site, compare, constant_string, constrained, float_calls, libm, loads, targets, vectors};
use crate::prelude::*;

use Intrinsic as I;

/// The value of a call whose arguments are all constants.
pub(super) fn fold(f: &mut Func, call: &Call, callee: Value, ty: Type, args: &[Value]) -> Option<Value> {
    let args = &args[..args.len() - usize::from(call.bundle_inputs)];
    let is_strict = f.ctx().has_attr(f.ctx().attr_list_data(call.attrs).function, AttrKind::StrictFp);
    if f.is_undef(callee) || (f.is_zero(callee) && !f.null_is_valid(callee)) {
        return (ty != Type::VOID && ty != Type::TOKEN).then(|| f.poison(ty));
    } else if let Some(intrinsic) = f.module.as_intrinsic(callee) {
        // The rounding mode may be any, and the exceptions are wanted.
        let has_floats = args.iter().any(|&arg| f.ctx().is_float(f.ctx().scalar_type(f.ty(arg))));
        let is_quiet = matches!(intrinsic, I::Fabs | I::CopySign | I::IsFpClass);
        if is_strict && has_floats && !is_quiet {
            return None;
        }
        let args: List<Constant> = args.iter().filter_map(|arg| arg.as_const()).collect();
        return intrinsic_constants::fold(f, intrinsic, ty, &args).map(Value::from);
    } else if let Some(found) = targets::fold(f, call, callee, ty, args).filter(|_| !is_strict) {
        return Some(found);
    }
    let string = |pointer| {
        constant_string(f, pointer).and_then(|bytes| Some(&bytes[..bytes.iter().position(|&byte| byte == 0)?]))
    };
    let number = match (f.library_function(call, callee), args) {
        (Some(Library::Strlen), &[text]) => string(text)?.len() as i64,
        (Some(Library::Strcmp), &[a, b]) => string(a)?.cmp(string(b)?) as i64,
        (Some(Library::Memcmp), &[a, b, length]) => {
            let length = usize::try_from(f.int(length)?.to_u64()?).ok()?;
            constant_string(f, a)?.get(..length)?.cmp(constant_string(f, b)?.get(..length)?) as i64
        }
        _ => {
            let result = libm::evaluate(f, call, callee, args)?;
            return Some(flint_ir::fold::from_scalar(&mut f.module.ctx, result).into());
        }
    };
    Some(f.constant(ty, number))
}

pub(super) fn simplify(f: &mut Func, query: Query) -> Option<Value> {
    let (&callee, args) = query.operands.split_first()?;
    let intrinsic = f.module.as_intrinsic(callee)?;
    if intrinsic.has_attr(AttrKind::StrictFp) {
        return constrained::simplify(f, intrinsic, query.flags, query.ty, args);
    } else if let Some(found) = with_undefined(f, intrinsic, query.ty, args) {
        return Some(found);
    }
    let lane = f.ctx().scalar_type(f.ty(*args.first()?));
    if f.ctx().is_float(lane)
        && let Some(found) = float_calls::simplify(f, intrinsic, query, args)
    {
        return Some(found);
    }
    match *args {
        [a] => unary(f, intrinsic, a, query.site),
        [a, b] => binary(f, intrinsic, query, a, b),
        [a, b, c] => ternary(f, intrinsic, query.ty, [a, b, c]),
        [pointer, ..] if intrinsic == I::ObjectSize => remaining_bytes(f, pointer, query.ty),
        _ => None,
    }
}

/// The bytes from a pointer to the end of an object that is in sight. Otherwise the back end gives the answer.
fn remaining_bytes(f: &mut Func, pointer: Value, ty: Type) -> Option<Value> {
    let (base, offset, _) = f.strip_offsets(pointer);
    let size = f.object_size(base)?;
    let remaining = u64::try_from(offset).map_or(0, |offset| size.saturating_sub(offset));
    let fits = Int::new(64, remaining).active_bits() <= f.type_width(ty);
    fits.then(|| f.constant(ty, Int::new(f.type_width(ty), remaining)))
}

fn unary(f: &mut Func, intrinsic: Intrinsic, a: Value, site: Site) -> Option<Value> {
    match (intrinsic, f.shape(a)) {
        (I::Bswap | I::BitReverse | I::VectorReverse, Shape::Intrinsic(inner, x, _)) if inner == intrinsic => Some(x),
        (I::VectorReverse, _) => is_uniform(f, a).then_some(a),
        (I::BitReverse, _) => (f.width(a) == 1).then_some(a),
        (I::Ctpop, _) if site.place(f).is_power_of_two(a, false) => Some(f.constant_like(a, 1)),
        (I::Ctpop, _) => (site.place(f).bit_bounds(a).1.active_bits() <= 1).then_some(a),
        _ => None,
    }
}

/// Whether all lanes of a vector are the same.
fn is_uniform(f: &mut Func, vector: Value) -> bool {
    f.is_undef(vector) || vectors::is_broadcast(f, vector) || vectors::splat_lane(f, vector).is_some()
}

fn binary(f: &mut Func, intrinsic: Intrinsic, query: Query, a: Value, b: Value) -> Option<Value> {
    let (ty, site) = (query.ty, query.site);
    match intrinsic {
        I::SMax | I::SMin | I::UMax | I::UMin => {
            min_max(f, intrinsic, a, b, site).or_else(|| min_max(f, intrinsic, b, a, site))
        }
        I::Abs => (matches!(f.shape(a), Shape::Intrinsic(I::Abs, ..)) || site.place(f).is_non_negative(a)).then_some(a),
        I::Cttz => f.operands_of(a, Shl).filter(|shift| f.is_int(shift.0, |odd| odd.bit(0))).map(|shift| shift.1),
        I::Ctlz => match f.shape(a) {
            Shape::Binary(LShr, top, count) if f.is_int(top, Int::is_negative) => Some(count),
            Shape::Binary(AShr, top, _) if f.is_int(top, Int::is_negative) => Some(f.zero(ty)),
            _ => None,
        },
        I::UAddSat if f.is_all_ones(a) || f.is_all_ones(b) => Some(f.constant(ty, -1)),
        I::UAddSat | I::SAddSat if f.is_zero(a) => Some(b),
        I::USubSat if f.is_zero(a) || f.is_all_ones(b) => Some(f.zero(ty)),
        I::USubSat | I::SSubSat | I::SSubWithOverflow | I::USubWithOverflow if a == b => Some(f.zero(ty)),
        I::UAddSat | I::SAddSat | I::USubSat | I::SSubSat => f.is_zero(b).then_some(a),
        I::SMulWithOverflow | I::UMulWithOverflow => (f.is_zero(a) || f.is_zero(b)).then(|| f.zero(ty)),
        I::SCmp | I::UCmp => {
            let (less, site) = (if intrinsic == I::SCmp { Slt } else { Ult }, site.inner().unwrap_or(site));
            let holds = |&(predicate, _): &(IntPredicate, i64)| compare::decide(f, predicate, a, b, site) == Some(true);
            [(Eq, 0), (less, -1), (less.swapped(), 1)].into_iter().find(holds).map(|(_, order)| f.constant(ty, order))
        }
        I::PtrMask => masked_pointer(f, a, b),
        I::GetActiveLaneMask if f.is_zero(b) => Some(f.zero(ty)),
        I::LoadRelative => loads::relative_target(f, a, b),
        // What was inserted at the start is what is extracted from there.
        I::VectorExtract => match f.shape(a) {
            Shape::Intrinsic(I::VectorInsert, _, part) if f.call_args(a.as_inst()?)[2] == b => {
                Some(part).filter(|&part| f.ty(part) == ty)
            }
            _ => None,
        },
        _ => None,
    }
}

fn masked_pointer(f: &mut Func, pointer: Value, mask: Value) -> Option<Value> {
    if f.is_zero(pointer) {
        return Some(f.zero(f.ty(pointer)));
    }
    let is_masked = matches!(f.shape(pointer), Shape::Intrinsic(I::PtrMask, _, inner) if inner == mask);
    let clears_nothing = || {
        let cleared = f.known(mask).map(|known| !known.ones & known.mask());
        cleared.zip(f.known(pointer)).is_some_and(|(cleared, known)| cleared & known.possible() == 0)
    };
    let is_kept = is_masked || f.is_undef(mask) || f.is_all_ones(mask) || f.source_of(mask, PtrToInt) == Some(pointer);
    (is_kept || clears_nothing()).then_some(pointer)
}

fn ternary(f: &mut Func, intrinsic: Intrinsic, ty: Type, [a, b, c]: [Value; 3]) -> Option<Value> {
    match intrinsic {
        I::Fshl | I::Fshr => {
            let width = f.width(a);
            if (f.is_zero(a) && f.is_zero(b)) || (f.is_all_ones(a) && f.is_all_ones(b)) {
                return Some(f.constant(ty, if f.is_zero(a) { 0 } else { -1 }));
            }
            let whole_turns = width == 1 || f.is_int(c, |count| count.urem(&Int::new(width, width.into())).is_zero());
            whole_turns.then_some(if intrinsic == I::Fshl { a } else { b })
        }
        I::SMulFix | I::SMulFixSat | I::UMulFix | I::UMulFixSat => {
            let (a, b) = if a.as_const().is_some() { (b, a) } else { (a, b) };
            let (scale, signed) = (f.int(c)?.low_u64(), matches!(intrinsic, I::SMulFix | I::SMulFixSat));
            let is_one = |one: &Int| {
                one.is_power_of_two() && u64::from(one.trailing_zeros()) == scale && !(signed && one.is_negative())
            };
            if f.is_zero(b) { Some(f.zero(ty)) } else { f.is_int(b, is_one).then_some(a) }
        }
        I::MaskedLoad | I::MaskedGather => {
            f.all_lanes(b, |lane| f.ctx().is_zero(lane) || f.ctx().is_undef_or_poison(lane)).then_some(c)
        }
        // What was extracted is put back where it was, or into nothing.
        I::VectorInsert => match f.shape(b) {
            Shape::Intrinsic(I::VectorExtract, whole, index) if index == c && f.ty(whole) == ty => {
                (whole == a || f.is_poison(a) || (f.is_undef(a) && f.is_never_poison(whole))).then_some(whole)
            }
            _ => None,
        },
        // Lanes that are masked off or beyond the length are poison.
        I::VpReverse if is_uniform(f, a) => Some(a),
        I::VpReverse => match f.shape(a) {
            Shape::Intrinsic(I::VpReverse, x, _) if f.call_args(a.as_inst()?)[2] == c => Some(x),
            _ => None,
        },
        I::GcRelocate => relocated_constant(f, ty, a, c),
        _ => None,
    }
}

/// A null or undefined pointer, which no collector moves.
fn relocated_constant(f: &mut Func, ty: Type, token: Value, index: Value) -> Option<Value> {
    let statepoint = token.as_inst().filter(|&inst| f[inst].op.call().is_some())?;
    let (_, live) = f.bundles(f.ctx(), statepoint).find(|bundle| bundle.0 == b"gc-live")?;
    let pointer = *live.get(f.int(index)?.low_u64() as usize)?;
    (f.ty(pointer) == ty && (f.is_undef(pointer) || f.is_zero(pointer))).then_some(pointer)
}

/// `a`, if it is always the one that is picked.
fn min_max(f: &Func, intrinsic: Intrinsic, a: Value, b: Value, site: Site) -> Option<Value> {
    let picks_first = min_max_predicate(intrinsic)?;
    // The greater of x and y is at least either of them.
    let is_within = match (f.shape(a), f.as_min_max(b)) {
        (Shape::Intrinsic(same, p, q), Some((_, x, y))) => same == intrinsic && [(x, y), (y, x)].contains(&(p, q)),
        _ => false,
    };
    let site = site.inner().unwrap_or(site);
    let (predicate, x, y) = if a.as_const().is_some() { (picks_first, b, a) } else { (picks_first.swapped(), a, b) };
    let is_picked = is_within || (!f.is_undef(y) && compare::decide(f, predicate, x, y, site) == Some(false));
    is_picked.then_some(a)
}
