//! Drops comparisons with zero that the instruction before has made already.

use super::inst::{Instruction, Int};
use crate::mir::{Exit, Flags, Function, Opcode, Operand};

/// Looks only at the test that decides a block's branch, and only for zero and the sign, which every one of these sets alike.
pub fn reuse_flags(function: &mut Function<Instruction>) {
    for block in &function.blocks {
        let (
            Exit::Branch(Flags::Equal | Flags::NotEqual | Flags::Negative | Flags::NotNegative, ..),
            [earlier @ .., test],
        ) = (block.exit, function.insts_of(block))
        else {
            continue;
        };
        let (Opcode::Target(Instruction::Int(Int::Test)), &[a, b]) = (test.opcode, function.operands_of(test)) else {
            continue;
        };
        let Some(tested) = a.reg().filter(|_| a == b) else { continue };
        let is_store = |operands: &[Operand]| matches!(operands, [_, Operand::Mem(_)]);
        let setter = earlier.iter().rev().take(4).find(|inst| match (inst.opcode, function.operands_of(inst)) {
            (Opcode::Copy, [to, _]) => to.reg() == Some(tested),
            (Opcode::Target(Instruction::Int(Int::Mov)), operands) => !is_store(operands),
            _ => true,
        });
        let is_redundant = setter.is_some_and(|setter| {
            use Int::*;
            matches!(setter.opcode, Opcode::Target(Instruction::Int(Add | Sub | And | Or | Xor | Neg | Inc | Dec)))
                && setter.ty == test.ty
                && function.operands_of(setter).last().and_then(|last| last.reg()) == Some(tested)
        });
        if is_redundant {
            function.insts[block.insts.end as usize - 1].opcode = Opcode::Nop;
        }
    }
}
