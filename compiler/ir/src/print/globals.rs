//! Prints a module's header and its global values.

use super::Printer;
use super::numbering::sorted_attachments;
use crate::context::Interner;
use crate::{
    Body, ComdatId, Function, Global, GlobalId, GlobalKind, Linkage, Sanitizer, Symbol, TlsModel, Variable, Visibility,
};

/// A little more than the usual length of an instruction's line.
const LINE: usize = 64;

impl<'a> Printer<'a> {
    /// The text, in a part for each thread.
    pub(super) fn module(&mut self, threads: usize) -> Vec<Vec<u8>> {
        let (module, shares) = (self.module, self.module.globals.share_functions(threads));
        // The buffers are all made here, where they can take the place of the input.
        let buffer = |share: &[GlobalId]| {
            let bodies = share.iter().filter_map(|&id| module.globals[id].body());
            Vec::with_capacity(LINE * bodies.map(Body::inst_count).sum::<usize>())
        };
        self.out = buffer(&shares[0]);
        let (numbers, struct_order) = (self.numbers.clone(), self.struct_order.clone());
        let print_other = |(share, out): (&Vec<GlobalId>, Vec<u8>)| {
            let (numbers, struct_order) = (numbers.clone(), struct_order.clone());
            let mut printer = Printer { numbers, struct_order, out, ..Printer::new(module) };
            printer.functions(share);
            printer.out
        };
        let print_first = || {
            self.preamble();
            self.functions(&shares[0]);
        };
        let others = shares[1..].iter().map(|share| (share, buffer(share)));
        let mut parts = Vec::new();
        for next in crate::side_by_side(print_first, others, print_other).1 {
            parts.push(std::mem::replace(&mut self.out, next));
        }
        self.group_definitions();
        self.metadata_definitions();
        parts.push(self.take());
        parts
    }

    fn functions(&mut self, ids: &[GlobalId]) {
        for &id in ids {
            self.text("\n").global(id);
        }
    }

    /// All that comes before the functions.
    fn preamble(&mut self) {
        let (module, globals) = (self.module, &self.module.globals);
        if !module.id.is_empty() && !module.id.contains('\n') {
            self.text("; ModuleID = '").text(&module.id).text("'\n");
        }
        let header = [
            ("source_filename", &module.source_filename[..]),
            ("target datalayout", self.ctx.layout().as_str().as_bytes()),
            ("target triple", module.triple.as_str().as_bytes()),
        ];
        for (key, value) in header.into_iter().filter(|(_, value)| !value.is_empty()) {
            self.text(key).text(" = ").quoted(value).text("\n");
        }
        if !module.asm.is_empty() {
            let lines = module.asm.strip_suffix(b"\n").unwrap_or(&module.asm).split(|&byte| byte == b'\n');
            self.text("\n").joined("", lines, |p, line| p.text("module asm ").quoted(line).text("\n"));
        }
        self.struct_definitions();
        let objects = globals.functions().chain(globals.variables());
        for id in objects.filter_map(|(_, global)| global.comdat).collect::<Interner<ComdatId>>() {
            let comdat = &module.comdats[id.index()];
            self.text("\n$").identifier(&comdat.name).text(" = comdat ").text(comdat.kind.name()).text("\n");
        }
        self.global_group(globals.variables()).global_group(globals.aliases()).global_group(globals.ifuncs());
    }

