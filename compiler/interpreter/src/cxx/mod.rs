//! The part of the C++ runtime that is built in. It follows the Itanium ABI, and its classes are libstdc++'s.

mod exceptions;
mod output;
mod standard_exceptions;
mod string;
mod support;
mod terminate;
mod tree;
mod type_info;

pub(crate) use exceptions::Exceptions;

use crate::Result;
use crate::libc::Variable;
use crate::library::Function;
use crate::machine::Machine;

pub(crate) fn find(name: &str) -> Option<Function> {
    const PARTS: &[fn(&str) -> Option<Function>] = &[
        exceptions::find,
        output::find,
        standard_exceptions::find,
        string::find,
        support::find,
        terminate::find,
        tree::find,
        type_info::find,
    ];
    PARTS.iter().find_map(|find| find(name))
}

pub(crate) fn find_variable(name: &str) -> Option<Variable> {
    match name {
        // Only their addresses matter.
        "__dso_handle" | "_ZSt7nothrow" => Some(|m, _| m.new_object(1)),
        _ => type_info::find_variable(name)
            .or_else(|| standard_exceptions::find_variable(name))
            .or_else(|| output::find_variable(name)),
    }
}

impl Machine<'_, '_> {
    fn runtime_function(&mut self, name: &str) -> Result<u64> {
        Ok(self.library_function(name)?.expect("the runtime has this function"))
    }

    fn runtime_variable(&mut self, name: &str) -> Result<u64> {
        Ok(self.library_variable(name)?.expect("the runtime has this variable"))
    }
}
