//! Reads `std::type_info` objects, to match a handler and to do a `dynamic_cast`.
//!
//! Each starts with a pointer into the virtual table of a class of the runtime, which tells what follows its name.

use rustc_hash::FxHashSet;

use crate::libc::Variable;
use crate::library::Function;
use crate::machine::Machine;
use crate::{Result, fault};

/// Stops a walk of a hierarchy that is its own base.
const MOST_SUBOBJECTS: usize = 1 << 16;
const DEEPEST_POINTER: usize = 256;

/// The flags of a pointer's type: `const`, `volatile` and `restrict`, and `noexcept` for a function.
const QUALIFIERS: i32 = 0b111;
const CONST: i32 = 1;
const NOEXCEPT: i32 = 0x40;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Fundamental,
    Array,
    Function,
    Enumeration,
    /// Without a base.
    Class,
    /// With one base, which is public and at its start.
    SimpleHeir,
    /// With any other bases.
    Heir,
    Pointer,
    MemberPointer,
}

const VIRTUAL_TABLES: [(Kind, &str); 9] = [
    (Kind::Class, "_ZTVN10__cxxabiv117__class_type_infoE"),
    (Kind::SimpleHeir, "_ZTVN10__cxxabiv120__si_class_type_infoE"),
    (Kind::Heir, "_ZTVN10__cxxabiv121__vmi_class_type_infoE"),
    (Kind::Fundamental, "_ZTVN10__cxxabiv123__fundamental_type_infoE"),
    (Kind::Pointer, "_ZTVN10__cxxabiv119__pointer_type_infoE"),
    (Kind::MemberPointer, "_ZTVN10__cxxabiv129__pointer_to_member_type_infoE"),
    (Kind::Array, "_ZTVN10__cxxabiv117__array_type_infoE"),
    (Kind::Function, "_ZTVN10__cxxabiv120__function_type_infoE"),
    (Kind::Enumeration, "_ZTVN10__cxxabiv116__enum_type_infoE"),
];

/// How C++ spells a mangled type, if it is one whose `type_info` the runtime has.
pub(super) fn fundamental_type(mangled: &str) -> Option<&'static str> {
    Some(match mangled {
        "v" => "void",
        "b" => "bool",
        "c" => "char",
        "a" => "signed char",
        "h" => "unsigned char",
        "s" => "short",
        "t" => "unsigned short",
        "i" => "int",
        "j" => "unsigned int",
        "l" => "long",
        "m" => "unsigned long",
        "x" => "long long",
        "y" => "unsigned long long",
        "n" => "__int128",
        "o" => "unsigned __int128",
        "f" => "float",
        "d" => "double",
        "e" => "long double",
        "g" => "__float128",
        "w" => "wchar_t",
        "Du" => "char8_t",
        "Ds" => "char16_t",
        "Di" => "char32_t",
        "Dn" => "decltype(nullptr)",
        _ => return None,
    })
}

/// A class inside an object, or the object itself.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Subobject {
    type_info: u64,
    /// Null if the object's is.
    address: u64,
    /// What tells it from others of its type even without an address: the nearest virtual base that it is in, or
    /// null, and its offset in that.
    identity: (u64, i64),
    is_public: bool,
}

/// The one subobject among these, which may be there once for each path to it, if some path is public.
fn only_public(candidates: &[Subobject]) -> Option<u64> {
    let first = candidates.first()?;
    let is_unambiguous = candidates.iter().all(|other| other.identity == first.identity);
    if is_unambiguous && candidates.iter().any(|path| path.is_public) { Some(first.address) } else { None }
}

pub(super) fn find(name: &str) -> Option<Function> {
    match name {
        "__dynamic_cast" => Some(|m, c| Ok(m.dynamic_cast(c[0], c[1], c[2])?.unwrap_or(0))),
        _ => None,
    }
}

