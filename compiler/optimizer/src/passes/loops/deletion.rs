//! `loop-deletion`: removes loops that have no effect or never run, and the back edges that are never taken.

use super::canonical;
use crate::analysis::evolution::Evolution;
use crate::analysis::loops::Loops;
use crate::prelude::*;

const DELETED: Stat = Stat("loop-delete", "Number of loops deleted");
const BROKEN: Stat = Stat("loop-delete", "Number of loops for which we managed to break the backedge");
/// How many levels of a nest may change, one after the other.
const MAX_ROUNDS: usize = 4;
/// The first round of a loop with more blocks is not followed.
const MAX_FOLLOWED: usize = 32;

#[derive(Clone, Copy)]
enum Fate {
    /// It is never entered.
    Unreached,
    Idle,
    OneRound,
}

pub(crate) fn run(f: &mut Func) {
    for _ in 0..MAX_ROUNDS {
        let (dominators, loops) = canonical::prepare(f);
        if loops.all.is_empty() {
            return;
        }
        let mut e = Evolution::new(f, &dominators, &loops);
        // A loop around one that changes waits for the next round.
        let (mut waits, mut fates) = (vec![false; loops.all.len()], Vec::new());
        for id in loops.ids() {
            let fate = if waits[id] { None } else { fate(&mut e, id) };
            fates.extend(fate.map(|fate| (id, fate)));
            if let Some(parent) = loops.parent(id) {
                waits[parent] |= waits[id] || fate.is_some();
            }
        }
        for &(id, fate) in &fates {
            match fate {
                Fate::OneRound => break_back_edge(f, &loops, id),
                _ => delete(f, &loops, id, fate),
            }
        }
        if fates.is_empty() || !waits.contains(&true) {
            return;
        }
    }
}

fn fate(e: &mut Evolution, id: usize) -> Option<Fate> {
    e.refuel();
    let (f, loops) = (&*e.f, Rc::clone(&e.loops));
    let (preheader, exits) = (loops.preheader(f, id)?, loops.exits(f, id));
    let has_plain_exit = match exits[..] {
        [] => true,
        [exit] => loops.is_dedicated_exit(f, id, exit) && !f.is_exception_pad(exit),
        _ => false,
    };
    let insts = || loops.all[id].blocks.iter().flat_map(|&block| f.insts(block));
    if has_plain_exit && !insts().any(|inst| f[inst].ty == Type::TOKEN) {
        let is_passed_by =
            |from| f.taken_target(f.end(from), f.operand(f.end(from), 0)).is_some_and(|to| to != preheader);
        if preheader != f.entry() && !exits.is_empty() && f.predecessors(preheader).all(is_passed_by) {
            return Some(Fate::Unreached);
        }
        let has_effect = |inst| f.has_side_effects(inst) && f.intrinsic(inst) != Some(Intrinsic::Assume);
        let gives_nothing = |phi| f.only_incoming(phi).is_some_and(|value| is_fixed(f, &loops, id, value, 0));
        if !insts().any(has_effect)
            && exits.iter().all(|&exit| f.phis(exit).all(gives_nothing))
            && e.does_idle_loop_end(id)
        {
            return Some(Fate::Idle);
        }
    }
    let latch =
        loops.latch(f, id).filter(|&latch| matches!(f[f.end(latch)].op, Op::Br | Op::Switch | Op::Invoke(_)))?;
    (!f.is_exception_pad(loops.all[id].header) && ends_in_first_round(e, id, preheader, latch))
        .then_some(Fate::OneRound)
}

/// Whether a value could be computed before a loop.
fn is_fixed(f: &Func, loops: &Loops, id: usize, value: Value, depth: u32) -> bool {
    let Some(inst) = value.as_inst().filter(|_| !loops.is_invariant(f, id, value)) else { return true };
    depth < 4
        && !f[inst].op.is_phi()
        && f.is_speculatable(inst)
        && !f.touches_memory(inst)
        && f.operands(inst).iter().all(|&operand| is_fixed(f, loops, id, operand, depth + 1))
}

fn hoist(f: &mut Func, loops: &Loops, id: usize, value: Value, place: Inst) {
    if let Some(inst) = value.as_inst().filter(|_| !loops.is_invariant(f, id, value)) {
        for operand in f.operand_list(inst) {
            hoist(f, loops, id, operand, place);
        }
        f.body.place(inst, Position::Before(place));
        f.prepare_to_speculate(inst);
    }
}

