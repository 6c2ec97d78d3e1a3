//! Whether an expression can be computed at a place, which parts of it are at hand there, and what the rest costs.

use super::{Evolution, Expr, Kind};
use crate::prelude::*;

/// How many instructions are examined to see that a value is no more often poison than its expression.
const MAX_REUSED: usize = 16;

impl Evolution<'_, '_> {
    /// Whether an expression can be computed before an instruction: it cannot divide by zero, has no recurrence, and
    /// all that it reads is defined there.
    pub(crate) fn can_expand(&self, expr: Expr, place: Inst) -> bool {
        let block = self.f.parent(place);
        !self.any_part(expr, &|part| match self.kind(part) {
            Kind::Quotient => !self.is_non_zero(self.operand(part, 1)),
            Kind::Unknown(value) => !self.is_available(value, place) || self.f.is_undef(value),
            Kind::Recurrence(id) => {
                !self.loops.contains(id, block) || self.affine(part).is_none() || !self.loops.is_simple(self.f, id)
            }
            _ => false,
        })
    }

    /// Whether a value is computed on every path to an instruction.
    pub(crate) fn is_available(&self, value: Value, place: Inst) -> bool {
        let (f, Some(inst)) = (&*self.f, value.as_inst()) else { return true };
        let Some(home) = f.block_of(inst) else { return false };
        if let Op::Invoke(_) | Op::CallBr(_) = f[inst].op {
            let normal = f.targets(inst).next().filter(|&normal| f.single_predecessor(normal).is_some());
            return normal.is_some_and(|normal| self.dominators.dominates(normal, f.parent(place)));
        } else if home != f.parent(place) {
            return self.dominators.dominates(home, f.parent(place));
        }
        // One of the two walks ends soon, unless both are in the middle of a long block.
        let after =
            |first| std::iter::successors(f.next_inst(first), |&inst| f.next_inst(inst)).map(Some).chain([None]);
        let mut walks = after(inst).zip(after(place)).take(1024);
        inst != place
            && (f[inst].op.is_phi()
                || walks.find_map(|(a, b)| match (a, b) {
                    _ if a == Some(place) || b.is_none() => Some(true),
                    _ if b == Some(inst) || a.is_none() => Some(false),
                    _ => None,
                }) == Some(true))
    }

    /// A value that is the expression at a place, and the instructions whose flags must go for it to be used there.
    pub(super) fn existing(&self, expr: Expr, place: Inst) -> Option<(Value, List<Inst>)> {
        let f = &*self.f;
        let values = self.node(expr).values.borrow().clone();
        let in_reach = |value: &Value| {
            f.home(*value).is_some_and(|home| {
                self.loops.innermost(home).is_none_or(|id| self.loops.contains(id, f.parent(place)))
            }) && self.is_available(*value, place)
        };
        values.into_iter().filter(in_reach).find_map(|value| Some((value, self.excess_poison(value.as_inst()?, expr)?)))
    }

    /// The instructions whose flags make a value poison where its expression is not, if nothing else does.
    fn excess_poison(&self, inst: Inst, expr: Expr) -> Option<List<Inst>> {
        let (f, mut flagged, mut shared) = (&*self.f, List::new(), List::new());
        if f.is_poison_fatal(inst) {
            return Some(flagged);
        }
        self.poison_sources(expr, true, &mut shared);
        let (mut seen, mut next): (List<Value>, usize) = (smallvec![inst.into()], 0);
        while let Some(&value) = seen.get(next) {
            next += 1;
            if shared.contains(&value) || f.is_well_defined(value) {
                continue;
            }
            let inst = value.as_inst().filter(|&inst| next <= MAX_REUSED && !f.is_long(inst))?;
            let is_extreme = f.intrinsic(inst).and_then(min_max_predicate).is_some();
            if f.has(inst, Flags::DISJOINT) || (f.can_make_poison(inst) && !is_extreme) {
                return None;
            } else if f.has_poison_sources(inst) {
                flagged.push(inst);
            }
            for &operand in f.operands(inst) {
                if !seen.contains(&operand) {
                    seen.push(operand);
                }
            }
        }
        Some(flagged)
    }

    /// About how many simple instructions it takes to compute some expressions before an instruction.
    pub(crate) fn expansion_cost(&self, exprs: &[Expr], id: usize, place: Inst) -> usize {
        // What an exit test compares is at hand, although it may not have been analysed.
        for block in self.loops.exiting_blocks(self.f, id) {
            if let Some(Shape::ICmp(_, a, b)) = self.f.conditional_branch(block).map(|branch| self.f.shape(branch.0)) {
                self.of(a);
                self.of(b);
            }
        }
        let (mut pending, mut seen, mut cost) = (exprs.to_vec(), FxHashSet::default(), 0);
        while let Some(expr) = pending.pop() {
            let operands = self.operands(expr);
            if operands.is_empty() || !seen.insert(expr) || self.existing(expr, place).is_some() {
                continue;
            }
            let layout = self.f.ctx().layout();
            cost += match self.kind(expr) {
                Kind::Address => 0,
                Kind::Truncate => usize::from(!layout.native_widths.contains(&self.width(expr))),
                Kind::ZeroExtend | Kind::SignExtend => 1,
                Kind::Quotient if self.existing(self.plus(expr, 1), place).is_some() => continue,
                Kind::Quotient if self.is_int(operands[1], Int::is_power_of_two) => 1,
                Kind::Quotient => 4,
                Kind::Extreme(_) => 2 * (operands.len() - 1),
                Kind::LazyMin => 4 * (operands.len() - 1),
                Kind::Recurrence(_) => 2 * (operands.len() - 1),
                _ => operands.len() - 1,
            };
            pending.extend(operands);
        }
        cost
    }
}
