//! References to globals and comdats, which may come before their definitions.

use flint_ir::{Comdat, ComdatId, ComdatKind, Constant, ConstantKind, Function, GlobalId, GlobalKind, SideTable, Type};
use rustc_hash::FxHashMap;

use super::Parser;
use crate::error::{Result, ensure, fail};
use crate::lexer::Id;

#[derive(Clone, Default)]
pub(super) struct Symbols<'a> {
    globals: FxHashMap<Id<'a>, GlobalId>,
    /// Where each global that is not yet defined was first named.
    undefined: SideTable<GlobalId, Option<usize>>,
    next_number: u32,
    /// The function whose header is being read.
    pub header: Option<GlobalId>,
    /// The C library functions that old instructions call, which are declared if the file does not.
    implied: Vec<(GlobalId, Type)>,
    comdats: FxHashMap<Box<[u8]>, (ComdatId, Option<usize>)>,
}

impl<'a> Parser<'a> {
    pub(super) fn global_named(&mut self, id: Id<'a>, space: u32, at: usize) -> GlobalId {
        *self.symbols.globals.entry(id).or_insert_with_key(|id| {
            let global =
                self.module.add_global(id.name(), Type::VOID, space, GlobalKind::Function(Function::default()));
            self.symbols.undefined[global] = Some(at);
            global
        })
    }

    /// The `@name` at hand, as a pointer of type `ty`.
    pub(super) fn global_reference(&mut self, ty: Type) -> Result<Constant> {
        let token = self.advance();
        let Some(space) = self.ctx().address_space(ty) else {
            return fail(token.at, "global variable reference must have pointer type");
        };
        let global = self.global_named(token.id(), space, token.at);
        let address = self.module.globals[global].address;
        self.check_type('@', &token.id(), self.ctx().constant_type(address), ty, token.at).map(|()| address)
    }

    #[inline]
    pub(super) fn check_type(&self, sigil: char, id: &Id<'_>, actual: Type, expected: Type, at: usize) -> Result<()> {
        if actual == expected {
            return Ok(());
        } else if expected == Type::LABEL {
            return fail(at, format!("'{sigil}{id}' is not a basic block"));
        }
        fail(
            at,
            format!(
                "'{sigil}{id}' defined with type '{}' but expected '{}'",
                self.type_name(actual),
                self.type_name(expected)
            ),
        )
    }

    /// Whether a global's definition, or the body that follows its header, is still to come.
    pub(super) fn is_still_to_come(&self, global: GlobalId) -> bool {
        self.symbols.undefined[global].is_some() || self.symbols.header == Some(global)
    }

    /// The global of this name if it is defined by now.
    pub(super) fn defined_global(&self, id: &Id<'a>) -> Option<GlobalId> {
        self.symbols.globals.get(id).copied().filter(|&global| self.symbols.undefined[global].is_none())
    }

    /// Starts the definition of a global. With no name, or an empty one, it takes the next number.
    pub(super) fn define_global(
        &mut self,
        id: Option<Id<'a>>,
        space: u32,
        is_function: bool,
        at: usize,
    ) -> Result<GlobalId> {
        let next = self.symbols.next_number;
        let id = id.filter(|id| !matches!(id, Id::Name(name) if name.is_empty())).unwrap_or(Id::Number(next));
        let what = if is_function { "function" } else { "global" };
        if let Id::Number(number) = id {
            if number < next {
                return fail(at, format!("{what} expected to be numbered '@{next}' or greater"));
            }
            self.symbols.next_number = number + 1;
        }
        let global = self.global_named(id.clone(), space, at);
        let referenced_as = self.ctx().constant_type(self.module.globals[global].address);
        let defined_as = self.module.ctx.ptr_type(space);
        match self.symbols.undefined[global].take() {
            None if is_function && self.module.globals[global].function().is_some() => {
                fail(at, format!("invalid redefinition of function '{id}'"))
            }
            None => fail(at, format!("redefinition of {what} '@{id}'")),
            Some(used) if referenced_as != defined_as && is_function => {
                let (defined, referenced) = (self.type_name(defined_as), self.type_name(referenced_as));
                let problem = format!("with wrong type: expected '{defined}' but was '{referenced}'");
                fail(used, format!("invalid forward reference to function '{id}' {problem}"))
            }
            Some(_) if referenced_as != defined_as => {
                fail(at, "forward reference and definition of global have different types")
            }
            Some(_) => {
                self.module.globals.move_to_end(global);
                Ok(global)
            }
        }
    }

