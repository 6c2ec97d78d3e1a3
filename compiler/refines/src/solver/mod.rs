//! Asks an SMT solver whether any input refutes a loop-free function of integers.

mod encode;
mod terms;

use std::fmt::{self, Write as _};
use std::io::Write as _;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use flint_ir::Int;

use self::encode::{Encoding, Term, encode};
use self::terms::{all, any};
use crate::inputs::Style;
use crate::pair::Side;
use crate::search::Conclusion;
use crate::shape::Shapes;
use crate::trial::{Finding, Input, Subject};
use crate::value::{Lane, Lanes};
use crate::world::Circumstances;

/// How long the solver may think about one function.
const TIME_LIMIT_MS: u32 = 5_000;
const MEMORY_LIMIT_MB: u32 = 1_024;
const REPLAY_FUEL: u32 = 100_000;
/// A counterexample may need the target's `freeze` to pick certain values, so it is replayed with several seeds.
const REPLAYS: u64 = 32;

/// A program that reads SMT-LIB: `z3`, or Bitwuzla if its name says so.
#[derive(Clone, Debug)]
pub struct Solver {
    program: PathBuf,
}

/// The solver could not be run, or did not answer in SMT-LIB.
#[derive(Debug)]
pub struct SolverError(String);

impl fmt::Display for SolverError {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.0)
    }
}

impl std::error::Error for SolverError {}

impl Solver {
    /// The solver at this path, or of this name on `PATH`.
    pub fn new(program: impl Into<PathBuf>) -> Solver {
        Solver { program: program.into() }
    }

    /// Improves on "tested" where it can.
    pub(crate) fn settle<'a>(&self, subject: &'a Subject<'a>) -> Result<Conclusion, SolverError> {
        let shapes = Shapes { ctx: &subject.pair.modules.source.ctx, vscale: 1 };
        let Some(parameters) = parameters(shapes, subject) else { return Ok(Conclusion::Tested) };
        let encodings = [Side::Source, Side::Target].map(|side| encode(subject, side, &parameters));
        let [Some(source), Some(target)] = encodings else { return Ok(Conclusion::Tested) };
        let answer = self.ask(&question(&parameters, &source, &target))?;
        let (verdict, model) = answer.split_once('\n').unwrap_or((&answer, ""));
        match verdict.trim() {
            "unsat" => Ok(Conclusion::Proved),
            "sat" => Ok(replay(subject, &parameters, model).map_or(Conclusion::Tested, Conclusion::Refuted)),
            "unknown" | "timeout" => Ok(Conclusion::Tested),
            other if other.contains("memory") => Ok(Conclusion::Tested),
            other => Err(SolverError(format!("the solver {} answered '{other}'", self.program.display()))),
        }
    }

    fn ask(&self, question: &str) -> Result<String, SolverError> {
        let mut command = Command::new(&self.program);
        if self.program.file_name().is_some_and(|name| name.to_string_lossy().contains("bitwuzla")) {
            command.args([format!("--time-limit={TIME_LIMIT_MS}"), format!("--memory-limit={MEMORY_LIMIT_MB}")]);
        } else {
            command.args(["-in".into(), format!("-T:{}", TIME_LIMIT_MS / 1000), format!("-memory:{MEMORY_LIMIT_MB}")]);
        }
        let failed = |error| SolverError(format!("cannot run the solver {}: {error}", self.program.display()));
        let mut child =
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().map_err(failed)?;
        // A solver that gives up early closes its input, and its answer says why.
        let _ = child.stdin.take().expect("it was piped").write_all(question.as_bytes());
        let output = child.wait_with_output().map_err(failed)?;
        let said = if output.stdout.is_empty() { output.stderr } else { output.stdout };
        Ok(String::from_utf8_lossy(&said).into_owned())
    }
}

