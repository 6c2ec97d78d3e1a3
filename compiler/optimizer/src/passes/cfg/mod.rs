//! `simplifycfg`: local rewrites of blocks and branches, repeated until none applies.

mod branches;
mod common_code;
mod options;
mod pads;
mod selects;
mod switches;
mod tables;
mod unreachable;

use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;

pub(super) use self::branches::redirect;
pub(crate) use self::options::Options;
use crate::prelude::*;

const SIMPLIFIED: Stat = Stat("simplifycfg", "Number of blocks simplified");
/// A bound on sweeps over the function. Each rewrite revisits its neighbours, so real code needs three or four.
const MAX_SWEEPS: usize = 32;
/// A function with more blocks is large. Its chains are merged first, since merging one from its bottom takes
/// quadratic time.
const MANY_BLOCKS: usize = 64;

fn run(f: &mut Func, options: &Options) {
    unreachable::prune(f, &f.blocks().collect::<Vec<_>>());
    merge_returns(f);
    let is_large = f.blocks().nth(MANY_BLOCKS).is_some();
    if is_large {
        f.merge_chains();
    }
    let mut blocks: Vec<Block> = f.blocks().collect();
    for _ in 0..MAX_SWEEPS {
        let Some(touched) = sweep(f, blocks, is_large, options) else { break };
        // In a large function, the next sweep keeps to where something has happened.
        blocks = f.blocks().filter(|&block| !is_large || touched[block]).collect();
        if unreachable::prune(f, &blocks) {
            if is_large {
                f.merge_chains();
            }
            blocks = f.blocks().collect();
        }
    }
}

/// Simplifies each of the blocks. If anything changed, it returns marks, in a large function for all that is near.
fn sweep(f: &mut Func, mut pending: Vec<Block>, is_large: bool, options: &Options) -> Option<SideTable<Block, bool>> {
    let headers = loop_headers(f);
    let mut touched = SideTable::filled(f.block_count(), true);
    for block in f.blocks() {
        touched[block] = false;
    }
    pending.reverse();
    let (mut changed, mut fuel, mut neighbours) = (false, 16 * pending.len() + 64, Vec::new());
    while let Some(block) = pending.pop().filter(|_| fuel > 0) {
        if !f.contains_block(block) {
            continue;
        }
        let above = f.single_predecessor(block);
        neighbours.clear();
        if is_large {
            add_neighbours(f, block, &mut neighbours);
        }
        if !simplify_block(f, block, &headers, options) {
            continue;
        }
        f.count(SIMPLIFIED);
        (changed, fuel) = (true, fuel - 1);
        for index in 0..neighbours.len() {
            add_neighbours(f, neighbours[index], &mut neighbours);
        }
        for &near in &neighbours {
            touched[near] = true;
        }
        let above = above.filter(|_| !f.contains_block(block));
        pending.extend(above.filter(|&above| f.contains_block(above) && !is_bulky(f, above)));
    }
    if changed { Some(touched) } else { None }
}

/// Lists a block, and a few of those before and after it.
fn add_neighbours(f: &Func, block: Block, neighbours: &mut Vec<Block>) {
    const FEW: usize = 8;
    neighbours.push(block);
    neighbours.extend(f.successors(block).take(FEW));
    neighbours.extend(f.users(block).take(2 * FEW).filter_map(|user| f.block_of(user)));
}

/// Whether a block has so many phis or edges that looking at it again must wait for the next sweep.
fn is_bulky(f: &Func, block: Block) -> bool {
    f.is_long(f.end(block)) || f.phis(block).enumerate().any(|(index, phi)| index == 32 || f.is_long(phi))
}

/// The targets of edges that go backwards.
pub(super) fn loop_headers(f: &Func) -> FxHashSet<Block> {
    let (cfg, mut seen, mut headers) = (f.cfg(), SideTable::filled(f.block_count(), false), FxHashSet::default());
    for &block in cfg.reverse_postorder() {
        seen[block] = true;
        headers.extend(cfg.successors(block).iter().filter(|&&successor| seen[successor]));
    }
    headers
}

