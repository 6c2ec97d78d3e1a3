//! `early-cse`: one walk down the dominator tree that reuses equal computations, loads and stored values.

use super::numbering::{Expression, ScopedMap};
use crate::analysis::alias::{Aliases, Location};
use crate::analysis::changes::Changes;
use crate::analysis::memory::{Dependence, LoadQuery, Source};
use crate::prelude::*;

const SIMPLIFIED: Stat = Stat("early-cse", "Number of instructions simplified or DCE'd");
const REUSED: Stat = Stat("early-cse", "Number of instructions CSE'd");
const LOADS: Stat = Stat("early-cse", "Number of load instructions CSE'd");
const STORES: Stat = Stat("early-cse", "Number of trivial dead stores removed");
/// How many instructions back alias analysis is asked about.
const SCAN_BUDGET: u32 = 64;

/// The options of `early-cse`.
pub(crate) struct Options {
    /// Whether alias analysis is asked if a store changes what a load reads.
    asks_aliases: bool,
}

impl Options {
    pub(crate) fn new(settings: &Settings) -> Options {
        Options { asks_aliases: settings.cse_asks_aliases }
    }
}

impl Tunable for Options {
    fn set(&mut self, parameter: Parameter) -> Option<()> {
        match parameter.name {
            "memssa" => self.asks_aliases = parameter.switch()?,
            _ => return None,
        }
        Some(())
    }
}

impl FunctionPass for Options {
    fn run(&self, f: &mut Func) {
        run(f, self);
    }
}

struct Walk<'a> {
    options: &'a Options,
    dominators: &'a DominatorTree,
    aliases: Aliases,
    changes: Changes,
    block: Block,
    /// A number that changes whenever memory may have.
    generation: u32,
    generations: u32,
    values: ScopedMap<Expression, Value>,
    conditions: ScopedMap<Value, bool>,
    /// The last load or store of each address and type, and read-only calls, with their generation.
    memory: ScopedMap<(Value, Type), (Inst, u32)>,
    calls: ScopedMap<Expression, (Inst, u32)>,
    /// How many bytes at an address never change, and from which generation on.
    invariants: ScopedMap<Value, (u64, u32)>,
    /// The first operand that held each piece of metadata, which stands for the others in a key.
    modes: FxHashMap<Metadata, Value>,
    /// The latest store, if nothing can have read it.
    last_store: Option<Inst>,
}

fn run(f: &mut Func, options: &Options) {
    let dominators = f.dominators();
    let mut walk = Walk {
        options,
        dominators: &dominators,
        aliases: Aliases::default(),
        block: f.entry(),
        generation: 0,
        generations: 0,
        values: ScopedMap::with_capacity(2 * dominators.preorder().len()),
        conditions: ScopedMap::with_capacity(dominators.preorder().len() / 2),
        memory: ScopedMap::with_capacity(dominators.preorder().len()),
        calls: ScopedMap::with_capacity(0),
        invariants: ScopedMap::with_capacity(0),
        modes: FxHashMap::default(),
        changes: f.changes(),
        last_store: None,
    };
    let mut final_generation = SideTable::filled(f.block_count(), 0);
    for &block in dominators.preorder() {
        (walk.block, walk.last_store) = (block, None);
        match f.single_predecessor(block) {
            Some(predecessor) => walk.generation = final_generation[predecessor],
            None => walk.clobber(),
        }
        if let Some((condition, truth)) = f.single_predecessor(block).and_then(|from| f.edge_condition(from, block)) {
            walk.learn(f, condition, truth);
        }
        let mut next = f.first_inst(block);
        while let Some(inst) = next {
            next = f.next_inst(inst);
            walk.visit(f, inst);
        }
        final_generation[block] = walk.generation;
    }
}

