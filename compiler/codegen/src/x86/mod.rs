//! The x86 targets: x86-64 with the System V ABI and i386 with its C conventions, both with SSE2 and in AT&T syntax.
//!
//! They share all but their facts, their conventions, and how they reach symbols. i386 cannot address relative to the
//! program counter, so its position-independent code keeps an anchor in a register, which is the index of each address
//! that names a symbol.

mod abi;
mod abi32;
mod address;
mod asm;
mod builtin;
mod encode;
mod encoder;
mod expand;
mod facts;
pub mod features;
mod float;
mod frame;
mod inst;
mod integer;
mod line;
mod peephole;
mod relocations;
mod select;
mod win64;

use self::inst::{Instruction, Int, RBP};
use crate::emit::Writer;
use crate::error::Result;
use crate::frame::{Places, reserves_frame_register};
use crate::lir::{self, Tables, Ty, Value};
use crate::machine::Machine;
use crate::mir::{self, Address, Base, Flags, Operand, Reg, RegSet, modify, read, write};
use crate::regalloc::Registers;
use crate::target::Target;

/// The two back ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// x86-64.
    Long,
    /// i386.
    Protected,
}

impl Mode {
    fn of(target: &Target) -> Mode {
        if target.word() == Ty::I64 { Mode::Long } else { Mode::Protected }
    }
}

/// Whether an address from this base is relative to the anchor.
fn is_anchored(target: &Target, base: Base) -> bool {
    Mode::of(target) == Mode::Protected
        && match base {
            Base::Absolute | Base::Reg(_) | Base::Stack(_) | Base::Thread(_) => false,
            Base::Got(_) if !target.is_darwin() => true,
            Base::Got(_) | Base::Symbol(_) | Base::Pool(_) | Base::JumpTable(_) => !target.has_absolute_addresses(),
        }
}

/// The implementation of [`Machine`] for both.
pub struct X86;

type Selector<'a> = crate::select::Selector<'a, X86>;

impl Machine for X86 {
    type Op = Instruction;

    fn registers(target: &Target, tables: &Tables) -> Registers {
        let (ints, floats, bytes): (&[u32], _, _) = match Mode::of(target) {
            Mode::Long => (&[0, 1, 2, 6, 7, 8, 9, 10, 11, 3, 14, 15, 12, 13], 16, None),
            Mode::Protected => (&[0, 1, 2, 6, 7, 3], 8, Some([0, 1, 2, 3].map(Reg).to_vec())),
        };
        let mut ints = Vec::from_iter(ints.iter().copied().map(Reg));
        if !reserves_frame_register(target, tables) {
            ints.push(RBP);
        }
        Registers { ints, floats: (0..floats).map(Reg::float).collect(), bytes }
    }

    fn clobbered_by_calls(target: &Target) -> RegSet {
        match Mode::of(target) {
            Mode::Long => abi::CLOBBERED,
            Mode::Protected => abi32::CLOBBERED,
        }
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
        selector.set(flags, to);
    }

    fn set_anchor(selector: &mut Selector, to: Reg) {
        selector.emit(Instruction::Anchor, Ty::I32, &[write(to, Ty::I32)]);
    }

    fn jump_through_table(selector: &mut Selector, index: Value, table: u32) {
        let (index, word) = (Some(selector.reg(index)), selector.target.word());
        let table = selector.fixed_address(Base::JumpTable(table), 0);
        if selector.target.has_absolute_addresses() {
            let entry = Address { index, shift: word.bytes().ilog2() as u8, ..table };
            return selector.emit(Instruction::JumpIndirect, word, &[Operand::Mem(entry)]);
        }
        let [base, entry] = [(); 2].map(|()| selector.temp(word));
        let place = Address { base: Base::Reg(base), index, shift: 2, offset: 0 };
        let load = if word == Ty::I64 { Instruction::SignExtend(Ty::I32) } else { Int::Mov.into() };
        selector.emit(Int::Lea, word, &[Operand::Mem(table), write(base, word)]);
        selector.emit(load, word, &[Operand::Mem(place), write(entry, word)]);
        selector.emit(Int::Add, word, &[read(base, word), modify(entry, word)]);
        selector.emit(Instruction::JumpIndirect, word, &[read(entry, word)]);
    }

    fn jump_indirect(selector: &mut Selector, address: Value) {
        let word = selector.target.word();
        let address = selector.reg_or_memory(address, word);
        selector.emit(Instruction::JumpIndirect, word, &[address]);
    }

    fn swap_pair(selector: &mut Selector, arguments: Operand) {
        selector.swap_pair(arguments);
    }

    fn load_pair(selector: &mut Selector, _: Operand) {
        selector.load_pair();
    }

    fn asm_address(selector: &mut Selector, address: Value) -> Address {
        selector.address(address)
    }

    fn improve(function: &mut mir::Function<Instruction>) {
        peephole::reuse_flags(function);
    }

    fn expand(function: &mir::Function<Instruction>, written: RegSet, writer: &mut Writer) -> Result<Places> {
        expand::expand(function, written, writer)
    }
}
