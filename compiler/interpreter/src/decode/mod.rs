//! Turns a function's body into steps. This file has the frame, the control flow and calls.

mod intrinsics;
mod memory;
mod values;

use std::rc::Rc;

use flint_ir::{
    AttrKind, Block, Body, CastOp, Constant, ConstantKind, Context, GlobalId, Inst, Op, SideTable, Type, Value,
};
use rustc_hash::FxHashMap;

use crate::code::{
    Argument, CallSite, Clause, Code, General, LandingPad, Operand, Register, Step, SwitchTable, Target, Three,
};
use crate::machine::Machine;
use crate::shape::register_count;
use crate::{Result, Stop, fault};

/// The most registers that a function may take.
const LARGEST_FRAME: u32 = 1 << 24;

struct Decoder<'d, 'm, 's> {
    machine: &'d Machine<'m, 's>,
    ctx: &'m Context,
    body: &'m Body,
    code: Code,
    constants: FxHashMap<Constant, Register>,
    args: Vec<Register>,
    results: SideTable<Inst, Register>,
    /// The step of each label. The first labels are the blocks.
    labels: Vec<Target>,
    /// The edges that need copies for phis, each with its label.
    edges: Vec<(Block, Block, Target)>,
    /// Those of each landing pad, which any number of calls may share.
    clauses: FxHashMap<Inst, Rc<[Clause]>>,
    current: Inst,
}

pub(crate) fn decode<'m>(machine: &Machine<'m, '_>, function: GlobalId, body: &'m Body) -> Result<Code> {
    let (steps, origins, constants, params, switches, calls, generals) = Default::default();
    let code = Code { function, steps, origins, constants, params, frame_size: 0, switches, calls, generals };
    let (constants, args, results, edges, clauses) = Default::default();
    let labels = vec![0; body.block_count()];
    let mut decoder = Decoder {
        machine,
        ctx: machine.ctx,
        body,
        code,
        constants,
        args,
        results,
        labels,
        edges,
        clauses,
        current: Inst::new(0),
    };
    decoder.lay_out_frame()?;
    for block in body.blocks() {
        decoder.labels[block.index()] = decoder.code.steps.len() as Target;
        for inst in body.insts(block) {
            decoder.current = inst;
            if let Err(Stop::Fault(text)) = decoder.instruction(inst, block) {
                decoder.general(General::Fault(text));
            }
        }
    }
    for (from, to, label) in std::mem::take(&mut decoder.edges) {
        decoder.place(label);
        decoder.cross(from, to)?;
    }
    Ok(decoder.finish())
}