fn simplify_block(f: &mut Func, block: Block, headers: &FxHashSet<Block>, options: &Options) -> bool {
    if block != f.entry() && f.predecessors(block).all(|predecessor| predecessor == block) {
        let changes = !f.is_address_taken(block);
        f.erase_blocks(&[block]);
        return changes;
    }
    let mut changed = fold_terminator(f, block) | merge_equal_phis(f, block);
    // All go before any is threaded or made a select, which would hide it.
    for _ in 0..8 {
        if !unreachable::cut_undefined_edge(f, block) {
            break;
        }
        changed = true;
    }
    if f.try_merge_up(block)
        || (options.sinks_common && common_code::sink(f, block))
        || selects::flatten_join(f, block, options)
    {
        return true;
    }
    changed
        | match f[f.end(block)].op {
            Op::Br if f.jump_target(block).is_some() => {
                bypass(f, block, headers, options) || pads::merge_with_twin(f, block)
            }
            Op::Br => branches::simplify(f, block, headers, options),
            Op::Switch => switches::simplify(f, block, options),
            Op::Unreachable => unreachable::spread(f, block),
            Op::CleanupRet => pads::simplify_cleanup(f, block),
            Op::Resume => pads::drop_empty_cleanup(f, block),
            _ => false,
        }
}

/// Folds a terminator. Of two edges to one block, phis keep the later, as in LLVM.
fn fold_terminator(f: &mut Func, block: Block) -> bool {
    if let Some((_, target, _)) = f.conditional_branch(block).filter(|branch| branch.1 == branch.2) {
        for phi in f.phi_list(target).into_iter().filter(|&phi| !f.is_long(phi)).collect::<List<_>>() {
            let first = f.incoming(phi).position(|edge| edge.1 == block).expect("a phi has each edge");
            let value = f.operand(phi, 2 * first);
            f.body.remove_operands(phi, 2 * first, 2);
            f.body.push_operands(phi, &[value, block.into()]);
        }
    }
    f.fold_terminator(block)
}

/// Replaces each phi of a block that is the same as an earlier one.
pub(super) fn merge_equal_phis(f: &mut Func, block: Block) -> bool {
    if f.phis(block).nth(1).is_none() {
        return false;
    }
    let (mut seen, mut changed) = (FxHashMap::default(), false);
    for phi in f.phi_list(block) {
        let first = *seen.entry(FxBuildHasher.hash_one((f[phi].ty, f.operands(phi)))).or_insert(phi);
        if first != phi && f.are_identical(first, phi) && f[first].flags == f[phi].flags {
            f.replace(phi, first.into());
            changed = true;
        }
    }
    changed
}

/// Leads all returns to one block, so that the branches above them can become selects.
fn merge_returns(f: &mut Func) {
    let is_free = |&end: &Inst| {
        let pinned = f
            .previous_inst(end)
            .is_some_and(|call| f.is_must_tail(call) || f.intrinsic(call) == Some(Intrinsic::Deoptimize));
        f[end].op == Op::Ret && !pinned && f.operands(end).iter().all(|&value| f.ty(value) != Type::TOKEN)
    };
    let returns: Vec<Inst> = f.blocks().map(|block| f.end(block)).filter(is_free).collect();
    let [first, _, ..] = returns[..] else { return };
    let common = f.new_block("common.ret", Some(f.parent(first)));
    let incoming: Vec<_> = returns.iter().filter_map(|&end| Some((*f.operands(end).first()?, f.parent(end)))).collect();
    let result = incoming.first().map(|value| f.ty(value.0)).map(|ty| f.phi(common, ty, incoming));
    let result = result.map(|phi| f.named(phi, "common.ret.op"));
    f.at_end(common).emit(Op::Ret, Type::VOID, result.as_slice());
    for end in returns {
        f.before(end).jump(common);
        f.body.erase(end);
    }
}

