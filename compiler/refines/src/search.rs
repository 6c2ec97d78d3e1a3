//! Looks for an input on which the target does what the source may not.
//!
//! If the inputs are few, all are tried. Otherwise they are drawn at random, and one on which the source is defined
//! and does something new is kept and varied. That steers the search past assumptions, ranges and rare branches.

use fastrand::Rng;
use flint_ir::{AttrKind, AttrListData, AttrSet, Int, Type, Value};
use rustc_hash::FxHashSet;

use crate::inputs::{Generator, Style};
use crate::pair::Side;
use crate::shape::Shapes;
use crate::stop::{Doubt, Step, Stop};
use crate::trial::{Finding, Input, Subject, Trial};
use crate::value::{Lane, Lanes, ObjectId, Pointer};
use crate::world::Circumstances;

/// The steps that all runs of one function may take together, which bounds its time and its memory.
const BUDGET: u64 = 60_000;
/// The steps of most runs, of one in eight, and of the one long run that a function gets if no other ends.
const SHORT_RUN: u32 = 400;
const MIDDLING_RUN: u32 = 4_000;
const LONG_RUN: u32 = 150_000;
const MOST_RUNS: u32 = 400;
/// Up to this many inputs, all are tried.
const MOST_EXHAUSTIVE: u64 = 1_100;

pub(crate) enum Conclusion {
    /// Every input was tried.
    Proved,
    Tested,
    Skipped(String),
    Refuted(Input),
}

/// An input worth varying, with the comparisons that the source made on it.
struct Parent {
    input: Input,
    comparisons: Vec<(Int, Int)>,
}

#[derive(Default)]
struct Tally {
    agreed: u32,
    out_of_budget: u32,
    approximate: u32,
    vague: u32,
    /// The first reason for a difference not to count, other than approximation.
    obstacle: Option<String>,
}

struct Search<'a> {
    subject: &'a Subject<'a>,
    attrs: &'a AttrListData,
    rng: Rng,
    spent: u64,
    tally: Tally,
    covered: FxHashSet<(Side, u32, bool)>,
    parents: Vec<Parent>,
}

pub(crate) fn search<'a>(subject: &'a Subject<'a>, seed: u64) -> Conclusion {
    let module = subject.pair.modules.source;
    let function = module.globals[subject.function.source].function().expect("only functions are judged");
    let attrs = module.ctx.attr_list_data(function.attrs);
    let (rng, tally) = (Rng::with_seed(seed), Tally::default());
    let mut search =
        Search { subject, attrs, rng, spent: 0, tally, covered: FxHashSet::default(), parents: Vec::new() };
    match search.run() {
        Ok(conclusion) => conclusion,
        Err(Stop::Unmodelled(what)) => Conclusion::Skipped(format!("{what} is not modelled")),
        Err(_) => unreachable!("making an input fails only for its size"),
    }
}

impl<'a> Search<'a> {
    fn run(&mut self) -> Step<Conclusion> {
        let mut is_proved = false;
        if let Some(count) = self.count_inputs()? {
            is_proved = true;
            for index in 0..count {
                let input = self.numbered_input(index)?;
                let trial = self.attempt(&input);
                match trial.finding {
                    Finding::Differs(_) => return Ok(Conclusion::Refuted(input)),
                    Finding::Agrees | Finding::Undefined if trial.is_complete && self.spent < BUDGET => {}
                    _ => is_proved = false,
                }
                if !is_proved && self.spent > BUDGET / 2 {
                    break;
                }
            }
        }
        // What is proved for every value is still tested on `undef`, which is a set of them.
        let runs = if is_proved { self.subject.signature().1.len() as u32 * 8 } else { MOST_RUNS };
        for _ in 0..runs {
            if self.spent > BUDGET {
                break;
            }
            let mut input = self.fresh_input(is_proved)?;
            if !is_proved && !self.parents.is_empty() && self.rng.bool() {
                input = self.varied_input(input)?;
            }
            if let Finding::Differs(_) = self.attempt(&input).finding {
                return Ok(Conclusion::Refuted(input));
            }
        }
        if self.tally.agreed == 0 && self.tally.out_of_budget > 0 {
            let style = Style { tame: true, ..Style::default() };
            let circumstances = Circumstances { seed: self.rng.u64(..), style, vscale: self.draw_vscale() };
            let input = Input { fuel: LONG_RUN, ..self.input_in(circumstances)? };
            if let Finding::Differs(_) = self.attempt(&input).finding {
                return Ok(Conclusion::Refuted(input));
            }
        }
        Ok(self.conclude(is_proved))
    }

