//! What is being compiled for: the processor, the object format, the ABI and the user's choices.

use flint_ir::{Architecture, Environment, ObjectFormat, System, Triple};

use crate::error::{Error, Result, unsupported};
use crate::lir::Ty;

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

/// A target, and the options for compiling to it.
#[derive(Clone, Debug)]
pub struct Target {
    pub(crate) arch: Arch,
    pub(crate) format: Format,
    /// The C library keeps the stack guard in the thread control block.
    pub(crate) guard_in_thread: bool,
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
            guard_in_thread: arch == Arch::X86_64 && system == System::Linux,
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

    /// Applies one entry of `-mattr`. Offering an extension never obliges the compiler to use it, but taking away
    /// something that the generated code relies on is an error.
    pub fn set_feature(&mut self, entry: &str) -> Result<()> {
        let (enabled, name) = match entry.strip_prefix('-') {
            Some(name) => (false, name),
            None => (true, entry.trim_start_matches('+')),
        };
        match (self.arch, enabled, name) {
            (Arch::X86_64, false, "sse" | "sse2" | "64bit" | "cmov" | "x87")
            | (Arch::Arm, false, "vfp2" | "vfp2sp" | "fpregs" | "fp64" | "v6")
            | (Arch::Arm, true, "thumb-mode" | "mclass" | "execute-only" | "long-calls" | "reserve-r9")
            | (_, true, "soft-float") => unsupported(format_args!("the feature '{entry}'")),
            (Arch::Arm, true, "v7" | "v7a" | "v6t2" | "v8") => {
                self.armv7 |= name != "v6t2";
                Ok(())
            }
            _ if self.extensions().split(' ').any(|known| is_match(known, name)) => Ok(()),
            _ => Err(Error::new(format!("unknown feature '{name}' for this target"))),
        }
    }

    /// Applies `-mcpu`. Code for the baseline runs on every processor listed.
    pub fn set_cpu(&mut self, name: &str) -> Result<()> {
        let listed = |names: &str| names.split(' ').any(|known| is_match(known, name));
        match self.arch {
            _ if listed("generic native") => {}
            Arch::X86_64 if listed(X86_PROCESSORS) => {}
            Arch::Arm if listed("arm11* mpcore*") => {}
            Arch::Arm if listed("cortex-a* cortex-r* cortex-x* swift krait kryo cyclone exynos* neoverse*") => {
                self.armv7 = true
            }
            _ => return unsupported(format_args!("the processor '{name}'")),
        }
        Ok(())
    }

    fn extensions(&self) -> &'static str {
        match self.arch {
            Arch::X86_64 => {
                "sse* ssse3 avx* mmx 3dnow* 64bit cmov x87 cx8 cx16 bmi bmi2 lzcnt popcnt fma fma4 f16c xop tbm adx aes \
                 pclmul sha movbe sahf gfni vaes crc32 evex512 egpr ndd fast-* slow-* prefer-* false-deps-* idiv*"
            }
            Arch::Arm => {
                "v4t v5t v5te v6 v6k v6t2 v7 vfp* neon neonfp fp16 fullfp16 fp-armv8 d32 dsp hwdiv* crc crypto db mp \
                 thumb2 strict-align"
            }
        }
    }

    pub(crate) fn word(&self) -> Ty {
        if self.arch == Arch::Arm { Ty::I32 } else { Ty::I64 }
    }

    pub(crate) fn is_darwin(&self) -> bool {
        self.format == Format::MachO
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

const X86_PROCESSORS: &str = "x86-64* nocona core* penryn nehalem westmere sandybridge ivybridge haswell broadwell \
    skylake* skx knl knm *lake *lake-client *lake-server *rapids atom bonnell slm silvermont goldmont* tremont k8* \
    opteron* athlon64* athlon-fx amdfam10 barcelona btver* bdver* znver* yonah";

/// Compares with a name that may start or end in `*`.
fn is_match(pattern: &str, name: &str) -> bool {
    match (pattern.strip_suffix('*'), pattern.strip_prefix('*')) {
        (Some(prefix), _) => name.starts_with(prefix),
        (_, Some(suffix)) => name.ends_with(suffix),
        _ => pattern == name,
    }
}
