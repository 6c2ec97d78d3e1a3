//! `loop-rotate`: moves the test at the top of a loop to its bottom, and guards the loop with a copy of it.

use super::{canonical, records, simplify};
use crate::analysis::loops::Loops;
use crate::facts::scopes::Scopes;
use crate::ir::clone::ValueMap;
use crate::ir::ssa::SsaVariable;
use crate::prelude::*;

const ROTATED: Stat = Stat("loop-rotate", "Number of loops rotated");
/// The most instructions of a header that are copied.
const MAX_HEADER_SIZE: usize = 16;

pub(crate) fn run(f: &mut Func) {
    let (_, mut loops) = canonical::prepare(f);
    let shortened: Vec<Block> =
        loops.ids().filter(|&id| fold_latch(f, &loops, id).is_some()).map(|id| loops.all[id].header).collect();
    if !shortened.is_empty() {
        loops = f.loops();
    }
    let rotations: Vec<Rotation> =
        loops.ids().filter_map(|id| rotate(f, &loops, id, shortened.contains(&loops.all[id].header))).collect();
    for rotation in &rotations {
        rotation.finish(f);
    }
    if !rotations.is_empty() {
        canonical::prepare(f);
    }
}

/// Merges a latch that only steps a counter into the test before it, so that the loop ends in that.
fn fold_latch(f: &mut Func, loops: &Loops, id: usize) -> Option<()> {
    let latch = loops.latch(f, id).filter(|&latch| f.jump_target(latch).is_some() && !f.is_address_taken(latch))?;
    let test = f
        .single_predecessor(latch)
        .filter(|&test| loops.innermost(test) == Some(id) && f.phis(latch).next().is_none())?;
    let (_, then, otherwise) = f.conditional_branch(test)?;
    let work: Vec<Inst> = f.insts(latch).take_while(|&inst| inst != f.end(latch)).take(MAX_HEADER_SIZE).collect();
    let is_cast = |inst: &&Inst| matches!(f[**inst].op, Op::Cast(Trunc | ZExt | SExt));
    let is_step = |&inst: &Inst| {
        let counter = f.operands(inst).iter().copied().find(|operand| operand.as_const().is_none());
        let is_cheap = matches!(f[inst].op, Op::Binary(Add | Sub | And | Or | Xor | Shl | LShr | AShr))
            || (matches!(f[inst].op, Op::Gep(_))
                && f.operands(inst)[1..].iter().all(|index| index.as_const().is_some()));
        // If the old value were needed after the loop, both would take a register.
        is_cheap
            && counter.is_some_and(|counter| f.users(counter).take(64).all(|user| loops.contains(id, f.parent(user))))
    };
    let steps: List<Inst> = work.iter().filter(|inst| !is_cast(inst)).copied().collect();
    let leaves = !loops.contains(id, then) || !loops.contains(id, otherwise);
    if !leaves || work.len() == MAX_HEADER_SIZE || steps.len() > 1 || !steps.iter().all(is_step) {
        return None;
    }
    let (header, end) = (loops.all[id].header, f.end(test));
    for inst in work {
        f.body.place(inst, Position::Before(end));
    }
    f.copy_metadata(end, f.end(latch), &[MdKind::LOOP]);
    f.replace_operand(end, latch, header);
    for phi in f.phi_list(header) {
        f.replace_operand(phi, latch, test);
    }
    f.body.erase(f.end(latch));
    f.body.erase_block(latch);
    Some(())
}

/// A loop that has been rotated, but has not got its preheader and its own exit back.
struct Rotation {
    guard: Block,
    /// The old header.
    latch: Block,
    header: Block,
    exit: Block,
    /// The blocks of the loop that lead to that exit.
    exiting: Vec<Block>,
}

impl Rotation {
    fn finish(&self, f: &mut Func) {
        if f.conditional_branch(self.guard).is_some_and(|branch| [branch.1, branch.2].contains(&self.header)) {
            let preheader = f.split_edge(self.guard, self.header);
            f.body.set_name(preheader, f.derived_name(self.header, ".lr.ph"));
            for &from in &self.exiting {
                if f.contains_block(from) && f.has_plain_exit(from) && f.successors(from).any(|to| to == self.exit) {
                    let middle = f.split_edge(from, self.exit);
                    simplify::close_new_exit(f, middle, self.exit, "split");
                }
            }
        }
        f.try_merge_up(self.latch);
    }
}

