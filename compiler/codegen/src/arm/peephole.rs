//! Improvements that are easiest to see once registers are allocated.

use super::inst::{Access, Core, Instruction, is_immediate};
use crate::branches::pinned_blocks;
use crate::mir::{Exit, Flags, Function, Inst, Opcode, Operand};

/// Beyond this many instructions, skipping them one by one costs more than a branch.
const MAX_PREDICATED: usize = 3;

/// Whether an instruction does only what its operands say, leaves the flags alone, and can be made conditional.
fn is_simple(function: &Function<Instruction>, inst: &Inst<Instruction>) -> bool {
    inst.flags.is_none()
        && match inst.opcode {
            Opcode::Target(Instruction::Core(op)) => {
                !matches!(op, Core::Adds | Core::Subs | Core::Cmp | Core::Cmn | Core::Tst | Core::Bx | Core::Bkpt)
            }
            Opcode::Target(Instruction::Access(op) | Instruction::Indexed(op, _)) => op != Access::Pld,
            Opcode::Target(Instruction::Constant) => {
                matches!(function.operands_of(inst)[1], Operand::Imm(value) if inst.ty.is_int() && is_immediate(value))
            }
            opcode => matches!(opcode, Opcode::Nop | Opcode::Copy | Opcode::Target(Instruction::Vfp(_))),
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
