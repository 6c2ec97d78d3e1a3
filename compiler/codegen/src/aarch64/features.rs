//! The processors and features of AArch64.

use crate::assembler::Text;
use crate::error::{Result, unsupported};
use crate::requests::{FeatureLists, Names, extensions};
use crate::target::Target;

extensions! {
    Crc "crc", Aes "aes", Sha2 "sha2", Sha3 "sha3": Sha2, Sm4 "sm4", Lse "lse", Rdm "rdm", Dotprod "dotprod",
    Fullfp16 "fullfp16", Rcpc "rcpc", Sve "sve": Fullfp16,
}

#[rustfmt::skip]
pub const HARMLESS: Names = Names(&[
    "altnzcv", "am", "amvs", "bf16", "brbe", "bti", "ccdp", "ccidx", "ccpp", "chk", "clrbhb", "complxnum", "cssc", "dit",
    "ecv", "el2vmsa", "el3", "ete", "f32mm", "f64mm", "fgt", "flagm", "fmv", "fp16fml", "fp8*", "fpac", "fptoint",
    "fuse-*", "gcs", "hbc", "hcx", "i8mm", "jsconv", "lor", "ls64", "lse*", "mops", "mpam", "mte", "nv",
    "outline-atomics", "pan*", "pauth*", "perfmon", "predres", "rand", "ras*", "rcpc*", "reserve-x18", "rme", "sb",
    "sel2", "slow*", "sme*", "spe*", "ssbs", "sve*", "tlb-rmi", "tme", "tracev8.4", "trbe", "uaops", "v8a", "vh", "wfxt",
    "xs", "zcm*", "zcz*",
]);
const AFTER_V8_0: Names = Names(&["v8.*", "v9*"]);
#[rustfmt::skip]
const LACKING: Names = Names(&[
    "call-saved-x*", "execute-only", "fix-cortex-a53-835769", "harden-sls-*", "reserve-lr-for-ra", "reserve-x1",
    "reserve-x2*", "reserve-x3*", "reserve-x4", "reserve-x5", "reserve-x6", "reserve-x7", "reserve-x9", "reserve-x10",
    "reserve-x11", "reserve-x12", "reserve-x13", "reserve-x14", "reserve-x15", "strict-align", "tagged-globals",
    "tpidr-el*", "tpidrro-el0",
]);
#[rustfmt::skip]
const PROCESSORS: Names = Names(&[
    "native", "a64fx", "ampere*", "apple-*", "carmel", "cobalt*", "cortex-a*", "cortex-r82*", "cortex-x*", "cyclone",
    "exynos*", "falkor", "grace", "kryo", "neoverse*", "oryon*", "saphira", "thunderx*", "tsv110",
]);

pub fn set_feature(target: &mut Target, name: &str, enabled: bool) -> Result<()> {
    let group: &[Feature] = match name {
        "fp-armv8" | "neon" => {
            target.features.allow_float_registers(name, enabled);
            &[]
        }
        "crypto" => &[Feature::Aes, Feature::Sha2],
        _ if AFTER_V8_0.contains(name) && enabled => &[Feature::Crc, Feature::Lse, Feature::Rdm],
        _ if AFTER_V8_0.contains(name) || target.set_extension(name, enabled) => &[],
        _ => return FeatureLists { harmless: HARMLESS, baseline: Names(&[]), lacking: LACKING }.check(name, enabled),
    };
    for feature in group {
        target.set_extension(feature.name(), enabled);
    }
    Ok(())
}

/// What a processor has beyond these must be asked for by name, as front ends do.
pub fn set_cpu(target: &mut Target, name: &str) -> Result<()> {
    if !PROCESSORS.contains(name) {
        return unsupported(format_args!("the processor '{name}'"));
    }
    ["crc", "crypto"].into_iter().try_for_each(|name| set_feature(target, name, true))
}

pub fn announce(target: &Target, text: &mut Text) {
    use Feature::*;
    // The GNU assembler takes these only as extensions of the version that brought them.
    if [Sha3, Sm4, Dotprod, Fullfp16].iter().any(|feature| feature.is_in(target)) && !target.is_darwin() {
        text.line(format_args!(".arch\tarmv8.2-a"));
    }
    for feature in [Crc, Aes, Sha2, Sha3, Sm4, Lse, Rdm, Dotprod, Fullfp16, Rcpc, Sve] {
        let name = match feature {
            Fullfp16 => "fp16",
            Rdm => "rdma",
            _ => feature.name(),
        };
        if feature.is_in(target) {
            text.line(format_args!(".arch_extension\t{name}"));
        }
    }
}
