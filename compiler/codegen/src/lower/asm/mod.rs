//! Inline assembly: its operands, and how control leaves it.

mod constraints;
mod template;

use flint_ir as ir;

use super::memory::Access;
use super::{Lowering, Parts, Scalar, Shape};
use crate::error::{Error, Result, unsupported};
use crate::lir::{Asm, AsmOperand, Block, Exit, Op, Ty, Value};
use crate::machine::Constraint;
use crate::mir::{RegSet, Role};

/// An access through the pointer of an indirect operand, about whose alignment nothing is said.
const THROUGH_POINTER: Access = Access { align: 1, volatile: false };

/// An output in a register, which becomes a result or is stored through a pointer.
struct Output {
    operand: usize,
    shape: Shape,
    ty: Ty,
    address: Option<Value>,
}

/// What the program gives for one constraint. A direct output has no value yet.
struct Given {
    shape: Shape,
    value: Parts,
    address: Option<Value>,
}

/// One use of inline assembly, while its constraints are being read.
struct Statement {
    asm: Asm,
    outputs: Vec<Output>,
    /// The operands that must be in one of a few registers.
    classes: Vec<(usize, RegSet)>,
    /// The operands that are in the second byte of their register.
    high_bytes: Vec<usize>,
}

fn mismatch(entry: &str) -> Error {
    Error::new(format!("the inline assembly constraint '{entry}' does not fit its operand"))
}

/// Splits a constraint such as `=&r` into its marks and its codes.
fn split_marks(entry: &str) -> (&str, &str) {
    entry.split_at(entry.len() - entry.trim_start_matches(['~', '=', '&', '*', '%', '!']).len())
}