impl Walk<'_> {
    fn clobber(&mut self) {
        self.generations += 1;
        self.generation = self.generations;
    }

    fn learn(&mut self, f: &Func, condition: Value, truth: bool) {
        let mut facts = List::new();
        f.unpack_condition(condition, truth, &mut facts);
        for (fact, truth) in facts.into_iter().filter(|fact| fact.0.as_inst().is_some()) {
            self.conditions.insert(fact, self.block, truth);
            if let Some(inst) = fact.as_inst().filter(|&inst| f.is_pure(inst)) {
                self.values.insert(Expression::of(f, inst), self.block, Constant::bool(truth).into());
            }
        }
    }

    fn visit(&mut self, f: &mut Func, inst: Inst) {
        if !matches!(f[inst].op, Op::Phi) {
            for index in 0..f.operands(inst).len() {
                if let operand @ Value::Inst(condition) = f.operand(inst, index)
                    && f[condition].ty == Type::I1
                    && let Some(truth) = self.conditions.get(&operand, self.block, self.dominators)
                {
                    f.body.set_operand(inst, index, Constant::bool(truth).into());
                }
            }
        }
        if self.changes.is_near(f, inst)
            && !f.is_unused(inst)
            && !f.is_must_tail(inst)
            && let Some(value) = crate::simplify::simplify(f, inst)
        {
            f.body.replace_all_uses(inst, value);
        }
        if f.is_dead(inst) {
            f.body.erase(inst);
            return f.count(SIMPLIFIED);
        }
        match (f[inst].op, f.shape(inst)) {
            (_, Shape::Intrinsic(Intrinsic::Assume, condition, _)) => return self.learn(f, condition, true),
            _ if let Some(intrinsic) = f.intrinsic(inst)
                && self.visit_intrinsic(f, inst, intrinsic) =>
            {
                return;
            }
            (Op::Fence(flint_ir::Ordering::Release, _), _) => return self.last_store = None,
            _ if f.is_pure(inst) => return self.visit_pure(f, inst),
            (Op::Load(access), _) if is_unordered(access) => return self.visit_load(f, inst),
            (Op::Store(access), _) if is_unordered(access) => return self.visit_store(f, inst),
            (Op::Call(_), _) if !f.may_write(inst) && (f.is_mergeable_call(inst) || is_repeatable_check(f, inst)) => {
                let key = Expression::of(f, inst);
                match self.calls.get(&key, self.block, self.dominators).filter(|found| found.1 == self.generation) {
                    Some((earlier, _)) => return reuse(f, inst, earlier.into(), REUSED),
                    None => self.calls.insert(key, self.block, (inst, self.generation)),
                }
            }
            (Op::Call(_), _) if f.memory_effect(inst) == ModRef::WRITE && f.intrinsic(inst).is_none() => {
                return self.visit_writing_call(f, inst);
            }
            _ => {}
        }
        if f.touches_memory(inst) || f.may_throw(inst) {
            self.last_store = None;
        }
        if f.may_write(inst) {
            self.clobber();
        }
        if let Some(accessed) = f.accessed(inst).filter(|_| matches!(f[inst].op, Op::Load(_) | Op::Store(_))) {
            self.memory.insert(accessed, self.block, (inst, self.generation));
        }
    }

    /// Deals with an intrinsic that is marked as writing although no load could tell, and says whether this is one.
    fn visit_intrinsic(&mut self, f: &mut Func, call: Inst, intrinsic: Intrinsic) -> bool {
        match intrinsic {
            Intrinsic::SideEffect | Intrinsic::NoAliasScopeDecl | Intrinsic::Pseudoprobe => {}
            // Without a use of the result, nothing ends the promise.
            Intrinsic::InvariantStart if f.is_unused(call) => {
                let &[size, pointer] = f.call_args(call) else { unreachable!("the verifier checks the signature") };
                if self.invariants.get(&pointer, self.block, self.dominators).is_none() {
                    let size = f.int(size).and_then(|size| size.to_u64()).unwrap_or(0);
                    self.invariants.insert(pointer, self.block, (size, self.generation));
                }
            }
            _ if has_fixed_float_environment(f, call) => {
                let mut operands = f.operand_list(call);
                for operand in &mut operands {
                    if let Some(mode) = f.as_metadata(*operand) {
                        *operand = *self.modes.entry(mode).or_insert(*operand);
                    }
                }
                self.reuse_or_remember(f, call, Expression::new(f, f[call].op, f[call].ty, operands));
            }
            _ => return false,
        }
        true
    }

    /// A call that reads nothing writes the same each time.
    fn visit_writing_call(&mut self, f: &mut Func, call: Inst) {
        let key = Expression::of(f, call);
        if let Some((earlier, generation)) = self.calls.get(&key, self.block, self.dominators)
            && generation == self.generation
            && (f.is_mergeable_call(call) || is_repeatable_check(f, call))
        {
            return reuse(f, call, earlier.into(), REUSED);
        }
        if !f.always_continues(call) {
            self.last_store = None;
        }
        self.clobber();
        self.calls.insert(key, self.block, (call, self.generation));
    }

    fn visit_pure(&mut self, f: &mut Func, inst: Inst) {
        self.reuse_or_remember(f, inst, Expression::of(f, inst));
    }

    fn reuse_or_remember(&mut self, f: &mut Func, inst: Inst, key: Expression) {
        match self.values.get(&key, self.block, self.dominators) {
            Some(earlier) => reuse(f, inst, earlier, REUSED),
            None => self.values.insert(key, self.block, inst.into()),
        }
    }

    /// What an access would find at its address, by the last access there, and that access.
    fn contents(&mut self, f: &Func, inst: Inst) -> Option<(Value, Inst)> {
        let (earlier, generation) = self.memory.get(&f.accessed(inst)?, self.block, self.dominators)?;
        let is_atomic =
            |inst: Inst| f[inst].op.access().is_some_and(|access| access.ordering != flint_ir::Ordering::NotAtomic);
        let invariant = [inst, earlier].iter().any(|&load| f.attachment(load, MdKind::INVARIANT_LOAD).is_some());
        let (pointer, ty) = f.accessed(inst)?;
        let frozen = self.invariants.get(&pointer, self.block, self.dominators);
        let invariant = invariant
            || frozen
                .is_some_and(|(size, since)| since <= generation && f.fixed_size(ty).is_some_and(|own| own <= size));
        let unchanged =
            generation == self.generation || invariant || self.aliases.is_constant(f, &Location::of(f, inst)?);
        (f.is_live(earlier) && unchanged && is_atomic(earlier) >= is_atomic(inst))
            .then(|| (if f[earlier].ty == Type::VOID { f.operand(earlier, 0) } else { earlier.into() }, earlier))
    }

    fn visit_load(&mut self, f: &mut Func, load: Inst) {
        let past_stores =
            |f: &mut Func| match LoadQuery::new(f, &self.aliases, load, SCAN_BUDGET)?.scan(f, f.previous_inst(load)) {
                Dependence::Found(Source::Value(value, 0)) if f.ty(value) == f[load].ty => Some(value),
                _ => None,
            };
        let is_first_access = f.previous_inst(load).is_none();
        let found = if self.options.asks_aliases && !is_first_access { past_stores(f) } else { None };
        if let Some(value) = found.or_else(|| Some(self.contents(f, load)?.0)) {
            return reuse(f, load, value, LOADS);
        }
        self.memory.insert((f.operand(load, 0), f[load].ty), self.block, (load, self.generation));
        self.last_store = None;
    }

    fn visit_store(&mut self, f: &mut Func, store: Inst) {
        if let Some((value, earlier)) = self.contents(f, store)
            && value == f.operand(store, 0)
            && f.leaves_type(earlier, f.attachment(store, MdKind::TBAA))
        {
            f.body.erase(store);
            return f.count(STORES);
        }
        if let Some(earlier) =
            self.last_store.replace(store).filter(|&earlier| f.accessed(earlier) == f.accessed(store))
        {
            f.body.erase(earlier);
            f.count(STORES);
        }
        self.clobber();
        self.memory.insert((f.operand(store, 1), f.ty(f.operand(store, 0))), self.block, (store, self.generation));
    }
}

