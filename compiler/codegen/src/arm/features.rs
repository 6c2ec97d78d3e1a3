//! The processors and features of 32-bit ARM.

use crate::assembler::Text;
use crate::error::{Result, unsupported};
use crate::requests::{FeatureLists, Names, extensions};
use crate::target::Target;

extensions! {
    V7 "v7", V8 "v8": V7, Divide "hwdiv-arm", Crc "crc", Vfp3 "vfp3", Vfp4 "vfp4": Vfp3, Vfp5 "fp-armv8": Vfp4,
    Neon "neon": Vfp3, Aes "aes": Neon, Sha2 "sha2": Neon,
}

#[rustfmt::skip]
pub const HARMLESS: Names = Names(&[
    "32bit", "aclass", "acquire-release", "avoid-*", "bf16", "branch-align-64", "cde*", "cheap-predicable-cpsr",
    "clrbhb", "d32", "dfb", "disable-postra-scheduler", "dont-widen-vmovs", "dotprod", "dsp", "expand-fp-mlx",
    "fix-cortex-a57-aes-1742098", "fp-armv8*", "fp16", "fp16fml", "fpao", "fpregs16", "fullfp16", "fuse-*", "hwdiv",
    "i8mm", "lob", "loop-align", "mp", "muxed-units", "mve*", "neon*", "no-branch-predictor", "nonpipelined-vfp",
    "pacbti", "perfmon", "prefer-*", "prof-unpr", "ras", "rclass", "read-tp-tpidruro", "ret-addr-stack", "sb", "slow*",
    "splat-vfp-neon", "thumb2", "trustzone", "use-mi*", "v6k", "v6m", "v8m", "vfp3*", "vfp4*", "virtualization",
    "vldn-align", "vmlx-*", "wide-stride-vfp", "zcz",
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
const V7: Names = Names(&["v7", "v7a", "armv7*"]);
const V8_OR_LATER: Names = Names(&["v8", "v8.*", "v9*", "armv8*", "armv9*"]);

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

/// Applies a version of the architecture, with the extensions that LLVM takes it to have.
pub fn set_version(target: &mut Target, version: u32) {
    use Feature::*;
    target.features.revision = version.min(7);
    let features: &[Feature] = match version {
        ..7 => &[],
        7 => &[V7, Neon],
        _ => &[V8, Divide, Crc, Vfp5, Aes, Sha2],
    };
    for feature in features {
        target.set_extension(feature.name(), true);
    }
}

pub fn announce(target: &Target, text: &mut Text) {
    use Feature::*;
    if target.is_darwin() {
        return;
    }
    let has = |features: &[Feature]| features.iter().any(|feature| feature.is_in(target));
    let architectures: [(&[_], _); 2] = [(&[V8, Crc, Vfp5, Aes, Sha2], "armv8-a"), (&[V7, Divide, Neon], "armv7-a")];
    let architecture = architectures.iter().find(|(features, _)| has(features)).map_or("armv6", |found| found.1);
    let unit = match (has(&[Neon]), has(&[Vfp5]), has(&[Vfp4])) {
        _ if has(&[Aes, Sha2]) => "crypto-neon-fp-armv8",
        (true, true, _) => "neon-fp-armv8",
        (true, _, true) => "neon-vfpv4",
        (true, ..) => "neon",
        (_, true, _) => "fp-armv8",
        (.., true) => "vfpv4",
        _ if has(&[Vfp3]) => "vfpv3",
        _ => "vfpv2",
    };
    text.line(format_args!(".arch\t{architecture}\n\t.fpu\t{unit}"));
    if has(&[Crc]) {
        text.line(format_args!(".arch_extension\tcrc"));
    }
    if has(&[Divide]) && architecture == "armv7-a" {
        text.line(format_args!(".arch_extension\tidiv"));
    }
}

pub fn set_feature(target: &mut Target, name: &str, enabled: bool) -> Result<()> {
    let features = &mut target.features;
    match (name, enabled) {
        ("vfp2" | "vfp2sp" | "fpregs" | "fpregs64" | "fp64", _) => features.allow_float_registers(name, enabled),
        ("strict-align", _) => features.strict_align = enabled,
        ("v6t2" | "v7", false) => {
            features.revision = 6;
            target.set_extension(Feature::V7.name(), false);
        }
        ("v6t2", true) => {}
        ("crypto", _) => {
            target.set_extension(Feature::Aes.name(), enabled);
            target.set_extension(Feature::Sha2.name(), enabled);
        }
        _ if (V7.contains(name) || V8_OR_LATER.contains(name)) && !LACKING.contains(name) => {
            if enabled {
                features.revision = 7;
                target.set_extension(if V7.contains(name) { Feature::V7 } else { Feature::V8 }.name(), true);
            }
        }
        _ if target.set_extension(name, enabled) => {}
        _ => return FeatureLists { harmless: HARMLESS, baseline: BASELINE, lacking: LACKING }.check(name, enabled),
    }
    Ok(())
}

pub fn set_cpu(target: &mut Target, name: &str) -> Result<()> {
    match name {
        _ if ARMV6_PROCESSORS.contains(name) => {}
        _ if ARMV7_PROCESSORS.contains(name) => set_version(target, 7),
        _ => return unsupported(format_args!("the processor '{name}'")),
    }
    if WITHOUT_VFP.contains(name) {
        set_feature(target, "vfp2", false)?;
    }
    Ok(())
}
