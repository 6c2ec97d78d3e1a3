//! Runs all paths through a [`Program`] in step, so the time is linear in the text.
//!
//! Two paths in one state have the same future and have ended the same parts, so only the one whose bounds POSIX
//! prefers has to go on.
//!
//! A back-reference stands for any text here. That finds too much, but tells the backtracker where not to look.

use std::ops::RangeInclusive;

use super::program::{Program, State, is_better_match, is_preferred};
use super::{Budget, Prefilter, TooComplex};

/// The steps at one position that cost nothing: these, and some for each state of the pattern as it was written.
const FREE_STEPS: usize = 2000;
const FREE_STEPS_PER_STATE: usize = 8;

/// The states that are live at one position, each with the best bounds that reach it.
struct Threads {
    live: Vec<usize>,
    is_live: Vec<bool>,
    bounds: Vec<usize>,
    width: usize,
    pending: Vec<(usize, usize)>,
    /// How often a state was entered for this position.
    steps: usize,
}

impl Threads {
    fn new(program: &Program) -> Self {
        let (count, width) = (program.states.len(), program.bound_count);
        let (live, pending) = (Vec::new(), Vec::new());
        Threads { live, is_live: vec![false; count], bounds: vec![0; count * width], width, pending, steps: 0 }
    }

    fn bounds(&self, state: usize) -> &[usize] {
        &self.bounds[state * self.width..][..self.width]
    }

    fn clear(&mut self) {
        self.steps = 0;
        self.live.drain(..).for_each(|state| self.is_live[state] = false);
    }

    /// Makes `first` live with these bounds, and every state that it reaches without consuming a byte.
    fn add(&mut self, program: &Program, first: usize, bounds: &mut [usize], text: &[u8], at: usize) {
        let mut state = first;
        loop {
            self.steps += 1;
            if self.enter(program.states[state], state, bounds, at) {
                match program.states[state] {
                    State::Look(look) if look.holds(text, at) => self.pending.push((state, state + 1)),
                    State::Save(_) | State::Again(_) => self.pending.push((state, state + 1)),
                    State::Fork(other) => self.pending.extend([(state, other), (state, state + 1)]),
                    State::Jump(target) | State::Loop { head: target, .. } => self.pending.push((state, target)),
                    State::Look(_) | State::Byte(_) | State::Accept => {}
                }
            }
            let Some((from, next)) = self.pending.pop() else { return };
            bounds.copy_from_slice(self.bounds(from));
            state = next;
        }
    }

    /// Records the bounds in a state, unless it has some that are as good.
    fn enter(&mut self, kind: State, state: usize, bounds: &mut [usize], at: usize) -> bool {
        if let State::Save(slot) = kind
            && slot < self.width
        {
            bounds[slot] = at;
        }
        if !std::mem::replace(&mut self.is_live[state], true) {
            self.live.push(state);
        } else if !is_preferred(bounds, self.bounds(state)) {
            return false;
        }
        self.bounds[state * self.width..][..self.width].copy_from_slice(bounds);
        true
    }
}

/// The bounds of the best match that starts at or after `from`.
pub(super) fn find(
    program: &Program,
    prefilter: &Prefilter,
    budget: &Budget,
    text: &[u8],
    from: usize,
) -> Result<Option<Vec<usize>>, TooComplex> {
    let free_steps = FREE_STEPS + FREE_STEPS_PER_STATE * (program.states.len() - program.copied);
    let accept = program.states.len() - 1;
    let (mut current, mut next) = (Threads::new(program), Threads::new(program));
    let mut bounds = vec![0; program.bound_count];
    let mut best: Option<Vec<usize>> = None;
    let mut starts = from..from;
    let mut at = from;
    while at <= text.len() {
        if best.is_none() {
            if current.live.is_empty() && at >= starts.end {
                let Some((first, last)) = prefilter.starts(text, at).map(RangeInclusive::into_inner) else { break };
                starts = first..last + 1;
                at = first;
            }
            bounds.fill(0);
            current.add(program, 0, &mut bounds, text, at);
        } else if current.live.is_empty() {
            break;
        }
        budget.spend(current.steps.saturating_sub(free_steps))?;
        if current.is_live[accept] && best.as_ref().is_none_or(|best| is_better_match(current.bounds(accept), best)) {
            best = Some(current.bounds(accept).to_vec());
        }
        let Some(&byte) = text.get(at) else { break };
        at += 1;
        let latest_start = best.as_ref().map_or(usize::MAX, |best| best[0]);
        for &state in &current.live {
            let successor = match &program.states[state] {
                State::Byte(set) if set.contains(byte) => state + 1,
                State::Again(_) if byte != b'\n' || program.references_cross_lines => state,
                _ => continue,
            };
            if current.bounds(state)[0] <= latest_start {
                bounds.copy_from_slice(current.bounds(state));
                next.add(program, successor, &mut bounds, text, at);
            }
        }
        current.clear();
        std::mem::swap(&mut current, &mut next);
    }
    Ok(best)
}
