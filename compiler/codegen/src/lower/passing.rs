//! Moves values to and from the places that a calling convention gives them.

use flint_ir::{self as ir, AttrKind, AttrSet, CallConv, FloatKind};
use smallvec::SmallVec;

use super::memory::{ALIGNED, Access};
use super::{Lowering, Parts, Scalar, Shape, one};
use crate::error::{Result, unsupported};
use crate::lir::{Area, InRegisters, Op, Ty, Value};
use crate::machine::{Location, Piece, PieceKind};
use crate::mir::Reg;
use crate::target::FloatAbi;

pub type Pieces = SmallVec<[Piece; 8]>;

const X87_FLOAT: Scalar = Scalar::Float(FloatKind::X86Fp80);

impl Lowering<'_> {
    /// Whether floats travel in float registers under a convention.
    pub(super) fn uses_float_registers(&self, convention: CallConv, variadic: bool) -> Result<bool> {
        let by_default = !self.is_arm() || self.target.float_abi == FloatAbi::Hard && !variadic;
        match convention {
            CallConv::C | CallConv::FAST | CallConv::COLD | CallConv::TAIL => Ok(by_default),
            CallConv::ARM_APCS | CallConv::ARM_AAPCS if self.is_arm() => Ok(false),
            CallConv::ARM_AAPCS_VFP if self.is_arm() => Ok(!variadic),
            // These name 32-bit conventions, and mean nothing in 64-bit code.
            _ if !self.is_arm()
                && matches!(convention.name(), Some("x86_stdcallcc" | "x86_fastcallcc" | "x86_thiscallcc")) =>
            {
                Ok(true)
            }
            CallConv::X86_64_SYSV if !self.is_arm() => Ok(true),
            CallConv(number) => match convention.name() {
                Some(name) => unsupported(format_args!("the calling convention {name}")),
                None => unsupported(format_args!("the calling convention cc {number}")),
            },
        }
    }

    /// The type that a scalar travels as, where that differs from the type of its parts.
    fn carrier(&self, shape: Shape) -> Option<Ty> {
        match shape.element {
            Scalar::Float(FloatKind::Half | FloatKind::BFloat) => Some(Ty::F32),
            Scalar::Float(FloatKind::Fp128) if !self.is_arm() => Some(Ty::V128),
            _ => None,
        }
    }

    pub(super) fn add_pieces(&self, shape: Shape, pieces: &mut Pieces) {
        let (ty, count) = self.carrier(shape).map_or(self.layout(shape), |ty| (ty, shape.len));
        let per_element = if shape.lane.is_some() { 1 } else { count / shape.len };
        let first = match per_element {
            _ if shape.element == X87_FLOAT && !self.is_arm() => PieceKind::X87,
            1 => PieceKind::Plain,
            _ => PieceKind::Group { count: per_element as u32, align: 2 * self.word.bytes() },
        };
        pieces.extend(
            (0..count).map(|index| Piece { ty, kind: if index % per_element == 0 { first } else { PieceKind::Plain } }),
        );
    }

    /// Adds the pieces of an argument or a result.
    pub(super) fn add_pieces_of(&self, ty: ir::Type, attrs: AttrSet, pieces: &mut Pieces) -> Result<()> {
        let start = pieces.len();
        self.leaves(ty)?.into_iter().for_each(|(shape, _)| self.add_pieces(shape, pieces));
        let own = &mut pieces[start..];
        let Some(first) = own.first().copied() else { return Ok(()) };
        if self.is_arm()
            && self.ctx.is_aggregate(ty)
            && own.iter().all(|piece| piece.ty == first.ty)
            && (first.ty.is_int() || own.len() <= 4)
        {
            own.iter_mut().for_each(|piece| piece.kind = PieceKind::Plain);
            own[0].kind =
                PieceKind::Group { count: own.len() as u32, align: self.ctx.align_of(ty).bytes().clamp(4, 8) as u32 };
        }
        for attribute in self.ctx.attrs(attrs) {
            match attribute {
                ir::Attribute::Type(AttrKind::ByVal, copied) => {
                    let align = self.ctx.attr_align(attrs).unwrap_or_else(|| self.ctx.align_of(*copied)).bytes();
                    own[0].kind = PieceKind::ByVal { size: self.ctx.size_of(*copied), align };
                }
                ir::Attribute::Flag(AttrKind::Nest) => own[0].kind = PieceKind::Nest,
                ir::Attribute::Type(kind @ (AttrKind::InAlloca | AttrKind::Preallocated), _)
                | ir::Attribute::Flag(kind @ (AttrKind::SwiftError | AttrKind::SwiftSelf | AttrKind::SwiftAsync)) => {
                    return unsupported(format_args!("the attribute {}", kind.name()));
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// The values of the pieces of a scalar or a vector.
    pub(super) fn pack(&mut self, shape: Shape, parts: &[Value]) -> Parts {
        match self.carrier(shape) {
            Some(Ty::F32) => parts.iter().map(|&bits| self.b.unary(Op::Bitcast, Ty::F32, bits)).collect(),
            Some(_) => parts.chunks(2).map(|words| self.words_to_vector(words)).collect(),
            None => Parts::from_slice(parts),
        }
    }

    pub(super) fn pack_all(&mut self, ty: ir::Type, attrs: AttrSet, mut parts: &[Value]) -> Result<Parts> {
        let mut values = Parts::new();
        for (shape, _) in self.leaves(ty)? {
            let (leaf, rest) = parts.split_at(self.layout(shape).1);
            let extension = [AttrKind::ZeroExt, AttrKind::SignExt].map(|kind| self.ctx.has_attr(attrs, kind));
            values.extend(match (self.ctx.int_width(ty), extension) {
                (Some(bits), [true, _] | [_, true]) => self.fill(leaf, bits, extension[1]),
                _ => self.pack(shape, leaf),
            });
            parts = rest;
        }
        Ok(values)
    }

    /// Takes a scalar or a vector from the values of its pieces.
    pub(super) fn unpack(&mut self, shape: Shape, values: &mut impl Iterator<Item = Value>) -> Parts {
        match self.carrier(shape) {
            Some(Ty::F32) => values.take(shape.len).map(|float| self.b.unary(Op::Bitcast, Ty::I32, float)).collect(),
            Some(_) => values.take(shape.len).flat_map(|vector| self.vector_to_words(vector, 128)).collect(),
            None if shape.element == Scalar::BOOL => values.take(shape.len).map(|bit| self.b.and_imm(bit, 1)).collect(),
            None => values.take(self.layout(shape).1).collect(),
        }
    }

    pub(super) fn unpack_all(&mut self, ty: ir::Type, values: &mut impl Iterator<Item = Value>) -> Result<Parts> {
        Ok(self.leaves(ty)?.into_iter().flat_map(|(shape, _)| self.unpack(shape, values)).collect())
    }

    pub(super) fn receive(&mut self, reg: Reg, ty: Ty) -> Value {
        self.b.effect(Op::Receive, ty, &[], reg.0.into())
    }

    /// Stores what goes on the stack, and returns what goes in registers.
    pub(super) fn send(
        &mut self,
        pieces: &[Piece],
        values: &[Value],
        locations: &[Location],
        area: Area,
    ) -> Result<InRegisters> {
        let mut registers = InRegisters::new();
        // Copies may be calls, so they come before anything is left in the area that those calls would share.
        for copying in [true, false] {
            for ((piece, &value), &location) in pieces.iter().zip(values).zip(locations) {
                match (location, piece.kind) {
                    (Location::Copied { first, words, stack }, PieceKind::ByVal { size, align }) if copying => {
                        for index in 0..words {
                            let (offset, address) = (u64::from(4 * index), self.b.add_imm(value, (4 * index).into()));
                            let part = Scalar::Int(8 * (size - offset).min(4) as u32);
                            let word = self.load_shape(part.into(), address, Access { align, volatile: false })[0];
                            registers.push((word, Reg(first.0 + index)));
                        }
                        let (to, from) = (self.b.stack(area, stack as i64), self.b.add_imm(value, (4 * words).into()));
                        let rest = self.b.int(self.word, size.saturating_sub((4 * words).into()) as i64);
                        self.copy_memory([to, from, rest], align, false, false)?;
                    }
                    _ if copying => {}
                    (Location::Reg(reg), _) if reg.is_float() == piece.ty.is_int() => {
                        registers.push((self.b.unary(Op::Bitcast, Ty::I32, value), reg));
                    }
                    (Location::Reg(reg), _) => registers.push((value, reg)),
                    (Location::UpperHalf(reg), _) => {
                        let lower =
                            registers.iter().position(|entry| entry.1 == reg).map(|place| registers.remove(place).0);
                        registers.push((self.b.pure(Op::Join, Ty::F64, &[lower.unwrap_or(value), value], 0), reg));
                    }
                    (Location::Pair(first, second), _) => {
                        let [low, high] = [0, 1].map(|half| self.b.pure(Op::Half, Ty::I32, &[value], half));
                        registers.push((low, first));
                        match second {
                            Some(second) => registers.push((high, second)),
                            None => self.store_argument(area, 0, high),
                        }
                    }
                    (Location::Stack(offset), _) => self.store_argument(area, offset, value),
                    (Location::Copied { .. } | Location::X87, _) => {}
                }
            }
        }
        for index in (0..pieces.len())
            .rev()
            .filter(|&index| pieces[index].kind == PieceKind::X87 && locations[index] == Location::X87)
        {
            self.x87_push(X87_FLOAT, &values[index..index + 2]);
        }
        Ok(registers)
    }

    fn store_argument(&mut self, area: Area, offset: u64, value: Value) {
        let address = self.b.stack(area, offset as i64);
        self.store_part(self.b.ty(value), address, 0, ALIGNED, value);
    }

    /// Picks up the pieces that have just arrived. Registers are read first, before any code can disturb them.
    pub(super) fn collect(&mut self, pieces: &[Piece], locations: &[Location]) -> Result<Parts> {
        let mut received = SmallVec::<[Parts; 8]>::new();
        for (piece, &location) in pieces.iter().zip(locations) {
            received.push(match location {
                Location::Reg(reg) if reg.is_float() == piece.ty.is_int() => one(self.receive(reg, Ty::I32)),
                Location::Reg(reg) => one(self.receive(reg, piece.ty)),
                Location::UpperHalf(reg) => one(self.receive(reg, Ty::F64)),
                Location::Pair(first, second) => {
                    [first].into_iter().chain(second).map(|reg| self.receive(reg, Ty::I32)).collect()
                }
                Location::Copied { first, words, .. } => {
                    (0..words).map(|index| self.receive(Reg(first.0 + index), Ty::I32)).collect()
                }
                Location::Stack(_) | Location::X87 => Parts::new(),
            });
        }
        let (incoming, mut values) = (self.b.stack(Area::Incoming, 0), Parts::new());
        for ((piece, &location), words) in pieces.iter().zip(locations).zip(received) {
            let value = match (location, piece.kind) {
                (Location::X87, PieceKind::X87) => {
                    values.extend(self.x87_pop(X87_FLOAT));
                    continue;
                }
                (Location::X87, _) => continue,
                (Location::Stack(offset), _) => self.b.load(piece.ty, incoming, offset as i64),
                (Location::UpperHalf(_), _) => self.b.pure(Op::Half, Ty::F32, &words, 1),
                (Location::Pair(..), _) => {
                    let high = words.get(1).copied().unwrap_or_else(|| self.b.load(Ty::I32, incoming, 0));
                    self.b.pure(Op::Join, Ty::F64, &[words[0], high], 0)
                }
                (Location::Copied { stack, .. }, PieceKind::ByVal { size, align }) => {
                    let from = self.b.stack(Area::Incoming, stack as i64);
                    if words.is_empty() && align <= self.target.stack_align() {
                        from
                    } else {
                        let (copy, in_registers) =
                            (self.aligned_slot(size.next_multiple_of(4), align.max(4)), 4 * words.len() as u64);
                        words
                            .iter()
                            .zip((0..).step_by(4))
                            .for_each(|(&word, offset)| self.b.store(Ty::I32, copy, offset, word));
                        let (to, rest) = (self.b.add_imm(copy, in_registers as i64), size.saturating_sub(in_registers));
                        let rest = self.b.int(self.word, rest as i64);
                        self.copy_memory([to, from, rest], 4, false, false)?;
                        copy
                    }
                }
                _ if self.b.ty(words[0]) != piece.ty => self.b.unary(Op::Bitcast, piece.ty, words[0]),
                _ => words[0],
            };
            values.push(value);
        }
        Ok(values)
    }
}
