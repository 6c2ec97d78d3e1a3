//! Numeric blocks, `[[#FORMAT, NAME: == EXPRESSION]]`, over integers of any width.

use memchr::memchr;
use num_bigint::{BigInt, BigUint};

use super::cursor::{Cursor, Fault, Parsed, consumed, fault, show, trim_end_blanks};
use super::format::Format;
use super::variables::{NumberId, Variables, is_pseudo, parse_name};

/// How deep parentheses and calls may nest.
const MAX_NESTING: u32 = 200;

#[derive(Clone, Copy)]
enum Operator {
    Add,
    Sub,
    Mul,
    Div,
    Max,
    Min,
}

enum Token<'a> {
    Number(BigInt),
    /// With the name as it stands in this expression.
    Variable(NumberId, &'a [u8]),
    /// `@LINE` in a flag, where there is no line.
    Undefined(&'a [u8]),
    Apply(Operator),
}

/// An expression in postfix order, so that a long one needs no recursion.
pub(super) struct Expression<'a> {
    tokens: Vec<Token<'a>>,
}

/// Why an expression has no value.
pub(super) enum Failure<'a> {
    Undefined(&'a [u8]),
    Overflow,
}

impl<'a> Failure<'a> {
    /// The error for the substitution whose text is `block`.
    pub(super) fn into_fault(self, block: &'a [u8]) -> Fault<'a> {
        match self {
            Failure::Undefined(name) => Fault::new(name, format!("undefined variable: {}", show(name))),
            Failure::Overflow => {
                Fault::new(block, "unable to substitute variable or numeric expression: overflow error")
            }
        }
    }
}

impl<'a> Expression<'a> {
    pub(super) fn evaluate(&self, variables: &Variables) -> Result<BigInt, Vec<Failure<'a>>> {
        let (mut stack, mut failures) = (Vec::new(), Vec::new());
        for token in &self.tokens {
            let value = match *token {
                Token::Number(ref value) => Ok(value.clone()),
                Token::Variable(id, name) => variables.number(id).value.clone().ok_or(Some(Failure::Undefined(name))),
                Token::Undefined(name) => Err(Some(Failure::Undefined(name))),
                Token::Apply(operator) => match (stack.pop().flatten(), stack.pop().flatten()) {
                    (Some(right), Some(left)) => apply(operator, left, right).ok_or(Some(Failure::Overflow)),
                    _ => Err(None),
                },
            };
            stack.push(value.map_err(|failure| failures.extend(failure)).ok());
        }
        stack.pop().flatten().ok_or(failures)
    }
}

fn apply(operator: Operator, left: BigInt, right: BigInt) -> Option<BigInt> {
    Some(match operator {
        Operator::Add => left + right,
        Operator::Sub => left - right,
        Operator::Mul => left * right,
        Operator::Div => left.checked_div(&right)?,
        Operator::Max => left.max(right),
        Operator::Min => left.min(right),
    })
}

pub(super) struct NumericBlock<'a> {
    pub(super) format: Format,
    pub(super) defines: Option<NumberId>,
    /// Without one, the block matches any number.
    pub(super) expression: Option<Expression<'a>>,
}

/// What is known of an operand while parsing: its text, and the format that its variables give it.
struct Operand<'a> {
    text: &'a [u8],
    format: Parsed<'a, Option<Format>>,
}

pub(super) struct BlockParser<'a, 'v> {
    variables: &'v mut Variables<'a>,
    line: Option<usize>,
    /// Whether this is the older `[[@LINE+1]]`, which allows no more than that.
    legacy: bool,
    tokens: Vec<Token<'a>>,
    depth: u32,
}

impl<'a, 'v> BlockParser<'a, 'v> {
    pub(super) fn new(variables: &'v mut Variables<'a>, line: Option<usize>, legacy: bool) -> Self {
        BlockParser { variables, line, legacy, tokens: Vec::new(), depth: 0 }
    }

