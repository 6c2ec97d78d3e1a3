//! Clocks, and sleeping.

use std::time::Duration;

use rustix::io::Errno;
use rustix::time::ClockId;

use crate::library::Function;
use crate::machine::Machine;
use crate::{Result, fault};

pub(crate) struct Clocks {
    /// The processor time that the host's thread had used before the program started.
    processor_before: Duration,
}

fn read(clock: ClockId) -> Duration {
    let time = rustix::time::clock_gettime(clock);
    Duration::new(time.tv_sec.max(0) as u64, time.tv_nsec as u32)
}

impl Clocks {
    pub fn new() -> Clocks {
        Clocks { processor_before: read(ClockId::ThreadCPUTime) }
    }

    fn processor(&self) -> Duration {
        read(ClockId::ThreadCPUTime).saturating_sub(self.processor_before)
    }

    /// By Linux's number for it.
    fn by_number(&self, clock: i32) -> Result<Duration> {
        match clock {
            0 | 5 => Ok(read(ClockId::Realtime)),
            1 | 4 | 6 | 7 => Ok(read(ClockId::Monotonic)),
            2 | 3 => Ok(self.processor()),
            8..=11 => fault(format!("the clock {clock} is not supported")),
            _ => Err(Errno::INVAL.into()),
        }
    }
}

pub(super) fn find(name: &str) -> Option<Function> {
    Some(match name {
        "time" => |m, c| {
            let seconds = read(ClockId::Realtime).as_secs();
            if c[0] != 0 {
                m.set_word(c[0], 0, seconds)?;
            }
            Ok(seconds)
        },
        "difftime" => |_, c| Ok(((i128::from(c.signed(0)) - i128::from(c.signed(1))) as f64).to_bits()),
        "clock" => |m, _| Ok(m.library.clocks.processor().as_micros() as u64),
        "gettimeofday" => |m, c| {
            let now = read(ClockId::Realtime);
            // The zone is obsolete, and always zero.
            if c[1] != 0 {
                m.memory.write(c[1], &[0; 8])?;
            }
            if c[0] == 0 { Ok(0) } else { m.put_time(c[0], now, now.subsec_micros()) }
        },
        "clock_gettime" => |m, c| {
            m.require_linux(c)?;
            let now = m.library.clocks.by_number(c.int(0))?;
            m.put_time(c[1], now, now.subsec_nanos())
        },
        "timespec_get" => |m, c| {
            const UTC: i32 = 1;
            let now = read(ClockId::Realtime);
            if c.int(1) == UTC { m.put_time(c[0], now, now.subsec_nanos()).map(|_| c[1]) } else { Ok(0) }
        },
        "sleep" => |m, c| m.sleep(Duration::from_secs(c[0])),
        "usleep" => |m, c| m.sleep(Duration::from_micros(c[0])),
        "nanosleep" => |m, c| match (m.signed_word(c[0], 0)?, m.signed_word(c[0], 1)?) {
            (seconds @ 0.., nanoseconds @ 0..1_000_000_000) => {
                m.sleep(Duration::new(seconds as u64, nanoseconds as u32))
            }
            _ => Err(Errno::INVAL.into()),
        },
        _ => return None,
    })
}

impl Machine<'_, '_> {
    /// Fills a `struct timespec` or a `struct timeval`.
    fn put_time(&mut self, address: u64, time: Duration, fraction: u32) -> Result<u64> {
        self.set_word(address, 0, time.as_secs())?;
        self.set_word(address, 1, fraction.into()).map(|()| 0)
    }

    fn sleep(&mut self, duration: Duration) -> Result<u64> {
        self.library.descriptors.flush_output()?;
        std::thread::sleep(duration);
        Ok(0)
    }
}
