//! `llc`: IR to assembly or to an object file.

use std::io;
use std::path::{Path, PathBuf};
use std::process::{self, Command, Stdio};

use flint_codegen::{FileType, FloatAbi, InstructionSet, Relocation, Target};
use flint_ir::DataLayout;
use flint_reader::Options;

use crate::command_line::Action::{Bare, File, IgnoredOneOf, IgnoredSwitch, OneOf, Switch, Text};
use crate::command_line::{CommandLine, Inputs, flag};
use crate::session::{Failure, Result, Session, derived_output, describe};

#[derive(Default)]
pub(crate) struct Settings {
    output: Option<PathBuf>,
    triple: Option<String>,
    arch: Option<String>,
    cpu: Option<String>,
    features: Vec<String>,
    relocation: Option<Relocation>,
    float_abi: Option<FloatAbi>,
    unoptimised: bool,
    frame_pointer: bool,
    function_sections: bool,
    data_sections: bool,
    skips_verifier: bool,
    file_type: FileType,
    discards_output: bool,
    assembler: Option<String>,
    verifies: bool,
    dumps: bool,
    statistics: bool,
    statistics_file: Option<PathBuf>,
}

#[rustfmt::skip]
pub(crate) const COMMAND_LINE: CommandLine<Settings> = CommandLine {
    operands: "[FILE]",
    inputs: Inputs::AtMostOne,
    other_flag: None,
    flags: &[
        flag(&["o"], "The output. The default is the input's name with `.s` or `.o`, or standard output",
            File("FILE", |s, path| s.output = Some(path))),
        flag(&["O0"], "The quick tier", Bare(|s| s.unoptimised = true)),
        flag(&["O1", "O2", "O3"], "The optimising tier, which is the default", Bare(|s| s.unoptimised = false)),
        flag(&["O"], "The same, by number", OneOf(&[
            ("0", |s| s.unoptimised = true),
            ("1", |s| s.unoptimised = false),
            ("2", |s| s.unoptimised = false),
            ("3", |s| s.unoptimised = false),
        ])),
        flag(&["mtriple"], "The target, in place of the module's",
            Text("TRIPLE", |s, triple| s.triple = Some(triple.into()))),
        flag(&["march"], "Replaces the target's architecture with `x86-64`, `x86`, `arm`, `aarch64` or `arm64`",
            Text("ARCH", |s, arch| s.arch = Some(arch.into()))),
        flag(&["mcpu"], "The processor", Text("CPU", |s, cpu| s.cpu = Some(cpu.into()))),
        flag(&["mattr"], "Features to add or remove", Text("+A,-B", Settings::add_features)),
        flag(&["relocation-model"], "How symbols are reached", OneOf(&[
            ("default", |s| s.relocation = None),
            ("static", |s| s.relocation = Some(Relocation::Static)),
            ("pic", |s| s.relocation = Some(Relocation::Pic)),
            ("dynamic-no-pic", |s| s.relocation = Some(Relocation::DynamicNoPic)),
        ])),
        flag(&["float-abi"], "Overrides the triple on ARM", OneOf(&[
            ("default", |s| s.float_abi = None),
            ("soft", |s| s.float_abi = Some(FloatAbi::Soft)),
            ("hard", |s| s.float_abi = Some(FloatAbi::Hard)),
        ])),
        flag(&["frame-pointer"], "Keeps a frame pointer in every function, unless `none`", OneOf(&[
            ("all", |s| s.frame_pointer = true),
            ("non-leaf", |s| s.frame_pointer = true),
            ("none", |s| s.frame_pointer = false),
        ])),
        flag(&["disable-fp-elim"], "The old name of `-frame-pointer=all`", Switch(|s, on| s.frame_pointer = on)),
        flag(&["function-sections"], "An ELF section for each function", Switch(|s, on| s.function_sections = on)),
        flag(&["data-sections"], "An ELF section for each variable", Switch(|s, on| s.data_sections = on)),
        flag(&["filetype"], "`obj` writes an ELF object file. `null` compiles and writes nothing", OneOf(&[
            ("asm", |s| (s.file_type, s.discards_output) = (FileType::Assembly, false)),
            ("obj", |s| (s.file_type, s.discards_output) = (FileType::Object, false)),
            ("null", |s| (s.file_type, s.discards_output) = (FileType::Assembly, true)),
        ])),
        flag(&["assembler"], "Makes the object file of a module with inline assembly, in place of the system's `as`",
            Text("COMMAND", |s, command| s.assembler = Some(command.into()))),
        flag(&["verify-machineinstrs"], "Checks the machine code and the allocation of its registers",
            Switch(|s, on| s.verifies = on)),
        flag(&["print-after-all"], "Prints each function after each step, to standard error",
            Switch(|s, on| s.dumps = on)),
        flag(&["stats"], "Prints the number of instructions, as `asm-printer`", Switch(|s, on| s.statistics = on)),
        flag(&["info-output-file"], "Where `-stats` prints, in place of standard error",
            File("FILE", |s, path| s.statistics_file = Some(path))),
        flag(&["disable-verify"], "Skips the verifier. Invalid IR may then crash the compiler",
            Switch(|s, on| s.skips_verifier = on)),
        flag(&["code-model"], "There is no other model", IgnoredOneOf(&["default", "small"])),
        flag(&["x86-asm-syntax"], "There is no other syntax", IgnoredOneOf(&["att"])),
        flag(&["regalloc"], "Each tier has one register allocator",
            IgnoredOneOf(&["default", "basic", "fast", "greedy", "pbqp", "linearscan", "local", "simple"])),
        flag(&["pre-RA-sched"], "There is no scheduler", IgnoredOneOf(&[
            "default", "fast", "linearize", "list-burr", "list-hybrid", "list-ilp", "list-td", "list-tdrr", "source",
            "vliw-td",
        ])),
        flag(&[
            "asm-verbose", "combiner-alias-analysis", "combiner-global-alias-analysis", "disable-peephole",
            "disable-post-RA-scheduler", "enable-tail-merge", "fast-isel", "no-integrated-as", "optimize-regalloc",
            "break-anti-dependencies", "color-ss-with-regs", "disable-arm-if-conversion", "pre-alloc-split",
            "schedule-livein-copies",
        ], "These steer LLVM's own pipeline", IgnoredSwitch),
        flag(&["verify-coalescing", "verify-machine-dom-info"],
            "These check LLVM's own data structures", IgnoredSwitch),
        flag(&["enable-no-infs-fp-math", "enable-no-nans-fp-math", "enable-unsafe-fp-math"],
            "These allow what this compiler never does", IgnoredSwitch),
        flag(&["disable-mmx", "enable-correct-eh-support", "enable-eh"],
            "These ask for what is always so", IgnoredSwitch),
    ],
};

