//! Builds the vector loop of a plan.
//!
//! ```text
//! preheader:   br (enough rounds, and the streams stay apart), vector.body, scalar.start
//! vector.body: ...; br done, vector.end, vector.body
//! vector.end:  joins the lanes of each reduction
//! scalar.start: what each phi of the old loop starts with
//! ```

use super::overlap;
use super::plan::{Plan, Reduction};
use super::walks::Stepper;
use crate::passes::loops::hints;
use crate::prelude::*;

struct Widener<'a> {
    plan: &'a Plan,
    /// The end of the preheader, before which whatever does not change is built.
    outside: Inst,
    preheader: Block,
    body: Block,
    vectors: FxHashMap<Value, Value>,
}

/// `starts` has the first address of each stream.
pub(super) fn apply(f: &mut Func, plan: &Plan, preheader: Block, last_round: Value, starts: &[Value]) {
    let (outside, lanes) = (f.end(preheader), i64::from(plan.lanes));
    let rounds = f.before(outside).binary(And, last_round, -lanes);
    let mut is_safe = f.before(outside).icmp(Ne, rounds, 0);
    for pair in &plan.checks {
        let are_apart = overlap::stay_apart(f, pair.map(|at| (plan.streams[at], starts[at])), plan.lanes, rounds);
        is_safe = f.binary(And, is_safe, are_apart);
    }

    let [body, end, start] =
        ["vector.body", "vector.end", "scalar.start"].map(|name| f.new_block(name, Some(plan.block)));
    let mut widener = Widener { plan, outside, preheader, body, vectors: FxHashMap::default() };
    let zero = f.zero(Type::I64);
    let round = f.phi(body, Type::I64, [(zero, preheader)]);
    // Everything is built before the branch, which therefore comes first and gets its condition last.
    let branch = f.at_end(body).emit(Op::Br, Type::VOID, &[Constant::TRUE.into(), end.into(), body.into()]);
    for &inst in &plan.widened {
        widener.widen(f, inst, round.into(), starts);
    }
    let next = f.before(branch).flagged(Add, Flags::NUW, round.into(), lanes);
    let is_done = f.icmp(Eq, next, rounds);
    f.body.push_operands(round, &[next, body.into()]);
    f.body.set_operand(branch, 0, is_done);

    let leave = f.at_end(end).jump(start);
    f.at_end(start).jump(plan.block);
    for stepper in &plan.steppers {
        let reached = stepper.in_round(f.before(leave), rounds);
        restart(f, stepper.phi, reached, [preheader, end, start]);
    }
    for reduction in &plan.reductions {
        let (partial, next) = (
            widener.vectors[&reduction.phi.into()],
            widener.vectors[&reduction.chain[reduction.chain.len() - 1].into()],
        );
        f.body.push_operands(partial.as_inst().expect("it is a phi"), &[next, body.into()]);
        let ty = f[reduction.phi].ty;
        let total = f.before(leave).call_intrinsic(reduction.join, ty, &[next]);
        restart(f, reduction.phi, total, [preheader, end, start]);
    }
    f.before(outside).emit(Op::Br, Type::VOID, &[is_safe, body.into(), start.into()]);
    f.body.erase(outside);
    for block in [body, plan.block] {
        hints::replace(f, block, super::DONE, super::DONE, Some(1));
    }
}

/// Makes a phi of the old loop go on from where the new loop stopped, if that ran.
fn restart(f: &mut Func, phi: Inst, reached: Value, [preheader, end, start]: [Block; 3]) {
    let place = f.operands(phi).iter().position(|&operand| operand == preheader.into()).expect("a loop is entered");
    let resumed = f.phi(start, f[phi].ty, [(f.operand(phi, place - 1), preheader), (reached, end)]);
    f.body.set_operand(phi, place - 1, resumed.into());
    f.body.set_operand(phi, place, start.into());
}

