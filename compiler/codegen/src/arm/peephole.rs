//! Improvements that are easiest to see once registers are allocated.

use super::inst::{Access, Core, Instruction, SP, is_immediate};
use crate::branches::pinned_blocks;
use crate::lir::{Area, Ty};
use crate::mir::{Base, Exit, Flags, Function, Inst, Opcode, Operand, Reg, read};

/// Beyond this many instructions, skipping them one by one costs more than a branch.
const MAX_PREDICATED: usize = 3;

/// Whether an instruction does only what its operands say, leaves the flags alone, and can be made conditional.
fn is_simple(function: &Function<Instruction>, inst: &Inst<Instruction>) -> bool {
    inst.flags.is_none()
        && match inst.opcode {
            Opcode::Target(Instruction::Core(op)) => {
                !matches!(op, Core::Adds | Core::Subs | Core::Cmp | Core::Cmn | Core::Tst | Core::Bx | Core::Bkpt)
            }
            Opcode::Target(
                Instruction::Access(op)
                | Instruction::Word(op)
                | Instruction::Multiple(op)
                | Instruction::Indexed(op, _),
            ) => op != Access::Pld,
            Opcode::Target(Instruction::Constant) => {
                matches!(function.operands_of(inst)[1], Operand::Imm(value) if inst.ty.is_int() && is_immediate(value))
            }
            opcode => matches!(opcode, Opcode::Nop | Opcode::Copy | Opcode::Target(Instruction::Vfp(_))),
        }
}

/// An access to an aligned word at a known offset: what it does, its register, its base and the offset.
fn word_access(function: &Function<Instruction>, at: usize) -> Option<(Access, Reg, Reg, i32)> {
    let inst = &function.insts[at];
    let (Opcode::Target(Instruction::Word(op)), &[moved, Operand::Mem(address)]) =
        (inst.opcode, function.operands_of(inst))
    else {
        return None;
    };
    let base = match address.base {
        Base::Reg(base) if address.index.is_none() => base,
        Base::Stack(Area::Outgoing) => SP,
        _ => return None,
    };
    Some((op, moved.reg()?, base, address.offset))
}

/// Turns a run of accesses to consecutive words, with ascending registers, into one `ldm` or `stm`.
pub fn merge_accesses(function: &mut Function<Instruction>) {
    for block in 0..function.blocks.len() {
        let range = function.blocks[block].insts.clone();
        for first in range.start as usize..range.end as usize {
            let Some((op, reg, base, offset @ (0 | 4))) = word_access(function, first) else { continue };
            let mut moved = vec![reg];
            for at in first + 1..range.end as usize {
                let (last, expected) = (moved[moved.len() - 1], offset + 4 * moved.len() as i32);
                match word_access(function, at) {
                    // Once a load has overwritten the base, the next access goes elsewhere.
                    Some(next)
                        if next == (op, next.1, base, expected)
                            && next.1 > last
                            && (op, last) != (Access::Ldr, base) =>
                    {
                        moved.push(next.1)
                    }
                    _ => break,
                }
                (function.insts[at].opcode, function.insts[at].count) = (Opcode::Nop, 0);
            }
            if moved.len() > 1 {
                let (word, origin) = (|reg| read(reg, Ty::I32), function.insts[first].origin);
                let operands: Vec<_> =
                    [word(base), Operand::Imm(offset.into())].into_iter().chain(moved.into_iter().map(word)).collect();
                function.insts[first] =
                    function.inst(Opcode::Target(Instruction::Multiple(op)), Ty::I32, &operands, origin);
            }
        }
    }
}

/// Replaces a branch around a short block, or between two, by conditional instructions.
pub fn predicate_short_blocks(function: &mut Function<Instruction>) {
    let mut entries: Vec<u32> = pinned_blocks(function).into_iter().map(u32::from).collect();
    function.jump_tables.iter().flatten().for_each(|block| entries[block.index()] += 1);
    for block in &function.blocks {
        match block.exit {
            Exit::Jump(next) => entries[next.index()] += 1,
            Exit::Branch(_, taken, other) => [taken, other].iter().for_each(|next| entries[next.index()] += 1),
            Exit::None => {}
        }
    }
    let mut absorbed = vec![false; entries.len()];
    for place in 0..function.blocks.len() {
        let Exit::Branch(flags, taken, other) = function.blocks[place].exit else { continue };
        // The condition under which a block that follows runs, and where it goes afterwards.
        let side = |distance: usize| {
            let block =
                function.blocks.get(place + distance).filter(|block| block.name == taken || block.name == other)?;
            let (insts, Exit::Jump(next)) = (function.insts_of(block), block.exit) else { return None };
            let is_short = insts.len() <= MAX_PREDICATED && insts.iter().all(|inst| is_simple(function, inst));
            (is_short && entries[block.name.index()] == 1)
                .then_some((if block.name == taken { flags } else { flags.inverse() }, next))
        };
        let sides: Vec<(Flags, _)> = match (side(1), side(2)) {
            (Some(first), Some(second)) if first.1 == second.1 => vec![first, second],
            (Some(first), _) if first.1 == if first.0 == flags { other } else { taken } => vec![first],
            _ => continue,
        };
        for (&(flags, next), distance) in sides.iter().zip(1..) {
            let side = function.blocks[place + distance].clone();
            side.insts.clone().for_each(|at| function.insts[at as usize].flags = Some(flags));
            absorbed[side.name.index()] = true;
            (function.blocks[place].insts.end, function.blocks[place].exit) = (side.insts.end, Exit::Jump(next));
        }
    }
    function.blocks.retain(|block| !absorbed[block.name.index()]);
}
