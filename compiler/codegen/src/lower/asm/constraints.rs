//! What the codes of a constraint allow, and the constants that fit them.

use crate::lir::{AsmOperand, Op, Ty, Value};
use crate::lower::{Lowering, Shape};
use crate::machine::Constraint;

const ANY_NUMBER: Constraint = Constraint::Signed(|_| true);

impl Lowering<'_> {
    /// What each code of a constraint allows, leaving out those that this target lacks.
    pub(super) fn choices(&self, mut codes: &str) -> Vec<Constraint> {
        let (mut choices, takes_anything) = (Vec::new(), codes == "X");
        while let Some(first) = codes.chars().next() {
            if let Some((name, rest)) = codes.strip_prefix('{').and_then(|rest| rest.split_once('}')) {
                choices.extend(self.back_end.named_register(&name.to_ascii_lowercase()));
                codes = rest;
                continue;
            }
            if let Some((range, rest)) = codes.strip_prefix('[').and_then(|rest| rest.split_once(']')) {
                let bounds = range.split_once('-').and_then(|(low, high)| low.parse().ok().zip(high.parse().ok()));
                choices.extend(bounds.map(|(low, high)| Constraint::Between(low, high)));
                codes = rest;
                continue;
            }
            let pair = codes.strip_prefix('^').and_then(|rest| rest.split_at_checked(2));
            let (code, rest) = pair.unwrap_or_else(|| codes.split_at(first.len_utf8()));
            match code {
                "m" | "o" | "V" => choices.push(Constraint::Memory),
                "p" => choices.push(Constraint::Address),
                "n" => choices.push(ANY_NUMBER),
                "s" => choices.push(Constraint::Symbol),
                "i" => choices.extend([ANY_NUMBER, Constraint::Symbol]),
                "g" | "X" => {
                    choices.extend([ANY_NUMBER, Constraint::Symbol, Constraint::IntRegister, Constraint::Memory])
                }
                _ => choices.extend(self.back_end.constraint(code)),
            }
            codes = rest;
        }
        if takes_anything {
            choices.insert(choices.len() - 1, Constraint::FloatRegister);
        }
        // In position-independent code an address is no immediate, so a register is better if one is allowed.
        let is_register = |choice: &Constraint| {
            matches!(choice, Constraint::IntRegister | Constraint::Among(_) | Constraint::Fixed(_))
        };
        if !self.target.has_absolute_addresses() && !takes_anything && choices.iter().any(is_register) {
            choices.retain(|choice| !matches!(choice, Constraint::Symbol));
        }
        choices
    }

    /// A value as a number, or as a symbol and an offset, if it is one that the choices allow.
    pub(super) fn asm_constant(&self, shape: Shape, value: &[Value], choices: &[Constraint]) -> Option<AsmOperand> {
        let inst = self.b.function[*value.first()?];
        let (base, offset) = match inst.op {
            Op::Add => (self.b.function[inst.args[0]], self.b.constant(inst.args[1])?),
            _ => (inst, 0),
        };
        let signed = match *value {
            [_] if inst.op == Op::Const && inst.ty != Ty::V128 => Some(inst.imm),
            [low, high] if self.word == Ty::I32 && shape.len == 1 => {
                Some(self.b.constant(high)? << 32 | self.b.constant(low)? & 0xffff_ffff)
            }
            [_] => None,
            _ => return None,
        };
        let unsigned = signed.map(|number| number as u64 & u64::MAX >> (64 - shape.bits().min(64)));
        choices.iter().find_map(|choice| match (*choice, base.op) {
            (Constraint::Signed(fits), _) => signed.filter(|&number| fits(number)).map(AsmOperand::Number),
            (Constraint::Unsigned(fits), _) => {
                Some(AsmOperand::Number(unsigned.filter(|&number| fits(number))? as i64))
            }
            (Constraint::Between(low, high), _) => {
                Some(AsmOperand::Number(unsigned.filter(|number| (low..=high).contains(number))? as i64))
            }
            (Constraint::Symbol, Op::Symbol(symbol) | Op::Got(symbol)) => {
                Some(AsmOperand::Symbol(symbol, base.imm.checked_add(offset)?.try_into().ok()?))
            }
            _ => None,
        })
    }
}
