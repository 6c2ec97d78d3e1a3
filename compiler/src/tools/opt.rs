//! `opt`: reads a module, runs passes on it and writes it.

use std::path::Path;

use flint_ir::DataLayout;
use flint_optimizer::{AliasAnalyses, Instruments, Pipeline, RunError, Settings};
use flint_reader::Options;

use crate::arguments::{Argument, Arguments, Flag, set_input};
use crate::session::{Failure, Result, Session};

const USAGE: &str = "\
usage: opt [FLAGS] [FILE]

  -passes=PIPELINE      run these passes, such as 'function(sroa,gvn),globaldce'
  -PASS                 run one pass; -print-passes lists them
  -O1 -O2 -O3 -Os -Oz   run a standard pipeline
  -S                    write text and not bitcode
  -o FILE               write to this file
  -disable-output       write nothing
  -disable-verify       do not verify the input or the output
  -mtriple=TRIPLE, -data-layout=LAYOUT
                        override those of the module
  -aa-pipeline=A,B      the alias analyses to ask: basic-aa, tbaa, scoped-noalias-aa
  -stats, -time-passes, -print-after-all, -verify-each, -opt-bisect-limit=N
                        report on the passes as they run";

/// Switches that only make LLVM check its own data structures, or that ask for what is always done here.
const IGNORED_SWITCHES: [&str; 13] = [
    "basic-aa",
    "basicaa",
    "earlycse-debug-hash",
    "ipt-expensive-asserts",
    "q",
    "scoped-noalias",
    "simplifycfg-require-and-preserve-domtree",
    "tbaa",
    "verify-analysis-invalidation",
    "verify-dom-info",
    "verify-loop-info",
    "verify-memoryssa",
    "verify-scev",
];

/// The switches that make `aa-eval` list one kind of answer, in the order of [`Settings::listed_answers`].
const LISTING_SWITCHES: [&str; 8] = [
    "print-no-aliases",
    "print-may-aliases",
    "print-partial-aliases",
    "print-must-aliases",
    "print-no-modref",
    "print-ref",
    "print-mod",
    "print-modref",
];

/// What the flags say about passes.
#[derive(Default)]
struct Request {
    /// Pieces of a pipeline, in order.
    passes: Vec<String>,
    /// Whether a pass was named by a flag of its own, as before LLVM 13.
    has_old_flags: bool,
    skips_standard_passes: bool,
    settings: Settings,
    instruments: Instruments,
}

pub(super) fn run(session: &mut Session<'_>) -> Result<()> {
    let (mut input, mut output) = (None, Path::new("-"));
    let (mut as_text, mut verify, mut writes) = (false, true, true);
    let mut options = Options { infer_layout: true, ..Options::default() };
    let (mut arguments, mut request) = (session.arguments(), Request::default());
    while let Some(argument) = arguments.next() {
        match argument {
            Argument::Path(path) => set_input(&mut input, path)?,
            Argument::Flag(flag) => match flag.name {
                "o" => output = arguments.path(flag)?,
                "S" => as_text = flag.enabled()?,
                "disable-output" => writes = !flag.enabled()?,
                "disable-verify" => verify = !flag.enabled()?,
                "mtriple" => options.triple = Some(arguments.value(flag)?.to_owned()),
                "data-layout" => {
                    options.layout = Some(DataLayout::parse(arguments.value(flag)?).map_err(Failure::Error)?)
                }
                "print-passes" => {
                    let names: String = Pipeline::pass_names().map(|name| format!("{name}\n")).collect();
                    return session.write(Path::new("-"), names.as_bytes());
                }
                _ if request.take_flag(flag, &mut arguments)? => {}
                _ => session.common_flag(flag, USAGE)?,
            },
        }
    }
    let pipeline = request.pipeline()?;
    let mut module = session.load(input.unwrap_or(Path::new("-")), &options, verify)?;
    let verifier = |module: &_| {
        Some(flint_verifier::verify(module)).filter(|report| report.broken).map_or(Ok(()), |report| Err(report.text))
    };
    pipeline.run(&mut module, request.instruments, &verifier, session.io.stderr).map_err(|error| match error {
        RunError::Broken(pass, problems) => {
            Failure::Fatal(format!("Broken module found after pass \"{pass}\":\n{problems}"))
        }
        RunError::Io(error) => Failure::Error(format!("cannot write a report: {error}")),
    })?;
    if verify && !request.passes.is_empty() {
        session.verify(&module)?;
    }
    if writes { session.write_module(output, &mut module, as_text) } else { Ok(()) }
}

