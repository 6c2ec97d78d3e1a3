//! `std::cout`, `std::cerr` and `std::clog`, on 64-bit targets. They write to C's streams.
//!
//! The header's inline code reads and sets their fields, so those are where libstdc++ has them.

use crate::libc::{Conversion, Standard, Variable, WIDEST};
use crate::library::{Call, Function};
use crate::machine::Machine;
use crate::{Result, fault};

const STREAMS: [(&str, Standard); 3] =
    [("_ZSt4cout", Standard::Output), ("_ZSt4cerr", Standard::Error), ("_ZSt4clog", Standard::Error)];

/// The size of a stream, and the offsets in it.
const STREAM_SIZE: u64 = 272;
const BASE: u64 = 8;
const PRECISION: u64 = BASE + 8;
const WIDTH: u64 = BASE + 16;
const FLAGS: u64 = BASE + 24;
const FILL: u64 = BASE + 224;
const CHARACTER_FACET: u64 = BASE + 240;
/// Where the facet says that it has a table for `widen`, which follows.
const WIDENING: u64 = 56;

/// The bits of `std::ios_base::fmtflags`.
const BOOL_ALPHA: i32 = 1;
const DECIMAL: i32 = 1 << 1;
const FIXED: i32 = 1 << 2;
const HEXADECIMAL: i32 = 1 << 3;
const INTERNAL: i32 = 1 << 4;
const LEFT: i32 = 1 << 5;
const OCTAL: i32 = 1 << 6;
const SCIENTIFIC: i32 = 1 << 8;
const SHOW_BASE: i32 = 1 << 9;
const SHOW_POINT: i32 = 1 << 10;
const SHOW_PLUS: i32 = 1 << 11;
const SKIP_SPACE: i32 = 1 << 12;
const UPPER_CASE: i32 = 1 << 14;

/// The mangled type that a member `operator<<` takes, or the function that it calls.
fn inserted_type(name: &str) -> Option<&str> {
    name.strip_prefix("_ZNSolsE").or_else(|| name.strip_prefix("_ZNSo9_M_insertI")?.strip_suffix("EERSoT_"))
}

pub(super) fn find(name: &str) -> Option<Function> {
    if let Some(ty) = inserted_type(name) {
        return Some(match ty {
            "s" | "i" | "l" | "x" => |m, c| m.insert_integer(c, true),
            "t" | "j" | "m" | "y" => |m, c| m.insert_integer(c, false),
            "b" => |m, c| match m.int(c[0], FLAGS)? & BOOL_ALPHA {
                0 => m.insert_integer(c, false),
                _ => m.insert(c[0], (c[1] != 0).to_string().as_bytes(), 0),
            },
            "f" => |m, c| m.insert_float(c[0], f32::from_bits(c[1] as u32).into()),
            "d" => |m, c| m.insert_float(c[0], f64::from_bits(c[1])),
            "PKv" => |m, c| m.insert(c[0], if c[1] == 0 { "0".into() } else { format!("{:#x}", c[1]) }.as_bytes(), 0),
            "PFRSoS_E" => |m, c| m.call_from_host(c[1], &[c[0]]),
            "PFRSt8ios_baseS0_E" => |m, c| m.call_from_host(c[1], &[c[0].wrapping_add(BASE)]).map(|_| c[0]),
            _ => return None,
        });
    }
    if let Some(ty) = name.strip_prefix("_ZStlsISt11char_traitsIcEERSt13basic_ostreamIcT_ES5_") {
        return Some(match ty {
            "c" | "a" | "h" => |m, c| m.insert(c[0], &[c[1] as u8], 0),
            "PKc" | "PKa" | "PKh" => |m, c| m.insert(c[0], &m.text(c[1])?, 0),
            _ => return None,
        });
    }
    if let Some(ty) = name.strip_prefix("_ZStlsIcSt11char_traitsIcEERSt13basic_ostreamIT_T0_ES6_") {
        return Some(match ty {
            "St5_Setw" => |m, c| m.set_word(c[0].wrapping_add(WIDTH), 0, c.int(1) as u64).map(|()| c[0]),
            "St13_Setprecision" => |m, c| m.set_word(c[0].wrapping_add(PRECISION), 0, c.int(1) as u64).map(|()| c[0]),
            "St8_SetfillIS3_E" => |m, c| Ok(m.memory.write(c[0].wrapping_add(FILL), &[c[1] as u8]).map(|()| c[0])?),
            _ => return None,
        });
    }
    Some(match name {
        // The streams are ready before the program starts, and are flushed after it ends.
        "_ZNSt8ios_base4InitC1Ev" | "_ZNSt8ios_base4InitD1Ev" => |_, c| Ok(c[0]),
        "_ZSt16__ostream_insertIcSt11char_traitsIcEERSt13basic_ostreamIT_T0_ES6_PKS3_l" => |m, c| {
            let text = m.memory.bytes(c[1], c[2])?.to_vec();
            m.insert(c[0], &text, 0)
        },
        "_ZStlsIcSt11char_traitsIcESaIcEERSt13basic_ostreamIT_T0_ES7_RKNSt7__cxx1112basic_stringIS4_S5_T1_EE" => {
            |m, c| {
                let text = m.string_bytes(c[1])?.to_vec();
                m.insert(c[0], &text, 0)
            }
        }
        "_ZNSo3putEc" => |m, c| m.put_raw(c[0], &[c[1] as u8]),
        "_ZNSo5writeEPKcl" => |m, c| {
            let bytes = m.memory.bytes(c[1], c[2])?.to_vec();
            m.put_raw(c[0], &bytes)
        },
        "_ZNSo5flushEv" | "_ZSt5flushIcSt11char_traitsIcEERSt13basic_ostreamIT_T0_ES6_" => |m, c| m.flush(c[0]),
        "_ZSt4endlIcSt11char_traitsIcEERSt13basic_ostreamIT_T0_ES6_" => {
            |m, c| m.put_raw(c[0], b"\n").and_then(|stream| m.flush(stream))
        }
        _ => return None,
    })
}

