//! The low-level IR: SSA over the few types that fit a register.
//!
//! Lowering does everything that every target would otherwise repeat, so a selector sees no odd integer, aggregate,
//! intrinsic or calling convention. Constants and fixed addresses belong to no block: a selector folds them into their
//! users or rebuilds them there, which keeps them out of the register allocator's way.

mod builder;
mod cleanup;
mod flow;
mod op;
mod pressure;
mod simplify;

use std::sync::Arc;

use smallvec::SmallVec;

pub use builder::Builder;
pub use cleanup::clean_up;
pub use flow::{Flow, LeafLoop};
pub use op::{Area, Cond, FloatCond, Op, Simd, TlsModel, Ty, Update, X87};
pub use pressure::combine_early;

use crate::builtins::Step;
use crate::mir::{Flags, Reg, RegSet, Role};

macro_rules! handles {
    ($($(#[$doc:meta])* $name:ident)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(pub u32);

        impl $name {
            pub fn index(self) -> usize {
                self.0 as usize
            }
        }
    )*};
}

handles! {
    /// An instruction, and the value that it yields.
    Value
    /// A basic block. The machine IR keeps the same numbers.
    Block
    /// An entry of [`Tables::symbols`].
    Sym
}

impl Value {
    /// Fills the unused operands of an instruction.
    pub const NONE: Value = Value(u32::MAX);
}

/// The instruction of the source that something was made for, if any. It has no say in the code.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Origin(Option<std::num::NonZeroU32>);

impl Origin {
    pub fn of(inst: flint_ir::Inst) -> Origin {
        Origin(std::num::NonZeroU32::new(inst.index() as u32 + 1))
    }

    pub fn inst(self) -> Option<flint_ir::Inst> {
        Some(flint_ir::Inst::new(self.0?.get() as usize - 1))
    }
}

/// One operation. `imm` is a constant's bits or an address's offset, as each [`Op`] says.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Inst {
    pub op: Op,
    pub ty: Ty,
    pub args: [Value; 3],
    pub imm: i64,
}

/// Values with the physical registers that carry them across a call or a return.
pub type InRegisters = SmallVec<[(Value, Reg); 4]>;

/// What a call jumps to.
#[derive(Clone, Copy, Debug)]
pub enum Callee {
    Direct(Sym),
    Indirect(Value),
    /// An inline compare-and-swap of two words, which needs fixed register pairs just as a call does.
    SwapPair,
    /// An inline atomic load of two words, likewise.
    LoadPair,
}

/// A call whose stack arguments have been stored. [`Op::Receive`] picks up its results.
#[derive(Clone, Debug)]
pub struct Call {
    pub callee: Callee,
    pub args: InRegisters,
    /// Where an exception continues.
    pub landing: Option<Block>,
    /// The bytes that the callee takes off the stack.
    pub pops: u64,
    /// The registers that it leaves alone, if those are not C's.
    pub preserved: Option<RegSet>,
}

impl Call {
    /// A call by C's convention, with no landing pad and nothing on the stack.
    pub fn in_registers(callee: Callee, args: InRegisters) -> Call {
        Call { callee, args, landing: None, pops: 0, preserved: None }
    }

    /// The first of these registers that holds no argument.
    pub fn spare_register(&self, registers: &[Reg]) -> Option<Reg> {
        registers.iter().copied().find(|&reg| self.args.iter().all(|arg| arg.1 != reg))
    }
}

/// An operand of inline assembly.
#[derive(Clone, Debug)]
pub enum AsmOperand {
    /// A register of the allocator's choice, or `fixed`. [`Op::AsmOutput`] reads it if the role writes.
    Register {
        input: Option<Value>,
        role: Role,
        ty: Ty,
        fixed: Option<Reg>,
    },
    Memory(Value),
    Number(i64),
    Symbol(Sym, i32),
    Label(Block),
    /// An input that was folded into the output with this index.
    Same(usize),
    /// An output that is 1 if the flags pass this test afterwards.
    Flag(Flags),
    /// On the stack of float registers, where the instructions around the assembly put it or find it.
    Stacked,
}

