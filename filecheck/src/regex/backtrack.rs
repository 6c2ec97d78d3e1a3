//! Tries every path through a [`Program`] with back-references, and keeps the best match.

use memchr::memchr;
use rustc_hash::FxHashSet;

use super::program::{Program, State, is_better_match};
use super::{Budget, Prefilter, TooComplex, automaton, has_prefix};

/// After this many steps from one start, dead ends are remembered, which makes nested repetitions polynomial.
/// Further steps come out of the budget.
const STEPS_BEFORE_MEMO: usize = 100_000;
/// After this many steps in one search, it pays to rule lines out in linear time before trying them.
const STEPS_BEFORE_SCREENING: usize = 2000;
const MAX_MEMO_ENTRIES: usize = 1 << 21;
const UNSET: usize = usize::MAX;

enum Undo {
    Resume { state: usize, at: usize },
    Restore { slot: usize, value: usize },
}

struct Search<'a> {
    program: &'a Program,
    ignore_case: bool,
    text: &'a [u8],
    slots: Vec<usize>,
    stack: Vec<Undo>,
    steps: usize,
    seen: FxHashSet<Vec<usize>>,
    best: Option<Vec<usize>>,
}

/// The bounds of the best match that starts at or after `from`.
pub(super) fn find(
    program: &Program,
    ignore_case: bool,
    prefilter: &Prefilter,
    budget: &Budget,
    text: &[u8],
    mut from: usize,
) -> Result<Option<Vec<usize>>, TooComplex> {
    let slots = vec![UNSET; program.slot_count];
    let seen = FxHashSet::default();
    let mut search = Search { program, ignore_case, text, slots, stack: Vec::new(), steps: 0, seen, best: None };
    let (mut steps, mut screened_to) = (0, from);
    'stretches: while let Some(starts) = prefilter.starts(text, from) {
        from = starts.end() + 1;
        for start in starts {
            if steps > STEPS_BEFORE_SCREENING && start >= screened_to {
                let Some(hopeful) = automaton::find(program, prefilter, budget, text, start)? else { return Ok(None) };
                from = hopeful[0];
                screened_to = from + memchr(b'\n', &text[from..]).unwrap_or(text.len() - from) + 1;
                continue 'stretches;
            }
            search.explore(start, budget)?;
            if search.best.is_some() {
                return Ok(search.best);
            }
            steps += search.steps;
        }
    }
    Ok(None)
}

impl Search<'_> {
    fn explore(&mut self, start: usize, budget: &Budget) -> Result<(), TooComplex> {
        self.steps = 0;
        let mut paid_for = STEPS_BEFORE_MEMO;
        self.seen = FxHashSet::default();
        self.stack.push(Undo::Resume { state: 0, at: start });
        while let Some(undo) = self.stack.pop() {
            match undo {
                Undo::Restore { slot, value } => self.slots[slot] = value,
                Undo::Resume { state, at } => {
                    let mut path = Some((state, at));
                    while let Some((state, at)) = path {
                        path = self.step(state, at);
                    }
                }
            }
            if self.steps > paid_for {
                budget.spend(self.steps - std::mem::replace(&mut paid_for, self.steps))?;
            }
            if self.seen.len() > MAX_MEMO_ENTRIES {
                return Err(TooComplex);
            }
        }
        Ok(())
    }

    /// The next state and position on the preferred path, if it goes on.
    fn step(&mut self, state: usize, at: usize) -> Option<(usize, usize)> {
        self.steps += 1;
        let next = state + 1;
        match self.program.states[state] {
            State::Byte(set) => set.contains(*self.text.get(at)?).then_some((next, at + 1)),
            State::Look(look) => look.holds(self.text, at).then_some((next, at)),
            State::Fork(other) => {
                self.stack.push(Undo::Resume { state: other, at });
                Some((next, at))
            }
            State::Jump(target) => Some((target, at)),
            State::Save(slot) => {
                self.stack.push(Undo::Restore { slot, value: std::mem::replace(&mut self.slots[slot], at) });
                Some((next, at))
            }
            State::Loop { slot, .. } if self.slots[slot] == at => Some((next, at)),
            State::Loop { head, .. } => self.is_first_visit(state, at).then_some((head, at)),
            State::Again(slot) => {
                let earlier = self.text.get(self.slots[slot]..self.slots[slot + 1])?;
                has_prefix(&self.text[at..], earlier, self.ignore_case).then_some((next, at + earlier.len()))
            }
            State::Accept => {
                let bounds = &self.slots[..self.program.bound_count];
                if self.best.as_ref().is_none_or(|best| is_better_match(bounds, best)) {
                    self.best = Some(bounds.to_vec());
                }
                None
            }
        }
    }

    fn is_first_visit(&mut self, state: usize, at: usize) -> bool {
        if self.steps < STEPS_BEFORE_MEMO {
            return true;
        }
        let groups = self.program.referenced_groups.iter().flat_map(|&(_, slot)| &self.slots[slot..slot + 2]);
        self.seen.insert([state, at].iter().chain(groups).copied().collect())
    }
}
