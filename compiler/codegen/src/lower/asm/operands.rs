//! Matches the constraints of inline assembly with its arguments and results.

use flint_ir as ir;

use super::float_stack::FloatStack;
use super::registers::{self, Class, Holding};
use crate::error::{Error, Result, unsupported};
use crate::lir::{Asm, AsmOperand, Block, Ty, Value};
use crate::lower::memory::{ALIGNED, Access};
use crate::lower::{Lowering, Parts, Scalar, Shape};
use crate::machine::Constraint;
use crate::mir::{RegSet, Role};

/// An access through the pointer of an indirect operand, about whose alignment nothing is said.
const THROUGH_POINTER: Access = Access { align: 1, volatile: false };

/// A value that the program passes.
#[derive(Clone)]
pub struct Argument {
    pub shape: Shape,
    pub value: Parts,
    /// What it points at, if it is for an indirect operand.
    pub pointee: Option<ir::Type>,
}

/// What a constraint is for.
#[derive(Clone, Copy)]
enum Subject<'a> {
    Label(Block),
    Result(Shape),
    /// An output that nobody reads.
    Scratch,
    Argument(&'a Argument),
}

/// One constraint that is no clobber, such as `=&r`.
#[derive(Clone, Copy)]
struct Entry<'a> {
    text: &'a str,
    marks: &'a str,
    codes: &'a str,
    subject: Subject<'a>,
}

/// Where the assembly leaves an output.
#[derive(Clone, Copy)]
enum Source {
    /// In the operands of [`Statement::written`] from this place on.
    Registers(usize, Holding),
    Slot(Value),
    FloatStack(usize),
}

/// An output, which becomes a result or is stored through a pointer.
pub struct Output {
    source: Source,
    shape: Shape,
    address: Option<Value>,
    is_high_byte: bool,
}

/// One use of inline assembly. Its operands are one for each constraint, and then the upper halves of pairs.
#[derive(Default)]
pub struct Statement {
    pub asm: Asm,
    pub outputs: Vec<Output>,
    /// The operands that are read afterwards, and as what.
    pub written: Vec<(usize, Ty)>,
    /// The operands that must be in one of a few registers.
    classes: Vec<Class>,
    /// The operands that are in the second byte of their register.
    pub high_bytes: Vec<usize>,
    /// The operands that take two registers, each with the operand for the upper one.
    pairs: Vec<(usize, usize)>,
    pub float_stack: FloatStack,
}

impl Statement {
    pub fn upper_half(&self, index: usize) -> Option<usize> {
        self.pairs.iter().find(|pair| pair.0 == index).map(|pair| pair.1)
    }
}

impl Entry<'_> {
    fn is_output(self) -> bool {
        self.marks.contains('=')
    }

    fn is_indirect(self) -> bool {
        self.marks.contains('*')
    }

    /// The output that an input shares its place with.
    fn tied_output(self) -> Option<usize> {
        self.codes.parse().ok()
    }

    /// The same with only one of the alternatives of `r|m`.
    fn alternative(self, number: usize) -> Self {
        let mut alternatives = self.codes.split('|');
        let codes = alternatives.clone().nth(number).or(alternatives.next()).unwrap_or_default();
        Entry { codes, ..self }
    }

    fn mismatch(self) -> Error {
        mismatch(self.text)
    }
}

fn mismatch(text: &str) -> Error {
    Error::new(format!("the inline assembly constraint '{text}' does not fit its operand"))
}

