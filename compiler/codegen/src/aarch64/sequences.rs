//! The fixed sequences: constants, addresses, thread-local variables and atomic loops.

use super::abi::PAIR_SWAP;
use super::expand::Expander;
use super::inst::{IP0, IP1, Instruction, Op, SP, X0, is_movable};
use super::line::{Arg, Offset};
use super::relocations::{self, Paged};
use crate::assembler::{Expr, Label, LabelKind};
use crate::lir::{TlsModel, Ty};
use crate::mir::{Address, Base, Flags, Operand, Reg, Shift};

/// Where an exclusive store says whether it has failed.
const STATUS: Arg = Arg::Reg(IP0, Ty::I32);

impl Expander<'_, '_> {
    /// Starts from all zeros or all ones, whichever leaves fewer halfwords to set.
    pub fn constant(&mut self, to: Reg, ty: Ty, value: i64) {
        let to = Arg::Reg(to, ty);
        if is_movable(value, ty) {
            return self.line(Op::Mov, &[to, Arg::Imm(value)]);
        }
        let halves = || (0..ty.bits()).step_by(16).map(|place| (value >> place & 0xffff, place));
        let count = |filler| halves().filter(|&(half, _)| half == filler).count();
        let filler = if count(0xffff) > count(0) { 0xffff } else { 0 };
        for (step, (half, place)) in halves().filter(|&(half, _)| half != filler).enumerate() {
            match (step, filler) {
                (0, 0) => self.line(Op::Mov, &[to, Arg::Imm(ty.wrap(half << place))]),
                (0, _) => self.line(Op::Mov, &[to, Arg::Imm(ty.wrap(!((half ^ 0xffff) << place)))]),
                _ => self.line(Op::Movk, &[to, Arg::Imm(half), Arg::Shift(Shift::Left, place)]),
            }
        }
    }

    /// `to = from + amount`. The stack pointer is never above both its old and its new place on the way.
    pub fn add_constant(&mut self, to: Reg, mut from: Reg, amount: i64) {
        let (op, size) = (if amount < 0 { Op::Sub } else { Op::Add }, amount.abs());
        if size >= 1 << 24 {
            self.has_used_scratch = true;
            self.constant(IP0, Ty::I64, size);
            return self.line(op, &[Arg::word(to), Arg::word(from), Arg::word(IP0)]);
        }
        assert!(to != SP || from == SP || size < 4096, "the stack pointer moves in one step");
        if size == 0 && to != from {
            self.line(Op::Mov, &[Arg::word(to), Arg::word(from)]);
        }
        for part in [size & !0xfff, size & 0xfff].into_iter().filter(|&part| part != 0) {
            self.line(op, &[Arg::word(to), Arg::word(from), Arg::Imm(part)]);
            from = to;
        }
    }

    /// Loads from a symbol, by way of its page.
    fn load_paged(&mut self, to: Reg, ty: Ty, page: Reg, place: Expr, [high, low]: Paged) {
        self.line(Op::Adrp, &[Arg::word(page), Arg::Place(place.with(high))]);
        self.sized(Op::Load, ty, &[Arg::Reg(to, ty), Arg::Mem(page, Offset::Low(place.with(low)))]);
    }

    fn address_of(&mut self, to: Reg, address: Address) {
        let (target, offset) = (self.w.target, address.offset.into());
        let place = match address.base {
            Base::Stack(area) => {
                let (base, offset) = self.frame.places.locate(area, offset);
                return self.add_constant(to, base, offset);
            }
            Base::Got(symbol) => {
                return self.load_paged(to, Ty::I64, to, self.symbol(symbol), relocations::entry(target));
            }
            Base::Symbol(symbol) => self.symbol(symbol).plus(offset),
            Base::JumpTable(table) => Expr::of(self.w.label(LabelKind::JumpTable, table)),
            base => unreachable!("{base:?} has no fixed address"),
        };
        let [page, low] = relocations::direct(target, None);
        self.line(Op::Adrp, &[Arg::word(to), Arg::Place(place.with(page))]);
        self.line(Op::Add, &[Arg::word(to), Arg::word(to), Arg::Place(place.with(low))]);
    }