/// A piece of an inline assembly template.
#[derive(Clone, Debug)]
pub enum AsmPiece {
    Text(String),
    Operand { index: usize, modifier: Option<char> },
}

/// One use of inline assembly, or of a [row of the target's table](crate::builtins).
#[derive(Clone, Debug, Default)]
pub struct Asm {
    pub template: Vec<AsmPiece>,
    pub is_intel: bool,
    /// The instructions of a row. Empty for the program's own assembly.
    pub steps: Vec<Step>,
    pub operands: Vec<AsmOperand>,
    pub clobbers: RegSet,
    /// An exception may come out of it.
    pub unwinds: bool,
    /// Where that continues.
    pub landing: Option<Block>,
    /// It clobbers the frame pointer, which is therefore pushed around it.
    pub saves_frame_pointer: bool,
}

/// How a block ends. Only `Jump` passes arguments, so an edge that carries values always has a block of its own.
#[derive(Clone, Debug, Default)]
pub enum Exit {
    #[default]
    Unreachable,
    Jump(Block, Vec<Value>),
    /// To the first block if the value is 1, to the second if it is 0.
    Branch(Value, [Block; 2]),
    /// Through a jump table; the index is in range.
    Table(Value, Vec<Block>),
    Indirect(Value, Vec<Block>),
    /// On to the first block, unless the block's call or inline assembly left for one of the others.
    Fork(Vec<Block>),
    Return(InRegisters),
    TailCall(Box<Call>),
}

impl Exit {
    pub fn successors(&self) -> &[Block] {
        match self {
            Exit::Jump(block, _) => std::slice::from_ref(block),
            Exit::Branch(_, blocks) => blocks,
            Exit::Table(_, blocks) | Exit::Indirect(_, blocks) | Exit::Fork(blocks) => blocks,
            Exit::Unreachable | Exit::Return(_) | Exit::TailCall(_) => &[],
        }
    }

    /// The operands, without the arguments of a jump.
    fn each_operand(&self, mut visit: impl FnMut(Value)) {
        match self {
            Exit::Branch(value, _) | Exit::Table(value, _) | Exit::Indirect(value, _) => visit(*value),
            Exit::Return(values) => values.iter().for_each(|&(value, _)| visit(value)),
            Exit::TailCall(call) => call.each_operand(visit),
            Exit::Unreachable | Exit::Jump(..) | Exit::Fork(_) => {}
        }
    }
}

impl Call {
    fn each_operand(&self, mut visit: impl FnMut(Value)) {
        if let Callee::Indirect(address) = self.callee {
            visit(address);
        }
        self.args.iter().for_each(|&(value, _)| visit(value));
    }
}

/// The contents of a basic block.
#[derive(Clone, Debug, Default)]
pub struct BlockData {
    pub params: Vec<Value>,
    pub insts: Vec<Value>,
    pub exit: Exit,
    pub exit_origin: Origin,
    /// Breaks ties in the layout: the position of the source block.
    pub rank: u32,
    /// Rarely run, so it is laid out last.
    pub cold: bool,
    /// The chance that a branch goes to its first block, if the source says.
    pub likelihood: Option<f32>,
}

/// A name that the code refers to.
#[derive(Clone, Debug)]
pub struct Symbol {
    pub name: Arc<str>,
    /// Defined in the same executable or library, so that no stub or table entry is needed to reach it.
    pub local: bool,
    /// Unless it is local, a call should go through the global offset table and not through a stub.
    pub binds_eagerly: bool,
}

/// A piece of the stack frame.
#[derive(Clone, Copy, Debug)]
pub struct Slot {
    pub size: u64,
    pub align: u64,
}

/// What a landing pad catches. A type is named by its one-based place in [`Tables::type_infos`].
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Clause {
    Catch(u32),
    Filter(Vec<u32>),
    Cleanup,
}

/// How a function grows the stack so that it cannot step over a guard page.
#[derive(Clone, Copy, Debug)]
pub struct Probe {
    /// The most bytes between two places that are touched.
    pub step: u64,
    /// The function that does the touching, if it is not done inline. It changes no register.
    pub function: Option<Sym>,
}

