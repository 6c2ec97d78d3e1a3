//! `strftime` and `asctime` in the "C" locale. They print the fields as they are, even if those are no date.

use super::calendar::{Tm, seconds_in};
use super::format::{WIDEST, take_count, take_while};
use crate::library::Function;
use crate::machine::Machine;
use crate::{Result, fault};

const WEEKDAYS: [&str; 7] = ["Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday"];
#[rustfmt::skip]
const MONTHS: [&str; 12] = [
    "January", "February", "March", "April", "May", "June",
    "July", "August", "September", "October", "November", "December",
];

/// What a conversion stands for.
enum Field {
    /// With its usual width and padding.
    Number(i64, usize, u8),
    Text(Vec<u8>),
}

fn name_of(names: &[&str], index: i64, length: usize) -> Field {
    let name = names.get(index as usize).unwrap_or(&"?");
    Field::Text(name.bytes().take(length).collect())
}

/// The year and the week of ISO 8601, where a week belongs to the year of its Thursday.
fn iso_week(tm: &Tm) -> (i64, i64) {
    let days_in = |year: i64| 365 + i64::from(year % 4 == 0 && (year % 100 != 0 || year % 400 == 0));
    let thursday = tm.day_of_year - (tm.weekday + 6) % 7 + 3;
    if thursday < 0 {
        (tm.year - 1, (thursday + days_in(tm.year - 1)) / 7 + 1)
    } else if thursday >= days_in(tm.year) {
        (tm.year + 1, 1)
    } else {
        (tm.year, thursday / 7 + 1)
    }
}

/// The format that a conversion is short for.
fn expansion(letter: u8) -> Option<&'static [u8]> {
    Some(match letter {
        b'c' => b"%a %b %e %H:%M:%S %Y",
        b'D' | b'x' => b"%m/%d/%y",
        b'F' => b"%Y-%m-%d",
        b'r' => b"%I:%M:%S %p",
        b'R' => b"%H:%M",
        b'T' | b'X' => b"%H:%M:%S",
        b'n' => b"\n",
        b't' => b"\t",
        _ => return None,
    })
}

/// The conversions that do not depend on the zone.
fn plain_field(letter: u8, tm: &Tm) -> Option<Field> {
    let two_digits = |value| Field::Number(value, 2, b'0');
    let (on_dial, from_monday) = ((tm.hour + 11) % 12 + 1, (tm.weekday + 6) % 7);
    Some(match letter {
        b'%' => Field::Text(vec![b'%']),
        b'a' => name_of(&WEEKDAYS, tm.weekday, 3),
        b'A' => name_of(&WEEKDAYS, tm.weekday, usize::MAX),
        b'b' | b'h' => name_of(&MONTHS, tm.month, 3),
        b'B' => name_of(&MONTHS, tm.month, usize::MAX),
        b'p' => name_of(&["AM", "PM"], (tm.hour >= 12).into(), 2),
        b'P' => name_of(&["am", "pm"], (tm.hour >= 12).into(), 2),
        b'C' => two_digits(tm.year.div_euclid(100)),
        b'y' => two_digits(tm.year.rem_euclid(100)),
        b'Y' => Field::Number(tm.year, 1, b'0'),
        b'g' => two_digits(iso_week(tm).0.rem_euclid(100)),
        b'G' => Field::Number(iso_week(tm).0, 1, b'0'),
        b'V' => two_digits(iso_week(tm).1),
        b'U' => two_digits((tm.day_of_year + 7 - tm.weekday) / 7),
        b'W' => two_digits((tm.day_of_year + 7 - from_monday) / 7),
        b'm' => two_digits(tm.month + 1),
        b'd' => two_digits(tm.day),
        b'e' => Field::Number(tm.day, 2, b' '),
        b'j' => Field::Number(tm.day_of_year + 1, 3, b'0'),
        b'u' => Field::Number(from_monday + 1, 1, b'0'),
        b'w' => Field::Number(tm.weekday, 1, b'0'),
        b'H' => two_digits(tm.hour),
        b'k' => Field::Number(tm.hour, 2, b' '),
        b'I' => two_digits(on_dial),
        b'l' => Field::Number(on_dial, 2, b' '),
        b'M' => two_digits(tm.minute),
        b'S' => two_digits(tm.second),
        _ => return None,
    })
}

