//! The common members of `std::string`, which libstdc++ has compiled in advance, so a module only declares them.
//!
//! A string holds the address of its bytes, their count, and then either the bytes themselves, if
//! they are few, or the capacity of the block that holds them.

use crate::Result;
use crate::library::{Call, Function, MINUS_ONE};
use crate::machine::Machine;

const CLASS: &str = "St7__cxx1112basic_stringIcSt11char_traitsIcESaIcEE";
/// The words of a string.
const DATA: i64 = 0;
const LENGTH: i64 = 1;
const CAPACITY: i64 = 2;
/// How many bytes fit in the string itself.
const LOCAL_CAPACITY: u64 = 15;

/// The overloads of a member differ in how they are given some text.
#[derive(Clone, Copy)]
enum Operand {
    Nothing,
    Terminated,
    Counted,
    String,
    Substring,
    Character,
    Repeated,
}

/// The name of a member and its parameters, both mangled. An allocator has no state, so one that comes last is dropped.
fn split_member(symbol: &str) -> Option<(&str, &str)> {
    let member = symbol.strip_prefix("_ZNK").or(symbol.strip_prefix("_ZN"))?.strip_prefix(CLASS)?;
    let (name, parameters) = member.split_once('E')?;
    Some((name.trim_start_matches(|letter: char| letter.is_ascii_digit()), parameters.trim_end_matches("RKS3_")))
}

fn member_of<'c>(call: &Call<'c>) -> (&'c str, &'c str) {
    split_member(call.name).expect("it was found by this name")
}

/// The operand that follows some parameters of type `size_t`, which is `m` or `j`.
fn operand_after(parameters: &str, sizes: usize) -> Option<Operand> {
    let (before, rest) = parameters.split_at_checked(sizes)?;
    if before.contains(|letter| letter != 'm' && letter != 'j') {
        return None;
    }
    Some(match rest {
        "" | "v" => Operand::Nothing,
        "PKc" => Operand::Terminated,
        "PKcm" | "PKcj" => Operand::Counted,
        "RKS4_" => Operand::String,
        "RKS4_mm" | "RKS4_jj" => Operand::Substring,
        "c" => Operand::Character,
        "mc" | "jc" => Operand::Repeated,
        _ => return None,
    })
}

