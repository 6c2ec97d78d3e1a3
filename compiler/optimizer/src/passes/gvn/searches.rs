//! Tells which searches for the value of a load cannot succeed. Nearly all fail, and they are most of the pass's time.

use crate::analysis::alias::{Aliases, Location};
use crate::prelude::*;

/// How many instructions are looked at for one load.
pub(super) const SCAN_BUDGET: u32 = 400;
/// After this many searches in one function have used that up for nothing, the rest get an eighth of it.
const MANY_FAILURES: usize = 100;
/// With more distinct places than this from one base, any may have been accessed.
const MAX_PLACES: usize = 64;

/// How many searches have used up their budget for nothing.
#[derive(Default)]
pub(super) struct Searches {
    exhausted: usize,
}

impl Searches {
    pub(super) fn budget(&self) -> u32 {
        if self.exhausted < MANY_FAILURES { SCAN_BUDGET } else { SCAN_BUDGET / 8 }
    }

    pub(super) fn add_failure(&mut self, is_exhausted: bool) {
        self.exhausted += usize::from(is_exhausted);
    }
}

/// For each base, the ranges of constant offsets from it that have been loaded or written, whatever the indices.
#[derive(Default)]
pub(super) struct Accesses(FxHashMap<Value, List<(i64, i64)>>);

fn span(location: &Location) -> (i64, i64) {
    let start = location.address.offset;
    let end = location.size.exact().and_then(|size| start.checked_add_unsigned(size));
    end.map_or((i64::MIN, i64::MAX), |end| (start, end))
}

impl Accesses {
    pub(super) fn add(&mut self, f: &Func, aliases: &Aliases, inst: Inst) {
        let location = match f[inst].op {
            Op::Load(_) | Op::Store(_) => aliases.location(f, inst).expect("it has an address"),
            Op::Call(_) if f.as_block_write(inst).is_some() => Rc::new(Location::of_argument(f, inst, 0)),
            _ => return,
        };
        let (spans, span) = (self.0.entry(location.address.base).or_default(), span(&location));
        if spans.len() == MAX_PLACES {
            *spans = smallvec![(i64::MIN, i64::MAX)];
        } else if !spans.iter().any(|known| known.0 <= span.0 && span.1 <= known.1) {
            spans.push(span);
        }
    }

    /// Whether anything could give a load in this block its value. All that comes before it must have been added.
    pub(super) fn may_provide(&self, f: &Func, location: &Location, block: Block) -> bool {
        let (address, (start, end)) = (&location.address, span(location));
        let is_covered = |spans: &List<(i64, i64)>| spans.iter().any(|span| span.0 <= start && end <= span.1);
        let is_fresh = address.base.as_inst().is_some_and(|base| f.starts_zeroed(base).is_some());
        // Beyond a phi the address is another, and around a loop are accesses that have not had their turn.
        let goes_round = || {
            let loops = f.loops();
            let innermost = loops.around(block).next();
            innermost.is_some_and(|id| address.inputs().all(|input| loops.is_invariant(f, id, input)))
        };
        self.0.get(&address.base).is_some_and(is_covered)
            || is_fresh
            || address.inputs().any(|input| f.as_phi(input).is_some())
            || goes_round()
    }
}
