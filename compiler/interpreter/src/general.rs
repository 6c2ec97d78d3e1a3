//! Runs the steps that are too rare to be fast.

use flint_ir::eval::{self, Fault, Scalar};
use flint_ir::{Context, Flags, Int, Intrinsic, Op, Rounding, Type, TypeKind};

use crate::code::{General, Operand, Register};
use crate::machine::Machine;
use crate::shape::{Lanes, read_scalar, repack, write_scalar};
use crate::{Result, Stop, fault};

/// The number of a result. Poison may be any number, and is zero here.
fn settled(result: std::result::Result<Scalar, Fault>) -> Result<Option<Scalar>> {
    match result {
        Ok(value) => Ok(Some(value)),
        Err(Fault::Poison) => Ok(None),
        Err(Fault::DivisionByZero) => fault("division by zero"),
        Err(Fault::DivisionOverflow) => fault("division overflows"),
    }
}

/// A type as `eval` sees it: a pointer is an integer.
fn numeric(ctx: &Context, ty: Type) -> TypeKind {
    ctx.float_kind(ty).map_or(TypeKind::Int(ctx.bits_of(ty) as u32), TypeKind::Float)
}

pub(crate) fn operation(op: Op, args: &[Scalar], to: &TypeKind) -> Result<Option<Scalar>> {
    let truth = |holds| Ok(Scalar::Int(Int::from_bool(holds)));
    settled(match (op, args) {
        (Op::Binary(op), [Scalar::Int(a), Scalar::Int(b)]) => {
            eval::int_binary(op, Flags::empty(), a, &b.zext_or_trunc(a.width())).map(Scalar::Int)
        }
        (Op::Binary(op), [Scalar::Float(a), Scalar::Float(b)]) => Ok(Scalar::Float(eval::float_binary(op, a, b))),
        (Op::ICmp(predicate), [Scalar::Int(a), Scalar::Int(b)]) => truth(eval::int_compare(predicate, a, b)),
        (Op::FCmp(predicate), [Scalar::Float(a), Scalar::Float(b)]) => truth(predicate.holds_for(a.compare(b))),
        (Op::FNeg, [Scalar::Float(value)]) => Ok(Scalar::Float(value.neg())),
        (Op::Cast(op), [value]) if let Some(result) = eval::cast(op, Flags::empty(), value, to) => result,
        _ => return fault("the operands do not suit the operation"),
    })
}

/// Transcendental functions of formats wider than `double` are computed in `double`.
pub(crate) fn intrinsic(intrinsic: Intrinsic, args: &[Scalar], to: &TypeKind) -> Result<Option<Scalar>> {
    let in_double = || {
        let &TypeKind::Float(kind) = to else { return None };
        let double = flint_ir::FloatKind::Double;
        let narrow =
            |arg: &Scalar| if let Scalar::Float(arg) = arg { Scalar::Float(arg.convert(double)) } else { arg.clone() };
        let Ok(Scalar::Float(result)) =
            eval::intrinsic(intrinsic, &args.iter().map(narrow).collect::<Vec<_>>(), &TypeKind::Float(double))?
        else {
            return None;
        };
        Some(Ok(Scalar::Float(result.convert(kind))))
    };
    let result = eval::intrinsic(intrinsic, args, to).or_else(in_double);
    result.map_or_else(|| fault(format!("the intrinsic '@llvm.{}' cannot be interpreted", intrinsic.name())), settled)
}

/// An intrinsic with two results, the second of which has type `second`.
pub(crate) fn pair(which: Intrinsic, args: &[Scalar], second: &TypeKind) -> Result<[Option<Scalar>; 2]> {
    Ok(match (which, args, second) {
        (_, [Scalar::Int(a), Scalar::Int(b)], _) if let Some((value, overflow)) = eval::with_overflow(which, a, b) => {
            [value, Int::from_bool(overflow)].map(|int| Some(Scalar::Int(int)))
        }
        (Intrinsic::Frexp, [Scalar::Float(value)], &TypeKind::Int(width)) => {
            let (fraction, exponent) = value.split_exponent();
            [Some(Scalar::Float(fraction)), Some(Scalar::Int(Int::from_i64(width, exponent.into())))]
        }
        (Intrinsic::Modf, [Scalar::Float(value)], _) => {
            let whole = value.round(Rounding::TowardZero);
            let fraction =
                if value.is_infinite() { flint_ir::Float::from_bits(value.kind(), 0) } else { value.sub(&whole).abs() };
            [if value.is_negative() { fraction.neg() } else { fraction }, whole].map(|part| Some(Scalar::Float(part)))
        }
        (Intrinsic::Sincos, _, _) => {
            [intrinsic(Intrinsic::Sin, args, second)?, intrinsic(Intrinsic::Cos, args, second)?]
        }
        _ => return fault(format!("the intrinsic '@llvm.{}' cannot be interpreted", which.name())),
    })
}

