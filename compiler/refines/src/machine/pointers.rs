//! Addresses and `getelementptr`.

use flint_ir::eval;
use flint_ir::{AttrKind, BinaryOp, CastOp, Flags, Int, Type};

use super::Machine;
use super::operations::Typed;
use crate::memory::{Object, Storage};
use crate::stop::{Doubt, Step, Stop};
use crate::value::{Bits, Lane, Lanes, ObjectId, Origin, Pointer};
use crate::world::{World, hash};

/// The key of an object's address. The function's own objects move from one layout to the next.
fn placing(world: &World<'_>, object: &Object) -> u64 {
    if object.storage == Storage::Outside { object.key } else { hash((object.key, world.layout)) }
}

/// Each object has a 256th of the address space to itself, and starts as aligned as it must or more so.
fn base_address(world: &World<'_>, object: &Object, slot: u8, width: u32) -> Int {
    let spacing = width.min(64).saturating_sub(8);
    let is_skewed = object.storage != Storage::Outside && world.layout > 0;
    let skew = if is_skewed { object.align.wrapping_mul(world.rng(placing(world, object)).u64(..64)) } else { 0 };
    Int::new(width, (u64::from(slot) << spacing).wrapping_add(skew))
}

impl Machine<'_, '_> {
    pub fn address(&mut self, pointer: Pointer) -> Step<Int> {
        let width = u32::from(pointer.width);
        let offset = Int::from_i64(width, pointer.offset);
        if matches!(pointer.object, ObjectId::Null | ObjectId::Absolute) {
            return Ok(offset);
        }
        if width < 32 {
            self.doubt(Doubt::Other("the layout of so small an address space"));
        }
        self.notes.is_partial = true;
        self.object(pointer.object);
        let object = &self.objects[&pointer.object];
        self.notes.used_local_address |= object.storage != Storage::Outside;
        let slot = self.world.slot(placing(self.world, object)).ok_or(Stop::OutOfBudget)?;
        Ok(base_address(self.world, object, slot, width).add(&offset))
    }

    /// The pointer that reaches an address: into an object whose address is known, or else into absolute memory.
    pub(super) fn pointer_at(&self, address: &Int) -> Pointer {
        let width = address.width();
        for (&id, object) in &self.objects {
            let Some(slot) = self.world.known_slot(placing(self.world, object)) else { continue };
            let offset = address.sub(&base_address(self.world, object, slot, width)).low_i64();
            if (object.bounds.start..=object.bounds.end).contains(&offset) {
                return Pointer { origin: Origin::Integer, ..Pointer::to(id, width).plus(offset) };
            }
        }
        Pointer::to(ObjectId::Absolute, width).plus(address.low_i64())
    }

    /// The address of a pointer that the source made, into one of its own objects.
    pub fn foreign_address(&mut self, pointer: Pointer, object: &Object) -> Step<Int> {
        self.notes.used_local_address = true;
        let slot = self.world.slot(placing(self.world, object)).ok_or(Stop::OutOfBudget)?;
        let width = u32::from(pointer.width);
        Ok(base_address(self.world, object, slot, width).add(&Int::from_i64(width, pointer.offset)))
    }

    pub(super) fn is_null_valid(&self, pointer_type: Type) -> bool {
        self.ctx.address_space(self.ctx.scalar_type(pointer_type)) != Some(0)
            || self.ctx.has_attr(self.function_attrs, AttrKind::NullPointerIsValid)
    }

    pub(super) fn element_pointer(&mut self, source: Type, flags: Flags, ty: Type, operands: &[Typed]) -> Step<Lanes> {
        self.shapes.parts(ty)?;
        let mut result = Lanes::new();
        for lane in 0..self.shapes.vector_len(ty) {
            result.push(self.step_pointer(source, flags, ty, operands, lane)?.unwrap_or(Lane::Poison));
        }
        Ok(result)
    }

