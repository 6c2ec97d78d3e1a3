//! Reads numbers from text, as `strtol` and `strtod` do, and has the integer arithmetic of `stdlib.h`.

use flint_ir::{Float, FloatKind};
use rustc_apfloat::ieee::{Double, Quad, Single, X87DoubleExtended};
use rustc_apfloat::{Round, Status};
use rustix::io::Errno;

use super::characters::is_space;
use crate::library::{Call, Function};
use crate::machine::Machine;
use crate::shape::mask;
use crate::{Result, fault};

/// A number at the start of a text.
#[derive(Debug, PartialEq)]
pub(super) struct Leading<T> {
    pub value: T,
    /// How many bytes it takes: none if there is no number.
    pub length: usize,
    pub is_out_of_range: bool,
}

/// Whether a text starts with a minus, and the length of its sign.
fn leading_sign(text: &[u8]) -> (bool, usize) {
    (text.first() == Some(&b'-'), usize::from(matches!(text.first(), Some(b'-' | b'+'))))
}

fn count_digits(text: &[u8], base: u32) -> usize {
    text.iter().take_while(|&&byte| char::from(byte).is_digit(base)).count()
}

fn starts_with_word(text: &[u8], word: &str) -> bool {
    text.get(..word.len()).is_some_and(|start| start.eq_ignore_ascii_case(word.as_bytes()))
}

/// The base is 2 to 36, or 0 to take it from a prefix. A value out of range becomes the nearest of `bits` bits.
pub(super) fn leading_integer(text: &[u8], base: u32, bits: u32, is_signed: bool) -> Leading<u64> {
    let (is_negative, mut at) = leading_sign(text);
    let base = match (&text[at..], base) {
        ([b'0', b'x' | b'X', digit, ..], 0 | 16) if digit.is_ascii_hexdigit() => {
            at += 2;
            16
        }
        ([b'0', ..], 0) => 8,
        (_, 0) => 10,
        _ => base,
    };
    let (mut magnitude, mut length) = (0u128, 0);
    for digit in text[at..].iter().map_while(|&byte| char::from(byte).to_digit(base)) {
        magnitude = (magnitude * u128::from(base) + u128::from(digit)).min(1 << 64);
        at += 1;
        length = at;
    }
    let greatest = if is_signed { (mask(bits) >> 1) + u64::from(is_negative) } else { mask(bits) };
    let is_out_of_range = magnitude > greatest.into();
    let value = match (is_out_of_range, is_negative) {
        (true, _) => greatest,
        (false, true) => (magnitude as u64).wrapping_neg(),
        (false, false) => magnitude as u64,
    };
    Leading { value: value & mask(bits), length, is_out_of_range }
}

/// The lengths of the digits with their point, and of the exponent after them. There is at least one digit.
fn split_float(text: &[u8], base: u32, exponent_mark: u8) -> Option<(usize, usize)> {
    let whole = count_digits(text, base);
    let has_point = text.get(whole) == Some(&b'.');
    let fraction = if has_point { count_digits(&text[whole + 1..], base) } else { 0 };
    if whole + fraction == 0 {
        return None;
    }
    let digits = whole + usize::from(has_point) + fraction;
    if text.get(digits).map(u8::to_ascii_lowercase) != Some(exponent_mark) {
        return Some((digits, 0));
    }
    let (_, sign) = leading_sign(&text[digits + 1..]);
    match count_digits(&text[digits + 1 + sign..], 10) {
        0 => Some((digits, 0)),
        count => Some((digits, 1 + sign + count)),
    }
}

/// Rounds a well-formed number to a format, and tells whether it overflowed or underflowed.
fn round_literal(literal: &str, kind: FloatKind) -> (Float, bool) {
    fn parse<F: rustc_apfloat::Float>(literal: &str) -> (u128, bool) {
        let parsed = F::from_str_r(literal, Round::NearestTiesToEven).expect("the literal is well formed");
        (parsed.value.to_bits(), parsed.status.intersects(Status::OVERFLOW | Status::UNDERFLOW))
    }
    // The common case is much quicker in hardware.
    if kind == FloatKind::Double
        && let Ok(value) = literal.parse::<f64>()
        && value.is_normal()
    {
        return (Float::from_bits(kind, value.to_bits().into()), false);
    }
    let (format, (bits, is_out_of_range)) = match kind {
        FloatKind::Float => (kind, parse::<Single>(literal)),
        FloatKind::Double => (kind, parse::<Double>(literal)),
        FloatKind::X86Fp80 => (kind, parse::<X87DoubleExtended>(literal)),
        _ => (FloatKind::Fp128, parse::<Quad>(literal)),
    };
    (Float::from_bits(format, bits).convert(kind), is_out_of_range)
}

