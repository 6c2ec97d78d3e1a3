//! Calls: ordinary ones, and those into the run-time library.

use flint_ir::{self as ir, AttrKind, CallConv, ConstantKind};

use super::carrier::Pieces;
use super::memory::Access;
use super::{Lowering, Parts, Scalar};
use crate::error::{Result, unsupported};
use crate::facts::Helpers;
use crate::lir::{Area, Block, Call, Callee, InRegisters, Op, Symbol, Ty, Value};
use crate::machine::{Assignment, Location, Variant};
use crate::mir::RegSet;
use crate::requests::{check_call, check_parameter};

/// The arguments of a call, ready to be placed.
#[derive(Default)]
pub struct Arguments {
    pub pieces: Pieces,
    pub values: Parts,
    pub variant: Variant,
}

impl<'a> Lowering<'a> {
    pub(super) fn inline_asm_of(&self, callee: ir::Value) -> Option<&'a ir::InlineAsm> {
        if let ConstantKind::InlineAsm(asm) = self.ctx.constant(callee.as_const()?) { Some(asm) } else { None }
    }

    pub(super) fn call_instruction(
        &mut self,
        inst: ir::Inst,
        call: &ir::Call,
        landing: Option<Block>,
    ) -> Result<Parts> {
        let (callee, ty) = (self.body.operand(inst, 0), self.body[inst].ty);
        self.check_call(inst, call)?;
        if let Some(id) = self.module.as_global(callee).filter(|&id| self.module.globals[id].has_reserved_name()) {
            return self.intrinsic(inst, &self.module.globals[id]);
        }
        if let Some(asm) = self.inline_asm_of(callee) {
            return self.inline_asm(inst, call, asm, landing);
        }
        let mut arguments = self.arguments(inst, call)?;
        let (results, places) = self.result_places(ty, self.result_attributes(inst, call), arguments.variant)?;
        let align = self.ctx.align_of(ty).bytes();
        let buffer = places.is_none().then(|| self.aligned_slot(self.ctx.size_of(ty), align));
        if let Some(buffer) = buffer {
            arguments.pieces.insert(0, self.result_address_piece());
            arguments.values.insert(0, buffer);
        }
        let callee = self.callee(callee)?;
        let values = self.call(callee, &arguments, &results, places, landing)?;
        match buffer {
            Some(buffer) => self.load(ty, buffer, Access { align, volatile: false }),
            None => self.unpack_all(ty, &mut values.into_iter()),
        }
    }

    /// The function that a call names.
    pub(super) fn called_function(&self, inst: ir::Inst) -> Option<&'a ir::Function> {
        self.module.globals[self.module.as_global(self.body.operand(inst, 0))?].function()
    }

    pub(super) fn check_call(&self, inst: ir::Inst, call: &ir::Call) -> Result<()> {
        let attrs = self.ctx.attr_list_data(call.attrs);
        check_call(self.ctx, attrs.function)?;
        check_parameter(self.ctx, attrs.ret)?;
        self.called_function(inst).map_or(Ok(()), |function| self.emitter.check_callee(function))
    }

    pub(super) fn callee(&mut self, callee: ir::Value) -> Result<Callee> {
        Ok(match self.module.as_global(callee).filter(|&id| self.module.globals[id].variable().is_none()) {
            Some(id) => self.named_callee(self.symbols.global(id).clone()),
            None => Callee::Indirect(self.word_value(callee)?),
        })
    }

    fn named_callee(&mut self, symbol: Symbol) -> Callee {
        if !symbol.local && self.facts.symbols.calls_through_table {
            return Callee::Indirect(self.symbol_address(symbol));
        }
        Callee::Direct(self.intern(symbol))
    }

    pub(super) fn result_attributes(&self, inst: ir::Inst, call: &ir::Call) -> ir::AttrSet {
        self.passing_attributes(self.attribute_lists(inst, call).map(|list| list.ret))
    }

    /// The attributes of a call, and those of the function that it names if their types agree.
    pub(super) fn attribute_lists(&self, inst: ir::Inst, call: &ir::Call) -> [&'a ir::AttrListData; 2] {
        let global = self.module.as_global(self.body.operand(inst, 0)).map(|id| &self.module.globals[id]);
        let declared = global.filter(|global| global.value_type == call.ty).and_then(ir::Global::function);
        [call.attrs, declared.map_or(ir::AttrList::EMPTY, |function| function.attrs)]
            .map(|list| self.ctx.attr_list_data(list))
    }

    /// The first of two sets that says how a value is passed.
    fn passing_attributes(&self, sets: [ir::AttrSet; 2]) -> ir::AttrSet {
        use AttrKind::*;
        let says_how = |attribute: &ir::Attribute| {
            matches!(
                attribute.kind(),
                Some(
                    ByVal
                        | SignExt
                        | ZeroExt
                        | Nest
                        | AlignStack
                        | InReg
                        | StructRet
                        | InAlloca
                        | SwiftSelf
                        | SwiftAsync
                )
            )
        };
        let matters = |set: &ir::AttrSet| self.ctx.attrs(*set).iter().any(says_how);
        sets.into_iter().find(matters).unwrap_or(sets[0])
    }

    pub(super) fn arguments(&mut self, inst: ir::Inst, call: &ir::Call) -> Result<Arguments> {
        if let Some((tag, _)) = self.ctx.bundle_tags(call.bundles).first() {
            return unsupported(format_args!("the operand bundle \"{}\"", self.ctx.text(*tag).escape_ascii()));
        }
        let ((_, named, variadic), lists) = (self.ctx.signature(call.ty), self.attribute_lists(inst, call));
        let mut arguments = Arguments { variant: self.variant(call.conv, variadic)?, ..Arguments::default() };
        for (index, &argument) in self.body.call_args(inst).iter().enumerate() {
            let (ty, attrs) = (self.type_of(argument), self.passing_attributes(lists.map(|list| list.param(index))));
            let start = arguments.pieces.len();
            self.add_pieces_of(ty, attrs, &mut arguments.pieces)?;
            for piece in &mut arguments.pieces[start..] {
                piece.is_variable = index >= named.len();
            }
            let parts = self.parts(argument)?;
            arguments.values.extend(self.pack_all(ty, attrs, &parts)?);
        }
        Ok(arguments)
    }

    pub(super) fn place_arguments(
        &mut self,
        arguments: &Arguments,
        places: &Assignment,
        area: Area,
    ) -> Result<InRegisters> {
        let mut registers = self.send(&arguments.pieces, &arguments.values, &places.locations, area)?;
        if let Some(reg) = self.facts.calls.variadic_count_register.filter(|_| arguments.variant.variadic) {
            registers.push((self.b.int(Ty::I32, places.floats_used.into()), reg));
        }
        Ok(registers)
    }

    pub(super) fn emit_call(&mut self, call: Call) {
        self.b.function.tables.makes_calls |= !matches!(call.callee, Callee::SwapPair | Callee::LoadPair);
        self.b.function.calls.push(call);
        self.b.effect(Op::Call, Ty::I32, &[], self.b.function.calls.len() as i64 - 1);
    }

    /// Makes a call, and returns the values of the pieces of its result.
    fn call(
        &mut self,
        callee: Callee,
        arguments: &Arguments,
        results: &Pieces,
        result_places: Option<Assignment>,
        landing: Option<Block>,
    ) -> Result<Parts> {
        self.check_pieces(&arguments.pieces, arguments.variant)?;
        let places = self.back_end.arguments(self.target, &arguments.pieces, arguments.variant);
        if places.stack_bytes.max(places.stack_align) > i32::MAX as u64 / 2 {
            return unsupported("a call with 1 GiB of arguments");
        }
        let bytes = places.stack_bytes.next_multiple_of(self.target.stack_align());
        // A frame that grows has no fixed area for arguments, so each call makes its own.
        let saved_stack = (self.b.function.tables.dynamic_stack && bytes > 0).then(|| self.stack_pointer());
        let is_overaligned = places.stack_align > self.target.stack_align();
        if let Some(top) = saved_stack {
            let mut bottom = self.b.sub_imm(top, bytes as i64);
            if is_overaligned {
                bottom = self.b.and_imm(bottom, -(places.stack_align as i64));
            }
            self.grow_stack(top, bottom);
        } else {
            let tables = &mut self.b.function.tables;
            tables.outgoing = tables.outgoing.max(bytes);
            if is_overaligned {
                tables.realign = tables.realign.max(Some(places.stack_align));
            }
        }
        let args = self.place_arguments(arguments, &places, Area::Outgoing)?;
        let locations = result_places.unwrap_or_default().locations;
        // The first register for results may also return the address of one in memory.
        let mut returned = RegSet::of(&self.facts.calls.exception_registers[..1]);
        for location in &locations {
            if let Location::Reg(reg) = *location {
                returned.insert(reg);
            }
        }
        let preserved = places.preserved.map(|preserved| preserved.without(returned));
        self.emit_call(Call { callee, args, landing, pops: places.callee_pops, preserved });
        let values = self.collect(results, &locations)?;
        if let Some(top) = saved_stack {
            self.set_stack_pointer(top);
        }
        Ok(values)
    }

    pub(super) fn library_call(
        &mut self,
        name: &str,
        args: &[(Scalar, &[Value])],
        result: Option<Scalar>,
    ) -> Result<Parts> {
        let convention = match self.facts.arithmetic.helpers {
            Helpers::Embedded(own) if name.starts_with("__aeabi_") || name.starts_with("__gnu_") => own,
            _ => CallConv::C,
        };
        let variant = self.variant(convention, false)?;
        let (mut arguments, mut results) = (Arguments { variant, ..Arguments::default() }, Pieces::new());
        for &(scalar, parts) in args {
            self.add_pieces(scalar.into(), &mut arguments.pieces);
            arguments.values.extend(self.pack(scalar.into(), parts));
        }
        if let Some(scalar) = result {
            self.add_pieces(scalar.into(), &mut results);
        }
        let callee = self.named_callee(self.symbols.library(self.module, name));
        let places = self.back_end.results(self.target, &results, variant);
        if let (None, Some(scalar)) = (&places, result) {
            let buffer = self.aligned_slot(scalar.bits().div_ceil(8).into(), 16);
            arguments.pieces.insert(0, self.result_address_piece());
            arguments.values.insert(0, buffer);
            self.call(callee, &arguments, &results, None, None)?;
            return Ok(self.load_shape(scalar.into(), buffer, super::memory::ALIGNED));
        }
        let values = self.call(callee, &arguments, &results, places, None)?;
        Ok(result.map(|scalar| self.unpack(scalar.into(), &mut values.into_iter())).unwrap_or_default())
    }
}
