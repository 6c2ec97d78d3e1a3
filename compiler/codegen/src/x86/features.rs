//! The processors and features of x86.

use super::Mode;
use crate::error::{Result, unsupported};
use crate::requests::{FeatureLists, Names};
use crate::target::Target;

/// Extensions that the generated code never uses, and hints for tuning. They may be on or off.
#[rustfmt::skip]
pub const HARMLESS: Names = Names(&[
    "3dnow*", "adx", "aes", "allow-light-256-bit", "amx-*", "bmi", "bmi2", "branch-hint", "branchfusion", "ccmp", "cf",
    "cldemote", "clflushopt", "clwb", "clzero", "cmpccxadd", "crc32", "cx8", "cx16", "egpr", "enqcmd", "ermsb",
    "evex512", "false-deps-*", "fast-*", "faster-shift-than-shuffle", "fsgsbase", "fsrm", "fxsr", "gfni", "hreset",
    "idiv*", "inline-asm-use-gpr32", "invpcid", "kl", "lea-*", "lwp", "lzcnt", "macrofusion", "mmx", "movbe", "movdir*",
    "movrs", "mpx", "mwaitx", "ndd", "nf", "no-bypass-delay*", "nopl", "pad-short-functions", "pclmul", "pconfig",
    "pku", "popcnt", "ppx", "prefer-*", "prefetch*", "prfchw", "ptwrite", "push2pop2", "raoint", "rdpid", "rdpru",
    "rdrnd", "rdseed", "rtm", "sahf", "sbb-dep-breaking", "serialize", "sgx", "sha", "shstk", "slow-*",
    "sse-unaligned-mem", "sse4a", "tbm", "tsxldtrk", "tuning-*", "uintr", "use-glm-div-sqrt-costs",
    "use-slm-arith-costs", "usermsr", "vzeroupper", "waitpkg", "wbnoinvd", "widekl", "xsave*", "zu",
]);
/// Extensions that bring AVX with them, and so its way of passing wide vectors.
#[rustfmt::skip]
pub const WITH_AVX: Names = Names(&[
    "avx*", "f16c", "fma", "fma4", "sha512", "sm3", "sm4", "vaes", "vpclmulqdq", "xop",
]);
/// Extensions without which there is no AVX.
const UNDER_AVX: Names = Names(&["sse3", "ssse3", "sse4", "sse4.1", "sse4.2", "sse41", "sse42"]);
/// What the generated code does unless it is asked not to, which it cannot be.
const BASELINE: Names = Names(&["64bit", "64bit-mode", "cmov"]);
/// What it never does, even if it is asked to.
#[rustfmt::skip]
const LACKING: Names = Names(&[
    "16bit-mode", "32bit-mode", "harden-sls-*", "lvi-*", "retpoline*", "seses", "tagged-globals", "x32",
]);

#[rustfmt::skip]
const PROCESSORS: Names = Names(&[
    "x86-64", "x86-64-v2", "nocona", "core2", "core_2_*", "core_aes_*", "core_i7_*", "corei7", "penryn", "nehalem",
    "westmere", "atom", "bonnell", "slm", "silvermont", "goldmont*", "tremont", "k8*", "opteron*", "athlon64*",
    "athlon-fx", "amdfam10", "barcelona", "btver1", "yonah",
]);
#[rustfmt::skip]
const PROCESSORS_WITH_AVX: Names = Names(&[
    "native", "x86-64-v3", "x86-64-v4", "corei7-avx", "core-avx*", "core_*", "sandybridge", "ivybridge", "haswell",
    "broadwell", "skylake*", "skx", "knl", "knm", "*lake", "*lake-s", "*lake-client", "*lake-server", "*rapids",
    "*rapids-d", "*forest", "gracemont", "grandridge", "btver2", "bdver*", "znver*",
]);

/// The code needs SSE2 whichever of these is named, as the manual says.
#[rustfmt::skip]
const PROCESSORS_OF_32_BITS: Names = Names(&[
    "i386", "i486", "i586", "i686", "pentium*", "prescott", "athlon*", "k6*", "c3*", "winchip*", "geode",
]);

pub fn set_feature(mode: Mode, target: &mut Target, name: &str, enabled: bool) -> Result<()> {
    let features = &mut target.features;
    match name {
        "sse" | "sse2" => features.allow_float_registers(name, enabled),
        "x87" => features.allow_float_stack(name, enabled),
        "avx" => features.has_wide_vectors = enabled,
        _ if WITH_AVX.contains(name) => features.has_wide_vectors |= enabled,
        _ if UNDER_AVX.contains(name) => features.has_wide_vectors &= enabled,
        "64bit" if mode == Mode::Protected => {}
        "32bit-mode" if mode == Mode::Protected && enabled => {}
        _ => return FeatureLists { harmless: HARMLESS, baseline: BASELINE, lacking: LACKING }.check(name, enabled),
    }
    Ok(())
}

pub fn set_cpu(mode: Mode, target: &mut Target, name: &str) -> Result<()> {
    match name {
        _ if PROCESSORS.contains(name) => {}
        _ if PROCESSORS_WITH_AVX.contains(name) => target.features.has_wide_vectors = true,
        _ if mode == Mode::Protected && PROCESSORS_OF_32_BITS.contains(name) => {}
        _ => return unsupported(format_args!("the processor '{name}'")),
    }
    Ok(())
}
