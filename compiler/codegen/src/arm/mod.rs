//! The 32-bit ARM target: ARM state with VFPv2, for ELF and Darwin.
//!
//! `r12` is never allocated. The expander uses it for offsets that do not fit an instruction, so a frame of any size
//! works however many registers are live. A `float` lives in the lower half of a `d` register, which spares the
//! allocator registers that overlap.

mod abi;
mod address;
mod arithmetic;
mod asm;
mod encode;
mod expand;
mod facts;
pub mod features;
mod frame;
mod inst;
mod line;
mod literals;
mod peephole;
mod relocations;
mod select;
mod unwind;

use self::abi::SWAPPED_PAIR;
use self::inst::{Instruction, LR};
use crate::emit::Writer;
use crate::error::Result;
use crate::frame::Places;
use crate::lir::{self, Tables, Ty, Value};
use crate::machine::Machine;
use crate::mir::{self, Address, Base, Flags, Operand, Reg, RegSet};
use crate::regalloc::Registers;
use crate::target::Target;

/// The back end, and its implementation of [`Machine`].
#[derive(Debug)]
pub struct Arm;

type Selector<'a> = crate::select::Selector<'a, Arm>;

fn frame_register(target: &Target) -> Reg {
    target.facts.calls.frame_register
}

impl Machine for Arm {
    type Op = Instruction;

    fn registers(target: &Target, tables: &Tables) -> Registers {
        let mut ints = [0, 1, 2, 3, LR.0, 4, 5, 6, 7, 8, 9, 10, 11].map(Reg).to_vec();
        let frame = crate::frame::reserves_frame_register(target, tables).then(|| frame_register(target));
        // Darwin's debuggers expect `r7` to be a frame pointer at all times, and its older systems reserve `r9`.
        ints.retain(|&reg| Some(reg) != frame && !(target.is_darwin() && matches!(reg.0, 7 | 9)));
        Registers { ints, floats: (0..16).map(Reg::float).collect(), bytes: None }
    }

    fn clobbered_by_calls(_: &Target) -> RegSet {
        abi::CLOBBERED
    }

    fn shares_register(_: &lir::Function, _: Value) -> bool {
        false
    }

    fn select(selector: &mut Selector, value: Value) {
        selector.select(value);
    }

    fn materialise(selector: &mut Selector, value: Value, to: Reg) {
        selector.materialise(value, to);
    }

    fn test(selector: &mut Selector, condition: Value) -> Flags {
        selector.test(condition)
    }

    fn set_from_flags(selector: &mut Selector, flags: Flags, to: Reg) {
        selector.set(flags, to);
    }

    fn jump_through_table(selector: &mut Selector, index: Value, table: u32) {
        let index = selector.read(index, Ty::I32);
        selector.emit(Instruction::JumpTable(table), Ty::I32, &[index]);
    }

    fn jump_indirect(selector: &mut Selector, address: Value) {
        let address = selector.read(address, Ty::I32);
        selector.emit(inst::Core::Bx, Ty::I32, &[address]);
    }

    fn swap_pair(selector: &mut Selector, arguments: Operand) {
        selector.emit(Instruction::SwapPair, Ty::I32, &[arguments, Operand::Scratch(RegSet::of(&SWAPPED_PAIR))]);
    }

    fn load_pair(selector: &mut Selector, arguments: Operand) {
        selector.emit(Instruction::LoadPair, Ty::I32, &[arguments, Operand::Writes(RegSet::of(&[Reg(0), Reg(1)]))]);
    }

    fn asm_address(selector: &mut Selector, address: Value) -> Address {
        Address::new(Base::Reg(selector.reg(address)), 0)
    }

    fn improve(function: &mut mir::Function<Instruction>) {
        peephole::merge_accesses(function);
        peephole::predicate_short_blocks(function);
    }

    fn expand(function: &mir::Function<Instruction>, written: RegSet, writer: &mut Writer) -> Result<Places> {
        expand::expand(function, written, writer)
    }
}
