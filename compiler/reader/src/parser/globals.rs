//! Variables, aliases and ifuncs, and the properties that functions share with them.

use flint_ir::{
    CodeModel, DllStorage, Global, GlobalId, GlobalKind, Linkage, Sanitizer, TlsModel, Type, UnnamedAddr, Variable,
    Visibility,
};

use super::Parser;
use crate::error::{Result, ensure, fail};
use crate::lexer::{Id, Kind};

/// The keywords before a global's type.
#[derive(Default)]
pub(super) struct Properties {
    pub linkage: Option<Linkage>,
    visibility: Option<Visibility>,
    old_linkage: bool,
    dso_local: bool,
    dll_storage: Option<DllStorage>,
    thread_local: Option<TlsModel>,
    pub unnamed_addr: Option<UnnamedAddr>,
}

impl Properties {
    pub fn apply(&self, global: &mut Global) {
        global.linkage = self.linkage.unwrap_or(Linkage::External);
        global.visibility = self.visibility.unwrap_or(Visibility::Default);
        (global.dso_local, global.dll_storage) = (self.dso_local, self.dll_storage);
        (global.thread_local, global.unnamed_addr) = (self.thread_local, self.unnamed_addr);
    }
}

/// A linkage that LLVM 3.5 no longer had, and whether it implied that the address does not matter.
fn old_linkage(word: &str) -> Option<(Linkage, bool)> {
    match word {
        "linker_private" | "linker_private_weak" => Some((Linkage::Private, false)),
        "linker_private_weak_def_auto" | "linkonce_odr_auto_hide" => Some((Linkage::LinkOnceOdr, true)),
        _ => None,
    }
}

impl<'a> Parser<'a> {
    pub(super) fn starts_variable(&self) -> bool {
        let word = self.token.word;
        matches!(word, "global" | "constant" | "thread_local" | "addrspace")
            || Linkage::from_name(word).is_some()
            || Visibility::from_name(word).is_some()
            || DllStorage::from_name(word).is_some()
    }

    fn linkage(&mut self, properties: &mut Properties) {
        if let Some(linkage) = self.keyword(Linkage::from_name) {
            properties.linkage = Some(linkage);
        } else if self.is_old()
            && let Some((linkage, unnamed)) = self.keyword(old_linkage)
        {
            (properties.linkage, properties.unnamed_addr) = (Some(linkage), unnamed.then_some(UnnamedAddr::Global));
            properties.old_linkage = true;
        }
    }

    pub(super) fn properties(&mut self) -> Result<Properties> {
        let mut properties = Properties::default();
        self.linkage(&mut properties);
        properties.dso_local = !self.eat_word("dso_preemptable") && self.eat_word("dso_local");
        properties.visibility = self.keyword(Visibility::from_name);
        properties.dll_storage = self.keyword(DllStorage::from_name);
        let imported = properties.dll_storage == Some(DllStorage::Import);
        ensure(!(imported && properties.dso_local), self.at(), "dso_location and DLL-StorageClass mismatch")?;
        // `dllimport` was once a linkage, and implied a declaration.
        if imported && self.era == crate::dialect::Era::Classic {
            properties.linkage.get_or_insert(Linkage::External);
        }
        Ok(properties)
    }

    pub(super) fn check_properties(&self, properties: &mut Properties, at: usize) -> Result<()> {
        if properties.linkage.is_some_and(Linkage::is_local) {
            // Before LLVM 3.5 a local symbol could have a visibility, to no effect.
            properties.visibility.take_if(|_| self.classic || properties.old_linkage);
            let visible = properties.visibility.is_none_or(|visibility| visibility == Visibility::Default);
            ensure(visible, at, "symbol with local linkage must have default visibility")?;
            ensure(properties.dll_storage.is_none(), at, "symbol with local linkage cannot have a DLL storage class")?;
        }
        Ok(())
    }

    /// What follows `@name =`.
    pub(super) fn variable_or_alias(&mut self, id: Option<Id<'a>>, at: usize) -> Result<()> {
        let mut properties = self.properties()?;
        if self.eat_word("thread_local") {
            let model = |p: &mut Self| {
                let model =
                    p.keyword(|word| TlsModel::from_name(word).filter(|&model| model != TlsModel::GeneralDynamic));
                model.map_or_else(|| p.fail("expected localdynamic, initialexec or localexec"), Ok)
            };
            properties.thread_local =
                Some(if self.is(b'(') { self.parenthesised(model)? } else { TlsModel::GeneralDynamic });
        }
        properties.unnamed_addr = self.keyword(UnnamedAddr::from_name).or(properties.unnamed_addr);
        if matches!(self.token.word, "alias" | "ifunc") {
            self.alias(id, properties, at)
        } else {
            self.variable(id, properties, at)
        }
    }

