//! The program's state, its start and end, and calls between its functions.
//!
//! Frames are on a stack of their own, so the program's recursion does not use the host's stack.

use std::rc::Rc;

use flint_ir::{Align, Context, GlobalId, GlobalKind, Linkage, Module, SideTable, Type};

use crate::code::{Argument, CallSite, Code, Operand, Register, Step};
use crate::libc::Library;
use crate::memory::{BadAccess, Memory, Origin};
use crate::{Ending, Result, Streams, decode, execute, fault};

/// How many registers all frames together may take, counting each frame as some more.
const STACK_REGISTERS: usize = 1 << 25;
const FRAME_OVERHEAD: usize = 16;

pub(crate) struct Frame {
    code: Rc<Code>,
    /// The step after the one that is running.
    next: usize,
    base: usize,
    /// How many stack slots there were when it began.
    pub stack_height: usize,
    /// The address of its variadic arguments.
    pub arguments: u64,
}

pub(crate) struct Machine<'m, 's> {
    pub module: &'m Module,
    pub ctx: &'m Context,
    pub memory: Memory,
    pub addresses: SideTable<GlobalId, u64>,
    pub registers: Vec<u64>,
    pub frames: Vec<Frame>,
    /// The addresses of the live stack slots.
    pub stack: Vec<u64>,
    pub library: Library<'s>,
    decoded: SideTable<GlobalId, Option<Rc<Code>>>,
}

impl<'m, 's> Machine<'m, 's> {
    pub fn new(module: &'m Module, streams: Streams<'s>) -> Machine<'m, 's> {
        let (ctx, library) = (&module.ctx, Library::new(streams));
        let memory = Memory::new(ctx.layout().pointer_bits(0), ctx.layout().big_endian);
        let (addresses, registers, frames, stack, decoded) = Default::default();
        Machine { module, ctx, memory, addresses, registers, frames, stack, library, decoded }
    }

    #[cold]
    pub fn bad_access(&self, bad: BadAccess) -> Ending {
        Ending::Fault(self.memory.explain(bad, self.module))
    }

    pub fn pointer_size(&self) -> u64 {
        self.ctx.store_size_of(Type::PTR)
    }

    #[inline]
    pub fn allocate(&mut self, size: u64, align: Align, origin: Origin) -> Result<u64> {
        let Some(address) = self.memory.allocate(size, align, origin) else {
            return fault(format!("cannot allocate {size} bytes"));
        };
        self.stack.extend((origin == Origin::Stack).then_some(address));
        Ok(address)
    }

    /// A new object that holds these bytes.
    pub fn allocate_bytes(&mut self, bytes: &[u8], origin: Origin) -> Result<u64> {
        let address = self.allocate(bytes.len() as u64, Align::from_log2(4), origin)?;
        self.memory.write(address, bytes).map(|()| address).map_err(|bad| self.bad_access(bad))
    }

    pub fn pop_stack(&mut self, height: usize) {
        for address in self.stack.drain(height.min(self.stack.len())..).rev() {
            self.memory.release(address, Origin::Expired);
        }
    }

    pub fn run_program(&mut self, entry: &str, args: &[Vec<u8>]) -> Result<i32> {
        let main = self.module.globals.find(entry).filter(|&id| self.module.globals[id].body().is_some());
        let Some(main) = main else { return fault(format!("the module defines no function '{entry}'")) };
        if !(32..=64).contains(&self.ctx.layout().pointer_bits(0)) {
            return fault("only pointers of 32 to 64 bits can be interpreted");
        }
        self.create_globals()?;
        let started = self.run_list("llvm.global_ctors").and_then(|()| self.call_main(main, args));
        let status = match started {
            Ok(status) | Err(Ending::Status(status)) => status,
            Err(other) => return Err(other),
        };
        if self.library.ends_at_once {
            return Ok(status);
        }
        while let Some(handler) = self.library.exit_handlers.pop() {
            self.call_from_host(handler, &[])?;
        }
        self.run_list("llvm.global_dtors").map(|()| status)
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
                GlobalKind::Variable(_) if let Some(address) = self.library_variable(global.name())? => address,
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
        // The environment is empty: it is the null pointer that ends the arguments.
        let status =
            self.call_from_host(self.addresses[main], &[args.len() as u64, list, list + args.len() as u64 * size])?;
        Ok(if self.ctx.is_int(self.ctx.signature(self.module.globals[main].value_type).0) { status as i32 } else { 0 })
    }

    /// Calls a function with arguments of one register each, and runs it to its end.
    pub fn call_from_host(&mut self, callee: u64, args: &[u64]) -> Result<u64> {
        let base = self.frames.last().map_or(0, |frame| frame.base + frame.code.frame_size);
        self.registers.resize(self.registers.len().max(base + args.len() + 2), 0);
        self.registers[base..][..args.len() + 2].copy_from_slice(&[&[callee, 0], args].concat());
        let argument = |at| Argument { value: Operand { at, ty: Type::I64 }, registers: 1, by_value: None };
        let site = CallSite {
            callee: 0,
            ty: Type::VOID,
            args: (2..args.len() as Register + 2).map(argument).collect(),
            result: 1,
            result_registers: 1,
            unwind: None,
        };
        let depth = self.frames.len();
        self.call(&site, base, base + args.len() + 2)?;
        while self.frames.len() > depth {
            match self.run_frame(depth, base + 1) {
                Err(Ending::Fault(text)) if depth == 0 => return fault(self.locate(text)),
                result => result?,
            }
        }
        Ok(self.registers[base + 1])
    }

