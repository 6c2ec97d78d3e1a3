//! Writes functions that a rule's pattern matches, with random types, constants, flags and predicates.

use std::fmt::Write;

use fastrand::Rng;

use super::term::{Class, Function, Head, Operation, Predicate, Role, Rule, SLOTS, Term};
use crate::prelude::*;

#[derive(Clone, Copy, PartialEq)]
struct Scalar {
    width: u32,
    is_float: bool,
}

const BOOL: Scalar = Scalar { width: 1, is_float: false };

/// The text of one function, as it is written. Any step may find that the choices so far do not fit together.
struct Writer<'a> {
    rng: &'a mut Rng,
    /// The integer widths to choose from.
    widths: &'a [u32],
    is_vector: bool,
    /// Out of four, the chance of each flag that the pattern does not ask for.
    flag_chance: u32,
    names: [Option<(String, Scalar)>; SLOTS],
    numbers: Vec<i64>,
    comparison: Option<Op>,
    params: Vec<String>,
    body: String,
    count: usize,
}

/// A module whose one function returns an instance of the pattern.
pub(super) fn instance(rule: &Rule, widths: &[u32], rng: &mut Rng) -> Option<String> {
    let (is_vector, flag_chance) = (rng.u32(..8) == 0, rng.u32(..=4) * rng.u32(..2));
    let mut writer = Writer {
        rng,
        widths,
        is_vector,
        flag_chance,
        names: Default::default(),
        numbers: Vec::new(),
        comparison: None,
        params: Vec::new(),
        body: String::new(),
        count: 0,
    };
    let scalar = writer.choose_type(&[rule.pattern()], None);
    let (value, ty) = (writer.write(rule.pattern(), scalar)?, writer.type_name(scalar));
    Some(format!("define {ty} @f({}) {{\n{}  ret {ty} {value}\n}}\n", writer.params.join(", "), writer.body))
}