pub(super) fn find_variable(name: &str) -> Option<Variable> {
    if VIRTUAL_TABLES.iter().any(|table| table.1 == name) {
        return Some(|m, _| m.new_words(&[0; 3]));
    }
    let mangled = name.strip_prefix("_ZTI")?;
    fundamental_type(mangled.strip_prefix("PK").or(mangled.strip_prefix('P')).unwrap_or(mangled))?;
    Some(|m, name| {
        let mangled = &name["_ZTI".len()..];
        let Some(qualified) = mangled.strip_prefix('P') else {
            return m.new_type_info(Kind::Fundamental, mangled, &[]);
        };
        let pointee = m.runtime_variable(&format!("_ZTI{}", qualified.trim_start_matches('K')))?;
        let type_info = m.new_type_info(Kind::Pointer, mangled, &[0, pointee])?;
        m.set_int(type_info, 2 * m.pointer_size(), if qualified.starts_with('K') { CONST } else { 0 })?;
        Ok(type_info)
    })
}

impl Machine<'_, '_> {
    pub(super) fn new_type_info(&mut self, kind: Kind, mangled: &str, rest: &[u64]) -> Result<u64> {
        let (_, table) = VIRTUAL_TABLES.iter().find(|table| table.0 == kind).expect("each kind has a table");
        let start = [self.runtime_variable(table)? + 2 * self.pointer_size(), self.constant_text(mangled)?];
        self.new_words(&[&start, rest].concat())
    }

    fn kind_of(&self, type_info: u64) -> Result<Kind> {
        let table = self.word(type_info, 0)?.wrapping_sub(2 * self.pointer_size());
        match VIRTUAL_TABLES.iter().find(|known| self.library.known_symbol(known.1) == Some(table)) {
            Some(&(kind, _)) => Ok(kind),
            None => fault("an object is no std::type_info"),
        }
    }

    pub(super) fn type_name(&self, type_info: u64) -> Result<&[u8]> {
        Ok(self.memory.string(self.word(type_info, 1)?, u64::MAX)?)
    }

    /// A type may have several objects. A star marks a name that is local to a module, which another type may have too.
    fn is_same_type(&self, a: u64, b: u64) -> Result<bool> {
        if a == b || self.word(a, 1)? == self.word(b, 1)? {
            return Ok(true);
        }
        let name = self.type_name(a)?;
        Ok(!name.starts_with(b"*") && name == self.type_name(b)?)
    }

    /// The direct bases of a subobject.
    fn bases_of(&self, heir: Subobject) -> Result<Vec<Subobject>> {
        const VIRTUAL: i64 = 1;
        const PUBLIC: i64 = 2;
        match self.kind_of(heir.type_info)? {
            Kind::SimpleHeir => return Ok(vec![Subobject { type_info: self.word(heir.type_info, 2)?, ..heir }]),
            Kind::Heir => {}
            _ => return Ok(Vec::new()),
        }
        // Flags and a count are followed by two words for each base.
        let header = heir.type_info + 2 * self.pointer_size();
        let mut bases = Vec::new();
        for index in 0..i64::from(self.int(header, 4)?) {
            let (type_info, place) = (self.word(header + 8, 2 * index)?, self.signed_word(header + 8, 2 * index + 1)?);
            let (mut offset, is_virtual) = (place >> 8, place & VIRTUAL != 0);
            let identity =
                if is_virtual { (type_info, 0) } else { (heir.identity.0, heir.identity.1.wrapping_add(offset)) };
            // The offset of a virtual base depends on the whole object, and so is in the virtual table.
            if is_virtual && heir.address != 0 {
                offset = self.signed_word(self.word(heir.address, 0)?.wrapping_add_signed(offset), 0)?;
            }
            let address = if heir.address == 0 { 0 } else { heir.address.wrapping_add_signed(offset) };
            bases.push(Subobject { type_info, address, identity, is_public: heir.is_public && place & PUBLIC != 0 });
        }
        Ok(bases)
    }

    /// The subobjects of type `wanted` in an object.
    fn subobjects(&self, type_info: u64, address: u64, wanted: u64) -> Result<Vec<Subobject>> {
        let mut pending = vec![Subobject { type_info, address, identity: (0, 0), is_public: true }];
        let (mut seen, mut found) = (FxHashSet::default(), Vec::new());
        while let Some(subobject) = pending.pop() {
            if !seen.insert(subobject) {
                continue;
            } else if seen.len() > MOST_SUBOBJECTS {
                return fault(format!("a class has more than the limit of {MOST_SUBOBJECTS} bases"));
            }
            if self.is_same_type(subobject.type_info, wanted)? {
                found.push(subobject);
            } else {
                pending.extend(self.bases_of(subobject)?);
            }
        }
        Ok(found)
    }

