//! Loads and stores.

use flint_ir::{Access, BinaryOp, Body, Flags, Inst, Int, IntPredicate, Intrinsic, ModRef, Ordering, RmwOp, Type};
use smallvec::{SmallVec, smallvec};

use super::Machine;
use super::operations::Typed;
use crate::bytes::{Byte, Data, Packing};
use crate::memory::{Contents, Fill, Life, Storage};
use crate::shape::Part;
use crate::stop::{Doubt, Step, Stop, unmodelled};
use crate::trace::Action;
use crate::value::{Lane, Lanes, ObjectId, Origin, Pointer};

pub(super) type Bytes = SmallVec<[Byte; 8]>;

/// A use of memory, as far as its address must allow it.
#[derive(Clone, Copy)]
pub(super) struct Use {
    pub size: u64,
    pub align: u64,
    pub mode: ModRef,
    pub is_volatile: bool,
}

impl Use {
    pub fn plain(size: u64, align: u64, mode: ModRef) -> Use {
        Use { size, align, mode, is_volatile: false }
    }
}

impl Machine<'_, '_> {
    /// The place that an address stands for, if it may be used in this way.
    pub(super) fn locate(&mut self, address: &Lane, pointer_type: Type, how: Use) -> Step<Pointer> {
        let pointer = self.resolve(address, pointer_type, how.is_volatile)?;
        let object = self.object(pointer.object);
        if !object.spans(pointer.offset, how.size) {
            return Err(Stop::Undefined("an access out of bounds"));
        }
        if object.life == Life::Freed || object.life == Life::Dormant && how.mode.contains(ModRef::WRITE) {
            return Err(Stop::Undefined("an access to a dead object"));
        }
        if object.align < how.align || !(pointer.offset as u64).is_multiple_of(how.align) {
            return Err(Stop::Undefined("a misaligned access"));
        }
        if how.mode.contains(ModRef::WRITE) && !object.writable {
            return Err(Stop::Undefined("a write to read-only memory"));
        }
        object.was_written |= how.mode.contains(ModRef::WRITE);
        self.check_limits(pointer, how.mode)?;
        Ok(pointer)
    }

    /// The object that an address gives the right to access.
    pub(super) fn resolve(&mut self, address: &Lane, pointer_type: Type, is_volatile: bool) -> Step<Pointer> {
        let is_null_valid = is_volatile || self.is_null_valid(pointer_type);
        if let &Lane::Pointer(pointer) = address {
            if pointer.object == ObjectId::Null {
                if self.is_source() && !is_null_valid {
                    return Err(Stop::Undefined("an access through null"));
                }
            } else if pointer.origin != Origin::Integer || self.object(pointer.object).bounds.contains(&pointer.offset)
            {
                return Ok(pointer);
            }
        }
        let number = self.decisive(address, "an access through poison or undef")?;
        if number.is_zero() && !is_null_valid {
            return Err(Stop::Undefined("an access through null"));
        }
        Ok(self.pointer_at(&number))
    }

    /// A byte of these contents, which may be the other side's if they are no constant's.
    pub fn byte_in(&mut self, contents: &Contents, offset: i64) -> Step<Byte> {
        if let Some(byte) = contents.get(offset) {
            return Ok(byte);
        }
        Ok(match contents.fill {
            Fill::Undef => Byte::UNDEF,
            Fill::Zero => Byte::known(0),
            Fill::Constant(initializer) => self.constant_byte(initializer, offset as u64)?,
            Fill::Unknown(key) => match self.world.unknown_bytes.get(&(key, offset)) {
                Some(&byte) => byte,
                None => {
                    // Zeros are common enough to end a string.
                    let mut rng = self.world.rng((key, offset));
                    let byte = Byte::known(if rng.u8(..6) == 0 { 0 } else { rng.u8(..) });
                    self.world.unknown_bytes.insert((key, offset), byte);
                    byte
                }
            },
        })
    }

    pub(super) fn read(&mut self, place: Pointer, size: u64) -> Step<Bytes> {
        self.spend((size / 4) as usize)?;
        let object = self.object(place.object);
        if object.life == Life::Dormant {
            return Ok(smallvec![Byte::POISON; size as usize]);
        }
        let contents = object.contents.clone();
        (0..size as i64).map(|at| self.byte_in(&contents, place.offset + at)).collect()
    }

    pub(super) fn write(&mut self, place: Pointer, bytes: &[Byte]) -> Step<()> {
        let contents = &self.object(place.object).contents;
        let is_shared = contents.written.as_ref().is_some_and(|bytes| std::rc::Rc::strong_count(bytes) > 1);
        let copied = if is_shared { contents.written_count() } else { 0 };
        self.spend(bytes.len() / 4 + copied / 16)?;
        self.fuel_at_last_write = self.fuel;
        let object = self.object(place.object);
        object.was_written = true;
        object.contents.write(place.offset, bytes);
        Ok(())
    }

