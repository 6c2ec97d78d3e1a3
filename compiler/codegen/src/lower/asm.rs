//! Inline assembly: its constraints and its template.

use flint_ir as ir;

use super::memory::ALIGNED;
use super::{Lowering, Parts, Scalar, Shape};
use crate::error::{Error, Result, unsupported};
use crate::lir::{Asm, AsmOperand, AsmPiece, Exit, Op, Ty, Value};
use crate::machine::Constraint;
use crate::mir::{Reg, RegSet, Role};

/// An output in a register, which becomes a result or is stored through a pointer.
struct Output {
    operand: usize,
    shape: Shape,
    ty: Ty,
    address: Option<Value>,
}

impl Lowering<'_> {
    pub(super) fn inline_asm(&mut self, inst: ir::Inst, call: &ir::Call, source: &ir::InlineAsm) -> Result<Parts> {
        let mut asm = Asm { template: Vec::new(), operands: Vec::new(), clobbers: RegSet::default() };
        let (attrs, mut outputs) = (self.ctx.attr_list_data(call.attrs), Vec::<Output>::new());
        let mut args = self.body.call_args(inst).iter().copied().enumerate();
        let mut results = self.leaves(self.body[inst].ty)?.into_iter().map(|leaf| leaf.0);
        let labels: Vec<_> = self.body.targets(inst).filter(|_| self.body[inst].op.is_terminator()).collect();
        let mut exits: Vec<_> = labels.iter().map(|_| self.b.block()).collect();
        let mut unused_exits = exits.iter().skip(1);

        for entry in String::from_utf8_lossy(&source.constraints).split(',').filter(|entry| !entry.is_empty()) {
            let codes = entry.trim_start_matches(['~', '=', '&', '*', '%', '!']);
            let marks = &entry[..entry.len() - codes.len()];
            let mismatch = || Error::new(format!("the inline assembly constraint '{entry}' does not fit its operand"));
            if marks.contains('~') {
                // Other clobbers name memory, flags and registers in which nothing is ever kept.
                match self.choices(codes)[..] {
                    [Constraint::Fixed(reg)] => asm.clobbers.insert(reg),
                    [Constraint::Overlaps(regs)] => asm.clobbers.0 |= regs.0,
                    _ => {}
                }
                continue;
            }
            if marks.contains('!') {
                asm.operands.push(AsmOperand::Label(*unused_exits.next().ok_or_else(mismatch)?));
                continue;
            }
            let (is_output, is_indirect) = (marks.contains('='), marks.contains('*'));
            let (choices, tied) =
                (self.choices(codes), codes.split('|').next().and_then(|first| first.parse::<usize>().ok()));
            if choices.is_empty() && tied.is_none() {
                return unsupported(format_args!("the inline assembly constraint '{entry}'"));
            }
            let (shape, value, address) = if is_output && !is_indirect {
                (results.next().ok_or_else(mismatch)?, Parts::new(), None)
            } else {
                let (index, arg) = args.next().ok_or_else(mismatch)?;
                if is_indirect && choices.contains(&Constraint::Memory) {
                    asm.operands.push(AsmOperand::Memory(self.pointer(arg)?));
                    continue;
                }
                match self.ctx.attr_type(attrs.param(index), ir::AttrKind::ElementType).filter(|_| is_indirect) {
                    Some(pointee) => {
                        let (shape, address) = (self.shape(pointee)?, self.pointer(arg)?);
                        (shape, self.load_shape(shape, address, ALIGNED), Some(address))
                    }
                    None => (self.shape(self.type_of(arg))?, self.parts(arg)?, None),
                }
            };
            let constant =
                (value.len() == 1 && choices.contains(&Constraint::Constant)).then(|| self.asm_constant(value[0]));
            let operand = match (tied, self.register_for(shape, &choices)) {
                (Some(output), _) => {
                    let Some(AsmOperand::Register { input, role, ty, .. }) = asm.operands.get_mut(output) else {
                        return Err(mismatch());
                    };
                    (*input, *role) = (Some(self.fit_register(shape, &value, *ty).ok_or_else(mismatch)?), Role::Modify);
                    AsmOperand::Same(output)
                }
                _ if let Some(constant) = constant.flatten().filter(|_| !is_output) => constant,
                (_, Some((ty, fixed))) if is_output => {
                    outputs.push(Output { operand: asm.operands.len(), shape, ty, address });
                    AsmOperand::Register {
                        input: None,
                        role: if marks.contains('&') { Role::EarlyWrite } else { Role::Write },
                        ty,
                        fixed,
                    }
                }
                (_, Some((ty, fixed))) => {
                    let input = Some(self.fit_register(shape, &value, ty).ok_or_else(mismatch)?);
                    AsmOperand::Register { input, role: Role::Read, ty, fixed }
                }
                _ if !is_output && choices.contains(&Constraint::Memory) => {
                    let slot = self.b.slot(shape.bits().div_ceil(8).into(), self.target.stack_align());
                    self.store_shape(shape, slot, ALIGNED, &value);
                    AsmOperand::Memory(slot)
                }
                _ => return Err(mismatch()),
            };
            asm.operands.push(operand);
        }
        asm.template = self.template(source, &asm.operands)?;
        let tables = &mut self.b.function.tables;
        tables.makes_calls |= source.align_stack;
        tables.asms.push(asm);
        self.b.effect(Op::Asm, Ty::I32, &[], self.b.function.tables.asms.len() as i64 - 1);
        if !exits.is_empty() && !outputs.is_empty() {
            return unsupported("callbr with outputs");
        }
        let parts = self.read_outputs(&outputs);
        if matches!(self.body[inst].op, ir::Op::CallBr(_)) {
            self.b.finish(Exit::Fork(exits.clone()));
            for (exit, label) in exits.drain(..).zip(labels) {
                self.b.switch_to(exit);
                let edge = self.edge(label)?;
                self.b.jump(edge, &[]);
            }
        }
        Ok(parts)
    }

    /// A number, or a symbol and an offset.
    fn asm_constant(&self, value: Value) -> Option<AsmOperand> {
        let inst = self.b.function[value];
        let (inst, offset) = match inst.op {
            Op::Add => (self.b.function[inst.args[0]], self.b.constant(inst.args[1])?),
            _ => (inst, 0),
        };
        match inst.op {
            Op::Const if inst.ty != Ty::V128 => Some(AsmOperand::Number(inst.imm)),
            Op::Symbol(symbol) | Op::Got(symbol) => {
                Some(AsmOperand::Symbol(symbol, inst.imm.checked_add(offset)?.try_into().ok()?))
            }
            _ => None,
        }
    }

    fn read_outputs(&mut self, outputs: &[Output]) -> Parts {
        let read = |output: &Output| self.b.effect(Op::AsmOutput, output.ty.widened(), &[], output.operand as i64);
        let (values, mut parts): (Parts, _) = (outputs.iter().map(read).collect(), Parts::new());
        for (output, value) in outputs.iter().zip(values) {
            let held = register_shape(output.ty, output.shape);
            let value = match output.shape.element {
                Scalar::Int(bits) if output.shape.len == 1 && output.ty.is_int() => {
                    self.int_cast(&[value], output.ty.widened().bits(), bits, false)
                }
                _ => self.bitcast(held, output.shape, &[value]),
            };
            match output.address {
                Some(address) => self.store_shape(output.shape, address, ALIGNED, &value),
                None => parts.extend(value),
            }
        }
        parts
    }

    /// What each code of a constraint allows, leaving out those that this target lacks.
    fn choices(&self, codes: &str) -> Vec<Constraint> {
        if let Some(name) = codes.strip_prefix('{').and_then(|rest| rest.split('}').next()) {
            return self.convention.named_register(&name.to_ascii_lowercase()).into_iter().collect();
        }
        let choices = |letter: u8| match letter {
            b'm' | b'o' | b'V' => vec![Constraint::Memory],
            b'i' | b'n' | b's' => vec![Constraint::Constant],
            b'g' | b'X' => vec![Constraint::Constant, Constraint::IntRegister, Constraint::Memory],
            _ => self.convention.constraint(letter).into_iter().collect(),
        };
        codes.bytes().take_while(|&letter| letter != b'^').flat_map(choices).collect()
    }

    /// The first kind of register allowed that can hold a value: the type it is held as, and the register if fixed.
    fn register_for(&self, shape: Shape, choices: &[Constraint]) -> Option<(Ty, Option<Reg>)> {
        choices.iter().find_map(|choice| {
            let (is_float, fixed) = match *choice {
                Constraint::IntRegister => (false, None),
                Constraint::FloatRegister => (true, None),
                Constraint::Fixed(reg) => (reg.is_float(), Some(reg)),
                Constraint::Overlaps(_) | Constraint::Memory | Constraint::Constant => return None,
            };
            let ty = match (is_float, shape.bits()) {
                (false, bits) if bits <= self.word.bits() => Ty::int(bits),
                (true, 32) => Ty::F32,
                (true, 64) => Ty::F64,
                (true, 128) if !self.is_arm() => Ty::V128,
                _ => return None,
            };
            Some((ty, fixed))
        })
    }

    fn fit_register(&mut self, shape: Shape, value: &[Value], ty: Ty) -> Option<Value> {
        if ty.is_int() {
            let bits = self.bits_of(shape, value);
            return Some(self.b.resize(bits[0], ty.widened()));
        }
        (shape.bits() == ty.bits()).then(|| self.bitcast(shape, register_shape(ty, shape), value)[0])
    }

    fn template(&self, source: &ir::InlineAsm, operands: &[AsmOperand]) -> Result<Vec<AsmPiece>> {
        if source.intel {
            return unsupported("inline assembly in Intel syntax");
        }
        let text = String::from_utf8_lossy(&source.template);
        let malformed =
            || Error::new(format!("bad operand reference in the inline assembly \"{}\"", text.escape_default()));
        // In `$(a$|b$)`, the first alternative is for AT&T syntax.
        let (mut pieces, mut rest, mut skipping) = (Vec::new(), &*text, false);
        while !rest.is_empty() {
            let (piece, length) = match rest.as_bytes() {
                [b'$', b'$', ..] => (Some(AsmPiece::Text("$".into())), 2),
                [b'$', mark @ (b'(' | b'|' | b')'), ..] => {
                    skipping = *mark == b'|';
                    (None, 2)
                }
                [b'$', next, ..] => {
                    let digits = rest[1..].bytes().take_while(u8::is_ascii_digit).count();
                    let length = if *next == b'{' { rest.find('}').ok_or_else(malformed)? + 1 } else { digits + 1 };
                    let reference = rest[1..length].trim_matches(['{', '}']);
                    let piece = match reference.split_once(':').unwrap_or((reference, "")) {
                        ("", "uid") => {
                            AsmPiece::Text((self.id.index() << 20 | self.b.function.tables.asms.len()).to_string())
                        }
                        ("", "private") => AsmPiece::Text(self.target.private_prefix().into()),
                        ("", "comment") => AsmPiece::Text(if self.is_arm() { "@" } else { "#" }.into()),
                        (number, modifier) => {
                            let index =
                                number.parse().ok().filter(|&index| index < operands.len()).ok_or_else(malformed)?;
                            let index = if let AsmOperand::Same(output) = operands[index] { output } else { index };
                            AsmPiece::Operand { index, modifier: modifier.chars().next() }
                        }
                    };
                    (Some(piece), length)
                }
                [b'$'] => return Err(malformed()),
                _ => {
                    let length = rest.find('$').unwrap_or(rest.len());
                    (Some(AsmPiece::Text(rest[..length].into())), length)
                }
            };
            pieces.extend(piece.filter(|_| !skipping));
            rest = &rest[length..];
        }
        Ok(pieces)
    }
}

/// The shape of what a register of type `ty` holds of a value.
fn register_shape(ty: Ty, value: Shape) -> Shape {
    match ty {
        Ty::F32 => Scalar::Float(ir::FloatKind::Float).into(),
        Ty::F64 => Scalar::Float(ir::FloatKind::Double).into(),
        Ty::V128 => Shape { element: Scalar::Int(64), len: 2, lane: Some(Ty::I64) },
        _ => Scalar::Int(value.bits()).into(),
    }
}
