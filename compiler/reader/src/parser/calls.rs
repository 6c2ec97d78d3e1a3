//! `call`, `invoke` and `callbr`, with inline assembly and operand bundles.

use flint_ir::{AttrKind, AttrSet, Call, ConstantKind, Flags, InlineAsm, Op, TailKind, Type, Value};
use smallvec::SmallVec;

use super::Parser;
use super::attributes::element_type;
use super::instructions::Operation;
use super::types::Written;
use crate::dialect::Era;
use crate::error::{Result, ensure, fail};
use crate::lexer::Kind;

struct Argument {
    at: usize,
    written: Written,
    attrs: AttrSet,
    value: Value,
}

enum Callee {
    Value(Value),
    /// Its function type is not known until the arguments are read.
    Asm(InlineAsm),
}

impl Parser<'_> {
    pub(super) fn call(&mut self, word: &str, start: usize) -> Result<Operation> {
        let tail = TailKind::from_name(word);
        if tail.is_some() {
            self.expect_word("call", "expected 'tail call', 'musttail call', or 'notail call'")?;
        }
        let (flags, conv) = (self.flags(Flags::FAST), self.calling_convention()?);
        let ret_attrs = self.value_attributes(None)?;
        let space = self.optional_address_space()?.unwrap_or(self.ctx().layout().program_space);
        let (type_at, written) = (self.at(), self.result_type()?);
        let (callee_at, pointer) = (self.at(), self.module.ctx.ptr_type(space));
        let callee =
            if self.eat_word("asm") { Callee::Asm(self.inline_asm()?) } else { Callee::Value(self.value(pointer)?) };
        let mut args = self.arguments(tail == Some(TailKind::MustTail))?;
        let attributes = self.function_attributes(false)?;
        let ty = self.called_type(written, &callee, &args)?;
        let ret = self.ctx().signature(ty).0;
        ensure(self.is_valid_result(ret), type_at, "Invalid result type for LLVM function")?;
        self.check_arguments(ty, &args, start)?;
        self.check_fast_math("call", flags, ret, start)?;
        if self.is_old() {
            self.add_element_types(&callee, &mut args)?;
        }
        let callee = match callee {
            Callee::Value(value) => {
                self.note_debug_call(value, type_at)?;
                value
            }
            Callee::Asm(asm) => self.asm_callee(InlineAsm { ty, ..asm }, callee_at)?,
        };
        let attrs = self.attribute_list(&attributes, ret_attrs, args.iter().map(|arg| arg.attrs).collect());
        let mut call = Call { attrs, conv, tail, ..Call::new(ty) };
        let mut operands: SmallVec<_> = [callee].into_iter().chain(args.iter().map(|arg| arg.value)).collect();
        if self.is(b'[') {
            operands.extend(self.bundles(&mut call)?);
        }
        let op = match word {
            "invoke" => {
                self.expect_word("to", "expected 'to' in invoke")?;
                operands.push(self.typed_block()?);
                self.expect_word("unwind", "expected 'unwind' in invoke")?;
                operands.push(self.typed_block()?);
                Op::Invoke(call)
            }
            "callbr" => {
                self.expect_word("to", "expected 'to' in callbr")?;
                operands.push(self.typed_block()?);
                self.expect(b'[', "expected '[' in callbr")?;
                operands.extend(self.list(b']', "expected ']' at end of block list", Self::typed_block)?);
                Op::CallBr(call)
            }
            _ => Op::Call(call),
        };
        Ok(Operation { op, ty: ret, flags, operands, groups: attributes.groups })
    }

    fn arguments(&mut self, must_tail: bool) -> Result<SmallVec<[Argument; 6]>> {
        self.expect(b'(', "expected '(' in call")?;
        let in_variadic = self.function.is_some_and(|id| self.ctx().signature(self.module.globals[id].value_type).2);
        let mut args = SmallVec::new();
        while !self.is(b')') {
            if !args.is_empty() {
                self.expect(b',', "expected ',' in argument list")?;
            }
            if self.token.kind == Kind::Ellipsis {
                ensure(must_tail, self.at(), "unexpected ellipsis in argument list for non-musttail call")?;
                ensure(
                    in_variadic,
                    self.at(),
                    "unexpected ellipsis in argument list for musttail call in non-varargs function",
                )?;
                self.advance();
                return self.expect(b')', "expected ')' at end of argument list").map(|()| args);
            }
            let (at, written) = (self.at(), self.written_type()?);
            args.push(self.argument(at, written)?);
        }
        let forwards = must_tail && in_variadic;
        ensure(!forwards, self.at(), "expected '...' at end of argument list for musttail call in varargs function")?;
        self.advance();
        Ok(args)
    }

    fn argument(&mut self, at: usize, written: Written) -> Result<Argument> {
        let valid = (written.ty != Type::LABEL || self.era == Era::Classic) && !self.ctx().is_function(written.ty);
        ensure(valid, at, "invalid type for function argument")?;
        let (mut attrs, value) = (self.value_attributes(Some(written))?, self.value(written.ty)?);
        // LLVM 2.6 also took attributes after the value.
        if self.era == Era::Classic && attrs == AttrSet::EMPTY {
            attrs = self.value_attributes(Some(written))?;
        }
        // A label could be passed to inline assembly, where it stood for its address.
        if let (Value::Block(block), Some(function)) = (value, self.function) {
            let address = self.module.ctx.intern_constant(Type::PTR, ConstantKind::BlockAddress(function, block));
            return Ok(Argument { at, written: Type::PTR.into(), attrs, value: address.into() });
        }
        Ok(Argument { at, written, attrs, value })
    }

    /// The function type of a call, from the type that was written before its callee.
    fn called_type(&mut self, written: Written, callee: &Callee, args: &[Argument]) -> Result<Type> {
        if self.ctx().is_function(written.ty) {
            self.explicit_types |= !self.classic;
            return Ok(written.ty);
        }
        let params: SmallVec<[Type; 8]> = args.iter().map(|arg| arg.written.ty).collect();
        let returning = self.module.ctx.function_type(written.ty, &params, false);
        // Until LLVM 3.7 a pointer to a function was the callee's type. Since then it is the type of the result.
        let Some(pointee) = self.pointee(written)?.filter(|&pointee| self.ctx().is_function(pointee)) else {
            return Ok(returning);
        };
        ensure(self.threads == 1, self.at(), "what this means depends on the bodies before it")?;
        let declared = if let Callee::Value(value) = callee { self.module.as_global(*value) } else { None };
        Ok(match declared.map(|id| self.module.globals[id].value_type) {
            _ if self.check_arguments(pointee, args, 0).is_err() => returning,
            Some(declared) if declared == pointee => pointee,
            _ if self.explicit_types => returning,
            _ => pointee,
        })
    }

    fn check_arguments(&self, ty: Type, args: &[Argument], start: usize) -> Result<()> {
        let (_, params, variadic) = self.ctx().signature(ty);
        for (index, arg) in args.iter().enumerate() {
            match params.get(index) {
                Some(&param) if param != arg.written.ty => {
                    return fail(arg.at, format!("argument is not of expected type '{}'", self.type_name(param)));
                }
                None => ensure(variadic, arg.at, "too many arguments specified")?,
                Some(_) => {}
            }
        }
        ensure(args.len() >= params.len(), start, "not enough parameters specified for call")
    }

    /// Marks the pointers whose pointee matters to the callee, which typed pointers said without an attribute.
    fn add_element_types(&mut self, callee: &Callee, args: &mut [Argument]) -> Result<()> {
        let positions = match callee {
            Callee::Asm(asm) => asm.indirect_arguments(),
            Callee::Value(value) => self
                .module
                .as_global(*value)
                .and_then(|id| self.module.globals[id].element_typed_argument())
                .into_iter()
                .collect(),
        };
        for position in positions {
            if let Some(arg) =
                args.get_mut(position).filter(|arg| !self.ctx().has_attr(arg.attrs, AttrKind::ElementType))
                && let Some(pointee) = self.pointee(arg.written)?
            {
                arg.attrs = self.module.ctx.with_attr(arg.attrs, element_type(pointee));
            }
        }
        Ok(())
    }

    fn inline_asm(&mut self) -> Result<InlineAsm> {
        let [side_effects, align_stack, intel, unwinds] =
            ["sideeffect", "alignstack", "inteldialect", "unwind"].map(|word| self.eat_word(word));
        let template = self.string()?.into();
        self.expect(b',', "expected comma in inline asm expression")?;
        let constraints = self.string().or_else(|_| self.fail("expected constraint string"))?.into();
        Ok(InlineAsm { ty: Type::VOID, template, constraints, side_effects, align_stack, intel, unwinds })
    }

    fn asm_callee(&mut self, asm: InlineAsm, at: usize) -> Result<Value> {
        asm.check(self.ctx()).or_else(|message| fail(at, message))?;
        Ok(self.module.ctx.intern_constant(Type::PTR, ConstantKind::InlineAsm(Box::new(asm))).into())
    }

    fn bundles(&mut self, call: &mut Call) -> Result<Vec<Value>> {
        let at = self.advance().at;
        let mut inputs = Vec::new();
        let tags = self.list(b']', "expected ',' in input list", |p| {
            let tag = p.symbol()?;
            p.expect(b'(', "expected '(' in operand bundle")?;
            let values = p.list(b')', "expected ',' in input list", Self::typed_value)?;
            inputs.extend_from_slice(&values);
            Ok((tag, values.len() as u32))
        })?;
        ensure(!tags.is_empty(), at, "operand bundle set must not be empty")?;
        ensure(self.module.ctx.set_bundles(call, &tags), at, "operand bundles have more than 65535 inputs")
            .map(|()| inputs)
    }
}