/// Whether a call is to a constrained intrinsic that depends on its arguments alone, and whose exceptions may be lost.
fn has_fixed_float_environment(f: &Func, call: Inst) -> bool {
    let mut modes = f.call_args(call).iter().rev().map_while(|&arg| f.ctx().md_as_string(f.as_metadata(arg)?));
    matches!(modes.next(), Some(b"fpexcept.ignore" | b"fpexcept.maytrap")) && modes.next() != Some(b"round.dynamic")
}

/// A call without a result, which can only fail to return. If it has returned once, it will again.
fn is_repeatable_check(f: &Func, call: Inst) -> bool {
    let is_pinned = [AttrKind::Convergent, AttrKind::NoMerge].iter().any(|&kind| f.call_has(call, kind));
    f[call].ty == Type::VOID
        && f.direct_callee(call).is_some()
        && f.intrinsic(call).is_none()
        && !is_pinned
        && !f.is_must_tail(call)
        && !f.is_marked(AttrKind::PresplitCoroutine)
}

/// Replaces an instruction by an earlier value, which gives up what it promised beyond the instruction.
pub(super) fn reuse(f: &mut Func, inst: Inst, earlier: Value, stat: Stat) {
    // A load may be replaced by a stored value of any kind, which owes it nothing.
    if let Some(kept) = earlier.as_inst()
        && (std::mem::discriminant(&f[kept].op) == std::mem::discriminant(&f[inst].op)
            || matches!(f[inst].op, Op::ExtractValue(_)))
    {
        f.merge_promises(kept, inst, Change::Absorb);
    }
    f.replace(inst, earlier);
    f.count(stat);
}
