//! The `printf` family.

use flint_ir::{FloatKind, Type};

use super::Stream;
use crate::code::CallSite;
use crate::machine::Machine;
use crate::shape::{mask, signed};
use crate::{Result, fault};

/// The greatest width or precision.
const WIDEST: usize = 1 << 15;

/// What stands between `%` and a conversion's letter.
#[derive(Default)]
struct Conversion {
    flags: Vec<u8>,
    width: usize,
    precision: Option<usize>,
    length: Vec<u8>,
}

impl Conversion {
    fn has(&self, flag: u8) -> bool {
        self.flags.contains(&flag)
    }

    fn sign(&self, negative: bool) -> &'static str {
        [(negative, "-"), (self.has(b'+'), "+"), (self.has(b' '), " ")]
            .iter()
            .find(|sign| sign.0)
            .map_or("", |sign| sign.1)
    }

    fn pad(&self, prefix: &str, body: &[u8], takes_zeros: bool) -> Vec<u8> {
        let missing = self.width.saturating_sub(prefix.len() + body.len());
        match (self.has(b'-'), self.has(b'0') && takes_zeros) {
            (true, _) => [prefix.as_bytes(), body, &vec![b' '; missing]].concat(),
            (_, true) => [prefix.as_bytes(), &vec![b'0'; missing], body].concat(),
            _ => [&vec![b' '; missing], prefix.as_bytes(), body].concat(),
        }
    }

    fn integer(&self, letter: u8, value: u64, bits: u32) -> Vec<u8> {
        let (is_signed, value) = (matches!(letter, b'd' | b'i'), value & mask(bits));
        let digits = match letter {
            _ if value == 0 && self.precision == Some(0) => String::new(),
            b'o' => format!("{}{value:o}", if self.has(b'#') && value != 0 { "0" } else { "" }),
            b'x' => format!("{value:x}"),
            b'X' => format!("{value:X}"),
            _ if is_signed => signed(value, bits).unsigned_abs().to_string(),
            _ => value.to_string(),
        };
        let prefix = match letter {
            b'x' if self.has(b'#') && value != 0 => "0x",
            b'X' if self.has(b'#') && value != 0 => "0X",
            _ if is_signed => self.sign(signed(value, bits) < 0),
            _ => "",
        };
        self.pad(prefix, format!("{digits:0>0$}", self.precision.unwrap_or(0)).as_bytes(), self.precision.is_none())
    }

    fn float(&self, letter: u8, value: f64) -> Vec<u8> {
        let (magnitude, precision) = (value.abs(), self.precision.unwrap_or(6));
        let scientific = |precision: usize| {
            let text = format!("{magnitude:.precision$e}");
            text.split_once('e')
                .map(|(digits, exponent)| (digits.to_owned(), exponent.parse::<i64>().unwrap_or(0)))
                .unwrap_or_default()
        };
        let (mut digits, exponent) = match letter.to_ascii_lowercase() {
            _ if !value.is_finite() => (if value.is_nan() { "nan" } else { "inf" }.to_owned(), String::new()),
            b'f' => (format!("{magnitude:.precision$}"), String::new()),
            b'e' => Some(scientific(precision))
                .map(|(digits, exponent)| (digits, format!("e{exponent:+03}")))
                .unwrap_or_default(),
            b'a' => {
                let (biased, fraction) = ((magnitude.to_bits() >> 52) as i64, magnitude.to_bits() & mask(52));
                let exponent = if magnitude == 0.0 { 0 } else { biased.max(1) - 1023 };
                (format!("0x{}.{fraction:013x}", biased.min(1)), format!("p{exponent:+}"))
            }
            _ => match (precision.max(1) as i64, scientific(precision.max(1) - 1)) {
                (count, (_, exponent)) if (-4..count).contains(&exponent) => {
                    (format!("{magnitude:.0$}", (count - 1 - exponent) as usize), String::new())
                }
                (_, (digits, exponent)) => (digits, format!("e{exponent:+03}")),
            },
        };
        if self.has(b'#') && value.is_finite() && !digits.contains('.') {
            digits.push('.');
        } else if !self.has(b'#') && b"gGaA".contains(&letter) && digits.contains('.') {
            digits.truncate(digits.trim_end_matches('0').trim_end_matches('.').len());
        }
        let text = if letter.is_ascii_uppercase() { (digits + &exponent).to_uppercase() } else { digits + &exponent };
        self.pad(self.sign(value.is_sign_negative()), text.as_bytes(), value.is_finite())
    }
}

