//! `loop-unroll-full`: replaces a small innermost loop whose last round is known by a copy for each round.

use crate::analysis::evolution::Evolution;
use crate::analysis::loops::Loops;
use crate::ir::clone::ValueMap;
use crate::prelude::*;

const UNROLLED: Stat = Stat("loop-unroll", "Number of loops completely unrolled");
/// How many levels of a nest can go, one after the other.
const MAX_LEVELS: usize = 3;

/// The options of `loop-unroll-full`.
pub(crate) struct Options {
    /// The greatest size of an unrolled loop.
    threshold: u64,
}

impl Options {
    pub(crate) fn new(settings: &Settings) -> Options {
        Options { threshold: settings.unroll_threshold }
    }
}

impl Tunable for Options {
    fn set(&mut self, parameter: Parameter) -> Option<()> {
        match parameter.name {
            "threshold" => self.threshold = parameter.value()?,

            _ => return None,
        }
        Some(())
    }
}

impl FunctionPass for Options {
    fn run(&self, f: &mut Func) {
        run(f, self);
    }
}

fn run(f: &mut Func, options: &Options) {
    for _ in 0..MAX_LEVELS {
        let (dominators, loops) = super::canonical::prepare(f);
        let first_copy = f.block_count();
        if loops.ids().filter(|&id| unroll(f, &dominators, &loops, id, options).is_some()).count() == 0 {
            break;
        }
        f.remove_unreachable_blocks();
        // Folding the counter of each copy decides its branches.
        for block in f.cfg().reverse_postorder().iter().copied().filter(|block| block.index() >= first_copy) {
            for inst in f.insts(block).collect::<Vec<_>>() {
                if let Some(value) = crate::simplify::simplify(f, inst).filter(|_| f.is_removable(inst)) {
                    f.replace(inst, value);
                }
            }
            f.fold_terminator(block);
        }
        f.remove_unreachable_blocks();
        f.merge_chains();
        crate::passes::cleanup::dce(f);
    }
}

fn unroll(f: &mut Func, dominators: &DominatorTree, loops: &Loops, id: usize, options: &Options) -> Option<()> {
    let (header, blocks) = (loops.all[id].header, &loops.all[id].blocks);
    let evolution = Evolution::new(f, loops, id).filter(|_| loops.all[id].is_innermost)?;
    let (last, (exiting, exit)) = evolution.last_round(f, loops, id, dominators)?;
    let insts = loops.insts(f, id);
    // The counter, its test and the branch vanish from each copy.
    let size = insts
        .iter()
        .map(|&inst| if f[inst].op.call().is_some() { 4 } else { u64::from(f[inst].op != Op::Phi) })
        .sum::<u64>()
        .saturating_sub(3)
        .max(1);
    let copyable =
        insts.iter().all(|&inst| f.is_duplicable(inst)) && !blocks.iter().any(|&block| f.is_address_taken(block));
    let wanted = !loops.has_hint(f, id, "llvm.loop.unroll.disable") && !f.is_marked(AttrKind::OptSize);
    (copyable && wanted && size.checked_mul(last.checked_add(1)?)? <= options.threshold).then_some(())?;

    let edges = loops.exit_edges(f, id);
    let (mut entry, mut previous, mut ends) = (evolution.preheader, ValueMap::default(), Vec::new());
    let mut stale_header = header;
    for round in 0..=last {
        let (mut map, from) = (ValueMap::default(), if round == 0 { evolution.preheader } else { evolution.latch });
        f.phis(header).for_each(|phi| map.insert(phi, previous.get(f.value_on_edge(phi.into(), from, header))));
        f.copy_blocks(blocks, Some(header), &mut map, &format!(".{round}"));
        f.replace_operand(f.end(entry), stale_header, map.block(header));
        for &(from, to) in &edges {
            for phi in f.phi_list(to) {
                let value = map.get(f.incoming_from(phi, from)?);
                f.body.push_operands(phi, &[value, map.get(from)]);
            }
        }
        (entry, stale_header) = (map.block(evolution.latch), map.block(header));
        f.body.set_attachment(f.end(entry), MdKind::LOOP, None);
        ends.push(map.block(exiting));
        previous = map;
    }
    // The old blocks go with the unreachable ones, and so does the edge back from the last copy.
    for (round, block) in (0..).zip(ends) {
        let (_, leaves_if) = f.edge_condition(block, exit)?;
        f.body.set_operand(f.end(block), 0, Constant::bool((round == last) == leaves_if).into());
    }
    f.forget_edge(evolution.preheader, header);
    f.count(UNROLLED);
    Some(())
}
