//! `lower-switch`: turns each `switch` into a balanced tree of comparisons.

use crate::prelude::*;

const LOWERED: Stat = Stat("lower-switch", "Number of switches lowered");

/// Neighbouring cases with one target.
struct Run {
    low: Int,
    high: Int,
    target: Block,
}

struct Tree {
    /// The block that ends in the switch.
    origin: Block,
    value: Value,
    default: Block,
    switch: Inst,
}

pub(crate) fn run(f: &mut Func) {
    let switches: Vec<Inst> = f.blocks().map(|block| f.end(block)).filter(|&end| f[end].op == Op::Switch).collect();
    for switch in switches {
        lower(f, switch);
        f.count(LOWERED);
    }
}

fn lower(f: &mut Func, switch: Inst) {
    let default = f.operand(switch, 1).as_block().expect("a switch has a default");
    let tree = Tree { origin: f.parent(switch), value: f.operand(switch, 0), default, switch };
    let mut cases: Vec<(Int, Block)> = f
        .cases(switch)
        .filter(|case| case.1 != default)
        .map(|(case, target)| (f.int(case.into()).expect("a case is an integer"), target))
        .collect();
    cases.sort_by(|a, b| a.0.scmp(&b.0));
    let mut runs: Vec<Run> = Vec::new();
    for (case, target) in cases {
        match runs.last_mut() {
            Some(run) if run.target == target && case.sub(&run.high).is_one() => run.high = case,
            _ => runs.push(Run { low: case.clone(), high: case, target }),
        }
    }
    let width = f.width(tree.value);
    let root =
        if runs.is_empty() { default } else { tree.node(f, &runs, &Int::signed_min(width), &Int::signed_max(width)) };
    tree.branch(f, tree.origin, &[root.into()]);
    for target in f.targets(switch).collect::<Vec<_>>() {
        f.forget_edge(tree.origin, target);
    }
    f.body.erase(switch);
}

impl Tree {
    /// The block that picks among some runs, for a value that is known to lie from `low` to `high`.
    fn node(&self, f: &mut Func, runs: &[Run], low: &Int, high: &Int) -> Block {
        if let [run] = runs {
            return self.leaf(f, run, low, high);
        }
        let (below, above) = runs.split_at(runs.len() / 2);
        let pivot = &above[0].low;
        let left = self.node(f, below, low, &pivot.sub(&Int::one(pivot.width())));
        let right = self.node(f, above, pivot, high);
        let block = f.new_block("NodeBlock", f.next_block(self.origin));
        let is_below = self.compare(f.at_end(block), Slt, self.value, pivot);
        let is_below = f.named(is_below, "Pivot");
        self.branch(f, block, &[is_below, left.into(), right.into()]);
        block
    }

    fn leaf(&self, f: &mut Func, run: &Run, low: &Int, high: &Int) -> Block {
        if (&run.low, &run.high) == (low, high) {
            return run.target;
        }
        let block = f.new_block("LeafBlock", f.next_block(self.origin));
        f.at_end(block);
        let is_inside = if run.low == run.high {
            self.compare(f, Eq, self.value, &run.low)
        } else if run.low == *low {
            self.compare(f, Sle, self.value, &run.high)
        } else if run.high == *high {
            self.compare(f, Sge, self.value, &run.low)
        } else {
            let offset = f.simplified(Add, self.value, run.low.neg());
            if offset != self.value {
                f.named_after(offset, self.value, ".off");
            }
            self.compare(f, Ule, offset, &run.high.sub(&run.low))
        };
        let is_inside = f.named(is_inside, "SwitchLeaf");
        self.branch(f, block, &[is_inside, run.target.into(), self.default.into()]);
        block
    }

    fn compare(&self, f: &mut Func, predicate: IntPredicate, value: Value, bound: &Int) -> Value {
        let condition = f.icmp(predicate, value, bound.clone());
        if let Some(inst) = condition.as_inst() {
            f.copy_metadata(inst, self.switch, &[MdKind::DBG]);
        }
        condition
    }

    /// Ends a block with a branch, whose edges bring what those of the switch did.
    fn branch(&self, f: &mut Func, block: Block, operands: &[Value]) {
        let branch = f.at_end(block).emit(Op::Br, Type::VOID, operands);
        f.copy_metadata(branch, self.switch, &[MdKind::DBG]);
        for target in operands.iter().filter_map(|operand| operand.as_block()) {
            f.copy_edge(self.origin, block, target);
        }
    }
}
