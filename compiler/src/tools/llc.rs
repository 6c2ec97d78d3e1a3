//! `llc`: IR to assembly.

use std::path::{Path, PathBuf};

use flint_codegen::{FloatAbi, Relocation, Target};
use flint_ir::DataLayout;
use flint_reader::Options;

use crate::arguments::{Argument, Arguments, Flag, set_input};
use crate::session::{Failure, Result, Session, is_stream};

const USAGE: &str = "usage: llc [-O0..-O3] [-mtriple=TRIPLE] [-march=x86-64|arm] [-mcpu=CPU] [-mattr=FEATURES]
           [-relocation-model=static|pic|dynamic-no-pic] [-float-abi=soft|hard] [-frame-pointer=all|none]
           [-function-sections] [-data-sections] [-filetype=asm|null] [-stats] [-o FILE] [FILE]";

/// Switches that steer or check parts of LLVM's own pipeline, or permit what this compiler never does anyway. None
/// changes what correct code is. The manual lists them.
const IGNORED_SWITCHES: [&str; 18] = [
    "asm-verbose",
    "combiner-alias-analysis",
    "combiner-global-alias-analysis",
    "disable-mmx",
    "disable-peephole",
    "disable-post-RA-scheduler",
    "enable-correct-eh-support",
    "enable-eh",
    "enable-no-infs-fp-math",
    "enable-no-nans-fp-math",
    "enable-tail-merge",
    "enable-unsafe-fp-math",
    "fast-isel",
    "no-integrated-as",
    "optimize-regalloc",
    "verify-coalescing",
    "verify-machine-dom-info",
    "verify-machineinstrs",
];

/// The same for flags with a value.
const IGNORED_CHOICES: [&str; 2] = ["pre-RA-sched", "regalloc"];

#[derive(Default)]
struct Settings<'a> {
    input: Option<&'a Path>,
    output: Option<&'a Path>,
    triple: Option<&'a str>,
    arch: Option<&'a str>,
    cpu: Option<&'a str>,
    features: Vec<&'a str>,
    relocation: Option<Relocation>,
    float_abi: Option<FloatAbi>,
    unoptimised: bool,
    frame_pointer: bool,
    function_sections: bool,
    data_sections: bool,
    skips_verifier: bool,
    discards_output: bool,
    statistics: bool,
    statistics_file: Option<&'a Path>,
}

