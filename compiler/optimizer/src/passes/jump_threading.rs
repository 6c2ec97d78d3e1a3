//! `jump-threading`: sends the predecessors for which a block's branch is decided straight on, through a copy of it.
//!
//! Unlike `simplifycfg`, this works out the condition from the values on an edge, and adds the phis that it takes
//! for the block's values to be used further on. It never crosses a loop's header, which would give the loop a
//! second entry.

use super::cfg::{loop_headers, redirect};
use crate::analysis::range::Range;
use crate::ir::clone::ValueMap;
use crate::ir::ssa::SsaVariable;
use crate::prelude::*;
use crate::simplify::simplify_operation;

const THREADED: Stat = Stat("jump-threading", "Number of jumps threaded");
const FOLDED: Stat = Stat("jump-threading", "Number of terminators folded");
/// The most instructions that are copied for one target.
const MAX_COPIED: usize = 6;
const MAX_PHIS: usize = 64;
/// How many operations deep a condition is worked out.
const MAX_DEPTH: u32 = 4;
const MAX_SWEEPS: usize = 4;

pub(crate) fn run(f: &mut Func) {
    // Finding the value for a far use crosses all the blocks between, so that is rationed.
    let mut fuel = 32 * f.blocks().count() + 256;
    for _ in 0..MAX_SWEEPS {
        f.remove_unreachable_blocks();
        f.merge_chains();
        let (headers, mut changed) = (loop_headers(f), false);
        for &block in f.cfg().reverse_postorder() {
            if f.contains_block(block) && !headers.contains(&block) && fuel > 0 {
                changed |= visit(f, block, &headers, &mut fuel);
            }
        }
        if !changed {
            return;
        }
    }
    f.remove_unreachable_blocks();
}

fn visit(f: &mut Func, block: Block, headers: &FxHashSet<Block>, fuel: &mut usize) -> bool {
    let end = f.end(block);
    if f.is_long(end) || (f[end].op != Op::Switch && f.conditional_branch(block).is_none()) {
        return false;
    }
    if f.fold_terminator(block) {
        f.count(FOLDED);
        return true;
    }
    if f.is_exception_pad(block) || f.is_address_taken(block) || f.phis(block).nth(MAX_PHIS).is_some() {
        return false;
    }
    let predecessors = f.distinct_predecessors(block);
    let mut routes: Vec<(Block, Vec<Block>)> = Vec::new();
    for &from in &predecessors {
        let outcome = Edge { from, to: block }.value(f, f.operand(end, 0), MAX_DEPTH);
        let Some(target) = outcome.and_then(|outcome| f.taken_target(end, outcome)) else { continue };
        match routes.iter_mut().find(|route| route.0 == target) {
            Some(route) => route.1.push(from),
            None => routes.push((target, vec![from])),
        }
    }
    if let [(target, sources)] = &routes[..]
        && sources.len() == predecessors.len()
    {
        f.replace_terminator(block, Some(*target));
        f.count(FOLDED);
        return true;
    }
    let mut changed = false;
    for (target, mut sources) in routes {
        sources.retain(|&from| f.has_plain_exit(from));
        if sources.is_empty() || headers.contains(&target) || *fuel == 0 {
            continue;
        }
        changed = true;
        if f.predecessors(block).nth(sources.len()).is_none() && f.distinct_predecessors(block).len() == sources.len() {
            f.replace_terminator(block, Some(target));
            break;
        }
        if !is_cheap_to_copy(f, block) {
            return false;
        }
        *fuel = fuel.saturating_sub(thread(f, &sources, block, target));
        f.count(THREADED);
    }
    if changed && f.predecessors(block).next().is_none() {
        f.erase_blocks(&[block]);
    } else if changed && f.phis(block).all(|phi| !f.is_long(phi)) {
        f.fold_trivial_phis(block);
    }
    changed
}

/// A way into a block.
#[derive(Clone, Copy)]
struct Edge {
    from: Block,
    to: Block,
}

impl Edge {
    /// What a value of the block is after this edge, as a constant or as a value from before the block.
    fn value(self, f: &mut Func, value: Value, depth: u32) -> Option<Value> {
        let Some(inst) = value.as_inst().filter(|&inst| f.parent(inst) == self.to) else {
            return Some(self.sharpen(f, value));
        };
        if f[inst].op == Op::Phi {
            let incoming = f.incoming_from(inst, self.from).filter(|&incoming| f.home(incoming) != Some(self.to))?;
            return Some(self.sharpen(f, incoming));
        }
        if depth == 0 || !f.is_pure(inst) || f.operands(inst).len() > 4 {
            return None;
        }
        // Every user of a `freeze` must see one value, and only the branch is told of the one that is picked here.
        if f[inst].op == Op::Freeze && f.single_use(inst).is_none_or(|used| used.user != f.end(self.to)) {
            return None;
        }
        if let Some((op, a, b)) = f.logical(value).filter(|_| !f.is_vector(value)) {
            // One side may decide, whatever the other is.
            let sides = [a, b].map(|side| self.value(f, side, depth - 1));
            let [decisive, neutral] = [op == Or, op != Or].map(|truth| Some(Constant::bool(truth).into()));
            return match sides {
                _ if sides.contains(&decisive) => decisive,
                [first, second] if first == neutral => second,
                [first, second] if second == neutral => first,
                _ => None,
            };
        }
        let mut operands = f.operand_list(inst);
        for operand in &mut operands {
            *operand = self.value(f, *operand, depth - 1)?;
        }
        if let Some(simpler) = simplify_operation(f, f[inst].op, f[inst].flags, f[inst].ty, &operands) {
            return Some(self.sharpen(f, simpler));
        }
        let Op::ICmp(predicate) = f[inst].op else { return None };
        let truth = self.compare(f, predicate, operands[0], operands[1])?;
        Some(f.constant_like(inst, truth))
    }