    /// The address of a C library function, which is declared with type `ty` unless the file has it.
    pub(super) fn library_function(&mut self, name: &'static str, ty: Type) -> Constant {
        let global = self.global_named(Id::Name(name.as_bytes().into()), 0, self.at());
        if !self.symbols.implied.iter().any(|implied| implied.0 == global) {
            self.symbols.implied.push((global, ty));
        }
        self.module.globals[global].address
    }

    /// `dso_local_equivalent @f` or `no_cfi @f`
    pub(super) fn function_stand_in(&mut self, ty: Type) -> Result<Constant> {
        let word = self.advance().word;
        if !self.token.has_sigil(b'@') {
            return self.fail(format!("expected global value name in {word}"));
        }
        let (at, address) = (self.at(), self.global_reference(ty)?);
        let Some(id) = self.ctx().as_global(address) else { return Ok(address) };
        let callable =
            self.symbols.undefined[id].is_some() || self.ctx().is_function(self.module.globals[id].value_type);
        ensure(
            callable || word == "no_cfi",
            at,
            "expected a function, alias to function, or ifunc in dso_local_equivalent",
        )?;
        let kind = if word == "no_cfi" { ConstantKind::NoCfi(id) } else { ConstantKind::DsoLocalEquivalent(id) };
        Ok(self.module.ctx.intern_constant(ty, kind))
    }

    pub(super) fn comdat_named(&mut self, name: &[u8], at: usize) -> ComdatId {
        let comdat = || (self.module.add_comdat(Comdat { name: name.into(), kind: ComdatKind::Any }), Some(at));
        self.symbols.comdats.entry(name.into()).or_insert_with(comdat).0
    }

    /// `$name = comdat any`
    pub(super) fn comdat_definition(&mut self) -> Result<()> {
        let token = self.advance();
        self.expect(b'=', "expected '=' here")?;
        self.expect_word("comdat", "expected comdat keyword")?;
        let old_spelling = |word: &str| (word == "noduplicates").then_some(ComdatKind::NoDeduplicate);
        let Some(kind) = self.keyword(|word| ComdatKind::from_name(word).or(old_spelling(word))) else {
            return self.fail("unknown selection kind");
        };
        let name = token.unescaped();
        let id = self.comdat_named(&name, token.at);
        self.module.comdats[id.index()].kind = kind;
        match self.symbols.comdats.get_mut(&*name).and_then(|comdat| comdat.1.take()) {
            Some(_) => Ok(()),
            None => fail(token.at, format!("redefinition of comdat '${}'", token.id())),
        }
    }

    /// Checks that everything named was defined. Intrinsics need no declaration.
    pub(super) fn finish_symbols(&mut self) -> Result<()> {
        if let Some((name, at)) = self.symbols.comdats.iter().filter_map(|(name, comdat)| Some((name, comdat.1?))).min()
        {
            return fail(at, format!("use of undefined comdat '${}'", String::from_utf8_lossy(name)));
        }
        for (global, ty) in std::mem::take(&mut self.symbols.implied) {
            if self.symbols.undefined[global].take().is_some() {
                self.module.globals[global].value_type = ty;
                self.module.globals.move_to_end(global);
            }
        }
        let undefined =
            self.symbols.globals.iter().filter_map(|(id, &global)| Some((id, global, self.symbols.undefined[global]?)));
        let mut undefined: Vec<_> = undefined.collect();
        undefined.sort();
        if let Some((id, _, at)) = undefined.iter().find(|(id, ..)| !id.name().starts_with(b"llvm.")) {
            return fail(*at, format!("use of undefined value '@{id}'"));
        }
        let intrinsics: Vec<(GlobalId, usize)> = undefined.iter().map(|&(_, global, at)| (global, at)).collect();
        crate::upgrade::declare_intrinsics(&mut self.module, &intrinsics)
    }
}
