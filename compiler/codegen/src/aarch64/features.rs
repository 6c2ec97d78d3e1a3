//! The processors and features of AArch64.

use crate::error::{Result, unsupported};
use crate::requests::{FeatureLists, Names};
use crate::target::Target;

#[rustfmt::skip]
pub const HARMLESS: Names = Names(&[
    "aes", "altnzcv", "am", "amvs", "bf16", "brbe", "bti", "ccdp", "ccidx", "ccpp", "chk", "clrbhb", "complxnum", "crc",
    "crypto", "cssc", "dit", "dotprod", "ecv", "el2vmsa", "el3", "ete", "f32mm", "f64mm", "fgt", "flagm", "fmv",
    "fp16fml", "fp8*", "fpac", "fptoint", "fullfp16", "fuse-*", "gcs", "hbc", "hcx", "i8mm", "jsconv", "lor", "ls64",
    "lse*", "mops", "mpam", "mte", "nv", "outline-atomics", "pan*", "pauth*", "perfmon", "predres", "rand", "ras*",
    "rcpc*", "rdm", "reserve-x18", "rme", "sb", "sel2", "sha2", "sha3", "slow*", "sm4", "sme*", "spe*", "ssbs", "sve*",
    "tlb-rmi", "tme", "tracev8.4", "trbe", "uaops", "v8.*", "v8a", "v9*", "vh", "wfxt", "xs", "zcm*", "zcz*",
]);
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
    if matches!(name, "fp-armv8" | "neon") {
        target.features.allow_float_registers(name, enabled);
        return Ok(());
    }
    FeatureLists { harmless: HARMLESS, baseline: Names(&[]), lacking: LACKING }.check(name, enabled)
}

/// Every processor runs ARMv8.0.
pub fn check_cpu(name: &str) -> Result<()> {
    if PROCESSORS.contains(name) { Ok(()) } else { unsupported(format_args!("the processor '{name}'")) }
}
