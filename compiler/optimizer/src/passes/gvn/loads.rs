//! Replaces loads by values that were stored or loaded before, adding a load on the one path that lacks one.

use super::searches::SCAN_BUDGET;
use super::{DELETED, Expression, Gvn};
use crate::analysis::memory::{Dependence, LoadQuery, Source};
use crate::facts::scopes::SCOPE_KINDS;
use crate::ir::ssa::SsaVariable;
use crate::prelude::*;

const LOADS: Stat = Stat("gvn", "Number of loads deleted");
const MOVED: Stat = Stat("gvn", "Number of loads PRE'd");

type Ends = Vec<(Block, Option<Source>)>;

impl Gvn {
    /// `*(c ? p : q)` is `c ? *p : *q`, where both have been loaded or stored in the block.
    fn choose_between_values(&mut self, f: &mut Func, load: Inst) -> Option<()> {
        let Shape::Select(condition, first, second) = f.shape(f.operand(load, 0)) else { return None };
        let mut sources = List::new();
        for pointer in [first, second] {
            let mut query = LoadQuery::new(f, &self.aliases, load, self.searches.budget())?.through(f, pointer);
            let Dependence::Found(source) = query.scan(f, f.previous_inst(load)) else { return None };
            sources.push(source);
        }
        let [first, second] = [sources[0], sources[1]].map(|source| take_over(f.before(load), source, load));
        let chosen = f.select(condition, first, second);
        self.replace(f, load, chosen, LOADS);
        Some(())
    }

    pub(super) fn visit_load(&mut self, f: &mut Func, load: Inst) {
        if self.choose_between_values(f, load).is_some() {
            return;
        }
        let Some(mut query) = LoadQuery::new(f, &self.aliases, load, self.searches.budget()) else { return };
        let (block, ty) = (f.parent(load), f[load].ty);
        if f.is_unused(load) {
            return f.body.erase(load);
        } else if !self.accesses.may_provide(f, &query.location, block) {
            return;
        }
        let mut ends = match query.scan(f, f.previous_inst(load)) {
            Dependence::Found(source) => {
                let value = take_over(f.before(load), source, load);
                return self.replace(f, load, value, LOADS);
            }
            Dependence::Blocked => Vec::new(),
            Dependence::Open => query.scan_predecessors(f, &self.dominators, block).unwrap_or_default(),
        };
        if ends.iter().all(|end| end.1.is_none()) {
            let is_exhausted = query.is_exhausted();
            return self.searches.add_failure(is_exhausted);
        } else if ends.iter().any(|end| end.1.is_none()) && !self.add_missing_load(f, load, &mut ends) {
            return;
        }
        // A load of the same place that comes later may find its value beyond the same phis.
        self.accesses.add(f, &self.aliases, load);
        let found = ends.into_iter().filter_map(|(block, source)| Some((block, source?)));
        let definitions: List<_> =
            found.map(|(block, source)| (block, take_over(f.before(f.end(block)), source, load))).collect();
        let first_new = f.inst_count();
        let value = SsaVariable::new(ty, f.name(load), definitions).at_start(f, block);
        if value.as_inst().is_some_and(|inst| inst.index() >= first_new) {
            f.body.take_name(value, load);
        }
        self.replace(f, load, value, LOADS);
        // A load that reached itself around a loop leaves a phi with one value.
        if let Some(phi) = f.as_phi(value).filter(|phi| phi.index() >= first_new) {
            self.visit(f, phi);
        }
    }

