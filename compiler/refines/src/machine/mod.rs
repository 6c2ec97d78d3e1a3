//! Evaluates one side's function on one input.
//!
//! The two sides are evaluated with opposite leanings, which is what makes a difference believable. The source may
//! do anything in a set of behaviours, and its run *covers* that set: a value that depends on `undef` has free bits,
//! an operation that might give poison does, and a decision between a few alternatives is left to [`Choices`]. The
//! target's run is *one* behaviour that it really has, with every freedom settled at random. So a target's run that
//! no run of the source covers is a counterexample. Where neither can be promised, the run notes a [`Doubt`].

mod access;
mod aliasing;
mod arithmetic;
mod calls;
mod constants;
mod control;
mod events;
mod floats;
mod intrinsics;
mod library;
mod objects;
mod operations;
mod pointers;
mod promises;
mod quiet_calls;
mod targets;
mod transfers;
mod vectors;

use std::collections::BTreeMap;

use fastrand::Rng;
use flint_ir::{AttrListData, AttrSet, Body, Context, GlobalId, Inst, Int, Module, Value};
use rustc_hash::FxHashMap;

use self::aliasing::Aliasing;
pub(crate) use self::aliasing::promises_invariance;
pub(crate) use self::library::is_library_function;
use crate::choices::Choices;
use crate::inputs::random_bits;
use crate::memory::Object;
use crate::pair::{Pair, Side};
use crate::shape::Shapes;
use crate::stop::{Doubt, Step, Stop};
use crate::trace::{Event, Site, Trace};
use crate::value::{Bits, Lane, Lanes, ObjectId};
use crate::world::World;

/// Up to this many free bits, the source tries every value of them.
const FEW_FREE_BITS: u32 = 4;

/// The part that a side plays.
pub(crate) enum Role<'r> {
    Source { events: Vec<Event>, choices: &'r mut Choices },
    Target(Follower<'r>),
}

/// The target's place in the source's trace.
pub(crate) struct Follower<'r> {
    pub trace: &'r Trace,
    pub next_event: usize,
    /// The target's own object that stands for each of the source's that has been seen from outside.
    pub counterparts: BTreeMap<ObjectId, ObjectId>,
    pub rng: Rng,
}

/// What a run found out besides its result.
#[derive(Default)]
pub(crate) struct Notes {
    pub doubt: Option<Doubt>,
    /// Whether it depended on more than its arguments, or stood for fewer or more behaviours than it has.
    pub is_partial: bool,
    /// Whether the address of one of the function's own objects mattered.
    pub used_local_address: bool,
    /// Whether an unknown callee was taken to give poison, so that agreeing with the run shows little.
    pub is_vague: bool,
    /// The blocks entered and the outcomes of comparisons, as numbers.
    pub coverage: Vec<u32>,
    /// The operands of the first few integer comparisons.
    pub comparisons: Vec<(Int, Int)>,
    /// Each value that the judged function computed, if asked for.
    pub log: Option<Vec<(Inst, Lanes)>>,
}

/// One activation of a function.
pub(crate) struct Frame<'a> {
    function: GlobalId,
    body: &'a Body,
    attrs: &'a AttrListData,
    arguments: Vec<Lanes>,
    values: Vec<Lanes>,
    /// The stack objects that die with it.
    stack: Vec<ObjectId>,
    /// The exception that the next landing pad receives, by the number of its event.
    exception: usize,
}

pub(crate) struct Machine<'a, 'r> {
    pub pair: &'a Pair<'a>,
    pub side: Side,
    module: &'a Module,
    ctx: &'a Context,
    pub shapes: Shapes<'a>,
    pub world: &'r mut World<'a>,
    pub role: Role<'r>,
    pub notes: Notes,
    pub objects: BTreeMap<ObjectId, Object>,
    /// The event that last changed the public objects which have not been touched yet.
    epoch: usize,
    pub fuel: u32,
    /// The fuel that was left at the last write to memory.
    fuel_at_last_write: u32,
    /// The instruction being evaluated.
    pub site: Site,
    /// The attributes of the function being evaluated.
    function_attrs: AttrSet,
    /// What each active function has promised about its use of memory, outermost first.
    limits: Vec<promises::Limits<'a>>,
    /// The `deopt` state of the calls that led here, outermost first. That of a call made here is added to it.
    callers_state: Vec<operations::Typed>,
    aliasing: Aliasing,
    local_count: u32,
    /// How many of its own objects have had each name.
    local_names: FxHashMap<u64, u32>,
    pub orderings: u32,
    /// Whether callees leave memory alone, because the source promises that some of it never changes.
    is_calm: bool,
}

