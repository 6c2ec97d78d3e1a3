//! Follows each bit of an expression of shifts, masks and `or`s to the bit of one value that it is a copy of.

use crate::prelude::*;

/// How many different instructions an expression may have, and how wide it may be.
const MAX_NODES: usize = 160;
const MAX_WIDTH: u32 = 128;

/// For each bit, the bit of the source that it is, or `None` if it is zero.
type Origins = Rc<[Option<u8>]>;

/// The operands that a value only moves the bits of, or `None` if it is a source.
fn moved_operands(f: &Func, value: Value) -> Option<[Value; 2]> {
    match f.shape(value) {
        Shape::Binary(Or, a, b) if b.as_const().is_none() => Some([a, b]),
        Shape::Binary(Shl | LShr, a, count) => f.shift_amount(count).map(|_| [a; 2]),
        Shape::Binary(And, a, mask) => f.int(mask).map(|_| [a; 2]),
        Shape::Cast(ZExt | Trunc, a) if f.width(a) <= MAX_WIDTH => Some([a; 2]),
        Shape::Intrinsic(Intrinsic::Bswap | Intrinsic::BitReverse, a, _) => Some([a; 2]),
        Shape::Intrinsic(Intrinsic::Fshl, a, b) => f.shift_amount(f.call_args(value.as_inst()?)[2]).map(|_| [a, b]),
        _ => None,
    }
}

/// The value at the end of the path that always takes the first or always the second operand.
fn outermost_source(f: &Func, value: Value, side: usize) -> Option<Value> {
    let next = |&value: &Value| Some(moved_operands(f, value)?[side]);
    std::iter::successors(Some(value), next).take(MAX_NODES).last()
}

struct Tracer {
    source: Value,
    seen: Vec<(Value, Origins)>,
    budget: usize,
}

impl Tracer {
    fn trace(&mut self, f: &Func, value: Value) -> Option<Origins> {
        let width = f.width(value) as usize;
        if let Some((_, origins)) = self.seen.iter().find(|seen| seen.0 == value) {
            return Some(origins.clone());
        } else if value == self.source {
            return Some((0..width).map(|bit| Some(bit as u8)).collect());
        }
        self.budget = self.budget.checked_sub(1)?;
        let [a, b] = moved_operands(f, value)?;
        let (first, second) = (self.trace(f, a)?, self.trace(f, b)?);
        let at = |bit: usize| first.get(bit).copied().flatten();
        let mut origins = Vec::with_capacity(width);
        for bit in 0..width {
            origins.push(match f.shape(value) {
                Shape::Binary(Or, ..) if first[bit].zip(second[bit]).is_some_and(|(a, b)| a != b) => return None,
                Shape::Binary(Or, ..) => first[bit].or(second[bit]),
                Shape::Binary(Shl, _, count) => at(bit.wrapping_sub(f.shift_amount(count)? as usize)),
                Shape::Binary(LShr, _, count) => at(bit + f.shift_amount(count)? as usize),
                Shape::Binary(_, _, mask) => at(bit).filter(|_| f.is_int(mask, |mask| mask.bit(bit as u32))),
                Shape::Intrinsic(Intrinsic::Bswap, ..) => at(swapped_position(bit, width)),
                Shape::Intrinsic(Intrinsic::BitReverse, ..) => at(width - 1 - bit),
                Shape::Intrinsic(..) => {
                    let count = f.shift_amount(f.call_args(value.as_inst()?)[2])? as usize;
                    if bit >= count { at(bit - count) } else { second[width - count + bit] }
                }
                _ => at(bit),
            });
        }
        self.seen.push((value, origins.into()));
        self.seen.last().map(|seen| seen.1.clone())
    }
}

fn swapped_position(bit: usize, width: usize) -> usize {
    (width / 8 - 1 - bit / 8) * 8 + bit % 8
}

/// `bswap` or `bitreverse`, perhaps of the low part of a value and with some bits cleared.
pub(super) fn reversal(f: &mut Func, value: Value) -> Option<Value> {
    let source = outermost_source(f, value, 0).filter(|&source| source != value && f.width(value) <= MAX_WIDTH)?;
    if outermost_source(f, value, 1) != Some(source) || source.as_const().is_some() {
        return None;
    }
    let mut tracer = Tracer { source, seen: Vec::new(), budget: MAX_NODES };
    let origins = tracer.trace(f, value)?;
    let width = origins.iter().rposition(Option::is_some)? + 1;
    let moves = |place: &dyn Fn(usize) -> usize| {
        (0..width).all(|bit| origins[bit].is_none_or(|from| place(bit) == from.into()))
    };
    let mut mask = Int::zero(width as u32);
    for bit in (0..width).filter(|&bit| origins[bit].is_some()) {
        mask = mask.or(&Int::one(width as u32).shl(bit as u32));
    }
    let intrinsic = if width.is_multiple_of(16) && moves(&|bit| swapped_position(bit, width)) {
        Intrinsic::Bswap
    } else if mask.count_ones() > 2 && moves(&|bit| width - 1 - bit) {
        Intrinsic::BitReverse
    } else {
        return None;
    };
    let (ty, narrow) = (f.ty(value), f.module.ctx.int_type(width as u32));
    let narrow = f.module.ctx.shaped_like(ty, narrow);
    let source = f.resize(ZExt, source, narrow);
    let reversed = f.call_intrinsic(intrinsic, narrow, &[source]);
    let masked = f.simplified(And, reversed, mask);
    Some(f.cast(ZExt, masked, ty))
}

/// The narrow value that was packed into these bits of a wide one, by `zext`, `shl` and `or`.
pub(super) fn packed_field(f: &Func, whole: Value, start: u32, width: u32) -> Option<Value> {
    let (mut pending, mut found): (List<Value>, _) = (smallvec![whole], None);
    for _ in 0..16 {
        let Some(piece) = pending.pop() else { return found };
        if let Some((a, b)) = f.operands_of(piece, Or) {
            pending.extend([a, b]);
            continue;
        }
        let (extended, shift) = f.shifted(piece, Shl).unwrap_or((piece, 0));
        let part = f.source_of(extended, ZExt)?;
        let overlaps = shift < start + width && start < shift + f.width(part);
        if overlaps && (shift != start || f.width(part) != width || found.replace(part).is_some()) {
            return None;
        }
    }
    None
}