    /// If a handler for one type catches an object of another, what `__cxa_begin_catch` gives it.
    pub(super) fn catches(&self, handler: u64, thrown: u64, object: u64) -> Result<Option<u64>> {
        if handler == 0 {
            return Ok(Some(object));
        }
        let (adjusted, is_pointer) = match self.kind_of(thrown)? {
            Kind::Pointer => (self.word(object, 0)?, true),
            _ => (object, false),
        };
        if self.is_same_type(handler, thrown)? {
            return Ok(Some(adjusted));
        }
        match self.kind_of(handler)? {
            Kind::Class | Kind::SimpleHeir | Kind::Heir => Ok(only_public(&self.subobjects(thrown, object, handler)?)),
            Kind::Pointer if self.type_name(thrown)? == b"Dn" => Ok(Some(0)),
            Kind::Pointer if is_pointer => self.convert_pointer(handler, thrown, adjusted),
            Kind::MemberPointer if self.type_name(thrown)? == b"Dn" => {
                fault("catching nullptr as a pointer to a member is not supported")
            }
            Kind::MemberPointer if self.kind_of(thrown)? == Kind::MemberPointer => {
                let converts = self.is_same_type(self.word(handler, 4)?, self.word(thrown, 4)?)?
                    && self.keeps_qualifiers(handler, thrown)?
                    && self.is_same_type(self.word(handler, 3)?, self.word(thrown, 3)?)?;
                Ok(if converts { Some(object) } else { None })
            }
            _ => Ok(None),
        }
    }

    fn pointee_flags(&self, pointer_type: u64) -> Result<i32> {
        self.int(pointer_type, 2 * self.pointer_size())
    }

    /// A conversion may add qualifiers to what is pointed to, and may drop `noexcept`.
    fn keeps_qualifiers(&self, to: u64, from: u64) -> Result<bool> {
        let (to, from) = (self.pointee_flags(to)?, self.pointee_flags(from)?);
        Ok(from & !to & QUALIFIERS == 0 && to & !from & NOEXCEPT == 0)
    }

    /// A pointer as one of another type, if a handler may convert it.
    fn convert_pointer(&self, mut to: u64, mut from: u64, pointer: u64) -> Result<Option<u64>> {
        for depth in 0..DEEPEST_POINTER {
            if !self.keeps_qualifiers(to, from)? {
                break;
            }
            let is_const = self.pointee_flags(to)? & CONST != 0;
            (to, from) = (self.word(to, 3)?, self.word(from, 3)?);
            if self.is_same_type(to, from)? {
                return Ok(Some(pointer));
            }
            match (self.kind_of(to)?, self.kind_of(from)?) {
                // A deeper level may differ only if all those above it are `const`.
                (Kind::Pointer, Kind::Pointer) if is_const => {}
                _ if depth > 0 => break,
                (_, from) if self.type_name(to)? == b"v" && from != Kind::Function => return Ok(Some(pointer)),
                _ => return Ok(only_public(&self.subobjects(from, pointer, to)?)),
            }
        }
        Ok(None)
    }

    fn dynamic_cast(&self, source: u64, from: u64, to: u64) -> Result<Option<u64>> {
        let table = self.word(source, 0)?;
        let (whole, whole_type) = (source.wrapping_add_signed(self.signed_word(table, -2)?), self.word(table, -1)?);
        let paths_to_source = |type_info, address| -> Result<Vec<Subobject>> {
            let mut paths = self.subobjects(type_info, address, from)?;
            paths.retain(|path| path.address == source);
            Ok(paths)
        };
        // Down, to the one target that the source is in.
        let targets = self.subobjects(whole_type, whole, to)?;
        let mut around_source = Vec::new();
        for &target in &targets {
            let paths = paths_to_source(target.type_info, target.address)?;
            if !paths.is_empty() {
                around_source.push(Subobject { is_public: paths.iter().any(|path| path.is_public), ..target });
            }
        }
        if let Some(target) = only_public(&around_source) {
            return Ok(Some(target));
        }
        // Across, by way of the whole object.
        let is_source_public = paths_to_source(whole_type, whole)?.iter().any(|path| path.is_public);
        Ok(if is_source_public { only_public(&targets) } else { None })
    }
}