pub(super) fn find_variable(name: &str) -> Option<Variable> {
    if STREAMS.iter().any(|stream| stream.0 == name) { Some(|m, _| m.new_output_stream()) } else { None }
}

impl Machine<'_, '_> {
    fn new_output_stream(&mut self) -> Result<u64> {
        let (stream, facet) = (self.new_object(STREAM_SIZE)?, self.new_object(WIDENING + 1 + 256)?);
        self.memory.write(facet + WIDENING, &[1].into_iter().chain(0..=u8::MAX).collect::<Vec<u8>>())?;
        // A virtual table has the offset of the virtual base three words before its functions.
        let table = self.new_words(&[BASE, 0, 0])? + 3 * self.pointer_size();
        self.set_word(stream, 0, table)?;
        self.set_word(stream + PRECISION, 0, 6)?;
        self.set_int(stream, FLAGS, DECIMAL | SKIP_SPACE)?;
        // The second byte says that the first is set.
        self.memory.write(stream + FILL, &[b' ', 1])?;
        self.set_word(stream + CHARACTER_FACET, 0, facet).map(|()| stream)
    }

    fn destination(&self, stream: u64) -> Result<Standard> {
        match STREAMS.iter().find(|known| self.library.known_symbol(known.0) == Some(stream)) {
            Some(_) if self.pointer_size() != 8 => fault("C++'s streams are only built in for 64-bit targets"),
            Some(&(_, which)) => Ok(which),
            None => fault("a C++ stream is none of the standard ones"),
        }
    }

    fn put_raw(&mut self, stream: u64, bytes: &[u8]) -> Result<u64> {
        let written = self.write_standard(self.destination(stream)?, bytes);
        self.unless_failed(written, 0).map(|_| stream)
    }

    fn flush(&mut self, stream: u64) -> Result<u64> {
        let file = self.standard_stream(self.destination(stream)?)?;
        let flushed = self.flush_stream(file);
        self.unless_failed(flushed, ()).map(|()| stream)
    }

    /// The width or the precision.
    fn count_at(&self, stream: u64, offset: u64) -> Result<i64> {
        self.destination(stream)?;
        match self.signed_word(stream + offset, 0)? {
            count if count <= WIDEST as i64 => Ok(count),
            _ => fault(format!("a stream's width or precision is over the limit of {WIDEST}")),
        }
    }

    /// Pads a text to the width, which then is zero again. `std::internal` pads after the first `prefix` bytes.
    fn insert(&mut self, stream: u64, text: &[u8], prefix: usize) -> Result<u64> {
        let missing = (self.count_at(stream, WIDTH)?.max(0) as usize).saturating_sub(text.len());
        let (before, after) = text.split_at(match self.int(stream, FLAGS)? & (LEFT | INTERNAL) {
            LEFT => text.len(),
            INTERNAL => prefix,
            _ => 0,
        });
        self.set_word(stream + WIDTH, 0, 0)?;
        self.put_raw(stream, &[before, &vec![self.byte(stream + FILL)?; missing], after].concat())
    }

    fn insert_number(&mut self, stream: u64, text: &[u8]) -> Result<u64> {
        let prefix = match text {
            [b'+' | b'-', ..] => 1,
            [b'0', b'x' | b'X', ..] => 2,
            _ => 0,
        };
        self.insert(stream, text, prefix)
    }

    fn insert_integer(&mut self, call: &Call, is_signed: bool) -> Result<u64> {
        let flags = self.int(call[0], FLAGS)?;
        let letter = match flags & (DECIMAL | HEXADECIMAL | OCTAL) {
            HEXADECIMAL if flags & UPPER_CASE != 0 => b'X',
            HEXADECIMAL => b'x',
            OCTAL => b'o',
            _ if is_signed => b'd',
            _ => b'u',
        };
        let value = if letter == b'd' { call.signed(1) as u64 } else { call[1] };
        self.insert_number(call[0], &conversion(flags, SHOW_BASE, None).integer(letter, value, 64))
    }

    fn insert_float(&mut self, stream: u64, value: f64) -> Result<u64> {
        let (precision, flags) = (usize::try_from(self.count_at(stream, PRECISION)?).ok(), self.int(stream, FLAGS)?);
        let (letter, precision) = match flags & (FIXED | SCIENTIFIC) {
            0 => (b'g', precision),
            FIXED => (b'f', precision),
            SCIENTIFIC => (b'e', precision),
            _ => (b'a', None),
        };
        let letter = if flags & UPPER_CASE != 0 && letter != b'f' { letter.to_ascii_uppercase() } else { letter };
        self.insert_number(stream, &conversion(flags, SHOW_POINT, precision).float(letter, value))
    }
}

/// The conversion of `printf` for a stream's flags, of which `alternative` stands for `#`.
fn conversion(flags: i32, alternative: i32, precision: Option<usize>) -> Conversion {
    let mut conversion = Conversion { precision, ..Conversion::default() };
    for (flag, letter) in [(alternative, b'#'), (SHOW_PLUS, b'+')] {
        if flags & flag != 0 {
            conversion.flags.push(letter);
        }
    }
    conversion
}
