//! Treats values as the bytes that they would be in memory.
//!
//! One poison lane makes the whole of a vector's cast to an integer poison, which a load of its other lanes would not
//! be. So a part of a vector is taken and replaced by lanes, and a vector that must be cast is frozen first.

use std::ops::Range;

use flint_ir::IndexList;

use crate::prelude::*;

impl Func<'_> {
    /// Whether the bits of a value of this type can be moved through an integer of its store size.
    pub(crate) fn is_bit_container(&self, ty: Type) -> bool {
        let ctx = self.ctx();
        let movable = match *ctx.type_kind(ctx.scalar_type(ty)) {
            TypeKind::Ptr(space) => !ctx.is_vector(ty) && !ctx.layout().non_integral_spaces.contains(&space),
            TypeKind::Int(_) | TypeKind::Float(_) => true,
            _ => false,
        };
        movable && self.fixed_size(ty).is_some_and(|size| size * 8 == ctx.bits_of(ty) && size <= 1 << 12)
    }

    /// The same bits as another type of the same size. Both must be bit containers, unless they are equal.
    pub(crate) fn reinterpret(&mut self, value: Value, ty: Type) -> Value {
        if self.ty(value) == ty {
            return value;
        }
        let bits = self.ctx().bits_of(ty) as u32;
        let integer = self.module.ctx.int_type(bits);
        let value = if self.is_pointer(value) { self.cast(PtrToInt, value, integer) } else { value };
        if !self.ctx().is_ptr(ty) {
            return self.cast(BitCast, value, ty);
        }
        let value = self.cast(BitCast, value, integer);
        self.cast(IntToPtr, value, ty)
    }

    /// How far up an integer of `whole` bytes lie the `size` bytes that are at `offset` in memory.
    pub(crate) fn bit_position(&self, whole: u64, offset: u64, size: u64) -> u32 {
        8 * if self.ctx().layout().big_endian { whole - offset - size } else { offset } as u32
    }

    /// What a load of `ty` would see `offset` bytes into a stored value. Both types must be bit containers.
    pub(crate) fn extract_bytes(&mut self, mut value: Value, offset: u64, ty: Type) -> Value {
        let (whole, size) = (self.ctx().store_size_of(self.ty(value)), self.ctx().store_size_of(ty));
        if whole == size {
            return self.reinterpret(value, ty);
        }
        if self.is_vector(value) {
            match self.lanes_under(self.ty(value), offset, size) {
                Some((lanes, start)) if lanes.len() as u64 * self.ctx().stride_in(self.ty(value)) < whole => {
                    let part = self.extract_lanes(value, lanes);
                    return self.extract_bytes(part, offset - start, ty);
                }
                Some(_) => {}
                None => value = self.freeze_lanes(value),
            }
        }
        let [wide, narrow] = [whole, size].map(|bytes| self.module.ctx.int_type(8 * bytes as u32));
        let mut value = self.reinterpret(value, wide);
        if let shift @ 1.. = self.bit_position(whole, offset, size) {
            value = self.binary(LShr, value, i64::from(shift));
        }
        let value = self.cast(Trunc, value, narrow);
        self.reinterpret(value, ty)
    }

    /// `whole` as it would be after `part` was stored `offset` bytes into it.
    pub(crate) fn insert_bytes(&mut self, mut whole: Value, offset: u64, part: Value) -> Value {
        let ty = self.ty(whole);
        let [size, length] = [ty, self.ty(part)].map(|ty| self.ctx().store_size_of(ty));
        if size == length {
            return self.reinterpret(part, ty);
        }
        if self.is_vector(whole) {
            match self.lanes_under(ty, offset, length) {
                Some((lanes, _)) if lanes.len() as u64 * self.ctx().stride_in(ty) == length => {
                    return self.insert_lanes(whole, lanes, part);
                }
                _ => whole = self.freeze_lanes(whole),
            }
        }
        let [wide, narrow] = [size, length].map(|bytes| self.module.ctx.int_type(8 * bytes as u32));
        let shift = self.bit_position(size, offset, length);
        let part = self.reinterpret(part, narrow);
        let mut part = self.cast(ZExt, part, wide);
        if shift > 0 {
            part = self.binary(Shl, part, i64::from(shift));
        }
        let whole = self.reinterpret(whole, wide);
        let rest = self.binary(And, whole, Int::low_bits(8 * size as u32, 8 * length as u32).shl(shift).not());
        let joined = self.binary(Or, rest, part);
        self.reinterpret(joined, ty)
    }

    /// The lanes that some bytes of a vector lie in, and the offset of the first, if lanes are whole bytes.
    fn lanes_under(&self, vector: Type, offset: u64, size: u64) -> Option<(Range<u32>, u64)> {
        if !self.is_bit_container(self.ctx().scalar_type(vector)) {
            return None;
        }
        let stride = self.ctx().stride_in(vector);
        let (first, end) = (offset / stride, (offset + size).div_ceil(stride));
        Some((first as u32..end as u32, first * stride))
    }

    /// One lane as a scalar, or several as a vector.
    fn extract_lanes(&mut self, vector: Value, lanes: Range<u32>) -> Value {
        if lanes.len() == 1 {
            let (lane, index) =
                (self.ctx().scalar_type(self.ty(vector)), self.constant(Type::I32, i64::from(lanes.start)));
            return self.compute(Op::ExtractElement, Flags::empty(), lane, &[vector, index]);
        }
        let unused = self.poison(self.ty(vector));
        self.shuffle(vector, unused, &Vec::from_iter(lanes))
    }

    /// A vector with the bits of `part` in some of its lanes.
    fn insert_lanes(&mut self, vector: Value, lanes: Range<u32>, part: Value) -> Value {
        let ty = self.ty(vector);
        let lane = self.ctx().scalar_type(ty);
        if lanes.len() == 1 {
            let (part, index) = (self.reinterpret(part, lane), self.constant(Type::I32, i64::from(lanes.start)));
            return self.compute(Op::InsertElement, Flags::empty(), ty, &[vector, part, index]);
        }
        let (count, _) = self.ctx().vector_shape(ty).expect("it is a vector");
        let part_type = self.module.ctx.vector_type(lane, lanes.len() as u32);
        let (part, unused) = (self.reinterpret(part, part_type), self.poison(part_type));
        let (mut spread, mut blend) = (vec![IndexList::POISON_LANE; count as usize], Vec::from_iter(0..count));
        for index in lanes.clone() {
            spread[index as usize] = index - lanes.start;
            blend[index as usize] = count + index;
        }
        let part = self.shuffle(part, unused, &spread);
        self.shuffle(vector, part, &blend)
    }

    fn shuffle(&mut self, first: Value, second: Value, lanes: &[u32]) -> Value {
        let lane = self.ctx().scalar_type(self.ty(first));
        let ty = self.module.ctx.vector_type(lane, lanes.len() as u32);
        let mask = self.module.ctx.index_list(lanes);
        self.compute(Op::ShuffleVector(mask), Flags::empty(), ty, &[first, second])
    }

    fn freeze_lanes(&mut self, vector: Value) -> Value {
        self.compute(Op::Freeze, Flags::empty(), self.ty(vector), &[vector])
    }

    /// The one byte that a store of a value writes throughout, padding aside.
    pub(crate) fn repeated_byte(&mut self, value: Value) -> Option<Value> {
        let ty = self.ty(value);
        if ty == Type::I8 {
            return Some(value);
        }
        let constant = value.as_const()?;
        let bytes = match (self.int(value), self.float(value)) {
            _ if self.ctx().is_aggregate(ty) => {
                let is_opaque =
                    |part| matches!(self.ctx().type_kind(part), TypeKind::Ptr(1..) | TypeKind::Target { .. });
                if self.ctx().holds_type(ty, is_opaque) {
                    return None;
                }
                return if self.ctx().is_zero(constant) {
                    Some(self.zero(Type::I8))
                } else {
                    self.byte_of_elements(constant)
                };
            }
            _ if !self.is_bit_container(ty) => return None,
            _ if self.ctx().is_zero(constant) => vec![0],
            (Some(int), _) if int.width() % 8 == 0 => int.to_le_bytes()[..int.width() as usize / 8].to_vec(),
            (_, Some(float)) => float.bits().to_le_bytes()[..float.kind().bits() as usize / 8].to_vec(),
            _ => return None,
        };
        bytes.iter().all(|&byte| byte == bytes[0]).then(|| self.constant(Type::I8, i64::from(bytes[0])))
    }

    fn byte_of_elements(&mut self, aggregate: Constant) -> Option<Value> {
        /// Longer aggregates are not searched.
        const MAX_ELEMENTS: u64 = 256;
        self.ctx().element_count(self.ty(aggregate)).filter(|&count| count <= MAX_ELEMENTS)?;
        let mut common = None;
        for element in self.module.ctx.elements(aggregate)? {
            if !self.ctx().is_undef_or_poison(element) {
                let byte = self.repeated_byte(element.into())?;
                if *common.get_or_insert(byte) != byte {
                    return None;
                }
            }
        }
        Some(common.unwrap_or(self.undef(Type::I8)))
    }

    /// A value of a bit container type with `byte` in each of its bytes.
    pub(crate) fn repeat_byte(&mut self, byte: Value, ty: Type) -> Value {
        let size = self.ctx().store_size_of(ty);
        let ones = Int::from_le_bytes(8 * size as u32, &vec![1; size as usize]);
        let integer = self.module.ctx.int_type(ones.width());
        let mut value = self.cast(ZExt, byte, integer);
        if size > 1 {
            value = self.binary(Mul, value, ones);
        }
        self.reinterpret(value, ty)
    }
}
