//! What the constraints of inline assembly allow, and which of that an operand gets.

use crate::error::{Error, Result};
use crate::lir::{Asm, AsmOperand, Op, Ty, Value};
use crate::lower::{Lowering, Shape};
use crate::machine::Constraint;
use crate::mir::{Reg, RegSet, Role};

const ANY_NUMBER: Constraint = Constraint::Signed(|_| true);

impl Lowering<'_> {
    /// What each code of a constraint allows, leaving out those that this target lacks.
    pub(super) fn choices(&self, mut codes: &str) -> Vec<Constraint> {
        let (mut choices, takes_anything) = (Vec::new(), codes == "X");
        while let Some(first) = codes.chars().next() {
            if let Some((name, rest)) = codes.strip_prefix('{').and_then(|rest| rest.split_once('}')) {
                choices.extend(self.back_end.named_register(&name.to_ascii_lowercase()));
                codes = rest;
                continue;
            }
            let pair = codes.strip_prefix('^').and_then(|rest| rest.split_at_checked(2));
            let (code, rest) = pair.unwrap_or_else(|| codes.split_at(first.len_utf8()));
            match code {
                "m" | "o" | "V" => choices.push(Constraint::Memory),
                "p" => choices.push(Constraint::Address),
                "n" => choices.push(ANY_NUMBER),
                "s" => choices.push(Constraint::Symbol),
                "i" => choices.extend([ANY_NUMBER, Constraint::Symbol]),
                "g" | "X" => {
                    choices.extend([ANY_NUMBER, Constraint::Symbol, Constraint::IntRegister, Constraint::Memory])
                }
                _ => choices.extend(self.back_end.constraint(code)),
            }
            codes = rest;
        }
        // In position-independent code an address is no immediate, so a register is better if one is allowed.
        let is_register = |choice: &Constraint| {
            matches!(choice, Constraint::IntRegister | Constraint::Among(_) | Constraint::Fixed(_))
        };
        if !self.target.has_absolute_addresses() && !takes_anything && choices.iter().any(is_register) {
            choices.retain(|choice| !matches!(choice, Constraint::Symbol));
        }
        choices
    }

    /// A value as a number, or as a symbol and an offset, if it is one that the choices allow.
    pub(super) fn asm_constant(&self, shape: Shape, value: &[Value], choices: &[Constraint]) -> Option<AsmOperand> {
        let inst = self.b.function[*value.first()?];
        let (base, offset) = match inst.op {
            Op::Add => (self.b.function[inst.args[0]], self.b.constant(inst.args[1])?),
            _ => (inst, 0),
        };
        let signed = match *value {
            [_] if inst.op == Op::Const && inst.ty != Ty::V128 => Some(inst.imm),
            [low, high] if self.word == Ty::I32 && shape.len == 1 => {
                Some(self.b.constant(high)? << 32 | self.b.constant(low)? & 0xffff_ffff)
            }
            [_] => None,
            _ => return None,
        };
        let unsigned = signed.map(|number| number as u64 & u64::MAX >> (64 - shape.bits().min(64)));
        choices.iter().find_map(|choice| match (*choice, base.op) {
            (Constraint::Signed(fits), _) => signed.filter(|&number| fits(number)).map(AsmOperand::Number),
            (Constraint::Unsigned(fits), _) => {
                Some(AsmOperand::Number(unsigned.filter(|&number| fits(number))? as i64))
            }
            (Constraint::Symbol, Op::Symbol(symbol) | Op::Got(symbol)) => {
                Some(AsmOperand::Symbol(symbol, base.imm.checked_add(offset)?.try_into().ok()?))
            }
            _ => None,
        })
    }

    /// The first choice of register that can hold a value, and the type that it is held as.
    pub(super) fn register_for(&self, shape: Shape, choices: &[Constraint]) -> Option<(Constraint, Ty)> {
        choices.iter().find_map(|&choice| {
            let is_float = match choice {
                Constraint::IntRegister => false,
                Constraint::FloatRegister => true,
                Constraint::Fixed(reg) => reg.is_float(),
                Constraint::Among(regs) => regs.within(RegSet::INTS).len() == 0,
                Constraint::HighByte(_) if shape.bits() <= 8 => false,
                _ => return None,
            };
            let ty = match (is_float, shape.bits()) {
                (false, bits) if bits <= self.word.bits() => Ty::int(bits),
                (true, 32) => Ty::F32,
                (true, 64) => Ty::F64,
                (true, 128) if self.facts.arithmetic.has_vectors => Ty::V128,
                _ => return None,
            };
            Some((choice, ty))
        })
    }

    /// Moves the inputs in `high_bytes` up by a byte, and joins each with an input in the low byte of its register.
    pub(super) fn place_high_bytes(&mut self, asm: &mut Asm, high_bytes: &[usize]) {
        for &high in high_bytes {
            let AsmOperand::Register { input: Some(byte), fixed: reg, .. } = asm.operands[high] else { continue };
            let mut word = self.b.shl_imm(byte, 8);
            for (index, operand) in asm.operands.iter().enumerate() {
                if let AsmOperand::Register { input: Some(low), fixed, ty: Ty::I8, .. } = *operand
                    && fixed == reg
                    && index != high
                {
                    let low = self.b.and_imm(low, 0xff);
                    word = self.b.or(word, low);
                }
            }
            for operand in &mut asm.operands {
                if let AsmOperand::Register { input: Some(input), fixed, ty: Ty::I8, .. } = operand
                    && *fixed == reg
                {
                    *input = word;
                }
            }
        }
    }
}

/// Gives each operand in `classes` a register of its class, since the allocator knows only integers and floats.
pub fn choose_registers(asm: &mut Asm, classes: &mut [(usize, RegSet)]) -> Result<()> {
    // Those with the least choice go first, and then those that can share a register with nothing.
    classes.sort_by_key(|&(index, class)| {
        (class.len(), matches!(asm.operands[index], AsmOperand::Register { role: Role::Read | Role::Write, .. }))
    });
    for &(index, class) in classes.iter() {
        let AsmOperand::Register { role, .. } = asm.operands[index] else {
            unreachable!("only a register has a class")
        };
        let is_free = |reg: &Reg| {
            let is_in_the_way = |operand: &AsmOperand| match *operand {
                AsmOperand::Register { role: other, fixed, .. } if fixed == Some(*reg) => {
                    !matches!((role, other), (Role::Read, Role::Write) | (Role::Write, Role::Read))
                }
                _ => false,
            };
            !asm.clobbers.contains(*reg) && !asm.operands.iter().any(is_in_the_way)
        };
        let chosen = class
            .iter()
            .find(is_free)
            .ok_or_else(|| Error::new("inline assembly needs more registers than there are"))?;
        if let AsmOperand::Register { fixed, .. } = &mut asm.operands[index] {
            *fixed = Some(chosen);
        }
    }
    Ok(())
}

/// Refuses two different inputs in one register, of which the assembly could see only one.
pub fn check_inputs(asm: &Asm) -> Result<()> {
    let mut held = [None; Reg::PHYSICAL as usize];
    for operand in &asm.operands {
        if let AsmOperand::Register { input: Some(input), fixed: Some(reg), .. } = *operand
            && held[reg.index()].replace(input).is_some_and(|other| other != input)
        {
            return Err(Error::new("two inputs of inline assembly ask for the same register"));
        }
    }
    Ok(())
}
