//! The x86-64 target: the System V ABI, SSE2, and AT&T syntax.

mod abi;
mod address;
mod float;
mod frame;
mod inst;
mod integer;
mod operands;
mod peephole;
mod print;
mod select;

pub use abi::{ARGUMENT_REGISTERS, FLOAT_ARGUMENTS, PROBE_SIZE_REGISTER, SystemV, VARIADIC_COUNT_REGISTER};

use self::inst::{Instruction, Int, R11, RBP};
use crate::emit::Writer;
use crate::error::Result;
use crate::frame::reserves_frame_register;
use crate::lir::{self, Op, Simd, Tables, Ty, Value};
use crate::machine::Machine;
use crate::mir::{self, Address, Base, Flags, Operand, Reg, RegSet, modify, read, write};
use crate::regalloc::Registers;
use crate::target::Target;

/// The x86-64 implementation of [`Machine`].
pub struct X86;

type Selector<'a> = crate::select::Selector<'a, X86>;

impl Machine for X86 {
    type Op = Instruction;
    const TAIL_CALL_REGISTER: Reg = R11;

    fn registers(target: &Target, tables: &Tables) -> Registers {
        let mut ints = [0, 1, 2, 6, 7, 8, 9, 10, 11, 3, 14, 15, 12, 13].map(Reg).to_vec();
        if !reserves_frame_register(target, tables) {
            ints.push(RBP);
        }
        Registers { ints, floats: (0..16).map(Reg::float).collect() }
    }

    fn clobbered_by_calls(_: &Target) -> RegSet {
        abi::CLOBBERED
    }

    fn shares_register(function: &lir::Function, value: Value) -> bool {
        let inst = &function[value];
        match inst.op {
            Op::Truncate | Op::Simd(Simd::FromScalar | Simd::ToScalar, Ty::F32 | Ty::F64) => true,
            // An instruction that writes 32 bits clears the upper half.
            Op::ZeroExtend => {
                use Op::*;
                let source = function[inst.args[0]].op;
                matches!(source, Add | Sub | Mul | And | Or | Xor | Shl | LShr | AShr | RotateRight | Select | ByteSwap)
                    || matches!(source, Load(_) | Compare(_) | FloatCompare(_) | SignExtend(_) | UDiv | URem)
            }
            _ => false,
        }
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

    fn jump_through_table(selector: &mut Selector, index: Value, table: u32) {
        let index = Some(selector.reg(index));
        let table = Address::new(Base::JumpTable(table), 0);
        if selector.target.has_absolute_addresses() {
            return selector.emit(
                Instruction::JumpIndirect,
                Ty::I64,
                &[Operand::Mem(Address { index, shift: 3, ..table })],
            );
        }
        let [base, entry] = [(); 2].map(|()| selector.temp(Ty::I64));
        let place = Address { base: Base::Reg(base), index, shift: 2, offset: 0 };
        selector.emit(Int::Lea, Ty::I64, &[Operand::Mem(table), write(base, Ty::I64)]);
        selector.emit(Instruction::SignExtend(Ty::I32), Ty::I64, &[Operand::Mem(place), write(entry, Ty::I64)]);
        selector.emit(Int::Add, Ty::I64, &[read(base, Ty::I64), modify(entry, Ty::I64)]);
        selector.emit(Instruction::JumpIndirect, Ty::I64, &[read(entry, Ty::I64)]);
    }

    fn jump_indirect(selector: &mut Selector, address: Value) {
        let address = selector.reg_or_memory(address, Ty::I64);
        selector.emit(Instruction::JumpIndirect, Ty::I64, &[address]);
    }

    fn asm_address(selector: &mut Selector, address: Value) -> Address {
        selector.address(address)
    }

    fn print(function: &mut mir::Function<Instruction>, written: RegSet, writer: &mut Writer) -> Result<()> {
        if writer.target.optimise {
            peephole::reuse_flags(function);
        }
        print::print(function, written, writer)
    }
}
