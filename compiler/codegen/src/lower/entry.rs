//! The two ends of a function: receiving its arguments and returning its result.

use flint_ir::{self as ir, AttrKind};

use super::carrier::Pieces;
use super::memory::Access;
use super::{Lowering, Parts};
use crate::error::Result;
use crate::lir::{Area, Exit, InRegisters, Op, Value};
use crate::machine::{Assignment, Location, Piece, PieceKind, Variant};
use crate::mir::RegSet;
use crate::requests::check_parameter;

/// How the current function was called.
#[derive(Default)]
pub struct Signature {
    pub variant: Variant,
    pub arguments: Assignment,
    /// Where the result goes, if it goes to memory: an `sret` argument, or a hidden one for an oversized result.
    pub result_address: Option<Value>,
    /// The argument registers that a variadic function saved.
    pub saved_registers: Option<Value>,
    /// The argument registers that no named parameter took, if a `musttail` call passes them on.
    pub forwarded: InRegisters,
    /// Where the stack protector keeps its copy of the guard.
    pub guard: Option<Value>,
}

impl Lowering<'_> {
    /// The hidden argument for a result that does not fit the registers.
    pub(super) fn result_address_piece(&self) -> Piece {
        Piece { kind: PieceKind::ResultAddress, ..Piece::plain(self.word) }
    }

    /// The pieces of a result, and their places unless they do not fit the registers.
    pub(super) fn result_places(
        &self,
        ty: ir::Type,
        attrs: ir::AttrSet,
        variant: Variant,
    ) -> Result<(Pieces, Option<Assignment>)> {
        let mut pieces = Pieces::new();
        self.add_pieces_of(ty, attrs, &mut pieces)?;
        let places = self.back_end.results(self.target, &pieces, variant);
        Ok((pieces, places))
    }

    pub(super) fn enter(&mut self) -> Result<()> {
        let (result, params, variadic) = self.ctx.signature(self.module.globals[self.id].value_type);
        let attrs = self.ctx.attr_list_data(self.function.attrs);
        check_parameter(self.ctx, attrs.ret)?;
        let varargs = self.survey(attrs.function);
        let variant = self.variant(self.function.conv, variadic)?;

        let mut pieces = Pieces::new();
        let is_oversized = self.result_places(result, attrs.ret, variant)?.1.is_none();
        if is_oversized {
            pieces.push(self.result_address_piece());
        }
        for (index, &ty) in params.iter().enumerate() {
            self.add_pieces_of(ty, attrs.param(index), &mut pieces)?;
        }
        self.check_pieces(&pieces, variant)?;
        let arguments = self.back_end.arguments(self.target, &pieces, variant);
        self.b.function.tables.pops = arguments.callee_pops;
        for location in &arguments.locations {
            if let Location::Reg(reg) = *location {
                self.b.function.tables.argument_registers.insert(reg);
            }
        }
        self.b.function.tables.preserved = arguments.preserved.unwrap_or(self.facts.calls.preserved);
        let forwarded = if variadic && varargs.forwards { self.hold_unnamed(&arguments)? } else { InRegisters::new() };
        let saved_registers = if variadic && varargs.reads { self.save_argument_registers(&arguments) } else { None };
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
        let guard = if self.needs_protector(attrs.function) { Some(self.place_guard()?) } else { None };
        self.signature = Signature { variant, arguments, result_address, saved_registers, forwarded, guard };
        Ok(())
    }

    pub(super) fn ret(&mut self, value: Option<ir::Value>) -> Result<()> {
        self.check_guard()?;
        let ty = value.map_or(ir::Type::VOID, |value| self.type_of(value));
        let parts = value.map_or(Ok(Parts::new()), |value| self.parts(value))?;
        let attrs = self.ctx.attr_list_data(self.function.attrs).ret;
        let (mut pieces, mut places) = self.result_places(ty, attrs, self.signature.variant)?;
        let mut values = self.pack_all(ty, attrs, &parts)?;
        if let Some(address) = self.signature.result_address {
            if places.is_none() {
                self.store(ty, address, Access { align: self.ctx.align_of(ty).bytes(), volatile: false }, &parts)?;
                pieces.clear();
            }
            if pieces.is_empty() && self.facts.calls.returns_result_address {
                (pieces, values) = (Pieces::from_slice(&[Piece::plain(self.word)]), super::one(address));
                places = self.back_end.results(self.target, &pieces, self.signature.variant);
            }
        }
        let registers = self.send(&pieces, &values, &places.unwrap_or_default().locations, Area::Incoming)?;
        for &(_, reg) in &registers {
            let preserved = &mut self.b.function.tables.preserved;
            *preserved = preserved.without(RegSet::of(&[reg]));
        }
        self.b.finish(Exit::Return(registers));
        Ok(())
    }
}
