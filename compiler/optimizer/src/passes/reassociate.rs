//! `reassociate`: reorders trees of one associative operator so that constants meet and early values combine first.

use crate::prelude::*;

const CHANGED: Stat = Stat("reassociate", "Number of insts reassociated");
const MAX_LEAVES: usize = 64;

/// How late a value is known: constants first, then parameters, then instructions by block and depth.
struct Ranks(SideTable<Inst, u64>);

impl Ranks {
    fn of(&self, value: Value) -> u64 {
        match value {
            Value::Inst(inst) => self.0[inst],
            Value::Arg(index) => 3 + u64::from(index),
            _ => 0,
        }
    }

    fn derive(&mut self, f: &Func, inst: Inst) {
        self.0[inst] = f.operands(inst).iter().map(|&operand| self.of(operand)).max().unwrap_or(0) + 1;
    }
}

/// An operand of a tree, and for a sum whether it is subtracted.
type Leaf = (Value, bool);

pub(crate) fn run(f: &mut Func) {
    let mut ranks = Ranks(SideTable::new());
    for (position, &block) in f.cfg().reverse_postorder().iter().enumerate() {
        for (index, inst) in f.insts(block).enumerate().collect::<Vec<_>>() {
            match f.is_pure(inst) {
                _ if !f.is_live(inst) => continue,
                true => ranks.derive(f, inst),
                false => ranks.0[inst] = ((position as u64 + 1) << 32) + index as u64,
            }
            if let Some(op) = tree_operator(f, inst.into()).filter(|&op| !is_inner_node(f, inst.into(), op)) {
                rebuild(f, &mut ranks, inst, op);
            }
        }
    }
}

/// The operator of the tree that a value can be a node of. A subtraction belongs to a sum.
fn tree_operator(f: &Func, value: Value) -> Option<BinaryOp> {
    match f.shape(value) {
        _ if f.width(value) < 2 => None,
        Shape::Binary(Sub, ..) => Some(Add),
        Shape::Binary(op @ (Add | Mul | And | Or | Xor), ..) => Some(op),
        _ => None,
    }
}

fn is_inner_node(f: &Func, value: Value, op: BinaryOp) -> bool {
    let user = f.single_use(value).map(|used| used.user.into());
    tree_operator(f, value) == Some(op)
        && user.is_some_and(|user| tree_operator(f, user) == Some(op) && f.home(user) == f.home(value))
}

/// The leaves of a tree from left to right, and whether it is already a chain with them in that order.
fn leaves(f: &Func, root: Inst, op: BinaryOp) -> (Vec<Leaf>, bool) {
    let (mut leaves, mut pending, mut is_chain) = (Vec::new(), vec![(root.into(), false)], true);
    while let Some((value, negated)) = pending.pop() {
        let expands =
            value == root.into() || (is_inner_node(f, value, op) && leaves.len() + pending.len() < MAX_LEAVES);
        match f.shape(value) {
            Shape::Binary(inner, a, b) if expands => {
                is_chain &= leaves.is_empty();
                pending.extend([(b, negated != (inner == Sub)), (a, negated)]);
            }
            _ => leaves.push((value, negated)),
        }
    }
    (leaves, is_chain)
}

fn rebuild(f: &mut Func, ranks: &mut Ranks, root: Inst, op: BinaryOp) {
    let (before, is_chain) = leaves(f, root, op);
    let identity = f.constant_like(root, if op == And { -1 } else { i64::from(op == Mul) });
    let mut constant = identity;
    let mut sorted: Vec<Leaf> = Vec::new();
    f.before(root);
    for &(value, negated) in &before {
        // x - x and x ^ x cancel, and x & x is x.
        let twin = sorted.iter().position(|&leaf| leaf == (value, negated != (op == Add))).filter(|_| op != Mul);
        match twin {
            _ if f.is_immediate(value) => constant = f.binary(if negated { Sub } else { op }, constant, value),
            Some(twin) if matches!(op, Add | Xor) => _ = sorted.remove(twin),
            Some(_) => {}
            None => sorted.push((value, negated)),
        }
    }
    sorted.sort_by_key(|leaf| ranks.of(leaf.0));
    sorted.extend((constant != identity || sorted.iter().all(|leaf| leaf.1)).then_some((constant, false)));
    // A chain has to begin with something to subtract from.
    let first = sorted.iter().position(|leaf| !leaf.1).unwrap_or(0);
    sorted[..=first].rotate_right(1);
    let same_tail = sorted.len() == before.len() && sorted[2.min(sorted.len())..] == before[2..];
    if is_chain && same_tail {
        return;
    }
    let mut value = sorted[0].0;
    for &(leaf, negated) in &sorted[1..] {
        value = f.binary(if negated { Sub } else { op }, value, leaf);
        value.as_inst().into_iter().for_each(|inst| ranks.derive(f, inst));
    }
    if sorted.len() > 1 {
        f.body.take_name(value, root);
    }
    f.body.replace_all_uses(root, value);
    f.erase_with_operands(root);
    f.count(CHANGED);
}
