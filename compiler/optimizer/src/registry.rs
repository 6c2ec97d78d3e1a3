//! Every pass by name, its parameters, and the standard pipelines.

use crate::passes::{self, cleanup, coroutines, loops, module};
use crate::prelude::*;
use crate::{Settings, combine};

/// What a pass works on.
#[derive(Clone, Copy)]
pub(crate) enum Action {
    Function(fn(&mut Func)),
    /// A group of functions that may call each other, after the groups that it calls.
    Group(fn(&mut Module, &mut Session, &[GlobalId])),
    Module(fn(&mut Module, &mut Session)),
    /// A pass over the module without which no code can be generated, so that it is never skipped.
    Lowering(fn(&mut Module, &mut Session)),
    Inline,
    EvaluateAliases,
    Verify,
}

pub(crate) struct Pass {
    pub(crate) name: &'static str,
    /// The name of LLVM's class, which its messages use.
    pub(crate) title: &'static str,
    pub(crate) action: Action,
}

const fn function(name: &'static str, title: &'static str, run: fn(&mut Func)) -> Pass {
    Pass { name, title, action: Action::Function(run) }
}

const fn whole(name: &'static str, title: &'static str, run: fn(&mut Module, &mut Session)) -> Pass {
    Pass { name, title, action: Action::Module(run) }
}

const fn lowering(name: &'static str, title: &'static str, run: fn(&mut Module, &mut Session)) -> Pass {
    Pass { name, title, action: Action::Lowering(run) }
}

pub(crate) const PASSES: &[Pass] = &[
    function("adce", "ADCEPass", passes::adce::run),
    function("bdce", "BDCEPass", passes::bdce::run),
    function("constprop", "ConstantPropagationPass", cleanup::constprop),
    function("correlated-propagation", "CorrelatedValuePropagationPass", passes::correlated::run),
    function("dce", "DCEPass", cleanup::dce),
    function("dse", "DSEPass", passes::dse::run),
    function("early-cse", "EarlyCSEPass", passes::early_cse::run),
    function("gvn", "GVNPass", passes::gvn::run),
    function("indvars", "IndVarSimplifyPass", loops::indvars::run),
    function("instcombine", "InstCombinePass", combine::run),
    function("instsimplify", "InstSimplifyPass", cleanup::instsimplify),
    function("jump-threading", "JumpThreadingPass", passes::jump_threading::run),
    function("lcssa", "LCSSAPass", loops::canonical::lcssa),
    function("licm", "LICMPass", loops::licm::run),
    function("loop-deletion", "LoopDeletionPass", loops::indvars::delete_dead_loops),
    function("loop-idiom", "LoopIdiomRecognizePass", loops::idiom::run),
    function("loop-rotate", "LoopRotatePass", loops::rotate::run),
    function("loop-simplify", "LoopSimplifyPass", loops::canonical::loop_simplify),
    function("loop-vectorize", "LoopVectorizePass", loops::vectorize::run),
    function("loop-unroll-full", "LoopFullUnrollPass", loops::unroll::run),
    function("lower-switch", "LowerSwitchPass", passes::lower_switch::run),
    function("mem2reg", "PromotePass", passes::mem2reg::run),
    function("memcpyopt", "MemCpyOptPass", passes::copies::run),
    function("reassociate", "ReassociatePass", passes::reassociate::run),
    function("sccp", "SCCPPass", passes::sccp::run),
    function("simple-loop-unswitch", "SimpleLoopUnswitchPass", loops::unswitch::run),
    function("simplifycfg", "SimplifyCFGPass", passes::cfg::run),
    function("sink", "SinkingPass", passes::sink::run),
    function("sroa", "SROAPass", passes::sroa::run),
    function("tailcallelim", "TailCallElimPass", passes::tail_calls::run),
    whole("always-inline", "AlwaysInlinerPass", passes::inline::run_mandatory),
    lowering("coro-cleanup", "CoroCleanupPass", coroutines::cleanup),
    lowering("coro-early", "CoroEarlyPass", coroutines::early),
    lowering("coro-split", "CoroSplitPass", coroutines::split),
    whole("argpromotion", "ArgumentPromotionPass", module::promote_arguments::run),
    whole("constmerge", "ConstantMergePass", module::merge_constants::run),
    whole("deadargelim", "DeadArgumentEliminationPass", module::dead_arguments::run),
    whole("globaldce", "GlobalDCEPass", module::globals::globaldce),
    whole("globalopt", "GlobalOptPass", module::globals::globalopt),
    whole("internalize", "InternalizePass", module::internalize::run),
    whole("ipsccp", "IPSCCPPass", passes::sccp::run_on_module),
    whole("mergefunc", "MergeFunctionsPass", module::merge_functions::run),
    whole("strip", "StripSymbolsPass", module::strip::strip),
    whole("strip-debug", "StripDebugPass", module::strip::strip_debug),
    Pass {
        name: "function-attrs",
        title: "PostOrderFunctionAttrsPass",
        action: Action::Group(module::attributes::run),
    },
    Pass { name: "inline", title: "InlinerPass", action: Action::Inline },
    Pass { name: "aa-eval", title: "AAEvaluator", action: Action::EvaluateAliases },
    Pass { name: "verify", title: "VerifierPass", action: Action::Verify },
];

