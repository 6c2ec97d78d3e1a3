//! Moves between vectors and their lanes, which is how any vector operation without an instruction is done.

use flint_ir::{self as ir, BinaryOp};
use smallvec::SmallVec;

use super::memory::ALIGNED;
use super::{Lowering, Parts, Scalar, Shape, one};
use crate::error::Result;
use crate::lir::{Cond, Op, Simd, Ty, Value};

/// The lanes of one vector register.
pub fn lanes_per_part(lane: Ty) -> usize {
    16 / lane.bytes() as usize
}

impl Lowering<'_> {
    /// Applies a scalar operation to each lane. An input of length 1 serves every lane.
    pub(super) fn map_lanes(
        &mut self,
        inputs: &[(Shape, &[Value])],
        result: Scalar,
        mut operation: impl FnMut(&mut Self, &[&[Value]]) -> Result<Parts>,
    ) -> Result<Parts> {
        let len = inputs.iter().map(|input| input.0.len).max().unwrap_or(1);
        match *inputs {
            _ if len > 1 => {}
            [(_, only)] => return operation(self, &[only]),
            [(_, a), (_, b)] => return operation(self, &[a, b]),
            _ => return operation(self, &inputs.iter().map(|input| input.1).collect::<SmallVec<[_; 4]>>()),
        }
        let mut results = Vec::with_capacity(len);
        for index in 0..len {
            let lanes: SmallVec<[Parts; 4]> =
                inputs.iter().map(|&(shape, parts)| self.lane(shape, parts, index % shape.len)).collect();
            results.push(operation(self, &lanes.iter().map(|lane| &lane[..]).collect::<SmallVec<[_; 4]>>())?);
        }
        Ok(self.join_lanes(self.vector_of(result, len), &results))
    }

    /// Whether a lane is an integer that no scalar register holds. It is then moved as two lanes of half the size.
    pub(super) fn is_two_words(&self, lane: Ty) -> bool {
        lane == Ty::I64 && self.word == Ty::I32
    }

    pub(super) fn lane(&mut self, shape: Shape, parts: &[Value], index: usize) -> Parts {
        match shape.lane {
            Some(lane) if self.is_two_words(lane) => {
                (0..2).map(|half| self.extract(parts[index / 2], self.word, 2 * (index % 2) + half)).collect()
            }
            Some(lane) => one(self.extract(parts[index / lanes_per_part(lane)], lane, index % lanes_per_part(lane))),
            None => Parts::from_slice(&parts[index * (parts.len() / shape.len)..][..parts.len() / shape.len]),
        }
    }

    pub(super) fn split_lanes(&mut self, shape: Shape, parts: &[Value]) -> Vec<Parts> {
        (0..shape.len).map(|index| self.lane(shape, parts, index)).collect()
    }

    pub(super) fn join_lanes(&mut self, shape: Shape, lanes: &[Parts]) -> Parts {
        let Some(lane) = shape.lane else { return lanes.iter().flatten().copied().collect() };
        let chunks = lanes.chunks(lanes_per_part(lane));
        let unit = if self.is_two_words(lane) { self.word } else { lane };
        chunks.map(|chunk| self.build(unit, chunk.iter().flatten().map(|&part| Some(part)).collect())).collect()
    }

    pub(super) fn vector_constant(&self, part: Value) -> Option<u128> {
        let inst = self.b.function[part];
        (inst.op == Op::Const).then(|| self.b.function.vectors[inst.imm as usize])
    }

    /// One lane of a vector register.
    pub(super) fn extract(&mut self, part: Value, lane: Ty, index: usize) -> Value {
        if let Some(bits) = self.vector_constant(part) {
            return self.b.int(lane.widened(), lane.wrap((bits >> (index as u32 * lane.bits())) as i64));
        }
        if let Some(lanes) = self.built.get(&(part, lane)) {
            return lanes.get(index).copied().flatten().unwrap_or_else(|| self.b.zero(lane.widened()));
        }
        match lane {
            Ty::I8 => {
                let word = self.extract(part, Ty::I32, index / 4);
                self.b.lshr_imm(word, 8 * (index % 4) as i64)
            }
            Ty::I16 => self.b.pure(Op::Simd(Simd::Extract, lane), Ty::I32, &[part], index as i64),
            _ => {
                let order = if lane.bytes() == 8 { 0b11_10_11_10 } else { index as i64 };
                let moved = if index == 0 { part } else { self.b.simd(Simd::Permute, Ty::I32, &[part], order) };
                self.b.pure(Op::Simd(Simd::ToScalar, lane), lane, &[moved], 0)
            }
        }
    }

    /// A vector register with the given first lanes. The others, and those that are `None`, hold anything.
    pub(super) fn build(&mut self, lane: Ty, lanes: Vec<Option<Value>>) -> Value {
        let bits_of = |value: Value| {
            Some(self.b.function[value]).filter(|inst| inst.op == Op::Const).map(|inst| lane.unsigned(inst.imm))
        };
        let given = || lanes.iter().zip(0..).filter_map(|(value, index)| Some(((*value)?, index)));
        let constant = given()
            .try_fold(0u128, |bits, (value, index)| Some(bits | u128::from(bits_of(value)?) << (index * lane.bits())));
        if let Some(bits) = constant {
            return self.b.vector(bits);
        }
        let first = given().next().map_or(Value::NONE, |(value, _)| value);
        let vector = if given().count() > 2 && given().all(|(value, _)| value == first) {
            let single = self.b.simd(Simd::FromScalar, lane.widened(), &[first], 0);
            self.broadcast(single, lane, 0)
        } else {
            self.assemble(lane, &lanes).unwrap_or_else(|| self.b.vector(0))
        };
        self.built.insert((vector, lane), lanes);
        vector
    }

    /// Joins bytes in integer registers, inserts 16-bit lanes, and interleaves wider ones.
    fn assemble(&mut self, lane: Ty, lanes: &[Option<Value>]) -> Option<Value> {
        match (lane, lanes) {
            (_, []) => None,
            (_, [only]) => only.map(|value| self.b.simd(Simd::FromScalar, lane.widened(), &[value], 0)),
            (Ty::I8, _) => {
                let join = |pair: &[Option<Value>]| match (pair[0], pair.get(1).copied().flatten()) {
                    (low, None) => low,
                    (low, Some(high)) => {
                        let (high, low) = (self.b.shl_imm(high, 8), low.map(|low| self.b.and_imm(low, 0xff)));
                        Some(low.map_or(high, |low| self.b.or(low, high)))
                    }
                };
                let halves: Vec<_> = lanes.chunks(2).map(join).collect();
                self.assemble(Ty::I16, &halves)
            }
            (Ty::I16, _) => {
                let start = self.assemble(lane, &lanes[..1]).unwrap_or_else(|| self.b.vector(0));
                let rest = lanes.iter().zip(0..).skip(1).filter_map(|(value, index)| Some(((*value)?, index)));
                Some(
                    rest.fold(start, |vector, (value, index)| self.b.simd(Simd::Insert, lane, &[vector, value], index)),
                )
            }
            _ => {
                let (low, high) = lanes.split_at(lanes.len().next_power_of_two() / 2);
                let unit = if low.len() == 1 {
                    lane
                } else if lane.is_int() {
                    Ty::I64
                } else {
                    Ty::F64
                };
                match (self.assemble(lane, low), self.assemble(lane, high)) {
                    (low, None) => low,
                    (low, Some(high)) => Some(self.b.simd(Simd::InterleaveLow, unit, &[low.unwrap_or(high), high], 0)),
                }
            }
        }
    }

    /// Copies one lane to all.
    pub(super) fn broadcast(&mut self, part: Value, lane: Ty, index: usize) -> Value {
        match lane.bytes() {
            8 => self.b.simd(Simd::Permute, Ty::I32, &[part], [0b01_00_01_00, 0b11_10_11_10][index]),
            4 => self.b.simd(Simd::Permute, Ty::I32, &[part], 0b01_01_01_01 * index as i64),
            _ => {
                let half = lanes_per_part(lane) / 2;
                let doubled = self.b.simd(
                    if index < half { Simd::InterleaveLow } else { Simd::InterleaveHigh },
                    lane,
                    &[part, part],
                    0,
                );
                self.broadcast(doubled, Ty::int(2 * lane.bits()), index % half)
            }
        }
    }

    /// A vector register from the parts of an integer.
    pub(super) fn words_to_vector(&mut self, words: &[Value]) -> Value {
        self.build(self.b.ty(words[0]), words.iter().copied().map(Some).collect())
    }

    /// The low `bits` of a vector register as an integer.
    pub(super) fn vector_to_words(&mut self, part: Value, bits: u32) -> Parts {
        let (ty, count) = self.int_layout(bits);
        (0..count).map(|index| self.extract(part, ty, index)).collect()
    }

    /// The bits of any scalar or vector, as one integer.
    pub(super) fn bits_of(&mut self, shape: Shape, parts: &[Value]) -> Parts {
        let (total, each) = (shape.bits(), shape.element.bits());
        if shape.lane.is_some() {
            let mut words: Parts = parts.iter().flat_map(|&part| self.vector_to_words(part, total.min(128))).collect();
            words.truncate(self.int_layout(total).1);
            return words;
        }
        if shape.len == 1 {
            return match self.b.ty(parts[0]) {
                Ty::F64 if self.word == Ty::I32 => {
                    (0..2).map(|half| self.b.pure(Op::Half, Ty::I32, parts, half)).collect()
                }
                Ty::F32 | Ty::F64 => one(self.b.unary(Op::Bitcast, Ty::int(each), parts[0])),
                _ => Parts::from_slice(parts),
            };
        }
        // Each lane touches only the few words around its place.
        let ((ty, count), mut words) = (self.int_layout(total), self.int_of(total, 0));
        for (lane, offset) in self.split_lanes(shape, parts).iter().zip((0..).step_by(each as usize)) {
            let (first, shift) = ((offset / ty.bits()) as usize, offset % ty.bits());
            let window = (shift + each).next_multiple_of(ty.bits());
            let lane = self.bits_of(shape.element.into(), lane);
            let lane = self.int_cast(&lane, each, window, false);
            for (index, piece) in (first..count).zip(self.shift_imm(BinaryOp::Shl, window, &lane, shift)) {
                words[index] = self.b.or(words[index], piece);
            }
        }
        words
    }

    /// The inverse of [`Self::bits_of`].
    pub(super) fn shape_bits(&mut self, shape: Shape, words: &[Value]) -> Parts {
        if shape.lane.is_some() {
            return words.chunks(lanes_per_part(self.word)).map(|words| self.words_to_vector(words)).collect();
        }
        if shape.len == 1 {
            return match (shape.element.native(), words) {
                (Some(Ty::F64), [_, _]) => one(self.b.pure(Op::Join, Ty::F64, words, 0)),
                (Some(ty @ (Ty::F32 | Ty::F64)), _) => one(self.b.unary(Op::Bitcast, ty, words[0])),
                _ => Parts::from_slice(words),
            };
        }
        let (size, each) = (self.b.ty(words[0]).bits(), shape.element.bits());
        let lane = |offset: u32| {
            let (shift, window) = (offset % size, (offset % size + each).next_multiple_of(size));
            let around = &words[(offset / size) as usize..][..(window / size) as usize];
            let moved = self.shift_imm(BinaryOp::LShr, window, around, shift);
            let bits = self.int_cast(&moved, window, each, false);
            self.shape_bits(shape.element.into(), &bits)
        };
        (0..shape.bits()).step_by(each as usize).flat_map(lane).collect()
    }

    pub(super) fn bitcast(&mut self, from: Shape, to: Shape, value: &[Value]) -> Parts {
        match (from.lane, to.lane) {
            _ if from == to => Parts::from_slice(value),
            (Some(_), Some(_)) => Parts::from_slice(value),
            (Some(_), None) if to.len == 1 && to.element.native().is_some_and(|ty| !ty.is_int()) => {
                one(self.extract(value[0], self.layout(to).0, 0))
            }
            (None, Some(_)) if from.len == 1 && !self.b.ty(value[0]).is_int() => one(self.words_to_vector(value)),
            _ => {
                let bits = self.bits_of(from, value);
                self.shape_bits(to, &bits)
            }
        }
    }

    /// Puts a vector in a slot, and returns the slot and the address of a lane, which stays inside it.
    fn spill_vector(&mut self, shape: Shape, lane: Ty, parts: &[Value], index: Value) -> (Value, Value) {
        let room = shape.len.next_power_of_two();
        let slot = self.aligned_slot((room as u64 * u64::from(lane.bytes())).max(16), 16);
        parts.iter().zip((0..).step_by(16)).for_each(|(&part, offset)| self.b.store(Ty::V128, slot, offset, part));
        let index = self.b.and_imm(index, room as i64 - 1);
        let offset = self.b.mul_imm(index, lane.bytes().into());
        (slot, self.b.add(slot, offset))
    }

    pub(super) fn extract_element(&mut self, vector: ir::Value, index: ir::Value) -> Result<Parts> {
        let (shape, parts, index) = (self.shape(self.type_of(vector))?, self.parts(vector)?, self.word_value(index)?);
        if let Some(known) = self.b.constant(index) {
            return Ok(self.lane(shape, &parts, (known as u64 % shape.len as u64) as usize));
        }
        if let Some(lane) = shape.lane {
            let address = self.spill_vector(shape, lane, &parts, index).1;
            return Ok(self.load_shape(shape.element.into(), address, ALIGNED));
        }
        let lanes = self.split_lanes(shape, &parts);
        Ok(lanes.iter().zip(0..).skip(1).fold(lanes[0].clone(), |found, (lane, place)| {
            let is_here = self.b.compare_imm(Cond::Eq, index, place);
            self.select(is_here, lane, &found)
        }))
    }

    pub(super) fn insert_element(&mut self, vector: ir::Value, element: ir::Value, index: ir::Value) -> Result<Parts> {
        let (shape, mut parts) = (self.shape(self.type_of(vector))?, self.parts(vector)?);
        let (element, index) = (self.parts(element)?, self.word_value(index)?);
        let known = self.b.constant(index).map(|known| (known as u64 % shape.len as u64) as usize);
        match (shape.lane, known) {
            (None, Some(known)) => parts[known * element.len()..][..element.len()].copy_from_slice(&element),
            (None, None) => {
                for (lane, place) in parts.chunks_mut(element.len()).zip(0..) {
                    let is_here = self.b.compare_imm(Cond::Eq, index, place);
                    lane.copy_from_slice(&self.select(is_here, &element, lane));
                }
            }
            (Some(lane), None) => {
                let (slot, address) = self.spill_vector(shape, lane, &parts, index);
                for (&word, offset) in element.iter().zip((0..).step_by(self.word.bytes() as usize)) {
                    self.b.store(if self.is_two_words(lane) { self.word } else { lane }, address, offset, word);
                }
                parts
                    .iter_mut()
                    .zip((0..).step_by(16))
                    .for_each(|(part, offset)| *part = self.b.load(Ty::V128, slot, offset));
            }
            (Some(lane), Some(known)) => {
                let (place, at) = (known / lanes_per_part(lane), known % lanes_per_part(lane));
                let used = (shape.len - place * lanes_per_part(lane)).min(lanes_per_part(lane));
                let is_undefined = vector.as_const().is_some_and(|constant| self.ctx.is_undef_or_poison(constant));
                let (unit, count) = if self.is_two_words(lane) { (self.word, 2) } else { (lane, 1) };
                let mut part = if is_undefined { None } else { Some(parts[place]) };
                for (half, &word) in element.iter().enumerate() {
                    parts[place] = self.insert(part, unit, count * used, count * at + half, word);
                    part = Some(parts[place]);
                }
            }
        }
        Ok(parts)
    }

    /// Replaces one of the `used` lanes of a vector register.
    fn insert(&mut self, part: Option<Value>, lane: Ty, used: usize, at: usize, element: Value) -> Value {
        let mut lanes = match part.map(|part| (part, self.built.get(&(part, lane)))) {
            None => Vec::new(),
            Some((_, Some(lanes))) => lanes.clone(),
            Some((part, None)) if lane == Ty::I16 => {
                return self.b.simd(Simd::Insert, lane, &[part, element], at as i64);
            }
            Some((part, None)) if lane == Ty::I8 && self.vector_constant(part).is_none() => {
                let (pair, shift) = (self.extract(part, Ty::I16, at / 2), 8 * (at % 2) as i64);
                let (kept, byte) = (self.b.and_imm(pair, 0xff00 >> shift), self.b.and_imm(element, 0xff));
                let placed = self.b.shl_imm(byte, shift);
                let pair = self.b.or(kept, placed);
                return self.b.simd(Simd::Insert, Ty::I16, &[part, pair], at as i64 / 2);
            }
            Some((part, None)) => (0..used).map(|index| Some(self.extract(part, lane, index))).collect(),
        };
        lanes.resize(lanes.len().max(at + 1), None);
        lanes[at] = Some(element);
        self.build(lane, lanes)
    }
}
