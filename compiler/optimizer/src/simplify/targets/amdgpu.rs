//! AMDGPU's arithmetic.

use flint_ir::Rounding;

use super::floats;
use crate::prelude::*;

/// The parts of a lookup in a cube map.
#[derive(Clone, Copy)]
pub(super) enum CubePart {
    Face,
    /// Twice the coordinate along the axis of the face.
    MajorAxis,
    S,
    T,
}

#[derive(Clone, Copy)]
pub(super) enum Operation {
    /// Of an angle in whole turns.
    Sine,
    Cosine,
    Fraction,
    Cube(CubePart),
    /// A product, with an addend if there is one, in which zero times anything is zero.
    LegacyProduct,
    PermuteBytes,
    /// A reduction over the threads of a wave that gives the value which all of them have.
    IdempotentReduction,
    /// Whether each group of four bits has one set, as one bit or as four.
    QuadMask {
        spreads: bool,
    },
    DoubleBits,
}

impl Operation {
    pub(super) fn parse(words: &[&str]) -> Option<Operation> {
        Some(match words {
            ["sin", ..] => Operation::Sine,
            ["cos", ..] => Operation::Cosine,
            ["fract", ..] => Operation::Fraction,
            ["cubeid"] => Operation::Cube(CubePart::Face),
            ["cubema"] => Operation::Cube(CubePart::MajorAxis),
            ["cubesc"] => Operation::Cube(CubePart::S),
            ["cubetc"] => Operation::Cube(CubePart::T),
            ["fmul" | "fma", "legacy"] => Operation::LegacyProduct,
            ["perm"] => Operation::PermuteBytes,
            ["wave", "reduce", "umin" | "umax" | "min" | "max" | "and" | "or", ..] => Operation::IdempotentReduction,
            ["s", "wqm", ..] => Operation::QuadMask { spreads: true },
            ["s", "quadmask", ..] => Operation::QuadMask { spreads: false },
            ["s", "bitreplicate"] => Operation::DoubleBits,
            _ => return None,
        })
    }

    pub(super) fn fold(self, f: &mut Func, ty: Type, args: &[Value]) -> Option<Value> {
        let result = match self {
            Operation::IdempotentReduction => return Some(args[0]).filter(|&value| f.is_immediate(value)),
            Operation::PermuteBytes => return permute_bytes(f, ty, args),
            Operation::QuadMask { .. } | Operation::DoubleBits => {
                let (source, width) = (f.int(args[0])?, f.ctx().int_width(ty).filter(|&width| width <= 64)?);
                let has_quad = |quad: u32| (4 * quad..4 * quad + 4).any(|bit| source.bit(bit));
                let is_set = |&bit: &u32| match self {
                    Operation::QuadMask { spreads } => has_quad(if spreads { bit / 4 } else { bit }),
                    _ => source.bit(bit / 2),
                };
                return Some(f.constant(ty, Int::new(width, (0..width).filter(is_set).map(|bit| 1 << bit).sum())));
            }
            Operation::Sine => of_turns(floats::<1>(f, ty, args)?[0], false)?,
            Operation::Cosine => of_turns(floats::<1>(f, ty, args)?[0], true)?,
            Operation::Fraction => {
                let [x] = floats(f, ty, args)?;
                let (fraction, one) = (x.sub(&x.round(Rounding::Down)), Float::from_f64(x.kind(), 1.0));
                // A tiny negative number must not round up to one.
                if fraction == one { one.neg().next_up().neg() } else { fraction }
            }
            Operation::Cube(part) => cube(part, floats(f, ty, args)?),
            Operation::LegacyProduct => {
                let [a, b] = floats(f, ty, args.get(..2)?)?;
                let zero = Float::from_f64(a.kind(), 0.0);
                let (a, b) = if a.is_zero() || b.is_zero() { (zero, zero) } else { (a, b) };
                if args.len() == 2 { a.mul(&b) } else { a.mul_add(&b, &floats::<1>(f, ty, &args[2..])?[0]) }
            }
        };
        Some(f.constant(ty, result))
    }
}

fn of_turns(x: Float, is_cosine: bool) -> Option<Float> {
    // Beyond this, generations of the hardware differ.
    const MAX_TURNS: f64 = 256.0;
    let turns = Some(x.to_f64()).filter(|turns| turns.abs() <= MAX_TURNS)?;
    let (quarters, angle) = (4.0 * turns, turns * std::f64::consts::TAU);
    let result = if quarters.fract() == 0.0 {
        [0.0, 1.0, 0.0, -1.0][(quarters as i64 + i64::from(is_cosine)).rem_euclid(4) as usize]
    } else if is_cosine {
        angle.cos()
    } else {
        angle.sin()
    };
    Some(Float::from_f64(x.kind(), result))
}

/// A direction points at the face of its longest coordinate, the later one in a tie.
fn cube(part: CubePart, [x, y, z]: [Float; 3]) -> Float {
    let reaches = |a: Float, b: Float| a.abs().compare(&b.abs()).is_some_and(|order| order.is_ge());
    let (axis, major) = match reaches(z, x) && reaches(z, y) {
        true => (2, z),
        false if reaches(y, x) => (1, y),
        false => (0, x),
    };
    let is_back = major.to_f64() < 0.0;
    let flipped = |value: Float, flips: bool| if flips { value.neg() } else { value };
    match (part, axis) {
        (CubePart::Face, _) => Float::from_f64(x.kind(), f64::from(2 * axis + u8::from(is_back))),
        (CubePart::MajorAxis, _) => major.add(&major),
        (CubePart::S, 0) => flipped(z, !is_back),
        (CubePart::S, _) => flipped(x, axis == 2 && is_back),
        (CubePart::T, 1) => flipped(z, is_back),
        (CubePart::T, _) => y.neg(),
    }
}

/// Each byte of the selector picks a byte of the two words, the sign of a half word, zero or all ones.
fn permute_bytes(f: &mut Func, ty: Type, args: &[Value]) -> Option<Value> {
    let &[high, low, selector] = args else { return None };
    if ty != Type::I32 || args.iter().any(|&arg| f.ty(arg) != ty || !f.is_immediate(arg)) {
        return None;
    }
    let Some(selector) = f.int(selector) else { return Some(f.undef(ty)) };
    let (mut result, mut is_defined) = (0, false);
    for (position, code) in selector.low_u64().to_le_bytes().into_iter().take(4).enumerate() {
        let byte_at = |index: u8| {
            f.int(if index < 4 { low } else { high }).map(|word| word.low_u64() >> (8 * (index % 4)) & 0xff)
        };
        let byte = match code {
            0..=7 => byte_at(code),
            8..=11 => byte_at(2 * (code - 8) + 1).map(|byte| (byte >> 7) * 0xff),
            12 => Some(0),
            _ => Some(0xff),
        };
        is_defined |= byte.is_some();
        result |= byte.unwrap_or(0) << (8 * position);
    }
    Some(if is_defined { f.constant(ty, Int::new(32, result)) } else { f.undef(ty) })
}