impl<'a> Settings<'a> {
    /// False if the flag is not one of `llc`'s own.
    fn set(&mut self, flag: Flag<'a>, arguments: &mut Arguments<'a>) -> Result<bool> {
        match flag.name {
            "o" => self.output = Some(arguments.path(flag)?),
            "mtriple" => self.triple = Some(arguments.value(flag)?),
            "march" => self.arch = Some(arguments.value(flag)?),
            "mcpu" => self.cpu = Some(arguments.value(flag)?),
            "mattr" => self.features.extend(arguments.value(flag)?.split(',').filter(|feature| !feature.is_empty())),
            "O0" | "O1" | "O2" | "O3" => self.unoptimised = flag.name == "O0",
            "disable-fp-elim" => self.frame_pointer = flag.enabled()?,
            "function-sections" => self.function_sections = flag.enabled()?,
            "data-sections" => self.data_sections = flag.enabled()?,
            "disable-verify" => self.skips_verifier = flag.enabled()?,
            "stats" => self.statistics = flag.enabled()?,
            "info-output-file" => self.statistics_file = Some(arguments.path(flag)?),
            "O" | "relocation-model" | "float-abi" | "frame-pointer" | "filetype" | "code-model" | "x86-asm-syntax" => {
                self.choose(flag, arguments.value(flag)?)?;
            }
            name if IGNORED_SWITCHES.contains(&name) => drop(flag.enabled()?),
            name if IGNORED_CHOICES.contains(&name) => drop(arguments.value(flag)?),
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn choose(&mut self, flag: Flag<'a>, value: &str) -> Result<()> {
        match (flag.name, value) {
            ("O", "0" | "1" | "2" | "3") => self.unoptimised = value == "0",
            ("relocation-model", "static") => self.relocation = Some(Relocation::Static),
            ("relocation-model", "pic") => self.relocation = Some(Relocation::Pic),
            ("relocation-model", "dynamic-no-pic") => self.relocation = Some(Relocation::DynamicNoPic),
            ("float-abi", "soft") => self.float_abi = Some(FloatAbi::Soft),
            ("float-abi", "hard") => self.float_abi = Some(FloatAbi::Hard),
            ("frame-pointer", "all" | "non-leaf" | "none") => self.frame_pointer = value != "none",
            ("filetype", "asm" | "null") => self.discards_output = value == "null",
            ("relocation-model" | "float-abi" | "code-model", "default")
            | ("code-model", "small")
            | ("x86-asm-syntax", "att") => {}
            (name, _) => return Err(Failure::Error(format!("-{name}={value} is not supported"))),
        }
        Ok(())
    }

    /// `-mtriple`, else the module's triple, else the host's; `-march` then replaces the architecture.
    fn triple(&self, of_module: &str) -> String {
        let system = if cfg!(target_os = "macos") { "apple-darwin" } else { "unknown-linux-gnu" };
        let host = format!("{}-{system}", std::env::consts::ARCH);
        let triple = self.triple.into_iter().chain([of_module]).find(|triple| !triple.is_empty()).unwrap_or(&host);
        let triple = flint_ir::Triple::new(triple);
        match self.arch {
            None => triple,
            Some("arm") if matches!(triple.architecture(), flint_ir::Architecture::Arm(_)) => triple.in_arm_state(),
            Some("x86-64") => triple.with_processor("x86_64"),
            Some(arch) => triple.with_processor(arch),
        }
        .to_string()
    }

    fn target(&self, of_module: &str) -> std::result::Result<Target, flint_codegen::Error> {
        let mut target = Target::from_triple(&self.triple(of_module))?;
        self.cpu.map_or(Ok(()), |cpu| target.set_cpu(cpu))?;
        self.features.iter().try_for_each(|feature| target.set_feature(feature))?;
        target.relocation = self.relocation.unwrap_or(target.relocation);
        target.float_abi = self.float_abi.unwrap_or(target.float_abi);
        (target.optimise, target.frame_pointer) = (!self.unoptimised, self.frame_pointer);
        (target.function_sections, target.data_sections) = (self.function_sections, self.data_sections);
        Ok(target)
    }
}

fn derived_output(input: &Path) -> PathBuf {
    match input.extension() {
        _ if is_stream(input) => input.to_owned(),
        Some(extension) if extension == "ll" || extension == "bc" => input.with_extension("s"),
        _ => input.with_added_extension("s"),
    }
}

fn statistics(instructions: usize) -> String {
    let rule = format!("==={}===", "-".repeat(73));
    format!(
        "{rule}\n{:26}... Statistics Collected ...\n{rule}\n\n{instructions} asm-printer - Number of machine instrs printed\n\n",
        ""
    )
}

pub(super) fn run(session: &mut Session<'_>) -> Result<()> {
    let (mut settings, mut arguments) = (Settings::default(), session.arguments());
    while let Some(argument) = arguments.next() {
        match argument {
            Argument::Path(path) => set_input(&mut settings.input, path)?,
            Argument::Flag(flag) if settings.set(flag, &mut arguments)? => {}
            Argument::Flag(flag) => session.common_flag(flag, USAGE)?,
        }
    }
    let (input, refused) =
        (settings.input.unwrap_or(Path::new("-")), |error: flint_codegen::Error| Failure::Error(error.to_string()));
    // The reader takes default alignments from the data layout, so it gets the target's where that is known already.
    let layout = settings
        .triple
        .and_then(|_| settings.target("").ok())
        .and_then(|target| DataLayout::parse(target.data_layout()).ok());
    let options =
        Options { layout, infer_layout: true, default_triple: Some(settings.triple("")), ..Options::default() };
    let mut module = session.load(input, &options, !settings.skips_verifier)?;
    let mut target = settings.target(module.triple.as_str()).map_err(refused)?;
    target.threads = session.io.threads;
    let assembly = flint_codegen::compile(&mut module, &target).map_err(refused)?;
    if !settings.discards_output {
        session.write(settings.output.unwrap_or(&derived_output(input)), &assembly.text)?;
    }
    match settings.statistics_file.filter(|_| settings.statistics) {
        Some(file) => session.write(file, statistics(assembly.instructions).as_bytes())?,
        None if settings.statistics => session.report(&statistics(assembly.instructions)),
        None => {}
    }
    Ok(())
}
