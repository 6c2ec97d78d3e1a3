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
use self::sections::SectionKind;
pub use self::writer::Writer;
pub(crate) use self::writer::{directive, instruction, put};
use crate::Assembly;
use crate::error::{Result, unsupported};
use crate::symbols::{Symbols, underlying_global};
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
    /// For each section that the module names, the most demanding kind of thing in it.
    named_sections: FxHashMap<ir::Symbol, SectionKind>,
}

impl<'a> Emitter<'a> {
    pub fn new(module: &'a ir::Module, target: &'a Target) -> Self {
        let mut emitter =
            Emitter { module, target, symbols: Symbols::new(module, target), named_sections: FxHashMap::default() };
        for (_, global) in module.globals.iter().filter(|(_, global)| !global.is_declaration()) {
            if let Some(section) = global.section {
                let kind = emitter.section_kind(global);
                emitter.named_sections.entry(section).and_modify(|known| *known = kind.max(*known)).or_insert(kind);
            }
        }
        emitter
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
            text.extend_from_slice(function.text.as_bytes());
            instructions += function.instructions;
            pointers.extend(function.pointers);
        }
        for (id, global) in self.module.globals.iter() {
            self.other_global(id, global, &mut w)
                .map_err(|error| error.within(&String::from_utf8_lossy(global.name())))?;
        }
        self.pointers(&pointers, &mut w);
        match self.target.is_darwin() {
            true => directive!(w, ".subsections_via_symbols"),
            false => directive!(w, ".section\t\".note.GNU-stack\",\"\",{}progbits", self.target.type_sigil()),
        }
        text.extend_from_slice(w.text.as_bytes());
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
    fn functions(&self, code: &(impl Fn(GlobalId, &mut Writer) -> Result<()> + Sync)) -> Vec<Result<Writer<'a>>> {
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
    ) -> Result<Writer<'a>> {
        let (global, name) = (&self.module.globals[id], &self.symbols.global(id).name);
        let mut w = Writer::new(self.target, number);
        let mut write = || -> Result<()> {
            let Some(function) = global.function() else { return Ok(()) };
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
            self.enter_section(global, name, &mut w)?;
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
        write().map_err(|error| error.within(&String::from_utf8_lossy(global.name())))?;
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
            GlobalKind::Variable(ir::Variable { initializer: Some(value), .. }) => {
                self.variable(global, name, value, w)?
            }
            GlobalKind::IFunc(_) if self.target.is_darwin() => return unsupported("an ifunc on Darwin"),
            GlobalKind::Alias(value) | GlobalKind::IFunc(value) => {
                self.linkage(global, name, w);
                if matches!(global.kind, GlobalKind::IFunc(_)) {
                    self.symbol_type(name, "gnu_indirect_function", w);
                } else if self.module.ctx.is_function(global.value_type) {
                    self.symbol_type(name, "function", w);
                }
                directive!(w, ".set\t{name}, {}", self.expression(value)?);
            }
            GlobalKind::Variable(_) | GlobalKind::Function(_) => {}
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
