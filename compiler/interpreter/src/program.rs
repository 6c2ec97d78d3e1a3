//! The start and the end of a program.

use flint_ir::{Align, GlobalId, GlobalKind, Linkage, Type};

use crate::library::symbol_name;
use crate::machine::Machine;
use crate::memory::Origin;
use crate::{Ending, Result, Stop, fault};

impl Machine<'_, '_> {
    pub fn run_to_ending(mut self, entry: &str, args: &[Vec<u8>]) -> Ending {
        let ending = match self.run_program(entry, args) {
            Ok(status) => Ending::Status(status),
            Err(stop) => self.ending_of(stop),
        };
        self.frames.clear();
        match self.flush_everything() {
            Ok(()) => ending,
            Err(stop) => self.ending_of(stop),
        }
    }

    fn ending_of(&self, stop: Stop) -> Ending {
        match stop {
            Stop::Exit(status) => Ending::Status(status),
            Stop::Abort => Ending::Abort,
            Stop::Fault(text) => Ending::Fault(self.locate(text)),
            Stop::BadAccess(bad) => Ending::Fault(self.locate(self.memory.explain(bad, self.module))),
            Stop::Failed(_) => unreachable!("a library call turns its failure into a result"),
            Stop::Transferred => unreachable!("the frame that control goes to is being run"),
        }
    }

    fn run_program(&mut self, entry: &str, args: &[Vec<u8>]) -> Result<i32> {
        let main = self.module.globals.find(entry).filter(|&id| self.module.globals[id].body().is_some());
        let Some(main) = main else { return fault(format!("the module defines no function '{entry}'")) };
        if !(32..=64).contains(&self.ctx.layout().pointer_bits(0)) {
            return fault("only pointers of 32 to 64 bits can be interpreted");
        }
        self.create_globals()?;
        let mut status = match self.run_list("llvm.global_ctors").and_then(|()| self.call_main(main, args)) {
            Ok(status) | Err(Stop::Exit(status)) => status,
            Err(other) => return Err(other),
        };
        while let Some(handler) = self.library.process.next_exit_handler() {
            match self.call_from_host(handler.function, &[handler.argument]) {
                Ok(_) => {}
                Err(Stop::Exit(later)) => status = later,
                Err(other) => return Err(other),
            }
        }
        if !self.library.process.ends_at_once {
            self.run_list("llvm.global_dtors")?;
        }
        Ok(status)
    }

    fn create_globals(&mut self) -> Result<()> {
        let (ctx, globals) = (self.ctx, &self.module.globals);
        for (id, global) in globals.iter() {
            let weak = global.linkage == Linkage::ExternWeak;
            self.addresses[id] = match &global.kind {
                GlobalKind::Alias(_) => continue,
                GlobalKind::Variable(_) if !global.is_declaration() => self.allocate(
                    ctx.size_of(global.value_type),
                    global.align.unwrap_or(ctx.align_of(global.value_type)),
                    Origin::Variable,
                )?,
                GlobalKind::Variable(_) if let Some(address) = self.library_variable(&symbol_name(global))? => address,
                GlobalKind::Function(_)
                    if global.is_declaration()
                        && let Some(address) = self.library_function(&symbol_name(global))? =>
                {
                    address
                }
                _ if weak => 0,
                GlobalKind::Variable(_) => self.allocate(0, Align::ONE, Origin::Undefined(id))?,
                _ => self.allocate(0, Align::ONE, Origin::Function(id))?,
            };
        }
        for (id, variable) in globals.iter().filter_map(|(id, global)| Some((id, global.variable()?))) {
            let Some(initializer) = variable.initializer else { continue };
            self.initialize(self.addresses[id], initializer)?;
            if variable.constant {
                self.memory.protect(self.addresses[id]);
            }
        }
        Ok(())
    }

    /// Runs the constructors by rising priority, or the destructors by falling priority.
    fn run_list(&mut self, name: &str) -> Result<()> {
        let Some(list) = self.module.globals.find(name).and_then(|id| self.module.globals[id].constants().next())
        else {
            return Ok(());
        };
        let mut entries: Vec<Vec<u64>> = self.constant(list)?.chunks_exact(3).map(<[u64]>::to_vec).collect();
        entries.sort_by_key(|entry| entry[0]);
        if name.ends_with("dtors") {
            entries.reverse();
        }
        entries.iter().filter(|entry| entry[1] != 0).try_for_each(|entry| self.call_from_host(entry[1], &[]).map(drop))
    }

    fn call_main(&mut self, main: GlobalId, args: &[Vec<u8>]) -> Result<i32> {
        let size = self.pointer_size();
        let list = self.allocate((args.len() as u64 + 1) * size, Align::from_log2(3), Origin::Variable)?;
        for (arg, slot) in args.iter().zip((list..).step_by(size as usize)) {
            let text = self.allocate_bytes(&[arg, &[0][..]].concat(), Origin::Variable)?;
            self.store_value(slot, Type::PTR, &[text])?;
        }
        // Variables can only be looked up, so their list is empty: it is the null pointer that ends the arguments.
        let status =
            self.call_from_host(self.addresses[main], &[args.len() as u64, list, list + args.len() as u64 * size])?;
        Ok(if self.ctx.is_int(self.ctx.signature(self.module.globals[main].value_type).0) { status as i32 } else { 0 })
    }
}
