//! Every pass by name, its parameters, and the standard pipelines.

use crate::analysis::evolution::report;
use crate::combine;
use crate::pass::Work;
use crate::passes::{self, cleanup, coroutines, loops, module};
use crate::prelude::*;

pub(crate) struct Pass {
    pub(crate) name: &'static str,
    /// The name of LLVM's class, which its messages use.
    pub(crate) title: &'static str,
    /// Makes the pass with the options that it has before any parameter.
    pub(crate) make: fn(&Settings) -> Work,
}

const fn pass(name: &'static str, title: &'static str, make: fn(&Settings) -> Work) -> Pass {
    Pass { name, title, make }
}

#[rustfmt::skip]
pub(crate) const PASSES: &[Pass] = &[
    pass("adce", "ADCEPass", |settings| Work::Function(Box::new(passes::adce::Options::new(settings)))),
    pass("bdce", "BDCEPass", |_| Work::function(passes::bdce::run)),
    pass("constprop", "ConstantPropagationPass", |_| Work::function(cleanup::constprop)),
    pass("correlated-propagation", "CorrelatedValuePropagationPass", |_| Work::function(passes::correlated::run)),
    pass("dce", "DCEPass", |_| Work::function(cleanup::dce)),
    pass("dse", "DSEPass", |_| Work::Function(Box::<passes::dse::Options>::default())),
    pass("early-cse", "EarlyCSEPass", |settings| Work::Function(Box::new(passes::early_cse::Options::new(settings)))),
    pass("gvn", "GVNPass", |settings| Work::Function(Box::new(passes::gvn::Options::new(settings)))),
    pass("indvars", "IndVarSimplifyPass", |_| Work::Function(Box::<loops::indvars::Options>::default())),
    pass("instcombine", "InstCombinePass", |_| Work::Function(Box::new(combine::Options::default()))),
    pass("instsimplify", "InstSimplifyPass", |_| Work::function(cleanup::instsimplify)),
    pass("jump-threading", "JumpThreadingPass", |_| Work::function(passes::jump_threading::run)),
    pass("lcssa", "LCSSAPass", |_| Work::function(loops::canonical::lcssa)),
    pass("licm", "LICMPass", |settings| Work::Function(Box::new(loops::licm::Options::new(settings)))),
    pass("loop-deletion", "LoopDeletionPass", |_| Work::function(loops::deletion::run)),
    pass("loop-idiom", "LoopIdiomRecognizePass", |_| Work::function(loops::idiom::run)),
    pass("loop-instsimplify", "LoopInstSimplifyPass", |_| Work::function(loops::tidy::simplify_instructions)),
    pass("loop-simplifycfg", "LoopSimplifyCFGPass", |_| Work::function(loops::tidy::simplify_branches)),
    pass("lnicm", "LNICMPass", |settings| Work::Function(Box::new(loops::licm::Options::for_nests(settings)))),
    pass("no-op-loop", "NoOpLoopPass", |_| Work::function(loops::tidy::no_op)),
    pass("print<loops>", "LoopPrinterPass", |_| Work::Function(Box::new(loops::tidy::Report))),
    pass("loop-rotate", "LoopRotatePass", |_| Work::function(loops::rotate::run)),
    pass("loop-simplify", "LoopSimplifyPass", |_| Work::function(loops::simplify::run)),
    pass("loop-vectorize", "LoopVectorizePass", |_| Work::function(loops::vectorize::run)),
    pass("lower-expect", "LowerExpectIntrinsicPass", |_| Work::function(passes::lower_expect::run)),
    pass("loop-unroll-full", "LoopFullUnrollPass", |settings| Work::Function(Box::new(loops::unroll::Options::only_full(settings)))),
    pass("loop-unroll", "LoopUnrollPass", |_| Work::Function(Box::new(loops::unroll::Options::new()))),
    pass("lower-switch", "LowerSwitchPass", |_| Work::function(passes::lower_switch::run)),
    pass("mem2reg", "PromotePass", |_| Work::function(passes::mem2reg::run)),
    pass("memcpyopt", "MemCpyOptPass", |_| Work::function(passes::copies::run)),
    pass("print<scalar-evolution>", "ScalarEvolutionPrinterPass", |_| Work::Function(Box::<report::Options>::default())),
    pass("reassociate", "ReassociatePass", |_| Work::function(passes::reassociate::run)),
    pass("sccp", "SCCPPass", |_| Work::Function(Box::new(passes::sccp::Options::default()))),
    pass("simple-loop-unswitch", "SimpleLoopUnswitchPass", |settings| Work::Function(Box::new(loops::unswitch::Options::new(settings)))),
    pass("simplifycfg", "SimplifyCFGPass", |settings| Work::Function(Box::new(passes::cfg::Options::new(settings)))),
    pass("sink", "SinkingPass", |_| Work::function(passes::sink::run)),
    pass("sroa", "SROAPass", |_| Work::Function(Box::new(passes::sroa::Options))),
    pass("tailcallelim", "TailCallElimPass", |_| Work::function(passes::tail_calls::run)),
    pass("always-inline", "AlwaysInlinerPass", |_| Work::module(passes::inline::run_mandatory)),
    pass("coro-cleanup", "CoroCleanupPass", |_| Work::lowering(coroutines::cleanup)),
    pass("coro-early", "CoroEarlyPass", |_| Work::lowering(coroutines::early)),
    pass("coro-split", "CoroSplitPass", |_| Work::lowering(coroutines::split)),
    pass("argpromotion", "ArgumentPromotionPass", |_| Work::module(module::promote_arguments::run)),
    pass("constmerge", "ConstantMergePass", |_| Work::module(module::merge_constants::run)),
    pass("deadargelim", "DeadArgumentEliminationPass", |_| Work::module(module::dead_arguments::run)),
    pass("globaldce", "GlobalDCEPass", |_| Work::module(module::globals::globaldce)),
    pass("globalopt", "GlobalOptPass", |_| Work::module(module::globalopt::run)),
    pass("inferattrs", "InferFunctionAttrsPass", |_| Work::module(module::library_attributes::run)),
    pass("internalize", "InternalizePass", |_| Work::module(module::internalize::run)),
    pass("ipsccp", "IPSCCPPass", |_| Work::Module(Box::new(passes::sccp::Options::default()))),
    pass("mergefunc", "MergeFunctionsPass", |_| Work::Module(Box::<module::merge_functions::Options>::default())),
    pass("strip", "StripSymbolsPass", |_| Work::module(module::strip::strip)),
    pass("strip-debug", "StripDebugPass", |_| Work::module(module::strip::strip_debug)),
    pass("function-attrs", "PostOrderFunctionAttrsPass", |_| Work::Group(module::attributes::run)),
    pass("inline", "InlinerPass", |settings| Work::Inline(passes::inline::Options::new(settings))),
    pass("aa-eval", "AAEvaluator", |settings| Work::Module(Box::new(passes::aa_eval::Options::new(settings)))),
    pass("verify", "VerifierPass", |_| Work::Verify),
];

