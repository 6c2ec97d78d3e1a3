//! Whether doing several rounds at once changes the order of two accesses to one place.

use super::plan::Stream;
use super::walks::Walk;
use crate::analysis::address::Address;
use crate::prelude::*;

const MAX_CHECKS: usize = 8;

/// Two streams, by number, that must be seen to stay apart when the loop starts.
pub(super) type Check = [usize; 2];

/// What must be checked at run time, or nothing if two streams are known to be too close or the checks are too many.
pub(super) fn checks(f: &Func, walk: &Walk, streams: &[Stream], lanes: u32) -> Option<Vec<Check>> {
    let regions: Vec<_> = streams.iter().map(|stream| walk.region(stream.inst)).collect();
    let mut checks = Vec::new();
    for (second, b) in streams.iter().enumerate() {
        for (first, a) in streams[..second].iter().enumerate() {
            if !(a.writes || b.writes) || !walk.aliases.may_alias(f, &regions[first], &regions[second]) {
                continue;
            }
            match Address::of(f, b.pointer).distance_from(&Address::of(f, a.pointer)).filter(|_| a.size == b.size) {
                Some(lead) if lead > 0 && lead < a.size * i64::from(lanes) => return None,
                Some(_) => {}
                None => checks.push([first, second]),
            }
        }
    }
    (checks.len() <= MAX_CHECKS).then_some(checks)
}

/// Builds the test that two streams, each with its first address, stay apart for so many rounds.
///
/// All lanes of the earlier instruction now run before any of the later. That is wrong only if the later one reaches a
/// place that the earlier reaches in a later round of the same group.
pub(super) fn stay_apart(f: &mut Func, [a, b]: [(Stream, Value); 2], lanes: u32, rounds: Value) -> Value {
    let [start, other] = [a.1, b.1].map(|pointer| f.cast(PtrToInt, pointer, Type::I64));
    let lead = f.binary(Sub, other, start);
    if a.0.size == b.0.size {
        let gap = f.binary(Add, lead, -1);
        return f.icmp(Uge, gap, a.0.size * i64::from(lanes) - 1);
    }
    // Streams of different speeds can meet anywhere, so all that they cover must be apart.
    let (length, other_length) = (f.binary(Mul, rounds, a.0.size), f.binary(Mul, rounds, b.0.size));
    let lag = f.neg(lead);
    let (is_after, is_before) = (f.icmp(Uge, lead, length), f.icmp(Uge, lag, other_length));
    f.binary(And, is_after, is_before)
}
