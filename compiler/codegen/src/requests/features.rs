//! Processors and their features, from `-mcpu` and `-mattr` or from a function's attributes.

use super::Names;
use crate::error::{Error, Result, unsupported};
use crate::target::{Arch, Target};

/// Extensions that the generated code never uses, and hints for tuning. They may be on or off.
#[rustfmt::skip]
pub(super) const X86_HARMLESS: Names = Names(&[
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
pub(super) const X86_WITH_AVX: Names = Names(&[
    "avx*", "f16c", "fma", "fma4", "sha512", "sm3", "sm4", "vaes", "vpclmulqdq", "xop",
]);
/// Extensions without which there is no AVX.
const X86_UNDER_AVX: Names = Names(&["sse3", "ssse3", "sse4", "sse4.1", "sse4.2", "sse41", "sse42"]);
/// What the generated code does unless it is asked not to, which it cannot be.
const X86_BASELINE: Names = Names(&["64bit", "64bit-mode", "cmov"]);
/// What it never does, even if it is asked to.
#[rustfmt::skip]
const X86_LACKING: Names = Names(&[
    "16bit-mode", "32bit-mode", "harden-sls-*", "lvi-*", "retpoline*", "seses", "tagged-globals", "x32",
]);

#[rustfmt::skip]
const X86_PROCESSORS: Names = Names(&[
    "x86-64", "x86-64-v2", "nocona", "core2", "core_2_*", "core_aes_*", "core_i7_*", "corei7", "penryn", "nehalem",
    "westmere", "atom", "bonnell", "slm", "silvermont", "goldmont*", "tremont", "k8*", "opteron*", "athlon64*",
    "athlon-fx", "amdfam10", "barcelona", "btver1", "yonah",
]);
#[rustfmt::skip]
const X86_PROCESSORS_WITH_AVX: Names = Names(&[
    "native", "x86-64-v3", "x86-64-v4", "corei7-avx", "core-avx*", "core_*", "sandybridge", "ivybridge", "haswell",
    "broadwell", "skylake*", "skx", "knl", "knm", "*lake", "*lake-s", "*lake-client", "*lake-server", "*rapids",
    "*rapids-d", "*forest", "gracemont", "grandridge", "btver2", "bdver*", "znver*",
]);

#[rustfmt::skip]
pub(super) const ARM_HARMLESS: Names = Names(&[
    "32bit", "aclass", "acquire-release", "aes", "avoid-*", "bf16", "branch-align-64", "cde*", "cheap-predicable-cpsr",
    "clrbhb", "crc", "crypto", "d32", "dfb", "disable-postra-scheduler", "dont-widen-vmovs", "dotprod", "dsp",
    "expand-fp-mlx", "fix-cortex-a57-aes-1742098", "fp-armv8*", "fp16", "fp16fml", "fpao", "fpregs16", "fullfp16",
    "fuse-*", "hwdiv*", "i8mm", "lob", "loop-align", "mp", "muxed-units", "mve*", "neon*", "no-branch-predictor",
    "nonpipelined-vfp", "pacbti", "perfmon", "prefer-*", "prof-unpr", "ras", "rclass", "read-tp-tpidruro",
    "ret-addr-stack", "sb", "sha2", "slow*", "splat-vfp-neon", "thumb2", "trustzone", "use-mi*", "v6k", "v6m", "v8m",
    "vfp3*", "vfp4*", "virtualization", "vldn-align", "vmlx-*", "wide-stride-vfp", "zcz",
]);
#[rustfmt::skip]
const ARM_BASELINE: Names = Names(&[
    "db", "v7clrex", "v4t", "v5t", "v5te", "v6", "armv6", "armv6j", "armv6k", "armv6kz", "armv6t2",
]);
#[rustfmt::skip]
const ARM_LACKING: Names = Names(&[
    "8msecext", "aapcs-frame-chain*", "armv4*", "armv5*", "*-m", "*-m.base", "*-m.main", "armv7k", "atomics-32",
    "big-endian-instructions", "execute-only", "harden-sls-*", "long-calls", "mclass", "no-movt", "noarm",
    "read-tp-tpidrprw", "read-tp-tpidrurw", "reserve-r9", "thumb-mode",
]);
const ARM_V7_OR_LATER: Names = Names(&["v7", "v7a", "v8", "v8.*", "v9*", "armv7*", "armv8*", "armv9*"]);

const ARMV6_PROCESSORS: Names = Names(&["native", "arm11*", "mpcore*"]);
const ARM_WITHOUT_VFP: Names = Names(&["arm1136j-s", "arm1156t2-s", "arm1176jz-s", "mpcorenovfp", "cortex-r4"]);
#[rustfmt::skip]
const ARMV7_PROCESSORS: Names = Names(&[
    "cortex-a*", "cortex-r*", "cortex-x*", "swift", "krait", "kryo", "cyclone", "exynos*", "neoverse*",
]);

/// The features that change the code or rule some out.
#[derive(Clone, Debug, Default)]
pub struct Features {
    /// Vectors of more than 128 bits travel in registers that this compiler does not have.
    pub avx: bool,
    /// An access must be aligned to its size.
    pub strict_align: bool,
    /// The entries that have taken the float registers away.
    pub without_float_registers: Vec<String>,
    /// The entries that have taken the x87 away.
    pub without_x87: Vec<String>,
}

/// Records whether an entry forbids something. It overrides earlier entries for the same feature.
fn forbid(reasons: &mut Vec<String>, name: &str, enabled: bool, forbids: bool) {
    reasons.retain(|reason| reason[1..] != *name);
    if forbids {
        reasons.push(format!("{}{name}", if enabled { '+' } else { '-' }));
    }
}

impl Target {
    /// Applies one entry of `-mattr`. Offering an extension never obliges the compiler to use it. Taking the floats away
    /// is an error only in a function that has some.
    pub fn set_feature(&mut self, entry: &str) -> Result<()> {
        let (enabled, name) = match entry.strip_prefix('-') {
            Some(name) => (false, name),
            None => (true, entry.trim_start_matches('+')),
        };
        let (harmless, baseline, lacking) = match self.arch {
            Arch::X86_64 => (X86_HARMLESS, X86_BASELINE, X86_LACKING),
            Arch::Arm => (ARM_HARMLESS, ARM_BASELINE, ARM_LACKING),
        };
        let features = &mut self.features;
        match (self.arch, name) {
            (_, "soft-float") => {
                forbid(&mut features.without_float_registers, name, enabled, enabled);
                forbid(&mut features.without_x87, name, enabled, enabled);
            }
            (Arch::X86_64, "sse" | "sse2") | (Arch::Arm, "vfp2" | "vfp2sp" | "fpregs" | "fpregs64" | "fp64") => {
                forbid(&mut features.without_float_registers, name, enabled, !enabled);
            }
            (Arch::X86_64, "x87") => forbid(&mut features.without_x87, name, enabled, !enabled),
            (Arch::X86_64, "avx") => features.avx = enabled,
            (Arch::X86_64, _) if X86_WITH_AVX.contains(name) => features.avx |= enabled,
            (Arch::X86_64, _) if X86_UNDER_AVX.contains(name) => features.avx &= enabled,
            (Arch::Arm, "strict-align") => features.strict_align = enabled,
            (Arch::Arm, "v6t2") => self.armv7 &= enabled,
            (Arch::Arm, "v7") => self.armv7 = enabled,
            _ if lacking.contains(name) && !enabled => {}
            _ if baseline.contains(name) && enabled => {}
            _ if lacking.contains(name) || baseline.contains(name) => {
                return unsupported(format_args!("the feature '{entry}'"));
            }
            (Arch::Arm, _) if ARM_V7_OR_LATER.contains(name) => self.armv7 |= enabled,
            _ if harmless.contains(name) => {}
            _ => return Err(Error::new(format!("unknown feature '{name}' for this target"))),
        }
        Ok(())
    }

    /// Applies `-mcpu`. Code for the baseline runs on every processor listed.
    pub fn set_cpu(&mut self, name: &str) -> Result<()> {
        match self.arch {
            _ if name == "generic" => {}
            Arch::X86_64 if X86_PROCESSORS.contains(name) => {}
            Arch::X86_64 if X86_PROCESSORS_WITH_AVX.contains(name) => self.features.avx = true,
            Arch::Arm if ARMV6_PROCESSORS.contains(name) => {}
            Arch::Arm if ARMV7_PROCESSORS.contains(name) => self.armv7 = true,
            _ => return unsupported(format_args!("the processor '{name}'")),
        }
        if ARM_WITHOUT_VFP.contains(name) {
            self.set_feature("-vfp2")?;
        }
        Ok(())
    }
}