pub(super) fn find(symbol: &str) -> Option<Function> {
    if let Some("C1Ev" | "C2Ev" | "C1ERKS_" | "C2ERKS_" | "D1Ev" | "D2Ev") = symbol.strip_prefix("_ZNSaIcE") {
        // `std::allocator<char>` has nothing to set up.
        return Some(|_, c| Ok(c[0]));
    }
    let (name, parameters) = split_member(symbol)?;
    let has_operand_after = |sizes| operand_after(parameters, sizes).is_some();
    let is_search = matches!(parameters, "cm" | "cj" | "PKcm" | "PKcj" | "RKS4_m" | "RKS4_j" | "PKcmm" | "PKcjj");
    Some(match (name, parameters) {
        ("C1" | "C2", "OS4_") => |m, c| m.start_string(c[0]).and_then(|string| m.swap_strings(string, c[1])),
        ("C1" | "C2", _) if has_operand_after(0) => |m, c| m.operand(c, 0).and_then(|bytes| m.new_string(c[0], &bytes)),
        ("_M_construct", "mc" | "jc") => |m, c| m.operand(c, 0).and_then(|bytes| m.new_string(c[0], &bytes)),
        ("D1" | "D2" | "_M_dispose", _) => |m, c| m.dispose(c[0]),
        ("aS" | "assign", "OS4_") => |m, c| {
            m.swap_strings(c[0], c[1])?;
            m.set_length(c[1], 0).map(|_| c[0])
        },
        ("swap", _) => |m, c| m.swap_strings(c[0], c[1]),

        ("size" | "length", _) => |m, c| m.word(c[0], LENGTH),
        ("empty", _) => |m, c| Ok((m.word(c[0], LENGTH)? == 0).into()),
        ("capacity", _) => |m, c| m.capacity(c[0]),
        ("c_str" | "data" | "_M_data" | "begin" | "cbegin" | "front", "v") => |m, c| m.word(c[0], DATA),
        ("end" | "cend", _) => |m, c| Ok(m.word(c[0], DATA)?.wrapping_add(m.word(c[0], LENGTH)?)),
        ("back", _) => |m, c| Ok(m.word(c[0], DATA)?.wrapping_add(m.word(c[0], LENGTH)?).wrapping_sub(1)),
        ("ix", _) => |m, c| Ok(m.word(c[0], DATA)?.wrapping_add(c[1])),
        ("at", _) => |m, c| match m.word(c[0], LENGTH)? {
            length if c[1] < length => Ok(m.word(c[0], DATA)?.wrapping_add(c[1])),
            length => {
                let message = format!("basic_string::at: __n (which is {}) >= this->size() (which is {length})", c[1]);
                m.throw_standard("out_of_range", message.as_bytes())
            }
        },
        ("get_allocator" | "_M_get_allocator", _) => |_, c| Ok(c[0]),
        ("substr", _) => |m, c| {
            let part = m.substring("substr", c[1], c[2], c[3])?;
            m.new_string(c[0], &part)
        },
        ("compare", _) if has_operand_after(0) => {
            |m, c| Ok(compare(&m.operand(c, 0)?, m.string_bytes(c[0])?).wrapping_neg())
        }
        ("compare", _) if has_operand_after(2) => {
            |m, c| Ok(compare(&m.substring("compare", c[0], c[1], c[2])?, &m.operand(c, 2)?))
        }
        ("find" | "rfind" | "find_first_of" | "find_last_of" | "find_first_not_of" | "find_last_not_of", _)
            if is_search =>
        {
            |m, c| m.search_string(c)
        }

        ("aS" | "assign" | "_M_assign", _) if has_operand_after(0) => |m, c| m.edit(c, 0, 0, u64::MAX),
        ("pL" | "append" | "_M_append" | "push_back", _) if has_operand_after(0) => {
            |m, c| m.edit(c, 0, m.word(c[0], LENGTH)?, 0)
        }
        ("insert", _) if has_operand_after(1) => |m, c| m.edit(c, 1, c[1], 0),
        ("replace" | "erase" | "_M_replace" | "_M_replace_aux" | "_M_erase", _) if has_operand_after(2) => {
            |m, c| m.edit(c, 2, c[1], c[2])
        }
        ("clear", _) => |m, c| m.set_length(c[0], 0),
        ("pop_back", _) => |m, c| m.set_length(c[0], m.word(c[0], LENGTH)?.wrapping_sub(1)),
        ("resize", _) => |m, c| {
            let length = m.word(c[0], LENGTH)?;
            let filling = m.repeated(c[1].saturating_sub(length), c[2] as u8)?;
            m.splice(c[0], length.min(c[1]), length.saturating_sub(c[1]), &filling)
        },
        ("reserve", "m" | "j") => |m, c| m.reserve(c[0], c[1]),

        // The private members that the header's own inline code calls.
        ("_Alloc_hiderC1" | "_Alloc_hiderC2" | "_M_data", _) => |m, c| m.set_word(c[0], DATA, c[1]).map(|()| c[0]),
        ("_M_local_data", _) => |m, c| Ok(m.local_data(c[0])),
        ("_M_is_local", _) => |m, c| Ok((m.word(c[0], DATA)? == m.local_data(c[0])).into()),
        ("_M_length", _) => |m, c| m.set_word(c[0], LENGTH, c[1]).map(|()| 0),
        ("_M_capacity", _) => |m, c| m.set_word(c[0], CAPACITY, c[1]).map(|()| 0),
        ("_M_set_length", _) => |m, c| m.set_length(c[0], c[1]),
        ("_S_copy_chars", _) => |m, c| Ok(m.memory.copy(c[0], c[1], c[2].wrapping_sub(c[1])).map(|()| 0)?),
        ("_M_create", _) => |m, c| {
            let (block, capacity) = m.new_storage(m.word(c[1], 0)?, c[2])?;
            m.set_word(c[1], 0, capacity).map(|()| block)
        },
        // It makes room for the new bytes even if they are not given, and its caller sets the length.
        ("_M_mutate", _) => |m, c| {
            let inserted = if c[3] == 0 { m.repeated(c[4], 0)? } else { m.memory.bytes(c[3], c[4])?.to_vec() };
            m.splice(c[0], c[1], c[2], &inserted)
        },
        _ => return None,
    })
}

