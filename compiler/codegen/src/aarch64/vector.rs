//! Selection of NEON instructions.

use smallvec::SmallVec;

use super::Selector;
use super::inst::{Instruction, Op, View};
use crate::lir::{self, FloatCond, Simd, Ty, Value};
use crate::mir::{Operand, Reg, modify, read, write};

const V128: Ty = Ty::V128;
const BYTES: View = View::Whole(Ty::I8);
const WORDS: View = View::Whole(Ty::I32);
const DOUBLES: View = View::Whole(Ty::I64);
const TWO_WORDS: View = View::Half(Ty::I32);

/// The instruction for an operation that is just one, on whole registers, and the lanes that it names.
fn single(op: Simd, lane: Ty) -> Option<(Op, View)> {
    let either = |int, float| if lane.is_int() { int } else { float };
    let op = match op {
        Simd::And => return Some((Op::AndBytes, BYTES)),
        Simd::Or => return Some((Op::OrrBytes, BYTES)),
        Simd::Xor => return Some((Op::EorBytes, BYTES)),
        Simd::Add => either(Op::AddLanes, Op::FaddLanes),
        Simd::Sub => either(Op::SubLanes, Op::FsubLanes),
        Simd::Mul => either(Op::MulLanes, Op::FmulLanes),
        Simd::Div => Op::FdivLanes,
        Simd::Sqrt => Op::FsqrtLanes,
        Simd::Equal => Op::Cmeq,
        Simd::Greater => Op::Cmgt,
        Simd::FloatCompare(FloatCond::Equal) => Op::Fcmeq,
        Simd::FloatCompare(FloatCond::Greater) => Op::Fcmgt,
        Simd::FloatCompare(FloatCond::GreaterEqual) => Op::Fcmge,
        Simd::AddSigned => Op::Sqadd,
        Simd::AddUnsigned => Op::Uqadd,
        Simd::SubSigned => Op::Sqsub,
        Simd::SubUnsigned => Op::Uqsub,
        Simd::Min if lane == Ty::I8 => Op::Umin,
        Simd::Max if lane == Ty::I8 => Op::Umax,
        Simd::Min => Op::Smin,
        Simd::Max => Op::Smax,
        Simd::InterleaveLow => Op::Zip1,
        Simd::InterleaveHigh => Op::Zip2,
        Simd::FromInt if lane == Ty::F32 => Op::ScvtfLanes,
        Simd::ToInt if lane == Ty::F32 => Op::FcvtzsLanes,
        _ => return None,
    };
    Some((op, View::Whole(lane)))
}

