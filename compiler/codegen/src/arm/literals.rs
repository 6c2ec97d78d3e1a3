//! Constants and addresses, and the pools of literals that hold those which no instruction can.
//!
//! A load reaches only 4 KiB ahead, or 1 KiB for a float. So the expander counts bytes, and puts the pending literals
//! in the middle of the code, with a branch around them, before the first of them would be out of reach.

use super::expand::Expander;
use super::features::has_v7;
use super::inst::{Access, Core, PC, R0, immediates, is_immediate};
use super::line::{Arg, Memory, Op};
use super::relocations;
use crate::assembler::{Directive, Expr, Label, LabelKind, Modifier, Name};
use crate::lir::{Sym, TlsModel, Ty};
use crate::mir::Reg;
use crate::target::Relocation;

/// More than the bytes, literals included, of any one machine instruction or a block's branches.
const MARGIN: usize = 160;

#[derive(PartialEq, Eq)]
enum Literal {
    Word(u32),
    Double(u64),
    Address(Address),
}

/// A symbol and an offset, perhaps less what `pc` reads as at an anchor.
#[derive(PartialEq, Eq)]
struct Address {
    symbol: String,
    offset: i64,
    modifier: Option<&'static Modifier>,
    anchor: Option<Label>,
}

impl Address {
    fn of(symbol: &str, modifier: Option<&'static Modifier>) -> Address {
        Address { symbol: symbol.into(), offset: 0, modifier, anchor: None }
    }

    fn expr(&self) -> Expr<'_> {
        let value = Expr { modifier: self.modifier, ..Expr::of(Name::Symbol(&self.symbol)).plus(self.offset) };
        self.anchor.map_or(value, |anchor| value.plus(-8).minus(anchor))
    }
}

/// The literals that have been referred to and not yet placed.
#[derive(Default)]
pub struct Pool {
    pending: Vec<(Label, Literal)>,
    bytes: usize,
    /// The last position at which the pool may start.
    deadline: usize,
    labels: u32,
    /// The bytes of the function so far that are not counted instructions.
    pub other_bytes: usize,
}

impl Expander<'_, '_> {
    fn position(&self) -> usize {
        4 * self.w.instructions + self.pool.other_bytes
    }

    fn next_label(&mut self, kind: LabelKind) -> Label {
        self.pool.labels += 1;
        self.w.label(kind, self.pool.labels - 1)
    }

    fn load_literal(&mut self, to: Arg, literal: Literal) {
        let op = if matches!(to, Arg::Reg(_)) { Access::Ldr } else { Access::Vldr };
        if self.pool.pending.is_empty() {
            self.pool.deadline = usize::MAX;
        }
        self.pool.deadline =
            self.pool.deadline.min((self.position() + op.reach() as usize).saturating_sub(self.pool.bytes));
        let label = match self.pool.pending.iter().find(|known| known.1 == literal) {
            Some(known) => known.0,
            None => {
                let label = self.next_label(LabelKind::Constant);
                self.pool.bytes += if matches!(literal, Literal::Double(_)) { 8 } else { 4 };
                self.pool.pending.push((label, literal));
                label
            }
        };
        self.line(Op::Access(op), &[to, Arg::Place(Expr::of(label))]);
    }

    /// Makes sure that `upcoming` more bytes, and one more instruction, leave every pending literal within reach.
    pub(super) fn keep_literals_in_reach(&mut self, upcoming: usize) {
        // A pool must also stay small enough for a float at its end to be reached from the code just before it.
        let is_due = self.position() + upcoming + MARGIN >= self.pool.deadline || self.pool.bytes > 512;
        if is_due && !self.pool.pending.is_empty() {
            let past = self.w.local_label();
            self.line_if(None, Core::B, &[Arg::Place(Expr::of(past))]);
            self.place_literals();
            self.w.define(past);
        }
    }

    pub(super) fn place_literals(&mut self) {
        for (label, literal) in std::mem::take(&mut self.pool.pending) {
            self.w.define(label);
            match literal {
                Literal::Word(bits) => self.w.field(4, bits.into()),
                Literal::Double(bits) => self.w.integer(&flint_ir::Int::new(64, bits), 8),
                Literal::Address(address) => self.w.directive(Directive::Value(4, address.expr())),
            }
        }
        self.pool.other_bytes += std::mem::take(&mut self.pool.bytes);
    }