    fn conclude(&mut self, is_proved: bool) -> Conclusion {
        let tally = std::mem::take(&mut self.tally);
        if let Some(obstacle) = tally.obstacle {
            Conclusion::Skipped(obstacle)
        } else if tally.approximate > tally.agreed {
            Conclusion::Skipped(Doubt::Approximate.to_string())
        } else if tally.agreed > 0 {
            if is_proved { Conclusion::Proved } else { Conclusion::Tested }
        } else if tally.vague > 0 {
            Conclusion::Skipped("what comes of undef here is not modelled".into())
        } else if tally.out_of_budget > 0 {
            Conclusion::Skipped("no run ends within the budget".into())
        } else {
            Conclusion::Skipped("the original is undefined on every input that was tried".into())
        }
    }

    fn attempt(&mut self, input: &Input) -> Trial {
        let mut trial = self.subject.try_input(input, false);
        self.spent += trial.cost;
        match &trial.finding {
            Finding::Agrees if trial.notes.source.is_vague => self.tally.vague += 1,
            Finding::Doubtful(Doubt::PinnedUndef) => self.tally.vague += 1,
            Finding::Agrees => self.tally.agreed += 1,
            Finding::OutOfBudget => self.tally.out_of_budget += 1,
            Finding::Doubtful(Doubt::Approximate) => self.tally.approximate += 1,
            Finding::Doubtful(doubt) => {
                self.tally.obstacle.get_or_insert_with(|| doubt.to_string());
            }
            Finding::Unmodelled(what) => {
                self.tally.obstacle.get_or_insert_with(|| format!("{what} is not modelled"));
            }
            Finding::Undefined | Finding::Differs(_) => {}
        }
        // An undefined run that got further than any before it may be one change away from a defined one.
        let mut is_new = false;
        for side in [Side::Source, Side::Target] {
            for &feature in &trial.notes.on(side).coverage {
                is_new |= self.covered.insert((side, feature, trial.is_telling));
            }
        }
        if is_new && !matches!(trial.finding, Finding::OutOfBudget) {
            let mut comparisons = std::mem::take(&mut trial.notes.source.comparisons);
            comparisons.append(&mut trial.notes.target.comparisons);
            self.parents.push(Parent { input: input.clone(), comparisons });
        }
        trial
    }