impl Selector<'_> {
    fn vector_to(&mut self, to: Reg, op: Op, [into, from]: [View; 2], sources: &[Reg], number: Option<i64>) {
        let mut operands = SmallVec::<[Operand; 4]>::from_slice(&[write(to, V128)]);
        operands.extend(sources.iter().map(|&source| read(source, V128)));
        operands.extend(number.map(Operand::Imm));
        self.emit(Instruction::Vector(op, into, from), V128, &operands);
    }

    /// The same, to a new register.
    fn vector(&mut self, op: Op, views: [View; 2], sources: &[Reg], number: Option<i64>) -> Reg {
        let to = self.temp(V128);
        self.vector_to(to, op, views, sources, number);
        to
    }

    fn vector_constant(&mut self, bytes: [u8; 16]) -> Reg {
        let to = self.temp(V128);
        self.constant(V128, u128::from_le_bytes(bytes), to);
        to
    }

    pub(super) fn select_vector(&mut self, result: Reg, condition: Value, taken: Value, other: Value) {
        let (mask, sources) = (self.temp(Ty::I64), [self.read(taken, V128), self.read(other, V128)]);
        let flags = self.test(condition);
        self.emit_if(flags, Op::Csetm, Ty::I64, &[write(mask, Ty::I64)]);
        self.emit(Instruction::Vector(Op::DupInt, DOUBLES, DOUBLES), V128, &[write(result, V128), read(mask, Ty::I64)]);
        self.emit(Instruction::Vector(Op::Bsl, BYTES, BYTES), V128, &[modify(result, V128), sources[0], sources[1]]);
    }

    pub(super) fn simd(&mut self, op: Simd, lane: Ty, inst: lir::Inst, result: Reg) {
        if let Some((op, view)) = single(op, lane) {
            return self.apply(Instruction::Vector(op, view, view), inst, result);
        }
        let (whole, scalar) = (View::Whole(lane), View::Scalar(lane));
        match op {
            Simd::FromScalar => return self.apply(Instruction::Vector(Op::MoveFromInt, scalar, scalar), inst, result),
            Simd::ToScalar => return self.apply(Instruction::Vector(Op::MoveToInt, scalar, scalar), inst, result),
            Simd::Extract => {
                return self.apply(
                    Instruction::Vector(Op::Umov, whole, View::Lane(lane, inst.imm as u8)),
                    inst,
                    result,
                );
            }
            Simd::Insert => {
                let (place, element) = (View::Lane(lane, inst.imm as u8), self.read(inst.args[1], Ty::I32));
                self.copy_value(result, inst.args[0]);
                return self.emit(Instruction::Vector(Op::Ins, place, whole), V128, &[modify(result, V128), element]);
            }
            _ => {}
        }
        let (a, second) = (self.reg(inst.args[0]), (inst.args[1] != Value::NONE).then(|| self.reg(inst.args[1])));
        let b = second.unwrap_or(a);
        match op {
            Simd::AndNot => self.vector_to(result, Op::BicBytes, [BYTES; 2], &[b, a], None),
            Simd::MulHalves => {
                let halves = [a, b].map(|source| self.vector(Op::Xtn, [TWO_WORDS, DOUBLES], &[source], None));
                self.vector_to(result, Op::UmullLanes, [DOUBLES, TWO_WORDS], &halves, None);
            }
            Simd::FloatCompare(_) => {
                let numbers = [a, b].map(|source| self.vector(Op::Fcmeq, [whole; 2], &[source; 2], None));
                let ordered = self.vector(Op::AndBytes, [BYTES; 2], &numbers, None);
                self.vector_to(result, Op::MvnBytes, [BYTES; 2], &[ordered], None);
            }
            Simd::Shl | Simd::LShr | Simd::AShr => self.shift_lanes(op, whole, result, a, second.ok_or(inst.imm)),
            Simd::PackSigned | Simd::PackUnsigned => {
                let [low, high] =
                    if op == Simd::PackSigned { [Op::Sqxtn, Op::Sqxtn2] } else { [Op::Sqxtun, Op::Sqxtun2] };
                let narrow = Ty::int(lane.bits() / 2);
                self.vector_to(result, low, [View::Half(narrow), whole], &[a], None);
                self.emit(
                    Instruction::Vector(high, View::Whole(narrow), whole),
                    V128,
                    &[modify(result, V128), read(b, V128)],
                );
            }
            Simd::Permute if lane != Ty::I16 => self.permute_words(result, a, inst.imm as u8),
            Simd::Permute => self.look_up(result, a, 0..8, inst.imm as u8),
            Simd::PermuteHigh => self.look_up(result, a, 8..16, inst.imm as u8),
            Simd::Blend => self.blend(result, [a, b], inst.imm as u8),
            Simd::ShiftBytesDown => self.vector_to(result, Op::Ext, [BYTES; 2], &[a, a], Some(inst.imm)),
            Simd::FromInt => {
                let longs = self.vector(Op::Sxtl, [DOUBLES, TWO_WORDS], &[a], None);
                self.vector_to(result, Op::ScvtfLanes, [DOUBLES; 2], &[longs], None);
            }
            Simd::ToInt => {
                let longs = self.vector(Op::FcvtzsLanes, [DOUBLES; 2], &[a], None);
                self.vector_to(result, Op::Xtn, [TWO_WORDS, DOUBLES], &[longs], None);
            }
            Simd::Resize if lane == Ty::F32 => self.vector_to(result, Op::Fcvtn, [TWO_WORDS, DOUBLES], &[a], None),
            Simd::Resize => self.vector_to(result, Op::Fcvtl, [DOUBLES, TWO_WORDS], &[a], None),
            Simd::SignMask => self.sign_mask(result, a, lane),
            _ => unreachable!("{op:?} is a single instruction"),
        }
    }

    /// By the first byte of a register, or else by a number.
    fn shift_lanes(&mut self, op: Simd, lanes: View, result: Reg, source: Reg, amount: Result<Reg, i64>) {
        let (by_number, by_lanes) = match op {
            Simd::Shl => (Op::Shl, Op::Ushl),
            Simd::LShr => (Op::Ushr, Op::Ushl),
            _ => (Op::Sshr, Op::Sshl),
        };
        match amount {
            Err(0) => self.copy(V128, result, source),
            Err(number) => self.vector_to(result, by_number, [lanes; 2], &[source], Some(number)),
            Ok(amount) => {
                let left = self.vector(Op::Dup, [BYTES, View::Lane(Ty::I8, 0)], &[amount], None);
                let amounts = if op == Simd::Shl { left } else { self.vector(Op::NegLanes, [BYTES; 2], &[left], None) };
                self.vector_to(result, by_lanes, [lanes; 2], &[source, amounts], None);
            }
        }
    }

    fn permute_words(&mut self, result: Reg, source: Reg, picks: u8) {
        match picks {
            0b00_00_00_00 | 0b01_01_01_01 | 0b10_10_10_10 | 0b11_11_11_11 => {
                self.vector_to(result, Op::Dup, [WORDS, View::Lane(Ty::I32, picks & 3)], &[source], None);
            }
            0b01_00_01_00 | 0b11_10_11_10 => {
                self.vector_to(result, Op::Dup, [DOUBLES, View::Lane(Ty::I64, picks >> 7)], &[source], None);
            }
            0b10_11_00_01 => self.vector_to(result, Op::Rev64, [WORDS; 2], &[source], None),
            0b10_10_00_00 => self.vector_to(result, Op::Trn1, [WORDS; 2], &[source; 2], None),
            0b11_11_01_01 => self.vector_to(result, Op::Trn2, [WORDS; 2], &[source; 2], None),
            0b00_11_10_01 | 0b01_00_11_10 | 0b10_01_00_11 => {
                self.vector_to(result, Op::Ext, [BYTES; 2], &[source; 2], Some(4 * i64::from(picks & 3)));
            }
            _ => self.look_up(result, source, 0..16, picks),
        }
    }

    /// Takes a run of bytes as four lanes, and picks among those by two bits each.
    fn look_up(&mut self, result: Reg, source: Reg, run: std::ops::Range<u8>, picks: u8) {
        let size = (run.end - run.start) / 4;
        let mut indices: [u8; 16] = std::array::from_fn(|index| index as u8);
        for place in 0..4 * size {
            indices[usize::from(run.start + place)] =
                run.start + size * (picks >> (2 * (place / size)) & 3) + place % size;
        }
        let indices = self.vector_constant(indices);
        self.vector_to(result, Op::Tbl, [BYTES; 2], &[source, indices], None);
    }

    fn blend(&mut self, result: Reg, sources: [Reg; 2], picks: u8) {
        match picks {
            0b10_00_10_00 => self.vector_to(result, Op::Uzp1, [WORDS; 2], &sources, None),
            0b11_01_11_01 => self.vector_to(result, Op::Uzp2, [WORDS; 2], &sources, None),
            _ => {
                let halves = [self.temp(V128), self.temp(V128)];
                self.permute_words(halves[0], sources[0], (picks & 0xf) * 0x11);
                self.permute_words(halves[1], sources[1], (picks >> 4) * 0x11);
                self.vector_to(result, Op::Zip1, [DOUBLES; 2], &halves, None);
            }
        }
    }

    /// Moves each sign to a bit of its own, and adds the lanes.
    fn sign_mask(&mut self, result: Reg, source: Reg, lane: Ty) {
        let lanes = [View::Whole(lane); 2];
        let signs = self.vector(Op::Ushr, lanes, &[source], Some(i64::from(lane.bits()) - 1));
        let places = self.vector_constant(std::array::from_fn(|index| (index / lane.bytes() as usize % 8) as u8));
        let mut bits = self.vector(Op::Ushl, lanes, &[signs, places], None);
        if lane == Ty::I8 {
            let upper = self.vector(Op::Ext, [BYTES; 2], &[bits; 2], Some(8));
            bits = self.vector(Op::Zip1, [BYTES; 2], &[bits, upper], None);
        }
        let sum = self.vector(Op::Addv, [View::Scalar(Ty::I16), View::Whole(Ty::I16)], &[bits], None);
        let first = View::Scalar(Ty::I32);
        self.emit(
            Instruction::Vector(Op::MoveToInt, first, first),
            Ty::I32,
            &[write(result, Ty::I32), read(sum, V128)],
        );
    }
}
