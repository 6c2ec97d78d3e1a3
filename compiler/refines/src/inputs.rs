//! Draws values that are likely to tell two functions apart: boundaries, their own constants, and random bits.

use fastrand::Rng;
use flint_ir::{Float, FloatKind, Int, Type, TypeKind};

use crate::hints::Hints;
use crate::shape::Shapes;
use crate::stop::Step;
use crate::value::{Lane, Lanes, ObjectId, Pointer};

/// The character of one run's inputs. Mixing all kinds in every run would make nearly every run undefined.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Style {
    /// Small numbers, which keep loops short, indices in bounds and floats exact.
    pub tame: bool,
    pub poison: bool,
    pub undef: bool,
    /// Pointers often point into the same object.
    pub aliasing: bool,
    /// Pointers may be null, misaligned or in the middle of an object.
    pub odd_pointers: bool,
    /// Callees may throw or never come back.
    pub early_exits: bool,
    /// The caller's objects are no larger, and no more writable, than the source needs.
    pub tight: bool,
}

impl Style {
    pub fn draw(rng: &mut Rng) -> Style {
        let mut one_in = |count: u8| rng.u8(..count) == 0;
        Style {
            tame: one_in(4),
            poison: one_in(7),
            undef: one_in(16),
            aliasing: one_in(3),
            odd_pointers: one_in(3),
            early_exits: one_in(4),
            tight: one_in(2),
        }
    }
}

pub(crate) struct Generator<'a> {
    pub rng: Rng,
    pub style: Style,
    pub hints: &'a Hints,
    /// Values that the run already has. Many faults show only when two inputs are equal or nearly so.
    pub earlier: &'a [Lane],
}