impl Machine<'_, '_> {
    fn scalars(&self, base: usize, args: &[Operand]) -> Vec<Scalar> {
        args.iter().map(|arg| read_scalar(self.ctx, arg.ty, &self.registers[base + arg.at as usize..])).collect()
    }

    fn put(&mut self, base: usize, to: Operand, value: Option<Scalar>) {
        let value = value.unwrap_or_else(|| Scalar::Int(Int::zero(self.ctx.bits_of(to.ty) as u32)));
        write_scalar(&value, &mut self.registers[base + to.at as usize..]);
    }

    pub fn general(&mut self, general: &General, base: usize) -> Result<()> {
        let ctx = self.ctx;
        let at = |register: Register| base + register as usize;
        let (registers, memory) = (&mut self.registers, &mut self.memory);
        match *general {
            General::Operation { op, to, ref args } => {
                self.put(base, to, operation(op, &self.scalars(base, args), &numeric(ctx, to.ty))?)
            }
            General::Intrinsic { intrinsic: which, to, second: None, ref args } => {
                self.put(base, to, intrinsic(which, &self.scalars(base, args), &numeric(ctx, to.ty))?)
            }
            General::Intrinsic { intrinsic: which, to, second: Some(second), ref args } => {
                let results = pair(which, &self.scalars(base, args), &numeric(ctx, second.ty))?;
                [to, second].into_iter().zip(results).for_each(|(to, value)| self.put(base, to, value));
            }
            General::Repack { to, from, from_shape, shape } => {
                let words = repack(&registers[at(from)..], from_shape, shape, memory.big_endian);
                registers[at(to)..][..words.len()].copy_from_slice(&words);
            }
            General::Lane { vector, index, lane, insert } => {
                let (shape, index) = (Lanes::of(ctx, vector.ty), registers[at(index)]);
                if index < shape.count.into() {
                    let size = shape.bits.div_ceil(64) as usize;
                    let inside = at(vector.at) + index as usize * size;
                    let (from, to) = if insert { (at(lane), inside) } else { (inside, at(lane)) };
                    registers.copy_within(from..from + size, to);
                } else if !insert {
                    self.put(base, Operand { at: lane, ty: ctx.scalar_type(vector.ty) }, None);
                }
            }
            General::CopyMemory { to, from, size } => {
                memory.copy(registers[at(to)], registers[at(from)], registers[at(size)])?
            }
            General::FillMemory { to, byte, size } => {
                memory.bytes_mut(registers[at(to)], registers[at(size)])?.fill(registers[at(byte)] as u8);
            }
            General::VaStart(list) => self.start_arguments(self.registers[at(list)])?,
            General::VaCopy { to, from } => self.copy_arguments(self.registers[at(to)], self.registers[at(from)])?,
            General::VaArg { to, list, ty } => {
                self.registers[at(to)] = self.next_argument(self.registers[at(list)], ty)?
            }
            General::StackSave(to) => registers[at(to)] = self.stack.len() as u64,
            General::StackRestore(saved) => {
                let own = self.frames.last().map_or(0, |frame| frame.stack_height);
                self.pop_stack(own.max(self.registers[at(saved)] as usize));
            }
            General::WidenDistance { value, slot } => {
                if let Some(&whole) = self.distances.get(&registers[at(slot)])
                    && whole as u32 == registers[at(value)] as u32
                {
                    registers[at(value)] = whole;
                }
            }
            General::TypeId { to, type_info } => {
                registers[at(to)] = self.library.exceptions.selector_of(registers[at(type_info)]).into()
            }
            General::Abort => return Err(Stop::Abort),
            General::Fault(ref text) => return fault(text),
        }
        Ok(())
    }
}
