//! Takes the first rounds of a loop out to before it, or the last to after it.

use super::copies::{self, Cycle};
use crate::ir::clone::ValueMap;
use crate::passes::loops::hints;
use crate::prelude::*;

/// The hint that counts the rounds which have been peeled off a loop.
pub(super) const PEELED: &str = "llvm.loop.peeled.count";

fn note_peeled(f: &mut Func, latch: Block, rounds: u64) {
    let total = hints::number(f, latch, PEELED).unwrap_or(0) + rounds;
    hints::replace(f, latch, PEELED, PEELED, Some(total));
}

pub(super) fn first_rounds(f: &mut Func, cycle: &Cycle, rounds: u64) {
    let (header, latch, preheader) = (cycle.header, cycle.latch, cycle.preheader(f));
    let edges = cycle.exit_edges(f);
    let mut top = f.split_block(f.end(preheader), f.derived_name(header, ".peel.begin"));
    let mut bottom = f.split_block(f.end(top), f.derived_name(header, ".peel.next"));
    let entry = f.split_block(f.end(bottom), f.derived_name(preheader, ".peel.newph"));
    let mut previous: Option<ValueMap> = None;
    for _ in 0..rounds {
        let map = cycle.copy_round(f, Some(bottom), ".peel", |f, phi| match &previous {
            Some(previous) => previous.get(f.value_on_edge(phi.into(), latch, header)),
            None => f.value_on_edge(phi.into(), entry, header),
        });
        copies::copy_exits(f, &edges, &map);
        f.replace_operand(f.end(top), bottom, map.block(header));
        let end = f.end(map.block(latch));
        f.replace_operand(end, map.block(header), bottom);
        f.body.set_attachment(end, MdKind::LOOP, None);
        top = bottom;
        bottom = f.split_block(f.end(top), f.derived_name(header, ".peel.next"));
        previous = Some(map);
    }
    let last = previous.expect("a round is peeled");
    let starts: List<_> =
        f.phis(header).map(|phi| (phi, last.get(f.value_on_edge(phi.into(), latch, header)))).collect();
    for (phi, start) in starts {
        f.body.set_operand(phi, f.incoming_index(phi, entry).expect("the loop is entered"), start);
    }
    note_peeled(f, latch, rounds);
}

/// For a loop that only its latch leaves, when a counter that goes up by one equals a bound. The operand of `holder` is
/// its count.
pub(super) fn last_round(f: &mut Func, cycle: &Cycle, holder: Inst) {
    let (header, latch, preheader) = (cycle.header, cycle.latch, cycle.preheader(f));
    let (exit, count) = (cycle.exit_edges(f)[0].1, f.operand(holder, 0));
    f.body.erase(holder);
    let top = f.split_edges(&[latch], exit, f.derived_name(exit, ".peel.begin"));
    f.body.place_block(top, f.next_block(latch));
    let bottom = f.split_block(f.end(top), f.derived_name(exit, ".peel.next"));
    let mut ways_in = List::new();
    if !f.is_int(count, |count| !count.is_zero()) {
        let entry = f.split_block(f.end(preheader), f.derived_name(preheader, ".split"));
        let jump = f.end(preheader);
        let goes_round = f.before(jump).icmp(Ne, count, 0);
        f.emit(Op::Br, Type::VOID, &[goes_round, entry.into(), top.into()]);
        f.body.erase(jump);
        ways_in.push((entry, preheader));
    }
    ways_in.insert(0, (latch, latch));
    let mut starts = ValueMap::default();
    for phi in f.phi_list(header) {
        let incoming: List<_> =
            ways_in.iter().map(|&(edge, from)| (f.value_on_edge(phi.into(), edge, header), from)).collect();
        let start = f.phi(top, f[phi].ty, incoming);
        f.body.place(start, Position::Before(f.end(top)));
        starts.insert(phi, start);
    }
    let map = cycle.copy_round(f, Some(bottom), ".peel", |_, phi| starts.get(phi));
    f.replace_operand(f.end(top), bottom, map.block(header));
    let end = f.end(map.block(latch));
    f.body.set_operands(end, &[f.operand(end, 0), bottom.into(), bottom.into()]);
    f.body.set_attachment(end, MdKind::LOOP, None);
    f.split_block(f.end(bottom), f.derived_name(exit, ".peel.next"));
    for phi in f.phi_list(exit) {
        f.replace(phi, map.get(f.operand(phi, 0)));
    }
    let (test, end) = (f.operand(f.end(latch), 0).as_inst().expect("the latch compares"), f.end(cycle.preheader(f)));
    let bound = f.operand(test, 1);
    let earlier = f.before(end).binary(Sub, bound, 1);
    f.body.set_operand(test, 1, earlier);
    f.body[test].flags = Flags::empty();
    note_peeled(f, latch, 1);
}
