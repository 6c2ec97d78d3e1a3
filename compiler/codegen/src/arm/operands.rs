//! Spells instructions and their operands in unified syntax.

use super::inst::{Access, INT_NAMES, IP, SP, immediates};
use super::print::Printer;
use crate::emit::{Writer, put};
use crate::error::{Result, unsupported};
use crate::lir::{Area, Tables, Ty};
use crate::mir::{Address, Base, Flags, Operand, Reg, RegSet, Shift, read};

pub fn condition(flags: Option<Flags>) -> &'static str {
    let Some(flags) = flags else { return "" };
    match flags {
        Flags::Equal | Flags::OrderedEqual => "eq",
        Flags::NotEqual | Flags::UnorderedOrNotEqual => "ne",
        Flags::Below => "lo",
        Flags::AboveEqual => "hs",
        Flags::BelowEqual => "ls",
        Flags::Above => "hi",
        Flags::Less => "lt",
        Flags::GreaterEqual => "ge",
        Flags::LessEqual => "le",
        Flags::Greater => "gt",
        Flags::Unordered => "vs",
        Flags::Ordered => "vc",
    }
}

pub fn name(reg: Reg) -> &'static str {
    INT_NAMES[reg.index()]
}

/// Integer registers in braces.
pub fn list(regs: RegSet) -> String {
    format!("{{{}}}", regs.iter().map(name).collect::<Vec<_>>().join(", "))
}

pub fn word(reg: Reg) -> Operand {
    read(reg, Ty::I32)
}

fn operand(w: &mut Writer, tables: &Tables, operand: Operand) {
    match operand {
        Operand::Reg { reg, ty, .. } if reg.is_float() => {
            w.push(if ty == Ty::F64 { "d" } else { "s" });
            w.number(i64::from(reg.0 - 16) * if ty == Ty::F64 { 1 } else { 2 });
        }
        Operand::Reg { reg, .. } => w.push(name(reg)),
        Operand::Imm(value) => {
            w.text.push('#');
            w.number(value);
        }
        Operand::Mem(address) => {
            let Base::Reg(base) = address.base else { unreachable!("addresses are resolved before they are printed") };
            w.push("[");
            w.push(name(base));
            match address.index {
                Some(index) if address.shift > 0 => put!(w, ", {}, lsl #{}", name(index), address.shift),
                Some(index) => put!(w, ", {}", name(index)),
                None if address.offset != 0 => put!(w, ", #{}", address.offset),
                None => {}
            }
            w.text.push(']');
        }
        Operand::Symbol(symbol, offset) => {
            w.push(&tables.symbols[symbol.index()].name);
            w.offset(offset.into());
        }
        Operand::Block(block) => w.block(block),
        Operand::Shift(shift) => w.push(match shift {
            Shift::Left => "lsl",
            Shift::Right => "lsr",
            Shift::Arithmetic => "asr",
            Shift::Rotate => "ror",
        }),
        Operand::Reads(_) | Operand::Writes(_) | Operand::Scratch(_) => unreachable!("{operand:?} has no spelling"),
    }
}

/// An operand of inline assembly, as GCC's modifiers shape it.
pub fn asm_operand(w: &mut Writer, tables: &Tables, value: Operand, modifier: Option<char>) -> Result<()> {
    match (modifier, value) {
        (Some('c' | 'a'), Operand::Imm(value)) => w.number(value),
        (Some('n'), Operand::Imm(value)) => w.number(value.wrapping_neg()),
        (Some('B'), Operand::Imm(value)) => w.number(!value),
        (Some('L'), Operand::Imm(value)) => w.number(value & 0xffff),
        (Some('a'), Operand::Reg { reg, .. }) if !reg.is_float() => put!(w, "[{}]", name(reg)),
        (Some('m'), Operand::Mem(Address { base: Base::Reg(base), .. })) => w.push(name(base)),
        (None | Some('P' | 'l'), _) | (Some('c' | 'a'), Operand::Symbol(..)) => operand(w, tables, value),
        (Some(other), _) => return unsupported(format_args!("the inline assembly modifier '{other}' on this operand")),
    }
    Ok(())
}

impl Printer<'_, '_> {
    /// Prints an instruction under the current condition. `spell` appends its mnemonic.
    pub(super) fn spelled(&mut self, spell: impl FnOnce(&mut String), suffix: &str, operands: &[Operand]) {
        self.w.text.push('\t');
        spell(&mut self.w.text);
        self.w.push(condition(self.flags));
        self.w.push(suffix);
        let mut separator = "\t";
        for &next in operands.iter().filter(|operand| !operand.is_implicit()) {
            self.w.push(separator);
            operand(self.w, &self.function.tables, next);
            separator = if matches!(next, Operand::Shift(_)) { " " } else { ", " };
        }
        self.w.text.push('\n');
        self.w.instructions += 1;
    }

    pub(super) fn line(&mut self, mnemonic: &str, operands: &[Operand]) {
        self.spelled(|text| text.push_str(mnemonic), "", operands);
    }

    /// `to = from + amount`, in as many steps as the immediates need.
    pub(super) fn add_constant(&mut self, to: Reg, mut from: Reg, amount: i64) {
        if amount == 0 && to != from {
            self.line("mov", &[word(to), word(from)]);
        }
        for chunk in immediates(amount.unsigned_abs() as u32) {
            self.line(if amount < 0 { "sub" } else { "add" }, &[word(to), word(from), Operand::Imm(chunk.into())]);
            from = to;
        }
    }

    /// The register and the offset of a place in the frame.
    pub(super) fn locate(&self, area: Area, offset: i32) -> (Reg, i64) {
        let (base, start) = match area {
            Area::Slot(slot) => (self.frame.slots.0, self.frame.slots.1 + self.frame.layout.offsets[slot as usize]),
            Area::Incoming => self.frame.incoming,
            Area::Outgoing => (SP, 0),
        };
        (base, start + i64::from(offset))
    }

    /// Prints a load or a store. What its offset cannot hold is added in `r12` first.
    pub(super) fn access(&mut self, op: Access, operands: &[Operand]) {
        let mut operands = smallvec::SmallVec::<[Operand; 3]>::from_slice(operands);
        for operand in &mut operands {
            if let Operand::Mem(Address { base: Base::Stack(area), offset, .. }) = *operand {
                let (mut base, offset) = self.locate(area, offset);
                let near = (offset.unsigned_abs() & op.reach()) as i64 * offset.signum();
                if near != offset {
                    self.has_used_scratch = true;
                    self.add_constant(IP, std::mem::replace(&mut base, IP), offset - near);
                }
                *operand = Operand::Mem(Address::new(Base::Reg(base), near as i32));
            }
        }
        self.spelled(|text| op.spell(text), "", &operands);
    }
}
