//! Types, with the pointees, aliases and up-references of older IR.

use flint_ir::{FloatKind, Int, SideTable, Type, TypeKind};
use rustc_hash::FxHashMap;

use super::Parser;
use crate::MAX_NESTING;
use crate::dialect::Era;
use crate::error::{Result, ensure, fail};
use crate::lexer::{Id, Kind};

/// What a typed pointer points to. A name is looked up only on demand, since its definition may be under way.
#[derive(Clone, Copy)]
pub(super) enum Pointee {
    Known(Type),
    Named(usize),
}

/// A type as it was written. Old instructions take their own types from the pointee.
#[derive(Clone, Copy)]
pub(super) struct Written {
    pub ty: Type,
    pub pointee: Option<Pointee>,
}

impl From<Type> for Written {
    fn from(ty: Type) -> Written {
        Written { ty, pointee: None }
    }
}

#[derive(Clone)]
struct NamedType<'a> {
    id: Id<'a>,
    meaning: Option<Written>,
    first_use: usize,
    /// Where its definition starts, if the survey found it.
    start: Option<usize>,
    /// Where its definition ends, once that has been read.
    end: Option<usize>,
    reading: bool,
    used_while_reading: bool,
}

#[derive(Clone)]
pub(super) struct TypeTable<'a> {
    indices: FxHashMap<Id<'a>, usize>,
    named: Vec<NamedType<'a>>,
    next_number: u32,
    /// When structs are structural: for each literal struct, the type that stands for all with those members.
    representatives: Option<FxHashMap<Type, Type>>,
}

