//! Variable arguments. On ARM a `va_list` is a pointer into one run of arguments; on x86-64 it also tracks two areas
//! of saved registers.

use flint_ir as ir;

use super::carrier::Pieces;
use super::memory::Access;
use super::{Lowering, Parts};
use crate::error::{Result, unsupported};
use crate::lir::{Area, Cond, Ty, Value};
use crate::machine::{Assignment, Piece, PieceKind};
use crate::mir::Reg;
use crate::x86::{ARGUMENT_REGISTERS, FLOAT_ARGUMENTS};

/// The fields of the System V `va_list`.
const INT_OFFSET: i64 = 0;
const FLOAT_OFFSET: i64 = 4;
const OVERFLOW_AREA: i64 = 8;
const SAVE_AREA: i64 = 16;
const LIST_BYTES: i64 = 24;
/// Where the saved integer and float registers end.
const INTS_END: i64 = 8 * ARGUMENT_REGISTERS.len() as i64;
const FLOATS_END: i64 = INTS_END + 16 * FLOAT_ARGUMENTS as i64;

impl Lowering<'_> {
    /// Keeps the argument registers that no named parameter took.
    pub(super) fn save_argument_registers(&mut self, named: &Assignment) -> Option<Value> {
        if self.is_arm() {
            self.b.function.tables.pushes_arguments = true;
            return None;
        }
        let area = self.aligned_slot(FLOATS_END as u64, 16);
        let ints = ARGUMENT_REGISTERS
            .into_iter()
            .zip(0..)
            .skip(named.ints_used as usize)
            .map(|(reg, at)| (reg, Ty::I64, 8 * at));
        let first_float = if self.requests.no_implicit_float { FLOAT_ARGUMENTS } else { named.floats_used };
        let floats = (first_float..FLOAT_ARGUMENTS).map(|at| (Reg::float(at), Ty::V128, INTS_END + 16 * i64::from(at)));
        for (reg, ty, offset) in ints.chain(floats) {
            let value = self.receive(reg, ty);
            self.b.store(ty, area, offset, value);
        }
        Some(area)
    }

    pub(super) fn start_list(&mut self, list: Value) {
        let named = &self.signature.arguments;
        let (ints, floats, stack) =
            (i64::from(named.ints_used), i64::from(named.floats_used), named.stack_bytes as i64);
        if self.is_arm() {
            let first = self.b.stack(Area::Incoming, 4 * (ints - 4) + stack);
            return self.b.store(self.word, list, 0, first);
        }
        let fields = [
            (INT_OFFSET, self.b.int(Ty::I32, 8 * ints)),
            (FLOAT_OFFSET, self.b.int(Ty::I32, INTS_END + 16 * floats)),
            (OVERFLOW_AREA, self.b.stack(Area::Incoming, stack)),
            (SAVE_AREA, self.signature.saved_registers.unwrap_or_else(|| self.b.zero(Ty::I64))),
        ];
        for (offset, value) in fields {
            self.b.store(self.b.ty(value), list, offset, value);
        }
    }

    pub(super) fn copy_list(&mut self, to: Value, from: Value) -> Result<()> {
        let size = self.b.int(self.word, if self.is_arm() { 4 } else { LIST_BYTES });
        self.copy_memory([to, from, size], 4, false, true)
    }

    /// Steps the list past one argument on the stack, and returns the argument's address.
    fn take_from_stack(&mut self, list: Value, size: u64, align: u64) -> Value {
        let (field, align) =
            if self.is_arm() { (0, align.min(self.target.stack_align())) } else { (OVERFLOW_AREA, align) };
        let (slot, mut address) = (u64::from(self.word.bytes()), self.b.load(self.word, list, field));
        if align > slot {
            address = self.b.add_imm(address, align as i64 - 1);
            address = self.b.and_imm(address, -(align as i64));
        }
        let next = self.b.add_imm(address, size.next_multiple_of(slot) as i64);
        self.b.store(self.word, list, field, next);
        address
    }

    /// Each piece has `stride` bytes of the stack.
    fn pieces_from_stack(&mut self, list: Value, pieces: &[Piece], stride: u32, align: u64) -> Parts {
        let address = self.take_from_stack(list, u64::from(stride) * pieces.len() as u64, align);
        let offsets = (0..).step_by(stride as usize);
        pieces.iter().zip(offsets).map(|(piece, offset)| self.b.load(piece.ty, address, offset)).collect()
    }

    /// Takes pieces that are all in registers if there were enough, and otherwise all on the stack.
    fn take_pieces(&mut self, list: Value, pieces: &[Piece], stride: u32, align: u64) -> Parts {
        if self.is_arm() || pieces[0].kind == PieceKind::X87 {
            return self.pieces_from_stack(list, pieces, stride, align);
        }
        // The field of the list that counts a piece's kind of register, the size of one, and where they end.
        let kind_of =
            |piece: &Piece| if piece.ty.is_int() { (INT_OFFSET, 8, INTS_END) } else { (FLOAT_OFFSET, 16, FLOATS_END) };
        let mut has_room = self.b.int(Ty::I32, 1);
        for piece in pieces {
            let (field, size, end) = kind_of(piece);
            let needed = size * pieces.iter().filter(|other| kind_of(other) == kind_of(piece)).count() as i64;
            let offset = self.b.load(Ty::I32, list, field);
            let fits = self.b.compare_imm(Cond::Sle, offset, end - needed);
            has_room = self.b.and(has_room, fits);
        }
        let (in_registers, on_stack, done) = (self.b.block(), self.b.block(), self.b.block());
        self.b.branch(has_room, in_registers, on_stack);

        self.b.switch_to(in_registers);
        let (area, mut values) = (self.b.load(Ty::I64, list, SAVE_AREA), Parts::new());
        for piece in pieces {
            let (field, size, _) = kind_of(piece);
            let offset = self.b.load(Ty::I32, list, field);
            let (wide, next) = (self.b.resize(offset, Ty::I64), self.b.add_imm(offset, size));
            self.b.store(Ty::I32, list, field, next);
            let address = self.b.add(area, wide);
            values.push(self.b.load(piece.ty, address, 0));
        }
        self.b.jump(done, &values);

        self.b.switch_to(on_stack);
        let values = self.pieces_from_stack(list, pieces, stride, align);
        self.b.jump(done, &values);

        self.b.switch_to(done);
        pieces.iter().map(|piece| self.b.param(done, piece.ty)).collect()
    }

    /// `va_arg`. A scalar or a vector is found where a call puts it, and an aggregate where C puts a struct.
    pub(super) fn next_argument(&mut self, list: ir::Value, ty: ir::Type) -> Result<Parts> {
        let (list, mut pieces) = (self.pointer(list)?, Pieces::new());
        self.add_pieces_of(ty, ir::AttrSet::EMPTY, &mut pieces)?;
        if self.ctx.is_aggregate(ty) && !pieces.is_empty() {
            return self.next_aggregate(list, ty, &pieces);
        }
        let (mut rest, mut values) = (&pieces[..], Parts::new());
        while let Some(first) = rest.first() {
            let (count, align) = match first.kind {
                PieceKind::X87 => (2, 16),
                PieceKind::Group { count, align, .. } => (count as usize, align),
                _ => (1, first.ty.bytes()),
            };
            let stride = first.ty.bytes().max(self.word.bytes());
            values.extend(self.take_pieces(list, &rest[..count], stride, align.into()));
            rest = &rest[count..];
        }
        self.unpack_all(ty, &mut values.into_iter())
    }

    fn next_aggregate(&mut self, list: Value, ty: ir::Type, pieces: &[Piece]) -> Result<Parts> {
        let (size, align) = (self.ctx.size_of(ty), self.ctx.align_of(ty).bytes());
        if self.is_arm() || size > 16 {
            let address = self.take_from_stack(list, size, align);
            return self.load(ty, address, Access { align: self.word.bytes().into(), volatile: false });
        }
        let leaves = self.leaves(ty)?;
        let is_single = leaves.len() == 1;
        if !is_single && (pieces.len() > 2 || leaves[1].1 != 8) {
            return unsupported("va_arg of a small aggregate whose members do not each have a word");
        }
        let values = self.take_pieces(list, pieces, size.next_multiple_of(8) as u32 / pieces.len() as u32, align);
        self.unpack_all(ty, &mut values.into_iter())
    }
}
