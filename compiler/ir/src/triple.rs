//! Target triples such as `armv7-unknown-linux-gnueabihf`.
//!
//! People leave out the vendor or the system, so a component after the first is known by its name and not by its place.

use std::fmt;

/// A family of processors.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Architecture {
    /// 32-bit x86.
    X86,
    /// x86-64.
    X86_64,
    /// 32-bit ARM.
    Arm(ArmVariant),
    /// 64-bit ARM, little-endian and with 64-bit pointers.
    AArch64,
    /// 64-bit ARM that is big-endian or has 32-bit pointers.
    UnusualAArch64,
    /// 32-bit RISC-V.
    RiscV32,
    /// 64-bit RISC-V.
    RiscV64,
    /// 64-bit LoongArch.
    LoongArch64,
    /// 64-bit PowerPC.
    PowerPc64,
    /// SPARC.
    Sparc,
    /// Big-endian 64-bit MIPS.
    Mips64,
    /// WebAssembly.
    Wasm,
    /// AMD's GPUs from GCN on.
    AmdGcn,
    /// AMD's earlier GPUs.
    R600,
    /// SPIR and SPIR-V.
    Spir,
    /// Any other, or none.
    #[default]
    Other,
}

/// What the name of a 32-bit ARM processor says.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ArmVariant {
    /// The 7 of `armv7a`.
    pub version: Option<u32>,
    /// Code is in Thumb state.
    pub thumb: bool,
    /// The most significant byte comes first.
    pub big_endian: bool,
    /// An M-profile processor.
    pub microcontroller: bool,
}

/// An operating system.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum System {
    /// None is named.
    #[default]
    Unnamed,
    /// Linux, and so Android too.
    Linux,
    /// macOS, iOS or tvOS.
    Darwin,
    /// watchOS, which on ARM has a calling convention of its own.
    WatchOs,
    /// FreeBSD or DragonFly.
    FreeBsd,
    /// NetBSD.
    NetBsd,
    /// OpenBSD.
    OpenBsd,
    /// Solaris or illumos.
    Solaris,
    /// Windows or UEFI.
    Windows,
}

/// A C library, or a variant of the ABI.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Environment {
    /// None is named.
    #[default]
    Unnamed,
    /// The GNU tools or musl, and so MinGW and Cygwin too.
    Gnu,
    /// 32-bit pointers on x86-64.
    X32,
    /// ARM's embedded ABI, with floats in core registers.
    Eabi,
    /// The same with floats in VFP registers.
    EabiHardFloat,
    /// Android, at an API level that is 0 if none is named.
    Android(u32),
    /// Microsoft's tools.
    Msvc,
    /// One of Apple's simulators, or Mac Catalyst.
    AppleVariant,
}

/// A kind of object file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ObjectFormat {
    /// ELF.
    #[default]
    Elf,
    /// Mach-O.
    MachO,
    /// COFF.
    Coff,
}

/// A target triple: its text, which may be empty or mean nothing, and what is understood of it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Triple {
    text: String,
    architecture: Architecture,
    system: System,
    environment: Environment,
    /// The format that is spelled out, as opposed to the system's usual one.
    format: Option<ObjectFormat>,
    unknown_component: Option<String>,
    darwin_release: Option<u32>,
}

