//! `shufflevector`: its canonical form, and its merging with the shuffles, insertions and conversions before it.

use super::{POISON, Shuffle, as_insertion, blends, demanded, insert_at, length_of, permute, shuffle};
use crate::combine::with_operand;
use crate::prelude::*;

pub(super) fn visit(f: &mut Func, inst: Inst) -> Option<Value> {
    let outer = Shuffle::of(f, inst.into())?;
    canonical(f, &outer)
        .or_else(|| blends::visit(f, &outer))
        .or_else(|| as_truncation(f, &outer, f[inst].ty))
        .or_else(|| of_conversions(f, &outer, f[inst].ty))
        .or_else(|| demanded::visit(f, inst))
        .or_else(|| merge(f, &outer))
        .or_else(|| of_insertion(f, inst, &outer))
        .or_else(|| reorder(f, &outer))
}

/// A shuffle of one vector has that first. A blend starts with a lane of its first.
fn canonical(f: &mut Func, outer: &Shuffle) -> Option<Value> {
    let ([a, b], length) = (outer.sources, outer.length);
    let remap = |map: &dyn Fn(u32) -> u32| -> Vec<u32> {
        outer.mask.iter().map(|&lane| if lane == POISON { lane } else { map(lane) }).collect()
    };
    if a == b || outer.picks(|_, lane| lane >= length) {
        return Some(permute(f, b, &remap(&|lane| lane % length)));
    } else if !f.is_undef(b) && (f.is_undef(a) || (outer.is_blend() && outer.mask[0] == length)) {
        return Some(shuffle(f, [b, a], &remap(&|lane| (lane + length) % (2 * length))));
    }
    // A scalar is repeated from the first lane.
    let (_, scalar, lane) = as_insertion(f, a).filter(|insertion| f.is_poison(insertion.0) && f.has_one_use(a))?;
    if lane == 0 || !f.is_poison(b) || outer.repeated_lane() != Some(lane) {
        return None;
    }
    let ty = outer_type(f, outer);
    let poison = f.poison(ty);
    let first = insert_at(f, poison, scalar, 0);
    Some(permute(f, first, &remap(&|_| 0)))
}

fn outer_type(f: &mut Func, outer: &Shuffle) -> Type {
    let element = f.ctx().scalar_type(f.ty(outer.sources[0]));
    f.module.ctx.vector_type(element, outer.mask.len() as u32)
}

/// The low part of each of some wider lanes.
fn as_truncation(f: &mut Func, outer: &Shuffle, ty: Type) -> Option<Value> {
    let wide = f.source_of(outer.sources[0], BitCast).filter(|&wide| f.width(wide) > 0 && f.type_width(ty) > 0)?;
    let count = length_of(f, wide).filter(|&count| count as usize == outer.mask.len() && count < outer.length)?;
    let ratio = Some(outer.length / count).filter(|ratio| ratio * count == outer.length)?;
    let low = if f.ctx().layout().big_endian { ratio - 1 } else { 0 };
    outer.picks(|at, lane| lane == at * ratio + low).then(|| f.cast(Trunc, wide, ty))
}

/// Both sources have the same done to each lane, which can be done once, afterwards.
fn of_conversions(f: &mut Func, outer: &Shuffle, ty: Type) -> Option<Value> {
    let [a, b] = outer.sources;
    let (first, second) = (a.as_inst()?, b.as_inst()?);
    let is_narrower = outer.mask.len() <= outer.length as usize;
    let (x, y) = match (f.shape(a), f.shape(b)) {
        (Shape::FNeg(x), Shape::FNeg(y)) => (x, y),
        (Shape::Intrinsic(Intrinsic::Fabs, x, _), Shape::Intrinsic(Intrinsic::Fabs, y, _)) => (x, y),
        (Shape::Cast(op @ (BitCast | SiToFp | UiToFp | FpToSi | FpToUi), x), Shape::Cast(same, y))
            if op == same && f.ty(x) == f.ty(y) && length_of(f, x) == Some(outer.length) =>
        {
            let is_cheaper = op == BitCast || (is_narrower && f.ctx().bits_of(f.ty(x)) <= f.ctx().bits_of(f.ty(a)));
            is_cheaper.then_some((x, y))?
        }
        _ => return None,
    };
    if !f.has_one_use(a) && !f.has_one_use(b) {
        return None;
    }
    let mixed = shuffle(f, [x, y], &outer.mask);
    Some(super::lanewise::repeat_on(f, first, f[first].flags & f[second].flags, ty, &[mixed]))
}

