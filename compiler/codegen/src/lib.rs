//! Compiles LLVM IR to x86-64 and ARM assembly.
//!
//! Each function takes one road, of which only selection and printing belong to the target:
//!
//! | step | module | result |
//! |---|---|---|
//! | lowering | `lower` | the low-level IR (`lir`): SSA over register-sized types, with calls in their ABI's terms |
//! | selection | `select`, `x86`, `arm` | the machine IR (`mir`) over virtual registers |
//! | allocation | `regalloc` | physical registers and spill slots |
//! | printing | `branches`, `frame`, `x86`, `arm` | text |
//!
//! Before that, `requests` reads the attributes and flags, and refuses what cannot be honoured. `emit` puts the functions and the variables into their sections.

mod arm;
mod branches;
mod emit;
mod error;
mod frame;
mod lir;
mod lower;
mod machine;
mod mir;
mod regalloc;
mod requests;
mod select;
mod symbols;
mod target;
mod x86;

use flint_ir::{DataLayout, GlobalId, Module};

pub use crate::error::Error;
pub use crate::target::{Arch, FloatAbi, Relocation, Target};

use crate::emit::{Emitter, Writer};
use crate::machine::{Convention, Machine};

/// The assembly for a module.
#[derive(Clone, Debug)]
pub struct Assembly {
    /// The text, for the GNU or the LLVM assembler.
    pub text: Vec<u8>,
    /// The number of machine instructions in it. A use of inline assembly counts as one.
    pub instructions: usize,
}

/// Compiles a verified module, after giving it the target's data layout.
pub fn compile(module: &mut Module, target: &Target) -> Result<Assembly, Error> {
    if module.ctx.layout().as_str() != target.data_layout() {
        module.ctx.set_layout(DataLayout::parse(target.data_layout()).map_err(Error::new)?);
    }
    let mut target = target.clone();
    requests::apply_module_flags(module, &mut target)?;
    let emitter = Emitter::new(module, &target)?;
    match target.arch {
        Arch::X86_64 => emitter.module(|id, writer| compile_function::<x86::X86>(&emitter, &x86::SystemV, id, writer)),
        Arch::Arm => emitter.module(|id, writer| compile_function::<arm::Arm>(&emitter, &arm::Aapcs, id, writer)),
    }
}

fn compile_function<M: Machine>(
    emitter: &Emitter,
    convention: &dyn Convention,
    id: GlobalId,
    writer: &mut Writer,
) -> Result<(), Error> {
    let target = writer.target;
    let mut lowered = lower::lower(emitter, id, convention)?;
    if target.optimise {
        lir::clean_up(&mut lowered);
    }
    let flow = lir::Flow::new(&lowered, target.optimise);
    let mut function = select::select::<M>(lowered, &flow, target);
    let registers = M::registers(target, &function.tables);
    let written = regalloc::allocate(&mut function, &registers, target.optimise)?;
    branches::thread_jumps(&mut function);
    writer.start_function(&function);
    M::print(&mut function, written, writer)
}