/// The difference of the first bytes that differ, or else of the lengths.
fn compare(a: &[u8], b: &[u8]) -> u64 {
    match a.iter().zip(b).find(|(a, b)| a != b) {
        Some((&a, &b)) => u64::from(a).wrapping_sub(b.into()),
        None => (a.len() as u64).wrapping_sub(b.len() as u64),
    }
}

impl Machine<'_, '_> {
    pub(super) fn string_bytes(&self, string: u64) -> Result<&[u8]> {
        Ok(self.memory.bytes(self.word(string, DATA)?, self.word(string, LENGTH)?)?)
    }

    fn local_data(&self, string: u64) -> u64 {
        string.wrapping_add(CAPACITY as u64 * self.pointer_size())
    }

    fn capacity(&self, string: u64) -> Result<u64> {
        if self.word(string, DATA)? == self.local_data(string) {
            Ok(LOCAL_CAPACITY)
        } else {
            self.word(string, CAPACITY)
        }
    }

    fn set_length(&mut self, string: u64, length: u64) -> Result<u64> {
        self.memory.write(self.word(string, DATA)?.wrapping_add(length), &[0])?;
        self.set_word(string, LENGTH, length).map(|()| string)
    }

    fn start_string(&mut self, string: u64) -> Result<u64> {
        self.set_word(string, DATA, self.local_data(string))?;
        self.set_length(string, 0)
    }

    fn new_string(&mut self, string: u64, bytes: &[u8]) -> Result<u64> {
        self.start_string(string)?;
        if bytes.len() as u64 > LOCAL_CAPACITY {
            let (block, capacity) = self.new_storage(bytes.len() as u64, 0)?;
            self.set_word(string, DATA, block)?;
            self.set_word(string, CAPACITY, capacity)?;
        }
        self.splice(string, 0, 0, bytes)
    }

    fn dispose(&mut self, string: u64) -> Result<u64> {
        let data = self.word(string, DATA)?;
        if data != self.local_data(string) {
            self.delete(data)?;
        }
        Ok(string)
    }

    fn swap_strings(&mut self, a: u64, b: u64) -> Result<u64> {
        let size = CAPACITY as u64 * self.pointer_size() + LOCAL_CAPACITY + 1;
        let old_a = self.memory.bytes(a, size)?.to_vec();
        self.memory.copy(a, b, size)?;
        self.memory.write(b, &old_a)?;
        for (string, other) in [(a, b), (b, a)] {
            if self.word(string, DATA)? == self.local_data(other) {
                self.set_word(string, DATA, self.local_data(string))?;
            }
        }
        Ok(a)
    }

    /// A block and its capacity, which at least doubles so that appending takes linear time.
    fn new_storage(&mut self, needed: u64, old_capacity: u64) -> Result<(u64, u64)> {
        if needed >> (8 * self.pointer_size() - 2) != 0 {
            return self.throw_standard("length_error", b"basic_string::_M_create");
        }
        let capacity = if needed > old_capacity { needed.max(old_capacity.saturating_mul(2)) } else { needed };
        Ok((self.new_block(capacity + 1)?, capacity))
    }

    fn reserve(&mut self, string: u64, needed: u64) -> Result<u64> {
        let old_capacity = self.capacity(string)?;
        if needed > old_capacity {
            let (block, capacity) = self.new_storage(needed, old_capacity)?;
            self.memory.copy(block, self.word(string, DATA)?, self.word(string, LENGTH)?.saturating_add(1))?;
            self.dispose(string)?;
            self.set_word(string, DATA, block)?;
            self.set_word(string, CAPACITY, capacity)?;
        }
        Ok(string)
    }