/// A shuffle of shuffles is one, if the lanes that it keeps come from two vectors and the result is no harder to make.
fn merge(f: &mut Func, outer: &Shuffle) -> Option<Value> {
    let inner = outer.sources.map(|source| Shuffle::of(f, source));
    let is_unary = |shuffle: &Shuffle| f.is_poison(shuffle.sources[1]);
    for opened in [[true, true], [true, false], [false, true]] {
        if (0..2).any(|side| opened[side] && inner[side].is_none()) {
            continue;
        }
        let Some((sources, mask)) = compose(f, outer, [0, 1].map(|side| inner[side].as_ref().filter(|_| opened[side])))
        else {
            continue;
        };
        let sides = || (0..2).filter(|&side| opened[side]).filter_map(|side| Some((side, inner[side].as_ref()?)));
        let merged = Shuffle { sources: [sources[0]; 2], length: length_of(f, sources[0])?, mask };
        let dies = sides().all(|(side, _)| f.has_one_use(outer.sources[side]));
        let only_cuts = is_unary(outer) && outer.picks(|at, lane| at == lane);
        let stays_simple = only_cuts
            || (outer.is_blend() && sides().all(|(_, inner)| inner.is_blend()) && opened != [true, true])
            || (is_unary(outer) && sides().all(|(_, inner)| is_unary(inner)));
        let is_familiar = merged.mask == outer.mask || sides().any(|(_, inner)| inner.mask == merged.mask);
        let only_widened = sides().all(|(_, inner)| is_unary(inner) && inner.picks(|at, lane| at == lane));
        let is_joined = opened == [true, true] && only_widened && merged.length < outer.length;
        if (dies && stays_simple)
            || is_joined
            || (is_familiar && sides().all(|(_, inner)| is_unary(inner)))
            || merged.repeated_lane().is_some()
        {
            let second = sources.get(1).copied().unwrap_or_else(|| f.poison(f.ty(sources[0])));
            return Some(shuffle(f, [sources[0], second], &merged.mask));
        }
    }
    None
}

/// The at most two vectors of one type that a shuffle reads through these inner ones, and its mask for them.
fn compose(f: &Func, outer: &Shuffle, inner: [Option<&Shuffle>; 2]) -> Option<(List<Value>, Vec<u32>)> {
    let trace = |lane: u32| {
        let (source, at) = outer.origin(Some(lane).filter(|&lane| lane != POISON)?);
        let origin = match inner[(lane / outer.length) as usize] {
            Some(inner) => inner.origin(Some(inner.mask[at as usize]).filter(|&lane| lane != POISON)?),
            None => (source, at),
        };
        Some(origin).filter(|origin| !f.is_poison(origin.0))
    };
    let origins: Vec<Option<(Value, u32)>> = outer.mask.iter().map(|&lane| trace(lane)).collect();
    let candidates = (0..2).flat_map(|side| inner[side].map_or([outer.sources[side]; 2], |inner| inner.sources));
    let sources: List<Value> =
        distinct(candidates.filter(|&source| origins.iter().flatten().any(|origin| origin.0 == source))).into();
    if sources.len() > 2 || f.ty(*sources.first()?) != f.ty(*sources.last()?) {
        return None;
    }
    let length = length_of(f, sources[0])?;
    let number = |(source, lane): (Value, u32)| if source == sources[0] { lane } else { length + lane };
    let mask = origins.into_iter().map(|origin| origin.map_or(POISON, number)).collect();
    Some((sources, mask))
}

/// An inserted scalar that is not read is skipped, and one that is all that is read of its vector is inserted directly.
fn of_insertion(f: &mut Func, inst: Inst, outer: &Shuffle) -> Option<Value> {
    for (side, source) in outer.sources.into_iter().enumerate() {
        let Some((base, scalar, lane)) = as_insertion(f, source) else { continue };
        let (own, other) = (side as u32 * outer.length + lane, (1 - side as u32) * outer.length);
        let Some(place) = outer.mask.iter().position(|&taken| taken == own) else {
            return with_operand(f, inst, side, base);
        };
        let is_only_reader = !f.is_poison(outer.sources[1 - side]) || outer.repeated_lane().is_some();
        if is_only_reader
            && outer.mask.len() == outer.length as usize
            && outer.picks(|at, lane| at == place as u32 || lane == other + at)
        {
            return Some(insert_at(f, outer.sources[1 - side], scalar, place as u32));
        }
    }
    None
}

/// A vector that is computed from insertions and constants alone is computed in the new order.
fn reorder(f: &mut Func, outer: &Shuffle) -> Option<Value> {
    let is_possible = f.is_poison(outer.sources[1]) && can_reorder(f, outer.sources[0], &outer.mask, 5);
    is_possible.then(|| reordered(f, outer.sources[0], &outer.mask))
}

fn can_reorder(f: &Func, value: Value, mask: &[u32], depth: u32) -> bool {
    let Some(inst) = value.as_inst().filter(|&inst| depth > 0 && f.has_one_use(inst)) else {
        return f.is_immediate(value);
    };
    match f[inst].op {
        Op::InsertElement => as_insertion(f, value).is_some_and(|(base, _, lane)| {
            mask.iter().filter(|&&taken| taken == lane).count() <= 1 && can_reorder(f, base, mask, depth - 1)
        }),
        Op::Cast(BitCast) => false,
        Op::Binary(op) if op.is_division() && mask.contains(&POISON) => false,
        Op::Binary(_) | Op::Cast(_) | Op::ICmp(_) | Op::FCmp(_) => {
            length_of(f, value).is_some_and(|length| mask.len() <= length as usize)
                && f.operands(inst).iter().all(|&operand| can_reorder(f, operand, mask, depth - 1))
        }
        _ => false,
    }
}

fn reordered(f: &mut Func, value: Value, mask: &[u32]) -> Value {
    let Some(inst) = value.as_inst() else { return permute(f, value, mask) };
    if let Some((base, scalar, lane)) = as_insertion(f, value) {
        let base = reordered(f, base, mask);
        let place = mask.iter().position(|&taken| taken == lane);
        return place.map_or(base, |place| insert_at(f, base, scalar, place as u32));
    }
    let operands: List<Value> = f.operand_list(inst).into_iter().map(|operand| reordered(f, operand, mask)).collect();
    let element = f.ctx().scalar_type(f[inst].ty);
    let ty = f.module.ctx.vector_type(element, mask.len() as u32);
    f.compute(f[inst].op, f[inst].flags, ty, &operands)
}