impl Writer<'_> {
    fn type_name(&self, scalar: Scalar) -> String {
        let name = match (scalar.is_float, scalar.width) {
            (true, 16) => "half".into(),
            (true, 32) => "float".into(),
            (true, _) => "double".into(),
            (false, width) => format!("i{width}"),
        };
        if self.is_vector { format!("<2 x {name}>") } else { name }
    }

    /// The type that a term must have, or failing that whether it must be a float.
    fn demands(&self, term: &Term) -> (Option<Scalar>, Option<bool>) {
        match term.head {
            Head::Value(slot) | Head::Constant(slot) | Head::FloatConstant(slot)
                if let Some((_, scalar)) = self.names[usize::from(slot)] =>
            {
                (Some(scalar), None)
            }
            Head::Truth(_) | Head::Operation(Operation { class: Class::ICmp | Class::FCmp, .. }) => (Some(BOOL), None),
            Head::Value(_) => (None, None),
            Head::FloatConstant(_) | Head::Real(_) | Head::EitherZero => (None, Some(true)),
            Head::Operation(Operation { class: Class::Cast(BitCast), .. }) => (None, None),
            Head::Operation(Operation { class: Class::Cast(op), .. }) => {
                (None, Some(matches!(op, SiToFp | UiToFp | FpExt | FpTrunc)))
            }
            Head::Operation(Operation { class, .. }) => {
                let mut found = (None, class.takes_floats());
                for (index, operand) in term.operands().iter().enumerate() {
                    if class.role_of(index) == Role::LikeResult {
                        let (scalar, is_float) = self.demands(operand);
                        found = (found.0.or(scalar), found.1.or(is_float));
                    }
                }
                found
            }
            _ => (None, Some(false)),
        }
    }

    fn choose_type(&mut self, terms: &[&Term], is_float: Option<bool>) -> Scalar {
        if let Some(scalar) = terms.iter().find_map(|term| self.demands(term).0) {
            return scalar;
        }
        let is_float =
            is_float.or(terms.iter().find_map(|term| self.demands(term).1)).unwrap_or_else(|| self.rng.bool());
        let widths = if is_float { &[16, 16, 32, 64] } else { self.widths };
        Scalar { width: widths[self.rng.usize(..widths.len())], is_float }
    }

    fn number(&mut self, width: u32) -> i64 {
        let (bit, earlier) = (1i64 << self.rng.u32(..width), self.rng.choice(&self.numbers).copied().unwrap_or(0));
        let related = [earlier, earlier.wrapping_add(1), earlier.wrapping_sub(1), !earlier, earlier.wrapping_neg()];
        let special = [bit, bit.wrapping_sub(1), bit.wrapping_neg(), !bit, i64::from(width)];
        let number = match self.rng.u32(..4) {
            0 => related[self.rng.usize(..related.len())],
            1 => special[self.rng.usize(..special.len())],
            2 => self.rng.i64(0..=width.into()),
            _ => self.rng.i64(..),
        };
        self.numbers.push(number);
        number << (64 - width) >> (64 - width)
    }

    fn splat(&self, scalar: Scalar, lane: impl std::fmt::Display) -> String {
        let name = self.type_name(scalar);
        match name.strip_prefix("<2 x ") {
            Some(element) => format!("splat ({} {lane})", element.trim_end_matches('>')),
            None => lane.to_string(),
        }
    }

    fn real(&self, scalar: Scalar, real: f64) -> String {
        self.splat(scalar, format!("0x{:016X}", real.to_bits()))
    }

    fn constant(&mut self, scalar: Scalar) -> String {
        let first = self.number(scalar.width);
        if !self.is_vector || self.rng.bool() {
            return self.splat(scalar, first);
        }
        let second = if self.rng.u32(..3) == 0 { "poison".into() } else { self.number(scalar.width).to_string() };
        format!("<i{0} {first}, i{0} {second}>", scalar.width)
    }

    fn emit(&mut self, text: &str) -> String {
        self.count += 1;
        writeln!(self.body, "  %v{} = {text}", self.count).unwrap();
        format!("%v{}", self.count)
    }

    /// An argument, sometimes changed so that analysis knows something of it.
    fn variable(&mut self, scalar: Scalar) -> String {
        let (ty, name) = (self.type_name(scalar), format!("%a{}", self.params.len()));
        let promise = if self.rng.u32(..8) == 0 { " noundef" } else { "" };
        self.params.push(format!("{ty}{promise} {name}"));
        if scalar.is_float {
            return match self.rng.u32(..12) {
                0 | 1 => self.emit(&format!("fneg nnan {ty} {name}")),
                2 => self.emit(&format!("call {ty} @llvm.fabs({ty} {name})")),
                3 => self.real(scalar, -2.0),
                _ => name,
            };
        }
        let number = self.number(scalar.width);
        let [constant, one, ones] = [number, 1, -1].map(|number| self.splat(scalar, number));
        match self.rng.u32(..16) {
            0 | 1 => self.emit(&format!("and {ty} {name}, {constant}")),
            2 => self.emit(&format!("or {ty} {name}, {constant}")),
            3 => self.emit(&format!("xor {ty} {name}, {ones}")),
            4 => self.emit(&format!("shl {ty} {one}, {name}")),
            5 => self.emit(&format!("lshr {ty} {ones}, {name}")),
            6 => self.splat(scalar, number),
            _ => name,
        }
    }

    fn write(&mut self, term: &Term, scalar: Scalar) -> Option<String> {
        let (fixed, is_float) = self.demands(term);
        if fixed.is_some_and(|fixed| fixed != scalar) || is_float.is_some_and(|is_float| is_float != scalar.is_float) {
            return None;
        }
        let (slot, text) = match term.head {
            Head::Value(slot) | Head::Constant(slot) | Head::FloatConstant(slot)
                if let Some((text, _)) = &self.names[usize::from(slot)] =>
            {
                (None, text.clone())
            }
            Head::Value(slot) => (Some(slot), self.variable(scalar)),
            Head::Constant(slot) => (Some(slot), self.constant(scalar)),
            Head::FloatConstant(slot) => {
                let size = [0.0, 0.5, 1.0, 2.0, 3.0, f64::INFINITY, f64::NAN][self.rng.usize(..7)];
                let real = if self.rng.bool() { size } else { -size };
                (Some(slot), self.real(scalar, real))
            }
            Head::Operation(operation) => (operation.name, self.operation(&operation, term.operands(), scalar)?),
            Head::Real(real) => (None, self.real(scalar, real.into())),
            Head::EitherZero => {
                let zero = if self.rng.bool() { 0.0 } else { -0.0 };
                (None, self.real(scalar, zero))
            }
            _ => (None, self.splat(scalar, literal(term, scalar.width) << (64 - scalar.width) >> (64 - scalar.width))),
        };
        if let Some(slot) = slot {
            self.names[usize::from(slot)] = Some((text.clone(), scalar));
        }
        Some(text)
    }

    fn predicate(&mut self, operation: &Operation) -> Option<&'static str> {
        let op = match operation.predicate {
            Predicate::Int(predicate) => Op::ICmp(predicate),
            Predicate::Float(predicate) => Op::FCmp(predicate),
            Predicate::Bound(kind) => {
                let mut all: Vec<Op> = match operation.class {
                    Class::ICmp => IntPredicate::ALL.iter().map(|&predicate| Op::ICmp(predicate)).collect(),
                    _ => FloatPredicate::ALL.iter().map(|&predicate| Op::FCmp(predicate)).collect(),
                };
                all.retain(|&op| kind.contains(op));
                *self.comparison.get_or_insert(self.rng.choice(all)?)
            }
        };
        match operation.transform(op) {
            Op::ICmp(predicate) => Some(predicate.name()),
            Op::FCmp(predicate) => Some(predicate.name()),
            _ => None,
        }
    }

    fn flags(&mut self, operation: &Operation, scalar: Scalar) -> String {
        let mut text = String::new();
        for (word, flag) in Flags::KEYWORDS {
            // These allow any result that is near, so that nothing could be found wrong.
            let is_loose = flag.intersects(Flags::REASSOC | Flags::ARCP | Flags::CONTRACT | Flags::AFN);
            let is_allowed = operation.class.allowed_flags(scalar.is_float).contains(flag) && !is_loose;
            if operation.flags.contains(flag) || (is_allowed && self.rng.u32(..5) < self.flag_chance) {
                write!(text, " {word}").unwrap();
            }
        }
        text
    }

    fn operation(&mut self, operation: &Operation, terms: &[Term], scalar: Scalar) -> Option<String> {
        let class = operation.class;
        let source = match class {
            Class::Cast(BitCast) => Scalar { is_float: !scalar.is_float, ..scalar },
            Class::Cast(ZExt | SExt) if self.demands(&terms[0]) == (None, None) && self.rng.u32(..4) == 0 => BOOL,
            _ => self.choose_type(&terms.iter().collect::<Vec<_>>(), class.takes_floats()),
        };
        let is_valid = match class {
            Class::Cast(BitCast) => [16, 32, 64].contains(&scalar.width),
            Class::Cast(Trunc | FpTrunc) => source.width > scalar.width,
            Class::Cast(ZExt | SExt | FpExt) => source.width < scalar.width,
            Class::Intrinsic(Intrinsic::Bswap) => scalar.width.is_multiple_of(16),
            Class::Intrinsic(Intrinsic::SCmp | Intrinsic::UCmp) => scalar.width > 1,
            _ => true,
        };
        if !is_valid {
            return None;
        }
        let mut operands = Vec::new();
        for (index, term) in terms.iter().enumerate() {
            let role = class.role_of(index);
            let is_vector = self.is_vector;
            self.is_vector &= role != Role::Switch;
            let ty = match role {
                Role::LikeResult => scalar,
                Role::Source => source,
                Role::Condition | Role::Switch => BOOL,
            };
            operands.push((self.type_name(ty), self.write(term, ty)?));
            self.is_vector = is_vector;
        }
        let (ty, flags) = (self.type_name(scalar), self.flags(operation, scalar));
        let typed = operands.iter().map(|(ty, value)| format!("{ty} {value}")).collect::<Vec<_>>().join(", ");
        let pair = || format!("{} {}, {}", operands[0].0, operands[0].1, operands[1].1);
        let text = match class {
            Class::Binary(op) => format!("{}{flags} {}", op.name(), pair()),
            Class::Cast(op) => format!("{}{flags} {typed} to {ty}", op.name()),
            Class::ICmp => format!("icmp{flags} {} {}", self.predicate(operation)?, pair()),
            Class::FCmp => format!("fcmp{flags} {} {}", self.predicate(operation)?, pair()),
            Class::Select => format!("select{flags} {typed}"),
            Class::FNeg => format!("fneg{flags} {typed}"),
            Class::Freeze => format!("freeze {typed}"),
            Class::Intrinsic(intrinsic) => format!("call{flags} {ty} @llvm.{}({typed})", intrinsic.name()),
            Class::Constant => unreachable!("a constant is no operation"),
        };
        Some(self.emit(&text))
    }
}

/// A number that a pattern spells out.
fn literal(term: &Term, width: u32) -> i64 {
    let operand = |index: usize| literal(&term.operands()[index], width);
    match term.head {
        Head::Number(number) => number.into(),
        Head::Truth(truth) => truth.into(),
        Head::Function(Function::OwnWidth) => width.into(),
        Head::Function(Function::Min) => -1 << (width - 1),
        Head::Function(Function::Max) => !(-1 << (width - 1)),
        Head::Calculate(Sub) => operand(0).wrapping_sub(operand(1)),
        _ => panic!("a pattern can subtract literals, and calculate nothing else"),
    }
}