/// A loop whose latch has a test is rotated only if `is_forced`.
fn rotate(f: &mut Func, loops: &Loops, id: usize, is_forced: bool) -> Option<Rotation> {
    let (header, preheader, latch) = (loops.all[id].header, loops.preheader(f, id)?, loops.latch(f, id)?);
    let (_, then, otherwise) = f.conditional_branch(header).filter(|_| latch != header)?;
    let (body, exit) = if loops.contains(id, then) { (then, otherwise) } else { (otherwise, then) };
    let work: Vec<Inst> = f.insts(header).filter(|&inst| !f[inst].op.is_phi()).take(MAX_HEADER_SIZE + 1).collect();
    let copyable = work.len() <= MAX_HEADER_SIZE && work.iter().all(|&inst| f.is_duplicable(inst));
    let starts_loop = f.single_predecessor(body).is_some();
    let ends_in_test = f.successors(latch).any(|to| !loops.contains(id, to));
    if loops.contains(id, exit) || (ends_in_test && !is_forced) || !copyable || !starts_loop {
        return None;
    }
    let exiting = distinct(f.predecessors(exit).filter(|&from| loops.contains(id, from)));
    f.fold_trivial_phis(body);
    let (jump, mut map) = (f.end(preheader), ValueMap::default());
    f.phis(header).for_each(|phi| map.insert(phi, f.value_on_edge(phi.into(), preheader, header)));
    let first_copy = f.inst_count();
    for &inst in &work {
        // What does not change needs no second copy.
        if f.is_pure(inst)
            && !f.is_alloca(inst.into())
            && f.operands(inst).iter().all(|&operand| loops.is_invariant(f, id, operand))
        {
            f.body.place(inst, Position::Before(jump));
        } else {
            f.copy_simplified(inst, Position::Before(jump), &mut map, "");
        }
    }
    split_scopes(f, &work, first_copy, body);
    let guard = f.previous_inst(jump).expect("the branch has been copied");
    f.body.erase(jump);
    f.forget_edge(preheader, header);
    [body, exit].into_iter().for_each(|target| f.copy_edge(header, preheader, target));
    let mut joined = FxHashMap::default();
    for inst in f.insts(header).collect::<Vec<_>>() {
        let outside: List<_> = f.uses(inst).filter(|&used| f.use_block(used) != header).collect();
        let mut variable =
            SsaVariable::new(f[inst].ty, f.name(inst), [(header, inst.into()), (preheader, map.get(inst))]);
        for used in outside {
            // The new header dominates the rest of the loop, so there is no need to walk back to it.
            if loops.contains(id, f.use_block(used)) {
                let value = variable.at_end(f, body);
                joined.insert(Value::from(inst), value);
                f.body.set_operand(used.user, used.index, value);
            } else {
                variable.rewrite(f, used);
            }
        }
    }
    if f.has_debug_records() {
        update_records(f, &loops.all[id].blocks, body, guard, &map, &joined);
    }
    f.copy_metadata(f.end(header), f.end(latch), &[MdKind::LOOP]);
    f.body.set_attachment(f.end(latch), MdKind::LOOP, None);
    if f.jump_target(latch).is_some() && f.next_block(latch) != Some(header) {
        f.body.place_block(header, f.next_block(latch));
    }
    f.count(ROTATED);
    // If the guard is known to pass, drop it. Otherwise it stays, even as a constant, so that no loop goes dead here.
    if f.taken_target(f.end(preheader), f.operand(f.end(preheader), 0)) == Some(body) {
        f.replace_terminator(preheader, Some(body));
    }
    Some(Rotation { guard: preheader, latch: header, header: body, exit, exiting })
}

/// Gives the guard the debug records of the old header, and has those of the other blocks name the phis that join the
/// two, where there are such.
fn update_records(
    f: &mut Func,
    blocks: &[Block],
    body: Block,
    guard: Inst,
    map: &ValueMap,
    joined: &FxHashMap<Value, Value>,
) {
    let (header, own) = (blocks[0], records::of_block(f, blocks[0]));
    let in_body = |f: &mut Func, value: Value| match joined.get(&value) {
        Some(&phi) => phi,
        None if f.home(value) == Some(header) => f.poison(f.ty(value)),
        None => value,
    };
    for &block in &blocks[1..] {
        records::remap_block(f, block, &in_body);
    }
    let first = f.insertion_point(body).expect("a branch does not lead to an exception pad");
    let later = f.body.take_debug_records(first);
    for record in &own {
        records::add_copy(f, record, guard, &|_, value| map.get(value));
        if f.meta(record.operands[0])
            .values()
            .iter()
            .any(|value| joined.contains_key(value) && f.as_phi(*value).is_some())
        {
            records::add_copy(f, record, first, &in_body);
        }
    }
    for record in later {
        f.body.add_debug_record(first, record);
    }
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