    /// Parses what follows the `#`.
    pub(super) fn parse(mut self, mut rest: &'a [u8]) -> Parsed<'a, NumericBlock<'a>> {
        let (mut format, mut explicit) = (Format::default(), false);
        if let Some(comma) = memchr(b',', rest).filter(|&comma| memchr(b'(', &rest[..comma]).is_none()) {
            (format, explicit) = Format::parse(&rest.advance(comma + 1)[..comma])?;
        }
        let definition = memchr(b':', rest).map(|colon| &rest.advance(colon + 1)[..colon]);
        rest.skip_blanks();
        let constrained = rest.eat("==");
        rest.skip_blanks();
        if rest.is_empty() && constrained {
            return fault(rest, "empty numeric expression should not have a constraint");
        }
        if !rest.is_empty() {
            let operand = self.sum(&mut trim_end_blanks(rest), b"", !constrained)?;
            if !explicit {
                format = operand.format?.unwrap_or(format);
            }
        }
        let defines = definition.map(|text| self.definition(text, format)).transpose()?;
        Ok(NumericBlock {
            format,
            defines,
            expression: (!rest.is_empty()).then_some(Expression { tokens: self.tokens }),
        })
    }

    fn definition(&mut self, mut rest: &'a [u8], format: Format) -> Parsed<'a, NumberId> {
        rest.skip_blanks();
        let name = parse_name(&mut rest)?;
        if is_pseudo(name) {
            return fault(name, "definition of pseudo numeric variable unsupported");
        }
        if self.variables.has_string(name) {
            return fault(name, format!("string variable with name '{}' already exists", show(name)));
        }
        rest.skip_blanks();
        if !rest.is_empty() {
            return fault(rest, "unexpected characters after numeric variable name");
        }
        let id = self.variables.number_id(name, format, self.line);
        if self.variables.number(id).format != format {
            return fault(rest, "format different from previous variable definition");
        }
        Ok(id)
    }

    /// Parses operands joined by `+` and `-`, up to one of the `closers`.
    fn sum(&mut self, rest: &mut &'a [u8], closers: &[u8], may_be_constraint: bool) -> Parsed<'a, Operand<'a>> {
        if self.depth == MAX_NESTING {
            return fault(rest, format!("expression nested more than {MAX_NESTING} deep"));
        }
        self.depth += 1;
        let start = *rest;
        let mut left = self.operand(rest, may_be_constraint)?;
        loop {
            rest.skip_blanks();
            let operator = match rest.first() {
                Some(b'+') => Operator::Add,
                Some(b'-') => Operator::Sub,
                Some(other) if !closers.contains(other) => {
                    return fault(rest, format!("unsupported operation '{}'", show(&rest[..1])));
                }
                _ => break,
            };
            rest.advance(1);
            rest.skip_blanks();
            if rest.is_empty() {
                return fault(rest, "missing operand in expression");
            }
            let right = if self.legacy { self.literal(rest, false)? } else { self.operand(rest, false)? };
            left = self.combine(operator, consumed(start, rest), left, right);
            if self.legacy && !rest.is_empty() {
                return fault(rest, format!("unexpected characters at end of expression '{}'", show(rest)));
            }
        }
        self.depth -= 1;
        Ok(left)
    }

    fn combine(&mut self, operator: Operator, text: &'a [u8], left: Operand<'a>, right: Operand<'a>) -> Operand<'a> {
        self.tokens.push(Token::Apply(operator));
        let format = match (left.format, right.format) {
            (Ok(Some(first)), Ok(Some(second))) if first != second => {
                let sides =
                    format!("'{}' ({}) and '{}' ({})", show(left.text), first.name(), show(right.text), second.name());
                fault(text, format!("implicit format conflict between {sides}, need an explicit format specifier"))
            }
            (Ok(first), Ok(second)) => Ok(first.or(second)),
            (Err(conflict), _) | (_, Err(conflict)) => Err(conflict),
        };
        Operand { text, format }
    }

    fn operand(&mut self, rest: &mut &'a [u8], may_be_constraint: bool) -> Parsed<'a, Operand<'a>> {
        if rest.eat("(") {
            rest.skip_blanks();
            if rest.is_empty() {
                return fault(rest, "missing operand in expression");
            }
            let inner = self.sum(rest, b")", false)?;
            return if rest.eat(")") { Ok(inner) } else { fault(rest, "missing ')' at end of nested expression") };
        }
        let Ok(name) = parse_name(rest) else { return self.literal(rest, may_be_constraint) };
        let mut after = *rest;
        after.skip_blanks();
        if !after.eat("(") {
            return self.variable(name);
        }
        if self.legacy {
            return fault(name, "unexpected function call");
        }
        *rest = after;
        self.call(name, rest)
    }

    fn variable(&mut self, name: &'a [u8]) -> Parsed<'a, Operand<'a>> {
        if is_pseudo(name) {
            if name != b"@LINE" {
                return fault(name, format!("invalid pseudo numeric variable '{}'", show(name)));
            }
            self.tokens.push(self.line.map_or(Token::Undefined(name), |line| Token::Number(line.into())));
            return Ok(Operand { text: name, format: Ok(Some(Format::default())) });
        }
        let id = self.variables.number_id(name, Format::default(), None);
        let variable = self.variables.number(id);
        if variable.line.is_some() && variable.line == self.line {
            return fault(
                name,
                format!("numeric variable '{}' defined earlier in the same CHECK directive", show(name)),
            );
        }
        self.tokens.push(Token::Variable(id, name));
        Ok(Operand { text: name, format: Ok(Some(variable.format)) })
    }

    fn literal(&mut self, rest: &mut &'a [u8], may_be_constraint: bool) -> Parsed<'a, Operand<'a>> {
        let start = *rest;
        let negative = rest.eat("-");
        let (radix, prefix_length) = match rest {
            _ if self.legacy => (10, 0),
            [b'0', b'x' | b'X', ..] => (16, 2),
            [b'0', b'b' | b'B', ..] => (2, 2),
            [b'0', b'o', ..] => (8, 2),
            [b'0', b'0'..=b'9', ..] => (8, 1),
            _ => (10, 0),
        };
        rest.advance(prefix_length);
        let digits = rest.eat_while(|byte| char::from(byte).is_digit(radix));
        // LLVM reads a bare `0x` as zero, unless it ends the block.
        let bare_prefix = (prefix_length > 0 && !rest.is_empty()).then_some(BigUint::ZERO);
        let Some(value) = BigUint::parse_bytes(digits, radix).or(bare_prefix) else {
            let what = if may_be_constraint { "matching constraint or operand" } else { "operand" };
            return fault(start, format!("invalid {what} format"));
        };
        self.tokens.push(Token::Number(if negative { -BigInt::from(value) } else { value.into() }));
        Ok(Operand { text: consumed(start, rest), format: Ok(None) })
    }

    /// Parses from just after the `(` of a call.
    fn call(&mut self, name: &'a [u8], rest: &mut &'a [u8]) -> Parsed<'a, Operand<'a>> {
        let operator = match name {
            b"add" => Operator::Add,
            b"sub" => Operator::Sub,
            b"mul" => Operator::Mul,
            b"div" => Operator::Div,
            b"max" => Operator::Max,
            b"min" => Operator::Min,
            _ => return fault(name, format!("call to undefined function '{}'", show(name))),
        };
        let mut arguments = Vec::new();
        rest.skip_blanks();
        while !rest.is_empty() && (!rest.starts_with(b")") || !arguments.is_empty()) {
            if matches!(rest[0], b',' | b')') {
                return fault(rest, "missing argument");
            }
            arguments.push(self.sum(rest, b",)", false)?);
            if !rest.eat(",") {
                break;
            }
            rest.skip_blanks();
        }
        if !rest.eat(")") {
            return fault(rest, "missing ')' at end of call expression");
        }
        match <[Operand; 2]>::try_from(arguments) {
            Ok([left, right]) => Ok(self.combine(operator, rest, left, right)),
            Err(given) => fault(name, format!("function '{}' takes 2 arguments but {} given", show(name), given.len())),
        }
    }
}
