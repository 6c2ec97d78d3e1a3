//! `opt`: reads a module, runs passes on it and writes it.

use std::path::{Path, PathBuf};

use flint_optimizer::{AliasAnalyses, Instruments, Pipeline, RunError};
use flint_reader::Options;

use super::llvm_as::set_layout;
use crate::command_line::Action::{Bare, File, IgnoredSwitch, Parsed, Switch, Text};
use crate::command_line::{BadValue, CommandLine, Inputs, flag, set_number};
use crate::session::{Failure, Result, Session};

const EVOLUTION: &str = "print<scalar-evolution>";

#[derive(Default)]
pub(crate) struct Settings {
    output: Option<PathBuf>,
    reader: Options,
    as_text: bool,
    discards_output: bool,
    skips_verifier: bool,
    lists_passes: bool,
    discards_names: bool,
    separates_debug_types: bool,
    /// Pieces of a pipeline, in order.
    passes: Vec<String>,
    public_names: Vec<String>,
    strips_debug_info: bool,
    /// Whether a pass was named by a flag of its own, as before LLVM 13.
    has_old_flags: bool,
    skips_standard_passes: bool,
    tuning: flint_optimizer::Settings,
    /// Passes, each with a parameter that a flag gave it.
    presets: Vec<(&'static str, String)>,
    instruments: Instruments,
}

#[rustfmt::skip]
pub(crate) const COMMAND_LINE: CommandLine<Settings> = CommandLine {
    operands: "[-PASS...] [FILE]",
    inputs: Inputs::AtMostOne,
    other_flag: Some(Settings::add_old_pass),
    flags: &[
        flag(&["o"], "The output, in place of standard output", File("FILE", |s, path| s.output = Some(path))),
        flag(&["S"], "Writes text and not bitcode", Switch(|s, on| s.as_text = on)),
        flag(&["disable-output"], "Writes nothing", Switch(|s, on| s.discards_output = on)),
        flag(&["disable-verify"], "Verifies neither the input nor the output", Switch(|s, on| s.skips_verifier = on)),
        flag(&["discard-value-names"], "Removes the names of local values", Switch(|s, on| s.discards_names = on)),
        flag(&["disable-debug-info-type-map"], "Does not take debug-info types with one identifier to be one type",
            Switch(|s, on| s.separates_debug_types = on)),
        flag(&["mtriple"], "Replaces the module's triple",
            Text("TRIPLE", |s, triple| s.reader.triple = Some(triple.into()))),
        flag(&["data-layout"], "Replaces the module's data layout",
            Parsed("LAYOUT", |s, text| set_layout(&mut s.reader, text))),

        flag(&["passes", "p"], "Runs these passes, such as `function(sroa,gvn),globaldce`",
            Text("PIPELINE", |s, text| s.passes.push(text.into()))),
        flag(&["print-passes"], "Lists the passes. Each is also a flag that runs it", Bare(|s| s.lists_passes = true)),
        flag(&["O0"], "Runs `default<O0>`", Switch(|s, on| s.standard("default<O0>", on))),
        flag(&["O1"], "Runs `default<O1>`", Switch(|s, on| s.standard("default<O1>", on))),
        flag(&["O2"], "Runs `default<O2>`", Switch(|s, on| s.standard("default<O2>", on))),
        flag(&["O3"], "Runs `default<O3>`", Switch(|s, on| s.standard("default<O3>", on))),
        flag(&["Os"], "Runs `default<Os>`", Switch(|s, on| s.standard("default<Os>", on))),
        flag(&["Oz"], "Runs `default<Oz>`", Switch(|s, on| s.standard("default<Oz>", on))),
        flag(&["disable-opt"], "Leaves out the standard pipelines", Switch(|s, on| s.skips_standard_passes = on)),
        flag(&["strip-debug"], "Removes debug information before any pass", Switch(|s, on| s.strips_debug_info = on)),

        flag(&["verify-each"], "Names the first pass after which the module is invalid",
            Switch(|s, on| s.instruments.verify_each = on)),
        flag(&["print-after-all"], "Prints the IR after each pass", Switch(|s, on| s.instruments.print_after_all = on)),
        flag(&["opt-bisect-limit"], "Prints a numbered line for each pass on each function, and runs only the first N",
            Parsed("N", |s, text| set_number::<i64, _>(&mut s.instruments.bisect_limit, text))),
        flag(&["stats"], "Prints what each pass did", Switch(|s, on| s.instruments.stats = on)),
        flag(&["time-passes"], "Prints how long each pass took", Switch(|s, on| s.instruments.time_passes = on)),

        flag(&["aa-pipeline"], "The alias analyses to ask, of `basic-aa`, `tbaa` and `scoped-noalias-aa`; all by default",
            Parsed("A,B", Settings::choose_alias_analyses)),
        flag(&["disable-basic-aa"], "Does not ask `basic-aa`", Switch(|s, on| s.tuning.aliases.basic = !on)),
        flag(&["enable-tbaa"], "Asks `tbaa`", Switch(|s, on| s.tuning.aliases.types = on)),
        flag(&["disable-simplify-libcalls"], "Knows no C function by its name",
            Switch(|s, on| s.tuning.builtins = !on)),
        flag(&["inline-threshold"], "The greatest cost of a call that is inlined",
            Parsed("N", |s, text| set_number::<i64, _>(&mut s.tuning.inline_threshold, text))),
        flag(&["inlinedefault-threshold"], "The same, where no attribute asks for more or less",
            Parsed("N", |s, text| s.number("inline", "default-threshold", text))),
        flag(&["inlinehint-threshold"], "The same for a callee that is marked `inlinehint`",
            Parsed("N", |s, text| s.number("inline", "hint-threshold", text))),
        flag(&["inline-cold-callsite-threshold"], "The same for a call that runs in under 2% of its function's calls",
            Parsed("N", |s, text| s.number("inline", "cold-callsite-threshold", text))),
        flag(&["hot-callsite-threshold"], "The same for a call that the profile summary counts as hot",
            Parsed("N", |s, text| s.number("inline", "hot-callsite-threshold", text))),
        flag(&["inline-max-stacksize"], "The largest frame of a callee that is inlined, in bytes",
            Parsed("N", |s, text| s.number("inline", "max-stacksize", text))),
        flag(&["inline-asm-instr-cost"], "What each instruction of inline assembly costs",
            Parsed("N", |s, text| s.number("inline", "asm-instr-cost", text))),
        flag(&["preserve-alignment-assumptions-during-inlining"], "`inline` turns `align` parameters into assumptions",
            Switch(|s, on| s.switch("inline", "alignment-assumptions", on))),
        flag(&["enable-noalias-to-md-conversion"], "It turns `noalias` parameters into alias scopes always, or never",
            Switch(|s, on| s.switch("inline", "alias-scopes", on))),
        flag(&["bonus-inst-threshold"], "How many instructions `simplifycfg` may speculate to merge two branches",
            Parsed("N", |s, text| set_number::<u32, _>(&mut s.tuning.bonus_instructions, text))),
        flag(&["two-entry-phi-node-folding-threshold"], "How many it may speculate to make a `select`",
            Parsed("N", |s, text| set_number::<u32, _>(&mut s.tuning.select_budget, text))),
        flag(&["phi-node-folding-threshold"], "The same for an arm that rejoins the other",
            Text("N", |s, limit| s.presets.push(("simplifycfg", format!("phi-node-folding-threshold={limit}"))))),
        flag(&["hoist-common-insts"], "`simplifycfg` hoists what both arms of a branch begin with",
            Switch(|s, on| s.tuning.hoist_common = on)),
        flag(&["simplifycfg-hoist-common-skip-limit"], "How many differing instructions it passes over to do so",
            Parsed("N", |s, text| s.number("simplifycfg", "hoist-common-skip-limit", text))),
        flag(&["simplifycfg-max-small-block-size"], "How many instructions it may copy to thread an edge",
            Parsed("N", |s, text| s.number("simplifycfg", "max-small-block-size", text))),
        flag(&["sink-common-insts"], "`simplifycfg` sinks what all predecessors end with",
            Switch(|s, on| s.tuning.sink_common = on)),
        flag(&["switch-range-to-icmp"], "`simplifycfg` turns a switch over one range into a comparison",
            Switch(|s, on| s.tuning.switch_range_to_compare = on)),
        flag(&["keep-loops"], "`simplifycfg` keeps empty loop headers and latches",
            Switch(|s, on| s.tuning.keep_loops = on)),
        flag(&["switch-to-lookup"], "`simplifycfg` turns a switch that picks constants into a table",
            Switch(|s, on| s.switch("simplifycfg", "switch-to-lookup", on))),
        flag(&["enable-nontrivial-unswitch"], "`simple-loop-unswitch` may copy a loop",
            Switch(|s, on| s.tuning.unswitch_by_copying = on)),
        flag(&["internalize-public-api-list"], "The symbols that `internalize` leaves visible",
            Text("A,B", |s, list| s.public_names.extend(list.split(',').map(String::from)))),
        flag(&["enable-pre"], "`gvn` adds a computation to the one path that lacks it",
            Switch(|s, on| s.tuning.scalar_pre = on)),
        flag(&["enable-load-pre"], "The same for a load", Switch(|s, on| s.tuning.load_pre = on)),
        flag(&["enable-dse-partial-store-merging"], "`dse` puts a constant into a wider one that was stored before",
            Switch(|s, on| s.switch("dse", "partial-store-merging", on))),
        flag(&["mergefunc-use-aliases"], "`mergefunc` makes an alias, and not a call, where addresses need not differ",
            Switch(|s, on| s.switch("mergefunc", "use-aliases", on))),
        flag(&["adce-remove-loops"], "`adce` removes idle loops that may not end",
            Switch(|s, on| s.tuning.adce_removes_loops = on)),

        flag(&["unroll-threshold"], "The size that a completely unrolled loop must stay below",
            Parsed("N", |s, text| s.unroll_number("threshold", text))),
        flag(&["unroll-threshold-default"], "The same, unless the pass has `<O3>`",
            Parsed("N", |s, text| s.unroll_number("threshold-default", text))),
        flag(&["unroll-threshold-aggressive"], "The same, if it has",
            Parsed("N", |s, text| s.unroll_number("threshold-aggressive", text))),
        flag(&["unroll-partial-threshold"], "The greatest size of a loop that is unrolled in part",
            Parsed("N", |s, text| s.unroll_number("partial-threshold", text))),
        flag(&["unroll-optsize-threshold"], "Both sizes in an `optsize` function",
            Parsed("N", |s, text| s.unroll_number("optsize-threshold", text))),
        flag(&["pragma-unroll-threshold"], "Both sizes for a loop whose hints ask for unrolling",
            Parsed("N", |s, text| s.unroll_number("pragma-threshold", text))),
        flag(&["unroll-max-percent-threshold-boost"], "To how many percent the size may grow if the copies would fold",
            Parsed("N", |s, text| s.unroll_number("max-boost", text))),
        flag(&["unroll-max-iteration-count-to-analyze"], "The most rounds that are followed to find that out",
            Parsed("N", |s, text| s.unroll_number("max-analyzed", text))),
        flag(&["unroll-count"], "`loop-unroll` makes so many copies of every loop",
            Parsed("N", |s, text| s.unroll_number("count", text))),
        flag(&["unroll-max-count"], "The most copies of a loop that is unrolled in part",
            Parsed("N", |s, text| s.unroll_number("max-count", text))),
        flag(&["unroll-full-max-count"], "The most copies of one that is unrolled completely",
            Parsed("N", |s, text| s.unroll_number("full-unroll-max", text))),
        flag(&["unroll-max-upperbound"], "The same if only a bound on its rounds is known",
            Parsed("N", |s, text| s.unroll_number("max-upperbound", text))),
        flag(&["unroll-peel-count", "unroll-force-peel-count"], "Peels so many rounds off every loop",
            Parsed("N", |s, text| s.unroll_number("peel-count", text))),
        flag(&["unroll-peel-max-count"], "The most rounds that are peeled otherwise",
            Parsed("N", |s, text| s.unroll_number("peel-max-count", text))),
        flag(&["unroll-allow-partial"], "`loop-unroll` may unroll a loop with a constant count in part",
            Switch(|s, on| s.unroll_switch("partial", on))),
        flag(&["unroll-runtime"], "It may unroll one whose count is known only at run time",
            Switch(|s, on| s.unroll_switch("runtime", on))),
        flag(&["unroll-allow-remainder"], "The copies need not divide the count; on by default",
            Switch(|s, on| s.unroll_switch("remainder", on))),
        flag(&["unroll-runtime-epilog"], "The rounds that are left over run after the loop, and not before",
            Switch(|s, on| s.unroll_switch("epilog", on))),
        flag(&["unroll-remainder"], "Their loop is unrolled too",
            Switch(|s, on| s.unroll_switch("unroll-remainder", on))),
        flag(&["unroll-runtime-multi-exit"], "A loop with several exits may be unrolled at run time",
            Switch(|s, on| s.unroll_switch("multi-exit", on))),
        flag(&["unroll-runtime-other-exit-predictable"], "A second exit counts as rarely taken",
            Switch(|s, on| s.unroll_switch("other-exit-predictable", on))),
        flag(&["unroll-allow-peeling"], "Rounds may be peeled; on by default",
            Switch(|s, on| s.unroll_switch("peeling", on))),
        flag(&["unroll-allow-loop-nests-peeling"], "Also off a loop that holds others",
            Switch(|s, on| s.unroll_switch("nest-peeling", on))),
        flag(&["disable-loop-unrolling"], "Unrolls only the loops whose hints ask for it",
            Switch(|s, on| s.unroll_switch("only-when-forced", on))),
        flag(&["indvars-widen-indvars"], "`indvars` widens counters; on by default",
            Switch(|s, on| s.switch("indvars", "widen", on))),
        flag(&["indvars-predicate-loops"], "It decides the exits of a loop without effects before the loop; on by default",
            Switch(|s, on| s.switch("indvars", "predicate-loops", on))),
        flag(&["disable-lftr"], "It does not bring exit tests to the form `counter != last`",
            Switch(|s, on| s.switch("indvars", "lftr", !on))),
        flag(&["replexitval"], "Which values after a loop it computes without the loop",
            Text("never|cheap|noharduse|always", |s, mode| s.presets.push(("indvars", format!("exit-values={mode}"))))),
        flag(&["scev-cheap-expansion-budget"], "How many instructions it may add for one value",
            Parsed("N", |s, text| s.number("indvars", "budget", text))),
        flag(&["licm-force-thread-model-single"], "`licm` may add a store that only another thread could see",
            Switch(|s, on| s.switch("licm", "single-thread", on))),
        flag(&["licm-max-num-int-reassociations"], "Into how many products of integers it takes an invariant factor",
            Parsed("N", |s, text| s.number("licm", "max-int-reassociations", text))),
        flag(&["licm-max-num-fp-reassociations"], "The same for floats",
            Parsed("N", |s, text| s.number("licm", "max-fp-reassociations", text))),
        flag(&["scalar-evolution-classify-expressions"], "`print<scalar-evolution>` lists each value; on by default",
            Switch(|s, on| s.switch(EVOLUTION, "classify-expressions", on))),
        flag(&["scalar-evolution-max-iterations"], "How many rounds of a loop it runs to find a count",
            Parsed("N", |s, text| s.number(EVOLUTION, "max-iterations", text))),
        flag(&["scalar-evolution-max-arith-depth"], "How deep it rearranges sums and products",
            Parsed("N", |s, text| s.number(EVOLUTION, "max-arith-depth", text))),
        flag(&["scalar-evolution-max-cast-depth"], "How deep it pushes a cast",
            Parsed("N", |s, text| s.number(EVOLUTION, "max-cast-depth", text))),
        flag(&["scev-addops-inline-threshold"], "The most terms of a sum that it splices into another",
            Parsed("N", |s, text| s.number(EVOLUTION, "addops-inline-threshold", text))),
        flag(&["scev-mulops-inline-threshold"], "The same for the factors of a product",
            Parsed("N", |s, text| s.number(EVOLUTION, "mulops-inline-threshold", text))),

        flag(&["print-no-aliases"], "`aa-eval` lists pointers that do not alias", Switch(|s, on| s.list_answer(0, on))),
        flag(&["print-may-aliases"], "`aa-eval` lists pointers that may alias", Switch(|s, on| s.list_answer(1, on))),
        flag(&["print-partial-aliases"], "`aa-eval` lists pointers that overlap", Switch(|s, on| s.list_answer(2, on))),
        flag(&["print-must-aliases"], "`aa-eval` lists pointers that are equal", Switch(|s, on| s.list_answer(3, on))),
        flag(&["print-no-modref"], "`aa-eval` lists calls that leave a pointer alone", Switch(|s, on| s.list_answer(4, on))),
        flag(&["print-ref"], "`aa-eval` lists calls that only read through one", Switch(|s, on| s.list_answer(5, on))),
        flag(&["print-mod"], "`aa-eval` lists calls that only write through one", Switch(|s, on| s.list_answer(6, on))),
        flag(&["print-modref"], "`aa-eval` lists calls that do both", Switch(|s, on| s.list_answer(7, on))),
        flag(&["print-all-alias-modref-info"], "`aa-eval` lists all of those", Switch(Settings::list_all_answers)),
        flag(&["evaluate-aa-metadata"], "`aa-eval` also compares loads and stores with their metadata",
            Switch(|s, on| s.tuning.evaluate_metadata = on)),

        flag(&["basic-aa", "basicaa", "scoped-noalias", "tbaa"], "These are asked by default", IgnoredSwitch),
        flag(&["q"], "`opt` is always quiet", IgnoredSwitch),
        flag(&[
            "earlycse-debug-hash", "ipt-expensive-asserts", "simplifycfg-require-and-preserve-domtree",
            "verify-analysis-invalidation", "verify-dom-info", "verify-loop-info", "verify-loop-lcssa", "verify-memoryssa", "verify-scev",
            "verify-scev-strict",
        ], "These check LLVM's own data structures", IgnoredSwitch),
    ],
};

impl Settings {
    fn add_old_pass(&mut self, name: &str) -> bool {
        if !Pipeline::has_pass(name) {
            return false;
        }
        self.passes.push(name.into());
        self.has_old_flags = true;
        true
    }

