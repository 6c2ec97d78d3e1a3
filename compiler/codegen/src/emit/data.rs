//! Variables and their initial values.

use flint_ir::{self as ir, BinaryOp, CastOp, Constant, ConstantKind, Int, Linkage, TypeKind};

use super::sections::{SectionKind, section_kind, section_name};
use super::{Emitter, Writer};
use crate::assembler::{Directive, Expr, Mark, Name};
use crate::error::{Result, unsupported};
use crate::symbols::{decorate, underlying_global};

/// A splat is written out lane by lane.
const MAX_SPLAT_BYTES: u64 = 1 << 20;

impl Writer<'_> {
    fn zeros(&mut self, bytes: u64) {
        if bytes > 0 {
            self.directive(Directive::Zeros(bytes));
        }
    }

    /// The low `bytes` of an integer, in words.
    pub fn integer(&mut self, value: &Int, bytes: u64) {
        let mut offset = 0;
        while offset < bytes {
            let size = u64::from(self.target.word().bytes()).min(1 << (bytes - offset).ilog2());
            let piece = value.word(offset as usize / 8) >> (8 * (offset % 8)) & u64::MAX >> (64 - 8 * size);
            self.field(size as u8, piece as i64);
            offset += size;
        }
    }
}

impl Emitter<'_> {
    pub(super) fn variable(&self, id: ir::GlobalId, value: Constant, w: &mut Writer) -> Result<()> {
        let (ctx, global, name) = (&self.module.ctx, &self.module.globals[id], &self.symbols.global(id).name);
        match global.name() {
            b"llvm.global_ctors" | b"llvm.global_dtors" => {
                return self.startup_list(global.name().ends_with(b"ctors"), value, w);
            }
            b"llvm.used" if self.target.is_darwin() => {
                let used = ctx.constant(value).operands().iter().filter_map(|&entry| underlying_global(ctx, entry));
                let names = used.map(|id| &self.symbols.global(id).name).filter(|name| !self.symbols.is_private(name));
                for name in names {
                    w.directive(Directive::Mark(name, Mark::NoDeadStrip));
                }
                return Ok(());
            }
            b"llvm.used" | b"llvm.compiler.used" => return Ok(()),
            _ if global.section.is_some_and(|section| ctx.text(section) == b"llvm.metadata") => return Ok(()),
            _ if global.has_reserved_name() && global.linkage == Linkage::Appending => {
                return unsupported("this special variable");
            }
            _ => {}
        }
        let size = ctx.size_of(global.value_type);
        if size >> (self.target.word().bits() - 1) != 0 {
            return unsupported("a variable larger than half the address space");
        }
        let preferred = ctx.preferred_align_of(global.value_type).bytes().max(if size > 16 { 16 } else { 1 });
        let align = global.align.map_or(preferred, ir::Align::bytes);
        let (kind, is_darwin) = (section_kind(ctx, global, self.target), self.target.is_darwin());
        if global.linkage == Linkage::Common && kind == SectionKind::Zeroed {
            self.visibility(global, name, w);
            w.directive(Directive::Common { name, size: size.max(1), align });
            return Ok(());
        }
        self.symbol_type(name, Mark::Object, w);
        let is_plainly_zeroed = kind == SectionKind::Zeroed && section_name(ctx, global, self.target).is_none();
        if is_darwin && is_plainly_zeroed && !global.linkage.is_weak_for_linker() {
            self.linkage(global, name, w);
            w.directive(Directive::Zerofill { name, size: size.max(1), align });
            return Ok(());
        }
        self.enter_section(id, w)?;
        // On Darwin, a thread-local symbol names a descriptor that points at the initial value.
        let has_descriptor = is_darwin && global.thread_local.is_some();
        let label = decorate("", name, if has_descriptor { "$tlv$init" } else { "" });
        w.directive(Directive::Align(align.ilog2()));
        w.define(&*label);
        self.constant(value, w)?;
        w.zeros((is_darwin && size == 0).into());
        if has_descriptor {
            let word = self.target.word().bytes();
            w.enter_mach_o_section("__DATA,__thread_vars,thread_local_variables");
            w.define(&**name);
            for field in [Expr::of("__tlv_bootstrap"), Expr::number(0), Expr::of(&*label)] {
                w.directive(Directive::Value(word as u8, field));
            }
        } else if !is_darwin {
            w.directive(Directive::Size(name, Expr::number(size as i64)));
        }
        self.linkage(global, name, w);
        Ok(())
    }

    fn startup_list(&self, is_constructor: bool, list: Constant, w: &mut Writer) -> Result<()> {
        let ctx = &self.module.ctx;
        let mut entries: Vec<_> =
            ctx.constant(list).operands().iter().map(|&entry| ctx.constant(entry).operands()).collect();
        let priority = |entry: &[Constant]| ctx.as_int(entry[0]).map_or(65535, Int::low_u64);
        entries.retain(|entry| entry.len() >= 2 && !ctx.is_zero(entry[1]));
        entries.sort_by_key(|entry| priority(entry));
        for entry in entries {
            let owner = entry.get(2).and_then(|&key| underlying_global(ctx, key)).map(|id| &self.module.globals[id]);
            if owner.is_some_and(|owner| owner.is_declaration() || owner.linkage == Linkage::AvailableExternally) {
                continue;
            }
            w.group = match owner {
                Some(owner) if !self.target.is_darwin() => self.group_of(owner)?,
                _ => None,
            };
            self.enter_startup_section(is_constructor, priority(entry), w);
            w.directive(Directive::Align(self.target.word().bytes().ilog2()));
            self.constant(entry[1], w)?;
        }
        Ok(())
    }

    /// Prints a constant, padded to the size that it has in an array.
    pub(super) fn constant(&self, constant: Constant, w: &mut Writer) -> Result<()> {
        let size = self.module.ctx.size_of(self.module.ctx.constant_type(constant));
        self.padded(constant, size, w)
    }

    fn padded(&self, constant: Constant, size: u64, w: &mut Writer) -> Result<()> {
        let ctx = &self.module.ctx;
        let (ty, kind) = (ctx.constant_type(constant), ctx.constant(constant));
        let stored = ctx.store_size_of(ty);
        let filled = match (kind, ctx.type_kind(ty)) {
            (_, TypeKind::Vector { scalable: true, .. }) => return unsupported("a scalable vector"),
            (ConstantKind::Zero | ConstantKind::Undef | ConstantKind::Poison, _) => 0,
            (ConstantKind::Int(_) | ConstantKind::Float(_), _) => {
                w.integer(&self.number(constant)?, stored);
                stored
            }
            (ConstantKind::Bytes(bytes), _) => {
                w.directive(Directive::Bytes(bytes));
                stored
            }
            (ConstantKind::Splat(_), _) if stored > MAX_SPLAT_BYTES => {
                return unsupported(format_args!("a splat of more than {MAX_SPLAT_BYTES} bytes in an initialiser"));
            }
            (ConstantKind::Aggregate(_) | ConstantKind::Splat(_), &TypeKind::Vector { element, len, .. }) => {
                let (mut lanes, bits) = (kind.operands().iter().cycle().take(len as usize), ctx.bits_of(element));
                if bits.is_multiple_of(8) {
                    lanes.try_for_each(|&lane| self.padded(lane, bits / 8, w))?;
                } else {
                    let mut bytes = vec![0u8; stored as usize];
                    for (&lane, start) in lanes.zip((0..).step_by(bits as usize)) {
                        let lane = self.number(lane)?;
                        (0..bits).for_each(|bit| {
                            bytes[(start + bit) as usize / 8] |= u8::from(lane.bit(bit as u32)) << ((start + bit) % 8)
                        });
                    }
                    w.directive(Directive::Bytes(&bytes));
                }
                stored
            }
            (ConstantKind::Aggregate(elements), &TypeKind::Array { element, .. }) => {
                elements.iter().try_for_each(|&item| self.padded(item, ctx.size_of(element), w))?;
                stored
            }
            (ConstantKind::Aggregate(fields), _) => {
                for (index, &field) in fields.iter().enumerate() {
                    let end = if index + 1 < fields.len() { ctx.field_offset(ty, index + 1) } else { stored };
                    self.padded(field, end - ctx.field_offset(ty, index), w)?;
                }
                stored
            }
            (ConstantKind::Expr(expr), _) if expr.op == ir::Op::Cast(CastOp::BitCast) => {
                return self.padded(expr.operands[0], size, w);
            }
            (_, TypeKind::Vector { .. }) => return unsupported("a vector expression in an initialiser"),
            _ => {
                // An integer wider than an address takes the address in its low word.
                let bytes = stored.next_power_of_two().min(self.target.word().bytes().into());
                let is_arithmetic = matches!(kind, ConstantKind::Expr(expr) if matches!(expr.op, ir::Op::Binary(_)));
                if bytes > size || bytes < stored && is_arithmetic {
                    return unsupported("an address in an integer of this width");
                }
                w.directive(Directive::Value(bytes as u8, self.expression(constant)?));
                bytes
            }
        };
        w.zeros(size.saturating_sub(filled));
        Ok(())
    }

    fn number(&self, constant: Constant) -> Result<Int> {
        let ctx = &self.module.ctx;
        match ctx.constant(constant) {
            ConstantKind::Int(value) => Ok(value.clone()),
            ConstantKind::Float(value) => Ok(Int::from_u128(value.kind().bits(), value.bits())),
            ConstantKind::Zero | ConstantKind::Undef | ConstantKind::Poison => {
                Ok(Int::zero(ctx.bits_of(ctx.constant_type(constant)) as u32))
            }
            _ => unsupported("an expression in this place of an initialiser"),
        }
    }

    /// An address, or arithmetic on addresses, for the assembler to work out.
    pub(super) fn expression(&self, constant: Constant) -> Result<Expr<'_>> {
        let ctx = &self.module.ctx;
        let expr = match ctx.constant(constant) {
            ConstantKind::Global(id) | ConstantKind::DsoLocalEquivalent(id) | ConstantKind::NoCfi(id) => {
                return Ok(Expr::of(&*self.symbols.global(*id).name));
            }
            ConstantKind::BlockAddress(id, block) => return Ok(Expr::of(&*self.symbols.block(*id, *block).name)),
            ConstantKind::Expr(expr) => expr,
            _ => return Ok(Expr::number(self.number(constant)?.low_i64())),
        };
        let first = self.expression(expr.operands[0])?;
        match expr.op {
            ir::Op::Cast(_) => {
                let [from, to] = [expr.operands[0], constant].map(|value| ctx.bits_of(ctx.constant_type(value)));
                if from >= to.min(self.target.word().bits().into()) {
                    return Ok(first);
                }
                // The assembler's numbers are signed, and it cannot cut an address short.
                match ctx.as_int(expr.operands[0]) {
                    Some(number) => Ok(Expr::number(number.low_u64() as i64)),
                    None => unsupported("widening a truncated address in an initialiser"),
                }
            }
            ir::Op::Binary(BinaryOp::Add) => sum(first, self.expression(expr.operands[1])?),
            ir::Op::Binary(BinaryOp::Sub) => {
                let Expr { name, offset, minus, .. } = self.expression(expr.operands[1])?;
                sum(first, Expr { name: minus, modifier: None, offset: offset.wrapping_neg(), minus: name })
            }
            ir::Op::Gep(ty) => {
                let indices = expr.operands[1..].iter().map(|&index| Ok(self.number(index)?.low_i64()));
                match ctx.offset_of(ty, &indices.collect::<Result<Vec<_>>>()?) {
                    Some(offset) => Ok(first.plus(offset)),
                    None => unsupported("a scalable vector"),
                }
            }
            op => unsupported(format_args!("'{}' of an address in an initialiser", op.name())),
        }
    }
}

/// A relocation can add one address and subtract one, so any others must cancel.
fn sum<'a>(first: Expr<'a>, second: Expr<'a>) -> Result<Expr<'a>> {
    let (mut added, mut subtracted) = ([first.name, second.name], [first.minus, second.minus]);
    for name in &mut added {
        if let Some(same) = subtracted.iter_mut().find(|other| other.is_some() && *other == name) {
            (*name, *same) = (None, None);
        }
    }
    let single = |names: [Option<Name<'a>>; 2]| match names {
        [Some(_), Some(_)] => unsupported("a sum of two addresses in an initialiser"),
        [first, second] => Ok(first.or(second)),
    };
    let offset = first.offset.wrapping_add(second.offset);
    Ok(Expr { name: single(added)?, modifier: None, offset, minus: single(subtracted)? })
}
