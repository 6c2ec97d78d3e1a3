//! The conditions and the shifts of ARM's two instruction sets, which spell and number them alike.

use crate::mir::{Flags, Shift};

/// The name and the number of a condition.
pub fn condition(flags: Flags) -> (&'static str, u32) {
    match flags {
        Flags::Equal | Flags::OrderedEqual => ("eq", 0),
        Flags::NotEqual | Flags::UnorderedOrNotEqual => ("ne", 1),
        Flags::AboveEqual => ("hs", 2),
        Flags::Below => ("lo", 3),
        Flags::Negative => ("mi", 4),
        Flags::NotNegative => ("pl", 5),
        Flags::Overflow | Flags::Unordered => ("vs", 6),
        Flags::NoOverflow | Flags::Ordered => ("vc", 7),
        Flags::Above => ("hi", 8),
        Flags::BelowEqual => ("ls", 9),
        Flags::GreaterEqual => ("ge", 10),
        Flags::Less => ("lt", 11),
        Flags::Greater => ("gt", 12),
        Flags::LessEqual => ("le", 13),
    }
}

/// The name and the number of a shift.
pub fn shift_kind(shift: Shift) -> (&'static str, u32) {
    match shift {
        Shift::Left => ("lsl", 0),
        Shift::Right => ("lsr", 1),
        Shift::Arithmetic => ("asr", 2),
        Shift::Rotate => ("ror", 3),
    }
}

/// The condition of a flag output of inline assembly, such as `@cceq`.
pub fn flag_output(name: &str) -> Option<Flags> {
    use Flags::*;
    let wanted = match name.strip_prefix("@cc")? {
        "cs" => "hs",
        "cc" => "lo",
        other => other,
    };
    let tests = [Equal, AboveEqual, Negative, Overflow, Above, GreaterEqual, Greater];
    tests.into_iter().flat_map(|flags| [flags, flags.inverse()]).find(|&flags| condition(flags).0 == wanted)
}
