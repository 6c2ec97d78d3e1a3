//! Moves values to and from the places that a calling convention gives them.

use flint_ir::{CallConv, FloatKind};
use smallvec::SmallVec;

use super::carrier::X87_FLOAT;
use super::memory::{ALIGNED, Access};
use super::{Lowering, Parts, Scalar, one};
use crate::error::{Result, unsupported};
use crate::lir::{Area, Cond, InRegisters, Op, Ty, Value};
use crate::machine::{Location, Piece, PieceKind, Variant};
use crate::mir::Reg;

impl Lowering<'_> {
    /// The variant of the target's convention that an IR convention stands for.
    pub(super) fn variant(&self, convention: CallConv, variadic: bool) -> Result<Variant> {
        match (convention, convention.name()) {
            (CallConv::C | CallConv::FAST | CallConv::COLD | CallConv::TAIL, _) => {
                Ok(Variant { convention: CallConv::C, variadic })
            }
            _ if self.back_end.has_convention(convention) => Ok(Variant { convention, variadic }),
            (_, Some(name)) => unsupported(format_args!("the calling convention {name}")),
            (CallConv(number), None) => unsupported(format_args!("the calling convention cc {number}")),
        }
    }

    pub(super) fn check_pieces(&self, pieces: &[Piece], variant: Variant) -> Result<()> {
        if self.back_end.can_pass(pieces, variant) {
            return Ok(());
        }
        unsupported(format_args!("an argument of this kind under {}", variant.convention.name().unwrap_or_default()))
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
        self.note_scratch(locations);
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
                        self.copy_argument(to, from, size.saturating_sub((4 * words).into()), align)?;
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
                    (Location::Both(float, int), _) => {
                        let bits = self.b.unary(Op::Bitcast, Ty::int(piece.ty.bits()), value);
                        registers.extend([(value, float), (bits, int)]);
                    }
                    (Location::Indirect(reg, offset), _) => {
                        let copy = self.aligned_slot(piece.ty.bytes().into(), piece.ty.bytes().into());
                        self.b.store(piece.ty, copy, 0, value);
                        match reg {
                            Some(reg) => registers.push((copy, reg)),
                            None => self.store_argument(area, offset, copy),
                        }
                    }
                    (Location::Stack(offset), _) => self.store_argument(area, offset, value),
                    (Location::Packed(offset), _) => {
                        let bits = if piece.ty.is_int() { value } else { self.b.unary(Op::Bitcast, Ty::I32, value) };
                        let address = self.b.stack(area, offset as i64);
                        self.b.store(Ty::int(8 * u32::from(piece.bytes)), address, 0, bits);
                    }
                    (Location::Copied { .. } | Location::FloatStack, _) => {}
                }
            }
        }
        for index in (0..locations.len()).rev().filter(|&index| locations[index] == Location::FloatStack) {
            if let Some(scalar) = stacked_float(pieces[index]) {
                self.x87_push(scalar, &values[index..index + pieces[index].count()]);
            }
        }
        Ok(registers)
    }

    /// Copies memory to its place among the arguments. Where `memcpy`'s own would overwrite those, a loop does it.
    fn copy_argument(&mut self, to: Value, from: Value, bytes: u64, align: u64) -> Result<()> {
        const STEP: u64 = 16;
        let own = self.back_end.arguments(self.target, &[Piece::plain(self.word); 3], Variant::default());
        let calls_safely = own.stack_bytes == 0;
        let looped = if calls_safely || bytes <= 4 * STEP { 0 } else { bytes - bytes % STEP };
        if looped > 0 {
            let ([header, again, done], zero) = ([(); 3].map(|()| self.b.block()), self.b.zero(self.word));
            self.b.jump(header, &[zero]);
            self.b.switch_to(header);
            let offset = self.b.param(header, self.word);
            let step = [self.b.add(to, offset), self.b.add(from, offset), self.b.int(self.word, STEP as i64)];
            self.copy_memory(step, align.min(STEP), false, true)?;
            let next = self.b.add_imm(offset, STEP as i64);
            let has_more = self.b.compare_imm(Cond::Ne, next, looped as i64);
            self.b.branch(has_more, again, done);
            self.b.switch_to(again);
            self.b.jump(header, &[next]);
            self.b.switch_to(done);
        }
        let [to, from] = [to, from].map(|start| self.b.add_imm(start, looped as i64));
        let rest = self.b.int(self.word, (bytes - looped) as i64);
        self.copy_memory([to, from, rest], if looped > 0 { align.min(STEP) } else { align }, false, !calls_safely)
    }

    fn note_scratch(&mut self, locations: &[Location]) {
        if let Some(scratch) = self.facts.calls.scratch_register {
            self.b.function.tables.passes_in_scratch |= locations.contains(&Location::Reg(scratch));
        }
    }

    fn store_argument(&mut self, area: Area, offset: u64, value: Value) {
        let address = self.b.stack(area, offset as i64);
        self.store_part(self.b.ty(value), address, 0, ALIGNED, value);
    }

    /// Picks up the pieces that have just arrived. Registers are read first, before any code can disturb them.
    pub(super) fn collect(&mut self, pieces: &[Piece], locations: &[Location]) -> Result<Parts> {
        self.note_scratch(locations);
        let mut received = SmallVec::<[Parts; 8]>::new();
        for (piece, &location) in pieces.iter().zip(locations) {
            received.push(match location {
                Location::Reg(reg) if reg.is_float() == piece.ty.is_int() => one(self.receive(reg, Ty::I32)),
                Location::Reg(reg) | Location::Both(reg, _) => one(self.receive(reg, piece.ty)),
                Location::Indirect(reg, _) => reg.into_iter().map(|reg| self.receive(reg, self.word)).collect(),
                Location::UpperHalf(reg) => one(self.receive(reg, Ty::F64)),
                Location::Pair(first, second) => {
                    [first].into_iter().chain(second).map(|reg| self.receive(reg, Ty::I32)).collect()
                }
                Location::Copied { first, words, .. } => {
                    (0..words).map(|index| self.receive(Reg(first.0 + index), Ty::I32)).collect()
                }
                Location::Stack(_) | Location::Packed(_) | Location::FloatStack => Parts::new(),
            });
        }
        let (incoming, mut values) = (self.b.stack(Area::Incoming, 0), Parts::new());
        for ((piece, &location), words) in pieces.iter().zip(locations).zip(received) {
            let value = match (location, piece.kind) {
                (Location::FloatStack, _) => {
                    if let Some(scalar) = stacked_float(*piece) {
                        values.extend(self.x87_pop(scalar));
                    }
                    continue;
                }
                (Location::Stack(offset), _) => self.b.load(piece.ty, incoming, offset as i64),
                (Location::Indirect(_, offset), _) => {
                    let copy =
                        words.first().copied().unwrap_or_else(|| self.b.load(self.word, incoming, offset as i64));
                    self.b.load(piece.ty, copy, 0)
                }
                (Location::Packed(offset), _) => {
                    let bits = self.b.load(Ty::int(8 * u32::from(piece.bytes)), incoming, offset as i64);
                    if piece.ty.is_int() { bits } else { self.b.unary(Op::Bitcast, piece.ty, bits) }
                }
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

/// The float that starts with a piece which is on the stack of float registers. `None` for a later piece of one.
fn stacked_float(piece: Piece) -> Option<Scalar> {
    match (piece.kind, piece.ty) {
        (PieceKind::Extended { .. }, _) => Some(X87_FLOAT),
        (_, Ty::F32) => Some(Scalar::Float(FloatKind::Float)),
        (_, Ty::F64) => Some(Scalar::Float(FloatKind::Double)),
        _ => None,
    }
}
