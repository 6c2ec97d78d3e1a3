//! What is being compiled for: the processor, the object format, the ABI and the user's choices.

use flint_ir::{Architecture, Environment, ObjectFormat, System, Triple};

use crate::error::{Error, Result};
use crate::lir::Ty;
use crate::requests::Features;

/// Where Linux keeps the stack guard, from the thread pointer.
const GUARD_OFFSET: i64 = 40;
/// The first API level of Android with ELF's thread-local storage.
const ANDROID_WITH_TLS: u32 = 29;

/// An instruction set.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Arch {
    /// x86-64 with SSE2.
    X86_64,
    /// 32-bit ARM state with VFPv2.
    Arm,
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
    pub(crate) arch: Arch,
    pub(crate) format: Format,
    pub(crate) features: Features,
    pub(crate) guard: Guard,
    /// From the thread pointer to a guard in the thread control block.
    pub(crate) guard_offset: i64,
    /// The system has no thread-local storage but what a library emulates.
    pub(crate) emulates_tls: bool,
    /// An operating system keeps ARM's thread register up to date.
    pub(crate) is_hosted: bool,
    /// Position-independent code is known to go into an executable, where nothing can replace a definition.
    pub(crate) is_pie: bool,
    /// Code at a fixed address may have the linker copy a shared library's variables to where it can reach them.
    pub(crate) copies_external_data: bool,
    /// The run-time library is called through the global offset table, with no stub.
    pub(crate) binds_library_eagerly: bool,
    /// ARMv7 instructions may be used.
    pub(crate) armv7: bool,
    /// ARM's embedded ABI, as opposed to the older APCS.
    pub(crate) eabi: bool,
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
}

impl Target {
    /// The target that a triple such as `armv7-unknown-linux-gnueabihf` names, with its default options.
    pub fn from_triple(triple: &str) -> Result<Target> {
        let triple = Triple::new(triple);
        let refuse = |why: &str| Err(Error::new(format!("unsupported target '{triple}': {why}")));
        let (arch, armv7) = match triple.architecture() {
            Architecture::X86_64 => (Arch::X86_64, false),
            Architecture::X86 => return refuse("32-bit x86 is not supported"),
            Architecture::Arm(variant) => match variant.version {
                _ if variant.big_endian => return refuse("big-endian ARM is not supported"),
                _ if variant.microcontroller => return refuse("M-profile processors run only Thumb"),
                _ if variant.thumb => return refuse("Thumb is not supported, only ARM state"),
                None | Some(6) => (Arch::Arm, false),
                Some(7..) => (Arch::Arm, true),
                Some(_) => return refuse("ARMv6 is the oldest architecture supported"),
            },
            _ => return refuse("the targets are x86-64 and 32-bit ARM"),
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
        if environment == Environment::X32 {
            return refuse("32-bit pointers on x86-64 are not supported");
        }
        if arch == Arch::Arm && system == System::NetBsd {
            return refuse("NetBSD's unwinding tables for ARM are not supported");
        }
        let is_eabi = matches!(environment, Environment::Eabi | Environment::EabiHardFloat);
        if arch == Arch::Arm && darwin && (system != System::Darwin || is_eabi || triple.processor() == "armv7k") {
            return refuse("Mach-O for ARM is supported only with the calling convention of iOS");
        }
        Ok(Target {
            arch,
            format,
            features: Features::default(),
            guard: match system {
                System::Linux if arch == Arch::X86_64 => Guard::InThread,
                System::OpenBsd => Guard::PerObject,
                _ => Guard::Global,
            },
            guard_offset: GUARD_OFFSET,
            emulates_tls: system == System::OpenBsd || matches!(environment, Environment::Android(..ANDROID_WITH_TLS)),
            is_hosted: system != System::Unnamed,
            is_pie: false,
            copies_external_data: true,
            binds_library_eagerly: false,
            armv7,
            eabi: !darwin,
            float_abi: if environment == Environment::EabiHardFloat { FloatAbi::Hard } else { FloatAbi::Soft },
            relocation: if darwin { Relocation::Pic } else { Relocation::Static },
            optimise: true,
            frame_pointer: false,
            function_sections: false,
            data_sections: false,
            threads: 1,
        })
    }

    /// The instruction set.
    pub fn arch(&self) -> Arch {
        self.arch
    }

    /// The data layout that the target's code assumes, whatever the module says.
    pub fn data_layout(&self) -> &'static str {
        match (self.arch, self.format) {
            (Arch::X86_64, Format::Elf) => {
                "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
            }
            (Arch::X86_64, _) => "e-m:o-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128",
            (Arch::Arm, Format::Elf) => "e-m:e-p:32:32-Fi8-i64:64-v128:64:128-a:0:32-n32-S64",
            (Arch::Arm, _) => "e-m:o-p:32:32-Fi8-f64:32:64-v64:32:64-v128:32:128-a:0:32-n32-S32",
        }
    }

    pub(crate) fn word(&self) -> Ty {
        if self.arch == Arch::Arm { Ty::I32 } else { Ty::I64 }
    }

    pub(crate) fn is_darwin(&self) -> bool {
        self.format == Format::MachO
    }

    /// Whether ARM code finds the thread pointer by calling `__aeabi_read_tp`.
    pub(crate) fn calls_for_thread_pointer(&self) -> bool {
        self.arch == Arch::Arm && !(self.armv7 && self.is_hosted)
    }

    /// Whether the code may go into a shared library.
    pub(crate) fn may_be_shared(&self) -> bool {
        self.relocation == Relocation::Pic && !self.is_pie
    }

    /// Whether an instruction or a constant may hold a symbol's full address.
    pub(crate) fn has_absolute_addresses(&self) -> bool {
        self.relocation != Relocation::Pic && !(self.is_darwin() && self.arch == Arch::X86_64)
    }

    /// The alignment of the stack pointer at a call.
    pub(crate) fn stack_align(&self) -> u64 {
        match self.arch {
            Arch::X86_64 => 16,
            Arch::Arm if self.eabi => 8,
            Arch::Arm => 4,
        }
    }

    /// Starts the labels that the assembler keeps out of the symbol table.
    pub(crate) fn private_prefix(&self) -> &'static str {
        if self.is_darwin() { "L" } else { ".L" }
    }

    /// Starts a section type or symbol type; ARM's assembler takes `@` for a comment.
    pub(crate) fn type_sigil(&self) -> char {
        if self.arch == Arch::Arm { '%' } else { '@' }
    }
}