    fn thread_local(&mut self, to: Reg, variable: Expr, model: TlsModel) {
        let (result, other) = (Arg::word(to), Arg::word(IP1));
        match model {
            TlsModel::LocalExec => {
                let [high, low] = relocations::THREAD_OFFSET.map(|modifier| Arg::Place(variable.with(modifier)));
                self.line(Op::ThreadPointer, &[result]);
                self.line(Op::Add, &[result, result, high, Arg::Shift(Shift::Left, 12)]);
                return self.line(Op::Add, &[result, result, low]);
            }
            TlsModel::InitialExec => self.load_paged(to, Ty::I64, to, variable, relocations::THREAD_ENTRY),
            TlsModel::Dynamic if self.w.target.is_darwin() => {
                self.load_paged(X0, Ty::I64, X0, variable, relocations::DARWIN_DESCRIPTOR);
                self.line(Op::Load, &[other, Arg::at(X0, 0)]);
                return self.line(Op::Blr, &[other]);
            }
            // The linker knows the sequence only with these registers.
            TlsModel::Dynamic => {
                self.load_paged(Reg(1), Ty::I64, X0, variable, relocations::DESCRIPTOR);
                self.line(Op::Add, &[result, result, Arg::Place(variable.with(&relocations::DESCRIPTOR_ADDRESS))]);
                self.line(Op::MarkThreadCall, &[Arg::Place(variable.with(&relocations::DESCRIPTOR_CALL))]);
                self.line(Op::Blr, &[Arg::word(Reg(1))]);
            }
        }
        self.line(Op::ThreadPointer, &[other]);
        self.line(Op::Add, &[result, other, result]);
    }

    /// Stores exclusively, and starts again if the reservation was lost.
    fn store_or_retry(&mut self, op: Op, memory: Ty, args: &[Arg], again: Label) {
        self.sized(op, memory, &[&[STATUS], args].concat());
        self.line(Op::Cbnz, &[STATUS, Arg::Place(Expr::of(again))]);
    }

    /// Two words are read at once only if the store after them succeeds, so a failure stores the old value.
    fn swap_pair(&mut self) {
        let ([low, high, new_low, new_high, address], old) = (PAIR_SWAP.0, PAIR_SWAP.1.map(Arg::word));
        let ([again, differs, done], place) = ([(); 3].map(|()| self.w.local_label()), Arg::at(address, 0));
        self.w.define(again);
        self.line(Op::Ldaxp, &[old[0], old[1], place]);
        for (found, expected) in old.into_iter().zip([low, high]) {
            self.line(Op::Cmp, &[found, Arg::word(expected)]);
            self.jump_if(Flags::NotEqual, differs);
        }
        self.store_or_retry(Op::Stlxp, Ty::I64, &[Arg::word(new_low), Arg::word(new_high), place], again);
        self.line(Op::B, &[Arg::Place(Expr::of(done))]);
        self.w.define(differs);
        self.store_or_retry(Op::Stlxp, Ty::I64, &[old[0], old[1], place], again);
        self.w.define(done);
    }

    pub fn sequence(&mut self, op: Instruction, ty: Ty, operands: &[Operand]) {
        match (op, operands) {
            (Instruction::Constant, &[to, Operand::Imm(value)]) => self.constant(to.expect_reg(), ty, value),
            (Instruction::LoadConstant, &[to, Operand::Mem(Address { base: Base::Pool(index), .. }), page]) => {
                let (place, paged) =
                    (self.w.label(LabelKind::Constant, index), relocations::direct(self.w.target, Some(ty)));
                self.load_paged(to.expect_reg(), ty, page.expect_reg(), Expr::of(place), paged);
            }
            (Instruction::AddressOf, &[to, Operand::Mem(address)]) => self.address_of(to.expect_reg(), address),
            (Instruction::ThreadLocal(model), &[to, Operand::Symbol(symbol, _), ..]) => {
                self.thread_local(to.expect_reg(), self.symbol(symbol), model);
            }
            (Instruction::CompareSwap, &[old, place, expected, new]) => {
                let [old, place, expected, new] = [old, place, expected, new].map(|operand| self.arg(operand));
                let [again, done] = [(); 2].map(|()| self.w.local_label());
                self.w.define(again);
                self.sized(Op::Ldaxr, ty, &[old, place]);
                self.line(Op::Cmp, &[old, expected]);
                self.jump_if(Flags::NotEqual, done);
                self.store_or_retry(Op::Stlxr, ty, &[new, place], again);
                self.w.define(done);
            }
            (Instruction::Exchange { adds }, &[old, place, operand]) => {
                let [old, place, operand] = [old, place, operand].map(|operand| self.arg(operand));
                let (again, sum) = (self.w.local_label(), Arg::Reg(IP1, ty.widened()));
                self.w.define(again);
                self.sized(Op::Ldaxr, ty, &[old, place]);
                if adds {
                    self.line(Op::Add, &[sum, old, operand]);
                }
                self.store_or_retry(Op::Stlxr, ty, &[if adds { sum } else { operand }, place], again);
            }
            (Instruction::SwapPair, _) => self.swap_pair(),
            _ => unreachable!("{op:?} has the wrong operands"),
        }
    }
}
