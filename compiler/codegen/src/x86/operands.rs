//! Spells operands in AT&T syntax.

use super::inst::{HIGH_BYTE_NAMES, RBP, RSP, int_name};
use crate::emit::{Writer, put};
use crate::error::{Result, unsupported};
use crate::lir::{Area, Sym, Tables, Ty};
use crate::mir::{Address, Base, Operand, Reg};

/// What is needed to spell the operands of one function.
pub struct Operands<'a> {
    pub tables: &'a Tables,
    pub slot_offsets: &'a [i64],
    /// The register and offset at which the slots start, and those of the stack arguments.
    pub slots: (Reg, i64),
    pub incoming: (Reg, i64),
}

pub fn register(w: &mut Writer, reg: Reg, ty: Ty) {
    if reg.is_float() {
        w.push("%xmm");
        w.number((reg.0 - 16).into());
    } else {
        w.text.push('%');
        w.push(int_name(reg, ty));
    }
}

impl Operands<'_> {
    pub fn symbol(&self, w: &mut Writer, symbol: Sym, offset: i32) {
        w.push(&self.tables.symbols[symbol.index()].name);
        w.offset(offset.into());
    }

    pub fn call_target(&self, w: &mut Writer, callee: Operand) {
        if let Operand::Symbol(symbol, _) = callee {
            let symbol = &self.tables.symbols[symbol.index()];
            if symbol.binds_eagerly && !symbol.local {
                return put!(w, "*{}@GOTPCREL(%rip)", symbol.name);
            }
            w.push(&symbol.name);
            if !symbol.local && !w.target.is_darwin() {
                w.push("@PLT");
            }
        } else {
            w.text.push('*');
            self.operand(w, callee);
        }
    }

    pub fn operand(&self, w: &mut Writer, operand: Operand) {
        match operand {
            Operand::Reg { reg, ty, .. } => register(w, reg, ty),
            Operand::Mem(address) => self.address(w, address),
            Operand::Block(block) => w.block(block),
            Operand::Imm(value) => {
                w.text.push('$');
                w.number(value);
            }
            Operand::Symbol(symbol, offset) => {
                w.text.push('$');
                self.symbol(w, symbol, offset);
            }
            Operand::Shift(_) | Operand::Reads(_) | Operand::Writes(_) | Operand::Scratch(_) => {
                unreachable!("{operand:?} has no spelling")
            }
        }
    }

    fn address(&self, w: &mut Writer, address: Address) {
        let based = match address.base {
            Base::Reg(reg) => Some((reg, 0)),
            Base::Stack(Area::Slot(slot)) => Some((self.slots.0, self.slots.1 + self.slot_offsets[slot as usize])),
            Base::Stack(Area::Incoming) => Some(self.incoming),
            Base::Stack(Area::Outgoing) => Some((RSP, 0)),
            _ => None,
        };
        let offset = i64::from(address.offset) + based.map_or(0, |(_, offset)| offset);
        match address.base {
            Base::Symbol(symbol) => self.symbol(w, symbol, address.offset),
            Base::Pool(index) => w.label("CPI", index),
            Base::JumpTable(index) => w.label("JTI", index),
            Base::Got(symbol) => {
                self.symbol(w, symbol, 0);
                w.push("@GOTPCREL");
            }
            Base::Absolute if address.index.is_none() => return w.number(offset),
            _ if offset != 0 => w.number(offset),
            _ => {}
        }
        w.text.push('(');
        match based {
            Some((reg, _)) => register(w, reg, Ty::I64),
            None if address.index.is_none() => w.push("%rip"),
            None => {}
        }
        if let Some(index) = address.index {
            debug_assert!(index != RSP && (index != RBP || self.incoming.0 != RBP));
            w.text.push(',');
            register(w, index, Ty::I64);
            w.push(["", ",2", ",4", ",8"][usize::from(address.shift)]);
        }
        w.text.push(')');
    }

    /// An operand of inline assembly, as GCC's modifiers shape it.
    pub fn asm_operand(&self, w: &mut Writer, operand: Operand, modifier: Option<char>) -> Result<()> {
        match (modifier, operand) {
            (Some('h'), Operand::Reg { reg, .. }) if reg.0 < 4 => put!(w, "%{}", HIGH_BYTE_NAMES[reg.index()]),
            (Some('b'), Operand::Reg { reg, .. }) => register(w, reg, Ty::I8),
            (Some('w'), Operand::Reg { reg, .. }) => register(w, reg, Ty::I16),
            (Some('k'), Operand::Reg { reg, .. }) => register(w, reg, Ty::I32),
            (Some('q'), Operand::Reg { reg, .. }) => register(w, reg, Ty::I64),
            (Some('a'), Operand::Reg { reg, .. }) => self.address(w, Address::new(Base::Reg(reg), 0)),
            (Some('c' | 'P' | 'p' | 'a'), Operand::Imm(value)) => w.number(value),
            (Some('c' | 'P' | 'p' | 'a' | 'l'), Operand::Symbol(symbol, offset)) => self.symbol(w, symbol, offset),
            (Some('n'), Operand::Imm(value)) => w.number(value.wrapping_neg()),
            (Some('H'), Operand::Mem(address)) => self.address(w, Address { offset: address.offset + 8, ..address }),
            (Some('a'), Operand::Mem(address)) => self.address(w, address),
            (Some('A'), _) => self.call_target(w, operand),
            (None | Some('b' | 'w' | 'k' | 'q' | 'x' | 'l' | 'P'), _) => self.operand(w, operand),
            (Some(other), _) => {
                return unsupported(format_args!("the inline assembly modifier '{other}' on this operand"));
            }
        }
        Ok(())
    }
}