/// A variable for each lane of each argument, unless one is no integer.
fn parameters(shapes: Shapes<'_>, subject: &Subject<'_>) -> Option<Vec<Vec<Term>>> {
    let mut parameters = Vec::new();
    for (position, &ty) in subject.signature().1.iter().enumerate() {
        let mut lanes = Vec::new();
        for (lane, width) in encode::widths(shapes, ty)?.into_iter().enumerate() {
            lanes.push(Term { bits: format!("a{position}_{lane}"), poison: format!("p{position}_{lane}"), width });
        }
        parameters.push(lanes);
    }
    Some(parameters)
}

/// Are there arguments and choices of the target such that, however the source chooses, it is defined and does not allow them?
fn question(parameters: &[Vec<Term>], source: &Encoding, target: &Encoding) -> String {
    let mut text = String::from("(set-option :produce-models true)\n(set-logic BV)\n");
    if source.choices.is_empty() {
        text = text.replace("logic BV", "logic QF_BV");
    }
    let mut names = Vec::new();
    for lane in parameters.iter().flatten() {
        let _ = writeln!(
            text,
            "(declare-const {} (_ BitVec {}))\n(declare-const {} Bool)",
            lane.bits, lane.width, lane.poison
        );
        names.extend([lane.bits.as_str(), lane.poison.as_str()]);
    }
    for (name, width) in &target.choices {
        let _ = writeln!(text, "(declare-const {name} (_ BitVec {width}))");
    }
    let mut faults = vec![target.is_undefined.clone()];
    for (before, after) in source.result.iter().zip(&target.result) {
        faults.push(format!(
            "(and (not {}) (or {} (distinct {} {})))",
            before.poison, after.poison, before.bits, after.bits
        ));
    }
    let mut claim = String::new();
    let definitions = || source.definitions.iter().chain(&target.definitions);
    for (name, term) in definitions() {
        let _ = writeln!(claim, "(let (({name} {term}))");
    }
    claim += &all(&[format!("(not {})", source.is_undefined), any(&faults)]);
    claim += &")".repeat(definitions().count());
    if !source.choices.is_empty() {
        let bound: Vec<String> =
            source.choices.iter().map(|(name, width)| format!("({name} (_ BitVec {width}))")).collect();
        claim = format!("(forall ({}) {claim})", bound.join(" "));
    }
    let _ = writeln!(text, "(assert {claim})\n(check-sat)");
    if !names.is_empty() {
        let _ = writeln!(text, "(get-value ({}))", names.join(" "));
    }
    text
}

/// The model as an input, if the evaluator agrees that it is a counterexample.
fn replay<'a>(subject: &'a Subject<'a>, parameters: &[Vec<Term>], model: &str) -> Option<Input> {
    let words: Vec<&str> = model
        .split(|letter: char| letter.is_whitespace() || "()".contains(letter))
        .filter(|word| !word.is_empty())
        .collect();
    let value_of = |name: &str| words.chunks_exact(2).find(|pair| pair[0] == name).map(|pair| pair[1]);
    let mut arguments = Vec::new();
    for parameter in parameters {
        let mut lanes = Lanes::new();
        for lane in parameter {
            let is_poison = value_of(&lane.poison)? == "true";
            lanes.push(if is_poison {
                Lane::Poison
            } else {
                Lane::int(parse_bits(value_of(&lane.bits)?, lane.width)?)
            });
        }
        arguments.push(lanes);
    }
    for seed in 0..REPLAYS {
        let circumstances = Circumstances { seed, style: Style::default(), vscale: 1 };
        let input = Input { arguments: arguments.clone(), circumstances, fuel: REPLAY_FUEL };
        if let Finding::Differs(_) = subject.try_input(&input, false).finding {
            return Some(input);
        }
    }
    None
}

fn parse_bits(literal: &str, width: u32) -> Option<Int> {
    let (digits, bits_each) = match literal.split_at_checked(2)? {
        ("#b", digits) => (digits, 1),
        ("#x", digits) => (digits, 4),
        _ => return None,
    };
    let mut value = Int::zero(width);
    for digit in digits.chars() {
        value = value.shl(bits_each).or(&Int::new(width, digit.to_digit(1 << bits_each)?.into()));
    }
    Some(value)
}
