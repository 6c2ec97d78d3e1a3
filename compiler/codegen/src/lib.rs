//! Compiles LLVM IR to assembly or to an object file.
//!
//! Each function takes one road, which `pipeline` spells out:
//!
//! | step | module | result |
//! |---|---|---|
//! | lowering | `lower` | the low-level IR (`lir`): SSA over register-sized types, with calls in their ABI's terms |
//! | selection | `select`, the target | the machine IR (`mir`) over virtual registers |
//! | allocation | `regalloc` | physical registers and spill slots |
//! | expansion | `expand`, the target | real instructions only, with the frame and the literals |
//! | assembly | `assembler`, the target | text, or bytes and relocations |
//!
//! Before that, `requests` reads the attributes and flags, and refuses what cannot be honoured. `emit` puts the
//! functions and the variables into their sections, and `debug` describes them. None of the shared modules names an
//! architecture: they ask `facts` and the traits in `machine`.

mod aarch64;
mod arm;
mod assembler;
mod branches;
mod builtins;
mod check;
mod conditions;
mod debug;
mod dump;
mod emit;
mod error;
mod expand;
mod facts;
mod frame;
mod lir;
mod lower;
mod machine;
mod mir;
mod pipeline;
mod regalloc;
mod requests;
mod select;
mod sharing;
mod symbols;
mod target;
mod targets;
mod x86;

use flint_ir::{DataLayout, Module};

pub use crate::error::Error;
pub use crate::target::{Arch, FileType, FloatAbi, InstructionSet, Relocation, Target};

/// The assembly for a module.
#[derive(Clone, Debug)]
pub struct Assembly {
    /// The text, for the GNU or the LLVM assembler.
    pub text: Vec<u8>,
    /// The number of machine instructions in it. A use of inline assembly counts as one.
    pub instructions: usize,
}

/// What a module has been compiled to.
#[derive(Clone, Debug)]
pub struct Output {
    /// The file.
    pub bytes: Vec<u8>,
    /// A module with inline assembly gives text, for the GNU or the LLVM assembler, even if an object was asked for.
    pub file_type: FileType,
    /// The number of machine instructions in it. A use of inline assembly counts as one.
    pub instructions: usize,
    /// Each function after each step, if [`Target::dumps`] asks for that.
    pub dumps: String,
}

/// Compiles a verified module to assembly, after giving it the target's data layout.
pub fn compile(module: &mut Module, target: &Target) -> Result<Assembly, Error> {
    let output = compile_file(module, &Target { file_type: FileType::Assembly, ..target.clone() })?;
    Ok(Assembly { text: output.bytes, instructions: output.instructions })
}

/// The same, to the file that [`Target::file_type`] asks for.
pub fn compile_file(module: &mut Module, target: &Target) -> Result<Output, Error> {
    if module.ctx.layout().as_str() != target.data_layout() {
        module.ctx.set_layout(DataLayout::parse(target.data_layout()).map_err(Error::new)?);
    }
    let mut target = target.clone();
    if target.file_type == FileType::Object {
        if target.is_darwin() {
            return error::unsupported("an object file in Mach-O format");
        }
        if emit::has_assembly_text(module) {
            target.file_type = FileType::Assembly;
        }
    }
    requests::apply_module_flags(module, &mut target)?;
    emit::Emitter::new(module, &target)?.module()
}