    /// A fault's text with the instruction and the function that it happened in.
    fn locate(&self, text: String) -> String {
        let place = self.frames.last().and_then(|frame| {
            let (global, inst) =
                (&self.module.globals[frame.code.function], frame.code.origins[frame.next.checked_sub(1)?]);
            Some(format!(
                "{text}\n{}\nin function '@{}'",
                flint_ir::print::instruction(self.module, global.body()?, inst),
                global.name().escape_ascii()
            ))
        });
        place.unwrap_or(text)
    }

    /// Runs the newest frame up to its next call or its end. The frame at `depth` returns into `host_result`.
    fn run_frame(&mut self, depth: usize, host_result: usize) -> Result<()> {
        let top = self.frames.len() - 1;
        let (code, base) = (Rc::clone(&self.frames[top].code), self.frames[top].base);
        loop {
            let mut next = self.frames[top].next;
            let step = execute::run(&code, &mut next, &mut self.registers[base..], &mut self.memory);
            self.frames[top].next = next;
            match step.map_err(|bad| self.bad_access(bad))? {
                Step::Alloca { to, count, size, align } => {
                    let size =
                        self.registers[base + size as usize].saturating_mul(self.registers[base + count as usize]);
                    self.registers[base + to as usize] = self.allocate(size, align, Origin::Stack)?;
                }
                Step::General(index) => self.general(&code.generals[index as usize], base)?,
                Step::Call(index) => return self.call(&code.calls[index as usize], base, base + code.frame_size),
                Step::Return { value, count } => {
                    self.pop_frame();
                    let site = self
                        .frames
                        .last()
                        .filter(|_| top > depth)
                        .and_then(|caller| Some((caller.base, caller.call_site()?)));
                    let (to, room) = site
                        .map_or((host_result, 1), |(base, site)| (base + site.result as usize, site.result_registers));
                    return {
                        let _: () = self
                            .registers
                            .copy_within(base + value as usize..base + (value + count.min(room)) as usize, to);
                        Ok(())
                    };
                }
                Step::Resume { value, count } => return self.unwind(depth, base + value as usize, count),
                Step::Divide(_, operands) if self.registers[base + operands.b as usize] == 0 => {
                    return fault("division by zero");
                }
                _ => return fault("division overflows"),
            }
        }
    }

    fn pop_frame(&mut self) {
        self.frames.pop().inspect(|frame| self.pop_stack(frame.stack_height));
    }

    /// Leaves frames up to the nearest `invoke`, whose landing pad gets the exception.
    fn unwind(&mut self, depth: usize, exception: usize, count: u32) -> Result<()> {
        let callers = depth..self.frames.len() - 1;
        let handler = callers.rev().find_map(|at| Some((at, self.frames[at].call_site()?.unwind?)));
        let Some((at, (target, pad, room))) = handler else { return fault("an exception was not caught") };
        (at + 1..self.frames.len()).for_each(|_| self.pop_frame());
        self.frames[at].next = target as usize;
        let _: () = self
            .registers
            .copy_within(exception..exception + count.min(room) as usize, self.frames[at].base + pad as usize);
        Ok(())
    }

    /// Starts a call from the frame at `base`. The callee's registers begin at `top`.
    fn call(&mut self, site: &CallSite, base: usize, top: usize) -> Result<()> {
        let Some((Origin::Function(id), _)) = self.memory.object_at(self.registers[base + site.callee as usize]) else {
            return fault("call through a pointer that is no function");
        };
        let global = &self.module.globals[id];
        let code = match (&self.decoded[id], global.body(), &global.kind) {
            (Some(code), ..) => Rc::clone(code),
            (None, Some(body), _) => {
                let code = Rc::new(decode::decode(self, id, body)?);
                Rc::clone(self.decoded[id].insert(code))
            }
            (None, None, &GlobalKind::IFunc(resolver)) => {
                self.registers[base + site.callee as usize] =
                    self.constant(resolver).and_then(|resolver| self.call_from_host(resolver[0], &[]))?;
                return self.call(site, base, top);
            }
            (None, None, _) => return self.call_library(id, site, base),
        };
        if top + code.frame_size + FRAME_OVERHEAD * self.frames.len() > STACK_REGISTERS {
            return fault("stack overflow");
        }
        self.registers.resize(self.registers.len().max(top + code.frame_size), 0);
        self.registers[top..][..code.constants.len()].copy_from_slice(&code.constants);
        let (mut to, stack_height) = (top + code.constants.len(), self.stack.len());
        for (index, &room) in code.params.iter().enumerate() {
            let (from, count) = site
                .args
                .get(index)
                .map_or((0, 0), |arg| (base + arg.value.at as usize, arg.registers.min(room) as usize));
            self.registers.copy_within(from..from + count, to);
            self.registers[to + count..to + room as usize].fill(0);
            if let Some(ty) = site.args.get(index).and_then(|arg| arg.by_value).filter(|_| count == 1) {
                self.registers[to] = self.allocate(self.ctx.size_of(ty), self.ctx.align_of(ty), Origin::Stack)?;
                self.memory
                    .copy(self.registers[to], self.registers[from], self.ctx.size_of(ty))
                    .map_err(|bad| self.bad_access(bad))?;
            }
            to += room as usize;
        }
        let extra = site.args.get(code.params.len()..).filter(|_| self.ctx.signature(global.value_type).2);
        let arguments = extra.map_or(Ok(0), |extra| self.pack_arguments(extra, base))?;
        self.frames.push(Frame { code, next: 0, base: top, stack_height, arguments });
        Ok(())
    }
}

impl Frame {
    /// The call that this frame is waiting in.
    fn call_site(&self) -> Option<&CallSite> {
        if let Step::Call(index) = self.code.steps[self.next.checked_sub(1)?] {
            Some(&self.code.calls[index as usize])
        } else {
            None
        }
    }
}