impl Decoder<'_, '_, '_> {
    fn lay_out_frame(&mut self) -> Result<()> {
        let body = self.body;
        for constant in body.all_insts().flat_map(|inst| body.operands(inst)).filter_map(|operand| operand.as_const()) {
            if !self.constants.contains_key(&constant) {
                self.constants.insert(constant, self.code.constants.len() as Register);
                self.code.constants.extend(self.machine.constant(constant)?);
            }
        }
        self.code.frame_size = self.code.constants.len();
        for arg in body.args() {
            let ty = body.type_of(self.ctx, arg);
            self.code.params.push(register_count(self.ctx, ty)?);
            self.temporary(ty).map(|operand| self.args.push(operand.at))?;
        }
        body.all_insts()
            .try_for_each(|inst| self.temporary(body[inst].ty).map(|operand| self.results[inst] = operand.at))
    }

    fn registers(&mut self, count: u32) -> Result<Register> {
        self.code.frame_size += count as usize;
        if self.code.frame_size > LARGEST_FRAME as usize {
            return fault(format!("a function takes more than the limit of {LARGEST_FRAME} registers"));
        }
        Ok(self.code.frame_size as Register - count)
    }

    fn temporary(&mut self, ty: Type) -> Result<Operand> {
        Ok(Operand { at: self.registers(register_count(self.ctx, ty)?)?, ty })
    }

    /// A register that holds this number from here on.
    fn immediate(&mut self, value: u64) -> Result<Register> {
        let to = self.registers(1)?;
        self.emit(Step::Set { to, low: value as u32, high: (value >> 32) as u32 });
        Ok(to)
    }

    fn operand(&self, value: Value) -> Operand {
        let at = match value {
            Value::Inst(inst) => self.results[inst],
            Value::Arg(index) => self.args[index as usize],
            Value::Const(constant) => self.constants[&constant],
            Value::Block(_) | Value::Meta(_) => 0,
        };
        Operand { at, ty: self.body.type_of(self.ctx, value) }
    }

    fn emit(&mut self, step: Step) {
        self.code.steps.push(step);
        self.code.origins.push(self.current);
    }

    fn general(&mut self, general: General) {
        self.emit(Step::General(self.code.generals.len() as u32));
        self.code.generals.push(general);
    }

    fn copy(&mut self, to: Register, from: Operand) -> Result<()> {
        (0..register_count(self.ctx, from.ty)?)
            .for_each(|offset| self.emit(Step::Copy { to: to + offset, from: from.at + offset }));
        Ok(())
    }

    fn label(&mut self) -> Target {
        self.labels.push(0);
        self.labels.len() as Target - 1
    }

    fn place(&mut self, label: Target) {
        self.labels[label as usize] = self.code.steps.len() as Target;
    }

    /// Runs the steps that `then` emits only if `condition` is set.
    fn when(&mut self, condition: Register, then: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        let (inside, after) = (self.label(), self.label());
        self.emit(Step::Branch { condition, then: inside, otherwise: after });
        self.place(inside);
        let result = then(self);
        self.place(after);
        result
    }

    /// The label that takes control from one block to another.
    fn edge(&mut self, from: Block, to: Block) -> Target {
        if self.body.phis(to).next().is_none() {
            return to.index() as Target;
        }
        let label = self.label();
        self.edges.push((from, to, label));
        label
    }

    /// Gives the phis of `to` their values, all at once, and jumps there.
    fn cross(&mut self, from: Block, to: Block) -> Result<()> {
        let body = self.body;
        let mut copies = Vec::new();
        for (phi, value) in body.phis(to).filter_map(|phi| Some((phi, body.incoming_from(phi, from)?))) {
            let mut source = self.operand(value);
            if value.as_inst().is_some_and(|inst| body[inst].op == Op::Phi && body.block_of(inst) == Some(to)) {
                let saved = self.temporary(source.ty)?;
                self.copy(saved.at, std::mem::replace(&mut source, saved))?;
            }
            copies.push((self.results[phi], source));
        }
        copies.into_iter().try_for_each(|(to, from)| self.copy(to, from))?;
        self.emit(Step::Jump(to.index() as Target));
        Ok(())
    }

    fn instruction(&mut self, inst: Inst, block: Block) -> Result<()> {
        let (op, values) = (self.body[inst].op, self.body.operands(inst));
        let (to, args): (Operand, Vec<Operand>) =
            (self.operand(inst.into()), values.iter().map(|&value| self.operand(value)).collect());
        let targets: Vec<Block> = self.body.targets(inst).collect();
        match op {
            Op::Phi | Op::LandingPad { .. } | Op::Fence(..) => {}
            Op::Ret | Op::Resume => {
                let (value, count) = args
                    .first()
                    .map_or(Ok((0, 0)), |arg| register_count(self.ctx, arg.ty).map(|count| (arg.at, count)))?;
                self.emit(if op == Op::Ret { Step::Return { value, count } } else { Step::Resume { value, count } });
            }
            Op::Br if targets.len() == 1 => self.cross(block, targets[0])?,
            Op::Br => {
                let (then, otherwise) = (self.edge(block, targets[0]), self.edge(block, targets[1]));
                self.emit(Step::Branch { condition: args[0].at, then, otherwise });
            }
            Op::Switch => self.switch(block, &args, &targets)?,
            Op::IndirectBr => {
                let cases = targets
                    .iter()
                    .map(|&target| (self.machine.block_address(self.code.function, target), self.edge(block, target)))
                    .collect();
                let invalid = self.label();
                self.table(args[0].at, cases, invalid);
                self.place(invalid);
                return fault("an indirect branch goes to none of its targets");
            }
            Op::Unreachable => return fault("unreachable code was reached"),
            Op::Call(_) | Op::Invoke(_) => {
                self.call(inst, to, targets.get(1).map(|&unwind| (block, unwind)))?;
                targets.first().map_or(Ok(()), |&normal| self.cross(block, normal))?;
            }
            Op::CallBr(_) => return fault("inline assembly cannot be interpreted"),
            Op::CleanupRet | Op::CatchRet | Op::CatchSwitch { .. } | Op::CatchPad | Op::CleanupPad => {
                return fault("funclets cannot be interpreted");
            }
            Op::Alloca { .. }
            | Op::Load(_)
            | Op::Store(_)
            | Op::Gep(_)
            | Op::CmpXchg { .. }
            | Op::AtomicRmw(..)
            | Op::VaArg => {
                self.memory_operation(op, to, &args, values)?;
            }
            Op::Cast(CastOp::SExt)
                if to.ty == Type::I64
                    && let Some(slot) = self.slot_of_distance(values[0]) =>
            {
                self.value_operation(op, to, &args)?;
                self.general(General::WidenDistance { value: to.at, slot });
            }
            _ => self.value_operation(op, to, &args)?,
        }
        Ok(())
    }

    fn table(&mut self, value: Register, mut cases: Vec<(u64, Target)>, default: Target) {
        cases.sort_unstable();
        self.emit(Step::Switch(value, self.code.switches.len() as u32));
        self.code.switches.push(SwitchTable { cases, default });
    }

    fn switch(&mut self, block: Block, args: &[Operand], targets: &[Block]) -> Result<()> {
        let cases: Vec<(Operand, Target)> = args[2..]
            .iter()
            .step_by(2)
            .zip(&targets[1..])
            .map(|(&case, &target)| (case, self.edge(block, target)))
            .collect();
        if self.ctx.bits_of(args[0].ty) <= 64 {
            let cases =
                cases.into_iter().map(|(case, target)| (self.code.constants[case.at as usize], target)).collect();
            let default = self.edge(block, targets[0]);
            return {
                self.table(args[0].at, cases, default);
                Ok(())
            };
        }
        for (case, target) in cases {
            let equal = self.temporary(Type::I1)?;
            self.lane(Op::ICmp(flint_ir::IntPredicate::Eq), equal, &[args[0], case]);
            self.when(equal.at, |decoder| {
                let _: () = decoder.emit(Step::Jump(target));
                Ok(())
            })?;
        }
        self.cross(block, targets[0])
    }

    fn call(&mut self, inst: Inst, to: Operand, unwind: Option<(Block, Block)>) -> Result<()> {
        let (ctx, body, module) = (self.ctx, self.body, self.machine.module);
        let (Some(call), callee) = (body[inst].op.call(), body.operand(inst, 0)) else { return Ok(()) };
        let values: Vec<Operand> = body.call_args(inst).iter().map(|&arg| self.operand(arg)).collect();
        let target = module.as_global(callee).map(|id| &module.globals[id]);
        if let Some(global) = target.filter(|global| global.has_reserved_name()) {
            let unknown = || fault(format!("the intrinsic '@{}' cannot be interpreted", global.name().escape_ascii()));
            return if global.intrinsic().map_or(Ok(false), |intrinsic| self.intrinsic(intrinsic, inst, to, &values))? {
                Ok(())
            } else {
                unknown()
            };
        } else if callee.as_const().is_some_and(|callee| matches!(ctx.constant(callee), ConstantKind::InlineAsm(_))) {
            return fault("inline assembly cannot be interpreted");
        }
        let lists = [Some(call.attrs), target.and_then(|global| global.function()).map(|function| function.attrs)];
        let argument = |(index, &value): (usize, &Operand)| {
            let by_value = lists
                .iter()
                .flatten()
                .find_map(|&list| ctx.attr_type(ctx.attr_list_data(list).param(index), AttrKind::ByVal));
            Ok(Argument { value, registers: register_count(ctx, value.ty)?, by_value })
        };
        let args = values.iter().enumerate().map(argument).collect::<Result<_>>()?;
        let unwind = match unwind {
            Some((from, pad)) => Some(self.landing_pad(from, pad)?),
            None => None,
        };
        let site = CallSite {
            callee: self.operand(callee).at,
            ty: call.ty,
            args,
            result: to.at,
            result_registers: register_count(ctx, to.ty)?,
            unwind,
        };
        self.emit(Step::Call(self.code.calls.len() as u32));
        self.code.calls.push(site);
        Ok(())
    }

    fn landing_pad(&mut self, from: Block, block: Block) -> Result<LandingPad> {
        let pad = self.body.first_non_phi(block).expect("a block has a terminator");
        let (cleanup, clauses) = match self.body[pad].op {
            Op::LandingPad { cleanup } => (cleanup, self.clauses_of(pad)?),
            // A funclet is entered, so that it can say that it is not supported.
            _ => (true, Rc::default()),
        };
        Ok(LandingPad {
            target: self.edge(from, block),
            result: self.results[pad],
            result_registers: register_count(self.ctx, self.body[pad].ty)?,
            cleanup,
            clauses,
        })
    }

    fn clauses_of(&mut self, pad: Inst) -> Result<Rc<[Clause]>> {
        if let Some(known) = self.clauses.get(&pad) {
            return Ok(Rc::clone(known));
        }
        let mut clauses = Vec::new();
        for constant in self.body.operands(pad).iter().filter_map(|clause| clause.as_const()) {
            let types = self.machine.constant(constant)?;
            if self.ctx.is_aggregate(self.ctx.constant_type(constant)) {
                clauses.push(Clause::Filter(types));
            } else {
                clauses.push(Clause::Catch(types.first().copied().unwrap_or(0)));
            }
        }
        Ok(Rc::clone(self.clauses.entry(pad).or_insert(clauses.into())))
    }

    /// Replaces labels with the indices of steps.
    fn finish(mut self) -> Code {
        let resolve = |target: &mut Target| *target = self.labels[*target as usize];
        for step in &mut self.code.steps {
            match step {
                Step::Jump(target) => resolve(target),
                Step::Branch { then, otherwise, .. } => [then, otherwise].into_iter().for_each(resolve),
                _ => {}
            }
        }
        for table in &mut self.code.switches {
            table.cases.iter_mut().map(|case| &mut case.1).chain([&mut table.default]).for_each(resolve);
        }
        self.code
            .calls
            .iter_mut()
            .filter_map(|call| call.unwind.as_mut())
            .for_each(|unwind| resolve(&mut unwind.target));
        self.code
    }
}

fn three(to: Register, a: Register, b: Register, bits: u64) -> Three {
    Three { to, a, b, bits: bits as u8 }
}