/// Follows the first round, on the values that enter the loop, to see whether it can get to the back edge.
fn ends_in_first_round(e: &mut Evolution, id: usize, preheader: Block, latch: Block) -> bool {
    let (loops, f) = (Rc::clone(&e.loops), &mut *e.f);
    let (header, blocks) = (loops.all[id].header, &loops.all[id].blocks);
    if blocks.len() > MAX_FOLLOWED || loops.has_irreducible_cycle(f, id) {
        return f.taken_target(f.end(latch), f.operand(f.end(latch), 0)).is_some_and(|target| target != header);
    }
    let (mut edges, mut values) = (vec![(preheader, header)], FxHashMap::default());
    for &block in blocks {
        if !edges.iter().any(|edge| edge.1 == block) {
            continue;
        }
        let (end, mut taken) = (f.end(block), None);
        if loops.innermost(block) == Some(id) {
            for phi in f.phi_list(block) {
                let mut live = f.incoming(phi).filter(|edge| edges.contains(&(edge.1, block))).map(|edge| edge.0);
                let only = live.next().filter(|&first| live.all(|other| other == first));
                drop(live);
                let value = only.map_or(phi.into(), |only| in_first_round(f, (&loops, id), only, &mut values, 0));
                values.insert(phi, value);
            }
            if matches!(f[end].op, Op::Br | Op::Switch) && f.jump_target(block).is_none() {
                let condition = in_first_round(f, (&loops, id), f.operand(end, 0), &mut values, 0);
                taken = f.taken_target(end, condition);
            }
        }
        edges.extend(f.targets(end).filter(|&to| taken.is_none_or(|taken| taken == to)).map(|to| (block, to)));
    }
    !edges.contains(&(latch, header))
}

fn in_first_round(
    f: &mut Func,
    (loops, id): (&Loops, usize),
    value: Value,
    known: &mut FxHashMap<Inst, Value>,
    depth: u32,
) -> Value {
    let Some(inst) = value.as_inst().filter(|_| depth < 8 && !loops.is_invariant(f, id, value)) else { return value };
    if let Some(&first) = known.get(&inst) {
        return first;
    } else if !matches!(f[inst].op, Op::Binary(_) | Op::ICmp(_) | Op::Select | Op::Cast(_)) {
        return value;
    }
    let old = f.operand_list(inst);
    let new: List<Value> =
        old.iter().map(|&operand| in_first_round(f, (loops, id), operand, known, depth + 1)).collect();
    let (op, ty) = (f[inst].op, f[inst].ty);
    let simpler = if new == old { None } else { crate::simplify::simplify_operation(f, op, Flags::empty(), ty, &new) };
    known.insert(inst, simpler.unwrap_or(value));
    simpler.unwrap_or(value)
}

fn delete(f: &mut Func, loops: &Loops, id: usize, fate: Fate) {
    let preheader = loops.preheader(f, id).expect("the loop has one");
    let jump = f.end(preheader);
    if let [exit] = loops.exits(f, id)[..] {
        for phi in f.phi_list(exit) {
            let value = match fate {
                Fate::Unreached => f.poison(f[phi].ty),
                _ => f.operand(phi, 0),
            };
            hoist(f, loops, id, value, jump);
            f.body.set_operands(phi, &[value, preheader.into()]);
        }
        f.replace_operand(jump, loops.all[id].header, exit);
        super::records::end_variables(f, &loops.all[id].blocks, exit);
    } else {
        f.before(jump).emit(Op::Unreachable, Type::VOID, &[]);
        f.body.erase(jump);
    }
    // No phi of the exit is folded, so that the loops around stay in closed form.
    for &block in &loops.all[id].blocks {
        let end = f.end(block);
        f.discard(end);
        f.at_end(block).emit(Op::Unreachable, Type::VOID, &[]);
    }
    f.erase_blocks(&loops.all[id].blocks);
    f.count(DELETED);
}

fn break_back_edge(f: &mut Func, loops: &Loops, id: usize) {
    let (header, latch) = (loops.all[id].header, loops.latch(f, id).expect("the loop has one"));
    let end = f.end(latch);
    let exit = f.conditional_branch(latch).and_then(|(_, a, b)| [a, b].into_iter().find(|&to| !loops.contains(id, to)));
    if exit.is_none() && f.jump_target(latch).is_none() {
        let middle = f.split_edge(latch, header);
        f.forget_edge(middle, header);
        f.body.erase(f.end(middle));
        f.at_end(middle).emit(Op::Unreachable, Type::VOID, &[]);
    } else {
        f.forget_edge(latch, header);
        match exit {
            Some(exit) => f.before(end).jump(exit),
            None => f.before(end).emit(Op::Unreachable, Type::VOID, &[]),
        };
        f.body.erase(end);
    }
    f.count(BROKEN);
}
