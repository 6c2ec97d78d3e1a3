//! Checks the compiler's own work. These share no code with the steps that they check.

mod allocation;
#[cfg(test)]
mod tests;

pub use self::allocation::allocation;
use crate::dump::register;
use crate::error::{Error, Result};
use crate::mir::{BlockData, Exit, Function, Opcode, Operand, Reg, Role};
use crate::target::Target;

fn fault<T>(block: &BlockData, what: std::fmt::Arguments) -> Result<T> {
    Err(Error::new(format!("bad machine code in block {}: {what}", block.name.0)))
}

/// The registers that some operands name, in order.
fn registers(operands: &[Operand]) -> Vec<(Reg, Role)> {
    let mut found = Vec::new();
    for mut operand in operands.iter().copied() {
        operand.each_reg(|reg, role| found.push((*reg, role)));
    }
    found
}

/// The virtual registers that each block needs from those before it, in order.
fn live_on_entry<T>(
    blocks: &[BlockData],
    insts: &[crate::mir::Inst<T>],
    operands: &[Operand],
    count: usize,
) -> Vec<Vec<Reg>> {
    let (mut predecessors, mut live) = (vec![Vec::new(); blocks.len()], vec![Vec::new(); blocks.len()]);
    let (mut readers, mut writers) = (vec![Vec::new(); count], vec![Vec::new(); count]);
    for (place, block) in blocks.iter().enumerate() {
        for &next in &block.successors {
            predecessors[next as usize].push(place);
        }
        for index in block.insts.clone() {
            let named = registers(&operands[insts[index as usize].operands()]);
            for &(reg, _) in named.iter().filter(|(_, role)| role.reads()) {
                if writers[reg.index()].last() != Some(&place) {
                    readers[reg.index()].push(place);
                }
            }
            for &(reg, _) in named.iter().filter(|(_, role)| role.writes()) {
                writers[reg.index()].push(place);
            }
        }
    }
    for reg in (Reg::PHYSICAL..count as u32).map(Reg) {
        let mut work = std::mem::take(&mut readers[reg.index()]);
        while let Some(place) = work.pop() {
            if live[place].last() != Some(&reg) {
                live[place].push(reg);
                work.extend(
                    predecessors[place].iter().filter(|from| writers[reg.index()].binary_search(from).is_err()),
                );
            }
        }
    }
    live
}

/// Checks a function that has just been selected.
pub fn machine_code<T: Eq>(function: &Function<T>, target: &Target) -> Result<()> {
    for block in &function.blocks {
        let insts = function.insts_of(block);
        let successors = Vec::from_iter(block.successors.iter().map(|&place| function.blocks[place as usize].name));
        let exits = match block.exit {
            Exit::None => Vec::new(),
            Exit::Jump(next) => vec![next],
            Exit::Branch(_, taken, other) => vec![taken, other],
        };
        if let Some(stray) = exits.iter().find(|exit| !successors.contains(exit)) {
            return fault(block, format_args!("it jumps to block {}, which is not among its successors", stray.0));
        }
        if insts.last().is_none_or(|last| last.opcode != Opcode::Nop) {
            return fault(block, format_args!("its end has no position"));
        }
        for (place, inst) in insts.iter().enumerate() {
            let leaves = matches!(inst.opcode, Opcode::Return | Opcode::TailCall);
            if leaves && (place + 2 != insts.len() || !successors.is_empty()) {
                return fault(block, format_args!("it goes on after leaving the function"));
            }
            for &operand in function.operands_of(inst) {
                let Operand::Reg { reg, ty, .. } = operand else { continue };
                if function.types[reg.index()].is_int() != ty.is_int() {
                    return fault(block, format_args!("{} is of the wrong kind for {ty:?}", register(reg)));
                }
                if ty.is_int() && ty.bytes() > target.word().bytes() {
                    return fault(block, format_args!("{} is too small for {ty:?}", register(reg)));
                }
            }
        }
    }
    match live_on_entry(&function.blocks, &function.insts, &function.operands, function.types.len())[0].first() {
        Some(&reg) => fault(&function.blocks[0], format_args!("{} may be read before it is written", register(reg))),
        None => Ok(()),
    }
}