impl Settings {
    fn add_features(&mut self, list: &str) {
        self.features.extend(list.split(',').filter(|feature| !feature.is_empty()).map(String::from));
    }

    /// `-mtriple`, else the module's triple, else the host's; `-march` then replaces the architecture.
    fn triple(&self, of_module: &str) -> String {
        // macOS no longer runs 32-bit code, so `-march=x86` alone means Linux there too.
        let is_darwin = cfg!(target_os = "macos") && self.arch.as_deref() != Some("x86");
        let system = if is_darwin { "apple-darwin" } else { "unknown-linux-gnu" };
        let host = format!("{}-{system}", std::env::consts::ARCH);
        let triple =
            self.triple.as_deref().into_iter().chain([of_module]).find(|triple| !triple.is_empty()).unwrap_or(&host);
        let triple = flint_ir::Triple::new(triple);
        match self.arch.as_deref() {
            None => triple,
            Some("arm") if matches!(triple.architecture(), flint_ir::Architecture::Arm(_)) => triple.in_arm_state(),
            Some("x86-64") => triple.with_processor("x86_64"),
            Some("x86") => triple.with_processor("i386"),
            Some(arch) => triple.with_processor(arch),
        }
        .to_string()
    }

    fn target(&self, of_module: &str) -> std::result::Result<Target, flint_codegen::Error> {
        let mut target = Target::from_triple(&self.triple(of_module))?;
        self.cpu.as_deref().map_or(Ok(()), |cpu| target.set_cpu(cpu))?;
        self.features.iter().try_for_each(|feature| target.set_feature(feature))?;
        target.relocation = self.relocation.unwrap_or(target.relocation);
        target.float_abi = self.float_abi.unwrap_or(target.float_abi);
        (target.optimise, target.frame_pointer) = (!self.unoptimised, self.frame_pointer);
        (target.function_sections, target.data_sections) = (self.function_sections, self.data_sections);
        (target.file_type, target.verifies, target.dumps) = (self.file_type, self.verifies, self.dumps);
        Ok(target)
    }
}

