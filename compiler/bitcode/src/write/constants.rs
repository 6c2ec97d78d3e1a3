//! Writes constants.

use flint_ir::{ConstExpr, Constant, ConstantKind, FloatKind, Int, Op, Type};

use super::Writer;
use crate::codes::{constant as code, encode_flags, encode_signed};

/// The words of an integer that hold any set bit, and at least one.
pub(super) fn words(value: &Int) -> impl ExactSizeIterator<Item = u64> {
    let bytes = value.to_le_bytes();
    let word =
        move |index: usize| bytes[8 * index..].iter().take(8).rev().fold(0, |word, &byte| word << 8 | u64::from(byte));
    (0..value.active_bits().div_ceil(64).max(1) as usize).map(move |index| encode_signed(word(index) as i64))
}

pub(super) fn push_range((low, high): &(Int, Int), numbers: &mut Vec<u64>) {
    if low.width() <= 64 {
        numbers.extend([low, high].map(|bound| encode_signed(bound.low_i64())));
    } else {
        numbers.push(words(low).len() as u64 | (words(high).len() as u64) << 32);
        numbers.extend(words(low).chain(words(high)));
    }
}

impl Writer<'_> {
    pub(super) fn constants(&mut self) {
        let (numbering, mut current) = (self.numbering, Type::I32);
        for &constant in numbering.values.iter().skip(numbering.globals.len()) {
            let ty = self.ctx.constant_type(constant);
            if std::mem::replace(&mut current, ty) != ty {
                self.out.record(code::SET_TYPE, &[self.ty(ty)]);
            }
            let (code, numbers) =
                self.constant(numbering.spelled_splats.get(&constant).copied().unwrap_or(constant), ty);
            self.out.record(code, &numbers);
        }
    }

    fn typed_value(&self, constant: Constant) -> [u64; 2] {
        [self.ty(self.ctx.constant_type(constant)), self.value(constant)]
    }

    fn constant(&self, constant: Constant, ty: Type) -> (u64, Vec<u64>) {
        let (ctx, globals) = (self.ctx, &self.module.globals);
        let values = |constants: &[Constant]| constants.iter().map(|&constant| self.value(constant)).collect();
        let bytes = |text: &[u8]| text.iter().map(|&byte| u64::from(byte)).collect::<Vec<u64>>();
        match ctx.constant(constant) {
            ConstantKind::Zero => (code::ZERO, vec![]),
            ConstantKind::Undef => (code::UNDEF, vec![]),
            ConstantKind::Poison => (code::POISON, vec![]),
            ConstantKind::Int(value) if value.width() <= 64 => (code::INT, vec![encode_signed(value.low_i64())]),
            ConstantKind::Int(value) => (code::WIDE_INT, words(value).collect()),
            ConstantKind::Float(value) => match (value.kind(), value.bits()) {
                (FloatKind::X86Fp80, bits) => (code::FLOAT, vec![(bits >> 16) as u64, bits as u64 & 0xffff]),
                (FloatKind::Fp128 | FloatKind::PpcFp128, bits) => (code::FLOAT, vec![bits as u64, (bits >> 64) as u64]),
                (_, bits) => (code::FLOAT, vec![bits as u64]),
            },
            ConstantKind::Bytes(text) => (code::STRING, bytes(text)),
            ConstantKind::Aggregate(elements) => (code::AGGREGATE, values(elements)),
            // A number that is given a vector type fills every lane.
            &ConstantKind::Splat(lane) if flint_ir::fold::as_scalar(ctx, lane).is_some() => self.constant(lane, ty),
            &ConstantKind::Splat(lane) => {
                (code::AGGREGATE, vec![self.value(lane); ctx.element_count(ty).unwrap_or(0) as usize])
            }
            ConstantKind::Global(_) => (code::POISON, vec![]),
            &ConstantKind::BlockAddress(id, block) => {
                let index = self.numbering.addressed_blocks.get(&id).map_or(0, |indices| indices[block]);
                (code::BLOCK_ADDRESS, [&self.typed_value(globals[id].address)[..], &[index]].concat())
            }
            &ConstantKind::DsoLocalEquivalent(id) => {
                (code::DSO_LOCAL_EQUIVALENT, self.typed_value(globals[id].address).to_vec())
            }
            &ConstantKind::NoCfi(id) => (code::NO_CFI, self.typed_value(globals[id].address).to_vec()),
            ConstantKind::PtrAuth(parts) => (code::PTRAUTH, values(&parts[..])),
            ConstantKind::InlineAsm(asm) => {
                let flags = [asm.side_effects, asm.align_stack, asm.intel, asm.unwinds]
                    .iter()
                    .rfold(0, |bits, &flag| bits << 1 | u64::from(flag));
                let [template, constraints] =
                    [&asm.template, &asm.constraints].map(|text| [vec![text.len() as u64], bytes(text)].concat());
                (code::INLINE_ASM, [vec![self.ty(asm.ty), flags], template, constraints].concat())
            }
            ConstantKind::Expr(expr) => self.expression(expr, ty),
        }
    }

    fn expression(&self, expr: &ConstExpr, ty: Type) -> (u64, Vec<u64>) {
        let operands: Vec<[u64; 2]> = expr.operands.iter().map(|&operand| self.typed_value(operand)).collect();
        let flags = encode_flags(expr.op, expr.flags);
        match (expr.op, &operands[..]) {
            (Op::Binary(op), &[[_, a], [_, b]]) => (code::BINARY, vec![op.code(), a, b, flags]),
            (Op::Cast(op), &[[from, value]]) => (code::CAST, vec![op.code(), from, value]),
            (Op::ExtractElement, _) => (code::EXTRACT_ELEMENT, operands.concat()),
            (Op::InsertElement, &[[_, vector], [_, lane], [index_type, index]]) => {
                (code::INSERT_ELEMENT, vec![vector, lane, index_type, index])
            }
            (Op::ShuffleVector(mask), &[[from, left], [_, right]]) => {
                let mask = self.value(self.numbering.masks[&(mask, self.ctx.is_scalable(ty))]);
                (code::RESIZING_SHUFFLE, vec![from, left, right, mask])
            }
            (Op::Gep(source), _) => {
                let mut numbers = vec![self.ty(source), flags];
                if let Some(range) = &expr.inrange {
                    numbers.push(range.0.width().into());
                    push_range(range, &mut numbers);
                }
                numbers.extend(operands.concat());
                (if expr.inrange.is_some() { code::INRANGE_GEP } else { code::GEP }, numbers)
            }
            // The upgrade has removed every other expression from a module that verifies.
            _ => (code::POISON, vec![]),
        }
    }
}
