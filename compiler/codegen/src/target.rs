//! What is being compiled for: the processor, the object format, the ABI and the user's choices.

use flint_ir::{Environment, ObjectFormat, System, Triple};

use crate::error::{Error, Result};
use crate::facts::Facts;
use crate::lir::Ty;
use crate::machine::BackEnd;
use crate::requests::Features;
use crate::targets;

/// The first API level of Android with ELF's thread-local storage.
const ANDROID_WITH_TLS: u32 = 29;

/// A family of processors. [`InstructionSet`] tells its members apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Arch {
    /// x86-64, or i386.
    X86_64,
    /// 32-bit ARM, or AArch64.
    Arm,
}

/// An instruction set.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum InstructionSet {
    /// x86-64 with SSE2.
    X86_64,
    /// 32-bit ARM state with VFPv2.
    Arm,
    /// 32-bit x86 with SSE2.
    I386,
    /// 64-bit ARM with NEON.
    AArch64,
}

/// What is written.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum FileType {
    /// Text for an assembler.
    #[default]
    Assembly,
    /// An ELF object file.
    Object,
}

/// How the code finds symbols.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Relocation {
    /// Addresses are fixed when the program is linked.
    Static,
    /// The code runs at any address.
    Pic,
    /// The code is at a fixed address, but may use symbols of shared libraries through pointers.
    DynamicNoPic,
}

/// Where ARM code passes floats.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FloatAbi {
    /// In integer registers.
    Soft,
    /// In VFP registers.
    Hard,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Format {
    Elf,
    MachO,
}

/// Where the stack protector finds its guard.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Guard {
    /// In `__stack_chk_guard`.
    Global,
    /// In the thread control block.
    InThread,
    /// In OpenBSD's `__guard_local`, which comes with a handler of its own.
    PerObject,
}

/// A target, and the options for compiling to it.
#[derive(Clone, Debug)]
pub struct Target {
    pub(crate) back_end: &'static dyn BackEnd,
    pub(crate) facts: Facts,
    pub(crate) format: Format,
    pub(crate) features: Features,
    pub(crate) guard: Guard,
    /// From the thread pointer to a guard in the thread control block.
    pub(crate) guard_offset: i64,
    /// The system has no thread-local storage but what a library emulates.
    pub(crate) emulates_tls: bool,
    /// An operating system is there, and keeps the thread register up to date.
    pub(crate) is_hosted: bool,
    pub(crate) is_linux: bool,
    /// Position-independent code is known to go into an executable, where nothing can replace a definition.
    pub(crate) is_pie: bool,
    /// Code at a fixed address may have the linker copy a shared library's variables to where it can reach them.
    pub(crate) copies_external_data: bool,
    /// The run-time library is called through the global offset table, with no stub.
    pub(crate) binds_library_eagerly: bool,
    /// Where ARM code passes floats.
    pub float_abi: FloatAbi,
    /// How the code finds symbols.
    pub relocation: Relocation,
    /// Whether to spend time on better code.
    pub optimise: bool,
    /// Whether every function keeps a frame pointer.
    pub frame_pointer: bool,
    /// Whether each function gets an ELF section of its own.
    pub function_sections: bool,
    /// Whether each variable gets an ELF section of its own.
    pub data_sections: bool,
    /// How many threads may compile functions. The output is the same for any number.
    pub threads: usize,
    /// What is written.
    pub file_type: FileType,
    /// Whether the machine code and the allocation of its registers are checked.
    pub verifies: bool,
    /// Whether each function is shown after each step, in [`Output::dumps`](crate::Output::dumps).
    pub dumps: bool,
}

impl Target {
    /// The target that a triple such as `armv7-unknown-linux-gnueabihf` names, with its default options.
    pub fn from_triple(triple: &str) -> Result<Target> {
        let triple = Triple::new(triple);
        let refuse = |why: &str| Err(Error::new(format!("unsupported target '{triple}': {why}")));
        let Some(back_end) = targets::back_end(triple.architecture()) else {
            return refuse(&format!("the targets are {}", targets::NAMES));
        };
        let format = match triple.object_format() {
            ObjectFormat::Elf => Format::Elf,
            ObjectFormat::MachO => Format::MachO,
            ObjectFormat::Coff => return refuse("the object formats are ELF and Mach-O"),
        };
        let (darwin, system, environment) = (format == Format::MachO, triple.system(), triple.environment());
        if let Some(component) = triple.unknown_component() {
            return refuse(&format!("the component '{component}' is not supported"));
        }
        if system == System::Windows || environment == Environment::Msvc {
            return refuse("Windows' calling convention is not supported");
        }
        let facts = match back_end.facts(&triple) {
            Ok(facts) => facts,
            Err(why) => return refuse(why),
        };
        let thread_guard = facts.memory.thread_guard;
        let mut target = Target {
            back_end,
            facts,
            format,
            features: Features::default(),
            guard: match system {
                System::Linux if thread_guard.is_some() => Guard::InThread,
                System::OpenBsd => Guard::PerObject,
                _ => Guard::Global,
            },
            guard_offset: thread_guard.map_or(0, |(_, offset)| offset),
            emulates_tls: system == System::OpenBsd || matches!(environment, Environment::Android(..ANDROID_WITH_TLS)),
            is_hosted: system != System::Unnamed,
            is_linux: system == System::Linux,
            is_pie: false,
            copies_external_data: true,
            binds_library_eagerly: false,
            float_abi: if environment == Environment::EabiHardFloat { FloatAbi::Hard } else { FloatAbi::Soft },
            relocation: if darwin { Relocation::Pic } else { Relocation::Static },
            optimise: true,
            frame_pointer: false,
            function_sections: false,
            data_sections: false,
            threads: 1,
            file_type: FileType::Assembly,
            verifies: false,
            dumps: false,
        };
        back_end.configure(&mut target, &triple);
        Ok(target)
    }

    /// The instruction set.
    pub fn instruction_set(&self) -> InstructionSet {
        self.facts.instruction_set
    }

    /// Its family.
    pub fn arch(&self) -> Arch {
        match self.facts.instruction_set {
            InstructionSet::X86_64 | InstructionSet::I386 => Arch::X86_64,
            InstructionSet::Arm | InstructionSet::AArch64 => Arch::Arm,
        }
    }

    /// The data layout that the target's code assumes, whatever the module says.
    pub fn data_layout(&self) -> &'static str {
        self.facts.data_layout
    }

    pub(crate) fn word(&self) -> Ty {
        self.facts.word
    }

    pub(crate) fn is_darwin(&self) -> bool {
        self.format == Format::MachO
    }

    pub(crate) fn calls_for_thread_pointer(&self) -> bool {
        self.back_end.calls_for_thread_pointer(self)
    }

    /// Whether the code may go into a shared library.
    pub(crate) fn may_be_shared(&self) -> bool {
        self.relocation == Relocation::Pic && !self.is_pie
    }

    /// Whether an instruction or a constant may hold a symbol's full address.
    pub(crate) fn has_absolute_addresses(&self) -> bool {
        self.relocation != Relocation::Pic && self.facts.symbols.may_be_absolute
    }

    /// The alignment of the stack pointer at a call.
    pub(crate) fn stack_align(&self) -> u64 {
        self.facts.calls.stack_align
    }

    /// Starts the labels that the assembler keeps out of the symbol table.
    pub(crate) fn private_prefix(&self) -> &'static str {
        if self.is_darwin() { "L" } else { ".L" }
    }
}
