//! `std::terminate`, and the message of its default handler.

use crate::library::Function;
use crate::machine::Machine;
use crate::{Result, Stop};

pub(super) fn find(name: &str) -> Option<Function> {
    Some(match name {
        "_ZSt9terminatev" => |m, _| m.terminate(),
        "_ZSt13get_terminatev" => |m, _| m.terminate_handler(),
        "_ZSt13set_terminatePFvvE" => |m, c| {
            let (old, slot) = (m.terminate_handler()?, m.terminate_handler_slot()?);
            m.set_word(slot, 0, c[0]).map(|()| old)
        },
        DEFAULT_HANDLER => |m, _| m.last_words().and_then(|words| m.abort_with(&words)),
        "__cxa_pure_virtual" => |m, _| m.terminate_with(b"pure virtual method called\n"),
        "__cxa_deleted_virtual" => |m, _| m.terminate_with(b"deleted virtual method called\n"),
        _ => return None,
    })
}

const DEFAULT_HANDLER: &str = "_ZN9__gnu_cxx27__verbose_terminate_handlerEv";

/// A mangled type as C++ spells it, if it has no template arguments and is not local to a function.
fn readable_type(mangled: &str) -> Option<String> {
    let pointee = mangled.trim_start_matches(['P', 'K']);
    let mut text = match super::type_info::fundamental_type(pointee) {
        Some(name) => name.to_owned(),
        None => readable_class(pointee.strip_prefix('N').map_or(Some(pointee), |nested| nested.strip_suffix('E'))?)?,
    };
    for modifier in mangled[..mangled.len() - pointee.len()].chars().rev() {
        text += if modifier == 'P' { "*" } else { " const" };
    }
    Some(text)
}

fn readable_class(mut mangled: &str) -> Option<String> {
    let mut parts = Vec::new();
    if let Some(rest) = mangled.strip_prefix("St") {
        parts.push("std");
        mangled = rest;
    }
    while !mangled.is_empty() {
        let (length, rest) = mangled.split_at(mangled.find(|letter: char| !letter.is_ascii_digit())?);
        let (part, rest) = rest.split_at_checked(length.parse().ok()?)?;
        parts.push(if part.starts_with("_GLOBAL__N") { "(anonymous namespace)" } else { part });
        mangled = rest;
    }
    Some(parts.join("::"))
}

impl Machine<'_, '_> {
    fn terminate_handler_slot(&mut self) -> Result<u64> {
        self.static_object("the terminate handler", self.pointer_size())
    }

    fn terminate_handler(&mut self) -> Result<u64> {
        let slot = self.terminate_handler_slot()?;
        match self.word(slot, 0)? {
            0 => self.runtime_function(DEFAULT_HANDLER),
            handler => Ok(handler),
        }
    }

    pub(super) fn terminate<T>(&mut self) -> Result<T> {
        if self.library.exceptions.terminated_at.replace(self.frames.len()).is_some() {
            return Err(Stop::Abort);
        }
        let handler = self.terminate_handler()?;
        let ending = self.call_from_host(handler, &[]);
        // The handler may have left by `exit` or `longjmp`, and then the program goes on.
        self.library.exceptions.terminated_at = None;
        ending.and_then(|_| self.abort())
    }

    fn terminate_with(&mut self, message: &[u8]) -> Result<u64> {
        self.write_standard(crate::libc::Standard::Error, message)?;
        self.terminate()
    }

    fn last_words(&mut self) -> Result<Vec<u8>> {
        let Some((object, type_info)) = self.library.exceptions.current() else {
            return Ok(b"terminate called without an active exception\n".to_vec());
        };
        let mangled = String::from_utf8_lossy(self.type_name(type_info)?);
        let mangled = mangled.trim_start_matches('*');
        let name = readable_type(mangled).unwrap_or(mangled.to_owned());
        let mut words = format!("terminate called after throwing an instance of '{name}'\n").into_bytes();
        if let Some(what) = self.what_of(object, type_info)? {
            words.extend([b"  what():  ", &what[..], b"\n"].concat());
        }
        Ok(words)
    }
}

#[cfg(test)]
mod tests {
    use super::readable_type;

    #[test]
    fn simple_types_are_spelled_out() {
        for (mangled, readable) in [
            ("i", "int"),
            ("PKc", "char const*"),
            ("St13runtime_error", "std::runtime_error"),
            ("PN5outer5InnerE", "outer::Inner*"),
            ("N12_GLOBAL__N_11AE", "(anonymous namespace)::A"),
        ] {
            assert_eq!(readable_type(mangled).as_deref(), Some(readable));
        }
        for mangled in ["3BoxIiE", "9Short", "N1A", "1\u{e9}"] {
            assert_eq!(readable_type(mangled), None);
        }
    }
}