    fn facts(self, f: &Func) -> impl Iterator<Item = (Value, bool)> {
        f.edge_condition(self.from, self.to).into_iter().chain(f.nearby_conditions(f.end(self.from)))
    }

    fn range(self, f: &Func, value: Value) -> Option<Range> {
        f.range_by_edge(value, self.from, self.to, &|bound| f.range(bound))
    }

    /// The constant that the branches before the block make of a value, or else the value.
    fn sharpen(self, f: &mut Func, value: Value) -> Value {
        if value.as_const().is_some() || !f.ctx().is_int(f.ty(value)) {
            return value;
        }
        let mut known = None;
        if f.width(value) == 1 {
            known = self.facts(f).find_map(|(fact, truth)| f.implied(fact, truth, value)).map(Int::from_bool);
        }
        if let (None, Shape::ICmp(predicate, a, b)) = (&known, f.shape(value)) {
            known = self.compare_by_range(f, predicate, a, b).map(Int::from_bool);
        }
        match known.or_else(|| self.range(f, value)?.as_single()) {
            Some(known) => f.constant_like(value, known),
            None => value,
        }
    }

    fn compare(self, f: &Func, predicate: IntPredicate, a: Value, b: Value) -> Option<bool> {
        if f.is_vector(a) {
            return None;
        }
        let by_facts = self.facts(f).find_map(|(fact, truth)| f.implied_comparison(fact, truth, (predicate, a, b)));
        by_facts.or_else(|| self.compare_by_range(f, predicate, a, b))
    }

    fn compare_by_range(self, f: &Func, predicate: IntPredicate, a: Value, b: Value) -> Option<bool> {
        let bound = Range::single(&f.int(b)?)?;
        self.range(f, a)?.compare(predicate, bound)
    }
}

fn is_cheap_to_copy(f: &Func, block: Block) -> bool {
    let end = f.end(block);
    let (mut cost, mut count) = (0, 0);
    for inst in f.insts(block).filter(|&inst| inst != end) {
        // What follows both the block and its copy could belong to neither's alias scope.
        if !f.is_duplicable(inst) || f.is_alloca(inst.into()) || f.declared_scope(inst).is_some() {
            return false;
        }
        count += 1;
        cost += match f[inst].op {
            Op::Phi | Op::Cast(BitCast) | Op::Freeze => 0,
            _ if f.is_lifetime_marker(inst) || f.single_use(inst).is_some_and(|used| used.user == end) => 0,
            Op::Call(_) if f.intrinsic(inst).is_none() => 4,
            _ => 1,
        };
        if cost > MAX_COPIED || count > MAX_PHIS + 4 * MAX_COPIED {
            return false;
        }
    }
    true
}

/// Returns how much work it was.
fn thread(f: &mut Func, sources: &[Block], block: Block, target: Block) -> usize {
    let copy = f.split_edges(sources, block, f.derived_name(block, ".thread"));
    let (jump, end, mut map) = (f.end(copy), f.end(block), ValueMap::default());
    let originals: Vec<Inst> = f.insts(block).filter(|&inst| inst != end).collect();
    for &inst in &originals {
        if f[inst].op == Op::Phi {
            map.insert(inst, f.incoming_from(inst, copy).expect("a phi has a value for each edge"));
        } else {
            f.copy_simplified(inst, Position::Before(jump), &mut map, "");
        }
    }
    f.copy_metadata(jump, end, &[MdKind::DBG]);
    redirect(f, copy, block, target, &map);
    f.forget_edge(copy, block);
    let mut work = 1;
    for &inst in &originals {
        let outside: List<_> = f.uses(inst).filter(|&used| f.use_block(used) != block).collect();
        if outside.is_empty() {
            continue;
        }
        let mut variable = SsaVariable::new(f[inst].ty, f.name(inst), [(block, inst.into()), (copy, map.get(inst))]);
        work += outside.len();
        for used in outside {
            let value = variable.at_end(f, f.use_block(used));
            f.body.set_operand(used.user, used.index, value);
        }
        work += variable.blocks_crossed();
    }
    f.erase_if_dead(f.insts(copy).map(Value::from).collect::<List<_>>());
    work
}