/// What lowering learns about a function and every later stage shares.
#[derive(Debug, Default)]
pub struct Tables {
    pub symbols: Vec<Symbol>,
    pub slots: Vec<Slot>,
    /// The slot of the stack protector, which must lie above all the others.
    pub guard_slot: Option<usize>,
    pub asms: Vec<Asm>,
    /// Blocks whose address is taken, with the labels that name them.
    pub labels: Vec<(Block, Arc<str>)>,
    pub landings: Vec<(Block, Vec<Clause>)>,
    /// `None` catches everything.
    pub type_infos: Vec<Option<Symbol>>,
    /// The bytes of stack arguments of the hungriest call.
    pub outgoing: u64,
    pub makes_calls: bool,
    /// It has inline assembly, which may use the stack.
    pub has_foreign_code: bool,
    /// The registers that it must leave alone.
    pub preserved: RegSet,
    /// The stack pointer moves in the body.
    pub dynamic_stack: bool,
    pub needs_frame_pointer: bool,
    /// Even without a frame pointer, its register is not handed out.
    pub reserves_frame_register: bool,
    /// An alignment that the prologue forces on the stack pointer, whatever the slots need.
    pub realign: Option<u64>,
    /// The alignment that a slot has without more ado.
    pub slot_align: u64,
    pub probe: Option<Probe>,
    /// A value is passed in the register that expansions keep for themselves.
    pub passes_in_scratch: bool,
    /// It calls a function such as `setjmp`.
    pub calls_returning_twice: bool,
    /// Nothing may be kept below the stack pointer.
    pub no_red_zone: bool,
    /// The prologue pushes the argument registers next to the stack arguments.
    pub pushes_arguments: bool,
    /// The registers in which arguments arrive.
    pub argument_registers: RegSet,
    /// The bytes of arguments that the function takes off the stack when it returns.
    pub pops: u64,
}

/// A function in the low-level IR. Block 0 is the entry, and has no predecessor.
#[derive(Debug, Default)]
pub struct Function {
    pub insts: Vec<Inst>,
    /// By value.
    pub origins: Vec<Origin>,
    pub blocks: Vec<BlockData>,
    pub calls: Vec<Call>,
    pub vectors: Vec<u128>,
    pub tables: Tables,
}

impl std::ops::Index<Value> for Function {
    type Output = Inst;

    fn index(&self, value: Value) -> &Inst {
        &self.insts[value.index()]
    }
}

impl Function {
    /// The value of an integer constant, sign-extended from its type.
    pub fn constant(&self, value: Value) -> Option<i64> {
        let inst = &self[value];
        (inst.op == Op::Const && inst.ty.is_int()).then_some(inst.imm)
    }

    /// Visits every value that an instruction reads.
    pub fn each_operand(&self, value: Value, mut visit: impl FnMut(Value)) {
        let inst = &self[value];
        match inst.op {
            Op::Call => self.calls[inst.imm as usize].each_operand(visit),
            Op::Asm | Op::PureAsm => {
                for operand in &self.tables.asms[inst.imm as usize].operands {
                    if let AsmOperand::Register { input: Some(value), .. } | AsmOperand::Memory(value) = operand {
                        visit(*value);
                    }
                }
            }
            _ => inst.args.iter().take_while(|&&arg| arg != Value::NONE).for_each(|&arg| visit(arg)),
        }
    }

    /// How often each value is read in the given blocks.
    pub fn use_counts(&self, blocks: &[Block]) -> Vec<u32> {
        let mut counts = vec![0; self.insts.len()];
        let mut count = |value: Value| counts[value.index()] += 1;
        for block in blocks {
            let data = &self.blocks[block.index()];
            data.insts.iter().for_each(|&value| self.each_operand(value, &mut count));
            data.exit.each_operand(&mut count);
            if let Exit::Jump(_, args) = &data.exit {
                args.iter().copied().for_each(&mut count);
            }
        }
        counts
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn instructions_stay_small() {
        assert!(size_of::<super::Inst>() <= 40);
    }
}