/// Gives the phis and the predecessors of an otherwise empty block to a successor that has none of its own.
fn merge_down(f: &mut Func, block: Block, target: Block) {
    for phi in f.phi_list(block).into_iter().rev() {
        f.body.place(phi, Position::Start(target));
    }
    for from in f.distinct_predecessors(block).into_iter().rev() {
        f.replace_operand(f.end(from), block, target);
    }
    if f.name(target).is_empty() {
        f.body.take_name(target, block);
    }
    f.body.erase_block(block);
}

/// A value that can stand for each of two.
fn common_value(f: &Func, a: Value, b: Value) -> Option<Value> {
    let yields = |weak, strong| f.is_poison(weak) || (f.is_undef(weak) && f.int(strong).is_some());
    if a == b || yields(b, a) {
        Some(a)
    } else if yields(a, b) {
        Some(b)
    } else {
        None
    }
}

/// Sends the predecessors of a block that holds only phis and a jump straight to its target.
fn bypass(f: &mut Func, block: Block, headers: &FxHashSet<Block>, options: &Options) -> bool {
    let (end, Some(target)) = (f.end(block), f.jump_target(block)) else { return false };
    if block == f.entry() || target == block || f.first_non_phi(block) != Some(end) || f.is_address_taken(block) {
        return false;
    }
    let predecessors: List<Block> = f.predecessors(block).collect();
    let shapes_loop = predecessors.len() > 1 && (headers.contains(&block) || headers.contains(&target));
    let feeds_target = |phi| {
        f.uses(phi).all(|used| f[used.user].op.is_phi() && f.parent(used.user) == target && f.use_block(used) == block)
    };
    let agrees = |from: Block| {
        let through = |phi| f.incoming_from(phi, block).map(|value| f.value_on_edge(value, from, block));
        f.phis(target).all(|phi| {
            f.incoming_from(phi, from)
                .is_none_or(|direct| through(phi).is_some_and(|value| common_value(f, direct, value).is_some()))
        })
    };
    let hint = f.attachment(end, MdKind::LOOP);
    let can_take = |from| {
        f.has_plain_exit(from) && agrees(from) && (hint.is_none() || f.attachment(f.end(from), MdKind::LOOP).is_none())
    };
    if shapes_loop && options.keeps_loops {
        return false;
    }
    let has_own_phis = |block| f.phis(block).next().is_some();
    if has_own_phis(block)
        && !has_own_phis(target)
        && f.single_predecessor(target).is_some()
        && hint.is_none()
        && !f.has_debug_records()
        && !headers.contains(&block)
        && predecessors.iter().all(|&from| f.has_plain_exit(from))
    {
        merge_down(f, block, target);
        return true;
    }
    if !f.phis(block).all(feeds_target) || !predecessors.iter().copied().all(can_take) {
        return false;
    }
    for phi in f.phi_list(target) {
        let Some(value) = f.incoming_from(phi, block) else { continue };
        let inner = f.as_phi(value).filter(|&inner| f.parent(inner) == block);
        let mut edges: List<_> =
            inner.map_or(predecessors.iter().map(|&from| (value, from)).collect(), |inner| f.incoming(inner).collect());
        for (value, from) in &mut edges {
            let Some(direct) = f.incoming_from(phi, *from).filter(|direct| direct != value) else { continue };
            *value = common_value(f, direct, *value).expect("the edges agree");
            for index in (0..f.operands(phi).len()).step_by(2) {
                if f.operand(phi, index + 1) == (*from).into() {
                    f.body.set_operand(phi, index, *value);
                }
            }
        }
        f.body
            .push_operands(phi, &edges.into_iter().flat_map(|(value, from)| [value, from.into()]).collect::<List<_>>());
    }
    f.forget_edge(block, target);
    for from in distinct(predecessors.into_iter()).into_iter().rev() {
        f.replace_operand(f.end(from), block, target);
        hint.into_iter().for_each(|hint| f.body.set_attachment(f.end(from), MdKind::LOOP, Some(hint)));
    }
    if f.name(target).is_empty() {
        f.body.take_name(target, block);
    }
    f.body.erase_block(block);
    true
}