fn padded(field: Field, flags: &[u8], width: usize) -> Vec<u8> {
    let mut text = match field {
        Field::Text(text) => text,
        Field::Number(value, usual_width, usual_padding) => {
            let least = width.max(usual_width);
            match flags.iter().rfind(|&&flag| flag != b'^').unwrap_or(&usual_padding) {
                b'-' => value.to_string().into_bytes(),
                b'0' => format!("{value:0least$}").into_bytes(),
                _ => format!("{value:least$}").into_bytes(),
            }
        }
    };
    if flags.contains(&b'^') {
        text.make_ascii_uppercase();
    }
    [vec![if flags.contains(&b'0') { b'0' } else { b' ' }; width.saturating_sub(text.len())], text].concat()
}

pub(super) fn find(name: &str) -> Option<Function> {
    Some(match name {
        "strftime" => |m, c| {
            let text = m.format_time(&m.text(c[2])?, c[3])?;
            if text.len() as u64 >= c[1] { Ok(0) } else { m.put_text(c[0], &text).map(|()| text.len() as u64) }
        },
        "asctime" => |m, c| m.put_time_line(c[0], None),
        "asctime_r" => |m, c| m.put_time_line(c[0], Some(c[1])),
        "ctime" | "ctime_r" => |m, c| {
            let zone = m.local_zone()?;
            let tm = m.put_shared_tm(m.signed_word(c[0], 0)?, &zone)?;
            m.put_time_line(tm, if c.name == "ctime" { None } else { Some(c[1]) })
        },
        _ => return None,
    })
}

impl Machine<'_, '_> {
    fn put_time_line(&mut self, tm: u64, buffer: Option<u64>) -> Result<u64> {
        let line = self.format_time(b"%c\n", tm)?;
        let buffer = buffer.map_or_else(|| self.static_object("the time as a line", 128), Ok)?;
        self.put_text(buffer, &line).map(|()| buffer)
    }

    fn format_time(&mut self, mut format: &[u8], address: u64) -> Result<Vec<u8>> {
        let mut text = Vec::new();
        while let Some(&byte) = format.split_off_first() {
            if byte != b'%' {
                text.push(byte);
                continue;
            }
            let (flags, width) = (take_while(&mut format, b"_-0^"), take_count(&mut format) as usize);
            if width > WIDEST {
                return fault(format!("a format's width or precision is over the limit of {WIDEST}"));
            }
            // This locale has no other eras and no other digits.
            take_while(&mut format, b"EO");
            let letter = format.split_off_first().copied().unwrap_or(b'%');
            text.extend(padded(self.time_field(letter, address)?, flags, width));
        }
        Ok(text)
    }

    fn time_field(&mut self, letter: u8, address: u64) -> Result<Field> {
        let tm = self.tm(address)?;
        Ok(match letter {
            _ if let Some(field) = plain_field(letter, &tm) => field,
            _ if let Some(format) = expansion(letter) => Field::Text(self.format_time(format, address)?),
            b's' => Field::Number(seconds_in(&self.local_zone()?, &tm)?, 1, b' '),
            b'z' | b'Z' if tm.is_summer < 0 => Field::Text(Vec::new()),
            b'z' => {
                let offset = self.signed_word(self.zone_fields(address), 0)?;
                let (sign, minutes) = (if offset < 0 { '-' } else { '+' }, offset.unsigned_abs() / 60);
                Field::Text(format!("{sign}{:02}{:02}", minutes / 60, minutes % 60).into_bytes())
            }
            b'Z' => match self.word(self.zone_fields(address), 1)? {
                0 => {
                    let zone = self.local_zone()?;
                    let instant = jiff::Timestamp::from_second(seconds_in(&zone, &tm)?).unwrap_or_default();
                    Field::Text(zone.to_offset_info(instant).abbreviation().into())
                }
                name => Field::Text(self.text(name)?),
            },
            _ => return fault(format!("the format '%{}' is not supported", [letter].escape_ascii())),
        })
    }
}
