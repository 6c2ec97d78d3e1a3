//! `std::exception` and the classes that libstdc++ derives from it, and the functions that throw them.
//!
//! An object is the pointer into its virtual table. The families of `logic_error` and `runtime_error` add a pointer to
//! their message, which copies share.

use super::type_info::Kind;
use crate::libc::Variable;
use crate::library::{Call, Function};
use crate::machine::Machine;
use crate::memory::Origin;
use crate::{Result, fault};

#[derive(Clone, Copy, PartialEq)]
enum Content {
    /// Nothing, and `what()` is always this.
    Fixed(&'static str),
    Message,
    /// An `exception_ptr`, and it has no `what()`.
    Nested,
}

struct Class {
    name: &'static str,
    base: Option<&'static str>,
    content: Content,
}

const fn heir(name: &'static str, base: &'static str, content: Content) -> Class {
    Class { name, base: Some(base), content }
}

const CLASSES: &[Class] = &[
    Class { name: "exception", base: None, content: Content::Fixed("std::exception") },
    Class { name: "nested_exception", base: None, content: Content::Nested },
    heir("bad_alloc", "exception", Content::Fixed("std::bad_alloc")),
    heir("bad_array_new_length", "bad_alloc", Content::Fixed("std::bad_array_new_length")),
    heir("bad_cast", "exception", Content::Fixed("std::bad_cast")),
    heir("bad_exception", "exception", Content::Fixed("std::bad_exception")),
    heir("bad_function_call", "exception", Content::Fixed("bad_function_call")),
    heir("bad_typeid", "exception", Content::Fixed("std::bad_typeid")),
    heir("bad_weak_ptr", "exception", Content::Fixed("bad_weak_ptr")),
    heir("logic_error", "exception", Content::Message),
    heir("domain_error", "logic_error", Content::Message),
    heir("invalid_argument", "logic_error", Content::Message),
    heir("length_error", "logic_error", Content::Message),
    heir("out_of_range", "logic_error", Content::Message),
    heir("runtime_error", "exception", Content::Message),
    heir("overflow_error", "runtime_error", Content::Message),
    heir("range_error", "runtime_error", Content::Message),
    heir("underflow_error", "runtime_error", Content::Message),
];

/// The mangled name of a class in `std`.
fn mangled(name: &str) -> String {
    format!("St{}{name}", name.len())
}

fn class_named(name: &str) -> Option<&'static Class> {
    CLASSES.iter().find(|class| class.name == name)
}

/// The name in `std` that a symbol has after one of these prefixes, and what follows that name.
fn split_name<'n>(symbol: &'n str, prefixes: &[&str]) -> Option<(&'n str, &'n str)> {
    let rest = prefixes.iter().find_map(|prefix| symbol.strip_prefix(prefix))?.strip_prefix("St")?;
    let (length, rest) = rest.split_at(rest.find(|letter: char| !letter.is_ascii_digit())?);
    rest.split_at_checked(length.parse().ok()?)
}

/// The class that a symbol belongs to, and the mangled member.
fn split_member(symbol: &str) -> Option<(&'static Class, &str)> {
    let (name, member) = split_name(symbol, &["_ZNK", "_ZN", "_ZTI", "_ZTV"])?;
    Some((class_named(name)?, member))
}

fn class_of(symbol: &str) -> &'static Class {
    split_member(symbol).expect("it was found by this name").0
}

/// The class that a function such as `std::__throw_length_error` throws.
fn thrown_by(symbol: &str) -> Option<&'static Class> {
    let class = class_named(split_name(symbol, &["_Z"])?.0.strip_prefix("__throw_")?)?;
    if class.content == Content::Nested { None } else { Some(class) }
}

pub(super) fn find(name: &str) -> Option<Function> {
    Some(match name {
        "__cxa_bad_cast" => |m, _| m.throw_standard("bad_cast", b""),
        "__cxa_bad_typeid" => |m, _| m.throw_standard("bad_typeid", b""),
        "__cxa_throw_bad_array_new_length" => |m, _| m.throw_standard("bad_array_new_length", b""),
        "_ZSt24__throw_out_of_range_fmtPKcz" => {
            |m, c| m.print(c, 0).and_then(|text| m.throw_standard("out_of_range", &text))
        }
        _ if thrown_by(name).is_some() => |m, c| {
            let class = thrown_by(c.name).expect("it was found by this name");
            let message = if class.content == Content::Message { m.text(c[0])? } else { Vec::new() };
            m.throw_standard(class.name, &message)
        },
        _ => return split_member(name).and_then(|(class, member)| find_member(class.content, member)),
    })
}

