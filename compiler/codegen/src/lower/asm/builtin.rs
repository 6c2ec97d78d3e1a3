//! Intrinsics that are rows of the target's [table](crate::builtins).

use std::fmt::Write;

use flint_ir::{self as ir, FloatKind};

use super::operands::Argument;
use crate::builtins::Row;
use crate::error::{Error, Result, unsupported};
use crate::lir::{Op, Value};
use crate::lower::{Lowering, Parts, Scalar, Shape, one};

/// The types of a call as the table writes them.
fn signature(results: &[Shape], inputs: &[(Shape, &[Value])], is_pointer: impl Fn(usize) -> bool) -> String {
    let ty = |shape: Shape| {
        let mut text = if shape.is_vector { shape.len.to_string() } else { String::new() };
        let kind = match shape.element {
            Scalar::Int(_) => "i",
            Scalar::Float(FloatKind::BFloat) => "bf",
            Scalar::Float(_) => "f",
        };
        write!(text, "{kind}{}", shape.element.bits()).expect("a string takes anything");
        text
    };
    let parameter = |index: usize| if is_pointer(index) { "ptr".to_owned() } else { ty(inputs[index].0) };
    let results = Vec::from_iter(results.iter().copied().map(ty));
    format!("{}({})", results.join(","), Vec::from_iter((0..inputs.len()).map(parameter)).join(","))
}

/// Whether a component of an intrinsic's name spells one of its types, as `v4i32` and `p0` do.
fn is_type_suffix(component: &str) -> bool {
    let element = component.strip_prefix('v').map_or(component, |rest| rest.trim_start_matches(char::is_numeric));
    element.strip_prefix(['i', 'f', 'p']).is_some_and(|rest| rest.starts_with(char::is_numeric))
}

impl Lowering<'_> {
    fn missing_extension(&self, row: &Row) -> Option<&'static str> {
        row.extensions().find(|name| !self.target.has_extension(name))
    }

    /// Lowers a call to an intrinsic that only the table can know.
    pub(in crate::lower) fn target_intrinsic(&mut self, inst: ir::Inst, callee: &ir::Global) -> Result<Parts> {
        let full_name = String::from_utf8_lossy(callee.name());
        let (table, mut name) = (self.back_end.builtins(), full_name.strip_prefix("llvm.").unwrap_or_default());
        while let Some((stem, suffix)) = name.rsplit_once('.')
            && table.rows(name).is_empty()
            && is_type_suffix(suffix)
        {
            name = stem;
        }
        // Our own rows are not for programs to call.
        if table.rows(name).is_empty() || name.starts_with("flint.") {
            return unsupported(format_args!("the intrinsic {}", callee.name().escape_ascii()));
        }
        let (args, mut values) = (self.body.call_args(inst), Vec::new());
        for &arg in args {
            values.push((self.shape(self.type_of(arg))?, self.parts(arg)?));
        }
        let inputs = Vec::from_iter(values.iter().map(|(shape, parts)| (*shape, &parts[..])));
        let results = Vec::from_iter(self.leaves(self.body[inst].ty)?.into_iter().map(|leaf| leaf.0));
        let signature = signature(&results, &inputs, |index| self.type_of(args[index]) == ir::Type::PTR);

        let mut obstacle = None;
        for row in table.rows(name).iter().filter(|row| row.signature() == signature) {
            if let Some(extension) = self.missing_extension(row) {
                obstacle = Some(format!("needs the feature '+{extension}'"));
            } else if let Some(parts) = self.apply_row(row, &results, &inputs) {
                return Ok(parts);
            } else {
                obstacle = Some("has an operand that is not a constant in its range".to_owned());
            }
        }
        match obstacle {
            Some(obstacle) => Err(Error::new(format!("the intrinsic {full_name} {obstacle}"))),
            None => unsupported(format_args!("the intrinsic {full_name} with the signature {signature}")),
        }
    }

    /// The result of the row with this name and these types, if there is one that this function may use.
    pub(in crate::lower) fn builtin(
        &mut self,
        name: &str,
        results: &[Shape],
        inputs: &[(Shape, &[Value])],
    ) -> Option<Parts> {
        let mut wanted = None;
        for row in self.back_end.builtins().rows(name) {
            if self.missing_extension(row).is_none()
                && *wanted.get_or_insert_with(|| signature(results, inputs, |_| false)) == row.signature()
                && let Some(parts) = self.apply_row(row, results, inputs)
            {
                return Some(parts);
            }
        }
        None
    }

    /// `None` if an operand does not fit its constraint.
    fn apply_row(&mut self, row: &Row, results: &[Shape], inputs: &[(Shape, &[Value])]) -> Option<Parts> {
        let constraints = row.constraints();
        if constraints == "by rule" {
            return self.apply_rule(row, results, inputs);
        }
        let (steps, mut arguments) = (row.steps(), Vec::new());
        for (constraint, &input) in constraints.split(',').filter(|entry| !entry.starts_with(['=', '~'])).zip(inputs) {
            arguments.push(self.row_argument(constraint, input)?);
        }
        let mut statement = self.read_constraints(&constraints, results, &arguments, &[]).ok()?;
        let lines = Vec::from_iter(steps.iter().map(|step| step.text.replacen(' ', "\t", 1))).join("\n\t");
        statement.asm.template = self.template(lines.as_bytes(), false, &statement).expect("a row names its operands");
        statement.asm.steps = steps;
        let held = self.emit_asm(&mut statement, if constraints.contains("~{memory}") { Op::Asm } else { Op::PureAsm });
        Some(self.deliver_outputs(&statement, &held))
    }

    /// Where a row wants a number of a vector, that must have the number in all its lanes. A `-` asks for its negation.
    fn row_argument(&mut self, constraint: &str, (shape, value): (Shape, &[Value])) -> Option<Argument> {
        if !shape.is_vector || !constraint.contains('[') {
            return Some(Argument { shape, value: value.into(), pointee: None });
        }
        let lanes = self.split_lanes(shape, value);
        if lanes.iter().any(|lane| *lane != lanes[0]) {
            return None;
        }
        let mut number = self.int_cast(&lanes[0], shape.element.bits(), 32, true)[0];
        if constraint.starts_with('-') {
            number = self.b.negate(number);
        }
        Some(Argument { shape: Scalar::I32.into(), value: one(number), pointee: None })
    }
}
