//! The constraint strings of inline assembly.

use crate::{Context, InlineAsm, Type};

/// What a constraint describes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ConstraintRole {
    /// `=`
    Output,
    /// No prefix.
    Input,
    /// `~`
    Clobber,
    /// `!`
    Label,
}

/// The role of one constraint, and whether it is indirect (`*`).
fn parse_constraint(text: &[u8]) -> Option<(ConstraintRole, bool)> {
    let (role, rest) = match text {
        [b'~', b'{', ..] => (ConstraintRole::Clobber, &text[1..]),
        [b'~', ..] => return None,
        [b'=', rest @ ..] => (ConstraintRole::Output, rest),
        [b'!', rest @ ..] => (ConstraintRole::Label, rest),
        _ => (ConstraintRole::Input, text),
    };
    let (modifiers, codes) = rest.split_at(rest.iter().position(|byte| !b"*&%".contains(byte))?);
    let closed = codes.iter().rposition(|&byte| byte == b'{').is_none_or(|open| codes[open..].contains(&b'}'));
    let valid = closed
        && (role == ConstraintRole::Output || !modifiers.contains(&b'&'))
        && (role == ConstraintRole::Input || !codes[0].is_ascii_digit());
    valid.then_some((role, modifiers.first() == Some(&b'*')))
}

/// The numbers in a constraint, each of which ties it to that output.
fn tied_outputs(constraint: &[u8]) -> Vec<usize> {
    let (mut numbers, mut rest) = (Vec::new(), constraint);
    while let Some(&first) = rest.first() {
        let length = match first {
            b'{' => rest.iter().position(|&byte| byte == b'}').map_or(rest.len(), |end| end + 1),
            // A code of several letters: two, or as many as the digit says.
            b'^' => 3,
            b'@' => 2 + rest.get(1).map_or(0, |digit| usize::from(digit.saturating_sub(b'0'))),
            b'0'..=b'9' => {
                let digits = rest.iter().take_while(|byte| byte.is_ascii_digit()).count();
                numbers.push(String::from_utf8_lossy(&rest[..digits]).parse().unwrap_or(usize::MAX));
                digits
            }
            _ => 1,
        };
        rest = rest.get(length..).unwrap_or_default();
    }
    numbers
}

impl InlineAsm {
    /// The role of each constraint and whether it is indirect, or `None` if they are malformed.
    pub fn constraint_roles(&self) -> Option<Vec<(ConstraintRole, bool)>> {
        let mut roles: Vec<(ConstraintRole, bool)> = Vec::new();
        for constraint in self.constraints.split(|&byte| byte == b',').filter(|_| !self.constraints.is_empty()) {
            let is_output = |&tied: &usize| roles.get(tied).is_some_and(|role| role.0 == ConstraintRole::Output);
            if !tied_outputs(constraint).iter().all(is_output) {
                return None;
            }
            roles.push(parse_constraint(constraint)?);
        }
        Some(roles)
    }

    /// The positions of the arguments that are addresses of operands.
    pub fn indirect_arguments(&self) -> Vec<usize> {
        let roles = self.constraint_roles().unwrap_or_default();
        let arguments = roles
            .iter()
            .filter(|&&(role, indirect)| role == ConstraintRole::Input || role == ConstraintRole::Output && indirect);
        arguments.enumerate().filter(|(_, (_, indirect))| *indirect).map(|(position, _)| position).collect()
    }

    /// Checks the constraints against the function type.
    pub fn check(&self, ctx: &Context) -> Result<(), &'static str> {
        use ConstraintRole::*;
        let (ret, params, variadic) = ctx.signature(self.ty);
        if variadic {
            return Err("inline asm cannot be variadic");
        }
        let (mut results, mut arguments, mut seen) = (0, 0, [false; 4]);
        for (role, indirect) in self.constraint_roles().ok_or("failed to parse constraints")? {
            match role {
                Output if seen[1..].contains(&true) => {
                    return Err("output constraint occurs after input, clobber or label constraint");
                }
                Input if seen[Clobber as usize] => return Err("input constraint occurs after clobber constraint"),
                Label if seen[Clobber as usize] => return Err("label constraint occurs after clobber constraint"),
                Output if !indirect => results += 1,
                Output | Input => arguments += 1,
                Clobber | Label => {}
            }
            seen[role as usize] = true;
        }
        match results {
            0 if ret != Type::VOID => Err("inline asm without outputs must return void"),
            1 if ctx.is_struct(ret) => Err("inline asm with one output cannot return struct"),
            2.. if ctx.fields(ret).map(<[Type]>::len) != Some(results) => {
                Err("number of output constraints does not match number of return struct elements")
            }
            _ if arguments != params.len() => Err("number of input constraints does not match number of parameters"),
            _ => Ok(()),
        }
    }
}
