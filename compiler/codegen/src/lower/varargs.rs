//! Variable arguments. On ARM a `va_list` is a pointer into one run of arguments; on x86-64 it also tracks two areas
//! of saved registers.

use flint_ir as ir;

use super::memory::{ALIGNED, Access};
use super::passing::Pieces;
use super::{Lowering, Parts};
use crate::error::Result;
use crate::lir::{Area, Cond, Ty, Value};
use crate::machine::{Assignment, PieceKind};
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
        let area = self.b.slot(FLOATS_END as u64, 16);
        let ints = ARGUMENT_REGISTERS
            .into_iter()
            .zip(0..)
            .skip(named.ints_used as usize)
            .map(|(reg, at)| (reg, Ty::I64, 8 * at));
        let floats =
            (named.floats_used..FLOAT_ARGUMENTS).map(|at| (Reg::float(at), Ty::V128, INTS_END + 16 * i64::from(at)));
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
        fields.into_iter().for_each(|(offset, value)| self.b.store(self.b.ty(value), list, offset, value));
    }

    pub(super) fn copy_list(&mut self, to: Value, from: Value) -> Result<()> {
        let size = self.b.int(self.word, if self.is_arm() { 4 } else { LIST_BYTES });
        self.copy_memory([to, from, size], 4, false, true)
    }

    /// Steps the pointer at `cursor` past one argument, and returns the argument's address.
    fn take_from_stack(&mut self, cursor: Value, ty: ir::Type) -> Value {
        let (slot, mut address) = (u64::from(self.word.bytes()), self.b.load(self.word, cursor, 0));
        let align = self.ctx.align_of(ty).bytes().min(self.target.stack_align()) as i64;
        if align as u64 > slot {
            address = self.b.add_imm(address, align - 1);
            address = self.b.and_imm(address, -align);
        }
        let next = self.b.add_imm(address, self.ctx.size_of(ty).next_multiple_of(slot) as i64);
        self.b.store(self.word, cursor, 0, next);
        address
    }

    pub(super) fn next_argument(&mut self, list: ir::Value, ty: ir::Type) -> Result<Parts> {
        let (list, mut pieces) = (self.pointer(list)?, Pieces::new());
        self.add_pieces_of(ty, ir::AttrSet::EMPTY, &mut pieces)?;
        let (field, size, end) = match pieces[..] {
            _ if self.is_arm() => {
                let address = self.take_from_stack(list, ty);
                return self.load(ty, address, ALIGNED);
            }
            [piece] if !piece.ty.is_int() => (FLOAT_OFFSET, 16, FLOATS_END),
            _ if pieces.iter().all(|piece| piece.ty.is_int() && piece.kind != PieceKind::X87) && pieces.len() <= 2 => {
                (INT_OFFSET, 8 * pieces.len() as i64, INTS_END)
            }
            _ => (INT_OFFSET, 0, -1),
        };
        let (in_register, on_stack, done) = (self.b.block(), self.b.block(), self.b.block());
        let offset = self.b.load(Ty::I32, list, field);
        let has_room = self.b.compare_imm(Cond::Sle, offset, end - size);
        self.b.branch(has_room, in_register, on_stack);

        self.b.switch_to(in_register);
        let (area, wide, next) =
            (self.b.load(Ty::I64, list, SAVE_AREA), self.b.resize(offset, Ty::I64), self.b.add_imm(offset, size));
        self.b.store(Ty::I32, list, field, next);
        let address = self.b.add(area, wide);
        self.b.jump(done, &[address]);

        self.b.switch_to(on_stack);
        let cursor = self.b.add_imm(list, OVERFLOW_AREA);
        let address = self.take_from_stack(cursor, ty);
        self.b.jump(done, &[address]);

        self.b.switch_to(done);
        let address = self.b.param(done, Ty::I64);
        self.load(ty, address, Access { align: 8, volatile: false })
    }
}
