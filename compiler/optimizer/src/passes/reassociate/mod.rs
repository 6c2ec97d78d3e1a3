//! `reassociate`: reorders trees of one associative operator so that constants meet and early values combine first.
//!
//! Subtractions become sums of negations and shifts become products, where that lets a tree grow. Each tree is then
//! taken apart into its leaves, which are sorted by rank, cancelled, factored, and put together as a chain. Floats take
//! part if they have `reassoc` and `nsz`.

mod factors;
mod negations;
mod pairs;
mod tree;

use std::collections::VecDeque;

use pairs::Pairs;
use tree::Tree;

use crate::prelude::*;
use crate::simplify::{MAX_FOLDED_WIDTH, fold_constants};

const CHANGED: Stat = Stat("reassociate", "Number of insts reassociated");
/// How many second looks a block's instructions get on average.
const FUEL_PER_INSTRUCTION: usize = 16;

/// The operators of one kind of number.
#[derive(Clone, Copy)]
struct Operators {
    add: BinaryOp,
    sub: BinaryOp,
    mul: BinaryOp,
}

impl Operators {
    fn of(f: &Func, value: impl Into<Value>) -> Operators {
        if f.width(value) > 0 {
            Operators { add: Add, sub: Sub, mul: Mul }
        } else {
            Operators { add: FAdd, sub: FSub, mul: FMul }
        }
    }
}

/// Whether an instruction may change places with its neighbours in a tree.
fn is_loose(f: &Func, value: Value) -> bool {
    f.width(value) > 0 || f.has(value, Flags::REASSOC | Flags::NSZ)
}

/// The instruction, if a value can be an inner node of a tree of this operator.
fn as_node(f: &Func, value: Value, op: BinaryOp) -> Option<Inst> {
    value.as_inst().filter(|&inst| f[inst].op == Op::Binary(op) && f.has_one_use(inst) && is_loose(f, value))
}

fn only_user(f: &Func, inst: Inst) -> Option<Inst> {
    f.single_use(inst).map(|used| used.user)
}

/// A small whole number as a constant of the same type as `model`.
fn number(f: &mut Func, model: impl Into<Value>, number: i32) -> Value {
    let ty = f.ty(model);
    match f.ctx().float_kind(f.ctx().scalar_type(ty)) {
        Some(kind) => f.constant(ty, Float::from_f64(kind, number.into())),
        None => f.constant(ty, i64::from(number)),
    }
}

/// Adds an instruction before `place`, with its fast-math flags, even if the operands are constants.
fn emit(f: &mut Func, place: Inst, op: BinaryOp, a: Value, b: Value) -> Inst {
    let ty = f.ty(a);
    let inst = f.before(place).emit(Op::Binary(op), ty, &[a, b]);
    f.body[inst].flags = f[place].flags & Flags::FAST;
    inst
}

#[derive(Default)]
struct Pass {
    /// How late each instruction's value is known, or zero if that has not been worked out.
    ranks: SideTable<Inst, u64>,
    /// The instructions to look at again, each once.
    again: VecDeque<Inst>,
    is_queued: SideTable<Inst, bool>,
    pairs: Option<Pairs>,
}

pub(crate) fn run(f: &mut Func) {
    let (mut pass, cfg) = (Pass::default(), f.cfg());
    for (position, &block) in cfg.reverse_postorder().iter().enumerate() {
        let mut rank = (position as u64 + 1) << 32;
        for inst in f.insts(block) {
            if f[inst].op.is_phi() || f.touches_memory(inst) || !f.is_speculatable(inst) {
                rank += 1;
                pass.ranks[inst] = rank;
            } else {
                pass.derive_rank(f, inst);
            }
        }
    }
    for &block in cfg.reverse_postorder() {
        let insts: Vec<Inst> = f.insts(block).collect();
        let mut fuel = FUEL_PER_INSTRUCTION * insts.len();
        for inst in insts {
            pass.visit(f, inst);
        }
        pass.erase_dead_queued(f);
        while let Some(inst) = pass.again.pop_front() {
            pass.is_queued[inst] = false;
            if fuel > 0 && f.block_of(inst).is_some_and(|home| cfg.is_reachable(home)) {
                fuel -= 1;
                pass.visit(f, inst);
            }
        }
    }
}

impl Pass {
    /// Constants come first, then parameters, then instructions by block and depth.
    fn rank(&self, value: Value) -> u64 {
        match value {
            Value::Inst(inst) => self.ranks[inst],
            Value::Arg(index) => 3 + u64::from(index),
            _ => 0,
        }
    }

