//! Prints constants.

use super::Printer;
use super::numbering::LocalNumbers;
use crate::{ConstExpr, Constant, ConstantKind, Float, FloatKind, GlobalId, IndexList, Op, Type, TypeKind};

impl Printer<'_> {
    /// Appends a global's name: `@f`.
    pub fn global_name(&mut self, id: GlobalId) -> &mut Self {
        match self.module.globals[id].name() {
            [] => {
                let number = self.numbers().globals[id];
                self.text("@").number(number.into())
            }
            name => self.text("@").identifier(name),
        }
    }

    pub(super) fn typed_constant(&mut self, constant: Constant) -> &mut Self {
        self.ty(self.ctx.constant_type(constant)).text(" ").constant(constant)
    }

    fn constant_list(&mut self, constants: &[Constant]) -> &mut Self {
        self.joined(", ", constants, |p, &constant| p.typed_constant(constant))
    }

    pub(super) fn constant(&mut self, constant: Constant) -> &mut Self {
        let ctx = self.ctx;
        let ty = ctx.constant_type(constant);
        match ctx.constant(constant) {
            ConstantKind::Int(value) => match value.width() {
                1 => self.text(if value.is_zero() { "false" } else { "true" }),
                2..=64 => self.signed(value.low_i64()),
                _ => self.format(format_args!("{value}")),
            },
            ConstantKind::Float(value) => self.float(value),
            ConstantKind::Zero if ctx.is_ptr(ty) => self.text("null"),
            ConstantKind::Zero => self.text(if ty == Type::TOKEN { "none" } else { "zeroinitializer" }),
            ConstantKind::Undef => self.text("undef"),
            ConstantKind::Poison => self.text("poison"),
            ConstantKind::Bytes(bytes) => self.text("c").quoted(bytes),
            ConstantKind::Aggregate(elements) => {
                let (open, close) = match ctx.type_kind(ty) {
                    TypeKind::Array { .. } => ("[", "]"),
                    TypeKind::Vector { .. } => ("<", ">"),
                    _ if ctx.is_packed(ty) => ("<{ ", " }>"),
                    _ => ("{ ", " }"),
                };
                self.text(open).constant_list(elements).text(close)
            }
            &ConstantKind::Splat(lane) => self.splat(ty, lane),
            &ConstantKind::Global(id) => self.global_name(id),
            &ConstantKind::BlockAddress(function, block) => {
                self.address_mentions.iter_mut().for_each(|mentions| mentions.note(function, block));
                self.text("blockaddress(").global_name(function).text(", ");
                match self.module.globals[function].body().filter(|body| body.contains_block(block)) {
                    Some(body) if !body.name(block).is_empty() => self.text("%").identifier(body.name(block)),
                    Some(body) => {
                        let numbers = self.addressed.entry(function).or_insert_with(|| LocalNumbers::new(body));
                        let number = numbers.get(block.into()).unwrap_or(0);
                        self.text("%").number(number.into())
                    }
                    None => self.text("<badref>"),
                };
                self.text(")")
            }
            &ConstantKind::DsoLocalEquivalent(id) => self.text("dso_local_equivalent ").global_name(id),
            &ConstantKind::NoCfi(id) => self.text("no_cfi ").global_name(id),
            ConstantKind::PtrAuth(parts) => {
                let shown = parts.iter().rposition(|&part| !ctx.is_zero(part)).map_or(2, |last| (last + 1).max(2));
                self.text("ptrauth (").constant_list(&parts[..shown]).text(")")
            }
            ConstantKind::InlineAsm(asm) => {
                self.text("asm ").text_if(asm.side_effects, "sideeffect ").text_if(asm.align_stack, "alignstack ");
                self.text_if(asm.intel, "inteldialect ").text_if(asm.unwinds, "unwind ");
                self.quoted(&asm.template).text(", ").quoted(&asm.constraints)
            }
            ConstantKind::Expr(expr) => self.expression(expr, ty),
        }
    }

    fn splat(&mut self, ty: Type, lane: Constant) -> &mut Self {
        let (len, scalable) = self.ctx.vector_shape(ty).unwrap_or_default();
        if matches!(self.ctx.constant(lane), ConstantKind::Int(_) | ConstantKind::Float(_))
            || len > crate::IndexList::MOST_LANES
        {
            self.text("splat (").typed_constant(lane).text(")")
        } else if scalable {
            self.text("shufflevector (").ty(ty).text(" insertelement (").ty(ty).text(" poison, ").typed_constant(lane);
            self.text(", i64 0), ").ty(ty).format(format_args!(" poison, <vscale x {len} x i32> zeroinitializer)"))
        } else {
            self.text("<").joined(", ", 0..len, |p, _| p.typed_constant(lane)).text(">")
        }
    }

    fn expression(&mut self, expr: &ConstExpr, ty: Type) -> &mut Self {
        self.text(expr.op.name()).flags(expr.flags);
        match expr.op {
            Op::ICmp(predicate) => self.text(" ").text(predicate.name()),
            Op::FCmp(predicate) => self.text(" ").text(predicate.name()),
            _ => self,
        };
        if let Some((low, high)) = &expr.inrange {
            self.format(format_args!(" inrange({low}, {high})"));
        }
        self.text(" (");
        if let Op::Gep(source) = expr.op {
            self.ty(source).text(", ");
        }
        self.constant_list(&expr.operands);
        match expr.op {
            Op::Cast(_) => self.text(" to ").ty(ty).text(")"),
            Op::ShuffleVector(mask) => self.shuffle_mask(mask, ty).text(")"),
            _ => self.text(")"),
        }
    }

    pub(super) fn shuffle_mask(&mut self, mask: IndexList, result: Type) -> &mut Self {
        let lanes = self.ctx.indices(mask);
        let scalable = self.ctx.vector_shape(result).is_some_and(|(_, scalable)| scalable);
        self.text(", <").text_if(scalable, "vscale x ").number(lanes.len() as u64).text(" x i32> ");
        if lanes.iter().all(|&lane| lane == 0) {
            return self.text("zeroinitializer");
        } else if lanes.iter().all(|&lane| lane == IndexList::POISON_LANE) {
            return self.text("poison");
        }
        self.text("<").joined(", ", lanes, |p, &lane| match lane {
            IndexList::POISON_LANE => p.text("i32 poison"),
            _ => p.text("i32 ").number(lane.into()),
        });
        self.text(">")
    }

    fn float(&mut self, value: &Float) -> &mut Self {
        let (bits, low, high) = (value.bits(), value.bits() as u64, (value.bits() >> 64) as u64);
        let double = match value.kind() {
            FloatKind::Half => return self.format(format_args!("0xH{bits:04X}")),
            FloatKind::BFloat => return self.format(format_args!("0xR{bits:04X}")),
            FloatKind::X86Fp80 => return self.format(format_args!("0xK{bits:020X}")),
            FloatKind::Fp128 => return self.format(format_args!("0xL{low:016X}{high:016X}")),
            FloatKind::PpcFp128 => return self.format(format_args!("0xM{low:016X}{high:016X}")),
            FloatKind::Double => low,
            // Converting would quieten a signalling NaN.
            FloatKind::Float if value.is_nan() => (low >> 31) << 63 | 0x7ff << 52 | (low & 0x7f_ffff) << 29,
            FloatKind::Float => f64::from(f32::from_bits(low as u32)).to_bits(),
        };
        // Decimal is used where six significant digits read back exactly.
        let decimal = format!("{:.5e}", f64::from_bits(double));
        match decimal.split_once('e') {
            Some((digits, exponent)) if decimal.parse().map(f64::to_bits) == Ok(double) => {
                self.format(format_args!("{digits}0e{:+03}", exponent.parse::<i32>().unwrap_or(0)))
            }
            _ => self.format(format_args!("0x{double:X}")),
        }
    }
}
