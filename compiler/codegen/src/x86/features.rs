//! The processors and features of x86.

use super::Mode;
use crate::error::{Result, unsupported};
use crate::requests::{FeatureLists, Names, extensions};
use crate::target::Target;

extensions! {
    Long "64bit", Sse3 "sse3", Ssse3 "ssse3": Sse3, Sse41 "sse4.1": Ssse3, Crc32 "crc32", Sse42 "sse4.2": Sse41,
    Popcnt "popcnt", Avx "avx": Sse42, Avx2 "avx2": Avx, Fma "fma": Avx, F16c "f16c": Avx,
    Avx512 "avx512f": Avx2 Fma F16c, Lzcnt "lzcnt", Bmi "bmi", Bmi2 "bmi2", Aes "aes", Pclmul "pclmul", Sha "sha",
    Gfni "gfni", Vaes "vaes": Aes Avx2, Vpclmulqdq "vpclmulqdq": Pclmul Avx, Rdrnd "rdrnd", Rdseed "rdseed",
    Rdpid "rdpid", Xsave "xsave", Clflushopt "clflushopt", Clwb "clwb",
}

/// Extensions that the generated code never uses, and hints for tuning. They may be on or off.
#[rustfmt::skip]
pub const HARMLESS: Names = Names(&[
    "3dnow*", "adx", "allow-light-256-bit", "amx-*", "branch-hint", "branchfusion", "ccmp", "cf", "cldemote", "clzero",
    "cmpccxadd", "cx8", "cx16", "egpr", "enqcmd", "ermsb", "evex512", "false-deps-*", "fast-*",
    "faster-shift-than-shuffle", "fsgsbase", "fsrm", "fxsr", "hreset", "idiv*", "inline-asm-use-gpr32", "invpcid", "kl",
    "lea-*", "lwp", "macrofusion", "mmx", "movbe", "movdir*", "movrs", "mpx", "mwaitx", "ndd", "nf", "no-bypass-delay*",
    "nopl", "pad-short-functions", "pconfig", "pku", "ppx", "prefer-*", "prefetch*", "prfchw", "ptwrite", "push2pop2",
    "raoint", "rdpru", "rtm", "sahf", "sbb-dep-breaking", "serialize", "sgx", "shstk", "slow-*", "sse-unaligned-mem",
    "tbm", "tsxldtrk", "tuning-*", "uintr", "use-glm-div-sqrt-costs", "use-slm-arith-costs", "usermsr", "vzeroupper",
    "waitpkg", "wbnoinvd", "widekl", "zu",
]);
/// Extensions that are never used either, but bring one with them that is.
pub const BRINGING: [(Names, Feature); 5] = [
    (Names(&["avx512*", "avx10*"]), Feature::Avx512),
    (Names(&["avxifma", "avxneconvert", "avxvnni*", "sha512", "sm4"]), Feature::Avx2),
    (Names(&["fma4", "sm3", "xop"]), Feature::Avx),
    (Names(&["sse4a"]), Feature::Sse3),
    (Names(&["xsave*"]), Feature::Xsave),
];
/// What the generated code does unless it is asked not to, which it cannot be.
const BASELINE: Names = Names(&["64bit", "64bit-mode", "cmov"]);
/// What it never does, even if it is asked to.
#[rustfmt::skip]
const LACKING: Names = Names(&[
    "16bit-mode", "32bit-mode", "harden-sls-*", "lvi-*", "retpoline*", "seses", "tagged-globals", "x32",
]);

/// Processors, and the extensions of the first row that names one. A row need not have all that they have.
#[rustfmt::skip]
const PROCESSORS: &[(Names, &[&[Feature]])] = {
    use Feature::*;
    const V2: &[Feature] = &[Sse42, Crc32, Popcnt];
    const V3: &[Feature] = &[Avx2, Fma, F16c, Lzcnt, Bmi, Bmi2, Xsave];
    const SKYLAKE: &[Feature] = &[Aes, Pclmul, Rdrnd, Rdseed, Clflushopt];
    const RECENT: &[Feature] = &[Sha, Vaes, Vpclmulqdq, Rdpid];
    &[
        (Names(&["x86-64", "k8", "opteron", "athlon64", "athlon-fx"]), &[]),
        (Names(&["nocona", "yonah", "k8-sse3", "opteron-sse3", "athlon64-sse3"]), &[&[Sse3]]),
        (Names(&["amdfam10", "barcelona"]), &[&[Sse3, Popcnt, Lzcnt]]),
        (Names(&["btver1"]), &[&[Ssse3, Popcnt, Lzcnt]]),
        (Names(&["core2", "core_2_duo_ssse3", "atom", "bonnell"]), &[&[Ssse3]]),
        (Names(&["penryn", "core_2_duo_sse4_1"]), &[&[Sse41]]),
        (Names(&["x86-64-v2", "corei7", "core_i7_*", "nehalem"]), &[V2]),
        (Names(&["westmere", "core_aes_*", "slm", "silvermont"]), &[V2, &[Pclmul]]),
        (Names(&["goldmont*", "tremont"]), &[V2, SKYLAKE, &[Sha, Xsave]]),
        (Names(&["corei7-avx", "sandybridge", "core_2nd_*"]), &[V2, &[Avx, Pclmul, Xsave]]),
        (Names(&["core-avx-i", "ivybridge", "core_3rd_*"]), &[V2, &[F16c, Pclmul, Xsave, Rdrnd]]),
        (Names(&["bdver1"]), &[V2, &[Avx, Aes, Pclmul, Lzcnt, Xsave]]),
        (Names(&["btver2", "bdver2", "bdver3"]), &[V2, &[F16c, Aes, Pclmul, Lzcnt, Bmi, Xsave]]),
        (Names(&["x86-64-v3"]), &[V2, V3]),
        (Names(&["x86-64-v4"]), &[V2, V3, &[Avx512]]),
        (Names(&["core-avx2", "haswell", "core_4th_*", "bdver4"]), &[V2, V3, &[Pclmul, Rdrnd]]),
        (Names(&["broadwell", "core_5th_*"]), &[V2, V3, &[Pclmul, Rdrnd, Rdseed]]),
        (Names(&["skylake"]), &[V2, V3, SKYLAKE]),
        (Names(&["znver1", "znver2"]), &[V2, V3, SKYLAKE, &[Sha]]),
        (Names(&["znver3"]), &[V2, V3, SKYLAKE, RECENT]),
        (Names(&["knl", "knm"]), &[V2, V3, &[Avx512, Aes, Pclmul, Rdrnd, Rdseed]]),
        (Names(&["skylake*", "skx", "cascadelake", "cooperlake", "cannonlake"]), &[V2, V3, SKYLAKE, &[Avx512]]),
        (
            Names(&["icelake*", "tigerlake", "rocketlake", "*rapids", "*rapids-d", "znver*"]),
            &[V2, V3, SKYLAKE, RECENT, &[Gfni, Avx512]],
        ),
        (Names(&["*lake", "*lake-s", "*forest", "gracemont", "grandridge"]), &[V2, V3, SKYLAKE, RECENT, &[Gfni]]),
    ]
};

