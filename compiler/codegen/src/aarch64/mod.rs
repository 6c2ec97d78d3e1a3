//! The AArch64 target: ARMv8.0 with NEON, for ELF and Darwin.
//!
//! `x16` and `x17` are never allocated: expansions use them, as for offsets that do not fit an instruction. Nor are
//! `v8` to `v15`, of which a call preserves only the lower halves.

mod abi;
mod asm;
mod encode;
mod expand;
mod facts;
pub mod features;
mod frame;
mod inst;
mod integer;
mod line;
mod relocations;
mod select;
mod sequences;
mod vector;

use self::inst::{Instruction, Op};
use crate::emit::Writer;
use crate::error::Result;
use crate::frame::Places;
use crate::lir::{self, Tables, Ty, Value};
use crate::machine::Machine;
use crate::mir::{self, Address, Base, Flags, Operand, Reg, RegSet, read, write};
use crate::regalloc::Registers;
use crate::target::Target;

/// The back end, and its implementation of [`Machine`].
#[derive(Debug)]
pub struct AArch64;

type Selector<'a> = crate::select::Selector<'a, AArch64>;

impl Machine for AArch64 {
    type Op = Instruction;

    fn registers(_: &Target, _: &Tables) -> Registers {
        let ints = (8..16).chain(0..8).chain(19..29).map(Reg).collect();
        Registers { ints, floats: (0..8).chain(16..32).map(Reg::float).collect(), bytes: None }
    }

    fn clobbered_by_calls(_: &Target) -> RegSet {
        abi::CLOBBERED
    }

    fn shares_register(function: &lir::Function, value: Value) -> bool {
        crate::select::is_view_of_wide_register(function, value)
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
        selector.emit_if(flags, Op::Cset, Ty::I32, &[write(to, Ty::I32)]);
    }

    fn jump_through_table(selector: &mut Selector, index: Value, table: u32) {
        const WORD: Ty = Ty::I64;
        let (index, [base, entry, target]) = (Some(selector.reg(index)), [(); 3].map(|()| selector.temp(WORD)));
        let table = Operand::Mem(Address::new(Base::JumpTable(table), 0));
        let place = Operand::Mem(Address { base: Base::Reg(base), index, shift: 2, offset: 0 });
        selector.emit(Instruction::AddressOf, WORD, &[write(base, WORD), table]);
        selector.emit(Op::LoadSigned, Ty::I32, &[write(entry, WORD), place]);
        selector.emit(Op::Add, WORD, &[write(target, WORD), read(base, WORD), read(entry, WORD)]);
        selector.emit(Op::Br, WORD, &[read(target, WORD)]);
    }

    fn jump_indirect(selector: &mut Selector, address: Value) {
        let address = selector.read(address, Ty::I64);
        selector.emit(Op::Br, Ty::I64, &[address]);
    }

    fn swap_pair(selector: &mut Selector, arguments: Operand) {
        let old = Operand::Scratch(RegSet::of(&abi::PAIR_SWAP.1));
        selector.emit(Instruction::SwapPair, Ty::I64, &[arguments, old]);
    }

    fn asm_address(selector: &mut Selector, address: Value) -> Address {
        Address::new(Base::Reg(selector.reg(address)), 0)
    }

    fn expand(function: &mir::Function<Instruction>, written: RegSet, writer: &mut Writer) -> Result<Places> {
        expand::expand(function, written, writer)
    }
}
