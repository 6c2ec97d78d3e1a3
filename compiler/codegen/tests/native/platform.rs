//! The targets whose code can be run here, and how.

use std::path::Path;
use std::process::Command;

use flint_codegen::{FileType, InstructionSet, Output, Relocation, Target};
use flint_testgen::switches;

/// A target with the programs that build and run code for it.
#[derive(Clone, Copy, Debug)]
pub struct Platform {
    pub triple: &'static str,
    pub compiler: &'static [&'static str],
    pub emulator: Option<&'static str>,
    cpu: &'static str,
    verifies: bool,
}

const ARM_COMPILER: &[&str] = &["arm-linux-gnueabihf-gcc", "-static", "-mfp16-format=ieee"];
pub const X86_64: Platform =
    Platform { triple: "x86_64-linux-gnu", compiler: &["cc"], emulator: None, cpu: "generic", verifies: true };
/// With AVX2, FMA and BMI.
pub const X86_64_V3: Platform = Platform { compiler: &["cc", "-mavx2"], cpu: "x86-64-v3", ..X86_64 };
pub const ARMV7: Platform =
    Platform { triple: "armv7-linux-gnueabihf", compiler: ARM_COMPILER, emulator: Some("qemu-arm"), ..X86_64 };
pub const ARMV6: Platform = Platform { triple: "arm-linux-gnueabihf", ..ARMV7 };
pub const I386: Platform = Platform {
    triple: "i686-linux-gnu",
    compiler: &["i686-linux-gnu-gcc", "-static", "-msse2", "-mfpmath=sse"],
    emulator: Some("qemu-i386"),
    ..X86_64
};
pub const AARCH64: Platform = Platform {
    triple: "aarch64-linux-gnu",
    compiler: &["aarch64-linux-gnu-gcc", "-static"],
    emulator: Some("qemu-aarch64"),
    ..X86_64
};
/// One platform for each instruction set.
pub const ALL: [Platform; 4] = [X86_64, I386, ARMV7, AARCH64];

pub fn compile(ir: &str, target: &Target) -> Output {
    let options =
        flint_reader::Options { layout: flint_ir::DataLayout::parse(target.data_layout()).ok(), ..Default::default() };
    let mut module =
        flint_reader::read(ir.as_bytes(), "generated.ll", &options).unwrap_or_else(|error| panic!("{error}")).module;
    flint_codegen::compile_file(&mut module, target).unwrap_or_else(|error| panic!("{error}"))
}

impl Platform {
    pub fn target(self, optimise: bool) -> Target {
        let mut target = Target::from_triple(self.triple).unwrap();
        target.set_cpu(self.cpu).unwrap();
        (target.optimise, target.relocation, target.verifies) = (optimise, Relocation::Pic, self.verifies);
        target
    }

    pub fn instruction_set(self) -> InstructionSet {
        self.target(false).instruction_set()
    }

    pub fn without_checkers(self) -> Platform {
        Platform { verifies: false, ..self }
    }

    pub fn is_x86(self) -> bool {
        matches!(self.instruction_set(), InstructionSet::X86_64 | InstructionSet::I386)
    }

    pub fn is_available(self) -> bool {
        // No package can provide a processor, so this is never required.
        if self.cpu == X86_64_V3.cpu && !has_avx2() {
            eprintln!("skipped: this processor has no AVX2");
            return false;
        }
        let starts = |program: &str| Command::new(program).arg("--version").output().is_ok();
        let runs = self.emulator.map_or(cfg!(all(target_os = "linux", target_arch = "x86_64")), starts);
        let available = runs && starts(self.compiler[0]);
        if !available {
            switches::skip(&format!("a C compiler for {}, and a way to run its code", self.triple));
        }
        available
    }

    /// Compiles IR and links it with `objects`, to `program` in the folder.
    pub fn build(self, folder: &Path, ir: &str, target: &Target, objects: &[&str]) {
        let ours = if target.file_type == FileType::Object { "ours.o" } else { "ours.s" };
        std::fs::write(folder.join(ours), compile(ir, target).bytes).unwrap();
        output(folder, &[self.compiler, &[ours, "-o", "program"], objects, &["-lm"]].concat());
    }

    /// Builds IR, and any C that goes with it, at both tiers, and returns what each program prints. One tier goes
    /// through the assembler, and the other writes the object file itself.
    pub fn run(self, ir: &str, c: Option<&str>) -> [String; 2] {
        let folder = tempfile::tempdir().unwrap();
        let folder = folder.path();
        let objects = c.map(|source| {
            std::fs::write(folder.join("other.c"), source).unwrap();
            output(folder, &[self.compiler, &["-O1", "-Wno-psabi", "-c", "other.c"]].concat());
            "other.o"
        });
        [(false, FileType::Assembly), (true, FileType::Object)].map(|(optimise, file_type)| {
            let mut target = self.target(optimise);
            target.file_type = file_type;
            self.build(folder, ir, &target, objects.as_slice());
            output(folder, &[self.emulator.as_slice(), &[folder.join("program").to_str().unwrap()]].concat())
        })
    }
}

fn has_avx2() -> bool {
    std::fs::read_to_string("/proc/cpuinfo").is_ok_and(|info| info.split_whitespace().any(|flag| flag == "avx2"))
}

/// What a command prints. It must succeed.
pub fn output(folder: &Path, command: &[&str]) -> String {
    let done = Command::new(command[0]).args(&command[1..]).current_dir(folder).output().unwrap();
    let [stdout, stderr] = [done.stdout, done.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    assert!(done.status.success(), "{command:?} ended with {}:\n{stdout}{stderr}", done.status);
    stdout
}

/// The seeds to try: a few by default, or `FLINT_TEST_ROUNDS` of them.
pub fn seeds(default: u64) -> std::ops::Range<u64> {
    0..switches::rounds(default)
}

/// A seeded source of numbers.
pub struct Random(pub u64);

impl Random {
    pub fn below(&mut self, bound: usize) -> usize {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (self.0 >> 33) as usize % bound
    }
}