    /// A value and its negation rank alike, so that they meet.
    fn derive_rank(&mut self, f: &Func, inst: Inst) {
        let is_inverse = negations::negated(f, inst.into()).is_some() || f.not_of(inst.into()).is_some();
        let latest = f.operands(inst).iter().map(|&operand| self.rank(operand)).max().unwrap_or(0);
        self.ranks[inst] = latest + u64::from(!is_inverse);
    }

    /// Ranks a new instruction, and has it looked at.
    fn adopt(&mut self, f: &Func, inst: Inst) -> Value {
        self.derive_rank(f, inst);
        self.queue(inst);
        inst.into()
    }

    fn queue(&mut self, inst: Inst) {
        if !std::mem::replace(&mut self.is_queued[inst], true) {
            self.again.push_back(inst);
        }
    }

    /// Dead users would keep the nodes of a tree from having one use.
    fn erase_dead_queued(&mut self, f: &mut Func) {
        f.erase_if_dead(self.again.iter().map(|&inst| inst.into()));
    }

    /// Erases a dead instruction, and has the trees of its operands looked at again.
    fn erase(&mut self, f: &mut Func, inst: Inst) {
        let operands = f.operand_list(inst);
        f.body.erase(inst);
        for operand in operands.into_iter().filter_map(Value::as_inst) {
            self.queue(operand);
        }
    }

    /// Puts a new instruction in the place of one that computes the same.
    fn supersede(&mut self, f: &mut Func, old: Inst, new: Inst) -> Inst {
        f.body.take_name(new, old);
        f.body.replace_all_uses(old, new);
        f.body.erase(old);
        self.derive_rank(f, new);
        new
    }

    fn visit(&mut self, f: &mut Func, mut inst: Inst) {
        if !f.is_live(inst) {
            return;
        } else if f.is_dead(inst) {
            return self.erase(f, inst);
        } else if !matches!(f[inst].op, Op::Binary(_) | Op::FNeg) || f.width(inst) > MAX_FOLDED_WIDTH {
            return;
        }
        inst = self.shift_to_product(f, inst).unwrap_or(inst);
        if let Shape::Binary(op, a, b) = f.shape(inst)
            && op.is_commutative()
            && b.as_const().is_none()
            && (a.as_const().is_some() || self.rank(b) < self.rank(a))
        {
            f.body.set_operands(inst, &[b, a]);
        }
        inst = self.without_negative_constants(f, inst).unwrap_or(inst);
        // The order of conditions says which is likelier to decide.
        if !is_loose(f, inst.into()) || f.width(inst) == 1 {
            return;
        }
        inst = self.disjoint_or_to_sum(f, inst).or_else(|| self.without_subtraction(f, inst)).unwrap_or(inst);
        let Op::Binary(op @ (Add | Mul | And | Or | Xor | FAdd | FMul)) = f[inst].op else { return };
        match only_user(f, inst) {
            // Only the root of a tree is worked on.
            Some(user) if f[user].op == f[inst].op => {
                if f.parent(user) == f.parent(inst) {
                    self.queue(user);
                }
            }
            Some(user) if matches!((op, f[user].op), (Add, Op::Binary(Sub)) | (FAdd, Op::Binary(FSub))) => {}
            _ => self.reorder(f, inst, op),
        }
    }

    /// `x << C` is `x * (1 << C)`, which is of use next to a product or in a sum.
    fn shift_to_product(&mut self, f: &mut Func, inst: Inst) -> Option<Inst> {
        let (x, count) = f.shifted(inst.into(), Shl).filter(|_| !f.is_vector(inst))?;
        let feeds_tree =
            only_user(f, inst).is_some_and(|user| [Mul, Add].iter().any(|&op| as_node(f, user.into(), op).is_some()));
        if !feeds_tree && as_node(f, x, Mul).is_none() {
            return None;
        }
        let factor = f.constant_like(x, Int::one(f.width(x)).shl(count));
        let product = emit(f, inst, Mul, x, factor);
        let keeps_sign = f.has(inst, Flags::NUW) || count + 1 < f.width(x);
        f.body[product].flags = f[inst].flags & if keeps_sign { Flags::NUW | Flags::NSW } else { Flags::NUW };
        Some(self.supersede(f, inst, product))
    }

    /// `a | b` with no common bits is `a + b`, which is of use next to arithmetic.
    fn disjoint_or_to_sum(&mut self, f: &mut Func, inst: Inst) -> Option<Inst> {
        let (a, b) = f.operands_of(inst.into(), Or)?;
        let is_arithmetic = |value| [Add, Sub, Mul, Shl].iter().any(|&op| as_node(f, value, op).is_some());
        let is_of_use =
            is_arithmetic(a) || is_arithmetic(b) || only_user(f, inst).is_some_and(|user| is_arithmetic(user.into()));
        if !is_of_use || assembles_loads(f, inst.into(), 8) || !(f.has(inst, Flags::DISJOINT) || f.are_disjoint(a, b)) {
            return None;
        }
        let sum = emit(f, inst, Add, a, b);
        f.body[sum].flags = Flags::NUW | Flags::NSW;
        Some(self.supersede(f, inst, sum))
    }

