//! Turns an input that refutes a transformation into something that a person can follow.

use std::fmt;

use flint_ir::print::Printer;
use flint_ir::{Int, Value};
use rustc_hash::FxHashMap;

use crate::describe;
use crate::pair::Side;
use crate::shape::Shapes;
use crate::trace::Site;
use crate::trial::{Finding, Input, Subject, Trial};
use crate::value::Lane;

/// The most lanes of arguments that are tried with simpler values.
const MOST_SIMPLIFIED: usize = 32;

/// An input on which the transformed function does what the original may not.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Counterexample {
    /// Each argument, and whatever else the run depends on, such as `%x = 5`.
    pub inputs: Vec<String>,
    /// What the original does, such as `returns 40`.
    pub before: String,
    /// What the transformed function does.
    pub after: String,
    /// The first instruction of the transformed function at which the two part.
    pub instruction: String,
}

impl fmt::Display for Counterexample {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        for input in &self.inputs {
            writeln!(out, "  input:  {input}")?;
        }
        writeln!(out, "  before: {}", self.before)?;
        writeln!(out, "  after:  {}", self.after)?;
        write!(out, "  they part at: {}", self.instruction)
    }
}

pub(crate) fn explain<'a>(subject: &'a Subject<'a>, input: Input) -> Counterexample {
    let input = simplified(subject, input);
    let trial = subject.try_input(&input, true);
    let Finding::Differs(difference) = &trial.finding else { unreachable!("a run follows from its input") };
    let pair = subject.pair;
    let shapes = Shapes { ctx: &pair.modules.source.ctx, vscale: input.circumstances.vscale };
    let body = subject.body(Side::Source);
    let mut printer = Printer::new(pair.modules.source);
    printer.enter(body);
    let mut inputs = Vec::new();
    for ((argument, lanes), &ty) in body.args().zip(&input.arguments).zip(subject.signature().1) {
        inputs.push(format!(
            "{} = {}",
            printer.value(argument).take_string(),
            describe::value(pair, lanes, Some((shapes, ty)))
        ));
    }
    if body.all_insts().any(|inst| shapes.ctx.is_scalable(body[inst].ty)) {
        inputs.push(format!("vscale = {}", shapes.vscale));
    }
    // What the source loaded and was told by callees is input too.
    let mut shown = 0;
    for (inst, lanes) in trial.notes.source.log.iter().flatten() {
        let is_unknown_call =
            body.callee(*inst).is_some_and(|callee| pair.modules.source.as_intrinsic(callee).is_none());
        if (is_unknown_call || matches!(body[*inst].op, flint_ir::Op::Load(_))) && !lanes.is_empty() && shown < 8 {
            let name = printer.value(Value::Inst(*inst)).take_string();
            inputs.push(format!("{name} gets {}", describe::value(pair, lanes, Some((shapes, body[*inst].ty)))));
            shown += 1;
        }
    }
    let site = first_parting(subject, &trial).unwrap_or(difference.site);
    let instruction = describe::instruction(pair, Side::Target, site);
    Counterexample { inputs, before: difference.source.clone(), after: difference.target.clone(), instruction }
}

/// The same fault with as many arguments as possible made 0, 1 or 2, and with ordinary circumstances.
fn simplified<'a>(subject: &'a Subject<'a>, mut input: Input) -> Input {
    let refutes = |input: &Input| matches!(subject.try_input(input, false).finding, Finding::Differs(_));
    let mut plain = input.clone();
    plain.circumstances.style = crate::inputs::Style { tame: true, ..Default::default() };
    if refutes(&plain) {
        input = plain;
    }
    let shapes = Shapes { ctx: &subject.pair.modules.source.ctx, vscale: input.circumstances.vscale };
    let mut lanes = Vec::new();
    for (position, &ty) in subject.signature().1.iter().enumerate() {
        for (lane, scalar) in shapes.scalars(ty).unwrap_or_default().into_iter().enumerate() {
            if shapes.ctx.is_int(scalar) {
                lanes.push((position, lane, shapes.width(scalar)));
            }
        }
    }
    // A long run is tried only once.
    let most = if input.fuel > 10_000 { 0 } else { MOST_SIMPLIFIED };
    for (position, lane, width) in lanes.into_iter().take(most) {
        for simple in 0..3 {
            let mut candidate = input.clone();
            candidate.arguments[position][lane] = Lane::int(Int::new(width, simple));
            if refutes(&candidate) {
                input = candidate;
                break;
            }
        }
    }
    input
}

/// The target's first instruction whose value its namesake in the source does not allow.
fn first_parting<'a>(subject: &'a Subject<'a>, trial: &Trial) -> Option<Site> {
    let (source, target) = (subject.body(Side::Source), subject.body(Side::Target));
    let mut values = FxHashMap::<&[u8], std::collections::VecDeque<&[Lane]>>::default();
    for (inst, lanes) in trial.notes.source.log.as_ref()? {
        values.entry(source.name(*inst)).or_default().push_back(lanes);
    }
    values.remove(&b""[..]);
    for (inst, lanes) in trial.notes.target.log.as_ref()? {
        let Some(expected) = values.get_mut(target.name(*inst)).and_then(|queue| queue.pop_front()) else { continue };
        let parts = expected.len() == lanes.len()
            && expected.iter().zip(lanes).any(|pair| match pair {
                (Lane::Bits(source), Lane::Bits(target)) => source.width() == target.width() && !target.refines(source),
                (Lane::Bits(_) | Lane::Pointer(_), Lane::Poison) => true,
                _ => false,
            });
        if parts {
            return Some(Site { function: subject.function.target, inst: *inst });
        }
    }
    None
}
