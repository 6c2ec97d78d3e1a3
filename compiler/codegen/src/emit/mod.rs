//! Writes a module: everything around the instructions of its functions.

mod data;
mod exceptions;
mod sections;
mod writer;

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use flint_ir::{self as ir, AttrKind, GlobalId, GlobalKind, Linkage, Visibility};
use rustc_hash::FxHashMap;

use self::sections::{SectionKind, Sections, plain_section};
pub use self::writer::Writer;
use crate::assembler::{self, Assembler, Directive, Expr, LabelKind, Mark};
use crate::error::{Error, Result, unsupported};
use crate::requests::{Requests, check_call, check_global};
use crate::symbols::{Symbols, into_bytes, text_of, underlying_global};
use crate::target::{FileType, Target};
use crate::{Output, debug};

/// A thread is not worth starting for fewer IR instructions than this.
const INSTS_PER_THREAD: usize = 2000;

/// What stays the same for all the globals of a module.
pub struct Emitter<'a> {
    pub module: &'a ir::Module,
    pub target: &'a Target,
    pub symbols: Symbols,
    /// The source files, if the module has debug information.
    pub files: Option<debug::Files>,
    sections: Sections,
    /// What each set of attributes asks for that a definition has. Few sets serve many functions.
    requests: FxHashMap<ir::AttrSet, Result<Requests>>,
    /// For each set of attributes that any function has, whether such a function can be called.
    callable: FxHashMap<ir::AttrSet, Result<()>>,
}

fn within(global: &ir::Global) -> impl Fn(Error) -> Error {
    |error| error.within(&String::from_utf8_lossy(global.name()))
}

/// Whether a module has assembly of its own, which takes an assembler to read.
pub fn has_assembly_text(module: &ir::Module) -> bool {
    let is_blank = |text: &[u8]| text.iter().all(u8::is_ascii_whitespace);
    let has_text = |index| matches!(module.ctx.constant(ir::Constant::new(index)), ir::ConstantKind::InlineAsm(asm) if !is_blank(&asm.template));
    !is_blank(&module.asm) || (0..module.ctx.constant_count()).any(has_text)
}

impl<'a> Emitter<'a> {
    pub fn new(module: &'a ir::Module, target: &'a Target) -> Result<Self> {
        let (ctx, mut requests, mut callable) = (&module.ctx, FxHashMap::default(), FxHashMap::default());
        for (_, global) in module.globals.iter() {
            check_global(ctx, global, target).map_err(within(global))?;
            let Some(function) = global.function() else { continue };
            let attrs = ctx.attr_list_data(function.attrs).function;
            callable.entry(attrs).or_insert_with(|| check_call(ctx, attrs));
            if function.body.is_some() {
                requests.entry(attrs).or_insert_with(|| Requests::new(ctx, attrs, target));
            }
        }
        let (symbols, sections) = (Symbols::new(module, target), Sections::new(module, target)?);
        Ok(Emitter { module, target, symbols, files: debug::Files::of(module), sections, requests, callable })
    }

    /// What the attributes of a defined function ask for.
    pub fn requests(&self, function: &ir::Function) -> Result<&Requests> {
        self.requests[&self.module.ctx.attr_list_data(function.attrs).function].as_ref().map_err(Error::clone)
    }

    /// Checks the attributes of a function that is about to be called.
    pub fn check_callee(&self, function: &ir::Function) -> Result<()> {
        self.callable[&self.module.ctx.attr_list_data(function.attrs).function].clone()
    }

    /// Compiles the whole module.
    pub fn module(&self) -> Result<Output> {
        let mut functions = self.functions().into_iter().collect::<Result<Vec<_>>>()?;
        // Labels of what comes before and after the functions have the number after the last function's.
        let [mut header, mut rest] = [(); 2].map(|()| Writer::new(self.target, functions.len() as u32));
        self.header(&mut header);
        for (id, global) in self.module.globals.iter() {
            self.other_global(id, global, &mut rest).map_err(within(global))?;
        }
        rest.group = None;
        self.pointers(&functions.iter().flat_map(|function| &function.pointers).collect(), &mut rest);
        if let Some(files) = &self.files {
            let descriptions = functions.iter_mut().filter_map(|function| function.description.take()).collect();
            debug::write_sections(self, files, descriptions, &mut rest)?;
        }
        if !self.target.is_darwin() {
            rest.enter_elf_section("\".note.GNU-stack\"", object::elf::SHT_PROGBITS, 0);
        } else if let Some(text) = rest.out.text() {
            text.line(format_args!(".subsections_via_symbols"));
        }

        let instructions = functions.iter().map(|function| function.instructions).sum();
        let dumps = functions.iter().map(|function| function.dumps.as_str()).collect();
        let (mut texts, mut chunks) = (Vec::new(), Vec::new());
        for writer in [header].into_iter().chain(functions).chain([rest]) {
            match writer.out {
                Assembler::Text(text) => texts.push(into_bytes(text.finish())),
                Assembler::Object(chunk) => chunks.push(*chunk),
            }
        }
        let bytes = match self.target.file_type {
            FileType::Assembly => texts.concat(),
            FileType::Object => assembler::object::write(self.target, chunks)?,
        };
        Ok(Output { bytes, file_type: self.target.file_type, instructions, dumps })
    }