/// The output that an input shares its register with.
fn tied_output(codes: &str) -> Option<usize> {
    codes.split('|').next()?.parse().ok()
}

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
        let Statement { mut asm, outputs, mut classes, high_bytes } =
            self.read_constraints(inst, call, source, &exits)?;
        if is_callbr && !outputs.is_empty() {
            return unsupported("callbr with outputs");
        }
        constraints::choose_registers(&mut asm, &mut classes)?;
        self.place_high_bytes(&mut asm, &high_bytes);
        constraints::check_inputs(&asm)?;
        asm.template = self.template(source, &asm.operands, &high_bytes)?;
        asm.landing = landing;
        if let Some(link) = self.facts.calls.link_register.filter(|_| source.unwinds) {
            // The call in it overwrites the link register, which the unwinder must find saved.
            asm.clobbers.insert(link);
        }

        let (scratch, tables) = (self.facts.calls.scratch_register, &mut self.b.function.tables);
        let is_in_scratch = |operand: &AsmOperand| matches!(*operand, AsmOperand::Register { fixed: Some(reg), .. } if Some(reg) == scratch);
        tables.passes_in_scratch |= asm.operands.iter().any(is_in_scratch);
        tables.makes_calls |= source.align_stack || source.unwinds;
        tables.asms.push(asm);
        self.b.effect(Op::Asm, Ty::I32, &[], self.b.function.tables.asms.len() as i64 - 1);
        let parts = self.read_outputs(&outputs, &high_bytes);
        if is_callbr {
            self.b.finish(Exit::Fork(exits.clone()));
            for (exit, label) in exits.into_iter().zip(labels) {
                self.b.switch_to(exit);
                let edge = self.edge(label)?;
                self.b.jump(edge, &[]);
            }
        }
        Ok(parts)
    }

    fn read_constraints(
        &mut self,
        inst: ir::Inst,
        call: &ir::Call,
        source: &ir::InlineAsm,
        exits: &[Block],
    ) -> Result<Statement> {
        let asm = Asm {
            template: Vec::new(),
            operands: Vec::new(),
            clobbers: RegSet::default(),
            unwinds: source.unwinds,
            landing: None,
            saves_frame_pointer: false,
        };
        let mut statement = Statement { asm, outputs: Vec::new(), classes: Vec::new(), high_bytes: Vec::new() };
        let attrs = self.ctx.attr_list_data(call.attrs);
        let mut args = self.body.call_args(inst).iter().copied().enumerate();
        let mut results = self.leaves(self.body[inst].ty)?.into_iter().map(|leaf| leaf.0);
        let mut unused_exits = exits.iter().skip(1);

        for entry in String::from_utf8_lossy(&source.constraints).split(',').filter(|entry| !entry.is_empty()) {
            let (marks, codes) = split_marks(entry);
            let choices = self.choices(codes);
            if marks.contains('~') {
                // Other clobbers name memory, flags and registers in which nothing is ever kept.
                match choices[..] {
                    [Constraint::Fixed(reg) | Constraint::HighByte(reg)] => statement.asm.clobbers.insert(reg),
                    [Constraint::Overlaps(regs)] => statement.asm.clobbers.0 |= regs.0,
                    _ => {}
                }
                continue;
            }
            let operand = if marks.contains('!') {
                AsmOperand::Label(*unused_exits.next().ok_or_else(|| mismatch(entry))?)
            } else if choices.is_empty() && tied_output(codes).is_none() {
                return unsupported(format_args!("the inline assembly constraint '{entry}'"));
            } else if marks.contains('=') && !marks.contains('*') {
                let shape = results.next().ok_or_else(|| mismatch(entry))?;
                self.asm_operand(&mut statement, entry, &choices, Given { shape, value: Parts::new(), address: None })?
            } else {
                let (index, arg) = args.next().ok_or_else(|| mismatch(entry))?;
                let pointee =
                    self.ctx.attr_type(attrs.param(index), ir::AttrKind::ElementType).filter(|_| marks.contains('*'));
                let points_at_operand = |choice: &Constraint| match choice {
                    Constraint::Memory => marks.contains('*'),
                    Constraint::Address => true,
                    _ => false,
                };
                if choices.iter().any(points_at_operand) {
                    AsmOperand::Memory(self.pointer(arg)?)
                } else {
                    let given = self.given(arg, pointee, marks.contains('='))?;
                    self.asm_operand(&mut statement, entry, &choices, given)?
                }
            };
            statement.asm.operands.push(operand);
        }
        Ok(statement)
    }

    /// An argument, or the `pointee` behind it.
    fn given(&mut self, arg: ir::Value, pointee: Option<ir::Type>, is_output: bool) -> Result<Given> {
        let Some(pointee) = pointee else {
            return Ok(Given { shape: self.shape(self.type_of(arg))?, value: self.parts(arg)?, address: None });
        };
        let (shape, address) = (self.shape(pointee)?, self.pointer(arg)?);
        let value = if is_output { Parts::new() } else { self.load_shape(shape, address, THROUGH_POINTER) };
        Ok(Given { shape, value, address: Some(address) })
    }

    /// Makes the next operand an immediate if it can be, else a register, else a copy in memory.
    fn asm_operand(
        &mut self,
        statement: &mut Statement,
        entry: &str,
        choices: &[Constraint],
        given: Given,
    ) -> Result<AsmOperand> {
        let (Given { shape, value, address }, (marks, codes)) = (given, split_marks(entry));
        let (index, is_output) = (statement.asm.operands.len(), marks.contains('='));
        if let Some(output) = tied_output(codes) {
            let Some(AsmOperand::Register { input, role, ty, .. }) = statement.asm.operands.get_mut(output) else {
                return Err(mismatch(entry));
            };
            *input = Some(self.fit_register(shape, &value, *ty).ok_or_else(|| mismatch(entry))?);
            *role = Role::Modify;
            return Ok(AsmOperand::Same(output));
        }
        if let Some(constant) = self.asm_constant(shape, &value, choices) {
            return Ok(constant);
        }
        let Some((choice, ty)) = self.register_for(shape, choices) else {
            if is_output || !choices.iter().any(|choice| matches!(choice, Constraint::Memory)) {
                return Err(mismatch(entry));
            }
            let slot = self.aligned_slot(shape.bits().div_ceil(8).into(), self.target.stack_align());
            self.store_shape(shape, slot, super::memory::ALIGNED, &value);
            return Ok(AsmOperand::Memory(slot));
        };
        let mut fixed = None;
        match choice {
            Constraint::Fixed(reg) => fixed = Some(reg),
            Constraint::HighByte(reg) => {
                fixed = Some(reg);
                statement.high_bytes.push(index);
            }
            Constraint::Among(class) => statement.classes.push((index, class)),
            _ => {}
        }
        if is_output {
            statement.outputs.push(Output { operand: index, shape, ty, address });
            let role = if marks.contains('&') { Role::EarlyWrite } else { Role::Write };
            return Ok(AsmOperand::Register { input: None, role, ty, fixed });
        }
        let input = self.fit_register(shape, &value, ty).ok_or_else(|| mismatch(entry))?;
        Ok(AsmOperand::Register { input: Some(input), role: Role::Read, ty, fixed })
    }

    fn read_outputs(&mut self, outputs: &[Output], high_bytes: &[usize]) -> Parts {
        let read = |output: &Output| self.b.effect(Op::AsmOutput, output.ty.widened(), &[], output.operand as i64);
        let (values, mut parts): (Parts, _) = (outputs.iter().map(read).collect(), Parts::new());
        for (output, mut value) in outputs.iter().zip(values) {
            if high_bytes.contains(&output.operand) {
                value = self.b.lshr_imm(value, 8);
            }
            let held = register_shape(output.ty, output.shape);
            let value = match output.shape.element {
                Scalar::Int(bits) if output.shape.len == 1 && output.ty.is_int() => {
                    self.int_cast(&[value], output.ty.widened().bits(), bits, false)
                }
                _ => self.bitcast(held, output.shape, &[value]),
            };
            match output.address {
                Some(address) => self.store_shape(output.shape, address, THROUGH_POINTER, &value),
                None => parts.extend(value),
            }
        }
        parts
    }

    fn fit_register(&mut self, shape: Shape, value: &[Value], ty: Ty) -> Option<Value> {
        if ty.is_int() {
            let bits = self.bits_of(shape, value);
            return Some(self.b.resize(bits[0], ty.widened()));
        }
        (shape.bits() == ty.bits()).then(|| self.bitcast(shape, register_shape(ty, shape), value)[0])
    }
}

/// The shape of what a register of type `ty` holds of a value.
fn register_shape(ty: Ty, value: Shape) -> Shape {
    match ty {
        Ty::F32 => Scalar::Float(ir::FloatKind::Float).into(),
        Ty::F64 => Scalar::Float(ir::FloatKind::Double).into(),
        Ty::V128 => Shape { element: Scalar::Int(64), len: 2, is_vector: true, lane: Some(Ty::I64) },
        _ => Scalar::Int(value.bits()).into(),
    }
}
