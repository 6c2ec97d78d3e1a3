//! `jump-threading`: sends the predecessors for which a block's branch is decided straight on, through a copy of it.
//!
//! Unlike `simplifycfg`, this works out the condition from the values on an edge, and adds the phis that it takes
//! for the block's values to be used further on. It never crosses a loop's header, which would give the loop a
//! second entry.

mod blocks;
mod edge;

use edge::Edge;

use super::cfg::{loop_headers, redirect};
use crate::ir::clone::ValueMap;
use crate::ir::ssa::SsaVariable;
use crate::prelude::*;
use crate::simplify::fold_constants;

const THREADED: Stat = Stat("jump-threading", "Number of jumps threaded");
const FOLDED: Stat = Stat("jump-threading", "Number of terminators folded");
/// The most instructions that are copied for one target.
const MAX_COPIED: usize = 6;
const MAX_PHIS: usize = 64;
const MAX_SWEEPS: usize = 4;

pub(crate) fn run(f: &mut Func) {
    // Finding the value for a far use crosses all the blocks between, so that is rationed.
    let mut fuel = 32 * f.blocks().count() + 256;
    // Later sweeps look only at the blocks next to a change.
    let mut is_settled = SideTable::<Block, bool>::new();
    for _ in 0..MAX_SWEEPS {
        let (mut headers, mut changed) = (loop_headers(f), false);
        for &block in f.cfg().reverse_postorder() {
            if !f.contains_block(block) {
                continue;
            } else if block != f.entry() && f.predecessors(block).next().is_none() {
                f.erase_blocks(&[block]);
                continue;
            }
            let (lower, block) = (block, blocks::merge_up(f, block));
            if headers.contains(&lower) {
                headers.insert(block);
            }
            let is_stale = !std::mem::replace(&mut is_settled[block], true) || lower != block;
            let successors: List<Block> = if is_stale { f.successors(block).collect() } else { List::new() };
            if is_stale && fuel > 0 && visit(f, block, &headers, &mut fuel) {
                changed = true;
                for touched in successors.into_iter().chain([block]) {
                    is_settled[touched] = false;
                }
            }
            if f.contains_block(block)
                && let Some(target) = f.jump_target(block)
                && blocks::bypass(f, block, &headers)
            {
                is_settled[target] = false;
            }
        }
        if !changed {
            return;
        }
    }
}

/// The target that costs least to go to, for a branch that may go to any.
fn quietest_target(f: &Func, end: Inst) -> Option<Block> {
    f.targets(end).min_by_key(|&target| f.predecessors(target).take(8).count())
}

/// The one way that a branch goes, by its condition alone or by the tests above it.
fn decided_target(f: &mut Func, end: Inst) -> Option<Block> {
    let mut condition = f.operand(end, 0);
    let frozen = condition.as_inst().filter(|&inst| f[inst].op == Op::Freeze && f.has_one_use(inst));
    if let Some(freeze) = frozen {
        condition = f.operand(freeze, 0);
    }
    if let Some(inst) = condition.as_inst().filter(|&inst| f.is_pure(inst) && f[inst].op != Op::Freeze) {
        condition =
            fold_constants(f, f[inst].op, f[inst].flags, f[inst].ty, &f.operand_list(inst)).unwrap_or(condition);
    }
    if f.is_undef(condition) {
        return quietest_target(f, end);
    } else if condition.as_const().is_none() && f[end].op == Op::Br {
        let by_range = || match f.shape(condition) {
            Shape::ICmp(predicate, a, b) if f.as_phi(a).is_some() && b.as_const().is_some() => {
                f.anywhere().compare_ranges(predicate, a, b)
            }
            _ => None,
        };
        condition = Constant::bool(f.at(end).truth_of(condition).or_else(by_range)?).into();
    }
    f.taken_target(end, condition)
}

fn visit(f: &mut Func, block: Block, headers: &FxHashSet<Block>, fuel: &mut usize) -> bool {
    let end = f.end(block);
    if f.is_long(end) || (!matches!(f[end].op, Op::Switch | Op::IndirectBr) && f.conditional_branch(block).is_none()) {
        return false;
    } else if let Some(target) = decided_target(f, end) {
        f.replace_terminator(block, Some(target));
        f.count(FOLDED);
        return true;
    } else if headers.contains(&block) {
        return false;
    }
    if f.is_exception_pad(block) || f.is_address_taken(block) || f.phis(block).nth(MAX_PHIS).is_some() {
        return false;
    }
    let predecessors = f.distinct_predecessors(block);
    let mut routes: Vec<(Block, Vec<Block>)> = Vec::new();
    let mut indifferent = Vec::new();
    for &from in &predecessors {
        let Some(outcome) = (Edge { from, to: block }).outcome(f, f.operand(end, 0)) else { continue };
        if f.is_undef(outcome) {
            indifferent.push(from);
        } else if let Some(target) = f.taken_target(end, outcome) {
            match routes.iter_mut().find(|route| route.0 == target) {
                Some(route) => route.1.push(from),
                None => routes.push((target, vec![from])),
            }
        }
    }
    // The busiest route goes first, and takes the edges that may go anywhere.
    routes.sort_by_key(|route| (std::cmp::Reverse(route.1.len()), f.targets(end).position(|target| target == route.0)));
    match routes.first_mut() {
        Some(route) => route.1.append(&mut indifferent),
        None if indifferent.is_empty() => return false,
        None => routes.extend(quietest_target(f, end).map(|target| (target, indifferent))),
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
    if let &[only] = sources
        && f.next_block(only) != Some(copy)
    {
        f.body.place_block(copy, f.next_block(only));
    }
    let (jump, end, mut map) = (f.end(copy), f.end(block), ValueMap::default());
    let originals: Vec<Inst> = f.insts(block).filter(|&inst| inst != end).collect();
    for &inst in &originals {
        if f[inst].op.is_phi() {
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
