//! Runs both functions on one input, and decides whether a difference is to be believed.

use std::collections::{BTreeMap, BTreeSet};

use flint_ir::{Body, GlobalId, Type};

use crate::choices::Choices;
use crate::compare::Difference;
use crate::hints::Hints;
use crate::machine::{Follower, Machine, Notes, Role, promises_invariance};
use crate::memory::Reach;
use crate::pair::{Both, Pair, Side};
use crate::stop::{Doubt, Stop};
use crate::trace::{End, Trace, View};
use crate::value::{Lane, Lanes};
use crate::world::{Circumstances, World};

/// The most ways in which the source may make its choices for one input.
const MOST_ATTEMPTS: u32 = 64;
/// How many placings of the function's own objects a counterexample must survive, if their addresses matter.
const LAYOUTS: u32 = 12;
/// What looking at memory at the end may cost.
pub(crate) const CLOSING_FUEL: u32 = 20_000;
/// What a run costs before its first instruction.
const STARTING_COST: u64 = 8;

/// The two versions of one function.
pub(crate) struct Subject<'a> {
    pub pair: &'a Pair<'a>,
    pub function: Both<GlobalId>,
    pub hints: Hints,
    is_calm: bool,
}

#[derive(Clone, Debug)]
pub(crate) struct Input {
    pub arguments: Vec<Lanes>,
    pub circumstances: Circumstances,
    /// The steps that the source may take.
    pub fuel: u32,
}

#[derive(Debug)]
pub(crate) enum Finding {
    Agrees,
    /// The source is undefined on this input, so the target may do anything.
    Undefined,
    OutOfBudget,
    Unmodelled(Box<str>),
    /// They differ, but not believably.
    Doubtful(Doubt),
    Differs(Difference),
}

pub(crate) struct Trial {
    pub finding: Finding,
    /// Those of the last run of each side.
    pub notes: Both<Notes>,
    /// Whether the finding holds for these arguments in all circumstances.
    pub is_complete: bool,
    /// Whether the source's result says anything, which poison does not.
    pub is_telling: bool,
    pub cost: u64,
}

