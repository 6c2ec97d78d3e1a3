//! Constants and addresses, and the pools of literals that hold those which no instruction can.
//!
//! A load reaches only 4 KiB ahead, or 1 KiB for a float. So the printer counts bytes, and puts the pending literals
//! in the middle of the code, with a branch around them, before the first of them would be out of reach.

use super::inst::{Access, immediates, is_immediate};
use super::operands::{name, word};
use super::print::Printer;
use crate::emit::{directive, instruction, put};
use crate::lir::{Sym, TlsModel, Ty};
use crate::mir::{Operand, Reg};
use crate::target::Relocation;

/// More than the bytes, literals included, of any one machine instruction or a block's branches.
const MARGIN: usize = 160;

/// The literals that have been referred to and not yet placed.
#[derive(Default)]
pub struct Pool {
    /// Each label's number, and the operands of its `.long`.
    pending: Vec<(u32, String)>,
    bytes: usize,
    /// The last position at which the pool may start.
    deadline: usize,
    labels: u32,
    /// The bytes of the function so far that are not counted instructions.
    pub other_bytes: usize,
}

impl Printer<'_, '_> {
    fn position(&self) -> usize {
        4 * self.w.instructions + self.pool.other_bytes
    }

    fn next_label(&mut self) -> u32 {
        self.pool.labels += 1;
        self.pool.labels - 1
    }

    fn load_literal(&mut self, to: Operand, value: String) {
        let (op, size) = match to {
            Operand::Reg { reg, ty, .. } if reg.is_float() => (Access::Vldr, ty.bytes() as usize),
            _ => (Access::Ldr, 4),
        };
        if self.pool.pending.is_empty() {
            self.pool.deadline = usize::MAX;
        }
        self.pool.deadline =
            self.pool.deadline.min((self.position() + op.reach() as usize).saturating_sub(self.pool.bytes));
        let label = match self.pool.pending.iter().find(|known| known.1 == value) {
            Some(known) => known.0,
            None => {
                let label = self.next_label();
                self.pool.pending.push((label, value));
                self.pool.bytes += size;
                label
            }
        };
        self.spelled(|text| op.spell(text), "", &[to]);
        self.w.text.pop();
        self.w.push(", ");
        self.w.label("CPI", label);
        self.w.push("\n");
    }

    /// Makes sure that `upcoming` more bytes, and one more instruction, leave every pending literal within reach.
    pub(super) fn keep_literals_in_reach(&mut self, upcoming: usize) {
        // A pool must also stay small enough for a float at its end to be reached from the code just before it.
        let is_due = self.position() + upcoming + MARGIN >= self.pool.deadline || self.pool.bytes > 512;
        if is_due && !self.pool.pending.is_empty() {
            let past = self.next_label();
            let label = self.w.label_name("past", past);
            instruction!(self.w, "b\t{label}");
            self.place_literals();
            self.w.define("past", past);
        }
    }

    pub(super) fn place_literals(&mut self) {
        for (label, value) in std::mem::take(&mut self.pool.pending) {
            self.w.define("CPI", label);
            directive!(self.w, ".long\t{value}");
        }
        self.pool.other_bytes += std::mem::take(&mut self.pool.bytes);
    }

    pub(super) fn constant(&mut self, to: Operand, ty: Ty, value: i64) {
        let (bits, imm) = (value as u32, |bits: u32| Operand::Imm(bits.into()));
        match ty {
            Ty::F64 => self.load_literal(to, format!("{bits}, {}", value as u64 >> 32)),
            Ty::F32 => self.load_literal(to, bits.to_string()),
            _ if is_immediate(value) => self.line("mov", &[to, imm(bits)]),
            _ if is_immediate(!value) => self.line("mvn", &[to, imm(!bits)]),
            _ if self.w.target.armv7 => {
                self.line("movw", &[to, imm(bits & 0xffff)]);
                if bits > 0xffff {
                    self.line("movt", &[to, imm(bits >> 16)]);
                }
            }
            _ => match immediates(bits).collect::<Vec<_>>()[..] {
                [low, high] => {
                    self.line("mov", &[to, imm(low)]);
                    self.line("orr", &[to, to, imm(high)]);
                }
                _ => self.load_literal(to, bits.to_string()),
            },
        }
    }

    /// Loads a literal and adds `pc`, or with `follow` loads from that sum. With a `relocation`, the linker makes the
    /// literal relative to its own place, so that is added back.
    fn relative(&mut self, to: Reg, symbol: &str, relocation: Option<&str>, follow: bool) {
        let anchor = self.next_label();
        let (label, own) = (self.w.label_name("PC", anchor), self.w.label_name("CPI", self.pool.labels));
        self.load_literal(
            word(to),
            match relocation {
                Some(relocation) => format!("{symbol}({relocation})-(({label}+8)-{own})"),
                None => format!("{symbol}-({label}+8)"),
            },
        );
        put!(self.w, "{label}:\n");
        match follow {
            true => instruction!(self.w, "ldr\t{0}, [pc, {0}]", name(to)),
            false => instruction!(self.w, "add\t{0}, pc, {0}", name(to)),
        }
    }

    fn absolute(&mut self, to: Reg, symbol: String) {
        if self.w.target.armv7 {
            instruction!(self.w, "movw\t{}, :lower16:({symbol})", name(to));
            instruction!(self.w, "movt\t{}, :upper16:({symbol})", name(to));
        } else {
            self.load_literal(word(to), symbol);
        }
    }

    pub(super) fn symbol_address(&mut self, to: Reg, symbol: Sym, offset: i32) {
        let (symbol, is_pic) =
            (&self.function.tables.symbols[symbol.index()], self.w.target.relocation == Relocation::Pic);
        if symbol.local {
            // The relocations of `movw` and `movt` have little room for an offset.
            let folded = if offset.unsigned_abs() < 1 << 15 { offset } else { 0 };
            let sum = if folded == 0 { symbol.name.to_string() } else { format!("{}{folded:+}", symbol.name) };
            if is_pic {
                self.relative(to, &sum, None, false)
            } else {
                self.absolute(to, sum)
            }
            return self.add_constant(to, to, (offset - folded).into());
        }
        if !self.w.target.is_darwin() {
            return self.relative(to, &symbol.name, Some("GOT_PREL"), true);
        }
        let pointer = self.w.pointer_to(&symbol.name);
        if is_pic {
            return self.relative(to, &pointer, None, true);
        }
        self.absolute(to, pointer);
        instruction!(self.w, "ldr\t{0}, [{0}]", name(to));
    }

    pub(super) fn thread_local(&mut self, to: Reg, symbol: Sym, model: TlsModel) {
        let symbol_name = &self.function.tables.symbols[symbol.index()].name;
        match model {
            TlsModel::LocalExec => self.load_literal(word(to), format!("{symbol_name}(tpoff)")),
            TlsModel::InitialExec => self.relative(to, symbol_name, Some("gottpoff"), true),
            TlsModel::Dynamic if self.w.target.is_darwin() => {
                self.symbol_address(to, symbol, 0);
                instruction!(self.w, "ldr\tr1, [r0]");
                instruction!(self.w, "blx\tr1");
            }
            TlsModel::Dynamic => {
                self.relative(to, symbol_name, Some("tlsgd"), false);
                instruction!(self.w, "bl\t__tls_get_addr");
            }
        }
    }
}
