//! Register allocation by priority, with eviction.
//!
//! Copies are coalesced, then long intervals are placed first and give way to heavier ones. A value that finds no
//! register gets a stack slot which every definition keeps up to date. Pieces of it (an inner loop, a run of
//! instructions, a single one) then compete for registers as caches of that slot. Because the slot is always right, no
//! moves are ever needed on edges, and landing pads and indirect branches are not special. Values that are never live at
//! once share a slot.
//!
//! At `-O0` there is no liveness analysis and no coalescing: whatever crosses a block starts out in a slot.
//!
//! Instruction `i` reads at position `2i` and writes at `2i + 1`.

mod assign;
mod coalesce;
mod liveness;
mod occupancy;
mod split;
mod trail;

use smallvec::SmallVec;

pub use self::trail::{Home, Step, Trail};
use crate::error::Result;
use crate::mir::{Function, Reg, RegSet};

/// The registers that may be handed out, in order of preference.
pub struct Registers {
    pub ints: Vec<Reg>,
    pub floats: Vec<Reg>,
    /// The integer registers whose low byte has a name, unless all have.
    pub bytes: Option<Vec<Reg>>,
}

/// The positions `start..end`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Span {
    start: u32,
    end: u32,
}

/// Sorted and disjoint.
type Spans = SmallVec<[Span; 2]>;

/// Replaces every virtual register. Returns the physical registers that the function writes, and a trail if asked.
pub fn allocate<T: Copy + Eq>(
    function: &mut Function<T>,
    registers: &Registers,
    optimise: bool,
    keeps_trail: bool,
) -> Result<(RegSet, Option<Trail<T>>)> {
    let mut liveness = liveness::Liveness::new(function, optimise);
    let mut trail = if keeps_trail { Some(Trail::start(function, &liveness)) } else { None };
    // A second return from `setjmp` restores the registers but not the slots, so there no two values may share one.
    let shares = optimise && !function.tables.calls_returning_twice;
    if shares {
        let leaders = coalesce::coalesce(function, &mut liveness);
        if let Some(trail) = &mut trail {
            trail.leaders = leaders;
        }
    }
    let written = assign::Allocator::new(function, registers, liveness, shares).run(trail.as_mut())?;
    Ok((written, trail))
}
