//! Shows a function between two steps. The format is for people, and may change.

use std::fmt::{Debug, Result, Write};

use flint_ir::GlobalId;

use crate::emit::{Emitter, Writer};
use crate::lir::{self, Flow};
use crate::mir::{self, Base, Opcode, Operand, Reg, Role};

/// Adds what `show` writes to the function's dumps, if those are asked for.
pub fn step(
    emitter: &Emitter,
    id: GlobalId,
    writer: &mut Writer,
    name: &str,
    show: impl FnOnce(&mut String) -> Result,
) {
    if writer.target.dumps {
        writer.dumps += &format!("# {} after {name}\n", emitter.symbols.global(id).name);
        show(&mut writer.dumps).expect("a string takes anything");
    }
}

pub fn lir(out: &mut String, function: &lir::Function, flow: &Flow) -> Result {
    let name = |value: lir::Value| match function[value] {
        lir::Inst { op: lir::Op::Const, imm, .. } => imm.to_string(),
        lir::Inst { op, imm, .. } if op.floats() => format!("{op:?}{imm:+}"),
        _ => format!("v{}", value.0),
    };
    let list = |values: &[lir::Value]| Vec::from_iter(values.iter().map(|&value| name(value))).join(", ");
    for block in &flow.layout {
        let data = &function.blocks[block.index()];
        writeln!(out, "b{}({}):", block.0, list(&data.params))?;
        for &value in &data.insts {
            let (lir::Inst { op, ty, imm, .. }, mut operands) = (function[value], Vec::new());
            function.each_operand(value, |operand| operands.push(operand));
            writeln!(out, "  v{}: {ty:?} = {op:?}[{imm}] {}", value.0, list(&operands))?;
        }
        writeln!(out, "  {:?}", data.exit)?;
    }
    Ok(())
}

/// `r` and `f` start the physical registers, and `%` the virtual ones.
pub fn register(reg: Reg) -> String {
    match reg.is_physical() {
        true => format!("{}{}", if reg.is_float() { 'f' } else { 'r' }, reg.number()),
        false => format!("%{}", reg.0),
    }
}

fn operand(operand: Operand, tables: &lir::Tables) -> String {
    let set = |regs: mir::RegSet| Vec::from_iter(regs.iter().map(register)).join(" ");
    match operand {
        Operand::Reg { reg, role: Role::Read, .. } => register(reg),
        Operand::Reg { reg, role, .. } => format!("{role:?} {}", register(reg)),
        Operand::Imm(value) => value.to_string(),
        Operand::Mem(address) => {
            let base = if let Base::Reg(reg) = address.base { register(reg) } else { format!("{:?}", address.base) };
            let index = address.index.map(|index| format!("+{}<<{}", register(index), address.shift));
            format!("[{base}{}{:+}]", index.unwrap_or_default(), address.offset)
        }
        Operand::Symbol(symbol, offset) => format!("{}{offset:+}", tables.symbols[symbol.index()].name),
        Operand::Block(block) => format!("b{}", block.0),
        Operand::Shift(shift) => format!("{shift:?}"),
        Operand::Reads(regs) => format!("reads({})", set(regs)),
        Operand::Writes(regs) => format!("writes({})", set(regs)),
        Operand::Scratch(regs) => format!("scratch({})", set(regs)),
    }
}

pub fn mir<T: Debug>(out: &mut String, function: &mir::Function<T>) -> Result {
    for block in &function.blocks {
        writeln!(out, "b{}:", block.name.0)?;
        for inst in function.insts_of(block) {
            match &inst.opcode {
                Opcode::Nop => continue,
                Opcode::Target(op) => write!(out, "  {op:?}")?,
                shared => write!(out, "  {shared:?}")?,
            }
            let operands =
                Vec::from_iter(function.operands_of(inst).iter().map(|&each| operand(each, &function.tables)));
            let flags = inst.flags.map(|flags| format!(" if {flags:?}")).unwrap_or_default();
            writeln!(out, " {:?} {}{flags}", inst.ty, operands.join(", "))?;
        }
        if block.exit != mir::Exit::None {
            writeln!(out, "  {:?}", block.exit)?;
        }
    }
    Ok(())
}
