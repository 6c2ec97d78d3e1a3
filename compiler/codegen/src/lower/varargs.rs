//! Variable arguments, for each kind of `va_list` in [`Varargs`].

use flint_ir as ir;

use super::carrier::Pieces;
use super::memory::Access;
use super::{Lowering, Parts};
use crate::error::{Result, unsupported};
use crate::facts::{ListRecord, SaveArea, Varargs};
use crate::lir::{Area, Cond, InRegisters, Ty, Value};
use crate::machine::{Assignment, Piece, PieceKind};
use crate::mir::Reg;

impl SaveArea {
    fn step(&self) -> i64 {
        self.ty.bytes().into()
    }

    fn bytes(&self) -> i64 {
        self.step() * self.registers.len() as i64
    }
}

impl ListRecord {
    fn area_for(&self, piece: &Piece) -> &SaveArea {
        if piece.ty.is_int() { &self.ints } else { &self.floats }
    }
}

impl Lowering<'_> {
    fn varargs(&self, named: &Assignment) -> Varargs {
        if named.home_registers.is_empty() {
            self.facts.calls.varargs
        } else {
            Varargs::Pointer { pushed_registers: 0 }
        }
    }

    /// The kind of `va_list` that this function has.
    fn own_varargs(&self) -> Varargs {
        self.varargs(&self.signature.arguments)
    }

    /// Picks up every register that may hold a variable argument. Those on the stack stay where they are.
    pub(super) fn hold_unnamed(&mut self, named: &Assignment) -> Result<InRegisters> {
        let mut registers = Vec::from_iter(self.facts.calls.variadic_count_register.map(|reg| (reg, Ty::I32)));
        match self.facts.calls.varargs {
            _ if !named.home_registers.is_empty() => return unsupported("a variadic musttail call under win64cc"),
            Varargs::Record(record) => {
                let first_float = if self.requests.no_implicit_float { u32::MAX } else { named.floats_used };
                for (area, first) in [(&record.ints, named.ints_used), (&record.floats, first_float)] {
                    registers.extend(area.registers.iter().skip(first as usize).map(|&reg| (reg, area.ty)));
                }
            }
            Varargs::Pointer { pushed_registers } => {
                registers.extend((named.ints_used..pushed_registers as u32).map(|number| (Reg(number), self.word)));
            }
        }
        Ok(registers.into_iter().map(|(reg, ty)| (self.receive(reg, ty), reg)).collect())
    }

    /// Keeps the argument registers that no named parameter took. In a record's area, the floats follow the integers.
    pub(super) fn save_argument_registers(&mut self, named: &Assignment) -> Option<Value> {
        for (&reg, offset) in named.home_registers.iter().zip((0..).step_by(8)).skip(named.ints_used as usize) {
            let (value, home) = (self.receive(reg, self.word), self.b.stack(Area::Incoming, offset));
            self.b.store(self.word, home, 0, value);
        }
        let record = match self.varargs(named) {
            Varargs::Record(record) => record,
            Varargs::Pointer { pushed_registers } => {
                self.b.function.tables.pushes_arguments = pushed_registers > 0;
                return None;
            }
        };
        let slot = self.aligned_slot((record.ints.bytes() + record.floats.bytes()) as u64, 16);
        let first_float = if self.requests.no_implicit_float { u32::MAX } else { named.floats_used };
        for (area, start, first) in
            [(&record.ints, 0, named.ints_used), (&record.floats, record.ints.bytes(), first_float)]
        {
            for (&reg, index) in area.registers.iter().zip(0..).skip(first as usize) {
                let value = self.receive(reg, area.ty);
                self.b.store(area.ty, slot, start + area.step() * index, value);
            }
        }
        Some(slot)
    }

    pub(super) fn start_list(&mut self, list: Value) {
        let (named, word) = (&self.signature.arguments, i64::from(self.word.bytes()));
        let (ints, floats) = (i64::from(named.ints_used), i64::from(named.floats_used));
        let is_at_home = named.ints_used < named.home_registers.len() as u32;
        let stack = if is_at_home { word * ints } else { named.stack_bytes.next_multiple_of(word as u64) as i64 };
        let record = match self.own_varargs() {
            Varargs::Record(record) => record,
            Varargs::Pointer { pushed_registers } => {
                let first = self.b.stack(Area::Incoming, stack - word * (pushed_registers - ints).max(0));
                return self.b.store(self.word, list, 0, first);
            }
        };
        let slot = self.signature.saved_registers.unwrap_or_else(|| self.b.zero(self.word));
        let mut fields = vec![(record.stack_field, self.b.stack(Area::Incoming, stack))];
        for (area, start, used) in [(&record.ints, 0, ints), (&record.floats, record.ints.bytes(), floats)] {
            fields.push((area.counter_field, self.b.int(Ty::I32, area.origin + area.step() * used)));
            fields.push((area.pointer_field, self.b.add_imm(slot, start - area.origin)));
        }
        // The two areas may share their pointer.
        fields.sort_unstable();
        fields.dedup();
        for (offset, value) in fields {
            self.b.store(self.b.ty(value), list, offset, value);
        }
    }

    pub(super) fn copy_list(&mut self, to: Value, from: Value) -> Result<()> {
        let bytes = match self.own_varargs() {
            Varargs::Record(record) => record.bytes,
            Varargs::Pointer { .. } => self.word.bytes().into(),
        };
        let size = self.b.int(self.word, bytes);
        self.copy_memory([to, from, size], 4, false, true)
    }

    /// Steps the list past one argument on the stack, and returns the argument's address.
    fn take_from_stack(&mut self, list: Value, size: u64, natural_align: u64) -> Value {
        let field = if let Varargs::Record(record) = self.own_varargs() { record.stack_field } else { 0 };
        let align = self.back_end.variable_argument_align(self.target, natural_align);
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
        let mut size = u64::from(stride) * pieces.len() as u64;
        if matches!(pieces[0].kind, PieceKind::Extended { .. }) {
            size = size.next_multiple_of(align);
        }
        let address = self.take_from_stack(list, size, align);
        let offsets = (0..).step_by(stride as usize);
        pieces.iter().zip(offsets).map(|(piece, offset)| self.b.load(piece.ty, address, offset)).collect()
    }

    /// Takes pieces that are all in registers if there were enough, and otherwise all on the stack.
    fn take_pieces(&mut self, list: Value, pieces: &[Piece], stride: u32, align: u64) -> Parts {
        let record = match (self.own_varargs(), pieces[0].kind, pieces[0].ty) {
            (Varargs::Pointer { .. }, ..) | (_, PieceKind::Extended { .. }, _) | (.., Ty::V256) => {
                return self.pieces_from_stack(list, pieces, stride, align);
            }
            (Varargs::Record(record), ..) => record,
        };
        if record.is_strictly_ordered && align == 16 && pieces[0].ty.is_int() {
            let counter = self.b.load(Ty::I32, list, record.ints.counter_field);
            let raised = self.b.add_imm(counter, 15);
            let even = self.b.and_imm(raised, -16);
            self.b.store(Ty::I32, list, record.ints.counter_field, even);
        }
        let mut has_room = self.b.int(Ty::I32, 1);
        for piece in pieces {
            let area = record.area_for(piece);
            let needed =
                area.step() * pieces.iter().filter(|other| other.ty.is_int() == piece.ty.is_int()).count() as i64;
            let counter = self.b.load(Ty::I32, list, area.counter_field);
            let fits = self.b.compare_imm(Cond::Sle, counter, area.origin + area.bytes() - needed);
            has_room = self.b.and(has_room, fits);
        }
        let (in_registers, on_stack, done) = (self.b.block(), self.b.block(), self.b.block());
        self.b.branch(has_room, in_registers, on_stack);

        self.b.switch_to(in_registers);
        let mut values = Parts::new();
        for piece in pieces {
            let area = record.area_for(piece);
            let (base, counter) =
                (self.b.load(self.word, list, area.pointer_field), self.b.load(Ty::I32, list, area.counter_field));
            let (offset, next) = (self.b.extend(counter, 32, true, self.word), self.b.add_imm(counter, area.step()));
            self.b.store(Ty::I32, list, area.counter_field, next);
            let address = self.b.add(base, offset);
            values.push(self.b.load(piece.ty, address, 0));
        }
        self.b.jump(done, &values);

        self.b.switch_to(on_stack);
        if record.is_strictly_ordered {
            let area = record.area_for(&pieces[0]);
            let end = self.b.int(Ty::I32, area.origin + area.bytes());
            self.b.store(Ty::I32, list, area.counter_field, end);
        }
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
            let align = match first.kind {
                PieceKind::Extended { .. } => self.ctx.align_of(self.ctx.scalar_type(ty)).bytes() as u32,
                PieceKind::Group { align, .. } => align,
                _ => first.ty.bytes(),
            };
            let count = first.count();
            let stride = first.ty.bytes().max(self.word.bytes());
            values.extend(self.take_pieces(list, &rest[..count], stride, align.into()));
            rest = &rest[count..];
        }
        self.unpack_all(ty, &mut values.into_iter())
    }

    fn next_aggregate(&mut self, list: Value, ty: ir::Type, pieces: &[Piece]) -> Result<Parts> {
        let (size, align) = (self.ctx.size_of(ty), self.ctx.align_of(ty).bytes());
        let is_on_stack = match self.own_varargs() {
            Varargs::Pointer { .. } => true,
            Varargs::Record(record) if record.is_strictly_ordered => {
                if pieces[0].count() != pieces.len() {
                    return unsupported("va_arg of an aggregate that is not an array");
                }
                let values = self.take_pieces(list, pieces, pieces[0].bytes.into(), align);
                return self.unpack_all(ty, &mut values.into_iter());
            }
            Varargs::Record(_) => size > 16,
        };
        if is_on_stack {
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
