//! The program's state, and calls between its functions.
//!
//! Frames are on a stack of their own, so the program's recursion does not use the host's stack.

use std::rc::Rc;

use flint_ir::{Align, Context, GlobalId, GlobalKind, Module, SideTable, Type};
use rustc_hash::FxHashMap;

use crate::code::{Argument, CallSite, Code, Operand, Register, Step};
use crate::library::{Library, symbol_name};
use crate::memory::{Memory, Origin};
use crate::unwind::JumpPoints;
use crate::{Result, Stop, Streams, Surroundings, decode, execute, fault};

/// How many registers all frames together may take, counting each frame as some more.
const STACK_REGISTERS: usize = 1 << 25;
const FRAME_OVERHEAD: usize = 16;
/// How deeply calls from the library into the program may nest. These do use the host's stack.
const DEEPEST_CALLBACK: usize = 256;

pub(crate) struct Frame {
    pub code: Rc<Code>,
    /// The step after the one that is running.
    pub next: usize,
    pub base: usize,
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
    pub jumps: JumpPoints,
    /// By its address, the whole value of each `i32` that was initialized to the distance between two globals.
    ///
    /// A linker keeps globals close enough for that, and optimised code has such tables. Here they are far apart.
    pub distances: FxHashMap<u64, u64>,
    decoded: SideTable<GlobalId, Option<Rc<Code>>>,
    /// How many calls from the host are running.
    callbacks: usize,
}

impl<'m, 's> Machine<'m, 's> {
    pub fn new(module: &'m Module, streams: Streams<'s>, surroundings: Surroundings<'s>) -> Machine<'m, 's> {
        let (ctx, library) = (&module.ctx, Library::new(streams, surroundings));
        let memory = Memory::new(ctx.layout().pointer_bits(0), ctx.layout().big_endian);
        let (addresses, registers, frames, stack, jumps, distances, decoded) = Default::default();
        Machine {
            module,
            ctx,
            memory,
            addresses,
            registers,
            frames,
            stack,
            library,
            jumps,
            distances,
            decoded,
            callbacks: 0,
        }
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
        self.memory.write(address, bytes)?;
        Ok(address)
    }

    pub fn pop_stack(&mut self, height: usize) {
        for address in self.stack.drain(height.min(self.stack.len())..).rev() {
            self.memory.release(address, Origin::Expired);
        }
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
        if self.callbacks == DEEPEST_CALLBACK {
            return fault("stack overflow");
        }
        self.callbacks += 1;
        let finished = self.run_call(&site, base);
        self.callbacks -= 1;
        finished.map(|()| self.registers[base + site.result as usize])
    }

    fn run_call(&mut self, site: &CallSite, base: usize) -> Result<()> {
        let depth = self.frames.len();
        self.call(site, base, base + site.args.len() + 2)?;
        while self.frames.len() > depth {
            match self.run_frame(depth, base + site.result as usize) {
                // A transfer to an older frame abandons the library function that made this call.
                Err(Stop::Transferred) if self.frames.len() > depth => {}
                result => result?,
            }
        }
        Ok(())
    }

    /// A fault's text with the instruction and the function that it happened in.
    pub fn locate(&self, text: String) -> String {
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
            match step? {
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
                Step::Resume { value, count } => return self.resume(base + value as usize, count),
                Step::Divide(_, operands) if self.registers[base + operands.b as usize] == 0 => {
                    return fault("division by zero");
                }
                _ => return fault("division overflows"),
            }
        }
    }

    pub fn pop_frame(&mut self) {
        let frame = self.frames.pop().expect("a function is running");
        self.pop_stack(frame.stack_height);
        self.jumps.forget_from(self.frames.len());
    }

    /// Starts a call from the frame at `base`. The callee's registers begin at `top`.
    fn call(&mut self, site: &CallSite, base: usize, top: usize) -> Result<()> {
        let id = match self.memory.object_at(self.registers[base + site.callee as usize]) {
            Some((Origin::Function(id), _)) => id,
            Some((Origin::Builtin(index), _)) => return self.call_library(index, site, base),
            _ => return fault("call through a pointer that is no function"),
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
            (None, None, _) => return fault(format!("unknown external function '@{}'", symbol_name(global))),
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
                self.memory.copy(self.registers[to], self.registers[from], self.ctx.size_of(ty))?;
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
    pub fn call_site(&self) -> Option<&CallSite> {
        if let Step::Call(index) = self.code.steps[self.next.checked_sub(1)?] {
            Some(&self.code.calls[index as usize])
        } else {
            None
        }
    }
}