    fn shapes(&self, vscale: u32) -> Shapes<'a> {
        Shapes { ctx: &self.subject.pair.modules.source.ctx, vscale }
    }

    /// Whether a parameter can make no difference to either side.
    fn is_idle(&self, position: usize) -> bool {
        [Side::Source, Side::Target].into_iter().all(|side| {
            let module = self.subject.pair.modules.on(side);
            let function =
                module.globals[*self.subject.function.on(side)].function().expect("only functions are judged");
            let has_attrs = module.ctx.attr_list_data(function.attrs).param(position) != AttrSet::EMPTY;
            !has_attrs && self.subject.body(side).is_unused(Value::Arg(position as u32))
        })
    }

    /// How many inputs there are, poison included, if they are few.
    fn count_inputs(&self) -> Step<Option<u64>> {
        let shapes = self.shapes(1);
        let mut count = 1;
        for (position, &ty) in self.subject.signature().1.iter().enumerate() {
            for scalar in shapes.scalars(ty)?.into_iter().filter(|_| !self.is_idle(position)) {
                if !shapes.ctx.is_int(scalar) || shapes.ctx.is_scalable(ty) || shapes.width(scalar) > 10 {
                    return Ok(None);
                }
                count *= (1 << shapes.width(scalar)) + 1;
                if count > MOST_EXHAUSTIVE {
                    return Ok(None);
                }
            }
        }
        Ok(Some(count))
    }

    fn numbered_input(&mut self, mut index: u64) -> Step<Input> {
        let circumstances =
            Circumstances { seed: self.rng.u64(..), style: Style::default(), vscale: self.draw_vscale() };
        let shapes = self.shapes(circumstances.vscale);
        let mut arguments = Vec::new();
        for (position, &ty) in self.subject.signature().1.iter().enumerate() {
            let mut lanes = Lanes::new();
            for width in shapes.scalars(ty)?.into_iter().map(|scalar| shapes.width(scalar)) {
                if self.is_idle(position) {
                    lanes.push(Lane::int(Int::zero(width)));
                    continue;
                }
                let digit = index % ((1 << width) + 1);
                index /= (1 << width) + 1;
                lanes.push(if digit == 1 << width { Lane::Poison } else { Lane::int(Int::new(width, digit)) });
            }
            arguments.push(lanes);
        }
        Ok(Input { arguments, circumstances, fuel: MIDDLING_RUN })
    }

    fn draw_vscale(&mut self) -> u32 {
        let ctx = &self.subject.pair.modules.source.ctx;
        let range = ctx.attr_int(self.attrs.function, AttrKind::VScaleRange).unwrap_or(1 << 32);
        let (least, most) = (((range >> 32) as u32).max(1), range as u32);
        let drawn = least.saturating_mul(1 << self.rng.u32(..3));
        if most == 0 { drawn } else { drawn.min(most) }
    }

    fn fresh_input(&mut self, wants_undef: bool) -> Step<Input> {
        let mut style = Style::draw(&mut self.rng);
        style.undef |= wants_undef;
        let circumstances = Circumstances { seed: self.rng.u64(..), style, vscale: self.draw_vscale() };
        self.input_in(circumstances)
    }

    fn input_in(&mut self, circumstances: Circumstances) -> Step<Input> {
        // Straight code of any length fits in a run.
        let straight = self.subject.body(Side::Source).inst_count().min(BUDGET as usize / 16) as u32 * 4;
        let fuel = straight + if self.rng.u8(..8) == 0 { MIDDLING_RUN } else { SHORT_RUN };
        let mut input = Input { arguments: Vec::new(), circumstances, fuel };
        for (position, &ty) in self.subject.signature().1.iter().enumerate() {
            let argument = self.argument(&input, position, ty)?;
            input.arguments.push(argument);
        }
        Ok(input)
    }

    fn argument(&mut self, input: &Input, position: usize, ty: Type) -> Step<Lanes> {
        let shapes = self.shapes(input.circumstances.vscale);
        let has = |kind| shapes.ctx.has_attr(self.attrs.param(position), kind);
        let earlier: Vec<Lane> =
            input.arguments.iter().take(16).flat_map(|lanes| lanes.iter().take(4)).cloned().collect();
        let mut style = input.circumstances.style;
        if has(AttrKind::NoUndef) {
            style.poison = false;
            style.undef = false;
        }
        let mut generator = Generator { rng: self.rng.fork(), style, hints: &self.subject.hints, earlier: &earlier };
        let mut lanes = generator.value(shapes, ty)?;
        self.spent += 1 + lanes.len() as u64 / 2;
        // These promise, or may be taken to promise, that nothing else points to the object.
        use AttrKind::{ByVal, DeadOnReturn, DeadOnUnwind, InAlloca, NoAlias, Preallocated, StructRet, SwiftError};
        let is_copy = [ByVal, InAlloca, Preallocated, StructRet, SwiftError].into_iter().any(has);
        if is_copy || [NoAlias, DeadOnReturn, DeadOnUnwind].into_iter().any(has) && matches!(lanes[0], Lane::Pointer(_))
        {
            lanes[0] = Lane::Pointer(Pointer::to(ObjectId::Parameter(position as u32), shapes.width(ty)));
        }
        Ok(lanes)
    }

    /// A kept input with one thing changed. `fresh` lends its parts.
    fn varied_input(&mut self, fresh: Input) -> Step<Input> {
        // The latest ones got furthest.
        let count = self.parents.len();
        let parent = &self.parents[self.rng.usize(..count).max(self.rng.usize(..count))];
        let mut input = parent.input.clone();
        let comparison = self.rng.choice(&parent.comparisons).cloned();
        if input.arguments.is_empty() || self.rng.u8(..5) == 0 {
            input.circumstances = Circumstances { vscale: input.circumstances.vscale, ..fresh.circumstances };
            return Ok(input);
        }
        let position = self.rng.usize(..input.arguments.len());
        if input.arguments[position].is_empty() {
            return Ok(input);
        }
        let lane = self.rng.usize(..input.arguments[position].len());
        let ty = self.subject.signature().1[position];
        let is_integer = self.shapes(1).ctx.is_int(self.shapes(1).ctx.scalar_type(ty));
        if let (Some((left, right)), Some(old), true) =
            (comparison, input.arguments[position][lane].as_known(), is_integer)
            && self.rng.bool()
        {
            // If one side of the comparison follows this argument closely, one of these makes the sides meet.
            let [left, right] = [left, right].map(|side| side.sext_or_trunc(old.width()));
            let met = match self.rng.u8(..3) {
                0 => old.add(&right.sub(&left)),
                1 => old.sub(&right.sub(&left)),
                _ => old.xor(&right.xor(&left)),
            };
            let nudge = self.rng.choice([0, 0, 1, -1]).expect("there is a choice");
            input.arguments[position][lane] = Lane::int(met.add(&Int::from_i64(met.width(), nudge)));
            return Ok(input);
        }
        let circumstances = Circumstances { style: fresh.circumstances.style, ..input.circumstances };
        let drawn = self.argument(&Input { circumstances, ..input.clone() }, position, ty)?;
        if self.rng.bool() {
            input.arguments[position] = drawn;
        } else {
            input.arguments[position][lane] = drawn[lane].clone();
        }
        Ok(input)
    }
}