impl Machine<'_, '_> {
    pub(super) fn print_function(
        &mut self,
        name: &str,
        args: [u64; 4],
        site: &CallSite,
        base: usize,
    ) -> Result<Option<u64>> {
        let plain = name.strip_prefix('v').unwrap_or(name);
        let Some(at) = [("printf", 0), ("fprintf", 1), ("sprintf", 1), ("snprintf", 2)]
            .iter()
            .find(|known| known.0 == plain)
            .map(|known| known.1)
        else {
            return Ok(None);
        };
        let height = self.stack.len();
        let cursor = match args[at + 1] {
            _ if plain == name => self.pack_arguments(site.args.get(at + 1..).unwrap_or(&[]), base)?,
            list if self.is_system_v(list) => {
                self.memory.load_word(self.cursor_of(list), 8).map_err(|bad| self.bad_access(bad))?
            }
            cursor => cursor,
        };
        let text = self.format(&self.text(args[at])?, cursor)?;
        self.pop_stack(height);
        match plain {
            "printf" => _ = self.library.write(Stream::Out, &text)?,
            "fprintf" => _ = self.library.write(self.library.stream(args[0])?, &text)?,
            "sprintf" => self.put_bytes(args[0], &[&text[..], &[0]].concat())?,
            _ if args[1] > 0 => {
                self.put_bytes(args[0], &[&text[..text.len().min(args[1] as usize - 1)], &[0]].concat())?
            }
            _ => {}
        }
        Ok(Some(text.len() as u64))
    }

    fn argument(&self, cursor: &mut u64, ty: Type) -> Result<u128> {
        let (start, end) = self.place_argument(*cursor, ty);
        let mut words = [0; 2];
        *cursor = end;
        self.memory
            .load(start, self.ctx.store_size_of(ty), &mut words)
            .or_else(|_| fault("a format needs more arguments than it was given"))?;
        Ok(u128::from(words[1]) << 64 | u128::from(words[0]))
    }

    /// A width or precision, in digits or from an argument.
    fn count(&self, rest: &mut &[u8], cursor: &mut u64) -> Result<i64> {
        if let Some(after) = rest.strip_prefix(b"*") {
            *rest = after;
            return self.argument(cursor, Type::I32).map(|count| (count as i32).into());
        }
        let digits = rest.split_off(..rest.iter().take_while(|byte| byte.is_ascii_digit()).count()).unwrap_or(&[]);
        Ok(digits.iter().fold(0i64, |count, digit| count.saturating_mul(10).saturating_add((digit - b'0').into())))
    }

    fn format(&self, mut rest: &[u8], mut cursor: u64) -> Result<Vec<u8>> {
        let mut text = Vec::new();
        while let Some(&byte) = rest.split_off_first() {
            if byte != b'%' {
                text.push(byte);
                continue;
            }
            let take = |rest: &mut &[u8], set: &[u8]| {
                rest.split_off(..rest.iter().take_while(|byte| set.contains(byte)).count()).unwrap_or(&[]).to_vec()
            };
            let mut conversion = Conversion { flags: take(&mut rest, b"-+ #0"), ..Conversion::default() };
            let width = self.count(&mut rest, &mut cursor)?;
            conversion.flags.extend((width < 0).then_some(b'-'));
            conversion.width = width.unsigned_abs() as usize;
            if !take(&mut rest, b".").is_empty() {
                conversion.precision = self.count(&mut rest, &mut cursor)?.try_into().ok();
            }
            conversion.length = take(&mut rest, b"hlLqjzt");
            let letter = rest.split_off_first().copied().unwrap_or(0);
            if conversion.width > WIDEST || letter != b's' && conversion.precision > Some(WIDEST) {
                return fault(format!("a format's width or precision is over the limit of {WIDEST}"));
            }
            text.extend(self.convert(&conversion, letter, &mut cursor)?);
        }
        Ok(text)
    }

    fn convert(&self, conversion: &Conversion, letter: u8, cursor: &mut u64) -> Result<Vec<u8>> {
        Ok(match letter {
            b'%' => vec![b'%'],
            b'c' => conversion.pad("", &[self.argument(cursor, Type::I32)? as u8], false),
            b'd' | b'i' | b'u' | b'o' | b'x' | b'X' => {
                let (ty, bits) = match &conversion.length[..] {
                    b"hh" => (Type::I32, 8),
                    b"h" => (Type::I32, 16),
                    b"" => (Type::I32, 32),
                    b"l" | b"z" | b"t" => (Type::PTR, 8 * self.pointer_size() as u32),
                    _ => (Type::I64, 64),
                };
                conversion.integer(letter, self.argument(cursor, ty)? as u64, bits)
            }
            b's' | b'p' => match self.argument(cursor, Type::PTR)? as u64 {
                0 => conversion.pad("", if letter == b's' { b"(null)" } else { b"(nil)" }, false),
                address if letter == b'p' => conversion.pad("0x", format!("{address:x}").as_bytes(), false),
                address => {
                    let text = self.memory.string(address, conversion.precision.map_or(u64::MAX, |limit| limit as u64));
                    conversion.pad("", text.map_err(|bad| self.bad_access(bad))?, false)
                }
            },
            b'f' | b'F' | b'e' | b'E' | b'g' | b'G' | b'a' | b'A' => {
                let is_extended = conversion.length == b"L" && self.pointer_size() == 8;
                let kind = if is_extended { FloatKind::X86Fp80 } else { FloatKind::Double };
                conversion
                    .float(letter, flint_ir::Float::from_bits(kind, self.argument(cursor, Type::float(kind))?).to_f64())
            }
            _ => return fault(format!("the format '%{}' is not supported", [letter].escape_ascii())),
        })
    }
}