/// The code needs SSE2 whichever of these is named, as the manual says.
#[rustfmt::skip]
const PROCESSORS_OF_32_BITS: Names = Names(&[
    "i386", "i486", "i586", "i686", "pentium*", "prescott", "athlon*", "k6*", "c3*", "winchip*", "geode",
]);

/// Tells shared code what the extensions mean for it.
fn settle(target: &mut Target) {
    target.features.has_wide_vectors = Feature::Avx.is_in(target);
    target.features.has_wide_integers = Feature::Avx2.is_in(target);
    target.features.has_wider_vectors = Feature::Avx512.is_in(target);
}

pub fn set_feature(mode: Mode, target: &mut Target, name: &str, enabled: bool) -> Result<()> {
    let name = match name {
        "sse41" => "sse4.1",
        "sse42" => "sse4.2",
        "sse4" if enabled => "sse4.2",
        "sse4" => "sse4.1",
        _ => name,
    };
    match name {
        "sse" | "sse2" => {
            target.features.allow_float_registers(name, enabled);
            if !enabled {
                target.set_extension(Feature::Sse3.name(), false);
            }
        }
        "x87" => target.features.allow_float_stack(name, enabled),
        "64bit" if mode == Mode::Protected => {}
        "32bit-mode" if mode == Mode::Protected && enabled => {}
        _ if !BASELINE.contains(name) && target.set_extension(name, enabled) => {
            // Front ends that know only of SSE4.2 expect the instruction that came with it.
            if name == Feature::Sse42.name() && enabled {
                target.set_extension(Feature::Crc32.name(), true);
            }
        }
        _ if let Some((_, brought)) = BRINGING.iter().find(|(names, _)| names.contains(name)) => {
            if enabled {
                target.set_extension(brought.name(), true);
            }
        }
        _ => return FeatureLists { harmless: HARMLESS, baseline: BASELINE, lacking: LACKING }.check(name, enabled),
    }
    settle(target);
    Ok(())
}

/// The extensions of the processor that this program runs on.
fn of_host() -> Vec<&'static str> {
    #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
    {
        macro_rules! detected {
            ($($name:tt $(as $ours:literal)?),*) => {
                [$((is_x86_feature_detected!($name), [$($ours,)? $name][0])),*]
            };
        }
        let all = detected!(
            "sse3", "ssse3", "sse4.1", "sse4.2", "popcnt", "avx", "avx2", "fma", "f16c", "avx512f", "lzcnt",
            "bmi1" as "bmi", "bmi2", "aes", "pclmulqdq" as "pclmul", "sha", "gfni", "vaes", "vpclmulqdq",
            "rdrand" as "rdrnd", "rdseed", "xsave"
        );
        all.into_iter().filter(|found| found.0).map(|found| found.1).collect()
    }
    #[cfg(not(any(target_arch = "x86", target_arch = "x86_64")))]
    Vec::new()
}

pub fn set_cpu(mode: Mode, target: &mut Target, name: &str) -> Result<()> {
    let extensions = match PROCESSORS.iter().find(|(names, _)| names.contains(name)) {
        Some((_, groups)) => groups.concat().into_iter().map(Feature::name).collect(),
        None if name == "native" => of_host(),
        None if mode == Mode::Protected && PROCESSORS_OF_32_BITS.contains(name) => Vec::new(),
        None => return unsupported(format_args!("the processor '{name}'")),
    };
    extensions.into_iter().try_for_each(|name| set_feature(mode, target, name, true))
}
