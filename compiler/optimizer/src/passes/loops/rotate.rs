//! `loop-rotate`: moves the test at the top of a loop to its bottom, and guards the loop with a copy of it.

use crate::analysis::loops::Loops;
use crate::facts::scopes::Scopes;
use crate::ir::clone::ValueMap;
use crate::ir::ssa::SsaVariable;
use crate::prelude::*;

const ROTATED: Stat = Stat("loop-rotate", "Number of loops rotated");
/// The most instructions of a header that are copied.
const MAX_HEADER_SIZE: usize = 16;

pub(crate) fn run(f: &mut Func) {
    let (_, loops) = super::canonical::prepare(f);
    let latches: Vec<Block> = loops.ids().filter_map(|id| rotate(f, &loops, id)).collect();
    if !latches.is_empty() {
        latches.into_iter().for_each(|block| _ = f.try_merge_up(block));
        super::canonical::prepare(f);
    }
}

/// Returns the old header, which is now the latch.
fn rotate(f: &mut Func, loops: &Loops, id: usize) -> Option<Block> {
    let (header, preheader, latch) = (loops.all[id].header, loops.preheader(f, id)?, loops.latch(f, id)?);
    let (_, then, otherwise) = f.conditional_branch(header)?;
    let (body, exit) = if loops.contains(id, then) { (then, otherwise) } else { (otherwise, then) };
    let work: Vec<Inst> = f.insts(header).filter(|&inst| f[inst].op != Op::Phi).take(MAX_HEADER_SIZE + 1).collect();
    let copyable =
        work.len() <= MAX_HEADER_SIZE && work.iter().all(|&inst| f.is_duplicable(inst) && !f.is_alloca(inst.into()));
    let starts_loop = f.single_predecessor(body).is_some();
    if loops.contains(id, exit) || f.successors(latch).any(|to| !loops.contains(id, to)) || !copyable || !starts_loop {
        return None;
    }
    f.fold_trivial_phis(body);
    let (jump, mut map) = (f.end(preheader), ValueMap::default());
    f.phis(header).for_each(|phi| map.insert(phi, f.value_on_edge(phi.into(), preheader, header)));
    let first_copy = f.inst_count();
    for &inst in &work {
        f.copy_simplified(inst, Position::Before(jump), &mut map, "");
    }
    split_scopes(f, &work, first_copy, body);
    f.body.erase(jump);
    f.forget_edge(preheader, header);
    [body, exit].into_iter().for_each(|target| f.copy_edge(header, preheader, target));
    for inst in f.insts(header).collect::<Vec<_>>() {
        let outside: List<_> = f.uses(inst).filter(|&used| f.use_block(used) != header).collect();
        let mut variable =
            SsaVariable::new(f[inst].ty, f.name(inst), [(header, inst.into()), (preheader, map.get(inst))]);
        for used in outside {
            // The new header dominates the rest of the loop, so there is no need to walk back to it.
            if loops.contains(id, f.use_block(used)) {
                let value = variable.at_end(f, body);
                f.body.set_operand(used.user, used.index, value);
            } else {
                variable.rewrite(f, used);
            }
        }
    }
    f.copy_metadata(f.end(header), f.end(latch), &[MdKind::LOOP]);
    f.body.set_attachment(f.end(latch), MdKind::LOOP, None);
    f.body.place_block(header, f.next_block(latch));
    f.count(ROTATED);
    // If the guard is known to pass, drop it. Otherwise it stays, even as a constant, so that no loop goes dead here.
    if f.taken_target(f.end(preheader), f.operand(f.end(preheader), 0)) == Some(body) {
        f.replace_terminator(preheader, Some(body));
    }
    Some(header)
}

/// The header's code will belong to the round after that of the code above it, so the scopes that it declares
/// become three: one for its copy, one for itself, and the old one for the rest of the loop.
fn split_scopes(f: &mut Func, work: &[Inst], first_copy: usize, body: Block) {
    let copies: Vec<Inst> = (first_copy..f.inst_count()).map(Inst::new).filter(|&copy| f.is_live(copy)).collect();
    let scopes = Scopes::declared_by(f, work.iter().copied());
    for &inst in work {
        if let Some(scope) = f.declared_scope(inst) {
            let first = f.insertion_point(body).expect("a branch does not lead to an exception pad");
            f.before(first).declare_scope(scope);
        }
    }
    scopes.renew(f, copies);
    scopes.renew(f, work.iter().copied());
}