    /// Adds a copy of the load to the one predecessor where its value is unknown, if there is just one.
    fn add_missing_load(&mut self, f: &mut Func, load: Inst, ends: &mut Ends) -> bool {
        let (Op::Load(access), mut join, mut pointer) = (f[load].op, f.parent(load), f.operand(load, 0)) else {
            return false;
        };
        let earlier = std::iter::successors(f.previous_inst(load), |&inst| f.previous_inst(inst));
        let mut always_reached = { earlier }.all(|inst| f.always_continues(inst));
        // The load is certain to run from the top of a chain of blocks that lead only to it.
        while let Some(above) = f.single_predecessor(join) {
            if f.jump_target(above).is_none() || ends.iter().any(|end| end.0 == above) {
                return false;
            }
            always_reached &= f.insts(above).all(|inst| f.always_continues(inst));
            join = above;
        }
        let sanitized = f.is_marked(AttrKind::SanitizeAddress) || f.is_marked(AttrKind::SanitizeHwAddress);
        let lacking: List<Block> = f.predecessors(join).filter(|&from| !self.has_value(f, from, ends)).collect();
        let ([from], true) = (&lacking[..], self.options.load_pre && !sanitized && !f.is_exception_pad(join)) else {
            return false;
        };
        let mut steps = List::new();
        if !self.plan_translation(f, pointer, join, &mut steps)
            || !(always_reached || f.can_load(pointer, f[load].ty, access.align))
            || !self.has_room_on_edge(f, load, *from, join)
        {
            return false;
        }
        let mut map = crate::ir::clone::ValueMap::default();
        f.phis(join).for_each(|phi| map.insert(phi, f.value_on_edge(phi.into(), *from, join)));
        for step in steps {
            let key =
                Expression::new(f, f[step].op, f[step].ty, f.operands(step).iter().map(|&x| map.get(x)).collect());
            match self.leader(f, &key, *from) {
                Some(leader) => map.insert(step, leader),
                None => f.copy_simplified(step, Position::Before(f.end(*from)), &mut map, ".phi.trans.insert"),
            }
        }
        pointer = map.get(pointer);
        let (end, ty) = (f.end(*from), f[load].ty);
        let copy = f.before(end).load(ty, pointer, access);
        let attachments = List::from(f.attachments(load));
        f.body.set_attachments(copy, &attachments);
        f.filter_metadata(copy, if always_reached { Change::Clone } else { Change::Speculate });
        if SCOPE_KINDS.iter().any(|&kind| f.attachment(copy, kind).is_some()) {
            self.aliases.redeclared_scopes(f).leave(f, copy);
        }
        self.accesses.add(f, &self.aliases, copy);
        ends.push((*from, Some(Source::Value(f.named_after(copy, load, ".pre"), 0))));
        f.count(MOVED);
        true
    }

    /// Whether every path back from the end of a block comes to a known value.
    fn has_value(&self, f: &Func, block: Block, ends: &Ends) -> bool {
        let (mut pending, mut seen) = (vec![block], FxHashSet::default());
        while let Some(block) = pending.pop() {
            match ends.iter().find(|end| end.0 == block) {
                Some((_, None)) => return false,
                None if seen.len() > SCAN_BUDGET as usize => return false,
                None if self.dominators.contains(block) && seen.insert(block) => pending.extend(f.predecessors(block)),
                _ => {}
            }
        }
        true
    }

    /// Lists, operands first, the instructions that compute a value from what is at hand at the top of `join`.
    fn plan_translation(&self, f: &Func, value: Value, join: Block, steps: &mut List<Inst>) -> bool {
        let Some(inst) = value.as_inst().filter(|&inst| self.dominators.dominates(join, f.parent(inst))) else {
            return true;
        };
        if steps.contains(&inst) || (f[inst].op.is_phi() && f.parent(inst) == join) {
            return true;
        }
        let position = steps.len();
        steps.push(inst);
        let movable = position < 6 && f.is_pure(inst) && f.is_speculatable(inst);
        let planned = movable && f.operands(inst).iter().all(|&operand| self.plan_translation(f, operand, join, steps));
        steps[position..].rotate_left(1);
        planned
    }

    /// Reuses an equal call that only reads, if nothing on the straight path between them writes what it reads.
    pub(super) fn visit_reading_call(&mut self, f: &mut Func, call: Inst) {
        let key = Expression::of(f, call);
        let above = |&inst: &Inst| f.previous_inst(inst).or_else(|| f.last_inst(f.single_predecessor(f.parent(inst))?));
        let undisturbed = |&inst: &Inst| !f.may_write(inst) || self.aliases.effect_on_call(f, inst, call).is_empty();
        let mut earlier =
            std::iter::successors(above(&call), above).take(SCAN_BUDGET as usize / 4).take_while(undisturbed);
        if let Some(earlier) = earlier.find(|&inst| f.callee(inst) == f.callee(call) && Expression::of(f, inst) == key)
        {
            self.replace(f, call, earlier.into(), DELETED);
        }
    }
}

/// The value of a load from its source. An earlier load that now has more users gives up what it promised alone.
pub(crate) fn take_over(f: &mut Func, source: Source, load: Inst) -> Value {
    if let Source::Value(Value::Inst(earlier), _) = source
        && matches!(f[earlier].op, Op::Load(_))
    {
        if f[earlier].ty == f[load].ty {
            f.merge_promises(earlier, load, Change::Absorb);
        } else if f.attachment(earlier, MdKind::NOUNDEF).is_none() {
            f.drop_poison_sources(earlier);
        }
    }
    source.materialize(f, f[load].ty)
}