    /// Replaces up to `removed` bytes.
    fn splice(&mut self, string: u64, position: u64, removed: u64, inserted: &[u8]) -> Result<u64> {
        let after = (self.string_bytes(string)?.len() as u64).saturating_sub(position);
        let (kept, gap_end) = (after.saturating_sub(removed), position.saturating_add(inserted.len() as u64));
        self.reserve(string, gap_end.saturating_add(kept))?;
        let data = self.word(string, DATA)?;
        self.memory.copy(data.wrapping_add(gap_end), data.wrapping_add(position + after - kept), kept)?;
        self.memory.write(data.wrapping_add(position), inserted)?;
        self.set_length(string, gap_end + kept)
    }

    fn check_position(&mut self, member: &str, string: u64, position: u64) -> Result<()> {
        let length = self.word(string, LENGTH)?;
        if position <= length {
            return Ok(());
        }
        let message = format!("basic_string::{member}: __pos (which is {position}) > this->size() (which is {length})");
        self.throw_standard("out_of_range", message.as_bytes())
    }

    fn substring(&mut self, member: &str, string: u64, position: u64, most: u64) -> Result<Vec<u8>> {
        self.check_position(member, string, position)?;
        Ok(self.string_bytes(string)?[position as usize..].iter().copied().take(most as usize).collect())
    }

    /// A count that no object could hold throws as the allocation would.
    fn repeated(&mut self, count: u64, byte: u8) -> Result<Vec<u8>> {
        if count >= crate::memory::LARGEST_OBJECT {
            self.new_storage(count, 0)?;
            return self.throw_standard("bad_alloc", b"");
        }
        Ok(vec![byte; count as usize])
    }

    /// The text that a call gives after the string itself and so many sizes.
    fn operand(&mut self, call: &Call, sizes: usize) -> Result<Vec<u8>> {
        let ((name, parameters), at) = (member_of(call), 1 + sizes);
        match operand_after(parameters, sizes).expect("it was found with this operand") {
            Operand::Nothing => Ok(Vec::new()),
            Operand::Terminated => self.text(call[at]),
            Operand::Counted => Ok(self.memory.bytes(call[at], call[at + 1])?.to_vec()),
            Operand::String => Ok(self.string_bytes(call[at])?.to_vec()),
            Operand::Substring => self.substring(name, call[at], call[at + 1], call[at + 2]),
            Operand::Character => Ok(vec![call[at] as u8]),
            Operand::Repeated => self.repeated(call[at], call[at + 1] as u8),
        }
    }

    /// Puts a call's operand in the place of up to `removed` bytes.
    fn edit(&mut self, call: &Call, sizes: usize, position: u64, removed: u64) -> Result<u64> {
        self.check_position(member_of(call).0, call[0], position)?;
        let inserted = self.operand(call, sizes)?;
        self.splice(call[0], position, removed, &inserted)
    }

    fn search_string(&self, call: &Call) -> Result<u64> {
        let (name, parameters) = member_of(call);
        let wanted = match parameters {
            "cm" | "cj" => &[call[1] as u8],
            "PKcm" | "PKcj" => self.memory.string(call[1], u64::MAX)?,
            "PKcmm" | "PKcjj" => self.memory.bytes(call[1], call[3])?,
            _ => self.string_bytes(call[1])?,
        };
        let (text, from) = (self.string_bytes(call[0])?, call[2] as usize);
        let (is_by_set, is_negated) = (name.ends_with("_of"), name.contains("_not_"));
        let matches = |&at: &usize| match is_by_set {
            true => text.get(at).is_some_and(|byte| wanted.contains(byte) != is_negated),
            false => text[at..].starts_with(wanted),
        };
        let position = match name {
            "rfind" | "find_last_of" | "find_last_not_of" => (0..=from.min(text.len())).rfind(matches),
            _ => (from..=text.len()).find(matches),
        };
        Ok(position.map_or(MINUS_ONE, |position| position as u64))
    }
}