impl<'a, 'r> Machine<'a, 'r> {
    pub fn new(pair: &'a Pair<'a>, function: GlobalId, world: &'r mut World<'a>, role: Role<'r>, fuel: u32) -> Self {
        let side = if matches!(role, Role::Source { .. }) { Side::Source } else { Side::Target };
        let module = *pair.modules.on(side);
        let body = module.globals[function].body().expect("only definitions are judged");
        let inst = body.first_inst(body.entry()).expect("a verified block has a terminator");
        Machine {
            pair,
            side,
            module,
            ctx: &module.ctx,
            shapes: Shapes { ctx: &module.ctx, vscale: world.circumstances.vscale },
            world,
            role,
            notes: Notes::default(),
            objects: BTreeMap::new(),
            epoch: 0,
            fuel,
            fuel_at_last_write: fuel,
            site: Site { function, inst },
            function_attrs: AttrSet::EMPTY,
            limits: Vec::new(),
            callers_state: Vec::new(),
            aliasing: Aliasing::default(),
            local_count: 0,
            local_names: FxHashMap::default(),
            orderings: 0,
            is_calm: false,
        }
    }

    fn is_source(&self) -> bool {
        self.side == Side::Source
    }

    pub fn doubt(&mut self, doubt: Doubt) {
        // An approximate result is the weakest reason: some differences are put up with under it.
        if matches!(self.notes.doubt, None | Some(Doubt::Approximate)) || doubt == Doubt::PinnedUndef {
            self.notes.doubt = Some(doubt);
        }
    }

    pub fn spend(&mut self, work: usize) -> Step<()> {
        self.fuel = self.fuel.saturating_sub(work.try_into().unwrap_or(u32::MAX));
        if self.fuel == 0 { Err(Stop::OutOfBudget) } else { Ok(()) }
    }

    /// Decides something that the function is free to decide.
    fn choose(&mut self, alternatives: u64) -> u64 {
        match &mut self.role {
            Role::Source { choices, .. } => choices.choose(alternatives),
            Role::Target(follower) => {
                self.notes.is_partial = true;
                follower.rng.u64(..alternatives)
            }
        }
    }

    fn operand(&mut self, frame: &Frame<'a>, value: Value) -> Step<Lanes> {
        match value {
            Value::Inst(inst) => Ok(frame.values[inst.index()].clone()),
            Value::Arg(position) => Ok(frame.arguments[position as usize].clone()),
            Value::Const(constant) => self.constant(constant, 0),
            Value::Block(_) | Value::Meta(_) => Ok(Lanes::new()),
        }
    }

    /// A lane as a number to compute with, or `None` for poison. In the target, no bit of it is free.
    fn number(&mut self, lane: &Lane) -> Step<Option<Bits>> {
        let bits = match lane {
            Lane::Poison => return Ok(None),
            Lane::Pointer(pointer) => return Ok(Some(Bits::known(self.address(*pointer)?))),
            Lane::Bits(bits) => bits,
        };
        let Some(free) = &bits.free else { return Ok(Some(bits.clone())) };
        self.notes.is_partial = true;
        let Role::Target(follower) = &mut self.role else { return Ok(Some(bits.clone())) };
        let noise = match follower.rng.u8(..4) {
            0 => Int::zero(bits.width()),
            1 => Int::all_ones(bits.width()),
            _ => random_bits(&mut follower.rng, bits.width()),
        };
        Ok(Some(Bits::known(bits.value.or(&noise.and(&free.mask)))))
    }

    /// A lane as one number, or `None` for poison and for a source value with too many free bits to try them all.
    fn settle(&mut self, lane: &Lane) -> Step<Option<Int>> {
        let Some(bits) = self.number(lane)? else { return Ok(None) };
        if bits.is_undef() {
            self.doubt(Doubt::PinnedUndef);
        }
        Ok(match bits.free_count() {
            0 => Some(bits.value),
            count if count <= FEW_FREE_BITS => Some(bits.member(self.choose(1 << count))),
            _ => None,
        })
    }

    /// A number that must be neither poison nor `undef`.
    fn decisive(&mut self, lane: &Lane, what: &'static str) -> Step<Int> {
        if !lane.is_well_defined() {
            return Err(Stop::Undefined(what));
        }
        self.settle(lane)?.ok_or(Stop::Undefined(what))
    }
}
