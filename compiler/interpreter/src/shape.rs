//! How a value is spread over registers: each scalar in it takes the words that its bits need, in order.

use flint_ir::eval::Scalar;
use flint_ir::{Context, Float, Int, Type, TypeKind};

use crate::{Result, fault};

/// The most registers that one value may take.
const LARGEST_VALUE: u64 = 1 << 20;

pub(crate) fn mask(bits: u32) -> u64 {
    u64::MAX >> (64 - bits.min(64))
}

/// The low `bits` of a word, read as signed.
#[inline]
pub(crate) fn signed(word: u64, bits: u32) -> i64 {
    (word << (64 - bits)) as i64 >> (64 - bits)
}

/// Saturates once `fields` struct fields have been visited, since structs that share members can have exponentially many.
fn count(ctx: &Context, ty: Type, fields: &mut u64) -> u64 {
    match *ctx.type_kind(ty) {
        TypeKind::Array { element, len } => count(ctx, element, fields).saturating_mul(len),
        TypeKind::Vector { element, len, .. } => count(ctx, element, fields) * u64::from(len),
        TypeKind::Struct { .. } | TypeKind::Named(_) => {
            let sum = ctx.contained_types(ty).try_fold(0_u64, |sum, field| {
                *fields = fields.checked_sub(1)?;
                sum.checked_add(count(ctx, field, fields))
            });
            sum.unwrap_or(u64::MAX)
        }
        _ => ctx.bits_of(ty).div_ceil(64),
    }
}

/// The registers of a value. A scalable vector has its least length: `vscale` is 1.
pub(crate) fn register_count(ctx: &Context, ty: Type) -> Result<u32> {
    match count(ctx, ty, &mut (2 * LARGEST_VALUE)) {
        count @ ..=LARGEST_VALUE => Ok(count as u32),
        _ => fault(format!("a value takes more than the limit of {LARGEST_VALUE} registers")),
    }
}

pub(crate) fn lane_count(ctx: &Context, ty: Type) -> u32 {
    ctx.vector_shape(ty).map_or(1, |shape| shape.0)
}

/// The elements of an aggregate or of a vector whose lanes are whole bytes, each with its offset in memory.
pub(crate) fn parts(ctx: &Context, ty: Type) -> impl Iterator<Item = (Type, u64)> {
    let count = ctx.element_count(ty).unwrap_or(lane_count(ctx, ty).into());
    (0..count).filter_map(move |index| {
        let part = ctx.element_type(ty, index)?;
        let stride = if ctx.is_vector(ty) { ctx.store_size_of(part) } else { ctx.size_of(part) };
        Some((part, if ctx.is_struct(ty) { ctx.field_offset(ty, index as usize) } else { index * stride }))
    })
}

/// Whether a vector's lanes are packed bit to bit in memory.
pub(crate) fn is_bit_packed(ctx: &Context, ty: Type) -> bool {
    ctx.is_vector(ty) && !ctx.bits_of(ctx.scalar_type(ty)).is_multiple_of(8)
}

pub(crate) fn read_int(bits: u32, words: &[u64]) -> Int {
    if bits <= 64 { Int::new(bits, words[0]) } else { Int::from_words(bits, &words[..bits.div_ceil(64) as usize]) }
}

pub(crate) fn write_int(value: &Int, words: &mut [u64]) {
    words
        .iter_mut()
        .take(value.width().div_ceil(64) as usize)
        .enumerate()
        .for_each(|(index, word)| *word = value.word(index));
}

/// The number in these registers. A pointer is an integer.
pub(crate) fn read_scalar(ctx: &Context, ty: Type, words: &[u64]) -> Scalar {
    let bits = read_int(ctx.bits_of(ty) as u32, words);
    ctx.float_kind(ty)
        .map_or_else(|| Scalar::Int(bits.clone()), |kind| Scalar::Float(Float::from_bits(kind, bits.low_u128())))
}

pub(crate) fn write_scalar(value: &Scalar, words: &mut [u64]) {
    match value {
        Scalar::Int(value) => write_int(value, words),
        Scalar::Float(value) => write_int(&Int::from_u128(value.kind().bits(), value.bits()), words),
    }
}

/// Some lanes of one width. A scalar is one lane.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Lanes {
    pub count: u32,
    pub bits: u32,
}

impl Lanes {
    pub fn of(ctx: &Context, ty: Type) -> Lanes {
        Lanes { count: lane_count(ctx, ty), bits: ctx.bits_of(ctx.scalar_type(ty)) as u32 }
    }

    /// The same bits as one integer.
    pub fn joined(self) -> Lanes {
        Lanes { count: 1, bits: self.count * self.bits }
    }

    pub fn registers(self) -> usize {
        (self.count * self.bits.div_ceil(64)) as usize
    }
}

/// The registers of a `bitcast` between two shapes of the same size.
pub(crate) fn repack(words: &[u64], from: Lanes, to: Lanes, big_endian: bool) -> Vec<u64> {
    let place = |shape: Lanes, bit: u32| {
        let lane = if big_endian { shape.count - 1 - bit / shape.bits } else { bit / shape.bits };
        ((lane * shape.bits.div_ceil(64) + bit % shape.bits / 64) as usize, bit % shape.bits % 64)
    };
    let (mut result, mut bit) = (vec![0; to.registers()], 0);
    while bit < from.count * from.bits {
        let ((source, source_shift), (target, target_shift)) = (place(from, bit), place(to, bit));
        let run = (from.bits - bit % from.bits).min(to.bits - bit % to.bits).min(64 - source_shift.max(target_shift));
        result[target] |= (words[source] >> source_shift & mask(run)) << target_shift;
        bit += run;
    }
    result
}
