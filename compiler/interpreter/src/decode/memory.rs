//! Decodes the operations that address or access memory.

use flint_ir::{BinaryOp, IntPredicate, Intrinsic, Op, RmwOp, Type, Value};

use super::{Decoder, three};
use crate::code::{General, Operand, Register, Step, Transfer};
use crate::shape::{Lanes, is_bit_packed, lane_count, parts, register_count};
use crate::{Result, fault};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Direction {
    Load,
    Store,
}

impl Decoder<'_, '_, '_> {
    pub(super) fn memory_operation(&mut self, op: Op, to: Operand, args: &[Operand], values: &[Value]) -> Result<()> {
        match (op, args) {
            (Op::Load(_), &[address]) => self.transfer(Direction::Load, to, address.at, 0),
            (Op::Store(_), &[value, address]) => self.transfer(Direction::Store, value, address.at, 0),
            (Op::Gep(source), _) => (0..lane_count(self.ctx, to.ty))
                .try_for_each(|lane| self.address(source, self.lane_of(to, lane), &self.lanes_of(args, lane), values)),
            (Op::Alloca { ty, align, .. }, &[count]) => {
                let size = self.immediate(self.ctx.size_of(ty))?;
                self.emit(Step::Alloca { to: to.at, count: count.at, size, align });
                Ok(())
            }
            (Op::VaArg, &[list]) => {
                let address = self.registers(1)?;
                self.general(General::VaArg { to: address, list: list.at, ty: to.ty });
                self.transfer(Direction::Load, to, address, 0)
            }
            (Op::CmpXchg { .. }, &[address, expected, new]) => {
                let (old, equal) = (self.member(to, &[0])?, self.member(to, &[1])?);
                self.transfer(Direction::Load, old, address.at, 0)?;
                self.lane(Op::ICmp(IntPredicate::Eq), equal, &[old, expected]);
                self.when(equal.at, |decoder| decoder.transfer(Direction::Store, new, address.at, 0))
            }
            (Op::AtomicRmw(op, _), &[address, value]) => {
                let new = self.temporary(to.ty)?;
                self.transfer(Direction::Load, to, address.at, 0)?;
                for lane in 0..lane_count(self.ctx, to.ty) {
                    self.modify(op, self.lane_of(new, lane), self.lane_of(to, lane), self.lane_of(value, lane))?;
                }
                self.transfer(Direction::Store, new, address.at, 0)
            }
            _ => fault("the instruction is malformed"),
        }
    }

    pub(super) fn transfer(
        &mut self,
        direction: Direction,
        value: Operand,
        address: Register,
        offset: u64,
    ) -> Result<()> {
        let ctx = self.ctx;
        if ctx.is_aggregate(value.ty) || ctx.is_vector(value.ty) && !is_bit_packed(ctx, value.ty) {
            let mut at = value.at;
            for (ty, inner) in parts(ctx, value.ty).take_while(|_| ctx.store_size_of(value.ty) > 0) {
                self.transfer(direction, Operand { at, ty }, address, offset + inner)?;
                at += register_count(ctx, ty)?;
            }
            return Ok(());
        }
        let (shape, packed) = (Lanes::of(ctx, value.ty), ctx.is_vector(value.ty));
        let joined = if packed { self.registers(shape.joined().registers() as u32)? } else { value.at };
        if packed && direction == Direction::Store {
            self.general(General::Repack { to: joined, from: value.at, from_shape: shape, shape: shape.joined() });
        }
        let (transfer, bits) = (Transfer { value: joined, address, offset: offset as u32 }, shape.joined().bits);
        self.emit(match (direction, if ctx.layout().big_endian { 0 } else { bits }) {
            (Direction::Load, 8) => Step::Load1(transfer),
            (Direction::Load, 16) => Step::Load2(transfer),
            (Direction::Load, 32) => Step::Load4(transfer),
            (Direction::Load, 64) => Step::Load8(transfer),
            (Direction::Load, _) => Step::Load(transfer, bits),
            (Direction::Store, 8) => Step::Store1(transfer),
            (Direction::Store, 16) => Step::Store2(transfer),
            (Direction::Store, 32) => Step::Store4(transfer),
            (Direction::Store, 64) => Step::Store8(transfer),
            (Direction::Store, _) => Step::Store(transfer, bits),
        });
        if packed && direction == Direction::Load {
            self.general(General::Repack { to: value.at, from: joined, from_shape: shape.joined(), shape });
        }
        Ok(())
    }

    fn address(&mut self, source: Type, to: Operand, args: &[Operand], values: &[Value]) -> Result<()> {
        let (ctx, bits) = (self.ctx, self.ctx.bits_of(to.ty));
        let (mut base, mut reached, mut offset) = (args[0].at, source, 0u64);
        for (position, (index, value)) in args.iter().zip(values).enumerate().skip(1) {
            let known =
                value.as_const().and_then(|constant| ctx.as_splat_int(constant)).map(|known| known.low_i64() as u64);
            let outer = reached;
            if position > 1 {
                reached = ctx.element_type(outer, known.unwrap_or(0)).unwrap_or(Type::I8);
            }
            let stride = if position > 1 { ctx.stride_in(outer) } else { ctx.size_of(reached) };
            match (known, u32::try_from(stride)) {
                (Some(field), _) if position > 1 && ctx.is_struct(outer) => {
                    offset = offset.wrapping_add(ctx.field_offset(outer, field as usize))
                }
                (Some(known), _) => offset = offset.wrapping_add(known.wrapping_mul(stride)),
                (None, Ok(scale)) => {
                    let (index, index_bits) = match self.slot_of_distance(*value) {
                        Some(slot) if scale == 1 => (self.widen_distance(index.at, slot)?, 64),
                        _ => (index.at, ctx.bits_of(index.ty).min(64) as u8),
                    };
                    self.emit(Step::Index { to: to.at, base, index, scale, index_bits });
                    base = to.at;
                }
                (None, Err(_)) => return fault("an indexed type is larger than any object can be"),
            }
        }
        match i32::try_from(offset as i64) {
            Ok(0) if base == to.at && bits == 64 => {}
            Ok(offset) => self.emit(Step::Offset { to: to.at, base, offset, bits: bits as u8 }),
            Err(_) => self.immediate(offset).map(|offset| self.emit(Step::Add(three(to.at, base, offset, bits))))?,
        }
        Ok(())
    }

    /// A new register with all 64 bits of the `i32` that was loaded from `slot`.
    pub(super) fn widen_distance(&mut self, loaded: Register, slot: Register) -> Result<Register> {
        let value = self.registers(1)?;
        self.emit(Step::SignExtend { to: value, from: loaded, from_bits: 32, bits: 64 });
        self.general(General::WidenDistance { value, slot });
        Ok(value)
    }

    /// Where a value was loaded from, if it may be a distance between globals.
    pub(super) fn slot_of_distance(&self, value: Value) -> Option<Register> {
        let load = value.as_inst().filter(|&inst| matches!(self.body[inst].op, Op::Load(_)))?;
        let may_be = self.body[load].ty == Type::I32 && !self.machine.distances.is_empty();
        if may_be { Some(self.operand(self.body.operand(load, 0)).at) } else { None }
    }

    fn computed(&mut self, op: Op, ty: Type, args: &[Operand]) -> Result<Operand> {
        self.temporary(ty).inspect(|&result| self.lane(op, result, args))
    }

    /// An integer of this type that holds a small number.
    pub(super) fn small_int(&mut self, ty: Type, value: u64) -> Result<Operand> {
        let narrow = Operand { at: self.immediate(value)?, ty: Type::I64 };
        self.computed(Op::Cast(flint_ir::CastOp::ZExt), ty, &[narrow])
    }

    /// The value that `atomicrmw` stores.
    fn modify(&mut self, op: RmwOp, new: Operand, old: Operand, value: Operand) -> Result<()> {
        use BinaryOp::{Add, And, Sub};
        let compare = |decoder: &mut Self, predicate, args| decoder.computed(Op::ICmp(predicate), Type::I1, args);
        let (ty, both) = (new.ty, [old, value]);
        let intrinsic = match op {
            RmwOp::Xchg => return self.copy(new.at, value),
            _ if let Some(op) = BinaryOp::from_name(op.name()) => {
                return {
                    self.lane(Op::Binary(op), new, &both);
                    Ok(())
                };
            }
            RmwOp::Nand => {
                let (zero, one, common) =
                    (self.small_int(ty, 0)?, self.small_int(ty, 1)?, self.computed(Op::Binary(And), ty, &both)?);
                let negated = self.computed(Op::Binary(Sub), ty, &[zero, common])?;
                return {
                    self.lane(Op::Binary(Sub), new, &[negated, one]);
                    Ok(())
                };
            }
            RmwOp::UIncWrap => {
                let (zero, one, wraps) =
                    (self.small_int(ty, 0)?, self.small_int(ty, 1)?, compare(self, IntPredicate::Uge, &both)?);
                return self
                    .computed(Op::Binary(Add), ty, &[old, one])
                    .and_then(|next| self.select(new, wraps, zero, next));
            }
            RmwOp::UDecWrap => {
                // Zero and values above the bound both become the bound, and both are at least it after decrementing.
                let previous = self.small_int(ty, 1).and_then(|one| self.computed(Op::Binary(Sub), ty, &[old, one]))?;
                return {
                    self.general(General::Intrinsic {
                        intrinsic: Intrinsic::UMin,
                        to: new,
                        second: None,
                        args: vec![previous, value],
                    });
                    Ok(())
                };
            }
            RmwOp::USubCond => {
                let (fits, difference) =
                    (compare(self, IntPredicate::Uge, &both)?, self.computed(Op::Binary(Sub), ty, &both)?);
                return self.select(new, fits, difference, old);
            }
            RmwOp::Max => Intrinsic::SMax,
            RmwOp::Min => Intrinsic::SMin,
            RmwOp::UMax => Intrinsic::UMax,
            RmwOp::UMin => Intrinsic::UMin,
            RmwOp::FMax => Intrinsic::MaxNum,
            RmwOp::FMin => Intrinsic::MinNum,
            RmwOp::FMaximum => Intrinsic::Maximum,
            RmwOp::FMinimum => Intrinsic::Minimum,
            _ => Intrinsic::USubSat,
        };
        self.general(General::Intrinsic { intrinsic, to: new, second: None, args: both.to_vec() });
        Ok(())
    }
}