    fn reorder(&mut self, f: &mut Func, root: Inst, op: BinaryOp) {
        let tree = Tree::take_apart(self, f, root, op);
        let mut leaves = tree.leaves.clone();
        self.sort(&mut leaves);
        self.simplify_leaves(f, root, op, &mut leaves);
        if let [only] = leaves[..] {
            f.body.replace_all_uses(root, only);
            return self.queue(root);
        }
        // A product that is added keeps its negation outermost, where it can become a subtraction.
        let operators = Operators::of(f, root);
        let is_added =
            op == operators.mul && only_user(f, root).is_some_and(|user| f[user].op == Op::Binary(operators.add));
        if is_added && !f.is_vector(root) && leaves.last() == Some(&number(f, root, -1)) {
            leaves.rotate_right(1);
        }
        self.put_common_pair_last(f, op, &mut leaves);
        if leaves.len() < tree.leaves.len() {
            // New products are nodes only once the tree uses them.
            self.queue(root);
        }
        if tree.rebuild(self, f, &leaves, false) {
            f.count(CHANGED);
        }
    }

    fn sort(&self, leaves: &mut [Value]) {
        leaves.sort_by_key(|&leaf| std::cmp::Reverse(self.rank(leaf)));
    }

    /// Leaves as few of the sorted leaves as it can, and at least one.
    fn simplify_leaves(&mut self, f: &mut Func, root: Inst, op: BinaryOp, leaves: &mut Vec<Value>) {
        loop {
            fold_trailing_constants(f, op, leaves);
            let before = leaves.len();
            match op {
                _ if before == 1 => return,
                Add | FAdd => self.simplify_sum(f, root, leaves),
                Mul | FMul => self.gather_powers(f, root, leaves),
                _ => simplify_bitwise(f, op, leaves),
            }
            if leaves.len() == before {
                return;
            }
        }
    }
}

/// Whether a value is made of shifted and extended loads, which may be the parts of one wider load.
fn assembles_loads(f: &Func, value: Value, depth: u32) -> bool {
    match f.shape(value) {
        _ if depth == 0 => false,
        Shape::Binary(Or, a, b) => assembles_loads(f, b, depth - 1) && assembles_loads(f, a, depth - 1),
        Shape::Binary(Shl, a, _) | Shape::Cast(ZExt, a) => assembles_loads(f, a, depth - 1),
        _ => matches!(f.op(value), Some(Op::Load(_))),
    }
}

fn fold_trailing_constants(f: &mut Func, op: BinaryOp, leaves: &mut Vec<Value>) {
    while let [.., a, b] = leaves[..]
        && let Some(folded) = fold_constants(f, Op::Binary(op), Flags::empty(), f.ty(a), &[a, b])
    {
        leaves.truncate(leaves.len() - 2);
        leaves.push(folded);
    }
    let [_, .., last @ Value::Const(_)] = leaves[..] else { return };
    let (identity, absorbing) = match op {
        And => (-1, Some(0)),
        Or => (0, Some(-1)),
        Mul => (1, Some(0)),
        FMul => (1, None),
        _ => (0, None),
    };
    let is_identity = if op == FAdd {
        f.is_float(last, |zero| zero.is_zero() && zero.is_negative())
    } else {
        last == number(f, last, identity)
    };
    if is_identity {
        leaves.pop();
    } else if absorbing.is_some_and(|absorbing| last == number(f, last, absorbing)) {
        *leaves = vec![last];
    }
}

/// `x & x` is `x`, `x ^ x` cancels, and `x & ~x` decides all.
fn simplify_bitwise(f: &mut Func, op: BinaryOp, leaves: &mut Vec<Value>) {
    let model = leaves[0];
    if op != Xor && leaves.iter().any(|&leaf| f.not_of(leaf).is_some_and(|inverse| leaves.contains(&inverse))) {
        *leaves = vec![number(f, model, if op == And { 0 } else { -1 })];
        return;
    }
    let mut kept = Vec::new();
    for &leaf in leaves.iter() {
        match kept.iter().position(|&other| other == leaf) {
            Some(twin) if op == Xor => _ = kept.remove(twin),
            Some(_) => {}
            None => kept.push(leaf),
        }
    }
    if kept.is_empty() {
        kept.push(number(f, model, 0));
    }
    *leaves = kept;
}
