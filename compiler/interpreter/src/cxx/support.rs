//! What compilers call for `new`, `delete` and the initialization of local statics.

use crate::library::{Call, Function};
use crate::machine::Machine;
use crate::{Result, fault};

/// What follows the size or the pointer in the mangled name of an operator.
const ALIGNED: &str = "St11align_val_t";
const NOTHROW: &str = "RKSt9nothrow_t";

/// Whether this is the end of a mangled `new` or `delete` that is not a placement of the program's own.
fn is_usual(parameters: &str) -> bool {
    matches!(parameters.strip_prefix(ALIGNED).unwrap_or(parameters), "" | NOTHROW)
}

pub(super) fn find(name: &str) -> Option<Function> {
    Some(match name {
        _ if let Some(rest) = name.strip_prefix("_Znw").or(name.strip_prefix("_Zna"))
            && rest.strip_prefix(['m', 'j', 'y']).is_some_and(is_usual) =>
        {
            |m, c| m.operator_new(c)
        }
        _ if let Some(rest) = name.strip_prefix("_ZdlPv").or(name.strip_prefix("_ZdaPv"))
            && is_usual(rest.strip_prefix(['m', 'j', 'y']).unwrap_or(rest)) =>
        {
            |m, c| m.operator_delete(c)
        }
        "_ZSt15set_new_handlerPFvvE" => |m, c| {
            let slot = m.new_handler_slot()?;
            let old = m.word(slot, 0)?;
            m.set_word(slot, 0, c[0]).map(|()| old)
        },
        "_ZSt15get_new_handlerv" => |m, _| m.new_handler_slot().and_then(|slot| m.word(slot, 0)),

        // A guard's first byte says that the object is ready, and its second that it is being made.
        "__cxa_guard_acquire" => |m, c| match m.memory.bytes(c[0], 2)? {
            [0, 0] => Ok(m.memory.write(c[0], &[0, 1]).map(|()| 1)?),
            [0, _] => fault("the initialization of a static object needs that object"),
            _ => Ok(0),
        },
        "__cxa_guard_release" => |m, c| Ok(m.memory.write(c[0], &[1, 0]).map(|()| 0)?),
        "__cxa_guard_abort" => |m, c| Ok(m.memory.write(c[0], &[0, 0]).map(|()| 0)?),
        _ => return None,
    })
}

impl Machine<'_, '_> {
    fn new_handler_slot(&mut self) -> Result<u64> {
        self.static_object("the new handler", self.pointer_size())
    }

    /// The program's own definition of an operator, which the library's other forms of it must use.
    fn replacement(&self, names: &[&str]) -> Option<u64> {
        let globals = &self.module.globals;
        let id = names.iter().find_map(|name| globals.find(name).filter(|&id| globals[id].body().is_some()))?;
        Some(self.addresses[id])
    }

    fn operator_new(&mut self, call: &Call) -> Result<u64> {
        let (may_throw, is_aligned) = (!call.name.ends_with(NOTHROW), call.name.contains(ALIGNED));
        let throwing = call.name.trim_end_matches(NOTHROW);
        let Some(replacement) = self.replacement(&[throwing, &throwing.replacen("_Zna", "_Znw", 1)]) else {
            return self.default_new(call[0], if is_aligned { call[1] } else { 0 }, may_throw);
        };
        self.call_for_new(replacement, &[call[0], call[1]], may_throw)
    }

    /// A `nothrow` form would have to catch what the program's function throws.
    fn call_for_new(&mut self, function: u64, args: &[u64], may_throw: bool) -> Result<u64> {
        let uncaught = self.library.exceptions.uncaught;
        let result = self.call_from_host(function, args);
        if !may_throw && self.library.exceptions.uncaught > uncaught {
            return fault("an exception inside a nothrow new is not supported");
        }
        result
    }

    fn default_new(&mut self, size: u64, align: u64, may_throw: bool) -> Result<u64> {
        loop {
            let block = self.malloc(size, align)?;
            if block != 0 {
                return Ok(block);
            }
            let slot = self.new_handler_slot()?;
            match self.word(slot, 0)? {
                0 if may_throw => return self.throw_standard("bad_alloc", b""),
                0 => return Ok(0),
                handler => self.call_for_new(handler, &[], may_throw)?,
            };
        }
    }

    /// Plain `operator new`, for the library's own classes.
    pub(super) fn new_block(&mut self, size: u64) -> Result<u64> {
        match self.replacement(&["_Znwm", "_Znwj", "_Znwy"]) {
            Some(replacement) => self.call_from_host(replacement, &[size]),
            None => self.default_new(size, 0, true),
        }
    }

    fn operator_delete(&mut self, call: &Call) -> Result<u64> {
        let is_array = call.name.starts_with("_Zda");
        let is_sized = call.name["_ZdlPv".len()..].starts_with(['m', 'j', 'y']);
        let simpler: &[&str] = match (is_array, call.name.contains(ALIGNED)) {
            (false, false) => &["_ZdlPv"],
            (true, false) => &["_ZdaPv", "_ZdlPv"],
            (false, true) => &["_ZdlPvSt11align_val_t"],
            (true, true) => &["_ZdaPvSt11align_val_t", "_ZdlPvSt11align_val_t"],
        };
        match self.replacement(simpler) {
            Some(replacement) => self.call_from_host(replacement, &[call[0], call[1 + usize::from(is_sized)]]),
            None => self.memory.free(call[0]).map(|()| 0),
        }
    }

    /// Plain `operator delete`, for the library's own classes.
    pub(super) fn delete(&mut self, block: u64) -> Result<u64> {
        match self.replacement(&["_ZdlPv"]) {
            Some(replacement) => self.call_from_host(replacement, &[block]),
            None => self.memory.free(block).map(|()| 0),
        }
    }
}