fn unsigned_float(text: &[u8], kind: FloatKind) -> Option<Leading<Float>> {
    let special = |value, length| Some(Leading { value, length, is_out_of_range: false });
    if starts_with_word(text, "inf") {
        return special(Float::from_f64(kind, f64::INFINITY), if starts_with_word(text, "infinity") { 8 } else { 3 });
    }
    if starts_with_word(text, "nan") {
        let payload = text.iter().skip(4).take_while(|&&byte| byte.is_ascii_alphanumeric() || byte == b'_').count();
        let has_payload = text.get(3) == Some(&b'(') && text.get(4 + payload) == Some(&b')');
        return special(Float::nan(kind), if has_payload { 5 + payload } else { 3 });
    }
    let hexadecimal = if starts_with_word(text, "0x") { split_float(&text[2..], 16, b'p') } else { None };
    let (length, missing_exponent) = match hexadecimal {
        Some((digits, 0)) => (2 + digits, "p0"),
        Some((digits, exponent)) => (2 + digits + exponent, ""),
        None => split_float(text, 10, b'e').map(|(digits, exponent)| (digits + exponent, ""))?,
    };
    let literal = String::from_utf8_lossy(&text[..length]) + missing_exponent;
    let (value, is_out_of_range) = round_literal(&literal, kind);
    Some(Leading { value, length, is_out_of_range })
}

pub(super) fn leading_float(text: &[u8], kind: FloatKind) -> Leading<Float> {
    let (is_negative, sign) = leading_sign(text);
    let Some(Leading { value, length, is_out_of_range }) = unsigned_float(&text[sign..], kind) else {
        return Leading { value: Float::from_bits(kind, 0), length: 0, is_out_of_range: false };
    };
    Leading { value: if is_negative { value.neg() } else { value }, length: sign + length, is_out_of_range }
}

pub(super) fn find(name: &str) -> Option<Function> {
    Some(match name {
        "strtol" | "strtoll" | "strtoimax" => |m, c| m.read_integer(c[0], c[1], c.int(2), c.result_bits(), true),
        "strtoul" | "strtoull" | "strtoumax" => |m, c| m.read_integer(c[0], c[1], c.int(2), c.result_bits(), false),
        "atoi" | "atol" | "atoll" => |m, c| m.read_integer(c[0], 0, 10, 64, true),
        "strtod" => |m, c| m.read_float(c, c[1], FloatKind::Double),
        "strtof" => |m, c| m.read_float(c, c[1], FloatKind::Float),
        "strtold" => |m, c| m.read_float(c, c[1], m.long_double()),
        "atof" => |m, c| m.read_float(c, 0, FloatKind::Double),
        "abs" => |_, c| Ok(c.int(0).unsigned_abs().into()),
        "labs" | "llabs" | "imaxabs" => |_, c| Ok(c.signed(0).unsigned_abs()),
        "div" => |m, c| m.divide(c, 4),
        "ldiv" => |m, c| m.divide(c, m.pointer_size()),
        "lldiv" | "imaxdiv" => |m, c| m.divide(c, 8),
        _ => return None,
    })
}

impl Machine<'_, '_> {
    /// Reads the number at `text`, and stores where it ends through `end`, unless that is null.
    fn read_number<T>(&mut self, text: u64, end: u64, read: impl Fn(&[u8]) -> Leading<T>) -> Result<T> {
        let start = self.skip_until(text, |byte| !is_space(byte))?;
        let number = read(self.memory.rest(start));
        // Only the byte after a number shows that it has ended.
        self.memory.bytes(start, number.length as u64 + 1)?;
        if end != 0 {
            self.set_word(end, 0, if number.length == 0 { text } else { start + number.length as u64 })?;
        }
        if number.is_out_of_range {
            self.set_errno(Errno::RANGE)?;
        }
        Ok(number.value)
    }

