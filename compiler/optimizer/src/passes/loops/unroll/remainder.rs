//! Splits off the rounds that are left over when the count of a loop is not known to be a multiple of its copies.
//!
//! They run in a copy of the loop, either before it (a prologue) or after it (an epilogue).

use super::copies::{self, Cycle, ExitFacts, Unrolling};
use super::tidy::Changes;
use super::{Options, mark_as_done};
use crate::ir::clone::ValueMap;
use crate::passes::loops::hints;
use crate::prelude::*;

struct Split<'a> {
    cycle: &'a Cycle,
    copies: i64,
    preheader: Block,
    /// Where the latch leaves to.
    exit: Block,
    /// The edges by which other blocks leave.
    other_exits: Vec<(Block, Block)>,
    /// How often the body runs, which is 0 if that is one more than the type holds, and one less than that.
    trips: Value,
    count: Value,
    left_over: Value,
}

/// `holder` freezes the number of rounds.
pub(super) fn split_off(
    f: &mut Func,
    cycle: &Cycle,
    unrolling: &Unrolling,
    holder: Inst,
    options: &Options,
    changes: &mut Changes,
) {
    let (preheader, copies) = (cycle.preheader(f), unrolling.copies as i64);
    let (own, other_exits): (Vec<_>, Vec<_>) = cycle.exit_edges(f).into_iter().partition(|edge| edge.0 == cycle.latch);
    // The count may be poison if the loop can be left before its latch tests it.
    let reaches_latch = other_exits.is_empty()
        && cycle.blocks.iter().flat_map(|&block| f.insts(block)).all(|inst| f.always_continues(inst));
    let mut trips = Value::from(holder);
    if reaches_latch || f.is_well_defined(f.operand(holder, 0)) {
        trips = f.operand(holder, 0);
        f.body.erase(holder);
    }
    let end = f.end(preheader);
    let count = f.before(end).simplified(Add, trips, -1);
    let left_over = if unrolling.copies.is_power_of_two() {
        f.binary(And, trips, copies - 1)
    } else {
        let less = f.binary(URem, count, copies);
        let wrapped = f.binary(Add, less, 1);
        f.binary(URem, wrapped, copies)
    };
    f.named(left_over, "xtraiter");
    let split = Split { cycle, copies, preheader, exit: own[0].1, other_exits, trips, count, left_over };
    let starts_constant =
        f.phis(cycle.header).any(|phi| f.incoming_from(phi, preheader).is_some_and(|start| f.int(start).is_some()));
    let follow_ups =
        hints::follow_ups(f, cycle.latch, ["llvm.loop.unroll.followup_all", "llvm.loop.unroll.followup_remainder"]);
    let rest = if options.uses_epilogue.unwrap_or(starts_constant) { split.epilogue(f) } else { split.prologue(f) };
    if copies == 2 || options.unrolls_remainder {
        let exits = smallvec![ExitFacts { block: rest.latch, trips: None, multiple: 1 }];
        let all = Unrolling {
            copies: unrolling.copies - 1,
            is_complete: true,
            is_max_or_zero: false,
            is_final: true,
            runtime_count: None,
            exits,
        };
        copies::unroll(f, &rest, &all, changes);
    } else if let Some(hints) = follow_ups {
        hints::set(f, rest.latch, &hints);
    } else {
        mark_as_done(f, rest.latch);
    }
}

fn branch(f: &mut Func, condition: Value, then: Block, otherwise: Block) -> Inst {
    f.emit(Op::Br, Type::VOID, &[condition, then.into(), otherwise.into()])
}

/// A phi after those that a block has.
fn last_phi(f: &mut Func, block: Block, ty: Type, incoming: &[(Value, Block)], name: impl AsRef<[u8]>) -> Inst {
    let phi = f.phi(block, ty, incoming.iter().copied());
    f.body.place(phi, f.first_non_phi(block).map_or(Position::End(block), Position::Before));
    f.named(phi, name);
    phi
}