impl Request {
    /// Says whether the flag was one about passes.
    fn take_flag<'a>(&mut self, flag: Flag<'a>, arguments: &mut Arguments<'a>) -> Result<bool> {
        let (settings, instruments) = (&mut self.settings, &mut self.instruments);
        match flag.name {
            "passes" | "p" => self.passes.push(arguments.value(flag)?.into()),
            "O0" | "O1" | "O2" | "O3" | "Os" | "Oz" => self.passes.push(format!("default<{}>", flag.name)),
            "strip-debug" => self.passes.insert(0, flag.name.into()),
            "disable-opt" => self.skips_standard_passes = flag.enabled()?,
            "stats" => instruments.stats = flag.enabled()?,
            "time-passes" => instruments.time_passes = flag.enabled()?,
            "print-after-all" => instruments.print_after_all = flag.enabled()?,
            "verify-each" => instruments.verify_each = flag.enabled()?,
            "opt-bisect-limit" => instruments.bisect_limit = Some(arguments.number(flag)?),
            "aa-pipeline" => settings.aliases = alias_analyses(flag, arguments.value(flag)?)?,
            "disable-basic-aa" => settings.aliases.basic = !flag.enabled()?,
            "enable-tbaa" => settings.aliases.types = flag.enabled()?,
            "disable-simplify-libcalls" => settings.builtins = !flag.enabled()?,
            "inline-threshold" => settings.inline_threshold = Some(arguments.number(flag)?),
            "unroll-threshold" => settings.unroll_threshold = arguments.number(flag)?,
            "adce-remove-loops" => settings.adce_removes_loops = flag.enabled()?,
            "enable-pre" => settings.scalar_pre = flag.enabled()?,
            "enable-load-pre" => settings.load_pre = flag.enabled()?,
            "hoist-common-insts" => settings.hoist_common = flag.enabled()?,
            "sink-common-insts" => settings.sink_common = flag.enabled()?,
            "switch-range-to-icmp" => settings.switch_range_to_compare = flag.enabled()?,
            "keep-loops" => settings.keep_loops = flag.enabled()?,
            "bonus-inst-threshold" => settings.bonus_instructions = arguments.number(flag)?,
            "two-entry-phi-node-folding-threshold" => settings.select_budget = arguments.number(flag)?,
            "evaluate-aa-metadata" => settings.evaluate_metadata = flag.enabled()?,
            "print-all-alias-modref-info" => settings.listed_answers = u8::MAX,
            name if let Some(bit) = LISTING_SWITCHES.iter().position(|&switch| switch == name) => {
                settings.listed_answers |= u8::from(flag.enabled()?) << bit;
            }
            name if IGNORED_SWITCHES.contains(&name) => _ = flag.enabled()?,
            name if flag.attached.is_none() && Pipeline::has_pass(name) => {
                self.passes.push(name.into());
                self.has_old_flags = true;
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn pipeline(&self) -> Result<Pipeline> {
        let (mut pipeline, mut settings) = (Pipeline::default(), self.settings);
        // The passes of those releases did these without being asked.
        settings.hoist_common |= self.has_old_flags;
        settings.switch_range_to_compare |= self.has_old_flags;
        settings.adce_removes_loops |= self.has_old_flags;
        let is_standard = |text: &str| text == "std-compile-opts" || text.starts_with("default<");
        for text in self.passes.iter().filter(|text| !(self.skips_standard_passes && is_standard(text))) {
            pipeline
                .append(text, if is_standard(text) { self.settings } else { settings })
                .map_err(|error| Failure::Error(error.to_string()))?;
        }
        Ok(pipeline)
    }
}

fn alias_analyses(flag: Flag<'_>, list: &str) -> Result<AliasAnalyses> {
    let mut chosen = AliasAnalyses { basic: false, types: false, scopes: false };
    for name in list.split(',').filter(|name| !name.is_empty()) {
        match name {
            "default" => chosen = Settings::default().aliases,
            "basic-aa" => chosen.basic = true,
            "tbaa" => chosen.types = true,
            "scoped-noalias-aa" => chosen.scopes = true,
            _ => return Err(flag.invalid(name)),
        }
    }
    Ok(chosen)
}
