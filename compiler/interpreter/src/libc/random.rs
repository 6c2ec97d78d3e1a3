//! `rand` and `random`, which give the numbers that glibc's do.

use std::collections::VecDeque;

use crate::library::Function;

/// Each number is the sum of those this many places before it.
const LONG_LAG: usize = 31;
const SHORT_LAG: usize = 3;

/// An additive lagged generator.
#[derive(Default)]
pub(crate) struct Random {
    /// The last numbers, oldest first. Empty until it is seeded.
    history: VecDeque<u32>,
}

impl Random {
    fn seed(&mut self, seed: u32) {
        let mut value = i64::from(seed.max(1) as i32);
        self.history.clear();
        for _ in 0..LONG_LAG {
            self.history.push_back(value as u32);
            value = (value * 16807).rem_euclid(i32::MAX.into());
        }
        self.history.rotate_left(SHORT_LAG);
        for _ in 0..10 * LONG_LAG {
            self.next();
        }
    }

    fn next(&mut self) -> u32 {
        if self.history.is_empty() {
            self.seed(1);
        }
        let sum = self.history[0].wrapping_add(self.history[LONG_LAG - SHORT_LAG]);
        self.history.pop_front();
        self.history.push_back(sum);
        sum >> 1
    }
}

pub(super) fn find(name: &str) -> Option<Function> {
    Some(match name {
        "rand" | "random" => |m, _| Ok(m.library.random.next().into()),
        "srand" | "srandom" => |m, c| {
            m.library.random.seed(c[0] as u32);
            Ok(0)
        },
        _ => return None,
    })
}