    fn standard(&mut self, pipeline: &str, on: bool) {
        if on {
            self.passes.push(pipeline.into());
        } else {
            self.passes.retain(|text| text != pipeline);
        }
    }

    /// Gives a pass `name` or `no-name`.
    fn switch(&mut self, pass: &'static str, name: &str, on: bool) {
        self.presets.push((pass, if on { name.into() } else { format!("no-{name}") }));
    }

    /// Gives a pass `name=N`.
    fn number(&mut self, pass: &'static str, name: &str, text: &str) -> std::result::Result<(), BadValue> {
        let mut number = 0_u32;
        set_number::<u32, _>(&mut number, text)?;
        self.presets.push((pass, format!("{name}={number}")));
        Ok(())
    }

    fn unroll_switch(&mut self, name: &str, on: bool) {
        self.switch("loop-unroll", name, on);
        self.switch("loop-unroll-full", name, on);
    }

    fn unroll_number(&mut self, name: &str, text: &str) -> std::result::Result<(), BadValue> {
        self.number("loop-unroll", name, text)?;
        self.number("loop-unroll-full", name, text)
    }

    fn list_answer(&mut self, bit: u8, on: bool) {
        self.tuning.listed_answers |= u8::from(on) << bit;
    }

    fn list_all_answers(&mut self, on: bool) {
        if on {
            self.tuning.listed_answers = u8::MAX;
        }
    }

