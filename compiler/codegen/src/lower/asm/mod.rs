//! Inline assembly, and how control leaves it.

mod builtin;
mod constraints;
mod float_stack;
mod operands;
mod registers;
mod rules;
mod template;

use flint_ir as ir;

use self::operands::{Argument, Statement};
use super::{Lowering, Parts, one};
use crate::error::Result;
use crate::lir::{AsmOperand, Block, Cond, Exit, Op, Ty, Value};

impl Lowering<'_> {
    pub(super) fn inline_asm(
        &mut self,
        inst: ir::Inst,
        call: &ir::Call,
        source: &ir::InlineAsm,
        landing: Option<Block>,
    ) -> Result<Parts> {
        let is_callbr = matches!(self.body[inst].op, ir::Op::CallBr(_));
        let labels: Vec<_> = if is_callbr { self.body.targets(inst).collect() } else { Vec::new() };
        let exits: Vec<_> = labels.iter().map(|_| self.b.block()).collect();
        let results = Vec::from_iter(self.leaves(self.body[inst].ty)?.into_iter().map(|leaf| leaf.0));
        let (constraints, arguments) = (String::from_utf8_lossy(&source.constraints), self.asm_arguments(inst, call)?);
        let mut statement = self.read_constraints(&constraints, &results, &arguments, &exits)?;
        statement.asm.template = self.template(&source.template, source.intel, &statement)?;
        let asm = &mut statement.asm;
        (asm.is_intel, asm.unwinds, asm.landing) = (source.intel, source.unwinds, landing);
        if let Some(link) = self.facts.calls.link_register.filter(|_| source.unwinds) {
            // The call in it overwrites the link register, which the unwinder must find saved.
            asm.clobbers.insert(link);
        }
        self.b.function.tables.makes_calls |= source.align_stack || source.unwinds;
        self.b.function.tables.has_foreign_code = true;

        let mut held = self.emit_asm(&mut statement, Op::Asm);
        if !is_callbr {
            return Ok(self.deliver_outputs(&statement, &held));
        }
        self.b.finish(Exit::Fork(exits.clone()));
        if statement.outputs.is_empty() {
            for (exit, label) in exits.into_iter().zip(labels) {
                self.b.switch_to(exit);
                let edge = self.edge(label)?;
                self.b.jump(edge, &[]);
            }
            return Ok(Parts::new());
        }
        let taken = self.join_exits(&statement, &exits, &mut held);
        // The phis on the edges may take the result.
        self.values[inst.index()] = self.deliver_outputs(&statement, &held);
        for (&label, number) in labels.iter().zip(0..).skip(1) {
            let (is_taken, edge, next) =
                (self.b.compare_imm(Cond::Eq, taken, number), self.edge(label)?, self.b.block());
            self.b.branch(is_taken, edge, next);
            self.b.switch_to(next);
        }
        let edge = self.edge(labels[0])?;
        self.b.jump(edge, &[]);
        Ok(self.values[inst.index()].clone())
    }

    fn asm_arguments(&mut self, inst: ir::Inst, call: &ir::Call) -> Result<Vec<Argument>> {
        let (attrs, mut arguments) = (self.ctx.attr_list_data(call.attrs), Vec::new());
        for (index, &arg) in self.body.call_args(inst).iter().enumerate() {
            let pointee = self.ctx.attr_type(attrs.param(index), ir::AttrKind::ElementType);
            let value = if pointee.is_some() { one(self.pointer(arg)?) } else { self.parts(arg)? };
            arguments.push(Argument { shape: self.shape(self.type_of(arg))?, value, pointee });
        }
        Ok(arguments)
    }

    /// Appends the statement, and returns what it leaves in each of its [`Statement::written`] operands.
    fn emit_asm(&mut self, statement: &mut Statement, op: Op) -> Parts {
        self.push_float_inputs(statement);
        let (scratch, tables) = (self.facts.calls.scratch_register, &mut self.b.function.tables);
        let is_in_scratch = |operand: &AsmOperand| matches!(*operand, AsmOperand::Register { fixed: Some(reg), .. } if Some(reg) == scratch);
        tables.passes_in_scratch |= statement.asm.operands.iter().any(is_in_scratch);
        tables.asms.push(statement.asm.clone());
        let asm = self.b.effect(op, Ty::I32, &[], self.b.function.tables.asms.len() as i64 - 1);
        statement.written.iter().map(|&(index, ty)| self.b.effect(Op::AsmOutput, ty, &[asm], index as i64)).collect()
    }

    /// The outputs of `callbr` must be one value on all its edges. So every exit picks them up from their registers and
    /// goes to one block, which is left current. Returns the number of the exit that was taken.
    fn join_exits(&mut self, statement: &Statement, exits: &[Block], held: &mut Parts) -> Value {
        let joined = self.b.block();
        for (&exit, number) in exits.iter().zip(0..) {
            self.b.switch_to(exit);
            let mut values = if number == 0 { held.clone() } else { Parts::new() };
            for &(index, ty) in statement.written.iter().filter(|_| number > 0) {
                values.push(match statement.asm.operands[index] {
                    AsmOperand::Register { fixed, .. } => {
                        self.receive(fixed.expect("each output has its register"), ty)
                    }
                    // The flags are defined only where the assembly runs to its end.
                    _ => self.b.zero(ty),
                });
            }
            values.push(self.b.int(Ty::I32, number));
            self.b.jump(joined, &values);
        }
        self.b.switch_to(joined);
        *held = statement.written.iter().map(|&(_, ty)| self.b.param(joined, ty)).collect();
        self.b.param(joined, Ty::I32)
    }
}