/// Other names, mostly those of older releases, each with the pipeline that it stands for.
pub(crate) const ALIASES: &[(&str, &str)] = &[
    ("die", "dce"),
    ("scalarrepl", "sroa"),
    ("scalarrepl-ssa", "sroa"),
    ("lowerswitch", "lower-switch"),
    ("loop-unswitch", "simple-loop-unswitch<nontrivial>"),
    ("loopsimplify", "loop-simplify"),
    ("loop-unroll", "loop-unroll-full"),
    ("early-cse-memssa", "early-cse<memssa>"),
    ("functionattrs", "function-attrs"),
    ("prune-eh", "function-attrs,simplifycfg"),
    ("inliner-wrapper", "inline"),
    ("module-inline", "inline"),
    // Every coroutine gets the frame that it allocates, which is always allowed.
    ("coro-elide", ""),
    ("std-compile-opts", "default<O3>"),
];

/// Analyses that `require<...>` and `invalidate<...>` may name. Passes compute what they need, so both do nothing.
pub(crate) const ANALYSES: &[&str] = &[
    "aa",
    "all",
    "assumptions",
    "basic-aa",
    "domtree",
    "loops",
    "memdep",
    "memoryssa",
    "no-op-function",
    "no-op-module",
    "opt-remark-emit",
    "postdomtree",
    "profile-summary",
    "scalar-evolution",
    "target-ir",
    "targetlibinfo",
    "tbaa",
    "verify",
];

/// The passes of `default<O1>` to `default<O3>`.
pub(crate) fn standard_pipeline(level: &str) -> Option<String> {
    // Coroutines are split first, so that every other pass sees only ordinary functions.
    const COROUTINES: &str = "coro-early,coro-split,coro-cleanup";
    const CFG: &str = "simplifycfg<switch-range-to-icmp>";
    const LATE_CFG: &str = "simplifycfg<switch-range-to-icmp;hoist-common-insts;sink-common-insts>";
    const LAST_CFG: &str = "simplifycfg<switch-range-to-icmp;switch-to-lookup;no-keep-loops>";
    let (inline, unroll) = match level {
        "O0" => return Some(format!("{COROUTINES},always-inline")),
        "O1" | "O2" => ("inline", "loop-unroll-full"),
        "O3" => ("inline<threshold=275>", "loop-unroll-full<threshold=600>"),
        "Os" => ("inline<threshold=50>", ""),
        "Oz" => ("inline<threshold=5>", ""),
        _ => return None,
    };
    // These pay only at run time, so `O1` does without them.
    let thorough = |passes: &'static str| if level == "O1" { "" } else { passes };
    let redundancy = if level == "O1" { "early-cse<memssa>" } else { "gvn" };
    let unswitch = if level == "O3" { "simple-loop-unswitch<nontrivial>" } else { thorough("simple-loop-unswitch") };
    let vectorize = if matches!(level, "O2" | "O3") { "loop-vectorize," } else { "" };
    #[rustfmt::skip]
    let each_function = [
        "sroa,early-cse<memssa>", thorough("jump-threading"), "correlated-propagation", CFG, "instcombine",
        // Recursion becomes a loop in time for the loop passes.
        thorough("tailcallelim"), "reassociate",
        "loop-rotate,licm", unswitch, CFG, "instcombine,loop-idiom,indvars,loop-deletion", unroll,
        "sroa", redundancy, "sccp,instcombine", thorough("jump-threading,correlated-propagation"),
        "memcpyopt", thorough("dse,licm"), "adce", LATE_CFG, "instcombine",
    ];
    let each_function: Vec<&str> = each_function.into_iter().filter(|passes| !passes.is_empty()).collect();
    let each_function = each_function.join(",");
    Some(format!(
        "{COROUTINES},function(sroa,early-cse,{CFG}),ipsccp,globalopt,function(instcombine,{CFG}),\
         cgscc({inline},function({each_function}),function-attrs),deadargelim,globalopt,globaldce,\
         function(licm,early-cse,{vectorize}instsimplify,{LAST_CFG},tailcallelim),constmerge"
    ))
}

