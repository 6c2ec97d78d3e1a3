//! String and numeric variables: their names while parsing, and their values while matching.

use std::ops::Range;

use num_bigint::BigInt;
use rustc_hash::FxHashMap;

use super::cursor::{Cursor, Parsed, consumed, fault};
use super::format::Format;
use crate::regex::is_word_byte;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct StringId(u32);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct NumberId(u32);

#[derive(Clone)]
pub(super) enum StringValue<'a> {
    /// From `-D`.
    Given(&'a [u8]),
    /// A range of the input.
    Captured(Range<usize>),
}

pub(super) struct StringVariable<'a> {
    pub(super) name: &'a [u8],
    /// Whether the script defines it anywhere before the point that parsing has reached.
    pub(super) is_defined: bool,
    pub(super) value: Option<StringValue<'a>>,
}

pub(super) struct NumberVariable<'a> {
    pub(super) name: &'a [u8],
    pub(super) format: Format,
    /// The line of its first definition.
    pub(super) line: Option<usize>,
    pub(super) value: Option<BigInt>,
}

/// Either kind of variable.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Variable {
    String(StringId),
    Number(NumberId),
}

#[derive(Default)]
pub(super) struct Variables<'a> {
    strings: Vec<StringVariable<'a>>,
    numbers: Vec<NumberVariable<'a>>,
    string_ids: FxHashMap<&'a [u8], StringId>,
    number_ids: FxHashMap<&'a [u8], NumberId>,
    /// The variables without a `$` that have a value, so that ending a scope costs only what the scope set.
    locals: Vec<Variable>,
}

impl<'a> Variables<'a> {
    /// The string variable of this name, which is made if it is new.
    pub(super) fn string_id(&mut self, name: &'a [u8]) -> StringId {
        *self.string_ids.entry(name).or_insert_with(|| {
            self.strings.push(StringVariable { name, is_defined: false, value: None });
            StringId(self.strings.len() as u32 - 1)
        })
    }

    pub(super) fn define_string(&mut self, name: &'a [u8]) -> Parsed<'a, StringId> {
        if self.number_ids.contains_key(name) {
            return fault(name, format!("numeric variable with name '{}' already exists", super::cursor::show(name)));
        }
        let id = self.string_id(name);
        self.strings[id.0 as usize].is_defined = true;
        Ok(id)
    }

    pub(super) fn has_string(&self, name: &[u8]) -> bool {
        self.string_ids.get(name).is_some_and(|&id| self.string(id).is_defined)
    }

    /// The numeric variable of this name, which is made with this format and line if it is new.
    pub(super) fn number_id(&mut self, name: &'a [u8], format: Format, line: Option<usize>) -> NumberId {
        *self.number_ids.entry(name).or_insert_with(|| {
            self.numbers.push(NumberVariable { name, format, line, value: None });
            NumberId(self.numbers.len() as u32 - 1)
        })
    }

    pub(super) fn string(&self, id: StringId) -> &StringVariable<'a> {
        &self.strings[id.0 as usize]
    }

    pub(super) fn number(&self, id: NumberId) -> &NumberVariable<'a> {
        &self.numbers[id.0 as usize]
    }

    pub(super) fn name(&self, variable: Variable) -> &'a [u8] {
        match variable {
            Variable::String(id) => self.string(id).name,
            Variable::Number(id) => self.number(id).name,
        }
    }

    pub(super) fn string_value<'t>(&self, id: StringId, input: &'t [u8]) -> Option<&'t [u8]>
    where
        'a: 't,
    {
        Some(match self.string(id).value.clone()? {
            StringValue::Given(text) => text,
            StringValue::Captured(range) => &input[range],
        })
    }

    pub(super) fn set_string(&mut self, id: StringId, value: StringValue<'a>) {
        let variable = &mut self.strings[id.0 as usize];
        if variable.value.replace(value).is_none() && !variable.name.starts_with(b"$") {
            self.locals.push(Variable::String(id));
        }
    }

    pub(super) fn set_number(&mut self, id: NumberId, value: BigInt) {
        let variable = &mut self.numbers[id.0 as usize];
        if variable.value.replace(value).is_none() && !variable.name.starts_with(b"$") {
            self.locals.push(Variable::Number(id));
        }
    }

    pub(super) fn clear_locals(&mut self) {
        for variable in self.locals.drain(..) {
            match variable {
                Variable::String(id) => self.strings[id.0 as usize].value = None,
                Variable::Number(id) => self.numbers[id.0 as usize].value = None,
            }
        }
    }
}

/// Parses a name, with the `$` of a global variable or the `@` of a pseudo one.
pub(super) fn parse_name<'a>(rest: &mut &'a [u8]) -> Parsed<'a, &'a [u8]> {
    let mut after = *rest;
    let kind = match () {
        () if after.eat("$") => "global ",
        () if after.eat("@") => "pseudo ",
        () => "",
    };
    match after.first() {
        None => return fault(after, format!("empty {kind}variable name")),
        Some(&first) if first.is_ascii_digit() || !is_word_byte(first) => return fault(rest, "invalid variable name"),
        Some(_) => after.eat_while(is_word_byte),
    };
    Ok(consumed(std::mem::replace(rest, after), after))
}

pub(super) fn is_pseudo(name: &[u8]) -> bool {
    name.starts_with(b"@")
}
