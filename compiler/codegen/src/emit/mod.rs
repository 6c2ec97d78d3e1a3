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

pub use self::exceptions::INDIRECT_RELATIVE;
use self::sections::Sections;
pub use self::writer::Writer;
pub(crate) use self::writer::{directive, instruction, put};
use crate::Assembly;
use crate::error::{Error, Result, unsupported};
use crate::requests::{Requests, check_call, check_global};
use crate::symbols::{Symbols, into_bytes, underlying_global};
use crate::target::{Arch, FloatAbi, Target};

/// Lowering recurses into constants, which the reader lets nest deeply.
const WORKER_STACK: usize = 64 << 20;
/// A thread is not worth starting for fewer IR instructions than this.
const INSTS_PER_THREAD: usize = 2000;

/// What stays the same for all the globals of a module.
pub struct Emitter<'a> {
    pub module: &'a ir::Module,
    pub target: &'a Target,
    pub symbols: Symbols,
    sections: Sections,
    /// What each set of attributes asks for that a definition has. Few sets serve many functions.
    requests: FxHashMap<ir::AttrSet, Result<Requests>>,
    /// For each set of attributes that any function has, whether such a function can be called.
    callable: FxHashMap<ir::AttrSet, Result<()>>,
}

fn within(global: &ir::Global) -> impl Fn(Error) -> Error {
    |error| error.within(&String::from_utf8_lossy(global.name()))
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
        Ok(Emitter { module, target, symbols, sections, requests, callable })
    }

    /// What the attributes of a defined function ask for.
    pub fn requests(&self, function: &ir::Function) -> Result<&Requests> {
        self.requests[&self.module.ctx.attr_list_data(function.attrs).function].as_ref().map_err(Error::clone)
    }

    /// Checks the attributes of a function that is about to be called.
    pub fn check_callee(&self, function: &ir::Function) -> Result<()> {
        self.callable[&self.module.ctx.attr_list_data(function.attrs).function].clone()
    }

    /// The whole text. `code` prints the instructions of one function.
    pub fn module(&self, code: impl Fn(GlobalId, &mut Writer) -> Result<()> + Sync) -> Result<Assembly> {
        let mut w = Writer::new(self.target, 0);
        self.header(&mut w);
        let (mut text, mut instructions, mut pointers) = (std::mem::take(&mut w.text).into_bytes(), 0, BTreeSet::new());
        if !self.module.asm.is_empty() {
            text.extend([&self.module.asm[..], b"\n"].concat());
        }
        let functions = self.functions(&code).into_iter().collect::<Result<Vec<_>>>()?;
        text.reserve(functions.iter().map(|function| function.text.len()).sum());
        for function in functions {
            text.extend_from_slice(&into_bytes(function.text));
            instructions += function.instructions;
            pointers.extend(function.pointers);
        }
        for (id, global) in self.module.globals.iter() {
            self.other_global(id, global, &mut w).map_err(within(global))?;
        }
        self.pointers(&pointers, &mut w);
        match self.target.is_darwin() {
            true => directive!(w, ".subsections_via_symbols"),
            false => directive!(w, ".section\t\".note.GNU-stack\",\"\",{}progbits", self.target.type_sigil()),
        }
        text.extend_from_slice(&into_bytes(w.text));
        Ok(Assembly { text, instructions })
    }

    fn header(&self, w: &mut Writer) {
        if self.target.arch == Arch::Arm {
            directive!(w, ".syntax unified");

            if !self.target.is_darwin() {
                directive!(w, ".arch\t{}\n\t.fpu\tvfpv2", if self.target.armv7 { "armv7-a" } else { "armv6" });
                // The stack's alignment is both needed and kept.
                directive!(w, ".eabi_attribute\t24, 1\n\t.eabi_attribute\t25, 1");
            }
            if !self.target.is_darwin() && self.target.float_abi == FloatAbi::Hard {
                directive!(w, ".eabi_attribute\t28, 1");
            }
        }
        directive!(w, ".text");
    }

    /// Compiles each function into its own text, so the order and the number of threads cannot show in the output.
    fn functions(&self, code: &(impl Fn(GlobalId, &mut Writer) -> Result<()> + Sync)) -> Vec<Result<Writer<'_>>> {
        let is_emitted = |id: &GlobalId| self.module.globals[*id].linkage != Linkage::AvailableExternally;
        let mut jobs: Vec<_> = self.module.globals.bodies().filter(|(id, _)| is_emitted(id)).enumerate().collect();
        let size: usize = jobs.iter().map(|(_, (_, body))| body.inst_count()).sum();
        jobs.sort_by_key(|(_, (_, body))| std::cmp::Reverse(body.inst_count()));
        let next = AtomicUsize::new(0);
        let work = || {
            let taken = std::iter::from_fn(|| jobs.get(next.fetch_add(1, Ordering::Relaxed)));
            taken.map(|&(number, (id, _))| (number, self.function(id, number, code))).collect::<Vec<_>>()
        };
        let mut done = std::thread::scope(|scope| {
            let start = |_| std::thread::Builder::new().stack_size(WORKER_STACK).spawn_scoped(scope, work).ok();
            let workers: Vec<_> = (1..self.target.threads.min(size / INSTS_PER_THREAD)).filter_map(start).collect();
            let mut done = work();
            done.extend(
                workers
                    .into_iter()
                    .flat_map(|worker| worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))),
            );
            done
        });
        done.sort_by_key(|(number, _)| *number);
        done.into_iter().map(|(_, result)| result).collect()
    }

    fn function(
        &self,
        id: GlobalId,
        number: usize,
        code: &impl Fn(GlobalId, &mut Writer) -> Result<()>,
    ) -> Result<Writer<'_>> {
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
            self.enter_section(id, &mut w)?;
            self.linkage(global, name, &mut w);
            let natural = if self.target.arch == Arch::Arm {
                2
            } else if has(AttrKind::OptSize) {
                0
            } else {
                4
            };
            directive!(w, ".p2align\t{}", global.align.map_or(natural, |align| align.log2().max(natural)));
            self.symbol_type(name, "function", &mut w);
            function.prefix.map_or(Ok(()), |prefix| self.constant(prefix, &mut w))?;
            put!(w, "{name}:\n");
            function.prologue.map_or(Ok(()), |prologue| self.constant(prologue, &mut w))?;
            code(id, &mut w)?;
            if !self.target.is_darwin() {
                let end = w.label_name("end", 0);
                directive!(w, ".size\t{name}, {end}-{name}");
            }
            Ok(())
        };
        write().map_err(within(global))?;
        Ok(w)
    }

    fn symbol_type(&self, name: &str, kind: &str, w: &mut Writer) {
        if !self.target.is_darwin() {
            directive!(w, ".type\t{name},{}{kind}", self.target.type_sigil());
        }
    }

    /// Says who can see a defined symbol, and whether it may be replaced.
    fn linkage(&self, global: &ir::Global, name: &str, w: &mut Writer) {
        self.visibility(global, name, w);
        match (global.linkage.is_weak_for_linker(), self.target.is_darwin()) {
            _ if global.linkage.is_local() => {}
            (true, true) => directive!(w, ".globl\t{name}\n\t.weak_definition\t{name}"),
            (true, false) => directive!(w, ".weak\t{name}"),
            (false, _) => directive!(w, ".globl\t{name}"),
        }
    }

    fn visibility(&self, global: &ir::Global, name: &str, w: &mut Writer) {
        match (global.visibility, self.target.is_darwin()) {
            (Visibility::Hidden, true) if !global.is_declaration() => directive!(w, ".private_extern\t{name}"),
            (Visibility::Hidden, false) => directive!(w, ".hidden\t{name}"),
            (Visibility::Protected, false) => directive!(w, ".protected\t{name}"),
            _ => {}
        }
    }

    /// Everything but the definition of a function.
    fn other_global(&self, id: GlobalId, global: &ir::Global, w: &mut Writer) -> Result<()> {
        let name = &self.symbols.global(id).name;
        match global.kind {
            _ if global.linkage == Linkage::AvailableExternally => {}
            _ if global.is_declaration() && global.has_reserved_name() => {}
            _ if global.is_declaration() => {
                if global.linkage == Linkage::ExternWeak {
                    directive!(w, ".{}\t{name}", if self.target.is_darwin() { "weak_reference" } else { "weak" });
                }
                self.visibility(global, name, w);
            }
            GlobalKind::Variable(ir::Variable { initializer: Some(value), .. }) => self.variable(id, value, w)?,
            GlobalKind::IFunc(_) if self.target.is_darwin() => return unsupported("an ifunc on Darwin"),
            GlobalKind::IFunc(resolver) => {
                self.linkage(global, name, w);
                self.symbol_type(name, "gnu_indirect_function", w);
                directive!(w, ".set\t{name}, {}", self.expression(resolver)?);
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
            self.symbol_type(name, "function", w);
        }
        directive!(w, ".set\t{name}, {}", self.expression(value)?);
        // The assembler copies the size of what is named, which is right only for another name of a whole symbol.
        let is_whole = ctx.as_global(value).is_some_and(|id| self.module.globals[id].linkage != Linkage::Private);
        if !is_whole && ctx.is_sized(alias.value_type) && !self.target.is_darwin() {
            directive!(w, ".size\t{name}, {}", ctx.size_of(alias.value_type));
        }
        Ok(())
    }

    /// The words through which code and exception tables reach symbols that may be in another library.
    fn pointers(&self, names: &BTreeSet<Arc<str>>, w: &mut Writer) {
        let word = self.target.word().bytes();
        let thread_locals = self.module.globals.iter().filter(|(_, global)| global.thread_local.is_some());
        let thread_locals: BTreeSet<_> = thread_locals.map(|(id, _)| &self.symbols.global(id).name).collect();
        for name in names {
            match (self.target.is_darwin(), thread_locals.contains(name)) {
                (true, true) => directive!(w, ".section\t__DATA,__thread_ptr,thread_local_variable_pointers"),
                (true, false) => directive!(w, ".section\t__DATA,__nl_symbol_ptr,non_lazy_symbol_pointers"),
                (false, _) => directive!(w, ".data"),
            }
            directive!(w, ".p2align\t{}\n{}:", word.ilog2(), writer::pointer_label(self.target, name));
            match self.target.is_darwin() {
                true => directive!(w, ".indirect_symbol\t{name}\n\t.long\t0"),
                false => directive!(w, "{}\t{name}", data::integer_directive(word.into())),
            }
        }
    }
}
