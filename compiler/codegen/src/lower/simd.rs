//! Vector arithmetic, comparisons and conversions in vector registers. Whatever returns `None` here is done lane by lane.

use flint_ir::{self as ir, BinaryOp, CastOp, FloatPredicate};

use super::float::decompose;
use super::instruction::condition;
use super::vector::lanes_per_part;
use super::{Lowering, Parts, Scalar, Shape, one};
use crate::error::Result;
use crate::lir::{Cond, Op, Simd, Ty, Value};

impl Lowering<'_> {
    pub(super) fn splat_constant(&mut self, lane: Ty, value: i64) -> Value {
        let ones = u128::MAX / (u128::MAX >> (128 - lane.bits()));
        self.b.vector(ones * u128::from(lane.unsigned(value)))
    }

    pub(super) fn packed(&mut self, op: Simd, lane: Ty, a: Value, b: Value) -> Value {
        self.b.simd(op, lane, &[a, b], 0)
    }

    fn packed_imm(&mut self, op: Simd, lane: Ty, a: Value, b: i64) -> Value {
        let b = self.splat_constant(lane, b);
        self.packed(op, lane, a, b)
    }

    pub(super) fn packed_binary(
        &mut self,
        op: BinaryOp,
        lane: Ty,
        len: usize,
        a: &[Value],
        b: &[Value],
    ) -> Option<Parts> {
        let used = |place: usize| (len - place * lanes_per_part(lane)).min(lanes_per_part(lane));
        let part = |(place, (&a, &b)): (usize, (&Value, &Value))| {
            let op = match op {
                BinaryOp::Add | BinaryOp::FAdd => Simd::Add,
                BinaryOp::Sub | BinaryOp::FSub => Simd::Sub,
                BinaryOp::FMul => Simd::Mul,
                BinaryOp::FDiv => Simd::Div,
                BinaryOp::And => Simd::And,
                BinaryOp::Or => Simd::Or,
                BinaryOp::Xor => Simd::Xor,
                BinaryOp::Mul => return Some(self.packed_multiply(lane, a, b)),
                BinaryOp::Shl => return self.packed_shift(Simd::Shl, lane, used(place), a, b),
                BinaryOp::LShr => return self.packed_shift(Simd::LShr, lane, used(place), a, b),
                BinaryOp::AShr => return self.packed_shift(Simd::AShr, lane, used(place), a, b),
                _ => return None,
            };
            Some(self.packed(op, lane, a, b))
        };
        a.iter().zip(b).enumerate().map(part).collect()
    }

    /// Whether the upper half of each 64-bit lane is known to be zero.
    fn has_short_lanes(&self, value: Value) -> bool {
        let inst = self.b.function[value];
        match inst.op {
            Op::Const => {
                self.vector_constant(value).is_some_and(|bits| bits & (0xffff_ffff << 96 | 0xffff_ffff << 32) == 0)
            }
            Op::Simd(Simd::LShr, Ty::I64) => inst.imm >= 32,
            Op::Simd(Simd::And, _) => {
                self.b.function[inst.args[1]].op == Op::Const && self.has_short_lanes(inst.args[1])
            }
            Op::Simd(Simd::InterleaveLow | Simd::InterleaveHigh, Ty::I32) => {
                self.vector_constant(inst.args[1]) == Some(0)
            }
            _ => false,
        }
    }

    fn packed_multiply(&mut self, lane: Ty, a: Value, b: Value) -> Value {
        match lane {
            Ty::I8 | Ty::I32 if self.facts.arithmetic.multiplies_lanes => self.packed(Simd::Mul, lane, a, b),
            Ty::I16 => self.packed(Simd::Mul, lane, a, b),
            Ty::I8 => {
                let products = [Simd::InterleaveLow, Simd::InterleaveHigh].map(|half| {
                    let [a, b] = [a, b].map(|bytes| self.packed(half, lane, bytes, bytes));
                    self.packed(Simd::Mul, Ty::I16, a, b)
                });
                self.narrow(Ty::I16, &products, false)[0]
            }
            Ty::I32 => {
                let [odd_a, odd_b] = [a, b].map(|value| self.b.simd(Simd::Permute, lane, &[value], 0b11_11_01_01));
                let products = [(a, b), (odd_a, odd_b)].map(|(a, b)| self.packed(Simd::MulHalves, lane, a, b));
                let mixed = self.b.simd(Simd::Blend, lane, &products, 0b10_00_10_00);
                self.b.simd(Simd::Permute, lane, &[mixed], 0b11_01_10_00)
            }
            _ => {
                let mut product = self.packed(Simd::MulHalves, lane, a, b);
                for (long, other) in [(a, b), (b, a)] {
                    if !self.has_short_lanes(long) {
                        let high = self.b.simd(Simd::LShr, lane, &[long], 32);
                        let cross = self.packed(Simd::MulHalves, lane, high, other);
                        let raised = self.b.simd(Simd::Shl, lane, &[cross], 32);
                        product = self.packed(Simd::Add, lane, product, raised);
                    }
                }
                product
            }
        }
    }

    /// A shift moves all lanes by one amount.
    fn packed_shift(&mut self, op: Simd, lane: Ty, used: usize, value: Value, amounts: Value) -> Option<Value> {
        // An amount that is too large gives poison, so only the lower word of each counts.
        let (unit, step) = if self.is_two_words(lane) { (self.word, 2) } else { (lane, 1) };
        if self.vector_constant(amounts).is_none() && !self.built.contains_key(&(amounts, unit)) {
            return None;
        }
        let amount = self.extract(amounts, unit, 0);
        if (1..used).any(|index| self.extract(amounts, unit, step * index) != amount)
            || (op, lane) == (Simd::AShr, Ty::I64)
        {
            return None;
        }
        match (self.b.constant(amount).map(|known| known & i64::from(lane.bits() - 1)), lane, op) {
            (Some(known), Ty::I8, _) => {
                let (direction, mask) = if op == Simd::Shl { (op, 0xff << known) } else { (Simd::LShr, 0xff >> known) };
                let shifted = self.b.simd(direction, Ty::I16, &[value], known);
                let logical = self.packed_imm(Simd::And, lane, shifted, mask);
                let flipped = (op == Simd::AShr).then(|| self.packed_imm(Simd::Xor, lane, logical, 0x80 >> known));
                Some(flipped.map_or(logical, |flipped| self.packed_imm(Simd::Sub, lane, flipped, 0x80 >> known)))
            }
            (Some(known), ..) => Some(self.b.simd(op, lane, &[value], known)),
            (None, Ty::I8, _) => None,
            (None, ..) => {
                let amount = self.b.extend(amount, lane.bits(), false, self.word);
                let count = self.b.simd(Simd::FromScalar, self.word, &[amount], 0);
                Some(self.packed(op, lane, value, count))
            }
        }
    }

    /// All ones in the lanes where the condition holds.
    pub(super) fn packed_compare(&mut self, cond: Cond, lane: Ty, a: Value, b: Value) -> Value {
        match cond {
            Cond::Ne | Cond::Ule | Cond::Uge | Cond::Sle | Cond::Sge => {
                let inverse = self.packed_compare(cond.inverse(), lane, a, b);
                self.packed_imm(Simd::Xor, lane, inverse, -1)
            }
            Cond::Ult | Cond::Slt => self.packed_compare(cond.swapped(), lane, b, a),
            Cond::Eq if lane == Ty::I64 => {
                let halves = self.packed(Simd::Equal, Ty::I32, a, b);
                let swapped = self.b.simd(Simd::Permute, Ty::I32, &[halves], 0b10_11_00_01);
                self.packed(Simd::And, lane, halves, swapped)
            }
            Cond::Eq => self.packed(Simd::Equal, lane, a, b),
            Cond::Ugt => {
                let [a, b] = [a, b].map(|value| self.packed_imm(Simd::Xor, lane, value, 1 << (lane.bits() - 1)));
                self.packed_compare(Cond::Sgt, lane, a, b)
            }
            Cond::Sgt if lane == Ty::I64 => {
                // Where the upper halves tie, the borrow of the subtraction decides.
                let (tied, difference) = (self.packed(Simd::Equal, Ty::I32, a, b), self.packed(Simd::Sub, lane, b, a));
                let (by_low, by_high) =
                    (self.packed(Simd::And, lane, tied, difference), self.packed(Simd::Greater, Ty::I32, a, b));
                let upper = self.packed(Simd::Or, lane, by_low, by_high);
                self.b.simd(Simd::Permute, Ty::I32, &[upper], 0b11_11_01_01)
            }
            Cond::Sgt => self.packed(Simd::Greater, lane, a, b),
        }
    }

    fn packed_float_compare(&mut self, predicate: FloatPredicate, lane: Ty, a: Value, b: Value) -> Value {
        let (tests, negated) = decompose(predicate);
        let mut mask = None;
        for &(cond, swapped) in tests {
            let holds = self.b.simd(Simd::FloatCompare(cond), lane, &if swapped { [b, a] } else { [a, b] }, 0);
            mask = Some(mask.map_or(holds, |mask| self.packed(Simd::Or, lane, mask, holds)));
        }
        let mask = mask.unwrap_or_else(|| self.b.vector(0));
        if negated { self.packed_imm(Simd::Xor, lane, mask, -1) } else { mask }
    }

    pub(super) fn blend(&mut self, mask: Value, taken: Value, other: Value) -> Value {
        let (kept, rest) =
            (self.packed(Simd::And, Ty::I64, mask, taken), self.packed(Simd::AndNot, Ty::I64, mask, other));
        match (self.vector_constant(taken), self.vector_constant(other)) {
            (_, Some(0)) => kept,
            (Some(0), _) => rest,
            _ => self.packed(Simd::Or, Ty::I64, kept, rest),
        }
    }

    /// Halves the lanes of some registers. If they `fit` as signed numbers, saturation is as good as truncation.
    pub(super) fn narrow(&mut self, lane: Ty, parts: &[Value], fit: bool) -> Parts {
        let pack = |pair: &[Value]| {
            let pair = [pair[0], pair[pair.len() - 1]];
            let (op, prepared) = match lane {
                Ty::I64 => return self.b.simd(Simd::Blend, Ty::I32, &pair, 0b10_00_10_00),
                _ if fit => (Simd::PackSigned, pair),
                Ty::I16 => (Simd::PackUnsigned, pair.map(|part| self.packed_imm(Simd::And, lane, part, 0xff))),
                _ => (
                    Simd::PackSigned,
                    pair.map(|part| {
                        let raised = self.b.simd(Simd::Shl, lane, &[part], 16);
                        self.b.simd(Simd::AShr, lane, &[raised], 16)
                    }),
                ),
            };
            self.b.simd(op, lane, &prepared, 0)
        };
        parts.chunks(2).map(pack).collect()
    }

    /// Changes the size of `len` integer lanes. When narrowing, `signed` promises that they fit.
    fn resize_lanes(&mut self, mut lane: Ty, to: Ty, signed: bool, len: usize, parts: &[Value]) -> Parts {
        let mut parts = Parts::from_slice(parts);
        while lane.bytes() > to.bytes() {
            (parts, lane) = (self.narrow(lane, &parts, signed), Ty::int(lane.bits() / 2));
        }
        while lane.bytes() < to.bytes() {
            let (wider, zero) = (Ty::int(2 * lane.bits()), self.b.vector(0));
            let widen = |part: Value| {
                let upper = if signed { self.packed(Simd::Greater, lane, zero, part) } else { zero };
                [Simd::InterleaveLow, Simd::InterleaveHigh].map(|half| self.packed(half, lane, part, upper))
            };
            parts = parts.into_iter().flat_map(widen).take(len.div_ceil(lanes_per_part(wider))).collect();
            lane = wider;
        }
        parts
    }

    pub(super) fn packed_cast(
        &mut self,
        (from, to): (Ty, Ty),
        signed: bool,
        len: usize,
        value: &[Value],
    ) -> Option<Parts> {
        let fits_i32 = |lane: Ty| lane.bytes() < 4 || lane == Ty::I32 && signed;
        Some(match (from.is_int(), to.is_int()) {
            (true, true) => self.resize_lanes(from, to, signed && from.bytes() < to.bytes(), len, value),
            (true, false) if fits_i32(from) => {
                let ints = self.resize_lanes(from, Ty::I32, signed, len, value);
                self.convert_lanes(Simd::FromInt, to, (4, to.bytes()), len, &ints)
            }
            (false, true) if fits_i32(to) => {
                let ints = self.convert_lanes(Simd::ToInt, from, (from.bytes(), 4), len, value);
                self.resize_lanes(Ty::I32, to, signed, len, &ints)
            }
            (false, false) => self.convert_lanes(Simd::Resize, to, (from.bytes(), to.bytes()), len, value),
            _ => return None,
        })
    }

    /// Applies a conversion that reads or writes only the low half of a register when the lane `sizes` differ.
    fn convert_lanes(&mut self, op: Simd, lane: Ty, sizes: (u32, u32), len: usize, parts: &[Value]) -> Parts {
        let sources: Parts = match sizes {
            (4, 8) => {
                parts.iter().flat_map(|&part| [part, self.broadcast(part, Ty::I64, 1)]).take(len.div_ceil(2)).collect()
            }
            _ => Parts::from_slice(parts),
        };
        let converted: Parts = sources.iter().map(|&part| self.b.simd(op, lane, &[part], 0)).collect();
        let join =
            |pair: &[Value]| if pair.len() == 1 { pair[0] } else { self.b.simd(Simd::InterleaveLow, Ty::I64, pair, 0) };
        if sizes == (8, 4) { converted.chunks(2).map(join).collect() } else { converted }
    }

    fn known_mask(&self, value: ir::Value) -> Option<(Ty, Parts)> {
        self.masks.get(&value.as_inst()?).cloned()
    }

    /// A vector of `i1` as lanes of all ones or all zeros.
    fn mask(&mut self, value: ir::Value, lane: Ty, len: usize) -> Result<Parts> {
        let lane = Ty::int(lane.bits());
        if let Some((known, parts)) = self.known_mask(value) {
            return Ok(self.resize_lanes(known, lane, true, len, &parts));
        }
        let lanes: Vec<_> =
            self.parts(value)?.into_iter().map(|bit| self.int_cast(&[bit], 1, lane.widened().bits(), true)).collect();
        Ok(self.join_lanes(self.vector_of(Scalar::Int(lane.bits()), len), &lanes))
    }

    /// Also computes a comparison, or logic on comparisons, as a mask. Whichever form goes unused costs nothing.
    pub(super) fn record_mask(&mut self, inst: ir::Inst) -> Result<()> {
        let (op, &[a, b]) = (self.body[inst].op, self.body.operands(inst)) else { return Ok(()) };
        let (lane, mask) = match (op, self.known_mask(a).or_else(|| self.known_mask(b))) {
            (ir::Op::Binary(op @ (BinaryOp::And | BinaryOp::Or | BinaryOp::Xor)), Some((lane, _))) => {
                let len = self.shape(self.type_of(a))?.len;
                let (a, b) = (self.mask(a, lane, len)?, self.mask(b, lane, len)?);
                (lane, self.packed_binary(op, lane, len, &a, &b).expect("bitwise operations exist for every lane type"))
            }
            (ir::Op::ICmp(_) | ir::Op::FCmp(_), _) => {
                let Some(lane) = self.shape(self.type_of(a))?.lane else { return Ok(()) };
                let pairs = self.parts(a)?.into_iter().zip(self.parts(b)?);
                let compare = |(a, b)| match op {
                    ir::Op::FCmp(predicate) => self.packed_float_compare(predicate, lane, a, b),
                    ir::Op::ICmp(predicate) => self.packed_compare(condition(predicate), lane, a, b),
                    _ => a,
                };
                (Ty::int(lane.bits()), pairs.map(compare).collect())
            }
            _ => return Ok(()),
        };
        self.masks.insert(inst, (lane, mask));
        Ok(())
    }

    /// The sign bits of one register of a mask.
    fn sign_bits(&mut self, lane: Ty, part: Value) -> Value {
        let (part, lane) = match lane {
            Ty::I16 => (self.packed(Simd::PackSigned, lane, part, part), Ty::I8),
            _ => (part, lane),
        };
        self.b.pure(Op::Simd(Simd::SignMask, lane), Ty::I32, &[part], 0)
    }

    /// The `i1` lanes of an instruction, read from its mask if it has one.
    pub(super) fn lanes_from_mask(&mut self, inst: ir::Inst, lanes: Parts) -> Parts {
        let Some((lane, parts)) = self.masks.get(&inst).cloned() else { return lanes };
        let signs: Parts = parts.iter().map(|&part| self.sign_bits(lane, part)).collect();
        let bit = |index: usize| {
            let moved = self.b.lshr_imm(signs[index / lanes_per_part(lane)], (index % lanes_per_part(lane)) as i64);
            self.b.and_imm(moved, 1)
        };
        (0..lanes.len()).map(bit).collect()
    }

    /// Extends a mask, or turns it into an integer, without going through its lanes.
    pub(super) fn cast_mask(&mut self, op: CastOp, operand: ir::Value, from: Shape, to: Shape) -> Option<Parts> {
        let (lane, parts) = self.known_mask(operand)?;
        match (op, to.lane) {
            (CastOp::SExt, Some(wanted)) => Some(self.resize_lanes(lane, wanted, true, from.len, &parts)),
            (CastOp::ZExt, Some(wanted)) => {
                let mask = self.resize_lanes(lane, wanted, true, from.len, &parts);
                Some(mask.into_iter().map(|part| self.packed_imm(Simd::And, wanted, part, 1)).collect())
            }
            (CastOp::BitCast, None) if from.len <= 16 && to.element == Scalar::Int(from.len as u32) => {
                let lane_now = if parts.len() == 1 { lane } else { Ty::I8 };
                let part = self.resize_lanes(lane, lane_now, true, from.len, &parts)[0];
                Some(one(self.sign_bits(lane_now, part)))
            }
            _ => None,
        }
    }

    pub(super) fn select_lanes(
        &mut self,
        condition: ir::Value,
        shape: Shape,
        taken: &[Value],
        other: &[Value],
    ) -> Result<Parts> {
        if let Some(lane) = shape.lane {
            let mask = self.mask(condition, lane, shape.len)?;
            return Ok((0..mask.len()).map(|index| self.blend(mask[index], taken[index], other[index])).collect());
        }
        let bits = (self.vector_of(Scalar::BOOL, shape.len), &self.parts(condition)?[..]);
        self.map_lanes(&[bits, (shape, taken), (shape, other)], shape.element, |this, lanes| {
            Ok(this.select(lanes[0][0], lanes[1], lanes[2]))
        })
    }
}