    fn choose_alias_analyses(&mut self, list: &str) -> std::result::Result<(), BadValue> {
        let mut chosen = AliasAnalyses { basic: false, types: false, scopes: false };
        for name in list.split(',').filter(|name| !name.is_empty()) {
            match name {
                "default" => chosen = flint_optimizer::Settings::default().aliases,
                "basic-aa" => chosen.basic = true,
                "tbaa" => chosen.types = true,
                "scoped-noalias-aa" => chosen.scopes = true,
                _ => return Err(BadValue::Malformed),
            }
        }
        self.tuning.aliases = chosen;
        Ok(())
    }

    fn pipeline(&self) -> Result<Pipeline> {
        // The passes of those releases did these without being asked.
        let mut named = self.tuning;
        named.hoist_common |= self.has_old_flags;
        named.switch_range_to_compare |= self.has_old_flags;
        named.adce_removes_loops |= self.has_old_flags;
        let mut pipeline = Pipeline::default();
        for name in &self.public_names {
            pipeline.keep_public(name);
        }
        if self.has_old_flags {
            pipeline.preset("dse", "no-partial-store-merging");
            pipeline.preset("sccp", "eager-undef");
            pipeline.preset("ipsccp", "eager-undef");
        }
        for (pass, parameter) in &self.presets {
            pipeline.preset(pass, parameter);
        }
        for text in &self.passes {
            let is_standard = text == "std-compile-opts" || text.starts_with("default<");
            if !(is_standard && self.skips_standard_passes) {
                let tuning = if is_standard { self.tuning } else { named };
                pipeline.append(text, tuning).map_err(|error| Failure::Error(error.to_string()))?;
            }
        }
        Ok(pipeline)
    }
}

pub(super) fn run(session: &mut Session<'_>) -> Result<()> {
    let line = COMMAND_LINE.parse(session)?;
    let (input, mut settings) = (line.input(), line.settings);
    if settings.lists_passes {
        let names: String = Pipeline::pass_names().map(|name| format!("{name}\n")).collect();
        return session.write(Path::new("-"), names.as_bytes());
    }
    if settings.strips_debug_info {
        settings.passes.insert(0, "strip-debug".into());
    }
    settings.reader.infer_layout = true;
    session.merges_debug_types = !settings.separates_debug_types;
    let mut pipeline = settings.pipeline()?;
    pipeline.allow_threads(session.io.threads);
    let mut module = session.load(input, &settings.reader, !settings.skips_verifier)?;
    let verifier = |module: &_| {
        let report = flint_verifier::verify(module);
        if report.broken { Err(report.text) } else { Ok(()) }
    };
    pipeline.run(&mut module, settings.instruments, &verifier, session.io.stderr).map_err(|error| match error {
        RunError::Broken(pass, problems) => {
            Failure::Fatal(format!("Broken module found after pass \"{pass}\":\n{problems}"))
        }
        RunError::Io(error) if error.kind() == std::io::ErrorKind::Unsupported => {
            Failure::Error(format!("{}: {error}", input.display()))
        }
        RunError::Io(error) => Failure::Error(format!("cannot write a report: {error}")),
    })?;
    if !settings.skips_verifier && !settings.passes.is_empty() {
        session.verify(&module)?;
    }
    if settings.discards_names {
        module.strip_local_names();
    }
    if settings.discards_output {
        return Ok(());
    }
    session.write_module(settings.output.as_deref().unwrap_or(Path::new("-")), &mut module, settings.as_text)
}
