//! The character classes of the "C" locale: as functions, and as the tables that glibc's macros index.

use crate::Result;
use crate::library::Function;
use crate::machine::Machine;

type Class = fn(&u8) -> bool;

/// In the order of their bits in glibc's table.
const CLASSES: [(&str, Class); 12] = [
    ("isupper", u8::is_ascii_uppercase),
    ("islower", u8::is_ascii_lowercase),
    ("isalpha", u8::is_ascii_alphabetic),
    ("isdigit", u8::is_ascii_digit),
    ("isxdigit", u8::is_ascii_hexdigit),
    ("isspace", |&byte| is_space(byte)),
    ("isprint", |byte| (b' '..=b'~').contains(byte)),
    ("isgraph", u8::is_ascii_graphic),
    ("isblank", |byte| b" \t".contains(byte)),
    ("iscntrl", u8::is_ascii_control),
    ("ispunct", u8::is_ascii_punctuation),
    ("isalnum", u8::is_ascii_alphanumeric),
];

/// A table can be indexed by a `char` of either signedness, and by `EOF`.
const INDICES: std::ops::Range<i32> = -128..256;

/// Unlike Rust's, C's white space includes the vertical tab.
pub(super) fn is_space(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t'..=b'\r')
}

fn class_bits(character: i32) -> u16 {
    let Ok(byte) = u8::try_from(character) else { return 0 };
    let mut bits = 0u16;
    for (bit, (_, holds)) in CLASSES.iter().enumerate() {
        bits |= u16::from(holds(&byte)) << bit;
    }
    bits
}

/// The bytes of an entry are the same in either byte order.
fn in_table_order(bits: u16, big_endian: bool) -> u64 {
    if big_endian { bits.into() } else { bits.swap_bytes().into() }
}

fn change_case(character: i32, change: fn(&u8) -> u8) -> u64 {
    match character {
        // A negative `char` stands for the same byte as its unsigned value, unless it is `EOF`.
        -128..256 if character != -1 => change(&(character as u8)).into(),
        _ => character as u64,
    }
}

pub(super) fn find(name: &str) -> Option<Function> {
    Some(match name {
        "toupper" => |_, c| Ok(change_case(c.int(0), u8::to_ascii_uppercase)),
        "tolower" => |_, c| Ok(change_case(c.int(0), u8::to_ascii_lowercase)),
        "isascii" => |_, c| Ok((0..128).contains(&c.int(0)).into()),
        "toascii" => |_, c| Ok(c[0] & 0x7f),
        "__ctype_b_loc" => |m, _| {
            let big_endian = m.memory.big_endian;
            m.character_table("the classes", 2, |character| in_table_order(class_bits(character), big_endian))
        },
        "__ctype_toupper_loc" => {
            |m, _| m.character_table("the upper case", 4, |character| change_case(character, u8::to_ascii_uppercase))
        }
        "__ctype_tolower_loc" => {
            |m, _| m.character_table("the lower case", 4, |character| change_case(character, u8::to_ascii_lowercase))
        }
        _ if CLASSES.iter().any(|class| class.0 == name) => |m, c| {
            let class = CLASSES.iter().position(|class| class.0 == c.name).expect("it was found by this name");
            Ok(in_table_order(class_bits(c.int(0)) & 1 << class, m.memory.big_endian))
        },
        _ => return None,
    })
}

impl Machine<'_, '_> {
    /// The address of a pointer to the entry for character zero.
    fn character_table(&mut self, name: &str, entry_size: u64, entry: impl Fn(i32) -> u64) -> Result<u64> {
        self.symbol(name, |machine| {
            let table = machine.new_object(INDICES.len() as u64 * entry_size)?;
            for (position, character) in (0..).zip(INDICES) {
                machine.memory.store(table + position * entry_size, entry_size, &[entry(character)])?;
            }
            machine.memory.protect(table);
            machine.new_words(&[table + u64::from(INDICES.start.unsigned_abs()) * entry_size])
        })
    }
}