impl Split<'_> {
    fn block(&self, f: &mut Func, model: Block, suffix: &str, before: Option<Block>) -> Block {
        f.new_block(f.derived_name(model, suffix), before)
    }

    /// Makes a loop end after so many rounds, whatever it tested before.
    fn count_rounds(&self, f: &mut Func, [entry, header, latch]: [Block; 3], rounds: Value, [name, test]: [&str; 2]) {
        let (zero, end) = (f.constant_like(rounds, 0), f.end(latch));
        let counter = last_phi(f, header, f.ty(rounds), &[(zero, entry)], name);
        let next = f.before(end).binary(Add, counter.into(), 1);
        f.named(next, format!("{name}.next"));
        f.body.push_operands(counter, &[next, latch.into()]);
        let condition = f.icmp(if f.operand(end, 1) == header.into() { Ne } else { Eq }, next, rounds);
        f.named(condition, format!("{name}.{test}"));
        f.body.set_operand(end, 0, condition);
    }

    /// A copy of the loop that goes from `entry` to `exit` in the rounds that are left over.
    fn copy_loop(&self, f: &mut Func, entry: Block, exit: Block, name: &str) -> (Cycle, ValueMap) {
        let (cycle, mut map) = (self.cycle, ValueMap::default());
        map.insert(cycle.preheader(f), entry);
        f.copy_blocks(&cycle.blocks, Some(exit), &mut map, &format!(".{name}"));
        copies::copy_exits(f, &self.other_exits, &map);
        let (header, latch) = (map.block(cycle.header), map.block(cycle.latch));
        f.body.set_operands(f.end(latch), &[Constant::TRUE.into(), header.into(), exit.into()]);
        f.body.set_attachment(f.end(latch), MdKind::PROF, None);
        self.count_rounds(f, [entry, header, latch], self.left_over, [&format!("{name}.iter"), "cmp"]);
        f.at_end(entry).jump(header);
        (Cycle::new(cycle.blocks.iter().map(|&block| map.block(block)).collect(), latch), map)
    }

    fn has_left_over(&self, f: &mut Func) -> Value {
        let test = f.icmp(Ne, self.left_over, 0);
        f.named(test, "lcmp.mod")
    }

    fn epilogue(&self, f: &mut Func) -> Cycle {
        let (header, latch, preheader, exit) = (self.cycle.header, self.cycle.latch, self.preheader, self.exit);
        let entry = f.split_block(f.end(preheader), f.derived_name(preheader, ".new"));
        let [own_exit, between] =
            [".unr-lcssa.loopexit", ".unr-lcssa"].map(|suffix| self.block(f, exit, suffix, Some(exit)));
        let rest_entry = self.block(f, header, ".epil.preheader", Some(exit));
        let rest_exit = self.block(f, exit, ".epilog-lcssa", Some(exit));
        let jump = f.end(preheader);
        let is_short = f.before(jump).icmp(Ult, self.count, self.copies - 1);
        branch(f, is_short, between, entry);
        f.body.erase(jump);

        f.at_end(own_exit).jump(between);
        let has_rest = self.has_left_over(f.at_end(between));
        branch(f, has_rest, rest_entry, exit);
        let (rest, map) = self.copy_loop(f, rest_entry, rest_exit, "epil");
        f.at_end(rest_exit).jump(exit);
        f.replace_operand(f.end(latch), exit, own_exit);
        // What the unrolled loop has come to, or `skipped` if it has not run.
        let reached = |f: &mut Func, phi: Inst, skipped: Value, suffix: &str| {
            let (value, ty, name) =
                (f.incoming_from(phi, latch).expect("the latch leads here"), f[phi].ty, f.derived_name(phi, suffix));
            let closing = last_phi(f, own_exit, ty, &[(value, latch)], [&name[..], b".ph"].concat());
            Value::from(last_phi(f, between, ty, &[(skipped, preheader), (closing.into(), own_exit)], name))
        };
        for phi in f.phi_list(exit) {
            let (index, ty) = (f.incoming_index(phi, latch).expect("the latch leads here"), f[phi].ty);
            let poison = f.poison(ty);
            let early = reached(f, phi, poison, ".ph");
            let late =
                last_phi(f, rest_exit, ty, &[(map.get(f.operand(phi, index)), rest.latch)], f.derived_name(phi, ".ph"));
            f.body.set_operand(phi, index, early);
            f.body.set_operand(phi, index + 1, between.into());
            f.body.push_operands(phi, &[late.into(), rest_exit.into()]);
        }
        for phi in f.phi_list(header) {
            let start = reached(f, phi, f.value_on_edge(phi.into(), entry, header), ".unr");
            let copy = map.get(phi).as_inst().expect("a phi is copied");
            f.body.set_operand(copy, f.incoming_index(copy, rest_entry).expect("the copy is entered"), start);
        }
        for inst in [own_exit, between, rest_entry, rest_exit].map(|block| f.end(block)) {
            f.copy_metadata(inst, f.end(latch), &[MdKind::DBG]);
        }
        let end = f.end(entry);
        let whole = f.before(end).binary(Sub, self.trips, self.left_over);
        f.named(whole, "unroll_iter");
        self.count_rounds(f, [entry, header, latch], whole, ["niter", "ncmp"]);
        rest
    }

    fn prologue(&self, f: &mut Func) -> Cycle {
        let (header, latch, preheader, exit) = (self.cycle.header, self.cycle.latch, self.preheader, self.exit);
        let entry = f.split_block(f.end(preheader), f.derived_name(preheader, ".new"));
        let rest_entry = self.block(f, header, ".prol.preheader", Some(entry));
        let rest_exit = self.block(f, header, ".prol.loopexit.unr-lcssa", Some(entry));
        let between = self.block(f, header, ".prol.loopexit", Some(entry));
        let jump = f.end(preheader);
        let has_rest = self.has_left_over(f.before(jump));
        branch(f, has_rest, rest_entry, between);
        f.body.erase(jump);

        let (rest, map) = self.copy_loop(f, rest_entry, rest_exit, "prol");
        f.at_end(rest_exit).jump(between);
        let is_done = f.at_end(between).icmp(Ult, self.count, self.copies - 1);
        branch(f, is_done, exit, entry);
        let own_exit = self.block(f, exit, ".unr-lcssa", Some(exit));
        f.at_end(own_exit).jump(exit);
        for phi in f.successors(latch).flat_map(|to| f.phis(to)).collect::<Vec<_>>() {
            let (index, ty) = (f.incoming_index(phi, latch).expect("the latch leads here"), f[phi].ty);
            let (value, is_result) = (f.operand(phi, index), f.parent(phi) == exit);
            let reached = last_phi(f, rest_exit, ty, &[(map.get(value), rest.latch)], f.derived_name(phi, ".unr.ph"));
            let skipped = if is_result { f.poison(ty) } else { f.value_on_edge(phi.into(), entry, header) };
            let start = last_phi(
                f,
                between,
                ty,
                &[(skipped, preheader), (reached.into(), rest_exit)],
                f.derived_name(phi, ".unr"),
            );
            if is_result {
                let late = last_phi(f, own_exit, ty, &[(value, latch)], f.derived_name(phi, ".ph"));
                f.body.set_operand(phi, index, start.into());
                f.body.set_operand(phi, index + 1, between.into());
                f.body.push_operands(phi, &[late.into(), own_exit.into()]);
            } else {
                f.body.set_operand(phi, f.incoming_index(phi, entry).expect("the loop is entered"), start.into());
            }
        }
        f.replace_operand(f.end(latch), exit, own_exit);
        rest
    }
}