impl Widener<'_> {
    fn vector_type(&self, f: &mut Func, ty: Type) -> Type {
        f.module.ctx.vector_type(ty, self.plan.lanes)
    }

    /// The lanes of a value, which are all the same if it comes from outside the loop.
    fn vector(&mut self, f: &mut Func, value: Value) -> Value {
        if let Some(&vector) = self.vectors.get(&value) {
            return vector;
        }
        debug_assert!(f.home(value) != Some(self.plan.block), "operands are widened before their users");
        let ty = self.vector_type(f, f.ty(value));
        let (poison, first) = (f.poison(ty), f.zero(Type::I64));
        let one = f.before(self.outside).compute(Op::InsertElement, Flags::empty(), ty, &[poison, value, first]);
        let mask = f.module.ctx.index_list(&vec![0; self.plan.lanes as usize]);
        let all = f.compute(Op::ShuffleVector(mask), Flags::empty(), ty, &[one, poison]);
        self.vectors.insert(value, all);
        all
    }

    /// Builds at the end of the new loop, with the debug location of an old instruction.
    fn in_place_of<'f, 'm>(&self, f: &'f mut Func<'m>, inst: Inst) -> &'f mut Func<'m> {
        let branch = f.end(self.body);
        f.body.set_attachment(branch, MdKind::DBG, f.attachment(inst, MdKind::DBG));
        f.before(branch)
    }

    fn widen(&mut self, f: &mut Func, inst: Inst, round: Value, starts: &[Value]) {
        let plan = self.plan;
        let vector = if let Some(at) = plan.streams.iter().position(|stream| stream.inst == inst) {
            let stream = plan.streams[at];
            let stored = stream.writes.then(|| self.vector(f, f.operand(inst, 0)));
            let offset = self.in_place_of(f, inst).binary(Mul, round, stream.size);
            let address = f.compute(Op::Gep(Type::I8), Flags::empty(), f.ty(starts[at]), &[starts[at], offset]);
            let access = Access::plain(f[inst].op.access().expect("a stream accesses memory").align);
            match stored {
                Some(stored) => f.store(stored, address, access).into(),
                None => {
                    let ty = self.vector_type(f, f[inst].ty);
                    f.load(ty, address, access).into()
                }
            }
        } else if let Some(&stepper) = plan.steppers.iter().find(|stepper| stepper.phi == inst) {
            self.counter(f, stepper)
        } else if let Some(reduction) = plan.reductions.iter().find(|reduction| reduction.phi == inst) {
            self.partial_results(f, reduction)
        } else {
            self.operation(f, inst)
        };
        self.vectors.insert(inst.into(), vector);
    }

    fn counter(&mut self, f: &mut Func, stepper: Stepper) -> Value {
        let element = f[stepper.phi].ty;
        let ty = self.vector_type(f, element);
        let offsets: Vec<Constant> =
            (0..self.plan.lanes).map(|lane| f.module.ctx.int_of(element, i64::from(lane) * stepper.step)).collect();
        let offsets = Value::from(f.module.ctx.aggregate(ty, &offsets));
        let start = self.vector(f, stepper.start);
        let first = f.before(self.outside).binary(Add, start, offsets);
        let phi = f.phi(self.body, ty, [(first, self.preheader)]);
        let next = self.in_place_of(f, stepper.next).binary(Add, phi.into(), stepper.step * i64::from(self.plan.lanes));
        f.body.push_operands(phi, &[next, self.body.into()]);
        phi.into()
    }

    /// The phi of a reduction, whose value from the loop's end is added later.
    fn partial_results(&mut self, f: &mut Func, reduction: &Reduction) -> Value {
        let start = f.incoming_from(reduction.phi, self.preheader).expect("a loop is entered");
        let ty = self.vector_type(f, f.ty(start));
        // A sum or an `xor` must take in the start once. The others may take it in in every lane.
        let first = if matches!(reduction.join, Intrinsic::ReduceAdd | Intrinsic::ReduceXor) {
            let operands = [f.zero(ty), start, f.zero(Type::I64)];
            f.before(self.outside).compute(Op::InsertElement, Flags::empty(), ty, &operands)
        } else {
            self.vector(f, start)
        };
        f.phi(self.body, ty, [(first, self.preheader)]).into()
    }

    fn operation(&mut self, f: &mut Func, inst: Inst) -> Value {
        let (ty, intrinsic) = (self.vector_type(f, f[inst].ty), f.intrinsic(inst));
        let mut operands = List::from(if intrinsic.is_some() { f.call_args(inst) } else { f.operands(inst) });
        let lanewise = if intrinsic == Some(Intrinsic::Abs) { 1 } else { operands.len() };
        for operand in &mut operands[..lanewise] {
            *operand = self.vector(f, *operand);
        }
        // A lane's partial sum may wrap where the loop's does not.
        let is_reordered = self.plan.reductions.iter().any(|reduction| reduction.chain.contains(&inst));
        let flags = if is_reordered { Flags::empty() } else { f[inst].flags };
        let op = f[inst].op;
        match intrinsic {
            Some(intrinsic) => self.in_place_of(f, inst).call_intrinsic(intrinsic, ty, &operands),
            None => self.in_place_of(f, inst).compute(op, flags, ty, &operands),
        }
    }
}
