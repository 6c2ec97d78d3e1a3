//! The environment variables, which the program changes only for itself, and the one locale that there is.

use std::ffi::OsString;

use rustc_hash::FxHashMap;
use rustix::io::Errno;

use crate::Result;
use crate::library::Function;
use crate::machine::Machine;
use crate::memory::Origin;

pub(crate) struct Environment<'s> {
    inherited: &'s dyn Fn(&str) -> Option<OsString>,
    /// The value of each variable that the program has read or changed: a C string, or null.
    values: FxHashMap<Vec<u8>, u64>,
    /// The last value of `TZ` that was used, and its zone.
    pub(super) zone: Option<(Vec<u8>, jiff::tz::TimeZone)>,
}

impl<'s> Environment<'s> {
    pub fn new(inherited: &'s dyn Fn(&str) -> Option<OsString>) -> Environment<'s> {
        Environment { inherited, values: FxHashMap::default(), zone: None }
    }
}

pub(super) fn find(name: &str) -> Option<Function> {
    Some(match name {
        "getenv" | "secure_getenv" => |m, c| m.variable_address(&m.text(c[0])?),
        "setenv" => |m, c| {
            let name = m.variable_name(c[0])?;
            if c.int(2) != 0 || m.variable_address(&name)? == 0 {
                let value = m.new_text(&m.text(c[1])?, Origin::Variable)?;
                m.library.environment.values.insert(name, value);
            }
            Ok(0)
        },
        "unsetenv" => |m, c| {
            let name = m.variable_name(c[0])?;
            m.library.environment.values.insert(name, 0);
            Ok(0)
        },
        // The string itself becomes part of the environment.
        "putenv" => |m, c| {
            let name = m.memory.string_until(c[0], |byte| byte == b'=')?.to_vec();
            let end = c[0] + name.len() as u64;
            let value = if m.byte(end)? == 0 { 0 } else { end + 1 };
            m.library.environment.values.insert(name, value);
            Ok(0)
        },
        "setlocale" => |m, c| {
            let is_known = c[1] == 0 || matches!(&m.text(c[1])?[..], b"" | b"C" | b"POSIX");
            if is_known { m.constant_text("C") } else { Ok(0) }
        },
        "localeconv" => |m, _| m.symbol("the conventions of the locale", Machine::locale_conventions),
        _ => return None,
    })
}

impl Machine<'_, '_> {
    fn variable_name(&self, name: u64) -> Result<Vec<u8>> {
        let name = self.text(name)?;
        if name.is_empty() || name.contains(&b'=') { Err(Errno::INVAL.into()) } else { Ok(name) }
    }

    fn variable_address(&mut self, name: &[u8]) -> Result<u64> {
        if let Some(&value) = self.library.environment.values.get(name) {
            return Ok(value);
        }
        let value = match str::from_utf8(name).ok().and_then(self.library.environment.inherited) {
            Some(value) => self.new_text(value.as_encoded_bytes(), Origin::Variable)?,
            None => 0,
        };
        self.library.environment.values.insert(name.to_vec(), value);
        Ok(value)
    }

    pub(super) fn variable(&mut self, name: &str) -> Result<Option<Vec<u8>>> {
        match self.variable_address(name.as_bytes())? {
            0 => Ok(None),
            value => self.text(value).map(Some),
        }
    }

    /// A `struct lconv`: the decimal point, nine more strings that are empty, and small numbers that are all unknown.
    fn locale_conventions(&mut self) -> Result<u64> {
        let strings_size = 10 * self.pointer_size();
        let conventions = self.new_object(strings_size + 16)?;
        for index in 0..10 {
            let text = self.constant_text(if index == 0 { "." } else { "" })?;
            self.set_word(conventions, index, text)?;
        }
        self.memory.write(conventions + strings_size, &[i8::MAX as u8; 14])?;
        Ok(conventions)
    }
}
