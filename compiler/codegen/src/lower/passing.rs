//! Moves values to and from the places that a calling convention gives them.

use flint_ir::CallConv;
use smallvec::SmallVec;

use super::carrier::X87_FLOAT;
use super::memory::{ALIGNED, Access};
use super::{Lowering, Parts, Scalar, one};
use crate::error::{Result, unsupported};
use crate::lir::{Area, InRegisters, Op, Ty, Value};
use crate::machine::{Location, Piece, PieceKind, Variant};
use crate::mir::Reg;
use crate::target::FloatAbi;

impl Lowering<'_> {
    /// The variant of the target's convention that an IR convention stands for.
    pub(super) fn variant(&self, convention: CallConv, variadic: bool) -> Result<Variant> {
        let usual = Variant {
            float_registers: !self.is_arm() || self.target.float_abi == FloatAbi::Hard && !variadic,
            max_align: self.target.stack_align(),
        };
        match (convention, convention.name()) {
            (CallConv::C | CallConv::FAST | CallConv::COLD | CallConv::TAIL, _) => Ok(usual),
            (CallConv::ARM_APCS, _) if self.is_arm() => Ok(Variant { float_registers: false, max_align: 4 }),
            (CallConv::ARM_AAPCS, _) if self.is_arm() => Ok(Variant { float_registers: false, max_align: 8 }),
            (CallConv::ARM_AAPCS_VFP, _) if self.is_arm() => Ok(Variant { float_registers: !variadic, max_align: 8 }),
            (CallConv::X86_64_SYSV, _) if !self.is_arm() => Ok(usual),
            // These name 32-bit conventions, and mean nothing in 64-bit code.
            (_, Some("x86_stdcallcc" | "x86_fastcallcc" | "x86_thiscallcc")) if !self.is_arm() => Ok(usual),
            (_, Some(name)) => unsupported(format_args!("the calling convention {name}")),
            (CallConv(number), None) => unsupported(format_args!("the calling convention cc {number}")),
        }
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
        self.note_static_chain(pieces);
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

    fn note_static_chain(&mut self, pieces: &[Piece]) {
        self.b.function.tables.passes_in_scratch |=
            self.is_arm() && pieces.iter().any(|piece| piece.kind == PieceKind::Nest);
    }

    fn store_argument(&mut self, area: Area, offset: u64, value: Value) {
        let address = self.b.stack(area, offset as i64);
        self.store_part(self.b.ty(value), address, 0, ALIGNED, value);
    }

    /// Picks up the pieces that have just arrived. Registers are read first, before any code can disturb them.
    pub(super) fn collect(&mut self, pieces: &[Piece], locations: &[Location]) -> Result<Parts> {
        self.note_static_chain(pieces);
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
                    // A caller that cannot be trusted with the stack's alignment cannot be with this one's either.
                    let trusted = if self.requests.realign.is_some() {
                        self.word.bytes().into()
                    } else {
                        self.target.stack_align()
                    };
                    if words.is_empty() && align <= trusted {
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
