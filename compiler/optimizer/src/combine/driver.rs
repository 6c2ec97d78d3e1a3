//! The order in which `instcombine` looks at instructions, and when it looks again.

use super::visit;
use crate::analysis::changes::Changes;
use crate::ir::worklist::Worklist;
use crate::prelude::*;

const COMBINED: Stat = Stat("instcombine", "Number of insts combined");
const DEAD: Stat = Stat("instcombine", "Number of dead inst eliminated");
/// The rewrites allowed for each instruction of a function, which ends a cycle of rules if one ever slips in.
const FUEL_PER_INSTRUCTION: usize = 32;
/// How many users of a changed value are looked at again.
const MAX_REVISITS: usize = 256;
/// How many blocks down one instruction moves. Each that moves frees its operands to follow, all along a chain.
const MAX_SINKINGS: u8 = 2;

/// The options of `instcombine`.
#[derive(Default)]
pub(crate) struct Options {
    /// Whether it looks only at what is near a change since it last ran in this way.
    is_incremental: bool,
    /// Whether it is an error that a second run would change anything.
    verifies_fixpoint: bool,
}

impl Tunable for Options {
    fn set(&mut self, parameter: Parameter) -> Option<()> {
        match parameter.name {
            "incremental" => self.is_incremental = parameter.switch()?,
            "verify-fixpoint" => self.verifies_fixpoint = parameter.switch()?,
            // One run goes on until its worklist is empty, however many rounds that would be.
            "max-iterations" => _ = parameter.value::<u32>()?,
            _ => return None,
        }
        Some(())
    }
}

impl FunctionPass for Options {
    fn run(&self, f: &mut Func) {
        if self.is_incremental {
            combine(f, f.changes());
            return f.settle();
        }
        run(f);
        if self.verifies_fixpoint && combine(f, Changes::since(None)) {
            let name = f.module.globals[f.id].name().escape_ascii();
            f.session.refusal = Some(format!("instcombine<verify-fixpoint>: a second run changed '{name}'"));
        }
    }
}

/// Queues values that lost a use, and the one user that each may have left.
fn release(f: &Func, worklist: &mut Worklist, values: &[Value]) {
    for inst in values.iter().filter_map(|value| value.as_inst()) {
        worklist.extend(f, f.single_use(inst).map(|used| used.user).into_iter().chain([inst]));
    }
}

pub(crate) fn run(f: &mut Func) {
    combine(f, Changes::since(None));
}

/// The instructions that may have become simpler, and how many there are in all.
fn first_visits(f: &Func, cfg: &Cfg, mut changes: Changes) -> (Worklist, usize) {
    let (mut visits, mut size) = (Vec::new(), 0);
    for &block in cfg.reverse_postorder() {
        for inst in f.insts(block) {
            size += 1;
            if changes.is_near(f, inst) {
                visits.push(inst);
            }
        }
    }
    let mut worklist = Worklist::for_function(f);
    worklist.extend(f, visits.into_iter().rev());
    (worklist, size)
}

/// Says whether any instruction was rewritten.
fn combine(f: &mut Func, changes: Changes) -> bool {
    let cfg = f.cfg();
    empty_unreachable_blocks(f, &cfg);
    let (mut worklist, size) = first_visits(f, &cfg, changes);
    let mut fuel = FUEL_PER_INSTRUCTION * size;
    let mut sinkings = SideTable::<Inst, u8>::new();
    f.refresh_memo();
    while let Some(inst) = worklist.pop().filter(|_| fuel > 0) {
        if !f.block_of(inst).is_some_and(|block| cfg.is_reachable(block)) {
            continue;
        }
        let (mut operands, first_new) = (f.operand_list(inst), f.inst_count());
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
            if f.inst_count() > first_new {
                f.erase_if_dead(new.map(Value::from));
            }
            continue;
        };
        worklist.extend(f, f.users(inst).take(MAX_REVISITS));
        if value != inst.into() {
            if value.as_inst().is_some_and(|new| new.index() >= first_new) && f.name(value).is_empty() {
                f.body.take_name(value, inst);
            }
            f.body.replace_all_uses(inst, value);
        }
        if value == inst.into() && matches!(f[inst].op, Op::Gep(_)) && f.operands(inst).len() == 2 {
            operands.retain(|operand| !f.operands(inst).contains(operand));
        }
        release(f, &mut worklist, &operands);
        worklist.extend(f, [inst].into_iter().chain(new.rev()));
        f.refresh_memo();
        f.count(COMBINED);
        fuel -= 1;
        // A user's compilation goes on with what there is, which is right if not the simplest.
        assert!(fuel > 0 || !cfg!(any(test, debug_assertions)), "two rules undo each other at {:?}", f[inst].op);
    }
    fuel < FUEL_PER_INSTRUCTION * size
}

/// Unreachable code may use its own results, which rules could chase for ever.
fn empty_unreachable_blocks(f: &mut Func, cfg: &Cfg) {
    let dead = f.blocks().filter(|&block| !cfg.is_reachable(block)).flat_map(|block| f.insts_reversed(block));
    let is_plain =
        |&inst: &Inst| !f[inst].op.is_terminator() && !f[inst].op.is_exception_pad() && f[inst].ty != Type::TOKEN;
    dead.filter(is_plain).collect::<Vec<_>>().into_iter().for_each(|inst| f.discard(inst));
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