impl<'a> TypeTable<'a> {
    pub fn new(definitions: &[(Id<'a>, usize)], structural: bool) -> TypeTable<'a> {
        let representatives = structural.then(FxHashMap::default);
        let mut table = TypeTable { indices: FxHashMap::default(), named: Vec::new(), next_number: 0, representatives };
        for (id, start) in definitions {
            let index = table.index(id.clone(), *start);
            table.named[index].start.get_or_insert(*start);
        }
        table
    }

    pub fn count(&self) -> usize {
        self.named.len()
    }

    fn index(&mut self, id: Id<'a>, first_use: usize) -> usize {
        *self.indices.entry(id).or_insert_with_key(|id| {
            let (id, meaning, start, end) = (id.clone(), None, None, None);
            self.named.push(NamedType {
                id,
                meaning,
                first_use,
                start,
                end,
                reading: false,
                used_while_reading: false,
            });
            self.named.len() - 1
        })
    }
}

#[inline]
fn common_type(word: &str) -> Option<Type> {
    match word {
        "i32" => Some(Type::I32),
        "i64" => Some(Type::I64),
        "ptr" => Some(Type::PTR),
        "i8" => Some(Type::I8),
        "i1" => Some(Type::I1),
        "label" => Some(Type::LABEL),
        _ => None,
    }
}

impl<'a> Parser<'a> {
    /// A type other than `void`.
    #[inline]
    pub(super) fn ty(&mut self) -> Result<Type> {
        self.written_type().map(|written| written.ty)
    }

    #[inline]
    pub(super) fn written_type(&mut self) -> Result<Written> {
        // The commonest types, where a value or a comma plainly follows.
        if let Some(ty) = common_type(self.token.word)
            && self.lexer.operand_follows()
        {
            self.advance();
            return Ok(ty.into());
        }
        let at = self.at();
        let written = self.result_type()?;
        ensure(written.ty != Type::VOID, at, "void type only allowed for function results").map(|()| written)
    }

    /// Any type, `void` included.
    pub(super) fn result_type(&mut self) -> Result<Written> {
        let opaque_pointer = self.token.word == "ptr";
        let mut written = self.base_type()?;
        loop {
            if self.is(b'(') {
                written = self.nested(|p| p.function_type(written.ty))?.into();
            } else if self.is(b'*') || self.token.word == "addrspace" && self.pointer_suffix_follows() {
                ensure(
                    !opaque_pointer || !self.ctx().is_ptr(written.ty),
                    self.at(),
                    "ptr* is invalid - use ptr instead",
                )?;
                ensure(written.ty != Type::LABEL, self.at(), "basic block pointers are invalid")?;
                ensure(written.ty != Type::VOID, self.at(), "pointers to void are invalid - use i8* instead")?;
                ensure(written.ty != Type::TOKEN, self.at(), "pointer to this type is invalid")?;
                written = self.pointer_to(Pointee::Known(written.ty))?;
            } else {
                return Ok(written);
            }
        }
    }

    fn pointer_suffix_follows(&self) -> bool {
        let mut lexer = self.lexer.clone();
        std::iter::repeat_with(|| lexer.next()).nth(3).is_some_and(|token| token.kind == Kind::Punct(b'*'))
    }

    fn pointer_to(&mut self, pointee: Pointee) -> Result<Written> {
        let space = self.optional_address_space()?.unwrap_or(0);
        self.expect(b'*', "expected '*' in address space")?;
        Ok(Written { ty: self.module.ctx.ptr_type(space), pointee: Some(pointee) })
    }

    /// What a typed pointer points to, or `None` for any other type.
    pub(super) fn pointee(&mut self, written: Written) -> Result<Option<Type>> {
        match written.pointee {
            Some(Pointee::Named(index)) => self.named_type(index).map(|written| Some(written.ty)),
            Some(Pointee::Known(ty)) => Ok(Some(ty)),
            None => Ok(None),
        }
    }

    #[inline]
    fn base_type(&mut self) -> Result<Written> {
        let token = self.token;
        let ty = match token.word {
            "void" => Type::VOID,
            "ptr" => {
                self.advance();
                let space = self.optional_address_space()?.unwrap_or(0);
                return Ok(self.module.ctx.ptr_type(space).into());
            }
            word if let Some(ty) = common_type(word) => ty,
            "" | "target" => return self.nested(Self::compound_type),
            "metadata" => Type::METADATA,
            "token" => Type::TOKEN,
            "x86_amx" => Type::X86_AMX,
            "x86_mmx" if self.is_old() => self.module.ctx.vector_type(Type::I64, 1),
            "opaque" if self.era == Era::Classic => self.module.ctx.new_named_struct(b""),
            word if let Some(kind) = FloatKind::from_name(word) => Type::float(kind),
            word if let [b'i', b'0'..=b'9', ..] = token.text => match word[1..].parse() {
                Ok(width @ 1..=Int::MAX_WIDTH) => self.module.ctx.int_type(width),
                _ => return self.fail("bitwidth for integer type out of range"),
            },
            _ => return self.fail("expected type"),
        };
        self.advance();
        Ok(ty.into())
    }

    fn compound_type(&mut self) -> Result<Written> {
        self.promote_quoted_name();
        if self.token.has_sigil(b'%') {
            let token = self.advance();
            let index = self.types.index(token.id(), token.at);
            let is_pointer = self.is(b'*') && self.types.named[index].start.is_some();
            return if is_pointer { self.pointer_to(Pointee::Named(index)) } else { self.named_type(index) };
        } else if self.starts_struct() {
            let (fields, packed) = self.struct_body()?;
            let literal = self.module.ctx.struct_type(&fields, packed);
            return Ok(self.representative(literal, literal).into());
        }
        match self.token.kind {
            Kind::Punct(open @ (b'[' | b'<')) => self.sequence_type(open == b'<'),
            // An up-reference names an enclosing type, which it can only do from behind a pointer.
            Kind::Punct(b'\\') if self.era == Era::Classic => {
                self.advance();
                self.u32().map(|_| Type::PTR.into())
            }
            Kind::Word => self.target_type().map(Written::from),
            _ => self.fail("expected type"),
        }
    }

    fn starts_struct(&self) -> bool {
        self.is(b'{') || self.is(b'<') && self.peek().kind == Kind::Punct(b'{')
    }

    fn representative(&mut self, literal: Type, candidate: Type) -> Type {
        self.types.representatives.as_mut().map_or(candidate, |known| *known.entry(literal).or_insert(candidate))
    }

    fn is_element_type(&self, ty: Type) -> bool {
        !matches!(ty, Type::VOID | Type::LABEL | Type::METADATA | Type::TOKEN) && !self.ctx().is_function(ty)
    }

    fn struct_body(&mut self) -> Result<(Vec<Type>, bool)> {
        let packed = self.eat(b'<');
        self.advance();
        let fields = self.list(b'}', "expected '}' at end of struct", |p| {
            let (at, field) = (p.at(), p.ty()?);
            ensure(p.is_element_type(field), at, "invalid element type for struct").map(|()| field)
        })?;
        if packed {
            self.expect(b'>', "expected '>' at end of packed struct")?;
        }
        Ok((fields, packed))
    }

    fn sequence_type(&mut self, vector: bool) -> Result<Written> {
        self.advance();
        let scalable = vector && self.eat_word("vscale");
        if scalable {
            self.expect_word("x", "expected 'x' after vscale")?;
        }
        let len_at = self.at();
        let len = self.token.digits().filter(|_| self.token.kind == Kind::Integer);
        let Some(len) = len else { return self.fail("expected number in address space") };
        self.advance();
        self.expect_word("x", "expected 'x' after element count")?;
        let (element_at, written) = (self.at(), self.written_type()?);
        let element = written.ty;
        self.expect(if vector { b'>' } else { b']' }, "expected end of sequential type")?;
        if !vector {
            ensure(
                self.is_element_type(element) && element != Type::X86_AMX,
                element_at,
                "invalid array element type",
            )?;
            return Ok(self.module.ctx.array_type(element, len).into());
        }
        ensure(len != 0, len_at, "zero element vector is illegal")?;
        let Ok(len) = len.try_into() else { return fail(len_at, "size too large for vector") };
        let valid = match *self.ctx().type_kind(element) {
            TypeKind::Target { name, .. } => self.ctx().text(name) == b"llvm.test.vectorelement",
            ref kind => matches!(kind, TypeKind::Int(_) | TypeKind::Float(_) | TypeKind::Ptr(_)),
        };
        ensure(valid, element_at, "invalid vector element type")?;
        Ok(Written { ty: self.module.ctx.intern_type(TypeKind::Vector { element, len, scalable }), ..written })
    }

    fn target_type(&mut self) -> Result<Type> {
        self.advance();
        self.expect(b'(', "expected '(' in target extension type")?;
        let name = self.symbol()?;
        let (mut types, mut ints) = (Vec::new(), Vec::new());
        while self.eat(b',') {
            match self.token.kind {
                Kind::Integer => ints.push(self.u32()?),
                _ if ints.is_empty() => types.push(self.result_type()?.ty),
                _ => return self.fail("expected uint32 param"),
            }
        }
        self.expect(b')', "expected ')' in target extension type")?;
        let (counts, rule) = match self.ctx().text(name) {
            b"aarch64.svcount" => ((0, 0), "no parameters"),
            b"riscv.vector.tuple" => ((1, 1), "one type parameter and one integer parameter"),
            b"amdgcn.named.barrier" => ((0, 1), "no type parameters and one integer parameter"),
            _ => ((types.len(), ints.len()), ""),
        };
        if counts != (types.len(), ints.len()) {
            return self
                .fail(format!("target extension type {} should have {rule}", self.ctx().text(name).escape_ascii()));
        }
        Ok(self.module.ctx.intern_type(TypeKind::Target { name, types: types.into(), ints: ints.into() }))
    }

    pub(super) fn is_valid_result(&self, ty: Type) -> bool {
        !matches!(ty, Type::LABEL | Type::METADATA) && !self.ctx().is_function(ty)
    }

    fn function_type(&mut self, ret: Type) -> Result<Type> {
        ensure(self.is_valid_result(ret), self.at(), "invalid function return type")?;
        let (params, variadic) = self.parameters()?;
        for param in &params {
            ensure(param.id.is_none(), param.at, "argument name invalid in function type")?;
            let plain = param.attrs == flint_ir::AttrSet::EMPTY || self.era == Era::Classic;
            ensure(plain, param.at, "argument attributes invalid in function type")?;
        }
        // LLVM 2.6 let attributes follow a function type, where they meant nothing.
        while self.classic
            && self.peek().kind == Kind::Punct(b'*')
            && self.keyword(flint_ir::AttrKind::from_name).is_some()
        {}
        let params: Vec<Type> = params.iter().map(|param| param.ty).collect();
        Ok(self.module.ctx.function_type(ret, &params, variadic))
    }

    fn named_type(&mut self, index: usize) -> Result<Written> {
        let named = &mut self.types.named[index];
        named.used_while_reading |= named.reading;
        match (named.meaning, named.start) {
            (Some(meaning), _) => Ok(meaning),
            // An alias can only reach itself from behind a pointer, where its meaning does not matter.
            (None, _) if named.reading && self.era == Era::Classic => Ok(Type::PTR.into()),
            (None, _) if named.reading => fail(named.first_use, "non-struct types may not be recursive"),
            (None, Some(start)) => {
                let resume = (self.token, self.lexer.position);
                self.lexer.position = start;
                self.advance();
                let meaning = self.type_meaning(index)?;
                (self.token, self.lexer.position) = resume;
                Ok(meaning)
            }
            (None, None) => Ok(*named.meaning.insert(self.module.ctx.new_named_struct(named.id.name()).into())),
        }
    }

    /// `%name = type ...`, from its `type` keyword. Without an `id` it takes the next number.
    pub(super) fn type_definition(&mut self, id: Option<Id<'a>>, at: usize) -> Result<()> {
        let id = id.unwrap_or(Id::Number(self.types.next_number));
        if let Id::Number(number) = id {
            self.types.next_number = number + 1;
        }
        let (index, start) = (self.types.index(id, at), self.lexer.position);
        self.expect_word("type", "expected 'type' after name")?;
        let named = &self.types.named[index];
        match (named.end, named.meaning) {
            (Some(end), _) if named.start == Some(start) => {
                self.lexer.position = end;
                self.advance();
            }
            // LLVM 2.6 allowed a definition to be repeated, and an opaque type to be filled in later.
            (Some(_), Some(first)) if self.classic && self.ctx().is_sized(first.ty) => _ = self.result_type()?,
            (Some(_), _) if !self.classic => return fail(at, "redefinition of type"),
            _ => _ = self.type_meaning(index)?,
        }
        Ok(())
    }

    fn type_meaning(&mut self, index: usize) -> Result<Written> {
        let at = self.at();
        let is_struct = (self.starts_struct() || self.token.word == "opaque") && !self.struct_has_suffix();
        let named = &mut self.types.named[index];
        named.reading = true;
        let meaning = if is_struct {
            let ty = named.meaning.get_or_insert_with(|| self.module.ctx.new_named_struct(named.id.name()).into()).ty;
            if self.eat_word("opaque") { ty.into() } else { self.named_struct_body(index, ty)?.into() }
        } else {
            ensure(named.meaning.is_none(), at, "forward references to non-struct type")?;
            self.result_type()?
        };
        let named = &mut self.types.named[index];
        (named.meaning, named.end, named.reading) = (Some(meaning), Some(self.token.at), false);
        Ok(meaning)
    }

    /// Whether the struct that starts here is only part of a pointer or function type.
    fn struct_has_suffix(&self) -> bool {
        let (mut lexer, mut token, mut depth) = (self.lexer.clone(), self.token, 0usize);
        while self.is_old() && !matches!(token.kind, Kind::End | Kind::Error) {
            match token.kind {
                Kind::Punct(b'{' | b'<') => depth += 1,
                Kind::Punct(b'}' | b'>') => depth = depth.saturating_sub(1),
                _ => {}
            }
            token = lexer.next();
            if depth == 0 {
                return matches!(token.kind, Kind::Punct(b'*' | b'('));
            }
        }
        false
    }

    fn named_struct_body(&mut self, index: usize, ty: Type) -> Result<Type> {
        let (fields, packed) = self.struct_body()?;
        let ctx = &mut self.module.ctx;
        // Only a struct that was named before its definition ended can be inside itself.
        let named_early = self.types.named[index].used_while_reading || ty.index() + 1 < ctx.type_count();
        if named_early && fields.iter().any(|&field| ctx.holds_type(field, |inner| inner == ty)) {
            return self.fail(format!("identified structure type '{}' is recursive", self.types.named[index].id));
        }
        ctx.set_struct_body(ty, &fields, packed);
        if self.types.representatives.is_none() {
            return Ok(ty);
        }
        let literal = ctx.struct_type(&fields, packed);
        let first = self.representative(literal, ty);
        Ok(if self.types.named[index].used_while_reading { ty } else { first })
    }

    /// Refuses a name that the survey of an old file found no definition for.
    pub(super) fn check_defined_somewhere(&self, ty: Type) -> Result<()> {
        let is_missing = |named: &&NamedType| named.start.is_none() && named.meaning.is_some_and(|it| it.ty == ty);
        match self.types.named.iter().find(is_missing).filter(|_| self.is_old()) {
            Some(named) => fail(named.first_use, format!("use of undefined type named '{}'", named.id)),
            None => Ok(()),
        }
    }

    /// Checks that every type is defined, and that names do not nest types past the limit.
    pub(super) fn finish_types(&self) -> Result<()> {
        let mut depths: SideTable<Type, usize> = SideTable::new();
        for named in &self.types.named {
            match (&named.id, named.end) {
                (Id::Name(_), None) => {
                    return fail(named.first_use, format!("use of undefined type named '{}'", named.id));
                }
                (Id::Number(number), None) => {
                    return fail(named.first_use, format!("use of undefined type '%{number}'"));
                }
                _ => {}
            }
            let mut path: Vec<Type> = named.meaning.iter().map(|meaning| meaning.ty).collect();
            while let Some(&ty) = path.last() {
                let inner = self.ctx().contained_types(ty);
                let before = path.len();
                path.extend(inner.filter(|&inner| depths[inner] == 0));
                // A type is marked on entry, so a cycle through a function type ends.
                depths[ty] = 1;
                if path.len() == before {
                    depths[ty] += self.ctx().contained_types(ty).map(|inner| depths[inner]).max().unwrap_or(0);
                    if depths[ty] > MAX_NESTING {
                        return fail(
                            named.first_use,
                            format!("types nest deeper than the limit of {MAX_NESTING} levels"),
                        );
                    }
                    path.pop();
                }
            }
        }
        Ok(())
    }
}