    fn header(&self, w: &mut Writer) {
        self.target.back_end.header(w);
        w.directive(Directive::Section(&plain_section(SectionKind::Text, self.target)));
        if let Some(files) = &self.files {
            files.declare(w);
        }
        if let Some(text) = w.out.text().filter(|_| !self.module.asm.is_empty()) {
            self.target.back_end.announce_extensions(self.target, text);
            writeln!(text, "{}", text_of(&self.module.asm));
        }
    }

    /// Compiles each function by itself, so the order and the number of threads cannot show in the output.
    fn functions(&self) -> Vec<Result<Writer<'_>>> {
        let is_emitted = |id: &GlobalId| self.module.globals[*id].linkage != Linkage::AvailableExternally;
        let mut jobs: Vec<_> = self.module.globals.bodies().filter(|(id, _)| is_emitted(id)).enumerate().collect();
        let size: usize = jobs.iter().map(|(_, (_, body))| body.inst_count()).sum();
        jobs.sort_by_key(|(_, (_, body))| std::cmp::Reverse(body.inst_count()));
        let next = AtomicUsize::new(0);
        let work = || {
            let taken = std::iter::from_fn(|| jobs.get(next.fetch_add(1, Ordering::Relaxed)));
            taken.map(|&(number, (id, _))| (number, self.function(id, number as u32))).collect::<Vec<_>>()
        };
        let helpers = 1..self.target.threads.min(size / INSTS_PER_THREAD);
        let (mut done, others) = flint_ir::side_by_side(work, helpers, |_| work());
        done.extend(others.into_iter().flatten());
        done.sort_by_key(|(number, _)| *number);
        done.into_iter().map(|(_, result)| result).collect()
    }

    fn function(&self, id: GlobalId, number: u32) -> Result<Writer<'_>> {
        let (global, name) = (&self.module.globals[id], &self.symbols.global(id).name);
        let function = global.function().expect("only a function has a body");
        let mut w = Writer::new(&self.requests(function).map_err(within(global))?.target, number);
        let mut write = || -> Result<()> {
            let attrs = self.module.ctx.attr_list_data(function.attrs).function;
            let has = |kind| self.module.ctx.has_attr(attrs, kind);
            if let Some(strategy) = function.gc {
                return unsupported(format_args!(
                    "the garbage collector \"{}\"",
                    self.module.ctx.text(strategy).escape_ascii()
                ));
            }
            w.unwinds = !has(AttrKind::NoUnwind) || has(AttrKind::UwTable) || function.personality.is_some();
            w.is_naked = has(AttrKind::Naked);
            let personality =
                function.personality.and_then(|personality| underlying_global(&self.module.ctx, personality));
            w.personality = personality.map(|id| self.symbols.global(id).clone());
            w.home = Some((name.clone(), self.enter_section(id, &mut w)?));
            self.linkage(global, name, &mut w);
            let syntax = &self.target.facts.syntax;
            let natural = if has(AttrKind::OptSize) { syntax.least_function_align } else { syntax.function_align };
            w.directive(Directive::Align(global.align.map_or(natural, |align| u32::from(align.log2()).max(natural))));
            self.symbol_type(name, Mark::Function, &mut w);
            function.prefix.map_or(Ok(()), |prefix| self.constant(prefix, &mut w))?;
            w.define(&**name);
            function.prologue.map_or(Ok(()), |prologue| self.constant(prologue, &mut w))?;
            self.target.back_end.compile(self, id, &mut w)?;
            if !self.target.is_darwin() {
                w.directive(Directive::Size(name, Expr::of(w.label(LabelKind::End, 0)).minus(&**name)));
            }
            if let Assembler::Object(chunk) = &mut w.out {
                chunk.settle()?;
            }
            Ok(())
        };
        write().map_err(within(global))?;
        Ok(w)
    }

    fn symbol_type(&self, name: &str, kind: Mark, w: &mut Writer) {
        if !self.target.is_darwin() {
            w.directive(Directive::Mark(name, kind));
        }
    }

    /// Says who can see a defined symbol, and whether it may be replaced.
    fn linkage(&self, global: &ir::Global, name: &str, w: &mut Writer) {
        self.visibility(global, name, w);
        let marks: &[Mark] = match (global.linkage.is_weak_for_linker(), self.target.is_darwin()) {
            _ if global.linkage.is_local() => &[],
            (true, true) => &[Mark::Global, Mark::WeakDefinition],
            (true, false) => &[Mark::Weak],
            (false, _) => &[Mark::Global],
        };
        for &mark in marks {
            w.directive(Directive::Mark(name, mark));
        }
    }

    fn visibility(&self, global: &ir::Global, name: &str, w: &mut Writer) {
        let mark = match (global.visibility, self.target.is_darwin()) {
            (Visibility::Hidden, true) if !global.is_declaration() => Mark::PrivateExtern,
            (Visibility::Hidden, false) => Mark::Hidden,
            (Visibility::Protected, false) => Mark::Protected,
            _ => return,
        };
        w.directive(Directive::Mark(name, mark));
    }

    /// Everything but the definition of a function.
    fn other_global(&self, id: GlobalId, global: &ir::Global, w: &mut Writer) -> Result<()> {
        let name = &self.symbols.global(id).name;
        if global.thread_local.is_some() {
            self.symbol_type(name, Mark::ThreadLocal, w);
        }
        match global.kind {
            _ if global.linkage == Linkage::AvailableExternally => {}
            _ if global.is_declaration() && global.has_reserved_name() => {}
            _ if global.is_declaration() => {
                if global.linkage == Linkage::ExternWeak {
                    w.directive(Directive::Mark(
                        name,
                        if self.target.is_darwin() { Mark::WeakReference } else { Mark::Weak },
                    ));
                }
                self.visibility(global, name, w);
            }
            GlobalKind::Variable(ir::Variable { initializer: Some(value), .. }) => self.variable(id, value, w)?,
            GlobalKind::IFunc(_) if self.target.is_darwin() => return unsupported("an ifunc on Darwin"),
            GlobalKind::IFunc(resolver) => {
                self.linkage(global, name, w);
                self.symbol_type(name, Mark::IndirectFunction, w);
                w.directive(Directive::Set(name, self.expression(resolver)?));
            }
            GlobalKind::Alias(value) => self.alias(global, name, value, w)?,
            GlobalKind::Variable(_) | GlobalKind::Function(_) => {}
        }
        Ok(())
    }

    fn alias(&self, alias: &ir::Global, name: &str, value: ir::Constant, w: &mut Writer) -> Result<()> {
        let ctx = &self.module.ctx;
        self.linkage(alias, name, w);
        if ctx.is_function(alias.value_type) {
            self.symbol_type(name, Mark::Function, w);
        }
        w.directive(Directive::Set(name, self.expression(value)?));
        // The assembler copies the size of what is named, which is right only for another name of a whole symbol.
        let is_whole = ctx.as_global(value).is_some_and(|id| self.module.globals[id].linkage != Linkage::Private);
        if !is_whole && ctx.is_sized(alias.value_type) && !self.target.is_darwin() {
            w.directive(Directive::Size(name, Expr::number(ctx.size_of(alias.value_type) as i64)));
        }
        Ok(())
    }

    /// The words through which code and exception tables reach symbols that may be in another library.
    fn pointers(&self, names: &BTreeSet<&Arc<str>>, w: &mut Writer) {
        let word = self.target.word().bytes();
        let thread_locals = self.module.globals.iter().filter(|(_, global)| global.thread_local.is_some());
        let thread_locals: BTreeSet<_> = thread_locals.map(|(id, _)| &self.symbols.global(id).name).collect();
        for &name in names {
            match (self.target.is_darwin(), thread_locals.contains(name)) {
                (true, true) => w.enter_mach_o_section("__DATA,__thread_ptr,thread_local_variable_pointers"),
                (true, false) => w.enter_mach_o_section("__DATA,__nl_symbol_ptr,non_lazy_symbol_pointers"),
                (false, _) => w.directive(Directive::Section(&plain_section(SectionKind::Data, self.target))),
            }
            w.directive(Directive::Align(word.ilog2()));
            w.define(&*writer::pointer_label(self.target, name));
            if self.target.is_darwin() {
                w.directive(Directive::Mark(name, Mark::IndirectSymbol));
                w.field(word as u8, 0);
            } else {
                w.directive(Directive::Value(word as u8, Expr::of(&**name)));
            }
        }
    }
}
