//! `instcombine`: rewrites small groups of instructions into fewer, or into a canonical form that other rules expect.
//!
//! Plain identities are in the table that `crate::rules` applies. Those here need ranges, known bits or a search. Each
//! is a function from an instruction to its replacement, which it builds just before the instruction. It
//! returns the instruction itself if it changed that in place, and `None`, having changed nothing, if it does not
//! apply. No rule may undo another.

mod arithmetic;
mod bitwise;
mod calls;
mod casts;
mod choices;
mod compare;
mod compare_constant;
mod demanded;
mod equalities;
mod float;
mod freeze;
mod library;
mod memory;
mod overflow;
mod shifts;
mod shuffles;
mod vectors;

use crate::ir::worklist::Worklist;
use crate::prelude::*;
use crate::rules;
use crate::simplify::{MAX_FOLDED_WIDTH, fold_constants, simplify};

const COMBINED: Stat = Stat("instcombine", "Number of insts combined");
const DEAD: Stat = Stat("instcombine", "Number of dead inst eliminated");
/// The rewrites allowed for each instruction of a function, which ends a cycle of rules if one ever slips in.
const FUEL_PER_INSTRUCTION: usize = 32;
/// How many users of a changed value are looked at again.
const MAX_REVISITS: usize = 256;
/// How many blocks down one instruction moves. Each that moves frees its operands to follow, all along a chain.
const MAX_SINKINGS: u8 = 2;

/// Queues values that lost a use, and the one user that each may have left.
fn release(f: &Func, worklist: &mut Worklist, values: &[Value]) {
    for inst in values.iter().filter_map(|value| value.as_inst()) {
        worklist.extend(f, f.single_use(inst).map(|used| used.user).into_iter().chain([inst]));
    }
}

pub(crate) fn run(f: &mut Func) {
    let cfg = Cfg::new(f);
    empty_unreachable_blocks(f, &cfg);
    let mut worklist = Worklist::default();
    worklist.extend(f, cfg.reverse_postorder().iter().rev().flat_map(|&block| f.insts_reversed(block)));
    let mut fuel = FUEL_PER_INSTRUCTION * worklist.len();
    let mut sinkings = SideTable::<Inst, u8>::new();
    f.refresh_memo();
    while let Some(inst) = worklist.pop().filter(|_| fuel > 0) {
        if !f.block_of(inst).is_some_and(|block| cfg.is_reachable(block)) {
            continue;
        }
        let (operands, first_new) = (f.operand_list(inst), f.inst_count());
        if f.is_dead(inst) {
            f.body.erase(inst);
            release(f, &mut worklist, &operands);
            f.count(DEAD);
            continue;
        }
        let result = visit(f.before(inst), inst)
            .or_else(|| (sinkings[inst] < MAX_SINKINGS).then(|| sink(f, inst))?.inspect(|_| sinkings[inst] += 1));
        let new = (first_new..f.inst_count()).map(Inst::new);
        let Some(value) = result else {
            f.erase_if_dead(new.map(Value::from));
            continue;
        };
        worklist.extend(f, f.users(inst).take(MAX_REVISITS));
        if value != inst.into() {
            if value.as_inst().is_some_and(|new| new.index() >= first_new) && f.name(value).is_empty() {
                f.body.take_name(value, inst);
            }
            f.body.replace_all_uses(inst, value);
        }
        release(f, &mut worklist, &operands);
        worklist.extend(f, [inst].into_iter().chain(new.rev()));
        f.refresh_memo();
        f.count(COMBINED);
        fuel -= 1;
        // A user's compilation goes on with what there is, which is right if not the simplest.
        assert!(fuel > 0 || !cfg!(any(test, debug_assertions)), "two rules undo each other at {:?}", f[inst].op);
    }
}

/// Unreachable code may use its own results, which rules could chase for ever.
fn empty_unreachable_blocks(f: &mut Func, cfg: &Cfg) {
    let dead = f.blocks().filter(|&block| !cfg.is_reachable(block)).flat_map(|block| f.insts_reversed(block));
    let is_plain =
        |&inst: &Inst| !f[inst].op.is_terminator() && !f[inst].op.is_exception_pad() && f[inst].ty != Type::TOKEN;
    dead.filter(is_plain).collect::<Vec<_>>().into_iter().for_each(|inst| f.discard(inst));
}

fn visit(f: &mut Func, inst: Inst) -> Option<Value> {
    fold_constant_addresses(f, inst);
    if !f.is_unused(inst)
        && !f.is_must_tail(inst)
        && let Some(value) = simplify(f, inst)
    {
        return Some(value);
    }
    if f.width(inst).max(f.operands(inst).first().map_or(0, |&first| f.width(first))) > MAX_FOLDED_WIDTH {
        return None;
    }
    if let Some(value) = order_operands(f, inst).or_else(|| rules::apply(f, inst, rules::Kind::Rewrite)) {
        return Some(value);
    }
    let specific = match f[inst].op {
        Op::Binary(op) if op.is_float() => float::binary(f, inst, op),
        Op::Binary(op) => integer_binary(f, inst, op),
        Op::FNeg => float::negation(f, inst),
        Op::Cast(op) => casts::visit(f, inst, op),
        Op::ICmp(predicate) => compare::visit(f, inst, predicate),
        Op::FCmp(predicate) => float::compare(f, inst, predicate),
        Op::Select => choices::select(f, inst),
        Op::Phi => choices::phi(f, inst),
        Op::Br | Op::Switch => choices::branch(f, inst),
        Op::Alloca { .. } | Op::Load(_) | Op::Store(_) | Op::Gep(_) => memory::visit(f, inst),
        Op::Call(_) | Op::Invoke(_) => calls::visit(f, inst),
        Op::Freeze => freeze::visit(f, inst),
        _ => vectors::visit(f, inst),
    };
    specific.or_else(|| choices::push_into_choices(f, inst)).or_else(|| shuffles::operation_of_shuffles(f, inst))
}

