//! The small passes over loops: `loop-instsimplify`, `loop-simplifycfg`, `no-op-loop` and `print<loops>`.

use flint_ir::print::Printer;

use super::canonical;
use crate::analysis::loops::Loops;
use crate::prelude::*;

const SIMPLIFIED: Stat = Stat("loop-instsimplify", "Number of redundant instructions simplified");
const FOLDED: Stat = Stat("loop-simplifycfg", "Number of terminators folded to unconditional branches");
/// How often the instructions are gone through, since a phi sees the end of its loop only the next time.
const MAX_ROUNDS: usize = 4;

/// Only brings loops into their canonical forms, as every loop pass does first.
pub(crate) fn no_op(f: &mut Func) {
    canonical::prepare(f);
}

/// `instsimplify` inside loops, which stay in closed form.
pub(crate) fn simplify_instructions(f: &mut Func) {
    let (_, loops) = canonical::prepare(f);
    for _ in 0..MAX_ROUNDS {
        let mut replaced = Vec::new();
        for &block in f.cfg().reverse_postorder().iter().filter(|&&block| loops.innermost(block).is_some()) {
            for inst in f.insts(block).collect::<Vec<_>>() {
                let is_in_reach = |f: &Func, value| {
                    f.home(value).and_then(|home| loops.innermost(home)).is_none_or(|id| loops.contains(id, block))
                };
                if f.is_unused(inst) {
                    replaced.extend(f.is_dead(inst).then_some(Value::from(inst)));
                } else if let Some(value) =
                    crate::simplify::simplify(f, inst).filter(|&value| value != inst.into() && is_in_reach(f, value))
                {
                    f.body.replace_all_uses(inst, value);
                    replaced.push(inst.into());
                    f.count(SIMPLIFIED);
                }
            }
        }
        if f.erase_if_dead(replaced) == 0 {
            break;
        }
    }
}

/// Folds the constant branches of loops, other than those that would end one, and merges their chains of blocks.
pub(crate) fn simplify_branches(f: &mut Func) {
    let (_, loops) = canonical::prepare(f);
    let mut has_folded = false;
    for id in loops.ids() {
        for &block in loops.all[id].blocks.iter().filter(|&&block| loops.innermost(block) == Some(id)) {
            let end = f.end(block);
            let taken = f.operands(end).first().and_then(|&condition| f.taken_target(end, condition));
            if taken.is_some_and(|target| loops.contains(id, target)) && f.fold_terminator(block) {
                has_folded = true;
                f.count(FOLDED);
            }
        }
    }
    if has_folded {
        f.remove_unreachable_blocks();
    }
    let (_, loops) = canonical::prepare(f);
    for &block in f.cfg().reverse_postorder() {
        let own = loops.innermost(block);
        if own.is_some() && f.single_predecessor(block).is_some_and(|from| loops.innermost(from) == own) {
            f.try_merge_up(block);
        }
    }
}

/// `print<loops>`
pub(crate) struct Report;

impl Tunable for Report {}

impl FunctionPass for Report {
    fn run(&self, f: &mut Func) {
        let loops = f.loops();
        let (children, mut out) = (loops.children(&f.cfg()), Printer::new(f.module));
        let name = String::from_utf8_lossy(f.module.globals[f.id].name());
        out.enter(&f.body).text(&format!("Loop info for function '{name}':\n"));
        let mut pending = children[loops.all.len()].clone();
        while let Some(id) = pending.pop() {
            describe(f, &loops, id, &mut out);
            pending.extend(children[id].iter().rev());
        }
        let text = out.take();
        f.session.log.extend(text);
    }

    fn is_report(&self) -> bool {
        true
    }
}

fn describe(f: &Func, loops: &Loops, id: usize, out: &mut Printer) {
    let header = loops.all[id].header;
    let depth = loops.around(header).count();
    out.text(&format!("{}Loop at depth {depth} containing: ", "    ".repeat(depth - 1)));
    for &block in &loops.all[id].blocks {
        out.text(if block == header { "" } else { "," }).value(block.into());
        out.text(if block == header { "<header>" } else { "" });
        out.text(if f.successors(block).any(|to| to == header) { "<latch>" } else { "" });
        out.text(if f.successors(block).any(|to| !loops.contains(id, to)) { "<exiting>" } else { "" });
    }
    out.text("\n");
}
