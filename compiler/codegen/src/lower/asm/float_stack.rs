//! Operands of inline assembly on the x87's stack of registers.
//!
//! The inputs are pushed just before it. It pops those that it clobbers or that are tied to an output, and leaves its
//! outputs on top of the others. All of these are popped just after it.

use flint_ir::FloatKind;

use super::operands::Statement;
use crate::error::{Error, Result};
use crate::lir::{AsmOperand, Value};
use crate::lower::{Lowering, Parts, Scalar, Shape};

const REGISTERS: usize = 8;

struct Operand {
    index: usize,
    /// `None` until an input that may be anywhere has been given its place.
    depth: Option<usize>,
    scalar: Scalar,
    value: Parts,
}

/// The stack before and after one statement, each from the top once it is settled.
#[derive(Default)]
pub struct FloatStack {
    inputs: Vec<Operand>,
    outputs: Vec<Operand>,
    /// The depths whose inputs the assembly pops.
    pub popped: Vec<usize>,
}

fn operand(index: usize, depth: Option<usize>, shape: Shape, value: &[Value]) -> Option<Operand> {
    let fits = matches!(shape.element, Scalar::Float(FloatKind::Float | FloatKind::Double | FloatKind::X86Fp80));
    (fits && !shape.is_vector).then(|| Operand { index, depth, scalar: shape.element, value: Parts::from_slice(value) })
}

impl FloatStack {
    pub fn is_used(&self) -> bool {
        !self.inputs.is_empty() || !self.outputs.is_empty()
    }

    pub fn add_input(
        &mut self,
        index: usize,
        depth: Option<usize>,
        shape: Shape,
        value: &[Value],
    ) -> Option<AsmOperand> {
        self.inputs.push(operand(index, depth, shape, value)?);
        Some(AsmOperand::Stacked)
    }

    pub fn add_output(&mut self, index: usize, depth: usize, shape: Shape) -> Option<AsmOperand> {
        self.outputs.push(operand(index, Some(depth), shape, &[])?);
        Some(AsmOperand::Stacked)
    }

    pub fn tie(&mut self, output: usize, shape: Shape, value: &[Value]) -> Option<()> {
        let depth = self.depth_of(output)?;
        self.popped.push(depth);
        self.add_input(output, Some(depth), shape, value).map(drop)
    }

    /// Puts the inputs that may be anywhere under the others.
    pub fn settle(&mut self) -> Result<()> {
        for operands in [&mut self.inputs, &mut self.outputs] {
            operands.sort_by_key(|operand| operand.depth.unwrap_or(REGISTERS));
            for (place, operand) in operands.iter_mut().enumerate() {
                if *operand.depth.get_or_insert(place) != place || place >= REGISTERS {
                    return Err(Error::new("the x87 operands of inline assembly are not the top of the stack"));
                }
            }
        }
        Ok(())
    }

    pub fn depth_of(&self, index: usize) -> Option<usize> {
        self.inputs.iter().chain(&self.outputs).find(|operand| operand.index == index)?.depth
    }
}

impl Lowering<'_> {
    pub(super) fn push_float_inputs(&mut self, statement: &Statement) {
        for input in statement.float_stack.inputs.iter().rev() {
            self.x87_push(input.scalar, &input.value);
        }
    }

    /// Empties the stack, and returns the outputs from the top down.
    pub(super) fn pop_float_outputs(&mut self, statement: &Statement) -> Vec<Parts> {
        let stack = &statement.float_stack;
        let outputs = stack.outputs.iter().map(|output| self.x87_pop(output.scalar)).collect();
        for (depth, input) in stack.inputs.iter().enumerate() {
            if !stack.popped.contains(&depth) {
                self.x87_pop(input.scalar);
            }
        }
        outputs
    }
}
