//! Decodes calls of the target-independent intrinsics.

use flint_ir::{AttrKind, BinaryOp, CastOp, FloatPredicate, Inst, IntPredicate, Intrinsic, MemoryEffects, Op, Type};

use super::memory::Direction;
use super::{Decoder, three};
use crate::Result;
use crate::code::{General, Operand, Step};
use crate::shape::{lane_count, register_count};

/// The operation or the simpler intrinsic that a name stands for.
fn by_name(name: &str) -> (Option<Op>, Option<Intrinsic>) {
    let name = [("fmax", "maxnum"), ("fmin", "minnum"), ("fmaximum", "maximum"), ("fminimum", "minimum")]
        .iter()
        .find(|alias| alias.0 == name)
        .map_or(name, |alias| alias.1);
    let op = BinaryOp::from_name(name).map(Op::Binary).or(CastOp::from_name(name).map(Op::Cast));
    (op.or((name == "fneg").then_some(Op::FNeg)), Intrinsic::from_name(name))
}

impl Decoder<'_, '_, '_> {
    /// False if it cannot be interpreted.
    pub(super) fn intrinsic(
        &mut self,
        intrinsic: Intrinsic,
        inst: Inst,
        to: Operand,
        args: &[Operand],
    ) -> Result<bool> {
        use Intrinsic::*;
        match (intrinsic, args) {
            (
                LifetimeStart | LifetimeEnd | InvariantStart | InvariantEnd | Assume | Prefetch | DoNothing
                | SideEffect,
                _,
            ) => {}
            (
                VaEnd | FakeUse | NoAliasScopeDecl | VarAnnotation | CodeviewAnnotation | Pseudoprobe | Pcmarker
                | GcRoot,
                _,
            ) => {}
            (Expect | ExpectWithProbability | SsaCopy | LaunderInvariantGroup | StripInvariantGroup, &[value, ..])
            | (ThreadLocalAddress | PtrAnnotation | Annotation, &[value, ..]) => self.copy(to.at, value)?,
            (
                Memcpy | MemcpyInline | Memmove | MemcpyElementUnorderedAtomic | MemmoveElementUnorderedAtomic,
                &[to, from, size, _],
            ) => {
                self.general(General::CopyMemory { to: to.at, from: from.at, size: size.at });
            }
            (Memset | MemsetInline | MemsetElementUnorderedAtomic, &[to, byte, size, _]) => {
                self.general(General::FillMemory { to: to.at, byte: byte.at, size: size.at });
            }
            (VaStart, &[list]) => self.general(General::VaStart(list.at)),
            (VaCopy, &[to, from]) => self.general(General::VaCopy { to: to.at, from: from.at }),
            (StackSave, _) => self.general(General::StackSave(to.at)),
            (StackRestore, &[saved]) => self.general(General::StackRestore(saved.at)),
            (EhTypeidFor, &[type_info]) => self.general(General::TypeId { to: to.at, type_info: type_info.at }),
            (Trap | DebugTrap | UbsanTrap, _) => self.general(General::Abort),
            (PtrMask, _) => self.value_operation(Op::Binary(BinaryOp::And), to, args)?,
            (IsConstant | ReturnAddress | FrameAddress | ReadCycleCounter | Readsteadycounter, _) => self.set(to, 0)?,
            (VScale | GetRounding | WidenableCondition | AllowUbsanCheck | AllowRuntimeCheck, _) => self.set(to, 1)?,
            // The size is unknown, which is zero if the least is asked for and otherwise all ones.
            (ObjectSize, &[_, least, ..]) => self.set(to, self.code.constants[least.at as usize].wrapping_sub(1))?,
            (LoadRelative, &[base, offset]) => {
                let (slot, distance) = (self.registers(1)?, self.temporary(Type::I32)?);
                self.emit(Step::Index {
                    to: slot,
                    base: base.at,
                    index: offset.at,
                    scale: 1,
                    index_bits: self.ctx.bits_of(offset.ty) as u8,
                });
                self.transfer(Direction::Load, distance, slot, 0)?;
                let distance = self.widen_distance(distance.at, slot)?;
                self.emit(Step::Add(three(to.at, base.at, distance, self.ctx.bits_of(to.ty))));
            }
            _ if (MaskedLoad..=MaskedCompressstore).contains(&intrinsic) => self.masked(intrinsic, to, args)?,
            _ => return Ok(self.rearrange(intrinsic, to, args)? || self.arithmetic(intrinsic, inst, to, args)?),
        }
        Ok(true)
    }

    fn set(&mut self, to: Operand, value: u64) -> Result<()> {
        self.small_int(to.ty, value).and_then(|value| self.copy(to.at, value))
    }

    fn masked(&mut self, intrinsic: Intrinsic, result: Operand, args: &[Operand]) -> Result<()> {
        use Intrinsic::{MaskedCompressstore, MaskedExpandload};
        let (direction, data, pointers, mask) = match result.ty {
            Type::VOID => (Direction::Store, args[0], args[1], args[2]),
            _ => self.copy(result.at, args[2]).map(|()| (Direction::Load, result, args[0], args[1]))?,
        };
        let (size, cursor) = (self.ctx.store_size_of(self.ctx.scalar_type(data.ty)), self.registers(1)?);
        self.emit(Step::Copy { to: cursor, from: pointers.at });
        (0..lane_count(self.ctx, data.ty)).try_for_each(|lane| {
            self.when(mask.at + lane, |decoder| {
                let value = decoder.lane_of(data, lane);
                if decoder.ctx.is_vector(pointers.ty) {
                    return decoder.transfer(direction, value, pointers.at + lane, 0);
                } else if !matches!(intrinsic, MaskedExpandload | MaskedCompressstore) {
                    return decoder.transfer(direction, value, cursor, u64::from(lane) * size);
                }
                decoder.transfer(direction, value, cursor, 0)?;
                decoder.immediate(size).map(|size| decoder.emit(Step::Add(three(cursor, cursor, size, 64))))
            })
        })
    }

    /// The intrinsics that move lanes or count them.
    fn rearrange(&mut self, intrinsic: Intrinsic, to: Operand, args: &[Operand]) -> Result<bool> {
        use Intrinsic::*;
        let len = lane_count(self.ctx, to.ty);
        let known = |decoder: &Self, index: Operand| decoder.code.constants[index.at as usize] as u32;
        match (intrinsic, args) {
            (VectorReverse, &[value]) => (0..len)
                .try_for_each(|lane| self.copy(self.lane_of(to, lane).at, self.lane_of(value, len - 1 - lane)))?,
            (VectorInterleave2, _) => (0..len).try_for_each(|lane| {
                self.copy(self.lane_of(to, lane).at, self.lane_of(args[lane as usize % 2], lane / 2))
            })?,
            (VectorDeinterleave2, &[value]) => (0..lane_count(self.ctx, value.ty)).try_for_each(|lane| {
                self.copy(self.lane_of(self.member(to, &[lane % 2])?, lane / 2).at, self.lane_of(value, lane))
            })?,
            (VectorExtract, &[whole, index])
                if known(self, index).saturating_add(len) <= lane_count(self.ctx, whole.ty) =>
            {
                self.copy(to.at, Operand { at: self.lane_of(whole, known(self, index)).at, ty: to.ty })?;
            }
            (VectorInsert, &[whole, part, index])
                if known(self, index).saturating_add(lane_count(self.ctx, part.ty)) <= len =>
            {
                self.copy(to.at, whole)?;
                self.copy(self.lane_of(to, known(self, index)).at, part)?;
            }
            (Stepvector, _) => (0..len).try_for_each(|lane| self.set(self.lane_of(to, lane), lane.into()))?,
            (GetActiveLaneMask, &[base, limit]) => {
                let room = self.temporary(base.ty)?;
                self.general(General::Intrinsic {
                    intrinsic: USubSat,
                    to: room,
                    second: None,
                    args: vec![limit, base],
                });
                for lane in 0..len {
                    self.small_int(base.ty, lane.into())
                        .map(|index| self.lane(Op::ICmp(IntPredicate::Ult), self.lane_of(to, lane), &[index, room]))?;
                }
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn apply(&mut self, (op, intrinsic): (Option<Op>, Option<Intrinsic>), to: Operand, args: Vec<Operand>) {
        match (op, intrinsic) {
            (Some(op), _) => self.lane(op, to, &args),
            (None, Some(intrinsic)) => self.general(General::Intrinsic { intrinsic, to, second: None, args }),
            (None, None) => self.general(General::Fault("the intrinsic cannot be interpreted".to_owned())),
        }
    }

    /// Reductions, and the intrinsics that work lane by lane. Constrained ones run in the default environment.
    fn arithmetic(&mut self, intrinsic: Intrinsic, inst: Inst, to: Operand, args: &[Operand]) -> Result<bool> {
        let ctx = self.ctx;
        let numbers: Vec<Operand> = args.iter().copied().filter(|arg| arg.ty != Type::METADATA).collect();
        if let (Some(name), Some(&vector)) = (intrinsic.name().strip_prefix("vector.reduce."), args.last()) {
            self.copy(to.at, self.lane_of(args[0], 0))?;
            for lane in u32::from(args.len() == 1)..lane_count(ctx, vector.ty) {
                self.apply(by_name(name), to, vec![to, self.lane_of(vector, lane)]);
            }
            return Ok(true);
        }
        let predicate = || {
            FloatPredicate::from_name(
                std::str::from_utf8(ctx.md_as_string(self.body.as_metadata(*self.body.call_args(inst).get(2)?)?)?)
                    .ok()?,
            )
        };
        let meaning = match intrinsic.name().strip_prefix("experimental.constrained.") {
            Some("fcmp" | "fcmps") => (predicate().map(Op::FCmp), None),
            // The rounding function of this name, not the conversion.
            Some("trunc") => (None, Some(Intrinsic::Trunc)),
            Some(name) => by_name(name),
            None if intrinsic.memory() == MemoryEffects::NONE && !intrinsic.has_attr(AttrKind::Convergent) => {
                (None, Some(intrinsic))
            }
            None => return Ok(false),
        };
        if ctx.is_struct(to.ty) {
            let (first, second) = (self.member(to, &[0])?, self.member(to, &[1])?);
            for lane in 0..lane_count(ctx, first.ty) {
                let (to, second) = (self.lane_of(first, lane), Some(self.lane_of(second, lane)));
                self.general(General::Intrinsic { intrinsic, to, second, args: self.lanes_of(&numbers, lane) });
            }
            return Ok(true);
        }
        let is_numeric = register_count(ctx, to.ty)? > 0
            && !numbers.is_empty()
            && numbers.iter().all(|arg| ctx.bits_of(arg.ty) > 0 && !ctx.is_aggregate(arg.ty));
        let lanes = lane_count(ctx, to.ty);
        let fits = is_numeric && numbers.iter().all(|arg| !ctx.is_vector(arg.ty) || lane_count(ctx, arg.ty) == lanes);
        (0..lanes)
            .filter(|_| fits)
            .for_each(|lane| self.apply(meaning, self.lane_of(to, lane), self.lanes_of(&numbers, lane)));
        Ok(fits)
    }
}