/// Constructors and destructors return the object, as ARM's ABI wants.
fn find_member(content: Content, member: &str) -> Option<Function> {
    let constructor = member.strip_prefix("C1E").or(member.strip_prefix("C2E"));
    Some(match (content, member, constructor) {
        (_, "D1Ev" | "D2Ev", _) => |m, c| m.destroy(class_of(c.name), c[0]),
        (_, "D0Ev", _) => |m, c| m.destroy(class_of(c.name), c[0]).and_then(|object| m.delete(object)),
        (Content::Fixed(_) | Content::Message, "4whatEv", _) => |m, c| match class_of(c.name).content {
            Content::Fixed(text) => m.constant_text(text),
            _ => m.word(c[0], 1),
        },
        (Content::Message, _, Some("PKc")) => |m, c| m.construct(class_of(c.name), c[0], &m.text(c[1])?),
        (Content::Message, _, Some("RKNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE")) => |m, c| {
            let message = m.string_bytes(c[1])?.to_vec();
            m.construct(class_of(c.name), c[0], &message)
        },
        (Content::Message, _, Some("RKS_" | "OS_")) => |m, c| {
            m.set_virtual_table(class_of(c.name), c[0])?;
            m.share_message(c)
        },
        (Content::Message, "aSERKS_" | "aSEOS_", _) => |m, c| {
            let old = m.word(c[0], 1)?;
            m.share_message(c)?;
            m.release_message(old).map(|()| c[0])
        },
        _ => return None,
    })
}

pub(super) fn find_variable(name: &str) -> Option<Variable> {
    let (_, "") = split_member(name)? else { return None };
    if name.starts_with("_ZTI") {
        Some(|m, name| m.standard_type_info(class_of(name)))
    } else if name.starts_with("_ZTV") {
        Some(|m, name| m.standard_virtual_table(class_of(name)))
    } else {
        None
    }
}

impl Machine<'_, '_> {
    fn type_info_named(&mut self, class: &str) -> Result<u64> {
        self.runtime_variable(&format!("_ZTI{}", mangled(class)))
    }

    fn standard_type_info(&mut self, class: &Class) -> Result<u64> {
        let Some(base) = class.base else { return self.new_type_info(Kind::Class, &mangled(class.name), &[]) };
        let base = self.type_info_named(base)?;
        self.new_type_info(Kind::SimpleHeir, &mangled(class.name), &[base])
    }

    fn standard_virtual_table(&mut self, class: &Class) -> Result<u64> {
        let name = mangled(class.name);
        let mut words = vec![0, self.type_info_named(class.name)?];
        words.push(self.runtime_function(&format!("_ZN{name}D1Ev"))?);
        words.push(self.runtime_function(&format!("_ZN{name}D0Ev"))?);
        if class.content != Content::Nested {
            words.push(self.runtime_function(&format!("_ZNK{name}4whatEv"))?);
        }
        self.new_words(&words)
    }

    fn set_virtual_table(&mut self, class: &Class, object: u64) -> Result<()> {
        let table = self.runtime_variable(&format!("_ZTV{}", mangled(class.name)))?;
        self.set_word(object, 0, table + 2 * self.pointer_size())
    }

    fn construct(&mut self, class: &Class, object: u64, message: &[u8]) -> Result<u64> {
        self.set_virtual_table(class, object)?;
        if class.content == Content::Message {
            let message = self.new_text(message, Origin::Variable)?;
            self.library.exceptions.messages.insert(message, 1);
            self.set_word(object, 1, message)?;
        }
        Ok(object)
    }

    fn destroy(&mut self, class: &Class, object: u64) -> Result<u64> {
        self.set_virtual_table(class, object)?;
        match class.content {
            Content::Fixed(_) => {}
            Content::Message => self.release_message(self.word(object, 1)?)?,
            Content::Nested => self.release_exception(self.word(object, 1)?)?,
        }
        Ok(object)
    }

    fn owners_of(&mut self, message: u64) -> Result<&mut u64> {
        let owners = self.library.exceptions.messages.get_mut(&message);
        owners.map_or_else(|| fault("use of a standard exception that is not alive"), Ok)
    }

    /// Gives the call's first argument the message of its second.
    fn share_message(&mut self, call: &Call) -> Result<u64> {
        let message = self.word(call[1], 1)?;
        *self.owners_of(message)? += 1;
        self.set_word(call[0], 1, message).map(|()| call[0])
    }

    fn release_message(&mut self, message: u64) -> Result<()> {
        let owners = self.owners_of(message)?;
        *owners -= 1;
        if *owners == 0 {
            self.library.exceptions.messages.remove(&message);
            self.memory.release(message, Origin::Freed);
        }
        Ok(())
    }

    /// Throws a class of `std`. One without a message ignores it.
    pub(super) fn throw_standard<T>(&mut self, name: &str, message: &[u8]) -> Result<T> {
        let class = class_named(name).expect("it is a standard exception");
        let words = if class.content == Content::Message { 2 } else { 1 };
        let object = self.allocate_exception(words * self.pointer_size())?;
        self.construct(class, object, message)?;
        let type_info = self.type_info_named(name)?;
        let destructor = self.runtime_function(&format!("_ZN{}D1Ev", mangled(name)))?;
        self.throw(object, type_info, destructor)
    }

    /// What a thrown object's `what()` says, if it is a `std::exception`.
    pub(super) fn what_of(&mut self, object: u64, type_info: u64) -> Result<Option<Vec<u8>>> {
        let exception = self.type_info_named("exception")?;
        let Some(base) = self.catches(exception, type_info, object)? else { return Ok(None) };
        let text = self.call_from_host(self.word(self.word(base, 0)?, 2)?, &[base])?;
        self.text(text).map(Some)
    }
}