impl Generator<'_> {
    pub fn value(&mut self, shapes: Shapes<'_>, ty: Type) -> Step<Lanes> {
        let mut lanes = Lanes::new();
        for part in shapes.parts(ty)? {
            // With many lanes, one of them is nearly always a zero divisor or too long a shift.
            if part.lanes > 1 && self.one_in(4) {
                lanes.extend(std::iter::repeat_n(self.lane(shapes, part.scalar), part.lanes));
            } else {
                for _ in 0..part.lanes {
                    lanes.push(self.lane(shapes, part.scalar));
                }
            }
        }
        Ok(lanes)
    }

    pub fn lane(&mut self, shapes: Shapes<'_>, scalar: Type) -> Lane {
        let width = shapes.width(scalar);
        if self.style.poison && self.one_in(3) {
            return Lane::Poison;
        }
        if self.style.undef && self.one_in(3) {
            return Lane::undef(width);
        }
        match *shapes.ctx.type_kind(scalar) {
            TypeKind::Int(_) => Lane::int(self.int(width)),
            TypeKind::Float(kind) => Lane::float(self.float(kind)),
            TypeKind::Ptr(_) => self.pointer(width),
            _ => Lane::int(random_bits(&mut self.rng, width)),
        }
    }

    fn one_in(&mut self, count: u32) -> bool {
        self.rng.u32(..count) == 0
    }

    fn pick<T: Clone>(&mut self, from: &[T]) -> Option<T> {
        self.rng.choice(from).cloned()
    }

    fn earlier_number(&mut self) -> Option<Int> {
        self.pick(self.earlier)?.as_known().cloned()
    }

    fn int(&mut self, width: u32) -> Int {
        if width == 1 {
            return Int::from_bool(self.rng.bool());
        }
        if self.style.tame {
            return Int::new(width, self.rng.u64(0..7));
        }
        let bit = self.rng.u32(..width);
        let drawn = match self.rng.u8(..20) {
            0 | 1 => Some(Int::from_i64(width, self.rng.i64(-1..=1))),
            2 => Some(Int::signed_min(width).add(&Int::from_i64(width, self.rng.i64(-2..=1)))),
            3 => Some(Int::from_i64(width, self.rng.i64(-16..=16))),
            4 => Some(Int::new(width, self.rng.u64(..=u64::from(width)))),
            5 => Some(Int::one(width).shl(bit)),
            6 => Some(Int::low_bits(width, bit)),
            7 => Some(Int::high_bits(width, bit)),
            8 => Some(random_bits(&mut self.rng, width).ashr(bit)),
            9 => Some(random_bits(&mut self.rng, width).shl(bit)),
            10..=13 => self.pick(&self.hints.ints).map(|hint| self.near(&hint, width)),
            14 => self.combined_hints(width),
            15 | 16 => self.earlier_number().map(|number| self.near(&number, width)),
            _ => None,
        };
        drawn.unwrap_or_else(|| random_bits(&mut self.rng, width))
    }

    fn near(&mut self, number: &Int, width: u32) -> Int {
        let number = if self.one_in(4) { number.zext_or_trunc(width) } else { number.sext_or_trunc(width) };
        match self.rng.u8(..10) {
            0 | 1 => number.add(&Int::one(width)),
            2 | 3 => number.sub(&Int::one(width)),
            4 => number.neg(),
            5 => number.not(),
            _ => number,
        }
    }

    fn combined_hints(&mut self, width: u32) -> Option<Int> {
        let first = self.pick(&self.hints.ints)?.sext_or_trunc(width);
        let second = self.pick(&self.hints.ints)?.sext_or_trunc(width);
        let shift = (second.low_u64() % u64::from(width)) as u32;
        Some(match self.rng.u8(..6) {
            0 => first.add(&second),
            1 => first.sub(&second),
            2 => first.xor(&second),
            3 => first.mul(&second),
            4 => first.shl(shift),
            _ => first.lshr(shift),
        })
    }

    fn float(&mut self, kind: FloatKind) -> Float {
        if self.style.tame {
            return Float::from_f64(kind, f64::from(self.rng.i32(1..=16)) / 4.0);
        }
        // These two formats have bit patterns that are no value at all, so they take their values from `double`.
        if matches!(kind, FloatKind::X86Fp80 | FloatKind::PpcFp128) {
            return self.float(FloatKind::Double).convert(kind);
        }
        let infinity = Float::from_f64(kind, f64::INFINITY).bits();
        let least_normal = 1 << (kind.precision() - 1);
        let from_bits = |bits: u128| Some(Float::from_bits(kind, bits));
        let drawn = match self.rng.u8(..20) {
            0..=2 => from_bits(0),
            3 | 4 => from_bits(infinity),
            5 => Some(Float::nan(kind)),
            6 => from_bits(infinity | self.rng.u128(1..least_normal)),
            7 => from_bits(self.pick(&[1, least_normal - 1, least_normal, infinity - 1]).unwrap_or(1)),
            8 => Some(Float::from_f64(kind, 1.0)),
            9 | 10 => Some(Float::from_f64(kind, f64::from(self.rng.i32(1..=20)) / 2.0)),
            11 | 12 => Some(Float::from_f64(kind, self.rng.f64() * 10.0)),
            13 => Some(Float::from_f64(kind, 1.0).scale(self.rng.i32(0..=64))),
            14..=16 => self.pick(&self.hints.floats).map(|hint| {
                let step = self.pick(&[0, 0, 1, -1]).unwrap_or(0);
                Float::from_bits(kind, hint.convert(kind).bits().saturating_add_signed(step))
            }),
            17 => self.earlier_number().and_then(|number| from_bits(number.low_u128())),
            _ => None,
        };
        let magnitude = drawn.unwrap_or_else(|| Float::from_bits(kind, self.rng.u128(..)));
        if self.rng.bool() { magnitude.neg() } else { magnitude }
    }

    fn pointer(&mut self, width: u32) -> Lane {
        if self.style.odd_pointers && self.one_in(4) {
            return Lane::int(Int::zero(width));
        }
        let mut pointer = Pointer::to(ObjectId::Public(self.rng.u32(..)), width);
        if self.style.aliasing && !self.one_in(4) {
            let named = if self.one_in(3) { self.pick(&self.hints.objects) } else { None };
            pointer.object = named.unwrap_or(ObjectId::Public(0));
        }
        // A global may be small, and only its start is sure to be in bounds.
        if matches!(pointer.object, ObjectId::Public(_)) && (self.style.odd_pointers || self.style.aliasing) {
            let offsets: &[i64] = if self.style.odd_pointers { &[0, 0, 1, 2, 4, 8, 16] } else { &[0, 0, 0, 4, 8] };
            pointer.offset = self.pick(offsets).unwrap_or(0);
        }
        Lane::Pointer(pointer)
    }
}

pub(crate) fn random_bits(rng: &mut Rng, width: u32) -> Int {
    if width <= 64 {
        return Int::new(width, rng.u64(..));
    }
    let words: Vec<u64> = (0..width.div_ceil(64)).map(|_| rng.u64(..)).collect();
    Int::from_words(width, &words)
}