    pub(super) fn constant(&mut self, to: Arg, ty: Ty, value: i64) {
        let (bits, imm) = (value as u32, |bits: u32| Arg::Imm(bits.into()));
        match ty {
            Ty::F64 => self.load_literal(to, Literal::Double(value as u64)),
            Ty::F32 => self.load_literal(to, Literal::Word(bits)),
            _ if is_immediate(value) => self.line(Core::Mov, &[to, imm(bits)]),
            _ if is_immediate(!value) => self.line(Core::Mvn, &[to, imm(!bits)]),
            _ if has_v7(self.w.target) => {
                self.line(Core::Movw, &[to, imm(bits & 0xffff)]);
                if bits > 0xffff {
                    self.line(Core::Movt, &[to, imm(bits >> 16)]);
                }
            }
            _ => match immediates(bits).collect::<Vec<_>>()[..] {
                [low, high] => {
                    self.line(Core::Mov, &[to, imm(low)]);
                    self.line(Core::Orr, &[to, to, imm(high)]);
                }
                _ => self.load_literal(to, Literal::Word(bits)),
            },
        }
    }

    /// Loads a literal and adds `pc`, or with `follow` loads from that sum.
    fn relative(&mut self, to: Reg, address: Address, follow: bool) {
        let anchor = self.next_label(LabelKind::Anchor);
        self.load_literal(Arg::Reg(to), Literal::Address(Address { anchor: Some(anchor), ..address }));
        self.w.define(anchor);
        if follow {
            self.line(
                Op::Access(Access::Ldr),
                &[Arg::Reg(to), Arg::Mem(Memory { index: Some(to), ..Memory::at(PC, 0) })],
            );
        } else {
            self.line(Core::Add, &[Arg::Reg(to), Arg::Reg(PC), Arg::Reg(to)]);
        }
    }

    fn absolute(&mut self, to: Reg, address: Address) {
        if has_v7(self.w.target) {
            self.line(Core::Movw, &[Arg::Reg(to), Arg::Place(address.expr().with(&relocations::LOWER))]);
            self.line(Core::Movt, &[Arg::Reg(to), Arg::Place(address.expr().with(&relocations::UPPER))]);
        } else {
            self.load_literal(Arg::Reg(to), Literal::Address(address));
        }
    }

    pub(super) fn symbol_address(&mut self, to: Reg, symbol: Sym, offset: i32) {
        let (symbol, is_pic) =
            (&self.function.tables.symbols[symbol.index()], self.w.target.relocation == Relocation::Pic);
        if symbol.local {
            // The relocations of `movw` and `movt` have little room for an offset.
            let folded = if offset.unsigned_abs() < 1 << 15 { offset } else { 0 };
            let address = Address { offset: folded.into(), ..Address::of(&symbol.name, None) };
            if is_pic {
                self.relative(to, address, false)
            } else {
                self.absolute(to, address)
            }
            return self.add_constant(to, to, (offset - folded).into());
        }
        if !self.w.target.is_darwin() {
            return self.relative(to, Address::of(&symbol.name, Some(&relocations::GOT)), true);
        }
        let pointer = Address::of(&self.w.pointer_to(&symbol.name), None);
        if is_pic {
            return self.relative(to, pointer, true);
        }
        self.absolute(to, pointer);
        self.line(Op::Access(Access::Ldr), &[Arg::Reg(to), Arg::Mem(Memory::at(to, 0))]);
    }

    pub(super) fn thread_local(&mut self, to: Reg, symbol: Sym, model: TlsModel) {
        let name = &self.function.tables.symbols[symbol.index()].name;
        let address = |modifier| Address::of(name, Some(modifier));
        match model {
            TlsModel::LocalExec => {
                self.load_literal(Arg::Reg(to), Literal::Address(address(&relocations::THREAD_OFFSET)))
            }
            TlsModel::InitialExec => self.relative(to, address(&relocations::THREAD_ENTRY), true),
            TlsModel::Dynamic if self.w.target.is_darwin() => {
                self.symbol_address(to, symbol, 0);
                self.line(Op::Access(Access::Ldr), &[Arg::Reg(Reg(1)), Arg::Mem(Memory::at(R0, 0))]);
                self.line(Core::Blx, &[Arg::Reg(Reg(1))]);
            }
            TlsModel::Dynamic => {
                self.relative(to, address(&relocations::THREAD_INDEX), false);
                self.line(Core::Bl, &[Arg::Place(Expr::of("__tls_get_addr"))]);
            }
        }
    }
}