    fn variable(&mut self, id: Option<Id<'a>>, mut properties: Properties, at: usize) -> Result<()> {
        self.check_properties(&mut properties, at)?;
        let space = self.optional_address_space()?.unwrap_or(0);
        if self.is_old() {
            properties.unnamed_addr = self.keyword(UnnamedAddr::from_name).or(properties.unnamed_addr);
        }
        let mut variable =
            Variable { externally_initialized: self.eat_word("externally_initialized"), ..Variable::default() };
        variable.constant = self.eat_word("constant");
        ensure(variable.constant || self.eat_word("global"), self.at(), "expected 'global' or 'constant'")?;
        let (type_at, ty) = (self.at(), self.ty()?);
        if !matches!(properties.linkage, Some(Linkage::External | Linkage::ExternWeak)) {
            variable.initializer = Some(self.constant(ty)?);
        }
        let valid =
            !matches!(ty, Type::LABEL | Type::METADATA | Type::TOKEN | Type::X86_AMX) && !self.ctx().is_function(ty);
        ensure(valid, type_at, "invalid type for global variable")?;
        let id = self.define_global(id, space, false, at)?;
        while self.eat(b',') {
            if let Some(mark) = self.keyword(Sanitizer::from_name) {
                variable.sanitizers |= 1 << mark as u8;
            } else if self.eat_word("code_model") {
                let (at, name) = (self.at(), self.string()?);
                variable.code_model = CodeModel::from_name(&String::from_utf8_lossy(&name));
                ensure(variable.code_model.is_some(), at, "expected global code model string")?;
            } else if !self.object_property(id)? && !self.global_attachment(id)? {
                return self.fail("unknown global variable property!");
            }
        }
        let attributes = self.function_attributes(false)?;
        variable.attrs = self.module.ctx.attr_set(&attributes.own);
        self.groups.refer(id, None, attributes.groups);
        self.complete_global(id, &properties, ty, GlobalKind::Variable(variable));
        Ok(())
    }

    pub(super) fn complete_global(&mut self, id: GlobalId, properties: &Properties, ty: Type, kind: GlobalKind) {
        let global = &mut self.module.globals[id];
        properties.apply(global);
        (global.value_type, global.kind) = (ty, kind);
    }

    /// A section, partition, alignment or comdat, if one is next.
    pub(super) fn object_property(&mut self, id: GlobalId) -> Result<bool> {
        let at = self.at();
        if self.eat_word("section") {
            self.module.globals[id].section = self.non_empty_symbol()?;
        } else if self.eat_word("partition") {
            self.module.globals[id].partition = self.non_empty_symbol()?;
        } else if self.eat_word("align") {
            self.module.globals[id].align = self.alignment()?;
        } else if self.eat_word("comdat") {
            let parenthesised = self.eat(b'(');
            let name =
                if parenthesised || self.classic && self.token.kind == Kind::Name(b'$') && self.peek().text != b"=" {
                    ensure(self.token.kind == Kind::Name(b'$'), self.at(), "expected comdat variable")?;
                    self.advance().unescaped().into_owned()
                } else {
                    ensure(!self.module.globals[id].name().is_empty(), self.at(), "comdat cannot be unnamed")?;
                    self.module.globals[id].name().to_vec()
                };
            ensure(!parenthesised || self.eat(b')'), self.at(), "expected ')' after comdat var")?;
            self.module.globals[id].comdat = Some(self.comdat_named(&name, at));
        } else {
            return Ok(false);
        }
        Ok(true)
    }

    fn non_empty_symbol(&mut self) -> Result<Option<flint_ir::Symbol>> {
        self.symbol().map(|symbol| Some(symbol).filter(|&symbol| !self.ctx().text(symbol).is_empty()))
    }

    pub(super) fn global_attachment(&mut self, id: GlobalId) -> Result<bool> {
        let found = self.token.kind == Kind::Name(b'!');
        if found {
            let attachment = self.attachment()?;
            self.module.globals[id].attachments.push(attachment);
        }
        Ok(found)
    }

    fn starts_untyped_expression(&self) -> bool {
        matches!(self.token.word, "bitcast" | "getelementptr" | "addrspacecast" | "inttoptr")
    }

    fn alias(&mut self, id: Option<Id<'a>>, mut properties: Properties, at: usize) -> Result<()> {
        let is_alias = self.advance().word == "alias";
        if self.is_old() {
            self.linkage(&mut properties);
        }
        use Linkage::{Appending, Common, ExternWeak};
        let valid = !is_alias || !matches!(properties.linkage, Some(Appending | Common | ExternWeak));
        ensure(valid, at, "invalid linkage type for alias")?;
        self.check_properties(&mut properties, at)?;
        // Up to LLVM 3.7 the aliasee came alone, and its pointee was the alias's type.
        let written = if self.is_old() && self.starts_untyped_expression() { None } else { Some(self.written_type()?) };
        let explicit = written.filter(|written| self.is(b',') || written.pointee.is_none());
        if explicit.is_some() {
            self.expect(b',', "expected comma after alias or ifunc's type")?;
        }
        let target_at = self.at();
        let (target, pointee) = match (written, explicit) {
            (Some(written), None) => (self.constant(written.ty)?, self.pointee(written)?),
            _ if self.starts_untyped_expression() => self.untyped_expression()?,
            _ => (self.typed_constant()?, None),
        };
        let Some(space) = self.ctx().address_space(self.ctx().constant_type(target)) else {
            return fail(target_at, "An alias or ifunc must have pointer type");
        };
        let ty = explicit.map(|explicit| explicit.ty).or(pointee).unwrap_or(Type::I8);
        let id = self.define_global(id, space, false, at)?;
        while self.eat(b',') {
            let known = self.token.word == "partition" && self.object_property(id)?
                || !is_alias && self.global_attachment(id)?;
            ensure(known, self.at(), "unknown alias or ifunc property!")?;
        }
        self.complete_global(
            id,
            &properties,
            ty,
            if is_alias { GlobalKind::Alias(target) } else { GlobalKind::IFunc(target) },
        );
        Ok(())
    }
}