/// Other names, mostly those of older releases, each with the pipeline that it stands for.
pub(crate) const ALIASES: &[(&str, &str)] = &[
    ("die", "dce"),
    ("scalarrepl", "sroa"),
    ("scalarrepl-ssa", "sroa"),
    ("lowerswitch", "lower-switch"),
    ("loop-unswitch", "simple-loop-unswitch<nontrivial>"),
    ("loopsimplify", "loop-simplify"),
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
    "block-freq",
    "domfrontier",
    "domtree",
    "globals-aa",
    "iv-users",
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
        "O1" | "O2" => ("inline<defer>", "loop-unroll-full<no-peeling;no-nests>"),
        "O3" => ("inline<threshold=275>", "loop-unroll-full<threshold=600;no-peeling;no-nests>"),
        "Os" => ("inline<threshold=50>", ""),
        "Oz" => ("inline<threshold=5>", ""),
        _ => return None,
    };
    // These pay only at run time, so `O1` does without them.
    let thorough = |passes: &'static str| if level == "O1" { "" } else { passes };
    // These find little that their earlier or later run does not.
    let lavish = |passes: &'static str| if level == "O3" { passes } else { "" };
    let redundancy = if level == "O1" { "early-cse<memssa>" } else { "gvn" };
    let unswitch = if level == "O3" { "simple-loop-unswitch<nontrivial>" } else { thorough("simple-loop-unswitch") };
    let vectorize = if matches!(level, "O2" | "O3") { "loop-vectorize," } else { "" };
    #[rustfmt::skip]
    let each_function = [
        "sroa,early-cse<memssa>", thorough("jump-threading"), "correlated-propagation", CFG, "instcombine",
        // Recursion becomes a loop in time for the loop passes.
        thorough("tailcallelim"), "reassociate",
        "loop-rotate,licm", unswitch, CFG, "instcombine,loop-idiom,indvars<no-lftr;no-predicate-loops;no-conditions>,loop-deletion", unroll,
        "sroa", redundancy, "sccp,instcombine", thorough("jump-threading"), lavish("correlated-propagation"),
        "memcpyopt", thorough("dse"), lavish("licm"), "adce", LATE_CFG, "instcombine",
    ];
    let each_function: Vec<&str> = each_function.into_iter().filter(|passes| !passes.is_empty()).collect();
    let each_function = each_function.join(",");
    let passes = format!(
        "{COROUTINES},inferattrs,function(lower-expect,sroa,early-cse,{CFG}),ipsccp,globalopt,function(instcombine,{CFG}),\
         cgscc({inline},function({each_function}),function-attrs),deadargelim,globalopt,globaldce,\
         function(licm,early-cse,{vectorize}loop-unroll<only-when-forced>,instsimplify,{LAST_CFG},tailcallelim),constmerge"
    );
    Some(passes.replace("instcombine", "instcombine<incremental>"))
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