    fn read_integer(&mut self, text: u64, end: u64, base: i32, bits: u32, is_signed: bool) -> Result<u64> {
        if !matches!(base, 0 | 2..=36) {
            return self.set_errno(Errno::INVAL).map(|()| 0);
        }
        self.read_number(text, end, |text| leading_integer(text, base as u32, bits, is_signed))
    }

    fn read_float(&mut self, call: &Call, end: u64, kind: FloatKind) -> Result<u64> {
        let bits = self.read_number(call[0], end, |text| leading_float(text, kind))?.bits();
        Ok(self.wide_result(call, [bits as u64, (bits >> 64) as u64]))
    }

    /// The result is a structure of two numbers of `size` bytes, which each ABI returns in its own way.
    fn divide(&mut self, call: &Call, size: u64) -> Result<u64> {
        let is_in_memory = call.site.result_registers == 0;
        let (dividend, divisor) = (call.signed(is_in_memory.into()), call.signed(usize::from(is_in_memory) + 1));
        let bits = 8 * size as u32;
        if divisor == 0 {
            return fault("division by zero");
        } else if divisor == -1 && dividend == -1 << (bits - 1) {
            return fault("division overflows");
        }
        let [quotient, remainder] = [dividend / divisor, dividend % divisor].map(|part| part as u64 & mask(bits));
        if is_in_memory {
            self.memory.store(call[0], size, &[quotient])?;
            self.memory.store(call[0] + size, size, &[remainder])?;
            Ok(0)
        } else if call.site.result_registers > 1 {
            Ok(self.wide_result(call, [quotient, remainder]))
        } else if self.memory.big_endian {
            Ok(quotient << 32 | remainder)
        } else {
            Ok(remainder << 32 | quotient)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn double(text: &str) -> (f64, usize, bool) {
        let number = leading_float(text.as_bytes(), FloatKind::Double);
        (number.value.to_f64(), number.length, number.is_out_of_range)
    }

    #[test]
    fn a_float_is_the_longest_prefix_that_is_one() {
        assert_eq!(double("1.5e+2x"), (150.0, 6, false));
        assert_eq!(double("1.e+"), (1.0, 2, false));
        assert_eq!(double("-.5"), (-0.5, 3, false));
        assert_eq!(double("0x.8"), (0.5, 4, false));
        assert_eq!(double("0X1P-2"), (0.25, 6, false));
        assert_eq!(double("0xg"), (0.0, 1, false));
        assert_eq!(double("INFINITE"), (f64::INFINITY, 3, false));
        assert_eq!(double("+."), (0.0, 0, false));
        assert_eq!(double("nan(a_1)").1, 8);
        assert_eq!(double("nan(a").1, 3);
    }

    #[test]
    fn a_float_out_of_range_says_so() {
        assert_eq!(double("1e99999999999999999999"), (f64::INFINITY, 22, true));
        assert_eq!(double("1e-999"), (0.0, 6, true));
        assert_eq!(double("0e-999"), (0.0, 6, false));
        assert_eq!(double("0x1p-1074"), (5e-324, 9, false));
        assert_eq!(double("0x1p99999999999"), (f64::INFINITY, 15, true));
    }

    #[test]
    fn any_text_is_read_without_a_panic() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..20_000 {
            let mut text = if random.bool() { b"0x".to_vec() } else { Vec::new() };
            for _ in 0..random.usize(..12) {
                text.push(random.choice(*b"000199..eEpP+-xf").unwrap());
            }
            for kind in [FloatKind::Float, FloatKind::Double] {
                assert!(leading_float(&text, kind).length <= text.len());
            }
        }
    }

    #[test]
    fn an_integer_out_of_range_is_the_nearest() {
        let read = |text: &str, bits, is_signed| {
            let number = leading_integer(text.as_bytes(), 0, bits, is_signed);
            (number.value, number.is_out_of_range)
        };
        assert_eq!(read("-0x80000000", 32, true), (0x8000_0000, false));
        assert_eq!(read("-0x80000001", 32, true), (0x8000_0000, true));
        assert_eq!(read("9223372036854775808", 64, true), (i64::MAX as u64, true));
        assert_eq!(read("-1", 64, false), (u64::MAX, false));
        assert_eq!(read("-18446744073709551616", 64, false), (u64::MAX, true));
    }
}
