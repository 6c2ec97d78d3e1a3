//! Counts in integers a loop that counts in floats which are all whole numbers.

use super::Counters;
use crate::prelude::*;

const REPLACED: Stat = Stat("indvars", "Number of floating-point IVs replaced");

impl Counters<'_, '_, '_> {
    pub(super) fn replace_float_counters(&mut self) {
        for phi in self.e.f.phi_list(self.header) {
            self.replace_float_counter(phi);
        }
    }

    /// A float constant that is a whole number of 32 bits, and not `-0.0`.
    fn whole_number(&self, value: Value) -> Option<i64> {
        let float = self.e.f.float(value).filter(|_| !self.e.f.is_vector(value))?;
        let int = float.to_int(32, true)?;
        (Float::from_int(float.kind(), &int, true).bits() == float.bits()).then(|| int.low_i64())
    }

    fn replace_float_counter(&mut self, phi: Inst) -> Option<()> {
        let f = &*self.e.f;
        let &TypeKind::Float(kind) = f.ctx().type_kind(f[phi].ty) else { return None };
        let start = self.whole_number(f.incoming_from(phi, self.preheader)?)?;
        let next = f.incoming_from(phi, self.latch)?.as_inst()?;
        let step = self.whole_number(f.partner(next.into(), FAdd, phi.into())?).filter(|&step| step != 0)?;
        let test = f.users(next).find(|&user| user != phi).filter(|_| f.users(next).count() == 2)?;
        let exit = self.certain_exits().into_iter().find(|exit| exit.condition == test.into())?;
        let Shape::FCmp(predicate, _, bound) = f.shape(test) else { return None };
        let bound = self.whole_number(bound)?;
        let orders = [std::cmp::Ordering::Less, std::cmp::Ordering::Equal, std::cmp::Ordering::Greater];
        let is_alike =
            |own: &IntPredicate| orders.iter().all(|&order| own.holds_for(order) == predicate.holds_for(Some(order)));
        let predicate = [Eq, Ne, Slt, Sle, Sgt, Sge].into_iter().find(is_alike)?;

        // The loop must leave by the round that passes the bound, and all values until then must be exact.
        let rounds = Some((bound - start) / step).filter(|&rounds| rounds > 0)?;
        let leaves = |round: i64| predicate.holds_for((start + step * round).cmp(&bound)) == exit.leaves_if;
        let last = start + step * [1, rounds, rounds + 1].into_iter().find(|&round| leaves(round))?;
        let limit = 1_i64 << kind.precision().min(31);
        if start.abs() >= limit || last.abs() >= limit {
            return None;
        }

        let (ty, f) = (f[phi].ty, &mut *self.e.f);
        let first = f.constant(Type::I32, start);
        let counter = f.phi(self.header, Type::I32, [(first, self.preheader)]);
        f.body.place(counter, Position::Before(phi));
        f.named_after(counter, phi, ".int");
        let stepped = f.before(next).binary(Add, counter.into(), step);
        f.named_after(stepped, next, ".int");
        f.body.push_operands(counter, &[stepped, self.latch.into()]);
        let end = f.end(exit.block);
        let new_test = f.before(if f.has_one_use(test) { end } else { test }).icmp(predicate, stepped, bound);
        f.body.take_name(new_test, test);
        f.replace(test, new_test);
        f.discard(next);
        let place = f.insertion_point(self.header).expect("the header has room");
        let converted = f.before(place).cast(SiToFp, counter.into(), ty);
        f.named(converted, "indvar.conv");
        f.replace(phi, converted);
        f.erase_if_dead([converted]);
        f.count(REPLACED);
        Some(())
    }
}
