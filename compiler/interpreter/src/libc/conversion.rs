//! Prints one number or string, as a conversion of `printf` asks.

use crate::shape::{mask, signed};

/// What stands between `%` and a conversion's letter, but for the length.
#[derive(Default)]
pub(crate) struct Conversion {
    pub flags: Vec<u8>,
    pub width: usize,
    pub precision: Option<usize>,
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

    pub fn pad(&self, prefix: &str, body: &[u8], takes_zeros: bool) -> Vec<u8> {
        let missing = self.width.saturating_sub(prefix.len() + body.len());
        match (self.has(b'-'), self.has(b'0') && takes_zeros) {
            (true, _) => [prefix.as_bytes(), body, &vec![b' '; missing]].concat(),
            (_, true) => [prefix.as_bytes(), &vec![b'0'; missing], body].concat(),
            _ => [&vec![b' '; missing], prefix.as_bytes(), body].concat(),
        }
    }

    pub fn integer(&self, letter: u8, value: u64, bits: u32) -> Vec<u8> {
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

    pub fn float(&self, letter: u8, value: f64) -> Vec<u8> {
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
            b'a' => hexadecimal(magnitude, self.precision),
            _ => match (precision.max(1) as i64, scientific(precision.max(1) - 1)) {
                (count, (_, exponent)) if (-4..count).contains(&exponent) => {
                    (format!("{magnitude:.0$}", (count - 1 - exponent) as usize), String::new())
                }
                (_, (digits, exponent)) => (digits, format!("e{exponent:+03}")),
            },
        };
        let drops_zeros = b"gG".contains(&letter) || b"aA".contains(&letter) && self.precision.is_none();
        if self.has(b'#') && value.is_finite() && !digits.contains('.') {
            digits.push('.');
        } else if !self.has(b'#') && drops_zeros && digits.contains('.') {
            digits.truncate(digits.trim_end_matches('0').trim_end_matches('.').len());
        }
        let mut prefix = self.sign(value.is_sign_negative()).to_owned();
        if b"aA".contains(&letter) && value.is_finite() {
            prefix += "0x";
        }
        let mut text = digits + &exponent;
        if letter.is_ascii_uppercase() {
            prefix.make_ascii_uppercase();
            text.make_ascii_uppercase();
        }
        self.pad(&prefix, text.as_bytes(), value.is_finite())
    }
}

/// The digits and the exponent of `%a`.
fn hexadecimal(magnitude: f64, precision: Option<usize>) -> (String, String) {
    const FRACTION_DIGITS: usize = 13;
    let biased = magnitude.to_bits() >> 52;
    let exponent = if magnitude == 0.0 { 0 } else { biased.max(1) as i64 - 1023 };
    let precision = precision.unwrap_or(FRACTION_DIGITS);
    let kept = precision.min(FRACTION_DIGITS);
    // The significand is exact in a `double`, and so is its quotient by a power of two.
    let significand = (biased.min(1) << 52 | magnitude.to_bits() & mask(52)) as f64;
    let rounded = (significand / (1u64 << (4 * (FRACTION_DIGITS - kept))) as f64).round_ties_even() as u64;
    let mut digits = format!("{rounded:00$x}", kept + 1);
    if precision > 0 {
        digits.insert(1, '.');
    }
    (digits + &"0".repeat(precision - kept), format!("p{exponent:+}"))
}