impl<'a> Subject<'a> {
    pub fn new(pair: &'a Pair<'a>, function: Both<GlobalId>) -> Subject<'a> {
        let mut subject = Subject { pair, function, hints: Hints::collect(pair, function), is_calm: false };
        subject.is_calm = promises_invariance(pair.modules.source, subject.body(Side::Source));
        subject
    }

    pub fn body(&self, side: Side) -> &'a Body {
        self.pair.modules.on(side).globals[*self.function.on(side)].body().expect("only definitions are judged")
    }

    /// The source's result and parameter types.
    pub fn signature(&self) -> (Type, &'a [Type]) {
        let module = self.pair.modules.source;
        let (result, parameters, _) = module.ctx.signature(module.globals[self.function.source].value_type);
        (result, parameters)
    }

    /// With `keeps_log`, the notes have every value that was computed.
    pub fn try_input(&'a self, input: &Input, keeps_log: bool) -> Trial {
        let mut world = World::new(input.circumstances, &self.hints, &input.arguments);
        let mut trial = self.try_choices(&mut world, input, keeps_log);
        let Finding::Differs(first) = &trial.finding else { return trial };
        if !trial.notes.source.used_local_address && !trial.notes.target.used_local_address {
            return trial;
        }
        let first = first.source.clone();
        for layout in 1..LAYOUTS {
            world.layout = layout;
            let again = self.try_choices(&mut world, input, false);
            trial.cost += again.cost;
            match again.finding {
                Finding::Differs(difference) if difference.source == first => {}
                Finding::Differs(_) => {
                    trial.finding = Finding::Doubtful(Doubt::Other("where the function's own objects lie"))
                }
                // The source may lie so, and then it allows what the target does.
                other => {
                    trial.finding = other;
                    break;
                }
            }
        }
        trial
    }

    /// Looks for a way for the source to decide that lets it do what the target does.
    fn try_choices(&'a self, world: &mut World<'a>, input: &Input, keeps_log: bool) -> Trial {
        let mut choices = Choices::default();
        let mut first = self.attempt(world, input, &mut choices, keeps_log);
        if !matches!(first.finding, Finding::Differs(_) | Finding::Doubtful(_)) {
            return first;
        }
        for _ in 1..MOST_ATTEMPTS {
            if !choices.advance() {
                return first;
            }
            let mut next = self.attempt(world, input, &mut choices, false);
            first.cost += next.cost;
            first.notes.source.used_local_address |= next.notes.source.used_local_address;
            match next.finding {
                Finding::Differs(_) => {}
                Finding::Doubtful(_) => first.finding = next.finding,
                _ => {
                    next.cost = first.cost;
                    return next;
                }
            }
            if first.cost > u64::from(input.fuel) * 8 {
                break;
            }
        }
        first.finding = Finding::OutOfBudget;
        first
    }

    fn attempt(&'a self, world: &mut World<'a>, input: &Input, choices: &mut Choices, keeps_log: bool) -> Trial {
        let (trace, source_notes, source_cost) = self.run_source(world, input, choices, keeps_log);
        let notes = Both { source: source_notes, target: Notes::default() };
        let mut trial = Trial {
            finding: Finding::Agrees,
            is_complete: !notes.source.is_partial,
            notes,
            is_telling: true,
            cost: source_cost,
        };
        let trace = match trace {
            Ok(trace) => trace,
            Err(finding) => return Trial { finding, is_telling: false, ..trial },
        };
        if let End::Returned(lanes) = &trace.end {
            trial.is_telling =
                lanes.is_empty() || !trace.events.is_empty() || lanes.iter().any(|lane| *lane != Lane::Poison);
        }
        let follower =
            Follower { trace: &trace, next_event: 0, counterparts: BTreeMap::new(), rng: world.rng("target") };
        // Unrolling and lowering make the target take more steps. An endless source has used all that it had.
        let fuel = (source_cost as u32).saturating_mul(4).saturating_add(1000);
        let mut machine = Machine::new(self.pair, self.function.target, world, Role::Target(follower), fuel);
        machine.notes.log = keeps_log.then(Vec::new);
        machine.notes.doubt = trial.notes.source.doubt.clone();
        let outcome = machine.run_judged(self.function.target, &input.arguments, self.is_calm);
        trial.cost += u64::from(fuel - machine.fuel) + STARTING_COST;
        trial.finding = match (machine.compare_end(outcome, self.signature().0), machine.notes.doubt.clone()) {
            (Ok(()), _) => Finding::Agrees,
            (Err(Stop::Differs(_)), Some(doubt)) => Finding::Doubtful(doubt),
            (Err(Stop::Differs(difference)), None) => Finding::Differs(*difference),
            (Err(Stop::Unmodelled(what)), _) => Finding::Unmodelled(what),
            (Err(_), _) => Finding::OutOfBudget,
        };
        trial.is_complete &= !machine.notes.is_partial && machine.notes.doubt.is_none();
        trial.notes.target = machine.notes;
        trial
    }

    /// The source's trace, or why there is nothing to hold the target against.
    fn run_source(
        &'a self,
        world: &mut World<'a>,
        input: &Input,
        choices: &mut Choices,
        keeps_log: bool,
    ) -> (Result<Trace, Finding>, Notes, u64) {
        let role = Role::Source { events: Vec::new(), choices };
        let mut machine = Machine::new(self.pair, self.function.source, world, role, input.fuel);
        machine.notes.log = keeps_log.then(Vec::new);
        let outcome = machine.run_judged(self.function.source, &input.arguments, self.is_calm);
        let cost = u64::from(input.fuel - machine.fuel) + STARTING_COST;
        let (mut end, mut otherwise) = (End::Unknown, Finding::OutOfBudget);
        match outcome {
            Ok(lanes) => end = End::Returned(lanes),
            Err(Stop::Unwinding) => end = End::Unwound,
            Err(Stop::Halted) => end = End::Halted,
            Err(Stop::Endless) => end = End::Endless,
            Err(Stop::Undefined(_)) => otherwise = Finding::Undefined,
            Err(Stop::OutOfBudget) => {}
            Err(Stop::Unmodelled(what)) => return (Err(Finding::Unmodelled(what)), machine.notes, cost),
            Err(Stop::CaughtUp | Stop::Differs(_)) => unreachable!("only the target compares"),
        }
        machine.fuel = CLOSING_FUEL;
        let mut returned = BTreeSet::new();
        if let End::Returned(lanes) = &end {
            returned.extend(
                lanes
                    .iter()
                    .filter_map(|lane| if let Lane::Pointer(pointer) = lane { Some(pointer.object) } else { None }),
            );
        }
        let view = match end {
            End::Returned(_) | End::Unwound => machine.view(&returned, Some(Reach::Caller)),
            End::Endless => machine.view(&returned, Some(Reach::Everybody)),
            End::Halted | End::Unknown => Ok(View::default()),
        };
        let has_retyped = machine.has_retyped();
        let Role::Source { mut events, .. } = machine.role else { unreachable!("a role does not change") };
        if matches!(end, End::Unknown) {
            // Undefined behaviour reaches back as far as the last event that might not have returned.
            while events.pop_if(|event| event.must_return).is_some() {}
            machine.notes.is_partial |= !matches!(otherwise, Finding::Undefined);
        }
        let trace = match view {
            Ok(_) if matches!(end, End::Unknown) && events.is_empty() => Err(otherwise),
            Ok(view) => {
                Ok(Trace { events, end, view, objects: machine.objects, orderings: machine.orderings, has_retyped })
            }
            Err(_) => Err(Finding::OutOfBudget),
        };
        (trace, machine.notes, cost)
    }
}
