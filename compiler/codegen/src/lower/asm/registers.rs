//! The registers that hold an operand of inline assembly, and the moves into and out of them.

use flint_ir::FloatKind;

use crate::error::{Error, Result};
use crate::lir::{Asm, AsmOperand, Op, Ty, Value};
use crate::lower::{Lowering, Parts, Scalar, Shape, one};
use crate::machine::Constraint;
use crate::mir::{Reg, RegSet, Role};

const EVEN: RegSet = RegSet(0x5555_5555_5555_5555);

/// How registers hold a value.
#[derive(Clone, Copy)]
pub struct Holding {
    pub choice: Constraint,
    /// The type of the register, or of each of two.
    pub ty: Ty,
    pub is_pair: bool,
}

/// An operand that must be in one of a few registers. An upper half is in the next one.
pub struct Class {
    pub index: usize,
    pub upper: Option<usize>,
    pub regs: RegSet,
}

impl Lowering<'_> {
    /// The first choice of register that can hold a value. Two are taken only if no choice is wide enough.
    pub(super) fn holding(&self, shape: Shape, choices: &[Constraint]) -> Option<Holding> {
        let held = choices.iter().filter_map(|&choice| self.held_by(shape, choice));
        held.min_by_key(|holding| holding.is_pair)
    }

    fn held_by(&self, shape: Shape, choice: Constraint) -> Option<Holding> {
        let is_float = match choice {
            Constraint::IntRegister => false,
            Constraint::FloatRegister => true,
            Constraint::Fixed(reg) | Constraint::Pair([reg, _]) => reg.is_float(),
            Constraint::Among(regs) => regs.within(RegSet::INTS).len() == 0,
            Constraint::HighByte(_) if shape.bits() <= 8 => false,
            _ => return None,
        };
        let may_pair =
            self.facts.assembly.pairs_are_aligned || matches!(choice, Constraint::IntRegister | Constraint::Pair(_));
        let (ty, is_pair) = match (is_float, shape.bits()) {
            (false, bits) if bits <= self.word.bits() => (Ty::int(bits), false),
            (false, bits) if bits == 2 * self.word.bits() && may_pair => (self.word, true),
            (true, 16 | 32) => (Ty::F32, false),
            (true, 64) => (Ty::F64, false),
            (true, 128) if self.facts.arithmetic.has_vectors => (Ty::V128, false),
            (true, 128) if may_pair => (Ty::F64, true),
            (true, 256) if self.target.features.has_wide_vectors => (Ty::V256, false),
            _ => return None,
        };
        let has_no_next = matches!(choice, Constraint::Fixed(reg) if is_pair && !self.registers_of_kind(is_float).contains(Reg(reg.0 + 1)));
        if has_no_next { None } else { Some(Holding { choice, ty, is_pair }) }
    }

    /// The registers that an operand may be given in any function.
    pub(super) fn registers_of_kind(&self, is_float: bool) -> RegSet {
        self.facts.assembly.registers.within(if is_float { RegSet::FLOATS } else { RegSet::INTS })
    }

    /// The very registers of an operand, or else those among which its first must be. Neither if any will do.
    pub(super) fn registers_for(&self, holding: Holding) -> (Option<[Reg; 2]>, Option<RegSet>) {
        let class = match holding.choice {
            Constraint::Pair(regs) if holding.is_pair => return (Some(regs), None),
            Constraint::Fixed(reg) | Constraint::HighByte(reg) => return (Some([reg, Reg(reg.0 + 1)]), None),
            Constraint::Pair(regs) => RegSet::of(&regs),
            Constraint::Among(regs) => regs,
            _ if holding.is_pair && self.facts.assembly.pairs_are_aligned => {
                self.registers_of_kind(!holding.ty.is_int())
            }
            _ => return (None, None),
        };
        (None, Some(if holding.is_pair { class.within(EVEN).within(RegSet(class.0 >> 1)) } else { class }))
    }

    /// The shape of what `count` float registers of a type hold.
    fn shape_of_floats(&self, ty: Ty, count: usize) -> Shape {
        match ty {
            Ty::F32 => Scalar::Float(FloatKind::Float).into(),
            Ty::F64 => self.vector_of(Scalar::Float(FloatKind::Double), count),
            _ => self.vector_of(Scalar::Int(64), ty.bits() as usize / 64),
        }
    }

    pub(super) fn put_in_registers(&mut self, shape: Shape, value: &[Value], ty: Ty, is_pair: bool) -> Option<Parts> {
        let count = 1 + usize::from(is_pair);
        if ty.is_int() || ty == Ty::F32 && shape.bits() == 16 {
            let (bits, width) = (self.bits_of(shape, value), ty.widened().bits() * count as u32);
            // A tied input may be narrower than its output. It brings no more than its own bits.
            let words = self.int_cast(&bits, self.container(shape.bits()), width, false);
            return Some(if ty.is_int() { words } else { one(self.b.unary(Op::Bitcast, ty, words[0])) });
        }
        let held = self.shape_of_floats(ty, count);
        if shape.bits() != held.bits() {
            return None;
        }
        let parts = self.bitcast(shape, held, value);
        Some(if ty == Ty::V256 { one(self.join_halves(&parts)) } else { parts })
    }

    /// The inverse of [`Self::put_in_registers`].
    pub(super) fn out_of_registers(&mut self, shape: Shape, held: &[Value]) -> Parts {
        let ty = self.b.ty(held[0]);
        if ty.is_int() || ty == Ty::F32 && shape.bits() == 16 {
            let words =
                if ty.is_int() { Parts::from_slice(held) } else { one(self.b.unary(Op::Bitcast, Ty::I32, held[0])) };
            let bits = self.int_cast(&words, ty.bits() * held.len() as u32, shape.bits(), false);
            return self.shape_bits(shape, &bits);
        }
        let parts = if ty == Ty::V256 { self.split_halves(held[0]) } else { Parts::from_slice(held) };
        self.bitcast(self.shape_of_floats(ty, held.len()), shape, &parts)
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
pub fn choose(asm: &mut Asm, classes: &mut [Class]) -> Result<()> {
    let role_of = |asm: &Asm, class: &Class| match asm.operands[class.index] {
        AsmOperand::Register { role, .. } => role,
        _ => unreachable!("only a register has a class"),
    };
    // Those with the least choice go first, and then those that can share a register with nothing.
    classes.sort_by_key(|class| (class.regs.len(), matches!(role_of(asm, class), Role::Read | Role::Write)));
    for class in classes.iter() {
        let role = role_of(asm, class);
        let is_free = |reg: Reg| {
            let is_in_the_way = |operand: &AsmOperand| match *operand {
                AsmOperand::Register { role: other, fixed, .. } if fixed == Some(reg) => {
                    !matches!((role, other), (Role::Read, Role::Write) | (Role::Write, Role::Read))
                }
                _ => false,
            };
            !asm.clobbers.contains(reg) && !asm.operands.iter().any(is_in_the_way)
        };
        let chosen = class.regs.iter().find(|&reg| is_free(reg) && (class.upper.is_none() || is_free(Reg(reg.0 + 1))));
        let chosen = chosen.ok_or_else(|| Error::new("inline assembly needs more registers than there are"))?;
        for (index, number) in [Some(class.index), class.upper].into_iter().flatten().zip(chosen.0..) {
            if let AsmOperand::Register { fixed, .. } = &mut asm.operands[index] {
                *fixed = Some(Reg(number));
            }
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