    fn packing(&self, part: Part) -> Step<Packing> {
        let is_number = self.ctx.is_int(part.scalar) || self.ctx.is_float(part.scalar);
        let width = self.shapes.width(part.scalar);
        let is_pointer_of_whole_bytes = self.ctx.is_ptr(part.scalar) && width.is_multiple_of(8);
        if !is_number && !is_pointer_of_whole_bytes {
            return unmodelled("the bits of a target's own type");
        }
        Ok(Packing { width, lanes: part.lanes, big_endian: self.ctx.layout().big_endian })
    }

    pub(super) fn encode(&mut self, lanes: &[Lane], ty: Type) -> Step<Bytes> {
        let parts = self.shapes.parts(ty)?;
        let size = self.shapes.store_size(ty);
        self.spend((size / 16) as usize)?;
        let mut bytes: Bytes = smallvec![Byte::UNDEF; size as usize];
        let mut rest = lanes;
        for part in parts {
            let packing = self.packing(part)?;
            let own = &mut bytes[part.offset as usize..][..packing.size()];
            packing.encode(&rest[..part.lanes], own);
            rest = &rest[part.lanes..];
            // The bits that round a value up to whole bytes are unspecified.
            if self.is_source()
                && packing.padding() != 0
                && let Byte::Data(top) = &mut own[packing.place(packing.size() - 1)]
            {
                top.free |= packing.padding();
                top.poison |= if top.poison != 0 { packing.padding() } else { 0 };
            }
        }
        Ok(bytes)
    }

    pub(super) fn decode(&mut self, bytes: &[Byte], ty: Type) -> Step<Lanes> {
        let mut lanes = Lanes::new();
        let mut failure = None;
        for part in self.shapes.parts(ty)? {
            let packing = self.packing(part)?;
            let own = &bytes[part.offset as usize..][..packing.size()];
            for lane in 0..part.lanes {
                lanes.push(packing.decode(own, lane, |pointer| {
                    self.address(pointer).unwrap_or_else(|stop| {
                        failure = Some(stop);
                        Int::zero(64)
                    })
                }));
            }
            if packing.padding() != 0
                && !matches!(own[packing.place(own.len() - 1)], Byte::Data(Data { bits, .. }) if bits & packing.padding() == 0)
            {
                self.doubt(Doubt::Other("loading a type of an odd size that was stored as another"));
            }
        }
        failure.map_or(Ok(lanes), Err)
    }

    pub(super) fn bit_cast(&mut self, lanes: &[Lane], from: Type, to: Type) -> Step<Lanes> {
        if self.shapes.vector_len(to) == lanes.len() && self.shapes.width(from) == self.shapes.width(to) {
            return Ok(lanes.into());
        }
        let bytes = self.encode(lanes, from)?;
        self.decode(&bytes, to)
    }

    /// Loads a value. Unknown memory that nobody has looked at yet turns out to hold a telling value of that type.
    pub(super) fn load(&mut self, place: Pointer, ty: Type) -> Step<Lanes> {
        let size = self.shapes.store_size(ty);
        if let Fill::Unknown(key) = self.object(place.object).contents.fill
            && !self.world.unknown_bytes.contains_key(&(key, place.offset))
        {
            let mut generator = self.world.generator((key, place.offset));
            generator.style.poison &= self.is_source();
            let value = generator.value(self.shapes, ty)?;
            for (at, byte) in self.encode(&value, ty)?.into_iter().enumerate() {
                let byte = match byte {
                    Byte::Data(data) if data.free != 0 => Byte::Data(Data { free: 0, undef: false, ..data }),
                    byte => byte,
                };
                self.world.unknown_bytes.entry((key, place.offset + at as i64)).or_insert(byte);
            }
        }
        self.shapes.parts(ty)?;
        let bytes = self.read(place, size)?;
        self.decode(&bytes, ty)
    }

    /// Locates an instruction's access, and tells the outside of it if it is volatile or ordered.
    fn locate_access(
        &mut self,
        (address, pointer_type): &Typed,
        ty: Type,
        access: Access,
        mode: ModRef,
    ) -> Step<Pointer> {
        let how =
            Use { size: self.shapes.store_size(ty), align: access.align.bytes(), mode, is_volatile: access.volatile };
        let place = self.locate(&address[0], *pointer_type, how)?;
        let object = self.object(place.object);
        if access.ordering > Ordering::Monotonic && object.storage == Storage::Outside && object.writable {
            self.orderings += 1;
        }
        Ok(place)
    }

