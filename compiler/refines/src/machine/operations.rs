//! Sends each instruction that is no terminator to its meaning.

use flint_ir::{Flags, IndexList, Inst, Op, Type};
use smallvec::{SmallVec, smallvec};

use super::{Frame, Machine};
use crate::stop::{Doubt, Step, unmodelled};
use crate::value::{Bits, Lane, Lanes};

pub(super) type Typed = (Lanes, Type);

/// An instruction or a constant expression whose result follows from its operands alone.
pub(super) struct Operation<'o> {
    pub op: Op,
    pub flags: Flags,
    pub ty: Type,
    pub operands: &'o [Typed],
}

impl<'a> Machine<'a, '_> {
    pub(super) fn instruction(&mut self, frame: &mut Frame<'a>, inst: Inst) -> Step<Lanes> {
        let body = frame.body;
        let data = &body[inst];
        if let Op::Call(_) = data.op {
            return self.call(frame, inst);
        }
        let mut operands = SmallVec::<[Typed; 3]>::new();
        for &operand in body.operands(inst) {
            operands.push((self.operand(frame, operand)?, body.type_of(self.ctx, operand)));
        }
        match data.op {
            Op::Alloca { ty, align, .. } => self.alloca(frame, inst, ty, align, &operands[0].0[0]),
            Op::Load(access) => self.load_instruction(body, inst, access, &operands[0]),
            Op::Store(access) => self.store_instruction(body, inst, access, &operands[0], &operands[1]),
            Op::AtomicRmw(op, access) => self.atomic_update(op, access, &operands[0], &operands[1]),
            Op::CmpXchg { access, .. } => self.compare_exchange(access, &operands),
            Op::Fence(..) => {
                self.orderings += 1;
                self.notes.is_partial = true;
                Ok(Lanes::new())
            }
            Op::LandingPad { .. } => {
                let mut generator = self.world.generator(("exception", frame.exception));
                generator.style.poison = false;
                generator.value(self.shapes, data.ty)
            }
            Op::CatchPad | Op::CleanupPad => self.uniform(data.ty, |width| Lane::int(flint_ir::Int::zero(width))),
            Op::VaArg => unmodelled("va_arg"),
            op => {
                if body.attachment(inst, flint_ir::MdKind::FPMATH).is_some() {
                    self.doubt(Doubt::Approximate);
                }
                let result = self.operation(&Operation { op, flags: data.flags, ty: data.ty, operands: &operands })?;
                if let (Op::ICmp(_) | Op::FCmp(_), [Lane::Bits(outcome), ..]) = (op, &result[..]) {
                    self.cover(inst.index() as u32 * 4 + 1 + u32::from(outcome.value.is_one()));
                }
                Ok(result)
            }
        }
    }

    pub(super) fn operation(&mut self, operation: &Operation<'_>) -> Step<Lanes> {
        let &Operation { op, flags, ty, operands } = operation;
        let (first, first_type) = (&operands[0].0, operands[0].1);
        let mut result = Lanes::new();
        match op {
            Op::Binary(_) | Op::ICmp(_) | Op::FCmp(_) => {
                for (left, right) in first.iter().zip(&operands[1].0) {
                    result.push(match op {
                        Op::Binary(op) if op.is_float() => self.float_binary(op, flags, ty, left, right)?,
                        Op::Binary(op) => self.int_binary(op, flags, left, right)?,
                        Op::ICmp(predicate) => self.int_compare(predicate, flags, left, right)?,
                        Op::FCmp(predicate) => self.float_compare(predicate, flags, first_type, left, right)?,
                        _ => unreachable!("the outer match allows no other"),
                    });
                }
            }
            Op::FNeg => {
                for lane in first {
                    result.push(self.float_sign(super::floats::Sign::Flipped, flags, ty, lane)?);
                }
            }
            Op::Cast(flint_ir::CastOp::BitCast) => return self.bit_cast(first, first_type, ty),
            Op::Cast(op) => {
                for lane in first {
                    result.push(self.cast(op, flags, lane, first_type, ty)?);
                }
            }
            Op::Gep(source) => return self.element_pointer(source, flags, ty, operands),
            Op::Select => {
                result = self.select(first, &operands[1].0, &operands[2].0)?;
                self.apply_fast_math(&mut result, ty, flags)?;
            }
            Op::Freeze => {
                for (lane, scalar) in first.iter().zip(self.shapes.scalars(ty)?) {
                    result.push(self.freeze(lane, self.shapes.width(scalar))?);
                }
            }
            Op::ExtractElement => match self.lane_index(&operands[1].0[0], first.len())? {
                Some(index) => result.push(first[index].clone()),
                None => result.push(Lane::Poison),
            },
            Op::InsertElement => match self.lane_index(&operands[2].0[0], first.len())? {
                Some(index) => {
                    result = first.clone();
                    result[index] = operands[1].0[0].clone();
                }
                None => result = smallvec![Lane::Poison; first.len()],
            },
            Op::ShuffleVector(mask) => {
                self.shapes.parts(ty)?;
                // The mask of a scalable vector is the same in every lane.
                for &index in self.ctx.indices(mask).iter().cycle().take(self.shapes.vector_len(ty)) {
                    let at = index as usize;
                    result.push(match index {
                        IndexList::POISON_LANE => Lane::Poison,
                        _ if at < first.len() => first[at].clone(),
                        _ => operands[1].0[at - first.len()].clone(),
                    });
                }
            }
            Op::ExtractValue(path) => {
                result.extend(first[self.shapes.member_range(first_type, self.ctx.indices(path))?].iter().cloned());
            }
            Op::InsertValue(path) => {
                result = first.clone();
                result[self.shapes.member_range(first_type, self.ctx.indices(path))?].clone_from_slice(&operands[1].0);
            }
            _ => return unmodelled(op.name()),
        }
        Ok(result)
    }

    fn lane_index(&mut self, index: &Lane, len: usize) -> Step<Option<usize>> {
        let index = self.settle(index)?.and_then(|index| index.to_u64());
        Ok(index.filter(|&index| index < len as u64).map(|index| index as usize))
    }

    fn freeze(&mut self, lane: &Lane, width: u32) -> Step<Lane> {
        let frozen = match lane {
            Lane::Poison => Bits::any(width, false),
            Lane::Bits(bits) if bits.is_undef() => Bits::with_free(bits.value.clone(), bits.mask(), false),
            _ => return Ok(lane.clone()),
        };
        // Settling one bit here keeps its uses in step, which free bits cannot express.
        if self.is_source() && frozen.free_count() == 1 {
            return Ok(Lane::int(frozen.member(self.choose(2))));
        }
        Ok(Lane::Bits(self.number(&Lane::Bits(frozen))?.expect("it is no poison")))
    }

    pub(super) fn select(&mut self, condition: &[Lane], then: &[Lane], otherwise: &[Lane]) -> Step<Lanes> {
        if let [condition] = condition
            && then.len() != 1
        {
            return Ok(match self.settle(condition)? {
                Some(chosen) => Lanes::from(if chosen.is_one() { then } else { otherwise }),
                None => smallvec![Lane::Poison; then.len()],
            });
        }
        let mut result = Lanes::new();
        for ((condition, then), otherwise) in condition.iter().zip(then).zip(otherwise) {
            let Some(bit) = self.number(condition)? else {
                result.push(Lane::Poison);
                continue;
            };
            result.push(match (bit.as_known(), then, otherwise) {
                (Some(bit), _, _) if bit.is_one() => then.clone(),
                (Some(_), _, _) => otherwise.clone(),
                (None, Lane::Poison, _) | (None, _, Lane::Poison) => Lane::Poison,
                (None, Lane::Bits(then), Lane::Bits(otherwise)) => Lane::Bits(then.join(otherwise, bit.is_undef())),
                (None, _, _) if self.settle(condition)?.is_some_and(|bit| bit.is_one()) => then.clone(),
                (None, _, _) => otherwise.clone(),
            });
        }
        Ok(result)
    }
}
