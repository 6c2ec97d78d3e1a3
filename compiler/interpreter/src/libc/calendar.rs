//! Converts between `time_t` and `struct tm`, in UTC or in the zone that the program's `TZ` names.

use std::io::Read;

use flint_ir::Type;
use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::{Offset, TimeZone};
use rustix::io::Errno;

use crate::Result;
use crate::library::Function;
use crate::machine::Machine;

const HOUR: i64 = 3600;
const DAY: i64 = 24 * HOUR;
const LARGEST_ZONE_FILE: u64 = 1 << 20;

/// The fields of a `struct tm` that C names. They need not be in range.
#[derive(Clone, Copy)]
pub(super) struct Tm {
    pub second: i64,
    pub minute: i64,
    pub hour: i64,
    pub day: i64,
    /// From 0.
    pub month: i64,
    /// In full, where the structure counts from 1900.
    pub year: i64,
    /// From 0 for Sunday.
    pub weekday: i64,
    /// From 0.
    pub day_of_year: i64,
    /// Negative if it is not known.
    pub is_summer: i64,
}

impl Tm {
    /// The seconds since 1970 that it would be in UTC.
    pub fn as_if_utc(&self) -> Result<i64> {
        let year = i16::try_from(self.year + self.month.div_euclid(12)).or(Err(Errno::OVERFLOW))?;
        let first = Date::new(year, self.month.rem_euclid(12) as i8 + 1, 1).or(Err(Errno::OVERFLOW))?;
        let start = first.duration_since(jiff::civil::date(1970, 1, 1)).as_secs();
        Ok(start + (self.day - 1) * DAY + self.hour * HOUR + self.minute * 60 + self.second)
    }
}

fn timestamp(seconds: i64) -> Result<Timestamp> {
    Ok(Timestamp::from_second(seconds).or(Err(Errno::OVERFLOW))?)
}

/// The seconds since 1970 of a time on a zone's clocks.
pub(super) fn seconds_in(zone: &TimeZone, tm: &Tm) -> Result<i64> {
    let on_clock = tm.as_if_utc()?;
    let civil = Offset::UTC.to_datetime(timestamp(on_clock)?);
    let usual = zone.to_ambiguous_timestamp(civil).compatible().or(Err(Errno::OVERFLOW))?.as_second();
    let wants_summer = tm.is_summer > 0;
    if tm.is_summer < 0 {
        return Ok(usual);
    }
    // The program says which time the clock shows, so take the offset of the nearest season that has that time.
    for days in [0, 1, -1, 90, -90, 180, -180, 270, -270] {
        let Ok(nearby) = timestamp(usual + days * DAY) else { continue };
        let season = zone.to_offset_info(nearby);
        if season.dst().is_dst() == wants_summer {
            return Ok(on_clock - i64::from(season.offset().seconds()));
        }
    }
    Ok(if wants_summer { usual - HOUR } else { usual + HOUR })
}

/// The zone of `gmtime`, which differs from UTC in its name.
fn greenwich() -> TimeZone {
    TimeZone::posix("GMT0").expect("it is a valid rule")
}

pub(super) fn find(name: &str) -> Option<Function> {
    Some(match name {
        "gmtime" => |m, c| m.put_shared_tm(m.signed_word(c[0], 0)?, &greenwich()),
        "gmtime_r" => |m, c| m.put_tm(c[1], m.signed_word(c[0], 0)?, &greenwich()),
        "localtime" => |m, c| m.local_zone().and_then(|zone| m.put_shared_tm(m.signed_word(c[0], 0)?, &zone)),
        "localtime_r" => |m, c| m.local_zone().and_then(|zone| m.put_tm(c[1], m.signed_word(c[0], 0)?, &zone)),
        "mktime" => |m, c| m.local_zone().and_then(|zone| m.normalize(c[0], m.tm(c[0])?, &zone)),
        "timegm" => |m, c| m.normalize(c[0], Tm { is_summer: 0, ..m.tm(c[0])? }, &greenwich()),
        "tzset" => |m, _| m.local_zone().map(|_| 0),
        _ => return None,
    })
}

impl Machine<'_, '_> {
    /// As in glibc, `TZ` is the name of a file or else a rule, and what is neither is UTC.
    pub(super) fn local_zone(&mut self) -> Result<TimeZone> {
        let name = self.variable("TZ")?.unwrap_or(b"/etc/localtime".to_vec());
        if let Some((known, zone)) = &self.library.environment.zone
            && *known == name
        {
            return Ok(zone.clone());
        }
        let text = String::from_utf8_lossy(name.strip_prefix(b":").unwrap_or(&name));
        let mut bytes = Vec::new();
        if let Ok(file) = std::fs::File::open(std::path::Path::new("/usr/share/zoneinfo").join(&*text)) {
            _ = file.take(LARGEST_ZONE_FILE).read_to_end(&mut bytes);
        }
        let zone = TimeZone::tzif(&text, &bytes).or_else(|_| TimeZone::posix(&text)).unwrap_or(TimeZone::UTC);
        self.library.environment.zone = Some((name, zone.clone()));
        Ok(zone)
    }

    /// Where a `struct tm` has two more words after its nine `int`s: the zone's offset and its name.
    pub(super) fn zone_fields(&self, tm: u64) -> u64 {
        tm + self.ctx.align_of(Type::PTR).round_up(9 * 4)
    }

    pub(super) fn tm(&self, address: u64) -> Result<Tm> {
        let field = |index: u64| self.int(address, 4 * index).map(i64::from);
        Ok(Tm {
            second: field(0)?,
            minute: field(1)?,
            hour: field(2)?,
            day: field(3)?,
            month: field(4)?,
            year: field(5)? + 1900,
            weekday: field(6)?,
            day_of_year: field(7)?,
            is_summer: field(8)?,
        })
    }

    /// Fills the one structure that `gmtime` and `localtime` return.
    pub(super) fn put_shared_tm(&mut self, seconds: i64, zone: &TimeZone) -> Result<u64> {
        let address = self.static_object("the broken-down time", self.zone_fields(0) + 2 * self.pointer_size())?;
        self.put_tm(address, seconds, zone)
    }

    fn put_tm(&mut self, address: u64, seconds: i64, zone: &TimeZone) -> Result<u64> {
        let instant = timestamp(seconds)?;
        let season = zone.to_offset_info(instant);
        let civil = season.offset().to_datetime(instant);
        let fields: [i16; 9] = [
            civil.second().into(),
            civil.minute().into(),
            civil.hour().into(),
            civil.day().into(),
            (civil.month() - 1).into(),
            civil.year() - 1900,
            civil.weekday().to_sunday_zero_offset().into(),
            civil.day_of_year() - 1,
            season.dst().is_dst().into(),
        ];
        for (index, field) in (0..).zip(fields) {
            self.set_int(address, 4 * index, field.into())?;
        }
        let name = self.constant_text(season.abbreviation())?;
        self.set_word(self.zone_fields(address), 0, season.offset().seconds() as u64)?;
        self.set_word(self.zone_fields(address), 1, name).map(|()| address)
    }

    /// Brings the fields of a structure into range, and gives its time.
    fn normalize(&mut self, address: u64, tm: Tm, zone: &TimeZone) -> Result<u64> {
        let seconds = seconds_in(zone, &tm)?;
        self.put_tm(address, seconds, zone).map(|_| seconds as u64)
    }
}
