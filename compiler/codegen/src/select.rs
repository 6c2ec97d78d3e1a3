//! The target-independent half of instruction selection.
//!
//! The function is walked backwards, so every use of a value is seen before its definition. A pattern that folds an
//! instruction simply never asks for that instruction's register, and what nobody asked for is not selected.

use std::ops::Range;

use smallvec::SmallVec;

use crate::lir::{self, AsmOperand, Block, Call, Callee, Flow, Op, Origin, Ty, Value};
use crate::machine::Machine;
use crate::mir::{self, Exit, Flags, Inst, Opcode, Operand, Reg, RegSet, Role, read, write};
use crate::target::Target;

/// How many instructions apart two uses of a constant may be and still share a register.
const SHARING_DISTANCE: u32 = 24;

/// A constant that is in a register for the sake of a later instruction of this block.
struct Shared {
    value: Value,
    reg: Reg,
    step: u32,
    /// The instructions that load it, which move up if an earlier use appears.
    insts: Range<usize>,
}

/// What a target's patterns work with.
pub struct Selector<'a, M: Machine> {
    pub lir: &'a lir::Function,
    pub target: &'a Target,
    pub out: mir::Function<M::Op>,
    flow: &'a Flow,
    uses: Vec<u32>,
    regs: Vec<Option<Reg>>,
    wanted: Vec<bool>,
    /// For each value, its block, and a number that changes at every effect and block.
    places: Vec<(Block, u32)>,
    here: (Block, u32),
    step: u32,
    /// The instructions for the current value, in forward order.
    pending: Vec<Inst<M::Op>>,
    shared: Vec<Shared>,
    asm_outputs: Vec<Value>,
    /// A value that was left for an earlier instruction, the first of the two, to compute.
    pub deferred: Option<(Value, Value)>,
    anchor: Option<Reg>,
    origin: Origin,
}

/// Turns a function into machine instructions over virtual registers. Also says which of those hold the `watched` values.
pub fn select<M: Machine>(
    function: &mut lir::Function,
    flow: &Flow,
    target: &Target,
    watched: &[Value],
) -> (mir::Function<M::Op>, Vec<Option<Reg>>) {
    let count = function.insts.len();
    let physical = (0..Reg::PHYSICAL).map(|number| if Reg(number).is_float() { Ty::F64 } else { target.word() });
    let mut selector = Selector::<M> {
        lir: function,
        target,
        out: mir::Function {
            blocks: Vec::with_capacity(flow.layout.len()),
            insts: Vec::with_capacity(2 * count),
            operands: Vec::with_capacity(4 * count),
            types: physical.collect(),
            pool: Vec::new(),
            jump_tables: Vec::new(),
            tables: lir::Tables::default(),
        },
        flow,
        uses: function.use_counts(&flow.order),
        regs: vec![None; count],
        wanted: vec![false; count],
        places: vec![(Block(0), 0); count],
        here: (Block(0), 0),
        step: 0,
        pending: Vec::new(),
        shared: Vec::new(),
        asm_outputs: Vec::new(),
        deferred: None,
        anchor: None,
        origin: Origin::default(),
    };
    selector.run();
    let held = watched.iter().map(|&value| selector.regs[selector.unaliased(value).index()]).collect();
    let out = selector.out;
    (mir::Function { tables: std::mem::take(&mut function.tables), ..out }, held)
}

