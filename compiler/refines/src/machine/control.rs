//! Runs a function's blocks.

use flint_ir::{AttrKind, Block, Body, GlobalId, Inst, MdKind, Op, Value};
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::{Frame, Machine};
use crate::hints::label;
use crate::memory::Life;
use crate::stop::{Doubt, Step, Stop};
use crate::value::{Lane, Lanes};

/// How deeply calls of defined functions may nest.
const MOST_FRAMES: usize = 12;
const MOST_COVERAGE: usize = 256;

enum Next {
    Block(Block),
    Return(Lanes),
}

impl<'a> Machine<'a, '_> {
    /// Runs a defined function, holding it to its attributes.
    pub fn run_function(&mut self, id: GlobalId, mut arguments: Vec<Lanes>) -> Step<Lanes> {
        let global = &self.module.globals[id];
        let function = global.function().expect("only functions are run");
        let body = function.body.as_deref().expect("only definitions are run");
        let attrs = self.ctx.attr_list_data(function.attrs);
        let (result_type, parameters, _) = self.ctx.signature(global.value_type);
        if self.limits.len() >= MOST_FRAMES {
            return Err(Stop::OutOfBudget);
        }
        self.spend(body.inst_count() / 32)?;
        for (position, (lanes, &ty)) in arguments.iter_mut().zip(parameters).enumerate() {
            self.keep_promises(lanes, ty, attrs.param(position))?;
        }
        self.enter_limits(attrs, &arguments);
        let outer_attrs = std::mem::replace(&mut self.function_attrs, attrs.function);
        let outer_scopes = self.aliasing.enter_function();
        let values = vec![Lanes::new(); body.inst_count()];
        let mut frame = Frame { function: id, body, attrs, arguments, values, stack: Vec::new(), exception: 0 };
        let outcome = self.run_blocks(&mut frame);
        self.aliasing.leave_function(outer_scopes);
        self.function_attrs = outer_attrs;
        self.limits.pop();
        if matches!(outcome, Ok(_) | Err(Stop::Unwinding)) {
            for &object in &frame.stack {
                self.object(object).life = Life::Freed;
            }
        }
        let has = |kind| self.ctx.has_attr(attrs.function, kind);
        let mut result = match outcome {
            Ok(_) if has(AttrKind::NoReturn) => return Err(Stop::Undefined("a return from a noreturn function")),
            Err(Stop::Unwinding) if has(AttrKind::NoUnwind) => return Err(Stop::Undefined("unwinding under nounwind")),
            Err(Stop::Halted) if has(AttrKind::WillReturn) => {
                return Err(Stop::Undefined("no return under willreturn"));
            }
            outcome => outcome?,
        };
        self.check_returned(&frame, &result)?;
        self.keep_promises(&mut result, result_type, attrs.ret)?;
        Ok(result)
    }

    fn run_blocks(&mut self, frame: &mut Frame<'a>) -> Step<Lanes> {
        let first_fuel = self.fuel;
        let mut block = frame.body.entry();
        loop {
            match self.run_block(frame, block) {
                Ok(Next::Block(next)) => {
                    self.take_edge(frame, block, next)?;
                    block = next;
                }
                Ok(Next::Return(lanes)) => return Ok(lanes),
                Err(Stop::OutOfBudget) if self.is_endless(frame, block, first_fuel) => return Err(Stop::Endless),
                Err(stop) => return Err(stop),
            }
        }
    }

    pub(super) fn cover(&mut self, feature: u32) {
        if self.limits.len() == 1 && self.notes.coverage.len() < MOST_COVERAGE {
            self.notes.coverage.push(feature);
        }
    }

    fn run_block(&mut self, frame: &mut Frame<'a>, block: Block) -> Step<Next> {
        let body = frame.body;
        self.cover(block.index() as u32 * 4);
        let mut inst = body.first_non_phi(block).expect("a verified block has a terminator");
        loop {
            self.site.function = frame.function;
            self.site.inst = inst;
            self.spend(1)?;
            if body[inst].op.is_terminator() {
                return self.terminator(frame, inst);
            }
            let result = self.instruction(frame, inst)?;
            self.define(frame, inst, result)?;
            inst = body.next_inst(inst).expect("a verified block has a terminator");
        }
    }

    fn define(&mut self, frame: &mut Frame<'a>, inst: Inst, lanes: Lanes) -> Step<()> {
        self.spend(lanes.len() / 2)?;
        if let Some(log) = &mut self.notes.log
            && self.limits.len() == 1
        {
            log.push((inst, lanes.clone()));
        }
        frame.values[inst.index()] = lanes;
        Ok(())
    }

    /// Gives the phis of `to` their values, all at once.
    fn take_edge(&mut self, frame: &mut Frame<'a>, from: Block, to: Block) -> Step<()> {
        let body = frame.body;
        let mut incoming = SmallVec::<[(Inst, Lanes); 4]>::new();
        for phi in body.phis(to) {
            self.spend(1 + body.operands(phi).len() / 32)?;
            let value = body.incoming_from(phi, from).expect("a verified phi has a value for each predecessor");
            let mut lanes = self.operand(frame, value)?;
            self.apply_fast_math(&mut lanes, body[phi].ty, body[phi].flags)?;
            incoming.push((phi, lanes));
        }
        for (phi, lanes) in incoming {
            self.define(frame, phi, lanes)?;
        }
        Ok(())
    }

    fn terminator(&mut self, frame: &mut Frame<'a>, inst: Inst) -> Step<Next> {
        let body = frame.body;
        let operands = body.operands(inst);
        let go = |value: Value| Ok(Next::Block(value.as_block().expect("the verifier checked the branch")));
        match (body[inst].op, operands) {
            (Op::Ret, []) => Ok(Next::Return(Lanes::new())),
            (Op::Ret, &[value]) => Ok(Next::Return(self.operand(frame, value)?)),
            (Op::Br, &[target]) | (Op::CatchRet | Op::CleanupRet, &[_, target]) => go(target),
            (Op::Br, &[condition, then, otherwise]) => {
                let condition = self.operand(frame, condition)?;
                go(if self.decisive(&condition[0], "a branch on poison or undef")?.is_one() { then } else { otherwise })
            }
            (Op::Switch, _) => self.switch(frame, inst),
            (Op::IndirectBr, _) => {
                self.doubt(Doubt::Other("the address of a block"));
                if let Lane::Pointer(pointer) = self.operand(frame, operands[0])?[0]
                    && let Some(block) = body.targets(inst).find(|&block| label(body, block) == pointer.object)
                {
                    return Ok(Next::Block(block));
                }
                Err(Stop::Undefined("an indirectbr to a block that it does not list"))
            }
            (Op::Invoke(_), &[.., normal, unwind]) => match self.call(frame, inst) {
                Ok(result) => {
                    self.define(frame, inst, result)?;
                    go(normal)
                }
                Err(Stop::Unwinding) => {
                    frame.exception = self.events_so_far();
                    go(unwind)
                }
                Err(stop) => Err(stop),
            },
            (Op::CallBr(_), _) => {
                let result = self.call(frame, inst)?;
                self.define(frame, inst, result)?;
                let mut rng = self.world.rng(("callbr", self.events_so_far()));
                let targets: Vec<Block> = body.targets(inst).collect();
                Ok(Next::Block(targets[rng.usize(..targets.len())]))
            }
            (Op::CatchSwitch { unwinds }, _) => {
                self.doubt(Doubt::Other("which handler catches an exception"));
                self.define(frame, inst, smallvec::smallvec![Lane::int(flint_ir::Int::zero(64))])?;
                go(operands[1 + usize::from(unwinds)])
            }
            (Op::Resume | Op::CleanupRet, _) => Err(Stop::Unwinding),
            (Op::Unreachable, _) => Err(Stop::Undefined("unreachable")),
            (op, _) => unreachable!("the verifier checked the operands of {}", op.name()),
        }
    }

    fn switch(&mut self, frame: &Frame<'a>, inst: Inst) -> Step<Next> {
        let body = frame.body;
        self.spend(body.operands(inst).len() / 32)?;
        let value = self.operand(frame, body.operand(inst, 0))?;
        let value = self.decisive(&value[0], "a switch on poison or undef")?;
        for (case, block) in body.cases(inst) {
            if self.ctx.as_int(case) == Some(&value) {
                return Ok(Next::Block(block));
            }
        }
        Ok(Next::Block(body.operand(inst, 1).as_block().expect("a switch has a default")))
    }

    /// Whether a run that is out of fuel in `block` would surely go on for ever, and may.
    fn is_endless(&self, frame: &Frame<'a>, block: Block, first_fuel: u32) -> bool {
        let has = |kind| self.ctx.has_attr(frame.attrs.function, kind);
        let has_settled = self.fuel_at_last_write > first_fuel / 2;
        self.limits.len() == 1
            && self.fuel == 0
            && has_settled
            && !has(AttrKind::MustProgress)
            && !has(AttrKind::WillReturn)
            && repeats_for_ever(frame.body, block)
    }
}

/// Whether every path from `start` stays in a loop that carries no value from one round to the next.
fn repeats_for_ever(body: &Body, start: Block) -> bool {
    let mut seen = FxHashSet::from_iter([start]);
    let mut pending = vec![start];
    while let Some(block) = pending.pop() {
        let end = body.terminator(block).expect("a verified block has a terminator");
        let is_plain_branch = body[end].op == Op::Br && body.attachment(end, MdKind::LOOP).is_none();
        if !is_plain_branch || body.phis(block).next().is_some() {
            return false;
        }
        pending.extend(body.successors(block).filter(|&next| seen.insert(next)));
    }
    true
}
