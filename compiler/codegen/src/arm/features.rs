//! The processors and features of 32-bit ARM.

use crate::error::{Result, unsupported};
use crate::requests::{FeatureLists, Names};
use crate::target::Target;

#[rustfmt::skip]
pub const HARMLESS: Names = Names(&[
    "32bit", "aclass", "acquire-release", "aes", "avoid-*", "bf16", "branch-align-64", "cde*", "cheap-predicable-cpsr",
    "clrbhb", "crc", "crypto", "d32", "dfb", "disable-postra-scheduler", "dont-widen-vmovs", "dotprod", "dsp",
    "expand-fp-mlx", "fix-cortex-a57-aes-1742098", "fp-armv8*", "fp16", "fp16fml", "fpao", "fpregs16", "fullfp16",
    "fuse-*", "hwdiv*", "i8mm", "lob", "loop-align", "mp", "muxed-units", "mve*", "neon*", "no-branch-predictor",
    "nonpipelined-vfp", "pacbti", "perfmon", "prefer-*", "prof-unpr", "ras", "rclass", "read-tp-tpidruro",
    "ret-addr-stack", "sb", "sha2", "slow*", "splat-vfp-neon", "thumb2", "trustzone", "use-mi*", "v6k", "v6m", "v8m",
    "vfp3*", "vfp4*", "virtualization", "vldn-align", "vmlx-*", "wide-stride-vfp", "zcz",
]);
#[rustfmt::skip]
const BASELINE: Names = Names(&[
    "db", "v7clrex", "v4t", "v5t", "v5te", "v6", "armv6", "armv6j", "armv6k", "armv6kz", "armv6t2",
]);
#[rustfmt::skip]
const LACKING: Names = Names(&[
    "8msecext", "aapcs-frame-chain*", "armv4*", "armv5*", "*-m", "*-m.base", "*-m.main", "armv7k", "atomics-32",
    "big-endian-instructions", "execute-only", "harden-sls-*", "long-calls", "mclass", "no-movt", "noarm",
    "read-tp-tpidrprw", "read-tp-tpidrurw", "reserve-r9", "thumb-mode",
]);
const V7_OR_LATER: Names = Names(&["v7", "v7a", "v8", "v8.*", "v9*", "armv7*", "armv8*", "armv9*"]);

const ARMV6_PROCESSORS: Names = Names(&["native", "arm11*", "mpcore*"]);
const WITHOUT_VFP: Names = Names(&["arm1136j-s", "arm1156t2-s", "arm1176jz-s", "mpcorenovfp", "cortex-r4"]);
#[rustfmt::skip]
const ARMV7_PROCESSORS: Names = Names(&[
    "cortex-a*", "cortex-r*", "cortex-x*", "swift", "krait", "kryo", "cyclone", "exynos*", "neoverse*",
]);

/// Whether ARMv7's instructions may be used.
pub fn has_v7(target: &Target) -> bool {
    target.features.revision >= 7
}

pub fn set_feature(target: &mut Target, name: &str, enabled: bool) -> Result<()> {
    let features = &mut target.features;
    match (name, enabled) {
        ("vfp2" | "vfp2sp" | "fpregs" | "fpregs64" | "fp64", _) => features.allow_float_registers(name, enabled),
        ("strict-align", _) => features.strict_align = enabled,
        ("v6t2" | "v7", false) => features.revision = 6,
        ("v6t2", true) => {}
        _ if V7_OR_LATER.contains(name) && !LACKING.contains(name) => {
            if enabled {
                features.revision = 7;
            }
        }
        _ => return FeatureLists { harmless: HARMLESS, baseline: BASELINE, lacking: LACKING }.check(name, enabled),
    }
    Ok(())
}

pub fn set_cpu(target: &mut Target, name: &str) -> Result<()> {
    match name {
        _ if ARMV6_PROCESSORS.contains(name) => {}
        _ if ARMV7_PROCESSORS.contains(name) => target.features.revision = 7,
        _ => return unsupported(format_args!("the processor '{name}'")),
    }
    if WITHOUT_VFP.contains(name) {
        set_feature(target, "vfp2", false)?;
    }
    Ok(())
}
