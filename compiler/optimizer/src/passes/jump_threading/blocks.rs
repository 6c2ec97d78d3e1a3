//! Removes the blocks that threading leaves with nothing to do.

use crate::prelude::*;

/// A block with more edges into it stays, since each edge is checked against each phi of its target.
const MAX_PREDECESSORS: usize = 16;

/// Merges a block with its one predecessor, if that leads nowhere else. The whole has the name and the place of the
/// lower block, and is returned.
pub(super) fn merge_up(f: &mut Func, block: Block) -> Block {
    let Some(above) = f.evident_single_predecessor(block) else { return block };
    if above == block || f.jump_target(above).is_none() || f.is_address_taken(block) || f.is_address_taken(above) {
        return block;
    }
    if above != f.entry() && f.next_block(above) != Some(block) {
        f.body.place_block(above, Some(block));
    }
    // A block without a name takes that of the one that it absorbs.
    f.body.set_name(above, "");
    f.merge_into(above, block);
    above
}

/// Sends the predecessors of a block that holds only phis and a jump straight to its target, unless that would change
/// the shape of a loop.
pub(super) fn bypass(f: &mut Func, block: Block, headers: &FxHashSet<Block>) -> bool {
    let (end, Some(target)) = (f.end(block), f.jump_target(block)) else { return false };
    let is_empty = f.first_non_phi(block) == Some(end) && f.attachment(end, MdKind::LOOP).is_none();
    let shapes_loop = headers.contains(&block) || headers.contains(&target);
    if !is_empty || shapes_loop || block == f.entry() || block == target || f.is_address_taken(block) {
        return false;
    }
    let predecessors: List<Block> = f.predecessors(block).take(MAX_PREDECESSORS + 1).collect();
    let feeds_target = |phi| {
        f.uses(phi).all(|used| f[used.user].op.is_phi() && f.parent(used.user) == target && f.use_block(used) == block)
    };
    let through = |f: &Func, phi, from| f.incoming_from(phi, block).map(|value| f.value_on_edge(value, from, block));
    // A predecessor that also leads straight to the target must bring the same values both ways.
    let agrees = |&from: &Block| {
        f.has_plain_exit(from)
            && f.phis(target)
                .all(|phi| f.incoming_from(phi, from).is_none_or(|direct| through(f, phi, from) == Some(direct)))
    };
    if predecessors.len() > MAX_PREDECESSORS || !f.phis(block).all(feeds_target) || !predecessors.iter().all(agrees) {
        return false;
    }
    for phi in f.phi_list(target) {
        for &from in &predecessors {
            let value = through(f, phi, from).expect("a phi has a value for each edge");
            f.body.push_operands(phi, &[value, from.into()]);
        }
    }
    f.forget_edge(block, target);
    for from in distinct(predecessors.into_iter()) {
        f.replace_operand(f.end(from), block, target);
    }
    if f.name(target).is_empty() {
        f.body.take_name(target, block);
    }
    f.body.erase_block(block);
    true
}