    pub(super) fn load_instruction(&mut self, body: &Body, inst: Inst, access: Access, address: &Typed) -> Step<Lanes> {
        let ty = body[inst].ty;
        let size = self.shapes.store_size(ty);
        let place = self.locate_access(address, ty, access, ModRef::READ)?;
        self.check_aliasing(body, inst, place, size, ModRef::READ)?;
        if access.volatile {
            self.volatile_event(Action::VolatileRead, place, size, &[])?;
        }
        let mut lanes = self.load(place, ty)?;
        self.keep_metadata_promises(body, inst, &mut lanes)?;
        Ok(lanes)
    }

    pub(super) fn store_instruction(
        &mut self,
        body: &Body,
        inst: Inst,
        access: Access,
        value: &Typed,
        address: &Typed,
    ) -> Step<Lanes> {
        let place = self.locate_access(address, value.1, access, ModRef::WRITE)?;
        let bytes = self.encode(&value.0, value.1)?;
        self.check_aliasing(body, inst, place, bytes.len() as u64, ModRef::WRITE)?;
        if access.volatile {
            self.volatile_event(Action::VolatileWrite, place, bytes.len() as u64, &bytes)?;
        }
        self.write(place, &bytes)?;
        Ok(Lanes::new())
    }

    pub(super) fn store(&mut self, place: Pointer, lanes: &[Lane], ty: Type) -> Step<()> {
        let bytes = self.encode(lanes, ty)?;
        self.forget_types(place, bytes.len() as u64)?;
        self.write(place, &bytes)
    }

    pub(super) fn compare_exchange(&mut self, access: Access, operands: &[Typed]) -> Step<Lanes> {
        let ty = operands[1].1;
        let place = self.locate_access(&operands[0], ty, access, ModRef::all())?;
        let mut result = self.load(place, ty)?;
        let equal = self.int_compare(IntPredicate::Eq, Flags::empty(), &result[0], &operands[1].0[0])?;
        let equal = self.decisive(&equal, "a cmpxchg on poison or undef")?.is_one();
        if equal {
            self.store(place, &operands[2].0, ty)?;
        }
        result.push(Lane::bool(equal));
        Ok(result)
    }

    pub(super) fn atomic_update(
        &mut self,
        op: RmwOp,
        access: Access,
        address: &Typed,
        (given, ty): &Typed,
    ) -> Step<Lanes> {
        let place = self.locate_access(address, *ty, access, ModRef::all())?;
        let old = self.load(place, *ty)?;
        let mut new = Lanes::new();
        for (old, given) in old.iter().zip(given) {
            new.push(self.updated(op, old, given, *ty)?);
        }
        self.store(place, &new, *ty)?;
        Ok(old)
    }

    fn updated(&mut self, op: RmwOp, old: &Lane, given: &Lane, ty: Type) -> Step<Lane> {
        let none = Flags::empty();
        let width = self.shapes.width(ty);
        let operands = [(old, ty), (given, ty)];
        let intrinsic = match op {
            RmwOp::Xchg => return Ok(given.clone()),
            RmwOp::Add => return self.int_binary(BinaryOp::Add, none, old, given),
            RmwOp::Sub => return self.int_binary(BinaryOp::Sub, none, old, given),
            RmwOp::And => return self.int_binary(BinaryOp::And, none, old, given),
            RmwOp::Or => return self.int_binary(BinaryOp::Or, none, old, given),
            RmwOp::Xor => return self.int_binary(BinaryOp::Xor, none, old, given),
            RmwOp::FAdd => return self.float_binary(BinaryOp::FAdd, none, ty, old, given),
            RmwOp::FSub => return self.float_binary(BinaryOp::FSub, none, ty, old, given),
            RmwOp::Max => Intrinsic::SMax,
            RmwOp::Min => Intrinsic::SMin,
            RmwOp::UMax => Intrinsic::UMax,
            RmwOp::UMin => Intrinsic::UMin,
            RmwOp::USubSat => Intrinsic::USubSat,
            RmwOp::FMax => Intrinsic::MaxNum,
            RmwOp::FMin => Intrinsic::MinNum,
            RmwOp::FMaximum => Intrinsic::Maximum,
            RmwOp::FMinimum => Intrinsic::Minimum,
            RmwOp::Nand | RmwOp::UIncWrap | RmwOp::UDecWrap | RmwOp::USubCond => {
                let (Some(old), Some(given)) = (self.settle(old)?, self.settle(given)?) else {
                    return Ok(Lane::Poison);
                };
                let order = old.ucmp(&given);
                return Ok(Lane::int(match op {
                    RmwOp::Nand => old.and(&given).not(),
                    RmwOp::UIncWrap if order.is_ge() => Int::zero(width),
                    RmwOp::UIncWrap => old.add(&Int::one(width)),
                    RmwOp::UDecWrap if old.is_zero() || order.is_gt() => given,
                    RmwOp::UDecWrap => old.sub(&Int::one(width)),
                    _ if order.is_ge() => old.sub(&given),
                    _ => old,
                }));
            }
        };
        self.lane_intrinsic(intrinsic, none, &operands, ty)
    }
}