/// Splits `darwin9.2` into `darwin` and `9.2`.
fn split_version(component: &str) -> (&str, &str) {
    component.split_at(component.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.').len())
}

fn arm_variant(processor: &str) -> Option<ArmVariant> {
    let rest = processor.strip_prefix("arm").or_else(|| processor.strip_prefix("thumb"))?;
    let revision = rest.trim_start_matches("eb").trim_end_matches("eb");
    let mut version = None;
    if !revision.is_empty() {
        version = Some(revision.strip_prefix('v')?.chars().next()?.to_digit(10)?);
    }
    Some(ArmVariant {
        version,
        thumb: processor.starts_with("thumb"),
        big_endian: revision != rest,
        microcontroller: revision.contains('m'),
    })
}

fn architecture(processor: &str) -> Architecture {
    match processor {
        "x86" | "i386" | "i486" | "i586" | "i686" => Architecture::X86,
        "x86_64" | "x86_64h" | "amd64" => Architecture::X86_64,
        "aarch64" | "arm64" | "arm64e" => Architecture::AArch64,
        "aarch64_be" | "aarch64_32" | "arm64_32" => Architecture::UnusualAArch64,
        "riscv32" => Architecture::RiscV32,
        "riscv64" => Architecture::RiscV64,
        "loongarch64" => Architecture::LoongArch64,
        "powerpc64" | "powerpc64le" | "ppc64" | "ppc64le" => Architecture::PowerPc64,
        "sparc" | "sparcv9" => Architecture::Sparc,
        "mips64" => Architecture::Mips64,
        "wasm32" | "wasm64" => Architecture::Wasm,
        "amdgcn" => Architecture::AmdGcn,
        "r600" => Architecture::R600,
        "spir" | "spir64" | "spirv32" | "spirv64" => Architecture::Spir,
        _ => arm_variant(processor).map_or(Architecture::Other, Architecture::Arm),
    }
}

impl Triple {
    /// Takes any text apart.
    pub fn new(text: &str) -> Triple {
        let mut triple = Triple { text: text.to_owned(), ..Triple::default() };
        triple.architecture = architecture(triple.processor());
        let components: Vec<&str> = text.split('-').skip(1).collect();
        for (place, component) in components.iter().enumerate() {
            // A vendor may call itself anything.
            let may_be_vendor = place == 0 && components.len() > 1;
            if !triple.learn(component) && !may_be_vendor && triple.unknown_component.is_none() {
                triple.unknown_component = Some((*component).to_owned());
            }
        }
        triple
    }

    /// Records what a component means. False if it is not known.
    fn learn(&mut self, component: &str) -> bool {
        // A build of Darwin may have letters in its version, as in `darwin9.0.0d2`.
        if let Some(version) =
            component.strip_prefix("darwin").filter(|rest| rest.starts_with(|c: char| c.is_ascii_digit()))
        {
            self.system = System::Darwin;
            self.darwin_release = version.split('.').next().and_then(|major| major.parse().ok());
            return true;
        }
        let (name, version) = split_version(component);
        match name {
            "" | "unknown" | "none" | "pc" | "apple" => {}
            "linux" => self.system = System::Linux,
            "darwin" | "macos" | "macosx" | "ios" | "tvos" => self.system = System::Darwin,
            "watchos" => self.system = System::WatchOs,
            "freebsd" | "dragonfly" => self.system = System::FreeBsd,
            "netbsd" => self.system = System::NetBsd,
            "openbsd" => self.system = System::OpenBsd,
            "solaris" | "illumos" => self.system = System::Solaris,
            "windows" | "win" | "uefi" => self.system = System::Windows,
            "mingw" | "cygwin" => (self.system, self.environment) = (System::Windows, Environment::Gnu),
            "gnu" | "gnut" | "musl" | "cygnus" => self.environment = Environment::Gnu,
            "gnux" | "muslx" => self.environment = Environment::X32,
            "eabi" | "gnueabi" | "gnueabit" | "musleabi" | "uclibceabi" => self.environment = Environment::Eabi,
            "eabihf" | "gnueabihf" | "gnueabihft" | "musleabihf" | "uclibceabihf" => {
                self.environment = Environment::EabiHardFloat;
            }
            "android" | "androideabi" => self.environment = Environment::Android(version.parse().unwrap_or(0)),
            "msvc" => self.environment = Environment::Msvc,
            "simulator" | "macabi" => self.environment = Environment::AppleVariant,
            "elf" => self.format = Some(ObjectFormat::Elf),
            "macho" => self.format = Some(ObjectFormat::MachO),
            "coff" => self.format = Some(ObjectFormat::Coff),
            _ => return false,
        }
        true
    }

    /// The text as it was written.
    pub fn as_str(&self) -> &str {
        &self.text
    }

    /// Whether there is no text at all.
    pub fn is_empty(&self) -> bool {
        self.text.is_empty()
    }

    /// The first component, as it was written.
    pub fn processor(&self) -> &str {
        self.text.split_once('-').map_or(&self.text, |(processor, _)| processor)
    }

    /// The same triple with another first component.
    pub fn with_processor(&self, processor: &str) -> Triple {
        Triple::new(&format!("{processor}{}", &self.text[self.processor().len()..]))
    }

    /// The same triple with ARM state in place of Thumb state.
    pub fn in_arm_state(&self) -> Triple {
        self.with_processor(&self.processor().replacen("thumb", "arm", 1))
    }

    /// The family of processors.
    pub fn architecture(&self) -> Architecture {
        self.architecture
    }

    /// The operating system.
    pub fn system(&self) -> System {
        self.system
    }

    /// The C library or ABI.
    pub fn environment(&self) -> Environment {
        self.environment
    }

    /// Whether the system is one of Apple's.
    pub fn is_darwin(&self) -> bool {
        matches!(self.system, System::Darwin | System::WatchOs)
    }

    /// The format that the triple names, or else its system's.
    pub fn object_format(&self) -> ObjectFormat {
        match self.format {
            Some(format) => format,
            None if self.is_darwin() => ObjectFormat::MachO,
            None if self.system == System::Windows => ObjectFormat::Coff,
            None => ObjectFormat::Elf,
        }
    }

    /// The major version of a system that is named `darwin`.
    pub fn darwin_release(&self) -> Option<u32> {
        self.darwin_release
    }

    /// The first component after the processor that means nothing here and cannot be a vendor.
    pub fn unknown_component(&self) -> Option<&str> {
        self.unknown_component.as_deref()
    }

    /// The triple of the code that results from linking code for both, unless they do not mix. The variants of one
    /// architecture mix, and so do the versions of one Apple system, of which the later wins.
    pub fn merged_with<'a>(&'a self, other: &'a Triple) -> Option<&'a Triple> {
        if self.is_empty() {
            return Some(other);
        }
        if other.is_empty() {
            return Some(self);
        }
        let ((our_name, our_version), (their_name, their_version)) = (self.linking_key(), other.linking_key());
        if our_name != their_name {
            return None;
        }
        Some(if our_version < their_version { other } else { self })
    }

    fn linking_key(&self) -> (String, Vec<u32>) {
        let plain = match self.architecture {
            Architecture::X86_64 => self.with_processor("x86_64"),
            _ => self.in_arm_state(),
        };
        if !self.is_darwin() {
            return (plain.text, Vec::new());
        }
        let (name, version) = split_version(&plain.text);
        (name.to_owned(), version.split('.').map(|number| number.parse().unwrap_or(0)).collect())
    }
}

impl fmt::Display for Triple {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.text)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn components_are_known_by_name() {
        let cases = [
            ("x86_64-linux-gnu", System::Linux, Environment::Gnu, ObjectFormat::Elf),
            ("x86_64-acme-linux-gnux32", System::Linux, Environment::X32, ObjectFormat::Elf),
            ("x86_64-apple-macosx10.9.0", System::Darwin, Environment::Unnamed, ObjectFormat::MachO),
            ("x86_64-unknown-none-macho", System::Unnamed, Environment::Unnamed, ObjectFormat::MachO),
            ("x86_64-pc-windows-msvc19.0-elf", System::Windows, Environment::Msvc, ObjectFormat::Elf),
            ("i686-w64-mingw32", System::Windows, Environment::Gnu, ObjectFormat::Coff),
            ("armv7-linux-gnueabihft64", System::Linux, Environment::EabiHardFloat, ObjectFormat::Elf),
            ("armv7-none-linux-androideabi21", System::Linux, Environment::Android(21), ObjectFormat::Elf),
            ("arm-none-eabi", System::Unnamed, Environment::Eabi, ObjectFormat::Elf),
        ];
        for (text, system, environment, format) in cases {
            let triple = Triple::new(text);
            assert_eq!((triple.system(), triple.environment(), triple.object_format()), (system, environment, format));
            assert_eq!(triple.unknown_component(), None, "{text}");
        }
    }

    #[test]
    fn only_a_vendor_may_be_unknown() {
        assert_eq!(Triple::new("x86_64-plan9").unknown_component(), Some("plan9"));
        assert_eq!(Triple::new("x86_64-acme-linux-acme").unknown_component(), Some("acme"));
    }

    #[test]
    fn arm_names_hold_a_version_a_state_and_a_byte_order() {
        let variant = ArmVariant { version: Some(7), thumb: true, big_endian: true, microcontroller: true };
        assert_eq!(Triple::new("thumbebv7em-none-eabi").architecture(), Architecture::Arm(variant));
        assert_eq!(Triple::new("arm64-apple-ios").architecture(), Architecture::AArch64);
        assert_eq!(Triple::new("armadillo").architecture(), Architecture::Other);
    }

    #[test]
    fn variants_and_versions_mix() {
        let merged = |a: &str, b: &str| Triple::new(a).merged_with(&Triple::new(b)).map(Triple::to_string);
        assert_eq!(merged("armv7-linux", "thumbv7-linux").unwrap(), "armv7-linux");
        assert_eq!(merged("x86_64h-apple-macosx10.9", "x86_64-apple-macosx10.10").unwrap(), "x86_64-apple-macosx10.10");
        assert_eq!(merged("", "arm").unwrap(), "arm");
        assert_eq!(merged("armv7-linux", "armv6-linux"), None);
    }
}