/// Applies one `<parameter>` of a pass, or returns `None` if the pass has no such parameter.
pub(crate) fn apply_parameter(settings: &mut Settings, pass: &str, parameter: &str) -> Option<()> {
    if let Some((name, value)) = parameter.split_once('=') {
        match (pass, name) {
            ("inline", "threshold") => settings.inline_threshold = Some(value.parse().ok()?),
            ("loop-unroll-full", "threshold") => settings.unroll_threshold = value.parse().ok()?,
            ("simplifycfg", "bonus-inst-threshold") => settings.bonus_instructions = value.parse().ok()?,
            // `instcombine` always runs until nothing changes.
            ("instcombine", "max-iterations") => _ = value.parse::<u32>().ok()?,
            _ => return None,
        }
        return Some(());
    }
    let (name, on) = parameter.strip_prefix("no-").map_or((parameter, true), |name| (name, false));
    match (pass, name) {
        ("early-cse", "memssa") => settings.cse_asks_aliases = on,
        ("gvn", "pre") => settings.scalar_pre = on,
        ("gvn", "load-pre") => settings.load_pre = on,
        ("licm", "allowspeculation") => settings.speculate = on,
        ("inline", "only-mandatory") => settings.only_mandatory_inlining = on,
        ("simplifycfg", "hoist-common-insts") => settings.hoist_common = on,
        ("simplifycfg", "sink-common-insts") => settings.sink_common = on,
        ("simplifycfg", "switch-range-to-icmp") => settings.switch_range_to_compare = on,
        ("simplifycfg", "switch-to-lookup") => settings.switch_to_lookup = on,
        ("simple-loop-unswitch", "nontrivial") => settings.unswitch_by_copying = on,
        ("simplifycfg", "keep-loops") => settings.keep_loops = on,
        // These choose between ways to the same end, or turn off what is not done anyway.
        ("sroa", "preserve-cfg" | "modify-cfg") | ("simple-loop-unswitch", "trivial") if on => {}
        // No analysis outlives a pass, so only the module is there to be verified.
        ("verify", "domtree" | "loops" | "memoryssa" | "scalar-evolution") if on => {}
        ("gvn", "memdep" | "memoryssa") | ("instcombine", "verify-fixpoint") => {}
        ("simplifycfg", "forward-switch-cond") | ("ipsccp", "func-spec") if !on => {}
        _ => return None,
    }
    Some(())
}

/// Whether `name<parameters>(...)` is a way to nest passes. The parameters tune LLVM's caches and repetitions.
pub(crate) fn is_adaptor(name: &str, parameters: &str) -> bool {
    match name {
        "module" | "cgscc" | "loop" | "loop-mssa" | "coro-cond" => parameters.is_empty(),
        "function" => parameters.split(';').all(|parameter| matches!(parameter, "" | "eager-inv" | "no-rerun")),
        "devirt" => parameters.parse::<u32>().is_ok(),
        _ => false,
    }
}