    /// One lane of a `getelementptr`, or `None` if it is poison.
    fn step_pointer(
        &mut self,
        source: Type,
        flags: Flags,
        ty: Type,
        operands: &[Typed],
        lane: usize,
    ) -> Step<Option<Lane>> {
        let pick = |(lanes, _): &Typed| lanes[lane.min(lanes.len() - 1)].clone();
        let space = self.ctx.address_space(self.ctx.scalar_type(ty)).expect("the result is a pointer");
        let (width, index_width) = (self.shapes.width(ty), self.ctx.layout().index_bits(space));
        if index_width != width || width > 64 {
            self.doubt(Doubt::Other("a pointer that is more than an index"));
        }
        let mut wraps = Flags::empty();
        wraps.set(Flags::NSW, flags.contains(Flags::NUSW));
        wraps.set(Flags::NUW, flags.contains(Flags::NUW));
        let mut pointer = pick(&operands[0]);
        if pointer == Lane::Poison || operands[1..].iter().any(|index| pick(index) == Lane::Poison) {
            return Ok(None);
        }
        // Free bits make the address free too, and then it might break any promise.
        let unknown = if flags.is_empty() { Some(Lane::undef(width)) } else { None };
        let mut steps = smallvec::SmallVec::<[Int; 4]>::new();
        let (mut reached, mut total, mut moves) = (source, Int::zero(index_width), false);
        for (position, operand) in operands[1..].iter().enumerate() {
            let Some(index) = self.settle(&pick(operand))? else { return Ok(unknown) };
            moves |= !index.is_zero();
            let step = if position > 0 && self.ctx.is_struct(reached) {
                let offset = self.shapes.field_offset(reached, index.low_u64() as usize);
                reached = self.ctx.element_type(reached, index.low_u64()).expect("the verifier checked the index");
                Some(Int::new(index_width, offset))
            } else {
                // The lanes of a vector lie side by side, however their type is aligned.
                let is_lane = position > 0 && self.ctx.is_vector(reached);
                if position > 0 {
                    reached = self.ctx.element_type(reached, 0).expect("the verifier checked the index");
                }
                let stride = if is_lane { self.shapes.store_size(reached) } else { self.shapes.size(reached) };
                scaled_index(&index, Int::new(index_width, stride), wraps)
            };
            let Some(step) = step else { return Ok(None) };
            let Ok(sum) = eval::int_binary(BinaryOp::Add, wraps, &total, &step) else { return Ok(None) };
            total = sum;
            steps.push(step);
        }
        if !moves {
            return Ok(Some(pointer));
        }
        if let Lane::Bits(_) = pointer {
            let Some(address) = self.settle(&pointer)? else { return Ok(unknown) };
            pointer =
                if address.is_zero() { Lane::Pointer(Pointer::to(ObjectId::Null, width)) } else { Lane::int(address) };
        }
        for step in &steps {
            match self.add_offset(&pointer, step, flags, ty)? {
                Some(next) => pointer = next,
                None => return Ok(None),
            }
        }
        Ok(Some(pointer))
    }

    fn add_offset(&mut self, base: &Lane, step: &Int, flags: Flags, ty: Type) -> Step<Option<Lane>> {
        let is_inbounds = flags.contains(Flags::INBOUNDS);
        if let &Lane::Pointer(pointer) = base
            && pointer.object != ObjectId::Null
        {
            let offset = Int::from_i64(step.width(), pointer.offset).add(step).low_i64();
            let moved = Some(Lane::Pointer(Pointer { offset, ..pointer }));
            if flags.is_empty() {
                return Ok(moved);
            }
            if is_inbounds {
                let object = self.object(pointer.object);
                if object.spans(pointer.offset, 0) && object.spans(offset, 0) {
                    // No object wraps around the address space, so only a step back breaks `nuw`.
                    return Ok(if flags.contains(Flags::NUW) && step.is_negative() { None } else { moved });
                }
                if self.is_source() || pointer.origin != Origin::Integer {
                    return Ok(None);
                }
            }
        }
        let Some(Bits { value: whole, .. }) = self.number(base)? else { return Ok(None) };
        let address = whole.zext_or_trunc(step.width());
        let sum = address.add(step);
        let wrapped_up = address.add_overflows(step, false);
        let wraps_signed = if step.is_negative() { !wrapped_up } else { wrapped_up };
        let meets_null = (address.is_zero() || sum.is_zero()) && !step.is_zero() && !self.is_null_valid(ty);
        if flags.contains(Flags::NUW) && wrapped_up
            || flags.contains(Flags::NUSW) && wraps_signed
            || is_inbounds && meets_null
        {
            return Ok(None);
        }
        Ok(Some(match *base {
            Lane::Pointer(pointer) if pointer.object == ObjectId::Null && is_inbounds && !self.is_null_valid(ty) => {
                if self.is_source() && !step.is_zero() {
                    return Ok(None);
                }
                Lane::Pointer(Pointer { offset: sum.low_i64(), ..pointer })
            }
            Lane::Pointer(pointer) => Lane::Pointer(Pointer {
                offset: Int::from_i64(step.width(), pointer.offset).add(step).low_i64(),
                ..pointer
            }),
            _ => {
                // An index changes only the low bits of an address that has more.
                let high = whole.and(&Int::high_bits(whole.width(), whole.width().saturating_sub(step.width())));
                Lane::int(high.or(&sum.zext_or_trunc(whole.width())))
            }
        }))
    }
}

/// An index times the size of what it counts, unless that breaks a promise not to wrap.
fn scaled_index(index: &Int, size: Int, wraps: Flags) -> Option<Int> {
    let narrowed = if index.width() > size.width() {
        let index = eval::Scalar::Int(index.clone());
        match eval::cast(CastOp::Trunc, wraps, &index, &flint_ir::TypeKind::Int(size.width()))? {
            Ok(eval::Scalar::Int(narrowed)) => narrowed,
            _ => return None,
        }
    } else {
        index.sext_or_trunc(size.width())
    };
    eval::int_binary(BinaryOp::Mul, wraps, &narrowed, &size).ok()
}
