//! Computes without a loop the values that are used after it.

use super::{Counters, ExitValues};
use crate::analysis::evolution::{Expr, Kind};
use crate::prelude::*;

const REPLACED: Stat = Stat("indvars", "Number of exit values replaced");
/// How many instructions are followed to find an effect that needs a value.
const MAX_USERS: usize = 64;
/// How many instructions at the end of a preheader may sink.
const MAX_SUNK: usize = 64;

/// The value of one edge into an exit.
struct Final {
    phi: Inst,
    from: Block,
    inst: Inst,
    expr: Expr,
}

impl Counters<'_, '_, '_> {
    pub(super) fn replace_exit_values(&mut self) {
        let mode = self.options.exit_values;
        if mode == ExitValues::Never {
            return;
        }
        let (mut finals, exits) = (Vec::new(), self.e.loops.exits(self.e.f, self.id));
        for phi in exits.iter().flat_map(|&exit| self.e.f.phis(exit)).filter(|&phi| !self.e.f.is_long(phi)) {
            finals.extend(self.e.f.incoming(phi).filter_map(|(value, from)| self.final_value(phi, value, from)));
        }
        if finals.is_empty() {
            return;
        }
        let outside = self.outside();
        if mode == ExitValues::Cheap && !self.is_idle_without(&exits, &finals) {
            finals.retain(|last| self.is_cheap(&[last.expr], outside));
        }
        for Final { phi, from, inst, expr } in finals {
            let value = self.expand(expr, outside);
            let (loops, f) = (&self.e.loops, &mut *self.e.f);
            let is_in_reach =
                f.home(value).and_then(|home| loops.innermost(home)).is_none_or(|id| loops.contains(id, f.parent(phi)));
            for index in (0..f.operands(phi).len()).step_by(2) {
                if f.operand(phi, index + 1) == from.into() {
                    f.body.set_operand(phi, index, value);
                }
            }
            f.count(REPLACED);
            self.e.forget_value(phi);
            self.discarded.push(inst.into());
            if self.e.f.operands(phi).len() == 2 && is_in_reach {
                self.replace(phi, value);
            }
        }
    }

    fn final_value(&self, phi: Inst, value: Value, from: Block) -> Option<Final> {
        let (e, inst) = (&*self.e, value.as_inst()?);
        if !e.is_analysable(value)
            || e.f.is_unused(phi)
            || !self.contains(inst)
            || e.loops.innermost(from) != Some(self.id)
        {
            return None;
        }
        let is_arithmetic =
            matches!(e.f[inst].op, Op::Binary(_) | Op::Cast(_) | Op::Gep(_)) || e.f.parent(inst) == self.header;
        if !self.options.searches_conditions && !is_arithmetic {
            return None;
        }
        let is_usable = |expr: &Expr| e.is_invariant(*expr, self.id) && e.can_expand(*expr, self.outside());
        // If this exit is the one that is taken, its own count is that of the loop.
        let by_this_exit = || {
            let count =
                e.exit_limit(self.id, from).exact.filter(|_| e.kind(e.of(value)) == Kind::Recurrence(self.id))?;
            e.in_round(e.of(value), count).filter(is_usable)
        };
        let expr = Some(e.seen_from(e.of(value), e.loops.parent(self.id))).filter(is_usable).or_else(by_this_exit)?;
        let is_free = e.operands(expr).is_empty() || self.options.exit_values == ExitValues::Always;
        (is_free || !self.feeds_effect(inst)).then_some(Final { phi, from, inst, expr })
    }

    /// Whether the loop has to compute a value anyway.
    fn feeds_effect(&self, inst: Inst) -> bool {
        let (f, mut found, mut next) = (&*self.e.f, vec![inst], 0);
        while let Some(&inst) = found.get(next) {
            if f.has_side_effects(inst) || next == MAX_USERS {
                return true;
            }
            next += 1;
            for user in f.users(inst).take(MAX_USERS) {
                if self.contains(user) && !found.contains(&user) {
                    found.push(user);
                }
            }
        }
        false
    }

    /// Whether the loop would be left with no effect and no result.
    fn is_idle_without(&self, exits: &[Block], finals: &[Final]) -> bool {
        let (f, loops) = (&*self.e.f, &self.e.loops);
        let (&[exit], &[exiting]) = (exits, &loops.exiting_blocks(f, self.id)[..]) else { return false };
        let is_settled = |phi| {
            let inst = f.incoming_from(phi, exiting).and_then(Value::as_inst);
            finals.iter().any(|last| last.phi == phi)
                || inst.is_none_or(|inst| f.operands(inst).iter().all(|&x| self.is_invariant(x)))
        };
        f.phis(exit).all(is_settled) && !loops.insts(f, self.id).into_iter().any(|inst| f.has_side_effects(inst))
    }

    /// An exit whose condition does not change is taken in the first round if at all, so it sees the first values.
    pub(super) fn use_first_values(&mut self) {
        for (from, exit) in self.e.loops.exit_edges(self.e.f, self.id) {
            let (f, end) = (&*self.e.f, self.e.f.end(from));
            let is_fixed = matches!(f[end].op, Op::Br | Op::Switch) && self.is_invariant(f.operand(end, 0));
            if !is_fixed || !self.e.dominators.dominates(from, self.latch) {
                continue;
            }
            for phi in f.phi_list(exit) {
                let f = &mut *self.e.f;
                for index in (0..f.operands(phi).len()).step_by(2).take_while(|&index| index < 2 * MAX_USERS) {
                    if f.operand(phi, index + 1) == from.into() {
                        let first = f.value_on_edge(f.operand(phi, index), self.preheader, self.header);
                        f.body.set_operand(phi, index, first);
                    }
                }
            }
        }
    }

    /// Moves after the loop what its preheader computes only for later, so that it takes no register meanwhile.
    pub(super) fn sink_unused_invariants(&mut self) {
        let (loops, f) = (&self.e.loops, &mut *self.e.f);
        let [(_, exit)] = loops.exit_edges(f, self.id)[..] else { return };
        let Some(mut place) = f.insertion_point(exit).filter(|_| f.single_predecessor(exit).is_some()) else { return };
        if loops.innermost(exit) != loops.parent(self.id) {
            return;
        }
        for inst in f.insts_reversed(self.preheader).skip(1).take(MAX_SUNK).collect::<Vec<_>>() {
            let is_later = |used| f.use_block(used) != self.preheader && !loops.contains(self.id, f.use_block(used));
            let is_movable =
                !f[inst].op.is_phi() && f.is_pure(inst) && !f.has_side_effects(inst) && !f.touches_memory(inst);
            if is_movable && f.uses(inst).nth(MAX_USERS).is_none() && f.uses(inst).all(is_later) {
                f.body.place(inst, Position::Before(place));
                place = inst;
            }
        }
    }
}
