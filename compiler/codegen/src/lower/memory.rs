//! Loads and stores of any type, and copying and filling memory.

use flint_ir::{self as ir, Ordering};

use super::{Lowering, Parts, Scalar, Shape, one};
use crate::error::{Result, unsupported};
use crate::lir::{Op, Simd, Ty, Value};

/// What is known about an access.
#[derive(Clone, Copy)]
pub struct Access {
    pub align: u64,
    pub volatile: bool,
}

/// An ordinary access to the compiler's own slots.
pub const ALIGNED: Access = Access { align: 8, volatile: false };

impl Access {
    fn at(self, offset: u64) -> Access {
        Access { align: 1 << (self.align | offset).trailing_zeros(), ..self }
    }
}

/// The accesses, each a power of two up to `widest`, that cover `bytes`: offset and size.
fn chunks(bytes: u32, widest: u32) -> impl Iterator<Item = (u32, u32)> {
    let size_at = move |offset: u32| (offset < bytes).then(|| (offset, widest.min(1 << (bytes - offset).ilog2())));
    std::iter::successors(size_at(0), move |&(offset, size)| size_at(offset + size))
}

impl Lowering<'_> {
    /// A pointer that is about to be followed.
    pub(super) fn pointer(&mut self, value: ir::Value) -> Result<Value> {
        match self.ctx.address_space(self.type_of(value)) {
            Some(0) => Ok(self.parts(value)?[0]),
            Some(space @ 256..=258) if self.facts.memory.has_segments => {
                unsupported(format_args!("the segment address space {space}"))
            }
            space => self.resized(value, self.word.bits(), space == Some(270)),
        }
    }

    pub(super) fn load_instruction(&mut self, ty: ir::Type, pointer: ir::Value, access: ir::Access) -> Result<Parts> {
        let address = self.pointer(pointer)?;
        if access.ordering != Ordering::NotAtomic {
            return self.atomic_load(self.shape(ty)?, address, access);
        }
        let access = Access { align: access.align.bytes(), volatile: access.volatile };
        match self.single_int(ty).filter(|memory| memory.bytes() <= self.widest_access(access)) {
            Some(memory) => Ok(one(self.load_part(memory, memory.widened(), address, 0, access))),
            None => self.load(ty, address, access),
        }
    }

    pub(super) fn store_instruction(&mut self, value: ir::Value, pointer: ir::Value, access: ir::Access) -> Result<()> {
        let (ty, address) = (self.type_of(value), self.pointer(pointer)?);
        if access.is_plain() && value.as_const().is_some_and(|constant| self.ctx.is_undef_or_poison(constant)) {
            return Ok(());
        }
        if self.ctx.is_aggregate(ty) && value.as_const().is_some_and(|constant| self.ctx.is_zero(constant)) {
            let (zero, size) = (self.b.zero(Ty::I32), self.b.int(self.word, self.ctx.store_size_of(ty) as i64));
            return self.fill_memory(address, zero, size, access.align.bytes(), false);
        }
        let parts = self.parts(value)?;
        if access.ordering != Ordering::NotAtomic {
            return self.atomic_store(self.shape(ty)?, address, &parts, access);
        }
        let access = Access { align: access.align.bytes(), volatile: access.volatile };
        if let Some(memory) = self.single_int(ty).filter(|memory| memory.bytes() <= self.widest_access(access)) {
            self.store_part(memory, address, 0, access, parts[0]);
            return Ok(());
        }
        self.store(ty, address, access, &parts)
    }

    /// The most bytes that one integer access may move.
    fn widest_access(&self, access: Access) -> u32 {
        if self.target.features.strict_align { access.align.min(8) as u32 } else { 8 }
    }

    /// The machine type of the commonest accesses, which take a short cut.
    fn single_int(&self, ty: ir::Type) -> Option<Ty> {
        match ty {
            ir::Type::I8 => Some(Ty::I8),
            ir::Type::I16 => Some(Ty::I16),
            ir::Type::I32 => Some(Ty::I32),
            ir::Type::I64 if self.word == Ty::I64 => Some(Ty::I64),
            ir::Type::PTR => Some(self.word),
            _ => None,
        }
    }

    pub(super) fn load(&mut self, ty: ir::Type, address: Value, access: Access) -> Result<Parts> {
        let mut parts = Parts::new();
        for (shape, offset) in self.leaves(ty)? {
            let address = self.b.add_imm(address, offset as i64);
            parts.extend(self.load_shape(shape, address, access.at(offset)));
        }
        Ok(parts)
    }

    pub(super) fn store(&mut self, ty: ir::Type, address: Value, access: Access, mut parts: &[Value]) -> Result<()> {
        for (shape, offset) in self.leaves(ty)? {
            let (address, (leaf, rest)) =
                (self.b.add_imm(address, offset as i64), parts.split_at(self.layout(shape).1));
            self.store_shape(shape, address, access.at(offset), leaf);
            parts = rest;
        }
        Ok(())
    }

    /// Whether an address is in the frame or in a global. C code that takes the address of a packed member makes
    /// pointers whose stated alignment is false, which a load of one word may forgive where a load of several does not.
    fn has_known_object(&self, address: Value) -> bool {
        let inst = self.b.function[address];
        let is_offset = inst.op == Op::Add && self.b.constant(inst.args[1]).is_some();
        self.b.function[if is_offset { inst.args[0] } else { address }].op.floats()
    }

    /// Whether an access may become part of a larger instruction that needs alignment.
    fn is_mergeable(&self, memory: Ty, address: Value, access: Access) -> bool {
        access.align >= memory.bytes().into()
            && !access.volatile
            && (self.facts.memory.ignores_alignment || self.has_known_object(address))
    }

    fn load_part(&mut self, memory: Ty, ty: Ty, address: Value, offset: u32, access: Access) -> Value {
        let address = self.b.add_imm(address, offset.into());
        self.b.effect(
            if access.volatile { Op::VolatileLoad(memory) } else { Op::Load(memory) },
            ty,
            &[address],
            self.is_mergeable(memory, address, access).into(),
        )
    }

    pub(super) fn store_part(&mut self, memory: Ty, address: Value, offset: u32, access: Access, value: Value) {
        let (address, value) = (self.b.add_imm(address, offset.into()), self.b.low_bits(value, memory.bits()));
        self.b.effect(Op::Store(memory), Ty::I32, &[address, value], self.is_mergeable(memory, address, access).into());
    }

    /// The float type that can be moved straight to and from memory.
    fn direct_float(&self, scalar: Scalar, access: Access) -> Option<Ty> {
        scalar.native().filter(|ty| !ty.is_int() && (access.align >= 4 || self.facts.memory.ignores_alignment))
    }

    pub(super) fn load_shape(&mut self, shape: Shape, address: Value, access: Access) -> Parts {
        let (bits, stride) = (shape.bits(), shape.element.bits() / 8);
        if self.is_wide(shape) {
            let mut parts = Parts::new();
            for offset in (0..bits / 8).step_by(32) {
                let wide = self.load_part(Ty::V256, Ty::V256, address, offset, access);
                parts.extend(self.split_halves(wide));
            }
            return parts;
        }
        if shape.lane.is_some() {
            let offsets = (0..bits / 8).step_by(16);
            return offsets
                .map(|offset| self.load_vector(address, offset, (bits / 8 - offset).min(16), access))
                .collect();
        }
        if shape.len > 1 && shape.element.bits().is_multiple_of(8) {
            let lane = |offset: u32| {
                let address = self.b.add_imm(address, offset.into());
                self.load_shape(shape.element.into(), address, access.at(offset.into()))
            };
            return (0..bits / 8).step_by(stride as usize).flat_map(lane).collect();
        }
        if let Some(ty) = self.direct_float(shape.element, access) {
            return one(self.load_part(ty, ty, address, 0, access));
        }
        let (ty, mut parts) = (self.int_layout(bits).0, Parts::new());
        for (offset, size) in chunks(bits.div_ceil(8), ty.bytes().min(self.widest_access(access))) {
            let loaded = self.load_part(Ty::int(8 * size), Ty::int(8 * size).widened(), address, offset, access);
            let loaded = self.b.resize(loaded, ty);
            match (parts.last_mut(), offset % ty.bytes()) {
                (Some(part), shift @ 1..) => {
                    let placed = self.b.shl_imm(loaded, (8 * shift).into());
                    *part = self.b.or(*part, placed);
                }
                _ => parts.push(loaded),
            }
        }
        if bits == 1 {
            parts[0] = self.b.and_imm(parts[0], 1);
        }
        self.shape_bits(shape, &parts)
    }

    fn load_vector(&mut self, address: Value, offset: u32, bytes: u32, access: Access) -> Value {
        if let 4 | 8 | 16 = bytes {
            return self.load_part(
                if bytes == 16 { Ty::V128 } else { Ty::int(8 * bytes) },
                Ty::V128,
                address,
                offset,
                access,
            );
        }
        let address = self.b.add_imm(address, offset.into());
        let words = self.load_shape(Scalar::Int(8 * bytes).into(), address, access);
        self.words_to_vector(&words)
    }

    pub(super) fn store_shape(&mut self, shape: Shape, address: Value, access: Access, value: &[Value]) {
        let (bits, stride) = (shape.bits(), shape.element.bits() / 8);
        if self.is_wide(shape) {
            for (halves, offset) in value.chunks(2).zip((0..).step_by(32)) {
                let wide = self.join_halves(halves);
                self.store_part(Ty::V256, address, offset, access, wide);
            }
        } else if shape.lane.is_some() {
            for (&part, offset) in value.iter().zip((0..bits / 8).step_by(16)) {
                match (bits / 8 - offset).min(16) {
                    16 => self.store_part(Ty::V128, address, offset, access, part),
                    bytes @ (4 | 8) => self.b.store(Ty::int(8 * bytes), address, offset.into(), part),
                    bytes => {
                        let (address, words) =
                            (self.b.add_imm(address, offset.into()), self.vector_to_words(part, 8 * bytes));
                        self.store_shape(Scalar::Int(8 * bytes).into(), address, access, &words);
                    }
                }
            }
        } else if shape.len > 1 && shape.element.bits().is_multiple_of(8) {
            for (lane, offset) in value.chunks(value.len() / shape.len).zip((0..).step_by(stride as usize)) {
                let address = self.b.add_imm(address, offset as i64);
                self.store_shape(shape.element.into(), address, access.at(offset), lane);
            }
        } else if let Some(ty) =
            self.direct_float(shape.element, access).filter(|_| self.b.function[value[0]].op != Op::Const)
        {
            self.b.store(ty, address, 0, value[0]);
        } else {
            let parts = self.bits_of(shape, value);
            let (parts, ty) = (self.int_cast(&parts, bits, bits.next_multiple_of(8), false), self.int_layout(bits).0);
            for (offset, size) in chunks(bits.div_ceil(8), ty.bytes().min(self.widest_access(access))) {
                let piece = self.b.lshr_imm(parts[(offset / ty.bytes()) as usize], (8 * (offset % ty.bytes())).into());
                self.store_part(Ty::int(8 * size), address, offset, access, piece);
            }
        }
    }

    /// The accesses that cover a small block, if doing them inline is better than a call. Two may overlap.
    fn inline_plan(&self, size: Value, align: u64, limit: usize) -> Option<Vec<(Ty, i64)>> {
        let bytes = u32::try_from(self.b.constant(size)?).ok()?;
        let ignores_alignment = self.facts.memory.ignores_alignment && !self.target.features.strict_align;
        let mut widest = self.word.bytes();
        if !ignores_alignment {
            widest = align.min(widest.into()) as u32;
        } else if self.facts.arithmetic.has_vectors && !self.requests.no_implicit_float {
            widest = 16;
        }
        let mut plan: Vec<_> = chunks(bytes, widest).take(limit.saturating_add(5)).collect();
        let tail = bytes % widest.min(1 << bytes.max(1).ilog2());
        if ignores_alignment && tail.count_ones() > 1 {
            plan.retain(|&(offset, _)| offset < bytes - tail);
            plan.push((bytes - tail.next_power_of_two(), tail.next_power_of_two()));
        }
        let mut accesses = Vec::new();
        for (start, size) in plan {
            let ty = if size == 16 { Ty::V128 } else { Ty::int(self.word.bits().min(8 * size)) };
            accesses.extend((start..start + size).step_by(ty.bytes() as usize).map(|offset| (ty, i64::from(offset))));
        }
        Some(accesses).filter(|accesses| accesses.len() <= limit)
    }

    /// `memcpy`, or `memmove` if the blocks `may_overlap`. With `always_inline`, no call is made for a known size.
    pub(super) fn copy_memory(
        &mut self,
        [to, from, size]: [Value; 3],
        align: u64,
        may_overlap: bool,
        always_inline: bool,
    ) -> Result<()> {
        let words = self.b.constant(size).filter(|bytes| (12..=64).contains(bytes) && bytes % 4 == 0);
        if let Some(bytes) = words.filter(|_| {
            self.facts.memory.copies_words
                && align >= 4
                && !may_overlap
                && [to, from].iter().all(|&end| self.has_known_object(end))
        }) {
            self.b.effect(Op::CopyWords, Ty::I32, &[to, from], bytes / 4);
            return Ok(());
        }
        let limit = if always_inline { usize::MAX } else { self.facts.memory.inline_copies };
        let Some(plan) = self.inline_plan(size, align, limit) else {
            return self.memory_call(if may_overlap { "memmove" } else { "memcpy" }, [to, from, size]);
        };
        for batch in plan.chunks(if may_overlap { limit } else { 2 }) {
            let loaded: Parts = batch.iter().map(|&(ty, offset)| self.b.load(ty, from, offset)).collect();
            batch.iter().zip(loaded).for_each(|(&(ty, offset), value)| self.b.store(ty, to, offset, value));
        }
        Ok(())
    }

    pub(super) fn fill_memory(
        &mut self,
        to: Value,
        byte: Value,
        size: Value,
        align: u64,
        always_inline: bool,
    ) -> Result<()> {
        let byte = self.b.extend(byte, 8, false, self.word);
        let Some(plan) = self.inline_plan(size, align, if always_inline { usize::MAX } else { 8 }) else {
            return match self.facts.memory.zeroing_call.filter(|_| self.b.constant(byte) == Some(0)) {
                Some(name) => self.memory_call(name, [to, size]),
                None => self.memory_call("memset", [to, byte, size]),
            };
        };
        let word = self.b.mul_imm(byte, 0x0101_0101_0101_0101);
        for (ty, offset) in plan {
            let value = match (ty, self.b.constant(word)) {
                (Ty::V128, Some(known)) => self.splat_constant(self.word, known),
                (Ty::V128, None) => {
                    let low = self.b.simd(Simd::FromScalar, self.word, &[word], 0);
                    if self.word == Ty::I64 {
                        self.b.simd(Simd::InterleaveLow, Ty::I64, &[low, low], 0)
                    } else {
                        self.broadcast(low, self.word, 0)
                    }
                }
                _ => word,
            };
            self.b.store(ty, to, offset, value);
        }
        Ok(())
    }

    fn memory_call<const COUNT: usize>(&mut self, name: &str, args: [Value; COUNT]) -> Result<()> {
        let word = Scalar::Int(self.word.bits());
        self.library_call(name, &args.each_ref().map(|arg| (word, std::slice::from_ref(arg))), None).map(drop)
    }
}