fn integer_binary(f: &mut Func, inst: Inst, op: BinaryOp) -> Option<Value> {
    let (a, b) = (f.operand(inst, 0), f.operand(inst, 1));
    let specific = arithmetic::associate(f, inst, op, a, b).or_else(|| demanded::visit(f, inst)).or_else(|| match op {
        And | Or | Xor => bitwise::visit(f, inst, op, a, b),
        Shl | LShr | AShr => shifts::visit(f, inst, op, a, b),
        _ => arithmetic::visit(f, inst, op, a, b),
    });
    specific.or_else(|| arithmetic::factor(f, op, a, b)).or_else(|| infer_flags(f, inst, op, a, b))
}

fn infer_flags(f: &mut Func, inst: Inst, op: BinaryOp, a: Value, b: Value) -> Option<Value> {
    let proven = match op {
        _ if f.has(inst, op.allowed_flags()) => return None,
        Add | Sub | Mul | Shl => f.provable_wrap_flags(op, a, b),
        Or if f.are_disjoint(a, b) => Flags::DISJOINT,
        LShr | AShr if f.has_zeros(a, &Int::low_bits(f.width(a), f.shift_amount(b)?)) => Flags::EXACT,
        _ => return None,
    };
    add_flags(f, inst, proven)
}

/// Gives an instruction flags, if it lacks any of them.
fn add_flags(f: &mut Func, inst: Inst, flags: Flags) -> Option<Value> {
    (!f.has(inst, flags)).then(|| {
        f.body[inst].flags |= flags;
        inst.into()
    })
}

/// Changes one operand in place.
fn with_operand(f: &mut Func, inst: Inst, index: usize, value: Value) -> Option<Value> {
    f.substitute_operand(inst, index, value);
    Some(inst.into())
}

/// Erases an instruction that has no value.
fn erased(f: &mut Func, inst: Inst) -> Option<Value> {
    f.discard(inst);
    Some(inst.into())
}

/// Of two operands that commute, the one of lower rank goes to the right.
fn rank(f: &Func, value: Value) -> u8 {
    match f.shape(value) {
        _ if value.as_const().is_some() => 0,
        Shape::Cast(..) | Shape::FNeg(_) => 1,
        _ if f.not_of(value).or(f.neg_of(value)).is_some() => 1,
        _ => 2,
    }
}

fn order_operands(f: &mut Func, inst: Inst) -> Option<Value> {
    let first = usize::from(f[inst].op.call().is_some());
    let &[a, b] = f.operands(inst).get(first..first + 2)? else { return None };
    f.body[inst].op = match f[inst].op {
        Op::Call(_) if a.as_const().is_none() || b.as_const().is_some() => return None,
        _ if rank(f, a) >= rank(f, b) => return None,
        Op::ICmp(predicate) => Op::ICmp(predicate.swapped()),
        Op::FCmp(predicate) => Op::FCmp(predicate.swapped()),
        op @ Op::Binary(binary) if binary.is_commutative() => op,
        op if f.intrinsic(inst).is_some_and(crate::passes::numbering::is_commutative) => op,
        _ => return None,
    };
    f.substitute_operand(inst, first, b);
    with_operand(f, inst, first + 1, a)
}

fn fold_constant_addresses(f: &mut Func, inst: Inst) {
    for index in 0..f.operands(inst).len() {
        let operand = f.operand(inst, index);
        if let Some(ConstantKind::Expr(expr)) = operand.as_const().map(|constant| f.ctx().constant(constant))
            && expr.inrange.is_none()
        {
            let (op, flags, operands) =
                (expr.op, expr.flags, expr.operands.iter().map(|&part| part.into()).collect::<List<_>>());
            let folded = fold_constants(f, op, flags, f.ty(operand), &operands);
            if let Some(folded) = folded.filter(|&folded| folded != operand) {
                f.body.set_operand(inst, index, folded);
                f.refresh_memo();
            }
        }
    }
}

/// Moves a pure instruction into the one successor that uses it.
fn sink(f: &mut Func, inst: Inst) -> Option<Value> {
    let (block, target) = (f.parent(inst), f.use_block(f.uses(inst).next()?));
    let is_only_user = target != block
        && f.evident_single_predecessor(target) == Some(block)
        && f.uses(inst).all(|used| f.use_block(used) == target);
    let first = (is_only_user && f.is_pure(inst) && !f.has_side_effects(inst)).then(|| f.insertion_point(target))??;
    f.body.place(inst, Position::Before(first));
    Some(inst.into())
}
