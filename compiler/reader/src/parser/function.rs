//! Function headers and bodies.

use flint_ir::{AttrKind, AttrSet, Block, Body, CallConv, Function, GlobalId, GlobalKind, Linkage, Type, UnnamedAddr};

use super::Parser;
use super::attributes::take_alignment;
use crate::dialect::Era;
use crate::error::{Result, ensure, fail};
use crate::lexer::{Id, Kind};

#[derive(Clone)]
pub(super) struct Parameter<'a> {
    pub at: usize,
    pub ty: Type,
    pub attrs: AttrSet,
    pub id: Option<Id<'a>>,
}

impl<'a> Parser<'a> {
    /// A parenthesised parameter list, and whether it ends in `...`.
    pub(super) fn parameters(&mut self) -> Result<(Vec<Parameter<'a>>, bool)> {
        self.advance();
        let mut params = Vec::new();
        let mut variadic = false;
        while !(params.is_empty() && self.is(b')')) {
            if self.token.kind == Kind::Ellipsis {
                self.advance();
                variadic = true;
                break;
            }
            let (at, written) = (self.at(), self.written_type()?);
            let attrs = self.value_attributes(Some(written))?;
            let id = self.token.has_sigil(b'%').then(|| self.advance().id());
            let valid = self.ctx().is_first_class(written.ty) && written.ty != Type::LABEL;
            ensure(
                valid || self.classic && self.ctx().is_struct(written.ty),
                at,
                "invalid type for function argument",
            )?;
            params.push(Parameter { at, ty: written.ty, attrs, id });
            if !self.eat(b',') {
                break;
            }
        }
        self.expect(b')', "expected ')' at end of argument list").map(|()| (params, variadic))
    }

    #[inline]
    pub(super) fn calling_convention(&mut self) -> Result<CallConv> {
        let word = self.token.word;
        if self.eat_word("cc") {
            let (at, number) = (self.at(), self.u32()?);
            ensure(number <= CallConv::MAX.into(), at, "calling convention is out of range")?;
            return Ok(CallConv(number as u16));
        } else if self.eat_word("riscv_vls_cc") {
            let (at, length) = (self.at(), if self.is(b'(') { self.parenthesised(Self::u32)? } else { 128 });
            return CallConv::from_name(&format!("{word}({length})"))
                .map_or_else(|| fail(at, "unknown RISC-V ABI VLEN"), Ok);
        } else if !word.ends_with("cc") && !word.contains('_') {
            return Ok(CallConv::C);
        }
        let renamed = |word: &str| match word {
            "x86_64_win64cc" => CallConv::from_name("win64cc"),
            "webkit_jscc" => Some(CallConv(12)),
            _ => CallConv::from_name(word),
        };
        Ok(self.keyword(renamed).unwrap_or(CallConv::C))
    }

    pub(super) fn function(&mut self) -> Result<()> {
        let defined = self.advance().word == "define";
        let mut attachments = Vec::new();
        while !defined && self.token.kind == Kind::Name(b'!') {
            attachments.push(self.attachment()?);
        }
        let (id, params) = self.function_header(defined)?;
        self.module.globals[id].attachments = attachments;
        if !defined {
            return Ok(());
        }
        while self.global_attachment(id)? {}
        if self.threads > 1 { self.defer_body(id, params) } else { self.function_body(id, params) }
    }

    pub(super) fn function_body(&mut self, id: GlobalId, params: Vec<Parameter<'a>>) -> Result<()> {
        self.body = Body::new(&params.iter().map(|param| param.ty).collect::<Vec<_>>());
        self.body.reserve(self.lexer.lines_of_body());
        (self.function, self.locals.owner) = (Some(id), Some(id));
        self.create_early_blocks(id)?;
        for (index, param) in (0..).zip(params) {
            self.define_argument(index, param.id, param.at)?;
        }
        self.blocks()?;
        self.finish_locals()?;
        self.function = None;
        if let Some(function) = self.module.globals[id].function_mut() {
            function.body = Some(Box::new(std::mem::take(&mut self.body)));
        }
        Ok(())
    }

