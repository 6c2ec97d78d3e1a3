//! The two ends of a function: receiving its arguments and returning its result.

use flint_ir::{self as ir, AttrKind, Intrinsic};

use super::memory::Access;
use super::passing::Pieces;
use super::{Lowering, Parts};
use crate::error::{Result, unsupported};
use crate::lir::{Area, Exit, Op, Value};
use crate::machine::{Assignment, Piece, PieceKind};

/// How the current function was called.
#[derive(Default)]
pub struct Signature {
    pub float_registers: bool,
    pub arguments: Assignment,
    /// Where the result goes, if it goes to memory: an `sret` argument, or a hidden one for an oversized result.
    pub result_address: Option<Value>,
    /// The argument registers that a variadic function saved.
    pub saved_registers: Option<Value>,
    /// Where the stack protector keeps its copy of the guard.
    pub guard: Option<Value>,
}

impl Lowering<'_> {
    pub(super) fn pointer_piece(&self) -> Piece {
        Piece { ty: self.word, kind: PieceKind::Plain }
    }

    /// The pieces of a result, and their places unless they do not fit the registers.
    pub(super) fn result_places(&self, ty: ir::Type, float_registers: bool) -> Result<(Pieces, Option<Assignment>)> {
        let mut pieces = Pieces::new();
        self.add_pieces_of(ty, ir::AttrSet::EMPTY, &mut pieces)?;
        let places = self.convention.results(&pieces, float_registers);
        Ok((pieces, places))
    }

    pub(super) fn enter(&mut self) -> Result<()> {
        let (result, params, variadic) = self.ctx.signature(self.module.globals[self.id].value_type);
        let attrs = self.ctx.attr_list_data(self.function.attrs);
        self.check_attributes(attrs.function)?;
        let reads_varargs = self.survey(attrs.function) && variadic;
        let float_registers = self.uses_float_registers(self.function.conv, variadic)?;

        let mut pieces = Pieces::new();
        let is_oversized = self.result_places(result, float_registers)?.1.is_none();
        pieces.extend(is_oversized.then(|| self.pointer_piece()));
        for (index, &ty) in params.iter().enumerate() {
            self.add_pieces_of(ty, attrs.param(index), &mut pieces)?;
        }
        let arguments = self.convention.arguments(self.target, &pieces, float_registers);
        let saved_registers = if reads_varargs { self.save_argument_registers(&arguments) } else { None };
        let mut values = self.collect(&pieces, &arguments.locations)?.into_iter();
        let mut result_address = if is_oversized { values.next() } else { None };
        for (index, &ty) in params.iter().enumerate() {
            let parts = self.unpack_all(ty, &mut values)?;
            if self.ctx.has_attr(attrs.param(index), AttrKind::StructRet) {
                result_address = result_address.or(parts.first().copied());
            }
            if let Some(bits @ (8 | 16)) =
                self.ctx.int_width(ty).filter(|_| self.b.function[parts[0]].op == Op::Receive)
            {
                if self.ctx.has_attr(attrs.param(index), AttrKind::ZeroExt) {
                    self.b.assume_width(parts[0], bits);
                } else if self.ctx.has_attr(attrs.param(index), AttrKind::SignExt) {
                    self.b.sign_extended.push((parts[0], bits));
                }
            }
            self.args.push(parts);
        }
        let guard = self.needs_protector(attrs.function).then(|| self.place_guard());
        self.signature = Signature { float_registers, arguments, result_address, saved_registers, guard };
        Ok(())
    }

    /// Refuses the attributes that ask for instrumentation, hardening or another ABI, rather than drop them.
    fn check_attributes(&self, attrs: ir::AttrSet) -> Result<()> {
        const KEYWORDS: [AttrKind; 4] = [
            AttrKind::SafeStack,
            AttrKind::ShadowCallStack,
            AttrKind::SpeculativeLoadHardening,
            AttrKind::FnRetThunkExtern,
        ];
        const STRINGS: [&str; 9] = [
            "fentry-call",
            "function-instrument",
            "instrument-function-entry-inlined",
            "instrument-function-exit-inlined",
            "interrupt",
            "patchable-function-entry",
            "split-stack",
            "use-soft-float",
            "zero-call-used-regs",
        ];
        let is_set = |key: &&str| {
            self.ctx
                .attr_string(attrs, key)
                .is_some_and(|value| !matches!(value, b"false" | b"0" | b"skip" | b"xray-never"))
        };
        let keyword = KEYWORDS.into_iter().find(|&kind| self.ctx.has_attr(attrs, kind)).map(AttrKind::name);
        keyword
            .or_else(|| STRINGS.into_iter().find(is_set))
            .map_or(Ok(()), |name| unsupported(format_args!("the function attribute {name}")))
    }

    /// Settles what kind of frame the function needs, and returns whether it calls `va_start`.
    fn survey(&mut self, attrs: ir::AttrSet) -> bool {
        let (mut dynamic, mut starts_varargs, mut calls) = (false, false, false);
        for inst in self.body.all_insts() {
            match self.body[inst].op {
                ir::Op::Alloca { .. } => dynamic |= !self.is_static_alloca(inst),
                ir::Op::Call(_) | ir::Op::Invoke(_) => match self.module.as_intrinsic(self.body.operand(inst, 0)) {
                    Some(Intrinsic::StackRestore) => dynamic = true,
                    Some(Intrinsic::VaStart) => starts_varargs = true,
                    Some(_) => {}
                    None => calls = true,
                },
                _ => {}
            }
        }
        let asked = match self.ctx.attr_string(attrs, "frame-pointer") {
            Some(b"all") => true,
            Some(b"non-leaf") => calls,
            _ => self.target.is_darwin() && self.is_arm() && calls,
        };
        let tables = &mut self.b.function.tables;
        tables.dynamic_stack = dynamic;
        tables.needs_frame_pointer =
            (dynamic || asked || self.target.frame_pointer) && !self.ctx.has_attr(attrs, AttrKind::Naked);
        tables.no_red_zone = self.ctx.has_attr(attrs, AttrKind::NoRedZone);
        starts_varargs
    }

    pub(super) fn ret(&mut self, value: Option<ir::Value>) -> Result<()> {
        self.check_guard()?;
        let ty = value.map_or(ir::Type::VOID, |value| self.type_of(value));
        let parts = value.map_or(Ok(Parts::new()), |value| self.parts(value))?;
        let (mut pieces, mut places) = self.result_places(ty, self.signature.float_registers)?;
        let mut values = self.pack_all(ty, self.ctx.attr_list_data(self.function.attrs).ret, &parts)?;
        if let Some(address) = self.signature.result_address {
            if places.is_none() {
                self.store(ty, address, Access { align: self.ctx.align_of(ty).bytes(), volatile: false }, &parts)?;
                pieces.clear();
            }
            // The System V ABI hands the address back.
            if pieces.is_empty() && !self.is_arm() {
                (pieces, values) = (Pieces::from_slice(&[self.pointer_piece()]), super::one(address));
                places = self.convention.results(&pieces, true);
            }
        }
        let registers = self.send(&pieces, &values, &places.unwrap_or_default().locations, Area::Incoming)?;
        self.b.finish(Exit::Return(registers));
        Ok(())
    }
}
