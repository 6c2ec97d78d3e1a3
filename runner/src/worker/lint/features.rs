//! Misspelt features in `REQUIRES:`, which make a test unsupported on every machine.

use super::Finding;
use crate::model::config::Config;
use crate::worker::script::{Condition, Script};

/// Features that are common in LLVM's suites, and that this machine may lack.
const COMMON: &str = "asserts shell native plugins examples thread_support default_triple object-emission libxml2 \
    expensive_checks system-linux system-darwin system-windows system-freebsd system-netbsd system-aix system-solaris \
    system-zos";
/// Each of these gives the feature `NAME-registered-target`.
const TARGETS: &str = "aarch64 amdgpu arc arm avr bpf csky directx hexagon lanai loongarch m68k mips msp430 nvptx \
    powerpc riscv sparc spirv systemz ve webassembly x86 xcore xtensa";
/// Shorter names, such as `asan` and `msan`, are one edit apart on purpose.
const SHORTEST: usize = 5;

pub(super) fn check(script: &Script, source: &str, config: &Config) -> Vec<Finding> {
    let mut findings = Vec::new();
    if script.requires.is_empty() {
        return findings;
    }
    let mut known = config.features.clone();
    known.extend(COMMON.split(' ').map(String::from));
    known.extend(TARGETS.split(' ').map(|target| format!("{target}-registered-target")));
    let lines: Vec<&str> = source.lines().collect();
    for requirement in &script.requires {
        let Ok(condition) = Condition::parse(&requirement.text) else { continue };
        for feature in condition.features().into_iter().filter(|feature| !known.contains(*feature)) {
            let Some(meant) = known.iter().find(|meant| is_slip(feature, meant)) else { continue };
            let mut later = (requirement.line..).zip(lines.iter().skip(requirement.line.saturating_sub(1) as usize));
            let Some((line, at)) = later.find_map(|(line, text)| Some((line, text.find(feature)?))) else { continue };
            let message = format!("'{feature}' is not a known feature; did you mean '{meant}'?");
            findings.push(Finding { line, column: at + 1, message, fix: None });
        }
    }
    findings
}

fn is_slip(written: &str, meant: &str) -> bool {
    if meant.len() < SHORTEST || written.contains(['=', '{']) || strsim::osa_distance(written, meant) != 1 {
        return false;
    }
    // Families differ in a number (`gfx900`, `gfx906`) or in a short part (`no-asan`, `no-msan`).
    let without_digits = |name: &str| name.replace(|c: char| c.is_ascii_digit(), "");
    let mut parts = std::iter::zip(written.split(['-', '_']), meant.split(['-', '_']));
    let swaps_short_part =
        parts.any(|(a, b)| a.len() == b.len() && a.len() < SHORTEST && strsim::hamming(a, b) == Ok(1));
    without_digits(written) != without_digits(meant) && !swaps_short_part
}