/// The commands that may start a GNU assembler for a target, the likeliest first.
fn system_assemblers(target: &Target) -> &'static [&'static str] {
    let host = if cfg!(target_os = "macos") { "" } else { std::env::consts::ARCH };
    match (target.instruction_set(), host) {
        (InstructionSet::X86_64, "x86_64") | (InstructionSet::AArch64, "aarch64") | (InstructionSet::Arm, "arm") => {
            &["as"]
        }
        (InstructionSet::I386, "x86_64" | "x86") => &["as --32"],
        (InstructionSet::X86_64, _) => &["x86_64-linux-gnu-as"],
        (InstructionSet::I386, _) => &["i686-linux-gnu-as"],
        (InstructionSet::AArch64, _) => &["aarch64-linux-gnu-as"],
        // The text states its float ABI, so either assembler will do.
        (InstructionSet::Arm, _) => match target.float_abi {
            FloatAbi::Hard => &["arm-linux-gnueabihf-as", "arm-linux-gnueabi-as"],
            FloatAbi::Soft => &["arm-linux-gnueabi-as", "arm-linux-gnueabihf-as"],
        },
    }
}

/// Makes an object file of `text` with the first of `commands` that is installed.
fn assemble(session: &mut Session<'_>, commands: &[&str], text: &[u8]) -> Result<Vec<u8>> {
    let no_room = |error| Failure::Error(format!("cannot use a temporary file: {}", describe(&error)));
    let scratch = tempfile::tempdir().map_err(no_room)?;
    let (source, object) = (scratch.path().join("module.s"), scratch.path().join("module.o"));
    std::fs::write(&source, text).map_err(no_room)?;
    let mut problems = Vec::new();
    for command in commands {
        match run_assembler(command, session.io.directory, &source, &object) {
            Ok(done) => {
                session.report(&String::from_utf8_lossy(&done.stderr));
                if !done.status.success() {
                    return Err(Failure::Error(format!("the assembler '{command}' failed ({})", done.status)));
                }
                return std::fs::read(&object).map_err(|error| {
                    Failure::Error(format!("the assembler '{command}' left no object file: {}", describe(&error)))
                });
            }
            Err(error) => problems.push(format!("cannot run '{command}': {}", describe(&error))),
        }
    }
    Err(Failure::Error(format!(
        "inline assembly needs an assembler, which --assembler can name; {}",
        problems.join("; ")
    )))
}

fn run_assembler(command: &str, directory: &Path, source: &Path, object: &Path) -> io::Result<process::Output> {
    let mut words = command.split_whitespace();
    let program = words.next().ok_or(io::ErrorKind::NotFound)?;
    // `.include` and `.incbin` start from the directory that the user is in, which is empty if it is our own.
    Command::new(program)
        .args(words)
        .arg(source)
        .arg("-o")
        .arg(object)
        .current_dir(Path::new(".").join(directory))
        .stdin(Stdio::null())
        .output()
}

fn statistics(instructions: usize) -> String {
    let rule = format!("==={}===", "-".repeat(73));
    format!(
        "{rule}\n{:26}... Statistics Collected ...\n{rule}\n\n{instructions} asm-printer - Number of machine instrs printed\n\n",
        ""
    )
}

pub(super) fn run(session: &mut Session<'_>) -> Result<()> {
    let line = COMMAND_LINE.parse(session)?;
    let (input, settings) = (line.input(), line.settings);
    let refused = |error: flint_codegen::Error| Failure::Error(error.to_string());
    // The reader takes default alignments from the data layout, so it gets the target's where that is known already.
    let layout = settings
        .triple
        .as_ref()
        .and_then(|_| settings.target("").ok())
        .and_then(|target| DataLayout::parse(target.data_layout()).ok());
    let options =
        Options { layout, infer_layout: true, default_triple: Some(settings.triple("")), ..Options::default() };
    let mut module = session.load(input, &options, !settings.skips_verifier)?;
    let mut target = settings.target(module.triple.as_str()).map_err(refused)?;
    target.threads = session.io.threads;
    let mut compiled = flint_codegen::compile_file(&mut module, &target).map_err(refused)?;
    session.report(&compiled.dumps);
    if compiled.file_type != settings.file_type {
        let chosen = settings.assembler.as_deref();
        let commands = if chosen.is_some() { chosen.as_slice() } else { system_assemblers(&target) };
        compiled.bytes = assemble(session, commands, &compiled.bytes)?;
    }
    if !settings.discards_output {
        let extension = if settings.file_type == FileType::Object { "o" } else { "s" };
        let output = settings.output.unwrap_or_else(|| derived_output(input, &["ll", "bc"], extension));
        session.write(&output, &compiled.bytes)?;
    }
    match settings.statistics_file.filter(|_| settings.statistics) {
        Some(file) => session.write(&file, statistics(compiled.instructions).as_bytes())?,
        None if settings.statistics => session.report(&statistics(compiled.instructions)),
        None => {}
    }
    Ok(())
}