    fn global_group(&mut self, group: impl Iterator<Item = (GlobalId, &'a Global)>) -> &mut Self {
        self.joined("", group.enumerate(), |p, (index, (id, _))| p.text_if(index == 0, "\n").global(id))
    }

    /// Appends the whole definition or declaration of a global, ending in a newline.
    pub fn global(&mut self, id: GlobalId) -> &mut Self {
        let global = &self.module.globals[id];
        match global.kind {
            GlobalKind::Function(ref function) => return self.function(id, function.body.as_deref()),
            GlobalKind::Variable(ref variable) => self.variable(id, variable),
            GlobalKind::Alias(target) | GlobalKind::IFunc(target) => {
                self.global_name(id).text(" =").symbol_properties(global).address_properties(global);
                self.text(if matches!(global.kind, GlobalKind::Alias(_)) { " alias " } else { " ifunc " });
                self.ty(global.value_type).text(", ");
                match self.ctx.constant(target) {
                    crate::ConstantKind::Expr(_) => self.constant(target),
                    _ => self.typed_constant(target),
                };
                self.labelled(", partition ", global.partition)
                    .attachments(", ", &sorted_attachments(&global.attachments))
            }
        };
        self.text("\n")
    }

    fn keyword(&mut self, keyword: Option<&str>) -> &mut Self {
        if let Some(keyword) = keyword { self.text(" ").text(keyword) } else { self }
    }

    fn labelled(&mut self, label: &str, text: Option<Symbol>) -> &mut Self {
        if let Some(text) = text.map(|text| self.ctx.text(text)) { self.text(label).quoted(text) } else { self }
    }

    fn symbol_properties(&mut self, global: &Global) -> &mut Self {
        self.keyword((global.linkage != Linkage::External).then(|| global.linkage.name()));
        self.text_if(global.dso_local && !global.is_implicitly_dso_local(), " dso_local");
        self.keyword((global.visibility != Visibility::Default).then(|| global.visibility.name()));
        self.keyword(global.dll_storage.map(|storage| storage.name()))
    }

    fn address_properties(&mut self, global: &Global) -> &mut Self {
        match global.thread_local {
            None => &mut *self,
            Some(TlsModel::GeneralDynamic) => self.text(" thread_local"),
            Some(model) => self.text(" thread_local(").text(model.name()).text(")"),
        };
        self.keyword(global.unnamed_addr.map(|unnamed| unnamed.name()))
    }

    fn comdat_and_align(&mut self, global: &Global, separator: &str) -> &mut Self {
        if let Some(comdat) = global.comdat.map(|id| &self.module.comdats[id.index()]) {
            self.text(separator).text("comdat");
            if *comdat.name != *global.name() {
                self.text("($").identifier(&comdat.name).text(")");
            }
        }
        if let Some(align) = global.align { self.text(separator).text("align ").number(align.bytes()) } else { self }
    }

    fn space_of(&self, global: &Global) -> u32 {
        self.ctx.address_space(self.ctx.constant_type(global.address)).unwrap_or(0)
    }

    fn variable(&mut self, id: GlobalId, variable: &Variable) -> &mut Self {
        let global = &self.module.globals[id];
        self.global_name(id)
            .text(" =")
            .text_if(global.is_declaration() && global.linkage == Linkage::External, " external");
        self.symbol_properties(global).address_properties(global);
        if let space @ 1.. = self.space_of(global) {
            self.address_space(space);
        }
        self.text_if(variable.externally_initialized, " externally_initialized");
        self.text(if variable.constant { " constant " } else { " global " }).ty(global.value_type);
        if let Some(initializer) = variable.initializer {
            self.text(" ").constant(initializer);
        }
        self.labelled(", section ", global.section).labelled(", partition ", global.partition);
        if let Some(model) = variable.code_model {
            self.text(", code_model ").quoted(model.name().as_bytes());
        }
        let marks = Sanitizer::ALL.iter().filter(|&&mark| variable.sanitizers >> mark as u8 & 1 == 1);
        self.joined("", marks, |p, mark| p.text(", ").text(mark.name())).comdat_and_align(global, ", ");
        self.attachments(", ", &sorted_attachments(&global.attachments)).group_reference(variable.attrs)
    }

    /// Appends a function with this body, which may be lent out of the module, or as a declaration.
    pub fn function(&mut self, id: GlobalId, body: Option<&'a Body>) -> &mut Self {
        let (ctx, global) = (self.ctx, &self.module.globals[id]);
        let Some(function) = global.function() else { return self };
        let (attrs, attachments) = (ctx.attr_list_data(function.attrs), sorted_attachments(&global.attachments));
        let mut keywords = ctx.attrs(attrs.function).iter().filter(|attribute| attribute.kind().is_some()).peekable();
        if keywords.peek().is_some() {
            self.text("; Function Attrs: ").joined(" ", keywords, Self::attribute).text("\n");
        }
        self.text_if(global.has_reserved_name() && !global.is_known_intrinsic(), "; Unknown intrinsic\n");
        match body {
            Some(body) => self.enter(body).text("define"),
            None => self.text("declare").attachments(" ", &attachments),
        };
        let (ret, params, variadic) = ctx.signature(global.value_type);
        self.symbol_properties(global).convention(function.conv).spaced_attrs(attrs.ret);
        self.text(" ").ty(ret).text(" ").global_name(id).text("(");
        self.joined(", ", params.iter().enumerate(), |p, (index, &param)| {
            p.ty(param).spaced_attrs(attrs.param(index));
            if body.is_some() { p.text(" ").value(crate::Value::Arg(index as u32)) } else { p }
        });
        self.text_if(variadic && !params.is_empty(), ", ").text_if(variadic, "...").text(")");
        self.function_suffix(global, function);
        if let Some(body) = body {
            self.attachments(" ", &attachments).text(" {").blocks(id, body);
            self.use_orders(id, body);
            self.text("}");
        }
        self.text("\n")
    }

    fn function_suffix(&mut self, global: &Global, function: &Function) {
        self.keyword(global.unnamed_addr.map(|unnamed| unnamed.name()));
        if self.space_of(global) != 0 || self.ctx.layout().program_space != 0 {
            self.address_space(self.space_of(global));
        }
        self.group_reference(self.ctx.attr_list_data(function.attrs).function);
        self.labelled(" section ", global.section).labelled(" partition ", global.partition);
        self.comdat_and_align(global, " ").labelled(" gc ", function.gc);
        let data =
            [(" prefix ", function.prefix), (" prologue ", function.prologue), (" personality ", function.personality)];
        for (label, constant) in data {
            if let Some(constant) = constant {
                self.text(label).typed_constant(constant);
            }
        }
    }
}