impl<M: Machine> Selector<'_, M> {
    fn run(&mut self) {
        let (lir, flow) = (self.lir, self.flow);
        let mut selected = vec![(0..0, Exit::None); lir.blocks.len()];
        let (mut epoch, mut last_epochs) = (0, vec![0; lir.blocks.len()]);
        for &block in &flow.order {
            let data = &lir.blocks[block.index()];
            epoch += 1;
            for &value in data.params.iter().chain(&data.insts) {
                self.places[value.index()] = (block, epoch);
                epoch += u32::from(lir[value].op.has_effect());
            }
            last_epochs[block.index()] = epoch;
        }
        for &block in flow.order.iter().rev() {
            let (data, start) = (&lir.blocks[block.index()], self.out.insts.len());
            self.here = (block, last_epochs[block.index()]);
            self.origin = data.exit_origin;
            let exit = self.exit(&data.exit);
            self.push(Opcode::Nop, Ty::I32, &[]);
            self.flush();
            for &value in data.insts.iter().rev() {
                if self.wanted[value.index()] || lir[value].op.has_effect() {
                    self.here = self.places[value.index()];
                    self.origin = lir.origins[value.index()];
                    self.inst(value);
                    self.flush();
                }
            }
            self.shared.clear();
            if let (Block(0), Some(anchor)) = (block, self.anchor) {
                self.origin = Origin::default();
                M::set_anchor(self, anchor);
                self.flush();
            }
            selected[block.index()] = (start..self.out.insts.len(), exit);
        }

        let mut places = vec![0; lir.blocks.len()];
        flow.layout.iter().enumerate().for_each(|(place, block)| places[block.index()] = place as u32);
        let mut insts = Vec::with_capacity(self.out.insts.len());
        for &block in &flow.layout {
            let (start, (range, exit)) = (insts.len() as u32, selected[block.index()].clone());
            insts.extend(self.out.insts[range].iter().rev());
            self.out.blocks.push(mir::BlockData {
                name: block,
                insts: start..insts.len() as u32,
                exit,
                exit_origin: lir.blocks[block.index()].exit_origin,
                successors: lir.blocks[block.index()]
                    .exit
                    .successors()
                    .iter()
                    .map(|next| places[next.index()])
                    .collect(),
                frequency: flow.frequency[block.index()],
                leaf_loop: flow.leaf_loop[block.index()],
            });
        }
        self.out.insts = insts;
    }

    /// Files the pending instructions, and ahead of them the constants that they read, where no flags are live.
    fn flush(&mut self) {
        self.out.insts.extend(self.pending.drain(..).rev());
        let mut shared = std::mem::take(&mut self.shared);
        let step = self.step;
        for constant in shared.iter_mut().filter(|constant| constant.step == step) {
            for inst in &mut self.out.insts[constant.insts.clone()] {
                (inst.opcode, inst.count) = (Opcode::Nop, 0);
            }
            M::materialise(self, constant.value, constant.reg);
            constant.insts = self.out.insts.len()..self.out.insts.len() + self.pending.len();
            self.out.insts.extend(self.pending.drain(..).rev());
        }
        self.step += 1;
        shared.retain(|constant| self.step - constant.step < SHARING_DISTANCE);
        self.shared = shared;
    }

    fn inst(&mut self, value: Value) {
        let inst = self.lir[value];
        match inst.op {
            Op::Call => {
                self.shared.clear();
                self.call(&self.lir.calls[inst.imm as usize], Opcode::Call);
            }
            Op::Receive => {
                let result = self.result(value);
                self.copy(inst.ty, result, Reg(inst.imm as u32));
            }
            Op::Barrier => {}
            Op::Pin => {
                let result = self.result(value);
                self.copy_value(result, inst.args[0]);
            }
            Op::AsmOutput => {
                self.wanted[inst.args[0].index()] = true;
                self.asm_outputs.push(value);
            }
            Op::Asm | Op::PureAsm => self.asm(inst.imm as u32),
            _ => M::select(self, value),
        }
    }

    fn exit(&mut self, exit: &lir::Exit) -> Exit {
        match exit {
            lir::Exit::Jump(target, args) => {
                self.pass_arguments(*target, args);
                return Exit::Jump(*target);
            }
            lir::Exit::Branch(condition, [taken, other]) => {
                return Exit::Branch(M::test(self, *condition), *taken, *other);
            }
            lir::Exit::Fork(blocks) => return Exit::Jump(blocks[0]),
            lir::Exit::Table(index, blocks) => {
                self.out.jump_tables.push(blocks.clone());
                M::jump_through_table(self, *index, self.out.jump_tables.len() as u32 - 1);
            }
            lir::Exit::Indirect(address, _) => M::jump_indirect(self, *address),
            lir::Exit::Return(values) => {
                let regs = self.fill_registers(values);
                self.push(Opcode::Return, self.widest(values), &[Operand::Reads(regs)]);
            }
            lir::Exit::TailCall(call) => self.call(call, Opcode::TailCall),
            lir::Exit::Unreachable => {}
        }
        Exit::None
    }

    /// Copies all arguments to their parameters as if at once.
    fn pass_arguments(&mut self, target: Block, args: &[Value]) {
        let params = &self.lir.blocks[target.index()].params;
        let mut sources = SmallVec::<[Option<Reg>; 8]>::new();
        for (&param, &arg) in params.iter().zip(args) {
            let origin = self.unaliased(arg);
            let mut source = (!self.lir[origin].op.floats()).then(|| self.reg(arg));
            let is_overwritten = self.lir[origin].op == Op::Param && self.places[origin.index()].0 == target;
            if let Some(reg) = source.as_mut().filter(|_| is_overwritten && origin != param) {
                let saved = self.temp(self.lir[arg].ty);
                self.copy(self.lir[arg].ty, saved, std::mem::replace(reg, saved));
            }
            sources.push(source);
        }
        for ((&param, &arg), source) in params.iter().zip(args).zip(sources) {
            let to = self.result(param);
            match source {
                Some(from) if from == to => {}
                Some(from) => self.copy(self.lir[param].ty, to, from),
                None => self.copy_value(to, arg),
            }
        }
    }

    fn fill_registers(&mut self, values: &[(Value, Reg)]) -> RegSet {
        let mut regs = RegSet::default();
        for constants in [false, true] {
            for &(value, reg) in values.iter().filter(|(value, _)| self.lir[*value].op.floats() == constants) {
                self.copy_value(reg, value);
                regs.insert(reg);
            }
        }
        regs
    }

    fn widest(&self, values: &[(Value, Reg)]) -> Ty {
        let is_wide = values.iter().any(|&(value, _)| self.lir[value].ty == Ty::V256);
        if is_wide { Ty::V256 } else { self.target.word() }
    }

    fn clobbered_by(&self, call: &Call) -> RegSet {
        let usual = M::clobbered_by_calls(self.target);
        let Some(preserved) = call.preserved else { return usual };
        let mut clobbered = usual.with(self.target.facts.calls.preserved).without(preserved);
        // The unwinder restores only what C preserves, and no convention preserves the upper half of a wide register.
        if call.landing.is_some() {
            clobbered = clobbered.with(usual);
        } else if self.target.features.has_wide_vectors {
            clobbered = clobbered.with(usual.within(RegSet::FLOATS));
        }
        clobbered
    }

    fn call(&mut self, call: &Call, opcode: Opcode<M::Op>) {
        let word = self.target.word();
        let reads = Operand::Reads(self.fill_registers(&call.args));
        let callee = match call.callee {
            Callee::Direct(symbol) => Operand::Symbol(symbol, 0),
            Callee::Indirect(address) if opcode == Opcode::TailCall => {
                let spare = call.spare_register(self.target.facts.calls.tail_call_registers);
                let reg = spare.expect("lowering makes a tail call only if a register is left for it");
                self.copy_value(reg, address);
                read(reg, word)
            }
            Callee::Indirect(address) => self.read(address, word),
            Callee::LoadPair => return M::load_pair(self, reads),
            Callee::SwapPair => return M::swap_pair(self, reads),
        };
        let mut operands = SmallVec::<[Operand; 4]>::from_slice(&[callee]);
        operands.extend(call.landing.map(Operand::Block));
        if call.pops > 0 {
            operands.push(Operand::Imm(call.pops as i64));
        }
        operands.push(reads);
        if opcode == Opcode::Call {
            operands.push(Operand::Writes(self.clobbered_by(call)));
        }
        self.push(opcode, self.widest(&call.args), &operands);
    }

    fn asm(&mut self, index: u32) {
        let asm = &self.lir.tables.asms[index as usize];
        let (mut operands, mut clobbers) = (Vec::new(), asm.clobbers);
        for operand in &asm.operands {
            operands.push(match *operand {
                AsmOperand::Register { input, role, ty, fixed } => {
                    let reg = match (fixed, input) {
                        (None, Some(input)) if role == Role::Read => self.reg(input),
                        _ => {
                            let reg = fixed.unwrap_or_else(|| self.temp(ty.widened()));
                            if let Some(input) = input {
                                self.copy_value(reg, input);
                            }
                            reg
                        }
                    };
                    clobbers.0 &= !fixed.map_or(0, |reg| RegSet::of(&[reg]).0);
                    role.of(reg, ty)
                }
                // Neither the frame pointer nor the stack pointer has its usual value there.
                AsmOperand::Memory(address) if asm.saves_frame_pointer => {
                    Operand::Mem(mir::Address::new(mir::Base::Reg(self.reg(address)), 0))
                }
                AsmOperand::Memory(address) => Operand::Mem(M::asm_address(self, address)),
                AsmOperand::Number(number) => Operand::Imm(number),
                AsmOperand::Symbol(symbol, offset) => Operand::Symbol(symbol, offset),
                AsmOperand::Label(block) => Operand::Block(block),
                AsmOperand::Same(_) | AsmOperand::Flag(_) | AsmOperand::Stacked => Operand::Imm(0),
            });
        }
        operands.push(Operand::Scratch(clobbers));
        if let Some(landing) = asm.landing {
            // The unwinder restores only the registers that a call preserves.
            operands.extend([Operand::Block(landing), Operand::Writes(M::clobbered_by_calls(self.target))]);
        }
        self.push(Opcode::Asm(index), Ty::I32, &operands);
        let mut tests = Vec::new();
        for output in std::mem::take(&mut self.asm_outputs) {
            let (result, place) = (self.result(output), self.lir[output].imm as usize);
            match asm.operands[place] {
                AsmOperand::Flag(flags) => tests.push((flags, result)),
                _ => self.copy(self.lir[output].ty, result, operands[place].expect_reg()),
            }
        }
        for (flags, result) in tests {
            M::set_from_flags(self, flags, result);
        }
    }

    fn unaliased(&self, mut value: Value) -> Value {
        while M::shares_register(self.lir, value) {
            value = self.lir[value].args[0];
        }
        value
    }

    /// The register that holds a value. Asking for it is what gets the value computed.
    pub fn reg(&mut self, value: Value) -> Reg {
        let value = self.unaliased(value);
        if !self.lir[value].op.floats() {
            self.wanted[value.index()] = true;
            return self.result(value);
        }
        if let Some(constant) = self.shared.iter_mut().find(|constant| constant.value == value) {
            constant.step = self.step;
            return constant.reg;
        }
        let reg = self.temp(self.lir[value].ty);
        self.shared.push(Shared { value, reg, step: self.step, insts: 0..0 });
        reg
    }

    /// An operand that reads a value as the given type.
    pub fn read(&mut self, value: Value, ty: Ty) -> Operand {
        read(self.reg(value), ty)
    }

    /// The register in which to leave a value.
    pub fn result(&mut self, value: Value) -> Reg {
        let reg = self.regs[value.index()].unwrap_or_else(|| self.temp(self.lir[value].ty));
        *self.regs[value.index()].insert(reg)
    }

    /// The register of an earlier value of this block, which the current instructions will yield as a by-product. Should
    /// something in between need the value, it is still computed in its own place.
    pub fn by_product(&mut self, value: Value) -> Reg {
        self.wanted[value.index()] = false;
        self.result(value)
    }

    /// A wanted value, shortly before `value` in this block, that applies `op` to the same operands.
    pub fn sibling(&self, value: Value, op: Op) -> Option<Value> {
        let is_twin = |other: &Value| self.lir[*other].op == op && self.lir[*other].args == self.lir[value].args;
        self.recent(value).find(is_twin).filter(|&other| self.is_wanted(other))
    }

    /// The few values of this block just before `value`, nearest first.
    pub fn recent(&self, value: Value) -> impl Iterator<Item = Value> {
        (0..value.0)
            .rev()
            .take(8)
            .map(Value)
            .filter(|&other| self.places[other.index()].1 != 0 && self.is_in_this_block(other))
    }

    /// For the upper word of a two-word sum or difference: the lower word, and the operands of the upper one.
    pub fn carry_chain(&self, high: lir::Inst) -> Option<(Value, [Value; 2])> {
        let (partial, mut carry) = (self.sole(high.args[0]).filter(|partial| partial.op == high.op), high.args[1]);
        if self.lir[carry].op == Op::ZeroExtend {
            carry = self.lir[carry].args[0];
        }
        let [x, y, _] = self.sole(carry).filter(|test| test.op == Op::Compare(lir::Cond::Ult))?.args;
        let low = match high.op {
            Op::Add => Some(x).filter(|&sum| self.lir[sum].op == Op::Add && self.lir[sum].args[..2].contains(&y)),
            _ => self.recent(carry).find(|&low| self.lir[low].op == Op::Sub && self.lir[low].args[..2] == [x, y]),
        };
        let low = low.filter(|&low| self.is_in_this_block(low) && self.lir[low].ty == high.ty)?;
        Some((low, [partial?.args[0], partial?.args[1]]))
    }

    /// A register that is set once on entry, for a target that can reach symbols only from such a place.
    pub fn anchor(&mut self) -> Reg {
        let anchor = self.anchor.unwrap_or_else(|| self.temp(self.target.word()));
        *self.anchor.insert(anchor)
    }

    /// The bits of a constant of any type.
    pub fn constant_bits(&self, value: Value) -> Option<u128> {
        let inst = self.lir[value];
        match (inst.op, inst.ty) {
            (Op::Const, Ty::V128) => Some(self.lir.vectors[inst.imm as usize]),
            (Op::Const, ty) => Some(ty.unsigned(inst.imm).into()),
            _ => None,
        }
    }

    pub fn temp(&mut self, ty: Ty) -> Reg {
        self.out.types.push(ty);
        Reg(self.out.types.len() as u32 - 1)
    }

    fn push(&mut self, opcode: Opcode<M::Op>, ty: Ty, operands: &[Operand]) {
        let inst = self.out.inst(opcode, ty, operands, self.origin);
        self.pending.push(inst);
    }

    pub fn emit(&mut self, op: impl Into<M::Op>, ty: Ty, operands: &[Operand]) {
        self.push(Opcode::Target(op.into()), ty, operands);
    }

    /// Emits an instruction that tests the flags.
    pub fn emit_if(&mut self, flags: Flags, op: impl Into<M::Op>, ty: Ty, operands: &[Operand]) {
        let inst = self.out.inst(Opcode::Target(op.into()), ty, operands, self.origin);
        self.pending.push(Inst { flags: Some(flags), ..inst });
    }

    pub fn copy(&mut self, ty: Ty, to: Reg, from: Reg) {
        self.push(Opcode::Copy, ty, &[write(to, ty), read(from, ty)]);
    }

    /// Puts a value in a given register. This may change the flags.
    pub fn copy_value(&mut self, to: Reg, value: Value) {
        if self.lir[value].op.floats() {
            M::materialise(self, value, to);
        } else {
            let from = self.reg(value);
            self.copy(self.lir[value].ty, to, from);
        }
    }

    /// The index of a constant in the function's pool.
    pub fn pooled(&mut self, ty: Ty, bits: u128) -> u32 {
        let pool = &mut self.out.pool;
        let recent = pool.iter().rev().take(64).position(|&known| known == (ty, bits));
        if recent.is_none() {
            pool.push((ty, bits));
        }
        (pool.len() - 1 - recent.unwrap_or(0)) as u32
    }

    pub fn has_one_use(&self, value: Value) -> bool {
        self.uses[value.index()] == 1
    }

    pub fn is_in_this_block(&self, value: Value) -> bool {
        self.places[value.index()].0 == self.here.0
    }

    /// Whether a later instruction has asked for the value's register.
    pub fn is_wanted(&self, value: Value) -> bool {
        self.wanted[self.unaliased(value).index()]
    }

    /// Whether this is likely the last use of a value, so that its register can be overwritten.
    pub fn dies_here(&self, value: Value) -> bool {
        let value = self.unaliased(value);
        let depth = |block: Block| self.flow.depth[block.index()];
        self.lir[value].op.floats()
            || !self.is_wanted(value) && depth(self.places[value.index()].0) >= depth(self.here.0)
    }

    /// The instruction behind a value, if folding it into the current one saves computing it.
    pub fn sole(&self, value: Value) -> Option<lir::Inst> {
        (self.has_one_use(value) && self.is_in_this_block(value)).then(|| self.lir[value])
    }

    /// The type and address of a load that can as well be done by the current instruction.
    pub fn movable_load(&self, value: Value) -> Option<(Ty, Value)> {
        let inst = self.lir[value];
        let Op::Load(memory) = inst.op else { return None };
        (self.has_one_use(value) && self.places[value.index()] == self.here).then_some((memory, inst.args[0]))
    }

    /// Looks through negations for the comparison behind a condition, if it is worth doing here.
    pub fn comparison(&self, mut condition: Value) -> (Value, Option<lir::Inst>, bool) {
        let mut negated = false;
        while self.lir[condition].op == Op::Xor && self.lir.constant(self.lir[condition].args[1]) == Some(1) {
            (condition, negated) = (self.lir[condition].args[0], !negated);
        }
        let inst = self.lir[condition];
        let compares = matches!(inst.op, Op::Compare(_) | Op::FloatCompare(_));
        // With a constant, repeating the comparison keeps no more values alive than its result would.
        let cheap = compares && (self.is_in_this_block(condition) || self.lir[inst.args[1]].op == Op::Const);
        (condition, cheap.then_some(inst), negated)
    }
}

/// Whether a value is a view of its operand's register, where writing 32 bits of a register clears the rest and
/// floats are the first lanes of vector registers.
pub fn is_view_of_wide_register(function: &lir::Function, value: Value) -> bool {
    let inst = &function[value];
    match inst.op {
        Op::Truncate | Op::Simd(lir::Simd::FromScalar | lir::Simd::ToScalar, Ty::F32 | Ty::F64) => true,
        Op::Half => inst.ty == Ty::V128 && inst.imm == 0,
        Op::ZeroExtend => {
            use Op::*;
            let source = function[inst.args[0]].op;
            matches!(source, Add | Sub | Mul | And | Or | Xor | Shl | LShr | AShr | RotateRight | Select | ByteSwap)
                || matches!(source, Load(_) | Compare(_) | FloatCompare(_) | SignExtend(_) | UDiv | URem)
        }
        _ => false,
    }
}