impl Lowering<'_> {
    /// The first of `exits` is where a `callbr` falls through.
    pub(super) fn read_constraints(
        &mut self,
        constraints: &str,
        results: &[Shape],
        arguments: &[Argument],
        exits: &[Block],
    ) -> Result<Statement> {
        let (mut statement, mut entries) = (Statement::default(), Vec::new());
        let (mut results, mut arguments, mut labels) = (results.iter(), arguments.iter(), exits.iter().skip(1));
        for text in constraints.split(',').filter(|text| !text.is_empty()) {
            let codes = text.trim_start_matches(['~', '=', '&', '*', '%', '!']);
            let marks = &text[..text.len() - codes.len()];
            let subject = if marks.contains('~') {
                self.clobber(&mut statement, codes);
                continue;
            } else if marks.contains('!') {
                Subject::Label(*labels.next().ok_or_else(|| mismatch(text))?)
            } else if marks.contains('=') && !marks.contains('*') {
                results.next().map_or(Subject::Scratch, |&shape| Subject::Result(shape))
            } else {
                Subject::Argument(arguments.next().ok_or_else(|| mismatch(text))?)
            };
            entries.push(Entry { text, marks, codes, subject });
        }
        // All operands take the same alternative.
        let count = entries.iter().map(|entry| entry.codes.split('|').count()).max().unwrap_or(1);
        let all_fit = |&number: &usize| count > 1 && entries.iter().all(|entry| self.fits(entry.alternative(number)));
        let chosen = (0..count).find(all_fit).unwrap_or(0);
        let entries = Vec::from_iter(entries.iter().map(|entry| entry.alternative(chosen)));

        statement.asm.operands = vec![AsmOperand::Number(0); entries.len()];
        for (index, &entry) in entries.iter().enumerate() {
            let tied = entries.iter().copied().find(|input| input.tied_output() == Some(index));
            statement.asm.operands[index] = self.asm_operand(&mut statement, index, entry, tied)?;
        }
        if !exits.is_empty() {
            self.fix_outputs(&mut statement)?;
        }
        statement.float_stack.settle()?;
        registers::choose(&mut statement.asm, &mut statement.classes)?;
        self.place_high_bytes(&mut statement.asm, &statement.high_bytes);
        registers::check_inputs(&statement.asm)?;
        Ok(statement)
    }

    /// Other clobbers name memory, flags and registers in which nothing is ever kept.
    fn clobber(&self, statement: &mut Statement, codes: &str) {
        let clobbers = &mut statement.asm.clobbers;
        match self.choices(codes)[..] {
            [Constraint::Fixed(reg) | Constraint::HighByte(reg)] => clobbers.insert(reg),
            [Constraint::Overlaps(regs)] => clobbers.0 |= regs.0,
            [Constraint::Pair(regs)] => clobbers.0 |= RegSet::of(&regs).0,
            [Constraint::Stacked(Some(depth))] => statement.float_stack.popped.push(depth),
            _ => {}
        }
    }

    /// The shape of what the assembly works on, if a register could hold that at all.
    fn operand_shape(&self, entry: Entry) -> Option<Shape> {
        match entry.subject {
            Subject::Argument(&Argument { pointee: Some(ty), .. }) if entry.is_indirect() => self.shape(ty).ok(),
            Subject::Argument(&Argument { shape, .. }) | Subject::Result(shape) => Some(shape),
            Subject::Label(_) | Subject::Scratch => None,
        }
    }

    fn fits(&self, entry: Entry) -> bool {
        let choices = self.choices(entry.codes);
        let takes_anything = |choice: &Constraint| {
            matches!(choice, Constraint::Memory | Constraint::Address | Constraint::Flag(_) | Constraint::Stacked(_))
        };
        match entry.subject {
            _ if entry.tied_output().is_some() || choices.iter().any(takes_anything) => true,
            Subject::Label(_) | Subject::Scratch => true,
            Subject::Argument(given) if self.asm_constant(given.shape, &given.value, &choices).is_some() => true,
            _ => self.operand_shape(entry).is_some_and(|shape| self.holding(shape, &choices).is_some()),
        }
    }

    fn asm_operand(
        &mut self,
        statement: &mut Statement,
        index: usize,
        entry: Entry,
        tied: Option<Entry>,
    ) -> Result<AsmOperand> {
        let choices = self.choices(entry.codes);
        let argument = match entry.subject {
            Subject::Label(block) => return Ok(AsmOperand::Label(block)),
            _ if choices.is_empty() && entry.tied_output().is_none() => {
                return unsupported(format_args!("the inline assembly constraint '{}'", entry.text));
            }
            Subject::Argument(argument) => Some(argument),
            Subject::Result(_) | Subject::Scratch => None,
        };
        let shape = match entry.subject {
            Subject::Scratch => tied.map_or(Some(self.scratch_shape(&choices)), |input| self.operand_shape(input)),
            _ => self.operand_shape(entry),
        };
        // Memory that is there already costs nothing, unless an input would have to be stored in it first.
        let prefers_register = tied.is_some() && shape.is_some_and(|shape| self.holding(shape, &choices).is_some());
        let points_at_operand = |choice: &Constraint| match choice {
            Constraint::Memory => entry.is_indirect() && !prefers_register,
            Constraint::Address => true,
            _ => false,
        };
        if let Some(argument) = argument.filter(|_| choices.iter().any(points_at_operand)) {
            return Ok(AsmOperand::Memory(self.address_in(argument)));
        }
        let shape = shape.ok_or_else(|| entry.mismatch())?;
        let address = argument.filter(|_| entry.is_indirect()).map(|argument| self.address_in(argument));
        let value = match (argument, address) {
            (Some(_), Some(address)) if !entry.is_output() => self.load_shape(shape, address, THROUGH_POINTER),
            (Some(argument), None) => argument.value.clone(),
            _ => return self.asm_output(statement, index, entry, &choices, (shape, address)),
        };
        match entry.tied_output() {
            Some(output) if output < index => {
                self.tie(statement, output, shape, &value).ok_or_else(|| entry.mismatch())
            }
            _ => self.asm_input(statement, index, &choices, shape, &value).ok_or_else(|| entry.mismatch()),
        }
    }

    fn address_in(&mut self, argument: &Argument) -> Value {
        let bits = self.bits_of(argument.shape, &argument.value);
        self.b.resize(bits[0], self.word)
    }

    /// A scratch register that no input is tied to is a whole one.
    fn scratch_shape(&self, choices: &[Constraint]) -> Shape {
        let vector = self.vector_of(Scalar::Int(64), 2);
        match self.holding(vector, choices) {
            Some(holding) if !holding.ty.is_int() => vector,
            _ => Scalar::Int(self.word.bits()).into(),
        }
    }

    fn operand_slot(&mut self, shape: Shape) -> Value {
        let bytes = u64::from(shape.bits().div_ceil(8)).next_power_of_two();
        self.aligned_slot(bytes, bytes.min(self.target.stack_align()).max(ALIGNED.align))
    }

    /// An immediate if it can be, else a register, else a copy in memory.
    fn asm_input(
        &mut self,
        statement: &mut Statement,
        index: usize,
        choices: &[Constraint],
        shape: Shape,
        value: &[Value],
    ) -> Option<AsmOperand> {
        if let Some(constant) = self.asm_constant(shape, value, choices) {
            return Some(constant);
        }
        if let Some(holding) = self.holding(shape, choices) {
            let inputs = self.put_in_registers(shape, value, holding.ty, holding.is_pair)?;
            return Some(self.in_registers(statement, index, holding, Role::Read, &inputs));
        }
        for choice in choices {
            match *choice {
                Constraint::Stacked(depth) => return statement.float_stack.add_input(index, depth, shape, value),
                Constraint::Memory => {
                    let slot = self.operand_slot(shape);
                    self.store_shape(shape, slot, ALIGNED, value);
                    return Some(AsmOperand::Memory(slot));
                }
                _ => {}
            }
        }
        None
    }

    fn asm_output(
        &mut self,
        statement: &mut Statement,
        index: usize,
        entry: Entry,
        choices: &[Constraint],
        (shape, address): (Shape, Option<Value>),
    ) -> Result<AsmOperand> {
        let (place, holding) = (statement.written.len(), self.holding(shape, choices));
        let (operand, source) = match (holding, choices) {
            (Some(holding), _) => {
                let role = if entry.marks.contains('&') { Role::EarlyWrite } else { Role::Write };
                (self.in_registers(statement, index, holding, role, &[]), Source::Registers(place, holding))
            }
            (None, &[Constraint::Flag(flags)]) if matches!(shape.element, Scalar::Int(_)) && !shape.is_vector => {
                let holding = Holding { choice: Constraint::IntRegister, ty: Ty::I32, is_pair: false };
                (AsmOperand::Flag(flags), Source::Registers(place, holding))
            }
            (None, &[Constraint::Stacked(Some(depth))]) => {
                let operand = statement.float_stack.add_output(index, depth, shape);
                (operand.ok_or_else(|| entry.mismatch())?, Source::FloatStack(depth))
            }
            _ if choices.iter().any(|choice| matches!(choice, Constraint::Memory)) => {
                let slot = self.operand_slot(shape);
                (AsmOperand::Memory(slot), Source::Slot(slot))
            }
            _ => return Err(entry.mismatch()),
        };
        if matches!(entry.subject, Subject::Scratch) {
            return Ok(operand);
        }
        if let Source::Registers(_, holding) = source {
            for half in [Some(index), statement.upper_half(index)].into_iter().flatten() {
                statement.written.push((half, holding.ty.widened()));
            }
        }
        let is_high_byte = statement.high_bytes.contains(&index);
        statement.outputs.push(Output { source, shape, address, is_high_byte });
        Ok(operand)
    }

    /// The operand for one register, or for the lower of two.
    fn in_registers(
        &self,
        statement: &mut Statement,
        index: usize,
        holding: Holding,
        role: Role,
        inputs: &[Value],
    ) -> AsmOperand {
        let upper = holding.is_pair.then_some(statement.asm.operands.len());
        let (fixed, class) = self.registers_for(holding);
        let half = |half: usize| AsmOperand::Register {
            input: inputs.get(half).copied(),
            role,
            ty: holding.ty,
            fixed: fixed.map(|regs| regs[half]),
        };
        if let Some(upper) = upper {
            statement.pairs.push((index, upper));
            statement.asm.operands.push(half(1));
        }
        if let Some(regs) = class {
            statement.classes.push(Class { index, upper, regs });
        }
        if matches!(holding.choice, Constraint::HighByte(_)) {
            statement.high_bytes.push(index);
        }
        half(0)
    }

    /// Makes a value what an output holds before the assembly runs.
    fn tie(&mut self, statement: &mut Statement, output: usize, shape: Shape, value: &[Value]) -> Option<AsmOperand> {
        let upper = statement.upper_half(output);
        match statement.asm.operands[output] {
            AsmOperand::Register { ty, .. } => {
                let inputs = self.put_in_registers(shape, value, ty, upper.is_some())?;
                for (index, given) in [Some(output), upper].into_iter().flatten().zip(inputs) {
                    if let AsmOperand::Register { input, role, .. } = &mut statement.asm.operands[index] {
                        (*input, *role) = (Some(given), Role::Modify);
                    }
                }
            }
            AsmOperand::Memory(address) => self.store_shape(shape, address, THROUGH_POINTER, value),
            AsmOperand::Stacked => statement.float_stack.tie(output, shape, value)?,
            _ => return None,
        }
        Some(AsmOperand::Same(output))
    }

    /// Where the assembly jumps away, nothing can copy an output. So each gets a register that is known at the label.
    fn fix_outputs(&self, statement: &mut Statement) -> Result<()> {
        if statement.float_stack.is_used() {
            return unsupported("callbr with an operand on the stack of float registers");
        }
        for &(index, ty) in &statement.written {
            let has_class = statement.classes.iter().any(|class| class.index == index || class.upper == Some(index));
            if matches!(statement.asm.operands[index], AsmOperand::Register { fixed: None, .. }) && !has_class {
                statement.classes.push(Class { index, upper: None, regs: self.registers_of_kind(!ty.is_int()) });
            }
        }
        Ok(())
    }

    /// Turns what the [`Statement::written`] operands have `held` into the results, and stores the indirect outputs.
    pub(super) fn deliver_outputs(&mut self, statement: &Statement, held: &[Value]) -> Parts {
        let (popped, mut results) = (self.pop_float_outputs(statement), Parts::new());
        for output in &statement.outputs {
            let value = match output.source {
                Source::Registers(place, holding) => {
                    let mut values = Parts::from_slice(&held[place..=place + usize::from(holding.is_pair)]);
                    if output.is_high_byte {
                        values[0] = self.b.lshr_imm(values[0], 8);
                    }
                    self.out_of_registers(output.shape, &values)
                }
                Source::Slot(slot) => self.load_shape(output.shape, slot, ALIGNED),
                Source::FloatStack(depth) => popped[depth].clone(),
            };
            match output.address {
                Some(address) => self.store_shape(output.shape, address, THROUGH_POINTER, &value),
                None => results.extend(value),
            }
        }
        results
    }
}