    fn function_header(&mut self, defined: bool) -> Result<(GlobalId, Vec<Parameter<'a>>)> {
        let linkage_at = self.at();
        let mut properties = self.properties()?;
        let (conv, ret_attrs) = (self.calling_convention()?, self.value_attributes(None)?);
        let (ret_at, ret) = (self.at(), self.result_type()?.ty);
        match properties.linkage {
            None | Some(Linkage::External) => {}
            Some(Linkage::Appending | Linkage::Common) => return fail(linkage_at, "invalid function linkage type"),
            Some(Linkage::ExternWeak) => ensure(!defined, linkage_at, "invalid linkage for function definition")?,
            Some(_) => ensure(defined, linkage_at, "invalid linkage for function declaration")?,
        }
        self.check_properties(&mut properties, linkage_at)?;
        ensure(self.is_valid_result(ret), ret_at, "invalid function return type")?;
        ensure(self.token.has_sigil(b'@'), self.at(), "expected function name")?;
        let name = self.advance();
        ensure(self.is(b'('), self.at(), "expected '(' in function argument list")?;
        let (params, variadic) = self.parameters()?;
        let types: Vec<Type> = params.iter().map(|param| param.ty).collect();
        let ty = self.module.ctx.function_type(ret, &types, variadic);
        properties.unnamed_addr = self.keyword(UnnamedAddr::from_name).or(properties.unnamed_addr);
        let space = self.optional_address_space()?.unwrap_or(self.ctx().layout().program_space);
        let (attributes_at, attributes) = (self.at(), self.function_attributes(false)?);
        let is_builtin = attributes.own.iter().any(|attribute| attribute.kind() == Some(AttrKind::Builtin));
        ensure(!is_builtin, attributes_at, "'builtin' attribute not valid on function")?;
        let returns_twice =
            ret != Type::VOID && params.first().is_some_and(|p| self.ctx().has_attr(p.attrs, AttrKind::StructRet));
        ensure(!returns_twice, ret_at, "functions with 'sret' argument must return void")?;
        // LLVM 2.6 let a declaration be repeated, or be followed by the definition.
        let repeated = self.defined_global(&name.id()).filter(|&id| {
            let global = &self.module.globals[id];
            self.era == Era::Classic && global.is_declaration() && global.value_type == ty
        });
        let id = repeated.map_or_else(|| self.define_global(Some(name.id()), space, true, name.at), Ok)?;
        let attrs = self.attribute_list(&attributes, ret_attrs, params.iter().map(|param| param.attrs).collect());
        let mut function = Function { conv, attrs, ..Function::default() };
        self.module.globals[id].align = take_alignment(&mut self.module.ctx, &mut function.attrs);
        self.groups.refer(id, None, attributes.groups);
        while self.object_property(id)? {}
        function.gc = self.eat_word("gc").then(|| self.symbol()).transpose()?;
        // A `blockaddress` in the data that follows must find this function's blocks still to come.
        self.symbols.header = Some(id);
        let data = [
            ("prefix", &mut function.prefix),
            ("prologue", &mut function.prologue),
            ("personality", &mut function.personality),
        ];
        for (word, constant) in data {
            *constant = self.eat_word(word).then(|| self.typed_constant()).transpose()?;
        }
        self.symbols.header = None;
        self.complete_global(id, &properties, ty, GlobalKind::Function(function));
        Ok((id, params))
    }

    fn blocks(&mut self) -> Result<()> {
        // The oldest files may write `begin` and `end` for the braces.
        let opened = self.eat(b'{') || self.era == Era::Classic && self.eat_word("begin");
        ensure(opened, self.at(), "expected '{' in function body")?;
        let ends = |p: &Self| p.is(b'}') || p.token.word == "end" || p.token.word == "uselistorder";
        ensure(!ends(self), self.at(), "function body requires at least one basic block")?;
        while !ends(self) {
            let at = self.at();
            let label = matches!(self.token.kind, Kind::Label | Kind::NumberedLabel).then(|| self.advance().id());
            let block: Block = self.define_block(label, at)?;
            while !self.instruction(block)? {}
        }
        while !self.eat(b'}') && !self.eat_word("end") {
            ensure(self.token.word == "uselistorder", self.at(), "expected uselistorder directive")?;
            self.use_list_order()?;
        }
        Ok(())
    }
}
